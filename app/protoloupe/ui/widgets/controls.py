"""Small shared controls and dialogs. In all of them text is plain: it never acts as markup or as a mnemonic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel, QMessageBox, QPushButton, QSizePolicy, QToolButton, QWidget
from shiboken6 import isValid

from protoloupe.tree.scalar_text import printable, printable_lines

ENTER_KEYS: Final = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
MODIFIER_KEYS: Final = (Qt.Key.Key_Control, Qt.Key.Key_Shift, Qt.Key.Key_Alt, Qt.Key.Key_AltGr, Qt.Key.Key_Meta)
_ENTITIES: Final = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})  # importing `html` would slow the launch


class Heading(QLabel):
    """Takes the room that is left, and cuts a text that is too long for it."""

    def __init__(self, cut: Qt.TextElideMode = Qt.TextElideMode.ElideMiddle) -> None:
        super().__init__()
        self._cut = cut
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(plain_tip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._cut, self.width())
        QPainter(self).drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


def plain_label(text: str = "", parent: QWidget | None = None, *, dim: bool = False, wrap: bool = False) -> QLabel:
    label = QLabel(parent)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    if dim:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def literal(text: str) -> str:
    """For a tab, a menu or a button, where & would mark a mnemonic."""
    return printable(text).replace("&", "&&")


def plain_tip(text: str) -> str:
    """For a tooltip, which Qt would read as HTML if it looked like HTML."""
    return f'<p style="white-space: pre-wrap">{printable_lines(text).translate(_ENTITIES)}</p>' if text else ""


def sentence(message: object) -> str:
    """An error's message as the window shows it. A first word that may be a name keeps its letter case."""
    text = printable_lines(str(message))
    first = text.partition(" ")[0]
    starts_plainly = first in {"a", "an", "cannot", "it", "no", "one", "the", "there", "these", "this"}
    return text[:1].upper() + text[1:] if starts_plainly else text


def button(title: str, on_click: Callable[[], object], parent: QWidget | None = None) -> QPushButton:
    made = QPushButton(title, parent)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: on_click())
    return made


def tool_button(title: str, name: str, on_click: Callable[[], object], parent: QWidget) -> QToolButton:
    """Small and flat. `name` is for screen readers."""
    made = QToolButton(parent, autoRaise=True)
    made.setText(title)
    made.setAccessibleName(name)
    made.clicked.connect(lambda: on_click())
    return made


def ask(parent: QWidget, question: str, detail: str, answers: Sequence[str], *, is_risky: bool = False) -> str | None:
    """The chosen answer, or None for Cancel. The first is the default, or Cancel where it `is_risky`."""
    box = _message_box(parent, QMessageBox.Icon.Question, question, detail)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    cancel = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.setEscapeButton(cancel)
    box.setDefaultButton(cancel if is_risky else buttons[0])
    if not _run(box):
        return None
    return next((answer for answer, each in zip(answers, buttons, strict=True) if each is box.clickedButton()), None)


def inform(parent: QWidget, headline: str, detail: str = "") -> None:
    _run(_message_box(parent, QMessageBox.Icon.Information, headline, detail))


def _run(box: QMessageBox) -> bool:
    """False where its parent was deleted meanwhile, and took it along."""
    box.exec()
    if not isValid(box):
        return False
    box.deleteLater()
    return True


def _message_box(parent: QWidget, icon: QMessageBox.Icon, headline: str, detail: str) -> QMessageBox:
    box = QMessageBox(icon, "Protoloupe", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{headline}\n\n{detail}".strip())
    return box
