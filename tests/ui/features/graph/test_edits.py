import onnx
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication

from tests.analysis.drawing.networks import diamond
from tests.analysis.models.nets import CAFFE2


@pytest.fixture
def pane(rig, open_view):
    rig.open(diamond(), name="net.onnx")
    return open_view("Ctrl+7")


def saved_graph(rig):
    model = onnx.load_from_string(rig.data)
    onnx.checker.check_model(model, full_check=True)
    return model.graph


def test_rename_and_undo(rig, pane):
    rig.go("graph.input[0]"), rig.run("graph.rename"), rig.answer("pixels")
    assert saved_graph(rig).node[0].input[0] == pane.page.picture.diagram.cards[0].title == "pixels"
    rig.run("edit.undo")
    assert rig.data == diamond()


def test_a_new_shape_reaches_the_edges(rig, pane):
    rig.go("graph.input[0]"), rig.run("graph.shape")
    assert rig.chooser.query.text() == "[batch,4]"
    rig.answer("[7,4]"), rig.settle()
    assert {card.title: card.shape for card in pane.page.picture.diagram.cards}["Relu"] == "7×4"


def test_outputs_and_pruning(rig, pane):
    rig.go("graph.node[1]"), rig.run("graph.add_output")
    rig.go("graph.output[0]"), rig.run("graph.remove_output")
    rig.run("graph.prune")
    assert rig.status_message == "Removed 3 nodes and 0 weights"
    assert [node.op_type for node in saved_graph(rig).node] == ["MatMul", "Relu"]


def test_connect_and_bypass(rig, pane):
    rig.go("graph.node[3]"), rig.run("graph.connect"), rig.answer("b"), rig.answer("x")
    rig.go("graph.node[1]"), rig.run("graph.bypass")
    assert saved_graph(rig).node[2].input == ["h", "x"]


def test_an_edit_says_what_it_needs(rig, pane):
    rig.run("graph.bypass")
    assert rig.bar("error") and rig.data == diamond()


def test_the_context_menu_offers_the_edits(rig, pane):
    rig.go("graph.node[1]")
    QApplication.sendEvent(pane.canvas, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint()))
    menu = QApplication.activePopupWidget()
    next(action for action in menu.actions() if action.text() == "&Bypass Node").trigger()
    assert len(saved_graph(rig).node) == 4


def test_problems_lists_a_dangling_name_until_it_is_connected(rig):
    rig.open(CAFFE2.changed('input: "s"', 'input: "lost"').data, name="predict_net.pb")
    assert [problem.path for problem in rig.checked()] == ["op[5].input[0]"]
    rig.go("op[5]"), rig.run("graph.connect"), rig.answer("unused")
    assert rig.data == CAFFE2.changed('input: "s"', 'input: "unused"').data
    assert rig.checked() == []


def test_a_symbol_is_fixed_in_every_input_and_output_at_once(rig, pane):
    rig.go("graph.input[0]"), rig.run("graph.shape")
    rig.chooser.query.setText("[7,4]")
    rig.press("Down", "Return")
    graph = saved_graph(rig)
    assert [each.type.tensor_type.shape.dim[0].dim_value for each in (*graph.input, *graph.output)] == [7, 7]
