"""Keeps Alt with a letter from being typed. Qt types it whenever no enabled control has that mnemonic."""

from __future__ import annotations

import sys
from typing import Final

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar

_ALT: Final = Qt.KeyboardModifier.AltModifier  # alone: AltGr, which does type, comes with Control or as another key


class MnemonicFilter(QObject):
    """An event filter for the focused widget. One on the application would slow every event."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        application = QApplication.instance()
        if isinstance(application, QApplication) and sys.platform != "darwin":  # there Option types characters
            application.focusChanged.connect(self._watch_focused)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        is_character = bool(event.text()) and event.text().isprintable()
        return is_character and event.modifiers() in (_ALT, _ALT | Qt.KeyboardModifier.ShiftModifier)

    def _watch_focused(self) -> None:
        if (widget := QApplication.focusWidget()) and not isinstance(widget, QMenu | QMenuBar):
            widget.installEventFilter(self)
