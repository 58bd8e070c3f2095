"""Caffe2: a net runs in a workspace, which may hold names that the net does not list."""

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Model, Origin, Weight
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.lazy import cached


class Caffe2Reader(ModelReader):
    """The reader of Caffe2 nets."""

    @cached
    def _lists_inputs(self) -> bool:
        return self.root.leaf(self.format.inputs) is not None

    def undefined(self, name: Leaf, graph: Graph, scope: Scope) -> GraphValue:
        value = super().undefined(name, graph, scope)
        if not self._lists_inputs:
            value.origin = Origin.INPUT
            graph.inputs.append(value)
        return value

    def finish(self, model: Model) -> None:
        """A net lists its data and its weights alike, and an operator takes its data first."""
        for value in model.main.inputs[1:]:
            value.is_parameter = bool(value.uses) and all(port.position for port in value.uses)

    def weight_of(self, tensor: MessageView, name: str) -> Weight:
        """The tensor is an operator that fills a name with its arguments."""
        shape = tuple(tensor.numbers("arg[name=shape].ints"))
        return Weight(name, tensor.path, self.format.types.get(self.operator(tensor)), shape)

    def read_subgraph(self, view: MessageView, owner: GraphNode, scope: Scope) -> None:
        super().read_subgraph(view, owner, scope)
        if view.parent and view.parent.parent and view.parent.parent.message("arg[name=inner_blobs]"):
            self.refusals["rename"] = f"{owner.path} pairs names with those of a workspace of its own"


reader_for = Caffe2Reader
