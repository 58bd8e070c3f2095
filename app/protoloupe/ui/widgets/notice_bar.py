"""Notice bars: what a modal dialog would say, without stopping the user."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Final

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import button, literal, plain_label, tool_button

Buttons = Sequence[tuple[str, Callable[[], object]]]
_MAX_TEXT_HEIGHT: Final = 120
_ranks: Final = count(1)


class Bar(QWidget):
    """One notice: a text, its buttons, a count of the notices behind it, and a way to dismiss it."""

    passed = Signal()  # the user wants the next notice

    def __init__(self, text: str, buttons: Buttons, is_warning: bool, dismiss: Callable[[], object]) -> None:
        super().__init__()
        self.is_warning = is_warning
        self.dismiss = dismiss
        self.setAccessibleName("Warning" if is_warning else "Notice")
        self.label = plain_label(text if len(text) <= 600 else text[:600] + "…", wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.buttons = {title: button(literal(title), on_click) for title, on_click in buttons}
        self.rank = next(_ranks)  # the highest shows
        self.more = tool_button("", "Next notice", self.passed.emit, self)
        self.more.hide()
        close = tool_button("×", "Dismiss", dismiss, self)
        self.setFocusProxy(next(iter(self.buttons.values()), close))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(14, 5, 6, 6)
        layout.addWidget(self.label, 1)
        for each in (*self.buttons.values(), self.more, close):
            layout.addWidget(each)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A main window does not ask what height wrapped text needs."""
        self.label.setMinimumHeight(0)
        self.label.setMinimumHeight(min(self.label.heightForWidth(self.label.width()), _MAX_TEXT_HEIGHT))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, painter = theme.colours(), QPainter(self)
        painter.fillRect(self.rect(), colours.warning if self.is_warning else colours.notice)
        painter.fillRect(0, 0, 3, self.height(), colours.edited if self.is_warning else colours.accent)
        painter.fillRect(0, self.height() - 1, self.width(), 1, colours.line)


class NoticeBars(QWidget):
    """The notices of a window or of a tab, at most one for each key. `show_newest` chooses the one in sight."""

    changed = Signal()
    focus_freed = Signal()  # the notice that has the focus is about to go

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.shown: dict[str, Bar] = {}
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)

    def put(self, key: str, text: str, buttons: Buttons = (), *, is_warning: bool = False, stays: bool = False) -> Bar:
        """Any button also dismisses the bar, unless it `stays`."""

        def press(on_click: Callable[[], object]) -> None:
            if not stays:
                self.remove(key)
            on_click()

        self.remove(key)
        pressed = [(title, partial(press, on_click)) for title, on_click in buttons]
        bar = self.shown[key] = Bar(text, pressed, is_warning, partial(self.remove, key))
        self._layout.addWidget(bar)
        bar.passed.connect(partial(self._put_behind, bar))
        self.changed.emit()
        return bar

    def remove(self, key: str) -> None:
        if bar := self.shown.pop(key, None):
            if (focus := self.window().focusWidget()) and bar.isAncestorOf(focus):
                self.focus_freed.emit()
            bar.hide()
            bar.deleteLater()
            self.changed.emit()

    def _put_behind(self, bar: Bar) -> None:
        bar.rank = -next(_ranks)
        self.changed.emit()


def show_newest(bars: Sequence[Bar]) -> None:
    """Show one of these, with a count of the rest. The focus stays among the notices if it was there."""
    newest = max(bars, key=lambda bar: bar.rank, default=None)
    was_passed = any(bar.more.hasFocus() for bar in bars)
    loses_focus = any(bar.isAncestorOf(bar.window().focusWidget() or bar.window()) for bar in bars if bar is not newest)
    if newest:
        newest.more.setText(f"{len(bars) - 1} more ›")
        newest.more.setVisible(len(bars) > 1)
        newest.show()
        if was_passed:
            newest.more.setFocus()
        elif loses_focus:
            newest.setFocus()
    for bar in bars:
        bar.setVisible(bar is newest)
