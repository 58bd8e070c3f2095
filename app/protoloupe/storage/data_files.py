"""Data files: those that a document names and keeps beside itself, such as a model's weights.

A name leads only to a regular file inside the document's own folder or archive. Files are read where they lie.
"""

from __future__ import annotations

import os
import stat
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple, Protocol

from protoloupe.errors import FileError
from protoloupe.storage.files import LargeFile
from protoloupe.storage.rope import Rope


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


def open_data_file(home: DataHome | None, name: str) -> Rope:
    """Raises FileError, as `DataHome.open` does."""
    name = plain_name(name)
    if home is None:
        raise FileError("cannot be found, since the model was not opened from a folder")
    return home.open(name)
