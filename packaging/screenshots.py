"""Usage: .venv/bin/python packaging/screenshots.py

Draws the pictures in docs/images/ from the real window, with no display.
"""

import os
import shutil
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy
import onnx
from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Options
from protoloupe.ui import app
from protoloupe.ui.shell.main_window import MainWindow

PROJECT = Path(__file__).resolve().parent.parent
SAMPLES = PROJECT / "resources" / "samples"


def rest(window: MainWindow) -> None:
    """Until no job has run for longer than any delay in the window."""
    quiet_since = time.monotonic()
    while time.monotonic() - quiet_since < 0.5:
        QApplication.processEvents()
        time.sleep(0.01)
        if window.workspace.running_jobs:
            quiet_since = time.monotonic()


def draw(window: MainWindow, name: str) -> None:
    rest(window)
    window.status.line.clear()
    window.grab().save(str(PROJECT / "docs" / "images" / f"{name}.png"))


def write_residual_network(path: Path) -> Path:
    """The samples have no model with branches."""
    nodes, weights = [], []

    def add(operator: str, *inputs: str, **attributes: object) -> str:
        name = f"{operator.lower()}{sum(node.op_type == operator for node in nodes) + 1}"
        nodes.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def convolve(value: str, into: int, out: int, size: int, stride: int = 1) -> str:
        data = numpy.zeros((out, into, size, size), numpy.float32)
        weights.append(onnx.numpy_helper.from_array(data, f"conv{len(weights) + 1}.weight"))
        return add("Conv", value, weights[-1].name, pads=[size // 2] * 4, strides=[stride] * 2)

    last = add("MaxPool", "image", kernel_shape=[2, 2], strides=[2, 2])
    for into, out in pairwise((3, 16, 32, 64)):
        inner = convolve(add("Relu", convolve(last, into, out, 3, 2)), out, out, 3)
        last = add("Relu", add("Add", inner, convolve(last, into, out, 1, 2)))
    shapes = {"image": [1, 3, 224, 224], add("GlobalAveragePool", last): [1, 64, 1, 1]}
    first, final = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shapes[name]) for name in shapes)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "resnet", [first], [final], weights)), path)
    return path


def main(folder: Path) -> None:
    (PROJECT / "docs" / "images").mkdir(exist_ok=True)
    files = [Path(shutil.copy(SAMPLES / name, folder)) for name in ("classifier.onnx", "response.b64")]
    window = app.start(files, Options())
    window.resize(1200, 760)
    rest(window)
    workspace = window.workspace
    model = workspace.sessions[0]
    workspace.activate(model)
    workspace.run_action("view.light")
    model.edit("Set", lambda document: document.set("graph.node[1].op_type", "Elu"))
    model.select("graph.node[1].op_type")
    draw(window, "window")
    workspace.run_action("view.dark")
    model.select("graph.initializer[0]")
    rest(window)
    workspace.run_action("view.array")
    draw(window, "dark")
    workspace.run_action("view.light")
    workspace.open_paths([write_residual_network(folder / "resnet.onnx")])
    rest(window)
    workspace.run_action("view.graph")
    rest(window)
    workspace.session.select("graph.node[3]")
    draw(window, "graph")
    workspace.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"PROTOLOUPE_HOME": scratch, "QT_QPA_PLATFORM": "offscreen"}
        application = QApplication([])
        main(Path(scratch))
