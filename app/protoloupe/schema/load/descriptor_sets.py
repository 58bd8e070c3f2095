"""Reads descriptor sets, plain or gzipped, and checks descriptors that did not come from protoc."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from protoloupe.schema import standard_imports
from protoloupe.schema.descriptors import definitions, imports_of, references
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import SchemaProblem

MAX_SIZE: Final = 256 << 20
_GZIP: Final = b"\x1f\x8b"
_FIRST_TAG: Final = b"\x0a"


def read_descriptor_set(path: Path) -> list[FileDescriptorProto]:
    """Empty if the file is anything else."""
    with path.open("rb") as stream:
        start = stream.read(2)
        if not start.startswith((_FIRST_TAG, _GZIP)) or path.stat().st_size > MAX_SIZE:
            return []
        data = start + stream.read()
    try:
        if start == _GZIP:
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_SIZE)
        parsed = FileDescriptorSet.FromString(data)
    except (zlib.error, DecodeError):
        return []
    # Much else parses as a descriptor set, by chance.
    has_names = all(isinstance(file.name, str) and file.name for file in parsed.file)
    is_likely = has_names and any(file.name.endswith(".proto") or file.message_type for file in parsed.file)
    return list(parsed.file) if is_likely and not len(UnknownFieldSet(parsed)) else []


def unlinked_files(files: Iterable[FileDescriptorProto], source: Path) -> UnlinkedFiles:
    unlinked = UnlinkedFiles()
    for file in files:
        place = f"{source} ({file.name})"
        if not _is_text(file):
            unlinked.problems.append(SchemaProblem(place, 0, "the file is not valid: a name in it is not UTF-8"))
        elif unlinked.files.setdefault(file.name, file) != file:
            unlinked.problems.append(SchemaProblem(place, 0, "two different files have this name; the first is used"))
    if unlinked.files.keys() - standard_imports.paths().keys():
        imported = {name for file in unlinked.files.values() for name in imports_of(file)}
        bystanders = {name for name in unlinked.files if name in imported or standard_imports.is_well_known(name)}
        unlinked.library_names = bystanders & standard_imports.paths().keys()
    return unlinked


def _is_text(file: FileDescriptorProto) -> bool:
    """The runtime hands over a string that is not UTF-8 as bytes."""
    names = [file.name, file.package, *imports_of(file), *(each.proto.name for each in definitions(file))]
    names += [getattr(each.proto, attribute) for each, attribute in references(file)]
    return all(isinstance(name, str) for name in names)
