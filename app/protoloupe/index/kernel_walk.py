"""The table that steers the kernel's walk: for each (state, tag), what to do with the payload.

It starts empty. The kernel stops at a key that it lacks, and `decide` is asked once for it. Each slot also sums the
count and the size of the fields that it saw.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from protoloupe import progress
from protoloupe.index.occurrence_table import OccurrenceTable, position_at
from protoloupe.index.regions import Occurrence, Region
from protoloupe.index.scanners import RECORD_TAG, WINDOW, FrameScanner
from protoloupe.wire import codec, kernel

_READ_SIZE = 5 * WINDOW  # more than any block reaches
_DEEP_REACH = 8


class WalkAction(NamedTuple):
    """What the kernel does with the payload of one tag in one state."""

    action: int  # one of the kernel's, or a state from FIRST_STATE up
    required_bit: int = 0  # that this field clears in its message
    required_bits: int = 0  # that the message in this field must have cleared


class WalkTable:
    """The hash table of actions that steers the kernel's walk, filled as the walk meets new tags."""

    def __init__(self, decide: Callable[[int, int], WalkAction]) -> None:
        self._decide = decide
        self._slots = array("q", bytes(8 * kernel.SLOT * 64))
        self._used = 0

    def totals(self) -> Iterator[tuple[int, int, int, int]]:
        """A state, a tag, a count and a size, for what the kernel walked whole."""
        for at in range(0, len(self._slots), kernel.SLOT):
            if key := self._slots[at]:
                yield *_state_and_tag(key), self._slots[at + kernel.SLOT_COUNT], self._slots[at + kernel.SLOT_SIZE]

    def reconsider(self) -> None:
        """Ask `decide` again about every key."""
        for state, tag, _, _ in list(self.totals()):
            at = kernel.find_slot(self._slots, state << kernel.STATE_SHIFT | tag)
            self._slots[at + kernel.SLOT_ACTION : at + kernel.SLOT_COUNT] = array("q", self._decide(state, tag))

    def walk(self, body: OccurrenceTable, state: int, max_depth: int, activity: str) -> Iterator[Occurrence]:
        """Walk a message or a stream, and give each occurrence that the kernel left for a closer look."""
        # A walk that fails is tried again from the next level, and rescans each group: far down, keep the tries short.
        is_deep = body.region.depth > codec.RUNTIME_MAX_NESTING
        max_depth = min(max_depth, _DEEP_REACH if is_deep else codec.RUNTIME_MAX_NESTING + 1)
        if _is_deep_in_groups(body.region):
            max_depth = 0
        is_stream = isinstance(body.index.scanner, FrameScanner)
        yield from (self._walk_records if is_stream else self._walk_fields)(body, state, max_depth, activity)
        if body.cut:
            yield body.cut

    def _walk_fields(self, body: OccurrenceTable, state: int, max_depth: int, activity: str) -> Iterator[Occurrence]:
        data, at = body.region.buffer.data, body.region.start
        while at < body.sound_end:
            progress.report(activity, at, data.size)
            base, window = at, data.read(at, min(at + _READ_SIZE, body.sound_end))
            while at < base + len(window):
                reached, key = kernel.walk_fields(window, at - base, len(window), state, self._slots, max_depth)
                at = base + reached
                if key:
                    self._add(key)
                elif reached and kernel.skip_fields(window, reached, len(window)) == reached:
                    break  # it may be whole in the next window
                elif reached < len(window):
                    every = body.select()
                    occurrence = every[position_at(every, at)]
                    yield occurrence
                    at = occurrence.end

    def _walk_records(self, body: OccurrenceTable, state: int, max_depth: int, activity: str) -> Iterator[Occurrence]:
        index, frames, data = body.index, body.select(), body.region.buffer.data
        assert isinstance(index.scanner, FrameScanner)
        header, before = index.scanner.framing.header, index.counts_before(())
        for position, block in enumerate(index.blocks):
            start, row, count = index.bounds[position], 0, block.count(())
            progress.report(activity, start, data.size)
            is_plain = header and block.rows is None and RECORD_TAG in block.tally
            window = data.read(start, start + min(block.size, _READ_SIZE)) if is_plain else b""
            while row < count:
                key = 0
                if header and is_plain:
                    table = index.table(position, ())
                    row, key = kernel.walk_records(
                        window, table, row, header.trailer_size, state, self._slots, max_depth
                    )
                if key:
                    self._add(key)
                elif row < count:
                    yield frames[before[position] + row]
                    row += 1

    def walk_messages(self, messages: Sequence[bytes | None], state: int, max_depth: int) -> Iterator[int]:
        """Walk records that were decoded, and give the position of each that is left for a closer look."""
        payloads = [b"\0" if each is None else each for each in messages]  # no message starts with a zero
        bounds = array("q", accumulate(map(len, payloads), initial=0))
        table = array("q", bytes(8 * kernel.ROW * len(payloads)))
        table[kernel.ROW_PAYLOAD :: kernel.ROW], table[kernel.ROW_END :: kernel.ROW] = bounds[:-1], bounds[1:]
        window, row = b"".join(payloads), 0
        while row < len(payloads):
            row, key = kernel.walk_records(window, table, row, 0, state, self._slots, max_depth)
            if key:
                self._add(key)
            elif row < len(payloads):
                yield row
                row += 1

    def _add(self, key: int) -> None:
        self._used += 1
        if 2 * self._used * kernel.SLOT > len(self._slots):
            old, self._slots = self._slots, array("q", bytes(8 * 4 * len(self._slots)))
            for at in range(0, len(old), kernel.SLOT):
                if old[at]:
                    self._put(old[at : at + kernel.SLOT])
        self._put(array("q", (key, *self._decide(*_state_and_tag(key)), 0, 0)))

    def _put(self, slot: array[int]) -> None:
        at = kernel.find_slot(self._slots, slot[0])
        self._slots[at : at + kernel.SLOT] = slot


def _state_and_tag(key: int) -> tuple[int, int]:
    return divmod(key, 1 << kernel.STATE_SHIFT)


def _is_deep_in_groups(region: Region) -> bool:
    for _ in range(_DEEP_REACH):
        if not isinstance(region.enclosure, Occurrence) or region.enclosure.wire_type != codec.START_GROUP:
            return False
        region = region.enclosure.outer
    return True
