import pytest

from protoloupe.document.document import Options
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.diff.opening import compare_files
from tests.kitchen import saved
from tests.ui.features.streamed_results import MESSAGE, Three, listed
from tests.ui.window_rig import three


@pytest.fixture
def rig(rig):
    rig.open(MESSAGE.SerializeToString(), "kitchen.Three", "old.bin")
    return rig


@pytest.fixture
def workspace(rig):
    return rig.workspace


def test_a_change_since_the_save_is_copied_back_and_undone(qtbot, qtmodeltester, workspace):
    document = workspace.session.document
    document.delete("children[1]")
    document.set("id", "2")
    workspace.run_action("diff.saved")
    diff = workspace.tabs.currentWidget()
    assert listed(qtbot, diff.view) == ["id", "children[1]"]
    qtmodeltester.check(diff.view.results)
    assert diff.status.text() == "1 changed, 1 removed"
    assert [button.isEnabled() for button in diff.copy_buttons] == [False, True]
    diff.next_button.click()
    qtbot.waitUntil(lambda: diff.sides[1].tree.topLevelItem(1).text(1) == "(not here)")
    diff.copy_buttons[1].click()
    qtbot.waitUntil(lambda: listed(qtbot, diff.view) == ["id"])
    assert Three.FromString(saved(document)).children == MESSAGE.children
    diff.undo_button.click()
    qtbot.waitUntil(lambda: listed(qtbot, diff.view) == ["id", "children[1]"])


def test_another_file_is_read_as_the_same_type_and_closes_the_comparison(qtbot, workspace, tmp_path, monkeypatch):
    old, other = workspace.session, tmp_path / "new.bin"
    other.write_bytes(MESSAGE.SerializeToString() + b"\x70\x01")
    monkeypatch.setattr(file_dialogs, "choose_file", lambda *arguments: other)
    workspace.run_action("diff.files")
    qtbot.waitUntil(lambda: workspace.tabs.count() == 3)
    diff = workspace.tabs.currentWidget()
    assert listed(qtbot, diff.view) == ["mood"]
    diff.copy_buttons[0].click()
    qtbot.waitUntil(lambda: diff.status.text() == "No differences")
    assert saved(old.document) == other.read_bytes()
    workspace.remove_tab(workspace.tab_of(workspace.sessions[1]))
    assert workspace.tabs.count() == 1


def test_two_versions_of_one_name_are_told_apart_and_copied_by_keys(qtbot, rig):
    paths = [rig.folder / side / "model.bin" for side in "ab"]
    for path, data in zip(paths, (three(id=1, word="a"), three(id=2, word="b")), strict=True):
        path.parent.mkdir()
        path.write_bytes(data)
    compare_files(rig.workspace, *paths, Options(rig.workspace.registry, "kitchen.Three"))
    rig.until(lambda: rig.workspace.tabs.count() == 4)
    diff, old = rig.workspace.tabs.currentWidget(), rig.workspace.sessions[1].document
    assert listed(qtbot, diff.view) == ["id", "word"]
    assert [side.heading.text() for side in diff.sides] == ["model.bin (old)", "model.bin (new)"]
    rig.press("F7", "Alt+Left")
    rig.until(lambda: listed(qtbot, diff.view) == ["id"])
    assert saved(old) == three(id=1, word="b")
    rig.press("Ctrl+Z")
    rig.until(lambda: listed(qtbot, diff.view) == ["id", "word"])
    rig.press("Return")
    assert rig.session is rig.workspace.sessions[2] and rig.selected == "id"


@pytest.mark.parametrize("key", ["Alt+Left", "Alt+Right"])
def test_a_move_is_listed_and_copied(qtbot, rig, key):
    paths = [rig.folder / name for name in ("a.bin", "b.bin")]
    for path, ids in zip(paths, ([1, 2, 3, 4], [2, 3, 4, 1]), strict=True):
        path.write_bytes(three(children=[{"id": each} for each in ids]))
    compare_files(rig.workspace, *paths, Options(rig.workspace.registry, "kitchen.Three"))
    rig.until(lambda: rig.workspace.tabs.count() == 4)
    diff = rig.workspace.tabs.currentWidget()
    assert listed(qtbot, diff.view) == ["children[3]"]
    assert diff.note.text() == "children[3]: moved from [0]"
    rig.press(key)
    rig.until(lambda: diff.status.text() == "No differences")
    assert {saved(each.document) for each in rig.workspace.sessions[1:]} == {paths[key == "Alt+Left"].read_bytes()}
    rig.press("Ctrl+Z")
    rig.until(lambda: listed(qtbot, diff.view) == ["children[3]"])
