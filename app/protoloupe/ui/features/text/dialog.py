"""Editing a message as text format or JSON. Applying changes only the fields that differ."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from protoloupe import notation, progress
from protoloupe.display import counted, format_size
from protoloupe.document.document import Document
from protoloupe.editing.set_from_text import Syntax, context_of, message_text
from protoloupe.errors import LimitError, ProtoloupeError
from protoloupe.storage.rope import Rope
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import Input, hold_input, is_key
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.text.editor import TextEditor
from protoloupe.ui.widgets import controls, layouts, theme

MAX_SIZE: Final = 1 << 20
_SYNTAXES: Final[tuple[Syntax, ...]] = ("text", "json")


class TextDialog(QDialog):
    """A dialog for editing one message as text format or JSON."""

    def __init__(self, session: Session, node: MessageNode, parent: QWidget) -> None:
        if node.size > MAX_SIZE:
            raise LimitError(
                f"a message of up to 1 MiB can be edited as text, and this is {format_size(node.size)}: "
                "select a part of it"
            )
        super().__init__(parent)
        self._session, self._node = session, node
        self._syntax: Syntax = "text"
        self._cancel_edit: Callable[[], None] | None = None  # while the text is being applied
        self._is_cancelled = False
        session.closed.connect(self._abandon)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Edit {printable(node.path)[-80:] or 'the Message'}")
        self.syntax = QComboBox()
        self.syntax.setAccessibleName("Notation")
        self.syntax.addItems(["Text format", "JSON"])
        self.syntax.activated.connect(lambda at: self._show_as(_SYNTAXES[at]))
        self.text = TextEditor(session, "The message as text")
        self.text.setTabChangesFocus(True)
        self.remark = controls.plain_label(wrap=True)
        self.apply = controls.button("Apply", self._apply)
        for key in ("Ctrl+Return", "Ctrl+Enter"):  # a button's own shortcut acts late, after keys that follow it
            QShortcut(QKeySequence(key), self).activated.connect(self.apply.click)
        self.apply.setDefault(True)
        hint = controls.plain_label("Ctrl+Enter applies. Only the fields that differ change.", dim=True)
        row = layouts.row(self.syntax, hint, controls.button("Cancel", self.reject), self.apply, grow=hint)
        layouts.column(self.text, self.remark, row, on=self, grow=self.text, margins=None)
        self.resize(720, 540)
        self.text.setFocus()
        self._show_as("text")

    def reject(self) -> None:
        if self._cancel_edit:  # the question waits until it is certain that the text was not applied
            self._is_cancelled = True
            self._cancel_edit()
            self._session.hold_input()
        elif not self.text.is_changed or controls.ask(self, "Discard what you typed?", "", ["Discard"]):
            self.text.is_changed = False
            super().reject()

    def done(self, result: int) -> None:
        self._session.reads.drop(self)
        self.text.completer.dismiss()
        had_keyboard = self.isActiveWindow()
        super().done(result)
        if had_keyboard and (parent := self.parentWidget()):
            parent.activateWindow()  # for the keys that were typed ahead; without a window manager nothing else does

    def _abandon(self) -> None:
        self.done(QDialog.DialogCode.Rejected)

    def _show_as(self, syntax: Syntax) -> None:
        """Show the message in a notation, converting what was typed so far."""
        node, was, typed = self._node, self._syntax, self.text.typed if self.text.is_changed else None
        losses: list[str] = []

        def work() -> str:
            losses.clear()
            lost = losses if syntax == "json" else None
            if typed is None:
                return "".join(message_text(node, syntax, lost))
            data = Rope(notation.read_message(typed, context_of(node), was))
            return "".join(notation.write_message(data, context_of(node), syntax, losses=lost))

        def show(text: str) -> None:
            self._syntax = syntax
            self.text.show_text(text)
            self.text.completer.reading = syntax, context_of(node)
            self.text.is_changed = typed is not None
            self._unlock(f"JSON cannot hold {counted(len(losses), 'value')}, left as is: {losses[0]}" if losses else "")

        self._lock()
        self._session.read(self, "Writing text", work, show, self._show_error)
        hold_input(self, lambda: self._session.reads.is_running(self), None, _is_escape)

    def _apply(self) -> None:
        if not self.text.is_changed:
            self.accept()
            return
        node, typed, syntax = self._node, self.text.typed, self._syntax
        outcomes: list[bool | ProtoloupeError] = []

        def work(document: Document) -> bool:
            before = document.snapshot
            document.set_message(node, typed, syntax)
            if not self._is_cancelled:
                return True
            if document.snapshot is not before:  # Esc came after the work's last chance to stop
                with progress.watching(None):
                    document.undo()
            return False

        def finish() -> None:
            self._cancel_edit = None
            outcome = outcomes[0] if outcomes else False
            if outcome is True:
                self.accept()
            elif self._is_cancelled:
                self._unlock("")
                self.reject()
            elif isinstance(outcome, ProtoloupeError):
                self._show_error(outcome)
            else:
                self._unlock("")

        self._lock()
        self._is_cancelled = False
        self._cancel_edit = self._session.edit("Applying the text", work, outcomes.append, outcomes.append)
        hold_input(self, lambda: self._session.is_editing, finish, _is_escape)

    def _lock(self) -> None:
        self.text.setReadOnly(True)
        self.apply.setEnabled(False)

    def _unlock(self, remark: str, is_error: bool = False) -> None:
        self.text.setReadOnly(False)
        self.apply.setEnabled(True)
        self.syntax.setCurrentIndex(_SYNTAXES.index(self._syntax))
        self.remark.setText(controls.sentence(remark))
        self.remark.setStyleSheet(f"color: {theme.colours().damage.name()}" if is_error else "")
        self.remark.setVisible(bool(remark))
        self.text.setFocus()

    def _show_error(self, error: ProtoloupeError) -> None:
        self._unlock(str(error), is_error=True)
        self.text.mark_error(error, goes_there=True)


def _is_escape(event: Input) -> bool:
    return is_key(event, "Esc")
