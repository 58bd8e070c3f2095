"""A bulk edit of any schema and encoding, against the same edit of each of Google's messages."""

import random

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.wildcards.changing import delete_values, set_values
from protoloupe.bulk import walking
from protoloupe.document.document import Document, Options
from protoloupe.storage.rope import Rope
from protoloupe.tree.scalar_text import format_key
from tests.kitchen import canonical, encodings, saved, varint
from tests.random_schemas import built

VALUES = {
    Field.CPPTYPE_INT32: [0, -1, 300, 2**31 - 1],
    Field.CPPTYPE_INT64: [0, -(2**63), 1],
    Field.CPPTYPE_UINT32: [0, 1, 2**32 - 1],
    Field.CPPTYPE_UINT64: [0, 300, 2**64 - 1],
    Field.CPPTYPE_FLOAT: [0.0, -0.0, 1.5],
    Field.CPPTYPE_DOUBLE: [0.0, -0.0, 0.1],
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_ENUM: [0, 2, -1],
    Field.CPPTYPE_STRING: ["", "a", "中" * 50],
}
ALL = object()


def is_map(field):
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def element_of(field):
    return field.message_type.fields[1] if is_map(field) else field


def random_steps(chance, message, is_delete):
    """Pairs of a field and which of its elements. They mostly follow what the message has."""
    steps = []
    while True:
        fields = message.DESCRIPTOR.fields
        field = chance.choice([field for field, _ in message.ListFields()] * 4 + list(fields))
        which = ALL if field.is_repeated else None
        if is_map(field) and chance.random() < 0.5:
            which = chance.choice([*getattr(message, field.name), *VALUES[field.message_type.fields[0].cpp_type][:2]])
        steps.append((field, which))
        if not element_of(field).message_type or (is_delete and chance.random() < 0.4) or len(steps) > 3:
            return steps
        held = getattr(message, field.name)
        inner = list(held.values()) if is_map(field) else held if field.is_repeated else [held]
        message = chance.choice(inner) if inner else GetMessageClass(element_of(field).message_type)()


def spelled(steps):
    subscripts = ("" if which is None else "[*]" if which is ALL else f"[{format_key(which)}]" for _, which in steps)
    return ".".join(field.name + subscript for (field, _), subscript in zip(steps, subscripts, strict=True))


def edit(message, steps, value):
    """None deletes. A value makes what is missing on its way, but only after the last wildcard."""
    (field, which), *rest = steps
    held, creates = getattr(message, field.name), value is not None and all(each is not ALL for _, each in rest)
    places = [which] if which is not ALL else list(held) if is_map(field) else range(len(held))
    if rest and which is None:
        if creates or message.HasField(field.name):
            edit(held, rest, value)
    elif rest:
        for place in places:
            if which is ALL or creates or place in held:
                edit(held[place], rest, value)
    elif value is None and which in (None, ALL):
        if not field.containing_oneof or message.HasField(field.name):  # upb would set `held`, and so clear its rival
            message.ClearField(field.name)
    elif value is None:
        if which in held:
            del held[which]
    elif which is None:
        setattr(message, field.name, value)
    else:
        for place in places:
            held[place] = value


def random_value(chance, field):
    """As Google takes it, and as `set` does."""
    value = chance.choice(VALUES[field.cpp_type])
    if field.type == Field.TYPE_BYTES:
        return value.encode(), "0x" + value.encode().hex() if value else ""
    return value, str(value).lower()


@settings(max_examples=settings().max_examples // 5)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_the_runtime_reads_what_its_own_edits_give(tmp_path_factory, data, seed):
    message_class, registry = built(seed % 40, tmp_path_factory.getbasetemp())
    chance, options = random.Random(seed), Options(registry, "r.M0", layers=("delimited",))
    pieces = data.draw(st.lists(encodings(message_class.DESCRIPTOR), min_size=2, max_size=3))
    whole = b"".join(pieces)
    records = [b"", *pieces, b"".join(reversed(pieces)) * 2, canonical(message_class.FromString(whole)), whole, whole]
    for is_delete in [False, False, True] * 2:
        models = list(map(message_class.FromString, records))
        steps = random_steps(chance, models[-2], is_delete)
        last = element_of(steps[-1][0])
        value, text = (None, None) if is_delete or last.message_type else random_value(chance, last)
        doc, path = Document(Rope(b"".join(varint(len(each)) + each for each in records)), options), spelled(steps)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(walking, "FEW", 0)
            if value is None:
                delete_values(doc, [f"[:-1].{path}"], None)
            else:
                set_values(doc, [(f"[:-1].{path}", text)], None)
        for model in models[:-1]:
            edit(model, steps, value)
        found = [each.payload.read() for each in Document(Rope(saved(doc)), options).root.elements]
        assert [canonical(message_class.FromString(each)) for each in found] == list(map(canonical, models)), (
            path,
            text,
        )
        assert found[-1] == records[-1]
