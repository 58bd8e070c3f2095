"""Tabs with a quiet close button that has an accessible name."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabBar, QTabWidget, QWidget

from protoloupe.ui.widgets.controls import tool_button


class Tabs(QTabWidget):
    """A tab widget whose tabs may have a close button."""

    def __init__(self, name: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName(name)
        self.setDocumentMode(True)
        self.tabBar().setAccessibleName(name)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def add_closable(self, widget: QWidget, title: str) -> None:
        close = tool_button("×", "Close tab", lambda: self.tabCloseRequested.emit(self.indexOf(widget)), self)
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        close.setFixedSize(self.fontMetrics().height() + 4, self.fontMetrics().height() + 4)
        self.tabBar().setTabButton(self.addTab(widget, title), QTabBar.ButtonPosition.RightSide, close)
