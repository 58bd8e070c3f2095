"""Notices when the user leaves something half typed, so that it is applied before whatever comes next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from protoloupe.ui.widgets.controls import MODIFIER_KEYS

_COMMAND_MODIFIERS: Final = (
    Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier
)


class CommitOnFocusOut(QObject):
    """An event filter that calls back when the focus goes, and before a shortcut runs or the window closes.

    The last two move no focus.
    """

    def __init__(self, widget: QWidget, leave: Callable[[], object]) -> None:
        super().__init__(widget)
        self._leave = leave
        self._closing = _Closing(self, leave)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.FocusIn and isinstance(watched, QWidget) and not watched.isWindow():
            watched.window().installEventFilter(self._closing)
        elif kind == QEvent.Type.FocusOut and isinstance(watched, QWidget):
            watched.window().removeEventFilter(self._closing)
            self._leave()
        elif kind == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and _is_command(event):
            watched.event(event)
            if not event.isAccepted():
                self._leave()
            return True
        return False


class _Closing(QObject):
    def __init__(self, parent: QObject, leave: Callable[[], object]) -> None:
        super().__init__(parent)
        self._leave = leave

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self._leave()
        return False


def _is_command(event: QKeyEvent) -> bool:
    if Qt.Key.Key_F1 <= event.key() <= Qt.Key.Key_F35:
        return True
    is_typing = event.modifiers() & Qt.KeyboardModifier.AltModifier and event.text() > " "  # AltGr, or Option
    return bool(event.modifiers() & _COMMAND_MODIFIERS) and event.key() not in MODIFIER_KEYS and not is_typing
