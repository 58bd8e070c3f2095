"""Each format against all the others, and messages of no bundled format against all."""

import cramjam
import pytest

from protoloupe.containers.protocols import Context
from protoloupe.detection.identify import identify
from protoloupe.detection.ranking import rank_types
from protoloupe.errors import FormatError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire.codec import encode_field
from tests.detection.foreign import mistaken
from tests.support import SHARED, bundled_message, corpus, needs_shared, wild

CONTEXT = Context(Registry())
SERIES = 'timeseries { labels { name: "__name__" value: "up" } samples { value: 1 timestamp: 1700000000000 } }'
MODULE = 'name: "f" computations { name: "main" instructions { name: "a" opcode: "parameter" id: 1 } root_id: 1 }'

# About the least that a real writer puts in a file.
SMALLEST = {
    "aapt.pb.ResourceTable": 'tool_fingerprint { tool: "Android Asset Packaging Tool (aapt)" version: "2.19" }',
    "aapt.pb.XmlNode": """element { name: "shape"
        namespace_declaration { prefix: "android" uri: "http://schemas.android.com/apk/res/android" } }""",
    "android.bundle.Assets": 'directory { path: "assets" targeting {} }',
    "android.bundle.BundleConfig": 'bundletool { version: "1.15.2" } compression { uncompressed_glob: "**.png" }',
    "android.bundle.NativeLibraries": 'directory { path: "lib/x86" targeting { abi { alias: X86 } } }',
    "androidx.testing.PreferenceMap": """preferences { key: "dark" value { boolean: true } }
        preferences { key: "user" value { string: "ann" } }""",
    "build_event_stream.BuildEvent": """id { started {} } children { progress {} }
        started { uuid: "0b1e3c52-77aa-4a0e-9d1c-5f0e4e1d2a10" command: "build" }""",
    "cosmos.tx.v1beta1.Tx": 'body { messages { type_url: "/cosmos.gov.v1.MsgVote" value: "\\010\\001" } }',
    "Data": "geometry { type: POINT coords: [15, 22] } precision: 1",
    "google.crypto.tink.Keyset": 'key { key_data { type_url: "type.googleapis.com/google.crypto.tink.AesGcmKey" } }',
    "google.rpc.Status": 'code: 8 details { type_url: "type.googleapis.com/google.rpc.RetryInfo" }',
    "grpc.binarylog.v1.GrpcLogEntry": """timestamp { seconds: 1700000000 nanos: 5 } call_id: 1
        sequence_id_within_call: 1 type: EVENT_TYPE_CLIENT_HALF_CLOSE logger: LOGGER_CLIENT""",
    "io.prometheus.write.v2.Request": 'symbols: ["", "__name__", "up"] timeseries { labels_refs: [1, 2] }',
    "llmr.glyphs.glyphs": 'stacks { name: "Noto Sans" range: "65280-65535" }',
    "mediapipe.CalculatorGraphConfig": 'node { calculator: "PassThroughCalculator" input_stream: "in" }',
    "migration.Payload": 'otp_parameters { secret: "\\001\\377abcdefgh" name: "ann" algorithm: 1 digits: 1 type: 2 }',
    "NoteStoreProto": 'document { version: 0 note { note_text: "Milk" attribute_run { length: 4 } } }',
    "operations_research.sat.CpModelProto": """variables { name: "x" domain: [0, 9] }
        constraints { linear { vars: 0 coeffs: 1 domain: [0, 5] } }""",
    "paddle.framework.proto.ProgramDesc": 'blocks { idx: 0 parent_idx: -1 ops { type: "feed" } }',
    "PBNode": 'Links { Hash: "\\022\\040' + "\\377" * 32 + '" }',
    "perfetto.protos.Trace": "packet { track_descriptor { uuid: 1 } }",
    "prometheus.ReadResponse": f"results {{ {SERIES} }}",
    "prometheus.WriteRequest": SERIES,
    "scip.Index": 'metadata { tool_info { name: "scip-go" } project_root: "file:///src" }',
    "tensorflow.profiler.XSpace": 'planes { name: "/host:CPU" }',
    "Tombstone": 'arch: ARM64 pid: 7 signal_info { number: 6 name: "SIGABRT" }',
    "tools.protos.ExecLogEntry": 'invocation { hash_function_name: "SHA-256" }',
    "tools.protos.SpawnExec": 'command_args: "gcc" listed_outputs: "bazel-out/a.o" mnemonic: "CppCompile"',
    "v2ray.core.app.router.routercommon.GeoIPList": 'entry { country_code: "NZ" cidr { ip: "\\n\\0\\0!" prefix: 8 } }',
    "v2ray.core.app.router.routercommon.GeoSiteList": 'entry { country_code: "ADS" domain { type: 2 value: "a.com" } }',
    "visualdl.Record": 'values { id: 1 tag: "loss" timestamp: 1700000000000 value: 0.5 }',
    "xla.HloModuleProto": MODULE,
    "xla.HloProto": f"hlo_module {{ {MODULE} }}",
}


