"""The other members of the zip archive that a document lies in, as its data files."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from protoloupe.containers.protocols import Context, Unwrapped
from protoloupe.containers.zip import open_member
from protoloupe.containers.zip.archive import Archive, Member
from protoloupe.errors import FileError, FormatError, LimitError
from protoloupe.lazy import cached
from protoloupe.storage.rope import Rope


class Neighbours:
    """The members beside one member of a zip archive, by their names from its folder."""

    def __init__(self, data: Rope, own_name: str, context: Context) -> None:
        self._data, self._own_name, self._context = data, own_name, context
        self._last: dict[str, Unwrapped] = {}  # a member may have to be inflated

    @cached
    def _archive(self) -> Archive:
        return Archive(self._data)

    def open(self, name: str) -> Rope:
        if not (opened := self._last.get(name)):
            try:
                opened = open_member(self._archive, self._member(self._archive, name), self._context)
            except (FormatError, LimitError) as error:
                raise FileError(f"cannot be read: {error}") from error
            if opened.problems:
                raise FileError(f"is damaged: {opened.problems[0].message}")
            self._last = {name: opened}
        return opened.data

    def with_members(self, data: Rope, contents: Mapping[str, Rope]) -> Rope:
        """A version of this archive with these contents in its members. One that has them already stays as it is."""
        for name, content in contents.items():
            archive = Archive(data)
            opened = open_member(archive, self._member(archive, name), self._context)
            if not opened.data.equals(content):
                data = opened.repack(content)
        return data

    def _member(self, archive: Archive, name: str) -> Member:
        wanted = posixpath.join(posixpath.dirname(self._own_name), name)
        if wanted == self._own_name:
            raise FileError("is the model itself")
        for member in reversed(archive.members):
            if member.name == wanted:
                return member
        raise FileError("is missing from the archive")
