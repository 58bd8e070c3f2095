"""Opens, in the running window, the files that later launches and the macOS Finder hand to it."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Final

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QFileOpenEvent

from protoloupe.schema.registry import Registry
from protoloupe.ui.launch import single_instance_client
from protoloupe.ui.launch.single_instance_client import Request

if TYPE_CHECKING:
    from PySide6.QtNetwork import QLocalServer, QLocalSocket

    from protoloupe.ui.core.workspace import Workspace

_AFTER_FIRST_PAINT_MS: Final = 100


class HandoverServer(QObject):
    """The receiver of files from later launches. It lives as long as the workspace."""

    def __init__(self, workspace: Workspace, *, takes_launches: bool) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        application = QCoreApplication.instance()
        assert application
        if sys.platform == "darwin":  # only there: a filter on the application slows every event
            application.installEventFilter(self)
        if takes_launches:
            QTimer.singleShot(_AFTER_FIRST_PAINT_MS, self, lambda: self._listen(application))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent) or not event.file():
            return False
        self._workspace.open_paths([Path(event.file())])
        return True

    def _listen(self, application: QCoreApplication) -> None:
        """Where that cannot be done, each launch has a window of its own."""
        try:
            from PySide6.QtNetwork import QLocalServer
        except ImportError:
            return
        server, name = QLocalServer(self), single_instance_client.address()
        server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        server.newConnection.connect(lambda: self._greet(server))
        application.aboutToQuit.connect(server.close)
        QLocalServer.removeServer(name)  # left by a window that was killed or hangs
        server.listen(name)

    def _greet(self, server: QLocalServer) -> None:
        while server.hasPendingConnections():
            socket = server.nextPendingConnection()
            socket.disconnected.connect(socket.deleteLater)
            socket.readyRead.connect(partial(self._read, socket))
            socket.write(single_instance_client.READY)

    def _read(self, socket: QLocalSocket) -> None:
        if not socket.canReadLine():
            return
        try:
            request = Request.decode(bytes(socket.readLine().data()))
        except (ValueError, TypeError):
            socket.abort()
            return
        socket.write(single_instance_client.TAKEN)
        socket.flush()
        # Not from here: the launch hangs up at once, and its socket must not be deleted inside its own signal.
        self._workspace.jobs.post(partial(self._take, request))

    def _take(self, request: Request) -> None:
        self._come_forward()
        if request.schemas:
            load = partial(Registry.load, [*map(Path, request.schemas)], [*map(Path, request.import_roots)])
            jobs = self._workspace.jobs
            jobs.hold_input_for(jobs.start("Loading schemas", load, partial(self._open, request)))
        else:
            self._open(request, self._workspace.registry)

    def _come_forward(self) -> None:
        window = self._workspace.window
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.raise_()
        window.activateWindow()

    def _open(self, request: Request, registry: Registry) -> None:
        usual = self._workspace.options
        options = replace(
            usual,
            registry=registry,
            type_name=request.type_name,
            raw=request.raw,
            layers=request.layers,
            max_unpacked=usual.max_unpacked if request.max_unpacked is None else request.max_unpacked,
        )
        self._workspace.open_paths([Path(file) for file in request.files], options)
