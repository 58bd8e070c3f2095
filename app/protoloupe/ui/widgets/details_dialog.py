"""A dialog with a text that the user may want to keep: edits that do not fit, or the details of a fault."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from protoloupe.display import counted
from protoloupe.editing.rebase import Conflict
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import controls, theme


class DetailsDialog(QDialog):
    """A message above a long text. With `agreement` it is a question, and Enter and Esc both decline."""

    def __init__(self, parent: QWidget, title: str, message: str, details: str, agreement: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setModal(True)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.message = controls.plain_label(message, wrap=True)
        self.details = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.details.setAccessibleName("Details")
        self.details.setFont(theme.monospace())
        self.details.setPlainText(details)
        self.copy = controls.button("&Copy", lambda: QGuiApplication.clipboard().setText(self.details.toPlainText()))
        self.decline = controls.button("Cancel" if agreement else "Close", self.reject)
        row = QHBoxLayout()
        row.addWidget(self.copy)
        row.addStretch()
        row.addWidget(self.decline)
        if agreement:
            self.agree = controls.button(agreement, self.accept)
            row.addWidget(self.agree)
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addWidget(self.message)
        layout.addWidget(self.details, 1)
        layout.addLayout(row)
        self.decline.setDefault(True)
        self.decline.setFocus()
        self.resize(720, 380)


def agrees_to_drop(parent: QWidget, name: str, conflicts: Sequence[Conflict]) -> bool:
    verb, them = ("does", "It") if len(conflicts) == 1 else ("do", "Them")
    message = (
        f"{counted(len(conflicts), 'edit')} {verb} not fit {printable(name)} as it is now. "
        "Any others will be reapplied. Copy this list to make them again by hand, "
        "or cancel to leave everything as it is."
    )
    listing = "\n".join(map(str, conflicts))
    return bool(DetailsDialog(parent, "Edits That Do Not Fit", message, listing, f"&Go On Without {them}").exec())
