"""A model as a network: graphs, nodes, values and weights, the same for every format.

A node reads values through its input ports and makes others. Each part knows the path of the message that it was read
from, and a value knows every string that names it. Nothing here holds bytes, and nothing changes once it is read.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Final, NamedTuple, TypeAlias

from protoloupe.lazy import cached

if TYPE_CHECKING:
    from protoloupe.schema.format_file import ModelFormat
    from protoloupe.tree.nodes import Node

QUANTIZED_SUFFIX: Final = "_quantized"  # as ONNX Runtime renames a weight

TensorShape: TypeAlias = tuple[int | str | None, ...]  # sizes, symbols, and None for a size that is not known


class Origin(Enum):
    """Where a value comes from."""

    INPUT = auto()  # the graph's caller
    WEIGHT = auto()
    NODE = auto()
    PLACEHOLDER = auto()  # inside a block, it stands for a value outside
    FUNCTION = auto()  # the name of a function, passed as an argument
    NOWHERE = auto()  # a dangling name


class Mention(NamedTuple):
    """A string that names a value: its path, and what it has around the value's stem, as in `^NAME` or `NAME:1`."""

    path: str
    prefix: str = ""
    suffix: str = ""
    is_aside: bool = False  # it neither makes, reads nor declares the value, as in a list of what to save


@dataclass(eq=False)
class Weight:
    """A stored tensor, without its data."""

    name: str
    path: str
    type: str | None
    shape: TensorShape | None
    label: str = ""  # short, for a weight that lies in its node: "bias"
    byte_count: int = 0  # of its data, where that is one field of bytes

    @property
    def size(self) -> int:
        """The number of its elements, or 0 where that is not known."""
        sizes = [size for size in self.shape or () if isinstance(size, int)]
        return math.prod(sizes) if self.shape is not None and len(sizes) == len(self.shape) else 0


@dataclass(eq=False, repr=False)
class GraphValue:
    """What flows along edges. A name that is written again in place is a new value each time."""

    name: str
    graph: Graph
    origin: Origin
    path: str  # of its producer, weight or declaration; for a dangling name, of its first use
    stem: str  # the part of the name that a rename changes
    title: str = ""  # a name for people, where `name` is an id
    title_path: str = ""  # of the string that has that name, where the file has one
    title_echoes: list[str] = field(default_factory=list)  # the paths of other strings that repeat it
    alias: str = ""  # another spelling of `name`, such as NODE:0
    position: int = 0  # among its node's results, omitted ones included
    type: str | None = None
    shape: TensorShape | None = None
    only_orders: bool = False  # it stands for its node in control edges, and has no data
    is_parameter: bool = False  # an input that stands for a weight which another file fills
    literal: str = ""  # of a constant that is no tensor: its value, in short
    producer: GraphNode | None = None
    weight: Weight | None = None  # also where a constant node produces it
    stands_for: GraphValue | None = None  # of a placeholder
    uses: list[Port] = field(default_factory=list)  # by nodes and as an output, in any graph
    mentions: list[Mention] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)  # the paths of the list elements that declare it
    shape_paths: list[str] = field(default_factory=list)  # of the messages that state its shape, or would
    size_paths: list[str] = field(default_factory=list)  # of the sizes, where they lie in a list with others

    def __repr__(self) -> str:
        return f"<GraphValue {self.name!r}>"

    @property
    def consumers(self) -> list[GraphNode]:
        return list(dict.fromkeys(port.node for port in self.uses if port.node))


@dataclass(eq=False)
class Port:
    """One use of a value: a node's input, or with no node a graph's output."""

    value: GraphValue
    path: str  # of the string that names the value; empty for an output that the file only implies
    node: GraphNode | None = None
    position: int = 0  # among the node's inputs, omitted ones included
    label: str = ""  # the parameter's name, where the file gives one
    is_control: bool = False  # it only orders two nodes
    declaration: str = ""  # of an output: the path of its element in the graph's list
    echoes: list[str] = field(default_factory=list)  # the paths of other strings that must say the same


@dataclass(eq=False, repr=False)
class GraphNode:
    """One operation, layer, vertex or module."""

    name: str
    op: str
    path: str
    graph: Graph
    index: int  # in `graph.nodes`
    title: str = ""  # a name for people, where `name` is an id or has a long prefix
    domain: str = ""
    note: str = ""  # such as "observed"
    inputs: list[Port] = field(default_factory=list)  # without omitted ones
    outputs: list[GraphValue] = field(default_factory=list)
    weights: list[Weight] = field(default_factory=list)  # those that it holds, not those that it reads
    is_constant: bool = False  # it only gives a stored value, so a drawing may fold it into its consumers
    is_passing: bool = False  # it gives its first input as it is
    subgraphs: list[Graph] = field(default_factory=list)
    calls: list[Graph] = field(default_factory=list)  # functions of the model
    block: GraphNode | None = None  # the node of the same list that it lies inside
    inner_result: GraphValue | None = None  # of a block: what its last inner node makes
    source: str = ""  # the archive's member that has a module's source
    element_path: str = ""  # of the list's element, where that only wraps the message at `path`

    def __repr__(self) -> str:
        return f"<GraphNode {self.op} {self.name!r}>"

    def lies_in(self, block: GraphNode) -> bool:
        """Whether it is that node, or inside it at any depth."""
        node: GraphNode | None = self
        while node and node is not block:
            node = node.block
        return node is block

    @property
    def written(self) -> list[GraphValue]:
        """Its results, and those of the nodes in its sub-graphs."""
        inner = (node for subgraph in self.subgraphs for graph in subgraph.with_subgraphs() for node in graph.nodes)
        return [value for node in (self, *inner) for value in node.outputs]

    @property
    def captured(self) -> list[GraphValue]:
        """The values from outside that its sub-graphs use."""
        inner = [graph for subgraph in self.subgraphs for graph in subgraph.with_subgraphs()]
        used = (port.value for graph in inner for port in graph.ports())
        return list(dict.fromkeys(value for value in used if value.graph not in inner))


