"""Stores: the sources that are changed where they lie, entry by entry, and not replaced as one file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from protoloupe.storage.rope import Rope


class EntryEdit(NamedTuple):
    """An entry's bytes as they were saved, and as they are to be. None stands for an absent entry."""

    number: int
    old: bytes | None
    new: bytes | None


class Store(ABC):
    """A database or a folder on the disk.

    A write raises FileChangedError if an entry that it would change no longer has its old bytes, unless `overwrite`.
    """

    opened_version: object  # its `version` just before the entries were read

    @abstractmethod
    def version(self) -> object:
        """Something that differs once another program may have changed the entries. They are not read."""

    @abstractmethod
    def move_to(self, path: Path) -> None:
        """Carry on from a copy that `write_copy` made."""

    @abstractmethod
    def addresses(self) -> Iterable[bytes]:
        """What says where the entries lie, for a checksum: their rows' keys, or their files' names."""

    @abstractmethod
    def write(self, edits: Iterable[EntryEdit], *, overwrite: bool) -> list[str]:
        """Gives what the user should know of it."""

    @abstractmethod
    def write_copy(self, target: Path, edits: Iterable[EntryEdit], *, overwrite: bool) -> None:
        """Copy all of it, and make the edits in the copy. That appears whole, or not at all."""

    @abstractmethod
    def edited_bytes(self, edits: Iterable[EntryEdit]) -> Rope:
        """Such a copy as one run of bytes. Raises FileError if there is no such thing."""
