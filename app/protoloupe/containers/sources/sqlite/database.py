"""Connections to an SQLite database. Reading changes neither the database nor its side files."""

from __future__ import annotations

import os
import re
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final, TypeVar

from protoloupe import progress
from protoloupe.errors import FileChangedError, FileError, FormatError
from protoloupe.storage.files import FileIdentity
from protoloupe.storage.rope import Rope

T = TypeVar("T")

PATIENCE_SECONDS = 2.0  # for another program's lock
_SIDE_FILES: Final = ("-wal", "-journal")
_READ_ATTEMPTS: Final = 3
_WAL_VERSION: Final = slice(18, 19)
_STEPS_PER_REPORT: Final = 50_000
_COLLATION: Final = re.compile(r"""(?i)\bcollate\s+["'`\[]?(\w+)""")
_BUILT_IN_COLLATIONS: Final = {"binary", "nocase", "rtrim"}


class TextValue(bytes):
    """The UTF-8 of a TEXT value, which need not be valid."""

    __slots__ = ()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    """A database on the disk."""

    def __init__(self, path: Path, name: str = "") -> None:
        self.path = Path(os.path.realpath(path))  # the side files lie beside the real one
        self.name = name or path.name
        self._copy: Database | None = None  # with the side files taken in, where reading them would change them
        self._is_private = False

    @staticmethod
    def temporary(name: str = "the database") -> Database:
        """A place for one, which is removed when nothing refers to it."""
        folder = tempfile.mkdtemp(prefix="protoloupe-")
        database = Database(Path(folder, "copy.db"), name)
        database._is_private = True
        weakref.finalize(database, shutil.rmtree, folder, ignore_errors=True)
        return database

    @staticmethod
    def holding(data: Rope) -> Database:
        database = Database.temporary()
        with database._explained("read"), database.path.open("wb") as file:
            file.writelines(data.chunks("Copying"))
        return database

    def side_file(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)

    def pending_files(self) -> list[Path]:
        """The side files that hold something."""
        paths = map(self.side_file, _SIDE_FILES)
        return [path for path in paths if (identity := FileIdentity.at(path)) and identity.size]

    def version(self) -> object:
        return [FileIdentity.at(path) for path in (self.path, *self.pending_files())]

    def while_unchanged(self, read: Callable[[], T]) -> T:
        """A database at rest is read with no lock, so the reading is done again if a writer came meanwhile."""
        for _ in range(_READ_ATTEMPTS):
            before, is_locked = self.version(), not self._is_at_rest()
            try:
                result = read()
            except FormatError:
                if self.version() == before:
                    raise
            else:
                if is_locked or self.version() == before:
                    return result
        raise FileChangedError(f"cannot open {self.name}: another program keeps changing it")

    @contextmanager
    def reading(self, *, is_patient: bool = True) -> Iterator[sqlite3.Connection]:
        """A connection that sees one version throughout."""
        with (
            self._explained("read"),
            closing(self._reader(PATIENCE_SECONDS if is_patient else 0)) as connection,
            _cancellable(connection),
        ):
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is committed at the end and rolled back on any error."""
        with self._explained("save"):
            if not (os.access(self.path, os.W_OK) or not self.path.exists()) or not self.path.stat().st_mode & 0o222:
                raise FileError(f"cannot save {self.name}: the database is read-only")
            with closing(self._connect("mode=rw", PATIENCE_SECONDS, "BEGIN IMMEDIATE")) as connection:
                compared = _stand_in_collations(connection)
                yield connection
                if compared:
                    raise FileError(f"cannot save {self.name}: only its own program has the collation {compared.pop()}")
                connection.execute("COMMIT")
        self._copy = None

    def copied(self) -> Database:
        """A temporary copy of all of it, with whatever is only in its write-ahead log."""

        def copy() -> Database:
            other = Database.temporary(self.name)
            with self.reading() as connection, closing(sqlite3.connect(other.path)) as target:
                connection.backup(
                    target, pages=1024, progress=lambda _, left, every: progress.report("Copying", every - left, every)
                )
            return other

        return self.while_unchanged(copy)

    def _is_at_rest(self) -> bool:
        """Whether it is in WAL mode with no log. Even a reader would then make side files."""
        if self.side_file("-wal").exists() or self.side_file("-journal").exists():
            return False
        with self._explained("read"), self.path.open("rb") as file:
            return file.read(_WAL_VERSION.stop)[_WAL_VERSION] == b"\2"

    def _reader(self, patience: float) -> sqlite3.Connection:
        if self._copy:
            return self._copy._reader(patience)
        if self._is_private:
            how = "mode=rw"
        elif self._is_at_rest():
            how = "immutable=1"
        elif self.side_file("-wal").exists() and not self.side_file("-shm").exists():
            return self._take_copy()._reader(patience)
        else:
            how = "mode=ro&readonly_shm=1"
        try:
            connection = self._connect(how, patience, "BEGIN")
        except sqlite3.OperationalError as error:
            # What a killed writer left can be read only by recovering it, which a copy may do.
            if self._is_private or _code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise
            return self._take_copy()._reader(patience)
        _stand_in_collations(connection)
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _take_copy(self) -> Database:
        before, copy = self.version(), Database.temporary(self.name)
        for path in (self.path, *self.pending_files()):
            with path.open("rb") as source, copy.side_file(path.name.removeprefix(self.path.name)).open("wb") as target:
                while chunk := source.read(1 << 20):
                    progress.report("Copying")
                    target.write(chunk)
        if self.version() != before:  # only a writer that shares no index does so
            raise FileError(f"cannot read {self.name}: another program has the database locked")
        self._copy = copy
        return copy

    def _connect(self, how: str, patience: float, begin: str) -> sqlite3.Connection:
        connection = sqlite3.connect(f"{self.path.as_uri()}?{how}", timeout=patience, isolation_level=None, uri=True)
        try:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute(begin)
            connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FileError(f"cannot {verb} {self.name}: {error.strerror}") from error
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged text
            raise FileError(f"cannot {verb} {self.name}: the database is damaged") from error
        except sqlite3.Error as error:
            code = _code(error)
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                cause = "another program has the database locked; try again when it has finished, or close it"
            elif code == sqlite3.SQLITE_READONLY or (code == sqlite3.SQLITE_CANTOPEN and verb == "save"):
                cause = "the database or its folder is read-only"
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                cause = f"the database is damaged or encrypted (SQLite says: {error})"
            else:
                cause = f"SQLite says: {error}"
            raise FileError(f"cannot {verb} {self.name}: {cause}") from error


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _stand_in_collations(connection: sqlite3.Connection) -> set[str]:
    """SQLite opens no table whose collation it lacks, though it may not use it. Gives those that come to be used."""
    used: set[str] = set()
    definitions = connection.execute("SELECT CAST(sql AS BLOB) FROM sqlite_master WHERE sql LIKE '%collate%'")
    text = b" ".join(row[0] for row in definitions).replace(b"\0", b"").decode("ascii", "replace")
    for name in {name.lower() for name in _COLLATION.findall(text)} - _BUILT_IN_COLLATIONS:

        def compare(one: str, other: str, name: str = name) -> int:
            used.add(name)
            return (one > other) - (one < other)

        with suppress(sqlite3.Error):
            connection.create_collation(name, compare)
    return used


@contextmanager
def _cancellable(connection: sqlite3.Connection) -> Iterator[None]:
    """An exception cannot pass through SQLite, so it is kept and raised again."""
    stops: list[BaseException] = []

    def report() -> int:
        try:
            progress.report("Reading the database")
        except BaseException as stop:
            stops.append(stop)
        return len(stops)

    connection.set_progress_handler(report, _STEPS_PER_REPORT)
    try:
        yield
    except sqlite3.OperationalError:
        if not stops:
            raise
    if stops:
        raise stops[0]
