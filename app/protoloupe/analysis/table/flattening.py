"""Flatten one element of a list into a row of cells.

A node costs tens of microseconds, which is too much for each cell of a scrolling table. So a small, sound message
that its schema wholly explains is read by Google's runtime. Any other is read through the tree, with the same result.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from google.protobuf import message_factory
from google.protobuf.message import DecodeError, Message

from protoloupe import progress
from protoloupe.analysis.table.cells import Cell, Column, Row, kind_of, value_text
from protoloupe.display import format_size
from protoloupe.schema import catalogue
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, layout_of
from protoloupe.tree.field_path import (
    DAMAGE,
    WHOLE_LIST,
    FieldPath,
    Index,
)
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList
from protoloupe.tree.meanings.images import image_format, image_format_of
from protoloupe.tree.meanings.meaning import likely_scalar, number_meaning
from protoloupe.tree.meanings.times import NANOS_PER_SECOND, format_time
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.summary import TIMESTAMP, iso_form, summarise
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec
from protoloupe.wire.scalars import ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_RUNTIME_MAX_SIZE: Final = 1 << 16


class RowLimits(NamedTuple):
    """The most that is read for one row: cells, values in a list, and bytes in a value."""

    cells: int
    values: int  # in one list
    value_size: int
    shows_meanings: bool = False  # for the window: times, images, and with no schema given names and floats


class _NeedsTheTree(Exception):
    pass


def read_row(node: Node, top: Column, limits: RowLimits) -> Row:
    """Stops once it has more than `limits.cells` cells."""
    is_plain = (
        not node.snapshot.decoding.overrides and node.content and not (node.occurrence and node.occurrence.missing)
    )
    if isinstance(node, MessageNode) and node.descriptor and is_plain and node.payload.size <= _RUNTIME_MAX_SIZE:
        try:
            return _from_runtime(node.descriptor, node.payload.read(), top, limits)
        except (DecodeError, _NeedsTheTree):
            pass
    return from_tree(node, top, limits)


def from_tree(top_node: Node, top: Column, limits: RowLimits) -> Row:
    row: Row = {}

    def visit(node: Node, column: Column) -> Walk[Node]:
        yield node
        if isinstance(node, DamageNode):
            row[top.child(DAMAGE, rank=codec.MAX_FIELD_NUMBER + 1)] = Cell(node.cause, "damage", is_cut=True)
        elif limits.shows_meanings and (meant := _meaning_cell(node)):
            row[column] = meant
        elif isinstance(node, ScalarNode):
            is_cut = node.payload.size > limits.value_size
            text = summarise(node) if is_cut else _text_of(node, limits)
            if column not in row or row[column].text != text:  # a default stays one, though it is written out
                caption = _caption_of(node) if limits.shows_meanings else ""
                row[column] = Cell(text, kind_of(node.scalar, node.enum_type), is_cut=is_cut, caption=caption)
        elif isinstance(node, MessageNode):
            _add_defaults(row, column, node.descriptor)
            yield from starmap(visit, _fields(node, column, limits))
        elif isinstance(node, ListNode):
            cell = _list_cell(node, limits)
            if cell:
                row[column] = cell
            yield from starmap(visit, _elements(node, column, () if cell else node.elements))

    for _ in flatten(visit(top_node, top)):
        progress.report("Reading")
        if len(row) > limits.cells:
            break
    return row


def _text_of(node: ScalarNode, limits: RowLimits) -> str:
    scalar = likely_scalar(node) if limits.shows_meanings else node.scalar
    value = node.value if scalar is node.scalar else scalar.decode(node.payload.read())
    return value_text(value, scalar, node.enum_type)


def _caption_of(node: ScalarNode) -> str:
    if not node.scalar.is_packable:
        return ""
    scalar = likely_scalar(node)
    return _caption(node.field, scalar, node.value if scalar is node.scalar else scalar.decode(node.payload.read()))


def _caption(field: FieldInfo | None, scalar: ScalarType, value: Value) -> str:
    """A guess does not hide the number. Zero is often just the default, so it stands for nothing."""
    if not value or not (meaning := number_meaning(field, scalar, value)):
        return ""
    return meaning.text if meaning.is_stated else f"{value_text(value, scalar, None)} ({meaning.text})"


def _meaning_cell(node: Node) -> Cell | None:
    if isinstance(node, MessageNode):
        is_time = node.descriptor and node.descriptor.full_name == TIMESTAMP
        is_plain = is_time and all(each.field and isinstance(each, ScalarNode) for each in node.rows())
        return Cell(text, "time") if is_plain and (text := iso_form(node)) else None
    is_list = isinstance(node, ListNode) and not isinstance(node, MapNode)
    first = node.elements[0] if isinstance(node, ListNode) and is_list and node.counted else node
    if not (name := image_format_of(first)):
        return None
    return Cell(
        f"{name}, {format_size(first.payload.size)}" if first.size == node.size else summarise(node),
        "image",
        is_cut=True,
    )


def _time_cell(message: Any) -> Cell | None:
    is_valid = 0 <= message.nanos < NANOS_PER_SECOND
    text = format_time(message.seconds * NANOS_PER_SECOND + message.nanos) if is_valid else None
    return Cell(text, "time") if text else None


def _fields(message: MessageNode, column: Column, limits: RowLimits) -> Iterator[tuple[Node, Column]]:
    for node in message.rows():
        if isinstance(node, DamageNode):
            yield node, column
        elif node.status is not FieldStatus.OVERRIDDEN:
            inner = column.child(*FieldPath(node.place.steps).without_last(WHOLE_LIST).steps, rank=node.number)
            if limits.shows_meanings and not node.field:
                inner.label = "" if node.label == str(node.number) else node.label
                if isinstance(node, MessageNode) and len(inner.steps) == 1:  # as in a row that repeats it
                    inner = inner.child(Index.of(0), rank=0)
            yield node, inner


def _elements(items: ListNode, column: Column, elements: Sequence[Node]) -> Iterator[tuple[Node, Column]]:
    for index, node in enumerate(elements):
        yield (
            node,
            column.child(Index.of(index), rank=index) if node.place.key is None else column.entry(node.place.key),
        )
    yield from ((damage, column) for damage in items.damage)


def _list_cell(items: ListNode, limits: RowLimits) -> Cell | None:
    """None unless the elements are scalars of one type."""
    first = items.elements[0] if items.counted and not isinstance(items, MapNode) else None
    if not isinstance(first, ScalarNode):
        return None
    kind = kind_of(first.scalar, first.enum_type)
    if len(items.counted) > limits.values:
        return Cell(summarise(items), "text", is_cut=True)
    texts = []
    for node in items.elements:
        if not isinstance(node, ScalarNode) or (isinstance(items, OccurrenceList) and node.scalar is not first.scalar):
            return None
        if node.payload.size > limits.value_size:
            return Cell(summarise(node if len(items.counted) == 1 else items), "text", is_cut=True)
        texts.append(_text_of(node, limits))
    return Cell(texts, kind)


def _add_defaults(row: Row, column: Column, descriptor: Descriptor | None) -> None:
    for field, cell in _defaults(descriptor) if descriptor else ():
        row[column.field(field)] = cell


@functools.lru_cache(maxsize=1024)
def _defaults(descriptor: Descriptor) -> list[tuple[FieldInfo, Cell]]:
    return [
        (field, _cell(field.default, field.scalar, field)._replace(is_default=True))
        for field in layout_of(descriptor).declared
        if field.scalar and not field.has_presence and not field.is_repeated and descriptor.full_name != ANY_TYPE
    ]


def _cell(value: Any, scalar: ScalarType, field: FieldInfo) -> Cell:
    return Cell(value_text(value, scalar, field.enum_type), kind_of(scalar, field.enum_type))


def _from_runtime(descriptor: Descriptor, data: bytes, top: Column, limits: RowLimits) -> Row:
    parsed = message_factory.GetMessageClass(descriptor).FromString(data)
    size = len(parsed.SerializePartialToString())
    parsed.DiscardUnknownFields()
    if len(parsed.SerializePartialToString()) != size:
        raise _NeedsTheTree
    row: Row = {}
    pending: list[tuple[Message, Any, Column]] = [(parsed, descriptor, top)]

    def add(value: Any, field: FieldInfo, column: Column) -> None:
        if field.scalar:
            text, kind = text_of(value, field.scalar, field), kind_of(field.scalar, field.enum_type)
            caption = _caption(field, field.scalar, value) if limits.shows_meanings else ""
            row[column] = Cell(text, kind, caption=caption)
        else:
            pending.append((value, field.message_type, column))

    def text_of(value: Any, scalar: ScalarType, field: FieldInfo) -> str:
        if not scalar.is_packable:
            is_bad_text = isinstance(value, bytes) and scalar.name == "string"
            is_long = not is_bad_text and len(scalar.encode(value)) > limits.value_size
            is_image = limits.shows_meanings and isinstance(value, bytes) and image_format(value)
            if is_bad_text or is_long or is_image or catalogue.embedded_type_name(field.descriptor.full_name):
                raise _NeedsTheTree
        return value_text(value, scalar, field.enum_type)

    while pending:
        message, message_type, column = pending.pop()
        if message_type.full_name == ANY_TYPE or len(row) + len(pending) > limits.cells:
            raise _NeedsTheTree
        if limits.shows_meanings and message_type.full_name == TIMESTAMP:
            if not hasattr(message, "ToDatetime") or not (time := _time_cell(message)):
                raise _NeedsTheTree
            row[column] = time
            continue
        _add_defaults(row, column, message_type)
        by_number = layout_of(message_type).by_number
        for declared, value in message.ListFields():
            field = by_number[declared.number]
            inner = column.field(field)
            if not field.is_repeated:
                add(value, field, inner)
            elif field.is_map and field.message_type:
                for key in value:
                    if isinstance(key, bytes):
                        raise _NeedsTheTree
                    add(value[key], layout_of(field.message_type).by_number[2], inner.entry(key))
            elif not field.scalar:
                pending += [
                    (each, field.message_type, inner.child(Index.of(at), rank=at)) for at, each in enumerate(value)
                ]
            elif len(value) > limits.values:
                raise _NeedsTheTree
            else:
                texts = [text_of(each, field.scalar, field) for each in value]
                row[inner] = Cell(texts, kind_of(field.scalar, field.enum_type))
    return row
