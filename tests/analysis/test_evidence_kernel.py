"""The kernel gathers the evidence that the rules of `wire.guess` give, applied to one field at a time."""

import struct
from collections import Counter
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis import schema_inference
from protoloupe.analysis.evidence_kernel import Evidence, add_fields
from protoloupe.errors import FormatError
from protoloupe.wire import codec, guess, kernel
from tests.analysis.plain_records import list_of, records
from tests.kitchen import delimited, document

FLAGS = {"all_text": True, "all_messages": True, "all_varints": True, "all_floats": True}
FLAGS |= {"is_repeated": False, "some_packed": False, "some_negative": False}


def parses(payload):
    try:
        list(codec.decode_fields(payload))
    except FormatError:
        return False
    return True


def gather(fields, data):
    seen = set()
    for each in codec.decode_fields(data):
        facts = fields.setdefault(each.number, {**FLAGS, "wire_types": Counter(), "fields": {}})
        payload = data[each.payload_start : each.payload_end]
        facts["wire_types"][each.wire_type] += 1
        facts["is_repeated"] |= each.number in seen
        seen.add(each.number)
        if each.wire_type == codec.VARINT:
            facts["some_negative"] |= len(payload) == 10
        elif each.wire_type in codec.FIXED_WIDTHS:
            facts["all_floats"] &= not any(payload) or guess.is_float(payload)
        elif payload:
            facts["all_text"] &= guess.guess_payload(payload, len(payload)) == "string"
            facts["some_packed"] |= guess.guess_payload(payload, len(payload)) == "packed"
            facts["all_varints"] &= kernel.skip_varints(payload, 0, len(payload)) == len(payload)
            facts["all_messages"] &= parses(payload)
            if facts["all_messages"]:
                gather(facts["fields"], payload)


def assert_same(evidence, fields):
    assert evidence.fields.keys() == fields.keys()
    for number, facts in fields.items():
        found = evidence.fields[number]
        flags = [name for name in FLAGS if name != "some_packed" or facts["all_varints"]]
        assert {name: getattr(found, name) for name in flags} == {name: facts[name] for name in flags}
        assert found.wire_types.most_common() == facts["wire_types"].most_common()
        assert_same(found, facts["fields"])


def check(messages):
    top, fields = Evidence(), {}
    for data in filter(parses, messages):
        top.begin_message()
        add_fields(top, data, 1)
        gather(fields, data)
        assert_same(top, fields)


@settings(max_examples=settings().max_examples // 2)
@given(records(count=6), st.lists(st.binary(max_size=6), max_size=4))
def test_the_evidence_is_that_of_each_field(case, payloads):
    check([*case[1], *(delimited(50, each) for each in payloads)])


def test_floats_at_the_edges_of_the_likely_range():
    for tag, code in ((b"\x0d", "<f"), (b"\x09", "<d")):
        for value in (1e-20, -1e20, 1e20):
            edge = struct.pack(code, value)
            for step in (-1, 0, 1):
                check([tag + (int.from_bytes(edge, "little") + step).to_bytes(len(edge), "little")])


@settings(max_examples=settings().max_examples // 5)
@given(records(count=6), st.sampled_from([0, 1]))
def test_a_stream_gives_the_same_schema_in_batches(case, cut):
    snapshot = list_of(*case, is_stream=True, cut=cut).snapshot
    with patch.object(schema_inference, "has_small_elements", return_value=False):
        expected = schema_inference.infer_proto([snapshot])
    assert schema_inference.infer_proto([snapshot]) == expected


def test_a_payload_too_large_to_read_whole():
    data = delimited(1, delimited(2, b"text " * 40) * 6000) + delimited(3, b"\xff" * (1 << 20))
    text = schema_inference.infer_proto([document(data).snapshot])
    assert "repeated string field_2" in text
    assert "optional bytes field_3" in text
