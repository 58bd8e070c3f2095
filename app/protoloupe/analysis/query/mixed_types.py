"""SQL over a stream whose records have several types, as the requests and responses of a capture do.

The table has the fields of every type. A column is NULL in a record whose type lacks it.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protoloupe.analysis.query.shapes import fields_of, unique_names
from protoloupe.bulk.batches import Batch
from protoloupe.bulk.columns.reader import ColumnCells, ColumnReader, FieldColumn, offsets_of
from protoloupe.schema.fields import FieldInfo
from protoloupe.wire.kernel import ROW

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

FieldsByType = Mapping["Descriptor", Mapping[str, FieldInfo]]


class _Part(NamedTuple):
    """Some rows of a column, and their places among all."""

    cells: ColumnCells
    rows: NDArray[np.int64]


def fields_by_type(types: Sequence[Descriptor]) -> FieldsByType:
    """Each type's fields by their columns. Fields share one if they agree in name and type; else one is numbered."""
    columns: dict[tuple[object, ...], str] = {}
    found: dict[Descriptor, dict[str, FieldInfo]] = {}
    for descriptor in types:
        found[descriptor] = {}
        for name, field in fields_of(descriptor).items():
            key = (name, field.kind, field.is_repeated, field.has_presence, field.message_type, field.enum_type)
            if key not in columns:
                columns[key] = unique_names([name], columns.values())[0]
            found[descriptor][columns[key]] = field
    return found


class MixedReader:
    """A `ColumnReader` for batches that state the type of each row."""

    def __init__(self, columns: list[FieldColumn], fields: FieldsByType) -> None:
        self._columns = columns
        self._readers: dict[Descriptor | None, tuple[list[int], ColumnReader]] = {}
        for descriptor, own in fields.items():
            places = [at for at, column in enumerate(columns) if column.name in own]
            reader = ColumnReader([replace(columns[at], field=own[columns[at].name]) for at in places])
            self._readers[descriptor] = places, reader

    def read(self, batch: Batch) -> Iterator[tuple[Batch, ColumnCells]]:
        table = np.frombuffer(batch.rows, np.int64).reshape(-1, ROW)
        parts: list[list[_Part]] = [[] for _ in self._columns]
        is_sound = np.ones(batch.length, np.bool_)
        for descriptor, rows in _rows_by_type(batch).items():
            if descriptor not in self._readers:
                continue  # it has no schema, and so no fields
            places, reader = self._readers[descriptor]
            of_type = batch._replace(rows=array("q", table[rows].tobytes()), first=0, types=None)
            for piece, cells in reader.read(of_type):
                own = rows[piece.first : piece.first + piece.length]
                is_sound[own] = cells.present
                for at, child in zip(places, cells.children, strict=True):
                    parts[at].append(_Part(_copied(child), own))
        children = [_merged(column, each, batch.length) for column, each in zip(self._columns, parts, strict=True)]
        yield batch, ColumnCells(np.zeros(batch.length, np.uint64), is_sound, children)

    def presence(self, batch: Batch) -> NDArray[np.bool_]:
        """For each column and row, whether the row's type has that field."""
        has_field = np.zeros((len(self._columns), batch.length), np.bool_)
        for descriptor, rows in _rows_by_type(batch).items():
            if descriptor in self._readers:
                has_field[np.ix_(np.array(self._readers[descriptor][0], np.int64), rows)] = True
        return has_field


def _rows_by_type(batch: Batch) -> dict[Descriptor | None, NDArray[np.int64]]:
    if batch.types is None:
        return {batch.descriptor: np.arange(batch.length)}
    numbers = {descriptor: number for number, descriptor in enumerate(dict.fromkeys(batch.types))}
    by_row = np.fromiter(map(numbers.__getitem__, batch.types), np.int64)
    return {descriptor: np.flatnonzero(by_row == number) for descriptor, number in numbers.items()}


def _copied(cells: ColumnCells) -> ColumnCells:
    counts = None if cells.counts is None else cells.counts.copy()
    return ColumnCells(cells.values.copy(), cells.present.copy(), list(map(_copied, cells.children)), counts)


def _merged(column: FieldColumn, parts: Sequence[_Part], length: int) -> ColumnCells:
    """The cells of all rows. One that no part has is empty."""
    counts = None
    if column.field.is_repeated or column.is_opaque:
        counts = np.zeros(length, np.int64)
        for cells, rows in parts:
            assert cells.counts is not None
            counts[rows] = cells.counts
        starts = offsets_of(counts)
        parts, length = [_Part(cells, _element_rows(starts[rows], counts[rows])) for cells, rows in parts], starts[-1]
    values, present = np.zeros(length, np.uint64), np.zeros(length, np.bool_)
    for cells, rows in parts:
        values[rows], present[rows] = cells.values, cells.present
    children = [
        _merged(child, [_Part(cells.children[at], rows) for cells, rows in parts], length)
        for at, child in enumerate(column.children or ())
    ]
    return ColumnCells(values, present, children, counts)


def _element_rows(starts: NDArray[np.int32], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places of the elements of lists that start at these places."""
    return np.repeat(starts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum())
