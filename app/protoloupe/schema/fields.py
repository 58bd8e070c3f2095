"""What a schema says about each field, in the terms of the wire."""

from __future__ import annotations

import difflib
from functools import lru_cache
from typing import Any, Final

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS_BY_DESCRIPTOR_TYPE, ScalarType, Value

ANY_TYPE: Final = "google.protobuf.Any"
_UTF8_VERIFY: Final = 2


class FieldInfo:
    def __init__(self, descriptor: FieldDescriptor) -> None:
        declared: Any = descriptor  # the stubs lack the newer attributes
        self.descriptor = descriptor
        self.number: int = declared.number
        self.name: str = f"({declared.full_name})" if declared.is_extension else declared.name
        self.scalar: ScalarType | None = SCALARS_BY_DESCRIPTOR_TYPE.get(declared.type)
        self.message_type: Descriptor | None = declared.message_type
        self.enum_type: EnumDescriptor | None = declared.enum_type
        self.is_repeated: bool = declared.is_repeated
        self.is_required: bool = declared.is_required
        self.is_packed: bool = declared.is_packed
        self.is_map = bool(self.message_type and self.message_type.GetOptions().map_entry)
        self.has_presence: bool = declared.has_presence or declared.containing_type.GetOptions().map_entry
        self.checks_utf8: bool = (
            declared.type == FieldDescriptor.TYPE_STRING and declared._GetFeatures().utf8_validation == _UTF8_VERIFY
        )
        is_closed = declared.enum_type and declared.enum_type.is_closed
        self.closed_values = frozenset(declared.enum_type.values_by_number) if is_closed else None
        oneof = declared.containing_oneof
        self.oneof_siblings = (
            tuple(member.number for member in oneof.fields if member.number != self.number) if oneof else ()
        )
        is_group = declared.type == FieldDescriptor.TYPE_GROUP
        unscalar_wire_type = codec.START_GROUP if is_group else codec.LENGTH_DELIMITED
        self.wire_type: int = self.scalar.wire_type if self.scalar else unscalar_wire_type
        self.tag = self.number << 3 | self.wire_type
        self.packed_tag = 0
        if self.is_repeated and self.scalar and self.scalar.is_packable:
            self.packed_tag = self.number << 3 | codec.LENGTH_DELIMITED
        self.tags = (self.tag, self.packed_tag) if self.packed_tag else (self.tag,)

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
        extensions = descriptor.file.pool.FindAllExtensions(descriptor) if descriptor.extension_ranges else []
        self.is_message_set = bool(descriptor.extension_ranges and descriptor.GetOptions().message_set_wire_format)
        self.declared = [FieldInfo(field) for field in (*descriptor.fields, *extensions)]
        self.by_number = {field.number: field for field in self.declared}
        self.required = [field for field in self.declared if field.is_required]
        self._by_name = {field.name: field for field in self.declared}

    def named(self, name: str) -> FieldInfo | None:
        """By its .proto name; failing that, by a spelling that can only mean one field."""
        if name in self._by_name:
            return self._by_name[name]
        alike = [field for field in self.declared if _loosely(field.name) == _loosely(name)]
        return alike[0] if len(alike) == 1 else None

    def near_miss(self, name: str) -> str | None:
        return next(iter(difflib.get_close_matches(name, self._by_name, 1)), None)


def _loosely(name: str) -> str:
    return name.replace("_", "").lower()


@lru_cache(maxsize=4096)
def layout_of(descriptor: Descriptor) -> MessageLayout:
    return MessageLayout(descriptor)
