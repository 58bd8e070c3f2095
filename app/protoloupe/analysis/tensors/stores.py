"""The numbers that a field stores, as arrays: the bytes of a bytes field, or a list, packed, unpacked or mixed.

A store is a sequence of runs. Each reads any range of its numbers from the index's tables, with no node for any.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Final

import numpy as np

from protoloupe import progress
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.external import Extent
from protoloupe.analysis.tensors.formats import list_scalar
from protoloupe.analysis.tensors.varints import decode_varints, encode_varints
from protoloupe.editing.patches import Patch
from protoloupe.errors import EditError, LimitError
from protoloupe.index.buffer import Buffer
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Region
from protoloupe.index.scanners import Tags
from protoloupe.lazy import cached
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice
from protoloupe.tree.list_nodes import FieldList, PackedNode, RepeatedNode
from protoloupe.tree.nodes import Node
from protoloupe.wire import codec, kernel
from protoloupe.wire.scalars import ScalarType

CHUNK: Final = 1 << 18  # numbers at a time: they stay in the processor's cache
MAX_STRIDED_SIZE: Final = 256 << 20  # such a tensor is put in order in memory

Fetch = Callable[[int, int], Array]  # the numbers from one position to another


class NumberCodec:
    """A bulk converter between the payloads of one scalar type and an array. With no type, each byte is a number."""

    def __init__(self, scalar: ScalarType | None) -> None:
        name = scalar.name if scalar else "uint8"
        if scalar and scalar.limits:
            name = f"{'int' if scalar.limits.start else 'uint'}{name[-2:]}"
        self.dtype = np.dtype({"float": "float32", "double": "float64"}.get(name, name))
        self.is_varint = bool(scalar and scalar.wire_type == codec.VARINT)
        self._is_zigzag = bool(scalar and scalar.name.startswith("sint"))

    def decode(self, data: Array, starts: Array, ends: Array) -> Array:
        if not self.is_varint:
            spans = np.lib.stride_tricks.sliding_window_view(data, self.dtype.itemsize)
            return np.ascontiguousarray(spans[starts]).view(self.dtype).ravel()
        bits = decode_varints(data, starts, ends)
        if self._is_zigzag:
            bits = bits.astype(f"u{self.dtype.itemsize}")
            bits = bits >> 1 ^ -(bits & 1)
        return bits.astype(self.dtype)

    def encode(self, numbers: Array) -> tuple[Array, Array | int]:
        """Their payloads end to end, and the width of each."""
        if not self.is_varint:
            return numbers.view(np.uint8), self.dtype.itemsize
        wide = numbers.astype(np.int64)
        return encode_varints((wide << 1 ^ wide >> 63 if self._is_zigzag else wide).view(np.uint64))

    def packed(self, count: int, fetch: Fetch) -> Rope:
        def chunks() -> Iterator[bytes]:
            for start in range(0, count, CHUNK):
                progress.report("Writing", start, count)
                yield self.encode(fetch(start, min(start + CHUNK, count)))[0].tobytes()

        return Rope.from_chunks(chunks())


class _Run:
    def __init__(self, number_codec: NumberCodec, region: Region, count: int) -> None:
        self.number_codec, self.region, self.count = number_codec, region, count

    def read(self, start: int, stop: int) -> Iterator[Array]:
        """As they lie in a bytes field or a packed list of fixed-width numbers."""
        dtype, data, base = self.number_codec.dtype, self.region.buffer.data, self.region.start
        yield np.frombuffer(data.read(base + start * dtype.itemsize, base + stop * dtype.itemsize), dtype)

    def rewrite(self, fetch: Fetch) -> Iterator[Patch]:
        yield Patch(self.region, self.region.start, self.region.end, self.number_codec.packed(self.count, fetch))


class _IndexedRun(_Run):
    """Packed varints, where `tags` is empty."""

    def __init__(self, number_codec: NumberCodec, table: OccurrenceTable, tags: Tags, first: int, count: int) -> None:
        super().__init__(number_codec, table.region, count)
        self._index, self._tags, self._first = table.index, tags, first

    def read(self, start: int, stop: int) -> Iterator[Array]:
        for _, data, starts, ends in self._spans(start, stop):
            yield self.number_codec.decode(data, starts, ends)

    def _spans(self, start: int, stop: int) -> Iterator[tuple[int, Array, Array, Array]]:
        """For each block: an offset, the bytes from there on, and where in them each payload starts and ends."""
        index = self._index
        for block, first, last in _overlaps(index.counts_before(self._tags), self._first + start, self._first + stop):
            table = np.frombuffer(index.table(block, self._tags), np.int64)
            if self._tags:
                _, _, starts, ends = table.reshape(-1, kernel.ROW)[first:last].T
            else:
                ends = table[first:last]
                starts = np.concatenate(([table[first - 1] if first else 0], ends[:-1]))
            offset = index.bounds[block] + int(starts[0])
            data = self.region.buffer.data.read(offset, index.bounds[block] + int(ends[-1]))
            yield offset, np.frombuffer(data, np.uint8), starts - starts[0], ends - starts[0]


class _UnpackedRun(_IndexedRun):
    def rewrite(self, fetch: Fetch) -> Iterator[Patch]:
        """The tags, and any other fields between the numbers, stay as they are."""
        done = 0
        for offset, data, starts, ends in self._spans(0, self.count):
            progress.report("Writing", done, self.count)
            payloads, widths = self.number_codec.encode(fetch(done, done + len(starts)))
            done += len(starts)
            gaps = starts - np.concatenate(([0], ends[:-1]))
            is_old, is_new = (_alternating(gaps, each) for each in (ends - starts, widths))
            written = np.empty(len(is_new), np.uint8)
            written[is_new], written[~is_new] = payloads, data[~is_old]
            if not np.array_equal(written, data):
                yield Patch(self.region, offset, offset + len(data), Rope(written.tobytes()))


class TensorStore:
    """A tensor's data field, as one flat array of numbers that is read and rewritten by ranges."""

    def __init__(self, node: Node, as_bytes: bool = False) -> None:
        self.node = node
        scalar = None if as_bytes else list_scalar(node)
        self.is_bytes = scalar is None
        self.number_codec = NumberCodec(scalar)
        self.dtype = self.number_codec.dtype
        self._runs = list(self._find_runs())
        self._before = list(accumulate((run.count for run in self._runs), initial=0))
        self.count = self._before[-1]

    def read(self, start: int, stop: int) -> Array:
        parts = [
            part
            for at, first, last in _overlaps(self._before, start, stop)
            for part in self._runs[at].read(first, last)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0, self.dtype)])

    def rewrite(self, fetch: Fetch) -> list[Patch]:
        """Patches that put as many other numbers in the places of these."""

        def shifted(before: int) -> Fetch:
            return lambda start, stop: fetch(before + start, before + stop)

        pairs = zip(self._runs, self._before, strict=False)
        return [patch for run, before in pairs for patch in run.rewrite(shifted(before))]

    def _find_runs(self) -> Iterator[_Run]:
        node = self.node
        if self.is_bytes:
            if node.content:
                yield _Run(self.number_codec, node.content, node.content.size)
        elif isinstance(node, PackedNode):
            yield self._packed_run(node.table)
        elif isinstance(node, FieldList) and node.is_present:
            tags = (node.field.tag,) if isinstance(node, RepeatedNode) else node.tags
            tables, taken = node.containing_message.tables, 0
            before = list(accumulate((table.index.counts_before(tags)[-1] for table in tables), initial=0))
            for segment in node.segments if isinstance(node, RepeatedNode) else [node.occurrences]:
                if isinstance(segment, OccurrenceTable):
                    yield self._packed_run(segment)
                    continue
                for at, first, last in _overlaps(before, taken, taken + len(segment)):
                    yield _UnpackedRun(self.number_codec, tables[at], tags, first, last - first)
                taken += len(segment)

    def _packed_run(self, table: OccurrenceTable) -> _Run:
        count = table.index.counts_before(())[-1]
        if self.number_codec.is_varint:
            return _IndexedRun(self.number_codec, table, (), 0, count)
        return _Run(self.number_codec, table.region, count)


