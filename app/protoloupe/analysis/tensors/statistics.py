"""Statistics and a histogram of a tensor, each worked out a chunk at a time.

The minimum, maximum, mean and histogram are those of the finite elements; a complex one counts as its magnitude.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

import numpy as np

from protoloupe import progress
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.stores import CHUNK
from protoloupe.analysis.tensors.tensor import Tensor

_BINS: Final = 64
_LARGEST: Final = float(np.finfo(np.float64).max)


class Statistics(NamedTuple):
    """A tensor's minimum, maximum and mean, and its counts of zeros, NaNs and infinities."""

    minimum: float | None  # None where no element is finite; exact for integers
    maximum: float | None
    mean: float | None
    zeros: int
    nans: int
    infinities: int


def statistics(tensor: Tensor) -> Statistics:
    lows, highs, sums = [], [], []
    finite = zeros = nans = infinities = 0
    with np.errstate(all="ignore"):
        for values, weight in _weighted(tensor, "Working out statistics"):
            low, high = values.min(), values.max()
            if not (math.isfinite(low) and math.isfinite(high)):
                nans += weight * int(np.count_nonzero(np.isnan(values)))
                infinities += weight * int(np.count_nonzero(np.isinf(values)))
                if not (values := values[np.isfinite(values)]).size:
                    continue
                low, high = values.min(), values.max()
            lows.append(low.item())
            highs.append(high.item())
            if low <= 0 <= high:
                zeros += weight * int(np.count_nonzero(values == 0))
            mean = float(values.mean(dtype=np.float64))
            sums.append((mean if math.isfinite(mean) else float((values / len(values)).sum()), weight * len(values)))
            finite += weight * len(values)
    overall = math.fsum(mean * (count / finite) for mean, count in sums) if finite else None
    return Statistics(min(lows, default=None), max(highs, default=None), overall, zeros, nans, infinities)


def standard_deviation(tensor: Tensor, found: Statistics) -> float | None:
    """Of the finite elements as a population, like numpy's `std`."""
    if found.minimum is None or found.maximum is None or found.mean is None:
        return None
    scale = float(max(abs(found.minimum), abs(found.maximum))) or 1.0  # so that no square overflows
    squares = []
    for values, weight in _weighted(tensor, "Working out statistics"):
        finite = values[np.isfinite(values)] if found.nans or found.infinities else values
        distances = np.divide(finite, scale, dtype=np.float64)
        distances -= found.mean / scale
        squares.append(weight * float(np.square(distances, out=distances).sum()))
    return scale * math.sqrt(math.fsum(squares) / (tensor.size - found.nans - found.infinities))


def find_next(tensor: Tensor, matches: Callable[[Array], Array], after: int) -> int | None:
    """The flat position of the next element that matches, going round from the end to the start."""
    for first, stop in ((after + 1, tensor.size), (0, after + 1)):
        stop = min(stop, max(first, tensor.stored) + 1)  # past what is stored, all elements are the same
        for start in range(first, stop, CHUNK):
            progress.report("Searching", start, stop)
            values = tensor.read(start, min(start + CHUNK, stop)).astype(tensor.element.plain, copy=False)
            if (hits := matches(real_values(values))).any():
                return start + int(hits.argmax())
    return None


def describe(tensor: Tensor, found: Statistics) -> dict[str, str]:
    """Labels and texts, for the window and the command line alike."""
    element = tensor.element

    def extreme(value: float | None) -> str:
        if value is None or element.plain.kind in "cb":
            return "none" if value is None else f"{value:.7g}"
        return element.text(element.dtype.type(value))

    return {
        "elements": f"{tensor.size:,}",
        "minimum": extreme(found.minimum),
        "maximum": extreme(found.maximum),
        "mean": "none" if found.mean is None else f"{found.mean:.7g}",
        "zeros": f"{found.zeros:,}",
        "NaN": f"{found.nans:,}",
        "inf": f"{found.infinities:,}",
    }


def histogram(tensor: Tensor, found: Statistics) -> tuple[Array, Array]:
    """Counts, and the edges of their bins. Integers of a short range have a bin each."""
    if found.minimum is None or found.maximum is None:
        return np.zeros(0, np.int64), np.zeros(1)
    low, high, bins = float(found.minimum), float(found.maximum), _BINS
    if low == high or (tensor.element.is_integer and high - low < 4 * _BINS):
        margin = max(0.5, abs(low) * 1e-15)
        low, high, bins = max(low - margin, -_LARGEST), min(high + margin, _LARGEST), int(high - low) + 1
    counts = np.zeros(bins, np.int64)
    factor = 1.0 if math.isfinite(high - low) else 0.25  # or the range would overflow
    low, high = low * factor, high * factor
    for values, weight in _weighted(tensor, "Counting values"):
        finite = values[np.isfinite(values)] if found.nans or found.infinities else values
        scaled = np.multiply(finite, factor, dtype=np.float64)
        scaled -= low
        scaled /= high - low
        scaled *= bins
        counts += weight * np.bincount(np.minimum(scaled, bins - 1, out=scaled).astype(np.intp), minlength=bins)
    return counts, np.linspace(low, high, bins + 1) / factor


def _weighted(tensor: Tensor, activity: str) -> Iterator[tuple[Array, int]]:
    """Chunks, and how many times each counts: a value that fills the rest of a tensor is looked at once."""
    for chunk in tensor.chunks(activity, tensor.stored):
        yield real_values(chunk), 1
    if tensor.stored < tensor.size:
        last = tensor.read(tensor.stored, tensor.stored + 1).astype(tensor.element.plain)
        yield real_values(last), tensor.size - tensor.stored


def real_values(values: Array) -> Array:
    """Numbers that can be ordered: a complex one becomes its magnitude."""
    if values.dtype.kind == "c":
        magnitudes: Array = np.hypot(values.real, values.imag, dtype=np.float64)
        return magnitudes
    if values.dtype == np.float16:  # numpy works on these slowly
        return values.astype(np.float32)
    return values.view(np.uint8) if values.dtype.kind == "b" else values
