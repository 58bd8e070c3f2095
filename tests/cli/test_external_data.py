"""Weights in a data file or a zip member, against onnx, onnxruntime and numpy."""

import json
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

WEIGHTS = np.arange(6, dtype="f4").reshape(2, 3)
WEIGHT = "graph.initializer[1]"


@pytest.fixture
def model(tmp_path):
    weights = [numpy_helper.from_array(WEIGHTS + 10, "a"), numpy_helper.from_array(WEIGHTS, "b")]
    output = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [2, 3])
    graph = helper.make_graph([helper.make_node("Add", ["a", "b"], ["y"])], "g", [], [output], weights)
    made = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
    onnx.save(made, tmp_path / "old/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    return tmp_path / "old/m.onnx"


def test_external_data_is_read_and_not_changed(cli, model):
    assert cli("tensor", model, WEIGHT, "--to-npy", "w.npy").status == 0
    assert np.array_equal(np.load("w.npy"), WEIGHTS)
    assert "viewed but not changed" in cli("tensor", model, WEIGHT, "--from-npy", "w.npy", "--in-place").err


@pytest.mark.parametrize(
    ("location", "problem"),
    [("gone", "is missing"), ("short", "too short"), ("../old/w.bin", "not a path inside"), ("link", "leads outside")],
)
def test_a_location_that_cannot_be_read(cli, model, location, problem):
    (model.parent / "short").write_bytes(bytes(30))
    (model.parent.parent / "outside").write_bytes(bytes(48))
    (model.parent / "link").symlink_to("../outside")
    cli("set", model, f"{WEIGHT}.external_data[0].value", location, "--in-place")
    outcome = cli("tensor", model, WEIGHT)
    assert outcome.status == 1
    assert problem in outcome.out


def test_a_model_saved_in_another_folder_runs(cli, model):
    for name in ("first", "second"):
        assert cli("set", model, "producer_name", name, "-o", "new/m.onnx").status == 0
    assert np.array_equal(onnxruntime.InferenceSession("new/m.onnx").run(None, {})[0], 2 * WEIGHTS + 10)


def test_another_file_of_the_same_name_is_kept(cli, model, tmp_path):
    (tmp_path / "new/w.bin").write_bytes(b"mine")
    assert "another file of the same name" in cli("set", model, "producer_name", "x", "-o", "new/m.onnx").err
    assert [each.read_bytes() for each in (tmp_path / "new").iterdir()] == [b"mine"]


@pytest.mark.parametrize(("strides", "expected"), [([2, 1], [[1, 2], [3, 4]]), ([1, 3], [[1, 4], [2, 5]])])
def test_a_zip_member_is_read_by_offset_and_strides(cli, strides, expected):
    tensor = {"dims": [2, 2], "offset": 1, "strides": strides, "dataType": "FLOAT", "data": {"key": "tensors/0"}}
    with zipfile.ZipFile("m.pt", "w") as archive:
        archive.writestr("m/tensors/0", WEIGHTS.tobytes())
        archive.writestr("m/model.json", json.dumps({"tensors": [tensor]}))
    assert cli("tensor", "m.pt", "-t", "torch.ModelDef", "tensors[0]", "--to-npy", "w.npy").status == 0
    assert np.load("w.npy").tolist() == expected
