"""Where SQL is typed: the filter box and the query's editor. Both complete the names of fields."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from PySide6.QtCore import QEvent, QObject, QRect, QStringListModel, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QCompleter, QLineEdit, QPlainTextEdit, QWidget

from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import ENTER_KEYS
from protoloupe.ui.widgets.row_delegate import RoomyRows

_TOKEN: Final = re.compile(r"""(?P<name>(?:[^\W\d]|"[^"]*"?)(?:[\w.]|"[^"]*"?|\[[^\]]*\])*)|'[^']*'?|\w+""")
_QUERY_LINES: Final = 4
_MAX_OFFERED: Final = 200
_POPUP_WIDTH: Final = 380


def name_being_typed(before_cursor: str) -> str:
    """Empty within a string or a number."""
    tokens = list(_TOKEN.finditer(before_cursor))
    return (tokens[-1]["name"] or "") if tokens and tokens[-1].end() == len(before_cursor) else ""


class _Completion(QObject):
    """The list of names under a cursor. Tab takes the first, and Enter only one that the user moved to."""

    def __init__(self, widget: QWidget, replace: Callable[[int, str], object]) -> None:
        """`replace` puts a name in place of so many UTF-16 units before the cursor."""
        super().__init__(widget)
        self.names: list[str] = []
        self._widget = widget
        self._last_typing: tuple[str, QRect] | None = None
        self._typed, self._replace = "", replace
        self._offered = QStringListModel(self)
        self._completer = QCompleter(self._offered, self)
        self._completer.setWidget(widget)
        popup = self._completer.popup()
        assert popup
        self.popup = popup
        self.popup.setItemDelegate(RoomyRows(popup))
        self.popup.setAccessibleName("Field names")
        self._completer.activated.connect(self._take)

    def set_names(self, names: list[str]) -> None:
        """They may come after the user has begun to type one."""
        is_first, self.names = not self.names, names
        if is_first and self._last_typing and self._widget.hasFocus():
            self.offer(*self._last_typing)

    def offer(self, before_cursor: str, cursor: QRect) -> None:
        self._last_typing = before_cursor, cursor
        self._typed = name_being_typed(before_cursor)
        wanted = self._typed.lower().replace('"', "")
        starts = re.compile(rf"(?:^|[./_]){re.escape(wanted)}")
        bare = {name: text for name in self.names if starts.search(text := name.lower().replace('"', ""))}

        def is_far(name: str) -> bool:
            return not (bare[name].startswith(wanted) or bare[name].rpartition(".")[2].startswith(wanted))

        offered = sorted(bare, key=is_far)[:_MAX_OFFERED]
        if not wanted or offered in ([], [self._typed]):
            self.popup.hide()
            return
        self._offered.setStringList(offered)
        self._completer.complete(QRect(cursor.x(), cursor.y(), _POPUP_WIDTH, cursor.height() + 4))

    def takes(self, event: QEvent) -> bool:
        """Whether this is a key that the list used."""
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent) or not self.popup.isVisible():
            return False
        if event.key() not in (*ENTER_KEYS, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            return False
        row = self.popup.currentIndex().row()
        self.popup.hide()
        if event.key() == Qt.Key.Key_Tab or (event.key() in ENTER_KEYS and row >= 0):
            self._take(self._offered.stringList()[max(row, 0)])
        elif event.key() in ENTER_KEYS:
            return False
        event.accept()
        return True

    def _take(self, name: str) -> None:
        self._replace(_units(self._typed), name)
        self.popup.hide()


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _first_units(text: str, count: int) -> str:
    return text.encode("utf-16-le", "surrogatepass")[: 2 * count].decode("utf-16-le", "replace")


class FilterBox(QLineEdit):
    """A line for a SQL condition. Enter applies it, and so does emptying it."""

    applied = Signal(str)
    left = Signal()  # by Esc
    focused = Signal()

    def __init__(self) -> None:
        super().__init__(clearButtonEnabled=True)
        self.setPlaceholderText("Filter with a SQL condition, such as  size > 10 AND name LIKE 'a%'")
        self.setAccessibleName("Filter: a SQL condition")
        self.setToolTip("Enter applies the condition, and Tab completes a field's name (Ctrl+Shift+F)")
        for clear in self.findChildren(QWidget):
            clear.setAccessibleName("Clear the filter")
        self.completion = _Completion(self, self._replace)
        self.textEdited.connect(self._on_edited)

    def event(self, event: QEvent) -> bool:
        return (event.type() == QEvent.Type.KeyPress and self.completion.takes(event)) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.applied.emit(self.text())
        elif event.key() == Qt.Key.Key_Escape:
            self.left.emit()
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit()

    def _on_edited(self, text: str) -> None:
        self.completion.offer(_first_units(text, self.cursorPosition()), self.cursorRect())
        if not text:
            self.applied.emit(text)

    def _replace(self, length: int, name: str) -> None:
        self.setSelection(self.cursorPosition() - length, length)
        self.insert(name)


class QueryEditor(QPlainTextEdit):
    """A few lines for a SQL statement. Ctrl+Enter runs it."""

    submitted = Signal()
    focused = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setAccessibleName("SQL query")
        self.setFont(theme.monospace())
        self.setFixedHeight(_QUERY_LINES * self.fontMetrics().lineSpacing() + 14)
        self.completion = _Completion(self, self._replace)

    def event(self, event: QEvent) -> bool:
        return (event.type() == QEvent.Type.KeyPress and self.completion.takes(event)) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.submitted.emit()
            return
        before = self.toPlainText()
        super().keyPressEvent(event)
        if (text := self.toPlainText()) != before:
            self.completion.offer(_first_units(text, self.textCursor().position()), self.cursorRect())

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit()

    def _replace(self, length: int, name: str) -> None:
        cursor = self.textCursor()
        cursor.setPosition(cursor.position() - length, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(name)
