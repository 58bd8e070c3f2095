"""Copy and paste of a field, a list or a subtree, as its exact bytes."""

from __future__ import annotations

import zlib
from typing import Final, NamedTuple

from google.protobuf.descriptor import Descriptor, EnumDescriptor

from protoloupe.editing import operations
from protoloupe.editing.patches import Patch
from protoloupe.errors import EditError
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, OccurrenceList, PackedNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.wire import codec

MIME_TYPE: Final = "application/x-protoloupe-field"
_NUMBER, _WIRE_TYPE, _TYPE_NAME, _PAYLOAD = 1, 2, 3, 4  # a clip is itself a message


class Clip(NamedTuple):
    """A copied field or list: its number, its type and the payload of each element."""

    number: int
    wire_type: int
    type_name: str  # empty with no schema
    payloads: list[bytes]

    def to_bytes(self) -> bytes:
        numbers = ((_NUMBER, self.number), (_WIRE_TYPE, self.wire_type))
        strings = ((_TYPE_NAME, self.type_name.encode()), *((_PAYLOAD, payload) for payload in self.payloads))
        fields = [codec.encode_field(number, codec.VARINT, codec.encode_varint(value)) for number, value in numbers]
        return b"".join(fields + [codec.encode_field(number, codec.LENGTH_DELIMITED, data) for number, data in strings])

    @staticmethod
    def from_bytes(data: bytes) -> Clip:
        parts = [data[field.payload_start : field.payload_end] for field in codec.decode_fields(data)]
        if len(parts) < _TYPE_NAME:
            raise EditError("the clipboard does not hold a field")
        number, wire_type = (codec.decode_varint(part)[0] for part in parts[:2])
        return Clip(number, wire_type, parts[2].decode("utf-8", "replace"), parts[3:])


def copy(node: Node) -> Clip:
    if isinstance(node, DamageNode) or not node.span:
        raise EditError(f"{node.path} holds no value to copy")
    if isinstance(node, MapNode):
        payloads = [node.items[position].content.read() for position in node.counted]
        return Clip(node.number, node.wire_type, _type_of(node), payloads)
    nodes = node.elements if isinstance(node, ListNode) and not isinstance(node, PackedNode) else [node]
    first = nodes[0] if nodes else node
    number = node.parent.number if node.entry and node.parent else node.number
    return Clip(number, first.wire_type, _type_of(first), [each.payload.read() for each in nodes])


def paste(target: Node, clip: Clip) -> tuple[list[Patch], str]:
    """Add to a list, or after an element; replace a value of the same type; or put into a message. Gives the path."""
    payloads = [Rope(payload) for payload in clip.payloads]
    parent = target.parent
    if isinstance(target, MapNode) and not _fits(target, clip):
        key = target.unused_key()
        target = target if key is None else target.lookup(key)
    if isinstance(target, ListNode) and _fits(target if isinstance(target, MapNode) else target.new_element(), clip):
        added = target.path if isinstance(target, MapNode) else target.new_element().path
        return operations.insert(target, None, payloads, clip.wire_type), added
    if not isinstance(target, ListNode | DamageNode) and _fits(target, clip) and (parent or not clip.number):
        if isinstance(parent, ListNode) and target.occurrence and not target.entry:
            position = parent.counted.index(parent.row_at(target.occurrence.start)) + 1
            return operations.insert(parent, position, payloads, clip.wire_type), operations.neighbour_path(target, 1)
        if len(payloads) == 1:
            return operations.write(target, payloads[0]), target.path
    return _paste_into_message(target, clip, payloads)


def _paste_into_message(target: Node, clip: Clip, payloads: list[Rope]) -> tuple[list[Patch], str]:
    """Into the target, or else into the message around it."""
    for message in (target, target.containing_message):
        if isinstance(message, MessageNode) and (field := _field_for(message, clip)):
            if isinstance(field, ListNode):
                return operations.insert(field, None, payloads, clip.wire_type), field.path
            return operations.write(field, payloads[0]), field.path
    what = clip.type_name or codec.WIRE_TYPE_NAMES.get(clip.wire_type, "value")
    raise EditError(f"the copied {what} does not fit {target.path or 'the document'}")


def _field_for(message: MessageNode, clip: Clip) -> Node | None:
    """The field with the clip's number, else the only one of its type."""
    if not message.layout:
        return OccurrenceList(message, clip.number) if clip.number else None
    children = [message.child(field) for field in message.layout.declared]
    fitting = [child for child in children if _fits(child, clip)]
    fitting = [child for child in fitting if isinstance(child, FieldList) or len(clip.payloads) == 1]
    same_number = [child for child in fitting if child.number == clip.number]
    return next(iter(same_number or fitting)) if same_number or (len(fitting) == 1 and clip.type_name) else None


def _fits(node: Node, clip: Clip) -> bool:
    own_type = _type_of(node)
    if own_type and clip.type_name:
        is_message = isinstance(node, MessageNode) or bool(node.field and node.field.message_type)
        return own_type == clip.type_name and (is_message or node.wire_type == clip.wire_type)
    return node.wire_type == clip.wire_type and not isinstance(node, MapNode)


def _type_of(node: Node) -> str:
    if isinstance(node, MessageNode):
        return _unique_name(node.descriptor) if node.descriptor else ""
    if not node.field or isinstance(node, PackedNode):
        return ""
    named = node.field.message_type or node.field.enum_type
    return _unique_name(named) if named else node.field.type_name


def _unique_name(named: Descriptor | EnumDescriptor) -> str:
    """Types made from two texts' own names are called alike, and number those names differently."""
    if has_own_names(named):
        return f"{named.name} {zlib.crc32(named.full_name.encode() + named.file.serialized_pb):08x} of a text"
    return str(named.full_name)
