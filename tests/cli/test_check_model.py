import pytest
from onnx import TensorProto, helper

from tests.analysis.drawing.networks import branching, diamond, model, node, weight
from tests.analysis.models import nets
from tests.cli.test_model_json import MODELS
from tests.support import SHARED, needs_shared

READ_AS = ("-t", "onnx.ModelProto")


@pytest.mark.parametrize(
    ("nodes", "path", "words"),
    [
        ([node("Relu", ["lost"], ["y"])], "graph.node[0].input[0]", 'nothing defines "lost"'),
        ([node("Relu", ["x"], ["y"])] * 2, "graph.node[1].output[0]", '"y" is defined already'),
    ],
)
def test_a_broken_name_fails_only_a_strict_check(cli, nodes, path, words):
    status, out, _ = cli("check", model(nodes), *READ_AS, "--strict")
    assert status == 1 and path in out and words in out
    assert cli("check", model(nodes), *READ_AS).status == 0


@pytest.mark.parametrize("make", [diamond, branching])
def test_a_sound_model_passes(cli, make):
    assert cli("check", make(), *READ_AS, "--strict").status == 0


@pytest.mark.parametrize("net", [each for each in nets.NETS if each is not nets.TORCH], ids=lambda net: net.type)
def test_a_sound_model_of_another_format_passes(cli, net):
    assert cli("check", net.data, "-t", net.type, "--strict").status == 0


@pytest.mark.parametrize(
    ("net", "old", "new", "words"),
    [
        (nets.CAFFE, 'bottom: "n"', 'bottom: "lost"', 'layer[4].bottom[0]: nothing defines "lost"'),
        (nets.CAFFE, "data: [1, 2]", "data: 1", "layer[1].blobs[0]: the data does not match its shape"),
        (nets.CAFFE2, 'input: "s"', 'input: "lost"', 'op[5].input[0]: nothing defines "lost"'),
        (nets.MINDIR, 'input: "g:h"', 'input: "lost"', 'nothing defines "lost"'),
        (nets.MINDIR, '"g:idle"', '"g:w"', '"g:w" is defined already'),
        (nets.MINDIR, "dims: [2]", "dims: [3]", "graph.parameter[0]: the data does not match its shape"),
        (nets.GRAPH_DEF, "^ready", "^lost", 'nothing defines "lost"'),
        (nets.GRAPH_DEF, '"idle"', '"w"', '"w" is defined already'),
        (nets.GRAPH_DEF, "float_val: 1", "float_val: [1, 2]", "the data does not match its shape"),
        (nets.SAVED_MODEL, "y:0", "lost:0", 'nothing defines "lost"'),
        (nets.CORE_ML, 'output: "y"', 'output: "z"', 'description.output[0].name: nothing defines "y"'),
        (nets.CORE_ML, "inputChannels: 2", "inputChannels: 3", "innerProduct.weights: the data does not match"),
        (nets.PROGRAM, 'arguments { name: "k"', 'arguments { name: "lost"', 'nothing defines "lost"'),
        (nets.CNTK, "ReLU8_", "Lost_", 'nothing defines "Lost_Output_0"'),
        (nets.CNTK, "Exp7", "Tanh4", "is defined already"),
        (nets.MIR, "shape: [2]", "shape: [3]", "the data does not match its shape"),
        (nets.PADDLE, 'arguments: "w"', 'arguments: "lost"', 'nothing defines "lost"'),
        (nets.XLA, "[2, 1]", "[2, 8]", 'operand_ids[1]: nothing defines "id 8"'),
        (nets.TORCH, "tensor_id: 0", "tensor_id: 5", 'nothing defines "tensors[5]"'),
    ],
    ids=lambda each: getattr(each, "type", None),
)
def test_a_fault_in_another_format(cli, net, old, new, words):
    status, out, _ = cli("check", net.changed(old, new).data, "-t", net.type, "--strict")
    assert status == 1 and words in out


def test_a_weight_must_fit_its_shape_and_may_hold_strings(cli):
    short, words = weight("w", 4, 4), helper.make_tensor("words", TensorProto.STRING, [1], [b"a"])
    short.raw_data = bytes(60)
    status, out, _ = cli("check", model([node("Relu", ["x"], ["y"])], weights=[words, short]), *READ_AS, "--strict")
    assert status == 1 and out.count("\n") == 1
    assert "graph.initializer[1]" in out and "needs 64 bytes" in out


@needs_shared
def test_the_corpus_raises_no_false_alarm(cli):
    failed = {each["file"] for each in MODELS if cli("check", SHARED / "corpus" / each["file"], "--strict").status}
    assert failed == {"mir/ParentVertexMissing.json", "caffe/det1.caffemodel"}  # the second has a fork's field
