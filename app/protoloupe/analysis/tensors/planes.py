"""A tensor as a stack of planes, each of which a grid can show.

A plane is the last two dimensions that are longer than 1. A lone or very long last dimension is folded into rows of
ten, and a plane with more rows than a grid takes is cut into pages.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

MAX_ROWS: Final = 10_000_000
MAX_COLUMNS: Final = 100_000
FOLD: Final = 10


class Plane(NamedTuple):
    """A two-dimensional slice of a tensor, as a grid shows it."""

    start: int = 0  # the flat position of its first element
    size: int = 0
    columns: int = 1
    first_row: int = 0
    is_folded: bool = False

    @property
    def rows(self) -> int:
        return -(-self.size // self.columns)


class Planes:
    """The division of a tensor's shape into planes, with the selectors that choose one."""

    def __init__(self, shape: Sequence[int]) -> None:
        long = [(axis, size) for axis, size in enumerate(shape) if size != 1] if all(shape) else [(0, 0)]
        last = long.pop()[1] if long else 1
        self._is_folded = not long or last > MAX_COLUMNS
        self._columns = max(min(last, FOLD), 1) if self._is_folded else last
        self._size = last if self._is_folded else last * long.pop()[1]
        self._leading = [size for _, size in long]
        # What chooses a plane: a label and a count for each leading dimension, and for the pages if there are several.
        self.selectors = [(f"Axis {axis}", size) for axis, size in long]
        if (pages := -(-self._size // (self._columns * MAX_ROWS))) > 1:
            self.selectors.append(("Page", pages))

    def plane(self, chosen: Sequence[int]) -> Plane:
        slices = sum(
            index * math.prod(self._leading[at + 1 :]) for at, index in enumerate(chosen[: len(self._leading)])
        )
        first_row = chosen[-1] * MAX_ROWS if len(self.selectors) > len(self._leading) else 0
        skipped = first_row * self._columns
        size = min(self._size - skipped, MAX_ROWS * self._columns)
        return Plane(slices * self._size + skipped, size, self._columns, first_row, self._is_folded)

    def choice_for(self, position: int) -> list[int]:
        """What chooses the plane that holds a flat position."""
        slices, within = divmod(position, self._size)
        chosen = [*index_of(slices, self._leading), within // (self._columns * MAX_ROWS)]
        return chosen[: len(self.selectors)]


def index_of(position: int, shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(position // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))
