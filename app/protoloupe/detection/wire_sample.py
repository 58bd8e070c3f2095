"""A bounded sample of a message, without a schema: which tags occur at each path, and what their payloads look like.

All the messages at one path are merged into one `Shape`. A payload is only read as a message when some type asks,
and every type that asks shares the result. Large payloads are stepped over, so the sample spans a huge message.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Final, NamedTuple, TypeVar

from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, faults, guess, kernel

_T = TypeVar("_T")

_HEAD_SIZE: Final = 512  # of a payload, to tell text from numbers
_WINDOW: Final = 16 << 10
_MAX_WINDOWS: Final = 12  # of a message that is too large to scan whole
_SCAN_BUDGET: Final = 6 << 20
_MESSAGE_BUDGET: Final = 500
_MESSAGES_BY_DEPTH: Final = (32, 20, 12, 8, 6, 4, 3, 2, 2, 2, 2, 2)
_ROWS: Final = 256


class Payload(NamedTuple):
    """The bytes of one sampled field or message: their start, their size, and perhaps all of them."""

    head: bytes
    size: int
    rope: Rope | None = None  # all of it, where `head` is not
    is_cut: bool = False

    @staticmethod
    def of(rope: Rope, is_cut: bool = False) -> Payload:
        return Payload(rope.read(0, _HEAD_SIZE), rope.size, rope, is_cut)


class Seen:
    """The occurrences of one tag in a shape."""

    def __init__(self, wire_type: int, survey: Survey, depth: int) -> None:
        self.wire_type = wire_type
        self.count = 0
        self.is_repeated = False
        self.found: list[Payload] = []
        self.weights: dict[int, float] = {}  # a cache for whoever judges it, by field type
        self._survey = survey
        self._depth = depth

    @cached_property
    def payloads(self) -> Sequence[Payload]:
        return spread(self.found, 8)

    @cached_property
    def shape(self) -> Shape | None:
        """The payloads as messages; None past the sample's bounds."""
        return self._survey.shape(self.found, self._depth + 1)

    @cached_property
    def numbers(self) -> list[int]:
        return [codec.decode_varint(payload.head)[0] for payload in self.payloads if not payload.is_cut]

    @cached_property
    def filled(self) -> list[tuple[bytes, int]]:
        """The start and the declared size of each payload that is not empty."""
        return [(each.head[:_HEAD_SIZE], each.size + each.is_cut) for each in self.payloads if each.size]

    @cached_property
    def text_share(self) -> float:
        return sum(guess.is_text(head, size) for head, size in self.filled) / (len(self.filled) or 1)

    @cached_property
    def has_sane_floats(self) -> bool:
        values = b"".join(each.head for each in self.payloads if not each.is_cut)
        return are_sane_floats(values, codec.FIXED_WIDTHS[self.wire_type])


