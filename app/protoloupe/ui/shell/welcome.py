"""The empty window: the ways to start."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPalette, QShowEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files import open
from protoloupe.ui.widgets.app_style import logo
from protoloupe.ui.widgets.controls import button, literal, plain_label


class WelcomePage(QWidget):
    """The page that the window shows while no tab is open."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._page: QWidget | None = None
        self.links: dict[str, QPushButton] = {}
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self._layout = QVBoxLayout(self)

    def showEvent(self, event: QShowEvent) -> None:
        """Built only when it is seen, so that it costs a start with a file nothing, and its lists are current."""
        if not event.spontaneous():
            self._build()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():  # a style sheet keeps the old link colour
            self._build()

    def _build(self) -> None:
        if self._page:
            self._page.hide()
            self._page.deleteLater()
        self._page = QWidget(self)
        self._layout.addWidget(self._page, alignment=Qt.AlignmentFlag.AlignCenter)
        column = QVBoxLayout(self._page)
        picture, title = QLabel(), plain_label("Protoloupe")
        picture.setPixmap(logo().pixmap(84))
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2.2)
        title.setFont(font)
        invitation = plain_label("Drop any Protocol Buffers file here, with or without its schema.", dim=True)
        for widget in (picture, title, invitation):
            column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addSpacing(18)
        column.addLayout(self._ways_in())
        column.addSpacing(26)
        column.addLayout(self._lists())
        column.addSpacing(40)
        self._page.show()
        self.links["Open…"].setFocus()

    def _ways_in(self) -> QHBoxLayout:
        row = QHBoxLayout()
        row.addStretch()
        for title, action in (("Open…", "file.open"), ("Paste", "file.paste"), ("New message…", "file.new")):
            made = self.links[title] = button(title, partial(self._workspace.run_action, action))
            made.setAutoDefault(True)
            made.setMinimumSize(132, 34)
            row.addWidget(made)
        row.addStretch()
        return row

    def _lists(self) -> QHBoxLayout:
        workspace = self._workspace
        recent = [
            (path.name, str(path.parent), partial(workspace.open_paths, [path]))
            for path in workspace.recent_files()[:6]
        ]
        samples = [(name, about, partial(open.open_sample, workspace, name)) for name, about in open.SAMPLES.items()]
        row = QHBoxLayout()
        row.setSpacing(48)
        row.addStretch()
        for heading, entries in (("Recent", recent), ("Samples", samples)):
            if entries:
                grid = QGridLayout()
                grid.setVerticalSpacing(2)
                grid.setHorizontalSpacing(14)
                label = plain_label(heading)
                font = label.font()
                font.setBold(True)
                label.setFont(font)
                grid.addWidget(label, 0, 0)
                for line, (name, detail, on_click) in enumerate(entries, 1):
                    grid.addWidget(self._link(name, on_click), line, 0)
                    grid.addWidget(plain_label(self._shortened(detail, 280), dim=True), line, 1)
                grid.setRowStretch(len(entries) + 1, 1)
                row.addLayout(grid)
        row.addStretch()
        return row

    def _link(self, name: str, on_click: Callable[[], object]) -> QPushButton:
        link = self.links[name] = button(literal(self._shortened(name, 200)), on_click)
        link.setAutoDefault(True)
        link.setCursor(Qt.CursorShape.PointingHandCursor)
        link.setStyleSheet(
            "QPushButton { border: none; padding: 4px 0; text-align: left; color: palette(link); outline: none }"
            "QPushButton:hover, QPushButton:focus { text-decoration: underline }"
        )
        return link

    def _shortened(self, text: str, width: int) -> str:
        return self.fontMetrics().elidedText(printable(text), Qt.TextElideMode.ElideMiddle, width)
