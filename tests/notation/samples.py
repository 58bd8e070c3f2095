"""Random messages and edits made with Google's runtime, and short ways to call the notations."""

import functools
import math
import struct

from google.protobuf import json_format, message_factory, text_format
from google.protobuf.descriptor import FieldDescriptor as Type

from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.notation import write_message
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.support import oracle_class, oracle_pool

TYPES = ("Two", "Three", "Edition")
WORDS = ["", "a", "é中😀", 'q"q', "it's", "back\\slash", "#{[<,;", "two\nlines\r\t", "\0\x7f\x85", "null", "12"]
FLOATS = [0.0, -0.0, 1.0, -2.5, 0.1, 1e-5, 3.4028234663852886e38, 1e-45, 16777216.0, math.inf, -math.inf]


@functools.cache
def context(name=None):
    return Context(Registry(), name and oracle_pool().FindMessageTypeByName(f"kitchen.{name}"))


def kitchen(name):
    return oracle_class(f"kitchen.{name}")


def write(data, name, notation, **options):
    return "".join(write_message(Rope(data), context(name), notation, **options))


def unwrap(text, name, notation):
    return registry.find(notation)[0].unwrap(Rope(text if isinstance(text, bytes) else text.encode()), context(name))


def google_reads(text, name, notation):
    parse = text_format.Parse if notation == "text" else json_format.Parse
    return parse(text, kitchen(name)(), descriptor_pool=oracle_pool())


def google_writes(message, notation, random):
    """In one of the styles that Google's library offers."""

    def flags(*names):
        return {"descriptor_pool": oracle_pool(), **{name: random.random() < 0.5 for name in names}}

    if notation == "text":
        options = flags("as_utf8", "as_one_line", "use_short_repeated_primitives", "pointy_brackets", "force_colon")
        return text_format.MessageToString(message, **options)
    options = flags("preserving_proto_field_name", "use_integers_for_enums", "ensure_ascii", "sort_keys")
    text = json_format.MessageToJson(message, indent=random.choice([None, 0, 2, 4]), **options)
    return text.replace("3.4028235e+38", "3.4028234663852886e+38")  # which it writes, but does not read


def meaning(message):
    """Comparable, with each Any opened."""
    return text_format.MessageToString(message, descriptor_pool=oracle_pool(), print_unknown_fields=True)


def scalar(field, random):
    if field.enum_type:
        return random.choice(field.enum_type.values).number
    if field.type == Type.TYPE_BYTES:
        return random.randbytes(random.randrange(5))
    if field.cpp_type == Type.CPPTYPE_STRING:
        return random.choice(WORDS)
    if field.cpp_type == Type.CPPTYPE_BOOL:
        return random.random() < 0.5
    if field.cpp_type in (Type.CPPTYPE_FLOAT, Type.CPPTYPE_DOUBLE):
        return random.choice([*FLOATS, struct.unpack("f", struct.pack("f", random.uniform(-9, 9)))[0]])
    bits = 64 if field.cpp_type in (Type.CPPTYPE_INT64, Type.CPPTYPE_UINT64) else 32
    low = 0 if field.cpp_type in (Type.CPPTYPE_UINT32, Type.CPPTYPE_UINT64) else -(1 << bits - 1)
    return random.choice([0, 1, 2, 300, low, low + (1 << bits) - 1, low + random.getrandbits(bits)])


def json_value(random, depth):
    kinds = [None, True, 1.5, -3, "x", "1"]
    if depth and random.random() < 0.5:
        values = [json_value(random, depth - 1) for _ in range(random.randrange(3))]
        return random.choice([values, dict(zip(WORDS, values, strict=False))])
    return random.choice(kinds)


def fields_of(message):
    return [*message.DESCRIPTOR.fields, *oracle_pool().FindAllExtensions(message.DESCRIPTOR)]


def change(message, random, depth=3):
    """Make one random change, at any depth."""
    name = message.DESCRIPTOR.name
    message.SetInParent()
    if name == "Any":
        if message.type_url and random.random() < 0.7:
            inner = message_factory.GetMessageClass(oracle_pool().FindMessageTypeByName(message.TypeName()))()
            message.Unpack(inner)
        else:
            inner = oracle_class(random.choice(["kitchen.Two", "google.protobuf.Duration", "google.protobuf.Struct"]))()
        change(inner, random, depth - 1)
        message.Pack(inner)
    elif name in ("Timestamp", "Duration"):
        message.seconds, message.nanos = random.randrange(1 << 33), random.choice([0, 5000000, 123456789])
    elif name == "Struct":
        key = random.choice(WORDS[:3])
        message.fields.pop(key, None)
        if random.random() < 0.8:
            message.update({key: json_value(random, 2)})
    elif name == "Strict":
        message.key, message.note = random.randrange(3), random.choice(WORDS)
    else:
        present = [field for field, _ in message.ListFields()]
        field = random.choice(present if present and random.random() < 0.5 else fields_of(message))
        if depth > 0 or not field.message_type:
            _change_field(message, field, random, depth)


def _change_field(message, field, random, depth):
    value = message.Extensions[field] if field.is_extension else getattr(message, field.name)
    if random.random() < 0.1:
        message.ClearExtension(field) if field.is_extension else message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        key_field, value_field = field.message_type.fields
        key = random.choice(sorted(value)) if value and random.random() < 0.5 else scalar(key_field, random)
        if key in value and random.random() < 0.4:
            del value[key]
        elif value_field.message_type:
            change(value[key], random, depth - 1)
        else:
            value[key] = scalar(value_field, random)
    elif field.is_repeated:
        _change_list(value, field, random, depth)
    elif field.message_type:
        change(value, random, depth - 1)
    elif field.is_extension:
        message.Extensions[field] = scalar(field, random)
    else:
        setattr(message, field.name, scalar(field, random))


def _change_list(values, field, random, depth):
    action = random.choice(["add", "add", "set", "remove", "move"]) if values else "add"
    if action == "move":
        values.insert(random.randrange(len(values)), values.pop(random.randrange(len(values))))
    elif action == "remove":
        del values[random.randrange(len(values))]
    elif field.message_type:
        change(values.add() if action == "add" else random.choice(values), random, depth - 1)
    elif action == "set":
        values[random.randrange(len(values))] = scalar(field, random)
    else:
        for _ in range(random.randrange(1, 4)):
            values.insert(random.randrange(len(values) + 1), scalar(field, random))


def random_message(random):
    name = random.choice(TYPES)
    message = kitchen(name)()
    for _ in range(random.choice([0, 2, 10, 60])):
        change(message, random)
    return name, message
