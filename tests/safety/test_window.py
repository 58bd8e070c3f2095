"""Recovery, outside changes and unexpected errors, as the user meets them."""

import gzip
import os
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Document
from protoloupe.document.journal import restore, writer
from protoloupe.storage.journal import journal_folder
from protoloupe.storage.rope import Rope
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.files import file_watcher, open
from protoloupe.ui.features.recovery.journals import guard_of
from protoloupe.ui.features.recovery.offer import recovery_of
from protoloupe.ui.shell.excepthook import Faults
from protoloupe.ui.widgets.details_dialog import DetailsDialog
from tests.safety.faults import failing
from tests.safety.files import encoded, family, only_unsaved, parsed, replace, rewrite, three, treated_as
from tests.safety.test_outside_changes import CHANGES
from tests.ui.window_rig import WindowRig, kitchen

ORIGINAL = family("ann", "bob", "cy", id=1)
OUTSIDE = "outside change"


@pytest.fixture
def rig(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(file_watcher, "INTERVAL_SECONDS", 0.01)
    return WindowRig(qtbot, tmp_path)


def open_family(rig, **edits):
    path = rig.open(encoded(ORIGINAL), "kitchen.Three")
    for field, value in edits.items():
        edit(rig, field, value)
    return path


def edit(rig, field, value):
    rig.session.edit("Editing", lambda document: document.set(field, value))
    rig.settle()
    QApplication.processEvents()  # a journal write that was put off
    rig.settle()


def crash(rig):
    """The documents go without their journals hearing of it."""
    guard = guard_of(rig.workspace)
    for session in rig.workspace.sessions:
        guard.journals[session].close(discard=False)
        guard.journals[session] = writer.Journal(Document.new(None, kitchen()))
        rig.workspace.remove_tab(rig.workspace.tab_of(session))


def look(rig):
    recovery_of(rig.workspace).look()
    rig.settle()


def press(rig, title):
    bars = [*rig.workspace.bars.shown.values(), *(rig.tab.bars.shown.values() if rig.tab else ())]
    (button,) = [bar.buttons[title] for bar in bars if title in bar.buttons]
    button.click()
    rig.settle()


def journals():
    return list(journal_folder().glob("*.journal"))


@contextmanager
def details_answered(*agreements):
    """Gives the texts of the dialogs that came up. An answer may be a function, which is run before agreeing."""
    shown, waiting, timer = [], list(agreements), QTimer(interval=1)

    def answer():
        if isinstance(dialog := QApplication.activeModalWidget(), DetailsDialog):
            dialog.copy.click()
            shown.append(QApplication.clipboard().text())
            agreement = waiting.pop(0) if waiting else False
            if callable(agreement):
                agreement()
            (dialog.agree if agreement else dialog.decline).click()

    timer.timeout.connect(answer)
    timer.start()
    yield shown
    timer.stop()
    assert len(shown) == len(agreements)


def test_opened_pasted_and_new_documents_come_back(rig):
    path = open_family(rig, id="2", word="w")
    open.open_pasted(rig.workspace, "08 96 01")
    rig.settle()
    rig.workspace.new_document("kitchen.Three")
    edit(rig, "flag", "true")
    crash(rig)
    look(rig)
    text = rig.bar("recovery").label.text()
    assert all(each in text for each in ("data.bin (2 edits)", "Pasted (never saved)", "Untitled (1 edit)"))
    press(rig, "Recover All")
    documents = {session.document.name: session.document for session in rig.workspace.sessions}
    assert parsed(documents["data.bin"]) == family("ann", "bob", "cy", id=2, word="w")
    assert parsed(documents["Pasted"]).id == 150 and parsed(documents["Untitled"]) == three(flag=True)
    assert path.read_bytes() == encoded(ORIGINAL) and len(journals()) == 3 and not rig.bar("recovery")
    assert restore.find_unsaved() == ([], [])


def test_recovered_edits_replace_the_file_s_clean_tab_and_can_be_undone_and_saved(rig, size):
    path = open_family(rig, id="2", word="w")
    crash(rig)
    rig.workspace.open_paths([path])
    look(rig)
    assert rig.tree.hasFocus()
    rig.run("file.recover")
    assert len(rig.workspace.sessions) == 1 and rig.tree.hasFocus()
    rig.press("Ctrl+Z", "Ctrl+S")
    assert path.read_bytes() == encoded(family("ann", "bob", "cy", id=2)) and not journals()


def test_with_nothing_to_recover_nothing_shows(rig):
    open_family(rig, id="2")
    look(rig)
    assert not rig.workspace.bars.shown and rig.tree.hasFocus()


def test_a_journal_goes_only_when_the_user_agrees(rig):
    open_family(rig, id="2")
    crash(rig)
    look(rig)
    rig.bar("recovery").dismiss()
    look(rig)
    for answer, left in (("Cancel", 1), ("Discard", 0)):
        with rig.answering(answer):
            press(rig, "Discard…")
        assert len(journals()) == left == bool(rig.bar("recovery"))


def test_closing_keeps_the_journal_until_the_edits_are_given_up(rig):
    open_family(rig, id="2")
    for answer, left in (("Cancel", 1), ("Discard", 0)):
        with rig.answering(answer):
            rig.window.close()
        assert len(journals()) == left


def test_edits_of_a_file_that_changed_since_the_crash_are_reapplied_by_path(rig):
    with treated_as("medium"):
        path = open_family(rig, id="2", word="w")
        crash(rig)
        rewrite(path, encoded(three(id=7)))
        rig.run("file.recover")
        with details_answered(False, True) as shown:
            press(rig, "Reapply Edits")
            assert not rig.session and journals()
            press(rig, "Reapply Edits")
    assert shown == ["set id = 2: it has changed, and is now 7"] * 2
    assert rig.data == encoded(three(id=7, word="w")) and not rig.workspace.bars.shown


def test_edits_of_a_file_that_moved_can_be_listed_and_pointed_at_it(rig, monkeypatch):
    with treated_as("medium"):
        path = open_family(rig, id="2")
        crash(rig)
        moved = path.rename(path.with_name("moved.bin"))
        rig.run("file.recover")
        with details_answered(False) as shown:
            press(rig, "Show Edits")
            rig.until(lambda: shown)
        monkeypatch.setattr(file_dialogs, "choose_file", lambda *arguments: moved)
        press(rig, "Locate File…")
    assert shown == ["set id = 2"] and rig.session.document.file.path == moved and parsed(rig.session.document).id == 2


def test_a_journal_that_cannot_be_written_is_told_until_it_can(rig):
    open_family(rig, id="2")
    with failing(0):
        rig.session.document.set("id", "3")
    rig.until(lambda: rig.bar("journal"))
    assert "No space left" in rig.bar("journal").label.text()
    press(rig, "Try Again")
    rig.until(lambda: not rig.bar("journal"))
    crash(rig)
    assert parsed(restore.restore(only_unsaved().record, kitchen())).id == 3


def test_a_long_journal_write_is_finished_by_a_job(rig, monkeypatch):
    monkeypatch.setattr(writer, "_MAIN_THREAD_SECONDS", -1)
    open_family(rig)
    rig.session.document.set_payload("blob", Rope(bytes(3 << 20)))
    assert not journals()
    rig.until(journals)
    rig.settle()
    crash(rig)
    assert parsed(restore.restore(only_unsaved().record, kitchen())).blob == bytes(3 << 20)


@pytest.mark.parametrize("write", [rewrite, replace])
def test_without_edits_the_file_is_reloaded_and_the_place_kept(rig, write):
    names = [f"n{number}" for number in range(60)]
    path = rig.open(encoded(family(*names)), "kitchen.Three")
    rig.go("children[50].level")
    place = rig.selected, rig.rows(), rig.tree.verticalScrollBar().value()
    write(path, theirs := encoded(family("first", *names[1:])))
    rig.until(lambda: "Reloaded" in rig.status_message)
    assert rig.data == theirs and not rig.bar(OUTSIDE) and rig.tree.hasFocus()
    assert (rig.selected, rig.rows(), rig.tree.verticalScrollBar().value()) == place and place[2] > 0


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("size", ["small", "large"], indirect=True)
@pytest.mark.qt_no_exception_capture
def test_with_edits_the_user_is_asked_and_the_window_lives_on(rig, size, change, monkeypatch):
    faults = catch_faults(rig, monkeypatch)
    path = open_family(rig, word="w")
    CHANGES[change](path)
    theirs = path.read_bytes() if path.exists() else None
    rig.window.grab()
    rig.until(lambda: rig.bar(OUTSIDE))
    rig.press("Down", "Down", "Right", "End")
    rig.window.grab()
    is_whole = size == "small" or change in ("replaced", "deleted")
    assert ("Save As…" in rig.bar(OUTSIDE).buttons) == is_whole
    with rig.answering(*["Cancel"] * is_whole):
        rig.press("Ctrl+S")
    assert (path.read_bytes() if path.exists() else None) == theirs
    if theirs:
        press(rig, "Reload and Reapply Edits")
        assert not rig.bar(OUTSIDE) and rig.session.document.is_modified
        rig.press("Ctrl+S")
        assert type(ORIGINAL).FromString(path.read_bytes()) == type(ORIGINAL).FromString(
            theirs + encoded(three(word="w"))
        )
    assert not faults.dialog


def test_only_the_misfits_that_the_user_saw_are_dropped(rig):
    path = open_family(rig, id="2", word="w", flag="true")
    rewrite(path, encoded(three(id=7)))
    rig.until(lambda: rig.bar(OUTSIDE))
    with details_answered(lambda: rewrite(path, encoded(three(id=7, word="x"))), False, True) as shown:
        press(rig, "Reload and Reapply Edits")
        assert parsed(rig.session.document).id == 2
        press(rig, "Reload and Reapply Edits")
    assert [len(text.splitlines()) for text in shown] == [1, 2, 2]
    assert parsed(rig.session.document) == three(id=7, word="x", flag=True)


def test_save_as_keeps_both_versions_and_watches_the_new_file(rig, monkeypatch):
    path = open_family(rig, id="2")
    rewrite(path, encoded(three(id=7)))
    rig.until(lambda: rig.bar(OUTSIDE))
    monkeypatch.setattr(file_dialogs, "choose_target", lambda *arguments: path.with_name("mine"))
    press(rig, "Save As…")
    assert path.read_bytes() == encoded(three(id=7)) and not rig.bar(OUTSIDE)
    assert path.with_name("mine").read_bytes() == encoded(family("ann", "bob", "cy", id=2))
    rewrite(path.with_name("mine"), encoded(three(id=8)))
    rig.until(lambda: parsed(rig.session.document).id == 8)


def test_edits_are_discarded_only_after_a_question(rig):
    path = open_family(rig, id="2")
    rewrite(path, encoded(three(id=7)))
    rig.until(lambda: rig.bar(OUTSIDE))
    for answer, expected in (("Cancel", 2), ("Discard and Reload", 7)):
        with rig.answering(answer):
            press(rig, "Discard Edits…")
        assert parsed(rig.session.document).id == expected
    assert not journals()


def test_our_own_save_is_no_outside_change(rig, size):
    open_family(rig, id="2")
    rig.press("Ctrl+S")
    guard_of(rig.workspace).watches[rig.session].check()
    rig.settle()
    assert not rig.bar(OUTSIDE) and rig.session.document.history.done


@pytest.mark.parametrize("key_to_an_editor", ["F2", "F6"])
def test_a_half_typed_value_holds_the_reload_back(rig, key_to_an_editor):
    path = open_family(rig)
    rig.go("id")
    rig.press(key_to_an_editor, "Ctrl+A")
    rig.type("5")
    rewrite(path, encoded(family("di", id=1)))
    rig.until(lambda: rig.bar(OUTSIDE))
    assert parsed(rig.session.document) == ORIGINAL and rig.window.focusWidget().text() == "5"
    press(rig, "Reload")
    assert parsed(rig.session.document) == family("di", id=5)


def test_a_deleted_file_stays_open_and_recoverable_until_it_is_back(rig):
    with treated_as("medium"):
        path = open_family(rig, id="2")
        path.unlink()
        rig.until(lambda: rig.bar(OUTSIDE))
        rig.settle()
        for _ in range(2):
            crash(rig)
            rig.run("file.recover")
            assert parsed(rig.session.document).id == 2
        rig.until(lambda: rig.bar(OUTSIDE))
        replace(path, encoded(ORIGINAL))
        rig.until(lambda: not rig.bar(OUTSIDE))


def test_a_reload_that_fails_says_why_and_keeps_the_document(rig):
    path = rig.open(gzip.compress(encoded(ORIGINAL)), "kitchen.Three", layers=["gzip"])
    replace(path, b"something else")
    rig.until(lambda: rig.bar(OUTSIDE))
    assert "cannot be reloaded" in rig.bar(OUTSIDE).label.text() and parsed(rig.session.document) == ORIGINAL


def catch_faults(rig, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    faults = Faults(rig.workspace)
    faults.install()
    return faults


@pytest.mark.qt_no_exception_capture
def test_a_read_of_a_large_file_that_is_gone_is_no_unexpected_error(rig, monkeypatch):
    faults = catch_faults(rig, monkeypatch)
    with treated_as("large"):
        path = open_family(rig, word="w")
        old = rig.session.document.stored
        rewrite(path, encoded(three(id=7)))
        QTimer.singleShot(0, lambda: old.read())
        rig.until(lambda: "short while it was open" in rig.status_message and rig.bar(OUTSIDE))
        press(rig, "Reload and Reapply Edits")
        QTimer.singleShot(0, lambda: old.read())
        rig.settle()
    assert not faults.dialog and "Reloaded" in rig.status_message


@pytest.mark.qt_no_exception_capture
def test_unexpected_errors_share_one_dialog_and_keep_the_documents(rig, monkeypatch):
    faults = catch_faults(rig, monkeypatch)
    open_family(rig, id="2")

    def half_an_edit(document):
        with document.transaction("Faulty"):
            document.set("id", "3")
            raise KeyError("first")

    def fail_in_a_slot():
        QTimer.singleShot(0, lambda: rig.session.edit("Editing", half_an_edit))

    fail_in_a_slot()
    rig.workspace.jobs.start("Working", lambda: 1 / 0, print)
    threading.Thread(target=lambda: os.fspath(None)).start()
    kinds = ("KeyError: 'first'", "ZeroDivisionError", "TypeError")
    rig.until(lambda: faults.dialog and all(kind in faults.dialog.details.toPlainText() for kind in kinds))
    (dialog,) = rig.window.findChildren(DetailsDialog)
    dialog.copy.click()
    assert "half_an_edit" in QApplication.clipboard().text() and "Protoloupe 0." in QApplication.clipboard().text()
    dialog.decline.click()
    fail_in_a_slot()
    rig.until(lambda: "came again" in rig.status_message)
    rig.activate()
    rig.press("Ctrl+S")
    assert not faults.dialog
    assert Path(rig.session.document.file.path).read_bytes() == encoded(family("ann", "bob", "cy", id=2))
