"""The four ways to cut a range of bytes into rows: fields, frames, varints and fixed-width numbers.

A scanner works a block at a time. A block is the rows that start within one window, and only its tally is kept.
Its table of rows is made again when one of them is looked at.
"""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Final, Protocol

from protoloupe import progress
from protoloupe.containers.framings.lines import Lines
from protoloupe.containers.protocols import Framing
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, faults, kernel
from protoloupe.wire.faults import Fault

WINDOW: Final = 64 << 10
RECORD_TAG: Final = kernel.RECORD_TAG
NON_RECORD_TAG: Final = codec.make_tag(2, codec.LENGTH_DELIMITED)
_MAX_TAGS_IN_BLOCK: Final = 64
_CONTINUATION_BYTES: Final = bytes(range(0x80, 0x100))

Tally = dict[int, tuple[int, int]]  # for each tag, in order of first appearance: a count and a size
Tags = tuple[int, ...]  # of one field number; empty for all
Row = tuple[int, int, int, int]  # a tag, then the start, the payload and the end, from the start of the block


@dataclass(slots=True)
class Block:
    """The rows that start within one window of bytes, summed up by tag."""

    size: int
    tally: Tally
    reach: int = 0  # the bytes that hold its rows' headers; its last payload may go far beyond
    rows: array[int] | None = None  # kept where the kernel cannot make them again
    derived: dict[object, Any] = field(default_factory=dict)  # facts about its rows, which outlive edits elsewhere

    def count(self, tags: Tags) -> int:
        return sum([self.tally[tag][0] for tag in tags or self.tally if tag in self.tally])


class Scanner(Protocol):
    """A way to cut a range of bytes into rows."""

    def scan(self, data: Rope, start: int, stop: int, end: int) -> Block | Fault:
        """The rows that start from `start` and before `stop`, in a range that goes on to `end`."""

    def table(self, data: Rope, start: int, block: Block, tags: Tags) -> array[int]: ...

    def row(self, table: array[int], index: int) -> Row: ...


def _numbers(count: int) -> array[int]:
    return array("q", bytes(8 * count))


class _FourColumns:
    def row(self, table: array[int], index: int) -> Row:
        at = kernel.ROW * index
        return table[at], table[at + 1], table[at + 2], table[at + 3]

    @staticmethod
    def _only(table: array[int], block: Block, tags: Tags) -> array[int]:
        if len(table) == kernel.ROW * block.count(tags):
            return table
        rows = (table[at : at + kernel.ROW] for at in range(0, len(table), kernel.ROW) if table[at] in tags)
        return array("q", chain.from_iterable(rows))


@dataclass(frozen=True)
class FieldScanner(_FourColumns):
    """The scanner for the fields of a message."""

    def scan(self, data: Rope, start: int, stop: int, end: int) -> Block | Fault:
        window = data.read(start, min(stop + faults.HEADER_SIZE, end))
        tally = _numbers(kernel.TALLY * min(_MAX_TAGS_IN_BLOCK, stop - start))
        size, used = kernel.tally_fields(window, stop - start, end - start, tally)
        if size:
            rows = range(0, used, kernel.TALLY)
            found = {tally[at]: (tally[at + kernel.TALLY_COUNT], tally[at + kernel.TALLY_SIZE]) for at in rows}
            return Block(size, found, len(window))
        fault = faults.explain(window[: faults.HEADER_SIZE], start, end - start)
        if fault.is_open_group and (end_tag := find_end_tag(data, start + fault.header_size, end)):
            tag, width = codec.decode_varint(data.read(end_tag, end_tag + codec.MAX_TAG_WIDTH))
            if codec.decode_tag(tag) == (codec.decode_tag(fault.tag)[0], codec.END_GROUP):
                size = end_tag + width - start
                return Block(size, {fault.tag: (1, size)}, rows=array("q", [fault.tag, 0, fault.header_size, size]))
        return fault

    def table(self, data: Rope, start: int, block: Block, tags: Tags) -> array[int]:
        if block.rows is not None:
            return block.rows
        number = codec.decode_tag(tags[0])[0] if tags else 0
        counts = [count for tag, (count, _) in block.tally.items() if not tags or codec.decode_tag(tag)[0] == number]
        table = _numbers(kernel.ROW * sum(counts))
        window = data.read(start, start + min(block.size, block.reach))
        kernel.table_fields(window, block.size, number, table)
        return self._only(table, block, tags)


