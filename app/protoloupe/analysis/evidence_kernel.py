# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The kernel of schema inference: what holds for all the occurrences at each path of field numbers.

It decides the usual payloads itself and asks `wire.guess` about the others. For that, and to grow its tree, it keeps
the GIL, so give it a small piece at a time.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from protoloupe.errors import FormatError
from protoloupe.wire import codec, guess, kernel
from protoloupe.wire.scalars import SCALARS

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD
    from protoloupe.wire.primitives import (
        FIXED32,
        FIXED64,
        LENGTH_DELIMITED,
        MAX_VARINT_WIDTH,
        START_GROUP,
        TYPE_BITS,
        TYPE_MASK,
        VARINT,
        WIDTH_BITS,
        WIDTH_MASK,
        field_end,
        read_head,
        varint_end,
    )

    SPACE, DELETE, SIGN_BIT, MIN_PACKED = 0x20, 0x7F, 0x80, 3

_MAX_DEPTH = codec.RUNTIME_MAX_NESTING - 1


def _likely_bits(name: str) -> tuple[int, int]:
    """The range of bit patterns that `guess.is_float` takes for positive numbers. They rise with their values."""
    one = SCALARS[name].encode(1)
    middle, patterns = (
        int.from_bytes(one, "little"),
        range(int.from_bytes(SCALARS[name].encode(float("inf")), "little")),
    )

    def is_float(bits: int) -> bool:
        return guess.is_float(bits.to_bytes(len(one), "little"))

    start = bisect_left(patterns[:middle], True, key=is_float)
    return start, middle + bisect_left(patterns[middle:], True, key=lambda bits: not is_float(bits))


_FLOAT_START, _FLOAT_STOP = _likely_bits("float")
_DOUBLE_START, _DOUBLE_STOP = _likely_bits("double")


class Evidence:
    """What holds for all the occurrences at one path."""

    def __init__(self) -> None:
        self.fields: dict[int, Evidence] = {}
        self.is_repeated = self.some_negative = False
        self.all_text = self.all_messages = self.all_varints = self.all_floats = True
        self.some_packed = False  # kept up only while `all_varints` holds
        self._first_type = self._first_count = 0
        self._other_types: dict[int, int] = {}
        self._messages = 0  # that were begun at this path
        self._last_seen_in = 0  # which of its parent's messages

    @property
    def wire_types(self) -> Counter[int]:
        """In order of first appearance."""
        return Counter({self._first_type: self._first_count, **self._other_types})

    def begin_message(self) -> None:
        self._messages += 1

    def count_field(self, number: int, wire_type: int, depth: int) -> "Evidence":
        """Count an occurrence in the present message, and give the evidence for its path."""
        child = self.fields.get(number)
        if child is None:
            child = self.fields[number] = Evidence()
            child._first_type = wire_type
            child.all_messages = depth < _MAX_DEPTH
        if wire_type == child._first_type:
            child._first_count += 1
        else:
            child._other_types[wire_type] = child._other_types.get(wire_type, 0) + 1
        if child._last_seen_in == self._messages:
            child.is_repeated = True
        child._last_seen_in = self._messages
        return child


def add_fields(parent: Evidence, data: bytes, depth: int) -> None:
    """Add fields to the present message, up to the first that is broken."""
    _add_fields(parent, data, 0, len(data), depth)


def add_records(top: Evidence, data: bytes, rows: Sequence[int], trailer_size: int) -> None:
    """Add the records of a batch."""
    for row in range(len(rows) // ROW):
        top.begin_message()
        _add_fields(top, data, rows[row * ROW + ROW_PAYLOAD], rows[row * ROW + ROW_END] - trailer_size, 1)


def _add_fields(parent: Evidence, data: bytes, at: int, end: int, depth: int) -> None:
    while at < end:
        head = read_head(data, at, end)
        after = field_end(data, at, end, head)
        if after < 0 or after > end:
            break
        wire_type = head >> WIDTH_BITS & TYPE_MASK
        child = parent.count_field(head >> WIDTH_BITS >> TYPE_BITS, wire_type, depth)
        at += head & WIDTH_MASK
        if wire_type == VARINT:
            child.some_negative |= after - at == MAX_VARINT_WIDTH
        elif wire_type in (FIXED32, FIXED64):
            child.all_floats = child.all_floats and _is_float_or_zero(data, at, after)
        elif wire_type == LENGTH_DELIMITED:
            _add_payload(child, data, varint_end(data, at, after, MAX_VARINT_WIDTH), after, depth)
        else:
            _add_payload(child, data, at, kernel.leave_groups(data, at, 1)[0], depth)
        at = after


def _add_payload(evidence: Evidence, data: bytes, at: int, end: int, depth: int) -> None:
    if at == end:
        return
    evidence.all_varints = evidence.all_varints and _holds_varints(data, at, end)
    evidence.all_messages = evidence.all_messages and _parses(data, at, end)
    may_be_packed = (
        evidence.all_varints and not evidence.some_packed and not evidence.all_messages and end - at >= MIN_PACKED
    )
    if (evidence.all_text or may_be_packed) and not _is_printable_ascii(data, at, end):
        guessed = guess.guess_payload(bytes(data[at:end]), end - at)
        evidence.all_text &= guessed == "string"
        evidence.some_packed |= guessed == "packed"
    if evidence.all_messages:
        evidence.begin_message()
        _add_fields(evidence, data, at, end, depth + 1)


def _is_float_or_zero(data: bytes, at: int, end: int) -> bool:
    is_single = end - at == 4
    end -= 1
    is_negative = data[end] >= SIGN_BIT
    bits = data[end] & ~SIGN_BIT
    while end > at:
        end -= 1
        bits = bits << 8 | data[end]
    if bits == 0:
        return not is_negative
    return _FLOAT_START <= bits < _FLOAT_STOP if is_single else _DOUBLE_START <= bits < _DOUBLE_STOP


def _is_printable_ascii(data: bytes, at: int, end: int) -> bool:
    while at < end and SPACE <= data[at] < DELETE:
        at += 1
    return at == end


def _holds_varints(data: bytes, at: int, end: int) -> bool:
    while 0 <= at < end:
        at = varint_end(data, at, end, MAX_VARINT_WIDTH)
    return at == end


def _parses(data: bytes, start: int, end: int) -> bool:
    at, has_group = start, False
    while 0 <= at < end:
        head = read_head(data, at, end)
        has_group |= head >> WIDTH_BITS & TYPE_MASK == START_GROUP
        at = field_end(data, at, end, head)
    if at == end and has_group:  # the numbers of groups inside groups have not been matched yet
        try:
            list(codec.decode_fields(bytes(data[start:end])))
        except FormatError:
            return False
    return at == end
