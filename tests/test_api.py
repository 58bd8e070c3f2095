import doctest
import subprocess
import sys

import pytest

import protoloupe
from tests.support import KITCHEN_PROTOS, PROJECT, oracle_class


def test_the_examples_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(PROJECT / "docs" / "python-api.md"), module_relative=False)
    assert result.attempted > 15
    assert not result.failed


def test_it_imports_no_qt_and_no_numpy():
    code = "import sys, protoloupe; print([name for name in ('PySide6', 'numpy') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_values_of_every_kind_go_in_and_come_out():
    three = oracle_class("kitchen.Three")
    values = {"id": -5, "ratio": 0.5, "flag": True, "display_name": "中", "blob": b"\0\xff", "mood": "EAGER"}
    document = protoloupe.from_bytes(b"", schema=KITCHEN_PROTOS, type="Three")
    for path, value in values.items():
        document.set(path, value)
    document.set('counts["a"]', 1)
    document.set("deltas[+]", -2)
    document.set("child", three(id=1).SerializeToString())
    assert three.FromString(document.to_bytes()) == three(**values, counts={"a": 1}, deltas=[-2], child=three(id=1))
    assert {path: document.get(path) for path in values} == values
    assert (document.get("counts"), document.get("deltas"), document.get("child")) == ({"a": 1}, [-2], b"\x08\x01")


@pytest.mark.parametrize(("path", "value"), [("blob", 12), ("display_name", 1), ("id", None), ("id", 1.5), ("id", b"")])
def test_a_value_of_the_wrong_kind_is_refused(path, value):
    document = protoloupe.from_bytes(b"", schema=[KITCHEN_PROTOS], type="Three")
    with pytest.raises(protoloupe.EditError):
        document.set(path, value)


def test_every_error_is_of_the_family(tmp_path):
    with pytest.raises(protoloupe.FileError, match="missing"):
        protoloupe.open(tmp_path / "missing")
    with pytest.raises(protoloupe.SchemaError, match="Nope"):
        protoloupe.from_bytes(b"", type="Nope")
    with pytest.raises(protoloupe.PathError):
        protoloupe.from_bytes(b"\x08\x01").get("2")
    with pytest.raises(protoloupe.FileError, match="no file"):
        protoloupe.from_bytes(b"").save()


@pytest.mark.parametrize(
    ("path", "value"), [("id", 10**5000), ("900", 1.5), ("900", True), ("by_id[1]", b"\xff")], ids=range(4)
)
def test_a_value_that_would_not_read_back_is_refused(path, value):
    document = protoloupe.from_bytes(b"", schema=KITCHEN_PROTOS, type="Three")
    with pytest.raises(protoloupe.EditError):
        document.set(path, value)
    assert document.to_bytes() == b""


def test_a_narrow_float_keeps_its_value_in_a_double():
    import numpy as np

    document = protoloupe.from_bytes(b"", raw=True)
    document.set("1:double", np.float32(0.1))
    assert document.get("1:double") == 0.10000000149011612


def test_what_is_no_file_name_and_no_data():
    with pytest.raises(protoloupe.FileError, match="NUL"):
        protoloupe.open("a\0b")
    with pytest.raises(TypeError):
        protoloupe.from_bytes(5)


def test_lengths_json_and_messages_of_a_stream():
    stream = protoloupe.from_bytes(b"\x02\x08\x09\x03\xf8\x07\x01", type="onnx.ModelProto", container="delimited")
    assert (stream.length(), stream.length("[0].opset_import"), stream.to_message("[0]").ir_version) == (2, 0, 9)
    assert stream.to_json(lossy=True) == '{"irVersion": "9"}\n{}\n'
    with pytest.raises(protoloupe.FormatError, match=r"\[1\]\.127: a field that the schema lacks"):
        stream.to_json()
    for call in (stream.length, stream.to_json, stream.to_message):
        with pytest.raises(protoloupe.PathError, match="holds int64"):
            call("[0].ir_version")
    with pytest.raises(protoloupe.SchemaError, match="has no type"):
        protoloupe.from_bytes(b"\x08\x01", raw=True).to_message()
