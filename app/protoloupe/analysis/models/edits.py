"""Edits that know the graph. Each is one undo step of ordinary commands, or raises EditError and changes nothing."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Final, TypeVar

from protoloupe.analysis.models.loading import read_model
from protoloupe.analysis.models.network import GraphNode, GraphValue, Model, Origin, Port, TensorShape, downstream
from protoloupe.analysis.models.pruning import unneeded_parts
from protoloupe.analysis.models.writers import writer_for
from protoloupe.analysis.models.writers.writer import ModelWriter
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import printable, quoted

_Part = TypeVar("_Part", GraphValue, GraphNode)
_SYMBOL: Final = re.compile(r"[^\W\d][^,\[\]]*")
_NUMBER: Final = re.compile(r"[0-9]{1,18}")
_UNKNOWN_SIZES: Final = ("?", "-1")
_EVERY: Final = "*"


def why_not(model: Model, kind: str) -> str | None:
    """The reason that a model refuses a kind of edit: rename, shape, outputs, bypass, connect or prune."""
    if reason := model.refusals.get(kind) or model.refusals.get("all"):
        return reason
    if model.is_damaged:
        return "part of this model is damaged, so an edit could miss a name: repair it first"
    if model.duplicates:
        name, path, first_path = model.duplicates[0]
        return f"{quoted(name)} is defined at both {first_path} and {path}, so its uses are in doubt: change one first"
    return None


def value_named(model: Model, name: str) -> GraphValue:
    """The main graph's value of that name, or else the only one. Of a name that is written again, the last."""
    values = [value for graph in model.graphs for value in graph.values]
    found = [value for value in values if value.name == name] or [value for value in values if _is_called(value, name)]
    return _only(model, found[-1:] if model.format.in_place else found, "value", name)


def node_named(model: Model, name: str) -> GraphNode:
    """The main graph's node of that name, or else the only one. A node's path or title names it too."""
    nodes = [node for graph in model.graphs for node in graph.nodes if name]
    found = [node for node in nodes if name in (node.name, node.path, node.element_path)]
    titled = [node for node in nodes if node.title == name]
    return _only(model, found or [node for node in titled if not node.block] or titled, "node", name)


def rename(editor: Editor, value: GraphValue, name: str) -> None:
    """Rename a value wherever it is named. Another value of the same name, in a sub-graph, keeps it."""
    writer = _writer_for(editor, "rename", value)
    if value.origin is Origin.FUNCTION:
        raise EditError(f"{quoted(value.name)} is a function, and no value")
    if (stem := writer.new_stem(value, name)) == value.stem:
        return
    if other := _clashing_value(writer, value, stem):
        raise EditError(f"the name {quoted(stem)} is taken, by {other.path}")
    graphs = writer.graphs_sharing_names(value.graph) if writer.format.in_place else [value.graph]
    alike = [each for graph in graphs for each in graph.values if each.stem == value.stem]
    with editor.transaction(f"Rename {printable(value.name)}"):
        leftovers = list(writer.leftovers_named(value.graph, stem))
        writer.write_stem((mention for each in alike for mention in each.mentions), stem)
        writer.delete(leftovers)


def retitle(editor: Editor, value: GraphValue, title: str) -> None:
    """Change the name for people, where the file wires its values by ids."""
    writer = _writer_for(editor, "rename", value)
    if not title.strip():
        raise EditError("a value's name cannot be empty")
    taken = (each for each in value.graph.values if each is not value and _is_called(each, title))
    if title != value.title and (other := next(taken, None)):
        raise EditError(f"the name {quoted(title)} is taken, by {other.path}")
    with editor.transaction(f"Rename {printable(value.title)}"):
        writer.write(dict.fromkeys((value.title_path, *value.title_echoes), title))


