"""What a payload most likely is, when no schema says."""

import codecs
import re
import struct
from typing import Final, Literal

from protoloupe.wire import codec, faults

Guess = Literal["string", "message", "packed", "bytes"]

SAMPLE_SIZE: Final = 16 * 1024

_ID_SIZE: Final = 16
_ASCII: Final = bytes(range(128))
_CONTROL_BYTES: Final = bytes(range(32)).translate(None, b"\t\n\r")
_CONTROL_CHARACTERS: Final = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
# Minimal varints that hold a 32-bit number or a small negative one. Other bytes soon break this pattern.
_PLAUSIBLE_VARINTS: Final = re.compile(
    rb"(?:[\x00-\x7f]|[\x80-\xff]{1,3}[\x01-\x7f]|[\x80-\xff]{4}[\x01-\x0f]|[\x80-\xff]{5}\xff{4}\x01){3,}+"
)


def guess_payload(sample: bytes, size: int) -> Guess:
    """`sample` is the start of a payload that declares `size` bytes."""
    # A tab, newline or return is also the tag of field 1, so text that starts with one is suspect.
    if is_text(sample, size) and not (sample[:1] in (b"\t", b"\n", b"\r") and is_message(sample, size)):
        return "string"
    if is_message(sample, size):
        return "bytes" if _only_happens_to_parse(sample, size) else "message"
    if _is_8_bit_text(sample) or _is_identifier(sample, size):
        return "bytes"
    numbers = _PLAUSIBLE_VARINTS.match(sample)
    slack = codec.MAX_VARINT_WIDTH if len(sample) < size else 0
    is_mostly_zeros = sample.count(0) * 2 > len(sample)
    return "packed" if numbers and numbers.end() + slack >= len(sample) and not is_mostly_zeros else "bytes"


def _only_happens_to_parse(sample: bytes, size: int) -> bool:
    """A message seldom starts with a letter, or with a tag of several bytes, as text and ids do."""
    return (sample[:1].isalpha() and _is_8_bit_text(sample)) or (
        size == _ID_SIZE and sample[0] > 0x7F and _is_uuid(sample)
    )


def _is_8_bit_text(sample: bytes) -> bool:
    """In Latin-1 or the like. Numbers of two bytes have as many high bytes as low ones, and small ones are controls."""
    if sample.translate(None, _CONTROL_BYTES) != sample:
        return False
    high = len(sample.translate(None, _ASCII))
    return 0 < 2 * high < len(sample)


def _is_identifier(sample: bytes, size: int) -> bool:
    """A UUID or another random id, of which one in five splits into varints. The numbers of a list are more alike."""
    if size != _ID_SIZE:
        return False
    widths = {len(varint) for varint in re.findall(rb"[\x80-\xff]*+[\x00-\x7f]", sample)}
    return len(widths) > (1 if _is_uuid(sample) else 2)


def _is_uuid(sample: bytes) -> bool:
    """It has a version and RFC 9562's variant. .NET writes the version one byte later."""
    return len(sample) == _ID_SIZE and sample[8] >> 6 == 2 and (0 < sample[6] >> 4 < 9 or sample[7] >> 4 == 4)


def is_float(payload: bytes) -> bool:
    """Of four or eight bytes. Read as a float, most integers are absurdly small or large."""
    return bool(1e-20 < abs(struct.unpack("<f" if len(payload) == 4 else "<d", payload)[0]) < 1e20)


def is_text(sample: bytes, size: int) -> bool:
    try:
        text = codecs.utf_8_decode(sample, "strict", len(sample) == size)[0]
    except UnicodeDecodeError:
        return False
    return not _CONTROL_CHARACTERS.search(text)


def is_message(sample: bytes, size: int) -> bool:
    """Whether the sample parses as fields, and the last of them could end within `size`."""
    fault = faults.first_fault(sample)
    return fault is None or (fault.is_cut_off and len(sample) < size and fault.offset + fault.needs <= size)
