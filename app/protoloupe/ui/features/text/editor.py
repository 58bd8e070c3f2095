"""The editor for text format and JSON: colours, line numbers, completion, and marks for an error and a field."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import Final

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from protoloupe.errors import ProtoloupeError
from protoloupe.notation.notes import TextError
from protoloupe.ui.core.input_queue import is_key
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.text.completer import Completer
from protoloupe.ui.features.text.highlighting import colour, utf16_length
from protoloupe.ui.features.text.indenting import indent_for_key
from protoloupe.ui.widgets import controls, theme

_PADDING: Final = 8
_TAB_WIDTH: Final = 4
_TINT: Final = 45  # the opacity of a mark, of 255


class _LineNumbers(QWidget):
    """The margin at the left of an editor."""

    def __init__(self, editor: TextEditor) -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, colours, painter = self._editor, theme.colours(), QPainter(self)
        painter.fillRect(event.rect(), colours.stripe)
        current, wrong = editor.textCursor().blockNumber() + 1, editor.error_line
        for block, top in editor.lines_in_sight():
            line, box = block.blockNumber() + 1, QRect(0, top, self.width(), self.fontMetrics().height())
            if line == wrong:
                painter.fillRect(box, colours.damage)
            painter.setPen(colours.base if line == wrong else colours.text if line == current else colours.dim)
            painter.drawText(box.adjusted(0, 0, -_PADDING, 0), Qt.AlignmentFlag.AlignRight, str(line))


class TextEditor(QPlainTextEdit):
    """A plain text editor that works only on the lines in sight, so that a key costs the same in any size of text."""

    edited = Signal()  # by the user
    moved = Signal()  # the cursor, by the user

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self._is_own_change = False
        self._error: QTextCursor | None = None
        self._field: QTextCursor | None = None
        self.setAccessibleName(name)
        self.setFont(theme.monospace())
        self.setTabStopDistance(_TAB_WIDTH * self.fontMetrics().horizontalAdvance(" "))
        self._numbers = _LineNumbers(self)
        self.completer = Completer(self, session)
        self.blockCountChanged.connect(self._fit_numbers)
        self.updateRequest.connect(lambda: self._numbers.update())
        self.textChanged.connect(self._on_text_changed)
        self.cursorPositionChanged.connect(self._on_cursor_moved)
        self.verticalScrollBar().valueChanged.connect(lambda: self.completer.hide())
        self._fit_numbers()

    @property
    def typed(self) -> str:
        """The exact text. Qt's `toPlainText` would turn a no-break space into a space."""
        return self.document().toRawText().replace("\u2029", "\n")

    @property
    def is_changed(self) -> bool:
        return self.document().isModified()

    @is_changed.setter
    def is_changed(self, is_changed: bool) -> None:
        self.document().setModified(is_changed)

    @property
    def error_line(self) -> int | None:
        return self._error.blockNumber() + 1 if self._error else None

    def show_text(self, text: str, *, keeps_place: bool = False) -> None:
        """Start afresh with a text that has plain newlines. With `keeps_place`, only the lines that differ change."""
        self._is_own_change = True
        self.completer.dismiss()
        self.setUndoRedoEnabled(False)
        if keeps_place:
            self._change_to(text)
        else:
            self.setPlainText(text)
        self.setUndoRedoEnabled(True)
        self._is_own_change = self.is_changed = False
        self._error = self._field = None
        self._show_marks()

    def mark_error(self, error: ProtoloupeError | None, *, goes_there: bool = False) -> None:
        self._error = None
        if isinstance(error, TextError):
            line = self.document().findBlockByNumber(min(error.line, self.blockCount()) - 1)
            self._error = QTextCursor(line)
            self._error.setPosition(line.position() + utf16_length(line.text()[: max(error.column - 1, 0)]))
            if goes_there:
                self.setTextCursor(self._error)
        self._show_marks()

    def mark_field(self, span: tuple[int, int] | None, *, goes_there: bool = False) -> None:
        """Tint a range of Qt's positions. It is not selected, since the next key would replace it."""
        self._field = None
        if span:
            self._field = cursor = QTextCursor(self.document())
            cursor.setPosition(span[0])
            if goes_there:
                self._go_to(cursor)
            cursor.setPosition(span[1], QTextCursor.MoveMode.KeepAnchor)
        self._show_marks()

    def lines_in_sight(self) -> Iterator[tuple[QTextBlock, int]]:
        """Each with the height at which it starts."""
        block, bottom = self.firstVisibleBlock(), self.viewport().height()
        top = self.blockBoundingGeometry(block).translated(self.contentOffset()).top()
        while block.isValid() and top <= bottom:
            yield block, round(top)
            top += self.blockBoundingRect(block).height()
            block = block.next()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            if event.type() == QEvent.Type.KeyPress and self.completer.takes_key(event):
                return True
            if event.type() == QEvent.Type.ShortcutOverride and self._is_for_the_document(event):
                event.ignore()
                return True
        elif event.type() == QEvent.Type.PaletteChange:
            self._show_marks()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_key(event, "Ctrl+Space"):
            self.completer.ask()
            return
        if self.isReadOnly() or not indent_for_key(self, event):
            super().keyPressEvent(event)
        is_letter = bool(event.text()) and event.text().isprintable()
        if is_letter or (event.key() == Qt.Key.Key_Backspace and self.completer.isVisible()):
            self.completer.follow_typing()
        elif event.key() not in controls.MODIFIER_KEYS:
            self.completer.dismiss()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.completer.dismiss()
        super().mousePressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.completer.dismiss()
        super().focusOutEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_numbers()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._is_own_change = True
        for block, _ in self.lines_in_sight():
            if colour(block):
                self.document().markContentsDirty(block.position(), block.length())
        self._is_own_change = False
        super().paintEvent(event)

    def _is_for_the_document(self, event: QKeyEvent) -> bool:
        """With no typing to take back, Undo and Redo go on to the document's edits."""
        document = self.document()
        if event.matches(QKeySequence.StandardKey.Undo):
            return not document.isUndoAvailable()
        return event.matches(QKeySequence.StandardKey.Redo) and not (self.is_changed or document.isRedoAvailable())

    def _go_to(self, cursor: QTextCursor) -> None:
        was_in_sight = any(block == cursor.block() for block, _ in self.lines_in_sight())
        self._is_own_change = True
        self.setTextCursor(cursor)
        self._is_own_change = False
        if not was_in_sight:
            self.centerCursor()

    def _change_to(self, text: str) -> None:
        if (old_text := self.typed) == text:
            return
        old, new = old_text.split("\n"), text.split("\n")
        head = min(_common(old, new), len(old) - 1, len(new) - 1)
        tail = _common(old[:head:-1], new[:head:-1])
        was, scrolled = self.textCursor(), self.verticalScrollBar().value()
        line, column = was.blockNumber(), was.positionInBlock()
        cursor = QTextCursor(self.document().findBlockByNumber(head))
        last = self.document().findBlockByNumber(len(old) - tail - 1)
        cursor.setPosition(last.position() + last.length() - 1, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText("\n".join(new[head : len(new) - tail]))
        if head <= line < len(old) - tail:
            block = self.document().findBlockByNumber(min(line, len(new) - 1))
            cursor.setPosition(block.position() + min(column, block.length() - 1))
            self.setTextCursor(cursor)
        self.verticalScrollBar().setValue(scrolled)

    def _on_cursor_moved(self) -> None:
        if not self._is_own_change:
            self.moved.emit()

    def _on_text_changed(self) -> None:
        if not self._is_own_change:
            if self._field:
                self.mark_field(None)
            self.edited.emit()

    def _fit_numbers(self) -> None:
        digits = max(len(str(self.blockCount())), 2)
        width, inside = digits * self.fontMetrics().horizontalAdvance("0") + 2 * _PADDING, self.contentsRect()
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self._numbers.setGeometry(inside.left(), inside.top(), width, inside.height())

    def _show_marks(self) -> None:
        marks, colours = [], theme.colours()
        for cursor, tint in ((self._field, QColor(colours.accent)), (self._error, QColor(colours.damage))):
            if cursor:
                mark = QTextEdit.ExtraSelection()
                tint.setAlpha(_TINT)
                mark.cursor = cursor
                mark.format.setBackground(tint)
                mark.format.setProperty(QTextFormat.Property.FullWidthSelection, cursor is self._error)
                marks.append(mark)
        self.setExtraSelections(marks)


def _common(old: list[str], new: list[str]) -> int:
    """How many lines at their start are alike."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))
