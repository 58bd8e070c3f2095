# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: cdivision=True, show_performance_hints=False
"""The kernel that prints the lines of `show`, as `lines.py` does.

A field has three names: its label, the end of a value's line, and the end of its list's line. A type's name is the end
of a record's line. The summary of bytes or of a long string is left to Python: a gap says where it belongs.
"""

from array import array

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.notation.printer_kernel import (
        AS_DURATION,
        AS_TIMESTAMP,
        DECLINED,
        ENTRY,
        ENTRY_END,
        ENTRY_FIELD,
        ENTRY_ORDER,
        ENTRY_START,
        Printer,
    )
    from protoloupe.schema.flat_layout import (
        FIELD_CHILD,
        FIELD_FLAGS,
        FIELD_KIND,
        FIELD_PACKED_TAG,
        IS_MAP,
        IS_REPEATED,
        KIND_BYTES,
        KIND_DOUBLE,
        KIND_ENUM,
        KIND_FLOAT,
        KIND_GROUP,
        KIND_MESSAGE,
        KIND_STRING,
    )
    from protoloupe.wire.primitives import WIDTH_BITS, WIDTH_MASK

    GAP_AT, GAP_FIELD, GAP_START, GAP_END, GAP = range(5)
    WHOLE_STRINGS_BELOW = 4096  # bytes, with the tag and length
    SURELY_WHOLE_BELOW = 4000  # without them


