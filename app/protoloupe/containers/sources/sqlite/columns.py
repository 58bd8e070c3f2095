"""The columns of a database, and which of them hold protobuf."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from statistics import median_high
from typing import Final, NamedTuple
from urllib.parse import unquote

from protoloupe.containers.protocols import Context, Likeness
from protoloupe.containers.sources.sqlite.database import quoted
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_ROWID_NAMES: Final = ("rowid", "_rowid_", "oid")
_SAMPLED_CELLS: Final = 7
_COUNTED_CELLS: Final = 1000
_SEARCHED_ROWS: Final = 2000  # of a column that is declared to hold something else
_NAMED_COLUMNS: Final = 5


class TableShape(NamedTuple):
    """A table's name and columns, and what names one of its rows."""

    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]  # a name for the rowid, or the primary key
    has_rowid: bool

    @property
    def key_sql(self) -> str:
        return ", ".join(map(quoted, self.key))


class DatabaseColumn(NamedTuple):
    """One column of a table."""

    table: TableShape
    name: str
    may_hold_blobs: bool  # by its declared type

    @property
    def title(self) -> str:
        return f"{self.table.name}.{self.name}"

    @property
    def argument(self) -> str:
        """Its name in a list of layers, where a comma would end it."""
        return self.title.replace("%", "%25").replace(",", "%2C")

    @property
    def has_bytes(self) -> str:
        """In SQL, whether a cell can be a record. Any text or blob sorts after every number, and NULL gives NULL."""
        return f"+{quoted(self.name)} >= '' COLLATE BINARY"


def all_columns(connection: sqlite3.Connection) -> list[DatabaseColumn]:
    """Those of the ordinary tables. A view or a virtual table would run the database's own code."""
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT GLOB 'sqlite_*'"
    found = []
    for (name,) in connection.execute(listing).fetchall():
        declared = connection.execute("SELECT name, upper(type), pk FROM pragma_table_info(?)", (name,)).fetchall()
        if table := _shape(connection, name, declared):
            found += [DatabaseColumn(table, column, not kind or "BLOB" in kind) for column, kind, _ in declared]
    return found


def _shape(connection: sqlite3.Connection, name: str, declared: list[tuple[str, str, int]]) -> TableShape | None:
    """None where nothing names the rows."""
    names = tuple(column for column, _, _ in declared)
    for rowid in [each for each in _ROWID_NAMES if each not in map(str.lower, names)][:1]:
        with suppress(sqlite3.OperationalError):
            connection.execute(f"SELECT {rowid} FROM {quoted(name)} LIMIT 0")
            return TableShape(name, names, (rowid,), True)
    key = tuple(column for column, _, place in sorted(declared, key=lambda each: each[2]) if place)
    return TableShape(name, names, key, False) if key else None


def fitting(connection: sqlite3.Connection, every: Sequence[DatabaseColumn], context: Context) -> list[DatabaseColumn]:
    """Those that hold protobuf, best first. The measures are coarse, so that an edit leaves the order alone."""
    merits = {}
    for column in every:
        table, name = quoted(column.table.name), quoted(column.name)
        rows = table if column.may_hold_blobs else f"(SELECT {name} FROM {table} LIMIT {_SEARCHED_ROWS})"
        cells = f"FROM {rows} WHERE {column.has_bytes} AND length(CAST({name} AS BLOB)) LIMIT"
        connection.text_factory = bytes
        try:
            likeness = _likeness(connection.execute(f"SELECT {name} {cells} {_SAMPLED_CELLS}").fetchall(), context)
        finally:
            connection.text_factory = str
        if likeness >= Likeness.PLAUSIBLE:
            (count,) = connection.execute(f"SELECT count(*) FROM (SELECT 1 {cells} {_COUNTED_CELLS})").fetchone()
            merits[column] = likeness is Likeness.TYPED, likeness is Likeness.SURE or count >= _SAMPLED_CELLS, count
    return sorted(merits, key=merits.__getitem__, reverse=True)


def _likeness(cells: list[tuple[bytes]], context: Context) -> Likeness:
    """That of the middle cell, so that a few odd ones count for nothing either way."""
    found: list[Likeness] = []
    for (cell,) in cells if context.likeness else ():
        assert context.likeness
        found.append(context.likeness(Rope(cell), context))
        if 2 * sum(each < Likeness.PLAUSIBLE for each in found) > len(cells):
            return Likeness.NONE
    return median_high(found) if found else Likeness.NONE


def chosen(every: Sequence[DatabaseColumn], fitting: Sequence[DatabaseColumn], wanted: str) -> DatabaseColumn:
    """The column that the user named, as TABLE.COLUMN or by a table alone; else the best."""
    wanted = wanted.strip()
    if not wanted:
        found, problem = list(fitting), "no column that looks like protobuf data"
    else:
        spellings = {wanted, unquote(wanted)}
        folded = {each.lower() for each in spellings} | {wanted.lower().replace('"', "")}
        found = [each for each in every if each.title in spellings]
        found = found or [each for each in every if each.title.lower() in folded]
        found = found or [each for each in fitting if each.table.name.lower() in folded]
        problem = f"no column {wanted!r} in a table (a view cannot be opened)"
    if found:
        return found[0]
    likely = fitting or [each for each in every if each.may_hold_blobs] or every
    names = ", ".join(each.argument for each in likely[:_NAMED_COLUMNS])
    advice = f"; choose one with sqlite:TABLE.COLUMN, such as {names}" if names else ""
    raise FormatError(f"the SQLite database has {problem}{advice}")
