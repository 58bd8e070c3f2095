"""Routes: what follows a path's first wildcard, as a table that `route_kernel.py` can follow into each element.

A route exists only where a schema says plainly what each step means. Any other path is left to the tree.
"""

from __future__ import annotations

import sys
from array import array
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.bulk import route_kernel as kernel
from protoloupe.errors import EditError
from protoloupe.index.scanners import RECORD_TAG
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, layout_of
from protoloupe.tree.field_path import WILDCARD, FieldPath, Index, Key, Name, Number, Selector, Slice, Step, unquoted
from protoloupe.tree.list_nodes import ListNode, RepeatedNode, StreamNode
from protoloupe.tree.scalar_text import parse_value
from protoloupe.wire import codec
from protoloupe.wire.scalars import ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_MAX_STEPS: Final = 64  # the kernel calls itself for each
_COMPARISONS: Final = {"bool": kernel.AS_BOOL, "float": kernel.AS_FLOAT, "double": kernel.AS_DOUBLE}


class Route(NamedTuple):
    """A path within each element of one list, in the kernel's terms."""

    table: array[int]
    literals: bytes  # the keys and the selectors' values; they go first among a batch's values
    target: FieldInfo | None  # the field that it ends in; None for a stream's record itself


class _NoRouteError(Exception):
    """The path needs the tree."""


@dataclass
class _Row:
    """One step of a route, before it is packed."""

    field: FieldInfo | None
    kind: int = kernel.SINGLE
    flags: int = 0
    low: int = 0
    high: int = sys.maxsize
    match: _Row | None = None
    literal: bytes = b""
    compared: ScalarType | None = None  # where that is not the field's own type


def route_for(items: ListNode, path: FieldPath, mode: int) -> Route | None:
    """`mode` is the kernel's READ, SET or DELETE."""
    if mode == kernel.DELETE and not path:
        return _packed([_Row(None, flags=kernel.IS_DELETED)])
    numbers = items.number_path
    is_overridden = any(each[: len(numbers)] == numbers for each in items.snapshot.decoding.overrides)
    if is_overridden or not isinstance(items, RepeatedNode | StreamNode) or len(path.steps) > _MAX_STEPS:
        return None
    try:
        rows = _rows(items, deque(path.steps), mode)
    except _NoRouteError:
        return None
    last = rows[-1].field
    if mode == kernel.SET and not (last and last.scalar):
        return None
    _add_flags(rows)
    return _packed(rows)


def kernel_value(scalar: ScalarType, value: Value) -> bytes:
    """A payload as the kernel takes it, with a varint at a fixed width."""
    payload = scalar.encode(value)
    is_varint = scalar.wire_type == codec.VARINT
    return codec.decode_varint(payload)[0].to_bytes(kernel.WORD, "little") if is_varint else payload


def _rows(items: RepeatedNode | StreamNode, steps: deque[Step], mode: int) -> list[_Row]:
    rows = [_Row(None)] if isinstance(items, StreamNode) else _list_rows(_plain(items.field), WILDCARD)
    while steps:
        last = rows[-1].field
        info = _field(last.message_type if last else items.descriptor, steps.popleft())
        if not info.is_repeated:
            rows.append(_Row(info))
        elif steps:
            rows += _list_rows(info, steps.popleft())
        elif mode == kernel.DELETE:
            rows.append(_Row(info, kernel.WHOLE))
        else:
            raise _NoRouteError
    return rows


def _field(descriptor: Descriptor | None, step: Step) -> FieldInfo:
    if not descriptor or descriptor.full_name == ANY_TYPE:
        raise _NoRouteError
    layout = layout_of(descriptor)
    if isinstance(step, Number) and (info := layout.by_number.get(step.number)) and not info.is_repeated:
        return _plain(info)
    return _plain(layout.named(step.name) if isinstance(step, Name) else None)


def _plain(info: FieldInfo | None) -> FieldInfo:
    if not info or info.wire_type == codec.START_GROUP or info.is_set_item:
        raise _NoRouteError
    return info


