"""gRPC's binary log, in which a message's type follows from the method in an earlier entry of the same call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final
from weakref import WeakKeyDictionary

from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from protoloupe import progress
from protoloupe.tree.field_path import Index
from protoloupe.tree.list_nodes import StreamNode

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.tree.message_node import MessageNode
    from protoloupe.tree.snapshot import Snapshot

_ENTRY: Final = "grpc.binarylog.v1.GrpcLogEntry"
_CLIENT_MESSAGE: Final = 3

_CallKey = tuple[int, int]  # a call's id, and whether its client or its server logged it
# For each call, the entries from its header on that were searched, and its method. So a long stream is searched once.
_SEARCHED: Final[WeakKeyDictionary[Snapshot, dict[_CallKey, tuple[range, str]]]] = WeakKeyDictionary()


def logged_type(message: MessageNode) -> Descriptor | None:
    """The type of the `data` in an entry's `message`, if the user's schemas have its call's method."""
    record, snapshot = message.containing_message, message.snapshot
    registry, log = snapshot.decoding.registry, snapshot.root
    if not registry.user_schemas or not record or record.parent is not log or not isinstance(log, StreamNode):
        return None
    if not log.descriptor or log.descriptor.full_name != _ENTRY or not isinstance(step := record.place.steps[0], Index):
        return None
    entry = _parsed(log, record.payload.read())
    if getattr(entry, "payload_truncated", True):
        return None
    method = _method(log, (entry.call_id, entry.logger), step.position)
    return registry.method_type(method, is_request=entry.type == _CLIENT_MESSAGE)


def _method(log: StreamNode, call: _CallKey, index: int) -> str:
    known = _SEARCHED.setdefault(log.snapshot, {})
    searched, method = known.get(call, (range(0), ""))
    at = index
    while at >= 0 and at not in searched:
        progress.report("Looking for the call's method")
        entry = _parsed(log, log.elements[at].payload.read())
        if entry and entry.HasField("client_header") and (entry.call_id, entry.logger) == call:
            searched, method = range(at, at), str(entry.client_header.method_name)
            break
        at -= 1
    if at < 0:
        searched, method = range(0), ""
    known[call] = range(searched.start, max(searched.stop, index + 1)), method
    return method


def _parsed(log: StreamNode, entry: bytes) -> Any:
    assert log.descriptor
    try:
        return GetMessageClass(log.descriptor).FromString(entry)
    except DecodeError:
        return None
