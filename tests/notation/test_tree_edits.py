"""Random edits by path, saved as text or JSON, and read back by Google's parsers."""

import re
from contextlib import suppress
from random import Random

import pytest
from google.protobuf import json_format, text_format
from hypothesis import given
from hypothesis import strategies as st

import protoloupe
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError, FormatError, PathError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.notation.samples import change, fields_of, google_writes, json_value, meaning
from tests.support import oracle_class, oracle_pool

WELL_KNOWN = ["ListValue", "Struct", "Value", "Any", "Duration", "StringValue", "Int64Value", "BoolValue"]
TYPES = [f"google.protobuf.{name}" for name in WELL_KNOWN] + ["kitchen.Two", "kitchen.Three", "kitchen.Edition"]


@pytest.fixture(scope="module")
def registry(pytestconfig):
    return Registry.load([pytestconfig.rootpath / "tests/protos"])


def sample(name, random):
    message = oracle_class(name)()
    if name.endswith(".ListValue"):
        message.extend([json_value(random, 2) for _ in range(random.randrange(4))])
    elif name.endswith(".Value"):
        json_format.ParseDict(json_value(random, 2), message)
    else:
        for _ in range(random.choice([0, 2, 12])):
            change(message, random)
    return message


def random_path(document, random):
    """From the top, through fields that are there and fields that are not, to a scalar or sometimes short of one."""
    path, descriptor = "", document.message_type
    while descriptor and not (path and random.random() < 0.1):
        holder = document.node(path, creating=True)
        fields = list(descriptor.fields)
        if descriptor.extension_ranges:
            fields = fields_of(oracle_class(descriptor.full_name))
        present = [field for field in fields if holder.is_present and field.number in holder.tags_by_number]
        field = random.choice(present if present and random.random() < 0.6 else fields)
        path += "." * bool(path) + (f"({field.full_name})" if field.is_extension else field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, field = field.message_type.fields
            keys = {key.TYPE_STRING: ['"a"', '""', '"é中😀"'], key.TYPE_BOOL: ["true", "false"]}
            path += f"[{random.choice(keys.get(key.type, '012'))}]"
        elif field.is_repeated:
            path += f"[{random.choice('++01')}]"
        descriptor = getattr(document.node(path, creating=True), "descriptor", None)
    return path


def edit(document, random):
    with suppress(EditError, PathError, FormatError):
        path = random_path(document, random)
        if random.random() < 0.25:
            document.delete(path)
        else:
            document.set(path, random.choice(["0", "1", "1", "2", "", "true"]))


@pytest.mark.parametrize("notation", ["text", "json"])
@given(seed=st.integers())
def test_google_reads_the_saved_text_as_the_document(registry, notation, seed):
    random = Random(seed)
    name = random.choice(TYPES)
    text = google_writes(sample(name, random), notation, random)
    if notation == "text" and random.random() < 0.3 and "[type." not in text:  # so that fields are given twice
        text += "\n" + google_writes(sample(name, random), notation, random)
    document = Document(Rope(text.encode()), Options(registry, name, layers=[notation]))
    for _ in range(random.choice([1, 3, 10])):
        edit(document, random)
    wanted = oracle_class(name).FromString(document.root.payload.read())
    try:
        saved = document.to_rope().read().decode()
    except FormatError as error:
        assert re.search("an Any of the unknown type|type of this Any|null Value whose number", str(error))
        return
    parse = text_format.Merge if notation == "text" else json_format.Parse
    found = parse(saved, oracle_class(name)(), descriptor_pool=oracle_pool())
    if notation == "json":  # which has only null for a Value of no kind
        wanted = parse(google_writes(wanted, notation, random), oracle_class(name)(), descriptor_pool=oracle_pool())
    assert meaning(found) == meaning(wanted)


def test_a_new_element_of_a_list_value_has_its_name():
    document = protoloupe.from_bytes(b"values { number_value: 1 }\n", type="google.protobuf.ListValue")
    document.set("values[+].number_value", 2)
    assert document.to_bytes() == b"values { number_value: 1 }\nvalues { number_value: 2.0 }\n"


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_an_edited_or_new_record_of_json_lines_has_a_line_of_its_own(end):
    text = f"{{}}{end or chr(10)}{{}}{end}"
    document = protoloupe.from_bytes(text.encode(), type="google.protobuf.Struct", container="jsonl")
    document.set('[1].fields["a"].list_value.values[+].number_value', 1)
    document.set('[+].fields["b"].bool_value', "true")
    lines = document.to_bytes().decode().splitlines()
    read = [json_format.Parse(line, oracle_class("google.protobuf.Struct")()) for line in lines]
    assert [json_format.MessageToDict(each) for each in read] == [{}, {"a": [1]}, {"b": True}]
