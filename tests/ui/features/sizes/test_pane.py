import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QRectF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton, QTreeWidgetItemIterator

from protoloupe.ui.features.sizes.size_table import NAME
from protoloupe.ui.features.sizes.treemap import squarify
from tests.analysis.tensors.building import encoded
from tests.ui.window_rig import Stall, three

WEIGHTS = [
    {"name": name, "dims": [count], "data_type": 1, "raw_data": bytes(4 * count)}
    for name, count in (("small", 100), ("<b>large", 900))
]
MODEL = encoded("onnx.ModelProto", ir_version=8, graph={"initializer": WEIGHTS})


def rows(pane):
    items = QTreeWidgetItemIterator(pane.table)
    return [each.value().part.path for each in items]


def centre_of(pane, path):
    return next(tile.area.center().toPoint() for tile in pane.treemap.tiles if tile.part.path == path)


@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=12))
def test_tiles_share_the_area_by_size(sizes):
    sizes, whole = sorted(sizes, reverse=True), QRectF(5, 5, 300, 200)
    tiles = list(squarify(sizes, whole))
    areas = [tile.width() * tile.height() for tile in tiles]
    assert areas == pytest.approx([60_000 * size / sum(sizes) for size in sizes], abs=1e-3)
    assert all(whole.adjusted(-0.01, -0.01, 0.01, 0.01).contains(tile) for tile in tiles)
    assert all((a & b).width() * (a & b).height() < 1e-3 for a, b in itertools.combinations(tiles, 2))


def test_the_largest_weight_shows_at_once_and_leads_to_its_array(rig, open_view):
    rig.open(MODEL, "onnx.ModelProto")
    before = rig.selected
    pane = open_view("Ctrl+4")
    assert rig.selected == before
    assert rows(pane)[:4] == [
        "graph",
        "graph.initializer",
        "graph.initializer.raw_data",
        "graph.initializer[1].raw_data",
    ]
    rig.press("Down", "Down", "Down")
    assert rig.selected == "graph.initializer[1].raw_data"
    rig.press("Return")
    assert rig.tab.views.shown.tensor.name == "<b>large"


def test_zooming_by_keyboard(rig, open_view):
    rig.open(MODEL, "onnx.ModelProto")
    pane = open_view("Ctrl+4")
    rig.press("Down", "Return")
    assert rows(pane) == ["graph.initializer[1]", "graph.initializer[0]"]
    rig.press("Return")
    assert rows(pane)[0] == "graph.initializer[1].raw_data"
    rig.press("Backspace", "Backspace")
    assert pane.heading.text().startswith("Whole document")
    assert pane.table.selected_part.path == "graph.initializer"


def test_the_treemap_selects_and_zooms(rig, open_view):
    rig.open(three(id=1, child={"display_name": "x" * 90}, blob=bytes(100)), "kitchen.Three")
    pane = open_view("Ctrl+4")
    rig.click(pane.treemap, centre_of(pane, "child.display_name"))
    assert rig.selected == pane.table.selected_part.path == "child.display_name"
    child = next(tile.area for tile in pane.treemap.tiles if tile.part.path == "child")
    QTest.mouseDClick(pane.treemap, Qt.MouseButton.LeftButton, pos=child.adjusted(5, 5, 0, 0).topLeft().toPoint())
    rig.settle()
    assert pane.shown.path == "child"


def test_sorting(rig, open_view):
    rig.open(three(id=1, display_name="x" * 2000, blob=bytes(900)), "kitchen.Three")
    pane = open_view("Ctrl+4")
    assert rows(pane) == ["display_name", "blob", "id"]
    pane.table.sortByColumn(NAME, Qt.SortOrder.AscendingOrder)
    assert rows(pane) == ["blob", "display_name", "id"]


def test_it_follows_edits_and_leaves_a_part_that_is_gone(rig, open_view):
    rig.open(three(id=1, child={"id": 2, "flag": True}), "kitchen.Three")
    pane = open_view("Ctrl+4")
    rig.press("Return")
    assert pane.shown.path == "child"
    rig.session.edit("Delete", lambda document: document.delete("child"))
    rig.settle()
    assert (pane.shown.size, rows(pane)) == (2, ["id"])


def test_an_empty_document(rig, open_view):
    rig.open(b"", "kitchen.Three")
    pane = open_view("Ctrl+4")
    rig.press("Return", "Backspace")
    assert (pane.shown.size, rows(pane)) == (0, [])


def test_cancelling_and_trying_again(rig, monkeypatch):
    rig.open(three(id=1), "kitchen.Three")
    with monkeypatch.context() as patch:
        patch.setattr("protoloupe.ui.features.sizes.pane.measure", Stall())
        rig.press("Ctrl+4", settles=False)
        rig.session.jobs.cancel_all()
        rig.settle()
    pane = rig.tab.views.shown
    assert "cancelled" in pane.notice.text()
    rig.click(next(each for each in pane.findChildren(QPushButton) if each.text() == "Try Again"))
    assert rows(pane) == ["id"]


def test_leaving_the_view_stops_its_work_until_it_is_back(rig, monkeypatch):
    rig.open(three(id=1), "kitchen.Three")
    with monkeypatch.context() as patch:
        patch.setattr("protoloupe.ui.features.sizes.pane.measure", Stall())
        rig.press("Ctrl+4", settles=False)
        assert any(job.label == "Measuring" for job in rig.session.jobs.running)
        rig.press("Ctrl+0")
        assert not rig.session.jobs.running
    rig.press("Ctrl+4")
    assert rows(rig.tab.views.shown) == ["id"]
