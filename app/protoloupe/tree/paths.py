"""Following a path through the tree: to one node with `resolve`, or to many with `expand`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from protoloupe.containers import registry
from protoloupe.detection.identify import detect_field_layers
from protoloupe.display import counted
from protoloupe.errors import EditError, FormatError, LimitError, PathError
from protoloupe.index.occurrence_table import position_at
from protoloupe.notation.grammar import RESULT_NAME
from protoloupe.schema.fields import MessageLayout, has_own_names, layout_of
from protoloupe.tree.field_path import (
    APPEND,
    DAMAGE,
    FRAME,
    WHOLE_LIST,
    FieldPath,
    Index,
    Key,
    Name,
    Number,
    ReadAs,
    Selector,
    Slice,
    SpecialRow,
    Step,
    Subscript,
    names_many,
    unquoted,
    unreadable,
)
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList, PackedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, NoteCause, Place, ScalarNode
from protoloupe.tree.overrides import MESSAGE, PACKED, FieldOverride
from protoloupe.tree.scalar_text import is_integer, parse_value, quoted
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS, ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import EnumDescriptor


class NotFoundError(PathError):
    """A path names an element, key or undeclared field that this message or list does not have."""


@dataclass
class _Segment:
    """A step to a field, with the subscripts and decodings that follow it."""

    head: Name | Number | SpecialRow | None = None
    subscripts: list[Subscript] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


def resolve(root: Node, path: str | FieldPath, *, creating: bool = False) -> Node:
    """The node at a path, absent where a declared field is not set.

    With `creating`, the path may also name what setting it would add: `[+]`, a new map key or a new field number.
    """
    node = root
    for segment in _segments(FieldPath.parse(path)):
        head, subscripts, words = segment.head, segment.subscripts, segment.words
        if isinstance(head, SpecialRow):
            node, subscripts = _special_row(node, head, subscripts), []
        elif head:
            message = _as_message(node, head)
            if number := _number_of(message, head):
                node, subscripts = _by_number(message, number, segment, creating), subscripts[1:]
            else:
                node = _by_name(message, str(head))
        if words and (isinstance(node, PackedNode) or (subscripts and not isinstance(node, ListNode))):
            node, words = reread(node, _override(node, words)), []
        for subscript in subscripts:
            node = _element(node, subscript, creating)
        if words:
            node = reread(node, _override(node, words))
    return node


def expand(root: Node, path: str | FieldPath) -> Iterator[Node]:
    """Each node that a path with wildcards, slices or selectors names, in order and only as it is asked for.

    Declared fields that are not set come as absent nodes. An element that lacks an index, a key or an undeclared
    field gives nothing.
    """
    return flatten(_expand(root, FieldPath.parse(path)))


def _expand(node: Node, path: FieldPath, *, is_one_of_many: bool = False) -> Walk[Node]:
    try:
        found = first_list(node, path) if path.has_wildcard else resolve(node, path)
    except NotFoundError:
        if is_one_of_many:
            return
        raise
    if isinstance(found, Node):
        yield found
        return
    items, step, rest = found
    elements = items.elements
    for position in range(len(elements))[step.bounds if isinstance(step, Slice) else slice(None)]:
        element = elements[position]
        if not isinstance(step, Selector) or is_selected(element, step):
            yield _expand(element, rest, is_one_of_many=True)


def first_list(node: Node, path: FieldPath) -> tuple[ListNode, Subscript, FieldPath]:
    """The list at a path's first wildcard, slice or selector; that step; and the path after it."""
    at, step = next(
        (at, step) for at, step in enumerate(path.steps) if isinstance(step, Subscript) and names_many(step)
    )
    stem = FieldPath(path.steps[:at])
    found = resolve(node, stem / WHOLE_LIST if isinstance(stem.last, Number) else stem)
    if not isinstance(found, ListNode) and _is_own(found) and found.containing_message:
        found = OccurrenceList(found.containing_message, found.number)
    if not isinstance(found, ListNode):
        raise PathError(f"{_name(found)} is not a list, so it takes no {step}")
    return found, step, FieldPath(path.steps[at + 1 :])


