"""Input that arrives during a job acts as if the job had been instant, and closing things meanwhile harms nothing."""

import threading

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from protoloupe.document.document import Document
from protoloupe.ui.core.input_queue import input_queue
from tests.ui.window_rig import Stall, three

THREE = "kitchen.Three"


@pytest.fixture
def stalled(rig, monkeypatch):
    """Makes a method of Document wait until the stall that this gives is released."""

    def slow_down(name):
        stall, method = Stall(), getattr(Document, name)
        monkeypatch.setattr(Document, name, lambda *arguments, **options: stall() or method(*arguments, **options))
        return stall

    return slow_down


def click(rig, widget, point):
    QTest.mouseClick(rig.window.windowHandle(), Qt.MouseButton.LeftButton, pos=widget.mapTo(rig.window, point))


def test_keys_shortcuts_and_clicks_wait_for_an_edit_and_keep_their_order(rig, stalled):
    path = rig.open(three(id=1, display_name="a"), THREE)
    name = rig.point_of("display_name")
    rig.go("id")
    stall = stalled("set")
    rig.type_ahead("F2", "2", "Return")
    click(rig, rig.tree.viewport(), name)
    rig.type_ahead("F2", "4", "5", "Return", "Ctrl+S")
    rig.until(lambda: rig.window.status.cancel.isVisible())
    assert (rig.selected, rig.tree.editor.text()) == ("id", "2")
    stall.released.set()
    rig.settle()
    assert path.read_bytes() == three(id=2, display_name="45")


def test_held_keys_go_on_into_a_question_that_one_of_them_brings_up(rig, stalled):
    path = rig.open(three(id=1), THREE)
    rig.go("id")
    stall = stalled("set")
    rig.type_ahead("F2", "2", "Return", "Ctrl+W", "Return")
    stall.released.set()
    rig.until(lambda: not rig.workspace.sessions)
    assert path.read_bytes() == three(id=2)


@pytest.mark.parametrize("by", ["key", "mouse"])
def test_cancel_gets_through_and_takes_the_held_keys_along(rig, stalled, by):
    rig.open(three(id=1, display_name="a"), THREE)
    rig.go("id")
    stalled("delete")
    rig.type_ahead("Del", "F2", "5", "Return")
    cancel = rig.window.status.cancel
    rig.until(lambda: cancel.isVisible() and cancel.x() > 0)
    rig.type_ahead("Ctrl+.") if by == "key" else click(rig, cancel, cancel.rect().center())
    assert rig.data == three(id=1, display_name="a")
    assert "(3)" in rig.bar("input").label.text()


@pytest.mark.parametrize(("typed", "saved"), [("2", {"id": 2}), ("X", {"id": 1, "display_name": "a"})])
def test_a_save_waits_to_hear_whether_the_typed_value_is_taken(rig, stalled, typed, saved):
    path = rig.open(three(id=1, display_name="a"), THREE)
    rig.go("display_name"), rig.press("Del"), rig.go("id")
    stall = stalled("set")
    rig.type_ahead("F2", typed, "Ctrl+S")
    stall.released.set()
    rig.settle()
    assert path.read_bytes() == three(**saved)


def test_closing_a_tab_ends_its_hold(rig, stalled):
    rig.open(three(id=1), THREE)
    rig.go("id")
    stalled("delete")
    rig.type_ahead("Del")
    rig.workspace.remove_tab(rig.tab)
    rig.until(lambda: input_queue().is_idle)


def open_text_dialog(rig):
    rig.open(three(id=1), THREE)
    rig.press("Ctrl+E")
    dialog = QApplication.activeModalWidget()
    rig.activate(dialog)
    rig.type('display_name: "a" ')
    return dialog


@pytest.mark.parametrize("can_stop", [True, False])
def test_text_that_is_discarded_while_it_is_applied_changes_nothing(rig, stalled, monkeypatch, can_stop):
    open_text_dialog(rig)
    method, escaped = Document.set_message, threading.Event()

    def past_its_last_report(*arguments):
        if threading.current_thread() is threading.main_thread():
            Stall()()
        method(*arguments)
        applied.set()
        escaped.wait(5)

    applied = threading.Event()
    stalled("set_message") if can_stop else monkeypatch.setattr(Document, "set_message", past_its_last_report)
    with rig.answering("Discard"):
        rig.type_ahead("Ctrl+Return")
        assert can_stop or applied.wait(5)
        rig.type_ahead("Esc")
        escaped.set()
        rig.until(lambda: not QApplication.activeModalWidget())
    assert (rig.data, rig.session.document.is_modified) == (three(id=1), False)


def test_a_save_typed_behind_the_text_dialog_has_its_edit(rig, stalled):
    open_text_dialog(rig)
    stall = stalled("set_message")
    rig.type_ahead("Ctrl+Return", "Ctrl+S")
    stall.released.set()
    rig.until(lambda: not QApplication.activeModalWidget())
    rig.activate()
    rig.settle()
    assert (rig.folder / "data.bin").read_bytes() == three(id=1, display_name="a")


@pytest.mark.parametrize("key", ["Ctrl+E", "Ctrl+Shift+E", "Insert"])
def test_a_dialog_or_chooser_goes_with_its_document(rig, key):
    rig.open(three(id=1), THREE)
    rig.press(key)
    assert QApplication.activeModalWidget() or QApplication.activePopupWidget()
    rig.workspace.remove_tab(rig.tab)
    assert not (QApplication.activeModalWidget() or QApplication.activePopupWidget())


def test_typing_on_an_absent_row_adds_the_field(rig):
    rig.open(b"", THREE)
    rig.go("id")
    rig.type_ahead("4", "2", "Return")
    assert rig.data == three(id=42)


def test_the_full_path_of_a_file_in_the_shown_folder_opens_it(rig, tmp_path):
    path = tmp_path / "typed.bin"
    path.write_bytes(three(id=1))
    rig.workspace.settings.set("folder", str(tmp_path))

    def type_path():
        dialog = QApplication.activeModalWidget()
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        rig.activate(dialog)
        QTest.keyClicks(name, str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)
        if dialog.isVisible():
            dialog.reject()

    QTimer.singleShot(50, type_path)
    rig.press("Ctrl+O")
    assert rig.session.document.file.path == path
