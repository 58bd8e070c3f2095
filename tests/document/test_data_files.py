"""Edits of weights in data files: undo, saves, failed saves, outside changes and the journal."""

import json
import os
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from protoloupe.analysis.tensors.editing import set_element
from protoloupe.analysis.tensors.tensor import open_tensor
from protoloupe.document.document import Document, Options
from protoloupe.document.journal.restore import find_unsaved, restore
from protoloupe.document.journal.writer import Journal
from protoloupe.errors import EditError, FileChangedError, FileError
from protoloupe.schema.registry import Registry

VALUES = [0, 1, 2, 3]


class Onnx:
    tensor, options = "graph.initializer[0]", Options()

    def __init__(self, folder):
        self.path = folder / "m.onnx"
        graph = helper.make_graph([], "g", [], [], [numpy_helper.from_array(np.array(VALUES, "f4"), "w")])
        onnx.save(helper.make_model(graph), self.path, save_as_external_data=True, location="w.bin", size_threshold=0)

    def stored(self, path=None):
        return numpy_helper.to_array(onnx.load(path or self.path, format="protobuf").graph.initializer[0]).tolist()

    def open(self):
        return Document.open(self.path, self.options)

    def set(self, document, position, value):
        set_element(document, open_tensor(document.node(self.tensor)), position, str(value))

    def shown(self, document):
        return open_tensor(document.node(self.tensor)).read(0, 4).tolist()


class Torch(Onnx):
    tensor, options = "tensors[0]", Options(type_name="torch.ModelDef")

    def __init__(self, folder):
        self.path = folder / "m.pt"
        tensor = {"dims": [4], "strides": [1], "dataType": "FLOAT", "data": {"key": "tensors/0"}}
        with zipfile.ZipFile(self.path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("m/tensors/0", np.array(VALUES, "f4").tobytes())
            archive.writestr("m/model.json", json.dumps({"tensors": [tensor]}))

    def stored(self, path=None):
        with zipfile.ZipFile(path or self.path) as archive:
            return np.frombuffer(archive.read("m/tensors/0"), "f4").tolist()


@pytest.fixture(params=[Onnx, Torch])
def model(request, tmp_path):
    (tmp_path / "model").mkdir()
    return request.param(tmp_path / "model")


only_onnx = pytest.mark.parametrize("model", [Onnx], indirect=True)


def contents(model):
    return {each.name: each.read_bytes() for each in model.path.parent.iterdir()}


def test_undo_and_redo_across_saves(model):
    before, document = contents(model), model.open()
    model.set(document, 1, 9)
    document.set("producer_name", "me")
    assert (model.shown(document), contents(model)) == ([0, 9, 2, 3], before)
    document.save()
    assert model.stored() == [0, 9, 2, 3]
    assert model.open().node("producer_name").value == "me"
    document.undo(), document.undo()
    assert model.shown(document) == VALUES
    document.save()
    assert contents(model) == before
    document.redo()
    document.save()
    assert model.stored() == [0, 9, 2, 3]


def test_no_later_save_of_a_copy_reaches_the_original(model):
    before, document = contents(model), model.open()
    model.set(document, 1, 9)
    document.save(copy := model.path.with_name("copy.bak"))
    model.set(document, 2, 8)
    document.save()
    assert model.stored(copy) == [0, 9, 8, 3]
    for left, shown in ((1, [0, 9, 2, 3]), (0, VALUES)):
        while len(document.history.done) > left:
            document.undo()
        document.save()
        assert model.stored(copy) == model.shown(document) == shown
        assert before.items() <= contents(model).items()
    assert contents(model).keys() - before.keys() <= {"copy.bak", "copy.bak.data"}


def test_reading_again_keeps_the_edits_or_is_refused(model):
    document = model.open()
    model.set(document, 0, 7)
    document.save()
    model.set(document, 1, 9)
    document.reread(model.options)
    with pytest.raises(EditError, match="save or undo"):
        document.reread(Options(raw=True, layers=()))
    assert document.reload() == []
    document.save()
    assert model.stored() == [7, 9, 2, 3]


def test_the_journal_brings_the_edits_back(model):
    document = model.open()
    journal = Journal(document)
    model.set(document, 0, 7)
    document.save()
    document.undo()
    model.set(document, 1, 9)
    journal.close(discard=False)
    [unsaved] = find_unsaved().documents
    recovered = restore(unsaved.record, Registry())
    unsaved.journal.remove()
    assert model.shown(recovered) == [0, 9, 2, 3]
    recovered.undo()
    assert model.shown(recovered) == VALUES


@only_onnx
def test_a_data_file_that_another_program_replaced(model):
    document = model.open()
    journal = Journal(document)
    model.set(document, 1, 9)
    journal.close(discard=False)
    model.path.with_name("w.bin").unlink()
    model.path.with_name("w.bin").write_bytes(np.full(4, 5, "f4").tobytes())
    with pytest.raises(FileChangedError, match="the data file"):
        document.save()
    assert len(document.reload()) == 1
    [unsaved] = find_unsaved().documents
    with pytest.raises(FileChangedError, match="the data file"):
        restore(unsaved.record, Registry())
    unsaved.journal.remove()
    assert model.stored() == [5] * 4


@only_onnx
@pytest.mark.parametrize("name", ["m.onnx", "copy.onnx"])
@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_between_the_files_leaves_the_old_model_whole(model, monkeypatch, name, failing):
    before, document, calls, replace = contents(model), model.open(), iter(range(9)), os.replace

    def fail_once(*paths):
        if next(calls) == failing:
            raise OSError(5, "Input/output error")
        replace(*paths)

    model.set(document, 1, 9)
    document.set("producer_name", "me")
    monkeypatch.setattr(os, "replace", fail_once)
    with pytest.raises(FileError, match="Input/output"):
        document.save(model.path.with_name(name))
    assert (contents(model), len(document.history.done)) == (before, 2)
    document.save(model.path.with_name(name))
    assert model.stored(model.path.with_name(name)) == [0, 9, 2, 3]
