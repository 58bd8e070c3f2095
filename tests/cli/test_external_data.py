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


def run(path):
    return onnxruntime.InferenceSession(str(path)).run(None, {})[0]


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def replace_weight(cli, model, value, *target):
    np.save("w.npy", np.full((2, 3), value, "f4"))
    return cli("tensor", model, WEIGHT, "--from-npy", "w.npy", *target)


def test_external_data_is_read(cli, model):
    assert cli("tensor", model, 'graph.initializer[name="b"]', "--to-npy", "w.npy").status == 0
    assert np.array_equal(np.load("w.npy"), WEIGHTS)


def test_a_weight_replaced_in_place_changes_only_its_bytes(cli, model):
    before = contents(model.parent)
    assert replace_weight(cli, model, 7, "--in-place").status == 0
    assert contents(model.parent) == before | {"w.bin": before["w.bin"][:24] + np.full(6, 7, "f4").tobytes()}


@pytest.mark.parametrize(("target", "data_file"), [("new/m.onnx", "w.bin"), ("old/copy.onnx", "copy.onnx.data")])
def test_a_weight_replaced_in_a_copy_leaves_the_original(cli, model, tmp_path, target, data_file):
    before = contents(model.parent)
    for value in (7, 8):
        assert replace_weight(cli, model, value, "-o", target).status == 0
        assert np.array_equal(run(target), WEIGHTS + 10 + value)
    onnx.checker.check_model(target)
    assert before.items() <= contents(model.parent).items()
    assert contents((tmp_path / target).parent).keys() - {"m.onnx", "w.bin", "copy.onnx"} <= {data_file}


def test_a_data_file_that_another_model_uses_is_not_replaced(cli, model):
    cli("set", model, "producer_name", "x", "-o", "old/copy.onnx")
    assert "another model uses" in replace_weight(cli, "old/copy.onnx", 7, "--in-place").err
    assert np.array_equal(run("old/copy.onnx"), WEIGHTS + 17)
    assert np.array_equal(run(model), 2 * WEIGHTS + 10)


def test_an_edit_in_a_data_file_cannot_go_to_standard_output(cli, model):
    assert "must be saved to a file" in replace_weight(cli, model, 7, "-o", "-").err


def test_sizes_count_the_data_file(cli, model):
    rows = {line.split(maxsplit=3)[-1]: int(line.split()[0]) for line in cli("sizes", model).out.splitlines()}
    graph = onnx.load(model, load_external_data=False).graph
    assert rows["graph.initializer (in data files)"] == 48
    assert rows["graph"] == graph.ByteSize() + 3 + 48
    largest = cli("sizes", model, "graph.initializer", "--top", "1").out.split()
    assert (int(largest[0]), largest[3]) == (graph.initializer[1].ByteSize() + 2 + 24, WEIGHT)


def test_a_save_warns_of_a_missing_data_file(cli, model):
    (model.parent / "w.bin").unlink()
    outcome = cli("set", model, "producer_name", "x", "-o", "new/m.onnx")
    assert outcome.status == 0
    assert '"w.bin" is missing' in outcome.err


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
def test_a_zip_member_is_read_and_replaced_by_offset_and_strides(cli, strides, expected):
    tensor = {"dims": [2, 2], "offset": 1, "strides": strides, "dataType": "FLOAT", "data": {"key": "tensors/0"}}
    with zipfile.ZipFile("m.pt", "w") as archive:
        archive.writestr("m/tensors/0", WEIGHTS.tobytes())
        archive.writestr("m/model.json", json.dumps({"tensors": [tensor]}))
    assert cli("tensor", "m.pt", "-t", "torch.ModelDef", "tensors[0]", "--to-npy", "w.npy").status == 0
    assert np.load("w.npy").tolist() == expected
    np.save("w.npy", -np.array(expected))
    assert cli("tensor", "m.pt", "-t", "torch.ModelDef", "tensors[0]", "--from-npy", "w.npy", "-o", "n.pt").status == 0
    with zipfile.ZipFile("n.pt") as archive:
        stored = np.frombuffer(archive.read("m/tensors/0"), "f4").tolist()
        assert archive.read("m/model.json").decode() == json.dumps({"tensors": [tensor]})
    assert stored == [-each if each in np.ravel(expected) else each for each in range(6)]
