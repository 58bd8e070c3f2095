"""The main window. It only wires parts together."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtCore import QByteArray, QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from protoloupe.schema.registry import Registry
from protoloupe.storage.settings import take_notices
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files import open, save
from protoloupe.ui.features.files.last_tabs import last_tabs
from protoloupe.ui.features.reading.siblings import catch_up_with_siblings
from protoloupe.ui.features.recovery.journals import journal_keeper
from protoloupe.ui.features.schemas import load_sources
from protoloupe.ui.shell.action_registry import VIEWS
from protoloupe.ui.shell.document_tab import DocumentTab
from protoloupe.ui.shell.menus import Menus
from protoloupe.ui.shell.status_bar import StatusBar
from protoloupe.ui.shell.welcome import WelcomePage
from protoloupe.ui.widgets.mnemonics import MnemonicFilter

_FIRST_SIZE: Final = QSize(1280, 800)
_ROOM_FOR_FRAME: Final = QSize(2, 32)


class MainWindow(QMainWindow):
    """The application's window: menus, notices, the tabs or the welcome page, and the status bar."""

    def __init__(self, registry: Registry | None = None) -> None:
        super().__init__()
        workspace = self.workspace = Workspace(self, partial(DocumentTab, views=VIEWS), open.open_paths, registry)
        journal_keeper(workspace)
        MnemonicFilter(self)
        self.welcome = WelcomePage(workspace)
        self.menus = Menus(workspace, self.menuBar())
        self.status = StatusBar(workspace)
        self._may_close = False
        self.remembers_tabs = True
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(workspace.tabs)
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(workspace.bars)
        layout.addWidget(self._pages, 1)
        self.setCentralWidget(centre)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.resize((self.screen().availableSize() - _ROOM_FOR_FRAME).boundedTo(_FIRST_SIZE))
        self.restoreGeometry(QByteArray.fromBase64(workspace.settings.get("geometry", "").encode(errors="replace")))
        workspace.tabs.tabCloseRequested.connect(lambda at: save.close_tab(workspace, workspace.tabs.widget(at)))
        workspace.schemas_dropped.connect(lambda paths: load_sources(workspace, paths))
        workspace.current_changed.connect(catch_up_with_siblings)
        workspace.state_changed.connect(self._show_state)
        workspace.state_changed.connect(self._show_store_notices)
        self._show_state()
        self._show_store_notices()

    def closeEvent(self, event: QCloseEvent) -> None:
        is_asking = True

        def agree() -> None:
            self._may_close = True
            if not is_asking:  # a save had to finish first
                self.close()

        if not self._may_close:
            save.when_all_saved(self.workspace, agree)
        is_asking = False
        event.setAccepted(self._may_close)
        if self._may_close:
            self.workspace.settings.set("geometry", self.saveGeometry().toBase64().toStdString())
            if self.remembers_tabs:
                last_tabs(self.workspace).remember()
            self.remembers_tabs = False  # a second close would find none
            self.workspace.close()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.source() is None and (event.mimeData().hasUrls() or event.mimeData().hasText()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        dropped = event.mimeData()
        if files := [Path(url.toLocalFile()) for url in dropped.urls() if url.isLocalFile()]:
            open.open_dropped(self.workspace, files)
        elif dropped.hasUrls():
            self.workspace.show_error("Only files on this computer can be opened: download it first.")
        else:
            open.open_pasted(self.workspace, dropped.text())
        event.acceptProposedAction()

    def _show_store_notices(self) -> None:
        for name, notice in take_notices().items():
            self.workspace.show_bar(f"{name} store", notice, is_warning=True)

    def _show_state(self) -> None:
        tabs, session = self.workspace.tabs, self.workspace.session
        self._pages.setCurrentWidget(tabs if tabs.count() else self.welcome)
        name = printable(session.state.name) if session else tabs.tabText(tabs.currentIndex()).replace("&&", "&")
        self.setWindowTitle(name.replace("[*]", "[*][*]") + "[*] - Protoloupe" if name else "Protoloupe[*]")
        self.setWindowModified(bool(session and session.state.is_modified))
