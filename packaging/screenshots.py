"""Usage: .venv/bin/python packaging/screenshots.py

Draws the pictures in docs/images/ from the real window, with no display.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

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
    workspace.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"PROTOLOUPE_HOME": scratch, "QT_QPA_PLATFORM": "offscreen"}
        application = QApplication([])
        main(Path(scratch))
