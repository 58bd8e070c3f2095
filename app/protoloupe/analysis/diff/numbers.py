"""Compare two long lists of numbers position by position with numpy, whether packed or not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from protoloupe import progress
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.varints import decode_varints
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.tree.list_nodes import ListNode, PackedNode, RepeatedNode
from protoloupe.wire import codec, kernel
from protoloupe.wire.scalars import ScalarType

_BATCH: Final = 1 << 16


class NumberChanges(NamedTuple):
    """A summary of the changes between two lists of numbers."""

    unequal: int  # among the positions that both lists have
    first: list[int]  # the first few of those
    largest: float  # of the finite changes to floats


def tally(old: ListNode, new: ListNode, scalar: ScalarType, listed: int) -> NumberChanges:
    ours, theirs = _batches(old, scalar), _batches(new, scalar)
    one: Array | None = np.empty(0)
    other: Array | None = np.empty(0)
    done, unequal, largest, first = 0, 0, 0.0, list[int]()
    while one is not None and other is not None:
        progress.report("Comparing", done, len(old.counted))
        size = min(len(one), len(other))
        at = np.flatnonzero(one[:size] != other[:size])
        first += (at[: listed - len(first)] + done).tolist()
        if len(at) and scalar.limits is None and scalar.wire_type != codec.VARINT:
            kind = f"<f{one.itemsize}"
            largest = max(largest, largest_change(one[at].view(kind), other[at].view(kind)))
        done, unequal = done + size, unequal + len(at)
        one = one[size:] if size < len(one) else next(ours, None)
        other = other[size:] if size < len(other) else next(theirs, None)
    return NumberChanges(unequal, first, largest)


def _batches(node: ListNode, scalar: ScalarType) -> Iterator[Array]:
    """Unsigned numbers that are equal just where the values are."""
    width = codec.FIXED_WIDTHS.get(scalar.wire_type)
    for payloads in _payloads(node, width):
        if width:
            yield np.frombuffer(payloads, f"<u{width}")
        elif payloads:
            data = np.frombuffer(payloads, np.uint8)
            ends = np.flatnonzero(data < 0x80) + 1
            values = decode_varints(data, np.concatenate(([0], ends[:-1])), ends)
            yield values != 0 if scalar.name == "bool" else values.astype("u4" if "32" in scalar.name else "u8")


def _payloads(node: ListNode, width: int | None) -> Iterator[bytes]:
    """Whole elements, end to end as a packed list has them."""
    if not node.counted:  # an absent list has no tags, and to the index no tags mean every field
        return
    segments = [node.table] if isinstance(node, PackedNode) else node.segments if isinstance(node, RepeatedNode) else []
    tables = [segment for segment in segments if isinstance(segment, OccurrenceTable)]
    if len(node.counted) == len(node.items) and len(tables) == len(segments):
        for table in tables:
            bounds = table.index.bounds
            cuts = [*range(bounds[0], bounds[-1], _BATCH * width), bounds[-1]] if width else bounds
            yield from map(table.region.buffer.data.read, cuts, cuts[1:])
    elif len(node.counted) == len(node.items) and not tables and isinstance(node, RepeatedNode):
        for table in node.containing_message.tables:
            for block, start in enumerate(table.index.bounds[:-1]):
                if table.index.blocks[block].count(node.tags):
                    rows = np.frombuffer(table.index.table(block, node.tags), np.int64).reshape(-1, kernel.ROW)
                    yield _gather(table, start, rows[:, 2], rows[:, 3])
    else:
        for start in range(0, len(node.counted), 1024):
            yield b"".join([node.items[at].content.read() for at in node.counted[start : start + 1024]])


def _gather(table: OccurrenceTable, base: int, starts: Array, ends: Array) -> bytes:
    data = np.frombuffer(table.region.buffer.data.read(base, base + int(ends[-1])), np.uint8)
    edges = np.zeros(len(data) + 1, np.int8)
    edges[starts], edges[ends] = 1, -1
    return data[np.cumsum(edges[:-1]) > 0].tobytes()


def largest_change(one: Array, other: Array) -> float:
    """The largest finite difference between two arrays. Integers are subtracted exactly."""
    with np.errstate(all="ignore"):
        if one.dtype.kind in "iub":
            change = np.maximum(one, other).astype(np.uint64) - np.minimum(one, other).astype(np.uint64)
        else:
            change = np.abs(one.astype(np.result_type(one, np.float64)) - other)
    return float(change[np.isfinite(change)].max(initial=0))
