"""Caffe: the three ways in which a net states the shapes of its inputs."""

from typing import Final

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import MessageView

_OLD_RANK: Final = 4  # `input_dim` has so many numbers for each input


class CaffeReader(ModelReader):
    """The reader of Caffe nets."""

    def read_sources(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        super().read_sources(view, graph, scope)
        self._give_shapes(graph.inputs, list(view.messages("input_shape")))
        sizes = view.leaves("input_dim")
        for value, start in zip(graph.inputs, range(0, len(sizes), _OLD_RANK), strict=False):
            own = sizes[start : start + _OLD_RANK]
            value.shape, value.size_paths = tuple(int(each.value) for each in own), [each.path for each in own]

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        super().read_results(view, node, scope)
        shapes = list(view.messages("input_param.shape"))
        self._give_shapes(node.outputs, shapes * len(node.outputs) if len(shapes) == 1 else shapes)

    def _give_shapes(self, values: list[GraphValue], shapes: list[MessageView]) -> None:
        for value, shape in zip(values, shapes, strict=False):
            value.shape = self.shape_in(shape)
            value.shape_paths.append(shape.path)


reader_for = CaffeReader
