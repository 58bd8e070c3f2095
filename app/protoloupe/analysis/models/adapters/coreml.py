"""Core ML: a neural network's layers, a pipeline's models, or an ML program's operations, each with routes of its own.

The inputs and outputs of all three are in the model's description, outside the graph's own message.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Mention, Model, Origin, Weight
from protoloupe.analysis.models.reader import ModelReader, Scope, Typed
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.schema.format_file import ModelFormat

_NETWORKS: Final = ("neuralNetwork", "neuralNetworkClassifier", "neuralNetworkRegressor")
_PIPELINES: Final = ("pipeline", "pipelineClassifier.pipeline", "pipelineRegressor.pipeline")
_PREDICTIONS: Final = ("description.predictedFeatureName", "description.predictedProbabilitiesName")
_WEIGHT_TYPES: Final = {"floatValue": ("float32", 1), "float16Value": ("float16", 2), "int8RawValue": ("int8", 1)}
_WEIGHT_SHAPES: Final = {  # by the kind of layer and the weight's field: the layer's fields that have the sizes
    ("convolution", "weights"): ("outputChannels", "kernelChannels", "kernelSize"),
    ("convolution3d", "weights"): ("outputChannels", "inputChannels", "kernelDepth", "kernelHeight", "kernelWidth"),
    ("batchedMatmul", "weights"): ("weightMatrixSecondDimension", "weightMatrixFirstDimension"),
    ("scale", "scale"): ("shapeScale",),
    ("scale", "bias"): ("shapeBias",),
    ("bias", "bias"): ("shape",),
    ("innerProduct", "weights"): ("outputChannels", "inputChannels"),
    ("embedding", "weights"): ("outputChannels", "inputDim"),
    ("embeddingND", "weights"): ("embeddingSize", "vocabSize"),
    ("loadConstant", "data"): ("shape",),
    ("loadConstantND", "data"): ("shape",),
}
_RECURRENT_SHAPES: Final = {  # by how the weight's field ends
    "weightmatrix": ("outputVectorSize", "inputVectorSize"),
    "recursionmatrix": ("outputVectorSize", "outputVectorSize"),
}
_WEIGHT_DEPTH: Final = 3  # a layer's parameters, those of an activation or an LSTM, and the weights


class _DescribedReader(ModelReader):
    """What the three kinds share: the features of the description."""

    def type_of(self, declaration: MessageView) -> Typed:
        if array := declaration.message(["type.multiArrayType", "type.stateType.arrayType"]):
            word = array.word("dataType")
            return self.format.types.get(word), tuple(array.numbers("shape")) or None
        if image := declaration.message("type.imageType"):
            channels = 1 if image.word("colorSpace").startswith("GRAYSCALE") else 3
            return "image", (channels, image.number("height"), image.number("width"))
        kind = declaration.message("type")
        word = kind.word("Type").removesuffix("Type") if kind else ""
        return self.format.types.get(word.upper(), word) or None, None


class NetworkReader(_DescribedReader):
    """The reader of neural networks and of pipelines, whose nodes are whole models."""

    def input_elements(self, view: MessageView) -> Iterator[MessageView | Leaf]:
        return self._features(view, "input")

    def output_elements(self, view: MessageView) -> Iterator[MessageView | Leaf]:
        return self._features(view, "output")

    def _features(self, view: MessageView, side: str) -> Iterator[MessageView | Leaf]:
        """None for a branch or a loop's body."""
        model = _model_around(view)
        return model.follow(f"description.{side}") if model else iter(())

    def declare(self, value: GraphValue, element: MessageView | Leaf) -> None:
        super().declare(value, element)
        if isinstance(element, MessageView) and (image := element.message("type.imageType")):
            value.size_paths = ["", f"{image.path}.height", f"{image.path}.width"]

    def make_node(self, view: MessageView, graph: Graph) -> GraphNode:
        node = super().make_node(view, graph)
        if view.has_field("description") and view.parent:
            node.op, node.name = view.word("Type"), view.parent.text(f"names[{node.index}]") or f"model{node.index}"
            for kind in ("rename", "bypass", "connect", "outputs", "shape", "prune"):
                self.refusals[kind] = "each model of a pipeline describes its own inputs and outputs: edit those"
        return node

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        self.define_results(view, node, scope)
        if not view.has_field("description"):
            for label, stored in _weights_in(view, _WEIGHT_DEPTH):
                self.hold_weight(node, _weight(stored, f"{node.name}.{label}"), label)
        if node.is_constant and node.outputs and node.weights:
            self.give_weight(node.outputs[0], node.weights[0], is_listed=False)

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        super().wire(view, node, scope)
        self.keep_names(view, ("loop.conditionVar",), node.graph, scope)
        for inner in view.messages([*_NETWORKS, *_PIPELINES]):
            self.read_subgraph(inner, node, Scope())

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        model = _model_around(view)
        if model and view.has_field("labelProbabilityLayerName") and graph.nodes:
            scores = scope.get(view.text("labelProbabilityLayerName"))
            for name in model.leaves(_PREDICTIONS):  # the classifier makes them from its scores, after the last layer
                if name.value and name.value not in scope:
                    value = self.define(Leaf(name.value, ""), graph, scope, Origin.NODE, name.path)
                    value.producer = scores.producer if scores else graph.nodes[-1]
        super().read_outputs(view, graph, scope)
        if model:
            self.keep_names(model, (*_PREDICTIONS, "description.trainingInput.name"), graph, scope)


