"""Each kind of fault that fuzzing found."""

from contextlib import suppress

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.errors import EditError, ProtoloupeError, SchemaError
from protoloupe.schema.registry import Registry
from tests import kitchen
from tests.fuzz import seeds

NOT_TEXT = ["\udcc0", "\0x"]  # an undecodable byte of a command line, and what ends a string in C


@pytest.mark.parametrize("tail", NOT_TEXT)
def test_a_name_that_google_s_runtime_cannot_take_names_nothing(tail):
    document = kitchen.document(b"", "kitchen.Two")
    name = document.node("shade").enum_type.values[-1].name
    with pytest.raises(EditError, match="is not a value of"):
        document.set("shade", name + tail)
    with pytest.raises(SchemaError):
        kitchen.registry().find_message("kitchen.Two" + tail)
    assert kitchen.registry().lookup("kitchen.Two" + tail, document.message_type) is None


@pytest.mark.parametrize("tail", NOT_TEXT)
@pytest.mark.parametrize("type_name", kitchen.TYPES)
def test_no_field_fails_unexpectedly_on_such_a_value_or_path(type_name, tail):
    document = kitchen.document(seeds.messages(type_name)[-1], type_name)
    for path in [node.path for node in kitchen.every_node(document.root)]:
        for target, value in ((path, "a" + tail), (f'{path}["{tail}"]', "1"), (f"{path}.a{tail}", "1")):
            with suppress(ProtoloupeError):
                document.set(target, value)
                document.undo()
    assert document.to_rope().read() == seeds.messages(type_name)[-1]


def test_a_json_name_that_is_not_text_is_a_fault_of_the_schema(tmp_path):
    files = FileDescriptorSet()
    message = files.file.add(name="a.proto").message_type.add(name="A")
    message.field.add(name="id", number=1, type="TYPE_INT32", label="LABEL_OPTIONAL", json_name="zz")
    (path := tmp_path / "a.desc").write_bytes(files.SerializeToString().replace(b"zz", b"\xcbz"))
    with pytest.raises(SchemaError, match="not UTF-8"):
        Registry.load([path])
