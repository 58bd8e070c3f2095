"""The real program with a random user at its keys. `tests.fuzz.window` starts this in a scratch folder."""

import faulthandler
import os
import random
import subprocess
import sys
import threading
import time
import traceback
from importlib import resources
from pathlib import Path

from PySide6.QtCore import QPoint, Qt, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog

from protoloupe import progress
from protoloupe.document.document import Options
from protoloupe.schema.registry import Registry
from protoloupe.ui import app
from protoloupe.ui.core import jobs
from protoloupe.ui.core.input_queue import input_queue
from protoloupe.ui.shell.action_registry import ACTIONS
from protoloupe.ui.shell.excepthook import ExceptionHook
from protoloupe.ui.shell.main_window import MainWindow

HANG_SECONDS = 60
_MOVES = ["Down", "Down", "Down", "Up", "Right", "Right", "Left", "End", "Home", "PgDown", "Shift+Down", "Tab"]
_ANSWERS = ["Return", "Return", "Esc", "Space", "Backspace", "Del", "Ctrl+A", "Ctrl+Return"]
_WORDS = ["0", "7", "-1", "1e99", "a", "name", "graph.node[0]", "[1]", "0x10", "gzip", "3 string", "ff", '"', "{"]
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_CHANGES = {"os.rename": 2, "os.link": 2, "os.symlink": 2, "os.remove": 1, "os.mkdir": 1, "os.rmdir": 1}


def fail(text):
    print(text, file=sys.stderr, flush=True)
    os._exit(1)


def fail_on_faults():
    def on_message(kind, context, text):
        is_about_offscreen = text.startswith("This plugin does not support")
        if kind not in (QtMsgType.QtDebugMsg, QtMsgType.QtInfoMsg) and not is_about_offscreen:
            fail(f"Qt: {text}\n{''.join(traceback.format_stack())}")

    faulthandler.enable()
    qInstallMessageHandler(on_message)
    ExceptionHook.install = lambda self: None
    sys.excepthook = lambda kind, error, trace: fail("".join(traceback.format_exception(error)))
    threading.excepthook = lambda caught: sys.excepthook(*caught[:3])


def confine(folder, chance):
    """File dialogs answer only with paths in the folder. A write outside it ends the run before it happens."""

    def audit(event, arguments):
        count = 1 if event == "open" and arguments[2] & _WRITING else _CHANGES.get(event, 0)
        for path in arguments[:count]:
            if isinstance(path, int) or path == os.devnull:
                continue
            if not Path(os.fsdecode(path)).resolve().is_relative_to(folder):
                fail(f"{event} outside the scratch folder: {path}\n{''.join(traceback.format_stack())}")

    def existing():
        return str(chance.choice(sorted(path for path in (folder / "files").iterdir() if path.is_file())))

    def target():
        return str(folder / "files" / f"out{chance.choice(['.binpb', '.json', '.txtpb', '.npy', '.proto'])}")

    sys.addaudithook(audit)
    QFileDialog.getOpenFileName = lambda *arguments: (existing(), "")
    QFileDialog.getOpenFileNames = lambda *arguments: ([existing(), existing()], "")
    QFileDialog.getSaveFileName = lambda *arguments: (chance.choice([target(), target(), existing(), ""]), "")
    QFileDialog.getExistingDirectory = lambda *arguments: str(folder / "files")
    QDesktopServices.openUrl = lambda url: False


def make_files(folder):
    folder.mkdir()
    for sample in (resources.files("protoloupe.resources") / "samples").iterdir():
        if sample.is_file():
            (folder / sample.name).write_bytes(sample.read_bytes())
    (folder / "long.bin").write_bytes(b"\x0a\x07\x08\x01\x12\x03abc" * 3000)
    return sorted(folder.iterdir())