def _list_rows(info: FieldInfo, step: Step) -> list[_Row]:
    if info.is_map:
        return _map_rows(info, step)
    row = _Row(info, kernel.ELEMENTS)
    if isinstance(step, Index):
        row.low, row.high = step.position, step.position + 1 or sys.maxsize
    elif isinstance(step, Slice):
        row.low, row.high = step.bounds.start or 0, sys.maxsize if step.bounds.stop is None else step.bounds.stop
    elif isinstance(step, Selector) and len(step.field.steps) == 1:
        row.match = _match(_field(info.message_type, step.field.steps[0]), step.literal)[0]
    elif step != WILDCARD:
        raise _NoRouteError
    row.low, row.high = (max(-sys.maxsize, min(bound, sys.maxsize)) for bound in (row.low, row.high))
    return [row]


def _map_rows(info: FieldInfo, step: Step) -> list[_Row]:
    assert info.message_type
    key, value = layout_of(info.message_type).declared
    if value.closed_values is not None or not key.scalar:
        raise _NoRouteError
    entry = _Row(info, kernel.ENTRIES, low=key.tag, compared=key.scalar)
    if isinstance(step, Index | Key):
        entry.match, wanted = _match(key, step.text)
        entry.literal = key.encode(key.scalar.encode(wanted))
    elif step != WILDCARD:
        raise _NoRouteError
    return [entry, _Row(_plain(value))]


def _match(info: FieldInfo, literal: str) -> tuple[_Row, Value]:
    if not info.scalar or info.is_repeated or info.oneof_siblings or info.kind in ("float", "double"):
        raise _NoRouteError
    try:
        wanted = parse_value(unquoted(literal), info.scalar, info.enum_type)
        if isinstance(wanted, str):
            wanted.encode()
    except (ValueError, EditError):
        raise _NoRouteError from None
    flags = kernel.MATCHES_ABSENT if wanted == info.default else 0
    return _Row(info, flags=flags, literal=kernel_value(info.scalar, wanted)), wanted


def _add_flags(rows: list[_Row]) -> None:
    last = rows[-1]
    last.flags |= kernel.IS_LAST
    is_map_value = len(rows) > 1 and rows[-2].kind == kernel.ENTRIES
    rows[-2 if is_map_value else -1].flags |= kernel.IS_DELETED
    if last.field and last.field.scalar and not last.field.is_repeated and not last.field.has_presence:
        last.flags |= kernel.OMITS_ZERO
    when_absent = kernel.IS_CREATED | kernel.HAS_DEFAULT
    for row in reversed(rows):
        if row.kind != kernel.SINGLE:
            when_absent &= kernel.IS_CREATED if row.kind == kernel.ENTRIES and row.match else 0
        row.flags |= when_absent


def _packed(steps: list[_Row]) -> Route:
    rows = steps + [row.match for row in steps if row.match]
    table = array("q", [0]) * (kernel.STEP * len(rows))
    literals, next_match = b"", len(steps)

    def put_range(column: int, numbers: list[int]) -> None:
        table[column], table[column + 1] = len(table), len(table) + len(numbers)
        table.extend(numbers)

    for position, row in enumerate(rows):
        at, info = position * kernel.STEP, row.field
        table[at + kernel.STEP_KIND], table[at + kernel.STEP_FLAGS] = row.kind, row.flags
        table[at + kernel.STEP_LOW], table[at + kernel.STEP_HIGH] = row.low, row.high
        table[at + kernel.STEP_TAG] = info.tag if info else RECORD_TAG
        table[at + kernel.STEP_LITERAL] = len(literals)
        literals += row.literal
        table[at + kernel.STEP_LITERAL + 1] = len(literals)
        if row.match:
            table[at + kernel.STEP_MATCH] = next_match * kernel.STEP
            next_match += 1
        if info:
            table[at + kernel.STEP_PACKED_TAG] = info.packed_tag
            table[at + kernel.STEP_COMPARE] = _comparison(row.compared or info.scalar)
            members = layout_of(info.descriptor.containing_type).by_number
            put_range(at + kernel.STEP_SIBLINGS, [members[number].tag for number in info.oneof_siblings])
            put_range(at + kernel.STEP_KNOWN, [number % 2**32 for number in info.closed_values or ()])
    return Route(table, literals, steps[-1].field)


def _comparison(scalar: ScalarType | None) -> int:
    if not scalar or not scalar.is_packable:
        return kernel.AS_BYTES
    return _COMPARISONS.get(scalar.name, kernel.AS_32_BITS if scalar.name.endswith("32") else kernel.AS_64_BITS)
