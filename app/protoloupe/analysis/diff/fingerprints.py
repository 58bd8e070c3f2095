"""Fingerprints that line up the elements of two lists. They only guide: each pair is compared afterwards."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Final

from protoloupe.errors import FormatError
from protoloupe.index.regions import Region
from protoloupe.schema.fields import layout_of
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.wire import codec
from protoloupe.wire.scalars import ScalarType

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

Features = frozenset[Hashable]

_SAMPLE: Final = 2048
_DEPTH: Final = 6
_LARGE_MESSAGE_FIELDS: Final = 16


def exact(scalar: ScalarType, payload: bytes) -> Hashable:
    """Equal just where the values are. Floats are their bits."""
    return scalar.decode(payload) if scalar.wire_type == codec.VARINT else payload


def features(node: Node) -> Features:
    """The more of these two elements share, the more alike they are. The same value mostly has the same ones."""
    content = node.content
    if content is None:
        return frozenset()
    if isinstance(node, ScalarNode) and node.scalar.is_packable:
        return frozenset([(node.wire_type, exact(node.scalar, content.read()))])
    if not isinstance(node, MessageNode):
        return frozenset([sampled(content)])
    if content.size <= _SAMPLE:
        return _of_fields(content.read(), node.descriptor, _DEPTH)
    first = node.every_occurrence[:_LARGE_MESSAGE_FIELDS]
    return frozenset((each.tag, sampled(each.content)) for each in first)


def sampled(content: Region) -> int:
    """A hash of the size and of both ends."""
    tail = content.buffer.data.read(max(content.start, content.end - _SAMPLE), content.end)
    return hash((content.size, content.read(_SAMPLE), tail))


def _of_fields(data: bytes, descriptor: Descriptor | None, depth: int) -> Features:
    declared = layout_of(descriptor).by_number if descriptor else {}
    values: dict[Hashable, list[Hashable]] = {}
    try:
        for number, wire_type, _, start, end, _ in codec.decode_fields(data):
            payload, field = data[start:end], declared.get(number)
            if not field or codec.make_tag(number, wire_type) not in field.tags:
                values.setdefault((number, wire_type), []).append(payload)
            elif field.packed_tag:
                values.setdefault(number, []).extend(payload)  # byte by byte, so that packed or not is all one
            elif field.scalar and not field.is_repeated:
                value = exact(field.scalar, payload)
                is_default = not field.has_presence and not any(payload)
                values[number] = [] if is_default else [value]
            else:
                inner = _of_fields(payload, field.message_type, depth - 1) if field.message_type and depth else payload
                values.setdefault((number, inner) if field.is_map else number, []).append(inner)
    except FormatError:
        return frozenset([data])
    return frozenset(hash((key, *found)) for key, found in values.items() if found)
