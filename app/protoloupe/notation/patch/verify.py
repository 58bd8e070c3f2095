"""Whether a patched text, read again, means what the document does.

The bytes may differ in the order of fields, in packing and in written-out defaults. Equal bytes are not opened.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from protoloupe.notation import well_known
from protoloupe.notation.base_writer import ValuePath
from protoloupe.notation.context import NotationName, TypeContext
from protoloupe.notation.decoded_message import DecodedMessage, Payload, UnknownField, elements
from protoloupe.notation.field_names import NamedField, NamedLayout, root_layout
from protoloupe.notation.unknown_fields import is_message
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec


class _Pair(NamedTuple):
    layout: NamedLayout
    wanted: Payload
    found: Payload
    place: ValuePath


def first_mismatch(wanted: bytes, found: bytes, context: TypeContext, notation: NotationName) -> ValuePath | None:
    """Where Google's runtime would read another value from `found` than from `wanted`, if anywhere."""
    pending = [_Pair(root_layout(context), wanted, found, ValuePath())]
    while pending:
        pair = pending.pop()
        for step in _compare(pair, context, notation) if pair.wanted != pair.found else ():
            if isinstance(step, ValuePath):
                return step
            pending.append(step)
    return None


def _compare(pair: _Pair, context: TypeContext, notation: NotationName) -> Iterator[_Pair | ValuePath]:
    """The places in one message that differ, and the nested messages that may."""
    layout, place = pair.layout, pair.place
    wanted, found = DecodedMessage(layout, [pair.wanted]), DecodedMessage(layout, [pair.found])
    if wanted.damage or found.damage:
        yield place
    if layout.name == well_known.VALUE and notation == "json" and not wanted.values:
        wanted = DecodedMessage(layout, [layout.fields[1].encode(b"\0")])  # JSON has only null for a Value of no kind
    if layout.name == ANY_TYPE:
        url, value = wanted.last(layout.fields[1]), layout.fields[2]
        if url and (inner := layout.inside_any(url.decode(errors="replace"), context)):
            yield _Pair(inner, wanted.last(value), found.last(value), place.child(value.name))
            for level in (wanted, found):
                level.values.pop(value, None)
    ours, theirs = dict(wanted.effective()), dict(found.effective())
    for field in ours | theirs:
        if field not in ours or field not in theirs:
            yield place.child(field.name)
        elif ours[field] != theirs[field]:
            compare = _maps if field.is_map else _values
            yield from compare(field, ours[field], theirs[field], place)
    yield from _numbered(layout, wanted.numbered, found.numbered, place)


def _values(
    field: NamedField, ours: Sequence[Payload], theirs: Sequence[Payload], place: ValuePath
) -> Iterator[_Pair | ValuePath]:
    wanted, found = (
        list(elements(field, payloads)) if field.is_repeated else [b"".join(map(bytes, payloads))]
        for payloads in (ours, theirs)
    )
    if len(wanted) != len(found):
        yield place.child(field.name)
    for index, (one, other) in enumerate(zip(wanted, found, strict=False)):
        if one != other:
            yield from _unequal(field, one, other, place.child(field.name, index if field.is_repeated else None))


def _maps(
    field: NamedField, ours: Sequence[Payload], theirs: Sequence[Payload], place: ValuePath
) -> Iterator[_Pair | ValuePath]:
    wanted, found = entries_by_key(field, ours), entries_by_key(field, theirs)
    if wanted.keys() != found.keys():
        yield place.child(field.name)
        return
    value = field.layout.fields[2]
    for key, entry in wanted.items():
        if (one := entry.last(value)) != (other := found[key].last(value)):
            yield from _unequal(value, one, other, place.child(field.name, key))


def _unequal(field: NamedField, one: Payload, other: Payload, place: ValuePath) -> Iterator[_Pair | ValuePath]:
    if field.kind == "message":
        yield _Pair(field.layout, one, other, place)
        return
    if field.wire_type != codec.VARINT or field.decode(bytes(one)) != field.decode(bytes(other)):
        yield place


def _numbered(
    layout: NamedLayout, ours: list[UnknownField], theirs: list[UnknownField], place: ValuePath
) -> Iterator[_Pair | ValuePath]:
    wanted, found = (sorted(occurrences, key=lambda each: each.number) for occurrences in (ours, theirs))
    if [each[:2] for each in wanted] != [each[:2] for each in found]:
        yield place
        return
    for (number, wire_type, one), (_, _, other) in zip(wanted, found, strict=True):
        if one == other:
            continue
        inner = place.child(str(number))
        if wire_type == codec.VARINT:
            if codec.decode_varint(bytes(one))[0] != codec.decode_varint(bytes(other))[0]:
                yield inner
        elif wire_type not in codec.FIXED_WIDTHS and is_message(one, exactly=False):
            yield _Pair(layout.numbered(number).layout, one, other, inner)
        else:
            yield inner


def entries_by_key(field: NamedField, payloads: Sequence[Payload]) -> dict[object, DecodedMessage]:
    """A map's entries. A later one replaces an earlier one."""
    key = field.layout.fields[1]
    entries = (DecodedMessage(field.layout, [payload]) for payload in payloads)
    return {key.decode(entry.last(key)): entry for entry in entries}
