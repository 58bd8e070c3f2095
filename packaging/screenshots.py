"""Usage: .venv/bin/python packaging/screenshots.py

Draws the pictures in docs/images/ from the real window, with no display.
"""

import os
import random
import shutil
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy
import onnx
from google.protobuf import message_factory, proto
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Options
from protoloupe.schema.registry import Registry
from protoloupe.ui import app
from protoloupe.ui.shell.main_window import MainWindow

PROJECT = Path(__file__).resolve().parent.parent
SAMPLES = PROJECT / "resources" / "samples"
SCHEMA = """syntax = "proto3";
package shop;
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";

enum Level { DEBUG = 0; INFO = 1; WARNING = 2; ERROR = 3; }

message Entry {
  google.protobuf.Timestamp time = 1;
  Level level = 2;
  string service = 3;
  string path = 4;
  int32 status = 5;
  double latency_ms = 6;
  map<string, string> labels = 7;
}

message Gateway {
  message Route {
    string prefix = 1;
    repeated string backend = 2;
    google.protobuf.Duration timeout = 3;
    uint32 retries = 4;
    bool needs_login = 5;
  }
  string name = 1;
  uint32 port = 2;
  Level log_level = 3;
  repeated Route route = 4;
  map<string, string> headers = 5;
}
"""
SETTINGS = """# proto-message: shop.Gateway

name: "storefront"
port: 8443
log_level: WARNING  # INFO fills the disk in a day

# The first prefix that matches wins.
route {
  prefix: "/search"
  backend: ["search-1:9000", "search-2:9000"]
  timeout { seconds: 2 }
  retries: 3
}
route {
  prefix: "/checkout"
  backend: "checkout:9000"
  # The bank may take this long to answer.
  timeout { seconds: 30 }
  needs_login: true
}
route {
  prefix: "/"
  backend: "pages:9000"
}

headers { key: "Cache-Control" value: "no-store" }
"""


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


def write_request_log(path: Path, registry: Registry) -> Path:
    entry, chance = message_factory.GetMessageClass(registry.lookup("shop.Entry")), random.Random(1)
    with path.open("wb") as file:
        for serial in range(50_000):
            service = chance.choices(["search", "cart", "checkout", "accounts", "images"], [9, 5, 3, 2, 1])[0]
            latency = round(chance.lognormvariate(3.6, 0.8), 1)
            status = 504 if latency > 300 else chance.choices([200, 404], [9, 1])[0]
            record = entry(
                time={"seconds": 1_772_366_400 + serial // 3},
                level={200: "INFO", 404: "WARNING", 504: "ERROR"}[status],
                service=service,
                path=f"/{service}/{chance.randrange(9999)}",
                status=status,
                latency_ms=latency,
                labels={"zone": chance.choice(["eu-1", "us-2"])},
            )
            proto.serialize_length_prefixed(record, file)
    return path


def show(window: MainWindow, path: Path, view: str, selection: str = "", theme: str = "light") -> None:
    workspace = window.workspace
    workspace.run_action(f"view.{theme}")
    workspace.open_paths([path])
    rest(window)
    workspace.session.select(selection)
    rest(window)
    workspace.run_action(f"view.{view}")
    rest(window)


def filter_and_count(window: MainWindow, condition: str, name: str) -> None:
    rows = window.workspace.tab.views.shown.rows
    rows.set_filter(condition)
    rest(window)
    rows.summary.count(next(column for column in rows.model.shown_columns if name in column.path))


def main(folder: Path) -> None:
    (folder / "shop.proto").write_text(SCHEMA)
    (folder / "gateway.txtpb").write_text(SETTINGS)
    registry = Registry.load([folder / "shop.proto"])
    window = app.start([], Options(registry))
    window.resize(1280, 800)
    workspace = window.workspace
    model = Path(shutil.copy(SAMPLES / "classifier.onnx", folder))

    show(window, write_request_log(folder / "requests.pb", registry), "table")
    filter_and_count(window, "latency_ms > 150 AND level != 'WARNING'", "service")
    draw(window, "table")

    show(window, folder / "gateway.txtpb", "text", "route[1].timeout")
    workspace.run_action("view.beside")
    draw(window, "text")

    show(window, model, "tree", "graph.node[1]")
    workspace.session.edit("Set", lambda document: document.set("graph.node[1].op_type", "Elu"))
    draw(window, "window")

    show(window, model, "array", "graph.initializer[0]", theme="dark")
    draw(window, "array")

    show(window, Path(shutil.copy(SAMPLES / "reviews.tfrecord", folder)), "table")
    filter_and_count(window, "stars <= 2", "review")
    draw(window, "reviews")

    show(window, Path(shutil.copy(SAMPLES / "response.b64", folder)), "tree", "[0].2")
    workspace.run_action("schema.name")
    rest(window)
    QTest.keyClicks(QApplication.focusWidget(), "train")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    draw(window, "no-schema")

    show(window, write_residual_network(folder / "resnet.onnx"), "graph", "graph.node[3]")
    draw(window, "graph")
    workspace.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"PROTOLOUPE_HOME": scratch, "QT_QPA_PLATFORM": "offscreen"}
        application = QApplication([])
        main(Path(scratch))
