"""Holds keys and clicks while a job that they depend on runs, then delivers them in order.

Input that is typed ahead so acts as if the job had been instant. There is no nested event loop and no time-out: a
hold ends when its work does. Cancel always gets through, and discards what waited for the cancelled work.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Final, NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QWindow
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from protoloupe.ui.widgets.controls import MODIFIER_KEYS

Input = QKeyEvent | QMouseEvent

CANCEL_KEY: Final = "Ctrl+."
CANCELS_WORK: Final = "cancelsWork"  # a property of the button whose clicks are never held
_POLL_MS: Final = 4
_ACTIVATION_SECONDS: Final = 0.2  # for a dialog that just opened to become active, so that its shortcuts work
_PRESSES: Final = (QEvent.Type.KeyPress, QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


class _Hold(NamedTuple):
    owner: QObject
    is_busy: Callable[[], object]
    then: Callable[[], object] | None
    lets_through: Callable[[Input], bool] | None


def hold_input(
    owner: QObject,
    is_busy: Callable[[], object],
    then: Callable[[], object] | None = None,
    lets_through: Callable[[Input], bool] | None = None,
) -> None:
    """Hold input while `is_busy`, which must rest on running jobs so that it ends. `then` runs ahead of that input.

    Deleting the owner ends the hold without `then`. `lets_through` picks the input that need not wait for this work.
    """
    if is_busy():
        input_queue().add(_Hold(owner, is_busy, then, lets_through))
    elif then:
        then()


def is_key(event: Input, *keys: str) -> bool:
    return isinstance(event, QKeyEvent) and QKeySequence(event.keyCombination()) in map(QKeySequence, keys)


@cache
def input_queue() -> InputQueue:
    return InputQueue()


class InputQueue(QObject):
    """The application's held input. It filters events only while it is in use, since a filter slows every event."""

    def __init__(self) -> None:
        application = QApplication.instance()
        assert application
        super().__init__(application)
        self._application = application
        self._holds: list[_Hold] = []
        self._events: deque[tuple[QWindow, Input]] = deque()
        self._is_delivering = False
        self._inactive_since: float | None = None
        self._is_user_present = False  # input has come since the application was last seen in the background
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._advance)

    @property
    def is_idle(self) -> bool:
        return not self._holds and not self._events

    def add(self, hold: _Hold) -> None:
        """No input comes before a window shows, and a filter would make PySide build every class of Qt at launch."""
        self._holds.append(hold)
        if any(window.isVisible() for window in QApplication.topLevelWindows()):
            self._application.installEventFilter(self)
        self._timer.start(0)

    def discard(self) -> int:
        """Forget the held input. Gives the number of keys and clicks."""
        count = sum(_is_press(event) for _, event in self._events)
        self._events.clear()
        return count

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The user's input reaches a window before any widget or shortcut. Only new input is spontaneous."""
        if not (isinstance(event, QKeyEvent | QMouseEvent) and isinstance(watched, QWindow) and event.spontaneous()):
            return False
        if self._is_delivering_key(event) or _is_hovering(event) or _cancels_work(watched, event):
            return False
        if not self._events and self._may_pass(event):
            return False
        event.accept()  # for a ShortcutOverride, this makes the key come as a press and not run its shortcut
        if event.type() == QEvent.Type.MouseButtonDblClick and self._ends_with(QEvent.Type.MouseButtonPress):
            self._events.pop()  # a window gets the second click as both, and a widget as one
        if event.type() != QEvent.Type.ShortcutOverride:
            self._events.append((watched, _copy(event)))
            self._is_user_present = True
        return True

    def _is_delivering_key(self, event: Input) -> bool:
        """Qt looks for the shortcut of a delivered key as it does for a new one."""
        if event.type() != QEvent.Type.ShortcutOverride or not self._is_delivering:
            return False
        self._is_delivering = False
        return True

    def _ends_with(self, kind: QEvent.Type) -> bool:
        return bool(self._events) and self._events[-1][1].type() == kind

    def _may_pass(self, event: Input) -> bool:
        return not _is_press(event) or all(hold.lets_through and hold.lets_through(event) for hold in self._holds)

    def _advance(self) -> None:
        """One step for each turn of the event loop, since any step may open a dialog that runs a loop of its own."""
        self._is_delivering = False
        self._holds = [hold for hold in self._holds if isValid(hold.owner)]
        if self.is_idle:
            self._application.removeEventFilter(self)
            return
        if any(hold.is_busy() for hold in self._holds):
            self._application.installEventFilter(self)
        self._timer.start(0)
        if ended := next((hold for hold in self._holds if not hold.is_busy()), None):
            self._holds.remove(ended)
            if ended.then:
                ended.then()
        elif self._events and self._may_pass(self._events[0][1]) and self._has_keyboard():
            self._deliver(*self._events.popleft())
        else:
            self._timer.start(_POLL_MS)

    def _has_keyboard(self) -> bool:
        """Shortcuts work only in the active window, so input also waits while the user is in another program."""
        active = QApplication.activeWindow()
        if active and active.isVisible() and QApplication.activeModalWidget() in (None, active):
            self._inactive_since = None
            return True
        if self._inactive_since is None:
            self._inactive_since, self._is_user_present = time.monotonic(), False
        return bool(active or self._is_user_present) and time.monotonic() - self._inactive_since > _ACTIVATION_SECONDS

    def _deliver(self, window: QWindow, event: Input) -> None:
        if isinstance(event, QMouseEvent):
            if isValid(window):
                QApplication.sendEvent(window, event)
        elif top := _keyboard_window(window):
            self._is_delivering = event.type() == QEvent.Type.KeyPress
            QApplication.sendEvent(top.focusWidget() or top, event)
            self._is_delivering = False


def _keyboard_window(typed_in: QWindow) -> QWidget | None:
    top = QApplication.activePopupWidget() or QApplication.activeModalWidget() or QApplication.activeWindow()
    return top or (QWidget.find(typed_in.winId()) if isValid(typed_in) else None)


def _is_press(event: Input) -> bool:
    if isinstance(event, QKeyEvent):
        return event.type() != QEvent.Type.KeyRelease and event.key() not in MODIFIER_KEYS
    return event.type() in _PRESSES


def _is_hovering(event: Input) -> bool:
    return isinstance(event, QMouseEvent) and event.button() == event.buttons() == Qt.MouseButton.NoButton


def _cancels_work(window: QWindow, event: Input) -> bool:
    if isinstance(event, QKeyEvent):
        return is_key(event, CANCEL_KEY)
    top = QWidget.find(window.winId())
    widget = top and top.childAt(event.position().toPoint())
    return bool(widget and widget.property(CANCELS_WORK))


def _copy(event: Input) -> Input:
    if isinstance(event, QKeyEvent):
        return QKeyEvent(event.type(), event.key(), event.modifiers(), event.text(), event.isAutoRepeat())
    return QMouseEvent(
        event.type(), event.position(), event.globalPosition(), event.button(), event.buttons(), event.modifiers()
    )
