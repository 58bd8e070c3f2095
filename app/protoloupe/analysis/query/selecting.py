"""Ready-made questions about a list: which elements meet a condition, and in what order.

Conditions and expressions are the user's SQL. Each call takes a list, or a `Records` that is kept between calls.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protoloupe.analysis.query.engine import Query, Row
from protoloupe.analysis.query.records import Projection, Records
from protoloupe.analysis.query.sql_text import TABLE, Mentions, expression, keeps_row_order, quote_name, spreads_rows
from protoloupe.analysis.query.untyped import with_numbers
from protoloupe.errors import QueryError
from protoloupe.tree.list_nodes import ListNode


class SortKey(NamedTuple):
    """An expression to sort by. NULL comes last either way."""

    expression: str
    is_descending: bool = False


def matching(
    items: ListNode | Records, condition: str, start: int = 0, stop: int | None = None
) -> Iterator[NDArray[np.int64]]:
    """The indexes of the elements that meet the condition, in ascending order, some at a time."""
    return row_order(_records(items, start, stop), condition)


def filtered(records: Records, condition: str) -> ListNode:
    """A view of the list with only the matches, numbered anew. It is for reading their values, not their paths."""
    view, counted, positions = copy(records.items), records.items.counted, array("q")
    for indexes in matching(records, condition):
        positions.extend(map(counted.__getitem__, indexes.tolist()))
    view.counted = positions
    return view


def row_order(
    items: ListNode | Records, condition: str | None = None, sort: Sequence[SortKey] = ()
) -> Iterator[NDArray[np.int64]]:
    """The indexes of the matches, sorted, with ties in the list's order. Unsorted, the first come before the end."""
    records = _records(items)
    query = select(records, quote_name(records.index_name), condition, order_terms(sort))
    for rows in query.arrays():
        if rows.length:
            column = rows.child(0)
            yield np.frombuffer(column.view().buffer(1), np.int64)[column.offset :][: column.length].copy()


def order_terms(sort: Sequence[SortKey]) -> list[str]:
    """The `order` for `select`."""
    return [expression(key.expression, "a sort key") + (" DESC" if key.is_descending else "") for key in sort]


def evaluate(
    items: ListNode | Records,
    expressions: Sequence[str],
    condition: str | None = None,
    start: int = 0,
    stop: int | None = None,
) -> Iterator[list[Row]]:
    """For each match in order, its index and then the value of each expression."""
    records = _records(items, start, stop)
    columns = [quote_name(records.index_name), *(expression(each, "an expression") for each in expressions)]
    query = select(records, ", ".join(columns), condition)
    if len(query.names) != len(columns) or spreads_rows(query.sql):
        raise QueryError("an expression must give exactly one value for each element")
    return query.rows()


def column_names(items: ListNode | Records) -> list[tuple[str, ...]]:
    """For completion: each column, and each field that dots can reach in one. `quote_name` spells a part in SQL."""
    found: list[tuple[str, ...]] = []

    def add(struct: Any, path: tuple[str, ...]) -> None:
        for child in struct.children:
            found.append((*path, child.name))
            if child.format == "+s":
                add(child, found[-1])

    add(Projection(_records(items), Mentions(has_star=True)).schema, ())
    return found


def select(records: Records, columns: str, condition: str | None, order: Sequence[str] = ()) -> Query:
    """The columns of the matches: by `order`, and then in the list's own."""
    sql = f"SELECT {columns} FROM {TABLE}{_where(condition)}"
    if order or not keeps_row_order(sql):
        sql += f" ORDER BY {', '.join([*order, quote_name(records.index_name)])}"
    return Query(records, with_numbers(sql, records.items))


def _where(condition: str | None) -> str:
    return "" if condition is None else f" WHERE {expression(condition)}"


def _records(items: ListNode | Records, start: int = 0, stop: int | None = None) -> Records:
    return items if isinstance(items, Records) else Records(items, start, stop)
