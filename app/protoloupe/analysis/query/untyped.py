"""A message type for elements that have none, inferred from all of them. Its fields are `f1`, `f2`, ..."""

from __future__ import annotations

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe.errors import SchemaError
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree.list_nodes import ListNode, PackedNode, StreamNode
from protoloupe.tree.message_node import MessageNode


def element_type(items: ListNode) -> Descriptor | None:
    """None unless the elements are messages."""
    if not isinstance(items, StreamNode):
        first = items.elements[0] if items.counted and not items.field else None
        if not isinstance(first, MessageNode):
            return None
        if first.descriptor:
            return first.descriptor
    raise SchemaError("a query needs the type of the records: give a schema with -s, or a type with -t")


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
