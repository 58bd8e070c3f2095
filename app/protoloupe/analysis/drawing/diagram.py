"""A diagram: cards and wires with their places. It never changes, so any thread may draw it."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Final

from protoloupe.analysis.drawing.cards import Card, Text, Wire, fitted
from protoloupe.analysis.drawing.layers import neighbours
from protoloupe.analysis.drawing.layout import STEM, Box, Layout, Point, lay_out

_ARROW_LENGTH: Final = 6
_ARROW_HALF_WIDTH: Final = 3.2


class Diagram:
    """A laid-out graph. With the same wiring as an `earlier` one, it keeps that one's places."""

    def __init__(self, cards: Sequence[Card], wires: Sequence[Wire], earlier: Diagram | None = None) -> None:
        self.cards, self.wires = cards, wires
        self.pairs = [(wire.source, wire.target) for wire in wires]
        self.above, self.below = neighbours(len(cards), self.pairs)
        sizes = [card.size for card in cards]
        self.layout: Layout
        if earlier and set(earlier.pairs) == set(self.pairs) and earlier._heights() == [size[1] for size in sizes]:
            self.layout = earlier.layout
        else:
            self.layout = lay_out(sizes, self.pairs)
        self.boxes = [_widened(box, size[0]) for box, size in zip(self.layout.boxes, sizes, strict=True)]

    def route(self, wire: Wire) -> list[Point]:
        return self.layout.routes[wire.source, wire.target]

    def arrowhead(self, wire: Wire) -> list[Point]:
        (_, before), (x, y) = self.route(wire)[-2:]
        base = y - _ARROW_LENGTH if before < y else y + _ARROW_LENGTH
        return [(x, y), (x - _ARROW_HALF_WIDTH, base), (x + _ARROW_HALF_WIDTH, base)]

    def shape_label(self, at: int) -> Text | None:
        """What lies on the edges that leave a card."""
        shape, box = self.cards[at].shape, self.boxes[at]
        if not shape or not self.below[at]:
            return None
        return Text(box.middle, box.bottom + STEM / 2 + 1, fitted(shape, "shape", box.room), "shape", "middle")

    def _heights(self) -> list[float]:
        return [box.height for box in self.boxes]


def _widened(box: Box, wanted: float) -> Box:
    """A card whose text has grown takes what room there is."""
    width = min(max(box.width, wanted), box.room)
    return box if width == box.width else box._replace(x=box.middle - width / 2, width=width)


def neighbourhood(
    cards: Sequence[Card], wires: Sequence[Wire], centre: int, limit: int
) -> tuple[list[Card], list[Wire]]:
    """The `limit` cards that are the fewest edges away from one, and the wires among them."""
    above, below = neighbours(len(cards), [(wire.source, wire.target) for wire in wires])
    near, waiting = {centre}, deque([centre])
    while waiting and len(near) < limit:
        at = waiting.popleft()
        fresh = [each for each in dict.fromkeys([*above[at], *below[at]]) if each not in near][: limit - len(near)]
        near.update(fresh)
        waiting += fresh
    place = {old: new for new, old in enumerate(sorted(near))}
    kept = [
        Wire(place[wire.source], place[wire.target], wire.is_control)
        for wire in wires
        if wire.source in near and wire.target in near
    ]
    return [cards[at] for at in place], kept
