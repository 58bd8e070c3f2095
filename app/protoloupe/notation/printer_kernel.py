# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: cdivision=True, show_performance_hints=False
"""The base of the kernels that print messages of a known type: as text format, as JSON, or as the lines of `show`.

A printer takes the usual cases and declines the rest: unknown fields, damage, split messages, rivals in a oneof, keys
given twice, deep nesting, and whatever would be lost. A method that declines gives False or -1. The `print_` methods
then take back what was written for that message or element, and the caller writes it in Python.
"""

from array import array

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.schema.flat_layout import (
        FIELD_CHILD,
        FIELD_FLAGS,
        FIELD_KIND,
        FIELD_ONEOF,
        FIELD_PACKED_TAG,
        FIELD_ROW,
        FIELD_TAG,
        HAS_PRESENCE,
        IS_CLOSED_ENUM,
        IS_MAP,
        IS_REPEATED,
        KIND_BOOL,
        KIND_ENUM,
        KIND_FIXED64,
        KIND_GROUP,
        KIND_INT32,
        KIND_MESSAGE,
        KIND_SFIXED32,
        KIND_SINT32,
        KIND_SINT64,
        KIND_STRING,
        KIND_UINT32,
        KIND_UINT64,
        TYPE_FIRST,
        find_enum_value,
        find_field,
    )
    from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD
    from protoloupe.wire.primitives import (
        CONTINUES,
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
    from protoloupe.wire.text_kernel import DOUBLE_FRACTION, FLOAT_FRACTION, TextBuffer

    # A printer keeps a stack of entries: one for each field of the messages that are open, with its payload.
    ENTRY_ORDER, ENTRY_FIELD, ENTRY_START, ENTRY_END, ENTRY = range(5)

    # What is special about a row of the table. A type that is AS_FIELD is written as the value of its one field.
    ORDINARY, DECLINED, AS_TIMESTAMP, AS_DURATION, AS_FIELD, AS_VALUE, AS_HEX, AS_NUMBER, AS_NULL = range(9)

    FINITE, INFINITE, QUIET_NAN, OTHER_NAN = range(4)
    MAX_LEVELS = 64
    SECONDS_A_DAY = 86400
    DAYS_BEFORE_1970 = 719162  # from the year 1
    DAYS_BEFORE_10000 = 3652059
    DAYS_IN_10000_YEARS = 3652500
    NANOS_A_SECOND = 1000000000


class Printer(TextBuffer):
    """A printer of the types in one `FlatTypes` table. `roles` and `bounds` have a place for each of its rows."""

    def __init__(self, table: "array[int]", roles: "array[int]", names: bytes, bounds: "array[int]") -> None:
        TextBuffer.__init__(self)
        self.table, self.roles, self.names, self.bounds = table, roles, names, bounds
        self.entries = array("q", bytes(8 * ENTRY * 64))
        self.top = 0
        self.indent_limit = 0
        self.is_one_line = False

    def print_root(self, type_row: int, indent: int) -> bool:
        """The data as a whole document."""
        used = self._begin(indent)
        with cython.nogil:
            is_done = self.root(type_row, 0, len(self.data), indent)
        return self._keep(is_done, used)

    def print_value(self, field: int, indent: int) -> bool:
        """The data as the payload of one value."""
        used = self._begin(indent)
        with cython.nogil:
            is_done = self.value(field, 0, len(self.data), indent)
        return self._keep(is_done, used)

    def print_elements(self, field: int, indent: int, index: int) -> int:
        """The data as the payload of one element, or as a packed run. Gives the next index."""
        used = self._begin(indent)
        with cython.nogil:
            index = self.elements(field, 0, len(self.data), indent, index)
        self._keep(index >= 0, used)
        return index

    def print_list(self, field: int, at: int, indent: int, index: int) -> tuple[int, int]:
        """A list's elements, among other sound fields. Gives the offset and the index at which it stopped."""
        self._begin(indent)
        end = len(self.data)
        with cython.nogil:
            while at < end:
                used = self.used
                self.top = 0
                after = self._push_field(at, end)
                if after < 0:
                    break
                if self._takes(field, self.entries[ENTRY_FIELD]):
                    following = self.elements(field, self.entries[ENTRY_START], self.entries[ENTRY_END], indent, index)
                    if not self._keep(following >= 0, used):
                        break
                    index = following
                at = after
        return at, index

    def print_map(self, field: int, indent: int) -> bool:
        """A map's entries, among other sound fields."""
        used = self._begin(indent)
        at, end = 0, len(self.data)
        with cython.nogil:
            while 0 <= at < end:
                at = self._push_field(at, end)
                if at >= 0 and not self._takes(field, self.entries[self.top - ENTRY + ENTRY_FIELD]):
                    self.top -= ENTRY
            is_done = at >= 0 and self.pairs(field, 0, self.top, indent)
        return self._keep(is_done, used)

    def print_rows(
        self, type_row: int, field: int, rows: "array[int]", row: int, trailer_size: int, first: int, indent: int
    ) -> int:
        """From one row of a batch on: elements of a field or, if that is -1, records. Gives where it stopped."""
        self._begin(indent)
        with cython.nogil:
            while ROW * row < len(rows):
                used = self.used
                start, end = rows[ROW * row + ROW_PAYLOAD], rows[ROW * row + ROW_END] - trailer_size
                if field < 0:
                    is_done = self.record(type_row, start, end, indent, first + row)
                else:
                    is_done = self.elements(field, start, end, indent, first + row) == first + row + 1
                if not self._keep(is_done, used):
                    break
                row += 1
        return row

    def split_off_lists(self, type_row: int) -> set[int] | None:
        """The rows of the lists that have elements in the data, whose other fields are written as they are."""
        self._begin(0)
        with cython.nogil:
            is_usual = self.collect(type_row, 0, len(self.data))
        if not is_usual:
            return None
        lists, previous = set(), -1
        start = 0
        entry = 0
        while entry < self.top:
            field = self.entries[entry + ENTRY_FIELD]
            end = field_end(self.data, start, len(self.data), read_head(self.data, start, len(self.data)))
            if not self.table[field + FIELD_FLAGS] & IS_REPEATED:
                self.put_data(start, end)
            elif field != previous and self.has_elements(entry, entry + ENTRY):
                lists.add(field)
                previous = field
            start = end
            entry += ENTRY
        return lists

    def root(self, type_row: int, start: int, end: int, indent: int) -> bool:
        return False

    def record(self, type_row: int, start: int, end: int, indent: int, index: int) -> bool:
        return False

    def value(self, field: int, start: int, end: int, indent: int) -> bool:
        return False

    def element(self, field: int, start: int, end: int, indent: int, index: int) -> bool:
        """A value in a list, with all that comes between it and the one before."""
        return False

    def pairs(self, field: int, first: int, last: int, indent: int) -> bool:
        """The entries of a map, each like an element."""
        return False

    def _begin(self, indent: int) -> int:
        self.top = 0
        self.indent_limit = indent + MAX_LEVELS
        return self.used

    def _keep(self, is_done: bool, used: int) -> bool:
        if not is_done:
            self.used = used
        return is_done

    def _takes(self, field: int, tag: int) -> bool:
        return tag == self.table[field + FIELD_TAG] or tag == self.table[field + FIELD_PACKED_TAG]

    def _grow_entries(self) -> None:
        self.entries = array("q", bytes(self.entries) * 2)

    def push(self, order: int, field: int, start: int, end: int) -> None:
        at = self.top
        if at + ENTRY > len(self.entries):
            self._grow_entries()
        self.entries[at + ENTRY_ORDER] = order
        self.entries[at + ENTRY_FIELD] = field
        self.entries[at + ENTRY_START] = start
        self.entries[at + ENTRY_END] = end
        self.top = at + ENTRY

    def _push_field(self, at: int, end: int) -> int:
        """Push a field with its tag in place of its row, and give its end."""
        head = read_head(self.data, at, end)
        after = field_end(self.data, at, end, head)
        if after < 0 or after > end:
            return -1
        tag = head >> WIDTH_BITS
        start, stop = at + (head & WIDTH_MASK), after
        if tag & TYPE_MASK == LENGTH_DELIMITED:
            start = varint_end(self.data, start, end, MAX_VARINT_WIDTH)
        elif tag & TYPE_MASK == START_GROUP:
            stop = start
            while (at := field_end(self.data, stop, end, read_head(self.data, stop, end))) >= 0:
                stop = at
            if payload_end(self.data, stop, end, VARINT) != after:  # an inner group is closed wrongly
                return -1
        self.push(0, tag, start, stop)
        return after

    def collect(self, type_row: int, at: int, end: int) -> bool:
        """Push a message's fields in the order of the wire."""
        if self.roles[type_row] == DECLINED:
            return False
        oneofs = 0
        while at < end:
            entry = self.top
            at = self._push_field(at, end)
            if at < 0:
                return False
            tag = self.entries[entry + ENTRY_FIELD]
            field = find_field(self.table, type_row, tag >> TYPE_BITS)
            if field < 0 or not self._takes(field, tag):
                return False
            self.entries[entry + ENTRY_ORDER] = field
            self.entries[entry + ENTRY_FIELD] = field
            needs_check = tag != self.table[field + FIELD_TAG] or self.table[field + FIELD_FLAGS] & IS_CLOSED_ENUM != 0
            start, stop = self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END]
            if needs_check and self.count_numbers(field, start, stop) < 0:
                return False
            if self.table[field + FIELD_ONEOF] >= 0:
                bit = 1
                bit <<= self.table[field + FIELD_ONEOF] % 63  # two that share a bit are merely declined
                if oneofs & bit:
                    return False
                oneofs |= bit
        return True

    def count_numbers(self, field: int, at: int, end: int) -> int:
        """In a packed run; -1 if it is not whole, or has a number that a closed enum lacks."""
        wire_type = self.table[field + FIELD_TAG] & TYPE_MASK
        is_closed = self.table[field + FIELD_FLAGS] & IS_CLOSED_ENUM != 0
        count = 0
        while at < end:
            after = payload_end(self.data, at, end, wire_type)
            if after < 0 or after > end or (is_closed and self.enum_value(field, at, after) < 0):
                return -1
            at = after
            count += 1
        return count

    def has_elements(self, first: int, last: int) -> bool:
        """Of the entries of one list. Packed runs may be empty."""
        while first < last:
            is_empty = self.entries[first + ENTRY_START] == self.entries[first + ENTRY_END]
            if not is_empty or not self.table[self.entries[first + ENTRY_FIELD] + FIELD_PACKED_TAG]:
                return True
            first += ENTRY
        return False

    def elements(self, field: int, at: int, end: int, indent: int, index: int) -> int:
        """Those in one occurrence of a list. Gives the next index."""
        if not self.table[field + FIELD_PACKED_TAG]:
            return index + 1 if self.element(field, at, end, indent, index) else -1
        wire_type = self.table[field + FIELD_TAG] & TYPE_MASK
        while at < end:
            after = payload_end(self.data, at, end, wire_type)
            if after < 0 or after > end or not self.element(field, at, after, indent, index):
                return -1
            at = after
            index += 1
        return index

    def all_elements(self, field: int, first: int, last: int, indent: int) -> bool:
        if self.table[field + FIELD_FLAGS] & IS_MAP:
            return self.pairs(field, first, last, indent)
        index = 0
        while first < last and index >= 0:
            start, end = self.entries[first + ENTRY_START], self.entries[first + ENTRY_END]
            index = self.elements(field, start, end, indent, index)
            first += ENTRY
        return index >= 0

    def field_after(self, entry: int, top: int) -> int:
        """The first entry of another field."""
        field = self.entries[entry + ENTRY_FIELD]
        while entry < top and self.entries[entry + ENTRY_FIELD] == field:
            entry += ENTRY
        return entry

    def is_split(self, first: int, last: int) -> bool:
        """Whether these entries of a singular field are parts that merge."""
        return last - first > ENTRY and self.holds_message(self.entries[first + ENTRY_FIELD])

    def holds_message(self, field: int) -> bool:
        return KIND_GROUP <= self.table[field + FIELD_KIND] <= KIND_MESSAGE

    def is_unset(self, entry: int) -> bool:
        """Whether this is the zero of a field without presence."""
        field = self.entries[entry + ENTRY_FIELD]
        if self.table[field + FIELD_FLAGS] & HAS_PRESENCE:
            return False
        start, end = self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END]
        if self.table[field + FIELD_TAG] & TYPE_MASK == LENGTH_DELIMITED:
            return start == end
        return self.number(field, start, end) == 0

    def push_pair(self, field: int, start: int, end: int) -> bool:
        """Push a map entry's key and then its value. One that is absent has no bytes, and so reads as zero."""
        type_row, first = self.table[field + FIELD_CHILD], self.top
        key = self.table[type_row + TYPE_FIRST]
        self.push(key, key, start, start)
        self.push(key + FIELD_ROW, key + FIELD_ROW, start, start)
        if not self.collect(type_row, start, end) or self.top > first + 4 * ENTRY:
            return False
        if self.top == first + 4 * ENTRY and self.field_after(first + 2 * ENTRY, self.top) == self.top:
            return False
        while self.top > first + 2 * ENTRY:
            self.top -= ENTRY
            self._swap(self.top, first + ENTRY * (self.entries[self.top + ENTRY_FIELD] != key))
        is_absent = self.entries[first + ENTRY + ENTRY_END] == start
        return not (is_absent and self.table[key + FIELD_ROW + FIELD_FLAGS] & IS_CLOSED_ENUM != 0)

    def push_keys(self, field: int, first: int, last: int) -> bool:
        """Push the keys of a map in their order, each with the place of its entry for a field. None may repeat."""
        keys, key = self.top, self.table[self.table[field + FIELD_CHILD] + TYPE_FIRST]
        kind = self.table[key + FIELD_KIND]
        while first < last:
            pair = self.top
            if not self.push_pair(field, self.entries[first + ENTRY_START], self.entries[first + ENTRY_END]):
                return False
            start, end = self.entries[pair + ENTRY_START], self.entries[pair + ENTRY_END]
            self.top = pair
            if kind == KIND_STRING:
                if not self.is_utf8(start, end):  # such keys are not in the order of their bytes
                    return False
                self.push(0, first, start, end)
            else:
                number = self.number(key, start, end)
                if number < 0 and _is_unsigned_64(kind):
                    return False
                self.push(number, first, 0, 0)
            first += ENTRY
        self.sort(keys, True)
        entry = keys + ENTRY
        while entry < self.top:
            if not self._is_before(entry - ENTRY, entry, True):
                return False
            entry += ENTRY
        return True

    def is_utf8(self, at: int, end: int) -> bool:
        while at < end:
            character = self.character_at(at, end)
            if character < 0:
                return False
            at += character & WIDTH_MASK
        return True

    def _is_before(self, one: int, other: int, by_payload: bool) -> bool:
        """By their order, and then by their payloads' bytes or offsets."""
        if self.entries[one + ENTRY_ORDER] != self.entries[other + ENTRY_ORDER]:
            return self.entries[one + ENTRY_ORDER] < self.entries[other + ENTRY_ORDER]
        at, other_at = self.entries[one + ENTRY_START], self.entries[other + ENTRY_START]
        if not by_payload:
            return at < other_at
        end, other_end = self.entries[one + ENTRY_END], self.entries[other + ENTRY_END]
        while at < end and other_at < other_end:
            if self.data[at] != self.data[other_at]:
                return self.data[at] < self.data[other_at]
            at += 1
            other_at += 1
        return other_at < other_end

    def _swap(self, one: int, other: int) -> None:
        for column in range(ENTRY):
            kept = self.entries[one + column]
            self.entries[one + column] = self.entries[other + column]
            self.entries[other + column] = kept

    def sort(self, first: int, by_payload: bool) -> None:
        """The entries from `first` up. Most are in order already; others get a heapsort."""
        entry = first + ENTRY
        while entry < self.top and not self._is_before(entry, entry - ENTRY, by_payload):
            entry += ENTRY
        if entry >= self.top:
            return
        count = (self.top - first) // ENTRY
        for parent in range(count // 2 - 1, -1, -1):
            self._sift(first, parent, count, by_payload)
        while count > 1:
            count -= 1
            self._swap(first, first + ENTRY * count)
            self._sift(first, 0, count, by_payload)

    def _sift(self, first: int, parent: int, count: int, by_payload: bool) -> None:
        while (child := 2 * parent + 1) < count:
            if child + 1 < count and self._is_before(first + ENTRY * child, first + ENTRY * (child + 1), by_payload):
                child += 1
            if not self._is_before(first + ENTRY * parent, first + ENTRY * child, by_payload):
                return
            self._swap(first + ENTRY * parent, first + ENTRY * child)
            parent = child

    def bits(self, field: int, at: int, end: int) -> int:
        """Those of a varint, cut to 64, or of a fixed number."""
        is_varint = self.table[field + FIELD_TAG] & TYPE_MASK == VARINT
        bits = 0
        while end > at:
            end -= 1
            if is_varint:
                bits = (bits ^ (bits >> 57 << 57)) << 7 | self.data[end] & (CONTINUES - 1)
            else:
                bits = bits << 8 | self.data[end]
        return bits

    def number(self, field: int, start: int, end: int) -> int:
        """A whole number's value. An unsigned one from 2**63 up comes out negative, and a float as its bits."""
        kind = self.table[field + FIELD_KIND]
        bits = self.bits(field, start, end)
        if kind == KIND_BOOL:
            return 1 if bits else 0
        width = 32 if kind in (KIND_INT32, KIND_UINT32, KIND_SINT32, KIND_SFIXED32, KIND_ENUM) else 64
        if width == 32:
            bits ^= bits >> 32 << 32
        if kind in (KIND_SINT32, KIND_SINT64):
            size = bits >> 1
            return ~size if bits & 1 else size
        sign = bits >> width - 1
        if kind == KIND_UINT32 or not sign:
            return bits
        size = bits ^ sign << width - 1
        half = 1
        half <<= width - 2
        return size - half - half

    def put_integer(self, field: int, start: int, end: int) -> None:
        """Or a bool."""
        kind = self.table[field + FIELD_KIND]
        if kind == KIND_BOOL:
            self.put_word(b"true" if self.bits(field, start, end) else b"false")
        elif _is_unsigned_64(kind):
            self.put_unsigned(self.bits(field, start, end))
        else:
            self.put_signed(self.number(field, start, end))

    def enum_value(self, field: int, start: int, end: int) -> int:
        """Its row, or -1."""
        return find_enum_value(self.table, self.table[field + FIELD_CHILD], self.number(field, start, end))

    def float_class(self, bits: int, width: int) -> int:
        fraction_bits = FLOAT_FRACTION if width == 4 else DOUBLE_FRACTION
        size = bits ^ (bits >> 8 * width - 1 << 8 * width - 1)
        infinity = 0xFF if width == 4 else 0x7FF
        infinity <<= fraction_bits
        if size <= infinity:
            return INFINITE if size == infinity else FINITE
        return QUIET_NAN if size == infinity | infinity >> 1 else OTHER_NAN

    def put_name(self, row: int) -> None:
        self.put_slice(self.names, self.bounds[row], self.bounds[row + 1])

    def put_indent(self, indent: int) -> None:
        start = self.claim(2 * indent)
        for at in range(start, start + 2 * indent):
            self.out[at] = ord(" ")

    def put_time(self, type_row: int, start: int, end: int) -> bool:
        """A Timestamp or a Duration, as JSON spells it."""
        first = self.top
        if not self.collect(type_row, start, end):
            return False
        seconds = nanos = 0
        entry = first
        while entry < self.top:
            field = self.entries[entry + ENTRY_FIELD]
            number = self.number(field, self.entries[entry + ENTRY_START], self.entries[entry + ENTRY_END])
            if field == self.table[type_row + TYPE_FIRST]:
                seconds = number
            else:
                nanos = number
            entry += ENTRY
        self.top = first
        is_duration = self.roles[type_row] == AS_DURATION
        longest = DAYS_IN_10000_YEARS
        longest *= SECONDS_A_DAY
        if not -longest <= seconds <= longest or not -NANOS_A_SECOND < nanos < NANOS_A_SECOND:
            return False
        if is_duration and seconds <= 0 and nanos <= 0 and seconds + nanos:
            self.put(ord("-"))
            seconds, nanos = -seconds, -nanos
        if nanos < 0 or not (self._put_seconds(seconds) if is_duration else self._put_moment(seconds)):
            return False
        if nanos:
            count = 9
            while nanos % 1000 == 0:
                nanos //= 1000
                count -= 3
            self.put(ord("."))
            self.put_digits(nanos, count)
        self.put_word(b"s" if is_duration else b"Z")
        return True

    def _put_seconds(self, seconds: int) -> bool:
        self.put_signed(seconds)
        return seconds >= 0

    def _put_moment(self, seconds: int) -> bool:
        days = DAYS_BEFORE_1970
        seconds += days * SECONDS_A_DAY
        days = seconds // SECONDS_A_DAY
        if seconds < 0 or days >= DAYS_BEFORE_10000:
            return False
        # In years that start in March, so that a leap day is the last. 400 years have 146,097 days, and 4 have 1,461.
        days += 306
        century = (4 * days + 3) // 146097
        days -= century * 146097 // 4
        year = (4 * days + 3) // 1461
        days -= year * 1461 // 4
        month = (5 * days + 2) // 153
        self.put_digits(100 * century + year + (month >= 10), 4)
        self._put_part(ord("-"), (month + 2) % 12 + 1)
        self._put_part(ord("-"), days - (153 * month + 2) // 5 + 1)
        self._put_part(ord("T"), seconds // 3600 % 24)
        self._put_part(ord(":"), seconds // 60 % 60)
        self._put_part(ord(":"), seconds % 60)
        return True

    def _put_part(self, separator: int, number: int) -> None:
        self.put(separator)
        self.put_digits(number, 2)

    def put_short_escape(self, code: int) -> bool:
        """If it has one of those that all notations share."""
        if code == ord("\n"):
            code = ord("n")
        elif code == ord("\r"):
            code = ord("r")
        elif code == ord("\t"):
            code = ord("t")
        elif code != ord('"') and code != ord("\\"):
            return False
        self.put(ord("\\"))
        self.put(code)
        return True

    def put_plain(self, start: int, end: int) -> int:
        """Printable ASCII, up to the first quote or backslash. Gives where that ends."""
        at = start
        while at < end:
            byte = self.data[at]
            if byte < ord(" ") or byte > ord("~") or byte == ord('"') or byte == ord("'") or byte == ord("\\"):
                break
            at += 1
        self.put_data(start, at)
        return at


def _is_unsigned_64(kind: int) -> bool:
    return kind in (KIND_UINT64, KIND_FIXED64)