def find_end_tag(data: Rope, start: int, end: int) -> int | None:
    """Where the group whose fields begin at `start` is closed, however many windows it spans."""
    depth = 1
    while start < end:
        progress.report("Indexing", start, end)
        window = data.read(start, min(start + WINDOW + faults.HEADER_SIZE, end))
        reached, depth = kernel.leave_groups(window, 0, depth)
        if not depth:
            return start + reached
        if not reached:
            break
        start += reached
    return None


@dataclass(frozen=True)
class FrameScanner(_FourColumns):
    """The scanner for the frames of a stream."""

    framing: Framing

    def scan(self, data: Rope, start: int, stop: int, end: int) -> Block | Fault:
        if header := self.framing.header:
            window = data.read(start, min(stop + faults.HEADER_SIZE, end))
            size, count = kernel.scan_frames(window, stop - start, end - start, header, _numbers(1)[:0])
            if count:
                return Block(size, {RECORD_TAG: (count, size)}, len(window))
        elif isinstance(self.framing, Lines):
            size, count = self.framing.scan(data.read(start, stop))
            if count:
                return Block(size, {RECORD_TAG: (count, size)})
        elif self.framing.has_text_records:
            found = self.framing.frames_in(data.read(start, stop))
            if rows := array("q", chain.from_iterable((RECORD_TAG, *frame) for frame in found)):
                return Block(rows[-1], {RECORD_TAG: (len(rows) // kernel.ROW, rows[-1])}, rows=rows)
        block = Block(0, {})
        block.rows = array("q")
        while start + block.size < stop:
            frame = self.framing.read_frame(data, start + block.size, end)
            if isinstance(frame, Fault):
                return block if block.size else frame
            tag = RECORD_TAG if frame.is_record else NON_RECORD_TAG
            count, size = block.tally.get(tag, (0, 0))
            block.tally[tag] = count + 1, size + frame.end - start - block.size
            block.rows.extend((tag, block.size, frame.payload_start - start, frame.end - start))
            block.size = frame.end - start
        return block

    def table(self, data: Rope, start: int, block: Block, tags: Tags) -> array[int]:
        if block.rows is None and isinstance(self.framing, Lines):
            return self.framing.table(data.read(start, start + block.size))
        if block.rows is not None or not self.framing.header:
            return self._only(block.rows or _numbers(0), block, tags)
        table = _numbers(kernel.ROW * block.count(()))
        window = data.read(start, start + min(block.size, block.reach))
        kernel.scan_frames(window, min(block.size, len(window)), block.size, self.framing.header, table)
        return table


@dataclass(frozen=True)
class VarintScanner:
    """The scanner for packed varints. It only counts last bytes; one that is too long is found when it is read."""

    def scan(self, data: Rope, start: int, stop: int, end: int) -> Block | Fault:
        window = data.read(start, min(max(stop, start + codec.MAX_VARINT_WIDTH), end))
        size = len(window.rstrip(_CONTINUATION_BYTES))
        if not size:
            return Fault(start, "a packed list ends in the middle of a number")
        return Block(size, {codec.VARINT: (kernel.count_varints(window), size)})

    def table(self, data: Rope, start: int, block: Block, tags: Tags) -> array[int]:
        ends = _numbers(block.count(()))
        kernel.table_varints(data.read(start, start + block.size), ends)
        return ends

    def row(self, table: array[int], index: int) -> Row:
        start = table[index - 1] if index else 0
        return codec.VARINT, start, start, table[index]


@dataclass(frozen=True)
class FixedScanner:
    """The scanner for packed fixed-width numbers."""

    wire_type: int

    def scan(self, data: Rope, start: int, stop: int, end: int) -> Block | Fault:
        width = codec.FIXED_WIDTHS[self.wire_type]
        count = (end - start) // width
        if not count:
            return Fault(start, f"a packed list of {width}-byte numbers has {end - start} bytes left over")
        return Block(count * width, {self.wire_type: (count, count * width)})

    def table(self, data: Rope, start: int, block: Block, tags: Tags) -> array[int]:
        return _numbers(0)

    def row(self, table: array[int], index: int) -> Row:
        width = codec.FIXED_WIDTHS[self.wire_type]
        return self.wire_type, index * width, index * width, (index + 1) * width


FIELDS: Final = FieldScanner()


def packed_scanner(wire_type: int) -> Scanner:
    return VarintScanner() if wire_type == codec.VARINT else FixedScanner(wire_type)
