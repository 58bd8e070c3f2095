"""Starting the window."""

from __future__ import annotations

import gc
import signal
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from protoloupe.containers.protocols import DEFAULT_MAX_UNPACKED
from protoloupe.document.document import Options
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.features.files.last_tabs import last_tabs
from protoloupe.ui.features.files.open import open_paths
from protoloupe.ui.features.recovery.actions import offer_recovery_soon
from protoloupe.ui.features.schemas import sources_of
from protoloupe.ui.launch.single_instance_server import HandoverServer
from protoloupe.ui.shell.excepthook import ExceptionHook
from protoloupe.ui.shell.main_window import MainWindow
from protoloupe.ui.widgets.app_style import apply_theme, logo

# A file that opens this soon is in the window's first frame.
_FIRST_FRAME_PATIENCE: Final = 0.5
_LOGO_DELAY_MS: Final = 200  # the first frame does not wait for it


def run(paths: Sequence[Path], options: Options, *, takes_launches: bool = True, compares: bool = False) -> int:
    """A path of `-` means standard input. The options apply to these files; their schemas apply to all."""
    application = QApplication.instance() or QApplication(["protoloupe"])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = start(paths, options, compares=compares)
    ExceptionHook(window.workspace).install()
    offer_recovery_soon(window.workspace)
    HandoverServer(window.workspace, takes_launches=takes_launches)
    QTimer.singleShot(_LOGO_DELAY_MS, window, lambda: QApplication.setWindowIcon(logo()))
    return application.exec()


def start(paths: Sequence[Path], options: Options, *, compares: bool = False) -> MainWindow:
    QApplication.setApplicationName("Protoloupe")
    QApplication.setDesktopFileName("protoloupe")
    window = MainWindow(options.registry)
    workspace = window.workspace
    apply_theme(workspace.settings)
    QApplication.styleHints().colorSchemeChanged.connect(lambda: apply_theme(workspace.settings))
    sources = sources_of(workspace)
    _shorten_collections()
    window.remembers_tabs = not compares  # a comparison is a visit from another program, such as git
    if window.remembers_tabs:
        last_tabs(workspace).forget()

    def open_files() -> None:
        is_limit_given = options.max_unpacked != DEFAULT_MAX_UNPACKED
        limit = options.max_unpacked if is_limit_given else workspace.options.max_unpacked
        given = replace(options, registry=workspace.registry, max_unpacked=limit)
        if compares:
            from protoloupe.ui.features.diff.opening import compare_files

            compare_files(workspace, paths[0], paths[1], given)
        elif paths:
            open_paths(workspace, paths, given)
        else:
            last_tabs(workspace).reopen()

    if sources.is_loading:  # a file's remembered type may be in a remembered schema
        sources.changed.connect(open_files, Qt.ConnectionType.SingleShotConnection)
        if paths:
            hold_input(workspace, lambda: sources.is_loading)
    else:
        open_files()
    workspace.jobs.wait(_FIRST_FRAME_PATIENCE)
    window.show()
    window.activateWindow()  # with no window manager, nothing else gives it the keyboard
    return window


def _shorten_collections() -> None:
    """A full collection that walked all that was imported, or freed many edits' old nodes, would drop frames."""
    gc.freeze()
    gc.enable()
    gc.set_threshold(*gc.get_threshold()[:2], 2)
