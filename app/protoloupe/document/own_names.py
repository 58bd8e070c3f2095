"""Edits that a text with no schema does not allow yet: a new name, a new word, or a fraction for an integer.

The type is widened to hold the value, the edit is made under that type, and the text that results is the edit.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Final, TypeVar

from protoloupe.containers.registry import notation_of
from protoloupe.containers.stack import Stack
from protoloupe.editing.editor import Editor
from protoloupe.editing.source_text import has_source_text, source_text
from protoloupe.errors import PathError
from protoloupe.index.buffer import Buffer
from protoloupe.notation.context import NotationName
from protoloupe.notation.grammar import JSON_NUMBER
from protoloupe.notation.names.own_type import IDENTIFIER, is_free_value, is_of_unknown_kind, own_type
from protoloupe.notation.names.sample import SampledName, sample_names
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree import paths
from protoloupe.tree.field_path import APPEND, FieldPath, Index, Key, Name, Step, names_many, unquoted
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.snapshot import Snapshot

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

T = TypeVar("T")

_PLAIN_VALUE: Final = re.compile(rf"{JSON_NUMBER}|true|false")
_OBJECT: Final = re.compile(r'\{\s*["}]')
_ENUM_VALUE: Final = re.compile(r"[A-Z][A-Z_0-9]*")


def edit_widely(
    document: Editor,
    values: Sequence[tuple[str, str]],
    edit: Callable[[Editor], T],
    read_records_as: Callable[[Descriptor], object],
) -> T:
    """Make an edit that sets these paths to these values, under a wider type if it needs one."""
    snapshot = document.snapshot
    own, notation = snapshot.decoding.message_type, notation_of(snapshot.stack.layers)
    assert own and notation
    wider = own
    for path, value in values:
        names = _names_for(wider, _spelled_out(snapshot, FieldPath.parse(path)), value, notation)
        wider = own_type(names, notation, wider, widens=True)
    if wider.file.serialized_pb == own.file.serialized_pb:
        return edit(document)
    if not has_source_text(snapshot):  # the records of a stream are text whatever their type
        read_records_as(wider)
        return edit(document)
    scratch = Editor(read_as(snapshot, wider))
    result = edit(scratch)
    document.set_text(source_text(scratch.snapshot))
    return result


def read_as(snapshot: Snapshot, descriptor: Descriptor) -> Snapshot:
    """The same text under another type."""
    decoding = replace(snapshot.decoding, message_type=descriptor)
    if not has_source_text(snapshot):
        return Snapshot(snapshot.buffer, snapshot.stack, decoding)
    stack = Stack(source_text(snapshot)).push(snapshot.stack.layers[-1], decoding.context(descriptor))
    return Snapshot(Buffer(stack.data, stack.transforms), stack, decoding)


def _spelled_out(snapshot: Snapshot, path: FieldPath) -> FieldPath:
    """The path with the steps that it may leave out, as into an Any. A wildcard stands for its first element."""
    steps = [Index.of(0) if names_many(step) else step for step in path.steps]
    for length in range(len(steps), 0, -1):
        with suppress(PathError):
            found = paths.resolve(snapshot.root, FieldPath(tuple(steps[:length])))
            if length < len(steps) and isinstance(steps[length], Name) and isinstance(found, MessageNode):
                found = paths.wrapped_message(found) or found
            return found.field_path / FieldPath(tuple(steps[length:]))
    return path


def _names_for(root: Descriptor, path: FieldPath, value: str, notation: NotationName) -> SampledName:
    """The names of a text that has just this value. None at all where the path cannot be added."""
    names = node = SampledName()
    field: FieldInfo | None = None
    message: Descriptor | None = root
    for step in path.steps:
        if field and field.is_map and isinstance(step, Key | Index):
            assert field.message_type
            node.kinds.add("message")
            node.map_values = node = SampledName()
            field = layout_of(field.message_type).by_number[2]
        elif isinstance(step, Name | Key):
            spelled, field = _field_at(message, step)
            if not field and notation == "text" and not IDENTIFIER.fullmatch(spelled):
                return SampledName()
            node.kinds.add("message")
            node = node.child(spelled)
        else:
            node.is_repeated |= step == APPEND and (notation == "text" or not field)
            continue
        if field and is_free_value(field.descriptor):
            return SampledName()
        message = field.message_type if field else None
    if message and not field:  # the whole message, or a record
        sample_names(value, "json" if _OBJECT.match(value.strip()) else "text", root=node)
    else:
        _add_value(node, field, value.strip(), notation)
    return names


def _field_at(message: Descriptor | None, step: Step) -> tuple[str, FieldInfo | None]:
    name = step.name if isinstance(step, Name) else ""
    if isinstance(step, Key):
        with suppress(ValueError):
            name = unquoted(step.text)
    layout = layout_of(message) if message else None
    field = layout and (layout.named(name) if isinstance(step, Name) else layout.labelled(name))
    return (field.label, field) if field else (name, None)


def _add_value(node: SampledName, field: FieldInfo | None, value: str, notation: NotationName) -> None:
    """A new name is a number, a bool, in text format a word in capitals, and else a string."""
    is_new = not field or is_of_unknown_kind(field.descriptor)
    is_message = bool(field and field.message_type and not field.is_map)
    if (is_message or (is_new and notation == "json")) and _OBJECT.match(value):
        sample_names(value, "json", root=node)
    elif not field or is_new:
        is_plain = _PLAIN_VALUE.fullmatch(value) or (notation == "text" and _ENUM_VALUE.fullmatch(value))
        node.add_value(value if is_plain else '""', notation == "json")
    elif is_message:
        sample_names(value, "text", root=node)
    elif field.enum_type and IDENTIFIER.fullmatch(value):
        node.add_value(value, is_json=False)
    elif field.kind.endswith("int64"):
        for number in filter(re.compile(JSON_NUMBER).fullmatch, re.split(r"[\s,\[\]]+", value)):
            node.add_value(number, is_json=True)
