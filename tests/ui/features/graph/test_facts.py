import pytest

from protoloupe.ui.features.inspector import overview
from protoloupe.ui.features.inspector.notes import notes_for
from tests.analysis.drawing.networks import diamond, model, node
from tests.ui.window_rig import Stall


def test_the_overview_of_a_model(rig):
    rig.open(diamond(), name="net.onnx")
    rig.until(lambda: rig.tab.inspector.overview.facts)
    facts = {fact.title: (fact.text, fact.path) for fact in rig.tab.inspector.overview.facts}
    assert facts["x"] == ("float32[batch,4]", "graph.input[0]")
    assert facts["y"] == ("float32[batch,4]", "graph.output[0]")
    assert facts["Tanh"] == ("1", "graph.node[2]")
    assert facts["Parameters"] == ("16 in 1 weight", None)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("node[0].op_type", "Since opset 11."),  # and not the latest version of Conv
        ("node[0].input[1]", "W: The weight tensor"),
        ("node[0].input[3]", "Conv has no such input."),
        ("node[0].output[0]", "Y: Output data tensor"),
        ("node[0].attribute[0]", "number of groups"),
        ("node[1].input[1]", "inputs"),
    ],
)
def test_an_onnx_node_has_its_operators_documentation(rig, path, expected):
    nodes = [node("Conv", ["x", "x", "x", "x"], ["h"], group=2), node("Concat", ["h", "h"], ["y"])]
    rig.open(model(nodes), name="net.onnx")
    rig.go(f"graph.{path}")
    assert any(expected in note.text for note in notes_for(rig.session.selection))


def test_an_unknown_operator_has_none(rig):
    rig.open(model([node("Conv", ["x"], ["y"], domain="own")]), name="net.onnx")
    rig.go("graph.node[0].op_type")
    assert not any(note.text for note in notes_for(rig.session.selection))


def test_the_field_editor_paints_while_the_model_is_being_read(rig, monkeypatch, qtbot):
    stall = Stall()
    monkeypatch.setattr(overview, "find_model", stall)
    (path := rig.folder / "net.onnx").write_bytes(diamond())
    rig.workspace.open_paths([path])
    rig.until(lambda: rig.tab)
    with qtbot.capture_exceptions() as raised:
        rig.tab.inspector.grab()
    stall.released.set()
    rig.settle()
    assert raised == []
