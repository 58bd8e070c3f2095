# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The kernel that follows one path into each element of a batch, to read, set or delete what it names.

It changes nothing: it fills a table with the splices that single edits would make, lengths and checksums included.
It takes only elements that are plain along the path. It stops at one with damage, a singular field twice, two members
of a oneof or the like, and leaves that element to the tree. `routes.py` makes the route from a path.
"""

from array import array
from collections.abc import Sequence
from typing import Any

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:  # compiled, these are C constants and inline functions, from the .pxd files
    from protoloupe.bulk.splice_kernel import (
        CHECKSUM,
        CHECKSUM_SIZE,
        SPLICE,
        SPLICE_END,
        SPLICE_FROM,
        SPLICE_START,
        SPLICE_TO,
    )
    from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD, ROW_START
    from protoloupe.wire.primitives import (
        CONTINUES,
        LENGTH_DELIMITED,
        MAX_VARINT_WIDTH,
        TYPE_BITS,
        TYPE_MASK,
        VARINT,
        WIDTH_BITS,
        WIDTH_MASK,
        field_end,
        payload_end,
        read_head,
        varint_end,
    )

    # A route has a row for each step, and the first is the element itself. A map takes two: its entry and the value.
    # LOW and HIGH are a slice's bounds. MATCH is the row of the field that an element is chosen by, or 0.
    STEP_KIND, STEP_FLAGS, STEP_TAG, STEP_PACKED_TAG, STEP_COMPARE, STEP_LOW, STEP_HIGH, STEP_MATCH = range(8)
    # Three ranges, each as a start and an end: in the route, the tags of oneof siblings and a closed enum's numbers;
    # in the values, a literal. For a MATCH row that is the wanted value, and for a map's entry its whole key field.
    STEP_SIBLINGS, STEP_KNOWN, STEP_LITERAL, STEP = range(8, 16, 2)
    SINGLE, WHOLE, ELEMENTS, ENTRIES = range(4)  # one value; all occurrences, to delete; some of a list; of a map
    # The flags: the path ends here; a deletion removes this; setting adds it; absent, it reads as a default;
    # a zero is not stored; and for a MATCH row, that its default is the wanted value.
    IS_LAST, IS_DELETED, IS_CREATED, HAS_DEFAULT, OMITS_ZERO, MATCHES_ABSENT = 1, 2, 4, 8, 16, 32
    AS_BYTES, AS_32_BITS, AS_64_BITS, AS_BOOL, AS_FLOAT, AS_DOUBLE = range(6)  # what makes two values the same
    READ, SET, DELETE = range(3)
    NO_VALUE, BY_TREE = -1, -2  # in place of a value's start: delete it, or leave the element to the tree
    NO, YES, UNSURE = range(3)
    WORD = 8  # among the values, a varint is this many bytes, lowest first
    MAX_ENTRIES = 128  # that are compared with each other, to see that no key comes twice


def _varint(data: bytes, at: int, end: int) -> int:
    value = shift = 0
    while at < end and shift < 64:
        bits = data[at] & (1 if shift == 63 else CONTINUES - 1)
        value |= bits << shift
        shift += 7
        at += 1
    return value


def _varint_size(value: int) -> int:
    size = 1
    while value >= CONTINUES:
        value >>= 7
        size += 1
    return size


def _fixed(data: bytes, at: int, end: int) -> int:
    value = 0
    while end > at:
        end -= 1
        value = value << 8 | data[end]
    return value


def _padded_width(data: bytes, at: int, end: int) -> int:
    return end - at if end - at > 1 and data[end - 1] == 0 else 1


def _payload(data: bytes, at: int, end: int) -> int:
    """From the start of a sound field to its payload."""
    head = read_head(data, at, end)
    at += head & WIDTH_MASK
    return varint_end(data, at, end, MAX_VARINT_WIDTH) if head >> WIDTH_BITS & TYPE_MASK == LENGTH_DELIMITED else at


def _is_same_number(one: int, other: int, compare: int) -> bool:
    low_half = 0xFFFFFFFF
    if compare == AS_32_BITS:
        return (one ^ other) & low_half == 0
    if compare == AS_BOOL:
        return (one == 0) == (other == 0)
    if compare == AS_64_BITS or one == other:
        return one == other
    infinity, magnitude = 0x7F800000, 0x7FFFFFFF
    if compare == AS_DOUBLE:
        infinity, magnitude = 0x7FF0000000000000, 0x7FFFFFFFFFFFFFFF
    return one & magnitude > infinity and other & magnitude > infinity  # every NaN is written alike


def _is_same_bytes(data: bytes, at: int, end: int, other: bytes, other_at: int, other_end: int) -> bool:
    if end - at != other_end - other_at:
        return False
    while at < end and data[at] == other[other_at]:
        at += 1
        other_at += 1
    return at == end


def _count_packed(data: bytes, at: int, end: int, wire_type: int) -> int:
    """-1 for a run that is broken."""
    count = 0
    while 0 <= at < end:
        at = payload_end(data, at, end, wire_type)
        count += 1
    return count if at == end else -1


def _bound(bound: int, count: int) -> int:
    return max(bound + count, 0) if bound < 0 else bound


def read_numbers(data: bytes, starts: Any, ends: Any, is_varint: bool, numbers: Any) -> None:
    """Fill `numbers` with the 64 bits of each payload."""
    with cython.nogil:
        for at in range(len(numbers)):
            numbers[at] = _varint(data, starts[at], ends[at]) if is_varint else _fixed(data, starts[at], ends[at])


class RouteWalker:
    """Follows a route through batches, and fills `splices` with `used` numbers and `contents` with `filled` bytes.

    When it reads, a row of `splices` is a value's range, which is at -1 for a default, and then its element's row.
    """

    def __init__(self, route: Sequence[int], mode: int, header: Sequence[int] | None) -> None:
        """`header` is a `LengthHeader`, for a stream. One with a trailer is taken for TFRecord's."""
        self.route = route
        self.mode = mode
        self.is_framed = header is not None
        self.header_size, self.length_offset, self.length_size, self.is_big_endian = (
            header[:4] if header else (0, 0, 0, 0)
        )
        self.splices: Any = array("q", [0]) * (16 * SPLICE)
        self.contents: Any = bytearray(64)
        self.used = self.filled = self.growth = self.row = self.value_start = self.value_end = 0
        self.is_full = self.lacks_contents = self.is_deleting = False

    def grow(self) -> None:
        """Make more room, after a walk that ran out of it. What the tables held is lost."""
        if self.lacks_contents:
            self.contents = bytearray(4 * len(self.contents))
        else:
            self.splices = array("q", [0]) * (4 * len(self.splices))

    def walk(self, data: bytes, rows: Any, trailer_size: int, chosen: Any, at: int, values: bytes, spans: Any) -> int:
        """Take the `chosen` rows from `at` on. Returns the position of the first that it cannot take, or their count.

        `spans` has the range in `values` of each one's new value, or of one for all. If `is_full` is then set, only
        room is lacking.
        """
        self.values: Any = values
        self.is_full = self.lacks_contents = False
        count = len(chosen)
        stride = 2 if len(spans) > 2 else 0
        with cython.nogil:
            while at < count:
                self.row = chosen[at]
                self.value_start = spans[at * stride]
                self.value_end = spans[at * stride + 1]
                self.is_deleting = self.mode == DELETE or self.value_start == NO_VALUE
                used, filled, row = self.used, self.filled, self.row * ROW
                start, payload, end = rows[row + ROW_START], rows[row + ROW_PAYLOAD], rows[row + ROW_END]
                if (
                    self.value_start == BY_TREE
                    or not self._element(data, start, payload, end, trailer_size)
                    or self.is_full
                ):
                    self.used, self.filled = used, filled
                    break
                at += 1
        return at

    def _element(self, data: bytes, start: int, payload: int, end: int, trailer_size: int) -> bool:
        if self.is_deleting and self.route[STEP_FLAGS] & IS_DELETED:
            self._replace(start, end, self.filled)
            return True
        if self.mode == READ or self.route[STEP_TAG] & TYPE_MASK != LENGTH_DELIMITED:
            return self._content(data, payload, end - trailer_size, 0)
        if not self.is_framed:
            return self._enclosed(data, varint_end(data, start, payload, MAX_VARINT_WIDTH), payload, end, 0)
        if not self.header_size:
            return self._enclosed(data, start, payload, end, 0)
        return self._frame(data, start + self.length_offset, payload, end - trailer_size, trailer_size > 0)

    def _frame(self, data: bytes, length_start: int, payload: int, end: int, has_checksums: bool) -> bool:
        """A record whose length has a fixed width."""
        slot, growth, length_end = self.used, self.growth, length_start + self.length_size
        self._add(length_start, length_end, 0, 0)
        if has_checksums:
            self._add(length_end, payload, CHECKSUM, self.length_size)
        inner = self.used
        if not self._content(data, payload, end, 0) or self.is_full:
            return False
        if self.used == inner:
            self.used = slot
            return True
        size = end - payload + self.growth - growth
        if self.length_size < WORD and size >> 8 * self.length_size:
            return False
        self.splices[slot + SPLICE_FROM] = self.filled
        for byte in range(self.length_size):
            self._put(size >> 8 * (self.length_size - 1 - byte if self.is_big_endian else byte))
        self.splices[slot + SPLICE_TO] = self.filled
        if has_checksums:
            self._add(end, end + CHECKSUM_SIZE, CHECKSUM, size)
        return True

    def _field(self, data: bytes, start: int, end: int, step: int) -> bool:
        payload = _payload(data, start, end)
        if self.is_deleting and self.route[step + STEP_FLAGS] & IS_DELETED:
            self._replace(start, end, self.filled)
            return self._is_known(data, payload, end, step)
        if self.mode == READ or self.route[step + STEP_TAG] & TYPE_MASK != LENGTH_DELIMITED:
            return self._content(data, payload, end, step)
        return self._enclosed(data, varint_end(data, start, payload, MAX_VARINT_WIDTH), payload, end, step)

    def _enclosed(self, data: bytes, length_start: int, payload: int, end: int, step: int) -> bool:
        """A payload after a varint length, whose splice must come first and is known last."""
        slot, growth = self.used, self.growth
        self._add(length_start, payload, 0, 0)
        if not self._content(data, payload, end, step):
            return False
        self._close_length(data, slot, end - payload + self.growth - growth)
        return True

    def _close_length(self, data: bytes, slot: int, size: int) -> None:
        if self.is_full or self.used == slot + SPLICE:
            self.used = slot
            return
        start, end, first = self.splices[slot + SPLICE_START], self.splices[slot + SPLICE_END], self.filled
        self._put_varint(size, _padded_width(data, start, end))
        self.splices[slot + SPLICE_FROM] = first
        self.splices[slot + SPLICE_TO] = self.filled
        self.growth += self.filled - first - (end - start)

    def _content(self, data: bytes, at: int, end: int, step: int) -> bool:
        if not self.route[step + STEP_FLAGS] & IS_LAST:
            return self._message(data, at, end, step + STEP)
        is_varint = self.route[step + STEP_TAG] & TYPE_MASK == VARINT
        if (is_varint and end - at > MAX_VARINT_WIDTH) or not self._is_known(data, at, end, step):
            return False
        if self.mode == READ:
            self._add(at, end, self.row, 0)
        elif not self._equals(data, at, end, step, self.value_start, self.value_end):
            first = self.filled
            self._put_value(is_varint, _padded_width(data, at, end))
            self._replace(at, end, first)
        return True

    def _message(self, data: bytes, start: int, end: int, step: int) -> bool:
        """Look over all the fields of a message, then take the step."""
        tag, kind = self.route[step + STEP_TAG], self.route[step + STEP_KIND]
        count = siblings = 0
        first = last_end = -1
        at, higher = start, end
        while at < end:
            head = read_head(data, at, end)
            after, found = field_end(data, at, end, head), head >> WIDTH_BITS
            if not 0 <= after <= end:
                return False
            if found >> TYPE_BITS == tag >> TYPE_BITS:
                held = 1 if found == tag else -1
                if found == self.route[step + STEP_PACKED_TAG]:
                    held = _count_packed(data, _payload(data, at, after), after, tag & TYPE_MASK)
                if held < 0:
                    return False
                count += held
                first, last_end = at if first < 0 else first, after
            else:
                higher = at if found > tag and higher == end else higher
                siblings += self._is_listed(step + STEP_SIBLINGS, found)
            at = after
        if first < 0:
            return self._absent(data, start, end if siblings else start, higher, step)
        if kind == SINGLE:
            return count == 1 and not siblings and self._field(data, first, last_end, step)
        if kind == ENTRIES:
            return self._entries(data, first, last_end, step, count)
        return not siblings and self._elements(data, first, last_end, step, count)

    def _absent(self, data: bytes, at: int, end: int, place: int, step: int) -> bool:
        """Add the field at `place`, where it is set, and remove its oneof siblings, which lie from `at` to `end`."""
        flags = self.route[step + STEP_FLAGS]
        if self.mode == READ and flags & HAS_DEFAULT:
            self._add(-1, -1, self.row, 0)
        if self.mode == READ or self.is_deleting or not flags & IS_CREATED:
            return True
        self._remove_siblings(data, at, min(place, end), step)
        self._create(place, step)
        self._remove_siblings(data, place, end, step)
        return True

    def _remove_siblings(self, data: bytes, at: int, end: int, step: int) -> None:
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if self._is_listed(step + STEP_SIBLINGS, head >> WIDTH_BITS):
                self._replace(at, after, self.filled)
            at = after

    def _elements(self, data: bytes, at: int, end: int, step: int, count: int) -> bool:
        low, high = _bound(self.route[step + STEP_LOW], count), _bound(self.route[step + STEP_HIGH], count)
        tag, index = self.route[step + STEP_TAG], 0
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if head >> WIDTH_BITS >> TYPE_BITS != tag >> TYPE_BITS:
                pass
            elif self.route[step + STEP_KIND] == WHOLE:
                self._replace(at, after, self.filled)
            elif head >> WIDTH_BITS != tag:
                index = self._run(data, at, after, step, index, low, high)
                if index < 0:
                    return False
            else:
                payload = _payload(data, at, after)
                answer = self._matches(data, payload, after, step) if low <= index < high else NO
                if answer == UNSURE or not self._is_known(data, payload, after, step):
                    return False
                if answer == YES and not self._field(data, at, after, step):
                    return False
                index += 1
            at = after
        return True

    def _run(self, data: bytes, start: int, end: int, step: int, index: int, low: int, high: int) -> int:
        """A packed run, whose first element has this index. Returns the index after it, or -1."""
        slot, growth, payload = self.used, self.growth, _payload(data, start, end)
        if self.mode != READ:
            self._add(varint_end(data, start, payload, MAX_VARINT_WIDTH), payload, 0, 0)
        at = payload
        while at < end:
            after = payload_end(data, at, end, self.route[step + STEP_TAG] & TYPE_MASK)
            if not self._is_known(data, at, after, step):
                return -1
            if low <= index < high and self.is_deleting:
                self._replace(at, after, self.filled)
            elif low <= index < high:
                self._content(data, at, after, step)
            index += 1
            at = after
        size = end - payload + self.growth - growth
        if size == 0 and payload < end:  # a run that loses all its elements goes too
            self.used, self.growth = slot, growth
            self._replace(start, end, self.filled)
        elif self.mode != READ:
            self._close_length(data, slot, size)
        return index

    def _entries(self, data: bytes, first: int, end: int, step: int, count: int) -> bool:
        is_keyed, matched, at = self.route[step + STEP_MATCH] != 0, 0, first
        if not is_keyed and count > MAX_ENTRIES:
            return False
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if head >> WIDTH_BITS == self.route[step + STEP_TAG]:
                key = _payload(data, at, after)
                key_end = self._key_end(data, key, after, step)
                if key_end < 0 or (not is_keyed and self._has_key(data, after, end, key, key_end, step)):
                    return False
                if self._matches(data, key, key_end, step) == YES:
                    matched += 1
                    if (is_keyed and matched > 1) or not self._field(data, at, after, step):
                        return False
            at = after
        if is_keyed and not matched:
            self._absent(data, end, end, end, step)
        return True

    def _key_end(self, data: bytes, at: int, end: int, step: int) -> int:
        """The end of the key field of an entry that is one key, then one value; else -1."""
        if at >= end or data[at] != self.route[step + STEP_LOW]:  # an entry's row has its key's tag there
            return -1
        key_end = field_end(data, at, end, read_head(data, at, end))
        if not 0 <= key_end < end or data[key_end] != self.route[step + STEP + STEP_TAG]:
            return -1
        return key_end if field_end(data, key_end, end, read_head(data, key_end, end)) == end else -1

    def _has_key(self, data: bytes, at: int, end: int, key: int, key_end: int, step: int) -> bool:
        """Whether one of these entries may have the same key."""
        is_varint, key = data[key] & TYPE_MASK == VARINT, _payload(data, key, key_end)
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if head >> WIDTH_BITS == self.route[step + STEP_TAG]:
                other = _payload(data, at, after)
                other_end = self._key_end(data, other, after, step)
                if other_end < 0:
                    return True
                other = _payload(data, other, other_end)
                if is_varint:
                    compare = self.route[step + STEP_COMPARE]
                    if _is_same_number(_varint(data, key, key_end), _varint(data, other, other_end), compare):
                        return True
                elif _is_same_bytes(data, key, key_end, data, other, other_end):
                    return True
            at = after
        return False

    def _matches(self, data: bytes, at: int, end: int, step: int) -> int:
        """Whether the message from `at` to `end` has the value that the step chooses by."""
        match = self.route[step + STEP_MATCH]
        if not match:
            return YES
        is_wanted = self.route[match + STEP_FLAGS] & MATCHES_ABSENT != 0
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if not 0 <= after <= end:
                return UNSURE
            if head >> WIDTH_BITS == self.route[match + STEP_TAG]:
                payload, literal = _payload(data, at, after), match + STEP_LITERAL
                if self._is_known(data, payload, after, match):
                    is_wanted = self._equals(data, payload, after, match, self.route[literal], self.route[literal + 1])
            at = after
        return YES if is_wanted else NO

    def _equals(self, data: bytes, at: int, end: int, step: int, value_start: int, value_end: int) -> bool:
        compare = self.route[step + STEP_COMPARE]
        if compare == AS_BYTES:
            return _is_same_bytes(data, at, end, self.values, value_start, value_end)
        is_varint = self.route[step + STEP_TAG] & TYPE_MASK == VARINT
        number = _varint(data, at, end) if is_varint else _fixed(data, at, end)
        return _is_same_number(number, _fixed(self.values, value_start, value_end), compare)

    def _is_listed(self, column: int, number: int) -> bool:
        at, end = self.route[column], self.route[column + 1]
        while at < end and self.route[at] != number:
            at += 1
        return at < end

    def _is_known(self, data: bytes, at: int, end: int, step: int) -> bool:
        if self.route[step + STEP_KNOWN] == self.route[step + STEP_KNOWN + 1]:
            return True
        low_half = 0xFFFFFFFF
        return self._is_listed(step + STEP_KNOWN, _varint(data, at, end) & low_half)

    def _create(self, place: int, step: int) -> None:
        """Add the field of this step, with all below it."""
        first = self.filled
        while not self._is_omitted(step):
            tag, literal = self.route[step + STEP_TAG], step + STEP_LITERAL
            self._put_varint(tag, 1)
            if tag & TYPE_MASK == LENGTH_DELIMITED:
                self._put_varint(self._created_size(step), 1)
            if self.route[step + STEP_FLAGS] & IS_LAST:
                self._put_value(tag & TYPE_MASK == VARINT, 1)
                break
            for at in range(self.route[literal], self.route[literal + 1]):
                self._put(self.values[at])
            step += STEP
        if self.filled > first:
            self._replace(place, place, first)

    def _created_size(self, step: int) -> int:
        """Of the payload."""
        if self.route[step + STEP_FLAGS] & IS_LAST:
            if self.route[step + STEP_TAG] & TYPE_MASK == VARINT:
                return _varint_size(_fixed(self.values, self.value_start, self.value_end))
            return self.value_end - self.value_start
        size = self.route[step + STEP_LITERAL + 1] - self.route[step + STEP_LITERAL]
        if self._is_omitted(step + STEP):
            return size
        tag, inner = self.route[step + STEP + STEP_TAG], self._created_size(step + STEP)
        return size + _varint_size(tag) + (_varint_size(inner) if tag & TYPE_MASK == LENGTH_DELIMITED else 0) + inner

    def _is_omitted(self, step: int) -> bool:
        if not self.route[step + STEP_FLAGS] & OMITS_ZERO:
            return False
        if self.route[step + STEP_TAG] & TYPE_MASK == LENGTH_DELIMITED:
            return self.value_start == self.value_end
        return _fixed(self.values, self.value_start, self.value_end) == 0

    def _put_value(self, is_varint: bool, width: int) -> None:
        if is_varint:
            self._put_varint(_fixed(self.values, self.value_start, self.value_end), width)
            return
        for at in range(self.value_start, self.value_end):
            self._put(self.values[at])

    def _put_varint(self, value: int, width: int) -> None:
        while value >= CONTINUES or width > 1:
            self._put(value | CONTINUES)
            value >>= 7
            width -= 1
        self._put(value)

    def _put(self, bits: int) -> None:
        if self.filled < len(self.contents):
            self.contents[self.filled] = bits & 0xFF
            self.filled += 1
        else:
            self.is_full = self.lacks_contents = True

    def _replace(self, start: int, end: int, first: int) -> None:
        """With the contents from `first` on."""
        self.growth += self.filled - first - (end - start)
        self._add(start, end, first, self.filled)

    def _add(self, start: int, end: int, source: int, source_end: int) -> None:
        if self.used + SPLICE > len(self.splices):
            self.is_full = True
            return
        self.splices[self.used + SPLICE_START] = start
        self.splices[self.used + SPLICE_END] = end
        self.splices[self.used + SPLICE_FROM] = source
        self.splices[self.used + SPLICE_TO] = source_end
        self.used += SPLICE
