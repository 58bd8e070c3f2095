"""Tabs that return at the next start."""

import pytest

from protoloupe.storage.settings import Settings
from protoloupe.ui.features.files.last_tabs import last_tabs
from tests.ui.window_rig import WindowRig, three

DATA = three(id=1, children=[{"id": 2}, {"id": 3}])


def next_start(rig):
    rig.window.close()
    rig = WindowRig(rig.qtbot, rig.folder)
    last_tabs(rig.workspace).forget()
    rig.run("file.last_tabs")
    return rig


def titles(rig):
    return [rig.workspace.tabs.tabText(at) for at in range(rig.workspace.tabs.count())]


def test_tabs_return_in_order_with_their_views_and_selections(rig):
    for name in "abc":
        rig.open(DATA, "kitchen.Three", name)
    rig.go("children[1].id"), rig.press("Ctrl+6", "Ctrl+PgUp"), rig.go("id")
    rig = next_start(rig)
    assert (titles(rig), rig.session.state.name, rig.selected) == (["a", "b", "c"], "b", "id")
    assert Settings().get("tabs") == []  # so a crash does not bring them back
    rig = next_start(rig)  # a tab that was never looked at keeps its state too
    rig.press("Ctrl+PgDown")
    rig.until(lambda: rig.tab.views.shown)
    assert (rig.tab.views.current.key, rig.selected) == ("table", "children[1].id")


def test_a_missing_file_is_named_and_a_missing_field_is_passed_over(rig):
    kept = rig.open(DATA, "kitchen.Three", "kept")
    rig.go("children[1]")
    gone = rig.open(DATA, "kitchen.Three", "gone")
    rig.window.close()
    gone.unlink(), kept.write_bytes(three(id=1))
    rig = next_start(rig)
    assert (titles(rig), rig.selected) == (["kept"], "")
    assert "gone" in rig.bar("last tabs").label.text()


@pytest.mark.parametrize("stored", [3, [3, {}, {"path": 4}]])
def test_a_damaged_list_is_no_fault(qtbot, tmp_path, stored):
    Settings().set("tabs", stored)
    assert last_tabs(WindowRig(qtbot, tmp_path).workspace).stored == []
