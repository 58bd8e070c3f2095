"""Write a model's names, shapes and outputs by its `[model]` table. A subclass overrides what is really code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Mention, Model, Port, TensorShape
from protoloupe.analysis.models.views import MessageView
from protoloupe.editing.commands import Command, Delete, SetPayload, SetValue
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.schema import catalogue
from protoloupe.storage.rope import Rope
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import quoted


class ModelWriter:
    """One edit's access to a document. The model's paths hold only until the edit's first deletion."""

    keeps_output_names = True  # callers know an output by the name of its value
    has_symbols = False  # a size may be a name

    def __init__(self, editor: Editor, model: Model) -> None:
        self.editor, self.model, self.format = editor, model, model.format

    @contextmanager
    def changing(self, label: str, may_misfit: bool = False) -> Iterator[list[GraphValue]]:
        """One undo step. The edit adds to the list the values that it changed or gave other readers."""
        with self.editor.transaction(label):
            yield []

    def new_stem(self, value: GraphValue, name: str) -> str:
        """What a rename writes for a typed name. Raises EditError where the format does not allow it."""
        if not name.strip():
            raise EditError("a value's name cannot be empty")
        if self.format.name_pattern and not re.fullmatch(self.format.name_pattern, name):
            raise EditError(
                f"{quoted(name)} is not a name in {self.model.title}: it must match {self.format.name_pattern}"
            )
        return name

    def graphs_sharing_names(self, graph: Graph) -> Sequence[Graph]:
        """Those in which a value would hide one of this graph's, or be hidden by it."""
        if self.format.shares_names:
            return self.model.graphs
        around = list(graph.outwards())
        return around[-1].with_subgraphs() if self.format.in_place else [*around[1:], *graph.with_subgraphs()]

    def leftovers_named(self, graph: Graph, name: str) -> Iterable[str]:
        """The paths of what describes no value now, and would describe one that took this name."""
        return ()

    def write_stem(self, mentions: Iterable[Mention], stem: str) -> None:
        self.write({each.path: each.prefix + stem + each.suffix for each in mentions})

    def spelling(self, port: Port, value: GraphValue) -> str:
        """What a port says in order to read a value."""
        return value.name

    def point(self, ports: Sequence[Port], value: GraphValue) -> None:
        self.write({path: self.spelling(port, value) for port in ports for path in (port.path, *port.echoes) if path})

    def passed_input(self, node: GraphNode) -> Port | None:
        """The input that a bypass gives to the node's consumers."""
        named = (port for port in node.inputs if port.label in self.format.first_input)
        first = (port for port in node.inputs if not port.position and not port.is_control)
        return next(named, None) or next(first, None)

    def require_fit(self, port: Port, value: GraphValue) -> None:
        """Raises EditError where the format does not let this port read that value."""

    def prepare_bypass(self, node: GraphNode, source: GraphValue) -> None:
        """Deal with what names the node's results, other than ports and declarations, or raise EditError."""
        for value in node.outputs:
            if mention := next(iter(other_mentions(value)), None):
                raise EditError(f"{mention.path} names {quoted(value.name)}: change or remove that first")

    def join_names(self, node: GraphNode, source: GraphValue, result: GraphValue) -> None:
        """Bypass a node where both its input and its result must keep their names."""
        raise EditError(
            f"{quoted(result.name)} is an output, and {quoted(source.name)} cannot take its name: "
            "remove that output first"
        )

    def set_shapes(self, shapes: Mapping[GraphValue, TensorShape]) -> None:
        for value, shape in shapes.items():
            if value.size_paths:
                self._set_loose_sizes(value, shape)
            for path in dict.fromkeys(value.shape_paths):
                self.write_shape(path, value.shape, shape)

    def write_shape(self, holder: str, old: TensorShape | None, shape: TensorShape) -> None:
        sizes, path = list(map(self.size_text, shape)), f"{holder}.{self.format.dimensions}"
        if old is not None and len(old) == len(shape):
            self.write({f"{path}[{axis}]": size for axis, size in enumerate(sizes) if old[axis] != shape[axis]})
            return
        if old:
            self.editor.delete(path)
        for size in sizes:
            self.append(path, size)

    def size_text(self, size: int | str | None) -> str:
        if isinstance(size, int):
            return str(size)
        if not self.format.unknown_size:
            raise EditError(f"a size in {self.model.title} is a number: it cannot be unknown or a symbol")
        if size and not self.has_symbols:
            raise EditError(f"{self.model.title} has no symbols for sizes: give a number, or ? for any size")
        return str(self.format.unknown_size)

    def add_output(self, value: GraphValue) -> None:
        """Where outputs were only implied, those are listed too, since a list would end that."""
        main = self.model.main
        implied = [] if main.states_outputs else [port.value for port in main.outputs]
        for each in (*implied, value):
            self.append(inside(main.path, self.format.outputs[0]), each.name)

    def remove_outputs(self, ports: Sequence[Port]) -> None:
        self.delete(port.declaration for port in ports)

    def view_of(self, path: str) -> MessageView:
        """The message at a path, as it is now."""
        node = self.editor.node(path)
        if not isinstance(node, MessageNode) or not node.descriptor:
            raise EditError(f"{path} is not read as the message that the format has there")
        return MessageView(node.descriptor, node.regions, path, None)

    def type_code(self, value: GraphValue) -> int | None:
        """The format's number for the type of a value's elements."""
        tensor = catalogue.tensor_format(self.format.types_of)
        types = tensor.types.items() if tensor else ()
        return next((int(code) for code, name in types if name.removesuffix("s") == value.type), None)

    def append(self, path: str, text: str) -> None:
        self.editor.set(self.editor.add(path), text)

    def write(self, texts: Mapping[str, str]) -> None:
        """Set the field at each path."""
        nodes = ((self.editor.node(path, creating=True), text) for path, text in texts.items())
        self.editor.run_together((node, _setting(node, text)) for node, text in nodes)

    def delete(self, paths: Iterable[str]) -> None:
        """One that lies inside another goes with it."""
        nodes = {node.path: node for node in map(self.editor.node, paths)}

        def is_inside(node: Node) -> bool:
            return node.parent is not None and (node.parent.path in nodes or is_inside(node.parent))

        self.editor.run_together((node, Delete()) for node in nodes.values() if not is_inside(node))

    def _set_loose_sizes(self, value: GraphValue, shape: TensorShape) -> None:
        name, old = quoted(value.name), value.shape or ()
        if len(shape) != len(value.size_paths):
            raise EditError(f"the shape of {name} always has {len(value.size_paths)} sizes")
        changed = [axis for axis, size in enumerate(shape) if size != old[axis]]
        if fixed := [axis for axis in changed if not value.size_paths[axis]]:
            raise EditError(f"axis {fixed[0]} of {name} follows from its type, so it has no size to set")
        self.write({value.size_paths[axis]: self.size_text(shape[axis]) for axis in changed})


def other_mentions(value: GraphValue) -> list[Mention]:
    """The strings that name a value without making, reading or declaring it."""
    ports = {path for port in value.uses for path in (port.path, *port.echoes)}
    return [each for each in value.mentions if each.is_aside and each.path not in ports]


def inside(path: str, field: str) -> str:
    return f"{path}.{field}" if path else field


def _setting(node: Node, text: str) -> Command:
    is_bytes = isinstance(node, ScalarNode) and node.scalar.name == "bytes"
    return SetPayload(Rope(text.encode())) if is_bytes else SetValue(text)
