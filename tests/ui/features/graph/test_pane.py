import threading
from xml.etree import ElementTree

import pytest
from onnx import shape_inference
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from protoloupe.analysis.drawing.cards import line_top
from protoloupe.analysis.drawing.families import Family
from protoloupe.ui.features.graph import pages
from protoloupe.ui.widgets import theme
from tests.analysis.drawing.networks import branching, diamond, model, node, weight
from tests.analysis.models.nets import TORCH
from tests.ui.window_rig import three


@pytest.fixture
def draw(rig, open_view):
    def draw(data, path=None):
        rig.open(data, name="net.onnx")
        return open_view("Ctrl+7", path)

    return draw


def chain(count):
    return model([node("Relu", [f"v{at}"], [f"v{at + 1}"]) for at in range(count)], ["v0"], [f"v{count}"])


def titles(pane):
    return [card.title for card in pane.page.picture.diagram.cards]


def current(pane):
    return titles(pane)[pane.canvas.current]


def click(rig, pane, title, line=None):
    box = pane.page.picture.diagram.boxes[titles(pane).index(title)]
    y = box.y + 5 if line is None else line_top(box, line) + 5
    rig.click(pane.canvas, pane.canvas.from_diagram(QPointF(box.middle, y)).toPoint())


def test_it_says_why_it_does_not_apply(rig, open_view):
    rig.open(three(id=1), "kitchen.Three")
    assert open_view("Ctrl+7") is None
    assert "needs a model" in rig.status_message


def test_one_selection_with_the_tree(rig, draw):
    pane = draw(diamond(), "graph.node[2].op_type")
    assert current(pane) == "Tanh"
    click(rig, pane, "Relu")
    assert rig.selected == "graph.node[1]"
    click(rig, pane, "MatMul", line=1)
    assert (rig.selected, current(pane)) == ("graph.initializer[0]", "MatMul")
    click(rig, pane, "y")
    assert (rig.selected, current(pane)) == ("graph.output[0]", "y")


def test_arrow_keys_follow_edges(rig, draw):
    pane, visited = draw(diamond(), "graph.node[0]"), []
    for key in ("Down", "Right", "Down", "Up", "Up", "Up", "End"):
        rig.press(key)
        visited.append(current(pane))
    first, second = visited[:2]
    assert {first, second} == {"Relu", "Tanh"}
    assert visited[2:] == ["Add", second, "MatMul", "x", "y"]


def test_find_marks_and_steps(rig, draw):
    pane = draw(diamond())
    rig.press("/")
    rig.type("DENSE.w")
    assert pane.found.text() == "1 found"
    rig.press("Return")
    assert rig.selected == "graph.node[0]"
    rig.press("Esc")
    assert pane.canvas.hasFocus() and not pane.found.text()


def test_an_edit_that_keeps_the_wiring_keeps_the_picture_still(rig, draw):
    pane = draw(diamond(), "graph.node[1]")
    rig.press("+")

    def places():
        return [pane.canvas.from_diagram(rect.center()) for rect in pane.page.picture.rects]

    before = places()
    rig.session.edit("Set", lambda document: document.set("graph.node[1].op_type", "ThresholdedRelu"))
    rig.settle()
    assert (current(pane), places()) == ("ThresholdedRelu", before)


def test_an_edit_in_another_view_shows_on_return(rig, draw):
    pane = draw(diamond())
    rig.press("Ctrl+0")
    rig.go("graph.node[1].op_type"), rig.enter("Elu"), rig.press("Ctrl+7")
    assert current(pane) == "Elu"


def test_sub_graphs_and_functions_open_and_lead_back(rig, draw):
    pane = draw(branching(), "graph.node[0]")
    rig.press("Return")
    assert titles(pane) == ["a", "Add", "b"]
    rig.click(pane.crumbs[0])
    click(rig, pane, "If", line=2)
    assert titles(pane) == ["Sin", "h", "then"]
    click(rig, pane, "h")  # which comes from outside, and selects its producer
    assert rig.selected == "graph.node[0]"
    rig.go("graph.node[1].attribute[0].g.node[0]")
    assert current(pane) == "Cos"
    pane.setFocus()
    rig.press("Backspace")
    assert (current(pane), pane.crumbs) == ("If", [])