def plural(root: Node, text: str, *, creating: bool = False) -> FieldPath | None:
    """The path, if it names many values.

    On a map with string keys, `[*]`, `[1:2]` and `[a=b]` are keys where the map has them. With `creating`, so is a
    slice, and a selector among values that have no fields.
    """
    path = FieldPath.parse(text)
    while path.has_wildcard:
        stem = FieldPath(tuple(takewhile(lambda step: not names_many(step), path.steps)))
        step, rest = path.steps[len(stem.steps)], FieldPath(path.steps[len(stem.steps) + 1 :])
        entries = resolve(root, stem / WHOLE_LIST if isinstance(stem.last, Number) else stem, creating=creating)
        if not isinstance(entries, MapNode) or entries.key_type.name != "string" or not isinstance(step, Subscript):
            return path
        is_new_key = isinstance(step, Slice) or (isinstance(step, Selector) and entries.value_field.scalar)
        if not ((creating and is_new_key) or entries.lookup(step.text).row_occurrence):
            return path
        path = stem / Key.of(step.text) / rest
    return None


def is_selected(element: Node, selector: Selector) -> bool:
    node = next(flatten(_expand(element, selector.field, is_one_of_many=True)), None)
    if node is None or (node.is_guess and not isinstance(node, ScalarNode)):
        return False
    if not isinstance(node, ScalarNode):
        raise PathError(f"{_name(node)} holds {node.type_name}, so {selector} cannot compare it with a value")
    try:
        return node.value == selected_value(selector, node.scalar, node.enum_type, _name(node))
    except PathError:
        if node.is_guess:
            return False
        raise


def selected_value(selector: Selector, scalar: ScalarType, enum_type: EnumDescriptor | None, where: str) -> Value:
    """The value that a selector asks for, rounded as a float field would be."""
    try:
        return scalar.decode(scalar.encode(parse_value(unquoted(selector.literal), scalar, enum_type)))
    except (ValueError, EditError) as error:
        raise PathError(f"{selector} does not fit {where}: {error}") from None


def reread(node: Node, override: FieldOverride) -> Node:
    """The same bytes read in another way, under a path that says so."""
    if not node.containing_message or (isinstance(node, ListNode) and not node.occurrence):
        raise PathError(f"{_name(node)} is not one field, so it cannot be read as {override.path_suffix[1:]}")
    occurrence = node.occurrence
    if occurrence and not override.fits(occurrence.wire_type):
        stored = codec.WIRE_TYPE_NAMES[occurrence.wire_type]
        raise PathError(f"{_name(node)} is stored as {stored}, so it cannot be read as {override.path_suffix[1:]}")
    if override == FieldOverride(MESSAGE) and isinstance(node, MessageNode) and not node.is_guess:
        return node
    place = replace(node.place, steps=node.place.steps + override.steps)
    return node.snapshot.read_as(place, (occurrence,) if occurrence else (), override)


def by_numbers(node: Node) -> str:
    """A path to the same bytes that needs no schema, and so outlives a change of type."""
    steps: list[Step] = []  # from the node upwards
    current: Node | None = node
    while current:
        message, occurrence = current.containing_message, current.occurrence
        if message and occurrence and not occurrence.is_packed_element:
            every = message.occurrences(current.number)
            if len(every) > 1:
                steps.append(Index.of(position_at(every, occurrence.start)))
        steps += [Number(current.number)] if message else current.place.steps[::-1]
        current = message or current.parent
    return str(FieldPath(tuple(steps[::-1])))


def _segments(path: FieldPath) -> list[_Segment]:
    segments = [_Segment()]
    for at, step in enumerate(path.steps):
        if isinstance(step, Selector) and step.literal.endswith(('"', "'")):  # unquoted, it may be a map's key
            raise unreadable(str(path), len(str(FieldPath(path.steps[:at]))))
        if isinstance(step, Subscript):
            segments[-1].subscripts.append(step)
        elif isinstance(step, ReadAs):
            segments[-1].words.append(step.word)
        else:
            segments.append(_Segment(step))
    return segments


def _name(node: Node) -> str:
    path = node.path or "the top level"
    return path if len(path) <= 200 else "..." + path[-200:]


