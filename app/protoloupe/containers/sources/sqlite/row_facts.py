"""The other columns of each record's row, as facts. They are read when they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Final

from protoloupe import progress
from protoloupe.containers.facts import FactColumn, FactKind, FactValue
from protoloupe.containers.sources.sqlite.cells import ColumnStore
from protoloupe.containers.sources.sqlite.database import TextValue, quoted
from protoloupe.errors import FileError
from protoloupe.lazy import cached

_PAGE: Final = 128  # rows that are read at once for display
_KEPT_PAGES: Final = 64
_LONGEST_BLOB: Final = 64  # that is spelled in hex
_LABEL_FACTS: Final = 3
_LONGEST_IN_LABEL: Final = 24


def row_facts(store: ColumnStore) -> dict[str, FactColumn]:
    table = store.column.table
    facts = {"_rowid": FactColumn(FactKind.INTEGER, store.keys)} if table.has_rowid else {}
    for name in table.columns:
        if name != store.column.name:
            fact = f"_{name.lower()}"
            while fact in facts:
                fact += "_"
            facts[fact] = _OtherColumn(store, name)
    return facts


def row_label(store: ColumnStore, facts: Mapping[str, FactColumn]) -> Callable[[int], str]:
    """The row's key, and the first few of its short values."""
    table = store.column.table
    others = [each for each in facts.values() if isinstance(each, _OtherColumn) and each.name not in table.key]

    def label(number: int) -> str:
        texts = ((each.name, each.text_at(number)) for each in others[: 2 * _LABEL_FACTS])
        key = str(store.keys[number])
        short = (
            f"{name} {text}"
            for name, text in texts
            if 0 < len(text) <= _LONGEST_IN_LABEL and not (text == key and name.lower().endswith(("id", "pk")))
        )
        return ", ".join([store.row_name(number), *islice(short, _LABEL_FACTS)])

    return label


class _OtherColumn(FactColumn):
    def __init__(self, store: ColumnStore, name: str) -> None:
        self._store, self.name = store, name
        self._pages: dict[int, list[FactValue]] = {}

    @property
    def kind(self) -> FactKind:
        return self._stored_kind

    @cached
    def _stored_kind(self) -> FactKind:
        """SQLite lets any column hold anything, so its values decide."""
        column = self._store.column
        sql = f"SELECT DISTINCT typeof({quoted(self.name)}) FROM {quoted(column.table.name)} WHERE {column.has_bytes}"
        with self._store.database.reading() as connection:
            types = {name for (name,) in connection.execute(sql)} - {"null"}
        if types == {"integer"}:
            return FactKind.INTEGER
        return FactKind.REAL if types and types <= {"integer", "real"} else FactKind.TEXT

    def values_at(self, indexes: Sequence[int]) -> list[FactValue]:
        if not indexes:
            return []
        first = min(indexes)
        values = self._read(first, max(indexes) + 1, is_patient=True)
        chosen = [values[index - first] for index in indexes]
        if self.kind is FactKind.TEXT:
            return chosen
        numbers = int if self.kind is FactKind.INTEGER else int | float  # the database may have changed since
        return [each if isinstance(each, numbers) else None for each in chosen]

    def text_at(self, index: int) -> str:
        page, place = divmod(index, _PAGE)
        values = self._pages.get(page)
        if values is None:
            with suppress(FileError), progress.watching(None):
                values = self._read(page * _PAGE, (page + 1) * _PAGE, is_patient=False)
                self._pages = {**(self._pages if len(self._pages) < _KEPT_PAGES else {}), page: values}
        return "" if values is None or values[place] is None else str(values[place])

    def _read(self, start: int, stop: int, *, is_patient: bool) -> list[FactValue]:
        table, name = self._store.column.table, quoted(self.name)
        keys = self._store.keys[start:stop]
        value = (
            f"CASE WHEN typeof({name}) <> 'blob' THEN {name} WHEN length({name}) <= {_LONGEST_BLOB} "
            f"THEN lower(hex({name})) ELSE length({name}) || ' bytes' END"
        )
        marks = ", ".join("?" * len(table.key))
        within = f"({table.key_sql}) BETWEEN ({marks}) AND ({marks})"
        sql = f"SELECT {table.key_sql}, {value} FROM {quoted(table.name)} WHERE {within}"
        with self._store.database.reading(is_patient=is_patient) as connection:
            connection.text_factory = TextValue
            rows = connection.execute(
                sql, [*self._store.bound_key(start), *self._store.bound_key(start + len(keys) - 1)]
            )
            found = dict(rows) if table.has_rowid else {row[:-1]: row[-1] for row in rows}
        return [each.decode(errors="replace") if isinstance(each, TextValue) else each for each in map(found.get, keys)]