def test_a_very_large_graph_opens_around_the_selection(rig, draw, monkeypatch):
    monkeypatch.setattr(pages, "MAX_WHOLE", 20)
    monkeypatch.setattr(pages, "NEIGHBOURHOOD", 5)
    pane = draw(chain(40), "graph.node[30]")
    assert [card.path for card in pane.page.picture.diagram.cards] == [f"graph.node[{at}]" for at in range(28, 33)]
    rig.go("graph.node[0]")
    assert titles(pane) == ["v0", *["Relu"] * 4]
    rig.click(pane.draw_all)
    assert len(titles(pane)) == 42


def test_dragging_pans_and_the_minimap_jumps(rig, draw):
    canvas = draw(chain(40)).canvas
    top = canvas.area.top()
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=QPoint(20, 300))
    QTest.mouseMove(canvas, QPoint(20, 100))
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=QPoint(20, 100))
    assert canvas.area.top() == pytest.approx(top + 200)
    rig.click(canvas.minimap, QPoint(10, canvas.minimap.height() - 2))
    assert canvas.area.bottom() > canvas.picture.rects[-1].bottom()
    rig.press("0")
    assert canvas.area.height() == pytest.approx(canvas.picture.bounds.height())
    assert not canvas.minimap.isVisible()


def test_inferred_shapes_follow_and_large_weights_are_not_read(rig, draw, monkeypatch):
    seen, infer = [], shape_inference.infer_shapes
    monkeypatch.setattr(shape_inference, "infer_shapes", lambda copy, **how: seen.append(copy) or infer(copy, **how))
    nodes = [node("MatMul", ["x", "w"], ["h"]), node("Relu", ["h"], ["y"])]
    pane = draw(model(nodes, weights=[weight("w", 4, 5000)]))
    rig.until(lambda: pane.page.picture.diagram.cards[1].shape)
    assert pane.page.picture.diagram.cards[1].shape == "batch×5000"
    assert seen[0].ByteSize() < 1000


def test_export(rig, draw, target, monkeypatch):
    pane, asking, colours = draw(diamond()), set(), theme.colours
    monkeypatch.setattr(theme, "colours", lambda: asking.add(threading.current_thread()) or colours())
    svg = target("net.svg")
    rig.run("graph.export_svg")
    assert "Tanh" in ElementTree.parse(svg).getroot().itertext()
    png = target("net.png")
    rig.run("graph.export_png")
    box = pane.page.picture.diagram.boxes[titles(pane).index("MatMul")]
    assert QImage(str(png)).pixelColor(int(2 * box.middle), int(2 * box.y) + 4).name() == Family.LAYER.value
    assert asking == {threading.main_thread()}  # only there may the application's palette be read


def test_a_model_with_no_graph_says_so(rig, open_view):
    rig.open(b"\x08\x08", "onnx.ModelProto")
    assert "no graph" in open_view("Ctrl+7").notice.text()


def test_a_double_click_on_a_weight_shows_its_values(rig, draw):
    pane = draw(diamond())
    box = pane.page.picture.diagram.boxes[titles(pane).index("MatMul")]
    point = pane.canvas.from_diagram(QPointF(box.middle, line_top(box, 1) + 5)).toPoint()
    QTest.mouseDClick(pane.canvas, Qt.MouseButton.LeftButton, pos=point)
    rig.until(lambda: rig.tab.views.current.key == "array")
    assert rig.selected == "graph.initializer[0]"


def test_enter_on_a_node_shows_its_weight_and_back_returns(rig, draw):
    draw(diamond(), "graph.node[0]")
    rig.press("Return")
    rig.until(lambda: rig.tab.views.current.key == "array")
    assert rig.selected == "graph.initializer[0]"
    rig.press("Alt+Left")
    assert rig.tab.views.current.key == "graph"


def test_the_form_of_a_weight_leads_to_its_values(rig, draw):
    draw(diamond(), "graph.node[0]")
    assert rig.tab.inspector.array.isHidden()
    rig.go("graph.initializer[0]")
    rig.click(rig.tab.inspector.array)
    rig.until(lambda: rig.tab.views.current.key == "array")


def test_a_module_is_found_by_its_weight_and_shows_the_source_around_it(rig, open_view):
    net = TORCH.message
    net.main_module.torchscript_arena.key = "code/net.py"
    rig.open(net.SerializeToString(), TORCH.type)
    pane = open_view("Ctrl+7")
    rig.press("/"), rig.type("weight"), rig.press("Return")
    assert rig.selected == "main_module.submodules[0]"
    assert pane.source.caption.text().startswith("code/net.py")
