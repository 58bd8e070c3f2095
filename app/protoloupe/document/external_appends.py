"""Taking in what another program appended to a document's file, without reading or indexing the rest again."""

from __future__ import annotations

import os
from dataclasses import replace
from enum import Enum, auto
from typing import IO, TYPE_CHECKING, Final

from protoloupe.containers.framings.lines import Lines
from protoloupe.document.stores import OpenedStore
from protoloupe.errors import FileError
from protoloupe.storage.files import DELETED, FileIdentity, LargeFile, OpenedFile
from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import MEMORY_LIMIT
from protoloupe.storage.splices import Splice
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.snapshot import Snapshot

if TYPE_CHECKING:
    from protoloupe.document.document import Document

_COMPARED: Final = 4096  # bytes at each end of what is known, to tell a longer file from a rewritten one
_ENOUGH_TO_DETECT: Final = 4096  # a shorter file is detected afresh, since its start may have misled


class Growth(Enum):
    """What became of a followed file. After any but the first two, it was read afresh."""

    NONE = auto()
    APPENDED = auto()
    REREAD = auto()  # it grew, but is still tiny, or is in a layer that has to be unpacked whole
    TRUNCATED = auto()
    ROTATED = auto()
    REWRITTEN = auto()


def take_growth(document: Document) -> Growth:
    """Bring an unedited document up to its file's last whole record. A half-written one waits for a later call."""
    known = document.file
    if not known or not known.identity or document.is_modified:
        raise FileError(f"{document.name} cannot be followed: it has unsaved edits, or no file")
    if isinstance(known, OpenedStore):
        if not known.outside_change():
            return Growth.NONE
        document.reload()
        return Growth.REREAD
    if not known.path.is_file():
        raise FileError(f"{document.name} {DELETED}")
    try:
        growth, grown = _look(known, known.identity)
    except OSError as error:
        raise FileError(f"cannot read {known.path}: {error.strerror}") from error
    if grown and _grows_at_its_end(document.snapshot):
        if known.data.size >= _ENOUGH_TO_DETECT:
            return Growth.APPENDED if _extend(document, grown) else Growth.NONE
        if known.ends and _whole_size(_extended(document, grown)) == known.data.size:
            return Growth.NONE
    if growth is not Growth.NONE:
        document.reload()
    if document.file and _grows_at_its_end(document.snapshot):
        _extend(document, document.file)
    return Growth.REREAD if grown else growth


def _look(known: OpenedFile, before: FileIdentity) -> tuple[Growth, OpenedFile | None]:
    """What happened, and the longer file if that is what did."""
    with known.path.open("rb") as file:
        status = os.fstat(file.fileno())
        now, size = FileIdentity.of(status), known.data.size
        if now == before:
            return Growth.NONE, None
        if (now.device, now.inode) != (before.device, before.inode):
            return Growth.ROTATED, None
        if now.size < size:
            return Growth.TRUNCATED, None
        if now.size == size:
            return (Growth.REWRITTEN if known.outside_change() else Growth.NONE), None
        if not _starts_with(file, known):
            return Growth.REWRITTEN, None
        if now.size > MEMORY_LIMIT:
            source = LargeFile(os.fdopen(os.dup(file.fileno()), "rb"), known.path, status, is_growing=True)
            return Growth.APPENDED, OpenedFile(known.path, Rope(source), now, source)
        file.seek(size)
        return Growth.APPENDED, OpenedFile(known.path, Rope(known.data.read() + file.read(now.size - size)), now)


def _starts_with(file: IO[bytes], known: OpenedFile) -> bool:
    count = min(known.data.size, _COMPARED)
    ends = known.ends or (known.data.read(0, count), known.data.read(known.data.size - count, known.data.size))
    file.seek(0)
    head = file.read(count)
    file.seek(known.data.size - count)
    return (head, file.read(count)) == ends


def _grows_at_its_end(snapshot: Snapshot) -> bool:
    return not snapshot.stack.opened and snapshot.decoding.verdict.is_recognised


def _extended(document: Document, file: OpenedFile) -> Snapshot:
    """A snapshot of the file's bytes, which inherits the index of those that it shares with the document."""
    old = document.snapshot
    shared = min(old.buffer.data.size, file.data.size)
    splice = Splice(shared, old.buffer.data.size, file.data.slice(shared, file.data.size))
    return Snapshot(old.buffer.rebased(file.data, [splice]), replace(old.stack, data=file.data), old.decoding)


def _whole_size(snapshot: Snapshot) -> int:
    """The size without a last record that is cut off. Other damage counts, so that it shows."""
    root, data = snapshot.root, snapshot.buffer.data
    index = root.tables[0].index
    if index.fault:
        return index.fault.offset if index.fault.is_cut_off else data.size
    if isinstance(root, StreamNode) and isinstance(root.framing, Lines) and root.items:
        return data.size if data.read(data.size - 1, data.size) == b"\n" else root.items[-1].start
    return data.size


def _extend(document: Document, file: OpenedFile) -> bool:
    """Whether the document changed."""
    assert file.identity
    snapshot = document.snapshot if file is document.file else _extended(document, file)
    size = _whole_size(snapshot)
    if size == document.stored.size:
        return False
    # With the shorter size in its identity the file counts as changed, so no save drops the rest unasked.
    data, count = file.data.slice(0, size), min(size, _COMPARED)
    ends = data.read(0, count), data.read(size - count, size)
    whole = OpenedFile(file.path, data, file.identity._replace(size=size), file.source, ends)
    splice = Splice(size, file.data.size, data.slice(size, size))
    buffer = snapshot.buffer.rebased(data, [splice])
    document.carry_on_from(whole, Snapshot(buffer, replace(snapshot.stack, data=data), snapshot.decoding))
    return True
