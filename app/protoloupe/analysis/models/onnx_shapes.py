"""The types and shapes that ONNX's own inference gives a model's values. It sees a copy without the large weights."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.models.network import Graph, GraphValue, TensorShape
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.snapshot import Snapshot

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, TensorShapeProto

_MODEL: Final = "onnx.ModelProto"
_MAX_WEIGHT: Final = 1 << 10  # bytes. One as small as this may be a shape or a list of axes, which inference reads
_MAX_PART: Final = 1 << 20  # a larger node or function holds weights, and is left out
# Only from opset 14 does inference follow a computed shape into a Reshape, as every transformer needs. These give the
# same shapes as that one, once a few attributes are inputs.
_RAISED_OPSETS: Final = range(11, 14)
_AXES_AS_INPUTS: Final = 13
_MOVED: Final = {("Squeeze", "axes"), ("Unsqueeze", "axes"), ("ReduceSum", "axes"), ("Split", "split")}
_INVENTED: Final = re.compile(r"unk__\d+")  # inference's name for a size that it does not know


def inferred_shapes(snapshot: Snapshot) -> dict[str, TensorShape]:
    """By the names of the main graph's values. Empty for other formats, and where inference fails."""
    root, model = snapshot.root, find_model(snapshot)
    if not (model and root.descriptor and root.descriptor.full_name == _MODEL) or model.is_damaged:
        return {}
    onnx = progress.slow_import("onnx")
    from google.protobuf.message import DecodeError

    try:
        light = light_copy(root, model.main, onnx.ModelProto())
        graph = onnx.shape_inference.infer_shapes(light, data_prop=True).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, DecodeError, ValueError, RuntimeError):
        return {}
    tensors = ((each.name, each.type.tensor_type) for each in (*graph.value_info, *graph.output))
    return {name: tuple(map(size_of, tensor.shape.dim)) for name, tensor in tensors if tensor.HasField("shape")}


def size_of(dimension: TensorShapeProto.Dimension) -> int | str | None:
    if dimension.HasField("dim_value"):
        return dimension.dim_value
    symbol = str(dimension.dim_param)
    return None if _INVENTED.fullmatch(symbol) else symbol or None


def light_copy(root: Node, main: Graph, copy: ModelProto) -> ModelProto:
    graph = root.get("graph") if isinstance(root, MessageNode) else None
    for source, target, name, limit in (
        (root, copy, "opset_import", _MAX_PART),
        (root, copy, "functions", _MAX_PART),
        *((graph, copy.graph, name, _MAX_PART) for name in ("node", "input", "output", "value_info")),
        (graph, copy.graph, "initializer", _MAX_WEIGHT),
    ):
        for data in _small_elements(source, name, limit):
            getattr(target, name).add().ParseFromString(data)
    for at in reversed(range(len(copy.graph.initializer))):
        if copy.graph.initializer[at].external_data:
            del copy.graph.initializer[at]
    known = {each.name for each in copy.graph.input} | {each.name for each in copy.graph.initializer}
    known.update(name for node in copy.graph.node for name in node.output)
    for value in main.values:
        if value.weight and value.name not in known:
            _declare_as_input(value, copy)
    copy.ir_version = progress.slow_import("onnx").IR_VERSION  # in which a weight need not be an input as well
    for opset in copy.opset_import:
        if opset.domain in ("", "ai.onnx") and opset.version in _RAISED_OPSETS and not copy.functions:
            if opset.version < _AXES_AS_INPUTS:
                _move_axes_to_inputs(copy.graph)
            opset.version = _RAISED_OPSETS.stop
    return copy


def _move_axes_to_inputs(graph: GraphProto) -> None:
    onnx = progress.slow_import("onnx")
    for node in graph.node:
        for at, attribute in reversed(list(enumerate(node.attribute))):
            for inner in (attribute.g, *attribute.graphs):
                _move_axes_to_inputs(inner)
            if (node.op_type, attribute.name) in _MOVED and not node.domain and node.output:
                name, numbers = f"{node.output[0]}\0{attribute.name}", attribute.ints
                graph.initializer.append(onnx.helper.make_tensor(name, onnx.TensorProto.INT64, [len(numbers)], numbers))
                node.input.append(name)
                del node.attribute[at]


def _small_elements(message: Node | None, name: str, limit: int) -> Iterator[bytes]:
    found = message.get(name) if isinstance(message, MessageNode) else None
    for element in found.elements if isinstance(found, ListNode) else ():
        progress.report("Inferring shapes")
        if element.payload.size <= limit:
            yield element.payload.read()


def _declare_as_input(value: GraphValue, copy: ModelProto) -> None:
    """A weight that was left out still has its type and shape."""
    onnx = progress.slow_import("onnx")
    spelled = {"float32": "FLOAT", "float64": "DOUBLE"}.get(value.type or "", (value.type or "").upper())
    code = dict(onnx.TensorProto.DataType.items()).get(spelled, onnx.TensorProto.FLOAT)
    copy.graph.input.append(onnx.helper.make_tensor_value_info(value.name, code, value.shape))
