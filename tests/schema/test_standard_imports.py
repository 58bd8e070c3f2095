from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.type import money_pb2

from protoloupe.schema.registry import Registry


def test_a_library_file_that_nothing_imports_is_the_users_own(tmp_path):
    own = FileDescriptorProto(name="own.proto", message_type=[{"name": "Own"}])
    money = FileDescriptorProto.FromString(money_pb2.DESCRIPTOR.serialized_pb)
    (tmp_path / "set").write_bytes(FileDescriptorSet(file=[own, money]).SerializeToString())
    names = {each.full_name for each in Registry.load([tmp_path / "set"]).user_types()}
    assert names == {"Own", "google.type.Money"}
