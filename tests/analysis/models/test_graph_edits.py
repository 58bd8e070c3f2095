import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from protoloupe.analysis.models import edits
from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.onnx_shapes import inferred_shapes
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError
from protoloupe.schema.registry import Registry
from tests.analysis.drawing.networks import node, value

onnxruntime = pytest.importorskip("onnxruntime")

X = np.arange(-4, 4, dtype=np.float32).reshape(2, 4)
W = np.arange(12, dtype=np.float32).reshape(4, 3) - 5


def build(nodes, inputs, outputs, opset=17, **weights):
    tensors = [numpy_helper.from_array(np.array(array), name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "net", inputs, outputs, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def chain():
    nodes = [
        node("MatMul", ["x", "w"], ["h"], "dense"),
        node("Relu", ["h"], ["a"], "relu"),
        node("Add", ["x", "spare"], ["unused"], "idle"),
        node("Neg", ["a"], ["y"], "last"),
    ]
    return onnx.shape_inference.infer_shapes(build(nodes, [value("x", (2, 4))], [value("y", (2, 3))], w=W, spare=X[0]))


def looping():
    """The body has an x of its own, and reads h from outside."""
    flags = [helper.make_tensor_value_info(name, TensorProto.BOOL, ()) for name in ("go", "again")]
    inner = [node("Identity", ["go"], ["again"]), node("Add", ["x", "h"], ["sum"]), node("Abs", ["d"], ["dead"])]
    inputs = [helper.make_tensor_value_info("i", TensorProto.INT64, ()), flags[0], value("x", (2, 4))]
    body = helper.make_graph(inner, "body", inputs, [flags[1], value("sum", (2, 4))])
    nodes = [
        node("Neg", ["x"], ["h"], "neg"),
        node("Abs", ["x"], ["d"]),
        node("Loop", ["n", "", "x"], ["y"], body=body),
    ]
    return build(nodes, [value("x", (2, 4))], [value("y", (2, 4))], n=np.int64(3))


def run(model, **inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return [each.tolist() for each in session.run(None, inputs)]


def rename(old, new):
    return lambda document, model: edits.rename(document, edits.value_named(model, old), new)


def bypass(name):
    return lambda document, model: edits.bypass(document, edits.node_named(model, name))


def connect(name, to):
    return lambda document, model: edits.connect(
        document, edits.node_named(model, name), 0, edits.value_named(model, to)
    )


def add_output(name):
    return lambda document, model: edits.add_output(document, edits.value_named(model, name))


def dim(*arguments):
    return lambda document, _: edits.set_dimension(document, *arguments)


def prune(document, _):
    edits.prune(document)


@pytest.fixture
def edited(tmp_path):
    """The model after an edit, which must be valid, and which one undo must take back."""

    def apply(model, edit):
        path = tmp_path / "net.onnx"
        path.write_bytes(before := model.SerializeToString())
        document = Document.open(path, Options(Registry()))
        try:
            edit(document, read_model(document.snapshot))
            result = onnx.load_from_string(document.snapshot.buffer.data.read())
            document.undo()
        finally:
            assert document.snapshot.buffer.data.read() == before
        onnx.checker.check_model(result, full_check=True)
        return result

    return apply


@pytest.mark.parametrize("old", ["x", "w", "h", "y"])
def test_rename(edited, old):
    result = edited(chain(), rename(old, "größe"))
    assert f'"{old}"' not in str(result)
    assert run(result, **{"größe" if old == "x" else "x": X}) == run(chain(), x=X)


def test_rename_reaches_sub_graphs_and_leaves_a_shadowing_name(edited):
    result = edited(edited(looping(), rename("x", "in")), rename("h", "step"))
    assert result.graph.node[2].attribute[0].g.node[1].input == ["x", "step"]
    assert run(result, **{"in": X}) == [(-2 * X).tolist()]


def test_rename_drops_a_leftover_annotation_of_the_new_name(edited):
    model = chain()
    model.graph.value_info.append(value("old", (9,)))
    assert len(edited(model, rename("h", "old")).graph.value_info) == 3


@pytest.mark.parametrize(("name", "size"), [("x", "1"), ("*", "1"), ("*", "batch"), ("*", "?")])
def test_a_new_size_corrects_the_shapes_that_follow(edited, name, size):
    result = edited(chain(), dim(name, 0, size))
    assert all(each.type.tensor_type.shape.dim[0].dim_value != 2 for each in result.graph.value_info)
    assert run(result, x=X[:1]) == [run(chain(), x=X)[0][:1]]


def test_a_new_size_reaches_a_loop(edited):
    assert run(edited(looping(), dim("*", 0, "1")), x=X[:1]) == [(-2 * X[:1]).tolist()]


def test_a_whole_shape(edited):
    result = edited(chain(), lambda document, model: edits.set_shape(document, model.main.inputs[0], " [n, 2, 4]"))
    assert run(result, x=X[None]) == [run(chain(), x=X)]


@pytest.mark.parametrize(("name", "expected"), [("h", X @ W), ("w", W), ("x", X)])
def test_an_added_output_has_its_type(edited, name, expected):
    model = chain()
    model.graph.ClearField("value_info")
    assert run(edited(model, add_output(name)), x=X)[1] == expected.tolist()


@pytest.mark.parametrize("opset", [10, 11])
def test_an_output_after_a_reshape_of_an_old_opset(edited, opset):
    nodes = [node("Shape", ["x"], ["s"]), node("Reshape", ["x", "s"], ["r"]), node("Neg", ["r"], ["n"])]
    model = build([*nodes, node("Abs", ["n"], ["y"])], [value("x")], [value("y")], opset=opset)
    assert run(edited(model, add_output("n")), x=X)[1] == (-X).tolist()


def test_a_computed_shape_is_followed_through_a_reshape_of_an_old_opset(tmp_path):
    nodes = [
        node("Shape", ["x"], ["s"]),
        node("Gather", ["s", "first"], ["n"]),
        node("Unsqueeze", ["n"], ["ns"], axes=[0]),
        node("Concat", ["ns", "rest"], ["wanted"], axis=0),
        node("Reshape", ["x", "wanted"], ["r"]),
        node("Flatten", ["r"], ["y"]),
    ]
    model = build(nodes, [value("x")], [value("y")], opset=11, first=np.int64(0), rest=np.array([2, 2], np.int64))
    onnx.save(model, tmp_path / "net.onnx")
    document = Document.open(tmp_path / "net.onnx", Options(Registry()))
    assert inferred_shapes(document.snapshot)["r"] == ("batch", 2, 2)


def test_prune_to_an_inner_value(edited):
    model = edited(chain(), add_output("h"))
    model = edited(model, lambda document, model: edits.remove_output(document, model.main.outputs[0].value))
    model.graph.input.append(value("spare", (4,)))
    graph = (result := edited(model, prune)).graph
    assert [each.name for each in (*graph.node, *graph.initializer, *graph.input)] == ["dense", "w", "x"]
    assert run(result, x=X) == [(X @ W).tolist()]


def test_prune_keeps_what_a_sub_graph_needs(edited):
    result = edited(looping(), prune)
    assert [each.op_type for each in result.graph.node] == ["Neg", "Loop"]
    assert run(result, x=X) == run(looping(), x=X)


@pytest.mark.parametrize(
    ("make", "edit", "expected"),
    [
        (chain, bypass("relu"), -(X @ W)),
        (chain, bypass("last"), np.maximum(X @ W, 0)),
        (chain, bypass("dense"), -np.maximum(X, 0)),
        (chain, connect("last", "x"), -X),
        (lambda: build([node("Add", ["x", "x"], ["y"], "only")], [value("x")], [value("y")]), bypass("only"), X),
    ],
)
def test_rewiring_keeps_the_name_of_the_output(edited, make, edit, expected):
    result = edited(make(), edit)
    assert result.graph.output[0].name == "y" and run(result, x=X) == [expected.tolist()]


def test_bypassing_a_cast_changes_the_type_of_the_output(edited):
    nodes = [node("Cast", ["x"], ["c"], "cast", to=TensorProto.INT32), node("Neg", ["c"], ["y"])]
    model = build(nodes, [value("x")], [helper.make_tensor_value_info("y", TensorProto.INT32, ("batch", 4))])
    assert run(edited(model, bypass("cast")), x=X / 2) == [(-X / 2).tolist()]


def dropout():
    mask = helper.make_tensor_value_info("mask", TensorProto.BOOL, ("batch", 4))
    return build([node("Dropout", ["x"], ["y", "mask"], "drop")], [value("x")], [value("y"), mask])


def training():
    model = chain()
    model.training_info.add().update_binding.add(key="w", value="h")
    return model


@pytest.mark.parametrize(
    ("make", "edit", "reason"),
    [
        (chain, rename("h", "w"), "taken"),
        (chain, rename("h", ""), "empty"),
        (chain, rename("nothing", "z"), "no value named"),
        (looping, rename("h", "sum"), "taken"),
        (looping, rename("sum", "h"), "taken"),
        (training, rename("w", "z"), "training_info"),
        (chain, dim("x", 2, "1"), "axis 2"),
        (chain, dim("x", 0, "1.5"), "not a size"),
        (chain, add_output("y"), "already"),
        (looping, add_output("sum"), "inside"),
        (looping, bypass("neg"), "cannot see"),
        (dropout, bypass("drop"), "also makes"),
        (chain, connect("relu", "y"), "not made before"),
        (chain, connect("dense", "w"), "no longer be valid"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(edited, make, edit, reason):
    with pytest.raises(EditError, match=reason):
        edited(make(), edit)
