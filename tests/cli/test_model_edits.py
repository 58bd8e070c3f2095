import onnx
import pytest

from tests.analysis.drawing.networks import diamond


@pytest.fixture
def net(tmp_path):
    (path := tmp_path / "net.onnx").write_bytes(diamond())
    return path


def test_edits_are_made_in_the_order_given(cli, net):
    words = "--rename a b2 --remove-output y --add-output b2 --bypass dense --prune --dim * -2 5 --rename x in"
    assert cli("model", net, *words.split(), "-o", "out.onnx") == (0, "", "")
    onnx.checker.check_model(model := onnx.load("out.onnx"), full_check=True)
    assert [(node.input, node.op_type, node.output) for node in model.graph.node] == [(["in"], "Relu", ["b2"])]
    assert model.graph.output[0].type.tensor_type.shape.dim[0].dim_value == 5
    assert not model.graph.initializer and net.read_bytes() == diamond()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--prune --rename h a --in-place", "taken"),
        ("--prune", "-o OUT"),
        ("--in-place", "give an edit"),
        ("--prune --json --in-place", "only read"),
        ("--dim x first 1 --in-place", "not an axis"),
    ],
)
def test_a_refusal_writes_nothing(cli, net, words, reason):
    status, _, error = cli("model", net, *words.split())
    assert status and reason in error and net.read_bytes() == diamond()
