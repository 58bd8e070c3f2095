"""The second half of a layered layout: where each cell lies across the page, given its real width.

This is the method of Brandes and Köpf. Cells are stacked into straight columns under their middle neighbours, and the
columns are pushed together. That is done from each of the four corners, and a cell takes the middle of its four places.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Final

from protoloupe import progress
from protoloupe.analysis.drawing.layers import Grid, Pair

_DRIFT: Final = 1.2  # a layout this many times wider than its widest row has drifted


def centres(grid: Grid, widths: Sequence[float]) -> list[float]:
    """The middle of each cell. A width includes the space that the cell wants around it."""
    crossing = _links_across_lanes(grid)
    free = _balanced(grid, widths, crossing)
    widest_row = max(sum(widths[cell] for cell in row) for row in grid.rows)
    if _span(free) <= _DRIFT * widest_row:
        return free
    # Repeated blocks each step aside a little, which adds up. Holding the longest path straight stops that.
    spine = _longest_path(grid)
    crossing = (crossing | _links_meeting(grid, spine)) - {*pairwise(spine), *pairwise(spine[::-1])}
    return min(free, _balanced(grid, widths, crossing, spine), key=_span)


def _span(places: list[float]) -> float:
    return max(places) - min(places)


def _balanced(grid: Grid, widths: Sequence[float], crossing: set[Pair], spine: Sequence[int] = ()) -> list[float]:
    above, below, tries = grid.above[:], grid.below[:], list[list[float]]()
    for upper, lower in pairwise(spine):
        above[lower], below[upper] = [upper], [lower]
    corners = list(product((False, True), repeat=2))
    for from_below, from_right in corners:
        progress.report("Placing", len(tries), len(corners))
        rows = [row[::-1] if from_right else row for row in (grid.rows[::-1] if from_below else grid.rows)]
        column_of = _stack(rows, below if from_below else above, crossing)
        found = _push_together(rows, column_of, widths)
        tries.append([-x for x in found] if from_right else found)
    narrowest = min(tries, key=_span)
    for found, (_, from_right) in zip(tries, corners, strict=True):
        shift = max(narrowest) - max(found) if from_right else min(narrowest) - min(found)
        found[:] = [x + shift for x in found]
    return [sum(sorted(four)[1:3]) / 2 for four in zip(*tries, strict=True)]


def _longest_path(grid: Grid) -> list[int]:
    """Through the most nodes, and of such paths the one nearest the middle of its rows."""
    score, before = dict[int, tuple[int, float]](), dict[int, int]()
    for row in grid.rows:
        for at, cell in enumerate(row):
            nodes, nearness = 0, 0.0
            if grid.above[cell]:
                before[cell] = max(grid.above[cell], key=score.__getitem__)
                nodes, nearness = score[before[cell]]
            score[cell] = nodes + (not grid.is_lane(cell)), nearness - abs(at - (len(row) - 1) / 2)
    path = [max(score, key=score.__getitem__)]
    while path[-1] in before:
        path.append(before[path[-1]])
    return path[::-1]


def _links_meeting(grid: Grid, path: list[int]) -> set[Pair]:
    """The links that cross or touch a path, both ways round."""
    found, place = set[Pair](), grid.place
    for upper, lower in pairwise(path):
        for target in grid.rows[grid.row_of[lower]]:
            for source in grid.above[target]:
                if (place[source] - place[upper]) * (place[target] - place[lower]) <= 0:
                    found.update(((source, target), (target, source)))
    return found


def _links_across_lanes(grid: Grid) -> set[Pair]:
    """The links that cross a lane, both ways round. They bend, so that the lane can stay straight."""
    found, place = set[Pair](), grid.place
    for row in grid.rows:
        left, waiting = -1, list[int]()
        for cell in [*row, None]:
            if cell is not None and not (grid.is_lane(cell) and grid.is_lane(grid.above[cell][0])):
                waiting.append(cell)
                continue
            right = len(place) if cell is None else place[grid.above[cell][0]]
            for target in waiting:
                for source in grid.above[target]:
                    if not left < place[source] < right:
                        found.update(((source, target), (target, source)))
            left, waiting = right, []
    return found


def _stack(rows: list[list[int]], guides: list[list[int]], crossing: set[Pair]) -> list[int]:
    """For each cell, the first cell of its column."""
    column_of, place = list(range(len(guides))), [0] * len(guides)
    for row in rows:
        taken = -1
        for at, cell in enumerate(row):
            place[cell] = at
            near = guides[cell]
            if len(near) > 1:
                near = sorted(near, key=place.__getitem__)[(len(near) - 1) // 2 : len(near) // 2 + 1]
            for guide in near:
                if place[guide] > taken and (guide, cell) not in crossing:
                    column_of[cell], taken = column_of[guide], place[guide]
                    break
    return column_of


def _push_together(rows: list[list[int]], column_of: list[int], widths: Sequence[float]) -> list[float]:
    gaps: dict[int, dict[int, float]] = {column: {} for column in column_of}  # to the columns next on the right
    waits = dict.fromkeys(gaps, 0)
    for row in rows:
        for left, right in pairwise(row):
            beside, column = gaps[column_of[left]], column_of[right]
            waits[column] += column not in beside
            beside[column] = max(beside.get(column, 0), (widths[left] + widths[right]) / 2)
    x = dict.fromkeys(gaps, 0.0)
    order = [column for column, count in waits.items() if not count]
    for column in order:  # which grows
        for following, gap in gaps[column].items():
            x[following] = max(x[following], x[column] + gap)
            waits[following] -= 1
            if not waits[following]:
                order.append(following)
    for column in reversed(order):  # close the holes that packing to the left has made
        x[column] = min((x[following] - gap for following, gap in gaps[column].items()), default=x[column])
    return [x[column] for column in column_of]
