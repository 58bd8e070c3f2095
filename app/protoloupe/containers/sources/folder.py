"""A folder's files as records: `folder:GLOB`, or with plain `folder` those that look like protobuf data.

A save writes only the files that changed, each atomically.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final

from protoloupe import progress
from protoloupe.containers.compression.base import check_limit
from protoloupe.containers.facts import FactColumn, FactKind
from protoloupe.containers.protocols import Context, Likeness, Problem, Unwrapped
from protoloupe.containers.sources.entry_stream import EntryFraming, EntryRun
from protoloupe.containers.sources.listing import MessageSource, read_only
from protoloupe.containers.sources.store import EntryEdit, Store
from protoloupe.display import counted, listed
from protoloupe.errors import FileChangedError, FileError, FormatError
from protoloupe.storage.files import open_file
from protoloupe.storage.folder_copy import copying_folder
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.storage.saving import BINARY, write_file
from protoloupe.storage.sources import MEMORY_LIMIT

_SAMPLED_FILES: Final = 3
_SAMPLED_KINDS: Final = 24
_NAMED_FILES: Final = 10
_READ_SIZE: Final = 64 << 10


class Folder(MessageSource):
    """The source whose entries are the files of a folder."""

    title = "a folder"

    def score(self, data: Rope) -> float:
        return 0.0

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        path, pattern = context.path, context.argument.strip()
        if not path or not path.is_dir():
            raise FormatError("the folder layer needs a folder, and this is a file")
        store = FolderStore(path)
        try:
            names, left_out = (_matching(path, pattern), []) if pattern else _messages_in(path, context)
            if not names:
                raise FormatError(f"no file matches {pattern}" if pattern else "the folder holds no files")
            store.names = names
            stream = Rope.from_chunks(_entries(path, names, context))
        except OSError as error:
            raise FileError(f"cannot open {error.filename or path}: {error.strerror}") from error
        files = [_shown(name) for name in names]
        columns = {"_file": FactColumn(FactKind.TEXT, files)}
        framing = EntryFraming(self.name, self.title, len(names), columns, files.__getitem__, can_remove=True)
        framing = replace(framing, address=files.__getitem__, names=files[:1])
        notes = [Problem(f"left out, as not like the other files: {_listed(left_out)}", is_damage=False)]
        note = counted(len(names), "file")
        note += f", {len(left_out):,} more left out" if left_out else ""
        return Unwrapped(stream, read_only, notes if left_out else (), note, framing=framing, store=store)


def _files(folder: Path, depth: int | None) -> list[str]:
    """The regular files down to a depth, by their relative names. Not hidden ones, nor in a linked folder."""
    found: list[str] = []
    pending = [""]
    while pending:
        progress.report("Listing files", len(found))
        with os.scandir(folder / (prefix := pending.pop())) as listing:
            for entry in listing:
                if entry.name.startswith("."):
                    continue
                if entry.is_file():
                    found.append(prefix + entry.name)
                elif entry.is_dir(follow_symlinks=False) and (depth is None or prefix.count("/") < depth):
                    pending.append(f"{prefix}{entry.name}/")
    return sorted(found)


def _matching(folder: Path, pattern: str) -> list[str]:
    """`*` stays within one name, and `**` stands for any number of folders."""
    parts = [part for part in pattern.lower().replace("\\", "/").split("/") if part not in ("", ".")]
    names = _files(folder, None if "**" in parts else len(parts) - 1)
    return [name for name in names if _matches(name.lower().split("/"), parts)]


def _matches(name: Sequence[str], parts: Sequence[str]) -> bool:
    if not name or not parts:
        return not name and not parts
    if parts[0] == "**":
        return len(parts) == 1 or any(_matches(name[at:], parts[1:]) for at in range(len(name)))
    return fnmatchcase(name[0], parts[0]) and _matches(name[1:], parts[1:])


def _messages_in(folder: Path, context: Context) -> tuple[list[str], list[str]]:
    """The files to open, and those left out. Folders below are read only where the top one has no messages."""
    best: tuple[Likeness, list[str], list[str]] | None = None
    for depth in (0, None):
        names = _files(folder, depth)
        likeness, unlike = _unlike_messages(folder, names, context)
        if not best or not best[1] or likeness > best[0]:
            best = likeness, [name for name in names if name not in unlike], sorted(unlike)
        if likeness >= Likeness.PLAUSIBLE:
            break
    assert best
    if not best[0] and sum((folder / name).stat().st_size for name in best[1]) > MEMORY_LIMIT:
        raise FormatError("no file in the folder looks like protobuf data; choose some with folder:PATTERN")
    return best[1:]


def _unlike_messages(folder: Path, names: list[str], context: Context) -> tuple[Likeness, set[str]]:
    """Files are judged by their suffix, a few for all, so that a damaged one stays among its siblings."""
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        kinds[_kind_of(name)].append(name)
    judged = {
        kind: max(_likeness(folder / name, context) for name in _spread(kinds[kind]))
        for kind in sorted(kinds, key=lambda kind: -len(kinds[kind]))[:_SAMPLED_KINDS]
    }
    best = max(judged.values(), default=Likeness.NONE)
    least = min(best, Likeness.PLAUSIBLE)
    return best, {name for kind, likeness in judged.items() if likeness < least for name in kinds[kind]}


def _kind_of(name: str) -> str:
    """A file's suffix, unless that is a serial number. A marker such as _SUCCESS or README is a kind of its own."""
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    if dot:
        return "" if suffix.isdigit() else suffix.lower().partition("-")[0]
    return suffix if suffix.isupper() and suffix.strip("_").isalpha() else ""


