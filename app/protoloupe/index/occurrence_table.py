"""A region read as rows, with no schema: its occurrences, a cut-off last one, and damage."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from protoloupe.index.block_index import BlockIndex
from protoloupe.index.regions import Occurrence, Region
from protoloupe.index.scanners import RECORD_TAG, FrameScanner, Row, Scanner, Tags, find_end_tag
from protoloupe.lazy import Lazy
from protoloupe.wire import codec
from protoloupe.wire.faults import Fault


class _Selected(Lazy[Occurrence]):
    def __init__(
        self, length: int, item: Callable[[int], Occurrence], index: BlockIndex, before: Sequence[int]
    ) -> None:
        super().__init__(length, item)
        self._bounds, self._blocks, self._before = index.bounds, index.blocks, before

    def is_same_at(self, position: int, other: _Selected) -> bool:
        if not position < min(self._before[-1], other._before[-1]):
            return False
        ours, theirs = bisect_right(self._before, position) - 1, bisect_right(other._before, position) - 1
        return self._blocks[ours] is other._blocks[theirs] and self._before[ours] == other._before[theirs]

    def near(self, offset: int) -> tuple[int, int]:
        """The range of positions in the block that holds an offset."""
        block = max(bisect_right(self._bounds, offset) - 1, 0)
        return self._before[block], self._before[block + 1] if block + 1 < len(self._before) else len(self)


class OccurrenceTable:
    """The occurrences in a region, by tag. Every byte belongs to a whole occurrence, to `cut`, or to `damage`.

    A cut-off last field counts as an occurrence where `looks_inside` says that it holds a message. Its damage then
    shows at the innermost level.
    """

    def __init__(
        self, region: Region, scanner: Scanner, looks_inside: Callable[[Occurrence], bool] | None = None
    ) -> None:
        self.region = region
        self.index = region.buffer.index(scanner, region.start, region.end)
        self.sound_end = self.index.bounds[-1]
        self.tally = self.index.tally
        self.cut: Occurrence | None = None
        self.damage = self.index.fault
        self._framing = scanner.framing if isinstance(scanner, FrameScanner) else None
        if self.damage and looks_inside and (cut := self._cut_occurrence(self.damage)) and looks_inside(cut):
            count, size = self.tally.get(cut.tag, (0, 0))
            self.tally = self.tally | {cut.tag: (count + 1, size + cut.end - cut.start)}
            self.cut, self.damage = cut, None
        elif not self.damage and isinstance(region.enclosure, Occurrence) and region.enclosure.missing:
            self.damage = Fault(region.end, "", needs=1)

    def _cut_occurrence(self, fault: Fault) -> Occurrence | None:
        start, end = fault.offset, self.region.end
        payload_start, missing = start + fault.header_size, max(start + fault.needs - end, 1)
        if not self._framing:
            return Occurrence(self.region, fault.tag, start, payload_start, end, end, missing) if fault.tag else None
        header = self._framing.header
        if not header or not fault.is_cut_off or not fault.header_size:
            return None
        payload_end = min(end, start + fault.needs - header.trailer_size)
        cut = Occurrence(self.region, RECORD_TAG, start, payload_start, payload_end, end, missing, self._framing)
        return cut if cut.head[0] <= header.flag_limit else None

    def select(self, tags: Tags = ()) -> Sequence[Occurrence]:
        """The occurrences with these tags, which share one field number; or all of them."""
        index, cut = self.index, self._cut_among(tags)
        before = index.counts_before(tags)

        def item(position: int) -> Occurrence:
            if cut and position == before[-1]:
                return cut
            block = bisect_right(before, position) - 1
            return self._occurrence(block, index.scanner.row(index.table(block, tags), position - before[block]))

        return _Selected(before[-1] + bool(cut), item, index, before)

    def ranges(self, tags: Tags) -> Iterator[tuple[int, int]]:
        """The bytes of the selected whole occurrences: a block at a time where it holds nothing else."""
        occurrences, before = self.select(tags), self.index.counts_before(tags)
        for position, block in enumerate(self.index.blocks):
            if all(tag in tags for tag in block.tally):
                yield self.index.bounds[position], self.index.bounds[position + 1]
            else:
                yield from ((each.start, each.end) for each in occurrences[before[position] : before[position + 1]])

    def _cut_among(self, tags: Tags) -> Occurrence | None:
        return self.cut if self.cut and (not tags or self.cut.tag in tags) else None

    def _occurrence(self, block: int, row: Row) -> Occurrence:
        base, data = self.index.bounds[block], self.region.buffer.data
        tag, start, payload_start, end = row[0], base + row[1], base + row[2], base + row[3]
        payload_end = end
        if self._framing:
            frame = self._framing.read_frame(data, start, self.region.end)
            if not isinstance(frame, Fault):
                payload_end = frame.payload_end
        elif tag & codec.TYPE_MASK == codec.START_GROUP:
            is_padded = data.read(end - 1, end) == b"\0"
            padded_start = find_end_tag(data, payload_start, end) if is_padded else None
            payload_end = padded_start or end - len(codec.encode_tag(codec.decode_tag(tag)[0], codec.END_GROUP))
        return Occurrence(self.region, tag, start, payload_start, payload_end, end, 0, self._framing)


def is_untouched(old: Sequence[Occurrence], new: Sequence[Occurrence], position: int) -> bool:
    """Whether two versions of a list are known to hold the same bytes at a position. Nothing is read to tell."""
    return isinstance(old, _Selected) and isinstance(new, _Selected) and old.is_same_at(position, new)


def position_at(occurrences: Sequence[Occurrence], offset: int) -> int:
    """The position of the last occurrence that starts at or before the offset, or -1."""
    low, high = occurrences.near(offset) if isinstance(occurrences, _Selected) else (0, len(occurrences))
    return bisect_right(occurrences, offset, low, high, key=attrgetter("start")) - 1
