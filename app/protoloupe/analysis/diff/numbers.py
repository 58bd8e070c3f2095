"""Compare long lists of numbers and tensors position by position, with numpy."""

from __future__ import annotations

from itertools import product
from typing import Any, Final, NamedTuple

import numpy as np

from protoloupe import progress
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.stores import Fetch, TensorStore
from protoloupe.analysis.tensors.tensor import Tensor, open_tensor
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node

_BATCH: Final = 1 << 16


class NumberChanges(NamedTuple):
    """A summary of the changes between two sequences of numbers."""

    unequal: int  # among the positions that both have
    first: list[int]  # the first few of those
    largest: float  # of the finite changes


def compare_lists(old: ListNode, new: ListNode, listed: int) -> NumberChanges:
    """Whether packed or not. The largest change is given only for floats."""
    ours, theirs = TensorStore(old), TensorStore(new)
    shared = range(min(len(old.counted), len(new.counted)))
    changes = _compare(_elements(old, ours), _elements(new, theirs), shared, ours.dtype, listed)
    return changes if ours.dtype.kind == "f" else changes._replace(largest=0.0)


def _elements(node: ListNode, store: TensorStore) -> Fetch:
    """The store's numbers, without those that a closed enum does not know."""

    def read_counted(start: int, stop: int) -> Array:
        positions = np.array(node.counted[start:stop])
        numbers: Array = store.read(int(positions[0]), int(positions[-1]) + 1)[positions - positions[0]]
        return numbers

    return store.read if len(node.counted) == len(node.items) else read_counted


def describe_tensor_change(old: Node, new: Node, start: int, end: int) -> str:
    """For two payloads of one size that differ only in this range. Empty unless both are whole, like tensors."""
    try:
        ours, theirs = _tensor_in(old), _tensor_in(new)
    except ProtoloupeError:
        return ""
    if not ours or not theirs or (ours.shape, ours.element.name) != (theirs.shape, theirs.element.name):
        return ""
    size = old.payload.size  # a byte may hold up to 8 elements
    positions = range(max(start * ours.size // size - 8, 0), min(end * ours.size // size + 8, ours.size))
    return _describe(_compare(ours.read, theirs.read, positions, ours.element.plain, listed=1), ours)


def describe_value_change(old: Tensor, new: Tensor) -> str:
    """For two whole tensors of one shape and any types, a quantized one by what it stands for. Empty if equal."""
    if old.element.name == new.element.name:
        return _describe(_compare(old.read, new.read, range(old.size), old.element.plain, listed=1), old)
    from protoloupe.analysis.tensors.quantized import dequantized_readings  # on first use: only models need it

    wide = np.result_type(old.element.plain, new.element.plain, np.float64)
    ours, theirs = dequantized_readings(old), dequantized_readings(new)
    readings = product(*([_widened(each, wide) for each in side] for side in (ours or [old], theirs or [new])))
    found = (_compare(one, other, range(old.size), wide, listed=1) for one, other in readings)
    changes = min(found, key=lambda each: each.largest)  # a square weight's scales may be of its rows or its columns
    how = "dequantized, " if ours or theirs else ""
    return f"{how}the largest change is {changes.largest:.6g}" if changes.unequal else ""


def _widened(tensor: Tensor, wide: np.dtype[Any]) -> Fetch:
    return lambda start, stop: tensor.read(start, stop).astype(tensor.element.plain, copy=False).astype(wide)


def _describe(changes: NumberChanges, tensor: Tensor) -> str:
    unequal, first, largest = changes
    if not unequal:
        return ""
    place = ", ".join(str(index) for index in np.unravel_index(first[0], tensor.shape or (1,)))
    note = f"{unequal:,} of {tensor.size:,} {tensor.element.name} values changed, the first at [{place}]"
    return note + (f"; the largest change is {largest:.6g}" if largest else "")


def _tensor_in(node: Node) -> Tensor | None:
    tensor = open_tensor(node)
    is_its_data = tensor.node is not node and tensor.store and tensor.store.node.path == node.path
    return tensor if is_its_data and not tensor.problem else None


def _compare(old: Fetch, new: Fetch, positions: range, plain: np.dtype[Any], listed: int) -> NumberChanges:
    """By their bits. Changes are measured in the type `plain`."""
    unequal, largest, first = 0, 0.0, list[int]()
    for start in positions[::_BATCH]:
        progress.report("Comparing", start, positions.stop)
        one, other = (np.ascontiguousarray(read(start, min(start + _BATCH, positions.stop))) for read in (old, new))
        changed = np.flatnonzero(_bits(one) != _bits(other))
        first += (changed[: listed - len(first)] + start).tolist()
        unequal += len(changed)
        largest = max(largest, _largest_change(one[changed].astype(plain), other[changed].astype(plain)))
    return NumberChanges(unequal, first, largest)


def _bits(numbers: Array) -> Array:
    return numbers.view(f"u{numbers.itemsize}" if numbers.itemsize <= 8 else f"V{numbers.itemsize}")


def _largest_change(one: Array, other: Array) -> float:
    """The largest finite difference between two arrays. Integers are subtracted exactly."""
    with np.errstate(all="ignore"):
        if one.dtype.kind in "iub":
            change = np.maximum(one, other).astype(np.uint64) - np.minimum(one, other).astype(np.uint64)
        else:
            change = np.abs(one.astype(np.result_type(one, np.float64)) - other)
    return float(change[np.isfinite(change)].max(initial=0))
