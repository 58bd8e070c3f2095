"""The real program with a random user at its keys. `tests.fuzz.window` starts this in a scratch folder."""

import faulthandler
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import deque
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, Qt, QThread, QTimer
from PySide6.QtGui import QDesktopServices, QHelpEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QMessageBox

from protoloupe import progress
from protoloupe.document.document import Options
from protoloupe.schema.registry import Registry
from protoloupe.ui import app
from protoloupe.ui.core import jobs
from protoloupe.ui.core.input_queue import input_queue
from protoloupe.ui.shell.action_registry import ACTIONS, VIEWS
from protoloupe.ui.shell.main_window import MainWindow
from protoloupe.ui.shell.menus import Menus
from tests.fuzz import window_faults
from tests.fuzz.window_faults import fail
from tests.fuzz.window_files import DOCUMENTS, MARKUP, PASTED, SCHEMAS, built

HANG_SECONDS = 60
_MOVES = ["Down", "Down", "Down", "Up", "Right", "Right", "Left", "End", "Home", "PgDown", "Shift+Down", "Tab"]
_ANSWERS = ["Return", "Return", "Esc", "Space", "Backspace", "Del", "Ctrl+A", "Ctrl+Return"]
_WORDS = ["0", "7", "-1", "1e99", "a", "name", "graph.node[0]", "[1]", "0x10", "gzip", "3 string", "ff", '"', "{"]
_WORDS += [MARKUP, "nan", "2,3", "sum"]
_CONDITIONS = ["true", "false", "id > 2", '"1" > 2', "_index % 2 = 0", "name like '%b%'", "op_type = 'Relu'", MARKUP]
_QUERIES = ["from records", "select count(*) from records", "summarize records", "select 1 where false", "select ("]
_QUERIES += [f"select '{MARKUP}' as \"{MARKUP}\", [1, null], now(), 'nan'::double", "select * from range(100000)"]
_LINES = ["id: 9", "items { id: 7 }", f'name: "{MARKUP}"', "1: 5", "# note", "}", '"id": 2,', 'doc_string: "a"']
_SUFFIXES = [".binpb", ".json", ".txtpb", ".npy", ".proto", ".csv", ".jsonl", ".parquet", ".svg", ".png"]
_COMMANDS = {action.id: action for action in ACTIONS if action.id != "file.quit"}
_VIEW_KEYS = {view.key: view.shortcut for view in VIEWS}
# The starts of the ids of the commands that belong with a view.
_COMMANDS_OF = {
    "table": "table.",
    "graph": "graph.",
    "array": ("go.largest", "go.nan"),
    "tree": ("edit.", "schema.", "file.part"),
}


class FileDialogs:
    """Answers Qt's file dialogs, only ever with paths in one folder."""

    def __init__(self, folder, chance):
        self.folder, self.chance, self.wanted = folder, chance, None
        QFileDialog.getOpenFileName = lambda *arguments: (self.existing(), "")
        QFileDialog.getOpenFileNames = lambda *arguments: (self.take_wanted() or [self.existing(), self.existing()], "")
        QFileDialog.getSaveFileName = lambda parent, title, suggestion, filters: (self.target(suggestion), "")
        QFileDialog.getExistingDirectory = lambda *arguments: (self.take_wanted() or [self.any_folder()])[0]
        QDesktopServices.openUrl = lambda url: False

    def take_wanted(self):
        wanted, self.wanted = self.wanted, None
        return wanted and [str(wanted)]

    def existing(self):
        built(self.folder, self.chance.choice([*DOCUMENTS, *SCHEMAS]))
        return str(self.chance.choice(sorted(path for path in self.folder.rglob("*") if path.is_file())))

    def any_folder(self):
        return str(self.chance.choice([self.folder, built(self.folder, "orders")]))

    def target(self, suggestion):
        suggested, other = (
            f"{self.folder}/out{each}" for each in (Path(suggestion).suffix, self.chance.choice(_SUFFIXES))
        )
        return self.chance.choice([suggested, suggested, other, self.existing(), ""])


