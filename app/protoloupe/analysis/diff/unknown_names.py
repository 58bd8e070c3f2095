"""Differences in what a text holds and its schema lacks: unknown names, enum values and the content of an Any.

The tree has no nodes for these. So each text is read again, with them kept inside the messages that hold them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.diff.differences import Difference, Mark, Side
from protoloupe.analysis.excerpts import shortened
from protoloupe.containers import registry
from protoloupe.containers.encodings.text_json import NotationLayer
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import Stack
from protoloupe.editing.set_from_text import context_of
from protoloupe.errors import FormatError
from protoloupe.index.regions import Layered
from protoloupe.notation.context import NotationName
from protoloupe.notation.decoded_message import DecodedMessage, Payload
from protoloupe.notation.field_names import PLAIN, NamedField, NamedLayout, root_layout
from protoloupe.notation.json import scalars as json_values
from protoloupe.notation.notes import UNKNOWN_NAME_NUMBER, TextNote
from protoloupe.notation.patch.list_diff import align
from protoloupe.notation.patch.render import likeness
from protoloupe.notation.patch.spans import TextEntry, TextOutline
from protoloupe.notation.patch.verify import entries_by_key
from protoloupe.notation.text import scalars as text_values
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.tree.field_path import (
    FieldPath,
    Index,
    Key,
    Name,
    Step,
)
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable, quoted
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec

_NOTE: Final = "not in the schema"
_LONGEST_VALUE: Final = 1024
_KEPT_TAG: Final = codec.encode_tag(UNKNOWN_NAME_NUMBER, codec.LENGTH_DELIMITED)


class _Message(NamedTuple):
    """One side of a pair. For an absent message, `path` is that of the nearest one above it that is there."""

    path: FieldPath
    data: bytes | None


class _Document(NamedTuple):
    messages: list[_Message]  # the document's one, or its records
    notation: NotationName


def compare_unknown_names(old: Node, new: Node, *, by_position: bool) -> Iterator[Difference]:
    """`by_position` pairs the elements of lists in order, for documents in which nothing else differs."""
    assert isinstance(old, MessageNode | StreamNode) and isinstance(new, MessageNode | StreamNode)
    if not any(_has_unknown(stack) for root in (old, new) for _, stack in _messages(root)):
        return
    ours, theirs = _read(old), _read(new)
    context = new.snapshot.decoding.context(new.descriptor or old.descriptor)
    comparison = _Comparison(context, (ours.notation, theirs.notation), by_position)
    for pair in comparison.paired(ours.messages, theirs.messages, FieldPath(), FieldPath()):
        yield from flatten(comparison.walk(root_layout(context), *pair))


def _messages(root: MessageNode | StreamNode) -> Iterator[tuple[MessageNode, Stack | None]]:
    """The document's message or its records, each with the layers around it."""
    if isinstance(root, MessageNode):
        yield root, root.snapshot.stack
        return
    for done, record in enumerate(root.elements):
        progress.report("Comparing", done, len(root.counted))
        if isinstance(record, MessageNode):
            enclosure = record.content.enclosure if record.content else None
            yield record, enclosure.stack if isinstance(enclosure, Layered) else None


def _has_unknown(stack: Stack | None) -> bool:
    return stack is not None and any(isinstance(each, TextNote) and each.kind.is_left_out for each in stack.problems)


def _read(root: MessageNode | StreamNode) -> _Document:
    notation = registry.notation_of(root.snapshot.stack.layers) or "json"
    return _Document([_with_unknown(*each) for each in _messages(root)], notation)


def _with_unknown(message: MessageNode, stack: Stack | None) -> _Message:
    if stack is None or not _has_unknown(stack):
        return _Message(message.field_path, message.payload.read())
    layer, repack = registry.find(stack.layers[-1])[0], stack.opened[-1].repack
    assert isinstance(layer, NotationLayer)
    text = repack(stack.data)
    with suppress(FormatError):  # an edit that the text cannot hold does not stop a comparison
        text = repack(message.payload)
    return _Message(message.field_path, layer.read_with_unknown(text, context_of(message)))


