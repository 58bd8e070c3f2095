import pytest

from tests.analysis.drawing.networks import branching, diamond, model, node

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
