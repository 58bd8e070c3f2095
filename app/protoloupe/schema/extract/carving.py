"""Serialized file descriptors, cut out of other bytes.

A descriptor starts with its file's name and does not say where it ends. Every generator writes fields in the order
of their numbers, so it ends before the first field that is out of order or does not hold what its number calls for.
A descriptor that runs off the end of the bytes keeps its whole definitions, and the whole parts of the last one.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto, EnumDescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from protoloupe import progress
from protoloupe.errors import FormatError
from protoloupe.schema.extract.contents import guess_syntax, messages_of
from protoloupe.wire.codec import LENGTH_DELIMITED, RUNTIME_MAX_NESTING, VARINT, decode_tag, decode_varint, encode_field

MAX_DESCRIPTOR_SIZE: Final = 8 << 20
GZIP_MAGIC: Final = b"\x1f\x8b\x08"

_MAX_NAME_SIZE: Final = 1024
_NAME_END: Final = re.compile(rb"\.proto(?:devel)?(?=[\x12\x1a\x22\x2a\x32\x3a])")
_GZIP_START: Final = re.compile(re.escape(GZIP_MAGIC))
_PATH: Final = re.compile(rb"[^\x00-\x1f\x7f]{1,%d}" % _MAX_NAME_SIZE)
# Its tag is also the mark of a short string in a .pyc file, where the module's name follows the descriptor.
_OPTION_IMPORT: Final = re.compile(_PATH.pattern + rb"\.proto")
_PACKAGE: Final = re.compile(rb"(?:[A-Za-z_][\w.]*)?")
_NAMED: Final = re.compile(rb"\n(?:[\x01-\x7f]|[\x80-\xff][\x01-\x07])[A-Za-z_]")
_SYNTAX: Final = re.compile(rb"proto2|proto3|editions")
_ANYTHING: Final = re.compile(rb".*", re.DOTALL)

_FILE_FIELDS: Final = FileDescriptorProto.DESCRIPTOR.fields_by_number
_TEXT_FIELDS: Final = {1: _PATH, 2: _PACKAGE, 3: _PATH, 12: _SYNTAX, 15: _OPTION_IMPORT}
_DEFINITION_FIELDS: Final = (4, 5, 6, 7)
_REPEATED_FIELDS: Final = (3, *_DEFINITION_FIELDS, 10, 11, 15)
_VARINT_FIELDS: Final = (10, 11, 14)
_SOURCE_INFO_FIELD: Final = 9
_EDITION_FIELD: Final = 14
_OPENABLE: Final = (DescriptorProto.DESCRIPTOR, EnumDescriptorProto.DESCRIPTOR)


class CarvedDescriptor(NamedTuple):
    """A file descriptor that was found inside other bytes, whole or cut short."""

    file: FileDescriptorProto
    is_cut: bool


class _Span(NamedTuple):
    number: int
    wire_type: int
    payload_start: int
    end: int


def carve(data: bytes, stop: int | None = None) -> Iterator[CarvedDescriptor]:
    """The descriptors of files called *.proto whose names end before `stop`."""
    stop = len(data) if stop is None else stop
    for name_end in _NAME_END.finditer(data, 0, stop + len(".protodevel") + 1):
        progress.report("Looking for descriptors")
        start = _start_of_name(data, name_end.end())
        if start is not None and (carved := _read(data, start, is_cut=False)):
            yield carved


def carve_literal(data: bytes, is_cut: bool) -> list[CarvedDescriptor]:
    """The descriptors in one constant of a program. There a descriptor, or a set of them, may have any name."""
    first = _span_at(data, 0)
    if first and (carved := _read(data, 0, is_cut) or _read(data, first.payload_start, is_cut)):
        return [carved, *(other for other in carve(data) if other.file.name != carved.file.name)]
    return list(carve(data))


def inflate_descriptors(data: bytes, charge: Callable[[int], None], stop: int | None = None) -> Iterator[bytes]:
    """What each gzip stream that starts before `stop` holds, if it starts as a descriptor does."""
    view = memoryview(data)
    for match in _GZIP_START.finditer(data, 0, len(data) if stop is None else stop + len(GZIP_MAGIC) - 1):
        progress.report("Looking for descriptors")
        start = match.start()
        head = _inflate(view[start : start + 2 * _MAX_NAME_SIZE], _MAX_NAME_SIZE)
        if head.startswith(b"\n") and b".proto" in head:
            inflated = _inflate(view[start : start + MAX_DESCRIPTOR_SIZE], MAX_DESCRIPTOR_SIZE)
            charge(len(inflated))
            yield inflated


def _inflate(stream: memoryview, limit: int) -> bytes:
    """As much as is sound. Feeding by the piece keeps zlib from copying whatever follows the stream."""
    inflater, inflated = zlib.decompressobj(wbits=31), bytearray()
    for offset in range(0, len(stream), 4096):
        try:
            inflated += inflater.decompress(stream[offset : offset + 4096], limit - len(inflated))
        except zlib.error:
            break
        if inflater.eof or len(inflated) >= limit:
            break
    return bytes(inflated)


def _start_of_name(data: bytes, name_end: int) -> int | None:
    """The name's tag is a line feed. A name holds none, but a length of 10 is one too."""
    line_feed = data.rfind(b"\n", max(0, name_end - _MAX_NAME_SIZE), name_end)
    for start in (line_feed, line_feed - 1):
        if start >= 0 and (span := _span_at(data, start)) and (span.number, span.end) == (1, name_end):
            return start
    return None


