# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False, cdivision=True
"""The column kernel: it reads the wanted fields of each record into cells, by the rules in `schema/fields.py`.

A plan is a tree of columns. Each has a stretch of `cells`, and the same stretch of `present`; both start as zeros.
A cell holds a number's raw bits, or the span of a payload. A singular field has the row of its message, so a later
value overwrites an earlier one and the parts of a message merge. A list appends rows of its own, and counts them in
a cell for each row of its message.
"""

from collections.abc import MutableSequence, Sequence

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.schema.flat_layout import find_sorted
    from protoloupe.wire.primitives import (
        CONTINUES,
        END_GROUP,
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
        payload_end,
        read_head,
        varint_end,
    )
    from protoloupe.wire.uncompiled import copy_range

    _ROW_TAG, _ROW_START, _ROW_PAYLOAD, _ROW_END, _ROW = range(5)  # of a batch's table

    # A column's row in the plan. Its children are the rows from FIRST to before END, in order of number.
    # DIRECT is where DIRECT_SIZE slots start, which hold the child of each low number, or -1.
    NUMBER, TAG, PACKED_TAG, ACTION, FIRST, END, DIRECT, DIRECT_SIZE = range(8)
    # COUNTS is -1 unless it is a list. SIBLING leads round the members of a oneof, or to the column itself.
    # The range from SET_FIRST to SET_END is a closed enum's numbers in the plan, or a map key's bytes in `keys`.
    CELLS, COUNTS, CAPACITY, SIZE, SIBLING, SET_FIRST, SET_END = range(8, 15)
    # What to take up again after a message. A plan is a tree, so it can be its own stack.
    OUTER, OUTER_ROW, OUTER_END, RESUME = range(15, 19)
    # PLAIN_TAG is the tag of a number or span that needs only to be stored: no list, oneof or closed enum. Else 0.
    PLAIN_TAG, COLUMN = range(19, 21)

    # BY_KEY is a map whose children are the entries with chosen keys. Its SIZE counts the other entries.
    READ_NUMBER, READ_CLOSED_ENUM, READ_SPAN, READ_MESSAGE, READ_ENTRY, BY_KEY = range(6)
    SPAN_SHIFT = 32  # a span is `start << SPAN_SHIFT | size`
    ROOT = 0
    DONE = 0  # an outcome. One above 0 is a list that is full
    BROKEN = -1
    _KEY_TAG = 10
    _VALUE_TAG = 18


def _size_of(span: int) -> int:
    return span - (span >> SPAN_SHIFT << SPAN_SHIFT)


def _group_content_end(data: bytes, at: int, end: int) -> int:
    """Where the end tag of a group starts, or -1."""
    while 0 <= at < end:
        head = read_head(data, at, end)
        if head >= 0 and head >> WIDTH_BITS & TYPE_MASK == END_GROUP:
            return at
        at = field_end(data, at, end, head)
    return -1


def _same_bytes(data: bytes, at: int, other: bytes, other_at: int, size: int) -> bool:
    while size and data[at + size - 1] == other[other_at + size - 1]:
        size -= 1
    return size == 0


