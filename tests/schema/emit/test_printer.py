import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from protoloupe.errors import FileError, SchemaError
from protoloupe.schema.descriptors import comments
from protoloupe.schema.emit.export import Export
from protoloupe.schema.emit.printer import ProtoPrinter
from protoloupe.schema.registry import Registry
from tests.schema.trees import protoc, write

FILES = {
    "x/options.proto": r"""
        // Apart.

        // On syntax.
        syntax = "proto2";
        package x.opt;
        import "google/protobuf/descriptor.proto";
        option java_package = "a\"b\\c\n\u202e";
        option optimize_for = SPEED;
        option (file) = { text: "é" blob: "\xff" more { n: -inf } more { n: 1.5 } [x.opt.deep]: 3 };
        message Rule {
          optional string text = 1; optional bytes blob = 2; repeated Rule more = 3; optional double n = 4;
          extensions 10 to 20;
        }
        extend Rule { optional int32 deep = 10; }
        extend google.protobuf.FileOptions { optional Rule file = 5000; }
        extend google.protobuf.FieldOptions { repeated sint64 marks = 5000; optional float ratio = 5001; }
        extend google.protobuf.OneofOptions { optional bool chosen = 5000; }
        extend google.protobuf.EnumValueOptions { optional bytes label = 5000; }
        extend google.protobuf.MethodOptions { optional Rule route = 5000; }""",
    "two.proto": r"""syntax = "proto2"; package x.two; import public "x/options.proto";
        message Before {}
        extend Old { optional group Top = 100 { optional int32 n = 1; } optional int32 plain = 101; }
        // Leads.
        message Old {
          // Trails in
          // two lines.

          message First {}
          map<string, First> firsts = 1;  // Trails.
          message Second { optional .x.two.Before shadowed = 1; message Before {} message x {} message two {} }
          extend Old { repeated group Inside = 102 {} }
          required string s = 2 [default = "a\"\n\001é", json_name = "S"];
          optional bytes b = 3 [default = "\x00\"\xff"];
          optional double d = 4 [default = -inf, (opt.marks) = -1, (opt.marks) = 2, (opt.ratio) = 0.1];
          oneof pick { option (opt.chosen) = true; group G = 5 { optional E e = 1 [default = B]; } int32 i = 6; }
          message Third {}
          optional .x.two.string keyword = 7;
          repeated int32 p = 8 [packed = true, deprecated = true];
          extensions 100 to 199, 1000 to max;
          extensions 300 [declaration = { number: 300 full_name: ".a.b" type: "int32" }];
          reserved 9, 20 to 30; reserved "gone";
        }
        message string {}
        message Set { option message_set_wire_format = true; extensions 4 to max; }
        enum E { option allow_alias = true; A = -1; B = 2 [(opt.label) = "\x80"]; C = 2;
          reserved 5 to max; reserved "D"; }
        service S {
          option deprecated = true;
          rpc Old(.x.two.Old) returns (stream .x.two.Old);
          rpc Empty(stream Before) returns (Before) {}
          rpc Routed(Before) returns (Before) { option (opt.route) = { text: "/" }; }
        }""",
    "three.proto": "message T { optional int32 a = 1; oneof o { int32 b = 2; } optional T c = 3; map<bool, T> m = 4; }",
    "edition.proto": """edition = "2023"; import "google/protobuf/cpp_features.proto";
        option features.field_presence = IMPLICIT;
        message Ed {
          Ed d = 1 [features.message_encoding = DELIMITED];
          string r = 2 [features.field_presence = LEGACY_REQUIRED, features.(pb.cpp).string_type = VIEW];
          reserved gone;
        }""",
    "newest.proto": """edition = "2024"; import option "x/options.proto";
        export message Open { local enum Shut { SHUT_NO = 0; } int32 n = 1 [(x.opt.ratio) = 2]; }""",
}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("awkward"), FILES)
    compiled = protoc(folder, "--include_imports", "--include_source_info", *FILES)
    return compiled, Registry.load([folder / "oracle.binpb"])


