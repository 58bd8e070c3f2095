"""Databases, folders and archives with many messages, in the window."""

import zipfile

import pytest

from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.files import file_watcher
from protoloupe.ui.features.recovery.offer import recovery_offer
from tests.containers.sources import test_folders, test_sqlite
from tests.containers.sources.test_sqlite import message
from tests.ui.features.reading.test_parts import THREE, archive
from tests.ui.features.schemas.test_sources import drop
from tests.ui.features.unsaved_edits import crash, journals, press
from tests.ui.window_rig import three


@pytest.fixture
def rig(rig, monkeypatch):
    monkeypatch.chdir(rig.folder)
    monkeypatch.setattr(file_watcher, "INTERVAL_SECONDS", 0.01)
    return rig


def samples():
    return test_folders.make({f"{at}.bin": message(at) for at in (1, 2)})


def test_a_dropped_folder_with_no_schema_opens_as_records_with_their_facts(rig):
    drop(rig, samples())
    assert [value.split()[0] for label, value in rig.rows(0, 1) if label.startswith("[")] == ["1.bin", "2.bin"]
    rig.go("[1]")
    assert (rig.session.selection.size, rig.session.snapshot.root.size) == (len(message(2)), 2 * len(message(2)))
    assert [fact[:2] for fact in rig.tab.inspector.overview.facts] == [("_file", "2.bin")]


def test_open_folder_shows_records_even_beside_a_schema(rig, monkeypatch):
    path = samples()
    (path / "a.proto").write_text('syntax = "proto3"; message A {}')
    monkeypatch.setattr(file_dialogs, "choose_folder", lambda *arguments: path)
    drop(rig, path)
    assert not rig.workspace.sessions
    rig.run("file.open_folder")
    assert len(rig.session.snapshot.root.counted) == 2


def test_another_column_opens_in_a_tab_of_its_own(rig):
    path = test_sqlite.make()
    test_sqlite.change("UPDATE notes SET photo = ? WHERE rowid = 10", message(9))
    test_sqlite.change("UPDATE notes SET photo = NULL WHERE rowid > 10")
    rig.workspace.open_paths([path]), rig.settle()
    assert "The database has 1 other column" in rig.bar("members").label.text()
    rig.press("Ctrl+Shift+K"), rig.answer("photo")
    assert [rig.workspace.tabs.tabText(at) for at in (0, 1)] == ["a.db: notes.body", "a.db: notes.photo"]


@pytest.mark.parametrize("kind", ["database", "folder"])
def test_unsaved_edits_come_back_after_a_crash(rig, kind):
    rig.workspace.open_paths([test_sqlite.make() if kind == "database" else samples()]), rig.settle()
    rig.go("[1].1"), rig.enter("77")
    crash(rig)
    recovery_offer(rig.workspace).look(), rig.settle()
    press(rig, "Recover")
    rig.press("Ctrl+S")
    saved = test_sqlite.dump()[20][2] if kind == "database" else test_folders.contents()["2.bin"]
    assert saved == message(77, "the name of 2") and not journals()


def test_members_are_edited_side_by_side(rig):
    path = rig.open(archive(a=three(id=1), b=three(id=2)), THREE, layers=("zip:a.pb",))
    first = rig.session
    rig.go("id"), rig.enter("10"), rig.press("Ctrl+Shift+K"), rig.answer("b.pb")
    rig.go("1"), rig.enter("20"), rig.press("Ctrl+S")
    rig.workspace.activate(first)
    rig.until(lambda: not first.state.file.outside_change())
    assert first.state.is_modified and not rig.bar("outside change")
    rig.press("Ctrl+S")
    with zipfile.ZipFile(path) as saved:
        assert (saved.read("a.pb"), saved.read("b.pb")) == (three(id=10), three(id=20))
