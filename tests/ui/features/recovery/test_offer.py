"""Recovery of unsaved edits, as the user meets it."""

import pytest

from protoloupe.document.journal import restore, writer
from protoloupe.storage.rope import Rope
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.files import file_watcher, open
from protoloupe.ui.features.recovery.offer import recovery_offer
from tests.safety.faults import failing
from tests.safety.files import encoded, family, only_unsaved, parsed, rewrite, three, treated_as
from tests.ui.features.unsaved_edits import ORIGINAL, crash, details_answered, edit, journals, open_family, press
from tests.ui.window_rig import kitchen


@pytest.fixture
def rig(rig, monkeypatch):
    monkeypatch.setattr(file_watcher, "INTERVAL_SECONDS", 0.01)
    return rig


def look(rig):
    recovery_offer(rig.workspace).look()
    rig.settle()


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
    with failing(0, only="write"):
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
