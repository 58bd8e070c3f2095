"""Edits that know the graph. Each is one undo step of ordinary commands, or raises EditError and changes nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final, TypeVar

from protoloupe.analysis.models import onnx_types
from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.network import Graph, GraphNode, GraphValue, Model, Origin, TensorShape
from protoloupe.editing.commands import Delete, SetValue
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable, quoted

_Part = TypeVar("_Part", GraphValue, GraphNode)
_EDITED_ADAPTER: Final = "onnx"
_SYMBOL: Final = re.compile(r"[^\W\d][^,\[\]]*")
_NUMBER: Final = re.compile(r"[0-9]{1,18}")
_UNKNOWN_SIZES: Final = ("?", "-1")
_EVERY: Final = "*"


def why_not(model: Model, kind: str) -> str | None:
    """The reason that a model refuses a kind of edit: rename, shape, outputs, bypass, connect or prune."""
    return model.refusals.get(kind) or why_not_any(model)


def why_not_any(model: Model) -> str | None:
    """The reason that a model refuses every kind."""
    if model.format.adapter != _EDITED_ADAPTER:
        return f"edits that follow the graph are made only in ONNX models: in this {model.title} model, edit the fields"
    if model.is_damaged:
        return "part of this model is damaged, so an edit could miss a name: repair it first"
    if model.duplicates:
        name, path, first_path = model.duplicates[0]
        return f"{quoted(name)} is defined at both {first_path} and {path}, so its uses are in doubt: change one first"
    return None


def value_named(model: Model, name: str) -> GraphValue:
    """The main graph's value of that name, or else the only one."""
    return _only(
        model, [value for graph in model.graphs for value in graph.values if value.name == name], "value", name
    )


def node_named(model: Model, name: str) -> GraphNode:
    """The main graph's node of that name, or else the only one. A node's path names it too."""
    nodes = [node for graph in model.graphs for node in graph.nodes if name and name in (node.name, node.path)]
    return _only(model, nodes, "node", name)


def rename(editor: Editor, value: GraphValue, name: str) -> None:
    """Rename a value wherever it is named. Another value of the same name, in a sub-graph, keeps it."""
    _model_for(editor, "rename", value)
    if name == value.name:
        return
    if not name.strip():
        raise EditError("a value's name cannot be empty")
    if other := _rival(value, name):
        raise EditError(f"the name {quoted(name)} is taken, by {other.path}")
    with editor.transaction(f"Rename {printable(value.name)}"):
        leftovers = list(_annotations_named(editor, value.graph, name))  # they would describe this value
        _write_name(editor, (mention.path for mention in value.mentions), name)
        _delete(editor, leftovers)


def set_shape(editor: Editor, value: GraphValue, text: str) -> None:
    """State a value's shape, typed as `[batch,3,224,?]`."""
    _model_for(editor, "shape", value)
    sizes = text.strip().removeprefix("[").removesuffix("]").strip()
    if not text.strip():
        raise EditError("give a shape such as [batch,3,224,224], or [] for a scalar")
    _set_shapes(editor, {value: tuple(map(_parse_size, sizes.split(","))) if sizes else ()})


def set_dimension(editor: Editor, name: str, axis: int, size: str) -> None:
    """State one size of an input or output; with the name `*`, of each that has the axis. -1 is the last axis."""
    main = _model_for(editor, "shape").main
    ends = [value for value in (*main.inputs, *(port.value for port in main.outputs)) if name in (_EVERY, value.name)]
    if not ends:
        raise EditError(f"the model has no input or output named {quoted(name)}")
    shapes = {}
    for value in ends:
        sizes = list(value.shape or ())
        if -len(sizes) <= axis < len(sizes) and not (value.weight and name == _EVERY):
            sizes[axis] = _parse_size(size)
            shapes[value] = tuple(sizes)
    if not shapes:
        raise EditError(f"no input or output named {quoted(name)} states a shape with an axis {axis}")
    _set_shapes(editor, shapes)


def add_output(editor: Editor, value: GraphValue) -> None:
    """Make a value of the main graph an output, with its inferred type."""
    main = _model_for(editor, "outputs", value).main
    if value.graph is not main:
        raise EditError(f"{quoted(value.name)} lies inside {value.graph.path}, so the main graph cannot give it out")
    if any(port.value is value for port in main.outputs):
        raise EditError(f"{quoted(value.name)} is an output already")
    declaration = onnx_types.output_declaration(editor.snapshot, value)
    with editor.transaction(f"Add the output {printable(value.name)}"):
        editor.set_payload(editor.add(f"{main.path}.output"), Rope(declaration))