def set_shape(editor: Editor, value: GraphValue, text: str, binds_symbols: bool = False) -> None:
    """State a value's shape, typed as `[batch,3,224,?]`.

    With `binds_symbols`, a symbol that this replaces is replaced in all the model's inputs and outputs.
    """
    writer = _writer_for(editor, "shape", value)
    bound = shapes_sharing_symbols(writer.model, value, text) if binds_symbols else {}
    _set_shapes(writer, {**bound, value: _parse_shape(text)})


def shapes_sharing_symbols(model: Model, value: GraphValue, text: str) -> dict[GraphValue, TensorShape]:
    """The new shapes of the other inputs and outputs, were each symbol replaced as the typed shape replaces it."""
    old, new = value.shape or (), _parse_shape(text)
    pairs = zip(old, new, strict=True) if len(old) == len(new) else iter(())
    bound: dict[object, int | str | None] = {was: now for was, now in pairs if isinstance(was, str) and was != now}
    ends = (*model.main.inputs, *(port.value for port in model.main.outputs))
    sharing = (each for each in ends if each is not value and not bound.keys().isdisjoint(each.shape or ()))
    return {each: tuple(bound.get(size, size) for size in each.shape or ()) for each in sharing}


def set_dimension(editor: Editor, name: str, axis: int, size: str) -> None:
    """State one size of an input or output; with the name `*`, of each that has the axis. -1 is the last axis."""
    writer = _writer_for(editor, "shape")
    main = writer.model.main
    ends = [*main.inputs, *(port.value for port in main.outputs)]
    ends = [value for value in ends if name in (_EVERY, value.name) or _is_called(value, name)]
    if not ends:
        raise EditError(f"the model has no input or output named {quoted(name)}")
    shapes = {}
    for value in ends:
        sizes = list(value.shape or ())
        is_settable = (value.shape_paths or value.size_paths) and not value.weight
        if -len(sizes) <= axis < len(sizes) and (is_settable or name != _EVERY):
            sizes[axis] = _parse_size(size)
            shapes[value] = tuple(sizes)
    if not shapes:
        raise EditError(f"no input or output named {quoted(name)} states a shape with an axis {axis}")
    _set_shapes(writer, shapes)


def add_output(editor: Editor, value: GraphValue) -> None:
    """Make a value of the main graph an output."""
    writer = _writer_for(editor, "outputs", value)
    main, name = writer.model.main, quoted(value.name)
    if value.graph is not main:
        raise EditError(f"{name} lies inside {value.graph.path}, so the main graph cannot give it out")
    if value.origin in (Origin.NOWHERE, Origin.FUNCTION):
        raise EditError(f"nothing defines {name}")
    if any(port.value is value for port in main.outputs):
        raise EditError(f"{name} is an output already")
    if writer.format.in_place and (last := value_named(writer.model, value.name)) is not value:
        raise EditError(f"{last.path} writes {name} again, so only its result can be given out by that name")
    with editor.transaction(f"Add the output {printable(value.name)}"):
        writer.add_output(value)


def remove_output(editor: Editor, value: GraphValue) -> None:
    """The nodes that make it stay, until they are pruned."""
    writer = _writer_for(editor, "outputs", value)
    ports = [port for port in writer.model.main.outputs if port.value is value]
    if not ports:
        raise EditError(f"{quoted(value.name)} is not an output of the model")
    if not ports[0].declaration:
        raise EditError(f"the model lists no outputs: {quoted(value.name)} is one because no node reads it")
    with editor.transaction(f"Remove the output {printable(value.name)}"):
        writer.remove_outputs(ports)


