"""Automatic indentation in the editor: after Enter, for Tab and Shift+Tab, and before a closing bracket."""

from __future__ import annotations

from itertools import pairwise
from typing import Final

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit

from protoloupe.notation.grammar import CLOSERS

_LINES_SAMPLED: Final = 200
_USUAL_STEP: Final = "  "


def indent_for_key(editor: QPlainTextEdit, event: QKeyEvent) -> bool:
    """Do what a key means for the indentation. False where the editor is yet to take the key as usual."""
    cursor, key = editor.textCursor(), event.key()
    is_chord = bool(event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier))
    cursor.beginEditBlock()
    if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not is_chord:
        _break_line(cursor)
    elif key in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab) and not is_chord and not editor.tabChangesFocus():
        if key == Qt.Key.Key_Tab and not cursor.hasSelection():
            cursor.insertText(_step(editor.document()))
        else:
            _shift_lines(cursor, is_inwards=key == Qt.Key.Key_Tab)
    elif event.text() in CLOSERS.values() and cursor.block().text().isspace() and not cursor.hasSelection():
        _shift_lines(cursor, is_inwards=False)
        cursor.insertText(event.text())
    else:
        cursor.endEditBlock()
        return False
    cursor.endEditBlock()
    editor.setTextCursor(cursor)
    return True


def _break_line(cursor: QTextCursor) -> None:
    cursor.removeSelectedText()
    rest = QTextCursor(cursor)
    rest.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
    before = rest.selectedText()
    margin, opener = _margin(before), before.rstrip()[-1:]
    cursor.insertText("\n" + margin + (_step(cursor.document()) if opener in CLOSERS else ""))
    if cursor.document().characterAt(at := cursor.position()) == CLOSERS.get(opener):
        cursor.insertText("\n" + margin)
        cursor.setPosition(at)


def _shift_lines(cursor: QTextCursor, *, is_inwards: bool) -> None:
    document = cursor.document()
    step, start = _step(document), cursor.selectionStart()
    first, last = document.findBlock(start), document.findBlock(max(cursor.selectionEnd() - 1, start))
    for number in range(first.blockNumber(), last.blockNumber() + 1):
        line = QTextCursor(block := document.findBlockByNumber(number))
        if is_inwards:
            line.insertText(step if block.text() else "")
        else:
            line.setPosition(block.position() + len(_margin(block.text())[: len(step)]), line.MoveMode.KeepAnchor)
            line.removeSelectedText()


def _step(document: QTextDocument) -> str:
    """One level of indentation, as the start of the text has it."""
    margins = (_margin(document.findBlockByNumber(number).text()) for number in range(_LINES_SAMPLED))
    deeper = (inner.removeprefix(outer) for outer, inner in pairwise(margins) if len(inner) > len(outer))
    return next(deeper, _USUAL_STEP)


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
