"""Checking a format's summaries against its schema. In a row, a path that names no field merely does not fit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from protoloupe.schema import catalogue
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.schema.model import message_in
from protoloupe.tree.field_path import FieldPath, Name, Selector
from protoloupe.tree.summaries.templates import Placeholder, Template, mistake, read_templates

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor
    from google.protobuf.descriptor_pool import DescriptorPool


def check_summaries(format: catalogue.Format, pool: DescriptorPool) -> None:
    """Raises SchemaError, with the file and the key, for bad syntax or a name that the schema lacks."""
    for key in format.keys.summaries:
        templates = read_templates(format, key)
        try:
            subject = _subject(key, pool)
            for template in templates:
                for path in _paths(template):
                    check_path(subject, path)
        except ValueError as error:
            raise mistake(format, key, str(error)) from None


def _subject(key: str, pool: DescriptorPool) -> Descriptor | None:
    """The message type in which a key's paths start."""
    name = key.partition("[")[0]
    if message := message_in(pool, name):
        return message
    owner_name, _, field_name = name.rpartition(".")
    if owner := message_in(pool, owner_name):
        return _value_type(_fields(owner, field_name)[0])
    raise ValueError("this is not a message type or a field")


def _paths(template: Template) -> Iterator[FieldPath]:
    for piece in template.pieces:
        if isinstance(piece, Template):
            yield from _paths(piece)
        elif isinstance(piece, Placeholder):
            yield piece.path


def check_path(message: Descriptor | None, path: FieldPath) -> None:
    for step in path.steps:
        if isinstance(step, Selector):
            check_path(message, step.field)
        elif isinstance(step, Name):
            fields = _fields(message, step.name)
            if len(fields) > 1:
                return  # what follows a oneof depends on its member
            message = _value_type(fields[0])


def _fields(message: Descriptor | None, name: str) -> list[FieldInfo]:
    """The field with this name, or the members of the oneof."""
    declared = layout_of(message).declared if message else []
    if found := [field for field in declared if name in (field.name, field.oneof)]:
        return found
    raise ValueError(f"{message.full_name if message else 'a scalar'} has no field {name}")


def _value_type(field: FieldInfo) -> Descriptor | None:
    if field.is_map and field.message_type:
        return layout_of(field.message_type).declared[-1].message_type
    return field.message_type