def bypass(editor: Editor, node: GraphNode) -> None:
    """Remove a node, and feed its consumers its first input. An output that callers know by name keeps that."""
    writer = _writer_for(editor, "bypass", node)
    title = printable(node.title or node.name or node.path)
    if not (passed := writer.passed_input(node)):
        raise EditError(f"{title} has no first input to pass on")
    source, result = passed.value, _passed_result(node, title)
    if writer.format.in_place and node.graph.owner and result and result.name != source.name:
        raise EditError(f"another branch or a later turn may read what {title} writes, so it must stay")
    ports = [port for value in node.outputs for port in value.uses if port.path]
    ends = [port for port in ports if not port.node and writer.keeps_output_names and port.value.name != source.name]
    with writer.changing(f"Bypass {title}") as changed:
        changed += (source, *node.outputs)
        writer.prepare_bypass(node, source)
        if not ends:
            for port in ports:
                _require_in_reach(writer, source, port, without=node)
            writer.point(ports, source)
        elif _can_take_name(writer, source, ends[0].value):
            writer.write_stem(source.mentions, ends[0].value.name)
        else:
            writer.join_names(node, source, ends[0].value)
            return
        writer.delete(_paths_of([each for each in node.graph.nodes if each.lies_in(node)]))


def connect(editor: Editor, node: GraphNode, position: int, value: GraphValue) -> None:
    """Make one input of a node read another value."""
    writer = _writer_for(editor, "connect", node, value)
    title = printable(node.title or node.name or node.path)
    port = next((port for port in node.inputs if port.position == position), None)
    if not port:
        raise EditError(f"{title} has no input {position}")
    _require_in_reach(writer, value, port)
    if not writer.format.is_sorted and value is not port.value and value in downstream(node.outputs):
        raise EditError(f"{quoted(value.name)} depends on {title}, so reading it there would make a cycle")
    with writer.changing(f"Connect {title}") as changed:
        changed.append(value)
        writer.point([port], value)


def prune(editor: Editor) -> tuple[int, int]:
    """Remove the nodes and weights that no output needs, also in sub-graphs. Returns how many of each went."""
    writer = _writer_for(editor, "prune")
    if not writer.model.main.outputs:
        raise EditError("the model has no output, so nothing of it would be left: add one first")
    nodes, weights = unneeded_parts(writer.model)
    with editor.transaction("Prune"):
        writer.delete([*_paths_of(nodes), *(path for value in weights for path in value.declarations)])
    return len(nodes), len(weights)


def _writer_for(editor: Editor, kind: str, *parts: GraphValue | GraphNode) -> ModelWriter:
    model = read_model(editor.snapshot)
    if reason := why_not(model, kind):
        raise EditError(reason)
    if any(part.graph not in model.graphs for part in parts):
        raise EditError("the model has changed since this edit was begun: begin it again")
    return writer_for(editor, model)


def _is_called(value: GraphValue, name: str) -> bool:
    """Whether that is its title, or its name with the number of a first result."""
    is_inner = value.origin is Origin.PLACEHOLDER or bool(value.producer and value.producer.block)
    return bool(name) and not is_inner and name in (value.title, value.alias)


def _only(model: Model, found: Sequence[_Part], what: str, name: str) -> _Part:
    found = [part for part in found if part.graph is model.main] or found
    if not found:
        raise EditError(f"the model has no {what} named {quoted(name)}")
    if found[1:]:
        raise EditError(f"more than one {what} is named {quoted(name)}: see {found[0].path} and {found[1].path}")
    return found[0]


def _parse_shape(text: str) -> TensorShape:
    if not text.strip():
        raise EditError("give a shape such as [batch,3,224,224], or [] for a scalar")
    sizes = text.strip().removeprefix("[").removesuffix("]").strip()
    return tuple(map(_parse_size, sizes.split(","))) if sizes else ()


def _parse_size(text: str) -> int | str | None:
    word = text.strip()
    if word in _UNKNOWN_SIZES:
        return None
    if _NUMBER.fullmatch(word):
        return int(word)
    if _SYMBOL.fullmatch(word):
        return word
    raise EditError(f"{quoted(word)} is not a size: give a whole number, a symbol such as batch, or ?")


