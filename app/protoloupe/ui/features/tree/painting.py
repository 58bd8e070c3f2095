"""Draws a whole row in one call: a delegate would ask the model some forty questions for each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QFont, QFontInfo, QFontMetrics, QPainter, QPen

from protoloupe.tree.summaries.parts import Line, Part, Role
from protoloupe.ui.features.tree.cells import FIELD, NUMBER, SIZE, TYPE, VALUE, Cells
from protoloupe.ui.widgets import theme

INDENT: Final = 16
PADDING: Final = 6
_MIN_LABEL_WIDTH: Final = 70
_LEFT: Final = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value | Qt.TextFlag.TextSingleLine.value
_RIGHT: Final = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value | Qt.TextFlag.TextSingleLine.value
_CUT_END: Final = Qt.TextElideMode.ElideRight
_CUT_MIDDLE: Final = Qt.TextElideMode.ElideMiddle
_BAR_MARGIN: Final = 3
_MIN_NAME_SHARE: Final = 0.33  # of the width: in less, two stubs of a name say less than its start
_MAX_TAIL_SHARE: Final = 0.4  # of the width: a name is not cut to make room for more than this
_MIN_VALUE_SHARE: Final = 0.55  # of the width, beside a link
_LINK_GAP: Final = 6


class RowLink(NamedTuple):
    """What a row says after its value of where that leads."""

    text: str
    leads_on: bool  # it does not dangle


class RowPainter:
    """Paints the tree's rows during one repaint. `columns` holds the left edge and the width of each."""

    def __init__(self, font: QFont, columns: Sequence[tuple[int, int]], has_focus: bool) -> None:
        self._colours = theme.colours()
        self._font = font
        self._metrics = QFontMetrics(font)
        self._columns = columns
        self._selection = self._colours.selection if has_focus else theme.faded(self._colours.selection, 150)
        self._share = self._colours.bar
        self._mark = theme.faded(self._colours.dim, 36)
        self._small_font = QFont(font)
        self._small_font.setPointSizeF(QFontInfo(font).pointSizeF() * 0.8)
        self._role_colours = {
            Role.PLAIN: self._colours.dim,
            Role.KIND: self._colours.keyword,
            Role.NAME: self._colours.text,
            Role.STRING: self._colours.string,
            Role.NUMBER: self._colours.number,
            Role.FAILURE: self._colours.damage,
        }
        self._chevron = QPen(self._colours.dim, 1.4)

    def paint(
        self,
        painter: QPainter,
        row: QRect,
        cells: Cells,
        depth: int,
        is_open: bool,
        is_selected: bool,
        link: RowLink | None,
    ) -> None:
        colours, top, height = self._colours, row.top(), row.height()
        if is_selected:
            painter.fillRect(row, self._selection)
        if cells.is_edited:
            painter.fillRect(0, top + 1, 3, height - 2, colours.edited)
        self._draw_share(painter, row, cells.share)
        left, width = self._columns[FIELD]
        indent = min((depth + 1) * INDENT, max(width - _MIN_LABEL_WIDTH, INDENT))
        if cells.has_rows:
            self._draw_chevron(painter, left + indent - 5, top + height / 2, is_open)
        label, value, *others = (
            QRect(left + PADDING, top, width - 2 * PADDING, height) for left, width in self._columns
        )
        if link:
            value.setRight(self._draw_link(painter, value, cells, link).left() - _LINK_GAP)
        painter.setFont(self._styled(cells))
        self._draw_value(painter, value, cells)
        self._draw_label(painter, label.adjusted(indent - 2, 0, 0, 0), cells)
        painter.setFont(self._font)
        painter.setPen(colours.dim)
        for column, cell in enumerate(others, TYPE):
            if (text := cells.texts[column]) and cell.width() > 0:
                shown = self._metrics.elidedText(text, _CUT_END, cell.width())
                painter.drawText(cell.adjusted(0, 0, 2, 0), _RIGHT if column >= NUMBER else _LEFT, shown)

    def link_place(self, row: QRect, cells: Cells, link: RowLink) -> QRect:
        """Straight after the value. Where the two do not fit, the value gives up some of its room."""
        left, width = self._columns[VALUE]
        room = width - 2 * PADDING
        needed, value = (self._metrics.horizontalAdvance(text) + 1 for text in (link.text, cells.texts[VALUE]))
        offset = min(value + 2 * _LINK_GAP, max(room - needed, round(room * _MIN_VALUE_SHARE)))
        return QRect(left + PADDING + offset, row.top(), min(needed, room - offset), row.height())

    def _draw_link(self, painter: QPainter, cell: QRect, cells: Cells, link: RowLink) -> QRect:
        place = self.link_place(cell, cells, link)
        painter.setFont(self._font)
        painter.setPen(self._colours.accent if link.leads_on else self._colours.damage)
        painter.drawText(place, _LEFT, self._metrics.elidedText(link.text, _CUT_MIDDLE, place.width()))
        return place

    def _draw_share(self, painter: QPainter, row: QRect, share: float) -> None:
        left, width = self._columns[SIZE]
        if (filled := round((width - _BAR_MARGIN) * min(share, 1.0))) > 0:
            bar = QRect(left + _BAR_MARGIN, row.top(), filled, row.height())
            painter.fillRect(bar.adjusted(-1, _BAR_MARGIN, -1, -_BAR_MARGIN), self._share)

    def _draw_label(self, painter: QPainter, cell: QRect, cells: Cells) -> None:
        label = self._metrics.elidedText(cells.texts[FIELD], _CUT_MIDDLE, cell.width())
        is_changed = cells.is_edited and not cells.has_rows
        painter.setPen(self._colours.edited if is_changed else getattr(self._colours, cells.label_colour))
        painter.drawText(cell.adjusted(0, 0, 2, 0), _LEFT, label)
        if cells.mark:
            self._draw_mark(painter, cell.adjusted(self._metrics.horizontalAdvance(label) + PADDING, 0, 0, 0), cells)

    def _draw_mark(self, painter: QPainter, room: QRect, cells: Cells) -> None:
        """A word in a small frame; where that has no room, its first letter."""
        painter.setFont(self._small_font)
        metrics = painter.fontMetrics()
        text = cells.mark if metrics.horizontalAdvance(cells.mark) + PADDING <= room.width() else cells.mark[0]
        frame = QRect(room.left(), 0, metrics.horizontalAdvance(text) + PADDING, metrics.height())
        if frame.width() <= room.width() + 2 * PADDING:
            frame.moveTop(room.top() + (room.height() - frame.height() + 1) // 2)
            painter.fillRect(frame, self._mark)
            painter.setPen(self._colours.dim)
            painter.drawText(frame, Qt.AlignmentFlag.AlignCenter, text)

    def _draw_value(self, painter: QPainter, cell: QRect, cells: Cells) -> None:
        if not cells.summary:
            painter.setPen(getattr(self._colours, cells.value_colour))
            shown = self._metrics.elidedText(cells.texts[VALUE], _CUT_END, cell.width())
            painter.drawText(cell.adjusted(0, 0, 2, 0), _LEFT, shown)
            return
        baseline = cell.top() + (cell.height() - self._metrics.height() + 1) // 2 + self._metrics.ascent()
        for part, offset in fitted(cells.summary, self._font, cell.width()):
            painter.setPen(self._role_colours[part.role])
            painter.drawText(cell.left() + offset, baseline, part.text)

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


@lru_cache(512)
def fitted(summary: Line, font: QFont, width: int) -> list[tuple[Part, int]]:
    """The parts that show in a width, each with its offset. A name loses its middle, and other text its end."""
    metrics = QFontMetrics(font)
    widths = [metrics.horizontalAdvance(part.text) for part in summary]
    ellipsis = metrics.horizontalAdvance("…")
    shown: list[tuple[Part, int]] = []
    offset, tail = 0, sum(widths)
    for part, needed in zip(summary, widths, strict=True):
        tail -= needed
        room = width - offset
        is_name = part.is_name and room >= width * _MIN_NAME_SHARE
        if is_name and needed + tail > room and tail <= room * _MAX_TAIL_SHARE:
            part = Part(metrics.elidedText(part.text, _CUT_MIDDLE, room - tail), part.role)
            needed = min(metrics.horizontalAdvance(part.text), room - tail)
        elif needed + min(tail, ellipsis) > room:
            cut = _CUT_MIDDLE if is_name and needed > room else _CUT_END
            text = metrics.elidedText(part.text + ("…" if tail and cut is _CUT_END else ""), cut, room)
            return [*shown, (Part(text or "…", part.role), offset)]
        shown.append((part, offset))
        offset += needed
    return shown
