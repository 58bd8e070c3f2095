"""What the window asks of a table through SQL: counts, numbers to plot, names to complete, and a user's own query."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protoloupe.analysis.query.engine import Query
from protoloupe.analysis.query.outputs import is_number, text_rows
from protoloupe.analysis.query.selecting import column_names, select
from protoloupe.analysis.query.sql_text import quote_name, quote_text, spelled_name, with_column
from protoloupe.analysis.table.cells import Column
from protoloupe.analysis.table.column_sql import column_sql
from protoloupe.analysis.table.shown_rows import ShownRows
from protoloupe.analysis.table.table import Table
from protoloupe.errors import QueryError

MAX_VALUES_COUNTED: Final = 1000
MAX_RESULT_CELLS: Final = 500_000
_MAX_TEXT: Final = 1000
_BINS: Final = 40
_LARGEST_DRAWN: Final = 1e30  # Qt's coordinates overflow not far above
_SMALLEST_DRAWN: Final = 1e-100  # the scale of an axis overflows where its whole range is far below

Floats = NDArray[np.float64]


class ValueCount(NamedTuple):
    """One value of a column, and how many rows have it."""

    text: str | None  # None where it is absent
    rows: int
    condition: str | None  # that picks those rows. None where the value is too long to spell


class Counts(NamedTuple):
    """The most frequent values of a column."""

    values: list[ValueCount]
    distinct: int
    rows: int


class Numbers(NamedTuple):
    """A column's values as numbers. Times are seconds since 1970."""

    values: Floats
    are_times: bool


class Result(NamedTuple):
    """The first rows of a query's result, as text."""

    names: list[str]
    are_numbers: list[bool]
    rows: list[tuple[str | None, ...]]
    indexes: list[int | None] | None  # each row's record, where the rows are records
    is_cut: bool


def count_values(table: Table, condition: str | None, column: Column) -> Counts:
    value = column_sql(table.records, column)
    found = select(table.records, value, condition)
    kind = found.types[0]
    sql = (
        f"SELECT v, CAST(v AS VARCHAR), count(*) AS n, count(*) OVER (), sum(count(*)) OVER () "
        f"FROM ({found.sql}) AS found(v) GROUP BY v ORDER BY n DESC, v LIMIT {MAX_VALUES_COUNTED}"
    )
    rows = list(text_rows(Query(table.records, sql), _MAX_TEXT))
    values = [ValueCount(text, int(count), _equals(value, kind, literal)) for text, literal, count, _, _ in rows]
    return Counts(values, *map(int, rows[0][-2:] if rows else (0, 0)))


def same_value_condition(table: Table, index: int, column: Column) -> str:
    """The condition that picks the rows with this row's value in a column."""
    found = count_values(table, f"{quote_name(table.records.index_name)} = {index}", column).values
    if not found or not found[0].condition:
        raise QueryError("this value is damaged, or too long to filter by")
    return found[0].condition


def _equals(value: str, kind: Any, literal: str | None) -> str | None:
    if literal is None:
        return f"{value} IS NULL"
    if len(literal) >= _MAX_TEXT or not literal.isprintable():
        return None
    if kind.id in ("list", "struct", "map"):
        return f"CAST({value} AS VARCHAR) = {quote_text(literal)}"
    # In quotes, a float is read as the column's own type, and so is equal to itself.
    is_bare = kind.id == "boolean" or (is_number(kind) and kind.id not in ("float", "double"))
    return f"{value} = {literal if is_bare else quote_text(literal)}"


def points(shown: ShownRows, columns: Sequence[Column]) -> tuple[NDArray[np.int64], list[Numbers]]:
    """The finite numbers of some columns in the shown rows, and the index of each one's record.

    A list gives each of its numbers.
    """
    records = shown.table.records
    values = [column_sql(records, column) for column in columns]
    kinds = select(records, ", ".join(values), None).types
    terms, are_times = [f"CAST({quote_name(records.index_name)} AS DOUBLE)"], []
    for column, value, kind in zip(columns, values, kinds, strict=True):
        if kind.id == "list":
            value, kind = f"unnest({value})", kind.children[0][1]
        are_times.append(kind.id == "timestamp")
        if not (is_number(kind) or kind.id in ("timestamp", "boolean")):
            raise QueryError(
                f"the column {column.path or 'value'} holds no numbers or times: count it by value instead"
            )
        terms.append(f"epoch({value})" if are_times[-1] else f"CAST({value} AS DOUBLE)")
    query = select(records, ", ".join(terms), shown.arrangement.condition)
    filled = ", ".join(f"coalesce(#{at}, 'nan')" for at in range(1, len(terms) + 1))
    chunks = [[_floats(each) for each in array.children] for array in query.arrays(filled) if array.length]
    found = np.concatenate(chunks, axis=1) if chunks else np.empty((len(terms), 0))
    found = found[:, (np.abs(found) < _LARGEST_DRAWN).all(axis=0)]
    found[np.abs(found) < _SMALLEST_DRAWN] = 0
    return found[0].astype(np.int64), list(map(Numbers, found[1:], are_times))


def _floats(array: Any) -> Floats:
    return np.frombuffer(array.view().buffer(1), np.float64)[array.offset :][: array.length].copy()


def histogram(values: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Counts and the edges between them. Whole numbers get bins of whole widths, so that none is favoured."""
    low, high = values.min(), values.max()
    if (values == np.floor(values)).all() and max(-low, high) < 2**52:
        width = np.ceil((high - low + 1) / _BINS)
        return np.histogram(values, np.arange(low - 0.5, high + width, width))
    margin = 0 if high - low > abs(high) * 1e-9 else max(abs(high) * 1e-3, 0.5)
    return np.histogram(values, np.linspace(low - margin, high + margin, _BINS + 1))


def field_names(table: Table, columns: Sequence[Column]) -> list[str]:
    """To complete in SQL: the table's columns first, then all that dots can reach."""
    names: list[str] = []
    for column in columns:
        with suppress(QueryError):
            names.append(column_sql(table.records, column))
    names += [".".join(map(spelled_name, path)) for path in column_names(table.records)]
    return list(dict.fromkeys(names))


def run_query(table: Table, sql: str) -> Result:
    """A plain SELECT from the records also fetches their indexes, unseen, so that its rows lead back to them."""
    records = table.records
    query = Query(records, sql)
    names, are_numbers = query.names, list(map(is_number, query.types))
    if records.index_name not in names and (wider := with_column(sql, records.index_name)):
        with suppress(QueryError):  # as with an aggregate, whose rows are no records
            query = Query(records, wider)
    limit = max(MAX_RESULT_CELLS // len(names), 1)
    rows = list(islice(text_rows(query, _MAX_TEXT), limit + 1))
    indexes = None
    if records.index_name in query.names:
        texts = (row[query.names.index(records.index_name)] or "" for row in rows)
        indexes = [int(text) if text.isdecimal() and int(text) < table.count else None for text in texts]
    return Result(names, are_numbers, rows[:limit], indexes, len(rows) > limit)
