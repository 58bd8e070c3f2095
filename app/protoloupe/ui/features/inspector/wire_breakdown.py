"""The selected field's tag, length and payload, in the colours that they have in the hex pane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from protoloupe.ui.features.inspector.details import WirePart
from protoloupe.ui.widgets import theme

_GAP: Final = 8


class WireBreakdown(QWidget):
    """A widget that lists a field's tag, length and payload as hex digits, each with its meaning."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[WirePart] = ()
        self._digits_font = theme.monospace()
        self._row_height = self.fontMetrics().height() + 6
        self.setAccessibleName("Wire breakdown")

    def present(self, parts: Sequence[WirePart]) -> None:
        self.parts = parts
        self.setFixedHeight(len(parts) * self._row_height)
        self.setAccessibleDescription("; ".join(f"{part.title} {part.digits} {part.meaning}" for part in parts))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, metrics, height = theme.colours(), QFontMetrics(self._digits_font), self._row_height - 3
        left = self.fontMetrics().horizontalAdvance("Payload") + _GAP
        middle, cut = Qt.AlignmentFlag.AlignVCenter, Qt.TextElideMode.ElideRight
        with QPainter(self) as painter:
            for row, part in enumerate(self.parts):
                digits = metrics.elidedText(part.digits, cut, self.width() - left - _GAP)
                chip = QRect(left, row * self._row_height, metrics.horizontalAdvance(digits) + _GAP, height)
                rest = QRect(chip.right() + _GAP, chip.top(), self.width() - chip.right() - _GAP, height)
                painter.fillRect(chip, getattr(colours, part.role))
                painter.setPen(colours.text)
                painter.setFont(self._digits_font)
                painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, digits)
                painter.setFont(self.font())
                painter.drawText(QRect(0, chip.top(), left, height), middle, part.title)
                painter.setPen(colours.dim)
                painter.drawText(rest, middle, self.fontMetrics().elidedText(part.meaning, cut, rest.width()))