def _spread(names: list[str]) -> list[str]:
    return names[:: len(names) // (_SAMPLED_FILES + 1) + 1]


def _likeness(path: Path, context: Context) -> Likeness:
    return context.likeness(open_file(path).data, context) if context.likeness else Likeness.PLAUSIBLE


def _entries(folder: Path, names: Sequence[str], context: Context) -> Iterator[bytes]:
    payloads: list[bytes] = []
    prefix, first, size, limit = os.path.join(folder, ""), 0, 0, CHUNK_SIZE
    for count, name in enumerate(names, 1):
        payloads.append(_content(prefix + name, size, context))
        size += len(payloads[-1])
        if size > limit or not count & 0xFF or count == len(names):
            check_limit("folder", size, context)
            progress.report("Reading files", count, len(names))
            yield EntryRun.usual(first, payloads).framed()
            payloads, first, limit = [], count, size + CHUNK_SIZE


def _content(path: str, size_before: int, context: Context) -> bytes:
    """With no file object, which would cost more than reading a small file does."""
    handle = os.open(path, os.O_RDONLY | BINARY)
    try:
        pieces = [os.read(handle, _READ_SIZE)]
        if len(pieces[0]) == _READ_SIZE:
            check_limit("folder", size_before + os.fstat(handle).st_size, context)
        while pieces[-1]:
            progress.report("Reading files")
            pieces.append(os.read(handle, _READ_SIZE))
        return b"".join(pieces)
    finally:
        os.close(handle)


def _shown(name: str) -> str:
    """A name that is not Unicode has escapes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _listed(names: Sequence[str]) -> str:
    return _shown(listed(names, _NAMED_FILES))


class FolderStore(Store):
    """A folder, and the files in it that were opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.names: Sequence[str] = ()
        self.opened_version = self.version()

    def version(self) -> object:
        """A file that is rewritten where it lies leaves this alone. A save compares the bytes."""
        with suppress(OSError):
            return self.path.stat().st_mtime_ns
        return None

    def move_to(self, path: Path) -> None:
        self.path = path

    def addresses(self) -> Iterable[bytes]:
        return [b"\0".join(map(os.fsencode, self.names))]

    def write(self, edits: Iterable[EntryEdit], *, overwrite: bool) -> list[str]:
        needed = self._checked(edits, overwrite)
        for name, content in needed.items():
            path = self.path / name
            if content is not None and not path.resolve().is_relative_to(self.path.resolve()):
                raise FileError(f"cannot save {path}: it is a link out of the folder; no file was written")
            if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise FileError(f"cannot save {path}: the file is read-only; no file was written")
        written: list[str] = []
        with progress.watching(None):  # once one file is written, it is too late to cancel
            for name, content in needed.items():
                try:
                    _put(self.path / name, content)
                except FileError as error:
                    done = f"these were written: {_listed(written)}" if written else "no file was written"
                    raise FileError(f"{error}; {done}") from error
                written.append(name)
        deleted = [name for name, content in needed.items() if content is None]
        return [f"deleted from {self.path.name}, as its records were: {_listed(deleted)}"] if deleted else []

    def write_copy(self, target: Path, edits: Iterable[EntryEdit], *, overwrite: bool) -> None:
        needed = self._checked(edits, overwrite)
        with copying_folder(self.path, target) as copy:
            for name, content in needed.items():
                (copy / name).unlink(missing_ok=True)  # the copy of a read-only file is read-only
                if content is not None:
                    write_file(copy / name, content)

    def edited_bytes(self, edits: Iterable[EntryEdit]) -> Rope:
        raise FileError(f"{self.path.name} is a folder, not one run of bytes: save it as a folder, or convert it")

    def _checked(self, edits: Iterable[EntryEdit], overwrite: bool) -> dict[str, Rope | None]:
        """The new content of each file that does not have it yet."""
        needed: dict[str, Rope | None] = {}
        changed = []
        for number, old, new in edits:
            name = self.names[number]
            now = open_file(self.path / name).data.read() if (self.path / name).is_file() else None
            if now != new:
                needed[name] = None if new is None else Rope.from_chunks([new])
                if now != old:
                    changed.append(name)
        if changed and not overwrite:
            raise FileChangedError(f"another program changed {_listed(changed)} since {self.path.name} was opened")
        return needed


def _put(path: Path, content: Rope | None) -> None:
    if content is not None:
        write_file(path, content)
        return
    try:
        path.unlink()
    except OSError as error:
        raise FileError(f"cannot delete {path}: {error.strerror}") from error
