"""How a .proto file can write a name briefly and still mean the same thing."""

from collections.abc import Mapping
from typing import Final

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protoloupe.schema.descriptors import candidates, definitions, imports_first, imports_of

# At the start of a type's name, protoc would take one of these for part of the grammar.
_KEYWORDS: Final = frozenset(
    "bool bytes double enum export extend extensions fixed32 fixed64 float group int32 int64 local map message oneof "  # noqa: SIM905
    "option optional repeated required reserved sfixed32 sfixed64 sint32 sint64 stream string uint32 uint64".split()
)


def symbols(file: FileDescriptorProto) -> set[str]:
    """Every name that the file takes up, its package and the packages around that included."""
    parts = file.package.split(".")
    return {each.symbol for each in definitions(file)} | {".".join(parts[: end + 1]) for end in range(len(parts))}


class NameShortener:
    """Finds a short spelling of a type's name that still means that type in a given scope."""

    def __init__(self, files: Mapping[str, FileDescriptorProto]) -> None:
        self._files = files
        self._symbols: dict[str, set[str]] = {}

    def in_reach(self, file: FileDescriptorProto) -> set[str]:
        """The symbols that could capture a name written in this file."""
        names = imports_first([file.name], lambda name: imports_of(self._files[name]))
        for name in names:
            if name not in self._symbols:
                self._symbols[name] = symbols(self._files[name])
        return set().union(*(self._symbols[name] for name in names))


def shortest(full_name: str, scope: str, package: str, in_reach: set[str]) -> str:
    """protoc looks up a name's first part from the innermost scope outwards, and stops at the first that it finds."""
    parts = full_name.removeprefix(".").split(".")
    own_parts = len(package.split(".")) if package and full_name.startswith(f".{package}.") else 0
    for start in (*range(len(parts) - 1, own_parts - 1, -1), 0):
        found = next((each for each in candidates(parts[start], scope) if each in in_reach), "")
        is_whole = start == 0 or own_parts or not package
        if is_whole and found == ".".join(parts[: start + 1]) and parts[start] not in _KEYWORDS:
            return ".".join(parts[start:])
    return "." + ".".join(parts)
