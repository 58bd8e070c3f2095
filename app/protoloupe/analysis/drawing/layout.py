"""A top-to-bottom layout of any directed graph, from the sizes of its nodes. The same input gives the same picture."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Final, NamedTuple

from protoloupe.analysis.drawing.columns import centres
from protoloupe.analysis.drawing.layers import Grid, Pair, assign_rows, neighbours, topological_order

Point = tuple[float, float]
Size = tuple[float, float]

MARGIN: Final = 24
STEM: Final = 18  # edges leave a node as one straight line, on which its label lies
_NODE_GAP: Final = 20
_MIN_SLOT: Final = 116  # across, so that a narrow node has room for its label
_MAX_ROOM: Final = 320
_LANE_WIDTH: Final = 14
_MIN_BEND: Final = 16  # the height in which edges cross from one row to the next
_MAX_BEND: Final = 90
_BEND_SLOPE: Final = 0.1
_ARRIVAL: Final = 7  # the straight end of an edge, under its arrowhead
_PORT_GAP: Final = 16
_LOOP: Final = 9
_PART_GAP: Final = 40
_MIN_SHELF: Final = 900


class Box(NamedTuple):
    """Where a node lies. `room` is the width around its middle that it or its label may take."""

    x: float
    y: float
    width: float
    height: float
    room: float

    @property
    def middle(self) -> float:
        return self.x + self.width / 2

    @property
    def bottom(self) -> float:
        return self.y + self.height


class Layout(NamedTuple):
    """A box for each node and a route for each edge.

    A route runs from source to target, and passes each of its points vertically.
    """

    boxes: list[Box]
    routes: dict[Pair, list[Point]]
    width: float
    height: float


def lay_out(sizes: Sequence[Size], pairs: Sequence[Pair]) -> Layout:
    """Parts that no edge joins lie side by side, the largest first, and wrap like words."""
    pairs = list(dict.fromkeys(pairs))
    parts = [
        (nodes, _lay_out_part([sizes[node] for node in nodes], inner)) for nodes, inner in _parts(len(sizes), pairs)
    ]
    shelf = max(_MIN_SHELF, 1.5 * sum(part.width * part.height for _, part in parts) ** 0.5)
    boxes, routes = dict[int, Box](), dict[Pair, list[Point]]()
    left = top = right = bottom = float(MARGIN)
    shelf_start = shelf_bottom = left
    for at, (nodes, part) in enumerate(parts):
        if left > shelf_start and left + part.width > shelf_start + shelf:
            left, top = shelf_start, shelf_bottom + _PART_GAP
        for node, box in zip(nodes, part.boxes, strict=True):
            boxes[node] = box._replace(x=box.x + left, y=box.y + top)
        for (source, target), route in part.routes.items():
            routes[nodes[source], nodes[target]] = [(x + left, y + top) for x, y in route]
        right, bottom = max(right, left + part.width), max(bottom, top + part.height)
        left += part.width + _PART_GAP
        if at == 0:  # the lesser parts stay beside the main one, where they are seen
            shelf_start = left
        else:
            shelf_bottom = max(shelf_bottom, top + part.height)
    return Layout([boxes[node] for node in range(len(sizes))], routes, right + MARGIN, bottom + MARGIN)


def _parts(count: int, pairs: Sequence[Pair]) -> list[tuple[list[int], list[Pair]]]:
    """The connected parts, largest first: the nodes of each, and its edges by their places in that list."""
    above, below = neighbours(count, pairs)
    seen, parts = set[int](), []
    for start in range(count):
        if start in seen:
            continue
        nodes = [start]
        seen.add(start)
        for node in nodes:  # which grows
            fresh = {*above[node], *below[node]} - seen
            seen |= fresh
            nodes += fresh
        nodes.sort()
        place = {node: at for at, node in enumerate(nodes)}
        parts.append((nodes, [(place[source], place[node]) for node in nodes for source in above[node]]))
    return sorted(parts, key=lambda part: -len(part[0]))


def _lay_out_part(sizes: Sequence[Size], pairs: Sequence[Pair]) -> Layout:
    order = topological_order(len(sizes), pairs)
    turn = {node: at for at, node in enumerate(order)}
    downwards = {(a, b): (a, b) if turn[a] < turn[b] else (b, a) for a, b in pairs if a != b}
    links = list(dict.fromkeys(downwards.values()))
    page = _Page(Grid(assign_rows(order, links), links), sizes)
    ports = page.ports(downwards)
    routes = {pair: page.route(link, ports[pair], is_upward=pair != link) for pair, link in downwards.items()}
    routes |= {(a, b): _loop(page.boxes[a]) for a, b in pairs if a == b}
    return Layout(page.boxes, routes, page.width, page.bottoms[-1])


def _loop(box: Box) -> list[Point]:
    inner, outer = box.x + box.width - _LOOP, box.x + box.width + _LOOP
    low, high = box.bottom + _LOOP, box.y - _LOOP
    return [(inner, box.bottom), (inner, low), (outer, low), (outer, high), (inner, high), (inner, box.y)]


class _Page:
    """The coordinates of a grid's rows and cells."""

    def __init__(self, grid: Grid, sizes: Sequence[Size]) -> None:
        self._grid = grid
        widths = [max(width + _NODE_GAP, _MIN_SLOT) for width, _ in sizes]
        widths += [_LANE_WIDTH] * (len(grid.row_of) - len(sizes))
        found = centres(grid, widths)
        left = min(x - width / 2 for x, width in zip(found, widths, strict=True))
        self._x = xs = [x - left for x in found]
        self.width = max(x + width / 2 for x, width in zip(xs, widths, strict=True))
        self.tops: list[float] = []
        self.bottoms: list[float] = []
        rooms = [min(_MAX_ROOM, 2 * (min(x, self.width - x) + MARGIN)) for x in xs]
        for row in grid.rows:
            run = max((abs(xs[cell] - xs[source]) for cell in row for source in grid.above[cell]), default=0)
            bend = min(_MIN_BEND + run * _BEND_SLOPE, _MAX_BEND)
            self.tops.append(self.bottoms[-1] + STEM + bend + _ARRIVAL if self.bottoms else 0)
            self.bottoms.append(self.tops[-1] + max((sizes[c][1] for c in row if not grid.is_lane(c)), default=0))
            for a, b in pairwise(row):
                spare = xs[b] - xs[a] - (widths[a] + widths[b]) / 2
                rooms[a], rooms[b] = min(rooms[a], widths[a] + spare), min(rooms[b], widths[b] + spare)
        self.boxes = [
            Box(xs[node] - width / 2, self.tops[grid.row_of[node]], width, height, max(width, rooms[node] - _LOOP))
            for node, (width, height) in enumerate(sizes)
        ]
        self._bends = {  # the cells at which each lane moves sideways
            source: [b for a, b in pairwise([source, *lane]) if xs[a] != xs[b]] for source, lane in grid.lanes.items()
        }

    def ports(self, downwards: dict[Pair, Pair]) -> dict[Pair, float]:
        """Where each edge meets the top of its lower node: side by side, in the order in which they arrive."""
        arriving: dict[int, list[tuple[float, bool, Pair]]] = {}
        for pair, (upper, lower) in downwards.items():
            arriving.setdefault(lower, []).append((self._x[self._last_cell(upper, lower)], pair[0] == lower, pair))
        found: dict[Pair, float] = {}
        for lower, edges in arriving.items():
            box = self.boxes[lower]
            gap = min(_PORT_GAP, box.width / (len(edges) + 1))
            edges.sort()
            # One that comes straight down stays straight, if the others then still fit.
            middle: float = next((at for at, edge in enumerate(edges) if edge[0] == self._x[lower]), -1)
            if middle < 0 or max(middle, len(edges) - 1 - middle) * gap > box.width / 2 - _ARRIVAL:
                middle = (len(edges) - 1) / 2
            found |= {pair: self._x[lower] + (at - middle) * gap for at, (_, _, pair) in enumerate(edges)}
        return found

    def route(self, link: Pair, port: float, is_upward: bool) -> list[Point]:
        (upper, lower), row_of = link, self._grid.row_of
        aside = _LANE_WIDTH / 3 if is_upward else 0  # so that it does not hide in the lane that it shares
        x = self._x[upper] + (self.boxes[upper].width / 3 if is_upward else 0)
        points = [(x, self.boxes[upper].bottom)]
        bends = [cell for cell in self._bends.get(upper, ()) if row_of[cell] < row_of[lower]]
        if is_upward and self._last_cell(upper, lower) != upper:
            bends = list(dict.fromkeys([self._grid.lanes[upper][0], *bends]))
        for cell in bends:
            points.append((x, self.bottoms[row_of[cell] - 1] + STEM))
            x = self._x[cell] + aside
            points.append((x, self.tops[row_of[cell]] - _ARRIVAL))
        top = self.tops[row_of[lower]]
        if x != port:
            points += [(x, self.bottoms[row_of[self._last_cell(upper, lower)]] + STEM), (port, top - _ARRIVAL)]
        points.append((port, top))
        return points[::-1] if is_upward else points

    def _last_cell(self, upper: int, lower: int) -> int:
        """The cell from which an edge crosses over to its lower node."""
        passed = self._grid.row_of[lower] - self._grid.row_of[upper] - 1
        return self._grid.lanes[upper][passed - 1] if passed and upper in self._grid.lanes else upper
