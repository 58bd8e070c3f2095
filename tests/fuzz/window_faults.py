"""What ends a random run as a failure, apart from a crash or a hang."""

import faulthandler
import gc
import os
import sys
import threading
import traceback
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QLabel

from protoloupe.ui.shell.excepthook import ExceptionHook
from tests.fuzz.window_files import MARKUP

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_CHANGES = {"os.rename": 2, "os.link": 2, "os.symlink": 2, "os.remove": 1, "os.mkdir": 1, "os.rmdir": 1}
_USERS_OF_QT = ("PySide6", "pyqtgraph", "protoloupe.ui")


def fail(text):
    print(text, file=sys.stderr, flush=True)
    os._exit(1)


def fail_here(text):
    fail(f"{text}\n{''.join(traceback.format_stack())}")


def fail_on_faults():
    def on_message(kind, context, text):
        is_about_offscreen = text.startswith("This plugin does not support")
        if kind not in (QtMsgType.QtDebugMsg, QtMsgType.QtInfoMsg) and not is_about_offscreen:
            fail_here(f"Qt: {text}")

    faulthandler.enable()
    qInstallMessageHandler(on_message)
    ExceptionHook.install = lambda self: None
    sys.excepthook = lambda kind, error, trace: fail("".join(traceback.format_exception(error)))
    threading.excepthook = lambda caught: sys.excepthook(*caught[:3])


def fail_on_qt_in_workers():
    """Such a fault crashes only now and then, so each call and import is watched."""

    def is_own(qt_object):
        return qt_object.thread().isCurrentThread()

    def watch_call(frame, event, function):
        if event != "c_call":
            return
        is_of_another_thread = issubclass(type(function.__self__), QObject) and not is_own(function.__self__)
        if is_of_another_thread or function.__qualname__.startswith(("QApplication.", "QGuiApplication.")):
            fail_here(f"a worker called {function.__qualname__}")

    def watch_import(event, arguments):
        is_of_qt = event == "import" and arguments[0].startswith(_USERS_OF_QT)
        if is_of_qt and threading.current_thread() is not threading.main_thread():
            fail_here(f"a worker imported {arguments[0]}")

    threading.setprofile(watch_call)
    sys.addaudithook(watch_import)


def fail_on_writes_outside(folder):
    """The run ends before the write happens."""

    def audit(event, arguments):
        count = 1 if event == "open" and arguments[2] & _WRITING else _CHANGES.get(event, 0)
        for path in arguments[:count]:
            if isinstance(path, int) or path == os.devnull:
                continue
            if not Path(os.fsdecode(path)).resolve().is_relative_to(folder):
                fail_here(f"{event} outside the scratch folder: {path}")

    sys.addaudithook(audit)


def fail_on_rich_text():
    """Looks at every label and tooltip. One that would guess at its format is a fault, whatever it guesses now."""
    gc.disable()  # a collection while PySide wraps Qt's list could free a widget that is still in it
    widgets = QApplication.allWidgets()
    gc.enable()
    for widget in widgets:
        is_label = isinstance(widget, QLabel) and widget.textFormat() != Qt.TextFormat.PlainText
        for text in (widget.toolTip(), widget.text() if is_label else ""):
            if MARKUP in text:
                fail(f"a document's text is rich text in a {type(widget).__name__}: {text}")
