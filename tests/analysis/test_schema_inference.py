"""An inferred schema compiles with protoc, and Google's runtime reads the data with it, finding nothing unknown."""

import pytest

from protoloupe.analysis.schema_inference import infer_proto
from protoloupe.tree.overrides import FieldOverride
from tests.kitchen import TYPES, delimited, document, registry
from tests.support import SHARED, corpus, needs_shared, oracle_class


def read_with_inferred(doc, folder):
    (folder / "inferred.proto").write_text(infer_proto([doc.snapshot]))
    message = oracle_class("Root", folder).FromString(doc.root.payload.read())
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size
    return message


def test_guesses_hold_for_every_occurrence(tmp_path):
    looks_like_text, message = delimited(1, b"hi"), delimited(1, b"\x08\x01")
    two_wire_types = delimited(2, b"\x08\x01") + delimited(2, b"\x0d\0\0\0\0")
    packed_and_not = delimited(3, b"\x01\x02") + b"\x18\x03"
    group_and_float = b"\x23\x08\x01\x24" + b"\x2d\0\0\xc0\x3f"
    read = read_with_inferred(
        document(looks_like_text + message + two_wire_types + packed_and_not + group_and_float), tmp_path
    )
    assert (read.field_1[0].field_13, read.field_1[1].field_1) == (105, 1)
    assert (read.field_2[0], read.field_3, read.field_4.field_1, read.field_5) == (b"\x08\x01", [1, 2, 3], 1, 1.5)


def test_the_users_names_and_types_apply_at_every_occurrence(tmp_path):
    doc = document(delimited(1, b"\x08\x05") + delimited(1, b"\x08\x07"))
    doc.set_override((1,), FieldOverride(name="score line"))
    doc.set_override((1, 1), FieldOverride("sint32", name="delta"))
    assert [doc.node(f"1[{index}].delta").value for index in (0, 1)] == [-3, -4]
    assert [line.delta for line in read_with_inferred(doc, tmp_path).score_line] == [-3, -4]


def test_nesting_stops_where_runtimes_do(tmp_path):
    data = b"\x08\x01"
    for _ in range(150):
        data = delimited(2, data)
    assert read_with_inferred(document(data), tmp_path).SerializeToString() == data


@needs_shared
@pytest.mark.parametrize("name", [entry["file"] for entry in corpus() if not entry["layers"]])
def test_corpus(tmp_path, name):
    assert read_with_inferred(document((SHARED / "corpus" / name).read_bytes()), tmp_path).ByteSize()


@pytest.mark.parametrize("is_group", [False, True])
@pytest.mark.parametrize("name", ["google.protobuf.Timestamp", *TYPES, "onnx.ModelProto", "tensorflow.GraphDef"])
def test_a_field_that_is_read_as_a_named_type_has_that_type(tmp_path, name, is_group):
    def facts(message):
        return sorted((each.name, each.number, each.type, each.is_repeated) for each in message.fields)

    doc = document(b"\x0b\x0c" if is_group else b"\x0a\x00")
    doc.set_override((1,), FieldOverride(name, name="chosen"))
    found = read_with_inferred(doc, tmp_path).chosen.DESCRIPTOR
    assert facts(found) == facts(registry().find_message(name))
    assert (found.full_name == name) == name.startswith("google.")


@pytest.mark.parametrize(
    ("payload", "reading", "line"),
    [
        (b"\x08\x05", FieldOverride("google.protobuf.Duration"), "optional .google.protobuf.Duration field_1 = 1;"),
        (b"\x08\x05", FieldOverride("packed sint32"), "repeated sint32 field_1 = 1 [packed = true];"),
        (b"\x08\x05", FieldOverride("bytes"), "optional bytes field_1 = 1;"),
        (b"hi", FieldOverride("message"), "optional Message1 field_1 = 1;"),
        (
            b"CAU=",
            FieldOverride("kitchen.Two", ("base64",)),
            "optional string field_1 = 1;  // holds base64, kitchen.Two",
        ),
        (b"\x01\x02", FieldOverride("kitchen.Two"), "optional bytes field_1 = 1;  // holds kitchen.Two"),
    ],
)
def test_every_kind_of_reading_is_exported(tmp_path, payload, reading, line):
    doc = document(delimited(1, payload))
    doc.set_override((1,), reading)
    read_with_inferred(doc, tmp_path)
    assert f"  {line}\n" in (tmp_path / "inferred.proto").read_text()
