"""Reads the messages and the status out of HTTP bodies: gRPC, gRPC-web, Connect, Twirp and plain protobuf.

A body is fed in pieces, as a capture holds it. Whatever cannot be read becomes a note on its call.
"""

from __future__ import annotations

import binascii
import re
import sys
import zlib
from contextlib import suppress
from itertools import islice
from typing import Final, NamedTuple
from urllib.parse import parse_qsl, unquote_to_bytes

from protoloupe.containers import registry
from protoloupe.containers.compression.base import check_limit
from protoloupe.containers.framings import frames, grpc_status
from protoloupe.containers.framings.grpc import COMPRESSED, END_FLAGS, HEADER_SIZE
from protoloupe.containers.framings.grpc_status import Headers
from protoloupe.containers.protocols import Framing
from protoloupe.containers.sources.calls.body_format import BodyFormat, BodyKind, open_compressed
from protoloupe.containers.sources.calls.call import Call, Recording
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault, first_fault

VERBS_WITH_NO_MESSAGES: Final = ("OPTIONS", "HEAD")  # whatever their content types say
BASE64_RUN: Final = re.compile(rb"[^=]+=*")
_FRAME_START: Final = re.compile(rb"(?=[\0\1][\0-\3](?!\0\0\0)...[\x08-\xff])", re.DOTALL)
_MAX_CANDIDATES: Final = 32
_MAX_UNSTATED: Final = 64 << 20
_MAX_ERROR: Final = 1 << 20
_ERROR_EXCERPT: Final = 200
_QUICK_UNPACK: Final = 4 << 20
_ZLIB_OR_GZIP: Final = 32 + zlib.MAX_WBITS


class ConnectQuery(NamedTuple):
    """The message in the URL of a Connect GET request."""

    message: bytes
    compression: str
    is_base64: bool


def start_request(recording: Recording, call: Call, verb: str, url: str, headers: Headers, time: int) -> BodyReader:
    """Take in a request's line and headers, and give the reader of its body."""
    call.verb, call.url = sys.intern(verb.upper()), url
    reader = BodyReader(recording, call, True, _format_in(call, headers))
    if "message=" in url and (query := connect_query(url)):
        in_url = BodyReader(recording, call, True, BodyFormat(BodyKind.MESSAGE, query.compression))
        in_url.feed(query.message, time)
        in_url.finish(time)
    return reader


def start_response(recording: Recording, call: Call, status: int, headers: Headers) -> BodyReader:
    """Take in a response's status and headers, and give the reader of its body."""
    call.http_status = status
    if "grpc-status" in headers:  # a call that ends before its first message has its trailers here
        call.end(grpc_status.from_trailers(headers), {k: v for k, v in headers.items() if _is_metadata(k)})
    elif trailers := {name[8:]: value for name, value in headers.items() if name.startswith("trailer-")}:
        call.end(None, trailers)  # of a unary Connect call
    return BodyReader(recording, call, False, _format_in(call, headers))


def _format_in(call: Call, headers: Headers) -> BodyFormat:
    return BodyFormat(BodyKind.OTHER) if call.verb in VERBS_WITH_NO_MESSAGES else BodyFormat.of(headers)


def connect_query(url: str) -> ConnectQuery | None:
    pairs = [pair.partition("=") for pair in url.partition("#")[0].partition("?")[2].split("&")]
    options = dict(parse_qsl("&".join("".join(pair) for pair in pairs if pair[0] != "message")))
    spelled = [value for name, _, value in pairs if name == "message"]
    if options.get("encoding") != "proto" or not spelled:
        return None
    message = unquote_to_bytes(spelled[0].replace("+", " "))
    if is_base64 := options.get("base64") == "1":
        message = grpc_status.decode_base64(message.decode("latin-1").replace(" ", "+"))
    return ConnectQuery(message, options.get("compression", "").removeprefix("identity"), is_base64)


def _is_metadata(name: str) -> bool:
    return not name.startswith((":", "content-", "access-control-", "grpc-accept-")) and name not in ("date", "vary")


def decode_text_frames(text: bytes) -> bytes:
    """gRPC-web's base64, which is padded wherever the server flushed it. Raises ValueError."""
    runs = BASE64_RUN.findall(text + b"=" * (-len(text) % 4))
    return b"".join(binascii.a2b_base64(run, strict_mode=True) for run in runs)


