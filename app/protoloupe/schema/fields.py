"""The field model: what a schema says about each field, in the terms of the wire.

The tree, the text and JSON writers, the kernel's walk tables and detection all read bytes by these rules, which are
those of Google's runtime (upb).

Which field takes an occurrence
    A field takes its own `tags`: that of its wire type and, for a list of numbers, that of a packed run, whether or
    not it is declared packed. Any other tag is an unknown field, even under a known number. So is a number that a
    closed enum lacks (`admits`), and a map entry that holds anything but its key and value.

When a field occurs again
    A list grows. A singular scalar keeps its last value, and a singular message `merges` all its parts. In a map a
    later entry replaces an earlier one with the same key. A member of a oneof clears its `oneof_siblings`, so a
    message that comes back after one of them starts afresh.

Presence
    A scalar without `has_presence` counts as absent while it is zero (`is_zero`); -0.0 is not zero. The key and the
    value of a map entry always count as present, with `default_payload` where the bytes lack them.

MessageSet
    Each extension is stored as an item: a group that holds its number and its payload. Within an item the first
    number and the first payload count, and a later item replaces an earlier one instead of merging with it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, Self

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from protoloupe.lazy import cached
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS_BY_DESCRIPTOR_TYPE, ScalarType, Value

ANY_TYPE: Final = "google.protobuf.Any"
OWN_NAMES_PACKAGE: Final = "protoloupe.own_names"

# The wire type of one element, by `FieldDescriptor.type`.
WIRE_TYPES: Final = {
    **{code: scalar.wire_type for code, scalar in SCALARS_BY_DESCRIPTOR_TYPE.items()},
    FieldDescriptor.TYPE_MESSAGE: codec.LENGTH_DELIMITED,
    FieldDescriptor.TYPE_GROUP: codec.START_GROUP,
}

_UTF8_VERIFY: Final = 2
_SHORT_LENGTHS: Final = [bytes([size]) for size in range(0x80)]


def can_pack(wire_type: int, is_repeated: bool) -> bool:
    """Whether a field also takes packed runs."""
    return is_repeated and wire_type not in (codec.LENGTH_DELIMITED, codec.START_GROUP)


def is_message_set(descriptor: Descriptor) -> bool:
    return bool(descriptor.extension_ranges and descriptor.GetOptions().message_set_wire_format)


def has_own_names(descriptor: Any) -> bool:
    """Whether a type or a field was made from the names in a text with no schema, so that its numbers are made up."""
    return bool(descriptor) and descriptor.file.package == OWN_NAMES_PACKAGE


def _path_name(declared: Any) -> str:
    """An extension goes by its full name in parentheses. So does any bracketed name of a text with no schema."""
    if declared.is_extension:
        return f"({declared.full_name})"
    if declared.json_name != declared.name and has_own_names(declared):
        if bracketed := re.fullmatch(r"\[(?:.*/)?([\w.]+)\]", declared.json_name):
            return f"({bracketed[1]})"
        return str(declared.json_name if re.fullmatch(r"[^\W\d]\w*", declared.json_name) else declared.name)
    return str(declared.name)


def members_of(descriptor: Descriptor) -> list[FieldDescriptor]:
    """The fields of a message type, and the extensions that its pool knows."""
    extensions = descriptor.file.pool.FindAllExtensions(descriptor) if descriptor.extension_ranges else []
    return [*descriptor.fields, *extensions]


@dataclass(eq=False)
class FieldInfo:
    """One field of a message type, with the rules for reading and writing it. `of` makes it from a descriptor."""

    number: int
    name: str  # as in a path
    kind: str  # a scalar type's name, "enum", "message", or "numbered" for a field with no schema
    wire_type: int  # of one element
    is_repeated: bool = False
    scalar: ScalarType | None = None  # int32 for an enum
    descriptor: Any = None  # a FieldDescriptor, whose stubs lack the newer attributes
    message_type: Descriptor | None = None
    enum_type: EnumDescriptor | None = None
    is_required: bool = False
    is_packed: bool = False  # how a writer should store it
    is_set_item: bool = False  # an extension of a MessageSet
    oneof: str | None = None

    def __post_init__(self) -> None:
        self.is_packable = can_pack(self.wire_type, self.is_repeated)
        self.tag = codec.make_tag(self.number, self.wire_type)
        self.packed_tag = codec.make_tag(self.number, codec.LENGTH_DELIMITED) if self.is_packable else 0
        self.tags = (self.tag, self.packed_tag) if self.is_packable else (self.tag,)

    @classmethod
    def of(cls, declared: Any) -> Self:
        scalar = SCALARS_BY_DESCRIPTOR_TYPE.get(declared.type)
        return cls(
            number=declared.number,
            name=_path_name(declared),
            kind="enum" if declared.enum_type else scalar.name if scalar else "message",
            wire_type=WIRE_TYPES[declared.type],
            is_repeated=declared.is_repeated,
            scalar=scalar,
            descriptor=declared,
            message_type=declared.message_type,
            enum_type=declared.enum_type,
            is_required=declared.is_required,
            is_packed=declared.is_packed,
            is_set_item=declared.is_extension and is_message_set(declared.containing_type),
            oneof=declared.containing_oneof.name if declared.containing_oneof else None,
        )

    @cached
    def label(self) -> str:
        """For a row. In a text with no schema it is the name as written, which may be one that no path can spell."""
        return str(self.descriptor.json_name) if has_own_names(self.descriptor) else self.name

    @cached
    def is_map(self) -> bool:
        return bool(self.is_repeated and self.message_type and self.message_type.GetOptions().map_entry)

    @cached
    def has_presence(self) -> bool:
        return bool(self.descriptor.has_presence or self.descriptor.containing_type.GetOptions().map_entry)

    @cached
    def checks_utf8(self) -> bool:
        return self.kind == "string" and self.descriptor._GetFeatures().utf8_validation == _UTF8_VERIFY

    @cached
    def closed_values(self) -> frozenset[int] | None:
        declared: Any = self.enum_type
        return frozenset(declared.values_by_number) if declared and declared.is_closed else None

    @cached
    def oneof_siblings(self) -> tuple[int, ...]:
        members = self.descriptor.containing_oneof.fields if self.oneof else ()
        return tuple(member.number for member in members if member.number != self.number)

    @property
    def merges(self) -> bool:
        return self.kind == "message" and not self.is_set_item

    def admits(self, payload: bytes) -> bool:
        """Whether one element is a value of this field. A closed enum leaves other numbers to the unknown fields."""
        return self.closed_values is None or self.decode(payload) in self.closed_values

    def is_zero(self, payload: bytes | memoryview) -> bool:
        if self.wire_type == codec.VARINT:
            return not self.decode(payload)
        return not payload if self.wire_type == codec.LENGTH_DELIMITED else not any(payload)

    def decode(self, payload: bytes | memoryview) -> Value:
        assert self.scalar
        return self.scalar.decode(bytes(payload))

    def encode(self, payload: bytes) -> bytes:
        """One whole occurrence."""
        if self.is_set_item:
            return payload.join(codec.encode_set_envelope(self.number, len(payload)))
        if self.wire_type == codec.START_GROUP:
            return codec.encode_field(self.number, self.wire_type, payload)
        if self.wire_type != codec.LENGTH_DELIMITED:
            return self._encoded_tag + payload
        size = len(payload)
        return self._encoded_tag + (_SHORT_LENGTHS[size] if size < 0x80 else codec.encode_varint(size)) + payload

    @cached
    def _encoded_tag(self) -> bytes:
        return codec.encode_varint(self.tag)

    @property
    def default_payload(self) -> bytes:
        """The payload that stands for a map entry's absent key or value."""
        if self.enum_type:
            return codec.encode_varint(self.enum_type.values[0].number)
        return self.scalar.encode(self.scalar.default) if self.scalar else b""

    @property
    def default(self) -> Value:
        value: Value = self.scalar.default if self.is_repeated and self.scalar else self.descriptor.default_value
        if self.is_repeated and self.enum_type:
            value = self.enum_type.values[0].number
        return value

    @property
    def type_name(self) -> str:
        """Of one element, and short."""
        if self.is_map and self.message_type:
            key, value = layout_of(self.message_type).declared
            return f"map<{key.type_name}, {value.type_name}>"
        named = self.message_type or self.enum_type or self.scalar
        return named.name if named else ""


