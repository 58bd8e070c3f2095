"""Buf's workspaces, its cache and its images."""

import gzip

import cramjam
import pytest
from google.protobuf import json_format, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.cli.inputs import load_registry
from protoloupe.errors import SchemaError
from protoloupe.schema.registry import Registry
from tests.schema.trees import field_types, write

ORDER = (
    'package shop; import "money.proto"; import "buf/rules.proto"; message Order { Money total = 1; r.Rule rule = 2; }'
)
FILES = {
    "api/order.proto": ORDER,
    "api/old/order.proto": "this does not compile",
    "lib/money.proto": "message Money {}",
    "money.proto": "message NotOfAnyModule {}",
}
V2 = {
    "buf.yaml": b"version: v2\nmodules:\n- path: api\n  excludes: [api/old]\n- path: lib\ndeps: [buf.build/o/rules]\n",
    "buf.lock": b"deps:\n- name: buf.build/o/rules\n  commit: 0123\n",
}
V1 = {
    "buf.work.yaml": b"version: v1\ndirectories: [api, lib]\n",
    "api/buf.yaml": b"version: v1\nbuild:\n  excludes: [old]\n",
    "api/buf.lock": b"deps:\n- {remote: buf.build, owner: o, repository: rules, commit: 0123}\n",
}


@pytest.mark.parametrize(("configuration", "source"), [(V2, "buf.yaml"), (V1, "")])
def test_a_workspace_loads_by_its_modules_with_the_locked_dependency(tmp_path, monkeypatch, configuration, source):
    monkeypatch.setenv("BUF_CACHE_DIR", str(tmp_path / "cache"))
    versions = {"0123": "package r; message Rule {}", "4567": "package r; message Other {}"}
    cached = {f"{commit}/files/buf/rules.proto": text for commit, text in versions.items()}
    write(tmp_path / "cache/v3/modules/b5/buf.build/o/rules", cached)
    registry = Registry.load([write(tmp_path / "work", FILES | configuration) / source])
    assert not registry.problems
    assert sorted(each.full_name for each in registry.user_types()) == ["Money", "shop.Order"]
    assert field_types(registry.find_message("Order")) == {"total": "Money", "rule": "r.Rule"}


def test_a_module_outside_the_workspace_is_named_and_the_files_still_load(tmp_path):
    write(tmp_path / "work", {"a.proto": "message A {}", "buf.yaml": b"version: v2\nmodules: [{path: ../b}]"})
    registry = Registry.load([tmp_path / "work"])
    assert "buf.yaml: path names '../b'" in str(registry.problems[0])
    assert registry.find_message("A").name == "A"


def test_a_missing_import_of_options_is_noted_once(tmp_path, capsys):
    text = 'import "buf/validate/validate.proto"; message {} {{ int32 n = 1 [(buf.validate.field).int32.gt = 0]; }}'
    files = {
        "a.proto": text.format("A"),
        "b.proto": text.format("B"),
        "c.proto": 'import "d.proto"; message C { D d = 1; }',
    }
    folder = write(tmp_path / "work", files)
    for notes in (1, 0):
        load_registry([str(folder)], [])
        printed = capsys.readouterr().err
        assert (printed.count("validate.proto"), printed.count("d.proto")) == (notes, 1)


SET = FileDescriptorSet(file=[{"name": "a.proto", "message_type": [{"name": "A", "options": {"deprecated": True}}]}])
JSON = json_format.MessageToJson(SET).replace('"deprecated"', '"[buf.validate.message]": {}, "deprecated"')
TEXT = text_format.MessageToString(SET).replace("deprecated", "[buf.validate.message] { x: 1 } deprecated")


@pytest.mark.parametrize(
    "image",
    [
        JSON.replace('"name": "a.proto"', '"name": "a.proto", "bufExtension": {"isImport": false}').encode(),
        JSON.encode("utf-16"),
        gzip.compress(JSON.encode()),
        ("# a comment\n" + TEXT.replace("message_type", "buf_extension: { is_import: false } message_type")).encode(),
        bytes(cramjam.zstd.compress(SET.SerializeToString())),
    ],
    ids=["json", "utf-16", "json.gz", "txtpb", "binpb.zst"],
)
def test_an_image_in_any_encoding(tmp_path, image):
    (tmp_path / "image").write_bytes(image)
    assert Registry.load([tmp_path / "image"]).find_message("A").GetOptions().deprecated


def test_a_broken_image_is_named(tmp_path):
    (tmp_path / "image").write_text(JSON[:-9])
    with pytest.raises(SchemaError, match="not a sound descriptor set"):
        Registry.load([tmp_path / "image"])