def _as_message(node: Node, wanted: Name | Number) -> MessageNode:
    """Going into a field that is not shown as a message reads it as one, through any layers that it has."""
    if isinstance(node, MessageNode):
        return node
    node = sole_element(node)
    if isinstance(node, MessageNode):
        return node
    if node.note and node.note.cause is NoteCause.TOO_DEEP:
        raise LimitError(f"the path goes deeper than the limit of {codec.MAX_NESTING:,} levels")
    if isinstance(node, DamageNode):
        raise PathError(f"{_name(node)} {'cannot be read' if node.is_unsupported else 'is damaged'}: {node.cause}")
    if isinstance(node, ListNode) and not (isinstance(node, PackedNode) and node.is_guess):
        raise PathError(f"{_name(node)} is a list: choose an element, as in {node.path}[0].{wanted}")
    if node.wire_type == codec.LENGTH_DELIMITED and (isinstance(wanted, Number) or not node.field):
        payload, layers = node.payload, node.layers
        is_message = guess.is_message(payload.read(0, guess.SAMPLE_SIZE), payload.size)
        if (is_message and not registry.is_packed_too(payload)) or (
            layers := layers + detect_field_layers(payload, node.snapshot.decoding.context(None))
        ) != node.layers:
            inner = reread(node, FieldOverride(MESSAGE, layers))
            return _as_message(inner, wanted)
    raise PathError(f"{_name(node)} holds {node.type_name}, not a message, so it has no field {wanted}")


def _is_own(node: Node) -> bool:
    """Whether it is a name in a text with no schema, where a list of one looks like a single value."""
    return bool(node.field and has_own_names(node.field.descriptor))


def sole_element(node: Node) -> Node:
    """In a text with no schema, a list of one stands for its element. Any other node stands for itself."""
    is_list = isinstance(node, ListNode) and not isinstance(node, MapNode) and _is_own(node)
    return node.elements[0] if is_list and isinstance(node, ListNode) and len(node.counted) == 1 else node


def wrapped_message(message: MessageNode) -> MessageNode | None:
    """In a text with no schema, what an Any or a record's `{"result": ...}` holds. A path may go straight into it."""
    rows = message.rows() if has_own_names(message.descriptor) else ()
    if len(rows) != 1 or not isinstance(only := rows[0], MessageNode):
        return None
    is_result = only.label == RESULT_NAME and isinstance(message.parent, StreamNode)
    return only if is_result or (only.label.startswith("[") and "/" in only.label) else None


def _own_element(node: Node, index: Subscript) -> Node | None:
    """In a text with no schema, a single value is also element 0, and a key is a name as the text has it."""
    if isinstance(index, Index) and index.position in (0, -1) and _is_own(node) and node.is_present:
        return node
    if not (isinstance(node, MessageNode) and node.layout and has_own_names(node.descriptor)):
        return None
    with suppress(ValueError):
        if isinstance(index, Key | Index) and (field := node.layout.labelled(unquoted(index.text))):
            return node.child(field)
    if isinstance(index, Key):
        raise NotFoundError(f"{_name(node)} has no name {index.text}")
    return None


def _number_of(message: MessageNode, step: Name | Number) -> int | None:
    """Also for a name that the user gave to a field with no schema."""
    if isinstance(step, Number):
        if not 0 < step.number <= codec.MAX_FIELD_NUMBER:
            raise PathError(f"{step} is not a field number: they run from 1 to {codec.MAX_FIELD_NUMBER}")
        return step.number
    for numbers, override in message.snapshot.decoding.overrides.items():
        if override.name == step.name and numbers[:-1] == message.own_number_path:
            return numbers[-1]
    return None


def _by_name(message: MessageNode, name: str) -> Node:
    if message.is_any and isinstance(packed := message.get("value"), MessageNode) and packed.layout:
        if node := packed.get(name):
            return node
        message = message if message.get(name) else packed
    if node := message.get(name):
        return node
    if not message.layout:
        raise PathError(f"{_name(message)} has no schema, so there is no field {name}: use its number, or give a type")
    near = message.layout.near_miss(name) or _as_key(message.layout, name)
    hint = f"; did you mean {near}?" if near else ""
    if message.is_any and (value := message.get("value")) and value.note:
        hint = f": {value.note.text}; reach its fields by number, as in {message.path}.value.1"
    if has_own_names(message.descriptor):
        if (held := wrapped_message(message)) and (node := held.get(name)):
            return node
        raise PathError(f"{_name(message)} has no field {name}{hint}")
    raise PathError(f"{message.layout.descriptor.full_name} has no field {name}{hint}")


