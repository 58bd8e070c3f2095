"""The hex view's geometry: a column of offsets, one of hex digits and one of characters."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Final, NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QFontMetricsF, QPolygonF

MARGIN: Final = 8
_ROW_LENGTHS: Final = (32, 24, 16, 8, 4)


class ByteColumn(NamedTuple):
    """The horizontal position of the hex digits or of the characters, in pixels."""

    left: float
    cell: float  # the width of one byte


class HexGeometry:
    """The mapping between byte offsets and pixels.

    Offsets count from the first byte on screen, so that Qt sees only small numbers.
    """

    def __init__(self, font: QFont, width: int, height: int, size: int) -> None:
        metrics = QFontMetricsF(font)
        self.advance = metrics.horizontalAdvance("0" * 64) / 64
        self.row_height = math.ceil(metrics.height()) + 3
        self.baseline = round(metrics.ascent()) + 1
        self.digits = max(8, len(f"{size:x}"))
        room = (width - 2 * MARGIN) / self.advance - self.digits - 3
        self.row_length = next((length for length in _ROW_LENGTHS if 4 * length <= room), _ROW_LENGTHS[-1])
        self.whole_rows = max(height // self.row_height, 1)
        self.capacity = (self.whole_rows + 1) * self.row_length
        self.hex = ByteColumn(MARGIN + (self.digits + 1.5) * self.advance, 3 * self.advance)
        self.text = ByteColumn(self.hex.left + self.row_length * self.hex.cell + 1.5 * self.advance, self.advance)

    def hit(self, point: QPointF, column: ByteColumn) -> int:
        """The nearest byte of a column, which may lie above or below the screen."""
        across = min(max(int((point.x() - column.left) // column.cell), 0), self.row_length - 1)
        return int(point.y() // self.row_height) * self.row_length + across

    def rectangles(self, start: int, end: int, column: ByteColumn) -> Iterator[QRectF]:
        """A rectangle for each row that a byte range has on screen."""
        at, end = max(start, 0), min(end, self.capacity)
        while at < end:
            row, across = divmod(at, self.row_length)
            count = min(self.row_length - across, end - at)
            left = round(column.left + across * column.cell)
            right = round(column.left + (across + count) * column.cell)
            yield QRectF(left, row * self.row_height, right - left, self.row_height)
            at += count

    def outlines(self, start: int, end: int, column: ByteColumn) -> list[QPolygonF]:
        """The polygons around a byte range. An edge that lies off the screen is not drawn on it."""
        rows = list(self.rectangles(start, end, column))
        if not rows:
            return []
        first, last = rows[0], rows[-1]
        if start < 0:
            first.setTop(-2)
        if len(rows) == 1 or (len(rows) == 2 and last.right() <= first.left()):
            return [QPolygonF(row) for row in rows]
        right, left = first.right(), last.left()
        corners = [first.topLeft(), first.topRight(), QPointF(right, last.top()), last.topRight()]
        corners += [last.bottomRight(), last.bottomLeft(), QPointF(left, first.bottom()), first.bottomLeft()]
        return [QPolygonF(corners)]
