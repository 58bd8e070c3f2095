"""The types that an ONNX model declares for its values, and keeping them true through an edit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.network import GraphValue, Model, TensorShape, downstream
from protoloupe.analysis.models.onnx_shapes import light_copy, size_of
from protoloupe.editing.commands import Command, SetPayload, SetValue
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, TypeProto

_MAX_RANK: Final = 64


class _Inference(NamedTuple):
    """What follows from a model's inputs and weights alone."""

    types: dict[str, TypeProto]  # of the main graph's values
    fault: str  # the first node whose inputs do not fit it


def output_declaration(snapshot: Snapshot, value: GraphValue) -> bytes:
    """The element of `graph.output` for a value. Raises EditError where ONNX would not take it."""
    onnx, copy = progress.slow_import("onnx"), _copy_of(snapshot)
    while True:
        copy = _inferred(copy, is_strict=False)[0]
        types = _types_in(copy.graph)
        kind = types.get(value.name, onnx.TypeProto())
        is_tensor = kind.WhichOneof("value") in (None, "tensor_type")
        if not is_tensor or (kind.tensor_type.elem_type and _shape_of(kind) is not None):
            break
        if not _state_reshaped_ranks(copy.graph, types):
            missing = "number of axes" if kind.tensor_type.elem_type else "type"
            raise EditError(
                f"an ONNX output must state its {missing}, and that of {printable(value.name)} cannot be inferred: "
                "state it in graph.value_info first"
            )
    for dimension in kind.tensor_type.shape.dim:
        if size_of(dimension) is None:
            dimension.ClearField("value")
    return bytes(onnx.ValueInfoProto(name=value.name, type=kind).SerializeToString())


def shape_commands(editor: Editor, value: GraphValue, shape: TensorShape) -> Iterator[tuple[str, Command]]:
    """State a shape wherever the value is declared. An axis keeps its denotation while the rank stays."""
    for path in value.shape_paths:
        stated = progress.slow_import("onnx").TensorShapeProto.FromString(
            editor.node(path, creating=True).payload.read()
        )
        if len(stated.dim) != len(shape):
            stated.ClearField("dim")
            for _ in shape:
                stated.dim.add()
        for dimension, size in zip(stated.dim, shape, strict=True):
            if size is None:
                if size_of(dimension) is not None:
                    dimension.ClearField("value")
            else:
                setattr(dimension, "dim_value" if isinstance(size, int) else "dim_param", size)
        yield path, SetPayload(Rope(stated.SerializeToString()))


@contextmanager
def keeping_types(editor: Editor, label: str, may_misfit: bool = False) -> Iterator[list[GraphValue]]:
    """One undo step that also corrects the declarations which its edit makes false.

    The edit adds to the list the values that it changed or gave other readers. It is refused if a node's
    inputs then no longer fit, unless it `may_misfit`, as one of several shapes that are set in turn does.
    """
    before = _infer_afresh(editor.snapshot)
    touched: list[GraphValue] = []
    with editor.transaction(label):
        yield touched
        after = _infer_afresh(editor.snapshot)
        if after.fault and not before.fault and not may_misfit:
            raise EditError(f"the model would no longer be valid: {printable(after.fault)}")
        model = read_model(editor.snapshot)
        names, stated = {value.name for value in touched}, {value.path for value in touched if may_misfit}
        changed = (value for graph in model.graphs for value in graph.values if value.name in names)
        values = {value for value in downstream(changed) if value.path not in stated}
        editor.run_together(list(_corrections(editor, model, values, before.types, after.types)))


def _corrections(
    editor: Editor,
    model: Model,
    values: set[GraphValue],
    before: Mapping[str, TypeProto],
    after: Mapping[str, TypeProto],
) -> Iterator[tuple[str, Command]]:
    outdated = {size for name in before for size in _lost_sizes(before[name], after.get(name))}
    outputs = {port.value for port in model.main.outputs}
    for value in (value for graph in model.graphs for value in graph.values if value in values and value.shape_paths):
        old, new = (types.get(value.name) if value.graph is model.main else None for types in (before, after))
        if new and new.tensor_type.elem_type and (not old or old.tensor_type.elem_type != new.tensor_type.elem_type):
            for holder in (editor.node(path, creating=True).parent for path in value.shape_paths):
                if holder:
                    yield f"{holder.path}.elem_type", SetValue(str(new.tensor_type.elem_type))
        if value.shape is not None:
            shape = _corrected(value.shape, _shape_of(new), outdated, value in outputs)
            if shape != value.shape:
                yield from shape_commands(editor, value, shape)


