"""The first half of a layered layout: which row each node is in, and the order within each row.

An edge that passes rows needs a free lane through them. All such edges from one node share a lane, and leave it one
by one. A mask that feeds every layer of a transformer is then one line, and the work grows with the depth of the
network, not with its square.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from protoloupe import progress

Pair = tuple[int, int]

_MAX_LANE_CELLS: Final = 60_000  # past this the longest edges get no lane, and are drawn straight
_SWEEPS: Final = 4  # down and up again
_PATIENCE: Final = 3  # passes in a row that may bring nothing


def neighbours(count: int, pairs: Sequence[Pair]) -> tuple[list[list[int]], list[list[int]]]:
    """Each node's sources and its targets."""
    above: list[list[int]] = [[] for _ in range(count)]
    below: list[list[int]] = [[] for _ in range(count)]
    for source, target in pairs:
        above[target].append(source)
        below[source].append(target)
    return above, below


def topological_order(count: int, pairs: Sequence[Pair]) -> list[int]:
    """An order in which only the edges that close a cycle point backwards."""
    above, below = neighbours(count, pairs)
    seen, finished = [False] * count, []
    for start in sorted(range(count), key=lambda node: bool(above[node])):
        stack = [] if seen[start] else [(start, iter(below[start]))]
        seen[start] = True
        while stack:
            targets = stack[-1][1]
            target = next((each for each in targets if not seen[each]), None)
            if target is None:
                finished.append(stack.pop()[0])
            else:
                seen[target] = True
                stack.append((target, iter(below[target])))
    return finished[::-1]


def assign_rows(order: Sequence[int], pairs: Sequence[Pair]) -> list[int]:
    """Each node's row, for edges that all follow `order`. A side branch sinks to just above where it joins."""
    above, below = neighbours(len(order), pairs)
    row = [0] * len(order)
    is_side_branch = [False] * len(order)  # all that leads to it leads nowhere else, so it can sink as a whole
    for node in order:
        row[node] = max((row[source] + 1 for source in above[node]), default=0)
        is_side_branch[node] = all(is_side_branch[each] and len(below[each]) == 1 for each in above[node])
    for node in reversed(order):
        if below[node]:
            lowest = min(row[target] for target in below[node]) - 1
            # Sinking also costs nothing where a lane runs alongside anyway.
            if is_side_branch[node] or all(max(row[each] for each in below[source]) > lowest for source in above[node]):
                row[node] = lowest
    return row


class Grid:
    """A connected graph as rows of cells, with links only between one row and the next.

    The first cells are the nodes, and the rest are pieces of lanes.
    """

    def __init__(self, row_of: Sequence[int], pairs: Sequence[Pair]) -> None:
        self.node_count = len(row_of)
        self.row_of = list(row_of)
        self.lanes: dict[int, list[int]] = {}  # by the node that it starts at, one cell for each row that it passes
        links = self._add_lanes(pairs)
        self.above, self._targets = neighbours(len(self.row_of), links)
        self.below = self._targets[:]
        for lane in self.lanes.values():  # a lane follows itself, not the edges that leave it
            for cell, following in pairwise(lane):
                self.below[cell] = [following]
        self.rows = self._first_order()
        self.place = [0] * len(self.row_of)  # within its row
        self._reduce_crossings()

    def is_lane(self, cell: int) -> bool:
        return cell >= self.node_count

    def _add_lanes(self, pairs: Sequence[Pair]) -> list[Pair]:
        row_of, lengths = self.row_of, dict[int, int]()
        for source, target in pairs:
            lengths[source] = max(lengths.get(source, 0), row_of[target] - row_of[source] - 1)
        links, room = list[Pair](), _MAX_LANE_CELLS
        for source, length in sorted(lengths.items(), key=lambda item: item[1]):
            if 0 < length <= room:
                room -= length
                lane = self.lanes[source] = list(range(len(row_of), len(row_of) + length))
                row_of.extend(range(row_of[source] + 1, row_of[source] + 1 + length))
                links += zip([source, *lane], lane, strict=False)
        for source, target in pairs:
            passed = row_of[target] - row_of[source] - 1
            if not passed:
                links.append((source, target))
            elif source in self.lanes:
                links.append((self.lanes[source][passed - 1], target))
        return links

    def _first_order(self) -> list[list[int]]:
        """Depth first from the outputs, which keeps each branch together and a node's inputs in their order."""
        rows: list[list[int]] = [[] for _ in range(max(self.row_of) + 1)]
        seen = [False] * len(self.row_of)
        stack = sorted((cell for cell, each in enumerate(self.below) if not each), key=lambda c: (self.row_of[c], -c))
        while stack:
            if not seen[cell := stack.pop()]:
                seen[cell] = True
                rows[self.row_of[cell]].append(cell)
                stack += reversed(self.above[cell])
        return rows

    def _reduce_crossings(self) -> None:
        self._number()
        best, fewest = [row[:] for row in self.rows], self._crossings()
        last_gain = -1
        for sweep in range(2 * _SWEEPS):
            if not fewest or sweep - last_gain > _PATIENCE:
                break
            progress.report("Laying out", sweep, 2 * _SWEEPS)
            rows, guides = (reversed(self.rows), self.below) if sweep % 2 else (iter(self.rows), self.above)
            for row in rows:
                if len(row) > 1:
                    self._sort(row, guides)
            if (crossings := self._crossings()) < fewest:
                best, fewest = [row[:] for row in self.rows], crossings
                last_gain = sweep
        self.rows = best
        self._number()

    def _number(self) -> None:
        for row in self.rows:
            for at, cell in enumerate(row):
                self.place[cell] = at

    def _sort(self, row: list[int], guides: list[list[int]]) -> None:
        """By the mean place of each cell's neighbours in the row before. A cell with none stays where it is."""
        place = self.place
        moving = [cell for cell in row if guides[cell]]
        if len(moving) > 1:
            moving.sort(key=lambda cell: sum([place[each] for each in guides[cell]]) / len(guides[cell]))
            following = iter(moving)
            row[:] = [next(following) if guides[cell] else cell for cell in row]
            for at, cell in enumerate(row):
                place[cell] = at

    def _crossings(self) -> int:
        count, place = 0, self.place
        for row in self.rows:
            ends: list[int] = []
            for cell in row:
                for end in sorted([place[target] for target in self._targets[cell]]):
                    count += len(ends) - bisect_right(ends, end)
                    insort(ends, end)
        return count
