"""The ways to interpret a field's bytes, each with the value that it gives. Only a sample is read."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import islice
from typing import Final, NamedTuple

from protoloupe.analysis.drafts.location import draft_of
from protoloupe.detection.identify import detect_field_layers, identify
from protoloupe.display import format_size
from protoloupe.errors import EditError, ProtoloupeError
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import OccurrenceList, PackedNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.tree.overrides import MESSAGE, PACKED, FieldOverride
from protoloupe.tree.scalar_text import format_value, printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.tree.summary import summarise
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS, ScalarType

_TITLES: Final = {
    "uint64": "Unsigned",
    "int64": "Signed",
    "sint64": "Zigzag",
    "bool": "Bool",
    "fixed32": "Unsigned",
    "sfixed32": "Signed",
    "float": "Float",
    "fixed64": "Unsigned",
    "sfixed64": "Signed",
    "double": "Double",
    "string": "Text",
    "bytes": "Bytes",
    MESSAGE: "Message",
    PACKED + "uint64": "Packed varints",
    PACKED + "int64": "Packed signed",
    PACKED + "sint64": "Packed zigzag",
    PACKED + "float": "Packed floats",
    PACKED + "double": "Packed doubles",
}
_VARINT: Final = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")
_OVERLONG_VARINT: Final = re.compile(rb"[\x80-\xff]{10}")
_NUMBERS_SHOWN: Final = 8
_MAX_SUMMARISED: Final = 64 << 10


class Interpretation(NamedTuple):
    """One way to interpret a field's bytes, with its title and a preview of the value."""

    reading: FieldOverride
    title: str
    value: str
    is_current: bool


def overridable_field(node: Node) -> Node | None:
    """The field whose type the user may override while this node is selected.

    Of the fields that a schema declares, only bytes and strings can be overridden, unless it is a draft.
    """
    if isinstance(node, OccurrenceList) and node.occurrences:
        node = node.elements[0]
    elif isinstance(node.parent, PackedNode):
        node = node.parent
    is_open = not node.field or node.field.scalar in (SCALARS["bytes"], SCALARS["string"]) or draft_of(node)
    is_field = node.containing_message and node.occurrence and not isinstance(node, DamageNode)
    return node if is_open and is_field else None


def override_of(snapshot: Snapshot, node: Node) -> FieldOverride:
    return snapshot.decoding.overrides.get(node.number_path, FieldOverride())


def interpretations_for(selected: Node) -> list[Interpretation]:
    node = overridable_field(selected)
    if not node or not node.occurrence or node.occurrence.missing:
        return []
    payload, wire_type = node.occurrence.content.data, node.occurrence.wire_type
    sample = payload.read(0, guess.SAMPLE_SIZE)
    readings = [FieldOverride(name) for name in _TITLES if _is_offered(node, FieldOverride(name), sample, payload.size)]
    if wire_type == codec.LENGTH_DELIMITED and (layered := _layered(node, payload)):
        readings.append(layered)
    current = _current(node)
    if current not in readings:
        readings.append(current)
    return [
        Interpretation(each, _title(each), _value(node, each, payload, sample), each == current) for each in readings
    ]


def check_name(node: Node, name: str) -> None:
    """Raise EditError unless the name is valid and unused: it goes into paths and exported .proto files."""
    if name and not (name.isascii() and name.isidentifier()):
        raise EditError("a name has letters, digits and _ only, and does not start with a digit")
    layout = node.containing_message.layout if node.containing_message else None
    taken = [
        shape[-1]
        for shape, each in node.snapshot.decoding.overrides.items()
        if each.name == name and shape[:-1] == node.number_path[:-1]
    ]
    if layout and (declared := layout.named(name)):
        taken.append(declared.number)
    if name and (others := [number for number in taken if number != node.number]):
        raise EditError(f"the name {name} is taken by field {others[0]}")


def _is_offered(node: Node, reading: FieldOverride, sample: bytes, size: int) -> bool:
    if reading.wire_type != node.wire_type:
        return False
    if node.field and node.field.scalar and not draft_of(node):
        if reading.type == node.field.scalar.name:
            return True
        if node.field.scalar.name == "string" or reading.type != MESSAGE or guess.is_text(sample, size):
            return False
    if reading.type == "bool":
        return sample in (b"\0", b"\1")
    if reading.type == "string":
        return guess.is_text(sample, size)
    if reading.type == MESSAGE:
        return guess.is_message(sample, size)
    if not reading.type.startswith(PACKED) or not reading.scalar:
        return True
    return _may_be_packed(reading.scalar, sample, size)


def _may_be_packed(scalar: ScalarType, sample: bytes, size: int) -> bool:
    if width := codec.FIXED_WIDTHS.get(scalar.wire_type):
        return size > 0 and size % width == 0
    has_negative = b"\xff\xff\xff\xff\x01" in sample
    is_run = size > 0 and (sample[-1] < 0x80 or len(sample) < size) and not _OVERLONG_VARINT.search(sample)
    return is_run and (has_negative or scalar.name != "int64")


def _layered(node: Node, payload: Rope) -> FieldOverride | None:
    context = node.snapshot.decoding.context(None)
    try:
        layers = detect_field_layers(payload, context)
        is_small = payload.size <= _MAX_SUMMARISED
        found = layers and is_small and identify(payload, replace(context, max_unpacked=1 << 22), layers=layers)
    except ProtoloupeError:
        return None
    descriptor = found.message_type if found else None
    return FieldOverride(descriptor.full_name if descriptor else MESSAGE, layers) if layers else None


def _current(node: Node) -> FieldOverride:
    if isinstance(node, ScalarNode | PackedNode):
        prefix = PACKED if isinstance(node, PackedNode) else ""
        return FieldOverride(prefix + node.scalar.name, node.layers)
    descriptor = node.descriptor
    return FieldOverride(descriptor.full_name if descriptor else MESSAGE, node.layers)


def _title(reading: FieldOverride) -> str:
    name = _TITLES.get(reading.type) or reading.type.rpartition(".")[2]
    return printable(f"{name} in {', '.join(reading.layers)}") if reading.layers else name


def _value(node: Node, reading: FieldOverride, payload: Rope, sample: bytes) -> str:
    assert node.occurrence
    if reading.scalar and reading.type.startswith(PACKED) and not reading.layers:
        width = codec.FIXED_WIDTHS.get(reading.scalar.wire_type)
        pattern = re.compile(b"(?s).{%d}" % width) if width else _VARINT
        found = [match[0] for match in islice(pattern.finditer(sample), _NUMBERS_SHOWN)]
        whole = (each for each in found if len(each) <= codec.MAX_VARINT_WIDTH)
        text = ", ".join(format_value(reading.scalar.decode(each), reading.scalar) for each in whole)
        return text + (", …" if sum(map(len, found)) < payload.size else "")
    if payload.size > _MAX_SUMMARISED and (reading.layers or not reading.scalar):
        return format_size(payload.size)
    try:
        other = node.snapshot.read_as(node.place, (node.occurrence,), reading)
    except ProtoloupeError as error:
        return printable(str(error))
    return summarise(other) or ("damaged" if isinstance(other, MessageNode) else "")
