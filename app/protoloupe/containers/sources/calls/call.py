"""A recorded call, and the recording that collects the calls and messages of one file."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Final

from protoloupe.containers.framings import grpc_status
from protoloupe.containers.framings.grpc_status import CallStatus, Headers
from protoloupe.containers.protocols import Context, Problem
from protoloupe.storage.sources import Spool

_METHOD: Final = re.compile(r"/(?:[A-Za-z_]\w*\.)*[A-Za-z_]\w*/[A-Za-z_]\w*$", re.ASCII)
_USUAL_METHOD: Final = re.compile(r"/(?:\w+\.)+\w+/\w+|/[A-Z]\w*/[A-Z]\w*")
_MAX_JOINED: Final = 16 << 10
_MAX_PATH: Final = 512
_PATH: Final = re.compile(r"(?:[A-Za-z][\w+.-]*://[^/?#]*)?([^?#]*)")


class LeftOut(Enum):
    """What a file may hold that gives no message: the thing that is counted, and what to say of it."""

    TLS = "connection", "encrypted with TLS, which cannot be read; capture the traffic before it is encrypted"
    OTHER_PROTOCOL = "connection", "neither HTTP/2 nor HTTP/1.1"
    OTHER_CALL = "HTTP request", "no protobuf in either direction"
    UNKNOWN_CALL = "HTTP request", "too little of it is in the file to tell whether it carries protobuf"
    MALFORMED_HTTP = "HTTP message", "malformed or cut off"
    MISSING_BYTE = "byte", "sent, but not in the capture"
    STRAY_BYTE = "byte", "part of a frame or a body whose start or end is not in the capture"
    UNKNOWN_LINK = "packet", "on a link other than Ethernet, loopback, Linux cooked or raw IP"
    NOT_TCP = "packet", "not TCP"
    FRAGMENT = "packet", "IP fragments, which are not put together"
    SHORT_PACKET = "packet", "cut off before the end of the TCP header"


def header_map(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Headers by lower-case name. The values of one that is repeated are joined, as HTTP allows."""
    headers: dict[str, str] = {}
    for name, value in pairs:
        name = name.lower()
        known = headers.setdefault(name, value)
        if known != value and len(known) < _MAX_JOINED:
            headers[name] = f"{known}, {value}"
    return headers


@dataclass(slots=True, eq=False)
class Call:
    """One request and its response. What the file does not tell stays empty."""

    verb: str = ""  # HTTP's method, such as POST
    url: str = ""
    is_rpc: bool = False  # its headers say so, and so the end of its path is a method
    is_protobuf: bool = False  # by its headers or its messages
    has_messages: bool = False
    has_lost_body: bool = False  # the recorder did not keep it
    http_status: int = 0
    stated_status: CallStatus | None = None
    trailers: Headers | None = None
    notes: tuple[str, ...] = ()
    type_names: tuple[str, str] = ("", "")  # of the response and the request, where their content types name them
    is_reversed: bool = False  # its messages were recorded before it was known which end is the client
    number: int = -1  # among the calls that carry protobuf, once all are read

    @property
    def method(self) -> str:
        """`/package.Service/Method`, without any prefix such as Twirp's. Empty where the path is no method."""
        return _method_in(self.url, self.is_rpc)

    @property
    def name(self) -> str:
        """For a person: its method, or else its URL's path."""
        return self.method or _path_in(self.url) or "unknown method"

    @property
    def status(self) -> CallStatus | None:
        if self.stated_status:
            return self.stated_status
        # A stream that has begun well has status 200 and may yet fail.
        is_open = self.is_rpc and self.http_status == 200
        return grpc_status.from_http(self.http_status) if self.http_status and not is_open else None

    def end(self, status: CallStatus | None, trailers: Headers) -> None:
        self.stated_status = status or self.stated_status
        if others := {name: value for name, value in trailers.items() if name not in grpc_status.STATUS_TRAILERS}:
            self.trailers = {**(self.trailers or {}), **others}

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < 8:
            self.notes += (text,)


def _path_in(url: str) -> str:
    path = _PATH.match(url)
    return path[1][-_MAX_PATH:] if path else ""


@lru_cache(maxsize=1024)
def _method_in(url: str, is_rpc: bool) -> str:
    found = _METHOD.search(_path_in(url))
    return found[0] if found and (is_rpc or _USUAL_METHOD.fullmatch(found[0])) else ""


class Recording:
    """The calls and messages of one file, as they are read. It keeps no object for each message."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.calls: list[Call] = []
        self.problems: list[Problem] = []
        self.left_out = Counter[LeftOut]()
        self.unpacked_size = 0
        self.spool = Spool()
        # One item for each message:
        self.message_calls: list[Call] = []
        self.are_requests = bytearray()
        self.times = array("q")  # nanoseconds since 1970; 0 if not known
        self.ends = array("q")  # in the spool

    def new_call(self) -> Call:
        self.calls.append(call := Call())
        return call

    def add(self, call: Call, is_request: bool, time: int, message: bytes) -> None:
        call.is_protobuf = call.has_messages = True
        self.message_calls.append(call)
        self.are_requests.append(is_request)
        self.times.append(time)
        self.ends.append(len(message) + (self.ends[-1] if self.ends else 0))
        self.spool.write(message)
