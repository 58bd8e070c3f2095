"""A squarified treemap (Bruls, Huizing, van Wijk): nested tiles whose areas are the parts' sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from protoloupe.analysis.sizes.parts import SizePart
from protoloupe.display import format_size
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_tip

_HUES: Final = (212, 150, 36, 275, 185, 95, 330, 245)
_INSET: Final = 3
_MIN_AREA: Final = 4


class Tile(NamedTuple):
    """One rectangle of the treemap, and the part that it stands for."""

    part: SizePart
    area: QRectF
    hue: int
    depth: int
    is_open: bool  # its children are drawn inside it


def squarify(sizes: Sequence[int], area: QRectF) -> Iterator[QRectF]:
    """A rectangle for each size, in their order, which is best largest first."""
    x, y, width, height = area.x(), area.y(), area.width(), area.height()
    left, start = sum(sizes), 0
    while left and width > 0 and height > 0:
        side, length = min(width, height), max(width, height)
        stop, total, best = start, 0, float("inf")
        while stop < len(sizes) and sizes[stop]:
            thickness = (total + sizes[stop]) / left * length
            spans = [size / (total + sizes[stop]) * side for size in (sizes[start], sizes[stop])]
            if (worst := max(max(span / thickness, thickness / span) for span in spans)) > best:
                break
            stop, total, best = stop + 1, total + sizes[stop], worst
        thickness, along = total / left * length, 0.0
        for size in sizes[start:stop]:
            span = size / total * side if total else 0
            yield QRectF(x, y + along, thickness, span) if width >= height else QRectF(x + along, y, span, thickness)
            along += span
        if width >= height:
            x, width = x + thickness, width - thickness
        else:
            y, height = y + thickness, height - thickness
        left, start = left - total, stop


class Treemap(QWidget):
    """A widget that draws a part's contents as nested tiles, and reports clicks on them."""

    chosen = Signal(object)  # a Part
    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Treemap of the sizes in the table")
        self.setMinimumSize(160, 80)
        self.tiles: list[Tile] = []
        self._whole: SizePart | None = None
        self._marked: SizePart | None = None

    def show_part(self, whole: SizePart | None) -> None:
        self._whole, self._marked = whole, None
        self._lay_out()
        self.update()

    def mark(self, part: SizePart | None) -> None:
        self._marked = part
        self.update()

    def part_at(self, point: QPointF) -> SizePart | None:
        return next((tile.part for tile in reversed(self.tiles) if tile.area.contains(point)), None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if part := self.part_at(event.position()):
            self.chosen.emit(part)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if part := self.part_at(event.position()):
            self.opened.emit(part)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            part = self.part_at(QPointF(event.pos()))
            lines = (part.path, part.caption, f"{part.size:,} bytes") if part else ()
            QToolTip.showText(event.globalPos(), plain_tip("\n".join(printable(line) for line in lines if line)), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours = QPainter(self), theme.colours()
        is_dark = colours is theme.DARK
        painter.fillRect(self.rect(), colours.base)
        for tile in self.tiles:
            kind, step = tile.part.kind, min(tile.depth, 5) * 9
            saturation = 0 if kind == "overhead" else 95 if is_dark else 160
            fill = QColor.fromHsl(0 if kind == "damage" else tile.hue, saturation, 48 + step if is_dark else 232 - step)
            painter.fillRect(tile.area, fill)
            if kind == "damage":
                painter.fillRect(tile.area, QBrush(colours.damage, Qt.BrushStyle.BDiagPattern))
            if min(tile.area.width(), tile.area.height()) > 3:
                painter.setPen(colours.base)
                painter.drawRect(tile.area)
            painter.setPen(colours.text)
            self._label(painter, tile)
        painter.setPen(QPen(colours.text, 2))
        painter.drawRects([tile.area.adjusted(1, 1, -1, -1) for tile in self.tiles if tile.part is self._marked])

    def _label(self, painter: QPainter, tile: Tile) -> None:
        """Draw a tile's name and size. A name may be elided; a size is whole or left out."""
        metrics, area = self.fontMetrics(), tile.area
        room = int(area.width()) - 2 * _INSET - 2
        if room < 4 * metrics.averageCharWidth() or area.height() < metrics.height() + 2:
            return
        name, size = printable(tile.part.caption or tile.part.name), format_size(tile.part.size)
        lines = [metrics.elidedText(name, Qt.TextElideMode.ElideRight, room)]
        if not tile.is_open and area.height() >= 2 * metrics.height() + 4:
            lines += [size] if metrics.horizontalAdvance(size) <= room else []
        elif metrics.horizontalAdvance(both := f"{name}  {size}") <= room:
            lines = [both]
        for at, line in enumerate(lines):
            painter.drawText(area.topLeft() + QPointF(_INSET + 1, metrics.ascent() + at * metrics.height() + 2), line)

    def _lay_out(self) -> None:
        self.tiles = []
        header, colours_used = self.fontMetrics().height() + 3, 0
        pending = [Tile(self._whole, QRectF(self.rect()), _HUES[0], -1, True)] if self._whole else []
        for parent in pending:
            inside = parent.area.adjusted(_INSET, header, -_INSET, -_INSET) if parent.depth >= 0 else parent.area
            children = [child for child in parent.part.children if child.size > 0]
            areas = squarify([child.size for child in children], inside)
            for at, (child, area) in enumerate(zip(children, areas, strict=False)):
                if area.width() * area.height() >= _MIN_AREA:
                    takes_colour = at > 0 and child.kind == "field" and parent.depth < 1
                    colours_used += takes_colour
                    hue = _HUES[colours_used % len(_HUES)] if takes_colour else parent.hue
                    is_open = bool(child.children) and area.width() > 60 and area.height() > 2.5 * header
                    self.tiles.append(
                        Tile(child, area, hue, max(parent.depth + 1, 2 if child.kind == "element" else 0), is_open)
                    )
                    pending += self.tiles[-1:] if is_open else ()
