"""Keanu's `mir`: each vertex is one value, named by its id, and its parents are among its parameters."""

from protoloupe.analysis.models.network import Graph, GraphNode
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import MessageView


class MirReader(ModelReader):
    """The reader of Keanu's Bayesian networks."""

    def make_node(self, view: MessageView, graph: Graph) -> GraphNode:
        node = super().make_node(view, graph)
        node.title = view.text("label")
        node.is_constant = node.op.startswith("Constant")
        return node

    def operator(self, view: MessageView) -> str:
        return super().operator(view).rpartition(".")[2]

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        self.define_results(view, node, scope)
        for tensor in view.messages(self.format.node_weights):
            label = tensor.parent.text("name") if tensor.parent else ""
            self.hold_weight(node, self.weight_of(tensor, node.title or node.name), label)
        for value in node.outputs:
            value.title, value.title_path = node.title, f"{node.path}.label" if node.title else ""
            value.shape = tuple(view.numbers("shape"))
            if node.is_constant and node.weights:
                self.give_weight(value, node.weights[0], is_listed=False)

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        for parameter in view.messages("parameters"):
            for name in parameter.leaves(self.format.node_inputs):
                port = self.use(name, node.graph, scope, node)
                port.position, port.label = len(node.inputs) - 1, parameter.text("name")

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        super().read_outputs(view, graph, scope)
        for state in view.messages("default_state"):
            if value := scope.get(state.text("id.id")):
                value.title_echoes += (label.path for label in state.leaves("vertex_label"))
                if state.number("isObserved") and value.producer:
                    value.producer.note = "observed"


reader_for = MirReader