def _corrected(stated: TensorShape, inferred: TensorShape | None, outdated: set[int], is_output: bool) -> TensorShape:
    """An output is part of the model's interface, so it changes only where it is contradicted."""
    if inferred is not None and len(inferred) != len(stated):
        return inferred
    sizes = []
    for old, new in zip(stated, inferred or [None] * len(stated), strict=True):
        is_false = isinstance(old, int) and (isinstance(new, int) or (old in outdated and not is_output))
        sizes.append(new if is_false else old)
    return tuple(sizes)


def _lost_sizes(old: TypeProto, new: TypeProto | None) -> list[int]:
    was, now = _shape_of(old) or (), _shape_of(new) or ()
    return [size for at, size in enumerate(was) if new and isinstance(size, int) and now[at : at + 1] != (size,)]


def _copy_of(snapshot: Snapshot) -> ModelProto:
    from google.protobuf.message import DecodeError

    try:
        return light_copy(snapshot.root, read_model(snapshot).main, progress.slow_import("onnx").ModelProto())
    except DecodeError as error:
        raise EditError(f"ONNX cannot read this model: {error}") from None


def _infer_afresh(snapshot: Snapshot) -> _Inference:
    copy = _copy_of(snapshot)
    copy.graph.ClearField("output")
    _forget_shapes(copy.graph)
    inferred, fault = _inferred(copy, is_strict=True)
    return _Inference(_types_in((_inferred(copy, is_strict=False)[0] if fault else inferred).graph), fault)


def _inferred(copy: ModelProto, is_strict: bool) -> tuple[ModelProto, str]:
    """The model with inferred types; or as it was, with the fault."""
    onnx = progress.slow_import("onnx")
    progress.report("Inferring shapes")
    try:
        return onnx.shape_inference.infer_shapes(copy, is_strict, is_strict, data_prop=True), ""
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError) as error:
        return copy, str(error).partition("\n")[0] or type(error).__name__


def _forget_shapes(graph: GraphProto) -> None:
    graph.ClearField("value_info")
    attributes = (attribute for node in graph.node for attribute in node.attribute)
    for inner in (each for attribute in attributes for each in (attribute.g, *attribute.graphs) if each.output):
        for declared in (*inner.input, *inner.output):
            if declared.type.tensor_type.shape.dim:
                declared.type.tensor_type.ClearField("shape")
        _forget_shapes(inner)


def _types_in(graph: GraphProto) -> dict[str, TypeProto]:
    make = progress.slow_import("onnx").helper.make_tensor_type_proto
    types = {each.name: make(each.data_type, each.dims) for each in graph.initializer}
    return types | {each.name: each.type for each in (*graph.value_info, *graph.output, *graph.input)}


def _shape_of(kind: TypeProto | None) -> TensorShape | None:
    return tuple(map(size_of, kind.tensor_type.shape.dim)) if kind and kind.tensor_type.HasField("shape") else None


def _state_reshaped_ranks(graph: GraphProto, types: Mapping[str, TypeProto]) -> bool:
    """A Reshape gives as many axes as its second input has elements, which older opsets miss. True if any did."""
    has_stated = False
    for node in graph.node:
        if node.op_type == "Reshape" and not node.domain and node.input[1:] and node.output:
            result, rank = types.get(node.output[0]), (_shape_of(types.get(node.input[1])) or [None])[0]
            if result and _shape_of(result) is None and isinstance(rank, int) and 0 < rank <= _MAX_RANK:
                for _ in range(rank):
                    result.tensor_type.shape.dim.add()
                has_stated = True
    return has_stated
