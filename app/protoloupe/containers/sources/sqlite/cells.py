"""The cells of one column: reading them as entries, and updating those that changed in one transaction."""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Iterable, Iterator, MutableSequence
from operator import itemgetter
from pathlib import Path
from typing import Any, Final

from protoloupe import progress
from protoloupe.containers.compression.base import check_limit
from protoloupe.containers.protocols import Context
from protoloupe.containers.sources.entry_stream import EntryRun
from protoloupe.containers.sources.sqlite.columns import DatabaseColumn
from protoloupe.containers.sources.sqlite.database import Database, TextValue, quoted
from protoloupe.containers.sources.store import EntryEdit, Store
from protoloupe.errors import FileChangedError, FileError
from protoloupe.storage.files import open_file
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.storage.saving import write_file

_MAX_FETCHED: Final = 2048


class ColumnStore(Store):
    """A column of a database, and the keys of the rows whose cells were read."""

    def __init__(self, database: Database, column: DatabaseColumn) -> None:
        self.database, self.column = database, column
        self.opened_version = database.version()
        self.keys: MutableSequence[Any] = array("q") if column.table.has_rowid else []  # rowids, or tuples

    def move_to(self, path: Path) -> None:
        self.database = Database(path)

    def version(self) -> object:
        return self.database.version()

    def addresses(self) -> Iterable[bytes]:
        return [self.keys.tobytes() if isinstance(self.keys, array) else repr(self.keys).encode()]

    def read(self, connection: sqlite3.Connection, context: Context) -> Rope:
        return Rope.from_chunks(self._chunks(connection, context))

    def _chunks(self, connection: sqlite3.Connection, context: Context) -> Iterator[bytes]:
        column, table = self.column, self.column.table
        connection.text_factory = bytes if table.has_rowid else TextValue
        rows = connection.execute(
            f"SELECT {table.key_sql}, {quoted(column.name)} FROM {quoted(table.name)} "
            f"WHERE {column.has_bytes} ORDER BY {table.key_sql}"
        )
        key_of, size, count = itemgetter(0 if table.has_rowid else slice(-1)), 0, 1
        while fetched := rows.fetchmany(count):
            chunk = EntryRun.usual(len(self.keys), list(map(itemgetter(-1), fetched))).framed()
            self.keys.extend(map(key_of, fetched))
            size += len(chunk)
            check_limit("sqlite", size, context)
            progress.report("Reading the database")
            yield chunk
            count = min(4 * count, _MAX_FETCHED, count * CHUNK_SIZE // len(chunk) + 1)

    def bound_key(self, number: int) -> list[object]:
        """The key of an entry's row, as the parameters of a statement."""
        return [self.keys[number]] if self.column.table.has_rowid else list(map(_bound, self.keys[number]))

    def row_name(self, number: int) -> str:
        key = self.keys[number]
        if self.column.table.has_rowid:
            return f"rowid {key}"
        return ", ".join(map(_shown, key))

    def write(self, edits: Iterable[EntryEdit], *, overwrite: bool) -> list[str]:
        self._update(self.database, edits, overwrite)
        return []

    def write_copy(self, target: Path, edits: Iterable[EntryEdit], *, overwrite: bool) -> None:
        if pending := Database(target).pending_files():
            raise FileError(f"cannot replace {target}: it is in use, or was left with {pending[0].name}")
        copy = self.database.copied()
        self._update(copy, edits, overwrite)
        write_file(target, open_file(copy.path).data)

    def edited_bytes(self, edits: Iterable[EntryEdit]) -> Rope:
        copy = self.database.copied()
        self._update(copy, edits, overwrite=False)
        return Rope.from_chunks(open_file(copy.path).data.chunks("Copying"))

    def _update(self, database: Database, edits: Iterable[EntryEdit], overwrite: bool) -> None:
        table, name = self.column.table, quoted(self.column.name)
        row = " AND ".join(f"{quoted(each)} IS ?" for each in table.key)
        select = f"SELECT {name} FROM {quoted(table.name)} WHERE {row}"
        with database.writing() as connection:
            connection.text_factory = TextValue
            for number, old, new in edits:
                progress.report("Saving", number, len(self.keys))
                key = self.bound_key(number)
                found = connection.execute(select, key).fetchall()
                where = f"{self.column.title} of {self.row_name(number)}"
                if len(found) != 1:
                    raise FileError(f"cannot save {database.name}: another program deleted {where}; reload it")
                (now,) = found[0]
                if now == new:
                    continue
                if now != old and not overwrite:
                    raise FileChangedError(f"another program changed {where} since {database.name} was opened")
                assert new is not None  # no record of a database can be deleted
                value = _bound(TextValue(new)) if isinstance(now, TextValue) else new
                # OR ABORT, since a column's own ON CONFLICT REPLACE would delete another row.
                cast = "CAST(? AS TEXT)" if isinstance(now, TextValue) else "?"
                connection.execute(
                    f"UPDATE OR ABORT {quoted(table.name)} SET {name} = {cast} WHERE {row}", [value, *key]
                )
                if connection.execute(select, key).fetchall() != [(new,)]:
                    raise FileError(f"cannot save {database.name}: its own rules would store another value in {where}")


def _bound(value: object) -> object:
    """Text goes as a string where it can, so that SQLite gives it the database's encoding."""
    if not isinstance(value, TextValue):
        return value
    try:
        return value.decode()
    except UnicodeError:
        return bytes(value)


def _shown(value: object) -> str:
    if isinstance(value, TextValue):
        return value.decode(errors="replace")
    return value.hex() if isinstance(value, bytes) else str(value)
