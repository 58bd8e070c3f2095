"""Reads descriptor sets, and so Buf's images: binary, JSON or text format, plain or in gzip or zstd.

It also checks descriptors that did not come from protoc.
"""

import mmap
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Final

import webencodings
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from protoloupe.errors import SchemaError
from protoloupe.schema import standard_imports
from protoloupe.schema.descriptors import definitions, imports_of, references
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import SchemaProblem

MAX_SIZE: Final = 256 << 20
_GZIP: Final = b"\x1f\x8b"
_ZSTD: Final = b"\x28\xb5\x2f\xfd"
_FIRST_TAG: Final = b"\x0a"
_HEAD_SIZE: Final = 4096
_TEXT_START: Final = re.compile(r'\s*\{\s*"file"\s*:\s*\[|(?:\s|#[^\n]*+)*+file\s*:?\s*\[?\s*[{<]')


def read_descriptor_set(path: Path) -> list[FileDescriptorProto]:
    """Empty if the file is anything else. Raises SchemaError for JSON or text format that starts as one and breaks."""
    with path.open("rb") as stream:
        start = stream.read(_HEAD_SIZE)
        is_possible = start.startswith((_FIRST_TAG, _GZIP, _ZSTD)) or _TEXT_START.match(_decoded(start))
        if not is_possible or path.stat().st_size > MAX_SIZE:
            return []
        data = _unpacked(start + stream.read())
    try:
        parsed = _parse_text(_decoded(data)) if _TEXT_START.match(_decoded(data[:_HEAD_SIZE])) else None
        parsed = parsed or FileDescriptorSet.FromString(data)
    except DecodeError:
        return []
    except SchemaError as error:
        raise SchemaError(f"{path} is not a sound descriptor set: {error}") from None
    # Much else parses as a descriptor set, by chance.
    has_names = all(isinstance(file.name, str) and file.name for file in parsed.file)
    is_likely = has_names and any(file.name.endswith(".proto") or file.message_type for file in parsed.file)
    return list(parsed.file) if is_likely and not len(UnknownFieldSet(parsed)) else []


def _unpacked(data: bytes) -> bytes:
    """Empty if it is damaged or too large."""
    if data.startswith(_ZSTD):
        import cramjam

        with mmap.mmap(-1, MAX_SIZE) as room, suppress(cramjam.DecompressionError):  # only touched pages cost memory
            return room[: cramjam.zstd.decompress_into(data, room)]
    elif data.startswith(_GZIP):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(data, MAX_SIZE)
    else:
        return data
    return b""


def _decoded(data: bytes) -> str:
    text: str = webencodings.decode(data, "utf-8", errors="replace")[0]
    return text


def _parse_text(text: str) -> FileDescriptorSet:
    """Buf's own fields and custom options are passed over, since only their names are there."""
    from google.protobuf import json_format, text_format

    try:
        if text.lstrip().startswith("{"):
            return json_format.Parse(text, FileDescriptorSet(), ignore_unknown_fields=True)
        return text_format.Parse(text, FileDescriptorSet(), allow_unknown_extension=True, allow_unknown_field=True)
    except (json_format.ParseError, text_format.ParseError, RecursionError) as error:
        raise SchemaError(str(error)[:300]) from None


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
    names += [each.proto.json_name for each in definitions(file, ("field", "extension"))]
    return all(isinstance(name, str) for name in names)