class User:
    """Takes one random step at each tick of a timer, which also ticks inside a dialog's own event loop."""

    def __init__(self, seed, steps, files):
        self.chance, self.steps_left, self.files = random.Random(seed), steps, files
        self.keys = [key.toString() for each in ACTIONS if each.id != "file.quit" for key in each.key_sequences[:1]]
        self.job_delay, self.launch, self.idle_at = 0, None, time.monotonic()
        start = jobs.Jobs.start
        jobs.Jobs.start = lambda runner, label, work, *rest: start(runner, label, self.delayed(work), *rest)

    def delayed(self, work):
        def wait_and_work():
            end = time.monotonic() + self.job_delay
            while time.monotonic() < end:
                progress.report("Waiting")
                time.sleep(0.002)
            return work()

        return wait_and_work

    def tick(self):
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        if input_queue().is_idle:
            self.idle_at = time.monotonic()
        elif time.monotonic() - self.idle_at > HANG_SECONDS:
            fail("input is held for ever")
        top = self.top()
        if top is None or not self.steps_left:
            os._exit(0)
        if not QApplication.activePopupWidget() and not top.isActiveWindow():
            top.activateWindow()  # as a window manager would
        QTimer.singleShot(self.chance.choice([0, 0, 2, 10, 30]), self.tick)
        if time.monotonic() - self.idle_at < 0.3:  # a user types only so far ahead
            self.steps_left -= 1
            weights = {self.move: 22, self.answer: 16, self.shortcut: 22, self.type: 10, self.click: 14}
            weights |= {self.press_button: 5, self.command: 5, self.close: 3, self.change_pace: 1, self.open: 2}
            self.chance.choices(list(weights), list(weights.values()))[0]()

    def top(self):
        windows = (each for each in QApplication.topLevelWidgets() if isinstance(each, MainWindow) and each.isVisible())
        return QApplication.activePopupWidget() or QApplication.activeModalWidget() or next(windows, None)

    def note(self, step):
        print(f"{step} in {type(self.top()).__name__}", flush=True)

    def press(self, *keys):
        self.note(" ".join(keys))
        for key in keys:
            combination = QKeySequence(key)[0]
            self.strike(combination.key().value, combination.keyboardModifiers(), " " if key == "Space" else "")

    def strike(self, code, modifiers, text):
        """In two halves, since the press may delete the window that it goes to."""
        for is_press in (True, False):
            if top := self.top():
                QTest.simulateEvent(top.windowHandle(), is_press, code, modifiers, text, False)

    def move(self):
        self.press(self.chance.choice(_MOVES))

    def answer(self):
        self.press(self.chance.choice(_ANSWERS))

    def shortcut(self):
        self.press(self.chance.choice(self.keys))

    def type(self, word=None):
        word = word or self.chance.choice(_WORDS)
        self.note(f"type {word!r}")
        for letter in word:
            self.strike(ord(letter.upper()), Qt.KeyboardModifier.NoModifier, letter)

    def command(self):
        """By the palette, which reaches those that have no key."""
        action = self.chance.choice([each for each in ACTIONS if each.id != "file.quit"])
        self.press("Ctrl+Shift+P")
        self.type(action.title.replace("&", "").encode("ascii", "ignore").decode())
        self.press("Return")

    def close(self):
        """A tab or a dialog, right after starting work in it."""
        first = self.chance.choice(["Return", "Ctrl+Return", "Ctrl+S", *self.chance.sample(self.keys, 3)])
        self.press(first, self.chance.choice(["Esc", "Ctrl+W"]))

    def click(self, point=None):
        top = self.top()
        point = point or QPoint(self.chance.randrange(1, top.width()), self.chance.randrange(1, top.height()))
        kind = self.chance.choice(["left"] * 6 + ["right", "double"])
        self.note(f"{kind} click at {point.x()}, {point.y()}")
        button = Qt.MouseButton.RightButton if kind == "right" else Qt.MouseButton.LeftButton
        if kind == "double" and isinstance(top, MainWindow):
            QTest.mouseDClick(top.windowHandle(), button, pos=point)
            return
        QTest.mousePress(top.windowHandle(), button, pos=point)
        if top := self.top():
            QTest.mouseRelease(top.windowHandle(), button, pos=point if top.rect().contains(point) else QPoint(1, 1))

    def press_button(self):
        top = self.top()
        buttons = [each for each in top.findChildren(QAbstractButton) if each.isVisible() and each.window() is top]
        points = [each.mapTo(top, each.rect().center()) for each in buttons]
        self.click(self.chance.choice([point for point in points if top.rect().contains(point)] or [None]))

    def change_pace(self):
        """With no time to run inline, all work becomes a job, as it does for a large file."""
        jobs.INLINE_BUDGET, self.job_delay = self.chance.choice([(0.03, 0), (-1, 0), (-1, 0.02), (-1, 0.1)])
        self.note(f"jobs wait {self.job_delay} s, after {jobs.INLINE_BUDGET} s inline")

    def open(self):
        path = self.chance.choice(self.files)
        if self.launch and self.launch.poll() is None:
            self.press("Ctrl+O")
            return
        if self.launch and self.launch.returncode:
            fail(f"a second launch ended with status {self.launch.returncode}")
        self.note(f"second launch of {path.name}")
        quiet = os.environ | {"QT_LOGGING_RULES": "default.warning=false"}  # should it get an offscreen window
        self.launch = subprocess.Popen([sys.executable, "-m", "protoloupe", path], env=quiet)


def main(seed, steps):
    folder = Path.cwd().resolve()
    if os.environ.get("PROTOLOUPE_HOME") is None or Path(os.environ["PROTOLOUPE_HOME"]).resolve() != folder:
        sys.exit("run this through tests.fuzz.window, which makes its scratch folder")
    fail_on_faults()
    confine(folder, random.Random(seed))
    files = make_files(folder / "files")
    QApplication(["protoloupe"])
    user = User(seed, steps, files)
    QTimer.singleShot(200, user.tick)
    app.run(user.chance.sample(files, 2), Options(Registry()))
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
