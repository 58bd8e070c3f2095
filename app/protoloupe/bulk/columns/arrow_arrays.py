"""Cells as Arrow arrays: the type of each kind of field, and the conversion of its raw bits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import nanoarrow as na
import numpy as np
from numpy.typing import NDArray

from protoloupe.bulk.columns import column_kernel as kernel
from protoloupe.bulk.columns.reader import ColumnCells, FieldColumn, as_buffer, offsets_of
from protoloupe.schema.fields import FieldInfo

if TYPE_CHECKING:
    from google.protobuf.descriptor import EnumDescriptor

_TIMESTAMP: Final = "google.protobuf.Timestamp"
_NUMBER_TYPES: Final = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), "int32"),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), "int64"),
    **dict.fromkeys(("uint32", "fixed32"), "uint32"),
    **dict.fromkeys(("uint64", "fixed64"), "uint64"),
    "float": "float32",
    "double": "float64",
}
_MICROSECONDS: Final = 10**6
_MAX_SECONDS: Final = 9 * 10**12  # about as many as fit, in microseconds
_INFINITY: Final = np.iinfo(np.int64).max  # as DuckDB stores that time


class ArrayParts(NamedTuple):
    """An Arrow array's buffers, before they are joined to its type."""

    length: int
    buffers: Sequence[Any]
    children: Sequence[ArrayParts] = ()
    valid: NDArray[np.bool_] | None = None

    def array(self, schema: Any) -> Any:
        valid = None if self.valid is None or self.valid.all() else np.packbits(self.valid, bitorder="little")
        children = [child.array(schema.child(at)) for at, child in enumerate(self.children)]
        return na.c_array_from_buffers(
            schema, self.length, [valid, *self.buffers], children=children, validation_level="none", move=True
        )


def is_timestamp(field: FieldInfo) -> bool:
    found = field.message_type
    return bool(found and found.full_name == _TIMESTAMP and list(found.fields_by_number) == [1, 2])


def arrow_type(column: FieldColumn) -> Any:
    if column.field.is_map and column.children:
        key, value = map(arrow_type, column.children)
        return na.map_(na.Schema(key, nullable=False), value)
    return na.list_(element_type(column)) if column.field.is_repeated else element_type(column)


def element_type(column: FieldColumn) -> Any:
    kind = column.field.kind
    if column.children is not None:
        if is_timestamp(column.field):
            return na.timestamp("us")
        return na.struct({child.name: arrow_type(child) for child in column.children})
    if kind in _NUMBER_TYPES:
        return getattr(na, _NUMBER_TYPES[kind])()
    return na.bool_() if kind == "bool" else na.string() if kind in ("string", "enum") else na.binary()


def column_parts(column: FieldColumn, cells: ColumnCells, data: bytes) -> ArrayParts:
    """They share no memory with the cells."""
    elements, field = element_parts(column, cells, data), column.field
    if field.is_repeated:
        assert cells.counts is not None
        return list_parts(cells.counts, elements)
    present = cells.present
    if cells.counts is not None:  # a message as bytes: its parts lie one after another already
        offsets, joined = elements.buffers
        elements, present = ArrayParts(len(cells.counts), [offsets[offsets_of(cells.counts)], joined]), cells.counts > 0
    is_in_entry = field.descriptor.containing_type.GetOptions().map_entry
    return elements._replace(valid=present.copy()) if field.has_presence and not is_in_entry else elements


def list_parts(counts: NDArray[np.int64], elements: ArrayParts) -> ArrayParts:
    return ArrayParts(len(counts), [offsets_of(counts)], [elements])


