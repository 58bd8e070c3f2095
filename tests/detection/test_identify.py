import base64
import gzip
import random

import pytest
from google.protobuf import descriptor_pb2, json_format, message_factory, text_format

from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import Stack, wrap_message
from protoloupe.detection.identify import detect_field_layers, identify
from protoloupe.detection.ranking import rank_types
from protoloupe.errors import FormatError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import MemorySource
from protoloupe.wire import codec
from tests.support import SHARED, corpus, needs_shared, oracle_class

CONTEXT = Context(Registry())
ONNX = "onnx.ModelProto"


def found(data, context=CONTEXT, **options):
    identity = identify(data if isinstance(data, Rope) else Rope(data), context, **options)
    layers = [*identity.stack.layers, *filter(None, [identity.unread_notation])]
    return layers, identity.message_type and identity.message_type.full_name


def build(type_name, text):
    return text_format.Parse(text, message_factory.GetMessageClass(CONTEXT.registry.lookup(type_name))())


def model():
    node = 'node { input: "x" output: "y" op_type: "Relu" attribute { name: "alpha" f: 0.5 type: FLOAT } }'
    return build(
        ONNX, f'ir_version: 9 producer_name: "test" graph {{ {node * 20} name: "g" }} opset_import {{ version: 17 }}'
    )


@needs_shared
@pytest.mark.parametrize("entry", corpus(), ids=lambda entry: entry["file"])
def test_the_corpus_without_names(entry):
    assert found((SHARED / "corpus" / entry["file"]).read_bytes()) == (entry["layers"], entry["type"])


@pytest.mark.parametrize(
    ("data", "layers"),
    [
        *(("", []), ("0a026869", []), ("08070a", []), ("08033a0a1202", []), ("08010f01", []), ("0b10050c", [])),
        *(("0a04434a5942", []), ("081d", []), ("789c01", []), ("6869", []), ("00" * 64, [])),
        ("fffe080001000d000a00", []),
        ("0a20" + "30" * 32, []),
        ("020801020802", ["delimited"]),
        ("0a0a086162636465666768" * 2, ["delimited"]),  # which also parses as one message
        ("000000020801", ["u32be"]),
        ("020000000801", ["u32le"]),
        ("0000000000", ["grpc"]),
        ("00000000020801800000000f677270632d7374617475733a300d0a", ["grpc"]),
        ("00ffffffff0801", []),
        ("000000002a000801", ["confluent"]),
        ("1f8b08000000000002ffe360cc600700c8e972d604000000", ["gzip"]),
    ],
)
@pytest.mark.parametrize("raw", [False, True])
def test_tiny_inputs(data, layers, raw):
    assert found(bytes.fromhex(data), raw=raw) == (layers, None)


@pytest.mark.parametrize(
    ("text", "layers"),
    [
        *(("CgP7_74", ["base64"]), ("CJYB\r\n", ["base64"]), ("CAE", ["base64"]), ("CAEaAA", ["base64"])),
        *(("08,96,01", ["hex"]), ("0801", ["hex"]), ("08010f01", ["hex"]), (r"\x08\x96\x01", ["hex"])),
        *(("020801020802", ["hex", "delimited"]), ("00000000: 0896 01  ...", ["hex"]), ("10: 15", ["text"])),
        *(("hello", []), ("Some words, and more.", []), ("<html><body>404</body></html>", [])),
    ],
)
def test_pasted_text(text, layers):
    assert found(text.encode()) == (layers, None)


@pytest.mark.parametrize(
    "layers",
    [
        [],
        ["base64", "gzip", "tfrecord"],
        ["zstd", "json"],
        ["zip", "text"],
        ["delimited", "gzip"],
        ["hex", "confluent"],
    ],
)
def test_layers_stack(layers):
    data = wrap_message(Rope(model().SerializeToString()), layers, Context(Registry(), model().DESCRIPTOR))
    assert found(data) == (layers, ONNX)
    assert found(data, layers=layers) == (layers, ONNX)


@pytest.mark.parametrize("layers", [[], ["delimited"], ["u32be"], ["u32le"], ["grpc"], ["tfrecord"]])
@pytest.mark.parametrize("records", [0.5, 1.01, 1.5, 4.9])
def test_cut_off_data_is_still_what_it_was(layers, records):
    record = wrap_message(Rope(model().SerializeToString()), layers, CONTEXT).read()
    size = int(len(record) * (records if layers else records / 5))
    assert found((record * 5)[:size]) == (layers, ONNX)


def test_damage_in_the_middle_keeps_the_type():
    data = model().SerializeToString()
    assert found(data[:300] + b"\xff" * 60 + data[360:]) == ([], ONNX)


def test_a_huge_message_is_sampled_across_and_hardly_read():
    class Weights(MemorySource):
        bytes_read = 0

        def read(self, start, end):
            self.bytes_read += end - start
            return bytes(end - start)

    def field(number, payload):
        return Rope(codec.encode_envelope(number, codec.LENGTH_DELIMITED, payload.size)[0]) + payload

    weights = Weights(b"")
    weights.size = 1 << 30
    graph = field(5, field(9, Rope(weights))) + Rope(model().graph.SerializeToString())
    identity = identify(field(7, graph), CONTEXT)
    assert (identity.message_type.full_name, identity.candidates[0].evidence) == (ONNX, "12 of 12 fields match")
    assert weights.bytes_read < 1 << 20


