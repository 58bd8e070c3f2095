"""gRPC's binary log, in which a message's type follows from the method in an earlier entry of the same call."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from protoloupe import progress

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.registry import Registry

ENTRY_TYPE: Final = "grpc.binarylog.v1.GrpcLogEntry"
_CLIENT_MESSAGE: Final = 3

_CallKey = tuple[int, int]  # a call's id, and whether its client or its server logged it


class BinaryLog:
    """One version of a log, whose entries are read by their index."""

    def __init__(self, entry_type: Descriptor, read_entry: Callable[[int], bytes]) -> None:
        self._entry_class = GetMessageClass(entry_type)
        self._read_entry = read_entry
        # For each call, the entries from its header on that were searched, and its method: a log is searched once.
        self._searched: dict[_CallKey, tuple[range, str]] = {}

    def message_type(self, index: int, registry: Registry) -> Descriptor | None:
        """The type of the `data` in an entry's `message`, if the schemas have its call's method."""
        entry = self._entry(index)
        if getattr(entry, "payload_truncated", True):
            return None
        method = self._method((entry.call_id, entry.logger), index)
        return registry.method_type(method, is_request=entry.type == _CLIENT_MESSAGE)

    def _method(self, call: _CallKey, index: int) -> str:
        searched, method = self._searched.get(call, (range(0), ""))
        at = index
        while at >= 0 and at not in searched:
            progress.report("Looking for the call's method")
            entry = self._entry(at)
            if entry and entry.HasField("client_header") and (entry.call_id, entry.logger) == call:
                searched, method = range(at, at), str(entry.client_header.method_name)
                break
            at -= 1
        if at < 0:
            searched, method = range(0), ""
        self._searched[call] = range(searched.start, max(searched.stop, index + 1)), method
        return method

    def _entry(self, index: int) -> Any:
        try:
            return self._entry_class.FromString(self._read_entry(index))
        except DecodeError:
            return None
