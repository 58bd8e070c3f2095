"""Open a transformer of some number of nodes in the Graph view, and print the milliseconds of each step as JSON.

Given a file in place of the number, it only draws that.
"""

import gc
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from onnx import TensorProto, helper
from PySide6.QtCore import QEvent, QEventLoop, QPointF
from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Options
from protoloupe.ui import app
from protoloupe.ui.features.files.open import open_paths

FRAMES = 30
ZOOMS = (1, 0.41, 0.2, 0.05, 0)  # the second is the farthest with all details, and the last is the whole graph
REPEATS = 3


def transformer(count):
    """Blocks with three branches and a residual edge. One mask feeds them all."""
    nodes, weights = [], []

    def add(operator, *inputs):
        nodes.append(helper.make_node(operator, inputs, [f"v{len(nodes)}"], f"/block/{operator}_{len(nodes)}"))
        return nodes[-1].output[0]

    def dense(value):
        weights.append(helper.make_tensor(f"w{len(weights)}", TensorProto.FLOAT, [8, 8], bytes(256), raw=True))
        return add("MatMul", value, weights[-1].name)

    last = "x"
    while len(nodes) + 14 <= count:
        query, key, value = (add("Transpose", dense(last)) for _ in range(3))
        scores = add("Softmax", add("Add", add("MatMul", query, key), "mask"))
        attended = add("Add", add("MatMul", scores, value), last)
        last = add("Add", add("Relu", dense(attended)), attended)
    while len(nodes) < count:
        last = add("Relu", last)
    x, mask, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [8, 8]) for name in ("x", "mask", last))
    return helper.make_model(helper.make_graph(nodes, "transformer", [x, mask], [result], weights))


def until(is_done):
    """It sleeps between events, as the window does. Polling would take the GIL from the jobs."""
    while not is_done():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def open_and_draw(workspace, path, options=None, rests=False):
    """With `rests` the clock starts once the file is open and the window is idle."""
    if workspace.tab:
        workspace.remove_tab(workspace.tab.widget)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()  # freeing the last round's document is no part of this one
    start = time.perf_counter()
    open_paths(workspace, [path], options or Options())
    until(lambda: workspace.tab)
    if rests:
        until(lambda: workspace.tab.problems.is_checked and not workspace.running_jobs)
        start = time.perf_counter()
    workspace.run_action("view.graph")
    until(lambda: workspace.tab.views.shown and workspace.tab.views.shown.page)
    workspace.tab.views.shown.canvas.repaint()
    seconds = time.perf_counter() - start
    until(lambda: workspace.tab.problems.is_checked and not workspace.running_jobs)
    return 1000 * seconds


def frame_ms(canvas, zoom, step):
    canvas.zoom_to(zoom)
    canvas.look_at(canvas.picture.bounds.center())
    times = []
    for index in range(FRAMES):
        start = time.perf_counter()
        step(index)
        canvas.repaint()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(path):
    workspace = app.start([], Options()).workspace
    opened, drawn = (
        statistics.median([open_and_draw(workspace, path, rests=rests) for _ in range(REPEATS + 1)][1:])
        for rests in (False, True)
    )
    canvas = workspace.tab.views.shown.canvas

    def pan(index):
        canvas.look_at(canvas.centre + QPointF(0, 20 / canvas.zoom))

    def pinch(index):
        canvas.zoom_to(canvas.zoom * (0.98 if index % 2 else 1.03))

    frames = [max(frame_ms(canvas, zoom, step) for zoom in ZOOMS) for step in (pan, pinch)]
    workspace.close()
    return dict(zip(("opened", "drawn", "pan", "zoom"), (opened, drawn, *frames), strict=True))


def draw_file(path):
    """For its peak memory. The workload of weights has the field numbers of ONNX."""
    workspace = app.start([], Options()).workspace
    open_and_draw(workspace, path, Options(type_name="onnx.ModelProto"))
    workspace.close()


if __name__ == "__main__":
    application = QApplication([])
    if not sys.argv[1].isdecimal():
        sys.exit(draw_file(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "transformer.onnx")
        model.write_bytes(transformer(int(sys.argv[1])).SerializeToString())
        print(json.dumps(measure(model)))
