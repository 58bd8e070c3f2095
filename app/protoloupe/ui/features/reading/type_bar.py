"""The bar over a document that shows its message type and containers, and opens their pickers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from protoloupe.schema.fields import has_own_names
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets.controls import Heading, plain_label, plain_tip

_MAX_BOX_WIDTH: Final = 340


class ChoiceBox(QComboBox):
    """A combo box that opens a searchable picker in place of its own list."""

    def __init__(self, name: str, choose: Callable[[], object]) -> None:
        super().__init__()
        self._choose = choose
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.addItem("")

    def set_text(self, text: str) -> None:
        self.setItemText(0, self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideLeft, _MAX_BOX_WIDTH))
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(
            max(self.fontMetrics().horizontalAdvance(self.currentText()) + 40, 90), super().sizeHint().height()
        )

    def minimumSizeHint(self) -> QSize:
        return QSize(90, self.sizeHint().height())

    def showPopup(self) -> None:
        self._choose()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Down):
            self._choose()
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TypeBar(QWidget):
    """The bar with a document's message type and containers, each marked if it was detected."""

    def __init__(self, session: Session, run_action: Callable[[str], object]) -> None:
        super().__init__()
        self._session = session
        self.type_box = ChoiceBox("Message type", lambda: run_action("schema.type"))
        self.container_box = ChoiceBox("Layers", lambda: run_action("schema.container"))
        self.type_mark, self.container_mark = plain_label(dim=True), Heading(Qt.TextElideMode.ElideRight)
        self.container_mark.setForegroundRole(self.type_mark.foregroundRole())
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(6, 4, 8, 3)
        for widget in (self.type_box, self.type_mark, self.container_box):
            self.row.addWidget(widget)
        self.row.addWidget(self.container_mark, 1)
        self.setFocusProxy(self.type_box)
        self.setMinimumWidth(1)  # the toolbar in it sheds buttons in a narrow window
        session.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        snapshot, options = self._session.snapshot, self._session.state.options
        message_type, stack = snapshot.decoding.message_type, snapshot.stack
        message_type = None if has_own_names(message_type) else message_type
        name = message_type.full_name if message_type else "No schema" if options.raw else "Unknown type"
        others = len(stack.framing.other_types()) if message_type and stack.framing else 0
        self.type_box.set_text(f"{others + 1} types" if others else name)
        self.type_mark.setText("detected" if message_type and not options.type_name else "")
        candidates = self._session.state.detection.candidates
        self.type_mark.setToolTip(plain_tip(candidates[0].evidence) if candidates else "")
        self.container_box.set_text(printable(", ".join(stack.layers)) or "No layers")
        notes = [printable(layer.note) for layer in stack.opened if layer.note]
        marks = "; ".join((["detected"] if stack.layers and options.layers is None else []) + notes)
        self.container_mark.setText(marks)
        self.container_mark.setMinimumWidth(self.fontMetrics().horizontalAdvance("detected… ") if marks else 1)
