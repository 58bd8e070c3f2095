"""Paths such as `graph.node[0].op_type`, `data["type"]`, `(pkg.ext)`, `[3].name` and `7.1[0].4:string`.

After a name `[i]` counts elements, packed or not; after a number, occurrences. Every node's `path` resolves to it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from protoloupe.containers import registry
from protoloupe.detection.identify import detect_field_layers
from protoloupe.errors import EditError, FormatError, LimitError, PathError
from protoloupe.index.occurrence_table import position_at
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList, PackedNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, Place
from protoloupe.tree.overrides import MESSAGE, PACKED, FieldOverride
from protoloupe.tree.scalar_text import is_integer, parse_value, quoted
from protoloupe.tree.snapshot import TOO_DEEP
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS

_TOKEN: Final = re.compile(
    r"""\s*(?:
        (?P<dot>\.)
      | (?P<name>[\w!]+|\([\w.\s]+\))
      | \[\s*(?P<index>"(?:[^"\\]|\\.)*"|'[^']*'|[^\]"']*?)\s*\]
      | :\s*(?P<word>\w+|\([\w.]+\))
    )\s*""",
    re.VERBOSE,
)


@dataclass
class _Step:
    name: str = ""
    indexes: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


def resolve(root: Node, path: str, *, creating: bool = False) -> Node:
    """The node at a path, absent where a declared field is not set.

    With `creating`, the path may also name what setting it would add: `[+]`, a new map key or a new field number.
    """
    node = root
    for step in _parse(path):
        indexes = step.indexes
        if step.name.startswith("!"):
            node, indexes = _special_row(node, step), []
        elif step.name:
            message = _as_message(node, step.name)
            if number := _number_of(message, step.name):
                node, indexes = _by_number(message, number, step, creating), indexes[1:]
            else:
                node = _by_name(message, step.name)
        is_read_first = bool(step.words and indexes) and not isinstance(node, ListNode)
        if is_read_first or (step.words and isinstance(node, PackedNode)):
            node, step.words = reread(node, _reading(node, step.words)), []
        for index in indexes:
            node = _element(node, index, creating)
        if step.words:
            node = reread(node, _reading(node, step.words))
    return node


def reread(node: Node, reading: FieldOverride) -> Node:
    """The same bytes read in another way, under a path that says so."""
    if not node.containing_message or (isinstance(node, ListNode) and not node.occurrence):
        raise PathError(f"{_name(node)} is not one field, so it cannot be read as {reading.path_suffix[1:]}")
    occurrence = node.occurrence
    if occurrence and not reading.fits(occurrence.wire_type):
        stored = codec.WIRE_TYPE_NAMES[occurrence.wire_type]
        raise PathError(f"{_name(node)} is stored as {stored}, so it cannot be read as {reading.path_suffix[1:]}")
    if reading == FieldOverride(MESSAGE) and isinstance(node, MessageNode) and not node.is_guess:
        return node
    place = replace(node.place, step=node.place.step + reading.path_suffix)
    return node.snapshot.read_as(place, (occurrence,) if occurrence else (), reading)


def by_numbers(node: Node) -> str:
    """A path to the same bytes that needs no schema, and so outlives a change of type."""
    steps = []
    current: Node | None = node
    while current:
        containing_message, occurrence = current.containing_message, current.occurrence
        if containing_message and occurrence and not occurrence.is_packed_element:
            every = containing_message.occurrences(current.number)
            ordinal = f"[{position_at(every, occurrence.start)}]" if len(every) > 1 else ""
            steps.append(f"{current.number}{ordinal}")
        else:
            steps.append(str(current.number) if containing_message else current.place.step)
        current = containing_message or current.parent
    return ".".join(filter(None, reversed(steps))).replace(".[", "[")


def _parse(path: str) -> list[_Step]:
    steps, at, expects_name = [_Step()], 0, True
    text = path.strip()
    while at < len(text):
        token = _TOKEN.match(text, at)
        if not token or (token["name"] and not expects_name) or (at and expects_name and token["dot"]):
            raise PathError(f"cannot read the path {quoted(text)} at character {at + 1}")
        if token["name"]:
            steps.append(_Step("".join(token["name"].split())))
        elif token["word"]:
            steps[-1].words.append(token["word"])
        elif not token["dot"]:
            steps[-1].indexes.append(token["index"])
        at, expects_name = token.end(), bool(token["dot"])
    if expects_name and len(text) > 1:
        raise PathError(f"the path {quoted(text)} ends with a dot")
    return steps


def _name(node: Node) -> str:
    path = node.path or "the top level"
    return path if len(path) <= 200 else "..." + path[-200:]


def _as_message(node: Node, wanted: str) -> MessageNode:
    """Going into a field that is not shown as a message reads it as one, through any layers that it has."""
    if isinstance(node, MessageNode):
        return node
    if node.note == TOO_DEEP:
        raise LimitError(f"the path goes deeper than the limit of {codec.MAX_NESTING:,} levels")
    if isinstance(node, DamageNode):
        raise PathError(f"{_name(node)} {'cannot be read' if node.is_unsupported else 'is damaged'}: {node.cause}")
    if isinstance(node, ListNode) and not (isinstance(node, PackedNode) and node.is_guess):
        raise PathError(f"{_name(node)} is a list: choose an element, as in {node.path}[0].{wanted}")
    if node.wire_type == codec.LENGTH_DELIMITED and (wanted.isdecimal() or not node.field):
        payload, layers = node.payload, node.layers
        is_message = guess.is_message(payload.read(0, guess.SAMPLE_SIZE), payload.size)
        if (
            is_message
            or (layers := layers + detect_field_layers(payload, node.snapshot.decoding.context(None))) != node.layers
        ):
            inner = reread(node, FieldOverride(MESSAGE, layers))
            return _as_message(inner, wanted)
    raise PathError(f"{_name(node)} holds {node.type_name}, not a message, so it has no field {wanted}")


def _number_of(message: MessageNode, name: str) -> int | None:
    if name.isascii() and name.isdecimal():
        if len(name) > 9 or not 0 < int(name) <= codec.MAX_FIELD_NUMBER:
            raise PathError(f"{name} is not a field number: they run from 1 to {codec.MAX_FIELD_NUMBER}")
        return int(name)
    readings = message.snapshot.decoding.readings.items()
    return next(
        (shape[-1] for shape, given in readings if given.name == name and shape[:-1] == message.own_number_path), None
    )


def _by_name(message: MessageNode, name: str) -> Node:
    if message.is_any and isinstance(packed := message.get("value"), MessageNode) and packed.layout:
        if node := packed.get(name):
            return node
        message = message if message.get(name) else packed
    if node := message.get(name):
        return node
    if not message.layout:
        raise PathError(f"{_name(message)} has no schema, so there is no field {name}: use its number, or give a type")
    near = message.layout.near_miss(name)
    hint = f"; did you mean {near}?" if near else ""
    if message.is_any and (value := message.get("value")) and value.note:
        hint = f": {value.note}; reach its fields by number, as in {message.path}.value.1"
    raise PathError(f"{message.layout.descriptor.full_name} has no field {name}{hint}")


def _by_number(message: MessageNode, number: int, step: _Step, creating: bool) -> Node:
    if message.is_message_set and number == 1 and not message.occurrences(number):  # its items, as they are stored
        message = MessageNode(message.place, message.parts, message.regions, None)
    count = len(message.occurrences(number))
    index = step.indexes[0] if step.indexes else None
    declared = message.declared(number)
    if index == "":
        return OccurrenceList(message, number)
    if index == "+" or (index is None and not count):
        if declared and (declared.is_repeated or not count):
            node = message.child(declared)
            return _element(node, "+", creating) if isinstance(node, ListNode) and creating else node
        if not creating and (index or not step.words):
            raise PathError(
                "[+] adds a field, so only set takes it" if index else f"{_name(message)} has no field {number}"
            )
        if count:
            return OccurrenceList(message, number).new_element()
        return message.snapshot.read(Place(message.snapshot, message, str(number), str(number), message, number), ())
    where = f"{message.path}.{number}".removeprefix(".")
    return message.occurrence_node(number, None if index is None else _position(index, count, where, "occurrence"))


def _element(node: Node, index: str, creating: bool) -> Node:
    if isinstance(node, MapNode):
        return _map_value(node, index, creating)
    if not isinstance(node, ListNode):
        raise PathError(f"{_name(node)} is not a list, so it takes no [{index}]")
    if index == "+":
        if not creating:
            raise PathError("[+] adds an element, so only set takes it")
        return node.new_element()
    return node.elements[_position(index, len(node.counted), _name(node), "element")] if index else node


def _map_value(node: MapNode, index: str, creating: bool) -> Node:
    if index == "+":
        raise PathError(f"{_name(node)} is a map: name the new key, as in {node.path}[KEY]")
    try:
        text = json.loads(index, strict=False) if index[:1] == '"' else index.strip("'")
        if node.key_field.checks_utf8 and creating:
            text.encode()
        value = node.lookup(parse_value(text, node.key_type))
    except UnicodeEncodeError:
        raise PathError(f"{index} is not a key of {_name(node)}: it is not UTF-8") from None
    except (ValueError, EditError) as error:
        raise PathError(f"{index} is not a key of {_name(node)}: {error}") from None
    if not creating and not value.outline:
        raise PathError(f"{_name(node)} has no key {index}")
    return value


def _position(index: str, count: int, where: str, noun: str) -> int:
    if not is_integer(index):
        raise PathError(f"{where} takes a number between the brackets, not {quoted(index)}")
    position = int(index, 16 if "x" in index.lower() else 10)
    if not -count <= position < count:
        raise PathError(f"index {position} is out of range: {where} has {count:,} {noun}{'' if count == 1 else 's'}")
    return position % count


def _special_row(node: Node, step: _Step) -> Node:
    """`!damage[i]` is a damaged range, and `!frame[i]` any frame of a stream, a trailer too."""
    rows: object = {"!damage": getattr(node, "damage", ()), "!frame": node.rows()}.get(step.name)
    if not isinstance(rows, Sequence) or not rows:
        raise PathError(f"{_name(node)} has no {step.name[1:]}")
    found: Node = rows[_position(step.indexes[0] if step.indexes else "0", len(rows), _name(node), "such row")]
    return found


def _reading(node: Node, words: list[str]) -> FieldOverride:
    *layers, last = [word if word[0] == "(" else word.lower() for word in words]
    if last[0] == "(":
        type_name = node.snapshot.decoding.registry.find_message(last[1:-1]).full_name
    elif last == PACKED.strip():
        type_name = PACKED + "uint64"
    elif last in SCALARS or last == MESSAGE:
        type_name = PACKED + last if layers[-1:] == [PACKED.strip()] and layers.pop() else last
    else:
        type_name, layers = "", [*layers, last]
    for layer in layers:
        try:
            registry.find(layer)
        except FormatError:
            raise PathError(
                f"{layer} is not a type or a container; the types are {', '.join(SCALARS)}, message"
            ) from None
    return FieldOverride(type_name, tuple(layers))