def are_sane_floats(data: bytes, width: int) -> bool:
    """Integers and noise that are read as floats come out absurdly large or small. The extremes are in real use."""
    count = min(len(data) // width, 16)
    sizes = map(abs, struct.unpack_from(f"<{count}{'f' if width == 4 else 'd'}", data))
    return 2 * sum(0 < size < 1e-30 or 1e20 < size < 1e38 or 1e39 < size < 1e308 for size in sizes) <= count


class Shape:
    """The tags that occur in the sampled messages at one path."""

    def __init__(self) -> None:
        self.fields: dict[int, Seen] = {}
        self.tag_sets: set[frozenset[int]] = set()  # of each message that was read to its end
        self.count = 0
        self.broken = 0
        self.unordered = 0

    @cached_property
    def by_number(self) -> dict[int, list[Seen]]:
        """The same, for a shape that is complete. A number may occur with several wire types."""
        found: dict[int, list[Seen]] = {}
        for tag, seen in self.fields.items():
            found.setdefault(codec.decode_tag(tag)[0], []).append(seen)
        return found

    def orderliness(self) -> float:
        """From 0 to 1, how much this looks like what a program wrote, and not like bytes that happen to parse."""
        numbers = [codec.decode_tag(tag)[0] for tag in self.fields]
        credit = 0.0
        for number, seen in zip(numbers, self.fields.values(), strict=True):
            if numbers.count(number) == 1:
                credit += _familiarity(seen) * (1.0 if number < 8 else 0.8 if number < 256 else 0.3)
        if not numbers:
            return 0.0
        return credit / len(numbers) * (1 - 0.4 * self.unordered / self.count) * (1.0 if min(numbers) <= 3 else 0.75)


def _familiarity(seen: Seen) -> float:
    if seen.wire_type == codec.LENGTH_DELIMITED:
        known = sum(guess.is_text(head, size) or guess.is_message(head, size) for head, size in seen.filled)
        return 0.5 + 0.5 * known / len(seen.filled) if seen.filled else 0.8
    if seen.wire_type in codec.FIXED_WIDTHS:
        is_text = any(guess.is_text(head[2:], size - 2) and head[-1] != 0x3F for head, size in seen.filled)
        return 0.4 if is_text else 0.8 if seen.has_sane_floats else 0.6
    return 0.9 if seen.wire_type == codec.VARINT else 0.3


class Survey:
    """Builds the shapes of one sample, within budgets that they share."""

    def __init__(self) -> None:
        self._messages_left = _MESSAGE_BUDGET
        self._bytes_left = _SCAN_BUDGET
        self._table = array("q", bytes(8 * kernel.ROW * _ROWS))
        self._tally = array("q", bytes(8 * 3 * 128))

    def shape(self, messages: Sequence[Payload], depth: int = 0) -> Shape | None:
        if depth >= len(_MESSAGES_BY_DEPTH) or self._messages_left < -_MESSAGE_BUDGET:
            return None
        chosen = spread(messages, _MESSAGES_BY_DEPTH[depth] if self._messages_left > 0 else 1)
        self._messages_left -= len(chosen)
        shape = Shape()
        for message in chosen:
            self._add(shape, message, depth, quota=max(2, 24 // len(chosen)))
        return shape

    def _add(self, shape: Shape, message: Payload, depth: int, quota: int) -> None:
        counts: dict[int, int] = {}
        found: dict[int, list[Payload]] = {}
        if message.size <= _WINDOW and self._add_small(message, counts, found):
            is_whole: bool | None = True
        else:
            is_whole = self._add_large(message.rope or Rope(message.head), message.is_cut, counts, found, quota)
        shape.count += 1
        shape.broken += is_whole is False
        shape.unordered += list(counts) != sorted(counts)
        if is_whole and not (message.is_cut and depth):
            shape.tag_sets.add(frozenset(counts))
        for tag, count in counts.items():
            seen = shape.fields.get(tag)
            if seen is None:
                seen = shape.fields[tag] = Seen(codec.decode_tag(tag)[1], self, depth)
            seen.count += count
            seen.is_repeated |= count > 1
            seen.found += spread(found.get(tag, ()), 2 * quota)

    def _add_small(self, message: Payload, counts: dict[int, int], found: dict[int, list[Payload]]) -> bool:
        """The usual case in one call of the kernel: a sound message with few fields."""
        data = message.rope.read() if message.rope else message.head
        table = self._table
        used = kernel.ROW * kernel.table_fields(data, len(data), 0, table)
        if used > 32 * kernel.ROW or (table[used - 1] if used else 0) != len(data):
            return False
        for row in range(0, used, kernel.ROW):
            tag = table[row]
            payload = data[table[row + 2] : table[row + 3] - _end_tag_size(tag)]
            counts[tag] = counts.get(tag, 0) + 1
            found.setdefault(tag, []).append(Payload(payload, len(payload)))
        return True

    def _add_large(
        self, data: Rope, is_cut: bool, counts: dict[int, int], found: dict[int, list[Payload]], quota: int
    ) -> bool | None:
        """Whether the message is sound to its end; None if the sample stops first."""
        is_affordable = data.size <= self._bytes_left
        self._bytes_left -= data.size if is_affordable else 0
        window_size = max(_WINDOW, data.size // (2 * quota)) if is_affordable and quota > 4 else _WINDOW
        offset = 0
        for _ in range(_MAX_WINDOWS * 5 if is_affordable and quota > 4 else min(_MAX_WINDOWS, quota)):
            window = data.read(offset, offset + window_size)
            left = data.size - offset
            stop = len(window) if len(window) == left else len(window) - faults.HEADER_SIZE
            reached, used = kernel.tally_fields(window, stop, left, self._tally)
            for tag, count in zip(self._tally[0:used:3], self._tally[1:used:3], strict=True):
                counts[tag] = counts.get(tag, 0) + count
                found.setdefault(tag, []).extend(
                    self._occurrences(data, offset, window, min(stop, reached), tag, quota)
                )
            offset += reached
            if offset == data.size:
                return True
            if not reached:
                return _add_cut_field(data, offset, is_cut, counts, found)
        return None

    def _occurrences(self, data: Rope, base: int, window: bytes, stop: int, tag: int, quota: int) -> list[Payload]:
        table = self._table
        rows = range(0, kernel.ROW * kernel.table_fields(window, stop, codec.decode_tag(tag)[0], table), kernel.ROW)
        payloads = []
        for row in spread(rows, quota):
            start, end = table[row + 2], table[row + 3] - _end_tag_size(tag)
            if table[row] != tag:
                continue
            if end - start <= _WINDOW and end <= len(window):
                payloads.append(Payload(window[start:end], end - start))
            else:
                payloads.append(Payload.of(data.slice(base + start, base + end)))
        return payloads


def _add_cut_field(
    data: Rope, offset: int, is_cut: bool, counts: dict[int, int], found: dict[int, list[Payload]]
) -> bool | None:
    """What there is of a field that runs past the end counts as that field."""
    fault = faults.explain(data.read(offset, offset + faults.HEADER_SIZE), offset, data.size - offset)
    if codec.decode_tag(fault.tag)[1] == codec.START_GROUP and data.size - offset > _WINDOW:
        return None
    if not (is_cut and fault.is_cut_off):
        return False
    if fault.tag and offset + fault.header_size < data.size:
        counts[fault.tag] = counts.get(fault.tag, 0) + 1
        found.setdefault(fault.tag, []).append(Payload.of(data.slice(offset + fault.header_size), is_cut=True))
    return None


def _end_tag_size(tag: int) -> int:
    return len(codec.encode_varint(tag)) if codec.decode_tag(tag)[1] == codec.START_GROUP else 0


def spread(items: Sequence[_T], count: int) -> Sequence[_T]:
    """At most `count` items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return items
    return [items[index * (len(items) - 1) // max(count - 1, 1)] for index in range(count)]
