"""TorchScript 1.0-1.2: a tree of modules, as a graph in which each module leads to those that it holds."""

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Origin, Port
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import Leaf, MessageView


class TorchScriptReader(ModelReader):
    """The reader of a model.json. Modules and parameters get the dotted names of PyTorch's state_dict."""

    def read_main(self, view: MessageView, scope: Scope) -> Graph:
        graph = Graph(view.text("name"), view.path)
        tensors = dict(enumerate(self.root.messages("tensors")))
        pending: list[tuple[MessageView, str, GraphValue | None]] = [(view, "", None)]
        while pending:
            module, prefix, holder = pending.pop()
            own = module.text("name")
            node = GraphNode(prefix + own, "Module", module.path, graph, len(graph.nodes), title=own)
            node.source = module.text("torchscript_arena.key")
            graph.nodes.append(node)
            itself = GraphValue(node.name, graph, Origin.NODE, node.path, node.name, producer=node)
            graph.values.append(itself)
            node.outputs.append(itself)
            if holder:
                self.add_port(Port(holder, "", node), graph)
                prefix += f"{own}."
            for parameter in module.messages("parameters"):
                name, number = parameter.text("name"), parameter.number("tensor_id")
                if tensor := tensors.get(number):
                    self.hold_weight(node, self.weight_of(tensor, prefix + name), name)
                else:
                    self.undefined(Leaf(f"tensors[{number}]", f"{parameter.path}.tensor_id"), graph, scope)
            pending += [(inner, prefix, itself) for inner in module.messages("submodules")][::-1]
        return graph

    def type_name(self, code: int) -> str | None:
        return super().type_name(code or 1)  # the field's default is FLOAT


reader_for = TorchScriptReader
