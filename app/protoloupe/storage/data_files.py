"""Data files: those that a document names and keeps beside itself, such as a model's weights.

A name leads only to a regular file inside the document's own folder or archive. Files are read where they lie,
and edits to them are held beside the document's own until it is saved.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple, Protocol

from protoloupe.errors import FileError
from protoloupe.storage.files import LargeFile
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice, apply_splices


class DataHome(Protocol):
    """The folder or archive in which a document's data files lie."""

    def open(self, name: str) -> Rope:
        """Raises FileError, whose text goes on from "which", such as "is missing"."""


def plain_name(name: str) -> str:
    """The one spelling of a relative name. Raises FileError, as `DataHome.open` does, for one that could lead out."""
    strictest = PureWindowsPath(name)  # it knows drives, and both separators
    if strictest.anchor or ".." in strictest.parts:
        raise FileError("is not a path inside the model's own folder, so it is not read")
    if not strictest.parts or "\0" in name:
        raise FileError("is not the name of a file")
    return str(PurePosixPath(name))


class DataFolder(NamedTuple):
    """A document's own folder, as the home of its data files."""

    path: Path

    def path_of(self, name: str) -> Path:
        """With its links resolved. The file need not exist."""
        found = Path(os.path.realpath(self.path / plain_name(name)))
        if not found.is_relative_to(os.path.realpath(self.path)):
            raise FileError("is a link that leads outside the model's own folder, so it is not read")
        return found

    def open(self, name: str) -> Rope:
        path = self.path_of(name)
        try:
            if not stat.S_ISREG(path.stat().st_mode):
                raise FileError("is not a regular file")
            file = path.open("rb")
        except (FileNotFoundError, NotADirectoryError):
            raise FileError("is missing from the model's folder") from None
        except OSError as error:
            raise FileError(f"cannot be opened: {error.strerror}") from error
        return Rope(LargeFile(file, path, os.fstat(file.fileno()), is_growing=True))


class EditedFile(NamedTuple):
    """A data file with some ranges overwritten. Its size never changes."""

    opened: Rope  # as it was before the first edit
    data: Rope
    ranges: frozenset[tuple[int, int]] = frozenset()

    @property
    def source(self) -> LargeFile | None:
        """The open file that the other bytes are read from."""
        return next((piece.source for piece in self.opened.pieces() if isinstance(piece.source, LargeFile)), None)

    def differs(self) -> bool:
        """False once every edit is taken back."""
        return not all(self.data.slice(*each).equals(self.opened.slice(*each)) for each in self.ranges)


class DataFiles(NamedTuple):
    """One version of a document's data files: where they lie, and those that were edited, by their plain names."""

    home: DataHome | None = None
    edited: Mapping[str, EditedFile] = {}

    def open(self, name: str) -> Rope:
        """With its edits. Raises FileError, as `DataHome.open` does."""
        name = plain_name(name)
        if name in self.edited:
            return self.edited[name].data
        if self.home is None:
            raise FileError("cannot be found, since the model was not opened from a folder")
        return self.home.open(name)

    def overwritten(self, name: str, splices: Sequence[Splice]) -> DataFiles:
        """Raises FileError, with a whole sentence, where the file lacks those ranges."""
        try:
            data = self.open(name)
        except FileError as error:
            raise FileError(f"the data file {name} {error}") from error
        if any(each.growth or not 0 <= each.start <= each.end <= data.size for each in splices):
            raise FileError(f"the data file {name} is too short for this edit")
        opened, _, ranges = self.edited.get(name) or EditedFile(data, data)
        file = EditedFile(opened, apply_splices(data, splices), ranges | {(each.start, each.end) for each in splices})
        return self._replace(edited={**self.edited, name: file})
