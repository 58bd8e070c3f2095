"""Reads the calls of an HTTP/2 connection, from its start or from any frame that can be recognised."""

from __future__ import annotations

import re
import sys
from itertools import islice
from struct import Struct
from typing import Final

from protoloupe.containers.framings import grpc_status
from protoloupe.containers.framings.grpc_status import CallStatus, Headers
from protoloupe.containers.sources.calls import bodies
from protoloupe.containers.sources.calls.bodies import BodyReader
from protoloupe.containers.sources.calls.body_format import BodyFormat, BodyKind
from protoloupe.containers.sources.calls.call import Call, LeftOut, Recording
from protoloupe.containers.sources.capture.header_blocks import HeaderDecoder

PREFACE: Final = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_HEADER: Final = Struct(">IBI")  # length and type, flags, stream
_DATA, _HEADERS, _RESET, _PUSH_PROMISE, _CONTINUATION = 0, 1, 3, 5, 9
_END_STREAM, _END_HEADERS, _PADDED, _PRIORITY = 0x01, 0x04, 0x08, 0x20
_MAX_CONTROL_SIZE: Final = 1 << 20  # of a frame that is not DATA, and of a block of headers
_MAX_CANDIDATES: Final = 32
_UNSEEN: Final = "its {} refers to headers that were sent before the capture began, or before a gap in it"
# gRPC's statuses for the error codes of RST_STREAM. Any other is INTERNAL.
_RESET_CODES: Final = {7: "UNAVAILABLE", 8: "CANCELLED", 11: "RESOURCE_EXHAUSTED", 12: "PERMISSION_DENIED"}
_STREAM: Final = rb"[\0-\x0f]..[" + b"".join(b"\\x%02x" % odd for odd in range(1, 256, 2)) + b"]"
_LIKELY_FRAME: Final = re.compile(
    rb"[\0-\x40]..\0[\0\x01\x08\x09]%(stream)s"  # DATA
    rb"|\0..\x01[\0\x01\x04\x05\x0c\x0d\x24\x25]%(stream)s"  # HEADERS
    rb"|\0..\x09[\0\x04]%(stream)s"  # CONTINUATION
    rb"|\0\0\x04\x03\0%(stream)s"  # RST_STREAM
    rb"|\0\0.\x04[\0\x01]\0{4}"  # SETTINGS
    rb"|\0\0\x08\x06[\0\x01]\0{4}"  # PING
    rb"|\0\0.\x07\0\0{4}"  # GOAWAY
    rb"|\0\0\x04\x08\0[\0-\x0f]..." % {b"stream": _STREAM},  # WINDOW_UPDATE
    re.DOTALL,
)
_FRAME_CANDIDATE: Final = re.compile(rb"(?=%s)" % _LIKELY_FRAME.pattern, re.DOTALL)


def find_frame(data: bytes) -> int | None:
    """Where the first frame starts in a segment from the middle of a connection, if one seems to."""
    for candidate in islice(_FRAME_CANDIDATE.finditer(data), _MAX_CANDIDATES):
        at, count = candidate.start(), 0
        while count < 3 and _LIKELY_FRAME.match(data, at):
            at, count = at + _HEADER.size + int.from_bytes(data[at : at + 3]), count + 1
        fits = at == len(data) and (count > 1 or not candidate.start())
        if count == 3 or fits or (at > len(data) and count == 2) or _holds_one_message(data, candidate.start()):
            return candidate.start()
    return None


def _holds_one_message(data: bytes, at: int) -> bool:
    """Whether a frame is DATA whose length agrees with that of the gRPC message in it, or which that message fills."""
    prefix = data[at + _HEADER.size : at + _HEADER.size + 5]
    if data[at + 3] != _DATA or len(prefix) < 5 or prefix[0] > 1:
        return False
    size, message_size = int.from_bytes(data[at : at + 3]), 5 + int.from_bytes(prefix[1:])
    return size > 5 and (size == message_size or (size == 1 << 14 < message_size and not at))


class _Direction:
    """How far one side's frames have been read."""

    def __init__(self, is_adrift: bool) -> None:
        self.is_adrift = is_adrift  # where the next frame starts is not known
        self.held = b""  # the start of a frame
        self.decoder = HeaderDecoder()
        self.block = b""  # of headers, until its last frame
        self.block_start = (0, 0, 0)  # the type, flags and stream of its first
        # Of a DATA frame, which is passed on as it comes:
        self.stream = 0
        self.data_left = 0
        self.padding_left = 0
        self.ends_stream = False


