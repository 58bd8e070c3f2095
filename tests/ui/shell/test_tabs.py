"""Several documents, files that are slow to open, and a small window."""

import pytest
from PySide6.QtWidgets import QApplication

from protoloupe.ui.features.files import open
from tests.ui.window_rig import Stall, three

THREE = "kitchen.Three"


def titles(rig):
    return [rig.workspace.tabs.tabText(at) for at in range(rig.workspace.tabs.count())]


@pytest.fixture
def slow(rig, monkeypatch, tmp_path):
    """A file that takes long is being opened in front of another."""
    rig.open(three(id=1), THREE, "first")
    rig.go("id")
    stall, read = Stall(), open.read_document
    (tmp_path / "slow").write_bytes(three(id=2))
    with monkeypatch.context() as patch:
        patch.setattr(open, "read_document", lambda *arguments: stall() or read(*arguments))
        rig.workspace.open_paths([tmp_path / "slow"])
        rig.until(lambda: len(titles(rig)) == 2)
    return stall


def test_keys_meant_for_a_slow_file_reach_it_and_leave_the_other_document_alone(rig, slow):
    assert titles(rig) == ["first", "Opening slow…"]
    rig.type_ahead("Down", "F2", "7", "Return")
    slow.released.set()
    assert (rig.data, titles(rig), rig.tree.hasFocus()) == (three(id=7), ["first", "slow *"], True)


def test_a_slow_file_does_not_take_the_keyboard_from_other_work(rig, slow):
    rig.type_ahead("Ctrl+Tab", "F2")
    rig.until(lambda: rig.tree.editor.is_active)
    rig.type("4")
    slow.released.set()
    rig.settle()
    rig.answer("2")
    assert (rig.data, titles(rig)) == (three(id=42), ["first *", "slow"])


@pytest.mark.parametrize("key", ["Ctrl+W", "Ctrl+."])
def test_opening_can_be_given_up(rig, slow, key):
    rig.press(key)
    assert (titles(rig), rig.tree.hasFocus()) == (["first"], True)


def test_a_quick_file_is_open_before_the_next_key(rig, tmp_path):
    (tmp_path / "quick").write_bytes(three(id=2))
    rig.workspace.open_paths([tmp_path / "quick"])
    rig.press("Down")
    assert (titles(rig), rig.selected) == (["quick"], rig.rows()[0])


def test_namesakes_are_told_apart(rig, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        rig.open(three(id=1), THREE, f"{folder}/model.pb")
    QApplication.clipboard().setText("08 96 01")
    rig.press("Ctrl+Shift+V", "Ctrl+Shift+V")
    assert [title.replace("\\", "/") for title in titles(rig)] == ["a/model.pb", "b/model.pb", "Pasted", "Pasted 2"]
    rig.workspace.remove_tab(rig.workspace.tabs.widget(0))
    assert titles(rig)[0] == "model.pb"


def test_closing_a_tab_gives_the_keyboard_to_the_next_tree(rig):
    rig.open(three(id=1), THREE, "a"), rig.open(three(id=2), THREE, "b")
    rig.press("Ctrl+W")
    assert rig.tree.hasFocus()


def test_text_with_a_syntax_error_is_named_and_opens_as_bytes(rig, tmp_path):
    QApplication.clipboard().setText('display_name: "a" child { id: 1')
    rig.press("Ctrl+V")
    assert rig.bar("error").label.text().startswith("Cannot open the pasted text: line 1")
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text('{"id": 1, "displayName": "a", oops}')
    rig.workspace.open_paths([tmp_path / "a.json", tmp_path / "b.json"])
    rig.settle()
    rig.click(rig.bar("error").buttons["Open as plain bytes"])
    assert titles(rig) == ["a.json", "b.json"]


def test_the_status_bar_shows_the_users_work_before_a_routine_check(rig, monkeypatch):
    rig.open(three(id=1), THREE)
    rig.checked()
    monkeypatch.setattr("protoloupe.ui.features.problems.pane.find_problems", Stall())
    rig.session.edit("Saving", Stall())
    rig.tab.problems._check()
    rig.until(lambda: rig.window.status.cancel.isVisible() and len(rig.workspace.running_jobs) == 2)
    assert rig.window.status.activity.text() == "Saving…"


def test_a_typed_over_byte_in_the_changes_leads_to_its_field(rig):
    rig.open(three(id=1, display_name="abc"), THREE)
    rig.go("0x5"), rig.press("Ctrl+1"), rig.type("58"), rig.go("id"), rig.press("Ctrl+3", "Return")
    assert (rig.data, rig.selected) == (three(id=1, display_name="aXc"), "display_name")


def test_the_sizes_return_at_their_width_once_the_tree_is_no_longer_narrow(rig):
    rig.open(three(id=1))
    for keys in ((), ("Ctrl+9", "Ctrl+4", "Ctrl+0")):
        rig.press(*keys)
        rig.qtbot.wait(10)
        assert rig.tree.columnWidth(4) >= rig.tree.fontMetrics().horizontalAdvance("999 MB")
        assert all(rig.tree.wanted_widths)


def test_a_small_window_keeps_room_for_values_and_notices(rig):
    rig.open(three(id=1))
    widths = [rig.tree.columnWidth(column) for column in (0, 2, 3, 4)]
    label = rig.workspace.show_bar("note", "Several words that must wrap. " * 6, session=rig.session).label
    rig.window.resize(640, 480)
    rig.until(lambda: label.height() >= label.heightForWidth(label.width()) and rig.tree.width() < 640)
    assert rig.tree.columnWidth(1) >= rig.tree.viewport().width() // 5
    assert rig.tree.height() > rig.tab.panes.height()
    rig.window.resize(1280, 800)
    rig.settle()
    assert [rig.tree.columnWidth(column) for column in (0, 2, 3, 4)] == widths
