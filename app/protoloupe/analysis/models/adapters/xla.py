"""XLA's HLO: each instruction is one value. It names its operands, and the computations that it calls, by their ids."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Model, Origin, Port, Weight
from protoloupe.analysis.models.reader import ModelReader, Scope, Typed
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.lazy import cached

_LOCAL_ID: Final = (1 << 32) - 1  # newer versions keep the computation's id in the bits above, and not in every use


class XlaReader(ModelReader):
    """The reader of an HLO module. Its entry computation is the main graph, and the others are functions."""

    @cached
    def _computations(self) -> list[MessageView]:
        """The entry first."""
        module = super().main_view()
        if not module:
            return []
        entry = module.number("entry_computation_id")
        return sorted(module.messages("computations"), key=lambda each: each.number("id") != entry)

    @cached
    def _by_id(self) -> dict[tuple[Graph, int], GraphValue]:
        return {}

    @cached
    def _callers(self) -> list[tuple[GraphNode, list[int]]]:
        return []

    def main_view(self) -> MessageView | None:
        return next(iter(self._computations), None)

    def function_views(self, main: MessageView) -> Iterator[MessageView]:
        return iter(self._computations[1:])

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        self.define_results(view, node, scope)
        node.note = view.text("custom_call_target")
        for value in node.outputs:
            value.type, value.shape = self.type_of(view)
            self._by_id[node.graph, view.number("id") & _LOCAL_ID] = value
            if node.is_constant:
                node.weights.append(Weight(value.name, view.place_of("literal"), value.type, value.shape))
                self.give_weight(value, node.weights[0])

    def type_of(self, declaration: MessageView) -> Typed:
        shape = declaration.message("shape")
        if not shape:
            return None, None
        word = shape.word("element_type")
        sizes = (
            None
            if word in ("TUPLE", "TOKEN")
            else tuple(size if size >= 0 else None for size in shape.numbers("dimensions"))
        )
        return self.format.types.get(word, word.lower()), sizes

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        for field in ("operand_ids", "control_predecessor_ids"):
            for operand in view.leaves(field):
                value = self._value_at(operand, node.graph, scope)
                port = Port(value, operand.path, node, len(node.inputs), is_control=field != "operand_ids")
                self.add_port(port, node.graph)
        self._callers.append((node, view.numbers("called_computation_ids")))

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        numbers = {
            each.text("name"): each.number("parameter_number")
            for each in view.messages("instructions[opcode=parameter]")
        }
        graph.inputs.sort(key=lambda value: numbers.get(value.name, 0))
        if graph.nodes:
            root = Leaf(view.number("root_id"), f"{view.path}.root_id")
            self.add_port(Port(self._value_at(root, graph, scope), root.path), graph)

    def _value_at(self, number: Leaf, graph: Graph, scope: Scope) -> GraphValue:
        key = graph, int(number.value) & _LOCAL_ID
        if key not in self._by_id:
            self._by_id[key] = self.define(Leaf(f"id {number.value!s}", ""), graph, scope, Origin.NOWHERE, number.path)
        return self._by_id[key]

    def finish(self, model: Model) -> None:
        ids = (each.number("id") for each in self._computations)
        graphs = dict(zip(ids, (model.main, *model.functions), strict=True))
        for node, called in self._callers:
            node.calls += [graphs[each] for each in called if each in graphs]


reader_for = XlaReader
