"""Which of a table's rows are shown, and in what order. SQL is imported only once there is a filter or a sort."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protoloupe.analysis.table.cells import Column
from protoloupe.analysis.table.export import EXPORTERS
from protoloupe.analysis.table.table import Table

if TYPE_CHECKING:
    from protoloupe.analysis.query.selecting import SortKey

PARQUET = "parquet"


class Arrangement(NamedTuple):
    """A filter and a sort. The default shows every row in the list's own order."""

    condition: str | None = None
    sort: Column | None = None
    is_descending: bool = False

    @property
    def is_plain(self) -> bool:
        return self.condition is None and self.sort is None

    def sort_keys(self, table: Table) -> list[SortKey]:
        from protoloupe.analysis.query.selecting import SortKey
        from protoloupe.analysis.table.column_sql import column_sql

        return [SortKey(column_sql(table.records, self.sort), self.is_descending)] if self.sort else []


class ShownRows:
    """A table of one snapshot under an arrangement. A row counts what is shown, and an index the list's elements."""

    def __init__(
        self,
        table: Table,
        arrangement: Arrangement | None = None,
        order: NDArray[np.int64] | None = None,
        is_complete: bool = True,
    ) -> None:
        self.table, self.arrangement, self._order = table, arrangement or Arrangement(), order
        self.is_complete = is_complete  # False for the first matches, while the rest are still sought
        self.count = table.count if order is None else len(order)

    def index_at(self, row: int) -> int:
        return row if self._order is None else int(self._order[row])

    def row_of(self, index: int) -> int | None:
        """None where the filter hides it."""
        if self._order is None:
            return index if index < self.count else None
        rows = np.flatnonzero(self._order == index)
        return int(rows[0]) if rows.size else None

    def indexes(self, spans: Sequence[range] | None = None) -> NDArray[np.int64]:
        """Those of the rows in these spans, or of all shown rows: each once, in the order shown."""
        is_taken = np.full(self.count, spans is None)
        for span in spans or ():
            is_taken[span.start : span.stop] = True
        return np.flatnonzero(is_taken) if self._order is None else self._order[is_taken]

    def exported(self, form: str) -> Iterator[bytes]:
        if form != PARQUET:
            is_sorted = self.arrangement.sort is not None
            return EXPORTERS[form](
                self.table if self._order is None else self.table.part(self._order.tolist(), is_sorted)
            )
        from protoloupe.analysis.query.outputs import to_parquet
        from protoloupe.analysis.query.selecting import order_terms, select

        order = order_terms(self.arrangement.sort_keys(self.table))
        return to_parquet(select(self.table.records, "*", self.arrangement.condition, order))


def arrange(table: Table, arrangement: Arrangement, on_first: Callable[[ShownRows], object] | None = None) -> ShownRows:
    """`on_first` gets the first matches of an unsorted filter as soon as there are any."""
    if arrangement.is_plain:
        return ShownRows(table)
    from protoloupe.analysis.query.selecting import row_order

    chunks: list[NDArray[np.int64]] = []
    for chunk in row_order(table.records, arrangement.condition, arrangement.sort_keys(table)):
        if on_first and not chunks and not arrangement.sort:
            on_first(ShownRows(table, arrangement, chunk, is_complete=False))
        chunks.append(chunk)
    order = np.concatenate(chunks) if chunks else np.empty(0, np.int64)
    if arrangement.condition is None and len(order) < table.count:  # SQL skips damaged rows, but a sort hides nothing
        order = np.concatenate([order, np.setdiff1d(np.arange(table.count), order)])
    return ShownRows(table, arrangement, order)
