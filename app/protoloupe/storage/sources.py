"""Read-only runs of bytes that ropes are made from: memory, a temporary spool, or a file.

Files are read through a small window cache and never mapped: a mapped file that another program cuts short
kills the process, and Windows cannot replace one.
"""

import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Final, Protocol

from protoloupe.errors import FileChangedError, FileError

MEMORY_LIMIT: Final = 64 << 20
_WINDOW: Final = 16 << 10
_CACHED_WINDOWS: Final = 256


class Source(Protocol):
    """A read-only run of bytes, which ropes point into."""

    size: int

    def read(self, start: int, end: int) -> bytes:
        """Exactly the bytes in this range. Safe to call from any thread."""


class MemorySource:
    """A source whose bytes are in memory."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)

    def read(self, start: int, end: int) -> bytes:
        return self._data[start:end]


class CopiedSource:
    """Another source's bytes under a new identity, so that a copy can be told from its original."""

    def __init__(self, source: Source) -> None:
        self.original = underlying(source)
        self.size = source.size

    def read(self, start: int, end: int) -> bytes:
        return self.original.read(start, end)


def underlying(source: Source) -> Source:
    return source.original if isinstance(source, CopiedSource) else source


class FileSource:
    """A source that reads an open file, which it owns, through a cache of windows."""

    def __init__(self, file: IO[bytes], size: int, name: str) -> None:
        self.file = file
        self.size = size
        self._name = name
        self._lock = threading.Lock()
        self._windows: dict[int, bytes] = {}

    def read(self, start: int, end: int) -> bytes:
        within = start % _WINDOW
        window_start = start - within
        with self._lock:
            if end > window_start + _WINDOW:
                return self._read_exactly(start, end)
            window = self._windows.pop(window_start, None)
            if window is None:
                window = self._read_exactly(window_start, min(window_start + _WINDOW, self.size))
                if len(self._windows) >= _CACHED_WINDOWS:
                    del self._windows[next(iter(self._windows))]
            self._windows[window_start] = window
        return window[within : within + end - start]

    def _read_exactly(self, start: int, end: int) -> bytes:
        try:
            self.file.seek(start)
            data = self.file.read(end - start)
        except (OSError, ValueError) as error:
            raise FileError(f"cannot read {self._name}: {getattr(error, 'strerror', error)}") from error
        if len(data) < end - start:
            raise FileChangedError(f"another program cut {self._name} short while it was open")
        return data

    def close(self) -> None:
        with self._lock:
            self.file.close()

    def __del__(self) -> None:
        with suppress(OSError):  # a full disk, which the write has reported
            self.file.close()


class Spool:
    """Chunks collected in memory, or in an anonymous temporary file once they pass the limit."""

    def __init__(self, memory_limit: int = MEMORY_LIMIT // 4) -> None:
        self._limit = memory_limit
        file = tempfile.SpooledTemporaryFile(memory_limit)  # noqa: SIM115 (the source owns it)
        self._source = FileSource(file, 0, "a temporary file")

    def write(self, chunk: bytes) -> None:
        try:
            self._source.size += self._source.file.write(chunk)
        except OSError as error:
            raise temporary_file_error(error) from error

    def finish(self) -> Source:
        source = self._source
        try:
            source.file.seek(0)
        except OSError as error:
            raise temporary_file_error(error) from error
        return source if source.size > self._limit else MemorySource(source.file.read())


def spool(chunks: Iterable[bytes], memory_limit: int = MEMORY_LIMIT // 4) -> Source:
    collected = Spool(memory_limit)
    try:
        for chunk in chunks:
            collected.write(chunk)
    except OSError as error:  # the chunks may come from a temporary file too
        raise temporary_file_error(error) from error
    return collected.finish()


def temporary_file_error(error: OSError) -> FileError:
    return FileError(f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}")