class MessageLayout:
    """The fields of one message type, and the extensions that its pool knows."""

    def __init__(self, descriptor: Descriptor) -> None:
        self.descriptor = descriptor
        self.is_message_set = is_message_set(descriptor)
        self.declared = [FieldInfo.of(member) for member in members_of(descriptor)]
        self.by_number = {field.number: field for field in self.declared}
        self.required = [field for field in self.declared if field.is_required]
        self._by_name = {field.name: field for field in self.declared}

    def named(self, name: str) -> FieldInfo | None:
        """By its .proto name; failing that, by a spelling that can only mean one field."""
        if name in self._by_name:
            return self._by_name[name]
        alike = [field for field in self.declared if folded_name(field.name) == folded_name(name)]
        return alike[0] if len(alike) == 1 else None

    def labelled(self, label: str) -> FieldInfo | None:
        return next((field for field in self.declared if field.label == label), None)

    def near_miss(self, name: str) -> str | None:
        import difflib  # only for a mistyped name

        return next(iter(difflib.get_close_matches(name, self._by_name, 1)), None)


def folded_name(name: str) -> str:
    """Without case and underscores. Names that differ only in those clash in JSON."""
    return name.replace("_", "").lower()


@lru_cache(maxsize=4096)
def layout_of(descriptor: Descriptor) -> MessageLayout:
    return MessageLayout(descriptor)
