"""Documents of the kitchen types, odd but valid encodings of them, and Google's reading to compare with."""

import functools

from google.protobuf import message_factory
from hypothesis import strategies as st

from protoloupe.document.document import Document, Options
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from tests.support import KITCHEN_PROTOS, oracle_pool

TYPES = ("kitchen.Two", "kitchen.Three", "kitchen.Edition")


@functools.cache
def registry(folder=KITCHEN_PROTOS):
    return Registry.load([folder])


def document(data, type_name=None, layers=(), folder=KITCHEN_PROTOS):
    data = bytes.fromhex(data) if isinstance(data, str) else data
    return Document(Rope(data), Options(registry(folder), type_name, raw=type_name is None, layers=layers))


def saved(document):
    return document.to_rope().read()


def varint(value, padding=0):
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    groups = (groups + [0] * padding)[:10]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


def delimited(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def canonical(message):
    """Comparable bytes of what the schema knows."""
    copy = type(message)()
    copy.CopyFrom(message)
    copy.DiscardUnknownFields()
    return copy.SerializePartialToString(deterministic=True)


def rebuilt(node, message):
    """Fill a message of Google's with the effective values of the tree."""
    message.SetInParent()
    for field in node.layout.declared:
        child = node.child(field)
        if not child.is_present:
            continue
        if isinstance(child, MapNode):
            for value in child.elements:
                if isinstance(value, MessageNode):
                    rebuilt(value, slot(message, field)[value.place.key])
                else:
                    slot(message, field)[value.place.key] = value.value
        elif isinstance(child, ListNode):
            for element in child.elements:
                if field.scalar:
                    slot(message, field).append(element.value)
                else:
                    rebuilt(element, slot(message, field).add())
        elif field.scalar:
            assign(message, field, child.payload.read() if isinstance(child, MessageNode) else child.value)
        else:
            rebuilt(child, slot(message, field))
    return message


def oracle_field(message, field):
    descriptor = message.DESCRIPTOR
    return descriptor.fields_by_number.get(field.number) or descriptor.file.pool.FindExtensionByNumber(
        descriptor, field.number
    )


def slot(message, field):
    found = oracle_field(message, field)
    return message.Extensions[found] if found.is_extension else getattr(message, found.name)


def assign(message, field, value):
    found = oracle_field(message, field)
    if found.is_extension:
        message.Extensions[found] = value
    else:
        setattr(message, found.name, value)


def oracle_type(name, folder=KITCHEN_PROTOS):
    pool = oracle_pool(folder)
    message_factory.GetMessageClassesForFiles([pool.FindMessageTypeByName(name).file.name], pool)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


_PADDING = st.sampled_from([0, 0, 0, 0, 1, 2])
_NUMBERS = st.sampled_from([0, 1, 2, 3, 7, 300, 2**31, 2**32 + 1, 2**63, 2**64 - 1])
_WIRE_TYPES = {1: 1, 2: 5, 6: 1, 7: 5, 9: 2, 10: 3, 11: 2, 12: 2, 15: 5, 16: 1}


@st.composite
def _number(draw, wire_type):
    if wire_type == 0:
        return varint(draw(_NUMBERS), draw(_PADDING))
    tail = draw(st.sampled_from([b"\0\0", b"\x80\x3f", b"\0\x80", b"\x49\x40"]))
    return bytes(2 if wire_type == 5 else 6) + tail


@st.composite
def encodings(draw, descriptor, depth=2):
    """Valid bytes with repeats, padding, unknown fields, wrong wire types, and lists packed or not."""
    known = [*descriptor.fields, *descriptor.file.pool.FindAllExtensions(descriptor)] if descriptor else []
    known = [field for field in known if not field.message_type or "google" not in field.message_type.full_name]
    favourites = draw(st.lists(st.sampled_from(known), min_size=1, max_size=4)) if known else []
    favourites += [rival for field in favourites if field.containing_oneof for rival in field.containing_oneof.fields]
    data = b""
    for _ in range(draw(st.integers(0, 6 if depth == 2 else 3))):
        field = draw(st.sampled_from(favourites)) if favourites and draw(st.integers(0, 9)) else None
        number = field.number if field else draw(st.sampled_from([13, 19_999, 2**28]))
        wire_type = natural = _WIRE_TYPES.get(field.type, 0) if field else draw(st.sampled_from([0, 1, 2, 3, 5]))
        if field and not draw(st.integers(0, 11)):
            wire_type = draw(st.sampled_from([0, 1, 5]))
        elif field and field.is_repeated and natural in (0, 1, 5) and draw(st.booleans()):
            wire_type = 2
        if wire_type in (0, 1, 5):
            payload = draw(_number(wire_type))
        elif natural in (0, 1, 5):
            payload = b"".join(draw(st.lists(_number(natural), max_size=4)))
        elif wire_type == 3 or (field and field.message_type):
            payload = draw(encodings(field.message_type if field else None, depth - 1)) if depth else b""
        else:
            payload = draw(st.sampled_from(["", "a", "b", "中", "x" * 126])).encode()
        tag_padding = draw(_PADDING) if number < 2**20 else 0
        data += varint(number << 3 | wire_type, tag_padding)
        data += varint(len(payload), draw(_PADDING)) + payload if wire_type == 2 else payload
        data += varint(number << 3 | 4, draw(_PADDING) if number < 2**20 else 0) if wire_type == 3 else b""
    return data


@st.composite
def typed_encodings(draw):
    name = draw(st.sampled_from(TYPES))
    return name, draw(encodings(oracle_pool().FindMessageTypeByName(name)))


def every_node(top, wire_order=False):
    pending = list(top.rows(wire_order))
    while pending:
        node = pending.pop()
        yield node
        pending += node.rows(wire_order)
