"""TensorFlow: a value is named after its node, as `NODE`, `NODE:1` or `^NODE`, also in signatures and collections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from protoloupe.analysis.models.network import (
    Graph,
    GraphNode,
    GraphValue,
    Mention,
    Model,
    Origin,
    Port,
    TensorShape,
    Weight,
)
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.errors import FormatError
from protoloupe.lazy import cached
from protoloupe.wire import codec

_CONTROL: Final = "^"
_COLOCATION: Final = "loc:@"
_FIRST_RESULT: Final = ("", ":0")
_FIRST_IN_FUNCTION: Final = (":output:0", ":y:0", ":z:0", ":activations:0", ":product:0", ":softmax:0", ":value:0")
_VARIABLES: Final = ("Variable", "VariableV2", "VarHandleOp")
_RESULT_TYPES: Final = tuple(f'attr["{name}"].type' for name in ("dtype", "DstT", "output_type", "Tparams"))
_KEEPING_TYPE: Final = frozenset(
    [
        "Abs",
        "Add",
        "AddN",
        "AddV2",
        "AvgPool",
        "AvgPool3D",
        "BatchMatMul",
        "BatchMatMulV2",
        "BatchToSpaceND",
        "BiasAdd",
        "Ceil",
        "ConcatV2",
        "Conv2D",
        "Conv2DBackpropInput",
        "Conv3D",
        "Cos",
        "DepthToSpace",
        "DepthwiseConv2dNative",
        "Einsum",
        "Elu",
        "Erf",
        "Exp",
        "ExpandDims",
        "Fill",
        "Floor",
        "FusedBatchNorm",
        "FusedBatchNormV3",
        "Identity",
        "LRN",
        "LeakyRelu",
        "Log",
        "LogSoftmax",
        "MatMul",
        "Max",
        "MaxPool",
        "MaxPool3D",
        "Maximum",
        "Mean",
        "Min",
        "Minimum",
        "MirrorPad",
        "Mul",
        "Neg",
        "OneHot",
        "Pack",
        "Pad",
        "PadV2",
        "Pow",
        "Prod",
        "RealDiv",
        "Relu",
        "Relu6",
        "Reshape",
        "Round",
        "Rsqrt",
        "Select",
        "SelectV2",
        "Selu",
        "Sigmoid",
        "Sin",
        "Slice",
        "Softmax",
        "Softplus",
        "SpaceToBatchND",
        "SpaceToDepth",
        "Split",
        "Sqrt",
        "Square",
        "SquaredDifference",
        "Squeeze",
        "StopGradient",
        "StridedSlice",
        "Sub",
        "Sum",
        "Tanh",
        "Tile",
        "Transpose",
        "Unpack",
    ]
)
_REFERENCE_TYPES: Final = 100  # DT_FLOAT_REF is DT_FLOAT and this
_COLLECTION_DEPTH: Final = 4
_TENSOR_NAMES: Final = (
    "name",
    "coo_sparse.values_tensor_name",
    "coo_sparse.indices_tensor_name",
    "coo_sparse.dense_shape_tensor_name",
    "composite_tensor.components.name",
)
_NEEDED_NAMES: Final = (
    "saver_def.filename_tensor_name",
    "saver_def.save_tensor_name",
    "saver_def.restore_op_name",
    "collection_def.node_list.value",
    "asset_file_def.tensor_info.name",
)


class TensorFlowReader(ModelReader):
    """The reader of a GraphDef, a MetaGraphDef, or a SavedModel's first meta graph."""

    @cached
    def _meta_graph(self) -> MessageView:
        return self.root.message("meta_graphs[0]") or self.root

    @cached
    def _callers(self) -> list[tuple[GraphNode, list[str]]]:
        return []

    def function_views(self, main: MessageView) -> Iterator[MessageView]:
        return main.messages(self.format.functions)

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        value = self.define(view.leaf("name") or Leaf("", ""), node.graph, scope, Origin.NODE, node.path)
        value.producer, value.alias = node, f"{value.name}:0"
        is_in_function = view.parent is not None and view.parent.has_field("signature")
        value.only_orders = is_in_function or node.op in self.format.without_results
        node.outputs.append(value)
        value.type = self._result_type(view, node)
        is_source = node.op in self.format.input_operators or node.op in _VARIABLES
        for shape in view.messages(['attr["shape"].shape'] if is_source else []):
            self._give_shape(value, shape)
        if shape_list := view.message('attr["_output_shapes"].list.shape'):
            self._give_shape(value, shape_list)
        if node.op in self.format.input_operators:
            if not view.message('attr["shape"]'):
                value.shape_paths.append(f'{node.path}.attr["shape"].shape')
            node.graph.inputs.append(value)
        elif node.op in _VARIABLES:
            node.weights.append(self.unstored_weight(value))
        else:
            self.read_constant(view, node)

    def _result_type(self, view: MessageView, node: GraphNode) -> str | None:
        """`T` is the type of a node's inputs, and of its result only for some operators."""
        return self.type_name(view.number('attr["T"].type' if node.op in _KEEPING_TYPE else _RESULT_TYPES))

    def _give_shape(self, value: GraphValue, shape: MessageView) -> None:
        value.shape_paths.append(shape.path)
        value.shape = self.shape_in(shape) if value.shape is None else value.shape

    def shape_in(self, holder: MessageView) -> TensorShape | None:
        if holder.number("unknown_rank"):
            return None
        sizes = ((each.number("size"), each) for each in holder.messages("dim"))
        return tuple(size if size >= 0 else each.text("name") or None for size, each in sizes)

    def weight_of(self, tensor: MessageView, name: str) -> Weight:
        weight = super().weight_of(tensor, name)
        weight.shape = tuple(each.number("size") for each in tensor.messages("tensor_shape.dim"))  # 0 is not stored
        return weight

    def type_name(self, code: int) -> str | None:
        return super().type_name(code % _REFERENCE_TYPES)

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        super().wire(view, node, scope)
        for name in view.leaves('attr["_class"].list.s'):
            self._keep(Leaf(_text(name.value), name.path), node.graph, scope, _COLOCATION)
        if self._has_functions:
            named = view.leaves(["attr.func.name", "attr.list.func.name"])
            self._callers.append((node, [node.op, *(str(each.value) for each in named)]))

    @cached
    def _has_functions(self) -> bool:
        main = self.main_view()
        return bool(main and main.message(self.format.functions))

    def use(self, name: Leaf, graph: Graph, scope: Scope, node: GraphNode | None = None) -> Port:
        prefix = _CONTROL if str(name.value).startswith(_CONTROL) else ""
        value = self._mention(name, graph, scope, prefix)
        return self.add_port(Port(value, name.path, node, is_control=bool(prefix)), graph)

    def _mention(self, name: Leaf, graph: Graph, scope: Scope, prefix: str) -> GraphValue:
        """A node's further results are known only from their uses."""
        stem, colon, rest = str(name.value).removeprefix(prefix).partition(":")
        suffix = colon + rest
        value = first = scope.get(stem) or self.undefined(Leaf(stem, name.path), graph, scope)
        if first.producer and suffix not in _FIRST_RESULT:
            if stem + suffix not in scope:
                further = self.define(Leaf(stem + suffix, ""), graph, scope, Origin.NODE, first.path)
                further.stem, further.producer = stem, first.producer
                further.position = _position(suffix, first.producer)
                first.producer.outputs.append(further)
            value = scope[stem + suffix]
        value.mentions.append(Mention(name.path, prefix, suffix, is_aside=True))
        return value

    def _keep(self, name: Leaf, graph: Graph, scope: Scope, prefix: str = "") -> None:
        text = str(name.value)
        if text.startswith(prefix) and text.removeprefix(prefix).partition(":")[0] in scope:
            graph.kept.append(self._mention(name, graph, scope, prefix))

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        if view.has_field("signature"):
            for name in view.leaves("ret"):
                self.use(name, graph, scope).label = name.key
            for name in view.leaves("control_ret"):
                self._keep(name, graph, scope)
            return
        self._read_signatures(graph, scope)
        for name in self._meta_graph.leaves(_NEEDED_NAMES):
            self._keep(name, graph, scope)
        for entry in self._meta_graph.leaves(
            ["collection_def.bytes_list.value", "collection_def.any_list.value.value"]
        ):
            for name in _strings_in(entry, _COLLECTION_DEPTH):
                self._keep(name, graph, scope)
        if not graph.outputs:
            self.imply_outputs(graph)
        if not self._meta_graph.message("signature_def"):
            self.refusals["outputs"] = (
                "with no signature, any node can be fetched by its name: nothing lists the outputs"
            )

    def _read_signatures(self, graph: Graph, scope: Scope) -> None:
        for side in ("inputs", "outputs"):
            for tensor in self._meta_graph.messages(f"signature_def.{side}"):
                for name in tensor.leaves(_TENSOR_NAMES):
                    value = self._mention(name, graph, scope, "")
                    value.type = value.type or self.type_name(tensor.number("dtype"))
                    if shape := tensor.message("tensor_shape"):
                        self._give_shape(value, shape)
                    if side == "outputs" and not value.only_orders:
                        self.add_port(Port(value, name.path, label=tensor.key, declaration=tensor.path), graph)
                    else:
                        graph.kept.append(value)
                    if side == "inputs" and value not in graph.inputs:
                        graph.inputs.append(value)

    def finish(self, model: Model) -> None:
        functions = {graph.name: graph for graph in model.functions}
        for node, names in self._callers:
            node.calls += [functions[name] for name in dict.fromkeys(names) if name in functions]


def _position(suffix: str, node: GraphNode) -> int:
    """In a function a result is named by its role, as in `:output:0`, so only a few are known to be the first."""
    return 0 if suffix in _FIRST_IN_FUNCTION else len(node.outputs)


def _text(value: object) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def _strings_in(entry: Leaf, depth: int) -> Iterator[Leaf]:
    """What may be a string in a collection's entry. That is a message, such as a variable's, of no stated type."""
    if not isinstance(entry.value, bytes) or not depth:
        return
    try:
        fields = list(codec.decode_fields(entry.value))
    except FormatError:
        return
    seen: dict[int, int] = {}
    for field in fields:
        ordinal = seen[field.number] = seen.get(field.number, -1) + 1
        if field.wire_type == codec.LENGTH_DELIMITED:
            payload, path = (
                entry.value[field.payload_start : field.payload_end],
                f"{entry.path}.{field.number}[{ordinal}]",
            )
            yield Leaf(_text(payload), f"{path}:string")
            yield from _strings_in(Leaf(payload, path), depth - 1)


reader_for = TensorFlowReader
