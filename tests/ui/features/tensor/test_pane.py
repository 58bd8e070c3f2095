import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from protoloupe.ui.widgets import theme
from tests.analysis.tensors.building import ONNX, encoded
from tests.ui.window_rig import three

VALUES = np.arange(24, dtype="f4").reshape(2, 3, 4)


def weight(values=VALUES, **fields):
    return {"dims": values.shape, "data_type": 1, "raw_data": values.tobytes()} | fields


def grid(pane):
    model = pane.model
    return [[model.index(row, column).data() for column in range(model.columns)] for row in range(model.rows)]


def texts(values):
    return [[str(value) for value in row] for row in values]


def test_slices_statistics_and_pictures(rig, open_view, qtmodeltester):
    rig.open(encoded(ONNX, **weight()), ONNX)
    pane = open_view("Ctrl+5")
    qtmodeltester.check(pane.model)
    assert grid(pane) == texts(VALUES[0])
    assert {name: label.text() for name, label in pane.figures.values.items()} == {
        "minimum": "0.0",
        "maximum": "23.0",
        "mean": "11.5",
        "standard deviation": f"{VALUES.std(dtype=float):.7g}",
        "zeros": "1",
        "NaN": "0",
        "inf": "0",
    }
    assert pane.histogram.bars.opts["height"].sum() == 24
    rig.press("Tab", "Up")
    assert grid(pane) == texts(VALUES[1])
    assert pane.heat_map.image.image.tolist() == VALUES[1].tolist()
    point = pane.heat_map.plot.getViewBox().mapViewToScene(QPointF(0.9, 0.5))
    rig.click(pane.heat_map.view.viewport(), pane.heat_map.view.mapFromScene(point))
    assert pane.sheet.currentIndex().data() == "19.0"


def test_jumps_to_the_largest_value_and_round_the_nans(rig, open_view):
    values = VALUES.copy()
    values[0, 1, 2], values[1, 0, 1], values[1, 1, 1], values[1, 2, 0] = np.nan, 99, np.inf, np.nan
    rig.open(encoded(ONNX, **weight(values)), ONNX)
    pane, visited = open_view("Ctrl+5"), []
    for key in ("Alt+L", "Alt+N", "Alt+N", "Alt+L"):
        rig.press(key)
        visited.append((*pane.slices.chosen, pane.sheet.currentIndex().row(), pane.sheet.currentIndex().column()))
    assert visited == [(1, 0, 1), (1, 2, 0), (0, 1, 2), (1, 0, 1)]
    assert pane.figures.values["standard deviation"].text() == f"{values[np.isfinite(values)].std(dtype=float):.7g}"


@pytest.mark.parametrize("shape", [(10, 40), (30, 10)])
def test_the_heat_map_has_the_proportions_of_the_tensor(rig, open_view, shape):
    rig.open(encoded(ONNX, **weight(np.ones(shape, "f4"))), ONNX)
    drawn = open_view("Ctrl+5").heat_map.image.sceneBoundingRect()
    assert drawn.width() / drawn.height() == pytest.approx(shape[1] / shape[0], rel=0.02)
    rig.press("Alt+N")
    assert rig.status_message == "No element is NaN"


def test_coming_back_to_the_view_works_nothing_out_again(rig, open_view):
    rig.open(encoded(ONNX, **weight()), ONNX)
    tensor = open_view("Ctrl+5").tensor
    rig.press("Ctrl+0")
    assert open_view("Ctrl+5").tensor is tensor


def test_editing_a_cell_keeps_the_place(rig, open_view):
    rig.open(encoded(ONNX, **weight()), ONNX)
    pane = open_view("Ctrl+5")
    pane.slices.choose([1])
    rig.press("Down", "Right")
    rig.enter("nan")
    changed = VALUES.copy()
    changed[1, 1, 1] = np.nan
    assert rig.data == encoded(ONNX, **weight(changed))
    assert (pane.sheet.currentIndex().data(), pane.figures.values["NaN"].text()) == ("nan", "1")
    rig.enter("much")
    assert "much" in pane.notice.text()
    rig.press("Ctrl+Z")
    assert grid(pane) == texts(VALUES[1])
    assert not pane.notice.isVisible()


def test_bytes_with_a_chosen_type_and_shape(rig, open_view):
    rig.open(three(blob=np.int16([1, -2, 3, -4]).tobytes()), "kitchen.Three")
    pane = open_view("Ctrl+5", "blob")
    assert pane.tensor.shape == (8,)
    pane.types.textActivated.emit("int16")
    for shape, shown, notice in (("-1, 2", [["1", "-2"], ["3", "-4"]], ""), ("3", [["1", "-2", "3", "-4"]], "needs 6")):
        pane.shape.setFocus()
        pane.shape.selectAll()
        rig.answer(shape)
        assert grid(pane) == shown
        assert notice in pane.notice.text()


