"""Describe a change to a tensor's raw bytes in terms of its elements."""

from __future__ import annotations

from typing import Final

import numpy as np

from protoloupe import progress
from protoloupe.analysis.diff.numbers import largest_change
from protoloupe.analysis.tensors.tensor import Tensor, open_tensor
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.nodes import Node

_BATCH: Final = 1 << 18


def changed_elements(old: Node, new: Node, start: int, end: int) -> str:
    """For two payloads of one size that differ only in this range. Empty unless both are whole, like tensors."""
    try:
        ours, theirs = _tensor_in(old), _tensor_in(new)
    except ProtoloupeError:
        return ""
    if not ours or not theirs or (ours.shape, ours.element.name) != (theirs.shape, theirs.element.name):
        return ""
    size, unequal, first, largest = old.payload.size, 0, 0, 0.0
    stop = min(end * ours.size // size + 8, ours.size)  # a byte may hold several elements
    for at in range(max(start * ours.size // size - 8, 0), stop, _BATCH):
        progress.report("Comparing", at, stop)
        one, other = (np.ascontiguousarray(each.read(at, min(at + _BATCH, stop))) for each in (ours, theirs))
        bits = f"V{one.itemsize}"
        places = np.flatnonzero(one.view(bits) != other.view(bits))
        first = at + int(places[0]) if len(places) and not unequal else first
        unequal += len(places)
        largest = max(largest, largest_change(*(each[places].astype(ours.element.plain) for each in (one, other))))
    if not unequal:
        return ""
    place = ", ".join(str(index) for index in np.unravel_index(first, ours.shape or (1,)))
    note = f"{unequal:,} of {ours.size:,} {ours.element.name} values changed, the first at [{place}]"
    return note + (f"; the largest change is {largest:.6g}" if largest else "")


def _tensor_in(node: Node) -> Tensor | None:
    tensor = open_tensor(node)
    is_its_data = tensor.node is not node and tensor.store and tensor.store.node.path == node.path
    return tensor if is_its_data and not tensor.problem else None
