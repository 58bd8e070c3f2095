import json
from dataclasses import replace
from random import Random

import pytest
from google.protobuf import json_format, text_format
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.containers.protocols import Context
from protoloupe.notation import read_message, write_message
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec
from tests.notation.samples import context, google_reads, kitchen, meaning, random_message, write
from tests.support import oracle_pool

notations = pytest.mark.parametrize("notation", ["text", "json"])


@notations
@given(seed=st.integers(), one_line=st.booleans())
def test_google_reads_what_is_written(notation, seed, one_line):
    """Several messages end to end merge, so that last wins, oneofs and maps all come into play."""
    random = Random(seed)
    name, message = random_message(random)
    others = [other for kind, other in (random_message(random) for _ in range(4)) if kind == name]
    for other in others:
        if name == "Three":
            other.ClearField("payload")  # half of one Any and half of another would be no message
            other.ClearField("children")
    data = b"".join(each.SerializeToString() for each in [message, *others])
    expected, losses = kitchen(name).FromString(data), []
    text = write(data, name, notation, losses=losses, one_line=one_line)
    assert ("\n" in text) == (not one_line and bool(text))
    assert losses or meaning(google_reads(text, name, notation)) == meaning(expected)
    assert not losses or others


def test_an_ordinary_message_looks_like_googles():
    text = """id: -1 display_name: "中\\n'" counts { key: "b" value: 2 } ratio: 0.1 child {} deltas: [1, -2]
        samples: [1e-05, inf] blob: "\\377a" mood: CALM stamp: 9007199254740993 timeout { seconds: 1 }
        payload { [type.googleapis.com/kitchen.Two] { Box { width: 1 } [kitchen.extra]: 2 } }"""
    message, pool = google_reads(text, "Three", "text"), oracle_pool()
    data = message.SerializeToString()
    assert write(data, "Three", "text") == text_format.MessageToString(message, descriptor_pool=pool)
    assert write(data, "Three", "text", one_line=True) == text_format.MessageToString(
        message, descriptor_pool=pool, as_one_line=True
    )
    expected = json_format.MessageToDict(message, descriptor_pool=pool)
    written = write(data, "Three", "json")
    assert json.loads(written) == expected
    assert written == json.dumps(json.loads(written), indent=2, ensure_ascii=False) + "\n"


@pytest.mark.parametrize(
    ("name", "notation", "data", "kept", "loss"),
    [
        ("Two", "text", "0801 1a026807", "id: 1 child { }", "child.13: a field that the schema lacks"),
        ("Two", "json", "4802 4807", '{"shade": "DARK"}', "9: a value that does not fit shade"),
        ("Two", "json", "1201ff 0801", '{"id": 1}', "name: a string that is not UTF-8"),
        ("Two", "text", "350100c07f", "ratio: nan", "ratio: the payload of a NaN"),
        ("Two", "json", "a5010000c0ff", '{"samples": ["NaN"]}', "samples[0]: the sign or payload of a NaN"),
        ("Two", "text", "0801 1a05", "id: 1", "the message: damaged bytes (field 3 at offset 2 is cut off)"),
        ("Three", "json", "0801 a201050a03782f79", '{"id": 1}', "payload: an Any of the unknown type x/y"),
        ("Three", "json", "aa010b10ffffffffffffffffff01", "{}", "created: a Timestamp that has no JSON form"),
    ],
)
def test_losses_are_listed_and_the_rest_is_written(name, notation, data, kept, loss):
    losses = []
    assert write(bytes.fromhex(data), name, notation, losses=losses, one_line=True) == kept
    assert losses == [loss]


def test_text_writes_unknown_fields_by_number_when_no_losses_are_asked_for():
    data = bytes.fromhex("0801 6807 0a026869")
    assert write(data, "Two", "text") == 'id: 1\n13: 7\n1: "hi"\n'
    assert read_message(write(data, "Two", "text"), context("Two"), "text") == data


