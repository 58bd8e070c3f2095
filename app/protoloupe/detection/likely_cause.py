"""Why some bytes are not a message, in the user's terms. Each check reads a bounded sample."""

import re
import zlib
from math import log2
from typing import Final

from protoloupe.containers import evidence, registry
from protoloupe.containers.encodings.charset import BOMS, text_sample
from protoloupe.containers.probe import Soundness, examine, is_in_order
from protoloupe.containers.traits import ContainerKind
from protoloupe.detection.signatures import by_signature
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, guess

_SAMPLE_SIZE: Final = 64 << 10
_CONVERSION_SAMPLE_SIZE: Final = 4 << 20
_MAX_HEADER_SIZE: Final = 64
_HEADER_BITS: Final = 20.0  # a start with more evidence is the message's own
_PROTO_SOURCE: Final = rb"""(?m)^[ \t]*(?:(?:syntax|edition)\s*=\s*["']|message\s+\w+\s*\{)"""


def likely_cause(data: Rope) -> str | None:
    """For bytes that do not parse. None where nothing explains it better than the fault itself."""
    sample = data.read(0, _SAMPLE_SIZE)
    if not sample:
        return None
    if named := other_format(data):
        return named
    if text := _marked_text(data):
        return _by_texture(Rope(text), text)
    return _by_conversion(data, sample) or _by_header(data) or _by_texture(data, sample)


def other_format(data: Rope) -> str | None:
    """A sentence that names the format whose signature the bytes have."""
    text = _marked_text(data)
    return by_signature(Rope(text) if text else data)


def _marked_text(data: Rope) -> bytes:
    """The start, as UTF-8, of text that has a byte order mark; else nothing."""
    text = text_sample(data).encode() if data.read(0, 4).startswith(BOMS) else b""
    return text if len(text) >= 8 else b""


def _by_conversion(data: Rope, sample: bytes) -> str | None:
    """Binary data that some program took for text."""
    if sample.startswith((b"\xff\xfe", b"\xfe\xff")):
        return (
            "the file was saved as UTF-16 text, as PowerShell's > does; "
            "that loses bytes, so it must be exported again as binary"
        )
    if guess.is_text(sample, data.size) and b"\xef\xbf\xbd" not in sample:
        return None
    if sample.startswith(b"\xef\xbb\xbf") or sample.count(b"\xef\xbf\xbd") > len(sample) // 4096:
        return "the data was saved as UTF-8 text, which changes or loses bytes, so it must be exported again as binary"
    newlines = sample.count(b"\n")
    if newlines and newlines == sample.count(b"\r\n") and (newlines >= 3 or _is_sound_without_returns(data)):
        return (
            "every byte 0a follows a 0d, so a text-mode transfer or Git's line-end conversion has changed the data; "
            "copy it again as binary"
        )
    if data.size <= _SAMPLE_SIZE and not sample.isascii() and _is_sound_as_latin1(sample):
        return "each byte above 7f was written as two, as when binary data is saved as UTF-8 text"
    return None


def _is_sound_without_returns(data: Rope) -> bool:
    restored = data.read(0, _CONVERSION_SAMPLE_SIZE).replace(b"\r\n", b"\n")
    return examine(Rope(restored) + data.slice(_CONVERSION_SAMPLE_SIZE)) is Soundness.WHOLE


def _is_sound_as_latin1(sample: bytes) -> bool:
    try:
        return examine(Rope(sample.decode().encode("latin-1"))) is Soundness.WHOLE
    except UnicodeError:
        return False


def _by_header(data: Rope) -> str | None:
    """A message that follows a short header of some program's own."""
    if evidence.could_be_text(data) or (own_bits := evidence.weigh(data)) >= _HEADER_BITS:
        return None
    if any(each.score(data) > 0.5 for each in registry.of_kind(ContainerKind.FRAMING)):  # sound records come first
        return None
    from protoloupe.containers.plausibility import message_bits

    found = []
    signed = [each for each in registry.of_kind(ContainerKind.COMPRESSION) if not (each.is_last_resort or each.screen)]
    for start in range(1, min(_MAX_HEADER_SIZE + 1, data.size - 1)):
        rest = data.slice(start)
        layers = [each.name for each in signed if each.score(rest) >= 1]
        if layers or is_in_order(rest):
            found.append((message_bits(rest, len(layers)), start, ",".join([f"slice:{start}", *layers])))
    bits, start, containers = max(found, key=lambda each: each[0], default=(0.0, 0, ""))
    if bits <= own_bits or bits < 4 + 2 * log2(start + 1) + min(log2(data.size), 8) / 2:
        return None
    header = data.read(0, min(start, 8)).hex(" ") + (" ..." if start > 8 else "")
    return f"a message seems to follow a header ({header}); --container {containers} reads it"


def _by_texture(data: Rope, sample: bytes) -> str | None:
    if not sample.strip(b"\0"):
        return "the data starts with nothing but zero bytes; a download or a copy may not have finished"
    if guess.is_text(sample, data.size):
        if re.search(_PROTO_SOURCE, sample):
            return "this is a .proto schema, not data; load it as a schema"
        # A message that is one long string, cut off, is all text too.
        return None if len(sample) < 8 or _starts_like_a_message(data) else "this is plain text, not protobuf data"
    if _looks_random(sample[:4096]) and not _starts_like_a_message(data):
        return "the bytes look random: the data may be encrypted, or compressed in a way that has no header"
    return None


def _starts_like_a_message(data: Rope) -> bool:
    """A model that is mostly weights looks random too, but its first tag is a low one and its fields hold up."""
    first = data.read(0, 1)
    number, wire_type = codec.decode_tag(first[0])
    is_low_tag = number < 6 and wire_type in (codec.VARINT, codec.LENGTH_DELIMITED) and first != b" "
    return is_low_tag and examine(data) >= Soundness.CUT_OFF


def _looks_random(sample: bytes) -> bool:
    if len(sample) < 48:
        return False
    expected_values = 256 * (1 - (255 / 256) ** len(sample))
    return len(set(sample)) >= 0.88 * expected_values and len(zlib.compress(sample, 1)) >= len(sample)
