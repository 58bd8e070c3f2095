"""Tabs with a quiet close button that has an accessible name."""

from __future__ import annotations

from typing import Final

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QTabBar, QTabWidget, QWidget

from protoloupe.ui.widgets.controls import tool_button

_MAX_TITLE_LETTERS: Final = 36


class _TabBar(QTabBar):
    """Its tabs never shrink to fit: they scroll. Only a very long title loses its middle."""

    def tabSizeHint(self, index: int) -> QSize:
        size = super().tabSizeHint(index)
        size.setWidth(min(size.width(), _MAX_TITLE_LETTERS * self.fontMetrics().horizontalAdvance("0")))
        return size

    def minimumTabSizeHint(self, index: int) -> QSize:
        return self.tabSizeHint(index)


class Tabs(QTabWidget):
    """A tab widget whose tabs may have a close button."""

    def __init__(self, name: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setTabBar(_TabBar(expanding=False))
        self.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.setUsesScrollButtons(True)
        self.setAccessibleName(name)
        self.setDocumentMode(True)
        self.tabBar().setAccessibleName(name)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def add_closable(self, widget: QWidget, title: str) -> None:
        close = tool_button("×", "Close tab", lambda: self.tabCloseRequested.emit(self.indexOf(widget)), self)
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        close.setFixedSize(self.fontMetrics().height() + 4, self.fontMetrics().height() + 4)
        self.tabBar().setTabButton(self.addTab(widget, title), QTabBar.ButtonPosition.RightSide, close)