class ProgramReader(_DescribedReader):
    """The reader of ML programs. A function has one block for each opset, of which the one that it names is read."""

    def main_view(self) -> MessageView | None:
        functions = {each.key: each for each in self.root.messages("mlProgram.functions")}
        name = self.root.text("description.defaultFunctionName") or "main"
        return functions.get(name) or next(iter(functions.values()), None)

    def function_views(self, main: MessageView) -> Iterator[MessageView]:
        return (each for each in self.root.messages("mlProgram.functions") if each.key != main.key)

    def _block(self, view: MessageView) -> MessageView:
        blocks = {each.key: each for each in view.messages("block_specializations")}
        if len(blocks) > 1:
            self.refusals["all"] = f"{view.path} has a block for each of several opsets, and only one is read"
        return blocks.get(view.text("opset")) or next(iter(blocks.values()), view)

    def node_views(self, view: MessageView) -> Iterator[MessageView]:
        return self._block(view).messages("operations")

    def output_elements(self, view: MessageView) -> Iterator[MessageView | Leaf]:
        return self._block(view).follow("outputs")

    def make_node(self, view: MessageView, graph: Graph) -> GraphNode:
        node = super().make_node(view, graph)
        node.name = node.name or view.text("outputs.name")
        return node

    def type_of(self, declaration: MessageView) -> Typed:
        tensor = declaration.message(["type.tensorType", "type.stateType.wrappedType.tensorType"])
        if not tensor:
            return None, None
        sizes = (each.message("constant") for each in tensor.messages("dimensions"))
        shape = tuple(size.number("size") if size else None for size in sizes)
        return tensor.word("dataType").lower() or None, shape if tensor.number("rank") >= 0 else None

    def finish(self, model: Model) -> None:
        self._describe(model.main, self.root.message("description"))
        for described in self.root.messages("description.functions"):
            self.refusals["outputs"] = "each function of this model describes its own outputs: edit those"
            for graph in (model.main, *model.functions):
                if graph.name == described.text("name"):
                    self._describe(graph, described)

    def _describe(self, graph: Graph, description: MessageView | None) -> None:
        scope: Scope = Scope({value.name: value for value in graph.values})
        names = ("input.name", "output.name", "state.name", "predictedFeatureName", "predictedProbabilitiesName")
        for name in description.leaves(names) if description else ():
            if value := scope.get(str(name.value)):
                value.mentions.append(Mention(name.path))


def reader_for(root: MessageView, format: ModelFormat) -> ModelReader:
    if not root.message("mlProgram"):
        return NetworkReader(root, format)
    why = "every operation of an ML program states its exact shape, so the model must be converted again"
    program = format._replace(
        in_place=False,
        refusals={"shape": why},
        inputs=("inputs",),
        mentions=(),
        node_name='attributes["name"].immediateValue.tensor.strings.values',
        operator="type",
        node_inputs=("inputs.arguments.name",),
        node_outputs=("outputs",),
        subgraphs=("blocks",),
        constants={"const": ('attributes["val"]',)},
        constants_are_weights=True,
        first_input=("x",),
        name_pattern="[A-Za-z_][A-Za-z0-9_@]*",
    )
    return ProgramReader(root, program)


def _model_around(view: MessageView) -> MessageView | None:
    """The model of which this is the network or the pipeline."""
    around = view.parent
    if around and around.has_field("pipeline") and not around.has_field("description"):
        around = around.parent
    return around if around and around.has_field("description") else None


def _weights_in(view: MessageView, depth: int) -> Iterator[tuple[str, MessageView]]:
    for name, inner in view.children():
        if inner.has_field("floatValue"):
            if any(inner.count(field) for field in (*_WEIGHT_TYPES, "rawValue")):
                yield name, inner
        elif depth > 1 and not inner.has_field("layers"):
            yield from _weights_in(inner, depth - 1)


def _weight(stored: MessageView, name: str) -> Weight:
    for field, (type_name, width) in _WEIGHT_TYPES.items():
        if count := stored.count(field):
            return Weight(name, stored.path, type_name, _shape_of(stored, count // width))
    bits = stored.number("quantization.numberOfBits") or 8
    return Weight(name, stored.path, f"uint{bits}", _shape_of(stored, stored.count("rawValue") * 8 // bits))


def _shape_of(stored: MessageView, count: int) -> tuple[int, ...]:
    """The shape that its layer gives it; a flat one where the layer gives none."""
    layer = stored.parent
    if layer and layer.field_name == "weightParams":  # of an LSTM
        layer = layer.parent
    if not layer:
        return (count,)
    name = stored.field_name
    recurrent = next((fields for end, fields in _RECURRENT_SHAPES.items() if name.lower().endswith(end)), ())
    stated = [layer.numbers(field) for field in _WEIGHT_SHAPES.get((layer.field_name, name), recurrent)]
    if not stated or not all(stated):
        return (count,)
    sizes = [size for each in stated for size in each]
    groups = max(layer.number("nGroups"), 1)
    if layer.field_name == "convolution3d" and not layer.number("isDeconvolution"):
        sizes[1] //= groups
    elif layer.number("isDeconvolution"):
        sizes[:2] = sizes[1], sizes[0] // groups
    return tuple(sizes)
