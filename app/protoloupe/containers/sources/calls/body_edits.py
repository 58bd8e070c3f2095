"""Writes edited messages back into the body that held them. All else in it keeps its bytes."""

from __future__ import annotations

import binascii
from collections.abc import Mapping
from urllib.parse import quote_from_bytes

from protoloupe.containers.framings import frames
from protoloupe.containers.framings.grpc import COMPRESSED, HEADER_SIZE
from protoloupe.containers.protocols import Context
from protoloupe.containers.sources.calls import bodies
from protoloupe.containers.sources.calls.body_format import BodyFormat, BodyKind, open_compressed
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

Span = tuple[int, int]


def edited_body(body: bytes, format: BodyFormat, messages: Mapping[Span, bytes], context: Context) -> bytes:
    """`messages` has the new ones by the ranges that a `BodyReader` gave for the old."""
    if format.content_encoding:
        opened = open_compressed(body, format.content_encoding, context)
        inner = edited_body(opened.data.read(), format._replace(content_encoding=""), messages, context)
        return opened.repack(Rope(inner)).read()
    is_text = format.kind is BodyKind.TEXT_FRAMES
    try:
        decoded = bodies.decode_text_frames(b"".join(body.split())) if is_text else body
    except ValueError:
        raise EditError("the end of the edited body is not base64, so the body cannot be written again") from None
    splices = [
        (start, end, _enveloped(message, decoded[start:end], format, context))
        for (start, end), message in sorted(messages.items())
    ]
    return _edited_text(body, decoded, splices) if is_text else _spliced(body, splices, 0)


def edited_query_value(url: str, message: bytes, context: Context) -> str:
    """What follows `message=` in the URL of a Connect GET request, for a new message."""
    query = bodies.connect_query(url)
    assert query
    if query.compression:
        message = open_compressed(query.message, query.compression, context).repack(Rope(message)).read()
    if query.is_base64:
        message = binascii.b2a_base64(message, newline=False).translate(bytes.maketrans(b"+/", b"-_")).rstrip(b"=")
    return quote_from_bytes(message, safe="")


def _enveloped(message: bytes, old: bytes, format: BodyFormat, context: Context) -> bytes:
    if format.kind is BodyKind.DELIMITED:
        return codec.encode_varint(len(message)) + message
    if not format.is_framed:
        return message
    if old[0] & COMPRESSED:
        message = open_compressed(old[HEADER_SIZE:], format.frame_encoding, context).repack(Rope(message)).read()
    return old[:1] + frames.four_byte_length(len(message)).to_bytes(4) + message


def _spliced(data: bytes, splices: list[tuple[int, int, bytes]], offset: int) -> bytes:
    edited = bytearray(data)
    for start, end, new in reversed(splices):
        edited[start - offset : end - offset] = new
    return bytes(edited)


def _edited_text(text: bytes, decoded: bytes, splices: list[tuple[int, int, bytes]]) -> bytes:
    """Encodes again only the padded runs that an edit touches."""
    parts: list[bytes] = []
    start = end = 0
    inside: list[tuple[int, int, bytes]] = []
    pending = splices[::-1]
    for run in bodies.BASE64_RUN.findall(text):
        end += len(bodies.decode_text_frames(b"".join(run.split())))
        while pending and pending[-1][0] < end:
            inside.append(pending.pop())
        if not inside:
            parts.append(run)
            start = end
        elif inside[-1][1] <= end:
            parts.append(binascii.b2a_base64(_spliced(decoded[start:end], inside, start), newline=False))
            start, inside = end, []
    return b"".join(parts)
