# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: cdivision=True, show_performance_hints=False
"""The kernel that prints JSON, as `writer.py` does.

A field's name comes with its quotes and colon. Its second name, if it has one, is what to write where it is unset.
"""

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.notation.printer_kernel import (
        AS_DURATION,
        AS_FIELD,
        AS_HEX,
        AS_NULL,
        AS_NUMBER,
        AS_TIMESTAMP,
        AS_VALUE,
        ENTRY,
        ENTRY_END,
        ENTRY_FIELD,
        ENTRY_START,
        FINITE,
        INFINITE,
        QUIET_NAN,
        Printer,
    )
    from protoloupe.schema.flat_layout import (
        FIELD_CHILD,
        FIELD_FLAGS,
        FIELD_KIND,
        FIELD_ROW,
        IS_MAP,
        IS_REPEATED,
        KIND_BOOL,
        KIND_BYTES,
        KIND_DOUBLE,
        KIND_ENUM,
        KIND_FIXED32,
        KIND_FLOAT,
        KIND_GROUP,
        KIND_INT32,
        KIND_MESSAGE,
        KIND_SFIXED32,
        KIND_SINT32,
        KIND_STRING,
        KIND_UINT32,
        TYPE_END,
        TYPE_FIRST,
    )
    from protoloupe.wire.primitives import WIDTH_BITS, WIDTH_MASK

BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class JsonPrinter(Printer):
    """The printer of ProtoJSON."""

    def root(self, type_row: int, start: int, end: int, indent: int) -> bool:
        is_done = self._message(type_row, start, end, 0)
        self._put_margin(0)
        return is_done

    def record(self, type_row: int, start: int, end: int, indent: int, index: int) -> bool:
        is_done = self._message(type_row, start, end, 0)
        self.put(ord("\n"))
        return is_done

    def _put_margin(self, indent: int) -> None:
        if not self.is_one_line:
            self.put(ord("\n"))
            self.put_indent(indent)

    def _put_lead(self, indent: int, index: int) -> None:
        if index:
            self.put_word(b", " if self.is_one_line else b",")
        self._put_margin(indent)

    def _message(self, type_row: int, start: int, end: int, indent: int) -> bool:
        role, bottom = self.roles[type_row], self.top
        if role in (AS_TIMESTAMP, AS_DURATION):
            self.put(ord('"'))
            is_done = self.put_time(type_row, start, end)
            self.put(ord('"'))
            return is_done
        if indent > self.indent_limit or not self.collect(type_row, start, end):
            return False
        self.sort(bottom, False)
        if role == AS_FIELD:
            is_done = self._field(self.table[type_row + TYPE_FIRST], bottom, self.top, indent)
        elif role == AS_VALUE:
            is_done = self._any_value(bottom, indent)
        else:
            is_done = self._members(type_row, bottom, indent)
        self.top = bottom
        return is_done

    def _members(self, type_row: int, first: int, indent: int) -> bool:
        self.put(ord("{"))
        top, count, unset = self.top, 0, self.table[type_row + TYPE_FIRST]
        while first < top:
            field, last = self.entries[first + ENTRY_FIELD], self.field_after(first, top)
            is_list = self.table[field + FIELD_FLAGS] & IS_REPEATED != 0
            if self.has_elements(first, last) if is_list else not self.is_unset(last - ENTRY):
                count = self._put_defaults(unset, field, indent + 1, count)
                self._put_lead(indent + 1, count)
                self.put_name(field)
                if not self._field(field, first, last, indent + 1):
                    return False
                count, unset = count + 1, field + FIELD_ROW
            first = last
        if self._put_defaults(unset, self.table[type_row + TYPE_END], indent + 1, count):
            self._put_margin(indent)
        self.put(ord("}"))
        return True

    def _put_defaults(self, field: int, end: int, indent: int, count: int) -> int:
        while field < end:
            if self.bounds[field + 2] > self.bounds[field + 1]:
                self._put_lead(indent, count)
                self.put_name(field)
                self.put_name(field + 1)
                count += 1
            field += FIELD_ROW
        return count

    def _field(self, field: int, first: int, last: int, indent: int) -> bool:
        flags = self.table[field + FIELD_FLAGS]
        if not flags & IS_REPEATED:
            if first == last:
                return self.value(field, 0, 0, indent)
            start, end = self.entries[last - ENTRY + ENTRY_START], self.entries[last - ENTRY + ENTRY_END]
            return not self.is_split(first, last) and self.value(field, start, end, indent)
        self.put_word(b"{" if flags & IS_MAP else b"[")
        opened = self.used
        if not self.all_elements(field, first, last, indent + 1):
            return False
        if self.used > opened:
            self._put_margin(indent)
        self.put_word(b"}" if flags & IS_MAP else b"]")
        return True

    def _any_value(self, entry: int, indent: int) -> bool:
        """A `google.protobuf.Value`, which holds one member of a oneof at most."""
        if entry < self.top:
            field = self.entries[entry + ENTRY_FIELD]
            kind = self.table[field + FIELD_KIND]
            start, end = self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END]
            if kind == KIND_DOUBLE and self.float_class(self.bits(field, start, end), 8) != FINITE:
                return False
            if kind != KIND_ENUM:
                return self.value(field, start, end, indent)
            if self.data[start]:
                return False
        self.put_word(b"null")
        return True

    def element(self, field: int, start: int, end: int, indent: int, index: int) -> bool:
        self._put_lead(indent, index)
        return self.value(field, start, end, indent)

    def pairs(self, field: int, first: int, last: int, indent: int) -> bool:
        key = self.top
        if not self.push_keys(field, first, last):
            return False
        entry = first
        while entry < last:
            self.top = key
            self.push_pair(field, self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END])
            self._put_lead(indent, entry - first)
            key_field = self.entries[key + ENTRY_FIELD]
            start, end = self.entries[key + ENTRY_START], self.entries[key + ENTRY_END]
            self.put(ord('"'))
            if self.table[key_field + FIELD_KIND] == KIND_STRING:
                self._put_string(start, end)
            else:
                self.put_integer(key_field, start, end)
            self.put_word(b'": ')
            if not self._field(key_field + FIELD_ROW, key + ENTRY, key + 2 * ENTRY, indent):
                return False
            entry += ENTRY
        self.top = key
        return True

    def value(self, field: int, start: int, end: int, indent: int) -> bool:
        kind = self.table[field + FIELD_KIND]
        if kind in (KIND_MESSAGE, KIND_GROUP):
            return self._message(self.table[field + FIELD_CHILD], start, end, indent)
        if kind in (KIND_FLOAT, KIND_DOUBLE):
            return self._put_real(self.bits(field, start, end), 4 if kind == KIND_FLOAT else 8)
        if kind == KIND_ENUM:
            self._put_enum(field, start, end)
            return True
        is_short = kind in (KIND_BOOL, KIND_INT32, KIND_UINT32, KIND_SINT32, KIND_FIXED32, KIND_SFIXED32)
        if is_short or self.roles[field] == AS_NUMBER:
            self.put_integer(field, start, end)
            return True
        self.put(ord('"'))
        if kind == KIND_STRING:
            if not self._put_string(start, end):
                return False
        elif kind != KIND_BYTES:
            self.put_integer(field, start, end)
        elif self.roles[field] == AS_HEX:
            for at in range(start, end):
                self.put_hex(self.data[at], 2)
        else:
            self._put_base64(start, end)
        self.put(ord('"'))
        return True

    def _put_enum(self, field: int, start: int, end: int) -> None:
        row = self.enum_value(field, start, end)
        if row >= 0 and self.roles[row] == AS_NULL and (start == end or self.data[start] == 0):
            self.put_word(b"null")
        elif row >= 0 and self.roles[field] != AS_NUMBER:
            self.put(ord('"'))
            self.put_name(row)
            self.put(ord('"'))
        else:
            self.put_integer(field, start, end)

    def _put_real(self, bits: int, width: int) -> bool:
        sort, is_negative = self.float_class(bits, width), bits >> 8 * width - 1 != 0
        if sort == INFINITE:
            self.put_word(b'"-Infinity"' if is_negative else b'"Infinity"')
        elif sort != FINITE:
            self.put_word(b'"NaN"')
            return sort == QUIET_NAN and not is_negative
        elif width == 4 and self.float_class(bits + 1, width) == INFINITE:  # the largest is spelled as a double
            self.put_word(b"-3.4028234663852886e+38" if is_negative else b"3.4028234663852886e+38")
        else:
            self.put_float(bits, width)
        return True

    def _put_string(self, at: int, end: int) -> bool:
        while (at := self.put_plain(at, end)) < end:
            character = self.character_at(at, end)
            if character < 0:
                return False
            code, after = character >> WIDTH_BITS, at + (character & WIDTH_MASK)
            if code == ord("\b") or code == ord("\f"):
                self.put_word(b"\\b" if code == ord("\b") else b"\\f")
            elif not self.put_short_escape(code):
                if code < ord(" "):
                    self.put_word(b"\\u")
                    self.put_hex(code, 4)
                else:
                    self.put_data(at, after)
            at = after
        return True

    def _put_base64(self, at: int, end: int) -> None:
        used = self.claim((end - at + 2) // 3 * 4)
        while at < end:
            bits = 0
            for place in range(3):
                bits = bits << 8 | (self.data[at + place] if at + place < end else 0)
            for place in range(4):
                self.out[used + place] = BASE64[bits >> 18 - 6 * place & 63]
            at += 3
            used += 4
        for place in range(at - end):
            self.out[used - 1 - place] = ord("=")
