"""Journal files: private to the user, appended to an entry at a time, and each locked by the copy that uses it.

    file    "Protoloupe journal\\n", the version (4 bytes), entries
    entry   sizes of the fields (4) and of the blob (8), their CRC-32 (4); fields as JSON; blob; CRC-32 of those two (4)

Numbers are little-endian. An entry that is cut off or wrong at the very end is torn, and loses only itself; anywhere
else it is damage. What the fields mean is the business of `document/journal/entries.py`.
"""

from __future__ import annotations

import json
import os
import struct
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Final, NamedTuple

from protoloupe import progress
from protoloupe.errors import FormatError
from protoloupe.storage.folders import user_folder
from protoloupe.storage.rope import CHUNK_SIZE, EMPTY, Rope
from protoloupe.storage.saving import BINARY

VERSION: Final = 2
DAMAGED: Final = "is damaged"
_MAGIC: Final = b"Protoloupe journal\n"
_SIZES: Final = struct.Struct("<IQ")
_NUMBER: Final = struct.Struct("<I")
_FLUSH_AFTER_SECONDS: Final = 1.0
_ORPHAN_AFTER_SECONDS: Final = 60


class NewerJournalError(FormatError):
    """A journal that only a later release can read."""


class Entry(NamedTuple):
    """One record of a journal: JSON fields, and bytes that they refer to."""

    fields: dict[str, Any]
    blob: Rope = EMPTY


class JournalContents(NamedTuple):
    """What could be read of a journal."""

    entries: list[Entry]
    is_damaged: bool  # something unreadable follows them, and it is more than a torn end
    version: int


def encode(entries: Iterable[Entry], version: int = VERSION) -> Iterator[bytes]:
    """A whole file."""
    yield _MAGIC + _NUMBER.pack(version)
    for entry in entries:
        yield from _encode_entry(entry)


def _encode_entry(entry: Entry) -> Iterator[bytes]:
    text = json.dumps(entry.fields, separators=(",", ":")).encode()
    sizes = _SIZES.pack(len(text), entry.blob.size)
    yield sizes + _NUMBER.pack(zlib.crc32(sizes)) + text
    checksum = zlib.crc32(text)
    for start in range(0, entry.blob.size, CHUNK_SIZE):
        if start:  # a short entry is never put off
            progress.report("Keeping a copy for recovery", start, entry.blob.size)
        chunk = entry.blob.read(start, start + CHUNK_SIZE)
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    yield _NUMBER.pack(checksum)


def decode(file: IO[bytes]) -> JournalContents:
    """Raises FormatError, whose text follows the journal's name, if not even the first entry can be read."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size < len(_MAGIC) + _NUMBER.size or file.read(len(_MAGIC)) != _MAGIC:
        raise FormatError(DAMAGED)
    if (version := _NUMBER.unpack(file.read(_NUMBER.size))[0]) > VERSION:
        raise NewerJournalError("is from a newer release")
    if not version:
        raise FormatError(DAMAGED)
    entries = []
    while entry := _decode_entry(file, size):
        entries.append(entry)
    if not entries:
        raise FormatError(DAMAGED)
    # After a power cut, blocks that were never written read as zeros.
    return JournalContents(entries, any(chunk.strip(b"\0") for chunk in _chunks(file, size - file.tell())), version)


def _decode_entry(file: IO[bytes], file_size: int) -> Entry | None:
    progress.report("Reading the recovery journal", file.tell(), file_size)
    sizes, checksum = file.read(_SIZES.size), file.read(_NUMBER.size)
    if checksum != _NUMBER.pack(zlib.crc32(sizes)):
        return None
    text_size, blob_size = _SIZES.unpack(sizes)
    if file.tell() + text_size + blob_size + _NUMBER.size > file_size:
        file.seek(file_size)
        return None
    text, blob = file.read(text_size), Rope.from_chunks(_chunks(file, blob_size))
    expected = zlib.crc32(text)
    for chunk in blob.chunks():
        expected = zlib.crc32(chunk, expected)
    if file.read(_NUMBER.size) != _NUMBER.pack(expected):
        return None
    try:
        return Entry(dict(json.loads(text)), blob)
    except (ValueError, TypeError, RecursionError):
        raise FormatError(DAMAGED) from None


def _chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    return (file.read(min(CHUNK_SIZE, size - start)) for start in range(0, size, CHUNK_SIZE))


def journal_folder() -> Path:
    return user_folder("state") / "journals"


class JournalFile:
    """One journal on disk, locked from the start. Trouble is raised as OSError, as is a lock that is taken."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = _lock_type()(path.with_suffix(".lock"), timeout=0, mode=0o600, thread_local=False)
        self._lock.acquire()
        self._size = 0  # of the entries that were written whole
        self._flusher: threading.Timer | None = None

    @staticmethod
    def create() -> JournalFile:
        folder = journal_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(PermissionError):  # some file systems have no modes
            folder.chmod(0o700)
        return JournalFile(folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(6).hex()}.journal")

    @staticmethod
    def claim_abandoned() -> Iterator[JournalFile]:
        """Those that no running copy holds, oldest first."""
        _lock_type()  # even with none, so that the first edit need not wait for the import
        for path in sorted({each.with_suffix(".journal") for each in journal_folder().glob("*.*")}):
            with suppress(OSError):
                if path.exists() or time.time() - path.with_suffix(".lock").stat().st_mtime > _ORPHAN_AFTER_SECONDS:
                    claimed = JournalFile(path)
                    if path.exists():
                        yield claimed
                    else:
                        claimed.remove()

    def read(self) -> JournalContents:
        with self.path.open("rb") as file:
            return decode(file)

    def rewrite(self, entries: Iterable[Entry], version: int = VERSION) -> None:
        """The old entries stay until the new ones are all there."""
        draft = self.path.with_suffix(".draft")
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | BINARY, 0o600), "wb") as file:
                file.writelines(encode(entries, version))
                size = file.tell()
            os.replace(draft, self.path)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise
        self._size = size
        self._flush_soon()

    def append(self, entry: Entry) -> None:
        """On return the entry outlives this process, and about a second later a power cut."""
        with open(os.open(self.path, os.O_WRONLY | BINARY), "wb") as file:
            if file.seek(0, os.SEEK_END) > self._size:  # what a failed attempt left
                file.truncate(file.seek(self._size))
            file.writelines(_encode_entry(entry))
            size = file.tell()
        self._size = size
        self._flush_soon()

    def remove(self) -> None:
        for suffix in (".journal", ".draft"):
            self.path.with_suffix(suffix).unlink(missing_ok=True)
        self.release()

    def set_aside(self) -> Path:
        aside = self.path.rename(self.path.with_suffix(".set-aside"))
        self.release()
        return aside

    def release(self) -> None:
        """Leave the journal, if there is one, for another copy to find."""
        with suppress(OSError):
            self._lock.release()
            if not self.path.exists():
                self.path.with_suffix(".lock").unlink()

    def _flush_soon(self) -> None:
        if not self._flusher:
            self._flusher = threading.Timer(_FLUSH_AFTER_SECONDS, self._flush)
            self._flusher.daemon = True
            self._flusher.start()

    def _flush(self) -> None:
        self._flusher = None
        with suppress(OSError), self.path.open("r+b") as file:
            os.fsync(file.fileno())


def _lock_type() -> Any:
    import filelock  # on first use: it takes longer to import than the window to open a file

    return filelock.FileLock
