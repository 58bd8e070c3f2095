"""Read a model by the `[model]` table of its format. An adapter is a subclass that overrides what is really code."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from typing import Final, TypeAlias

from protoloupe import progress
from protoloupe.analysis.models.network import (
    DuplicateName,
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
from protoloupe.analysis.models.views import Leaf, MessageView, Routes
from protoloupe.errors import LimitError
from protoloupe.schema import catalogue
from protoloupe.schema.format_file import ModelFormat

MAX_GRAPH_NESTING: Final = 64
_REPORT_STEP: Final = 256

Scope: TypeAlias = ChainMap[str, GraphValue]
Typed: TypeAlias = tuple[str | None, TensorShape | None]


class ModelReader:
    """One reading of a model whose nodes are wired by names.

    Where names are written `in_place`, nodes are read in order and a name means its latest value. Otherwise all of a
    graph's names are defined before any is used, so that order does not matter and cycles are kept.
    """

    def __init__(self, root: MessageView, format: ModelFormat) -> None:
        self.root, self.format = root, format
        self.duplicates: list[DuplicateName] = []
        self.refusals = dict(format.refusals)
        self._depth = 0
        tensor = catalogue.tensor_format(format.types_of)
        self._element_types = tensor.types if tensor else {}

    def read(self, title: str) -> Model | None:
        """None where this file has no graph."""
        view = self.main_view()
        if not view:
            return None
        scope: Scope = ChainMap()
        main = self.read_main(view, scope)
        shared = self.format.shares_names
        functions = [self.read_graph(each, scope if shared else ChainMap()) for each in self.function_views(view)]
        facts = {name: text for name, text in self.facts().items() if text}
        model = Model(title, self.format, main, functions, facts, self.duplicates, self.refusals, False)
        self.finish(model)
        model.is_damaged = bool(self.root.damaged)
        return model

    def main_view(self) -> MessageView | None:
        return self.root.message(self.format.main[self.root.descriptor.full_name])

    def function_views(self, main: MessageView) -> Iterator[MessageView]:
        return self.root.messages(self.format.functions)

    def facts(self) -> dict[str, str]:
        return {
            name: " ".join(str(leaf.value) for leaf in self.root.leaves(routes)).strip()
            for name, routes in self.format.facts.items()
        }

    def finish(self, model: Model) -> None:
        """What needs the whole model, such as calls of functions."""

    def read_main(self, view: MessageView, scope: Scope) -> Graph:
        return self.read_graph(view, scope)

    def read_graph(self, view: MessageView, scope: Scope, owner: GraphNode | None = None) -> Graph:
        graph = Graph(view.text(self.format.graph_name) or view.key, view.path, owner)
        self.read_sources(view, graph, scope)
        waiting = []
        for index, each in enumerate(self.node_views(view)):
            if not index % _REPORT_STEP:
                progress.report("Reading the graph", 0, 0)
            node = self.make_node(each, graph)
            if self.format.in_place:
                self.wire(each, node, scope)
            else:
                waiting.append((each, node))
            self.read_results(each, node, scope)
        for each, node in waiting:
            self.wire(each, node, scope)
        self.read_outputs(view, graph, scope)
        return graph

    def read_sources(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        """The graph's weights and inputs. A weight may be listed as an input too."""
        for tensor in view.messages(self.format.weights):
            name = tensor.leaf(self.format.weight_name) or Leaf("", "")
            value = self.define(name, graph, scope, Origin.WEIGHT, tensor.path)
            self.give_weight(value, self.weight_of(tensor, value.name))
            value.declarations.append(tensor.path)
        for element in self.input_elements(view):
            name = self.name_in(element)
            known = scope.maps[0].get(str(name.value))
            if known and (known.origin is Origin.WEIGHT or self.format.in_place):
                value = known
                value.mentions.append(Mention(name.path))
            else:
                value = self.define(name, graph, scope, Origin.INPUT, element.path)
                graph.inputs.append(value)
            self.declare(value, element)

    def input_elements(self, view: MessageView) -> Iterator[MessageView | Leaf]:
        return view.follow(self.format.inputs)

    def output_elements(self, view: MessageView) -> Iterator[MessageView | Leaf]:
        return view.follow(self.format.outputs)

    def node_views(self, view: MessageView) -> Iterator[MessageView]:
        return view.messages(self.format.nodes)

    def make_node(self, view: MessageView, graph: Graph) -> GraphNode:
        node = GraphNode(view.text(self.format.node_name), self.operator(view), view.path, graph, len(graph.nodes))
        node.domain = view.text(self.format.domain)
        node.is_constant, node.is_passing = node.op in self.format.constants, node.op in self.format.passing_operators
        node.note = ", ".join(filter(None, (view.word_at(route) for route in self.format.node_notes)))
        graph.nodes.append(node)
        return node

    def operator(self, view: MessageView) -> str:
        return view.word(self.format.operator)

    def read_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        """The values that a node makes, and the weights that it holds."""
        self.define_results(view, node, scope)
        self.read_constant(view, node)
        for at, tensor in enumerate(view.messages(self.format.node_weights)):
            self.hold_weight(node, self.weight_of(tensor, f"{node.name}.{at}"), str(at))

    def define_results(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        for position, element in enumerate(view.follow(self.format.node_outputs)):
            if (name := self.name_in(element)).value:
                value = self.define(name, node.graph, scope, Origin.NODE, node.path)
                value.producer, value.position = node, position
                node.outputs.append(value)
                if isinstance(element, MessageView):
                    value.type, value.shape = self.type_of(element)
        if node.op in self.format.input_operators:
            known = {value.name for value in node.graph.inputs}
            node.graph.inputs += [value for value in node.outputs if value.name not in known]

    def read_constant(self, view: MessageView, node: GraphNode) -> None:
        if node.is_constant and node.outputs and (tensor := view.message(self.format.constants[node.op])):
            node.weights.append(self.weight_of(tensor, node.outputs[0].name))
            self.give_weight(node.outputs[0], node.weights[0], is_listed=self.format.constants_are_weights)

    def unstored_weight(self, value: GraphValue) -> Weight:
        """For a variable, whose numbers are in a checkpoint."""
        weight = Weight(value.name, value.path, value.type, value.shape)
        self.give_weight(value, weight)
        return weight

    def wire(self, view: MessageView, node: GraphNode, scope: Scope) -> None:
        """A node's inputs and sub-graphs."""
        for position, name in enumerate(map(self.name_in, view.follow(self.format.node_inputs))):
            if name.value:
                port = self.use(name, node.graph, scope, node)
                port.position, port.label = position, name.key
        for inner in view.messages(self.format.subgraphs):
            self.read_subgraph(inner, node, scope if self.format.in_place else scope.new_child())

    def read_subgraph(self, view: MessageView, owner: GraphNode, scope: Scope) -> None:
        self._depth += 1
        if self._depth > MAX_GRAPH_NESTING:
            raise LimitError(f"the model's graphs are nested deeper than the limit of {MAX_GRAPH_NESTING} levels")
        graph = self.read_graph(view, scope, owner)
        is_in_attribute = view.parent and view.parent.path != owner.path
        graph.label = (view.parent.text("name") if view.parent and is_in_attribute else "") or view.field_name
        owner.subgraphs.append(graph)
        self._depth -= 1

    def read_outputs(self, view: MessageView, graph: Graph, scope: Scope) -> None:
        """The graph's outputs, and what else it says of its values."""
        for element in self.output_elements(view):
            port = self.use(self.name_in(element), graph, scope)
            port.declaration = element.path
            self.declare(port.value, element)
        for element in view.messages(self.format.annotations):
            name = self.name_in(element)
            if value := scope.get(str(name.value)):
                value.mentions.append(Mention(name.path))
                self.declare(value, element)
        self.keep_names(view, self.format.mentions, graph, scope)
        if not graph.outputs and not graph.owner and self.format.implies_outputs:
            self.imply_outputs(graph)

    def keep_names(self, view: MessageView, routes: Routes, graph: Graph, scope: Scope) -> None:
        """The file needs the values that these strings name."""
        for name in view.leaves(routes):
            if value := scope.get(str(name.value)):
                value.mentions.append(Mention(name.path, is_aside=True))
                graph.kept.append(value)

    def imply_outputs(self, graph: Graph) -> None:
        """Whatever no node reads."""
        graph.states_outputs = False
        for node in graph.nodes:
            if not node.is_constant and node.op not in self.format.without_results:
                for value in node.outputs:
                    if not value.uses and not value.weight and value not in graph.inputs:
                        self.add_port(Port(value, ""), graph)

    def define(self, name: Leaf, graph: Graph, scope: Scope, origin: Origin, path: str) -> GraphValue:
        text = str(name.value)
        value = GraphValue(text, graph, origin, path, text, mentions=[Mention(name.path)] if name.path else [])
        graph.values.append(value)
        if (first := scope.maps[0].get(text)) and not self.format.in_place:
            self.duplicates.append(DuplicateName(text, name.path or path, first.path))
        scope[text] = value
        return value

    def use(self, name: Leaf, graph: Graph, scope: Scope, node: GraphNode | None = None) -> Port:
        value = scope.get(str(name.value)) or self.undefined(name, graph, scope)
        value.mentions.append(Mention(name.path))
        return self.add_port(Port(value, name.path, node), graph)

    def add_port(self, port: Port, graph: Graph) -> Port:
        port.value.uses.append(port)
        (port.node.inputs if port.node else graph.outputs).append(port)
        return port

    def undefined(self, name: Leaf, graph: Graph, scope: Scope) -> GraphValue:
        """The value for a name that nothing defines."""
        return self.define(Leaf(name.value, ""), graph, scope, Origin.NOWHERE, name.path)

    def name_in(self, element: MessageView | Leaf) -> Leaf:
        """An element of a list of values is a name, or a message that has one."""
        return element if isinstance(element, Leaf) else element.leaf(self.format.value_name) or Leaf("", element.path)

    def declare(self, value: GraphValue, element: MessageView | Leaf) -> None:
        value.declarations.append(element.path)
        if isinstance(element, MessageView) and not value.weight:
            type_name, shape = self.type_of(element)
            value.shape_paths += filter(None, [element.place_of(self.format.shape_holder)])
            value.type, value.shape = value.type or type_name, shape if value.shape is None else value.shape

    def type_of(self, declaration: MessageView) -> Typed:
        holder = declaration.message(self.format.shape_holder)
        shape = self.shape_in(holder) if holder else None
        return self.type_name(declaration.number(self.format.value_type)), shape

    def shape_in(self, holder: MessageView) -> TensorShape | None:
        return tuple(map(self._size_of, holder.follow(self.format.dimensions)))

    def _size_of(self, dimension: MessageView | Leaf) -> int | str | None:
        found = dimension if isinstance(dimension, Leaf) else dimension.leaf(self.format.dimension_size)
        if found and isinstance(found.value, int):
            return found.value if found.value >= 0 else None
        return str(found.value) or None if found else None

    def type_name(self, code: int) -> str | None:
        name = self._element_types.get(str(code))
        return name and name.removesuffix("s")  # a tensor "holds strings", and its type is "string"

    def weight_of(self, tensor: MessageView, name: str) -> Weight:
        described = catalogue.tensor_format(tensor.descriptor.full_name)
        if not described:
            return Weight(name, tensor.path, *self.type_of(tensor))
        shapes = (tuple(tensor.numbers(routes.split())) for routes in described.shape)
        type_name = self.format.types.get(tensor.descriptor.name) or self.type_name(tensor.number(described.type))
        shape = next(filter(None, shapes), ())
        is_inline = not any(tensor.follow(described.elsewhere))
        byte_count = tensor.byte_count(described.data[0]) if described.data and is_inline else 0
        return Weight(name, tensor.path, type_name, shape, byte_count=byte_count)

    def give_weight(self, value: GraphValue, weight: Weight, is_listed: bool = True) -> None:
        value.weight, value.type, value.shape = weight, weight.type, weight.shape
        if is_listed:
            value.graph.weights.append(weight)

    def hold_weight(self, node: GraphNode, weight: Weight, label: str) -> None:
        weight.label = label
        node.weights.append(weight)
        node.graph.weights.append(weight)