def test_it_follows_the_selection(rig, open_view):
    tensors = [weight(name="a"), {"name": "b", "dims": [2, 2, 2], "data_type": 7, "int64_data": range(8)}]
    rig.open(encoded("onnx.ModelProto", ir_version=8, graph={"initializer": tensors}), "onnx.ModelProto")
    rig.press("Ctrl+9")
    pane = open_view("Ctrl+5", "ir_version")
    assert "Select a tensor" in pane.notice.text()
    rig.go("graph.initializer[0].name")
    assert pane.tensor.name == "a"
    for at in (6, 1):
        rig.go(f"graph.initializer[1].int64_data[{at}]")
        assert pane.sheet.currentIndex().data() == str(at)
    rig.go("ir_version")
    assert pane.tensor.name == "b"


def test_data_that_is_elsewhere(rig, open_view):
    place = [{"key": "location", "value": "<b>w.bin"}]
    rig.open(encoded(ONNX, dims=[2], data_type=1, data_location=1, external_data=place), ONNX)
    pane = open_view("Ctrl+5")
    assert 'stored elsewhere, in "<b>w.bin"' in pane.notice.text()
    assert not pane.sheet.isVisible()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_values_that_cannot_be_drawn(rig, open_view):
    for at, values in enumerate(([np.nan], [1.7e308, -1.7e308], [5e-324, 0], [7, 7], [np.inf, 1])):
        rig.open(three(samples=values), "kitchen.Three", name=f"{at}.bin")
        pane = open_view("Ctrl+5", "samples")
        assert not pane.grab().isNull()
        assert grid(pane) == texts([np.float64(values)])


def test_export_and_import(rig, open_view, choose, tmp_path):
    rig.open(encoded(ONNX, **weight()), ONNX)
    pane = open_view("Ctrl+5")
    choose(file := tmp_path / "w.npy")
    pane.export_requested.emit()
    rig.settle()
    np.save(file, -np.load(file))
    pane.import_requested.emit()
    assert rig.data == encoded(ONNX, **weight(-VALUES))
    np.save(file, np.zeros(3))
    pane.import_requested.emit()
    assert rig.data == encoded(ONNX, **weight(-VALUES))
    assert rig.bar("error")


def test_copying(rig, open_view):
    rig.open(encoded(ONNX, **weight()), ONNX)
    open_view("Ctrl+5")
    rig.press("Shift+Down", "Shift+Right", "Ctrl+C")
    assert QApplication.clipboard().text() == "0.0\t1.0\n4.0\t5.0"


def test_heavy_libraries_load_on_first_use():
    code = """
import sys
import protoloupe.ui.shell.main_window, protoloupe.ui.features.sizes.pane
assert not {"numpy", "pyqtgraph"} & set(sys.modules)
import protoloupe.cli.tensor
assert not {"ml_dtypes", "pyqtgraph"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("at", [0, 333, 1023])
def test_an_outlying_column_and_a_row_of_nan_reach_the_screen(rig, open_view, at):
    values = np.random.default_rng(1).normal(size=(1024, 1024)).astype("f4")
    values[:, at], values[at] = 50, np.nan
    rig.open(encoded(ONNX, **weight(values)), ONNX)
    heat_map = open_view("Ctrl+5").heat_map
    rig.settle()
    for width in (1280, 1000):
        rig.window.resize(width, 800)
        rig.settle()
        box = heat_map.view.mapFromScene(heat_map.plot.getViewBox().sceneBoundingRect()).boundingRect()
        image = heat_map.view.grab(box).toImage()
        across = [image.pixelColor(x, image.height() // 2).name() for x in range(image.width())]
        down = [image.pixelColor(image.width() // 2, y).name() for y in range(image.height())]
        assert 0 < across.count("#fde725") < 6  # the top of the colour scale
        assert 0 < down.count(theme.colours().damage.name()) < 6


def test_shift_extends_the_selection_in_the_grid(rig, open_view):
    rig.open(encoded(ONNX, **weight()), ONNX)
    sheet = open_view("Ctrl+5").sheet
    rig.press("Right", "Ctrl+Shift+End")
    assert sheet.selected_blocks() == [(range(3), range(1, 4))]


def test_a_quantized_weight_is_also_shown_dequantized(rig, open_view):
    stored = {"name": "w", "dims": [1, 2], "data_type": 3, "int32_data": [2, -4]}
    scale = {"name": "s", "data_type": 1, "float_data": [0.5]}
    graph = {"node": [{"op_type": "DequantizeLinear", "input": ["w", "s"]}], "initializer": [stored, scale]}
    rig.open(encoded("onnx.ModelProto", graph=graph), "onnx.ModelProto")
    rig.session.select("graph.initializer[0]")
    rig.settle()
    pane = open_view("Ctrl+5")
    assert grid(pane) == [["2", "-4"]]
    rig.click(pane.dequantize)
    assert grid(pane) == [["1.0", "-2.0"]]
