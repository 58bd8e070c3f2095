"""Opening a user's file, and noticing when another program changes it.

A small file is held as a private copy, so whether it changed is settled by comparing bytes. A large one is read where
it lies, so any sign of a write to it means that the bytes not yet read are gone. A new mode, owner, link or extended
attribute is no such sign.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Final, NamedTuple

from protoloupe.errors import FileChangedError, FileError
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.storage.sources import MEMORY_LIMIT, FileSource, spool

CAN_REPLACE_OPEN_FILES = os.name != "nt"
DELETED: Final = "was deleted or moved"
CHANGED: Final = "was changed by another program"
_READ_ATTEMPTS: Final = 3
_CHECKSUM_LIMIT: Final = 128 << 20  # reading more would be felt on opening


class FileIdentity(NamedTuple):
    """What tells one version of a file from another without reading it."""

    device: int
    inode: int
    size: int
    modified_ns: int

    @staticmethod
    def of(status: os.stat_result) -> FileIdentity:
        return FileIdentity(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)

    @staticmethod
    def at(path: Path) -> FileIdentity | None:
        try:
            return FileIdentity.of(path.stat())
        except (OSError, ValueError):
            return None


NO_VERSION: Final = FileIdentity(0, 0, 0, 0)  # of a copy from a journal, which is compared with its file by its bytes


class LargeFile(FileSource):
    """A user's file, read where it lies. A read fails once the file is rewritten, but not when it only grows."""

    def __init__(self, file: IO[bytes], path: Path, status: os.stat_result, *, is_growing: bool = False) -> None:
        super().__init__(file, status.st_size, path.name)
        self.path = path
        self.status = status
        self.is_private = False
        self._attributes = self._read_attributes(status)
        self._checksum = self._read_checksum() if self.size <= _CHECKSUM_LIMIT and not is_growing else None
        self._judged_ns, self._is_rewritten = status.st_ctime_ns, False

    def is_intact(self) -> bool:
        with self._lock:
            return self.is_private or (not self.file.closed and self._is_as_opened(os.fstat(self.file.fileno())))

    def check(self) -> None:
        if not self.is_intact():
            raise self._gone()

    def make_private(self) -> None:
        """Carry on from a temporary copy, and let go of the file."""
        if not self.is_private:
            copy = spool(Rope(self).chunks("Keeping the original"), memory_limit=1)
            self.check()
            assert isinstance(copy, FileSource)
            with self._lock:
                self.file, copy.file, self.is_private = copy.file, self.file, True
            copy.close()

    @contextmanager
    def being_replaced(self) -> Iterator[None]:
        """Where an open file cannot be replaced, close it; and open it again if it was not replaced after all."""
        if CAN_REPLACE_OPEN_FILES or self.is_private:
            yield
            return
        with self._lock:
            self.file.close()
            try:
                yield
            except BaseException:
                with suppress(OSError):
                    self.file = self.path.open("rb")
                raise

    def accept_status_time(self) -> None:
        """After we linked or renamed the file ourselves, which leaves a new status time that nothing else explains."""
        with self._lock, suppress(OSError, ValueError):
            self._judged_ns = os.fstat(self.file.fileno()).st_ctime_ns

    def _read_exactly(self, start: int, end: int) -> bytes:
        data = super()._read_exactly(start, end)
        if not self.is_private:
            now = os.fstat(self.file.fileno())
            if now.st_size <= self.size and not self._is_as_opened(now):
                raise self._gone()
        return data

    def _is_as_opened(self, now: os.stat_result) -> bool:
        """A writer can put the modification time back, as `cp -p` does. The status time it cannot."""
        if FileIdentity.of(now) != FileIdentity.of(self.status):
            return False
        if now.st_ctime_ns != self._judged_ns and not self._is_rewritten:
            self._judged_ns, self._is_rewritten = now.st_ctime_ns, not self._is_harmless(now)
        return not self._is_rewritten

    def _is_harmless(self, now: os.stat_result) -> bool:
        """Whether a new status time left the bytes alone. With no checksum, something else must explain it."""
        if self._checksum is not None:
            return self._read_checksum() == self._checksum
        before, self._attributes = self._attributes, self._read_attributes(now)
        return self._attributes != before or FileIdentity.at(self.path) != FileIdentity.of(now)

    def _read_attributes(self, status: os.stat_result) -> tuple[object, ...]:
        handle, extended = self.file.fileno(), {}
        if hasattr(os, "listxattr"):
            with suppress(OSError):
                extended = {name: os.getxattr(handle, name) for name in os.listxattr(handle)}
        return status.st_mode, status.st_uid, status.st_gid, status.st_nlink, extended

    def _read_checksum(self) -> int | None:
        import google_crc32c  # only a large file needs it

        checksum = 0
        try:
            self.file.seek(0)
            for start in range(0, self.size, CHUNK_SIZE):
                checksum = google_crc32c.extend(checksum, self.file.read(min(CHUNK_SIZE, self.size - start)))
        except OSError:
            return None
        return checksum

    def _gone(self) -> FileChangedError:
        return FileChangedError(f"{self.path.name} was rewritten while open, so its other bytes are gone: reload it")