class _Stream:
    __slots__ = ("call", "open_sides", "readers")

    def __init__(self, call: Call) -> None:
        self.call = call
        self.readers: list[BodyReader | None] = [None, None]
        self.open_sides = {0, 1}


class Http2:
    """The frames of both directions of one connection."""

    def __init__(self, recording: Recording, likely_client: int) -> None:
        self._recording = recording
        self._client = likely_client
        self._unsure_calls: list[Call] | None = []  # those read before it was known which side is the client
        self._directions = (_Direction(is_adrift=True), _Direction(is_adrift=True))
        self._streams: dict[int, _Stream] = {}
        self._time = 0

    def begin(self, side: int, *, is_client: bool) -> None:
        """This side's next byte starts its first frame."""
        self._directions[side].is_adrift = False
        self._learn_client(side if is_client else 1 - side)

    def adopt(self, call: Call, client: int) -> None:
        """Take over the HTTP/1.1 request that asked for HTTP/2, whose response comes as stream 1."""
        self._streams[1] = _Stream(call)
        self._streams[1].open_sides.discard(client)

    def receive(self, side: int, data: bytes, time: int) -> None:
        direction, at, self._time = self._directions[side], 0, time
        if direction.is_adrift:
            found = find_frame(data)
            self._recording.left_out[LeftOut.STRAY_BYTE] += len(data) if found is None else found
            if found is None:
                return
            at, direction.is_adrift = found, False
        if direction.held:
            data, direction.held = direction.held + data, b""
        while at < len(data):
            if direction.data_left or direction.padding_left:
                at = self._pass_data(side, data, at)
                continue
            after = self._read_frame(side, data, at)
            if after is None:
                direction.held = data[at:]
                return
            at = after

    def missed(self, side: int, size: int) -> None:
        direction = self._directions[side]
        if size > direction.data_left:
            self._lose_track(side)
            return
        direction.data_left -= size
        self._reader(side, direction.stream).skip(size)
        self._end_data(side)

    def finish(self) -> None:
        for stream in self._streams.values():
            for reader in filter(None, stream.readers):
                reader.finish(self._time, is_whole=False)
            if not stream.call.stated_status and 1 - self._client in stream.open_sides:
                stream.call.note("the capture does not show how the call ended")
        for call in self._unsure_calls or ():
            call.note("which end is the client was judged by the ports")
        self._recording.left_out[LeftOut.STRAY_BYTE] += sum(len(each.held) for each in self._directions)
        self._streams.clear()

    def _lose_track(self, side: int) -> None:
        direction = self._directions[side]
        if not direction.is_adrift:
            direction.is_adrift, direction.held, direction.block = True, b"", b""
            direction.data_left = direction.padding_left = 0
            direction.decoder.forget()
            for stream in self._streams.values():
                if side in stream.open_sides and (reader := stream.readers[side]):
                    reader.skip(None)

    def _read_frame(self, side: int, data: bytes, at: int) -> int | None:
        """Gives the offset after what it read, or None if more bytes must come first."""
        start = at + _HEADER.size
        if start > len(data):
            return None
        word, flags, number = _HEADER.unpack_from(data, at)
        size, kind, number = int(word >> 8), word & 0xFF, number & 0x7FFFFFFF
        if (kind != _DATA and size > _MAX_CONTROL_SIZE) or (kind <= _HEADERS and not number):
            self._lose_track(side)
            self._recording.left_out[LeftOut.STRAY_BYTE] += len(data) - at
            return len(data)
        if kind == _DATA:
            direction, padding = self._directions[side], 0
            if flags & _PADDED and size:
                if start == len(data):
                    return None
                padding, start, size = min(data[start], size - 1), start + 1, size - 1
            direction.stream, direction.ends_stream = number, bool(flags & _END_STREAM)
            direction.data_left, direction.padding_left = size - padding, padding
            return self._pass_data(side, data, start)
        if start + size > len(data):
            return None
        if kind in (_HEADERS, _CONTINUATION, _PUSH_PROMISE):
            self._add_to_block(side, kind, flags, number, data[start : start + size])
        elif kind == _RESET:
            self._reset(side, number, int.from_bytes(data[start : start + min(size, 4)]))
        return start + size

    def _pass_data(self, side: int, data: bytes, at: int) -> int:
        direction = self._directions[side]
        if piece := data[at : at + direction.data_left]:
            direction.data_left -= len(piece)
            at += len(piece)
            self._reader(side, direction.stream).feed(piece, self._time)
        padding = min(direction.padding_left, len(data) - at)
        direction.padding_left -= padding
        self._end_data(side)
        return at + padding

    def _end_data(self, side: int) -> None:
        direction = self._directions[side]
        if direction.ends_stream and not direction.data_left:
            direction.ends_stream = False
            self._end_side(side, direction.stream)

    def _add_to_block(self, side: int, kind: int, flags: int, number: int, payload: bytes) -> None:
        direction = self._directions[side]
        if kind != _CONTINUATION:
            if flags & _PADDED and payload:
                payload = payload[1 : max(len(payload) - payload[0], 0)]
            if kind == _PUSH_PROMISE:
                number, payload = int.from_bytes(payload[:4]), payload[4:]
            elif flags & _PRIORITY:
                payload = payload[5:]
            direction.block, direction.block_start = payload, (kind, flags, number)
        elif direction.block_start[2] and len(direction.block) < _MAX_CONTROL_SIZE:
            direction.block += payload
        else:
            direction.decoder.forget()
            return
        if flags & _END_HEADERS:
            kind, flags, number = direction.block_start
            headers, direction.block_start = direction.decoder.decode(direction.block), (0, 0, 0)
            if kind == _PUSH_PROMISE:
                self._stream(number).call.url = _url(headers)
            else:
                self._take_headers(side, number, headers, bool(flags & _END_STREAM))

    def _take_headers(self, side: int, number: int, headers: Headers, ends_stream: bool) -> None:
        if self._unsure_calls is not None:
            if ":method" in headers or ":path" in headers:
                self._learn_client(side)
            elif ":status" in headers or "grpc-status" in headers:
                self._learn_client(1 - side)
        stream = self._stream(number)
        status = headers.get(":status", "")
        if stream.readers[side] or (ends_stream and not status and side != self._client):
            stream.call.end(grpc_status.from_trailers(headers), headers)
            if stream.call.is_rpc and not stream.call.stated_status and side != self._client:
                stream.call.note(_UNSEEN.format("status"))
        elif side == self._client:
            if ":path" not in headers:
                stream.call.note(_UNSEEN.format("method"))
            stream.readers[side] = bodies.start_request(
                self._recording, stream.call, headers.get(":method", ""), _url(headers), headers, self._time
            )
        elif not status.startswith("1"):
            code = int(status) if len(status) == 3 and status.isascii() and status.isdigit() else 0
            stream.readers[side] = bodies.start_response(self._recording, stream.call, code, headers)
        if ends_stream:
            self._end_side(side, number)

    def _learn_client(self, side: int) -> None:
        if self._unsure_calls is not None:
            for call in self._unsure_calls:
                call.is_reversed = side != self._client
            self._client, self._unsure_calls = side, None

    def _stream(self, number: int) -> _Stream:
        stream = self._streams.get(number)
        if stream is None:
            stream = self._streams[number] = _Stream(self._recording.new_call())
            if self._unsure_calls is not None:
                self._unsure_calls.append(stream.call)
        return stream

    def _reader(self, side: int, number: int) -> BodyReader:
        stream = self._stream(number)
        reader = stream.readers[side]
        if reader is None:  # its headers are not in the capture
            is_request = (side == self._client) != stream.call.is_reversed
            reader = BodyReader(self._recording, stream.call, is_request, BodyFormat(BodyKind.UNSTATED))
            stream.readers[side] = reader
            reader.skip(None)
        return reader

    def _end_side(self, side: int, number: int) -> None:
        if stream := self._streams.get(number):
            if reader := stream.readers[side]:
                reader.finish(self._time)
            stream.open_sides.discard(side)
            if not stream.open_sides:
                del self._streams[number]

    def _reset(self, side: int, number: int, code: int) -> None:
        """The stream stays, as what the other side had already sent may still follow."""
        stream = self._streams.get(number)
        if stream and not stream.call.stated_status and 1 - self._client in stream.open_sides:
            who = "client" if side == self._client else "server"
            status = CallStatus(_RESET_CODES.get(code, "INTERNAL"), f"the {who} reset the stream, with code {code}")
            stream.call.end(status, {})


def _url(headers: Headers) -> str:
    path, host = headers.get(":path", ""), headers.get(":authority")
    return sys.intern(f"{headers.get(':scheme', 'http')}://{host}{path}" if host and path else path)