def _span_at(data: bytes, offset: int) -> _Span | None:
    """The varint or length-delimited field that starts here. Its end may lie past that of the data."""
    try:
        tag, payload_start = decode_varint(data, offset)
        value, end = decode_varint(data, payload_start)
    except FormatError:
        return None
    number, wire_type = decode_tag(tag)
    if wire_type == LENGTH_DELIMITED:
        return _Span(number, wire_type, end, end + value)
    return _Span(number, wire_type, payload_start, end) if wire_type == VARINT else None


def _read(data: bytes, start: int, is_cut: bool) -> CarvedDescriptor | None:
    file = FileDescriptorProto()
    offset, last_number = start, 0
    while (span := _span_at(data, offset)) and _may_follow(span, last_number, file):
        if span.number in _DEFINITION_FIELDS and not _NAMED.match(data, span.payload_start):
            break
        if span.end > len(data):
            if span.number in _DEFINITION_FIELDS and _merge(file, _close_cut_field(data, span), span.number):
                is_cut = True
            break
        pattern = _TEXT_FIELDS.get(span.number, _ANYTHING)
        is_well_formed = pattern.fullmatch(data, span.payload_start, span.end)
        if not is_well_formed or not _merge(file, data[offset : span.end], span.number):
            break
        offset, last_number = span.end, span.number
    return _complete(file, is_cut)


def _complete(file: FileDescriptorProto, is_cut: bool) -> CarvedDescriptor | None:
    """Make the fields that were read a valid file. None if they are too little to be one."""
    has_definitions = file.message_type or file.enum_type or file.service or file.extension
    is_whole_anyway = not is_cut and file.name.endswith(".proto") and (file.public_dependency or file.syntax)
    if not has_definitions and not is_whole_anyway:
        return None
    is_cut = is_cut and not (file.syntax in ("proto2", "proto3") or file.edition)
    if is_cut:
        _drop_loose_ends(file)
        file.ClearField("syntax")
        guess_syntax(file)
    for indexes in (file.public_dependency, file.weak_dependency):  # some generators strip the imports but not these
        indexes[:] = [index for index in indexes if 0 <= index < len(file.dependency)]
    return CarvedDescriptor(file, is_cut)


def _may_follow(span: _Span, last_number: int, file: FileDescriptorProto) -> bool:
    return (
        span.number in _FILE_FIELDS
        and (span.number == 1) == (last_number == 0)
        and (span.number > last_number or (span.number == last_number and span.number in _REPEATED_FIELDS))
        and (span.wire_type == VARINT) == (span.number in _VARINT_FIELDS)
        and (span.number != _EDITION_FIELD or file.syntax == "editions")
    )


def _merge(file: FileDescriptorProto, field: bytes, number: int) -> bool:
    """Add one encoded field to the file, unless it is unsound."""
    try:
        part = FileDescriptorProto.FromString(field)
    except DecodeError:
        return False
    if number == _SOURCE_INFO_FIELD and len(UnknownFieldSet(part.source_code_info)):
        return False
    if not is_text_sound(part):
        return False
    file.MergeFromString(field)
    return True


def is_text_sound(part: Message) -> bool:
    """The runtime hands out a string that is not UTF-8 as bytes, which nothing that reads a descriptor expects."""
    pending = [part]
    for message in pending:
        for field, value in message.ListFields():
            if field.name in ("options", "source_code_info"):
                continue
            values = value if field.is_repeated else [value]
            if field.type == field.TYPE_MESSAGE:
                pending.extend(values)
            elif field.type == field.TYPE_STRING and any(isinstance(text, bytes) for text in values):
                return False
    return True


def _close_cut_field(data: bytes, span: _Span) -> bytes:
    """Encode a cut-off definition again from its whole parts. Only a message or an enum means something in part."""
    levels: list[tuple[int, bytes]] = []
    cut: _Span | None = span
    kind = _FILE_FIELDS[span.number].message_type
    while cut and kind in _OPENABLE and len(levels) < RUNTIME_MAX_NESTING:
        offset = cut.payload_start
        while (inner := _span_at(data, offset)) and inner.end <= len(data):
            offset = inner.end
        if offset == cut.payload_start:
            break
        levels.append((cut.number, data[cut.payload_start : offset]))
        field = kind.fields_by_number.get(inner.number) if inner else None
        cut, kind = inner, field.message_type if field else None
    closed = b""
    for number, whole_parts in reversed(levels):
        closed = encode_field(number, LENGTH_DELIMITED, whole_parts + closed)
    return closed


def _drop_loose_ends(file: FileDescriptorProto) -> None:
    """Remove what a cut leaves invalid: enums with no value, and members of oneofs that were never declared."""
    messages = messages_of(file)
    for enums in (file.enum_type, *(message.enum_type for message in messages)):
        if enums and not enums[-1].value:
            del enums[-1]
        if enums and len({value.number for value in enums[-1].value}) < len(enums[-1].value):
            enums[-1].options.allow_alias = True
    for message in messages:
        for field in message.field:
            if field.oneof_index >= len(message.oneof_decl):
                field.ClearField("oneof_index")
                field.ClearField("proto3_optional")
