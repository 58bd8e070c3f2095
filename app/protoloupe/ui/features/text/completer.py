"""The list of names that opens under the word being typed. It never takes the keyboard from the editor."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Final

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QListWidget, QPlainTextEdit

from protoloupe.notation.context import NotationName, TypeContext
from protoloupe.notation.names.completion import Completion, completions
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.text.highlighting import utf16_length

_WORD_AT_END: Final = re.compile(r"(?<![\w.])(?:[A-Za-z_][A-Za-z_0-9]*)?\Z")
_MAX_WORD: Final = 100
_MAX_OFFERED: Final = 200
_ROWS_IN_SIGHT: Final = 8
_PAUSE_MS: Final = 120  # finding the names reads all the text before the word, so it waits for a pause in typing


class Completer(QListWidget):
    """Offers field and enum names. Tab takes one; Enter does so only after an arrow key chose it."""

    def __init__(self, editor: QPlainTextEdit, session: Session) -> None:
        super().__init__(editor)
        self.reading: tuple[NotationName, TypeContext] | None = None
        self.offered: list[Completion] = []
        self._editor, self._session = editor, session
        self._known: tuple[int, Sequence[Completion]] | None = None  # where a word starts, and what may stand there
        self._timer = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._timer.timeout.connect(self.ask)
        self.setAccessibleName("Names that fit")
        self.setStyleSheet("QListWidget { border: 1px solid palette(placeholder-text); background: palette(window) }")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clicked.connect(lambda index: self._take(index.row()))
        self.hide()

    def follow_typing(self) -> None:
        start, word = self._word()
        if word and self._known and self._known[0] == start:
            self._offer(*self._known)
            return
        self.dismiss()
        if word:
            self._timer.start()

    def ask(self) -> None:
        if self.reading and not self._editor.isReadOnly():
            start = self._word()[0]
            cursor = QTextCursor(self._editor.document())
            cursor.setPosition(start, QTextCursor.MoveMode.KeepAnchor)
            before = cursor.selectedText().replace("\u2029", "\n")
            work = partial(completions, before, *self.reading)
            self._session.read(self, "Finding names", work, partial(self._offer, start))

    def dismiss(self) -> None:
        self._known = None
        self._timer.stop()
        self._session.reads.drop(self)
        self.hide()

    def takes_key(self, event: QKeyEvent) -> bool:
        key, row = event.key(), self.currentRow()
        if self.isHidden() or event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        if key == Qt.Key.Key_Escape:
            self.dismiss()
        elif key in (Qt.Key.Key_Down, Qt.Key.Key_Up):
            self.setCurrentRow((row + 1 if key == Qt.Key.Key_Down else max(row, 0) - 1) % self.count())
        elif key == Qt.Key.Key_Tab or (key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and row >= 0):
            self._take(max(row, 0))
        else:
            return False
        return True

    def _word(self) -> tuple[int, str]:
        """The position and the letters of the name that ends at the cursor."""
        cursor = self._editor.textCursor()
        end = cursor.position()
        cursor.setPosition(end - min(cursor.positionInBlock(), _MAX_WORD))
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        found = _WORD_AT_END.search(cursor.selectedText())
        word = found[0] if found else ""
        return end - utf16_length(word), word

    def _offer(self, start: int, names: Sequence[Completion]) -> None:
        now, word = self._word()
        self._known = start, names
        fitting = [each for each in names if now == start and word.lower() in each.name.lower()]
        fitting.sort(key=lambda each: (each.name != word, not each.name.lower().startswith(word.lower())))
        self.offered = [] if fitting and fitting[0].name == word else fitting[:_MAX_OFFERED]
        self.clear()
        width = max((len(each.name) for each in self.offered), default=0)
        self.addItems([f"{each.name:{width}}  {each.detail}" for each in self.offered])
        self.setVisible(bool(self.offered))
        if self.offered:
            self._place(start)

    def _place(self, start: int) -> None:
        cursor, room = self._editor.textCursor(), self._editor.viewport().geometry()
        cursor.setPosition(start)
        word, frame = self._editor.cursorRect(cursor).translated(room.topLeft()), 2 * self.frameWidth()
        width = min(self.sizeHintForColumn(0) + self.verticalScrollBar().sizeHint().width() + frame, room.width())
        height = self.sizeHintForRow(0) * min(self.count(), _ROWS_IN_SIGHT) + frame
        top = word.bottom() + 1 if word.bottom() + height < room.bottom() else max(word.top() - height, 0)
        self.resize(width, height)
        self.move(QPoint(min(word.left() - frame, room.right() - width), top))

    def _take(self, row: int) -> None:
        cursor, chosen = self._editor.textCursor(), self.offered[row]
        cursor.setPosition(self._word()[0], QTextCursor.MoveMode.KeepAnchor)
        after = self._editor.document().characterAt(cursor.selectionEnd())
        cursor.insertText(chosen.name if after in ('"', ":") else chosen.text)
        self._editor.setTextCursor(cursor)
        self.dismiss()
