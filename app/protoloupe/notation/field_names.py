"""What the readers and writers need to know of a message type, looked up once."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final

from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS, SCALARS_BY_DESCRIPTOR_TYPE

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.containers.protocols import Context

ANY: Final = "google.protobuf.Any"
_GROUP_TYPE: Final = 10
_VERIFY_UTF8: Final = 2

Readings = Mapping[tuple[int, ...], str]


class UnknownName(ValueError):
    """The text names an enum value that the schema lacks."""


class Enum:
    def __init__(self, descriptor: Any) -> None:
        self.name: str = descriptor.full_name
        self.is_closed: bool = descriptor.is_closed
        self.default = codec.encode_varint(descriptor.values[0].number)
        self.payloads = {value.name: codec.encode_varint(value.number) for value in descriptor.values}
        self.names: dict[int, str] = {value.number: value.name for value in reversed(descriptor.values)}

    def admits(self, payload: bytes) -> bool:
        return not self.is_closed or SCALARS["int32"].decode(payload) in self.names

    def encode(self, value: str | int) -> bytes:
        payload = self.payloads.get(value) if isinstance(value, str) else codec.encode_varint(value)
        if payload is None or (isinstance(value, int) and not self.admits(payload)):
            is_plain = isinstance(value, int) or value.isidentifier()
            raise UnknownName(f"{self.name} has no value {value if is_plain else repr(value)}")
        return payload


@dataclass(eq=False)
class Field:
    """`kind` is a scalar type's name, "enum", "message", or "numbered" for a field with no schema."""

    number: int
    kind: str
    name: str  # as in a path
    text_name: str
    json_name: str
    readings: Readings  # from this field down; the empty path is its own
    wire_type: int = codec.LENGTH_DELIMITED  # of one element
    descriptor: Any = None
    enum: Enum | None = None
    is_repeated: bool = False
    is_packed: bool = False
    is_map: bool = False
    is_set_item: bool = False  # an extension of a MessageSet
    has_presence: bool = True
    oneof: str | None = None

    def __post_init__(self) -> None:
        self.tag = codec.encode_tag(self.number, self.wire_type)
        self.is_packable = self.is_repeated and self.kind != "message" and self.wire_type != codec.LENGTH_DELIMITED

    @functools.cached_property
    def layout(self) -> Layout:
        return layout_of(self.descriptor and self.descriptor.message_type, self.readings)

    @functools.cached_property
    def is_hex(self) -> bool:
        from protoloupe.schema.catalogue import is_hex_in_json

        return self.descriptor is not None and is_hex_in_json(self.descriptor.full_name)

    @functools.cached_property
    def is_enum_number(self) -> bool:
        from protoloupe.schema.catalogue import is_enum_number_in_json

        return self.descriptor is not None and is_enum_number_in_json(self.descriptor.full_name)

    @functools.cached_property
    def checks_utf8(self) -> bool:
        return self.kind == "string" and self.descriptor._GetFeatures().utf8_validation == _VERIFY_UTF8

    @property
    def reading(self) -> str:
        return self.readings.get((), "")

    @property
    def default(self) -> bytes:
        """The payload that stands for a map entry's absent key or value."""
        if self.enum:
            return self.enum.default
        return b"" if self.kind == "message" else SCALARS[self.kind].encode(SCALARS[self.kind].default)

    def encode(self, payload: bytes) -> bytes:
        """One whole occurrence."""
        if self.wire_type == codec.START_GROUP:
            return codec.encode_field(self.number, self.wire_type, payload)
        if self.wire_type != codec.LENGTH_DELIMITED:
            return self.tag + payload
        size = len(payload)
        length = _SHORT_LENGTHS[size] if size < 0x80 else codec.encode_varint(size)
        if self.is_set_item:
            return b"\x0b\x10%b\x1a%b%b\x0c" % (codec.encode_varint(self.number), length, payload)
        return self.tag + length + payload


_SHORT_LENGTHS: Final = [bytes([size]) for size in range(0x80)]