def test_otlp_ids_are_hex_and_base64_is_still_read():
    registry = Registry()
    spans = Context(registry, registry.find_message("opentelemetry.proto.trace.v1.Span"))
    data = b"\x12\x08" + bytes(range(8))
    assert "".join(write_message(Rope(data), spans, "json", one_line=True)) == '{"spanId": "0001020304050607"}'
    for text in ("0001020304050607", "AAECAwQFBgc="):
        assert read_message(f'{{"spanId": "{text}"}}', spans, "json") == data


def in_order(fields):
    return b"".join(codec.encode_field(number, *rest) for number, rest in sorted(fields, key=lambda field: field[0]))


leaves = st.one_of(
    st.tuples(st.just(codec.VARINT), st.integers(0, 2**64 - 1).map(codec.encode_varint)),
    st.tuples(st.just(codec.FIXED32), st.binary(min_size=4, max_size=4)),
    st.tuples(st.just(codec.FIXED64), st.binary(min_size=8, max_size=8)),
    st.tuples(st.just(codec.LENGTH_DELIMITED), st.binary(max_size=8) | st.text(max_size=4).map(str.encode)),
    st.tuples(st.just(codec.LENGTH_DELIMITED), st.sampled_from([b"\x08\x80\x00", b"\x08\x01\x10\x01\x08\x02"])),
)


def messages_of(values):
    return st.lists(st.tuples(st.sampled_from([1, 2, 300]), values), max_size=4).map(in_order)


nested = st.sampled_from([codec.LENGTH_DELIMITED, codec.START_GROUP])
canonical = messages_of(st.recursive(leaves, lambda values: st.tuples(nested, messages_of(values)), max_leaves=8))
readings = st.dictionaries(
    st.sampled_from([(1,), (2,), (1, 2)]),
    st.sampled_from(["sint64", "int32", "bool", "float", "double", "fixed32", "string", "bytes", "packed float"]),
)


@notations
@given(data=canonical, readings=readings)
def test_with_no_schema_the_same_bytes_come_back(notation, data, readings):
    raw, losses = replace(context(), readings=readings), []
    text = "".join(write_message(Rope(data), raw, notation, losses=losses))
    assert (read_message(text, raw, notation), losses) == (data, [])


@pytest.mark.parametrize(
    ("readings", "text", "json_text"),
    [
        (
            {},
            '1: 5 2: 0x3fc00000 3: "hi" 4: [1, 2, 300] 5 < 1: 1 > 6: "\\000\\377"',
            '{"1": 5, "2": {"fixed32": 1069547520}, "3": "hi", "4": {"packed": [1, 2, 300]}, '
            '"5": {"group": {"1": 1}}, "6": {"bytes": "AP8="}}',
        ),
        (
            {(1,): "sint64", (2,): "float", (3,): "message", (4,): "packed sint32", (5, 1): "bool", (6,): "bytes"},
            '1: -3 2: 1.5 3 { 13: 105 } 4: [-1, 1, 150] 5 < 1: true > 6: "\\000\\377"',
            '{"1": -3, "2": 1.5, "3": {"13": 105}, "4": {"packed": [-1, 1, 150]}, "5": {"group": {"1": true}}, '
            '"6": "AP8="}',
        ),
    ],
)
def test_the_form_with_no_schema(readings, text, json_text):
    data, raw = (
        bytes.fromhex("0805 150000c03f 1a026869 22040102ac02 2b08012c 320200ff"),
        replace(context(), readings=readings),
    )
    for notation, expected in (("text", text), ("json", json_text)):
        assert "".join(write_message(Rope(data), raw, notation, one_line=True)) == expected
        assert read_message(expected, raw, notation) == data


@notations
@pytest.mark.parametrize("name", ["Two", None])
def test_nesting_past_the_limit_is_a_loss_or_stays_bytes(notation, name):
    data, losses = b"\x08\x01", []
    for _ in range(1100):
        data = codec.encode_field(3, codec.LENGTH_DELIMITED, data)
    read = read_message(write(data, name, notation, losses=losses, one_line=True), context(name), notation)
    assert ["1,000 levels" in loss for loss in losses] == ([True] if name else [])
    assert (read == data) == (name is None)