class ExternalStore(TensorStore):
    """A range of a data file, as the bytes of the tensor message that names it."""

    def __init__(self, message: Node, extent: Extent) -> None:
        self.extent = extent
        super().__init__(message, as_bytes=True)

    def _find_runs(self) -> Iterator[_Run]:
        _, file, start, end, _ = self.extent
        yield _Run(self.number_codec, Region(Buffer(file), start, end), end - start)

    def splices_at(self, first: int, content: bytes) -> list[Splice]:
        """For the data file: other bytes in the place of those from `first` on."""
        start = self.extent.start + first
        return [Splice(start, start + len(content), Rope(content))]

    def splice_all(self, fetch: Fetch) -> Splice:
        return Splice(self.extent.start, self.extent.end, self.number_codec.packed(self.count, fetch))


class StridedStore(ExternalStore):
    """Elements that lie in a data file in another order, or with gaps, as their bytes in row-major order."""

    def __init__(self, message: Node, extent: Extent, shape: tuple[int, ...], width: int) -> None:
        super().__init__(message, extent)
        axes = [(size, stride) for size, stride in zip(shape, extent.strides or (), strict=True) if size > 1]
        self._shape = (*(size for size, _ in axes), width)
        self._strides = (*(stride * width for _, stride in axes), 1)
        self.count = math.prod(self._shape)
        if max(self.count, extent.end - extent.start) > MAX_STRIDED_SIZE:
            raise LimitError(f"holds it out of row-major order: the limit for that is {MAX_STRIDED_SIZE >> 20} MiB")

    def read(self, start: int, stop: int) -> Array:
        return self._in_order[start:stop]

    def splices_at(self, first: int, content: bytes) -> list[Splice]:
        """A byte at a time, since a type that the user chose may be wider than the file's."""
        places = np.dot(self._strides, np.unravel_index(range(first, first + len(content)), self._shape))
        by_place = dict(zip((places + self.extent.start).tolist(), content, strict=True))
        return [Splice(at, at + 1, Rope(bytes([byte]))) for at, byte in sorted(by_place.items())]

    def splice_all(self, fetch: Fetch) -> Splice:
        """What lies in the gaps stays."""
        data, new = self._as_it_lies().copy(), fetch(0, self.count).reshape(self._shape)
        self._view(data)[...] = new
        if not np.array_equal(self._view(data), new):
            raise EditError("some elements of this tensor share their bytes, and the array gives them different values")
        return Splice(self.extent.start, self.extent.end, Rope(data.tobytes()))

    @cached
    def _in_order(self) -> Array:
        return self._view(self._as_it_lies()).ravel()

    def _as_it_lies(self) -> Array:
        return np.frombuffer(self.extent.file.read(self.extent.start, self.extent.end), np.uint8)

    def _view(self, data: Array) -> Array:
        return np.ndarray(self._shape, np.uint8, data, strides=self._strides)


def _overlaps(before: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Cut a range by parts that have so many items before each: a part's position, and the range within it."""
    stop = min(stop, before[-1])
    while start < stop:
        at = bisect_right(before, start) - 1
        end = min(stop, before[at + 1])
        yield at, start - before[at], end - before[at]
        start = end


def _alternating(falses: Array, trues: Array | int) -> Array:
    lengths = np.stack(np.broadcast_arrays(falses, trues), axis=1).ravel()
    return np.repeat(np.tile([False, True], len(falses)), lengths)