def element_parts(column: FieldColumn, cells: ColumnCells, data: bytes) -> ArrayParts:
    field, values = column.field, cells.values
    if column.children is not None:
        if is_timestamp(field):
            return ArrayParts(len(values), [_microseconds(*(child.values for child in cells.children))])
        children = [column_parts(*pair, data) for pair in zip(column.children, cells.children, strict=True)]
        return ArrayParts(len(values), [], children)
    if field.enum_type:
        return _enum_names(field.enum_type, values.astype(np.int32))
    if field.kind == "bool":
        return ArrayParts(len(values), [np.packbits(values != 0, bitorder="little")])
    if field.kind in _NUMBER_TYPES:
        return ArrayParts(len(values), [_numbers(field.kind, values)])
    joined = joined_spans(data, values)
    return _as_text(joined) if field.kind == "string" else joined


def joined_spans(data: bytes, spans: NDArray[np.uint64]) -> ArrayParts:
    offsets = offsets_of(spans.astype(np.uint32))
    joined = np.empty(offsets[-1], np.uint8)
    kernel.join_spans(data, as_buffer(spans), as_buffer(joined))
    return ArrayParts(len(spans), [offsets, joined])


def is_utf8(strings: ArrayParts) -> bool:
    offsets, joined = strings.buffers
    if not len(joined) or joined.max() < 0x80:
        return True
    try:
        str(joined, "utf-8")
    except UnicodeDecodeError:
        return False
    return not np.any(joined[offsets[offsets < len(joined)]] >> 6 == 0b10)  # one starts within a character


def _as_text(strings: ArrayParts) -> ArrayParts:
    """SQL's text is UTF-8, so any other byte is spelled `\\xff`."""
    if is_utf8(strings):
        return strings
    bounds, joined = strings.buffers[0].tolist(), strings.buffers[1].tobytes()
    texts = [joined[bounds[at] : bounds[at + 1]].decode("utf-8", "backslashreplace") for at in range(strings.length)]
    return text_parts(texts)


def text_parts(texts: Sequence[str]) -> ArrayParts:
    return joined_spans(*_spans_of(texts))


def _spans_of(texts: Sequence[str]) -> tuple[bytes, NDArray[np.uint64]]:
    encoded = [text.encode("utf-8", "backslashreplace") for text in texts]
    sizes = np.array(list(map(len, encoded)), np.uint64)
    starts = offsets_of(sizes)[:-1].astype(np.uint64)
    return b"".join(encoded), (starts << int(kernel.SPAN_SHIFT) | sizes).astype(np.uint64)


def _numbers(kind: str, values: NDArray[np.uint64]) -> NDArray[Any]:
    wanted = np.dtype(_NUMBER_TYPES[kind])
    bits = values.astype(f"u{wanted.itemsize}")
    if kind in ("sint32", "sint64"):
        bits = bits >> 1 ^ -(bits & 1)
    return bits.view(wanted)


def _microseconds(raw_seconds: NDArray[np.uint64], raw_nanos: NDArray[np.uint64]) -> NDArray[np.int64]:
    seconds = raw_seconds.view(np.int64)
    times = seconds * _MICROSECONDS + raw_nanos.astype(np.int32) // 1000
    return np.where((seconds > _MAX_SECONDS) | (seconds < -_MAX_SECONDS), np.sign(seconds) * _INFINITY, times)


def _enum_names(enum: EnumDescriptor, numbers: NDArray[np.int32]) -> ArrayParts:
    """A number with no name is its digits."""
    known, names, spans = _enum_table(enum, ())
    places = np.searchsorted(known, numbers)
    if (unnamed := numbers[known.take(places, mode="clip") != numbers]).size:
        known, names, spans = _enum_table.__wrapped__(enum, tuple(np.unique(unnamed).tolist()))
        places = np.searchsorted(known, numbers)
    return joined_spans(names, spans[places])


@lru_cache(maxsize=1024)
def _enum_table(enum: EnumDescriptor, unnamed: tuple[int, ...]) -> tuple[NDArray[np.int32], bytes, NDArray[np.uint64]]:
    names = {number: str(number) for number in unnamed} | {each.number: each.name for each in list(enum.values)[::-1]}
    numbers = sorted(names)
    return np.array(numbers, np.int32), *_spans_of([names[number] for number in numbers])
