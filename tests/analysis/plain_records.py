"""Lists of records for comparing the kernels' results with the tree's: mostly plain ones, and some that are odd."""

import random
import struct

from hypothesis import strategies as st

from tests.kitchen import TYPES, delimited, document, encodings, varint
from tests.support import oracle_pool

_TEXTS = [
    *("", "a", "A b", "12", "a,b", 'say "a"', "=1", " +1", "\u3000＝", "[a]", " ", "0xab", "\tb", "a\r\n", "\\"),
    *("Éa", "中", "\u2028", "\x00a", "\x85", "😀", "a" * 300, "a" * 5000),
]
_NUMBERS = [0, 0, 1, 1, 2, 3, 7, 300, 2**31, 2**32, 2**32 + 1, 2**63, 2**64 - 1]
_FLOATS = [0.0, -0.0, 1.0, 7.0, 0.1, -2.5e-7, 3e38, float("inf"), float("nan")]
_WIRE_TYPES = {1: 1, 2: 5, 6: 1, 7: 5, 9: 2, 10: 3, 11: 2, 12: 2, 15: 5, 16: 1}


def _payload(chance, field, depth):
    wire_type = _WIRE_TYPES.get(field.type, 0)
    if field.message_type:
        return message(chance, field.message_type, depth - 1)
    if wire_type == 0:
        number = chance.choice(field.enum_type.values).number if field.enum_type and chance.random() < 0.9 else None
        return varint(chance.choice(_NUMBERS) if number is None else number % 2**64, chance.choice([0, 0, 0, 1]))
    if wire_type == 2:
        return chance.choice(_TEXTS).encode() + b"\xff" * (chance.random() < 0.03)
    return struct.pack("<d" if wire_type == 1 else "<f", chance.choice(_FLOATS))


def _field(chance, field, depth):
    wire_type = _WIRE_TYPES.get(field.type, 0)
    payloads = [_payload(chance, field, depth) for _ in range(chance.randint(1, 3) if field.is_repeated else 1)]
    if wire_type == 2:
        return b"".join(delimited(field.number, each) for each in payloads)
    if field.is_repeated and wire_type != 3 and chance.random() < 0.7:
        return delimited(field.number, b"".join(payloads))
    end = varint(field.number << 3 | 4) if wire_type == 3 else b""
    return b"".join(varint(field.number << 3 | wire_type) + each + end for each in payloads)


def message(chance, descriptor, depth=2):
    """Each field at most once, in any order."""
    fields = [*descriptor.fields, *descriptor.file.pool.FindAllExtensions(descriptor)]
    if not descriptor.GetOptions().map_entry:
        fields = [field for field in fields if depth > 0 or not field.message_type]
        fields = chance.sample(fields, chance.randint(0, min(len(fields), 4)))
    return b"".join(_field(chance, field, depth) for field in fields)


@st.composite
def records(draw, count=30):
    """A type's name, and the bytes of some records of it."""
    name = draw(st.sampled_from(TYPES))
    descriptor, chance = oracle_pool().FindMessageTypeByName(name), random.Random(draw(st.integers(0, 2**32)))
    found = [message(chance, descriptor) for _ in range(draw(st.sampled_from([1, 2, count, count, count])))]
    for odd in draw(st.lists(encodings(descriptor) | st.binary(max_size=4), max_size=3)):
        found.insert(chance.randint(0, len(found)), odd)
    return name, found


def list_of(name, payloads, is_stream, cut=0):
    """As a stream or, for the type that has one, as a repeated field; perhaps with its end cut off."""
    if name == "kitchen.Three" and not is_stream:
        number = oracle_pool().FindFieldByName("kitchen.Three.children").number
        data = b"".join(delimited(number, each) for each in payloads)
        return document(data[: len(data) - cut], name).node("children")
    data = b"".join(varint(len(each)) + each for each in payloads)
    return document(data[: len(data) - cut], name, ("delimited",)).root
