"""What some bytes may be, judged from a bounded sample with no container imported. Above all: are they a message?"""

from array import array
from enum import IntEnum
from typing import Final

from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, faults, kernel

SNAPPY_STREAM_START: Final = b"\xff\x06\0\0sNaPpY"

_CONTROL_BYTES: Final = bytes(range(32)).translate(None, b"\t\n\r\x1b")
_WINDOW: Final = 4096
_MAX_WINDOWS: Final = 8
_ORDERED_FIELDS: Final = 32
_SAMPLED_SNAPPY_ELEMENTS: Final = 500


class Soundness(IntEnum):
    """How far some bytes parse as a message, from worst to best."""

    NONE = 0  # not even the first field
    BROKEN = 1
    CUT_OFF = 2
    WHOLE = 3  # as far as the sample goes


def examine(data: Rope) -> Soundness:
    """Steps over large payloads, so that a length which only happens to be in range is found out."""
    offset = 0
    for _ in range(_MAX_WINDOWS):
        window = data.read(offset, offset + _WINDOW)
        reached = kernel.skip_fields(window, 0, len(window))
        offset += reached
        if offset == data.size:
            break
        if reached == len(window):
            continue
        fault = faults.explain(data.read(offset, offset + faults.HEADER_SIZE), offset, data.size - offset)
        if codec.decode_tag(fault.tag)[1] == codec.START_GROUP:
            if (inside := faults.first_fault(window[reached:])) and not inside.is_cut_off:
                return Soundness.BROKEN if offset else Soundness.NONE
            return Soundness.WHOLE if len(window) == _WINDOW and reached < _WINDOW // 2 else Soundness.BROKEN
        size = _field_size(data, offset)
        if not size:
            return Soundness.CUT_OFF if fault.is_cut_off else Soundness.BROKEN if offset else Soundness.NONE
        offset += size
    return Soundness.WHOLE


def _field_size(data: Rope, offset: int) -> int:
    """0 if the field is broken or does not end within the data."""
    header = data.read(offset, offset + faults.HEADER_SIZE)
    return kernel.tally_fields(header, 1, data.size - offset, array("q", (0, 0, 0)))[0]


def is_in_order(data: Rope) -> bool:
    """Whether the bytes are a whole message whose first fields are in order, as most programs write them."""
    offset = previous = 0
    for _ in range(_ORDERED_FIELDS):
        if offset == data.size or not (size := _field_size(data, offset)):
            break
        tag = codec.decode_varint(data.read(offset, offset + codec.MAX_TAG_WIDTH))[0]
        if tag != previous and codec.decode_tag(tag)[0] <= codec.decode_tag(previous)[0]:
            return False
        offset, previous = offset + size, tag
    return examine(data) is Soundness.WHOLE


def zero_padding(rest: Rope) -> int:
    """The size of what follows a message, if it is only zeros at its start and its end; else 0."""
    is_zeros = not rest.read(0, _WINDOW).strip(b"\0") and not rest.read(max(rest.size - _WINDOW, 0)).strip(b"\0")
    return rest.size if is_zeros else 0


def may_be_pasted(data: Rope) -> bool:
    """Whether the start has no control bytes but those of a terminal's colours. A cURL command may have any."""
    head = data.read(0, 256)
    return head.startswith((b"\xff\xfe", b"\xfe\xff", b"curl")) or head.translate(None, _CONTROL_BYTES) == head


def may_be_snappy(data: Rope) -> bool:
    return bool(snappy_size(data)) or data.read(0, len(SNAPPY_STREAM_START)) == SNAPPY_STREAM_START


def snappy_size(data: Rope) -> int:
    """The unpacked size of a raw Snappy block; 0 unless its literals and copies add up."""
    try:
        declared, offset = codec.decode_varint(data.read(0, 5))
    except FormatError:
        return 0
    if data.size > declared * 7 // 6 + 32:  # the most that Snappy makes of that many bytes
        return 0
    produced = copies = 0
    for _ in range(_SAMPLED_SNAPPY_ELEMENTS):
        if offset >= data.size or produced >= declared:
            return declared if (offset, produced) == (data.size, declared) else 0
        element = data.read(offset, offset + 5)
        kind, size = element[0] & 3, element[0] >> 2
        width = (max(size - 59, 0), 1, 2, 4)[kind]
        operand = int.from_bytes(element[1 : 1 + width], "little")
        if kind == 0:
            length = (operand if width else size) + 1
            offset += length
        else:
            length, distance = (4 + (size & 7), size >> 3 << 8 | operand) if kind == 1 else (size + 1, operand)
            if not 0 < distance <= produced:
                return 0
            copies += 1
        offset, produced = offset + 1 + width, produced + length
    return declared if copies or produced > 32 * _SAMPLED_SNAPPY_ELEMENTS else 0  # UTF-16 reads as one-byte literals
