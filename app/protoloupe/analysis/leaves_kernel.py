# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The kernel that takes a plain record apart into its scalar values, each with its path. See `leaves.py`.

It grows a tree of paths as it reads, so it keeps the GIL: give it a small batch at a time.
"""

from array import array
from collections.abc import Callable
from typing import Any

from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.field_path import Step

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.wire.primitives import (
        LENGTH_DELIMITED,
        MAX_VARINT_WIDTH,
        TYPE_MASK,
        WIDTH_BITS,
        WIDTH_MASK,
        field_end,
        payload_end,
        read_head,
        varint_end,
        varint_value,
    )

    # What stands at a path. A record that has something at a refused path is not plain.
    REFUSED, SCALAR, SCALARS, MESSAGE, MESSAGES, MAP = range(6)
    # A cell is a scalar field, with a range of spans: one for each value, and none for a default that is left out.
    CELL_SLOT, CELL_FIRST, CELL_END, CELL = range(4)
    SPAN_START, SPAN_END, SPAN = range(3)
    MAX_CELLS, MAX_SPANS, MAX_DEPTH = 1 << 11, 1 << 18, 40
    SMALL_KEYS = 1 << 7  # tags of one byte, and the first indexes
    MAX_SMALL_WIDTH = 4  # of a varint that reads the same in every signed and unsigned type


class Slot:
    """One path within a record."""

    def __init__(self, index: int, parent: "Slot | None", step: Step | None, field: FieldInfo | None) -> None:
        self.index = index  # among all slots
        self.parent, self.step, self.field = parent, step, field
        self.shape = REFUSED
        self.children: dict[int | bytes, Slot] = {}  # by tag, by index, or by a key's payload
        self.defaults: list[Slot] = []  # the fields of a message that count as zero where they are left out
        self.tag = field.tag if field else 0
        self.closed_values = field.closed_values if field else None
        self.oneof_bit = self.key_tag = self.value_tag = 0
        self.is_wanted = True  # by `LeafReader.leaves`
        self.note: Any = None  # for whoever reads the leaves
        self._small: list[Slot | None] = []  # `children` again, by small numbers, which need no hashing
        self._seen_in = 0  # the last message that had it


class LeafReader:
    """A reader of one record at a time. `grow` gives the slot under a parent for a key that its `children` lack."""

    def __init__(self, grow: Callable[[Slot, Any], Slot]) -> None:
        self.slots: list[Slot] = []  # the first is the record itself
        self.cells = array("q", bytes(8 * CELL * MAX_CELLS))
        self.spans = array("q", bytes(8 * SPAN * MAX_CELLS))
        self.cells_end = self._spans_end = self._messages = 0
        self.source = b""
        self._grow = grow

    def read(self, source: bytes, start: int, end: int) -> bool:
        """Fill the cells, in wire order. False if the record is not plain."""
        if source is not self.source or not self._messages:
            self.source = self.data = source
        self.cells_end = self._spans_end = 0
        return self._message(self.slots[0], start, end, 0)

    def leaves(self) -> list[tuple[Slot, int, bytes]]:
        """The wanted values on the wire of the record just read: a slot, an index in its list, and a payload."""
        found = []
        cell = 0
        while cell < self.cells_end:
            slot = self.slots[self.cells[cell + CELL_SLOT]]
            span = first = self.cells[cell + CELL_FIRST]
            while slot.is_wanted and span < self.cells[cell + CELL_END]:
                found.append((slot, (span - first) // SPAN, self.payload(span)))
                span += SPAN
            cell += CELL
        return found

    def payload(self, span: int) -> bytes:
        return self.source[self.spans[span + SPAN_START] : self.spans[span + SPAN_END]]

    def _child(self, parent: Slot, key: Any) -> Slot:
        child = parent.children.get(key)
        if child is None:
            child = parent.children[key] = self._grow(parent, key)
        return child

    def _numbered(self, parent: Slot, key: int) -> Slot:
        if key >= SMALL_KEYS:
            return self._child(parent, key)
        while key >= len(parent._small):
            parent._small.append(None)
        child = parent._small[key]
        if child is None:
            child = parent._small[key] = self._child(parent, key)
        return child

    def _message(self, slot: Slot, at: int, end: int, depth: int) -> bool:
        if slot.shape != MESSAGE or depth > MAX_DEPTH:
            return False
        self._messages += 1
        message, oneofs, count, last = self._messages, 0, 0, -1
        while at < end:
            head = read_head(self.data, at, end)
            after = field_end(self.data, at, end, head)
            if after < 0 or after > end:
                return False
            child = self._numbered(slot, head >> WIDTH_BITS)
            if child.index != last or child.shape == SCALAR or child.shape == MESSAGE:
                if child._seen_in == message or oneofs & child.oneof_bit:
                    return False
                child._seen_in, last, count = message, child.index, 0
                oneofs |= child.oneof_bit
            if not self._field(child, _payload_start(self.data, at, after, head), after, head, count, message, depth):
                return False
            at = after
            count += 1
        for child in slot.defaults:  # noqa: SIM110 - a compiled method cannot hold a generator
            if child._seen_in != message and not self._add_cell(child):
                return False
        return True

    def _field(self, slot: Slot, at: int, end: int, head: int, count: int, message: int, depth: int) -> bool:
        """One occurrence's payload, which follows `count` others of its field."""
        if slot.shape == MESSAGES:
            return self._message(self._numbered(slot, count), at, end, depth + 1)
        if slot.shape == MAP:
            return self._entry(slot, at, end, message, depth)
        if slot.shape != SCALAR and slot.shape != SCALARS:
            return self._message(slot, at, end, depth + 1)
        if count == 0 and not self._add_cell(slot):
            return False
        if head >> WIDTH_BITS == slot.tag:
            return self._add_span(slot, at, end)
        while at < end:
            after = payload_end(self.data, at, end, slot.tag & TYPE_MASK)
            if after < 0 or after > end or not self._add_span(slot, at, after):
                return False
            if after == end:
                return True
            at = after
        return False  # an empty run

    def _entry(self, slot: Slot, at: int, end: int, message: int, depth: int) -> bool:
        head = read_head(self.data, at, end) if at < end else -1
        middle = field_end(self.data, at, end, head)
        if head >> WIDTH_BITS != slot.key_tag or middle < 0 or middle >= end:
            return False
        value = self._child(slot, self.source[_payload_start(self.data, at, middle, head) : middle])
        head = read_head(self.data, middle, end)
        if head >> WIDTH_BITS != slot.value_tag or field_end(self.data, middle, end, head) != end:
            return False
        if value._seen_in == message:
            return False
        value._seen_in = message
        return self._field(value, _payload_start(self.data, middle, end, head), end, head, 0, message, depth)

    def _add_cell(self, slot: Slot) -> bool:
        cell = self.cells_end
        if cell == CELL * MAX_CELLS:
            return False
        self.cells[cell + CELL_SLOT] = slot.index
        self.cells[cell + CELL_FIRST] = self.cells[cell + CELL_END] = self._spans_end
        self.cells_end += CELL
        return True

    def _add_span(self, slot: Slot, at: int, end: int) -> bool:
        if slot.closed_values is not None and not self._is_admitted(slot, at, end):
            return False
        span = self._spans_end
        if span == len(self.spans):
            if span == SPAN * MAX_SPANS:
                return False
            self.spans = array("q", bytes(self.spans) * 2)
        self.spans[span + SPAN_START] = at
        self.spans[span + SPAN_END] = end
        self.cells[self.cells_end - CELL + CELL_END] = self._spans_end = span + SPAN
        return True

    def _is_admitted(self, slot: Slot, at: int, end: int) -> bool:
        assert slot.field is not None
        assert slot.closed_values is not None
        if end - at <= MAX_SMALL_WIDTH:
            return varint_value(self.data, at, end) in slot.closed_values
        return slot.field.admits(self.source[at:end])


def _payload_start(data: bytes, at: int, end: int, head: int) -> int:
    at += head & WIDTH_MASK
    return varint_end(data, at, end, MAX_VARINT_WIDTH) if head >> WIDTH_BITS & TYPE_MASK == LENGTH_DELIMITED else at
