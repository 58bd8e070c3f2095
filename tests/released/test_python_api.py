"""A program written against the first release's Python API keeps working."""

import dataclasses
import inspect

import pytest

import protoloupe
from protoloupe import errors
from tests.released.cases import TWO
from tests.support import KITCHEN_PROTOS

READING = "*, schema=(), type=None, raw=False, container=None"
SIGNATURES = {
    "open": f"path, {READING}",
    "from_bytes": f"data, {READING}",
    "Document.get": "self, path",
    "Document.set": "self, path, value",
    "Document.delete": "self, path",
    "Document.walk": "self, path=''",
    "Document.check": "self",
    "Document.to_bytes": "self",
    "Document.save": "self, path=None",
}
ERROR_BASES = {
    "ProtoloupeError": Exception,
    "FileError": errors.ProtoloupeError,
    "FileChangedError": errors.FileError,
    "FormatError": errors.ProtoloupeError,
    "SchemaError": errors.ProtoloupeError,
    "PathError": errors.ProtoloupeError,
    "EditError": errors.ProtoloupeError,
    "LimitError": errors.ProtoloupeError,
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_parameters_stay_and_new_ones_are_optional(name):
    owner, _, function = name.rpartition(".")
    now = inspect.signature(getattr(protoloupe.Document if owner else protoloupe, function)).parameters
    then = inspect.signature(eval(f"lambda {SIGNATURES[name]}: None")).parameters
    assert list(now)[: len(then)] == list(then)
    for parameter in now.values():
        if old := then.get(parameter.name):
            assert (parameter.kind, parameter.default) == (old.kind, old.default)
        else:
            assert parameter.default is not parameter.empty


def test_errors_keep_their_family():
    for name, base in ERROR_BASES.items():
        assert getattr(protoloupe, name) is getattr(errors, name)
        assert issubclass(getattr(errors, name), base)
    assert issubclass(errors.UnsupportedError, errors.FormatError)
    assert {*ERROR_BASES, "Document", "Field", "open", "from_bytes"} <= set(protoloupe.__all__)


def test_values_and_walks():
    document = protoloupe.from_bytes(TWO, schema=KITCHEN_PROTOS, type="kitchen.Two")
    assert (document.type, document.layers, document.check()) == ("kitchen.Two", (), [])
    paths = ["id", "name", "child", "packed", "ratio", "shade", "shades", "flag", "blob", "shade_by_id", "code"]
    assert [document.get(path) for path in paths] == [
        2, "中", b"\x08\x07\x12\x01a", [1, 2, 3, 4], 1.5, "DARK", ["LIGHT", "DARK"], True, b"\0\xffA", {5: "LIGHT"}, 0,
    ]  # fmt: skip
    assert [dataclasses.astuple(field) for field in document.walk("box")] == [
        ("box.width", "int32", 2, True),
        ("box.labels", "string[]", 3, False),
        ("box.labels[0]", "string", 3, True),
    ]
    assert [field.name for field in dataclasses.fields(protoloupe.Field)] == ["path", "type", "size", "is_scalar"]


def test_edits_and_saves(tmp_path):
    document = protoloupe.from_bytes(b"CAUSAmhp", container="base64", raw=True)
    assert document.set("2", "bye") is None
    assert document.delete("1") is None
    document.set("3", b"\0")
    document.save(tmp_path / "reply")
    assert document.to_bytes() == (tmp_path / "reply").read_bytes() == b"EgNieWUaAQA="
    (tmp_path / "reply").write_bytes(b"another program's")
    with pytest.raises(protoloupe.FileChangedError):
        document.save()
    with pytest.raises(protoloupe.PathError):
        document.get("9")
