"""Which nodes and weights of a model no output needs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Model, Origin

_NeededPart: TypeAlias = Graph | GraphNode | GraphValue


def unneeded_parts(model: Model) -> tuple[list[GraphNode], list[GraphValue]]:
    """The nodes, and the weights that are no nodes, of the main graph and the sub-graphs that stay."""
    needed: set[_NeededPart] = set()
    waiting = list(_always_needed(model))
    while waiting:
        if (part := waiting.pop()) not in needed:
            needed.add(part)
            waiting += _needs_of(part)
    graphs = [graph for graph in model.main.with_subgraphs() if graph in needed]
    weights = (value for graph in graphs for value in graph.values if value.origin is Origin.WEIGHT)
    nodes = (node for graph in graphs for node in graph.nodes)
    return [node for node in nodes if node not in needed], [value for value in weights if value not in needed]


def _always_needed(model: Model) -> Iterator[_NeededPart]:
    main = model.main
    yield main
    yield from main.inputs
    yield from (node for graph in model.functions for node in graph.nodes)  # they may read the main graph's values
    yield from model.functions
    if not main.states_outputs:  # any node may then be run for its own sake
        yield from (node for node in main.nodes if not node.is_constant)
    if model.format.in_place:  # which write of a name is read then depends on the branch taken, or the turn
        inner = main.with_subgraphs()[1:]
        names = {value.name for graph in inner for value in graph.values}
        yield from (part for graph in inner for part in (*graph.nodes, graph.owner) if part)
        yield from (value for value in main.values if value.name in names)


def _needs_of(part: _NeededPart) -> Iterator[_NeededPart]:
    if isinstance(part, Graph):
        yield from (*(port.value for port in part.outputs), *part.kept)
        if part.owner:  # its inputs are passed by position, so a weight that is also one must stay
            yield from (value for value in part.values if value.origin is Origin.WEIGHT and value.declarations[1:])
    elif isinstance(part, GraphNode):
        yield from (port.value for port in part.inputs)
        yield from part.subgraphs
        if part.inner_result:
            yield part.inner_result
    elif part.producer:
        yield part.producer