def remove_output(editor: Editor, value: GraphValue) -> None:
    """The nodes that make it stay, until they are pruned."""
    main = _model_for(editor, "outputs", value).main
    declarations = [port.declaration for port in main.outputs if port.value is value]
    if not declarations:
        raise EditError(f"{quoted(value.name)} is not an output of the model")
    with editor.transaction(f"Remove the output {printable(value.name)}"):
        _delete(editor, declarations)


def bypass(editor: Editor, node: GraphNode) -> None:
    """Remove a node, and feed its consumers its first input. A graph's output keeps its name."""
    model = _model_for(editor, "bypass", node)
    title = printable(node.name or node.path)
    if not node.inputs or node.inputs[0].position:
        raise EditError(f"{title} has no first input to pass on")
    source, used = node.inputs[0].value, [value for value in node.outputs if value.uses]
    if further := [value for value in used if value is not model.value_named_at(f"{node.path}.output[0]")]:
        raise EditError(f"{title} also makes {quoted(further[0].name)}, which is in use")
    if any(value in graph.kept for graph in model.graphs for value in node.outputs):
        raise EditError(f"a quantization annotation names what {title} makes: remove that first")
    with onnx_types.keeping_types(editor, f"Bypass {title}") as changed:
        changed += (source, *used)
        ends = [port for value in used for port in value.uses if not port.node]
        if ends and not _can_take_name(source, used[0]):
            _make_identity(editor, node, used[0])
            return
        if ends:
            _write_name(editor, (mention.path for mention in source.mentions), used[0].name)
        for port in (port for value in used for port in value.uses if not ends):
            _require_in_reach(source, port.node or node)
        _write_name(editor, (port.path for value in used for port in value.uses if not ends), source.name)
        declarations = {path for value in node.outputs for path in value.declarations}
        _delete(editor, [node.path, *sorted(declarations - {port.declaration for port in ends})])


def connect(editor: Editor, node: GraphNode, position: int, value: GraphValue) -> None:
    """Make one input of a node read another value."""
    _model_for(editor, "connect", node, value)
    title = printable(node.name or node.path)
    paths = [port.path for port in node.inputs if port.position == position]
    if not paths:
        raise EditError(f"{title} has no input {position}")
    _require_in_reach(value, node)
    with onnx_types.keeping_types(editor, f"Connect {title}") as changed:
        changed.append(value)
        _write_name(editor, paths, value.name)


def prune(editor: Editor) -> tuple[int, int]:
    """Remove the nodes and weights that no output needs, also in sub-graphs. Returns how many of each went."""
    main = _model_for(editor, "prune").main
    if not main.outputs:
        raise EditError("the model has no output, so nothing of it would be left: add one first")
    graphs, needed = _needed(main)
    nodes = [node for graph in graphs for node in graph.nodes if node not in needed]
    weights = [
        value for graph in graphs for value in graph.values if value.origin is Origin.WEIGHT and value not in needed
    ]
    values = [*weights, *(value for node in nodes for value in node.outputs)]
    with editor.transaction("Prune"):
        _delete(editor, [*(node.path for node in nodes), *(path for value in values for path in value.declarations)])
    return len(nodes), len(weights)


def _model_for(editor: Editor, kind: str, *parts: GraphValue | GraphNode) -> Model:
    model = read_model(editor.snapshot)
    if reason := why_not(model, kind):
        raise EditError(reason)
    if any(part.graph not in model.graphs for part in parts):
        raise EditError("the model has changed since this edit was begun: begin it again")
    return model


def _only(model: Model, found: Sequence[_Part], what: str, name: str) -> _Part:
    found = [part for part in found if part.graph is model.main] or found
    if not found:
        raise EditError(f"the model has no {what} named {quoted(name)}")
    if found[1:]:
        raise EditError(f"more than one {what} is named {quoted(name)}: see {found[0].path} and {found[1].path}")
    return found[0]


def _parse_size(text: str) -> int | str | None:
    word = text.strip()
    if word in _UNKNOWN_SIZES:
        return None
    if _NUMBER.fullmatch(word):
        return int(word)
    if _SYMBOL.fullmatch(word):
        return word
    raise EditError(f"{quoted(word)} is not a size: give a whole number, a symbol such as batch, or ?")


