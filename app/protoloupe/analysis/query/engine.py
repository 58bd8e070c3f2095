"""One statement in a database of its own, which can reach nothing but `records` and a temporary folder.

DuckDB runs on other threads, while the caller's reports progress. So a query is cancelled as any other work is.
"""

from __future__ import annotations

import os
import re
import tempfile
import weakref
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Final, TypeVar

import duckdb
import nanoarrow as na

from protoloupe import progress
from protoloupe.analysis.query.arrow_stream import ArrowSource
from protoloupe.analysis.query.records import Projection, Records
from protoloupe.analysis.query.sql_text import SAFE_SETTINGS, TABLE, Mentions, mentions_in
from protoloupe.errors import FileError, LimitError, ProtoloupeError, QueryError

T = TypeVar("T")
Connection = duckdb.DuckDBPyConnection
Row = tuple[Any, ...]

_MEMORY_LIMIT: Final = "128MiB"  # past it, sorts, joins and groups spill to disk
_MAX_THREADS: Final = 4  # each has its own buffers, and more would only wait for the records
_POLL_SECONDS: Final = 0.02
_ROWS_IN_CHUNK: Final = 2048
_ERROR_KIND: Final = re.compile(r"\A[A-Za-z ]+ Error: ")
_ERROR_PLACE: Final = re.compile(r"\n+LINE \d+:.*", re.DOTALL)


class Query:
    """A checked statement over a list. Each way of reading its result runs it anew."""

    def __init__(self, records: Records, sql: str) -> None:
        """Raises QueryError for SQL that is malformed, does more than read, or names what is not there."""
        self.records, self.sql = records, sql
        mentions = mentions_in(sql)
        try:
            self._folder = tempfile.TemporaryDirectory(prefix="protoloupe-", ignore_cleanup_errors=True)
        except OSError as error:
            raise FileError(f"cannot make a temporary folder for the query: {error.strerror}") from error
        self.folder = Path(self._folder.name)
        self._database = _open_database(self.folder)
        weakref.finalize(self, _close, self._database, self._folder)
        try:
            self._bind(mentions)
        except QueryError:
            if mentions.has_star:
                raise
            self._bind(Mentions(mentions.chains, mentions.names, has_star=True))  # so that it can offer near names

    def _bind(self, mentions: Mentions) -> None:
        self._projection = Projection(self.records, mentions)

        def describe(connection: Connection) -> Generator[tuple[list[str], list[Any]]]:
            relation = connection.sql(self.sql)
            yield relation.columns, relation.types

        ((self.names, self.types),) = self.run(describe)

    def rows(self) -> Iterator[list[Row]]:
        """The result as Python values, some rows at a time."""

        def fetch(connection: Connection) -> Generator[list[Row]]:
            connection.execute(self.sql)
            while rows := connection.fetchmany(_ROWS_IN_CHUNK):
                yield rows

        return self.run(fetch)

    def arrays(self, select: str = "*") -> Iterator[Any]:
        """The result as Arrow arrays. `select` makes other columns from its own, which are `#1`, `#2`, ..."""

        def fetch(connection: Connection) -> Generator[Any]:
            relation = connection.sql(self.sql)
            with na.c_array_stream(relation if select == "*" else relation.project(select)) as stream:
                yield na.c_array([], stream.get_schema())  # so that an empty result has a type
                yield from stream

        return self.run(fetch)

    def run(self, work: Callable[[Connection], Generator[T]]) -> Iterator[T]:
        """What `work` gives, on a connection that has the table."""
        has_begun = False
        try:
            for each in _Run(self._database, self._projection, work).results():
                has_begun = has_begun or not _is_empty(each)
                yield each
        except _OutOfMemory:
            if has_begun:
                raise
            self._database.execute("RESET memory_limit")  # some work cannot spill, such as a list of all values
            yield from _Run(self._database, self._projection, work).results()


class _OutOfMemory(LimitError):
    pass


class _Run:
    """One run of a statement, on a thread of its own."""

    def __init__(self, database: Connection, projection: Projection, work: Callable[[Connection], Generator[Any]]):
        self._projection, self._work = projection, work
        self._connection = database.cursor()
        self._source = ArrowSource(projection.schema, self._arrays)
        self._done = self._total = 0
        self._is_stopped = False
        self._reader = ThreadPoolExecutor(1, "records")

    def results(self) -> Iterator[Any]:
        steps, thread = self._steps(), ThreadPoolExecutor(1, "query")
        step = thread.submit(next, steps, self)

        def stop() -> None:
            self._is_stopped = True
            while not step.done():
                self._connection.interrupt()
                wait([step], _POLL_SECONDS)
            thread.shutdown(wait=False)
            self._reader.shutdown(wait=False, cancel_futures=True)
            steps.close()
            self._connection.close()

        stop_once = weakref.finalize(self, stop)  # also at exit: DuckDB's threads must not call into Python after it
        try:
            while True:
                progress.report("Querying", self._done, self._total)
                if wait([step], _POLL_SECONDS).done:
                    if (result := step.result()) is self:
                        return
                    step = thread.submit(next, steps, self)
                    yield result
        finally:
            stop_once()

    def _steps(self) -> Generator[Any]:
        try:
            self._connection.register(TABLE, self._source)
            yield from self._work(self._connection)
        except (duckdb.Error, RuntimeError, OverflowError, ValueError) as error:
            raise self._source.error or _explained(error) from None

    def _arrays(self) -> Iterator[Any]:
        """The kernel reads one batch ahead, while DuckDB works on the last."""
        arrays = self._projection.arrays()

        def read() -> Any:
            with progress.watching(self._note_progress):
                return next(arrays, None)

        ahead = self._reader.submit(read)
        while (array := ahead.result()) is not None:
            ahead = self._reader.submit(read)
            yield array

    def _note_progress(self, activity: str, done: int, total: int) -> None:
        if self._is_stopped:
            raise progress.Interrupted(activity)
        self._done, self._total = done, total


def _is_empty(result: object) -> bool:
    return getattr(result, "length", None) == 0


def _open_database(folder: Path) -> Connection:
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    settings = {**SAFE_SETTINGS, "threads": threads, "memory_limit": _MEMORY_LIMIT, "temp_directory": str(folder)}
    database = duckdb.connect(config=settings)
    database.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET allowed_configs = ['memory_limit', 'max_memory'];"
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    return database


def _close(database: Connection, folder: tempfile.TemporaryDirectory[str]) -> None:
    database.close()
    folder.cleanup()


def _explained(error: Exception) -> ProtoloupeError:
    """DuckDB's message, on one line. An error from an Arrow stream is of no class of DuckDB's, but has its words."""
    text = str(error).partition("failed (")[2].partition("): ")[2] if isinstance(error, RuntimeError) else ""
    text = _ERROR_PLACE.sub("", text or str(error))
    message = " ".join(_ERROR_KIND.sub("", text).split())
    if isinstance(error, duckdb.OutOfMemoryException) or text.startswith("Out of Memory Error"):
        return _OutOfMemory(f"there is not enough memory for the query: {message.partition(' Possible solutions')[0]}")
    if isinstance(error, duckdb.IOException) or text.startswith("IO Error"):
        return FileError(f"cannot write the query's temporary files: {message}")
    return QueryError(
        f"bad SQL: {message}" if isinstance(error, duckdb.ProgrammingError) else f"the SQL failed: {message}"
    )