class OutlinePrinter(Printer):
    """The printer of the tree's rows, a line for each. Rows are open if their indent is less than `closed_indent`."""

    def start(self, closed_indent: int) -> None:
        self.closed_indent = closed_indent
        self.gaps = array("q", bytes(8 * GAP * 16))
        self.gaps_used = 0

    def take_gaps(self) -> list[tuple[int, int, int, int]]:
        """For what `take` gives next: each gap's place in the text, its field's row, and its payload's range."""
        gaps = [
            (self.gaps[at + GAP_AT], self.gaps[at + GAP_FIELD], self.gaps[at + GAP_START], self.gaps[at + GAP_END])
            for at in range(0, self.gaps_used, GAP)
        ]
        self.gaps_used = 0
        return gaps

    def _keep(self, is_done: bool, used: int) -> bool:
        while not is_done and self.gaps_used and self.gaps[self.gaps_used - GAP + GAP_AT] > used:
            self.gaps_used -= GAP
        return Printer._keep(self, is_done, used)

    def _grow_gaps(self) -> None:
        self.gaps = array("q", bytes(self.gaps) * 2)

    def _leave_gap(self, field: int, start: int, end: int) -> None:
        at = self.gaps_used
        if at + GAP > len(self.gaps):
            self._grow_gaps()
        self.gaps[at + GAP_AT] = self.used
        self.gaps[at + GAP_FIELD] = field
        self.gaps[at + GAP_START] = start
        self.gaps[at + GAP_END] = end
        self.gaps_used += GAP

    def root(self, type_row: int, start: int, end: int, indent: int) -> bool:
        """The rows of a message, in the order in which their fields first appear."""
        bottom = self.top
        if indent > self.indent_limit or not self.collect(type_row, start, end):
            return False
        self.sort(bottom, False)
        first, top = bottom, self.top
        while first < top:
            last = self.field_after(first, top)
            entry = first
            while entry < last:
                self.entries[entry + ENTRY_ORDER] = self.entries[first + ENTRY_START]
                entry += ENTRY
            first = last
        self.sort(bottom, False)
        first = bottom
        while first < top:
            last = self.field_after(first, top)
            if not self._row(self.entries[first + ENTRY_FIELD], first, last, indent):
                return False
            first = last
        self.top = bottom
        return True

    def _row(self, field: int, first: int, last: int, indent: int) -> bool:
        self.put_indent(indent)
        self.put_name(field)
        if not self.table[field + FIELD_FLAGS] & IS_REPEATED:
            start, end = self.entries[first + ENTRY_START], self.entries[first + ENTRY_END]
            return last == first + ENTRY and self.value(field, start, end, indent)
        count = (last - first) // ENTRY
        if self.table[field + FIELD_PACKED_TAG]:
            count = 0
            entry = first
            while entry < last:
                count += self.count_numbers(field, self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END])
                entry += ENTRY
        self.put_word(b": ")
        self._put_count(count)
        self.put_word(b" item" if count == 1 else b" items")
        self.put_name(field + 2)
        return indent < self.closed_indent and self.all_elements(field, first, last, indent + 1)

    def _put_count(self, count: int) -> None:
        if count < 1000:
            self.put_unsigned(count)
        else:
            self._put_count(count // 1000)
            self.put(ord(","))
            self.put_digits(count, 3)

    def _put_index(self, indent: int, index: int) -> None:
        self.put_indent(indent)
        self.put(ord("["))
        self.put_unsigned(index)
        self.put(ord("]"))

    def record(self, type_row: int, start: int, end: int, indent: int, index: int) -> bool:
        self._put_index(indent, index)
        return self._message(type_row, start, end, indent)

    def element(self, field: int, start: int, end: int, indent: int, index: int) -> bool:
        if self.table[field + FIELD_FLAGS] & IS_MAP:
            return self._pair(field, start, end, indent)
        self._put_index(indent, index)
        return self.value(field, start, end, indent)

    def pairs(self, field: int, first: int, last: int, indent: int) -> bool:
        keys = self.top
        if not self.push_keys(field, first, last):
            return False
        self.top = keys
        entry = first
        while entry < last:
            if not self._pair(field, self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END], indent):
                return False
            entry += ENTRY
        return True

    def _pair(self, field: int, start: int, end: int, indent: int) -> bool:
        key = self.top
        if not self.push_pair(field, start, end):
            return False
        self.top = key
        key_field, value_field = self.entries[key + ENTRY_FIELD], self.entries[key + ENTRY + ENTRY_FIELD]
        key_start, key_end = self.entries[key + ENTRY_START], self.entries[key + ENTRY_END]
        value_start, value_end = self.entries[key + ENTRY + ENTRY_START], self.entries[key + ENTRY + ENTRY_END]
        is_long = self.table[value_field + FIELD_KIND] == KIND_STRING and end - start >= SURELY_WHOLE_BELOW
        if is_long or (value_end == start and self.holds_message(value_field)):  # or it is absent
            return False
        self.put_indent(indent)
        self.put(ord("["))
        used = self.used
        if self.table[key_field + FIELD_KIND] != KIND_STRING:
            self.put_integer(key_field, key_start, key_end)
        else:
            self._put_quoted(key_start, key_end)
            if self.used - used != key_end - key_start + 2:  # more than quotes: a key has other escapes
                return False
        self.put(ord("]"))
        return self.value(value_field, value_start, value_end, indent)

    def _message(self, type_row: int, start: int, end: int, indent: int) -> bool:
        if self.roles[type_row] in (AS_TIMESTAMP, AS_DURATION):
            self.put_word(b": ")
            if not self.put_time(type_row, start, end):
                return False
        elif start == end:
            self.put_word(b": empty")
        self.put_name(type_row)
        return (start == end or indent < self.closed_indent) and self.root(type_row, start, end, indent + 1)

    def value(self, field: int, start: int, end: int, indent: int) -> bool:
        """All that follows the label."""
        kind = self.table[field + FIELD_KIND]
        if kind in (KIND_MESSAGE, KIND_GROUP):
            return self._message(self.table[field + FIELD_CHILD], start, end, indent)
        self.put_word(b": ")
        if kind == KIND_BYTES or (kind == KIND_STRING and end - start >= WHOLE_STRINGS_BELOW):
            self._leave_gap(field, start, end)
        elif kind == KIND_STRING:
            if end - start >= SURELY_WHOLE_BELOW:
                return False
            self._put_quoted(start, end)
        elif kind in (KIND_FLOAT, KIND_DOUBLE):
            self.put_float(self.bits(field, start, end), 4 if kind == KIND_FLOAT else 8)
        elif kind == KIND_ENUM and (row := self.enum_value(field, start, end)) >= 0:
            self.put_name(row)
        else:
            self.put_integer(field, start, end)
        self.put_name(field + 1)
        return self.roles[field] != DECLINED

    def _put_quoted(self, at: int, end: int) -> None:
        self.put(ord('"'))
        while (at := self.put_plain(at, end)) < end:
            character = self.character_at(at, end)
            code, after = character >> WIDTH_BITS, at + (1 if character < 0 else character & WIDTH_MASK)
            if not self.put_short_escape(code):
                if code < ord(" ") or code == 0x7F:
                    self.put_word(b"\\x")
                    self.put_hex(self.data[at], 2)
                elif _is_unprintable(code):
                    self.put_word(b"\\u")
                    self.put_hex(code, 4)
                else:
                    self.put_data(at, after)
            at = after
        self.put(ord('"'))


def _is_unprintable(code: int) -> bool:
    """Beyond ASCII, as in `scalar_text.printable`."""
    is_mark = code in (0x061C, 0x200E, 0x200F)
    return is_mark or 0x80 <= code <= 0x9F or 0x2028 <= code <= 0x202E or 0x2066 <= code <= 0x2069