def test_printed_files_compile_to_equal_descriptors_with_equal_comments(awkward, tmp_path):
    original, registry = awkward
    assert not registry.problems
    assert {path.relative_to(tmp_path).as_posix() for path in Export(registry).write_files(tmp_path)} == set(FILES)
    again = protoc(tmp_path, "--include_imports", "--include_source_info", *FILES)
    for before, after in zip(original.file, again.file, strict=True):
        assert comments(after) == comments(before)
        after.source_code_info.CopyFrom(before.source_code_info)
        assert after == before
    assert (tmp_path / "x/options.proto").read_text().startswith("// Apart.\n\n// On syntax.\nsyntax")


def test_one_definition(awkward):
    printer = ProtoPrinter(awkward[1].schemas[0])
    assert printer.definition_text("x.two.Old.Second") == (
        "message Second {\n  message Before {}\n\n  message x {}\n\n  message two {}\n\n"
        "  optional .x.two.Before shadowed = 1;\n}\n"
    )
    assert printer.definition_text("Open.Shut") == "local enum Shut {\n  SHUT_NO = 0;\n}\n"
    assert "  rpc Old(x.two.Old) returns (stream x.two.Old);\n" in printer.definition_text("x.two.S")
    with pytest.raises(SchemaError, match="no message, enum or service"):
        printer.definition_text("x.two.plain")


def test_options_that_nothing_defines_are_mentioned(awkward, tmp_path):
    alone = FileDescriptorSet(file=[file for file in awkward[0].file if file.name == "two.proto"])
    export = Export(Registry.load([write(tmp_path, {"set": alone.SerializeToString()}) / "set"]))
    assert "no loaded file defines them: 5000, 5001" in export.text()
    export.write_files(tmp_path)
    assert protoc(tmp_path, "two.proto").file[0].package == "x.two"


def test_a_type_chooses_its_file_and_imports(awkward):
    export = Export(awkward[1], "Old")
    names = [file.name for file in FileDescriptorSet.FromString(export.descriptor_set()).file]
    assert names == ["google/protobuf/descriptor.proto", "x/options.proto", "two.proto"]
    assert [line for line in export.text().splitlines() if "----" in line] == [
        f"// ---- {name} ----" for name in names[1:]
    ]
    assert Export(awkward[1], "T").text().startswith('syntax = "proto3";')


def test_a_bundled_type_chooses_its_whole_schema(tmp_path):
    export = Export(Registry(), "torch.TensorDef")
    export.write_files(tmp_path)
    assert (
        protoc(tmp_path, "--include_imports", "caffe2/proto/torch.proto").SerializeToString() == export.descriptor_set()
    )
    assert "message SequenceProto" in Export(Registry(), "onnx.ModelProto").text()
    with pytest.raises(SchemaError, match="name a schema source"):
        Export(Registry())


def test_no_name_picks_a_path_outside_the_folder(tmp_path):
    names = [
        "../up.proto",
        f"{tmp_path}/absolute.proto",
        "C:\\win\\nul.proto",
        "Same.proto",
        "same.proto",
        ".bashrc",
        "..",
    ]
    files = [FileDescriptorProto(name=name, dependency=names[:index]) for index, name in enumerate(names)]
    source = write(tmp_path, {"set": FileDescriptorSet(file=files).SerializeToString()}) / "set"
    export, out = Export(Registry.load([source])), tmp_path / "out"
    written = [path.relative_to(out).as_posix() for path in export.write_files(out)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "set"]
    assert written[2:] == ["C_/win/_nul.proto", "Same.proto", "same_2.proto", ".bashrc.proto", "unnamed.proto"]
    assert protoc(out, "unnamed.proto").file[0].dependency == written[:-1]
    (out / "up.proto").unlink()
    (out / "up.proto").symlink_to(source)
    with pytest.raises(FileError, match="through a link"):
        export.write_files(out)
    with pytest.raises(FileError, match="cannot write"):
        export.write_files(source)
