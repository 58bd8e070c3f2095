"""CNTK: functions and variables are dictionaries, wired by their uids, and a block's functions lie in the same list."""

from __future__ import annotations

from typing import Final

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Mention, Origin, Port, TensorShape, Weight
from protoloupe.analysis.models.reader import ModelReader, Scope
from protoloupe.analysis.models.views import Leaf, MessageView
from protoloupe.lazy import cached
from protoloupe.schema import catalogue

_RESULT: Final = "_Output_"
_ORIGINS: Final = {0: Origin.INPUT, 2: Origin.WEIGHT, 3: Origin.WEIGHT, 4: Origin.PLACEHOLDER}  # by `kind`
_FIRST_FREE_SIZE: Final = 1 << 63  # an inferred or free dimension is a negative number, stored without its sign
_UID: Final = 'data["uid"].string_value'
_NAME: Final = 'data["name"].string_value'
_BLOCK_ROOT: Final = 'data["block_function_composite"].dictionary_value.data["root"].string_value'
_ARGUMENTS: Final = 'data["block_function_composite_arguments_map_{}"].vector_value.value.string_value'


class CntkReader(ModelReader):
    """The reader of CNTK models. A checkpoint has no functions, and so no graph."""

    @cached
    def _names(self) -> dict[str, dict[str, str]]:
        keys = catalogue.model_format(self.root.descriptor.full_name)
        return {name: dict(table) for name, table in keys.names.items()} if keys else {}

    @cached
    def _block_roots(self) -> dict[GraphNode, GraphValue]:
        return {}

    def main_view(self) -> MessageView | None:
        return self.root if self.root.message('data["primitive_functions"]') else None

    def read_sources(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        for element in view.messages(self.format.inputs):
            variable = element.message("dictionary_value") or element
            origin = _ORIGINS.get(variable.number('data["kind"].size_t_value'), Origin.INPUT)
            value = self.define(variable.leaf(_UID) or Leaf("", ""), graph, scope, origin, variable.path)
            value.declarations.append(element.path)
            value.title, value.title_path, _ = map(str, variable.leaf(_NAME) or Leaf("", ""))
            value.type = self._names["data_types"].get(str(variable.number('data["data_type"].size_t_value')))
            value.shape = _shape(variable.numbers('data["shape"].nd_shape_value.shape_dim'))
            if origin is Origin.INPUT:
                graph.inputs.append(value)
            elif origin is Origin.WEIGHT:
                stored = variable.message('data["value"].nd_array_view_value') or variable
                self.give_weight(value, Weight(value.title or value.name, stored.path, value.type, value.shape))

    def make_node(self, view: MessageView, graph: Graph) -> GraphNode:
        node = super().make_node(view, graph)
        node.title = view.text(_NAME)
        node.element_path = view.parent.path if view.parent else node.path
        return node

    def operator(self, view: MessageView) -> str:
        code = str(view.number('data["op"].size_t_value'))
        return view.text('data["block_function_op_name"].string_value') or self._names["operators"].get(code, code)

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        value = self._result(node, f"{_RESULT}0", scope)
        value.title, value.title_path, _ = map(str, view.leaf(_NAME) or Leaf("", ""))
        if uid := view.leaf(_UID):
            value.mentions.append(Mention(uid.path))

    def _result(self, node: GraphNode, suffix: str, scope: Scope) -> GraphValue:
        value = self.define(Leaf(node.name + suffix, ""), node.graph, scope, Origin.NODE, node.path)
        value.stem, value.producer, value.position = node.name, node, len(node.outputs)
        node.outputs.append(value)
        return value

    def use(self, name: Leaf, graph: Graph, scope: Scope, node: GraphNode | None = None) -> Port:
        return self.add_port(Port(self._mention(name, graph, scope), name.path, node), graph)

    def _mention(self, name: Leaf, graph: Graph, scope: Scope) -> GraphValue:
        """By a variable's uid, a result's name, or a function's uid for its first result."""
        text = str(name.value)
        uid, separator, position = text.rpartition(_RESULT)
        value = scope.get(text) or scope.get(f"{text}{_RESULT}0")
        if not value and (first := scope.get(f"{uid}{_RESULT}0")) and first.producer:
            value = self._result(first.producer, separator + position, scope)
        value = value or self.undefined(name, graph, scope)
        value.mentions.append(Mention(name.path, suffix=text.removeprefix(value.stem), is_aside=True))
        return value

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        super().wire(view, node, scope)
        for port in node.inputs:
            port.label = ""  # the dictionary's key names the list, and no parameter
        if root := view.leaf(_BLOCK_ROOT):
            self._block_roots[node] = self._mention(root, node.graph, scope)
        keys, arguments = (view.leaves(_ARGUMENTS.format(side)) for side in ("keys", "values"))
        for key, argument in zip(keys, arguments, strict=False):
            outer = self._mention(argument, node.graph, scope)
            self._mention(key, node.graph, scope).stands_for = outer
            for port in node.inputs:
                if port.value is outer:
                    port.echoes.append(argument.path)

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        for block, root in self._block_roots.items():
            block.inner_result = root
            pending = [root.producer]
            while pending:
                if (member := pending.pop()) and not member.block and not block.lies_in(member):
                    member.block = block
                    pending += (port.value.producer for port in member.inputs)
        if root_name := view.leaf('data["root"].string_value'):
            last = self._mention(root_name, graph, scope)
            graph.kept.append(last)
            node = last.producer
            results = [port.value for port in node.inputs] if node and node.op == "Combine" else [last]
            for value in results:
                self.add_port(Port(value, ""), graph)
        graph.states_outputs = root_name is not None


def _shape(sizes: list[int]) -> TensorShape:
    return tuple(size if size < _FIRST_FREE_SIZE else None for size in sizes)


reader_for = CntkReader
