from xml.etree import ElementTree

import pytest

from protoloupe.analysis.drawing.cards import text_width, texts_of
from protoloupe.analysis.drawing.diagram import Diagram
from protoloupe.analysis.drawing.families import Family, family_of
from protoloupe.analysis.drawing.scenes import Level, Scene
from protoloupe.analysis.drawing.svg import to_svg
from protoloupe.analysis.models.loading import read_model
from protoloupe.document.document import Document, Options
from tests.analysis.drawing.networks import branching, diamond, model, node, weight
from tests.analysis.models import nets


@pytest.fixture
def scene_of(tmp_path):
    def scene_of(data):
        (path := tmp_path / "net.onnx").write_bytes(data)
        return Scene(Level(read_model(Document.open(path, Options()).snapshot).main), shows_names=False)

    return scene_of


def wiring(scene):
    return {(scene.cards[wire.source].title, scene.cards[wire.target].title) for wire in scene.wires}


def test_weights_and_constants_fold_into_their_users(scene_of):
    nodes = [
        node("Constant", [], ["/Constant_output_0"], value=weight("", 1)),
        node("Identity", ["model.encoder.layer.0.query.weight"], ["read"]),
        node("Gemm", ["x", "read", "/Constant_output_0"], ["y"]),
    ]
    scene = scene_of(model(nodes, weights=[weight("model.encoder.layer.0.query.weight", 4, 2)]))
    assert [card.title for card in scene.cards] == ["x", "Gemm", "y"]
    assert [line[:2] for line in scene.cards[1].lines] == [
        ("0.query.weight", "float32[4,2]"),
        ("constant", "float32[1]"),
    ]
    assert scene.card_paths["graph.initializer[0]"] == scene.card_paths["graph.node[0]"] == "graph.node[2]"


def test_a_constant_that_is_an_output_stays(scene_of):
    assert wiring(scene_of(model([node("Constant", [], ["y"], value=weight("", 1))]))) == {("Constant", "y")}


def test_cycles_and_dangling_names_are_drawn(scene_of):
    scene = scene_of(model([node("Add", ["y", "ghost"], ["a"]), node("Identity", ["a"], ["y"])], inputs=()))
    assert wiring(scene) == {("ghost", "Add"), ("Add", "Identity"), ("Identity", "Add"), ("Identity", "y")}
    assert [card.title for card in scene.cards if card.family is Family.MISSING] == ["ghost"]


def test_a_value_that_only_a_sub_graph_reads_has_an_edge(scene_of):
    assert wiring(scene_of(branching())) == {("x", "Twice"), ("Twice", "If"), ("flag", "If"), ("If", "y")}


def test_names_stay_text_in_the_svg(scene_of):
    name = '<a>&"]]>\x01\uffff'
    scene = scene_of(model([node("Relu", [name], ["y"])], inputs=[name]))
    root = ElementTree.fromstring(to_svg(Diagram(scene.cards, scene.wires), "<net>"))
    texts = [each.text for each in root.findall(".//{*}text")]
    assert {"Relu", "y", '<a>&"]]>\\x01\\uffff'} <= set(texts)
    assert len(root.findall("{*}g[@class='edge']")) == 2


def test_a_long_name_is_cut_in_the_middle_to_fit(scene_of):
    name = "start" + "W" * 5000 + "end"
    scene = scene_of(model([node("Relu", [name], ["y"])], inputs=[name]))
    box = Diagram(scene.cards, scene.wires).boxes[0]
    title = next(texts_of(scene.cards[0], box)).text
    assert title.startswith("start") and title.endswith("end")
    assert text_width(title, "title") < box.width


def test_the_same_wiring_keeps_its_places(scene_of):
    scene = scene_of(diamond())
    before = Diagram(scene.cards, scene.wires)
    after = Diagram([card._replace(title=card.title * 5) for card in scene.cards], scene.wires, before)
    assert [(box.middle, box.y) for box in after.boxes] == [(box.middle, box.y) for box in before.boxes]
    assert after.boxes[2].width > before.boxes[2].width


@pytest.mark.parametrize(
    ("operators", "family"),
    [
        ("Conv2D QLinearConv MatMulInteger InnerProduct FC Times uniDirectionalLSTM", Family.LAYER),
        ("ReLU Relu6 LeakyRelu Softmax TanH", Family.ACTIVATION),
        ("FusedBatchNormV3 SpatialBN LayerNormalization", Family.NORMALIZATION),
        ("SoftmaxWithLoss", Family.LOSS),
        ("DequantizeLinear", Family.QUANTIZATION),
        ("Add ElementTimes", Family.OTHER),
    ],
)
def test_families(operators, family):
    assert {family_of(operator) for operator in operators.split()} == {family}


LOAD = 'node { op_type: "Load" input: "g:w" output: "l" } output { name: "g:y"'
PAIR = 'node { op_type: "Constant" output: "k" attribute { ints: [1, -1] } } output { name: "g:y"'


@pytest.mark.parametrize(
    ("net", "title", "line"),
    [
        (nets.CAFFE2, "FC", ("w", "input")),
        (nets.CORE_ML, "activation", ("ReLU", "")),
        (nets.MINDIR.changed('"g:x", "g:w"]', '"g:x", "l"]', 'output { name: "g:y"', LOAD), "Mul", ("w", "float32[2]")),
        (
            nets.MINDIR.changed('"g:x", "g:w"]', '"g:x", "k"]', 'output { name: "g:y"', PAIR),
            "Mul",
            ("constant", "1, -1"),
        ),
        (nets.PADDLE, "while", ("block 1", "1 node ›")),
        (nets.XLA, "reduce", ("sum", "1 node ›")),
    ],
)
def test_what_folds_into_a_node_in_other_formats(tmp_path, net, title, line):
    (path := tmp_path / "net.pb").write_bytes(net.data)
    model = read_model(Document.open(path, Options(type_name=net.type)).snapshot)
    card = next(card for card in Scene(Level(model.main)).cards if card.title == title)
    assert line in [(each.label, each.text) for each in card.lines]
