import os
import subprocess
import sys

import pytest
from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.unknown_fields import UnknownFieldSet

from protoloupe import progress
from protoloupe.errors import SchemaError
from protoloupe.schema.load import protoc as protoc_module
from protoloupe.schema.registry import Registry
from tests.schema.trees import field_types, problems, protoc, write

PLAIN = 'syntax = "proto2";\npackage {};\n// Café\nmessage M {{ optional string s = 1 [default = "x"]; }}\n'


def test_descriptors_are_those_of_protoc(tmp_path):
    write(
        tmp_path,
        {
            "a/top.proto": 'import public "b/low.proto"; import "google/api/annotations.proto"; message T { L l = 1; }'
            ' service S { rpc Get(T) returns (L) { option (google.api.http).get = "/x"; } }',
            "b/low.proto": 'edition = "2023"; message L { L l = 1 [features.message_encoding = DELIMITED]; }',
            "new.proto": 'edition = "2024"; import option "google/api/field_behavior.proto";'
            " local message N { int32 n = 1 [(google.api.field_behavior) = REQUIRED]; }",
        },
    )
    registry = Registry.load([tmp_path])
    ours = {file.name: type(file).FromString(file.SerializeToString()) for file in registry.schemas[0].files}
    for file in ours.values():
        file.ClearField("source_code_info")
    assert ours == {file.name: file for file in protoc(tmp_path, "a/top.proto", "b/low.proto", "new.proto").file}
    assert not registry.problems


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_files_as_users_save_and_name_them(tmp_path):
    folder = tmp_path / "a:b é=c"
    names = {"bom": "-x.proto", "utf16": "@y.proto", "crlf": "a b:c\n.proto", "latin1": "LOUD.PROTO"}
    encodings = {"bom": "utf-8-sig", "utf16": "utf-16", "crlf": "utf-8", "latin1": "latin-1"}
    for package, name in names.items():
        write(folder, {name: PLAIN.format(package).replace("\n", "\r\n").encode(encodings[package])})
    registry = Registry.load([folder])
    assert not registry.problems
    assert [registry.comment(registry.find_message(f"{package}.M")) for package in names] == ["Café"] * 4
    assert Registry.load([folder / "-x.proto"]).find_message("M").file.name == "-x.proto"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('syntax = "proto3";\nmessage A {\n  int32 x = ;\n}', r"bad\.proto:3:13: Expected field number"),
        (
            'syntax = "proto3";\nimport "ok.proto";\nmessage A { Typo t = 1; }',
            r'bad\.proto:3:13: "Typo" is not defined',
        ),
        (b"\xff\xfes\0\0\xd8", r"bad\.proto: the file starts as UTF-16"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(tmp_path, text, said):
    write(tmp_path, {"bad.proto": text, "ok.proto": "message Ok {}"})
    with pytest.raises(SchemaError, match=said):
        Registry.load([tmp_path / "bad.proto"])


def test_absent_sources_and_roots_are_named(tmp_path):
    with pytest.raises(SchemaError, match=r"gone\.proto: no such file"):
        Registry.load([tmp_path / "gone.proto"])
    with pytest.raises(SchemaError, match="gone is not a folder"):
        Registry.load([tmp_path], [tmp_path / "gone"])


def test_roots_are_inferred_for_each_import(tmp_path):
    write(
        tmp_path,
        {
            "one/common.proto": "package one; message C {}",
            "one/main.proto": 'package one; import "common.proto"; import "lib/x.proto";'
            " message M { C c = 1; X x = 2; }",
            "two/common.proto": "package two; message C {}",
            "two/main.proto": 'package two; import "common.proto"; import "../vendor/lib/x.proto";'
            ' import "example.com/flat/y.proto"; import "google/longrunning/operations.proto";'
            " message M { C c = 1; X x = 2; Y y = 3; google.longrunning.Operation o = 4; }",
            "two/y.proto": "message Y {}",
            "vendor/lib/x.proto": "message X {}",
            "vendor/google/protobuf/any.proto": "package google.protobuf; message Any {}",
        },
    )
    (tmp_path / "two" / "loop").symlink_to(tmp_path)
    registry = Registry.load([tmp_path])
    assert not registry.problems
    assert field_types(registry.find_message("one.M")) == {"c": "one.C", "x": "X"}
    assert list(field_types(registry.find_message("two.M")).values()) == [
        "two.C",
        "X",
        "Y",
        "google.longrunning.Operation",
    ]
    assert registry.find_message("X").file.name == "lib/x.proto"
    assert len(registry.user_types()) == 6


def test_a_single_file_finds_imports_above_and_beside_it_unless_told_where(tmp_path):
    write(
        tmp_path,
        {
            "repo/api/app/v1/main.proto": 'package app.v1; import "app/base.proto"; import "ext/far.proto";'
            " message M { Base b = 1; Far f = 2; }",
            "repo/api/app/base.proto": "message Base {}",
            "repo/third_party/ext/far.proto": "message Far { int32 near = 1; }",
            "told/ext/far.proto": "message Far { int32 told = 1; }",
        },
    )
    (tmp_path / "repo" / ".git").mkdir()
    main = tmp_path / "repo/api/app/v1/main.proto"
    inferred = Registry.load([main])
    assert not inferred.problems
    assert inferred.find_message("M").file.name == "app/v1/main.proto"
    assert inferred.find_message("Far").fields[0].name == "near"
    assert Registry.load([main], [tmp_path / "told"]).find_message("Far").fields[0].name == "told"


def test_a_missing_import_is_named_and_its_fields_show_raw(tmp_path):
    text = """syntax = "proto2"; package app;
        import "nowhere/lost.proto";
        option (lost.file_option) = { a: [1, 2] b: "];" };
        message M {
          optional int32 id = 1 [(lost.rule).min = 1, default = 7, (lost.other) = true];
          optional lost.Thing thing = 2 [(lost.rule) = { x: 1, y: 2 }];
          optional lost.Colour colour = 3 [default = RED];
          repeated lost.Colour colours = 4 [packed = true];
          map<string, lost.Thing
            .Inner> by_name = 5;
        }
        extend lost.Thing { optional int32 extra = 100; }
        service S { rpc Get(stream lost.Thing) returns (M) { option (lost.route) = "/"; } }"""
    registry = Registry.load([write(tmp_path, {"m.proto": text}) / "m.proto"])
    [problem] = problems(registry, tmp_path)
    assert problem.startswith('m.proto:2: the import "nowhere/lost.proto" is missing; fields of lost.Thing, ')
    message = message_factory.GetMessageClass(registry.find_message("M")).FromString(
        bytes.fromhex("12020805 1802 22020102")
    )
    assert (message.id, message.colour, message.colours) == (7, 2, [1, 2])
    assert [(field.field_number, field.data) for field in UnknownFieldSet(message.thing)] == [(1, 5)]
    assert [each.full_name for each in registry.user_types()] == ["app.M"]


def test_a_list_of_a_missing_type_takes_packed_enums(tmp_path):
    write(tmp_path, {"m.proto": 'import "nowhere.proto"; message M { repeated Lost list = 1; }'})
    assert field_types(Registry.load([tmp_path]).find_message("M")) == {"list": FieldDescriptor.TYPE_BYTES}


def test_a_wrong_guess_at_an_import_is_taken_back(tmp_path):
    write(tmp_path, {"m.proto": 'import "nowhere/t.proto"; message M { Lost l = 1; }', "t.proto": "message Other {}"})
    assert problems(Registry.load([tmp_path]), tmp_path) == [
        'm.proto:1: the import "nowhere/t.proto" is missing; fields of Lost show raw'
    ]


def test_a_folder_cut_out_of_its_tree_keeps_its_names(tmp_path):
    main = 'import "big/part/t.proto"; import "nowhere.proto"; option (lost) = 1; message M { big.part.T t = 1; }'
    registry = Registry.load([write(tmp_path, {"m.proto": main, "t.proto": "package big.part; message T {}"})])
    assert problems(registry, tmp_path) == ['m.proto:1: the import "nowhere.proto" is missing']
    assert registry.find_message("T").file.name == "big/part/t.proto"


def test_bad_files_do_not_stop_the_rest(tmp_path):
    write(
        tmp_path,
        {
            "a.proto": "message A { int32 first = 1; }",
            "broken.proto": "\nmessage B { oops }",
            "cycle1.proto": 'import "cycle2.proto"; message C1 { C2 c = 1; }',
            "cycle2.proto": 'import "cycle1.proto"; message C2 { C1 c = 1; }',
            "twice.proto": "\n\nmessage A { int32 second = 1; } message Twice { A a = 1; }",
            "user.proto": 'import "a.proto"; import "broken.proto"; message U { A a = 1; B b = 2; }',
            "z.proto": "message Z {}",
        },
    )
    registry = Registry.load([tmp_path])
    assert {each.name for each in registry.user_types()} == {"A", "C1", "C2", "Twice", "U", "Z"}
    assert registry.find_message("A").fields[0].name == "first"
    assert registry.find_message("Twice").fields[0].message_type.fields[0].name == "second"
    assert problems(registry, tmp_path) == [
        "broken.proto:2:18: Expected field name.",
        'cycle1.proto:1: the import "cycle2.proto" leads back to this file; fields of C2 show raw',
        'user.proto:1: the import "broken.proto" is missing; fields of B show raw',
        "twice.proto:3: A is already defined in a.proto; the name means that one",
    ]


def test_missing_imports_come_from_other_sources_and_bundled_schemas(tmp_path):
    main = 'package p; import "unfindable/e.proto"; import "onnx.proto"; message M { E e = 1; onnx.TensorProto t = 2; }'
    write(tmp_path, {"one/m.proto": main, "two/other.proto": "package p; enum E { ZERO = 0; }"})
    registry = Registry.load([tmp_path / "one", tmp_path / "two"])
    assert not registry.problems
    e, t = registry.find_message("M").fields
    assert (e.enum_type.full_name, "raw_data" in t.message_type.fields_by_name) == ("p.E", True)


def test_a_frozen_program_starts_itself_and_survives_a_crash(tmp_path, monkeypatch):
    program = tmp_path / "program.py"
    program.write_text(
        "import os, sys\nfrom grpc_tools import protoc\nfrom protoloupe.schema.load.protoc import run_as_child\n"
        "real = protoc.main\n"
        "protoc.main = lambda a: os._exit(9) if any('Fatal' in open(n).read() for n in a if n[0] == '.') else real(a)\n"
        "assert sys.argv[1] == '--run-protoc'\nsys.exit(run_as_child(sys.argv[2:]))"
    )
    popen = subprocess.Popen
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **rest: popen([argv[0], program, *argv[1:]], **rest))
    registry = Registry.load([write(tmp_path, {"a.proto": "message Fatal {}", "b.proto": "message B {}"})])
    assert [each.name for each in registry.user_types()] == ["B"]
    assert problems(registry, tmp_path) == ["a.proto: protoc crashed on this file"]


def test_cancelling_ends_protoc(tmp_path, monkeypatch):
    children, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(popen(*a, **k)) or children[-1])

    def cancel(activity, done, total):
        if activity == protoc_module.ACTIVITY and children:
            raise progress.Interrupted

    with progress.watching(cancel), pytest.raises(progress.Interrupted):
        Registry.load([write(tmp_path, {"a.proto": "message A {}"})])
    assert children[0].returncode is not None


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_a_comment_ends_at_any_line_end(tmp_path, end):
    lines = ["// A note", 'syntax = "proto3";', "message A { int32 a = 1; } // more", "message B { A a = 1; }"]
    registry = Registry.load([write(tmp_path, {"a.proto": end.join(lines).encode()}) / "a.proto"])
    assert [each.name for each in registry.user_types()] == ["A", "B"] and not registry.problems


@pytest.mark.parametrize("text", [b"", b"\xef\xbb\xbf \n", b"// message A {}", b'syntax = "proto3"; package a;'])
@pytest.mark.parametrize("source", ["a.proto", ""])
def test_a_source_that_defines_nothing_says_so(tmp_path, text, source):
    (problem,) = Registry.load([write(tmp_path, {"a.proto": text}) / source]).problems
    assert "defines nothing" in problem.message
