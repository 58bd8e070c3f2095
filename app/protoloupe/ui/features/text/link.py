"""Keeps the cursor of the Text view and the window's selection on the same field."""

from __future__ import annotations

from contextlib import suppress
from typing import Final

from PySide6.QtCore import QObject, QTimer

from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.text.content import Content
from protoloupe.ui.features.text.editor import TextEditor
from protoloupe.ui.features.text.highlighting import utf16_length

_PAUSE_MS: Final = 60


class SelectionLink(QObject):
    """The link rests while the text has typing in it, since the tree does not have those fields yet."""

    def __init__(self, session: Session, editor: TextEditor) -> None:
        super().__init__(editor)
        self.content: Content | None = None
        self._session, self._editor = session, editor
        self._selected = session.selection.field_path
        self._timer = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._timer.timeout.connect(self._select_at_cursor)
        editor.moved.connect(self._timer.start)

    def flush(self) -> None:
        """Select now what the last move of the cursor was about to."""
        if self._timer.isActive():
            self._timer.stop()
            self._select_at_cursor()

    def follow(self, node: Node) -> None:
        """The cursor stays where it made this selection itself, or where an edit only renewed it."""
        self.mark(node, goes_there=node.field_path != self._selected)

    def mark(self, node: Node, *, goes_there: bool) -> None:
        """Show a node in the text: a value whole, and a message by its first line."""
        self._selected = node.field_path
        if not (content := self._usable_content()):
            return
        text, path = content.places.text, node.field_path.relative_to(content.message.field_path)

        def find() -> tuple[int, int] | None:
            if not (entry := content.places.entry_of(path)):
                return None
            start = utf16_length(text[: entry.start])
            line_end = text.find("\n", entry.start, entry.end)
            return start, start + utf16_length(text[entry.start : entry.end if line_end < 0 else line_end])

        def show(span: tuple[int, int] | None) -> None:
            if self._usable_content() is content:
                self._editor.mark_field(span, goes_there=goes_there and self._editor.textCursor().position() == was_at)

        was_at = self._editor.textCursor().position()
        self._session.read(self, "Finding the field in the text", find, show)

    def _usable_content(self) -> Content | None:
        is_current = self.content and self.content.message.snapshot is self._session.snapshot
        return self.content if is_current and not self._editor.is_changed else None

    def _select_at_cursor(self) -> None:
        if not (content := self._usable_content()):
            return
        position, text = self._editor.textCursor().position(), content.places.text

        def find() -> Node:
            offset = position
            if not text.isascii():
                offset = len(text.encode("utf-16-le", "replace")[: 2 * position].decode("utf-16-le", "ignore"))
            return _nearest(content.message, content.places.path_at(offset))

        def select(node: Node) -> None:
            self._selected = node.field_path
            self._session.select(node)

        self._session.read(self._timer, "Finding the field", find, select)


def _nearest(message: Node, path: FieldPath) -> Node:
    """With no schema, the tree may read as one value what the text spells as a message."""
    while path:
        with suppress(PathError):
            return paths.resolve(message, path)
        path = path.parent
    return message
