"""Paints a diagram with Qt. Only what is in sight is painted, and with less detail the more of it there is."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Final

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPolygonF

from protoloupe import progress
from protoloupe.analysis.drawing import cards
from protoloupe.analysis.drawing.cards import CORNER, FONT_SIZES, TITLE_HEIGHT, Text, Wire
from protoloupe.analysis.drawing.diagram import Diagram
from protoloupe.analysis.drawing.families import Family
from protoloupe.analysis.drawing.layout import STEM, Point
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.theme import Colours

_READABLE: Final = 0.4  # the least zoom at which cards have their texts
_MAX_DETAILED: Final = 400  # cards and wires in one frame
_TEXT_ROOM: Final = 1000  # a text is fitted already, so its rectangle only anchors it
_HALO: Final = 3
_REPORT_STEP: Final = 512
_ANCHORS: Final = {  # how much of the rectangle lies left of the anchor, and the alignment in it
    "start": (0, int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)),
    "middle": (0.5, int(Qt.AlignmentFlag.AlignCenter)),
    "end": (1, int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)),
}


class Picture:
    """A diagram made ready to paint. It may be built in a job."""

    def __init__(self, diagram: Diagram) -> None:
        self.diagram = diagram
        self.bounds = QRectF(0, 0, diagram.layout.width, diagram.layout.height)
        self.rects = [QRectF(box.x, box.y, box.width, box.height) for box in diagram.boxes]
        self._card_bounds = _bounds(
            (box.middle - box.room / 2, box.y, box.middle + box.room / 2, box.bottom + STEM) for box in diagram.boxes
        )
        places = {family: at for at, family in enumerate(Family)}
        self._families = np.array([places[card.family] for card in diagram.cards])
        pieces: dict[tuple[Point, Point, bool], None] = {}  # edges that share a lane share its pieces
        for at, wire in enumerate(diagram.wires):
            if not at % _REPORT_STEP:
                progress.report("Drawing the graph", at, len(diagram.wires))
            pieces |= dict.fromkeys((a, b, wire.is_control) for a, b in pairwise(diagram.route(wire)))
        self._pieces = _without_overlaps(pieces)
        self._lines = [QLineF(*a, *b) for a, b, _ in self._pieces]
        self._piece_bounds = _bounds((*map(min, a, b), *map(max, a, b)) for a, b, _ in self._pieces)
        self._arriving: list[list[Wire]] = [[] for _ in diagram.cards]
        for wire in diagram.wires:
            self._arriving[wire.target].append(wire)

    def card_at(self, point: QPointF) -> int | None:
        near = _touching(self._card_bounds, QRectF(point, point)).tolist()
        return next((at for at in near if self.rects[at].contains(point)), None)

    def paint(self, painter: QPainter, area: QRectF, zoom: float, colours: Colours, is_whole: bool = False) -> None:
        """The painter is in the diagram's coordinates. A picture that `is_whole` leaves out no detail to be quick."""
        shown, pieces = _touching(self._card_bounds, area), _touching(self._piece_bounds, area).tolist()
        if is_whole or (zoom >= _READABLE and len(shown) <= _MAX_DETAILED):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if is_whole or len(pieces) <= 2 * _MAX_DETAILED:
                self._paint_curves(painter, colours, pieces)
            else:
                self._paint_lines(painter, colours, pieces)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_cards(painter, colours, shown.tolist())
        else:
            self._paint_lines(painter, colours, pieces)
            self._paint_blocks(painter, colours, shown)

    def paint_selection(self, painter: QPainter, at: int, path: str, zoom: float) -> None:
        """A ring around a card, its edges, and a mark on the line that leads to `path`."""
        diagram, colours = self.diagram, theme.colours()
        accent = colours.accent
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        wires = [*self._arriving[at], *(Wire(at, target) for target in diagram.below[at])][:_MAX_DETAILED]
        painter.setPen(QPen(accent, 1.6 if zoom >= _READABLE else 0))
        for a, b in dict.fromkeys(piece for wire in wires for piece in pairwise(diagram.route(wire))):
            painter.drawPath(_curve(a, b))
        painter.setPen(QPen(accent, 2 / min(zoom, 1)))
        painter.drawRoundedRect(self.rects[at].adjusted(-_HALO, -_HALO, _HALO, _HALO), CORNER + _HALO, CORNER + _HALO)
        if zoom >= _READABLE:
            self._paint_arrowheads(painter, wires, accent)
            for each in {at, *diagram.above[at][:_MAX_DETAILED]}:
                self._paint_shape(painter, colours, each)
            box, tint = diagram.boxes[at], QColor(accent.red(), accent.green(), accent.blue(), 50)
            for row, line in enumerate(diagram.cards[at].lines):
                if line.path == path:
                    painter.fillRect(QRectF(box.x, cards.line_top(box, row), box.width, cards.LINE_HEIGHT), tint)

    def paint_marks(self, painter: QPainter, marked: Iterable[int], area: QRectF, zoom: float) -> None:
        """Frames around the cards that Find matched."""
        shown = set(_touching(self._card_bounds, area).tolist()).intersection(marked)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(theme.colours().edited, 2 if zoom >= _READABLE else 0))
        gap = max(2 * _HALO, 1 / zoom)
        painter.drawRects([self.rects[at].adjusted(-gap, -gap, gap, gap) for at in shown])

    def _paint_lines(self, painter: QPainter, colours: Colours, pieces: list[int]) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(_blend(colours.dim, colours.base, 0.6), 0))
        painter.drawLines([self._lines[at] for at in pieces])

    def _paint_curves(self, painter: QPainter, colours: Colours, pieces: list[int]) -> None:
        solid, dashed = QPen(colours.dim, 1), QPen(colours.dim, 0, Qt.PenStyle.DashLine)
        if painter.transform().m11() < 1.5:  # a hairline is many times quicker, and here looks the same
            solid.setCosmetic(True)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for at in pieces:
            a, b, is_control = self._pieces[at]
            painter.setPen(dashed if is_control else solid)
            painter.drawPath(_curve(a, b))

    def _paint_arrowheads(self, painter: QPainter, wires: Iterable[Wire], colour: QColor) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        for wire in wires:
            painter.drawConvexPolygon(QPolygonF([QPointF(*point) for point in self.diagram.arrowhead(wire)]))

    def _paint_blocks(self, painter: QPainter, colours: Colours, shown: NDArray[np.intp]) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for code, family in enumerate(Family):
            colour = colours.dim if family is Family.TERMINAL else _fill(family, colours)
            painter.setPen(QPen(colour, 0))  # so that a card of less than a pixel still shows
            painter.setBrush(colour)
            painter.drawRects([self.rects[at] for at in shown[self._families[shown] == code].tolist()])

    def _paint_cards(self, painter: QPainter, colours: Colours, shown: list[int]) -> None:
        self._paint_arrowheads(painter, (wire for at in shown for wire in self._arriving[at]), colours.dim)
        inks = {"plain": colours.text, "dim": colours.dim, "link": colours.accent}
        for at in shown:
            progress.report("Drawing the graph")
            card, rect = self.diagram.cards[at], self.rects[at]
            fill = _fill(card.family, colours)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(fill)
            painter.drawRoundedRect(rect, CORNER, CORNER)
            if card.lines:
                painter.setBrush(colours.base)
                painter.drawRoundedRect(rect.adjusted(1, TITLE_HEIGHT, -1, -1), CORNER - 1, CORNER - 1)
                painter.drawRect(QRectF(rect.x() + 1, rect.y() + TITLE_HEIGHT, rect.width() - 2, CORNER))
            title = colours.text if card.family is Family.TERMINAL else QColor(Qt.GlobalColor.white)
            for text in cards.texts_of(card, self.diagram.boxes[at]):
                _paint_text(painter, text, inks.get(text.style, title))
            self._paint_shape(painter, colours, at)

    def _paint_shape(self, painter: QPainter, colours: Colours, at: int) -> None:
        if label := self.diagram.shape_label(at):
            width, height = cards.text_width(label.text, label.style), FONT_SIZES[label.style] + 1
            painter.fillRect(QRectF(label.x - width / 2, label.y - height / 2, width, height), colours.base)
            _paint_text(painter, label, colours.dim)


