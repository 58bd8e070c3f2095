"""Seeded random schemas, each as Google's message class and as our registry."""

import functools
import random

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from protoloupe.schema.registry import Registry

Field = descriptor_pb2.FieldDescriptorProto
KEY_TYPES = [3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 18]


def random_schema(seed):
    choose = random.Random(seed)
    is_proto3 = seed % 2
    file = descriptor_pb2.FileDescriptorProto(name="r.proto", package="r", syntax=f"proto{2 + is_proto3}")
    file.enum_type.add(name="E", value=[{"name": f"V{abs(n)}", "number": n} for n in (0, 2, 300, -1)])

    def typed(field, kinds):
        field.type = choose.choice(kinds)
        if field.type in (Field.TYPE_MESSAGE, Field.TYPE_GROUP, Field.TYPE_ENUM):
            field.type_name = ".r.E" if field.type == Field.TYPE_ENUM else f".r.M{choose.randrange(3)}"

    kinds = [*range(1, 10), *range(11, 19), 11, 11, 11, 14]
    for at in range(3):
        message = file.message_type.add(name=f"M{at}", oneof_decl=[{"name": "pick"}])
        for position, number in enumerate(choose.sample([*range(1, 13), 200, 5000], 7)):
            field = message.field.add(name=f"f{number}", number=number, label=Field.LABEL_OPTIONAL)
            typed(field, kinds if is_proto3 else [*kinds, Field.TYPE_GROUP])
            if position < 3:
                field.oneof_index = 0
            elif choose.random() < 0.6:
                field.label = Field.LABEL_REPEATED
                if choose.random() < 0.5:
                    entry = message.nested_type.add(name=f"F{number}Entry", options={"map_entry": True})
                    typed(entry.field.add(name="key", number=1, label=1), KEY_TYPES)
                    typed(entry.field.add(name="value", number=2, label=1), kinds)
                    field.type, field.type_name = Field.TYPE_MESSAGE, f".r.M{at}.{entry.name}"
    return file


@functools.cache
def built(seed, folder):
    file, pool = random_schema(seed), descriptor_pool.DescriptorPool()
    pool.Add(file)
    path = folder / f"{seed}.binpb"
    path.write_bytes(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("r.M0")), Registry.load([path])
