"""Changes that other programs make to an open file, as the user meets them."""

import gzip

import pytest
from PySide6.QtCore import QTimer

from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.files import file_watcher
from protoloupe.ui.features.recovery.journals import journal_keeper
from tests.safety.files import encoded, family, parsed, replace, rewrite, three, treated_as
from tests.safety.test_outside_changes import CHANGES
from tests.ui.features.unsaved_edits import (
    ORIGINAL,
    OUTSIDE,
    catch_faults,
    crash,
    details_answered,
    journals,
    open_family,
    press,
)


@pytest.fixture
def rig(rig, monkeypatch):
    monkeypatch.setattr(file_watcher, "INTERVAL_SECONDS", 0.01)
    return rig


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


def test_only_the_conflicts_that_the_user_saw_are_dropped(rig):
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
    journal_keeper(rig.workspace).watches[rig.session].check()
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