# For values that have a type and no field, as under a reading.
PLAIN: Final = {name: Field(1, name, name, name, name, {}, scalar.wire_type) for name, scalar in SCALARS.items()}


class Layout:
    """The fields of a message type, extensions too. With no type it has none, and names are numbers."""

    def __init__(self, descriptor: Any, readings: Readings) -> None:
        self.descriptor = descriptor
        self.name: str = descriptor.full_name if descriptor else ""
        self.readings = readings
        self.fields: dict[int, Field] = {}
        self.by_tag: dict[int, Field] = {}
        self.by_text_name: dict[str, Field] = {}
        self.by_json_name: dict[str, Field] = {}
        self.is_extendable = bool(descriptor and descriptor.extension_ranges)
        self.is_message_set = self.is_extendable and bool(descriptor.GetOptions().message_set_wire_format)
        extensions = descriptor.file.pool.FindAllExtensions(descriptor) if self.is_extendable else ()
        for member in (*descriptor.fields, *extensions) if descriptor else ():
            field = self.fields[member.number] = self._describe(member)
            self.by_tag[field.number << 3 | field.wire_type] = field
            if field.is_packable:
                self.by_tag[field.number << 3 | codec.LENGTH_DELIMITED] = field
            declared = f"[{member.full_name}]" if member.is_extension else member.name
            self.by_text_name[declared] = self.by_text_name[field.text_name] = field
            self.by_json_name.setdefault(declared, field)
            self.by_json_name[field.json_name] = field
        self.numbered = functools.lru_cache(256)(self._numbered)

    def _below(self, number: int) -> Readings:
        return {path[1:]: reading for path, reading in self.readings.items() if path[:1] == (number,)}

    def _numbered(self, number: int) -> Field:
        name = str(number)
        return Field(number, "numbered", name, name, name, self._below(number), is_repeated=True)

    def _describe(self, member: Any) -> Field:
        message, scalar = member.message_type, SCALARS_BY_DESCRIPTOR_TYPE.get(member.type)
        is_group = member.type == _GROUP_TYPE
        name, text_name, json_name = member.name, member.name, member.json_name
        if member.is_extension:
            name, json_name = f"({member.full_name})", f"[{member.full_name}]"
            is_named_by_type = self.is_message_set and message is not None and member.extension_scope is message
            text_name = f"[{message.full_name}]" if is_named_by_type else json_name
        elif is_group and message.name.lower() == name and message.containing_type is self.descriptor:
            text_name = message.name
        return Field(
            member.number,
            "enum" if member.enum_type else scalar.name if scalar else "message",
            name,
            text_name,
            json_name,
            self._below(member.number),
            scalar.wire_type if scalar else codec.START_GROUP if is_group else codec.LENGTH_DELIMITED,
            member,
            _enum_of(member.enum_type) if member.enum_type else None,
            member.is_repeated,
            member.is_packed,
            bool(message and member.is_repeated and message.GetOptions().map_entry),
            self.is_message_set,
            member.has_presence,
            member.containing_oneof.name if member.containing_oneof else None,
        )

    @functools.cached_property
    def reserved_names(self) -> frozenset[str]:
        from google.protobuf.descriptor_pb2 import DescriptorProto

        declaration = DescriptorProto()
        if self.descriptor:
            self.descriptor.CopyToProto(declaration)
        return frozenset(declaration.reserved_name)

    def inside_any(self, type_url: str, context: Context) -> Layout | None:
        """The layout of what this Any holds, if its type is known."""
        descriptor = context.registry.lookup(type_url.rpartition("/")[2], near=self.descriptor)
        return layout_of(descriptor, self._below(2)) if descriptor else None


_enum_of: Final = functools.lru_cache(1024)(Enum)


@functools.lru_cache(2048)
def _plain_layout(descriptor: Descriptor | None) -> Layout:
    return Layout(descriptor, {})


def layout_of(descriptor: Descriptor | None, readings: Readings) -> Layout:
    return Layout(descriptor, readings) if readings else _plain_layout(descriptor)


def root_layout(context: Context) -> Layout:
    return layout_of(context.message_type, context.readings)