def _set_shapes(writer: ModelWriter, shapes: Mapping[GraphValue, TensorShape]) -> None:
    for value in shapes:
        if value.weight:
            raise EditError(f"{quoted(value.name)} is a weight, whose shape must fit its data")
        if not value.shape_paths and not value.size_paths:
            raise EditError(f"the model does not declare {quoted(value.name)} as a tensor, so it has no shape to set")
    with writer.changing("Set the shape", may_misfit=True) as changed:
        changed += shapes
        writer.set_shapes(shapes)


def _clashing_value(
    writer: ModelWriter, value: GraphValue, stem: str, but: GraphValue | None = None
) -> GraphValue | None:
    """A value that would hide this one, or be hidden by it, if this had that name."""
    values = (each for graph in writer.graphs_sharing_names(value.graph) for each in graph.values)
    return next((each for each in values if stem in (each.stem, each.name) and each is not but), None)


def _passed_result(node: GraphNode, title: str) -> GraphValue | None:
    """The result that a bypass replaces. Raises EditError where another is in use."""
    first = next((value for value in node.outputs if not value.position and not value.only_orders), None)
    for value in node.outputs:
        if value is not first and any(port.path and not port.is_control for port in value.uses):
            raise EditError(f"{title} also makes {quoted(value.name)}, which is in use")
    return first


def _first_to_write(name: str, nodes: Sequence[GraphNode], without: GraphNode | None) -> GraphNode | None:
    writers = (node for node in nodes if node is not without and any(each.name == name for each in node.written))
    return next(writers, None)


def _require_in_reach(writer: ModelWriter, value: GraphValue, port: Port, without: GraphNode | None = None) -> None:
    """Raises EditError unless the value's name, written in that port, would mean it once `without` is gone."""
    name, reader = quoted(value.name), port.node or without
    if value.origin is Origin.NOWHERE or not reader:
        raise EditError(f"nothing defines {name}")
    writer.require_fit(port, value)
    holder = value.graph.holder_of(reader)
    if value.graph not in writer.graphs_sharing_names(reader.graph) or (value.graph.owner and not holder):
        raise EditError(f"{reader.path} cannot see the {name} of {value.graph.path}")
    is_later = holder and value.producer and value.producer.index >= holder.index
    if is_later and writer.format.is_sorted:
        raise EditError(f"{name} is not made before {reader.path}, and a node may read only what comes before it")
    if writer.format.in_place:
        start, stop = value.producer.index + 1 if value.producer else 0, holder.index if holder else 0
        if node := _first_to_write(value.name, value.graph.nodes[start:stop], without):
            raise EditError(f"{node.path} writes {name} again before {reader.path} could read it")
    elif holder:
        seen = (each for graph in reader.graph.outwards() for each in graph.values if each.name == value.name)
        if next(seen, None) is not value:
            raise EditError(f"{reader.path} cannot see the {name} of {value.graph.path}")


def _can_take_name(writer: ModelWriter, source: GraphValue, result: GraphValue) -> bool:
    """Whether a value is private to the result's graph, so that it may be renamed to stand for it."""
    is_inner = source.origin is Origin.NODE and source.graph is result.graph and all(port.node for port in source.uses)
    branches = (value for node in source.graph.nodes if node.subgraphs for value in node.written)
    is_shared = writer.format.in_place and any(value.name == source.name for value in branches)
    is_input = source in source.graph.inputs
    return is_inner and not is_shared and not is_input and not _clashing_value(writer, source, result.name, but=result)


def _paths_of(nodes: Sequence[GraphNode]) -> list[str]:
    """Of the nodes, and of all that only describes their results or stands for their inputs. Outputs stay."""
    gone = set(nodes)
    values = [value for node in nodes for value in node.outputs]
    read = (port.value for node in nodes for port in node.inputs)
    values += (value for value in read if value.stands_for and all(node.block in gone for node in value.consumers))
    ends = {port.declaration for value in values for port in value.uses}
    declarations = {path for value in values for path in value.declarations} - ends
    return [*(node.element_path or node.path for node in nodes), *sorted(declarations)]
