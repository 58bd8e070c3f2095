import codecs
import io
import zipfile
from random import Random

import pytest
from google.protobuf import json_format, message_factory, text_format
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.errors import FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.notation.samples import TYPES, context, random_message
from tests.support import SHARED, corpus

LAYERS = {name: registry.find(name)[0] for name in ("text", "json", "jsonl")}


def best_layer(data):
    score, name = max((layer.score(Rope(data)), name) for name, layer in LAYERS.items())
    return name if score else None


@pytest.mark.parametrize(
    ("data", "layer"),
    [
        (b'ir_version: 4\nproducer_name: "x"\n', "text"),
        (b"\n# licence\n" * 500 + b"a { b: 1 }", "text"),
        (b'a: "x"\nb { c: 1\nd 2 }', "text"),
        (b'a { b: "' + b"x" * 100_000 + b'" }', "text"),
        (b"1: 150\n2 {\n  1: 0x01\n}\n", "text"),
        ("a: 1".encode("utf-16"), "text"),
        (b' {\n "a": {}\n}\n', "json"),
        (b'{"a": 1}\n\n', "json"),
        (codecs.BOM_UTF8 + b'{"a": 1}\r\n\r\n{"a": 2}', "jsonl"),
        (b'{"a": "' + b"x" * 100_000 + b'"}\n{}\n', "jsonl"),
        (b'{"a": 1}\r{"a": 2}\r', "jsonl"),
        (b'// why\n{"a": 1}\n{"a": 2}', "json"),
        (b'[\n{"a": 1}]', "json"),
        (b"\n\nid: 123456", None),  # also field 1 of a binary message
        (b"Note: this is only prose.", None),
        (b"12:34", None),
        (b"00000000: 0896 01", None),
        (b"CgP7_74", None),
        (b"# only a comment", "text"),
        (b"# A title\n\nAnd some prose.", None),
        (b"", None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_scores(data, layer):
    assert best_layer(data) == layer


@given(seed=st.integers())
def test_a_binary_message_scores_nothing(seed):
    assert best_layer(random_message(Random(seed))[1].SerializeToString()) is None


@pytest.mark.parametrize(
    ("layer", "text"),
    [
        ("text", "id: 1 children { id: 2 by_id { } } children { mood: CALM } old { older: 1 } 13: 1"),
        ("json", '{"id": 1, "children": [{"id": 2, "byId": {"7": {}}, "mood": 1}], "old": {"older": 1}}'),
        ("jsonl", '{"id": 1, "children": [{"byId": {}}]}\n{"mood": 1, "old": {"older": 1}}'),
    ],
)
def test_types_are_ranked_by_the_names_that_they_know(layer, text):
    ranks = LAYERS[layer].rank(Rope(text.encode()), [context(name).message_type for name in TYPES])
    assert [(kind.name, known, total) for kind, known, total in ranks] == [
        ("Three", 4, 6),
        ("Two", 2, 6),
        ("Edition", 0, 6),
    ]


def test_text_past_the_limit_is_refused_unread():
    class Unreadable:
        size = 100_000_001

    with pytest.raises(LimitError, match="100 MB"):
        LAYERS["json"].unwrap(Rope(Unreadable()), context("Two"))


def test_wrapping_refuses_to_lose_a_field():
    assert LAYERS["text"].wrap(Rope(b"\x08\x01"), context("Two")).read() == b"id: 1\n"
    with pytest.raises(FormatError, match="13: a field that the schema lacks"):
        LAYERS["text"].wrap(Rope(b"\x68\x07"), context("Two"))


def test_json_lines_are_frames_that_stay_on_their_lines():
    lines, data = LAYERS["jsonl"], Rope(codecs.BOM_UTF8 + b'\r\n{"id": 1} \r\n\r\n{}')
    first = lines.read_frame(data, 0, data.size)
    second = lines.read_frame(data, first.end, data.size)
    assert (first[:3], second[:3]) == ((5, 15, 19), (19, 21, 21))
    opened = second.wrapper.unwrap(data.slice(19), context("Two"))
    assert opened.repack(Rope(b"\x1a\x02\x08\x01")).read() == b'{"child": {"id": 1}}'
    assert lines.envelope(data, b"", b"\r\n") == (b"", b"\r\n")
    assert lines.wrap(Rope(b"\x1a\x00"), context("Two")).read() == b'{"child": {}}\n'


@pytest.mark.parametrize(
    "entry",
    [entry for entry in corpus() if entry["type"] and {"text", "json"} & set(entry["layers"])],
    ids=lambda entry: entry["file"],
)
def test_outside_files_read_as_google_reads_them(entry):
    data, layer, schemas = (SHARED / "corpus" / entry["file"]).read_bytes(), entry["layers"][-1], Registry()
    if entry["layers"][0] == "zip":
        archive = zipfile.ZipFile(io.BytesIO(data))
        data = archive.read(next(name for name in archive.namelist() if name.endswith("model.json")))
    descriptor = schemas.find_message(entry["type"])
    message_class = message_factory.GetMessageClass(descriptor)
    opened = LAYERS[layer].unwrap(Rope(data), Context(schemas, descriptor))
    expected = (text_format if layer == "text" else json_format).Parse(data, message_class())
    assert (best_layer(data), message_class.FromString(opened.data.read())) == (layer, expected)