class User:
    """Takes one step at each tick of a timer, which also ticks inside a dialog's own event loop.

    Chance alone seldom gets far into a view. So some steps make a plan, whose steps are then mixed with random ones.
    """

    def __init__(self, seed, steps, dialogs):
        self.chance, self.steps_left, self.dialogs = random.Random(seed), steps, dialogs
        self.keys = [key.toString() for each in _COMMANDS.values() for key in each.key_sequences[:1]]
        self.job_delay, self.launch, self.idle_at = 0, None, time.monotonic()
        self.plan, self.spelling_in = deque([self.open, self.visit]), None
        start = jobs.Jobs.start
        jobs.Jobs.start = lambda runner, label, work, *rest, **named: start(
            runner, label, self.delayed(work), *rest, **named
        )
        run = Menus.run
        Menus.run = lambda menus, action_id: (self.note(f"command {action_id}"), run(menus, action_id))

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
        if top is None or self.steps_left <= 0:
            os._exit(0)
        if not QApplication.activePopupWidget() and not top.isActiveWindow():
            top.activateWindow()  # as a window manager would
        QTimer.singleShot(self.chance.choice([0, 0, 2, 10, 30]), self.tick)
        is_far_ahead = time.monotonic() - self.idle_at > 0.3  # a user types only so far ahead
        if not is_far_ahead and self.spelling_in != QThread.currentThread().loopLevel():
            if self.steps_left % 10 == 0:
                window_faults.fail_on_rich_text()
            (self.plan.popleft() if self.plan and self.chance.random() < 0.93 else self.any_step())()

    def any_step(self):
        weights = {self.move: 22, self.answer: 16, self.shortcut: 22, self.type: 10, self.click: 14}
        weights |= {self.press_button: 5, self.command: 5, self.close: 3, self.change_pace: 1, self.open: 2}
        weights |= {self.drag: 3, self.scroll: 2, self.hover: 3, self.paste: 2, self.resize: 1, self.meddle: 1}
        weights |= {} if self.plan else {self.visit: 12, self.use_view: 12}
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def window(self):
        windows = (each for each in QApplication.topLevelWidgets() if isinstance(each, MainWindow) and each.isVisible())
        return next(windows, None)

    def top(self):
        return QApplication.activePopupWidget() or QApplication.activeModalWidget() or self.window()

    def view(self):
        tab = self.window().workspace.tab
        return tab.views.current.key if tab else None

    def note(self, step):
        self.steps_left -= 1
        top = self.top()
        place = f"{self.view()} view" if isinstance(top, MainWindow) and self.view() else type(top).__name__
        print(f"{step} in {place}", flush=True)

    def next_do(self, *steps):
        """A text stands for keys, parted by blanks."""
        self.plan.extendleft(
            partial(self.press, *each.split()) if isinstance(each, str) else each for each in steps[::-1]
        )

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

    def spell(self, *words):
        """Type one of these with no other step between its letters, unless one of them opens a dialog."""
        self.spelling_in = QThread.currentThread().loopLevel()
        self.type(self.chance.choice(words))
        self.spelling_in = None

    def command(self, starts=""):
        """By the palette, which reaches those that have no key. Then answer whatever it asks."""
        workspace = self.window().workspace
        fitting = [each for each in _COMMANDS.values() if each.id.startswith(starts) and each.is_enabled(workspace)]
        action = self.chance.choice(fitting or list(_COMMANDS.values()))
        title = f"{action.menu.partition('/')[2]} {action.title}".replace("&", "").encode("ascii", "ignore").decode()
        self.next_do(self.leave_dialogs, "Ctrl+Shift+P", partial(self.spell, title.strip()), "Return", self.reply)

    def reply(self):
        if not isinstance(self.top(), MainWindow):
            filling = [self.move, self.move, self.press_button, self.click, partial(self.spell, *_WORDS, *_LINES)]
            self.next_do(*self.chance.sample(filling, self.chance.randrange(3)), "Return")

    def leave_dialogs(self):
        if not isinstance(top := self.top(), MainWindow):
            self.next_do(self.press_button if isinstance(top, QMessageBox) else "Esc", self.leave_dialogs)

    def visit(self):
        """Open a document, with its schema if it has one, and work in a view that suits it."""
        view = self.chance.choice([*_VIEW_KEYS, "table", "graph"])
        name, kind = self.chance.choice([each for each in DOCUMENTS.items() if view in each[1].views])
        steps = [self.leave_dialogs, partial(self.choose, kind.schema, "Ctrl+L")] if kind.schema else []
        steps += [self.leave_dialogs, partial(self.choose, name, "Ctrl+O")]
        steps += ["Ctrl+T", partial(self.spell, kind.type), "Return"] if kind.type else []
        steps += ["Ctrl+G", partial(self.spell, kind.array), "Return"] if view == "array" else ["Down"]
        self.next_do(*steps, _VIEW_KEYS[view], *[self.use_view] * 4)

    def choose(self, name, keys):
        self.note(f"choose {name}")
        self.dialogs.wanted = built(self.dialogs.folder, name)
        if self.dialogs.wanted.is_dir():
            self.next_do("Ctrl+Shift+P", partial(self.spell, "Open Folder"), "Return")
        else:
            self.press(keys)

    def use_view(self):
        view = self.view()
        command = partial(self.command, _COMMANDS_OF.get(view, "edit."))
        errands = [[self.move, self.move, command]] * 3 + [[self.click_view, self.click_view, self.hover, self.drag]]
        errands += [[self.click_view, "F2", partial(self.spell, *_WORDS), "Return", self.save_or_undo]]
        errands += [["Ctrl+F", partial(self.spell, *_WORDS), "Return", "Return", "Esc"]]
        if view == "table":
            errands += [[self.click_view, command]] * 3
            errands += [["Ctrl+Shift+F", partial(self.spell, *_CONDITIONS), "Return", self.click_view]] * 2
            errands += [["Ctrl+Shift+Q", partial(self.spell, *_QUERIES), "Ctrl+Return", self.click_view, "Return"]]
        elif view in ("graph", "array"):
            errands += [
                [self.click_view, self.press_button, self.scroll, "Tab", partial(self.spell, *_WORDS), "Return"]
            ]
        elif view == "text":
            errands += [[self.click_view, "End Return", partial(self.spell, *_LINES), "Ctrl+Return"]] * 4
            errands += [[self.click_view, "End Return Ctrl+Space", self.move, "Return", self.save_or_undo]]
        self.next_do(self.leave_dialogs, *self.chance.choice(errands))

    def save_or_undo(self):
        self.press(self.chance.choice(["Ctrl+S", "Ctrl+Z"]))

    def close(self):
        """A tab or a dialog, right after starting work in it."""
        first = self.chance.choice(["Return", "Ctrl+Return", "Ctrl+S", *self.chance.sample(self.keys, 3)])
        self.press(first, self.chance.choice(["Esc", "Ctrl+W"]))

    def point_in(self, widget):
        return QPoint(*(self.chance.randrange(1, max(size, 2)) for size in (widget.width(), widget.height())))

    def point_in_view(self):
        """Mostly near its top left, where a small document is."""
        top = self.top()
        if not isinstance(top, MainWindow) or not (tab := top.workspace.tab):
            return self.point_in(top)
        view = tab.views.shown or tab.tree
        point = view.mapTo(top, self.point_in(view) * self.chance.choice([0.4, 1]))
        return point if top.rect().contains(point) else self.point_in(top)

    def click_view(self):
        self.click(self.point_in_view())

    def drag(self):
        start, end = self.point_in_view(), self.point_in_view()
        self.note(f"drag from {start.x()}, {start.y()} to {end.x()}, {end.y()}")
        QTest.mousePress(self.top().windowHandle(), Qt.MouseButton.LeftButton, pos=start)
        if (top := self.top()) and top.rect().contains(end):
            QTest.mouseMove(top.windowHandle(), end)
        if top := self.top():
            point = end if top.rect().contains(end) else QPoint(1, 1)
            QTest.mouseRelease(top.windowHandle(), Qt.MouseButton.LeftButton, pos=point)

    def scroll(self):
        point, turn = self.point_in_view(), self.chance.choice([-1200, -120, 120, 1200])
        held = self.chance.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier])
        self.note(f"wheel by {turn} with {held.name} at {point.x()}, {point.y()}")
        QTest.wheelEvent(self.top().windowHandle(), point, QPoint(0, turn), stateKey=held)

    def hover(self):
        point = self.point_in_view()
        self.note(f"hover at {point.x()}, {point.y()}")
        QTest.mouseMove(self.top().windowHandle(), point)
        if (top := self.top()) and (widget := top.childAt(point)):
            asking = QHelpEvent(QEvent.Type.ToolTip, widget.mapFrom(top, point), top.mapToGlobal(point))
            QApplication.sendEvent(widget, asking)
            window_faults.fail_on_rich_text()

    def click(self, point=None):
        top = self.top()
        point = point or self.point_in(top)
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

    def paste(self):
        text = self.chance.choice(PASTED)
        self.note(f"copy {text[:30]!r}")
        QApplication.clipboard().setText(text)
        self.press(self.chance.choice(["Ctrl+V", "Ctrl+Shift+V"]))

    def resize(self):
        size = self.chance.choice([(1280, 800), (1280, 800), (1900, 1000), (500, 350)])
        self.note(f"resize to {size}")
        self.window().resize(*size)

    def meddle(self):
        """Another program changes the file that is in front."""
        session = self.window().workspace.session
        if not session or not session.state.file or not (path := session.state.file.path).exists():
            return
        path = self.chance.choice(sorted(path.iterdir()) or [path]) if path.is_dir() else path
        how = self.chance.choice(["double", "double", "halve", "delete"])
        self.note(f"{how} {path.name} from outside")
        with suppress(OSError, sqlite3.Error):
            if how == "delete":
                path.unlink()
            elif how == "halve":
                os.truncate(path, path.stat().st_size // 2)
            elif path.suffix == ".db":
                with closing(sqlite3.connect(path, timeout=0)) as database, database:
                    database.execute("INSERT INTO orders SELECT * FROM orders")
            else:
                with path.open("ab") as file:
                    file.write(path.read_bytes())

    def open(self):
        path = built(self.dialogs.folder, self.chance.choice(list(DOCUMENTS)))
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
    window_faults.fail_on_faults()
    window_faults.fail_on_qt_in_workers()
    window_faults.fail_on_writes_outside(folder)
    (files := folder / "files").mkdir()
    QApplication(["protoloupe"])
    user = User(seed, steps, FileDialogs(files, random.Random(seed)))
    QTimer.singleShot(200, user.tick)
    app.run([built(files, name) for name in user.chance.sample(list(DOCUMENTS), 2)], Options(Registry()))
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
