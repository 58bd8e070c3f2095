"""Every column of a query, against Google's reading of the same bytes."""

import pyarrow
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.query.records import Projection, Records
from protoloupe.analysis.query.sql_text import mentions_in
from protoloupe.document.document import Document, Options
from protoloupe.storage.rope import Rope
from tests.kitchen import encodings, varint
from tests.random_schemas import built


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


@settings(max_examples=settings().max_examples // 5)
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
