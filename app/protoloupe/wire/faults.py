"""What can be wrong with data, and why the bytes at some offset are not a field."""

from dataclasses import dataclass
from typing import Final, NamedTuple

from protoloupe.errors import FormatError
from protoloupe.wire import codec, kernel

HEADER_SIZE: Final = codec.MAX_TAG_WIDTH + codec.MAX_VARINT_WIDTH + 1


@dataclass(frozen=True)
class Problem:
    """Damage or a note about the data, to show to the user."""

    message: str
    offset: int | None = None
    path: str = ""
    is_damage: bool = True  # otherwise a note, which does not fail `check`


class Fault(NamedTuple):
    """The place where bytes stop being fields or frames, and the reason."""

    offset: int
    message: str
    needs: int = 0  # for a field that is only cut off: the least size that it could have
    tag: int = 0  # for a field whose header is whole
    header_size: int = 0
    tells_of_cut: bool = False  # the message itself says that something is cut off

    @property
    def is_cut_off(self) -> bool:
        return self.needs > 0

    @property
    def is_open_group(self) -> bool:
        return codec.decode_tag(self.tag)[1] == codec.START_GROUP


def explain(header: bytes, offset: int, available: int) -> Fault:
    """`header` is the first HEADER_SIZE of the `available` bytes at an offset where the scanner gave up."""
    if len(header) < codec.MAX_TAG_WIDTH and min(header) >= 0x80:
        return Fault(offset, "a tag is cut off", available + 1, tells_of_cut=True)
    if min(header[: codec.MAX_TAG_WIDTH]) >= 0x80:
        return Fault(offset, "expected a tag, found a varint of more than 5 bytes")
    tag, tag_size = codec.decode_varint(header)
    number, wire_type = codec.decode_tag(tag)
    if not 0 < number <= codec.MAX_FIELD_NUMBER:
        return Fault(offset, f"expected a tag, found field number {number}")
    if wire_type not in codec.WIRE_TYPE_NAMES:
        return Fault(offset, f"expected a tag, found wire type {wire_type}, which does not exist")
    if wire_type == codec.END_GROUP:
        return Fault(offset, f"found the end of group {number}, which is not open")
    if wire_type == codec.START_GROUP:
        return Fault(offset, f"group {number} is never closed", 0, tag, tag_size)
    if wire_type in codec.FIXED_WIDTHS:
        width = codec.FIXED_WIDTHS[wire_type]
        return Fault(offset, f"field {number} needs {width} bytes and has {available - tag_size}", tag_size + width)
    try:
        length, header_size = codec.decode_varint(header, tag_size)
    except FormatError:
        part = "value" if wire_type == codec.VARINT else "length"
        if available - tag_size >= codec.MAX_VARINT_WIDTH:
            return Fault(offset, f"the {part} of field {number} is a varint of more than 10 bytes")
        if header == b"\n":
            return Fault(offset, "one stray newline follows the last field", 2)
        return Fault(offset, f"the {part} of field {number} is cut off", available + 1, tells_of_cut=True)
    message = f"field {number} declares {length:,} bytes and has {available - header_size:,}"
    return Fault(offset, message, header_size + length, tag, header_size)


def first_fault(data: bytes) -> Fault | None:
    """The first thing that is wrong at the top level of a message in memory."""
    offset = kernel.skip_fields(data, 0, len(data))
    if offset == len(data):
        return None
    fault = explain(data[offset : offset + HEADER_SIZE], offset, len(data) - offset)
    if fault.is_open_group:
        reached, depth = kernel.leave_groups(data, offset + fault.header_size, 1)
        if depth and (reached >= len(data) or explain(data[reached:][:HEADER_SIZE], 0, len(data) - reached).is_cut_off):
            return fault._replace(needs=max(reached, len(data)) - offset + 1)
    return fault
