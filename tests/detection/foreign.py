"""Valid messages of random schemas, written by Google's runtime. No bundled type should be given to them.

`python -m tests.detection.foreign [COUNT] [FIRST_SEED]` lists those that get one.
"""

import sys
from random import Random

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protoloupe.containers.protocols import Context
from protoloupe.detection.identify import identify
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

# How often each kind of field is drawn: as in hand-written schemas, or all alike.
_USUAL = {"string": 30, "message": 24, "int32": 10, "int64": 9, "bool": 7, "enum": 7, "bytes": 3, "double": 3}
_USUAL |= {"float": 2, "uint32": 2, "uint64": 2, "sint32": 0.3, "sint64": 0.3, "fixed32": 0.3, "fixed64": 0.5}
_MIXES = (_USUAL, _USUAL, dict.fromkeys(_USUAL, 1) | {"message": 3}, {"string": 3, "int32": 3, "message": 3, "bool": 1})
_WORDS = ("alpha", "order", "user", "Berlin", "id", "name", "item_3", "OK", "en-US", "v1.2", "/api/list", "pending")


def foreign_message(seed):
    random = Random(seed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(_schema(random))
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("M0"))()
    while not message.ByteSize():
        _fill(message, random, random.choice([0.6, 0.85, 1.0]))
    return message.SerializeToString(deterministic=True)


def _schema(random):
    file = FileDescriptorProto(name="foreign.proto", syntax=random.choice(["proto2", "proto3", "proto3"]))
    values = file.enum_type.add(name="E").value
    for number in range(random.randint(2, 7)):
        values.add(name=f"V{number}", number=number)
    mix, count = random.choice(_MIXES), random.randint(1, 6)
    most_fields, steps = random.choice([3, 5, 8, 14]), random.choice([[1], [1], [1, 1, 1, 1, 2, 3], [1, 1, 2, 5, 10]])
    for index in range(count):
        message, number = file.message_type.add(name=f"M{index}"), 0
        for kind in random.choices(list(mix), list(mix.values()), k=random.randint(1, most_fields)):
            number += random.choice(steps)
            kind = "string" if kind == "message" and index == count - 1 else kind
            field = message.field.add(name=f"f{number}", number=number, type=f"TYPE_{kind.upper()}")
            is_list = random.random() < (0.45 if kind == "message" else 0.12)
            field.label = Field.LABEL_REPEATED if is_list else Field.LABEL_OPTIONAL
            if kind in ("message", "enum"):
                field.type_name = ".E" if kind == "enum" else f".M{random.randint(index + 1, count - 1)}"
    return file


def _fill(message, random, share, depth=0):
    for field in message.DESCRIPTOR.fields:
        if random.random() > share or (field.message_type and depth > 3):
            continue
        count = random.randint(1, 3 if depth else random.choice([3, 12]))
        if field.message_type:
            held = getattr(message, field.name)
            for inner in [held.add() for _ in range(count)] if field.is_repeated else [held]:
                _fill(inner, random, share, depth + 1)
        elif field.is_repeated:
            getattr(message, field.name).extend(_value(field, random) for _ in range(count))
        else:
            setattr(message, field.name, _value(field, random))


def _value(field, random):
    match field.cpp_type:
        case Field.CPPTYPE_STRING if field.type == Field.TYPE_BYTES:
            return random.randbytes(random.choice([4, 8, 16, 32, random.randint(1, 60)]))
        case Field.CPPTYPE_STRING:
            return " ".join(random.choices(_WORDS, k=random.choice([1, 1, 1, 2, 5])))
        case Field.CPPTYPE_BOOL:
            return random.random() < 0.7
        case Field.CPPTYPE_ENUM:
            return random.choice(field.enum_type.values).number
        case Field.CPPTYPE_FLOAT | Field.CPPTYPE_DOUBLE:
            return random.uniform(-100, 100)
    is_wide = field.cpp_type in (Field.CPPTYPE_INT64, Field.CPPTYPE_UINT64)
    return random.getrandbits(random.choice([2, 4, 7, 10, 17, 41 if is_wide else 30]))


def mistaken(seeds):
    """The seed and the best candidate of each message that gets a type."""
    context = Context(Registry())
    found = ((seed, identify(Rope(foreign_message(seed)), context)) for seed in seeds)
    return [(seed, detection.candidates[0]) for seed, detection in found if detection.message_type]


if __name__ == "__main__":
    total, first = (int(word) for word in [*sys.argv[1:], *("1500", "0")[len(sys.argv) - 1 :]])
    wrong = mistaken(range(first, first + total))
    for seed, best in wrong:
        print(f"{seed}: {best.descriptor.full_name}, {best.evidence}")
    print(f"{len(wrong)} of {total} got a type")
    sys.exit(300 * len(wrong) > total)
