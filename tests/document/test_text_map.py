"""From paths to places in a text and back."""

import pytest

from protoloupe.containers.protocols import Context
from protoloupe.document.text_map import TextMap
from protoloupe.notation.names.completion import completions
from protoloupe.schema.registry import Registry
from protoloupe.tree.field_path import FieldPath
from tests.support import KITCHEN_PROTOS

TEXT = """id: 1
tags: ["a", "b"] tags: "c"
counts { value: 7 key: 'x' }
child <
  id: 2
  99 { 1: 5 1: 6 }
>
"""
JSON = '{"id": 1, "tags": ["a", "b"],\n "counts": {"x": 7}, "child": {"displayName": "n"}}'


@pytest.fixture(scope="module")
def registry():
    return Registry.load([KITCHEN_PROTOS])


def context(registry, name="kitchen.Three"):
    return Context(registry, registry.find_message(name))


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        (TEXT, "tags[1]", '"b"'),
        (TEXT, "tags[2]", 'tags: "c"'),
        (TEXT, 'counts["x"]', "counts { value: 7 key: 'x' }"),
        (TEXT, "child.id", "id: 2"),
        (TEXT, "child.99.1[1]", "1: 6"),
        (JSON, "tags[1]", '"b"'),
        (JSON, 'counts["x"]', '"x": 7'),
        (JSON, "child.display_name", '"displayName": "n"'),
    ],
)
def test_a_path_and_its_place_lead_to_each_other(registry, text, path, expected):
    places = TextMap(text, "json" if text is JSON else "text", context(registry))
    entry = places.entry_of(FieldPath.parse(path))
    assert text[entry.start : entry.end] == expected
    assert str(places.path_at(entry.start)) == path


@pytest.mark.parametrize(
    ("notation", "before", "offered"),
    [
        ("text", "", "message_type "),
        ("text", 'name: "{" # {\nmessage_type { field { } ', "nested_type "),
        ("text", "message_type [{}, { field < label: ", "LABEL_REPEATED"),
        ("text", "# a note:\n", "package: "),
        ("text", "options { java_multiple_files: ", "true"),
        ("text", 'name: "a ', None),
        ("text", "# ", None),
        ("json", '{"messageType": [{"', 'nestedType": '),
        ("json", '{"messageType": [{"field": [{"label": ', '"LABEL_REPEATED"'),
        ("json", '{"name": "', None),
    ],
)
def test_completion_knows_where_it_is(registry, notation, before, offered):
    found = completions(before, notation, context(registry, "google.protobuf.FileDescriptorProto"))
    assert offered in [each.text for each in found] if offered else not found