@dataclass(eq=False, repr=False)
class Graph:
    """A list of nodes with its inputs and outputs: the main graph, a function, or a node's sub-graph."""

    name: str
    path: str
    owner: GraphNode | None = None  # the node whose sub-graph it is
    label: str = ""  # what it is to its owner, such as "then_branch"
    nodes: list[GraphNode] = field(default_factory=list)
    inputs: list[GraphValue] = field(default_factory=list)  # without weights
    outputs: list[Port] = field(default_factory=list)
    weights: list[Weight] = field(default_factory=list)
    values: list[GraphValue] = field(default_factory=list)  # those that it defines, and its dangling names
    kept: list[GraphValue] = field(default_factory=list)  # no outputs, but the file needs them, as a saver's
    states_outputs: bool = True  # else they are whatever no node reads

    def __repr__(self) -> str:
        return f"<Graph {self.path!r}>"

    def ports(self) -> Iterator[Port]:
        for node in self.nodes:
            yield from node.inputs
        yield from self.outputs

    def with_subgraphs(self) -> list[Graph]:
        """Itself, and every graph inside it."""
        graphs = [self]
        for graph in graphs:
            graphs += (subgraph for node in graph.nodes for subgraph in node.subgraphs)
        return graphs

    def outwards(self) -> Iterator[Graph]:
        """Itself, and the graphs around it."""
        graph: Graph | None = self
        while graph:
            yield graph
            graph = graph.owner.graph if graph.owner else None

    def holder_of(self, node: GraphNode | None) -> GraphNode | None:
        """The node of this graph that is the given one, or has it in a sub-graph."""
        while node and node.graph is not self:
            node = node.graph.owner
        return node

    @cached
    def edges(self) -> list[tuple[int, int]]:
        """Each distinct pair of indexes into `nodes` of which the first makes an input of the second."""
        reads = ((port.value, node) for node in self.nodes for port in node.inputs)
        return sorted({(tail.index, head.index) for value, head in reads if (tail := self.holder_of(value.producer))})


class DuplicateName(NamedTuple):
    """A name that is defined twice where the format allows it once."""

    name: str
    path: str
    first_path: str


@dataclass(eq=False)
class Model:
    """A main graph, its functions, and what the file says of itself."""

    title: str  # of the format
    format: ModelFormat
    main: Graph
    functions: list[Graph]
    facts: dict[str, str]  # such as the producer and the opset, by their titles
    duplicates: list[DuplicateName]
    refusals: dict[str, str]  # why not, for each kind of edit that this model does not take
    is_damaged: bool  # some of what was read does not parse, so parts may be missing

    @cached
    def graphs(self) -> list[Graph]:
        """Every one, the main graph first."""
        return [graph for top in (self.main, *self.functions) for graph in top.with_subgraphs()]

    @property
    def parameter_count(self) -> int:
        return sum(weight.size for graph in self.graphs for weight in graph.weights)

    @property
    def constant_count(self) -> int:
        """The elements of the matrices that constant nodes hold, where the format does not count those as weights."""
        listed = {weight for graph in self.graphs for weight in graph.weights}
        held = (weight for graph in self.graphs for node in graph.nodes for weight in node.weights)
        return sum(weight.size for weight in held if weight not in listed and len(weight.shape or ()) > 1)

    def value_named_at(self, path: str) -> GraphValue | None:
        """The value that the string at this path names."""
        return self._values_by_mention.get(path)

    def part_at(self, node: Node) -> Graph | GraphNode | GraphValue | None:
        """The innermost graph, node, declared value or weight's value in which a row of the tree lies."""
        around: Node | None = node
        while around and around.path not in self._parts_by_path:
            around = around.parent
        return self._parts_by_path[around.path] if around else None

    @cached
    def weights_by_path(self) -> dict[str, Weight]:
        return {weight.path: weight for graph in self.graphs for weight in graph.weights}

    @cached
    def _values_by_mention(self) -> dict[str, GraphValue]:
        return {each.path: value for graph in self.graphs for value in graph.values for each in value.mentions}

    @cached
    def _parts_by_path(self) -> dict[str, Graph | GraphNode | GraphValue]:
        parts: dict[str, Graph | GraphNode | GraphValue] = {}
        for graph in self.graphs:
            parts[graph.path] = graph
            parts.update((path, value) for value in graph.values for path in value.declarations)
            parts.update((node.element_path or node.path, node) for node in graph.nodes)
        return parts


def downstream(sources: Iterable[GraphValue]) -> set[GraphValue]:
    """The values themselves, and all that may depend on them."""
    found, waiting = set(), list(sources)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            for port in value.uses:
                if port.node:
                    waiting += port.node.outputs
                    waiting += (each for graph in port.node.subgraphs for each in graph.inputs)
            if value.graph.owner:
                waiting += value.graph.owner.outputs
    return found


def describe_type(type_name: str | None, shape: TensorShape | None) -> str:
    """As in `float32[batch,3,?]`, with what is known."""
    sizes = "" if shape is None else f"[{','.join('?' if size is None else str(size) for size in shape)}]"
    return (type_name or "") + sizes
