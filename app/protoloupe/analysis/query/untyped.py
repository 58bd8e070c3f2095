"""A message type for elements that have none, inferred from all of them. Its fields are `f1`, `f2`, ..."""

from __future__ import annotations

import re
from collections import Counter
from typing import Final

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe.analysis.query.sql_text import renamed
from protoloupe.analysis.schema_inference import declaration, gather_evidence
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree.list_nodes import ListNode, PackedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.overrides import FieldOverride, NumberPath
from protoloupe.wire import codec

_NUMBERED: Final = re.compile(r"[fF][0-9]{1,10}")


def element_type(items: ListNode) -> Descriptor | None:
    """None unless the elements are messages."""
    if not isinstance(items, StreamNode):
        first = items.elements[0] if items.counted and not items.field else None
        if not isinstance(first, MessageNode):
            return None
        if first.descriptor:
            return first.descriptor
    file, overrides = FileDescriptorProto(name="inferred.proto"), items.snapshot.decoding.overrides
    pending = [(file.message_type.add(name="Message"), gather_evidence(items), items.number_path)]
    for message, evidence, path in pending:  # grows as it goes
        for number, inner in sorted(evidence.fields.items()):
            wire_type, scalar, is_packed = declaration(inner, overrides.get((*path, number), FieldOverride()))
            kind = scalar or ("group" if wire_type == codec.START_GROUP else "message")
            field = _add_field(message, number, kind, inner.is_repeated or is_packed)
            if not scalar:
                field.type_name = f"Message{len(pending)}"
                pending.append((file.message_type.add(name=field.type_name), inner, (*path, number)))
    return _built(file)


def given_names(items: ListNode) -> dict[NumberPath, str]:
    """The user's names for fields of elements with no type, by their numbers within one. None that is ambiguous."""
    if items.descriptor or items.field:
        return {}
    top = items.number_path
    named = {
        path[len(top) :]: override.name
        for path, override in items.snapshot.decoding.overrides.items()
        if len(path) > len(top) and path[: len(top)] == top and override.name and not _NUMBERED.fullmatch(override.name)
    }
    uses = Counter((path[:-1], name.lower()) for path, name in named.items())
    return {path: name for path, name in named.items() if uses[path[:-1], name.lower()] == 1}


def with_numbers(sql: str, items: ListNode) -> str:
    """The statement with `f1`, `f2`, ... in place of the user's names for those fields."""
    numbers = {(path[:-1], name.lower()): path[-1] for path, name in given_names(items).items()}

    def rename(names: list[str]) -> list[str]:
        path: NumberPath = ()
        for name in names:
            number = int(name[1:]) if _NUMBERED.fullmatch(name) else numbers.get((path, name.lower()))
            if number is None:
                break
            path += (number,)
        return [*(f"f{number}" for number in path), *names[len(path) :]]

    return renamed(sql, rename) if numbers else sql


def value_field(items: ListNode) -> FieldInfo:
    """For a list of values: a field that is read as the first of them is."""
    first = items.elements[0] if items.counted else None
    scalar = items.scalar or (first and first.scalar)
    file = FileDescriptorProto(name="inferred.proto")
    _add_field(
        file.message_type.add(name="Message"), 1, scalar.name if scalar else "bytes", isinstance(first, PackedNode)
    )
    return layout_of(_built(file)).declared[0]


def _add_field(message: DescriptorProto, number: int, kind: str, is_repeated: bool) -> FieldDescriptorProto:
    label = "LABEL_REPEATED" if is_repeated else "LABEL_OPTIONAL"
    return message.field.add(name=f"f{number}", number=number, type=f"TYPE_{kind.upper()}", label=label)


def _built(file: FileDescriptorProto) -> Descriptor:
    pool = DescriptorPool()
    pool.Add(file)
    built: Descriptor = pool.FindMessageTypeByName("Message")
    return built
