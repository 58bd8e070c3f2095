import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from protoloupe.analysis.diff import Mark, compare, copy_across
from protoloupe.document.document import Document, Options
from tests.analysis.links.building import opened
from tests.kitchen import saved

MODEL = "onnx.ModelProto"
VALUES = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)


def model(nodes=(), **weights):
    tensors = [numpy_helper.from_array(np.asarray(values), name) for name, values in weights.items()]
    return helper.make_model(helper.make_graph(nodes, "main", [], [], tensors))


def node(name, op="Relu", source="x"):
    return helper.make_node(op, [source], [f"{name}_out"], name)


def lines(old, new, groups=True):
    roots = ((each if isinstance(each, Document) else opened(each, MODEL)).root for each in (old, new))
    return [f"{each.mark} {each.path} {each.values}" for each in compare(*roots, groups)]


def stored_outside(folder, **weights):
    folder.mkdir()
    onnx.save(model(**weights), folder / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    return Document.open(folder / "m.onnx", Options(type_name=MODEL))


def test_nodes_pair_by_name_wherever_they_stand():
    old, new = [node("a"), node("b"), node("c"), node("d")], [node("b"), node("c"), node("e", "Neg"), node("a", "Tanh")]
    assert [line.split()[:2] for line in lines(model(old), model(new))] == [
        ["-", "graph.node[3]"],
        ["+", "graph.node[2]"],
        ["~", "graph.node[3]"],
        ["~", "graph.node[3].op_type"],
    ]


def test_a_renamed_node_and_an_unnamed_one_are_known_by_what_they_make():
    old, new = [node("a"), node("b"), node("c")], [node("c"), node("a"), node("b")]
    old[2].name, new[0].name, new[0].op_type, new[1].name = "", "", "Neg", "first"
    found = lines(model(old), model(new))
    assert "moved from [2]" in found[0]
    assert found[1:] == ['~ graph.node[0].op_type "Relu" -> "Neg"', '~ graph.node[1].name "a" -> "first"']


def test_many_alike_differences_are_one_and_the_others_name_their_node():
    kept, moved = [node(f"k{at}") for at in range(30)], [node(f"m{at}", "Abs") for at in range(25)]
    added = [node(f"c{at}", "Cast") for at in range(21)]
    old, new = model(kept + moved), model([node("m0", "Abs", "y"), *moved[1:], *kept, *added])
    assert lines(old, new) == [
        "~ graph.node 25 nodes (moved: 25 Abs)",
        "+ graph.node 21 Cast nodes (c0, c1, …)",
        '~ graph.node[0].input[0] "x" -> "y" in m0',
    ]
    assert len(lines(old, new, groups=False)) == 25 + 21 + 1


def test_a_weight_of_another_type_gives_its_largest_error():
    half = VALUES.astype(np.float16)
    error = np.abs(VALUES.astype(float) - half).max()
    assert lines(model(w=VALUES), model(w=half)) == [
        f"~ graph.initializer[0] float32[3,4] w -> float16[3,4] w (the largest change is {error:.6g})"
    ]


def test_a_quantized_weight_is_compared_by_what_it_stands_for():
    scale, zero = np.float32(0.01), np.uint8(128)
    codes = (np.round(VALUES / scale) + 128).astype(np.uint8)
    reader = helper.make_node("DequantizeLinear", ["w_quantized", "w_scale", "w_zero_point"], ["w"])
    new = model([reader], w_scale=scale, w_zero_point=zero, w_quantized=codes)
    [line] = [line for line in lines(model(w=VALUES), new) if line.startswith("~")]
    assert "float32[3,4] w -> uint8[3,4] w_quantized (dequantized, the largest change is" in line
    error = np.abs((codes.astype(np.float32) - 128) * scale - VALUES).max()
    assert float(line.split()[-1][:-1]) == pytest.approx(error, rel=1e-4)


def test_data_inline_equals_the_same_data_outside(tmp_path):
    outside = stored_outside(tmp_path / "a", v=VALUES, w=VALUES + 1)
    assert [line[0] for line in lines(model(v=VALUES, w=VALUES + 1), outside)] == ["=", "="]
    [_, changed] = lines(outside, model(v=VALUES, w=np.where(VALUES == 1, 2.5, VALUES + 1)))
    assert changed.endswith("(1 of 12 float32 values changed, the first at [2, 3]; the largest change is 0.5)")


def test_models_with_the_same_bytes_differ_where_their_data_files_do(tmp_path):
    old, same, gone = (stored_outside(tmp_path / name, v=VALUES, w=VALUES) for name in "abc")
    new = stored_outside(tmp_path / "d", v=VALUES, w=VALUES * 2)
    assert saved(old) == saved(new) and lines(old, same) == []
    [line] = lines(old, new)
    assert line.startswith("~ graph.initializer[1] ") and line.endswith("the largest change is 1)")
    (tmp_path / "c" / "w.bin").unlink()
    assert ["in the new model" in line for line in lines(old, gone)] == [True, True]


_NODES = st.lists(st.builds(node, st.sampled_from(["", *"abcde"]), st.sampled_from(["Relu", "Neg"])), max_size=6)


@settings(max_examples=40)
@given(_NODES, _NODES)
def test_copying_each_difference_across_makes_the_models_equal(old, new):
    target, source = opened(model(old), MODEL), opened(model(new), MODEL)
    for _ in range(40):
        if not (
            found := next((each for each in compare(target.root, source.root) if each.mark != Mark.ENCODING), None)
        ):
            break
        copy_across(target, found.old, source.root, found.new)
    assert onnx.ModelProto.FromString(saved(target)) == model(new)