@dataclass(frozen=True)
class OpenedFile:
    """A user's file and its bytes as they were when it was opened."""

    path: Path
    data: Rope
    identity: FileIdentity | None  # None for a pipe or a device
    source: LargeFile | None = None  # None where `data` is a private copy
    ends: tuple[bytes, bytes] | None = None  # of a followed file: its first and last bytes, as they were
    _compared: dict[tuple[FileIdentity, int], bool] = field(default_factory=dict, compare=False)

    def outside_change(self, *, is_thorough: bool = False) -> str | None:
        """What happened to the file since it was opened: DELETED or CHANGED. A thorough look trusts no earlier one.

        Raises FileError where the system will not say.
        """
        if self.identity is None:
            return None
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return DELETED
        except OSError as error:
            raise FileError(f"cannot check {self.path} for changes: {error.strerror}") from error
        now = FileIdentity.of(status)
        if self.source:
            return None if now == self.identity and self.source.is_intact() else CHANGED
        if now.size != self.data.size or not stat.S_ISREG(status.st_mode):
            return CHANGED
        version = now, status.st_ctime_ns
        if is_thorough or version not in self._compared:
            self._compared[version] = self._has_same_bytes()
        return None if self._compared[version] else CHANGED

    def stamp(self) -> object:
        """Something that differs whenever the file may have changed. Nothing is read."""
        try:
            status = self.path.stat()
        except OSError as error:
            return error.errno
        return FileIdentity.of(status), status.st_ctime_ns

    def is_readable(self) -> bool:
        """False once a large file was rewritten in place: the bytes that were not yet read are gone."""
        return not self.source or self.source.is_intact()

    def _has_same_bytes(self) -> bool:
        try:
            with self.path.open("rb") as file:
                chunks = self.data.chunks("Comparing")
                return all(file.read(len(chunk)) == chunk for chunk in chunks) and not file.read(1)
        except OSError:
            return FileIdentity.at(self.path) == self.identity


def open_file(path: Path) -> OpenedFile:
    """A small file is copied, so that edits survive whatever happens to it. A large one is read where it lies."""
    try:
        for _ in range(_READ_ATTEMPTS):
            if opened := _open_one_version(path):
                return opened
    except OSError as error:
        raise FileError(f"cannot open {path}: {error.strerror}") from error
    raise FileChangedError(f"cannot open {path}: another program keeps changing it")


def _open_one_version(path: Path) -> OpenedFile | None:
    file = path.open("rb")
    status = os.fstat(file.fileno())
    identity = FileIdentity.of(status)
    if stat.S_ISREG(status.st_mode) and status.st_size > MEMORY_LIMIT:
        source = LargeFile(file, path, status)
        return OpenedFile(path, Rope(source), identity, source)
    with file:
        if not stat.S_ISREG(status.st_mode):
            return OpenedFile(path, read_stream(file), None)
        data = Rope(file.read())
        return OpenedFile(path, data, identity) if FileIdentity.of(os.fstat(file.fileno())) == identity else None


def private_if_small(data: Rope) -> Rope:
    return Rope(data.read()) if data.size <= MEMORY_LIMIT else data


def open_saved(path: Path, data: Rope, written: FileIdentity) -> OpenedFile:
    """The file that `data` was just saved to. If another program was quicker, that shows as an outside change."""
    if data.size > MEMORY_LIMIT:
        for _ in range(_READ_ATTEMPTS):  # where the old file had to be closed, there is nothing else to read from
            with suppress(FileError):
                if FileIdentity.at(path) == written and (opened := open_file(path)).identity == written:
                    return opened
        with suppress(FileError):
            data = Rope.from_chunks(data.chunks())
    return OpenedFile(path, data, written)


def read_stream(stream: IO[bytes]) -> Rope:
    return Rope.from_chunks(iter(lambda: stream.read(CHUNK_SIZE), b""))
