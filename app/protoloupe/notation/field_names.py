"""The names of fields and enum values in text format and JSON. All else about a field is in `schema/fields.py`."""

from __future__ import annotations

import functools
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Final

from protoloupe.lazy import cached
from protoloupe.notation.context import Readings, TypeContext
from protoloupe.schema.fields import FieldInfo, has_own_names, is_message_set, members_of
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor


class UnknownName(ValueError):
    """The error for text that names an enum value which the schema lacks."""


class EnumNames:
    """The names of an enum type's values, in both directions. Of aliases, the first is written."""

    def __init__(self, descriptor: Any) -> None:
        self.name: str = descriptor.full_name
        self.payloads = {value.name: codec.encode_varint(value.number) for value in descriptor.values}
        self.names: dict[int, str] = {value.number: value.name for value in reversed(descriptor.values)}


_enum_names: Final = functools.lru_cache(1024)(EnumNames)


class NamedField(FieldInfo):
    """A field with its names in text format and JSON."""

    readings: Readings = MappingProxyType({})  # from this field down; the empty path is its own

    @cached
    def json_name(self) -> str:
        if not self.descriptor:
            return self.name
        return f"[{self.descriptor.full_name}]" if self.descriptor.is_extension else str(self.descriptor.json_name)

    def name_in_json(self, uses_proto_name: bool) -> str:
        return self.name if uses_proto_name and self.name[0] != "(" and not self.is_own else self.json_name

    @cached
    def is_own(self) -> bool:
        """Whether it stands for a name in a text with no schema. In JSON its numbers then never have quotes."""
        return has_own_names(self.descriptor)

    @property
    def has_json_default(self) -> bool:
        """Whether JSON's option for defaults writes it where it is unset."""
        return not self.descriptor.has_presence and not self.descriptor.is_extension

    @cached
    def text_name(self) -> str:
        """A group, and an extension of a MessageSet that its own type declares, go by that type's name."""
        member, message = self.descriptor, self.message_type
        if self.is_own:
            return self.json_name if self.name[0] == "(" else str(member.name)
        if member and member.is_extension:
            is_named_by_type = self.is_set_item and member.extension_scope is message
            return f"[{message.full_name}]" if message and is_named_by_type else self.json_name
        if message and self.wire_type == codec.START_GROUP and message.containing_type is member.containing_type:
            return message.name if message.name.lower() == self.name else self.name
        return self.name

    @cached
    def layout(self) -> NamedLayout:
        return named_layout(self.message_type, self.readings)

    @cached
    def enum(self) -> EnumNames | None:
        return _enum_names(self.enum_type) if self.enum_type else None

    @cached
    def is_hex(self) -> bool:
        from protoloupe.schema.catalogue import is_hex_in_json

        return self.descriptor is not None and is_hex_in_json(self.descriptor.full_name)

    @cached
    def is_enum_number(self) -> bool:
        from protoloupe.schema.catalogue import is_enum_number_in_json

        return self.descriptor is not None and is_enum_number_in_json(self.descriptor.full_name)

    @property
    def reading(self) -> str:
        return self.readings.get((), "")

    def enum_payload(self, value: str | int) -> bytes:
        assert self.enum
        payload = self.enum.payloads.get(value) if isinstance(value, str) else codec.encode_varint(value)
        if payload is None or (isinstance(value, int) and not self.admits(payload)):
            is_plain = isinstance(value, int) or value.isidentifier()
            raise UnknownName(f"{self.enum.name} has no value {value if is_plain else repr(value)}")
        return payload


# For values that have a type and no field, as under a reading.
PLAIN: Final = {name: NamedField(1, name, name, scalar.wire_type, scalar=scalar) for name, scalar in SCALARS.items()}


class NamedLayout:
    """The fields of a message type by number, tag and name. With no type it has none, and names are numbers."""

    def __init__(self, descriptor: Descriptor | None, readings: Readings) -> None:
        self.descriptor = descriptor
        self.name = descriptor.full_name if descriptor else ""
        self.readings = readings
        self.is_extendable = bool(descriptor and descriptor.extension_ranges)
        self.is_message_set = bool(descriptor and is_message_set(descriptor))
        members = members_of(descriptor) if descriptor else []
        self.fields = {member.number: self._with_readings(NamedField.of(member)) for member in members}
        self.by_tag = {tag: field for field in self.fields.values() for tag in field.tags}
        self.by_text_name: dict[str, NamedField] = {}
        self.by_json_name: dict[str, NamedField] = {}
        for field in self.fields.values():
            declared = field.json_name if field.descriptor.is_extension else field.name
            self.by_text_name[declared] = self.by_text_name[field.text_name] = field
            self.by_json_name.setdefault(declared, field)
            self.by_json_name[field.json_name] = field
        self.numbered = functools.lru_cache(256)(self._numbered)

    def _below(self, number: int) -> Readings:
        return {path[1:]: reading for path, reading in self.readings.items() if path[:1] == (number,)}

    def _with_readings(self, field: NamedField) -> NamedField:
        field.readings = self._below(field.number)
        return field

    def _numbered(self, number: int) -> NamedField:
        field = NamedField(number, str(number), "numbered", codec.LENGTH_DELIMITED, is_repeated=True)
        return self._with_readings(field)

    @cached
    def reserved_names(self) -> frozenset[str]:
        from google.protobuf.descriptor_pb2 import DescriptorProto

        declaration = DescriptorProto()
        if self.descriptor:
            self.descriptor.CopyToProto(declaration)
        return frozenset(declaration.reserved_name)

    def inside_any(self, type_url: str, context: TypeContext) -> NamedLayout | None:
        """The layout of what this Any holds, if its type is known."""
        descriptor = context.registry.lookup(type_url.rpartition("/")[2], near=self.descriptor)
        return named_layout(descriptor, self._below(2)) if descriptor else None


@functools.lru_cache(2048)
def _plain_layout(descriptor: Descriptor | None) -> NamedLayout:
    return NamedLayout(descriptor, {})


def named_layout(descriptor: Descriptor | None, readings: Readings) -> NamedLayout:
    return NamedLayout(descriptor, readings) if readings else _plain_layout(descriptor)


def root_layout(context: TypeContext) -> NamedLayout:
    return named_layout(context.message_type, context.readings)
