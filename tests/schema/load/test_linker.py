import gzip
import sys
from types import SimpleNamespace

import pytest
from google.protobuf import text_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.errors import SchemaError
from protoloupe.schema.emit.export import Export
from protoloupe.schema.registry import Registry
from tests.schema.trees import field_types, protoc, write


def descriptors(text):
    return text_format.Parse(text, FileDescriptorSet())


def load(folder, data):
    return Registry.load([write(folder, {"set.bin": data}) / "set.bin"])


def field(name, number, type_name, kind="TYPE_MESSAGE"):
    return f'field {{ name: "{name}" number: {number} label: LABEL_OPTIONAL type: {kind} type_name: "{type_name}" }}'


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    top = 'import "low.proto"; import "google/protobuf/any.proto"; import "google/type/date.proto";'
    top += " message Top { Low low = 1; Kind kind = 2; google.protobuf.Any any = 3; google.type.Date date = 4; }"
    folder = write(
        tmp_path_factory.mktemp("set"), {"top.proto": top, "low.proto": "message Low {} enum Kind { K = 0; }"}
    )
    return protoc(folder, "--include_imports", "top.proto")


@pytest.mark.parametrize("form", ["plain", "gzipped", "reversed", "twice"])
def test_descriptor_sets_load_in_any_form(tmp_path, whole, form):
    data = FileDescriptorSet(file=whole.file[:: -1 if form == "reversed" else 1]).SerializeToString()
    registry = load(tmp_path, {"gzipped": gzip.compress(data), "twice": data * 2}.get(form, data))
    assert not registry.problems
    assert {each.name for each in registry.user_types()} == {"Top", "Low"}
    assert field_types(registry.find_message("Top"))["kind"] == "Kind"


def test_a_set_without_imports_gets_those_that_resolve_by_themselves(tmp_path, whole):
    registry = load(tmp_path, FileDescriptorSet(file=whole.file[-1:]).SerializeToString())
    low, kind, any_field, date = registry.find_message("Top").fields
    assert [len(each.message_type.fields) for each in (low, any_field, date)] == [0, 2, 3]
    assert kind.type == FieldDescriptor.TYPE_INT32
    assert [each.message for each in registry.problems] == [
        'the import "low.proto" is missing; fields of Low, Kind show raw'
    ]


def test_a_file_that_the_runtime_refuses_is_left_out(tmp_path):
    files = descriptors(f"""
        file {{ name: "bad.proto" message_type {{ name: "Bad" field {{ name: "x" number: 0 type: TYPE_INT32 }} }} }}
        file {{ name: "user.proto" dependency: "bad.proto" message_type {{ name: "User" {field("bad", 1, ".Bad")} }} }}
        file {{ name: "user.proto" }}
        file {{ name: "latin.proto" package: "XX" }}""")
    registry = load(tmp_path, files.SerializeToString().replace(b"XX", b"\xe9\xe9"))
    assert [each.name for each in registry.user_types()] == ["User"]
    said = [each.message for each in registry.problems]
    assert [text[:21] for text in said] == [
        "two different files h",
        *["the file is not valid"] * 2,
        'the import "bad.proto',
    ]
    with pytest.raises(SchemaError, match=r"bad\.proto.*not valid"):
        load(tmp_path, FileDescriptorSet(file=files.file[:1]).SerializeToString())


@pytest.fixture
def extracting(monkeypatch, tmp_path):
    """Loads a folder with no .proto files, for which extraction gives these descriptors."""

    def load_extracted(text, warnings=()):
        found = SimpleNamespace(files=list(descriptors(text).file), warnings=list(warnings))
        monkeypatch.setitem(
            sys.modules, "protoloupe.schema.extract", SimpleNamespace(extract_schema=lambda path: found)
        )
        return Registry.load([write(tmp_path / "code", {"code.js": b"//"})])

    return load_extracted


def test_extracted_types_are_linked_without_listed_imports(extracting, tmp_path):
    registry = extracting(
        f"""file {{ name: "a.proto" package: "p" message_type {{ name: "A"
              {field("two_words", 1, ".p.B")} {field("net", 2, ".caffe2.NetDef")}
              {field("data_type", 3, ".caffe2.TensorProto.DataType")} {field("lost", 4, ".q.Lost.Inner")}
              {field("cut", 5, ".p.B.Cut")} }} }}
            file {{ name: "b.proto" package: "p" message_type {{ name: "B" }} }}""",
        ["the file is cut short"],
    )
    message = registry.find_message("A")
    assert list(field_types(message).values()) == [
        *("p.B", "caffe2.NetDef", "caffe2.TensorProto.DataType", "q.Lost.Inner"),
        FieldDescriptor.TYPE_BYTES,
    ]
    assert message.fields[2].type == FieldDescriptor.TYPE_ENUM
    assert [each.message for each in registry.problems] == [
        "the file is cut short",
        "some types are not defined in any loaded schema; fields of q.Lost.Inner, p.B.Cut show raw",
    ]
    export = Export(registry)
    export.write_files(tmp_path / "out")
    assert protoc(tmp_path / "out", "a.proto").file[0] in FileDescriptorSet.FromString(export.descriptor_set()).file
    assert not registry.is_stale()
    write(tmp_path, {"code/code.js": b"// changed"})
    assert registry.is_stale()


def test_part_of_a_bundled_schema_does_not_clash_with_the_whole(extracting):
    vector = f'name: "Vector" {field("v", 1, ".CNTK.proto.Axis")}'
    registry = extracting(f'file {{ name: "c.proto" package: "CNTK.proto" message_type {{ {vector} }} }}')
    assert [each.name for each in registry.find_message("CNTK.proto.Vector").fields] == ["v"]
    assert "CNTK.proto.Axis show raw" in registry.problems[0].message
