"""Paints the hex view, a row of text at a time. Every highlight has a shape as well as a colour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from protoloupe.ui.features.hex.geometry import MARGIN, ByteColumn, HexGeometry
from protoloupe.ui.features.hex.marks import Marks, Span
from protoloupe.ui.widgets import theme

_CHARACTERS: Final = "".join(chr(code) if 0x20 <= code < 0x7F else "·" for code in range(256))


class HexPainter:
    """Paints the layers of one repaint of the hex view: highlights, damage, selection, text and cursor."""

    def __init__(self, painter: QPainter, grid: HexGeometry, start: int) -> None:
        painter.setRenderHint(QPainter.RenderHint.NonCosmeticBrushPatterns)  # else hatching at 200% is a mere tint
        self._painter = painter
        self._grid = grid
        self._start = start
        self._columns = grid.hex, grid.text
        self._colours = theme.colours()

    def marks(self, marks: Marks) -> None:
        self._fill(marks.stripes, QBrush(self._colours.stripe))
        for role, start, end in marks.parts:
            self._outline((start, end), QPen(self._colours.dim, 0), getattr(self._colours, role))

    def damage(self, spans: Sequence[Span]) -> None:
        """Hatch damaged ranges. Truncated data has no bytes to hatch, so the cell after its end is hatched."""
        spans = [(start, max(end, start + 1)) for start, end in spans]
        self._fill(spans, QBrush(theme.faded(self._colours.damage, 85), Qt.BrushStyle.BDiagPattern))
        for span in spans:
            self._outline(span, QPen(self._colours.damage, 0), QColor(Qt.GlobalColor.transparent))

    def selection(self, span: Span) -> None:
        self._outline(span, QPen(self._colours.accent, 2), theme.faded(self._colours.accent, 60))

    def text(self, data: bytes, half_typed: tuple[int, str] | None) -> None:
        grid, painter = self._grid, self._painter
        digits, characters = data.hex(" ").upper(), data.decode("latin-1").translate(_CHARACTERS)
        if half_typed and 0 <= (at := 3 * (half_typed[0] - self._start)) < len(digits):
            digits = f"{digits[:at]}{half_typed[1]}_{digits[at + 2 :]}"
        rows = [
            (at, at // grid.row_length * grid.row_height + grid.baseline) for at in range(0, len(data), grid.row_length)
        ]
        painter.setPen(self._colours.dim)
        for at, y in rows:
            painter.drawText(QPointF(MARGIN, y), f"{self._start + at:0{grid.digits}X}")
        painter.setPen(self._colours.text)
        for at, y in rows:
            painter.drawText(QPointF(grid.hex.left + grid.advance / 2, y), digits[3 * at : 3 * (at + grid.row_length)])
            painter.drawText(QPointF(grid.text.left, y), characters[at : at + grid.row_length])

    def edited(self, spans: Sequence[Span]) -> None:
        self._painter.setPen(QPen(self._colours.edited, 2))
        for start, end in spans:
            for column in self._columns:
                for row in self._grid.rectangles(start - self._start, end - self._start, column):
                    self._painter.drawLine(QLineF(row.left() + 2, row.bottom() - 2, row.right() - 2, row.bottom() - 2))

    def blank(self, spans: Sequence[Span]) -> None:
        """Cover the bytes that are not the user's."""
        self._fill(spans, QBrush(self._colours.base))
        self._fill(spans, QBrush(theme.faded(self._colours.dim, 90), Qt.BrushStyle.Dense6Pattern))

    def fade(self, spans: Sequence[Span]) -> None:
        """Fade the bytes that lie outside the message."""
        self._fill(spans, QBrush(theme.faded(self._colours.base, 140)))

    def cursor(self, offset: int, active: ByteColumn) -> None:
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        for column in self._columns:
            self._painter.setPen(QPen(self._colours.accent, 2 if column == active else 0))
            for cell in self._grid.rectangles(offset - self._start, offset - self._start + 1, column):
                self._painter.drawRect(cell)

    def _fill(self, spans: Sequence[Span], brush: QBrush) -> None:
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(brush)
        rectangles, first = self._grid.rectangles, self._start
        rows = [row for a, b in spans for column in self._columns for row in rectangles(a - first, b - first, column)]
        self._painter.drawRects(rows)

    def _outline(self, span: Span, pen: QPen, colour: QColor) -> None:
        self._painter.setPen(pen)
        self._painter.setBrush(colour)
        for column in self._columns:
            for outline in self._grid.outlines(span[0] - self._start, span[1] - self._start, column):
                self._painter.drawPolygon(outline)
