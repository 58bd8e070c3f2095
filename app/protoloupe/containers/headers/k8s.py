"""Kubernetes' envelope, in etcd and in its API's replies: four magic bytes, then a `runtime.Unknown`.

That message names the object's type in its field 1, and holds the object in its field 2.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_TYPE_FIELD, _OBJECT_FIELD = 1, 2
_MAX_FIELDS: Final = 8
_MAX_TYPE_SIZE: Final = 1024
_API_PACKAGE: Final = "k8s.io.api"
_META_PACKAGE: Final = "k8s.io.apimachinery.pkg.apis.meta"  # of Status and the like, which any group may answer with
# The API groups that are not their package's name followed by ".k8s.io".
_GROUPS: Final = {
    "core": "",
    "rbac": "rbac.authorization.k8s.io",
    "flowcontrol": "flowcontrol.apiserver.k8s.io",
    **{name: name for name in ("apps", "autoscaling", "batch", "extensions", "policy")},
}


class _Span(NamedTuple):
    """Where one field of the envelope lies. Its end may be past the end of the data."""

    length_start: int
    start: int
    end: int


class Kubernetes(Wrapper):
    """The envelope of a Kubernetes object."""

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if not self.score(data):
            raise FormatError("the data does not start with the bytes 6b 38 73 00 of a Kubernetes object")
        spans = _spans(data, len(self.signatures[0]))
        if _OBJECT_FIELD not in spans:
            return Unwrapped.of_range(data, len(self.signatures[0]), data.size, "Kubernetes, with no object inside")
        span = spans[_OBJECT_FIELD]
        end = min(span.end, data.size)
        api_version, kind = _type_meta(data, spans.get(_TYPE_FIELD))

        def repack(edited: Rope) -> Rope:
            return data.replace(span.length_start, end, Rope(codec.encode_varint(edited.size)) + edited)

        cut = f"the Kubernetes object is cut off after {end - span.start:,} of {span.end - span.start:,} bytes"
        return Unwrapped(
            data.slice(span.start, end),
            repack,
            problems=[Problem(cut)] if end < span.end else [],
            note=f"{api_version} {kind}".strip(),
            stated_types=partial(_types_named, api_version, kind, context),
        )

    def wrap(self, data: Rope, context: Context) -> Rope:
        text_field = partial(codec.encode_field, wire_type=codec.LENGTH_DELIMITED)
        api_version, kind = _names_of(context.message_type)
        type_meta = text_field(1, payload=api_version.encode()) + text_field(2, payload=kind.encode())
        head = text_field(_TYPE_FIELD, payload=type_meta)
        head += codec.encode_envelope(_OBJECT_FIELD, codec.LENGTH_DELIMITED, data.size)[0]
        no_encoding = text_field(3, payload=b"") + text_field(4, payload=b"")  # as Kubernetes writes them
        return Rope(self.signatures[0] + head) + data + Rope(no_encoding)


def _spans(data: Rope, offset: int) -> dict[int, _Span]:
    """The envelope's fields up to the object, by number. All of them have a length."""
    spans: dict[int, _Span] = {}
    for _ in range(_MAX_FIELDS):
        if offset >= data.size or spans.keys() >= {_TYPE_FIELD, _OBJECT_FIELD}:
            break
        header = data.read(offset, min(offset + 2 * codec.MAX_VARINT_WIDTH, data.size))
        tag, tag_size = codec.decode_varint(header)
        number, wire_type = codec.decode_tag(tag)
        if wire_type != codec.LENGTH_DELIMITED:
            break
        length, size = codec.decode_varint(header, tag_size)
        spans[number] = _Span(offset + tag_size, offset + size, offset + size + length)
        offset = spans[number].end
    return spans


def _type_meta(data: Rope, span: _Span | None) -> tuple[str, str]:
    """The API version and the kind."""
    if span is None or span.end > min(span.start + _MAX_TYPE_SIZE, data.size):
        return "", ""
    message = data.read(span.start, span.end)
    values = {each.number: message[each.payload_start : each.payload_end] for each in codec.decode_fields(message)}
    return values.get(1, b"").decode(errors="replace"), values.get(2, b"").decode(errors="replace")


def _types_named(api_version: str, kind: str, context: Context) -> list[Descriptor]:
    group, _, version = api_version.rpartition("/")
    packages = (f"{_API_PACKAGE}.{group.partition('.')[0] or 'core'}", _META_PACKAGE)
    found = (context.registry.lookup(f"{package}.{version}.{kind}") for package in packages)
    return [*filter(None, found)][:1]


def _names_of(message_type: Descriptor | None) -> tuple[str, str]:
    """The API version and the kind that name a type; empty for one that is not Kubernetes' own."""
    if message_type is None or not message_type.file.package.startswith((f"{_API_PACKAGE}.", f"{_META_PACKAGE}.")):
        return "", ""
    *_, package, version = message_type.file.package.split(".")
    return f"{_GROUPS.get(package, f'{package}.k8s.io')}/{version}".removeprefix("/"), message_type.name
