"""Sharing a list's chosen elements between the route kernel and the tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from protoloupe import progress
from protoloupe.bulk.batches import Batch, batches
from protoloupe.bulk.route_kernel import RouteWalker
from protoloupe.bulk.splice_kernel import SPLICE, join_ranges
from protoloupe.tree.list_nodes import ListNode

Mask: TypeAlias = NDArray[np.bool_]  # for each element of a list, whether it is chosen
Numbers: TypeAlias = NDArray[np.int64]

FEW = 32  # the tree takes this many elements in less time than it takes to read the batches around them
_WINDOW: Final = 1 << 16
_ROOM: Final = 1 << 20  # past this, a walker's tables grow only for an element that needs it
_LARGE_ELEMENT: Final = 64 << 10  # the tree reads only what it needs of one


class Portion(NamedTuple):
    """A batch, and which of its rows are chosen."""

    batch: Batch
    chosen: Numbers

    @property
    def indexes(self) -> Numbers:
        return self.chosen + self.batch.first

    def index_at(self, position: int) -> int:
        return int(self.chosen[position]) + self.batch.first


def portions(items: ListNode, mask: Mask, activity: str, *, has_route: bool) -> Iterator[Portion | int]:
    """The chosen elements in order: in batches for the kernel, or by their index for the tree."""
    is_batched = has_route and items.size <= _LARGE_ELEMENT * len(mask)
    for start in range(0, len(mask), _WINDOW):
        indexes = np.flatnonzero(mask[start : start + _WINDOW]) + start
        if not is_batched or len(indexes) <= FEW:
            for index in indexes.tolist():
                progress.report(activity, index, len(mask))
                yield index
            continue
        found = batches(items, int(indexes[0]), int(indexes[-1]) + 1)
        while True:
            with progress.watching(None):  # it would count from this window's start
                each = next(found, None)
            if isinstance(each, Batch):
                progress.report(activity, each.first, len(mask))
                yield Portion(each, np.flatnonzero(mask[each.first : each.first + each.length]))
            elif each is None:
                break
            elif each.element_index is not None and mask[each.element_index]:
                yield each.element_index


def walk(walker: RouteWalker, portion: Portion, values: bytes, spans: Numbers) -> Iterator[Numbers | int]:
    """In order: tables of the walker's rows, and the position in `chosen` of each element that it leaves to the tree.

    A table, and the walker's contents, hold only until the next is asked for.
    """
    batch, chosen, at = portion.batch, portion.chosen, 0
    while at < len(chosen):
        walker.used, walker.filled, before = 0, 0, at
        at = walker.walk(batch.data, batch.rows, batch.trailer_size, flat(chosen), at, values, flat(spans))
        if walker.used:
            yield np.frombuffer(walker.splices, np.int64, walker.used).reshape(-1, SPLICE)
        if walker.is_full:
            if len(walker.splices) + len(walker.contents) < _ROOM or at == before:
                walker.grow()
        elif at < len(chosen):
            yield at
            at += 1


def joined(data: bytes, starts: Numbers, ends: Numbers, ending: bytes = b"") -> bytes:
    """The bytes of these ranges, each with the ending after it."""
    result = bytearray(int((ends - starts).sum()) + len(ending) * len(starts))
    join_ranges(data, flat(starts), flat(ends), ending, result)
    return bytes(result)


def flat(numbers: Numbers) -> memoryview:
    """Uncompiled, a kernel must get Python's own integers."""
    return np.ascontiguousarray(numbers).reshape(-1).data
