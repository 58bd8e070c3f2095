"""MindIR: one set of names for all graphs, and operators that refer to a primitive, a function or a value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Mention, Model, Origin
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.lazy import cached

_LITERALS: Final = tuple(f"attribute.{way}{name}" for way in ("", "values.") for name in ("i", "f", "ints", "floats"))
_MAX_LITERALS: Final = 8
_REFERENCE: Final = "REF::"


class MindIrReader(ModelReader):
    """The reader of MindIR models. A function may use a value of any other, so nodes are wired after all are read."""

    @cached
    def _primitives(self) -> dict[str, str]:
        return {each.text("name"): each.text("op_type") for each in self.root.messages("primitives")}

    @cached
    def _unwired(self) -> list[tuple[MessageView, GraphNode | Graph, Scope]]:
        return []

    def operator(self, view: MessageView) -> str:
        stated = view.text("op_type")
        name = stated.removeprefix(_REFERENCE)
        return self._primitives.get(name, name) if name != stated else stated

    def make_node(self, view: MessageView, graph: Graph) -> GraphNode:
        node = super().make_node(view, graph)
        node.title = node.name.removeprefix(f"{graph.name}:")
        return node

    def define(self, name: Leaf, graph: Graph, scope: Scope, origin: Origin, path: str) -> GraphValue:
        value = super().define(name, graph, scope, origin, path)
        value.title = value.name.removeprefix(f"{graph.name}:")
        return value

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        super().read_results(view, node, scope)
        if node.is_constant and node.outputs and not node.weights:
            node.outputs[0].literal = _literal(view)
        if len(node.outputs) == 1 and not node.is_constant and (stated := next(self._result_types(view), None)):
            node.outputs[0].type, node.outputs[0].shape = self.type_of(stated)

    def _result_types(self, node: MessageView) -> Iterator[MessageView]:
        """The attribute that describes the result, where that is one tensor."""
        for attribute in node.messages("attribute"):
            is_shape = attribute.text("name") == "shape" or attribute.text("ref_attr_name").startswith("shape:")
            if is_shape and len(list(attribute.messages("tensors"))) == 1:
                yield attribute

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        self._unwired.append((view, node, scope))

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        self._unwired.append((view, graph, scope))

    def finish(self, model: Model) -> None:
        functions = {graph.name: graph for graph in (model.main, *model.functions)}
        for view, part, scope in self._unwired:
            if isinstance(part, Graph):
                super().read_outputs(view, part, scope)
                continue
            super().wire(view, part, scope)
            for value in (port.value for port in part.inputs):
                if value.origin in (Origin.NOWHERE, Origin.FUNCTION) and value.name in functions:
                    value.origin, value.path = Origin.FUNCTION, functions[value.name].path
                    part.calls.append(functions[value.name])
            if (stated := view.leaf("op_type")) and stated.value == _REFERENCE + part.op:
                if part.op in functions:
                    part.calls.append(functions[part.op])
                elif called := scope.get(part.op):
                    called.mentions.append(Mention(stated.path, _REFERENCE, is_aside=True))
                    part.graph.kept.append(called)


def _literal(constant: MessageView) -> str:
    values = [str(each.value) for each in constant.leaves(_LITERALS) if not isinstance(each.value, bytes)]
    return ", ".join(values[:_MAX_LITERALS]) + ("…" if values[_MAX_LITERALS:] else "") or "–"


reader_for = MindIrReader
