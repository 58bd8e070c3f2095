"""PaddlePaddle: a block declares its variables apart from its operators, which name other blocks by their index."""

from __future__ import annotations

from typing import Final

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Mention, Origin, Port
from protoloupe.analysis.models.reader import ModelReader, Scope, Typed
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.lazy import cached

_FEED: Final = "feed"
_FETCH: Final = "fetch"


class PaddleReader(ModelReader):
    """The reader of a ProgramDesc. Its weights' numbers are in a file of parameters, which is no protobuf."""

    @cached
    def _unread_blocks(self) -> dict[int, MessageView]:
        return dict(list(enumerate(self.root.messages("blocks")))[1:])

    @cached
    def _variables(self) -> dict[str, list[MessageView]]:
        """The declarations of each name. Blocks may repeat one."""
        variables: dict[str, list[MessageView]] = {}
        for each in self.root.messages("blocks.vars"):
            variables.setdefault(each.text("name"), []).append(each)
        return variables

    def define(self, name: Leaf, graph: Graph, scope: Scope, origin: Origin, path: str) -> GraphValue:
        is_first = name.value not in scope
        value = super().define(name, graph, scope, origin, path)
        for variable in self._variables.get(value.name, ()):
            value.type, value.shape = self.type_of(variable)
            value.shape_paths += (each.path for each in variable.messages(self.format.shape_holder))
            value.mentions += [Mention(f"{variable.path}.name")] if is_first else []
        return value

    def undefined(self, name: Leaf, graph: Graph, scope: Scope) -> GraphValue:
        """A variable that is read before any operator writes it is a weight, or comes from the caller."""
        if not (variables := self._variables.get(str(name.value))):
            return super().undefined(name, graph, scope)
        is_weight = variables[0].number("persistable")
        origin = Origin.WEIGHT if is_weight else Origin.INPUT
        value = self.define(Leaf(name.value, ""), graph, scope, origin, variables[0].path)
        value.declarations.append(value.path)
        if is_weight:
            self.unstored_weight(value)
        else:
            graph.inputs.append(value)
        return value

    def type_of(self, declaration: MessageView) -> Typed:
        tensor = declaration.message(self.format.shape_holder)
        return (self.format.types.get(tensor.word("data_type")), self.shape_in(tensor)) if tensor else (None, None)

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        if node.op != _FETCH:  # which writes into the caller's list
            super().read_results(view, node, scope)
        for parameter in view.messages("outputs"):  # they are listed by the alphabet, so the main one may be any
            if parameter.text("parameter") in ("Out", "Output", "Y"):
                for value in node.outputs:
                    value.position = int(value.name != parameter.text("arguments"))

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        for parameter in view.messages("inputs") if node.op != _FEED else ():
            for name in parameter.leaves("arguments"):
                port = self.use(name, node.graph, scope, node)
                port.position, port.label = len(node.inputs) - 1, parameter.text("parameter")
                if node.op == _FETCH:
                    self.add_port(Port(port.value, ""), node.graph)
        self.keep_names(view, ("attrs.var_name", "attrs.vars_name"), node.graph, scope)
        for index in view.numbers(("attrs.block_idx", "attrs.blocks_idx")):
            if block := self._unread_blocks.pop(index, None):
                self.read_subgraph(block, node, scope)
                node.subgraphs[-1].label = f"block {index}"
                if node.op == "recurrent":
                    self.refusals["rename"] = f"{node.path} names its states in attributes that an edit does not follow"


reader_for = PaddleReader