class _Comparison:
    def __init__(self, context: Context, notations: tuple[NotationName, NotationName], by_position: bool) -> None:
        self._context = context
        self._notations = notations
        self._by_position = by_position

    def walk(self, layout: NamedLayout, old: _Message, new: _Message) -> Walk[Difference]:
        if old.data == new.data or not any(_KEPT_TAG in (side.data or b"") for side in (old, new)):
            return
        progress.report("Comparing")
        ours, theirs = (DecodedMessage(layout, [side.data or b""]) for side in (old, new))
        yield from _differences(old, new, *map(_unknown_values, (ours, theirs), self._notations))
        yield from starmap(self.walk, self._nested(layout, old, new, ours, theirs))

    def _nested(
        self, layout: NamedLayout, old: _Message, new: _Message, ours: DecodedMessage, theirs: DecodedMessage
    ) -> Iterator[tuple[NamedLayout, _Message, _Message]]:
        for field in ours.values | theirs.values:
            before, after = ours.values.get(field, []), theirs.values.get(field, [])
            inner = field.layout if field.kind == "message" else None
            if layout.name == ANY_TYPE and field.number == 2:
                url = (theirs if after else ours).last(layout.fields[1]).decode(errors="replace")
                inner = layout.inside_any(url, self._context)
            if inner is None or before == after:
                continue
            if field.is_map:
                yield from _map_values(field, old, new, before, after)
            elif field.is_repeated:
                lists = (
                    [_child(side, [each], Name(field.name), Index.of(index)) for index, each in enumerate(payloads)]
                    for side, payloads in ((old, before), (new, after))
                )
                yield from ((inner, *pair) for pair in self.paired(next(lists), next(lists), old.path, new.path))
            else:
                yield inner, _child(old, before, Name(field.name)), _child(new, after, Name(field.name))

    def paired(
        self, old: Sequence[_Message], new: Sequence[_Message], old_parent: FieldPath, new_parent: FieldPath
    ) -> Iterator[tuple[_Message, _Message]]:
        if self._by_position:
            sources = {index: index for index in range(min(len(old), len(new)))}
        else:
            staying, moved = align([each.data or b"" for each in old], [each.data or b"" for each in new], likeness)
            sources = staying | moved
        for index, element in enumerate(new):
            yield (old[sources[index]] if index in sources else _Message(old_parent, None)), element
        for index in sorted(set(range(len(old))).difference(sources.values())):
            yield old[index], _Message(new_parent, None)


def _child(parent: _Message, parts: Sequence[Payload], *steps: Step) -> _Message:
    return (
        _Message(parent.path / FieldPath(steps), b"".join(map(bytes, parts))) if parts else _Message(parent.path, None)
    )


def _map_values(
    field: NamedField, old: _Message, new: _Message, before: Sequence[Payload], after: Sequence[Payload]
) -> Iterator[tuple[NamedLayout, _Message, _Message]]:
    """A path leads to an entry's value, so what stands beside the value counts as part of it."""
    value = field.layout.fields[2]
    layout = value.layout if value.kind == "message" else field.layout
    ours, theirs = entries_by_key(field, before), entries_by_key(field, after)

    def parts(entry: DecodedMessage | None) -> list[Payload]:
        if entry is None:
            return []
        beside = [codec.encode_field(each.number, each.wire_type, bytes(each.payload)) for each in entry.numbered]
        return [entry.last(value) if value.kind == "message" else b"", *beside]

    for key in ours | theirs:
        steps = Name(field.name), Key(quoted(key) if isinstance(key, str) else str(key).lower())
        yield layout, _child(old, parts(ours.get(key)), *steps), _child(new, parts(theirs.get(key)), *steps)


def _differences(old: _Message, new: _Message, ours: dict[str, str], theirs: dict[str, str]) -> Iterator[Difference]:
    for name in ours | theirs:
        before, after = ours.get(name), theirs.get(name)
        if before != after:
            mark = Mark.ADDED if before is None else Mark.REMOVED if after is None else Mark.CHANGED
            was, now = (value and shortened(value, _LONGEST_VALUE) for value in (before, after))
            yield Difference(mark, Side(old.path, was), Side(new.path, now), _NOTE, name=printable(name))


def _unknown_values(level: DecodedMessage, notation: NotationName) -> dict[str, str]:
    """Each scalar and each empty value by its path of names, so that layout and comments make no difference."""
    values: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for number, _, payload in level.numbered:
        name, has_text, text = bytes(payload).decode(errors="replace").partition("\0")
        if number == UNKNOWN_NAME_NUMBER and has_text:
            entry = TextEntry(name, 0, 0, 0, len(text))
            values.update(flatten(_leaves(name, entry, TextOutline(text, notation), counts)))
    return values


def _leaves(name: str, entry: TextEntry, outline: TextOutline, counts: Counter[str]) -> Walk[tuple[str, str]]:
    token = outline.value(entry)
    is_list = token == "["
    inside = outline.block(entry.value_start + 1, is_list=is_list).entries if token in ("{", "<", "[") else []
    if is_list and inside and not outline.is_json:  # the same as its name before each item
        yield from (_leaves(name, item, outline, counts) for item in inside)
        return
    counts[name] += 1
    name += f"[{counts[name] - 1}]" if counts[name] > 1 else ""
    if not inside:
        yield name, _spelled(token, outline)
    for index, each in enumerate(inside):
        yield _leaves(f"{name}[{index}]" if is_list else f"{name}.{each.name}", each, outline, counts)


def _spelled(token: str, outline: TextOutline) -> str:
    """One spelling for each string, whatever its quotes and escapes."""
    if token[0] in "\"'":
        parse = (json_values if outline.is_json else text_values).PARSERS["string"]
        with suppress(ValueError):
            return text_values.spell(PLAIN["string"], parse(token, PLAIN["string"]), "")
    return {"{": "{}", "<": "{}", "[": "[]"}.get(token, token)
