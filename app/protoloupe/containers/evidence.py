"""How much the start of some bytes looks like a message that a program wrote, with no schema to go by.

Almost any bytes parse for a field or two, so parsing alone says little. Evidence is counted in bits: about one in
2**n random byte strings reaches n. Low field numbers in rising order, text, and lengths that end exactly all add to it.
"""

import re
from collections.abc import Iterator
from itertools import islice
from math import log2
from typing import Final, NamedTuple

from protoloupe.containers.probe import zero_padding
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, faults, guess, kernel

PLENTY: Final = 40.0

_MAX_FIELDS: Final = 256
_MAX_DEPTH: Final = 6
_HEAD_SIZE: Final = 64
_SAMPLE_SIZE: Final = 4096
_MAX_TEXT_BITS: Final = 12.0
_EXACT_END_BITS: Final = 3.0
_NEWLINE_BITS: Final = 6.0
_PADDING_BITS: Final = 10.0
_CONTROL_BYTE: Final = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


class _Field(NamedTuple):
    tag: int
    start: int
    payload_start: int
    end: int  # past the end of the data for one that is cut off


def parses(data: Rope) -> bool:
    """Whether the top level is sound to its end, or for more fields than chance allows."""
    window = data.read(0, _SAMPLE_SIZE)
    if kernel.skip_fields(window, 0, len(window)) == data.size:
        return True
    end = depth = count = 0
    for field in islice(_fields(data), _MAX_FIELDS):
        depth += {codec.START_GROUP: 1, codec.END_GROUP: -1}.get(codec.decode_tag(field.tag)[1], 0)
        end, count = field.end, count + 1
    return (end == data.size and not depth) or count == _MAX_FIELDS


def could_be_text(data: Rope) -> bool:
    """In any 8-bit encoding."""
    return not _CONTROL_BYTE.search(data.read(0, _SAMPLE_SIZE))


def weigh(data: Rope, depth: int = 0) -> float:
    """The bits of evidence in the best start of the data. Counting stops at PLENTY."""
    bits = best = 0.0
    previous = 0
    for field in islice(_fields(data), _MAX_FIELDS if depth == 0 else 8):
        end = min(field.end, data.size)
        if not could_be_text(data.slice(field.start, end)):  # any prose reads as strings with one-letter lengths
            bits += _tag_bits(field.tag, previous)
            if codec.decode_tag(field.tag)[1] == codec.LENGTH_DELIMITED and field.payload_start < data.size:
                bits += _payload_bits(data.slice(field.payload_start, end), depth)
        if field.end == data.size:
            bits += _EXACT_END_BITS
        elif 0 < data.size - field.end <= 2 and data.read(field.end, data.size) in (b"\n", b"\r\n"):
            return max(best, bits + _NEWLINE_BITS)
        elif not depth and data.read(field.end, field.end + 1) == b"\0" and zero_padding(data.slice(field.end)) > 1:
            return max(best, bits + _PADDING_BITS)
        best, previous = max(best, bits), field.tag
        if best >= PLENTY or bits < -8:
            break
    return best


def _tag_bits(tag: int, previous: int) -> float:
    """Writers number fields from 1 and write them in order, so the smaller the step the likelier the tag."""
    number, wire_type = codec.decode_tag(tag)
    step = number - codec.decode_tag(previous)[0]
    if tag == previous:
        return 4.0 if wire_type == codec.LENGTH_DELIMITED else 1.0  # a list of small numbers repeats its bytes too
    if step <= 0:
        return -2.0
    rarity = (
        0.0 if wire_type in (codec.VARINT, codec.LENGTH_DELIMITED) else 2.0 if wire_type in codec.FIXED_WIDTHS else 5.0
    )
    return max(6.2 - 1.8 * log2(step), -1.0) - rarity


def _payload_bits(payload: Rope, depth: int) -> float:
    head = payload.read(0, _HEAD_SIZE)
    if guess.is_text(head, payload.size + 1):
        return min(1.2 * len(head), _MAX_TEXT_BITS)
    return (weigh(payload, depth + 1) if depth < _MAX_DEPTH else 0.0) - 2.0


def _fields(data: Rope) -> Iterator[_Field]:
    """Up to the first fault. The tags that open and close a group count as fields."""
    offset = 0
    groups: list[int] = []
    while offset < data.size:
        header = data.read(offset, min(offset + faults.HEADER_SIZE, data.size))
        try:
            tag, size = codec.decode_varint(header[: codec.MAX_TAG_WIDTH])
        except FormatError:
            return
        number, wire_type = codec.decode_tag(tag)
        if not 0 < number <= codec.MAX_FIELD_NUMBER or wire_type not in codec.WIRE_TYPE_NAMES:
            return
        length = codec.FIXED_WIDTHS.get(wire_type, 0)
        if wire_type == codec.START_GROUP:
            groups.append(number)
        elif wire_type == codec.END_GROUP:
            if not groups or groups.pop() != number:
                return
        elif not length:
            try:
                value, size = codec.decode_varint(header, size)
            except FormatError:
                if len(header) < faults.HEADER_SIZE:
                    yield _Field(tag, offset, data.size, data.size + 1)
                return
            length = value if wire_type == codec.LENGTH_DELIMITED else 0
        yield _Field(tag, offset, offset + size, offset + size + length)
        offset += size + length