def type_of(data, name=""):
    found = identify(Rope(data), CONTEXT, name=name).message_type
    return found and found.full_name


def rivals(detection, type_name):
    """The roots of other formats that would be taken if the right format were not bundled."""
    roots = CONTEXT.registry.roots()
    own = {root.format for root in roots if root.descriptor.full_name == type_name}
    others = [root.descriptor for root in roots if root.format not in own]
    return [each.descriptor.full_name for each in rank_types(detection.stack, CONTEXT, others) if each.is_good_fit]


@pytest.mark.parametrize("type_name", SMALLEST)
def test_the_smallest_file_is_of_its_format_and_of_no_other(type_name):
    data = bundled_message(type_name, SMALLEST[type_name]).SerializeToString()
    assert type_of(data) == type_name
    assert rivals(identify(Rope(data), CONTEXT), type_name) == []


@needs_shared
@pytest.mark.parametrize(
    ("folder", "entry"),
    [*(("wild", each) for each in wild()), *(("corpus", each) for each in corpus())],
    ids=lambda value: value["file"] if isinstance(value, dict) else value,
)
def test_with_no_name_a_real_file_is_of_its_format_and_of_no_other(folder, entry):
    try:
        detection = identify(Rope((SHARED / folder / entry["file"]).read_bytes()), CONTEXT)
    except FormatError:
        assert entry["expect"] == "named"
        return
    assert (detection.message_type and detection.message_type.full_name) == entry.get("type")
    assert rivals(detection, entry.get("type")) == []


def test_messages_of_random_schemas_get_no_type():
    assert mistaken(range(300)) == []


@pytest.mark.parametrize(
    ("name", "type_name", "text"),
    [
        (
            "app.preferences_pb",
            "androidx.testing.PreferenceMap",
            'preferences { key: "n" value { boolean: true } }',
        ),
        ("status.bin", "google.rpc.Status", 'code: 5 message: "no such user"'),
        ("leaf.dag-pb", "PBNode", 'Data: "\\010\\002\\022\\002hi"'),
    ],
)
def test_a_small_message_is_typed_by_its_name_and_is_else_suggested(name, type_name, text):
    data = bundled_message(type_name, text).SerializeToString()
    assert type_of(data, name) == type_name
    unnamed = identify(Rope(data), CONTEXT)
    assert unnamed.message_type is None
    assert type_name in [each.descriptor.full_name for each in unnamed.candidates[:2]]


def test_a_mark_does_not_outrank_the_users_own_type(tmp_path):
    source = tmp_path / "own.proto"
    source.write_text('syntax = "proto3"; message Host { string name = 2; } message Run { repeated Host hosts = 1; }')
    data = bundled_message("tensorflow.profiler.XSpace", SMALLEST["tensorflow.profiler.XSpace"]).SerializeToString()
    assert identify(Rope(data), Context(Registry.load([source]))).message_type.full_name == "Run"


def test_a_name_does_not_make_other_data_fit():
    assert type_of(b"\x08\x01\x15\0\0\0\0", "status.bin") is None
    assert type_of(b"\x08\xc8\x01\x12\x02OK", "status.bin") is None  # HTTP's 200 is no code of gRPC
    assert type_of(bytes(cramjam.snappy.compress_raw(b"\n\x0c\x12\x00" + b"\x12\x00" * 5))) is None


def test_one_name_is_enough_in_a_file_of_the_usual_name():
    assert type_of(b'backend: "python"', "config.pbtxt") == "inference.ModelConfig"
    assert type_of(b'name: "python"', "config.pbtxt") != "inference.ModelConfig"


def test_a_mark_outweighs_fields_that_a_newer_writer_added():
    newer = b"".join(encode_field(number, 0, b"\1") for number in range(40, 44))
    plane = bundled_message("tensorflow.profiler.XPlane", 'id: 1 name: "/host:CPU"').SerializeToString() + newer
    assert type_of(encode_field(1, 2, plane)) == "tensorflow.profiler.XSpace"
    assert type_of(encode_field(1, 2, plane.replace(b"/host:", b"Berlin"))) is None