class _Walk:
    """The buffers of one batch. As arguments, each would be copied, 208 bytes of it, for every field."""

    def __init__(
        self, data: bytes, plan: MutableSequence[int], keys: bytes,
        cells: MutableSequence[int], present: MutableSequence[int],
    ) -> None:  # fmt: skip
        self.data = data
        self.plan = plan
        self.keys = keys
        self.cells = cells
        self.present = present

    def head_at(self, at: int, end: int) -> int:
        """Like `read_head`, with the usual case inline."""
        tag = self.data[at]
        if TYPE_MASK < tag < CONTINUES and tag & TYPE_MASK <= FIXED32:
            return tag << WIDTH_BITS | 1
        return read_head(self.data, at, end)

    def end_of(self, at: int, end: int, head: int) -> int:
        """Like `field_end`, with the usual cases inline."""
        wire_type = head >> WIDTH_BITS & TYPE_MASK
        start = at + (head & WIDTH_MASK)
        if head >= 0 and start < end:
            if wire_type == VARINT:
                return varint_end(self.data, start, end, MAX_VARINT_WIDTH)
            if wire_type == LENGTH_DELIMITED and self.data[start] < CONTINUES:
                return start + 1 + self.data[start]
            if wire_type == FIXED32 or wire_type == FIXED64:  # noqa: SIM109
                return start + (4 if wire_type == FIXED32 else 8)
        return field_end(self.data, at, end, head)

    def bits(self, at: int, end: int, wire_type: int) -> int:
        """The low 64 bits of a sound number."""
        value = shift = 0
        if wire_type != VARINT:
            while at < end:
                end -= 1
                value = value << 8 | self.data[end]
            return value
        while at < end:
            bits = self.data[at] & (1 if shift == 63 else ~CONTINUES)
            value |= bits << shift
            shift += 7
            at += 1
        return value

    def is_member(self, column: int, bits: int) -> bool:
        """Whether a closed enum has the number. The plan lists the low 32 bits of each."""
        return (
            find_sorted(self.plan, self.plan[column + SET_FIRST], self.plan[column + SET_END], 1, _size_of(bits)) >= 0
        )

    def child(self, message: int, tag: int) -> int:
        """The column that takes a tag, or -1."""
        number = tag >> TYPE_BITS
        if number < self.plan[message + DIRECT_SIZE]:
            column = self.plan[self.plan[message + DIRECT] + number]
        else:
            column = find_sorted(self.plan, self.plan[message + FIRST], self.plan[message + END], COLUMN, number)
        return (
            column if column >= 0 and (self.plan[column + TAG] == tag or self.plan[column + PACKED_TAG] == tag) else -1
        )

    def clear(self, column: int, row: int) -> None:
        """Empty one row of a column, with all beneath it. It is the last row, so its lists' elements are their last."""
        self.cells[self.plan[column + CELLS] + row] = self.present[self.plan[column + CELLS] + row] = 0
        child = self.plan[column + FIRST]
        while child < self.plan[column + END]:
            if self.plan[child + COUNTS] < 0:
                self.clear(child, row)
            else:
                self.clear_list(child, row)
            child += COLUMN

    def clear_list(self, column: int, row: int) -> None:
        while self.cells[self.plan[column + COUNTS] + row]:
            self.cells[self.plan[column + COUNTS] + row] -= 1
            self.plan[column + SIZE] -= 1
            self.clear(column, self.plan[column + SIZE])

    def take_row(self, column: int, row: int) -> int:
        """The row for a new value in a message's row; or -1 if the list is full."""
        sibling = self.plan[column + SIBLING]
        while sibling != column:
            if self.plan[sibling + COUNTS] >= 0:
                self.clear_list(sibling, row)
            elif self.present[self.plan[sibling + CELLS] + row]:
                self.clear(sibling, row)
            sibling = self.plan[sibling + SIBLING]
        if self.plan[column + COUNTS] >= 0:
            if self.plan[column + SIZE] == self.plan[column + CAPACITY]:
                return -1
            self.cells[self.plan[column + COUNTS] + row] += 1
            row = self.plan[column + SIZE]
            self.plan[column + SIZE] = row + 1
        self.present[self.plan[column + CELLS] + row] = 1
        return row

    def read_values(self, at: int, end: int, message: int, column: int, row: int) -> int:
        """Store one span, or each number in a range. Returns an outcome."""
        wire_type = self.plan[column + TAG] & TYPE_MASK
        action = self.plan[column + ACTION]
        while at < end or action == READ_SPAN:
            if action == READ_SPAN:
                after = end
                bits = at << SPAN_SHIFT | end - at
            else:
                after = payload_end(self.data, at, end, wire_type)
                if after < 0 or after > end:
                    return BROKEN
                bits = self.bits(at, after, wire_type)
            if action != READ_CLOSED_ENUM or self.is_member(column, bits):
                own_row = self.take_row(column, row)
                if own_row < 0:
                    return column
                self.cells[self.plan[column + CELLS] + own_row] = bits
            elif self.plan[message + ACTION] == READ_ENTRY:
                self.present[self.plan[message + CELLS] + row] = 0
            if after == end:
                break
            at = after
        return DONE

    def entry_column(self, at: int, end: int, column: int) -> int:
        """The child of a BY_KEY column for an entry. Returns BROKEN, or ROOT for an entry that none takes."""
        key = size = 0
        while at < end:
            head = self.head_at(at, end)
            after = self.end_of(at, end, head)
            if after < 0 or after > end:
                return BROKEN
            if head >> WIDTH_BITS == _KEY_TAG:
                key = varint_end(self.data, at + (head & WIDTH_MASK), end, MAX_VARINT_WIDTH)
                size = after - key
            elif head >> WIDTH_BITS != _VALUE_TAG:
                return ROOT
            at = after
        child = self.plan[column + FIRST]
        while child < self.plan[column + END]:
            first = self.plan[child + SET_FIRST]
            if self.plan[child + SET_END] - first == size and _same_bytes(self.data, key, self.keys, first, size):
                return child
            child += COLUMN
        self.plan[column + SIZE] += 1
        return ROOT

    def read_usual_fields(self, at: int, end: int, message: int, row: int) -> int:
        """Skip unwanted fields and store plain ones, while tags and lengths have one byte. Gives where that ends."""
        if not self.plan[message + DIRECT_SIZE] or self.plan[message + ACTION] == READ_ENTRY:
            return at
        direct = self.plan[message + DIRECT]
        while at + 1 < end:
            tag, byte = self.data[at], self.data[at + 1]
            if tag <= TYPE_MASK or tag >= CONTINUES:
                break
            start = at + 1
            if tag & TYPE_MASK == VARINT:
                after = varint_end(self.data, start, end, MAX_VARINT_WIDTH)
            elif tag & TYPE_MASK == LENGTH_DELIMITED and byte < CONTINUES:
                start, after = start + 1, start + 1 + byte
            elif tag & TYPE_MASK == FIXED32 or tag & TYPE_MASK == FIXED64:
                after = start + (4 if tag & TYPE_MASK == FIXED32 else 8)
            else:
                break
            if after < 0 or after > end:
                break
            column = self.plan[direct + (tag >> TYPE_BITS)]
            if column >= 0:
                if self.plan[column + PLAIN_TAG] != tag:
                    break
                cell = self.plan[column + CELLS] + row
                is_span = tag & TYPE_MASK == LENGTH_DELIMITED
                bits = start << SPAN_SHIFT | after - start
                self.cells[cell] = bits if is_span else self.bits(start, after, tag & TYPE_MASK)
                self.present[cell] = 1
            at = after
        return at

    def read_record(self, at: int, end: int, row: int) -> int:
        """Read one message, and those in it. Returns an outcome."""
        message = ROOT
        while True:
            at = self.read_usual_fields(at, end, message, row)
            if at >= end and message == ROOT:
                return DONE
            if at == end:
                at, end, row = (
                    self.plan[message + RESUME],
                    self.plan[message + OUTER_END],
                    self.plan[message + OUTER_ROW],
                )
                message = self.plan[message + OUTER]
                continue
            head = self.head_at(at, end)
            after = self.end_of(at, end, head)
            if after < 0 or after > end:
                return BROKEN
            column = self.child(message, head >> WIDTH_BITS)
            start = at + (head & WIDTH_MASK)
            at = stop = after
            if column < 0:
                if self.plan[message + ACTION] == READ_ENTRY:
                    self.present[self.plan[message + CELLS] + row] = 0
                continue
            if head >> WIDTH_BITS & TYPE_MASK == LENGTH_DELIMITED:
                start = varint_end(self.data, start, end, MAX_VARINT_WIDTH)
            elif head >> WIDTH_BITS & TYPE_MASK == START_GROUP:
                stop = _group_content_end(self.data, start, after)
                if stop < 0:
                    return BROKEN
            if self.plan[column + ACTION] < READ_MESSAGE:
                outcome = self.read_values(start, stop, message, column, row)
                if outcome != DONE:
                    return outcome
                continue
            if self.plan[column + ACTION] == BY_KEY:
                column = self.entry_column(start, stop, column)
                if column == BROKEN:
                    return BROKEN
                if column == ROOT:
                    continue
                if self.present[self.plan[column + CELLS] + row]:
                    self.clear(column, row)
            self.plan[column + OUTER], self.plan[column + OUTER_ROW] = message, row
            self.plan[column + RESUME], self.plan[column + OUTER_END] = after, end
            row = self.take_row(column, row)
            if row < 0:
                return column
            message, at, end = column, start, stop

    def holds(self, column: int, wire_type: int) -> bool:
        is_run = wire_type == LENGTH_DELIMITED and self.plan[column + PACKED_TAG] != 0
        return is_run or self.plan[column + TAG] & TYPE_MASK == wire_type


