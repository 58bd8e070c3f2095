"""Errors that nothing caught. The program carries on, and one dialog has the details.

An edit is committed whole or not at all, so the documents are sound whatever was interrupted.
"""

from __future__ import annotations

import sys
import threading
import traceback
from types import TracebackType
from typing import TYPE_CHECKING, Final

from PySide6.QtCore import QObject, Qt, Signal, qVersion

from protoloupe.errors import FileChangedError
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.workspace import Workspace

if TYPE_CHECKING:
    from protoloupe.ui.widgets.details_dialog import DetailsDialog

_MESSAGE: Final = (
    "Something went wrong inside Protoloupe, so the last action may be unfinished. "
    "Your documents are still open, with their edits.\n\n"
    "If you report this, please include the details. They may hold file names and values."
)
_MAX_LINE: Final = 1000


class ExceptionHook(QObject):
    """The handler of uncaught exceptions, on any thread."""

    _caught = Signal(object, str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.dialog: DetailsDialog | None = None
        self._seen: set[object] = set()  # a fault in painting comes again with every frame
        # Queued, since the error may come from another thread, or from the middle of painting.
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def install(self) -> None:
        sys.excepthook = self._catch
        threading.excepthook = lambda caught: self._catch(caught.exc_type, caught.exc_value, caught.exc_traceback)

    def _catch(self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, FileChangedError):  # any read of a large file can meet this, and a bar offers the way on
            self._caught.emit(None, str(error))
            return
        place = kind, *((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
        lines = "".join(traceback.format_exception(kind, error, trace)).splitlines()
        details = "\n".join(printable(line[:_MAX_LINE]) for line in lines)
        if place not in self._seen and sys.stderr:
            print(details, file=sys.stderr)
        self._caught.emit(place, details)

    def _show(self, place: object, details: str) -> None:
        from protoloupe.ui.widgets.details_dialog import DetailsDialog

        if place is None:
            session = self._workspace.session
            if session and session.state.file and not session.state.file.is_readable():  # not since a reload
                self._workspace.tell(details)
        elif place in self._seen:
            self._workspace.tell(f"The same unexpected error came again: {details.splitlines()[-1]}")
        elif self.dialog:
            self._seen.add(place)
            self.dialog.details.appendPlainText(f"\n{details}")
        else:
            self._seen.add(place)
            self.dialog = DetailsDialog(
                self._workspace.window, "Unexpected Error", _MESSAGE, f"{_setup()}\n\n{details}"
            )
            self.dialog.finished.connect(self._on_closed)
            self.dialog.show()

    def _on_closed(self) -> None:
        self.dialog = None


def _setup() -> str:
    import platform

    from protoloupe.version import describe_version

    return f"{describe_version()}\nPython {platform.python_version()}, Qt {qVersion()}, {platform.platform()}"