def _without_overlaps(pieces: Iterable[tuple[Point, Point, bool]]) -> list[tuple[Point, Point, bool]]:
    """Of the straight pieces that start at one point, the longest covers the rest."""
    kept: dict[object, tuple[Point, Point, bool]] = {}
    for piece in sorted(pieces, key=lambda piece: abs(piece[1][1] - piece[0][1])):
        a, b, is_control = piece
        kept[(a, b[1] > a[1], is_control) if a[0] == b[0] else piece] = piece
    return list(kept.values())


def _fill(family: Family, colours: Colours) -> QColor:
    if family is Family.TERMINAL:
        return colours.line
    return QColor(family.value).lighter(115 if colours is theme.DARK else 100)


def _blend(front: QColor, back: QColor, share: float) -> QColor:
    parts = ((front.red(), back.red()), (front.green(), back.green()), (front.blue(), back.blue()))
    red, green, blue = (round(a * share + b * (1 - share)) for a, b in parts)
    return QColor(red, green, blue)


def _paint_text(painter: QPainter, text: Text, colour: QColor) -> None:
    font = painter.font()
    if font.pixelSize() != FONT_SIZES[text.style]:
        font.setPixelSize(FONT_SIZES[text.style])
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so that a text scales with its card
        painter.setFont(font)
    share, alignment = _ANCHORS[text.anchor]
    painter.setPen(colour)
    place = QRectF(text.x - share * _TEXT_ROOM, text.y - TITLE_HEIGHT / 2, _TEXT_ROOM, TITLE_HEIGHT)
    painter.drawText(place, alignment, text.text)


def _curve(a: Point, b: Point) -> QPainterPath:
    path, half = QPainterPath(QPointF(*a)), (a[1] + b[1]) / 2
    if a[0] == b[0]:
        path.lineTo(*b)
    else:
        path.cubicTo(a[0], half, b[0], half, *b)
    return path


def _bounds(corners: Iterable[tuple[float, ...]]) -> NDArray[np.float64]:
    return np.array(list(corners), dtype=np.float64).reshape(-1, 4).T


def _touching(bounds: NDArray[np.float64], area: QRectF) -> NDArray[np.intp]:
    left, top, right, bottom = bounds
    is_in = (left <= area.right()) & (right >= area.left()) & (top <= area.bottom()) & (bottom >= area.top())
    return np.flatnonzero(is_in)
