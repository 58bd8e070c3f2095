"""Reads the calls of an HTTP/1.1 connection."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from typing import Final

import h11

from protoloupe.containers.framings import grpc_status
from protoloupe.containers.sources.calls import bodies
from protoloupe.containers.sources.calls.bodies import BodyReader
from protoloupe.containers.sources.calls.call import Call, LeftOut, Recording, header_map

REQUEST_START: Final = re.compile(rb"(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|CONNECT|TRACE|QUERY) [!-~]")
RESPONSE_START: Final = re.compile(rb"HTTP/1\.[01] ")
_MAX_HEAD: Final = 1 << 20


class Http1:
    """The requests and responses of one connection. Each is parsed afresh, so that a gap spoils only one."""

    def __init__(self, recording: Recording, client: int) -> None:
        self.client = client
        self.switched_by: Call | None = None  # the call after which the connection speaks something else
        self._recording = recording
        self._parsers: list[h11.Connection | None] = [None, None]
        self._readers: list[BodyReader | None] = [None, None]
        self._is_adrift = [True, True]
        self._unanswered: deque[Call] = deque()
        self._answered: Call | None = None
        self._time = 0

    def receive(self, side: int, data: bytes, time: int) -> bytes:
        """Gives the bytes that follow a switch to another protocol."""
        self._time = time
        if self._is_adrift[side]:
            if not (REQUEST_START if side == self.client else RESPONSE_START).match(data):
                self._recording.left_out[LeftOut.STRAY_BYTE] += len(data)
                return b""
            self._is_adrift[side] = False
            while side != self.client and len(self._unanswered) > 1:
                self._unanswered.popleft().note("the capture lacks the response")
        while data and not self.switched_by:
            data = self._parse(side, data)
        return data

    def missed(self, side: int, size: int) -> None:
        if reader := self._readers[side]:
            reader.skip(None)
        self._parsers[side] = self._readers[side] = None
        self._is_adrift[side] = True

    def closed(self, side: int) -> None:
        """A response with no stated length ends here."""
        if self._parsers[side]:
            self._parse(side, b"")

    def finish(self) -> None:
        for reader in filter(None, self._readers):
            reader.finish(self._time, is_whole=False)
        for call in self._unanswered:
            call.note("the capture does not show how the call ended")

    def _parse(self, side: int, data: bytes) -> bytes:
        """Gives the bytes after the end of the request or response."""
        parser = self._parsers[side] = self._parsers[side] or self._new_parser(side)
        parser.receive_data(data)
        try:
            while (event := parser.next_event()) is not h11.NEED_DATA:
                self._take(side, event)
                if parser.their_state is h11.SWITCHED_PROTOCOL:
                    self.switched_by = self._answered
                elif isinstance(event, h11.Request | h11.Response | h11.InformationalResponse | h11.Data):
                    continue
                self._parsers[side] = self._readers[side] = None
                return parser.trailing_data[0]
        except h11.RemoteProtocolError:
            if reader := self._readers[side]:
                reader.finish(self._time, is_whole=False)
            self._recording.left_out[LeftOut.MALFORMED_HTTP] += 1
            self._readers[side] = None
            self.missed(side, 0)
        return b""

    def _new_parser(self, side: int) -> h11.Connection:
        if side == self.client:
            return h11.Connection(h11.SERVER, _MAX_HEAD)
        self._answered = self._unanswered.popleft() if self._unanswered else self._recording.new_call()
        parser = h11.Connection(h11.CLIENT, _MAX_HEAD)
        # h11 reads a response only to a request. This one goes nowhere: `send` just returns its bytes.
        parser.send(
            h11.Request(method=self._answered.verb or "GET", target="/", headers=[("host", "-"), ("upgrade", "any")])
        )
        parser.send(h11.EndOfMessage())
        return parser

    def _take(self, side: int, event: object) -> None:
        reader = self._readers[side]
        if isinstance(event, h11.Request):
            call, headers, url = self._recording.new_call(), _headers(event.headers), event.target.decode("latin-1")
            url = f"http://{headers['host']}{url}" if url.startswith("/") and "host" in headers else url
            self._unanswered.append(call)
            self._readers[side] = bodies.start_request(
                self._recording, call, event.method.decode(), url, headers, self._time
            )
        elif isinstance(event, h11.Response) and self._answered:
            headers = _headers(event.headers)
            self._readers[side] = bodies.start_response(self._recording, self._answered, event.status_code, headers)
        elif isinstance(event, h11.Data) and reader:
            reader.feed(bytes(event.data), self._time)
        elif isinstance(event, h11.EndOfMessage) and reader:
            reader.finish(self._time)
            trailers = _headers(event.headers)
            reader.call.end(grpc_status.from_trailers(trailers), trailers)


def _headers(pairs: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    return header_map((name.decode("latin-1"), value.decode(errors="replace")) for name, value in pairs)
