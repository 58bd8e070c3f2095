"""Typing a value in its row. The editor belongs to a path, not to an index, so it outlives a refresh of the tree."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPalette
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from protoloupe.document.document import Document
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import format_value
from protoloupe.tree.summary import iso_form
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_label, sentence

_Then = Callable[[str], object] | None
_MAX_SIZE: Final = 16_000
_STEPS: Final = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}


def row_text(node: Node) -> str | None:
    """The value as one line to edit; None where it needs more than a row."""
    if node.size > _MAX_SIZE:
        return None
    if isinstance(node, MessageNode):
        return iso_form(node)
    if not isinstance(node, ScalarNode):
        return None
    if node.scalar.is_packable:
        return format_value(node.value, node.scalar, node.enum_type)
    data = node.payload.read()
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return data.hex(" ") if _is_bytes(node) else None
    if not _is_bytes(node):
        return text
    return f'"{text}"' if text and text.isprintable() else data.hex(" ")


def _is_bytes(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.scalar.name == "bytes"


def _names(node: Node) -> list[str]:
    if not isinstance(node, ScalarNode):
        return []
    if node.enum_type:
        return [value.name for value in node.enum_type.values]
    return ["false", "true"] if node.scalar.name == "bool" else []


class RowEditor(QLineEdit):
    """The in-place editor for a value or a map key in the tree."""

    closed = Signal()
    committing = Signal()  # the typed value went to the session

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._change: Callable[[Document, str], str] | None = None
        self._unchanged: str | None = None
        self._names: list[str] = []
        self._hint = ""
        self.is_refused = False  # the last value that was committed
        self._is_committing = False
        self._after_key: _Then = None
        self.explanation = plain_label(parent=parent, wrap=True)
        self.explanation.setAutoFillBackground(True)
        self.explanation.setFrameShape(QFrame.Shape.StyledPanel)
        self.explanation.setMargin(5)
        self.explanation.hide()
        self.setAutoFillBackground(True)
        self.setMaxLength(1 << 24)
        self.textEdited.connect(lambda: self._explain(self._hint))
        self.hide()

    @property
    def is_active(self) -> bool:
        return self._change is not None

    @property
    def is_committing(self) -> bool:
        return self._is_committing and self._session.is_editing  # a cancelled edit calls nothing back

    @property
    def is_key(self) -> bool:
        return self._after_key is not None

    def edit_value(self, node: Node, text: str) -> None:
        path, is_bytes = node.path, _is_bytes(node)

        def change(document: Document, typed: str) -> str:
            word = typed.strip()
            is_quoted = is_bytes and len(word) > 1 and word[0] == word[-1] == '"'
            return document.set(path, word[1:-1].encode(errors="replace").hex() if is_quoted else typed)

        self._names = _names(node)
        self._hint = 'Hex digits, or "text in quotes"' if is_bytes else ""
        if self._names:
            self._hint = "Up and Down choose: " + ", ".join(self._names[:8]) + (", …" if len(self._names) > 8 else "")
        self._begin(f"Value of {node.label}", text, change, None)
        self._unchanged = text if node.is_present else None

    def edit_key(self, node: Node, then: Callable[[str], object]) -> None:
        """Start editing a map entry's key. `then` gets the entry's path, renamed or not."""
        path, key = node.path, node.place.key
        self._names, self._hint = [], ""
        self._unchanged, text = None, str(key).lower() if isinstance(key, bool) else str(key)
        self._begin("Key", text, lambda document, typed: document.rename_key(path, typed), then)

    def commit(self, *, is_leaving: bool = False) -> bool:
        """Apply the text. False if it was refused at once: the editor then stays, and says why."""
        change, typed = self._change, self.text()
        if change is None or self.is_committing:
            return True
        if typed == self._unchanged:
            self.cancel()
            return True

        def done(path: str) -> None:
            self._is_committing = self.is_refused = False
            self.cancel()
            if self._after_key:
                self._after_key(path)

        def refuse(error: ProtoloupeError) -> None:
            self._is_committing = False
            self._explain(sentence(error), is_error=True)
            if is_leaving or not self.is_active:
                self._session.status_message.emit(f"Not changed: {sentence(error)}")
                self.cancel()

        self._is_committing = self.is_refused = True
        self._session.edit("Editing", lambda document: change(document, typed), done, refuse)
        self.committing.emit()
        return self.is_committing or not self.is_refused

    def cancel(self) -> None:
        if self.is_active:
            self._change = None
            self.closed.emit()
            self.hide()
            self.explanation.hide()

    def place(self, cell: QRect) -> None:
        self.setGeometry(cell.adjusted(0, -1, 0, 1))
        room = self.explanation.parentWidget()
        assert room
        width = min(max(cell.width(), 360), room.width() - cell.left())
        height = self.explanation.heightForWidth(width)
        is_below = cell.bottom() + 2 + height <= room.height()
        self.explanation.setGeometry(
            cell.left(), cell.bottom() + 2 if is_below else cell.top() - 1 - height, width, height
        )

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and event.key() in _STEPS:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.commit()
        elif event.key() == Qt.Key.Key_Escape:
            self.cancel()
        elif event.key() in _STEPS and self._names:
            at = self._names.index(self.text()) + _STEPS[event.key()] if self.text() in self._names else 0
            self.setText(self._names[at % len(self._names)])
            self.selectAll()
        else:
            super().keyPressEvent(event)
        event.accept()  # or the tree would act on it too

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        is_away = event.reason() not in (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason)
        if not is_away or self.is_committing or not self.is_active:
            return
        if self._unchanged is None and not self.isModified():
            self.cancel()
        else:
            self.commit(is_leaving=True)

    def _begin(self, name: str, text: str, change: Callable[[Document, str], str], after_key: _Then) -> None:
        self._change, self._after_key, self._is_committing = change, after_key, False
        self.setAccessibleName(name)
        self.setText(text)
        self.selectAll()
        self.show()
        self.setFocus()
        self._explain(self._hint)

    def _explain(self, text: str, is_error: bool = False) -> None:
        colours, palette = theme.colours(), QPalette()
        palette.setColor(QPalette.ColorRole.Window, colours.warning if is_error else colours.notice)
        palette.setColor(QPalette.ColorRole.WindowText, colours.text)
        self.explanation.setPalette(palette)
        self.explanation.setBackgroundRole(QPalette.ColorRole.Window)
        self.explanation.setText(text)
        self.explanation.setVisible(bool(text))
        self.setAccessibleDescription(text)
        self.place(self.geometry().adjusted(0, 1, 0, -1))
