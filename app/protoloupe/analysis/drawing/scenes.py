"""From a model to cards and wires: which nodes one picture shows, and what folds into them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.drawing.cards import Card, Line, Wire
from protoloupe.analysis.drawing.families import Family, family_of
from protoloupe.analysis.models.network import (
    Graph,
    GraphNode,
    GraphValue,
    Model,
    Origin,
    Port,
    TensorShape,
    describe_type,
)
from protoloupe.display import counted

Shapes = Mapping[str, TensorShape]  # by a value's name

_MAX_WEIGHT_LINES: Final = 8
_MAX_LABEL: Final = 18
_NAMED_UP_TO: Final = 60  # nodes. In a larger graph, names crowd out the structure
_REPORT_STEP: Final = 256
_SEPARATOR: Final = re.compile(r"(?<=[./:])(?=\w)")


class Level(NamedTuple):
    """What one picture shows: a graph, or the inside of one of its blocks."""

    graph: Graph
    block: GraphNode | None = None

    @property
    def nodes(self) -> list[GraphNode]:
        return [node for node in self.graph.nodes if node.block is self.block]

    @property
    def path(self) -> str:
        """What to select in order to go there. A block has no message for its inside, so its first node stands in."""
        return self.nodes[0].path if self.block else self.graph.path

    @property
    def owner(self) -> GraphNode | None:
        return self.block or self.graph.owner

    @property
    def title(self) -> str:
        if self.block:
            return f"{self.block.op} {self.block.title}".strip()
        if self.graph.owner:
            return f"{self.graph.owner.op} {self.graph.label or self.graph.name}".strip()
        return self.graph.name


def trail(model: Model, level: Level) -> list[Level]:
    """The levels from the main graph down to this one."""
    levels = [level]
    while owner := levels[-1].owner:
        levels.append(Level(owner.graph, owner.block))
    if levels[-1].graph is not model.main:
        levels.append(Level(model.main))
    return levels[::-1]


def all_levels(model: Model) -> list[Level]:
    found = (Level(graph, block) for graph in model.graphs for block in (None, *(node.block for node in graph.nodes)))
    return list(dict.fromkeys(found))


def levels_by_path(model: Model) -> dict[str, Level]:
    """Where each graph, node and declared value is drawn."""
    found = {"": Level(model.main)}
    for graph in model.graphs:
        found[graph.path] = whole = Level(graph)
        found |= {path: whole for value in graph.values for path in value.declarations}
        found |= {node.path: Level(graph, node.block) for node in graph.nodes}
    return found


class Scene:
    """The cards and wires of one level. Inferred `shapes` add to what the file says."""

    def __init__(self, level: Level, shows_names: bool | None = None, shapes: Shapes | None = None) -> None:
        self.level, self._shapes = level, shapes or {}
        self.cards: list[Card] = []
        self.card_paths: dict[str, str] = {}  # for each part of the file that is in the picture, its card's path
        self._wires: dict[tuple[int, int], bool] = {}  # whether it only orders the two
        self._sources: dict[GraphValue, int] = {}
        self._inner = {node.block: node for node in reversed(level.graph.nodes)}  # a block's first node
        self._stored = self._stored_values()
        nodes = [node for node in level.nodes if not self._is_folded(node)]
        self.shows_names = len(nodes) <= _NAMED_UP_TO if shows_names is None else shows_names
        for value in () if level.block else level.graph.inputs:
            if not value.producer and value not in self._stored:
                self._source_of(value)
        places = [self._add_node(node) for node in nodes]
        for node, at in zip(nodes, places, strict=True):
            self._wire(node, at)
        for port in () if level.block else level.graph.outputs:
            if port.path or port.declaration:  # an output that is only implied shows as a node that leads nowhere
                self._add_output(port)
        self.wires = [Wire(*pair, is_control) for pair, is_control in self._wires.items()]

    def _stored_values(self) -> dict[GraphValue, GraphValue]:
        """The values that fold into their users, each with the one that really holds the data."""
        stored = {}
        for port in self.level.graph.ports():
            value, seen = port.value, set()
            while value not in seen and (earlier := _passed_from(value)):
                seen.add(value)
                value = earlier
            maker = value.producer
            if (
                value.origin is Origin.WEIGHT
                or value.is_parameter
                or (maker and maker.is_constant and not maker.inputs)
            ):
                stored[port.value] = value
        return stored

    def _is_folded(self, node: GraphNode) -> bool:
        uses = [port for value in node.outputs for port in value.uses]
        is_stored = all(value in self._stored for value in node.outputs if value.uses)
        return bool(uses) and is_stored and all(port.node and not port.is_control for port in uses)

    def _add(self, card: Card) -> int:
        if not len(self.cards) % _REPORT_STEP:
            progress.report("Drawing the graph")
        self.cards.append(card)
        self.card_paths[card.path] = card.path
        return len(self.cards) - 1

    def _heading_lines(self, node: GraphNode, name: str) -> list[Line]:
        shown = name if self.shows_names and name != node.op else ""
        return [Line(text) for text in (shown, node.note) if text]

    def _add_node(self, node: GraphNode) -> int:
        name = node.title or node.name
        folded = [port for port in node.inputs if port.value in self._stored and not port.is_control]
        weights = [Line(each.label, describe_type(each.type, each.shape), each.path) for each in node.weights]
        weights += (self._weight_line(port) for port in folded)
        if len(weights) > _MAX_WEIGHT_LINES:
            weights[_MAX_WEIGHT_LINES - 1 :] = [Line(f"and {len(weights) - _MAX_WEIGHT_LINES + 1:,} more")]
        lines = [*self._heading_lines(node, name), *weights, *self._opening_lines(node)]
        values = [*node.outputs, *(self._stored[port.value] for port in folded)]
        shapes = dict.fromkeys(self._shape_text(value) for value in node.outputs if value.uses)
        names = (f"{value.name}\n{value.title}" for value in values)
        keywords = "\n".join([node.name, *names, *(line.label for line in weights)])
        shape = " | ".join(filter(None, shapes))
        at = self._add(Card(node.op or "?", family_of(node.op), node.path, name, tuple(lines), shape, keywords))
        self._sources |= dict.fromkeys(node.outputs, at)
        for value in (*values, *(port.value for port in folded)):
            for path in (value.path, *value.declarations):
                self.card_paths.setdefault(path, node.path)
        return at

    def _weight_line(self, port: Port) -> Line:
        value = self._stored[port.value]
        is_literal = value.literal or (
            value.producer and _SEPARATOR.split(value.name)[-1].startswith(value.producer.op)
        )
        label = port.label or ("constant" if is_literal else _last_words(value.title or value.name))
        text = value.literal or describe_type(value.type, value.shape) or ("input" if value.is_parameter else "")
        return Line(label, text, value.weight.path if value.weight else value.path)

    def _opening_lines(self, node: GraphNode) -> list[Line]:
        inner = [(graph.label or "graph", Level(graph)) for graph in node.subgraphs]
        inner += [(_last_words(graph.name), Level(graph)) for graph in node.calls]
        inner += [("block", Level(node.graph, node))] if node in self._inner else []
        return [Line(label, f"{counted(len(level.nodes), 'node')} ›", level.path, True) for label, level in inner]

    def _wire(self, node: GraphNode, at: int) -> None:
        reads = [(port.value, port.is_control) for port in node.inputs]
        reads += [(value, False) for value in node.captured] if node.subgraphs else []
        for value, is_control in reads:
            if is_control or value not in self._stored:
                self._join(value, at, is_control)

    def _join(self, value: GraphValue, target: int, is_control: bool = False) -> None:
        pair = self._source_of(value), target
        self._wires[pair] = is_control and self._wires.get(pair, True)

    def _source_of(self, value: GraphValue) -> int:
        """The card that gives a value. One that comes from outside the picture gets a card of its own."""
        if value not in self._sources:
            holder = self.level.graph.holder_of(value.producer)
            inside = (at for at, card in enumerate(self.cards) if holder and card.path == holder.path)
            at = next(inside, None) if holder else None
            self._sources[value] = self._add_terminal(value) if at is None else at
        return self._sources[value]

    def _add_terminal(self, value: GraphValue) -> int:
        is_missing = value.origin is Origin.NOWHERE
        shown = value.stands_for or value
        name, family = shown.title or shown.name, Family.MISSING if is_missing else Family.TERMINAL
        is_outer = value.graph is not self.level.graph
        note = (
            "not defined"
            if is_missing
            else describe_type(value.type, value.shape) or ("from outside" if is_outer else "")
        )
        at = self._add(Card(name, family, value.path, name, (Line("", note),) if note else (), keywords=value.name))
        self.card_paths |= dict.fromkeys(value.declarations, value.path)
        return at

    def _add_output(self, port: Port) -> None:
        value, path = port.value, port.declaration or port.path
        name, note = port.label or value.title or value.name, describe_type(value.type, value.shape)
        self._source_of(value)  # first, since it may claim the output's path as a declaration
        self._join(value, self._add(Card(name, Family.TERMINAL, path, name, (Line("", note),) if note else ())))

    def _shape_text(self, value: GraphValue) -> str:
        shape = self._shapes.get(value.name, value.shape)
        if shape is None or (shape and all(size is None for size in shape)):
            return ""
        text = "×".join("?" if size is None else str(size) for size in shape)
        return f"[{text}]" if len(shape) == 1 else text or "scalar"  # a lone 1 would hide in the line


def _passed_from(value: GraphValue) -> GraphValue | None:
    """The value that this one merely repeats."""
    node = value.producer
    if node and node.is_passing and node.inputs and not any(port.is_control for port in node.inputs):
        return node.inputs[0].value
    return value.stands_for


def _last_words(name: str) -> str:
    """The end of a long name, which is the part that tells: `query.bias`."""
    words = _SEPARATOR.split(name)
    short = words.pop()
    while words and (len(short) + len(words[-1]) <= _MAX_LABEL or short.isdigit()):
        short = words.pop() + short
    return short