def _as_key(layout: MessageLayout, name: str) -> FieldPath | None:
    """Where a message only wraps a map, as a tf.Example does, tables and SQL name the keys as if they were fields."""
    path, seen = FieldPath(), set()
    while len(layout.declared) == 1 and layout not in seen:
        seen.add(layout)
        [only] = layout.declared
        if not only.message_type or (only.is_repeated and not only.is_map):
            return None
        path, layout = path / Name(only.name), layout_of(only.message_type)
        if only.is_map:
            return path / Key.of(name) if layout.declared[0].kind == "string" else None
    return None


def _by_number(message: MessageNode, number: int, segment: _Segment, creating: bool) -> Node:
    if message.is_message_set and number == 1 and not message.occurrences(number):  # its items, as they are stored
        message = MessageNode(message.place, message.parts, message.regions, None)
    count = len(message.occurrences(number))
    index = segment.subscripts[0] if segment.subscripts else None
    declared = message.declared(number)
    if index == WHOLE_LIST:
        return OccurrenceList(message, number)
    if index == APPEND or (index is None and not count):
        if declared and (declared.is_repeated or not count):
            node = message.child(declared)
            return _element(node, APPEND, creating) if isinstance(node, ListNode) and creating else node
        if not creating and index:
            raise PathError("[+] adds a field, so only set takes it")
        if not creating and not segment.words:
            raise NotFoundError(f"{_name(message)} has no field {number}")
        if count:
            return OccurrenceList(message, number).new_element()
        return message.snapshot.read(
            Place(message.snapshot, message, (Number(number),), str(number), message, number), ()
        )
    where = str(message.field_path / Number(number))
    return message.occurrence_node(number, None if index is None else _position(index, count, where, "occurrence"))


def _element(node: Node, index: Subscript, creating: bool) -> Node:
    if isinstance(node, MapNode):
        return _map_value(node, index, creating)
    if not isinstance(node, ListNode):
        if own := _own_element(node, index):
            return own
        raise PathError(f"{_name(node)} is not a list, so it takes no {index}")
    if index == APPEND:
        if not creating:
            raise PathError("[+] adds an element, so only set takes it")
        return node.new_element()
    return node.elements[_position(index, len(node.counted), _name(node), "element")] if index != WHOLE_LIST else node


def _map_value(node: MapNode, index: Subscript, creating: bool) -> Node:
    if index == APPEND:
        raise PathError(f"{_name(node)} is a map: name the new key, as in {node.path}[KEY]")
    try:
        text = unquoted(index.text)
        if node.key_field.checks_utf8 and creating:
            text.encode()
        value = node.lookup(parse_value(text, node.key_type))
    except UnicodeEncodeError:
        raise PathError(f"{index.text} is not a key of {_name(node)}: it is not UTF-8") from None
    except (ValueError, EditError) as error:
        raise PathError(f"{index.text} is not a key of {_name(node)}: {error}") from None
    if not creating and not value.row_occurrence:
        raise NotFoundError(f"{_name(node)} has no key {index.text}")
    return value


def _position(index: Subscript, count: int, where: str, noun: str) -> int:
    if not is_integer(index.text):
        raise PathError(f"{where} takes a number between the brackets, not {quoted(index.text)}")
    position = int(index.text, 16 if "x" in index.text.lower() else 10)
    if not -count <= position < count:
        raise NotFoundError(f"index {position} is out of range: {where} has {counted(count, noun)}")
    return position % count


def _special_row(node: Node, step: SpecialRow, subscripts: Sequence[Subscript]) -> Node:
    rows = node.damage if step == DAMAGE else node.rows() if step == FRAME else ()
    if not rows:
        raise PathError(f"{_name(node)} has no {step.kind}")
    return rows[_position(subscripts[0], len(rows), _name(node), "such row") if subscripts else 0]


def _override(node: Node, words: list[str]) -> FieldOverride:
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
            raise PathError(f"{layer} is not a type or a layer; the types are {', '.join(SCALARS)}, message") from None
    return FieldOverride(type_name, tuple(layers))
