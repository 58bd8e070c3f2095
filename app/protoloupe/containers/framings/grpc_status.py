"""How a call ended, as gRPC's trailers, Connect's end frame and the JSON errors of Connect and Twirp say it."""

from __future__ import annotations

import binascii
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Final, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from protoloupe.schema.registry import Registry

Headers = Mapping[str, str]  # by lower-case name

CODE_NAMES: Final = (
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS"),
    *("PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED"),
    *("INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"),
)
_NAMES_BY_NUMBER: Final = {str(number): name for number, name in enumerate(CODE_NAMES)}
_OTHER_SPELLINGS: Final = {"CANCELED": "CANCELLED", "DATALOSS": "DATA_LOSS"}
_URL_SAFE: Final = str.maketrans("-_", "+/")
STATUS_TRAILERS: Final = ("grpc-status", "grpc-message", "grpc-status-details-bin")


class StatusDetail(NamedTuple):
    """A message that explains a status, such as a google.rpc.BadRequest."""

    type_name: str  # empty where the bytes are not a google.rpc.Status, as they should be
    data: bytes


class CallStatus(NamedTuple):
    """How a call ended."""

    code: str  # "OK", "NOT_FOUND", or "HTTP 502" where no RPC layer answered
    message: str = ""
    details: tuple[StatusDetail, ...] = ()

    @property
    def is_failure(self) -> bool:
        return self.code != OK.code

    def __str__(self) -> str:
        return f"{self.code}: {self.message}" if self.message else self.code


OK: Final = CallStatus("OK")


def from_trailers(trailers: Headers) -> CallStatus | None:
    """The status in gRPC's trailers, if they have one."""
    code = trailers.get("grpc-status", "").strip()
    if not code:
        return None
    details = details_in(decode_base64(trailers.get("grpc-status-details-bin", "")))
    return CallStatus(code_name(code), unquote(trailers.get("grpc-message", "")), details)


def from_http(code: int) -> CallStatus:
    return OK if 200 <= code < 300 else CallStatus(f"HTTP {code}")


def code_name(number: str) -> str:
    return _NAMES_BY_NUMBER.get(number, f"code {number}")


def details_in(status: bytes) -> tuple[StatusDetail, ...]:
    """The details of a serialized google.rpc.Status."""
    if not status:
        return ()
    from google.protobuf.message import DecodeError
    from google.rpc.status_pb2 import Status

    try:
        details = Status.FromString(status).details
    except DecodeError:
        return (StatusDetail("", status),)
    return tuple(StatusDetail(each.type_url.rpartition("/")[2], each.value) for each in details)


def read_end_frame(flags: int, payload: bytes) -> tuple[CallStatus | None, Headers]:
    """The status and the trailers in the last frame of a gRPC-web or Connect body."""
    if flags & 0x80:
        lines = (line.partition(":") for line in payload.decode(errors="replace").splitlines())
        trailers = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
        return from_trailers(trailers), trailers
    end = _json_object(payload)
    if end is None:
        return None, {}
    metadata = end.get("metadata")
    trailers = {name.lower(): _joined(value) for name, value in metadata.items()} if isinstance(metadata, dict) else {}
    error = end.get("error")
    return (OK if error is None else _json_status(error) or CallStatus("UNKNOWN", _joined(error))), trailers


def read_error_body(body: bytes) -> tuple[CallStatus | None, Headers]:
    """The status in the JSON body of a failed Connect or Twirp call, and Twirp's metadata."""
    error = _json_object(body) or {}
    meta = error.get("meta")
    return _json_status(error), {name: _joined(value) for name, value in meta.items()} if isinstance(meta, dict) else {}


def details_as_json(status: CallStatus, registry: Registry) -> str:
    """The details as a JSON list. One whose type is not known keeps its bytes, as base64."""
    return json.dumps([_detail_as_json(detail, registry) for detail in status.details], ensure_ascii=False)


def decode_base64(text: str) -> bytes:
    """Either alphabet, with or without padding. Empty for other text."""
    try:
        return binascii.a2b_base64(text.translate(_URL_SAFE) + "==")
    except ValueError:
        return b""


def _detail_as_json(detail: StatusDetail, registry: Registry) -> dict[str, Any]:
    from google.protobuf import json_format, message, message_factory
    from google.rpc import error_details_pb2

    standard = error_details_pb2.DESCRIPTOR.message_types_by_name.get(detail.type_name.removeprefix("google.rpc."))
    fields: Any = {"value": binascii.b2a_base64(detail.data, newline=False).decode()}
    if descriptor := registry.lookup(detail.type_name) or standard:
        try:
            parsed = message_factory.GetMessageClass(descriptor).FromString(detail.data)
            fields = json_format.MessageToDict(parsed, descriptor_pool=descriptor.file.pool)
        except (message.Error, json_format.Error, TypeError, ValueError):
            pass  # its bytes stand for it
    return {"@type": detail.type_name} | (fields if isinstance(fields, dict) else {"value": fields})


def _json_status(error: object) -> CallStatus | None:
    if not isinstance(error, dict) or not isinstance(code := error.get("code"), str):
        return None
    listed = error.get("details")
    details = tuple(
        StatusDetail(_joined(each.get("type", "")), decode_base64(_joined(each.get("value", ""))))
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    )
    name = _joined(code).upper()
    return CallStatus(
        _OTHER_SPELLINGS.get(name, name), _joined(error.get("message") or error.get("msg") or ""), details
    )


def _json_object(text: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _joined(value: object) -> str:
    """A JSON value, or a list of them, as text. JSON can spell half a surrogate pair, which text cannot hold."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text.encode(errors="replace").decode()