class BodyReader:
    """Reads one body, and adds its messages to the recording."""

    def __init__(self, recording: Recording, call: Call, is_request: bool, format: BodyFormat) -> None:
        self.call = call
        self.format = format
        self._recording = recording
        self._is_request = is_request
        self._held = bytearray()  # the start of a frame, or all of a body that is read at its end
        self._text = b""  # base64 that is short of a group of four
        self._offset = 0  # of `_held` in the decoded body
        self._to_skip = 0  # the rest of a frame that has a gap
        self._is_adrift = False  # where the next frame starts is not known
        self._is_unsure = False  # the next frame was found by its looks
        self._is_dropped = False
        self.spans: list[tuple[int, int]] | None = None  # if a list, it gets each message's range in the decoded body
        call.is_protobuf |= format.is_stated
        call.is_rpc |= format.is_framed
        if format.type_name:
            response, request = call.type_names
            call.type_names = (response, format.type_name) if is_request else (format.type_name, request)

    def feed(self, data: bytes, time: int) -> None:
        if self._is_dropped or not data:
            return
        kind = self.format.kind
        if kind is BodyKind.UNSTATED and not self._held and not self.format.content_encoding:
            kind = self._guess_kind(data)
        if self.format.content_encoding or not self.format.is_framed:
            self._hold(data)
        elif kind is BodyKind.TEXT_FRAMES:
            self._feed_text(data, time)
        else:
            self._feed_frames(data, time)

    def skip(self, size: int | None) -> None:
        """Go on after bytes that the file lacks. None stands for an unknown number."""
        is_in_frames = self.format.kind in (BodyKind.FRAMES, BodyKind.UNSTATED) and not self.format.content_encoding
        if not is_in_frames or (self._held and not self.format.is_framed):
            self._drop("is left out: the capture lacks a part of it")
            return
        if len(self._held) >= HEADER_SIZE:
            self._to_skip = HEADER_SIZE + int.from_bytes(self._held[1:HEADER_SIZE], "big") - len(self._held)
        if size is not None and size <= self._to_skip:
            self._to_skip -= size
            self._note("lacks a message, of which the capture has only a part")
        else:
            self._to_skip, self._is_adrift = 0, True
            self.format = self.format._replace(kind=BodyKind.FRAMES)
            self._note("may lack messages: the capture has only a part of it")
        self._held.clear()

    def finish(self, time: int, *, is_whole: bool = True) -> None:
        """The body has ended; or, if it is not whole, the file has no more of it."""
        if self._is_dropped:
            return
        if self.format.is_framed and not self.format.content_encoding:
            if self._text:
                self._feed_text(b"=" * (-len(self._text) % 4), time)
            if self._held:
                self._note(f"ends in a message that is cut off after {len(self._held):,} bytes")
        elif not is_whole:
            self._drop("is left out: it is cut off")
        else:
            try:
                self._read_whole(bytes(self._held), time)
            except FormatError as error:
                self._drop(f"is left out: {error}")
        self._held, self._is_dropped = bytearray(), True

    def _guess_kind(self, start: bytes) -> BodyKind:
        """With no content type to go by: no message starts with 0 or 1, and every gRPC frame does."""
        if start[0] <= COMPRESSED:
            self.format, self._is_adrift = self.format._replace(kind=BodyKind.FRAMES), True
        elif not _may_be_message(start) and not self._is_failure():
            self.format = self.format._replace(kind=BodyKind.OTHER)
        return self.format.kind

    def _may_be_empty(self) -> bool:
        """Whether no bytes are a message with no fields, rather than no message."""
        return self.call.verb not in ("GET", "DELETE") if self._is_request else self.call.http_status in (0, 200)

    def _is_failure(self) -> bool:
        return not self._is_request and self.call.http_status >= 400

    def _hold(self, data: bytes) -> None:
        if self.format.kind is BodyKind.OTHER and not (self._is_failure() and len(self._held) < _MAX_ERROR):
            return
        self._held += data
        if self.format.kind is BodyKind.UNSTATED and len(self._held) > _MAX_UNSTATED:
            self._drop("is left out: it is very large, and its content type does not say protobuf")

    def _read_whole(self, body: bytes, time: int) -> None:
        if body and self.format.content_encoding:
            body = self._unpack(body, self.format.content_encoding)
        self.format, self._held = self.format._replace(content_encoding=""), bytearray()
        kind = self.format.kind
        if self.format.is_framed:
            self.feed(body, time)
            self.finish(time)
        elif kind is BodyKind.DELIMITED:
            self._read_delimited(Rope(body), time)
        elif kind is BodyKind.MESSAGE:
            if body or self._may_be_empty():
                self._add(body, time, 0, len(body))
        elif self._is_failure():
            self._read_error(body)
        elif kind is BodyKind.UNSTATED and body and not first_fault(body):
            self._add(body, time, 0, len(body))

    def _read_delimited(self, body: Rope, time: int) -> None:
        framing, start = registry.traits_of(registry.DEFAULT_FRAMING).container, 0
        assert isinstance(framing, Framing)
        for frame in frames.frames(framing, body):
            if isinstance(frame, Fault):
                self._note(f"is not read to its end: {frame.message}")
            else:
                self._add(body.read(frame.payload_start, frame.end), time, start, frame.end)
                start = frame.end

    def _read_error(self, body: bytes) -> None:
        status, metadata = grpc_status.read_error_body(body)
        if not status and not self.call.stated_status:
            excerpt = " ".join(body[:_ERROR_EXCERPT].decode(errors="replace").split())
            status = grpc_status.from_http(self.call.http_status)._replace(
                message=excerpt if excerpt.isprintable() else ""
            )
        self.call.end(status, metadata)

    def _feed_text(self, data: bytes, time: int) -> None:
        text = self._text + b"".join(data.split())
        whole = len(text) - len(text) % 4
        self._text = text[whole:]
        try:
            decoded = decode_text_frames(text[:whole])
        except ValueError:
            self._drop("is not read to its end: it is not base64")
        else:
            self._feed_frames(decoded, time)

    def _feed_frames(self, data: bytes, time: int) -> None:
        if self._to_skip:
            data, self._to_skip = data[self._to_skip :], max(self._to_skip - len(data), 0)
        if self._is_adrift:
            data = data[_next_frame(data) :]
            self._is_adrift, self._is_unsure = not data, True
        if held := self._held:
            held += data
            if len(held) < HEADER_SIZE + int.from_bytes(held[1:HEADER_SIZE], "big"):
                return
            data = bytes(held)
            held.clear()
        at, size = 0, len(data)
        while at < size:
            flags = data[at]
            if flags & ~(COMPRESSED | END_FLAGS):
                self._drop(f"is not read to its end: expected the flags of a gRPC frame, found the byte {flags:#04x}")
                return
            end = at + HEADER_SIZE + int.from_bytes(data[at + 1 : at + HEADER_SIZE], "big")
            if end > size:
                held += data[at:]
                break
            self._take_frame(flags, data[at + HEADER_SIZE : end], time, self._offset + at, self._offset + end)
            at = end
        self._offset += at

    def _take_frame(self, flags: int, payload: bytes, time: int, start: int, end: int) -> None:
        if flags & COMPRESSED:
            try:
                payload = self._unpack(payload, self.format.frame_encoding)
            except FormatError as error:
                self._note(f"lacks a message that cannot be unpacked: {error}")
                return
        if flags & END_FLAGS:
            self.call.end(*grpc_status.read_end_frame(flags, payload))
        elif self._is_unsure and first_fault(payload):
            self._is_adrift = True
            self._note("may lack messages: where they start was not found")
        else:
            self._is_unsure, self.call.is_rpc = False, True
            self._add(payload, time, start, end)

    def _add(self, message: bytes, time: int, start: int, end: int) -> None:
        self._recording.add(self.call, self._is_request, time, message)
        if self.spans is not None:
            self.spans.append((start, end))

    def _unpack(self, packed: bytes, encoding: str) -> bytes:
        """All that one file unpacks counts towards the limit."""
        recording, data = self._recording, None
        if encoding in ("gzip", "deflate"):  # a shortcut, as there may be a million small ones
            inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
            with suppress(zlib.error):
                data = inflater.decompress(packed, _QUICK_UNPACK)
            data = data if inflater.eof and not inflater.unused_data else None
        unpacked = open_compressed(packed, encoding, recording.context).data if data is None else data
        recording.unpacked_size += len(unpacked)
        check_limit(encoding or "compression", recording.unpacked_size, recording.context)
        return unpacked if isinstance(unpacked, bytes) else unpacked.read()

    def _drop(self, why: str) -> None:
        if self.format.kind is not BodyKind.OTHER and not self._is_dropped:
            self._note(why)
        self._held, self._is_dropped = bytearray(), True

    def _note(self, text: str) -> None:
        self.call.note(f"the {'request' if self._is_request else 'response'} {text}")


def _may_be_message(start: bytes) -> bool:
    fault = first_fault(start)
    return fault is None or fault.is_cut_off


def _next_frame(data: bytes) -> int:
    """Where the first frame starts in a piece from the middle of a body; its size if none seems to."""
    if data == bytes(HEADER_SIZE):
        return 0
    for candidate in islice(_FRAME_START.finditer(data), _MAX_CANDIDATES):
        at, whole_frames = candidate.start(), 0
        while at + HEADER_SIZE <= len(data) and data[at] <= COMPRESSED and whole_frames < 4:
            end = at + HEADER_SIZE + int.from_bytes(data[at + 1 : at + HEADER_SIZE], "big")
            payload = data[at + HEADER_SIZE : end]
            if not data[at] and (first_fault(payload) if end <= len(data) else not _may_be_message(payload)):
                break
            at, whole_frames = end, whole_frames + (end <= len(data))
        else:
            # A frame that only starts here is too weak a sign, unless the piece starts with it.
            if (whole_frames or not candidate.start()) and (at + HEADER_SIZE > len(data) or whole_frames == 4):
                return candidate.start()
    return len(data)
