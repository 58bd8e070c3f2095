"""One version of the bytes of one layer, with what has been learned about them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import Final

from protoloupe.containers.stack import Stack
from protoloupe.index.block_index import BlockIndex, BlockRun, shift_runs
from protoloupe.index.scanners import WINDOW, Scanner
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice, apply_splices

_MAX_INDEXES: Final = 256
_MAX_UNPACKED_FIELDS: Final = 64


class Buffer:
    """One version of one layer's bytes, with its cached indexes."""

    def __init__(self, data: Rope, layers: tuple[str, ...] = (), key: tuple[int, ...] = ()) -> None:
        self.data = data
        self.layers = layers  # the transforms that these bytes came out of
        self.key = key  # empty for the document's own bytes; else the offsets of the payloads that were unpacked
        self._indexes: dict[tuple[Scanner, int], BlockIndex] = {}
        self._inherited: dict[tuple[Scanner, int], list[BlockRun]] = {}
        self._unpacked: dict[Hashable, tuple[Stack, Buffer]] = {}

    def index(self, scanner: Scanner, start: int, end: int) -> BlockIndex:
        """The complete index of a range. Only those of long ranges are worth keeping."""
        if end - start <= WINDOW:
            index = BlockIndex(scanner, self.data, start, end)
        else:
            known = self._indexes.get((scanner, start))
            if known and known.end == end:
                index = known
            else:
                offered = known.runs() if known else self._inherited.pop((scanner, start), [])
                if len(self._indexes) >= _MAX_INDEXES:
                    by_cost = sorted(self._indexes.copy().items(), key=lambda item: len(item[1].blocks))
                    self._indexes = dict(by_cost[_MAX_INDEXES // 2 :])
                index = self._indexes[scanner, start] = BlockIndex(scanner, self.data, start, end, offered)
        index.complete()
        return index

    def unpacked(self, start: int, how: Hashable, unpack: Callable[[], Stack]) -> tuple[Stack, Buffer]:
        """Open the layers of the payload at `start`, or recall them."""
        found = self._unpacked.get((start, how))
        if found is None:
            stack = unpack()
            found = stack, Buffer(stack.data, self.layers + stack.transforms, (*self.key, start))
            if len(self._unpacked) >= _MAX_UNPACKED_FIELDS:
                self._unpacked = {}
            self._unpacked[start, how] = found
        return found

    def spliced(self, splices: Sequence[Splice]) -> Buffer:
        """The next version, which inherits every block that the splices leave alone."""
        return self.rebased(apply_splices(self.data, splices), splices)

    def rebased(self, data: Rope, splices: Sequence[Splice] = ()) -> Buffer:
        """A buffer for `data`, which holds these bytes with these splices made."""
        following = Buffer(data, self.layers, self.key)
        starts = [splice.start for splice in splices]
        shifts = list(accumulate((splice.growth for splice in splices), initial=0))
        known = self._inherited | {key: index.runs() for key, index in self._indexes.copy().items()}
        for (scanner, start), runs in list(known.items())[-_MAX_INDEXES:]:
            if kept := shift_runs(runs, splices):
                following._inherited[scanner, start + shifts[bisect_left(starts, start)]] = kept
        return following
