"""Options and constants as .proto text."""

from collections.abc import Iterator
from typing import Any, Final

from google.protobuf import message_factory, text_encoding, text_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from protoloupe.schema.model import message_in

_IMPLIED_BY_SYNTAX: Final = ("map_entry", "uninterpreted_option")


def quoted(value: str | bytes) -> str:
    if isinstance(value, bytes):
        return f'"{text_encoding.CEscape(value, as_utf8=False)}"'
    escaped = (
        each if each.isprintable() and each not in '"\\' else text_encoding.CEscape(each.encode(), as_utf8=False)
        for each in value
    )
    return f'"{"".join(escaped)}"'


def settings(options: Message, pool: DescriptorPool) -> tuple[list[str], list[int]]:
    """Each option as `name = value`, and the numbers of those that no file in the pool defines."""
    data = options.SerializeToString()
    if not data:
        return [], []
    # Custom options are extensions, which only the schema's own copy of descriptor.proto knows.
    own_type = message_in(pool, options.DESCRIPTOR.full_name)
    try:
        known = message_factory.GetMessageClass(own_type).FromString(data) if own_type else options
    except DecodeError:
        known = options
    unknown: Any = UnknownFieldSet(known)  # its stub does not say that it can be iterated
    return list(_settings(known, pool)), sorted({field.field_number for field in unknown})


def _settings(options: Message, pool: DescriptorPool) -> Iterator[str]:
    holders = [("", options)]
    for prefix, parent in holders:
        for field, value in parent.ListFields():
            name = prefix + (f"({field.full_name})" if field.is_extension else field.name)
            if field.message_type and (prefix or name == "features") and value.ListFields():
                holders.append((f"{name}.", value))  # features are set one by one
            elif name not in _IMPLIED_BY_SYNTAX:
                yield from (
                    f"{name} = {_constant(field, each, pool)}" for each in (value if field.is_repeated else [value])
                )


def _constant(field: FieldDescriptor, value: Any, pool: DescriptorPool) -> str:
    if field.message_type:
        body = text_format.MessageToString(value, as_one_line=True, descriptor_pool=pool)
        return f"{{ {body} }}" if body else "{}"
    if field.enum_type and value in field.enum_type.values_by_number:
        return str(field.enum_type.values_by_number[value].name)
    if isinstance(value, str | bytes):
        return quoted(value)
    return str(value).lower()
