from concurrent.futures import ThreadPoolExecutor

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.errors import SchemaError
from protoloupe.schema import bundled
from protoloupe.schema.registry import Registry
from tests.schema.trees import write

SHOP = """syntax = "proto3"; package shop; import "google/protobuf/any.proto"; import "google/rpc/status.proto";
// Something sold.
// In two lines.
message GraphDef {
  int32 id = 1;  // Never reused.
  map<string, google.protobuf.Any> tags = 2;
  google.rpc.Status status = 3;
  message Part {}
}
message Order { message Part {} }
/* How it went. */
enum State {
  // Not yet.
  OPEN = 0;
}"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("shop"), {"shop.proto": SHOP})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROTOLOUPE_HOME", str(folder / "home"))
        return Registry.load([folder / "shop.proto"])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("onnx.ModelProto", "onnx.ModelProto"),
        (" .onnx.ModelProto\n", "onnx.ModelProto"),
        ("ONNX.modelproto", "onnx.ModelProto"),
        ("type.googleapis.com/google.protobuf.Duration", "google.protobuf.Duration"),
        ("FeedMessage", "transit_realtime.FeedMessage"),
        ("Order.Part", "shop.Order.Part"),
        ("GraphDef", "shop.GraphDef"),
        ("graphdef", "shop.GraphDef"),
        ("tensorflow.GraphDef", "tensorflow.GraphDef"),
        ("google.rpc.Status", "google.rpc.Status"),
    ],
)
def test_a_type_is_found_as_users_write_it(shop, typed, meant):
    assert shop.find_message(typed).full_name == meant


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("Part", "ambiguous.*shop.GraphDef.Part or shop.Order.Part"),
        ("ModelProto", "ambiguous.*onnx.ModelProto.*mind_ir.ModelProto"),
        ("onnx.ModelProt", "did you mean onnx.ModelProto"),
        ("shop.State", "no loaded schema has a message type"),
        ("", "no loaded schema has a message type"),
        ("shop.Order\0é", "no loaded schema has a message type"),
    ],
)
def test_a_name_that_picks_no_one_type_is_explained(shop, typed, said):
    with pytest.raises(SchemaError, match=said):
        shop.find_message(typed)


def test_user_types_leave_out_imports_and_map_entries(shop):
    names = {message.full_name for message in shop.user_types()}
    assert names == {"shop.GraphDef", "shop.GraphDef.Part", "shop.Order", "shop.Order.Part"}
    assert len(shop.all_types()) == len(Registry().all_types()) + 4


def test_lookup_is_exact_and_prefers_the_schema_at_hand(shop):
    torch = shop.find_message("torch.ModelDef")
    assert shop.lookup("caffe2.NetDef", near=torch).file.pool is torch.file.pool
    assert shop.lookup("caffe2.NetDef").file.pool is not torch.file.pool
    assert shop.lookup("google.protobuf.Struct", near=torch).full_name == "google.protobuf.Struct"
    assert shop.lookup("Order") is None


def test_comments(shop):
    message = shop.find_message("GraphDef")
    state = message.file.enum_types_by_name["State"]
    found = [shop.comment(each) for each in (message, *message.fields[:2], state, state.values[0])]
    assert found == ["Something sold.\nIn two lines.", "Never reused.", "", "How it went.", "Not yet."]
    assert shop.comment(FileDescriptorSet.DESCRIPTOR) == ""


def test_threads_share_one_pool():
    schema = bundled.make_schema("coreml", (), bundled._read_set)
    with ThreadPoolExecutor(4) as threads:
        pools = list(threads.map(lambda _: schema.pool, range(8)))
    assert all(pool is pools[0] for pool in pools)


@pytest.mark.parametrize(
    ("name", "meant"),
    [("Status", "opentelemetry.proto.trace.v1.Status"), ("Trace", "perfetto.protos.Trace"), ("Data", "Data")],
)
def test_a_short_name_keeps_its_meaning_as_formats_are_added(name, meant):
    assert Registry().find_message(name).full_name == meant


def test_a_bundled_type_with_no_package_never_stands_for_the_users(tmp_path):
    source = tmp_path / "own.proto"
    source.write_text('syntax = "proto3"; package own; import "gone.proto"; message Data { Thread thread = 1; }')
    data = Registry.load([source]).find_message("Data")
    assert data.full_name == "own.Data"
    assert not data.fields[0].message_type.fields
