"""Tells what a TCP connection speaks by its bytes, as gRPC runs on any port, and hands them to its reader."""

from __future__ import annotations

import re
from typing import Final

from protoloupe.containers.sources.calls.call import LeftOut, Recording
from protoloupe.containers.sources.capture import http1, http2
from protoloupe.containers.sources.capture.http1 import Http1
from protoloupe.containers.sources.capture.http2 import Http2

_TLS_RECORD: Final = re.compile(rb"[\x14-\x17]\x03[\0-\x04][\0-\x48]")
_FIRST_SETTINGS: Final = re.compile(rb"\0\0.\x04\0\0{4}", re.DOTALL)
_ENOUGH: Final = 9  # bytes to tell any protocol but a client's HTTP/2
_MAX_SEARCHED: Final = 32 << 20  # of a connection that began before the capture


class HttpConnection:
    """The `Conversation` of one TCP connection."""

    def __init__(self, recording: Recording, likely_client: int) -> None:
        self._recording = recording
        self._likely_client = likely_client  # the side with the higher port
        self._reader: Http1 | Http2 | None = None
        self._starts: list[bytes | None] = [None, None]  # a side's first bytes, until they are enough to judge by
        self._searched = 0
        self._unreadable: LeftOut | None = None
        self._open_sides = 2
        self._upgraded: Http1 | None = None

    @property
    def takes_turns(self) -> bool:
        return isinstance(self._reader, Http1)

    def opened(self, side: int) -> None:
        self._starts[side] = b""

    def receive(self, side: int, data: bytes, time: int) -> None:
        if self._unreadable:
            return
        if self._starts[side] is None and data.startswith(http2.PREFACE):  # only the handshake is missing
            self._starts[side] = b""
        if self._starts[side] is not None:
            data = self._judge_start(side, data)
        elif not self._reader:
            self._judge_middle(side, data)
        reader = self._reader
        if isinstance(reader, Http2):
            reader.receive(side, data, time)
        elif reader and data:
            rest = reader.receive(side, data, time)
            if reader.switched_by:
                self._reader, self._upgraded, self._starts = None, reader, [b"", b""]
                self.receive(side, rest, time)

    def missed(self, side: int, size: int) -> None:
        self._starts[side] = None
        if self._reader:
            self._recording.left_out[LeftOut.MISSING_BYTE] += size
            self._reader.missed(side, size)

    def ended(self, side: int, *, is_closed: bool) -> None:
        if is_closed and isinstance(self._reader, Http1):
            self._reader.closed(side)
        self._open_sides -= 1
        if self._open_sides:
            return
        if self._reader:
            self._reader.finish()
        elif self._unreadable or self._searched or any(self._starts):
            self._recording.left_out[self._unreadable or LeftOut.OTHER_PROTOCOL] += 1
        self._reader = self._upgraded = None

    def _judge_start(self, side: int, data: bytes) -> bytes:
        """Gives the bytes for the reader."""
        data = (self._starts[side] or b"") + data
        if len(data) < _ENOUGH or (len(data) < len(http2.PREFACE) and http2.PREFACE.startswith(data)):
            self._starts[side] = data
            return b""
        self._starts[side] = None
        is_client = data.startswith(http2.PREFACE)
        if not self.takes_turns and (is_client or _FIRST_SETTINGS.match(data)):
            self._http2().begin(side, is_client=is_client)
            return data.removeprefix(http2.PREFACE)
        if not self._reader and not self._judge_http1(side, data):
            self._unreadable = LeftOut.TLS if _TLS_RECORD.match(data) else LeftOut.OTHER_PROTOCOL
        return data

    def _judge_middle(self, side: int, data: bytes) -> None:
        if _TLS_RECORD.match(data) and 5 + int.from_bytes(data[3:5]) == len(data):
            self._unreadable = LeftOut.TLS
        elif self._judge_http1(side, data):
            pass
        elif http2.find_frame(data) is not None:
            self._http2()
            self._recording.left_out[LeftOut.STRAY_BYTE] += self._searched
        else:
            self._searched += len(data)
            self._unreadable = LeftOut.OTHER_PROTOCOL if self._searched > _MAX_SEARCHED else None

    def _judge_http1(self, side: int, data: bytes) -> bool:
        if http1.REQUEST_START.match(data):
            self._reader = Http1(self._recording, client=side)
        elif http1.RESPONSE_START.match(data):
            self._reader = Http1(self._recording, client=1 - side)
        return self._reader is not None

    def _http2(self) -> Http2:
        if not isinstance(self._reader, Http2):
            self._reader = Http2(self._recording, self._likely_client)
            if (before := self._upgraded) and before.switched_by and not before.switched_by.http_status:
                self._reader.adopt(before.switched_by, before.client)
        return self._reader
