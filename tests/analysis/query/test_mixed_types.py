"""A stream whose records have several types is one table."""

import json

import pytest
from google.protobuf import json_format, message_factory

from protoloupe.analysis.wildcards.changing import set_values
from protoloupe.errors import PathError
from protoloupe.schema.registry import Registry
from tests.containers.sources.recordings import har, har_entry, opened, rows

PROTOBUF = "google.protobuf."


def stream(*records):
    """Each is the name of a type, and a message as JSON; or None and bytes."""
    entries = []
    for name, content in records:
        if name:
            kind = message_factory.GetMessageClass(Registry().lookup(PROTOBUF + name))
            content = json_format.Parse(json.dumps(content), kind()).SerializeToString()
        content_type = f"application/x-protobuf; proto={PROTOBUF}{name}"
        entries.append(har_entry(content_type, content, b"", status=204, spelling="base64"))
    return opened(har(*entries), typed=False)


def test_fields_that_agree_share_a_column_and_others_are_null():
    document = stream(
        *[
            ("Type", {"name": "t", "options": [{"name": "a"}, {"name": "b"}], "oneofs": ["o"]}),
            ("Method", {"name": "m", "options": [{"name": "c"}], "requestStreaming": True}),
            (None, b"\x0a\x01x"),
            ("Field", {"name": "f", "number": 7, "options": [{"name": "d", "value": {}}]}),
            ("Type", {"sourceContext": {"fileName": "s"}}),
        ]
        * 3
    )
    found = rows(
        document, "name, [o.name FOR o IN options], oneofs, request_streaming, number, source_context.file_name"
    )
    assert found == 3 * [
        ("t", ["a", "b"], ["o"], None, None, None),
        ("m", ["c"], None, True, None, None),
        (None, None, None, None, None, None),
        ("f", ["d"], None, None, 7, None),
        ("", [], [], None, None, "s"),
    ]
    assert len(rows(document, "*")) == 15


def test_fields_that_differ_in_type_get_a_number():
    document = stream(*[("StringValue", "s")] * 2, ("Int32Value", 4))
    assert rows(document, "value, value_1") == [("s", None), ("s", None), (None, 4)]


@pytest.mark.parametrize("copies", [1, 40])
def test_a_wildcard_passes_over_the_records_that_lack_its_field(copies):
    document = stream(*[("Duration", "1s"), ("Duration", "2s"), ("Option", {"name": "a"})] * copies)
    set_values(document, [("[*].name", "b"), ("[*].seconds", "3")], None)
    set_values(document, [('[name="b"].name', "c")], None)
    assert rows(document, "seconds, name") == copies * [(3, None), (3, None), (None, "c")]
    with pytest.raises(PathError, match="has no field nane"):
        set_values(document, [("[*].nane", "b")], None)
