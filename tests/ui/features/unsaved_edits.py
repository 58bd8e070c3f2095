"""What the tests of recovery, outside changes and unexpected errors share."""

import sys
import threading
from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from protoloupe.document.document import Document
from protoloupe.document.journal import writer
from protoloupe.storage.journal import journal_folder
from protoloupe.ui.features.recovery.journals import journal_keeper
from protoloupe.ui.shell.excepthook import ExceptionHook
from protoloupe.ui.widgets.details_dialog import DetailsDialog
from tests.safety.files import encoded, family
from tests.ui.window_rig import kitchen

ORIGINAL = family("ann", "bob", "cy", id=1)
OUTSIDE = "outside change"


def open_family(rig, **edits):
    path = rig.open(encoded(ORIGINAL), "kitchen.Three")
    for field, value in edits.items():
        edit(rig, field, value)
    return path


def edit(rig, field, value):
    rig.session.edit("Editing", lambda document: document.set(field, value))
    rig.settle()
    QApplication.processEvents()  # a journal write that was put off
    rig.settle()


def crash(rig):
    """The documents go without their journals hearing of it."""
    guard = journal_keeper(rig.workspace)
    for session in rig.workspace.sessions:
        guard.journals[session].close(discard=False)
        guard.journals[session] = writer.Journal(Document.new(None, kitchen()))
        rig.workspace.remove_tab(rig.workspace.tab_of(session))


def press(rig, title):
    bars = [*rig.workspace.bars.shown.values(), *(rig.tab.bars.shown.values() if rig.tab else ())]
    (button,) = [bar.buttons[title] for bar in bars if title in bar.buttons]
    button.click()
    rig.settle()


def journals():
    return list(journal_folder().glob("*.journal"))


@contextmanager
def details_answered(*agreements):
    """Gives the texts of the dialogs that came up. An answer may be a function, which is run before agreeing."""
    shown, waiting, timer = [], list(agreements), QTimer(interval=1)

    def answer():
        if isinstance(dialog := QApplication.activeModalWidget(), DetailsDialog):
            dialog.copy.click()
            shown.append(QApplication.clipboard().text())
            agreement = waiting.pop(0) if waiting else False
            if callable(agreement):
                agreement()
            (dialog.agree if agreement else dialog.decline).click()

    timer.timeout.connect(answer)
    timer.start()
    yield shown
    timer.stop()
    assert len(shown) == len(agreements)


def catch_faults(rig, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    faults = ExceptionHook(rig.workspace)
    faults.install()
    return faults
