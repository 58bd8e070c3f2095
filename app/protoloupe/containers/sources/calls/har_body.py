"""The bytes of a body in a HAR file, which holds them as base64 or as text, and some recorders as neither."""

from __future__ import annotations

import binascii
from contextlib import suppress
from typing import Any, Final, NamedTuple

from protoloupe.containers.framings.grpc import COMPRESSED, END_FLAGS, HEADER_SIZE
from protoloupe.containers.framings.grpc_status import decode_base64
from protoloupe.containers.sources.calls.body_format import BodyFormat, BodyKind
from protoloupe.wire.faults import first_fault

BASE64: Final = "base64"
_REPLACEMENT: Final = "\ufffd"


class LostBody(Exception):
    """The file does not hold a body's bytes. The argument completes "the request ..."."""


class HarBody(NamedTuple):
    """A body's bytes, and how the file spells them."""

    data: bytes
    spelling: str  # BASE64, or the name of the text's encoding
    format: BodyFormat


def read_body(holder: dict[str, Any], stated_size: int | None, format: BodyFormat, by_mitmproxy: bool) -> HarBody:
    """`holder` is a request's `postData` or a response's `content`. Raises LostBody."""
    text = holder.get("text")
    if not isinstance(text, str) or not text:
        if stated_size or (stated_size is None and text is None and holder):
            raise LostBody("is not in the file: the recorder did not keep its body")
        return HarBody(b"", "utf-8", format)
    if str(holder.get("encoding")).lower() == BASE64:
        readings = {BASE64: decode_base64(text)}
        if not readings[BASE64]:
            raise LostBody("is left out: its text is not base64, as the file says it is")
    else:
        readings = _encoded(text, ("latin-1", "utf-8") if by_mitmproxy else ("utf-8", "latin-1"))
        is_binary = format.kind is not BodyKind.OTHER
        if not readings or (is_binary and _REPLACEMENT in text and len(readings["utf-8"]) != stated_size):
            raise LostBody("is lost: the browser wrote U+FFFD in place of its bytes that are not UTF-8")
    spelling = max(readings, key=lambda each: (_is_sound(readings[each], format), len(readings[each]) == stated_size))
    data = readings[spelling]
    # The format asks for a body with its content encoding undone. Browsers do that only for responses.
    if format.content_encoding and _is_sound(data, format):
        format = format._replace(content_encoding="")
    return HarBody(data, spelling, format)


def spell_body(data: bytes, old: HarBody, stated_size: int | None, by_mitmproxy: bool) -> tuple[str, str]:
    """The text and the spelling for new bytes: the old one if that reads back as the same bytes, else base64."""
    if old.spelling != BASE64:
        with suppress(UnicodeDecodeError, LostBody):
            text = data.decode(old.spelling)
            if read_body({"text": text}, stated_size, old.format, by_mitmproxy).data == data:
                return text, old.spelling
    return binascii.b2a_base64(data, newline=False).decode(), BASE64


def _encoded(text: str, encodings: tuple[str, ...]) -> dict[str, bytes]:
    readings = {}
    for encoding in encodings:
        with suppress(UnicodeEncodeError):
            readings[encoding] = text.encode(encoding, "surrogateescape")
    return readings


def _is_sound(data: bytes, format: BodyFormat) -> bool:
    """Whether the bytes are, as they stand, what the content type says."""
    if format.kind is BodyKind.FRAMES:
        at = 0
        while at < len(data) and not data[at] & ~(COMPRESSED | END_FLAGS):
            at += HEADER_SIZE + int.from_bytes(data[at + 1 : at + HEADER_SIZE])
        return at == len(data)
    if format.kind in (BodyKind.TEXT_FRAMES, BodyKind.OTHER):
        return not data[:64].translate(None, bytes(range(0x20, 0x7F)) + b"\t\r\n")
    return not first_fault(data)
