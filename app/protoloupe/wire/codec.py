"""Varints, tags and whole fields. Each `decode_x` is the inverse of its `encode_x`."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from protoloupe.errors import FormatError
from protoloupe.wire import kernel

VARINT: Final = 0
FIXED64: Final = 1
LENGTH_DELIMITED: Final = 2
START_GROUP: Final = 3
END_GROUP: Final = 4
FIXED32: Final = 5
TYPE_MASK: Final = 7  # of a tag's wire type, for loops too hot to call `decode_tag`

WIRE_TYPE_NAMES: Final = {
    VARINT: "varint",
    FIXED64: "fixed64",
    LENGTH_DELIMITED: "length-delimited",
    START_GROUP: "group",
    END_GROUP: "end of group",
    FIXED32: "fixed32",
}
FIXED_WIDTHS: Final = {FIXED32: 4, FIXED64: 8}

MAX_FIELD_NUMBER: Final = (1 << 29) - 1
MAX_VARINT_WIDTH: Final = 10
MAX_TAG_WIDTH: Final = 5
MAX_NESTING: Final = 1000
RUNTIME_MAX_NESTING: Final = 100
RUNTIME_MAX_SIZE: Final = (1 << 31) - 1

# An item of a MessageSet is a group that holds an extension's number and its payload.
SET_ITEM_TAG: Final = 1 << 3 | START_GROUP
SET_NUMBER_TAG: Final = 2 << 3 | VARINT
SET_PAYLOAD_TAG: Final = 3 << 3 | LENGTH_DELIMITED

_MASK64: Final = (1 << 64) - 1


def encode_varint(value: int, width: int = 1) -> bytes:
    """A negative value takes its 64-bit two's complement. The result is padded to at least `width` bytes."""
    value &= _MASK64
    encoded = bytearray()
    while value > 0x7F or len(encoded) + 1 < width:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def decode_varint(data: bytes, offset: int = 0) -> tuple[int, int]:
    """Return the value, cut to 64 bits, and the offset after it."""
    value = shift = 0
    for byte in data[offset : offset + MAX_VARINT_WIDTH]:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value & _MASK64, offset + shift // 7
    problem = "is longer than 10 bytes" if shift == 7 * MAX_VARINT_WIDTH else "is cut off"
    raise FormatError(f"the varint at offset {offset} {problem}")


def encode_varint_like(value: int, old: bytes) -> bytes:
    """Encode as `old` was encoded: a padded varint keeps its width while the value fits."""
    is_padded = len(old) > 1 and old[-1] == 0
    return encode_varint(value, len(old) if is_padded else 1)


def encode_zigzag(value: int) -> int:
    return value << 1 if value >= 0 else (-value << 1) - 1


def decode_zigzag(value: int) -> int:
    return value >> 1 ^ -(value & 1)


def make_tag(number: int, wire_type: int) -> int:
    return number << 3 | wire_type


def decode_tag(tag: int) -> tuple[int, int]:
    """The field number and the wire type."""
    return tag >> 3, tag & TYPE_MASK


def encode_tag(number: int, wire_type: int) -> bytes:
    return encode_varint(make_tag(number, wire_type))


def encode_envelope(number: int, wire_type: int, payload_size: int) -> tuple[bytes, bytes]:
    """The bytes that go before and after a field's payload."""
    tag = encode_tag(number, wire_type)
    if wire_type == LENGTH_DELIMITED:
        return tag + encode_varint(payload_size), b""
    return tag, encode_tag(number, END_GROUP) if wire_type == START_GROUP else b""


def encode_set_envelope(number: int, payload_size: int) -> tuple[bytes, bytes]:
    """The bytes that go before and after the payload of a MessageSet's extension."""
    head = (SET_ITEM_TAG, SET_NUMBER_TAG, number, SET_PAYLOAD_TAG, payload_size)
    return b"".join(map(encode_varint, head)), encode_tag(1, END_GROUP)


def encode_field(number: int, wire_type: int, payload: bytes) -> bytes:
    head, tail = encode_envelope(number, wire_type, len(payload))
    return head + payload + tail


_GROUPS_MATCHED: Final = 16  # deeper ones are only counted until they are decoded themselves, or each level would crawl


class RawField(NamedTuple):
    """The number, wire type and offsets of one field in bytes that are in memory."""

    number: int
    wire_type: int
    start: int
    payload_start: int
    payload_end: int
    end: int


def decode_fields(data: bytes, start: int = 0, end: int | None = None) -> Iterator[RawField]:
    """The fields of a small message in memory, one level deep. Raises FormatError at the first bad one."""
    end = len(data) if end is None else end
    open_groups: list[tuple[int, int, int]] = []
    offset = start
    while offset < end:
        field_start = offset
        tag, offset = decode_varint(data, offset)
        number, wire_type = decode_tag(tag)
        if offset - field_start > MAX_TAG_WIDTH or not 0 < number <= MAX_FIELD_NUMBER or wire_type > FIXED32:
            raise FormatError(f"there is no valid tag at offset {field_start}")
        payload_start = offset
        if wire_type == START_GROUP:
            open_groups.append((number, field_start, payload_start))
            if len(open_groups) == _GROUPS_MATCHED:
                offset = kernel.leave_groups(data, offset, 1)[0]
            continue
        if wire_type == VARINT:
            offset = decode_varint(data, offset)[1]
        elif wire_type == LENGTH_DELIMITED:
            length, payload_start = decode_varint(data, offset)
            offset = payload_start + length
        elif wire_type != END_GROUP:
            offset += FIXED_WIDTHS[wire_type]
        if offset > end:
            raise FormatError(f"field {number} at offset {field_start} is cut off")
        payload_end = offset
        if wire_type == END_GROUP:
            if not open_groups or open_groups[-1][0] != number:
                raise FormatError(f"the end-group tag at offset {field_start} closes no group")
            wire_type, payload_end = START_GROUP, field_start
            _, field_start, payload_start = open_groups.pop()
        if not open_groups:
            yield RawField(number, wire_type, field_start, payload_start, payload_end, offset)
    if open_groups:
        raise FormatError(f"group {open_groups[0][0]} at offset {open_groups[0][1]} is never closed")
