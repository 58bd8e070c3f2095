"""The whole main window, driven as a user drives it. Keys go to whatever has the keyboard.

rig = WindowRig(qtbot, tmp_path)
path = rig.open(three(id=1), "kitchen.Three")
rig.go("id"), rig.enter("2"), rig.press("Ctrl+S")
"""

import functools
import threading
from contextlib import contextmanager
from dataclasses import replace

from PySide6.QtCore import QDeadlineTimer, QEvent, QModelIndex, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from protoloupe import progress
from protoloupe.schema.registry import Registry
from protoloupe.ui.core.input_queue import input_queue
from protoloupe.ui.shell.main_window import MainWindow
from protoloupe.ui.widgets.quick_pick import Chooser
from tests.support import KITCHEN_PROTOS, oracle_class

PATIENCE_MS = 30_000


@functools.cache
def kitchen():
    return Registry.load([KITCHEN_PROTOS])


def three(**fields):
    """The bytes that Google's runtime writes for a kitchen.Three."""
    return oracle_class("kitchen.Three")(**fields).SerializeToString(deterministic=True)


class WindowRig:
    def __init__(self, qtbot, folder, registry=None):
        self.qtbot, self.folder = qtbot, folder
        self.window = MainWindow(registry or kitchen())
        self.workspace = self.window.workspace
        qtbot.addWidget(self.window, before_close_func=lambda window: self._give_up_edits())
        self.window.resize(1280, 800)
        self.window.show()
        self.activate()

    @property
    def tab(self):
        return self.workspace.tab

    @property
    def tree(self):
        return self.tab.tree

    @property
    def session(self):
        return self.workspace.session

    @property
    def data(self):
        """What a save would write."""
        self.settle()
        return self.session.document.to_rope().read()

    @property
    def selected(self):
        return self.session.selection.path

    @property
    def status_message(self):
        return self.window.status.line.text()

    @property
    def chooser(self):
        popup = QApplication.activePopupWidget()
        assert isinstance(popup, Chooser)
        return popup

    def open(self, data, type_name=None, name="data.bin", **options):
        path = self.folder / name
        path.write_bytes(data)
        self.workspace.open_paths([path], replace(self.workspace.options, type_name=type_name, **options))
        self.settle()
        return path

    def activate(self, window=None):
        window = window or self.window
        window.activateWindow()
        self.until(window.isActiveWindow)

    def until(self, is_done):
        """Polls each millisecond: `qtbot.waitUntil` sleeps for ten, which is longer than most jobs take."""
        deadline = QDeadlineTimer(PATIENCE_MS)
        while not (QApplication.processEvents() or is_done()):
            assert not deadline.hasExpired(), "timed out"
            self.qtbot.wait(1)

    def settle(self):
        def is_idle():
            is_changing = self.tab and self.session.is_editing
            return not self.workspace.running_jobs and not is_changing and input_queue().is_idle

        self.until(is_idle)
        self.until(is_idle)  # for the jobs that a repaint asks for

    def checked(self):
        """Wait for the list of problems."""
        self.until(lambda: self.tab.problems.is_checked)
        return self.tab.problems.problems

    def press(self, *keys, settles=True):
        for key in keys:
            combination = QKeySequence(key)[0]
            if input_queue().is_idle:
                QTest.keyClick(self._keyboard(), combination.key(), combination.keyboardModifiers())
            else:
                self.type_ahead(key)
            if settles:
                self.settle()

    def type_ahead(self, *keys):
        """As the system sends keys: to the window and without waiting, so that they can be held."""
        for key in keys:
            combination = QKeySequence(key)[0]
            window = self._keyboard().window().windowHandle()
            QTest.keyClick(window, combination.key(), combination.keyboardModifiers())

    def type(self, text):
        for letter in text:
            event = QKeyEvent(QEvent.Type.KeyPress, 0, Qt.KeyboardModifier.NoModifier, letter)
            QApplication.sendEvent(self._keyboard(), event)

    def answer(self, text):
        self.type(text)
        self.press("Return")

    def go(self, path):
        self.press("Ctrl+G")
        self.answer(path)

    def enter(self, value):
        self.press("F2")
        self.answer(value)

    def run(self, action_id):
        action = self.window.menus.actions[action_id]
        self.window.menus.refresh()
        assert action.isEnabled()
        action.trigger()
        self.settle()

    def bar(self, key):
        return (self.tab and self.tab.bars.shown.get(key)) or self.workspace.bars.shown.get(key)

    def click(self, widget, point=None):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or widget.rect().center())
        self.settle()

    def indexes(self, parent=None):
        """Those of the rows that are laid out, from the top."""
        model, parent = self.tree.model(), parent or QModelIndex()
        for row in range(model.rowCount(parent)):
            yield (index := model.index(row, 0, parent))
            if self.tree.isExpanded(index):
                yield from self.indexes(index)

    def rows(self, *columns):
        """Their labels, or else the texts of some columns."""

        def texts():
            return [tuple(index.siblingAtColumn(at).data() for at in columns or [0]) for index in self.indexes()]

        texts()
        self.settle()  # a row that was slow to read comes from a job
        return texts() if len(columns) > 1 else [text for (text,) in texts()]

    def point_of(self, label, column=0):
        index = list(self.indexes())[self.rows().index(label)]
        return self.tree.visualRect(index.siblingAtColumn(column)).center()

    @contextmanager
    def answering(self, *titles):
        """Press these buttons of the questions that come up. Gives the questions' texts."""
        asked, waiting, timer = [], list(titles), QTimer(interval=1)

        def look():
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                assert box.textFormat() == Qt.TextFormat.PlainText
                asked.append(box.text())
                title = waiting.pop(0) if waiting else None
                next(
                    (each for each in box.buttons() if each.text().replace("&", "") == title), box.escapeButton()
                ).click()

        timer.timeout.connect(look)
        timer.start()
        try:
            yield asked
        finally:
            timer.stop()
        assert len(asked) == len(titles)
        if self.window.isVisible():
            self.activate()

    def _keyboard(self):
        top = QApplication.activePopupWidget() or QApplication.activeModalWidget() or self.window
        return top.focusWidget() or top

    def _give_up_edits(self):
        if popup := QApplication.activePopupWidget():
            popup.close()
        self.workspace.close()


class Stall:
    """Work that goes on until it is cancelled or released."""

    def __init__(self):
        self.released = threading.Event()

    def __call__(self, *arguments, **options):
        while not self.released.wait(0.002):
            progress.report("Stalling", 1, 4)
