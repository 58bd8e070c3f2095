"""Every column of a query, against Google's reading of the same bytes."""

import functools
import random

import pyarrow
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.query.records import Projection, Records
from protoloupe.analysis.query.sql_text import mentions_in
from protoloupe.document.document import Document, Options
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.kitchen import encodings, varint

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


def assert_element(ours, theirs, field):
    if field.enum_type:
        named = field.enum_type.values_by_number.get(theirs)
        assert ours == (named.name if named else str(theirs))
    elif not field.message_type:
        assert repr(ours) == repr(theirs)
    elif isinstance(ours, bytes):
        assert type(theirs).FromString(ours) == theirs
    else:
        assert_message(ours, theirs)


def assert_message(ours, theirs):
    for name, value in ours.items():
        field, expected = theirs.DESCRIPTOR.fields_by_name[name], getattr(theirs, name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            assert sorted(key for key, _ in value) == sorted(expected)
            for key, each in value:
                assert_element(each, expected[key], field.message_type.fields[1])
        elif field.is_repeated:
            for pair in zip(value, expected, strict=True):
                assert_element(*pair, field)
        elif field.has_presence and not theirs.HasField(name):
            assert value is None
        else:
            assert_element(value, expected, field)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(data=st.data(), seed=st.integers(0, 39))
def test_columns_hold_what_the_runtime_reads(tmp_path_factory, data, seed):
    message_class, registry = built(seed, tmp_path_factory.getbasetemp())
    pieces = data.draw(st.lists(encodings(message_class.DESCRIPTOR), min_size=2, max_size=4))
    records = [*pieces, b"".join(pieces), b"".join(reversed(pieces)) * 2]
    stream = Rope(b"".join(varint(len(each)) + each for each in records))
    root = Document(stream, Options(registry, "r.M0", layers=("delimited",))).snapshot.root
    names = [field.name for field in message_class.DESCRIPTOR.fields]
    for columns, wanted in [("*", names), *[(name, [name]) for name in names[seed % 3 :: 3]]]:
        projection = Projection(Records(root), mentions_in(f"SELECT {columns} FROM records"))
        batches = list(map(pyarrow.record_batch, projection.arrays()))
        for batch in batches:
            batch.validate(full=True)
        rows = [row for batch in batches for row in batch.to_pylist()]
        assert [row.pop("_index") for row in rows] == list(range(len(records)))
        for row, record in zip(rows, records, strict=True):
            assert list(row) == wanted
            assert_message(row, message_class.FromString(record))
