"""The public result of `Document.query`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from protoloupe.analysis.query.engine import Query


class QueryResult:
    """The rows of a query, over the document as it was when asked. Each reading runs the query again.

    It iterates as tuples. pandas, Polars and pyarrow take it as an Arrow stream.
    """

    def __init__(self, _query: Query) -> None:
        self._query = _query

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns, in order."""
        return tuple(self._query.names)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for rows in self._query.rows():
            yield from rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        """The whole result is made first, so that a failure is one of this package's errors."""
        from nanoarrow.c_array_stream import CArrayStream

        arrays = list(self._query.arrays())
        return CArrayStream.from_c_arrays(arrays, arrays[0].schema, validate=False).__arrow_c_stream__()
