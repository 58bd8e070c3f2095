"""A schema: files that fit together in one descriptor pool. It is built on first use and then never changes."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe.errors import SchemaError
from protoloupe.schema.descriptors import comments, definitions


class SchemaProblem(NamedTuple):
    """An error or warning that did not stop the rest of a schema from loading. A line or column of 0 is not known."""

    file: str
    line: int
    message: str
    column: int = 0
    is_harmless: bool = False  # every field reads as it should all the same

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.message}"


class SchemaFileError(SchemaError):
    """A problem in one file that stopped a schema or a format from loading."""

    def __init__(self, problem: SchemaProblem) -> None:
        super().__init__(str(problem))
        self.problem = problem


def mistake_in(file: Path | str, cause: object) -> SchemaFileError:
    """The error for a mistake whose line is not known."""
    return SchemaFileError(SchemaProblem(str(file), 0, str(cause)))


def problem_of(error: SchemaError, file: str) -> SchemaProblem:
    """The error as a problem of this file, unless it names its own."""
    return error.problem if isinstance(error, SchemaFileError) else SchemaProblem(file, 0, str(error))


class SchemaContents(NamedTuple):
    """A built schema's descriptor pool, and the files in it."""

    pool: DescriptorPool
    files: tuple[FileDescriptorProto, ...]
    all_files: dict[str, FileDescriptorProto]  # with what they import, each after its own imports


class Schema:
    """A set of .proto files in one descriptor pool, which is built on first use."""

    def __init__(self, name: str, source: Path | None, build: Callable[[], SchemaContents]) -> None:
        self.name = name
        self.source = source  # None for a bundled schema
        self._build = build
        self._lock = threading.Lock()
        self._built: SchemaContents | None = None
        self._messages: tuple[Descriptor, ...] | None = None
        self._comments: dict[str, dict[str, str]] = {}

    def __repr__(self) -> str:
        return f"<Schema {self.name}>"

    @property
    def pool(self) -> DescriptorPool:
        return self._contents().pool

    @property
    def files(self) -> Sequence[FileDescriptorProto]:
        """Its own files, with their comments. They are shared: do not change them."""
        return self._contents().files

    @property
    def all_files(self) -> dict[str, FileDescriptorProto]:
        """Its own files and all that they import, by name, each after its imports."""
        return self._contents().all_files

    def owns(self, pool: object) -> bool:
        return self._built is not None and self._built.pool is pool

    def messages(self) -> Sequence[Descriptor]:
        """The message types of its own files, nested ones too, without map entries."""
        if self._messages is None:
            found = (each for file in self.files for each in definitions(file, ("message",)) if not each.is_map_entry)
            find = self.pool.FindMessageTypeByName
            self._messages = tuple(find(each.full_name) for each in found)
        return self._messages

    def comment(self, file_name: str, full_name: str) -> str:
        if file_name not in self._comments:
            self._comments[file_name] = comments(self.all_files[file_name])
        return self._comments[file_name].get(full_name, "")

    def _contents(self) -> SchemaContents:
        if self._built is None:
            with self._lock:
                self._built = self._built or self._build()
        return self._built


def message_in(pool: DescriptorPool, full_name: str) -> Descriptor | None:
    if not full_name.isascii() or "\0" in full_name:  # names come from files, and the runtime takes C strings
        return None
    try:
        found: Descriptor = pool.FindMessageTypeByName(full_name)
    except KeyError:
        return None
    return found
