"""Draws a whole row in one call: a delegate would ask the model some forty questions for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen

from protoloupe.ui.features.tree.cells import FIELD, NUMBER, SIZE, VALUE, Cells
from protoloupe.ui.widgets import theme

INDENT: Final = 16
PADDING: Final = 6
_MIN_LABEL_WIDTH: Final = 70
_LEFT: Final = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value | Qt.TextFlag.TextSingleLine.value
_RIGHT: Final = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value | Qt.TextFlag.TextSingleLine.value
_ELIDE: Final = Qt.TextElideMode.ElideRight


class RowPainter:
    """Paints the tree's rows during one repaint. `columns` holds the left edge and the width of each."""

    def __init__(self, font: QFont, columns: Sequence[tuple[int, int]], has_focus: bool) -> None:
        self._colours = theme.colours()
        self._font = font
        self._metrics = QFontMetrics(font)
        self._columns = columns
        self._selection = self._colours.selection if has_focus else _faded(self._colours.selection, 150)
        self._share = _faded(self._colours.accent, 110)
        self._chevron = QPen(self._colours.dim, 1.4)

    def paint(self, painter: QPainter, row: QRect, cells: Cells, depth: int, is_open: bool, is_selected: bool) -> None:
        colours, top, height = self._colours, row.top(), row.height()
        if is_selected:
            painter.fillRect(row, self._selection)
        if cells.is_edited:
            painter.fillRect(0, top + 1, 3, height - 2, colours.edited)
        left, width = self._columns[SIZE]
        if filled := round((width - 2 * PADDING) * min(cells.share, 1.0)):
            painter.fillRect(left + width - PADDING - filled, top + height - 3, filled, 2, self._share)
        indent = min((depth + 1) * INDENT, max(self._columns[FIELD][1] - _MIN_LABEL_WIDTH, INDENT))
        if cells.has_rows:
            self._draw_chevron(painter, self._columns[FIELD][0] + indent - 5, top + height / 2, is_open)
        colour_names = ("edited" if cells.is_edited and not cells.has_rows else cells.label_colour, cells.value_colour)
        for column, (text, (left, width)) in enumerate(zip(cells.texts, self._columns, strict=True)):
            if not text:
                continue
            if column == FIELD:
                left, width = left + indent - 2, width - indent + 2
            painter.setFont(self._styled(cells) if column <= VALUE else self._font)
            painter.setPen(getattr(colours, colour_names[column]) if column <= VALUE else colours.dim)
            room = width - 2 * PADDING
            shown = self._metrics.elidedText(text, _ELIDE, room)
            painter.drawText(left + PADDING, top, room + 2, height, _RIGHT if column >= NUMBER else _LEFT, shown)

    def _styled(self, cells: Cells) -> QFont:
        if not (cells.is_overridden or cells.is_absent):
            return self._font
        font = QFont(self._font)
        font.setStrikeOut(cells.is_overridden)
        font.setItalic(cells.is_absent)
        return font

    def _draw_chevron(self, painter: QPainter, x: float, y: float, is_open: bool) -> None:
        corners = ((-3.5, -1.5), (0, 2), (3.5, -1.5)) if is_open else ((-1.5, -3.5), (2, 0), (-1.5, 3.5))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self._chevron)
        painter.drawPolyline([QPointF(x + dx, y + dy) for dx, dy in corners])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _faded(colour: QColor, alpha: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(alpha)
    return faded