def _set_shapes(editor: Editor, shapes: Mapping[GraphValue, TensorShape]) -> None:
    for value in shapes:
        if value.weight:
            raise EditError(f"{quoted(value.name)} is a weight, whose shape must fit its data")
        if not value.shape_paths:
            raise EditError(f"the model does not declare {quoted(value.name)} as a tensor, so it has no shape to set")
    with onnx_types.keeping_types(editor, "Set the shape", may_misfit=True) as changed:
        changed += shapes
        editor.run_together([each for item in shapes.items() for each in onnx_types.shape_commands(editor, *item)])


def _outwards(graph: Graph | None) -> Iterator[Graph]:
    """A graph, and those around it."""
    while graph:
        yield graph
        graph = graph.owner.graph if graph.owner else None


def _rival(value: GraphValue, name: str, but: GraphValue | None = None) -> GraphValue | None:
    """A value that would hide this one, or be hidden by it, if this had that name."""
    graphs = (*_outwards(value.graph), *value.graph.with_subgraphs())
    return next((each for graph in graphs for each in graph.values if each.name == name and each is not but), None)


def _require_in_reach(value: GraphValue, reader: GraphNode) -> None:
    name, holder = quoted(value.name), value.graph.holder_of(reader)
    if value.origin is Origin.NOWHERE:
        raise EditError(f"nothing defines {name}")
    seen = (each for graph in _outwards(reader.graph) for each in graph.values if each.name == value.name)
    if not holder or next(seen, None) is not value:
        raise EditError(f"{reader.path} cannot see the {name} of {value.graph.path}")
    if value.producer and value.producer.index >= holder.index:
        raise EditError(f"{name} is not made before {reader.path}, and a node may read only what comes before it")


def _can_take_name(source: GraphValue, result: GraphValue) -> bool:
    """Whether a value is private to the result's graph, so that it may be renamed to stand for it."""
    is_inner = source.origin is Origin.NODE and source.graph is result.graph and all(port.node for port in source.uses)
    return is_inner and not _rival(source, result.name, but=result)


def _make_identity(editor: Editor, node: GraphNode, result: GraphValue) -> None:
    """Where both names must stay, only a node can join them."""
    if node.op == "Identity" and not node.domain:
        raise EditError(f"{node.path} only passes a value on to the output {quoted(result.name)}, which needs it")
    fields = {"input": [node.inputs[0].value.name], "output": [result.name], "name": node.name or None}
    editor.set_message(node.path, json.dumps({**fields, "op_type": "Identity"}), "json")
    _delete(editor, [path for value in node.outputs if value is not result for path in value.declarations])


def _needed(main: Graph) -> tuple[list[Graph], set[Graph | GraphNode | GraphValue]]:
    """The graphs that stay, and all the parts that their outputs need."""
    needed: set[Graph | GraphNode | GraphValue] = set()
    waiting: list[Graph | GraphNode | GraphValue] = [main]
    while waiting:
        if (part := waiting.pop()) in needed:
            continue
        needed.add(part)
        if isinstance(part, Graph):
            waiting += (*(port.value for port in part.outputs), *part.kept)
            if part.owner:  # its inputs are passed by position, so a weight that is also one must stay
                waiting += (value for value in part.values if value.origin is Origin.WEIGHT and value.declarations[1:])
        elif isinstance(part, GraphNode):
            waiting += (*(port.value for port in part.inputs), *part.subgraphs)
        elif part.producer:
            waiting.append(part.producer)
    return [graph for graph in main.with_subgraphs() if graph in needed], needed


def _annotations_named(editor: Editor, graph: Graph, name: str) -> Iterator[str]:
    for holder in (editor.node(each.path) for each in graph.with_subgraphs()):
        annotations = holder.get("value_info") if isinstance(holder, MessageNode) else None
        for each in annotations.elements if isinstance(annotations, ListNode) else ():
            if (
                isinstance(each, MessageNode)
                and (stated := each.get("name"))
                and stated.payload.read() == name.encode()
            ):
                yield each.path


def _write_name(editor: Editor, paths: Iterable[str], name: str) -> None:
    editor.run_together((path, SetValue(name)) for path in dict.fromkeys(paths))


def _delete(editor: Editor, paths: Iterable[str]) -> None:
    """One that lies inside another goes with it."""
    nodes = {node.path: node for node in map(editor.node, paths)}

    def is_inside(node: Node) -> bool:
        return node.parent is not None and (node.parent.path in nodes or is_inside(node.parent))

    editor.run_together((node, Delete()) for node in nodes.values() if not is_inside(node))
