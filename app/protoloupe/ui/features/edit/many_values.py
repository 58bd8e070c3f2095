"""Setting or deleting all the values that a path with wildcards names, as the commands `set` and `delete` do."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QWidget
from shiboken6 import isValid

from protoloupe.analysis.wildcards.changing import delete_values, set_values
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.errors import EditError, ProtoloupeError
from protoloupe.tree import paths
from protoloupe.tree.field_path import WILDCARD, FieldPath, Index
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import controls, layouts


def in_every_element(node: Node) -> FieldPath:
    """The node's path with a wildcard for each index. For a list, the path of all its elements."""
    path = FieldPath(tuple(WILDCARD if isinstance(step, Index) else step for step in node.field_path.steps))
    return path / WILDCARD if isinstance(node, ListNode) and not path.has_wildcard else path


class ManyValuesDialog(QDialog):
    """Asks for a path, a condition and a value. It stays open until the edit is made, as one undo step."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._cancel_edit: Callable[[], None] | None = None
        session.closed.connect(self._abandon)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Change Many Values")
        self.path = QLineEdit(str(in_every_element(session.selection)), placeholderText="users[*].email")
        self.where = QLineEdit(placeholderText="Optional: a SQL condition on the elements of the first [*]")
        self.value = QLineEdit(placeholderText="Empty")
        self.is_expression = QCheckBox("The value is a SQL e&xpression over the same element")
        self.remark = controls.plain_label(wrap=True)
        self.set_button = controls.button("&Set All", self._set)
        self.set_button.setDefault(True)
        self.delete_button = controls.button("&Delete All", self._delete)
        form = QFormLayout()
        form.addRow("&Path", self.path)
        form.addRow("&Where", self.where)
        form.addRow("New &value", self.value)
        form.addRow("", self.is_expression)
        cancel = controls.button("Cancel", self.reject)
        buttons = layouts.row(self.delete_button, layouts.STRETCH, cancel, self.set_button)
        layouts.column(form, self.remark, buttons, on=self, grow=self.remark, margins=None)
        self.setMinimumWidth(560)
        self.path.setFocus()

    def reject(self) -> None:
        if cancel := self._cancel_edit:
            self._cancel_edit = None
            cancel()
        super().reject()

    def _abandon(self) -> None:
        self.done(QDialog.DialogCode.Rejected)

    def _set(self) -> None:
        value, is_expression = self.value.text(), self.is_expression.isChecked()

        def change(document: Document, path: str, where: str | None) -> list[int]:
            pairs = [(path, value)]
            return document.edit_values(
                [] if is_expression else pairs,
                lambda editor: set_values(editor, pairs, where, are_expressions=is_expression),
            )

        self._apply("Set", change)

    def _delete(self) -> None:
        self._apply("Deleted", lambda document, path, where: delete_values(document, [path], where))

    def _apply(self, verb: str, change: Callable[[Document, str, str | None], list[int]]) -> None:
        path, where, session = self.path.text().strip(), self.where.text().strip() or None, self._session

        def work(document: Document) -> int:
            if not paths.plural(document.root, path):
                raise EditError("the path names one value: put [*] after a list, as in users[*].email")
            [count] = change(document, path, where)
            if not count:
                raise EditError("no element meets the condition" if where else "the path names no element")
            return count

        def finish(count: int) -> None:
            session.status_message.emit(f"{verb} {path} in {counted(count, 'element')}")
            if isValid(self):
                self._cancel_edit = None
                self.accept()

        def fail(error: ProtoloupeError) -> None:
            if isValid(self):
                self._show_state(controls.sentence(error), is_working=False)

        self._show_state("Working…", is_working=True)
        cancel = session.edit("Changing many values", work, finish, fail)
        self._cancel_edit = cancel if self.isVisible() and not self.set_button.isEnabled() else None

    def _show_state(self, remark: str, *, is_working: bool) -> None:
        self.remark.setText(remark)
        self.set_button.setEnabled(not is_working)
        self.delete_button.setEnabled(not is_working)
        self._cancel_edit = None
