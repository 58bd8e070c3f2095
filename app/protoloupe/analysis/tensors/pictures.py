"""A plane of a tensor, shrunk for a heat map so that no outlier and no NaN is lost.

Each pixel keeps the lowest and the highest element of its block, so a picture can be shrunk again without the tensor.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from protoloupe import progress
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.statistics import real_values
from protoloupe.analysis.tensors.stores import CHUNK
from protoloupe.analysis.tensors.tensor import Tensor


class PlaneImage(NamedTuple):
    """A downsampled plane: the lowest and the highest element of each block.

    A block with a NaN has NaN in both. One past the last element has a low above its high.
    """

    lows: Array
    highs: Array

    def shrunk(self, height: int, width: int) -> PlaneImage:
        """To at most this size."""
        lows, highs = self
        for axis, size in enumerate((height, width)):
            starts = _block_starts(lows.shape[axis], size)
            lows, highs = np.minimum.reduceat(lows, starts, axis), np.maximum.reduceat(highs, starts, axis)
        return PlaneImage(lows, highs)

    @property
    def is_filled(self) -> Array:
        return ~(self.lows > self.highs)

    def finite_range(self) -> tuple[float, float] | None:
        ends = self._finite_ends()
        return (float(ends.min()), float(ends.max())) if ends.size else None

    def extremes(self) -> Array:
        """For each block, the element that is furthest from what is usual in the picture."""
        ends = self._finite_ends()
        usual = np.median(ends / 2) * 2 if ends.size else 0.0  # halved, or a sum might overflow
        with np.errstate(all="ignore"):
            return np.where(self.highs - usual >= usual - self.lows, self.highs, self.lows)

    def _finite_ends(self) -> Array:
        ends = np.stack(self)
        finite: Array = ends[np.isfinite(ends)]
        return finite


def picture(tensor: Tensor, start: int, count: int, columns: int, side: int = 512) -> PlaneImage:
    """So many elements as rows of `columns`, in at most `side` blocks each way."""
    rows = -(-count // columns)
    tops, lefts = _block_starts(rows, side).tolist(), _block_starts(columns, side)
    lows, highs = (np.full((len(tops), len(lefts)), fill) for fill in (np.inf, -np.inf))
    step = max(CHUNK // columns, 1) * columns
    for line, (top, bottom) in enumerate(zip(tops, [*tops[1:], rows], strict=True)):
        first, last = start + top * columns, start + min(bottom * columns, count)
        last = min(last, max(first, tensor.stored) + columns)  # past what is stored, all rows are the same
        low, high = np.full(columns, np.inf), np.full(columns, -np.inf)
        for at in range(first, last, step):
            progress.report("Drawing", at - start, count)
            values = real_values(tensor.read(at, min(at + step, last)).astype(tensor.element.plain, copy=False))
            whole = len(values) - len(values) % columns
            for part in (values[:whole].reshape(-1, columns), values[None, whole:]):
                if part.size:
                    width = part.shape[1]
                    with np.errstate(invalid="ignore"):  # a signalling NaN
                        low[:width] = np.minimum(low[:width], part.min(axis=0))
                        high[:width] = np.maximum(high[:width], part.max(axis=0))
        lows[line], highs[line] = np.minimum.reduceat(low, lefts), np.maximum.reduceat(high, lefts)
    return PlaneImage(lows, highs)


def _block_starts(length: int, most: int) -> Array:
    blocks = max(min(length, most), 1)
    return np.arange(blocks) * length // blocks
