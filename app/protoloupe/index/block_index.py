"""The sparse index of one level: where each block starts, and its tally. There is no object for each field.

Building can be interrupted, and resumed by any thread. After an edit the blocks that it did not touch are shifted
and offered to the new index, which takes them up as soon as its scan lands on one of their boundaries. So a field
edit costs a block or two, and bytes typed over a tag cost as much as they really disturb.
"""

from __future__ import annotations

import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, repeat
from operator import attrgetter, itemgetter
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.index.scanners import WINDOW, Block, Scanner, Tags, Tally
from protoloupe.lazy import cached
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice
from protoloupe.wire.faults import Fault

_ROWS_IN_BLOCK: Final = 4096
_MAX_TABLED_NUMBERS: Final = 1 << 18
_FEW_TAGS: Final = 4


class BlockRun(NamedTuple):
    """Neighbouring blocks. `bounds` has one more entry than `blocks`."""

    bounds: Sequence[int]
    blocks: list[Block]


class BlockIndex:
    """The sparse index of a range of bytes: its blocks, where they start, and the fault that ends it."""

    def __init__(self, scanner: Scanner, data: Rope, start: int, end: int, offered: Sequence[BlockRun] = ()) -> None:
        self.scanner = scanner
        self.end = end
        self.bounds = array("q", [start])
        self.blocks: list[Block] = []
        self.fault: Fault | None = None
        self._data = data
        self._offered = list(reversed(offered))
        self._lock = threading.Lock()
        self._tables: dict[tuple[int, Tags], array[int]] = {}
        self._tabled_numbers = 0
        self._counts: dict[Tags, Sequence[int]] = {}

    def complete(self) -> None:
        while True:
            with self._lock:
                if self.bounds[-1] < self.end and not self.fault:
                    self._advance()
                if self.bounds[-1] == self.end or self.fault:
                    return
            progress.report("Indexing", self.bounds[-1] - self.bounds[0], self.end - self.bounds[0])

    def _advance(self) -> None:
        at = self.bounds[-1]
        stop = min(at + self._next_window(), self.end)
        while self._offered:
            bounds, blocks = self._offered[-1]
            first, last = bisect_left(bounds, at), bisect_right(bounds, self.end) - 1
            if first < last and bounds[first] > at:
                stop = min(stop, bounds[first])
                break
            self._offered.pop()
            if first < last:
                self.blocks += blocks[first:last]
                self.bounds.extend(bounds[first + 1 : last + 1])
                return
        found = self.scanner.scan(self._data, at, stop, self.end)
        if isinstance(found, Fault):
            self.fault = found
        else:
            self.blocks.append(found)
            self.bounds.append(at + found.size)

    def _next_window(self) -> int:
        """Little is read between huge rows, and more at a time where rows are neither huge nor tiny."""
        if not self.blocks:
            return WINDOW
        row_size = self.blocks[-1].size // self.blocks[-1].count(())
        return WINDOW // 8 if row_size > WINDOW else min(max(row_size * _ROWS_IN_BLOCK, WINDOW), 4 * WINDOW)

    def runs(self) -> list[BlockRun]:
        with self._lock:
            return [BlockRun(self.bounds[:], self.blocks[:]), *reversed(self._offered)]

    @cached
    def tally(self) -> Tally:
        if len(self.blocks) == 1:
            return self.blocks[0].tally
        tags = dict.fromkeys(chain.from_iterable(self._tallies))
        if len(tags) <= _FEW_TAGS:  # as in most long lists, which are summed up anew after every edit
            return {tag: (sum(self._column(tag, 0)), sum(self._column(tag, 1))) for tag in tags}
        total: Tally = {}
        for block in self.blocks:
            for tag, (count, size) in block.tally.items():
                earlier = total.get(tag)
                total[tag] = (earlier[0] + count, earlier[1] + size) if earlier else (count, size)
        return total

    def counts_before(self, tags: Tags) -> Sequence[int]:
        """How many of these rows lie before each block, and at last in all."""
        if tags not in self._counts:
            only = tags or tuple(self.tally)
            counts = self._column(only[0], 0) if len(only) == 1 else (block.count(tags) for block in self.blocks)
            self._counts[tags] = array("q", accumulate(counts, initial=0))
        return self._counts[tags]

    @cached
    def _tallies(self) -> list[Tally]:
        return list(map(attrgetter("tally"), self.blocks))

    def _column(self, tag: int, which: int) -> Iterator[int]:
        """A tag's count (0) or size (1) in each block, with no loop in Python."""
        return map(itemgetter(which), map(dict.get, self._tallies, repeat(tag), repeat((0, 0))))

    def table(self, block: int, tags: Tags) -> array[int]:
        table = self._tables.get((block, tags))
        if table is None:
            table = self.scanner.table(self._data, self.bounds[block], self.blocks[block], tags)
            self._tabled_numbers += len(table) + 16
            if self._tabled_numbers > _MAX_TABLED_NUMBERS:
                self._tables, self._tabled_numbers = {}, 0
            self._tables[block, tags] = table
        return table


def shift_runs(runs: Sequence[BlockRun], splices: Sequence[Splice]) -> list[BlockRun]:
    """The blocks that no splice touches, at their new offsets. Splices are in order, in the old offsets."""
    kept = []
    for bounds, blocks in runs:
        first = shift = 0
        for splice in splices:
            if splice.start > bounds[-1]:
                break
            last = bisect_left(bounds, splice.start) - 1
            if first < last:
                kept.append(_shifted(bounds, blocks, first, last, shift))
            first = bisect_right(bounds, splice.end)
            shift += splice.growth
        if first < len(blocks):
            kept.append(_shifted(bounds, blocks, first, len(blocks), shift))
    return kept


def _shifted(bounds: Sequence[int], blocks: list[Block], first: int, last: int, shift: int) -> BlockRun:
    bounds = bounds[first : last + 1]
    return BlockRun(array("q", [bound + shift for bound in bounds]) if shift else bounds, blocks[first:last])