def read_rows(
    data: bytes, rows: Sequence[int], trailer_size: int, are_values: bool,
    plan: MutableSequence[int], keys: bytes, cells: MutableSequence[int], present: MutableSequence[int],
) -> tuple[int, int]:  # fmt: skip
    """Read a batch of messages, or of values for the root's only child. A broken one's row is left absent.

    Returns how many rows were read, and DONE or the list that is full.
    """
    walk = _Walk(data, plan, keys, cells, present)
    count = len(rows) // _ROW
    row = outcome = 0
    with cython.nogil:
        while row < count:
            at = rows[row * _ROW + _ROW_PAYLOAD]
            end = rows[row * _ROW + _ROW_END] - trailer_size
            present[plan[ROOT + CELLS] + row] = 1
            outcome = DONE
            if not are_values:
                outcome = walk.read_record(at, end, row)
            elif walk.holds(plan[ROOT + FIRST], rows[row * _ROW + _ROW_TAG] & TYPE_MASK):
                outcome = walk.read_values(at, end, ROOT, plan[ROOT + FIRST], row)
            if outcome > DONE:
                break
            if outcome == BROKEN:
                walk.clear(ROOT, row)
            row += 1
    return row, max(outcome, DONE)


def drop_replaced(
    data: bytes, keys: Sequence[int], are_spans: bool,
    counts: Sequence[int], present: MutableSequence[int], slots: MutableSequence[int],
) -> None:  # fmt: skip
    """Mark as absent each entry of a map whose key comes again in the same row.

    `slots` is a hash table of -1, whose size is a power of two above every count. It is never emptied: an entry of an
    earlier row counts as a free slot.
    """
    mask = len(slots) - 1
    first = entry = 0
    with cython.nogil:
        for row in range(len(counts)):
            first = entry
            while entry < first + counts[row]:
                if present[entry]:
                    slot = _hash(data, keys[entry], are_spans) & mask
                    while slots[slot] >= first and not _same_key(data, keys[entry], keys[slots[slot]], are_spans):
                        slot = (slot + 1) & mask
                    if slots[slot] >= first:
                        present[slots[slot]] = 0
                    slots[slot] = entry
                entry += 1


def _hash(data: bytes, key: int, is_span: bool) -> int:
    value = 0
    for at in range(_size_of(key) if is_span else 8):
        byte = data[(key >> SPAN_SHIFT) + at] if is_span else key >> 8 * at & 0xFF
        value = (value ^ byte) * 16777619 & 0x7FFFFFFF
    return value ^ value >> 15


def _same_key(data: bytes, key: int, other: int, is_span: bool) -> bool:
    if not is_span:
        return key == other
    size = _size_of(key)
    return size == _size_of(other) and _same_bytes(data, key >> SPAN_SHIFT, data, other >> SPAN_SHIFT, size)


def join_spans(data: bytes, spans: Sequence[int], joined: bytearray) -> None:
    """Copy the bytes of each span, one after another."""
    used = 0
    with cython.nogil:
        for row in range(len(spans)):
            start = spans[row] >> SPAN_SHIFT
            size = _size_of(spans[row])
            used = copy_range(data, start, start + size, joined, used)