def test_noise_and_foreign_messages_are_unknown():
    rng = random.Random(0)
    assert [found(rng.randbytes(size)) for size in (16, 100, 5000) * 30] == [([], None)] * 90
    three = oracle_class("kitchen.Three")
    for message in (
        three(id=1, display_name="a"),
        three(id=1, display_name="a", ratio=2, tags=["b"], child=three(id=2)),
    ):
        assert found(message.SerializeToString()) == ([], None)


def test_a_tie_goes_to_the_name_then_to_the_catalogue():
    text = b'ir_version: 4\nproducer_name: "x"\n'
    assert found(text) == (["text"], None)
    assert found(text, name="dir/Model.ONNX") == (["text"], ONNX)
    example = build("tensorflow.Example", 'features { feature { key: "a" value { int64_list { value: 1 } } } }')
    assert found(example.SerializeToString()) == ([], "tensorflow.Example")


def test_values_decide_between_types_that_know_the_same_names():
    text = b'ir_version: %s producer_name: "x" graph { name: "g" }'
    assert found(text % b"4") == (["text"], ONNX)
    assert found(text % b'"4"') == (["text"], "mind_ir.ModelProto")


def test_the_users_choice_stands():
    chosen = Context(Registry(), oracle_class("kitchen.Three").DESCRIPTOR)
    assert found(model().SerializeToString(), chosen) == ([], "kitchen.Three")
    assert found(model().SerializeToString(), chosen, raw=True) == ([], None)
    assert found(bytes.fromhex("020801020802"), layers=[]) == ([], None)


@pytest.fixture(scope="module")
def own_schema(tmp_path_factory):
    source = tmp_path_factory.mktemp("schema") / "own.proto"
    source.write_text("""syntax = "proto2";
        message Inner { optional int32 a = 1; optional int32 b = 2; }
        message Outer { optional int32 id = 1; optional string name = 2; optional Inner inner = 3; extensions 9 to 20; }
        message Left { optional double x = 4; optional bool on = 5; }
        message Right { optional double y = 4; required int32 n = 6; optional int32 shared = 7; }
        message Other { optional int32 shared = 7; required int32 n = 6; }""")
    return Context(Registry.load([source]))


@pytest.mark.parametrize(
    ("data", "type_name"),
    [
        *(("0801", "Outer"), ("08011002", "Inner"), ("08014801", "Outer"), ("21000000000000f03f", "Left")),
        *(("30013801", None), ("2802", None), ("1202fffe", None), ("08010802", None), ("f80101", None)),
    ],
)
def test_a_tiny_message_is_taken_as_the_users_type_that_fits_best(own_schema, data, type_name):
    assert found(bytes.fromhex(data), own_schema) == ([], type_name)


def test_a_bundled_type_wins_where_the_users_barely_fit(own_schema):
    assert found(model().SerializeToString(), own_schema) == ([], ONNX)


@pytest.mark.parametrize(
    ("text", "notation"), [(b'zork: "a"\n', "text"), (b'{"zork": 1}', "json"), (b'{"z": 1}\n' * 2, "jsonl")]
)
@pytest.mark.parametrize("raw", [False, True])
def test_text_that_no_type_fits_is_read_by_its_own_names(text, notation, raw):
    identity = identify(Rope(gzip.compress(text)), CONTEXT, raw=raw)
    assert (identity.stack.layers, identity.message_type) == (("gzip", notation), None)
    assert [field.name[0] for field in identity.own_type.fields] == ["z"]


def test_field_numbers_need_no_type():
    identity = identify(Rope(b"1: 150\n"), CONTEXT)
    assert (identity.stack.data.read(), identity.unread_notation) == (b"\x08\x96\x01", None)


def test_a_syntax_error_gives_its_line():
    with pytest.raises(FormatError, match="line 3"):
        identify(Rope(b'ir_version: 4\nproducer_name: "x"\ngraph { name: "a }\n'), CONTEXT)


def test_ranking_goes_through_text_or_stops_at_it():
    text = Rope(json_format.MessageToJson(model()).encode())
    for stack in (Stack(text), identify(text, CONTEXT).stack):
        best = rank_types(stack, CONTEXT, CONTEXT.registry.all_types())[0]
        assert (best.descriptor.full_name, best.evidence) == (ONNX, "14 of 14 fields match")


def test_ranking_covers_types_that_are_not_roots():
    file = descriptor_pb2.DESCRIPTOR.serialized_pb
    ranked = rank_types(Stack(Rope(file)), CONTEXT, CONTEXT.registry.all_types())
    assert ranked[0].descriptor.full_name == "google.protobuf.FileDescriptorProto"
    assert [each.score for each in ranked] == sorted((each.score for each in ranked), reverse=True)


@pytest.mark.parametrize(
    ("data", "layers"),
    [
        (b"CJYB", ("base64",)),
        (b"0a026869", ("hex",)),
        (base64.b64encode(gzip.compress(b"\x08\x01")), ("base64", "gzip")),
        (gzip.compress(b"\x08\x01" * (4 << 20)), ("gzip",)),
        (base64.b64encode(codec.encode_field(1, 2, bytes(300_000))), ("base64",)),
        (b"\x02\x08\x01\x02\x08\x02", ("delimited",)),
        *((data, ()) for data in (b"", b"1000", b"Conv", b"\x08\x01", gzip.compress(b"prose."), b'{"a": 1}')),
        (b"d41d8cd98f00b204e9800998ecf8427e", ()),
    ],
    ids=range(13),
)
def test_layers_inside_a_field(data, layers):
    assert detect_field_layers(Rope(data), CONTEXT) == layers
