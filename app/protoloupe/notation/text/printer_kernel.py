# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: cdivision=True, show_performance_hints=False
"""The kernel that prints text format, as `writer.py` does. A field's name comes with its colon or its blank."""

from protoloupe.notation.text.scalars import BYTE_ESCAPES

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.notation.printer_kernel import (
        ENTRY,
        ENTRY_END,
        ENTRY_FIELD,
        ENTRY_START,
        OTHER_NAN,
        QUIET_NAN,
        Printer,
    )
    from protoloupe.schema.flat_layout import (
        FIELD_CHILD,
        FIELD_FLAGS,
        FIELD_KIND,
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

    ESCAPE_SIZE = 4

ESCAPES = b"".join([text.encode().ljust(ESCAPE_SIZE) + bytes([len(text)]) for text in BYTE_ESCAPES])


class TextPrinter(Printer):
    """The printer of text format."""

    def root(self, type_row: int, start: int, end: int, indent: int) -> bool:
        self.opening = self.used
        is_done = self._members(type_row, start, end, 0)
        if self.used > self.opening and not self.is_one_line:
            self.put(ord("\n"))
        self.opening = -1
        return is_done

    def record(self, type_row: int, start: int, end: int, indent: int, index: int) -> bool:
        self.put_word(b"# [")
        self.put_unsigned(index)
        self.put_word(b"]\n")
        return self.root(type_row, start, end, 0)

    def _begin(self, indent: int) -> int:
        self.opening = -1  # where a document starts, and so has no margin
        return Printer._begin(self, indent)

    def _put_margin(self, indent: int) -> None:
        if self.used == self.opening:
            return
        if self.is_one_line:
            self.put(ord(" "))
        else:
            self.put(ord("\n"))
            self.put_indent(indent)

    def _members(self, type_row: int, start: int, end: int, indent: int) -> bool:
        bottom = self.top
        if indent > self.indent_limit or not self.collect(type_row, start, end):
            return False
        self.sort(bottom, False)
        first, top = bottom, self.top
        while first < top:
            field, last = self.entries[first + ENTRY_FIELD], self.field_after(first, top)
            if self.table[field + FIELD_FLAGS] & IS_REPEATED:
                if not self.all_elements(field, first, last, indent):
                    return False
            elif self.is_split(first, last) or not (self.is_unset(last - ENTRY) or self._member(last - ENTRY, indent)):
                return False
            first = last
        self.top = bottom
        return True

    def _member(self, entry: int, indent: int) -> bool:
        start, end = self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END]
        return self.element(self.entries[entry + ENTRY_FIELD], start, end, indent, 0)

    def element(self, field: int, start: int, end: int, indent: int, index: int) -> bool:
        self._put_margin(indent)
        self.put_name(field)
        return self.value(field, start, end, indent)

    def pairs(self, field: int, first: int, last: int, indent: int) -> bool:
        keys = self.top
        if not self.push_keys(field, first, last):
            return False
        pair = self.top
        key = keys
        while key < pair:
            entry = self.entries[key + ENTRY_FIELD]
            self.push_pair(field, self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END])
            self._put_margin(indent)
            self.put_name(field)
            self.put(ord("{"))
            if not self._member(pair, indent + 1) or not self._member(pair + ENTRY, indent + 1):
                return False
            self._put_margin(indent)
            self.put(ord("}"))
            self.top = pair
            key += ENTRY
        self.top = keys
        return True

    def value(self, field: int, start: int, end: int, indent: int) -> bool:
        kind = self.table[field + FIELD_KIND]
        if kind in (KIND_MESSAGE, KIND_GROUP):
            self.put(ord("{"))
            if not self._members(self.table[field + FIELD_CHILD], start, end, indent + 1):
                return False
            self._put_margin(indent)
            self.put(ord("}"))
        elif kind in (KIND_STRING, KIND_BYTES):
            self.put(ord('"'))
            if kind == KIND_STRING:
                self._put_string(start, end)
            else:
                self._put_bytes(start, end)
            self.put(ord('"'))
        elif kind in (KIND_FLOAT, KIND_DOUBLE):
            bits, width = self.bits(field, start, end), 4 if kind == KIND_FLOAT else 8
            sort = self.float_class(bits, width)
            if sort == QUIET_NAN and bits >> 8 * width - 1:
                self.put(ord("-"))
            self.put_float(bits, width)
            return sort != OTHER_NAN
        elif kind == KIND_ENUM and (row := self.enum_value(field, start, end)) >= 0:
            self.put_name(row)
        else:
            self.put_integer(field, start, end)
        return True

    def _put_string(self, at: int, end: int) -> None:
        while (at := self.put_plain(at, end)) < end:
            character = self.character_at(at, end)
            code, after = character >> WIDTH_BITS, at + (1 if character < 0 else character & WIDTH_MASK)
            if code <= 0x9F or 0x202A <= code <= 0x202E or 0x2066 <= code <= 0x2069:
                self._put_bytes(at, after)
            else:
                self.put_data(at, after)
            at = after

    def _put_bytes(self, start: int, end: int) -> None:
        """Each byte's four places are copied whole from a table, and only those that it uses are kept."""
        used = self.claim(ESCAPE_SIZE * (end - start))
        for at in range(start, end):
            escape = (ESCAPE_SIZE + 1) * self.data[at]
            for place in range(ESCAPE_SIZE):
                self.out[used + place] = ESCAPES[escape + place]
            used += ESCAPES[escape + ESCAPE_SIZE]
        self.used = used
