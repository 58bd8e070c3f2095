# C types for printer_kernel.py.
cimport cython

from protoloupe.schema.flat_layout_inline cimport *
from protoloupe.wire.primitives_inline cimport *
from protoloupe.wire.text_kernel cimport DOUBLE_FRACTION, FLOAT_FRACTION, TextBuffer, u64
from protoloupe.wire.kernel cimport ROW, ROW_END, ROW_PAYLOAD

cdef enum:
    ENTRY_ORDER, ENTRY_FIELD, ENTRY_START, ENTRY_END, ENTRY
cpdef enum:
    ORDINARY, DECLINED, AS_TIMESTAMP, AS_DURATION, AS_FIELD, AS_VALUE, AS_HEX, AS_NUMBER, AS_NULL
cdef enum:
    FINITE, INFINITE, QUIET_NAN, OTHER_NAN
cpdef enum:
    MAX_LEVELS = 64
cdef enum:
    SECONDS_A_DAY = 86400
    DAYS_BEFORE_1970 = 719162
    DAYS_BEFORE_10000 = 3652059
    DAYS_IN_10000_YEARS = 3652500
    NANOS_A_SECOND = 1000000000

cdef class Printer(TextBuffer):
    cdef Numbers table, roles, bounds, entries
    cdef Bytes names
    cdef i64 top, indent_limit
    cdef public bint is_one_line

    @cython.locals(used=i64, is_done=bint)
    cpdef bint print_root(self, i64 type_row, i64 indent)
    @cython.locals(used=i64, is_done=bint)
    cpdef bint print_value(self, i64 field, i64 indent)
    @cython.locals(used=i64)
    cpdef i64 print_elements(self, i64 field, i64 indent, i64 index)
    @cython.locals(end=i64, used=i64, after=i64, following=i64)
    cpdef object print_list(self, i64 field, i64 at, i64 indent, i64 index)
    @cython.locals(used=i64, at=i64, end=i64, is_done=bint)
    cpdef bint print_map(self, i64 field, i64 indent)
    @cython.locals(used=i64, start=i64, end=i64, is_done=bint)
    cpdef i64 print_rows(self, i64 type_row, i64 field, Numbers rows, i64 row, i64 trailer_size, i64 first, i64 indent)
    @cython.locals(start=i64, entry=i64, is_usual=bint, previous=i64, field=i64, end=i64)
    cpdef object split_off_lists(self, i64 type_row)
    cdef bint root(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    cdef bint record(self, i64 type_row, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    cdef bint value(self, i64 field, i64 start, i64 end, i64 indent) noexcept nogil
    cdef bint element(self, i64 field, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    cdef bint pairs(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    cdef i64 _begin(self, i64 indent) noexcept nogil
    cdef bint _keep(self, bint is_done, i64 used) noexcept nogil
    cdef bint _takes(self, i64 field, i64 tag) noexcept nogil
    cdef void _grow_entries(self) noexcept with gil
    @cython.locals(at=i64)
    cdef void push(self, i64 order, i64 field, i64 start, i64 end) noexcept nogil
    @cython.locals(head=i64, after=i64, tag=i64, start=i64, stop=i64)
    cdef i64 _push_field(self, i64 at, i64 end) noexcept nogil
    @cython.locals(oneofs=i64, entry=i64, tag=i64, field=i64, needs_check=bint, start=i64, stop=i64, bit=i64)
    cdef bint collect(self, i64 type_row, i64 at, i64 end) noexcept nogil
    @cython.locals(wire_type=i64, is_closed=bint, count=i64, after=i64)
    cdef i64 count_numbers(self, i64 field, i64 at, i64 end) noexcept nogil
    @cython.locals(is_empty=bint)
    cdef bint has_elements(self, i64 first, i64 last) noexcept nogil
    @cython.locals(wire_type=i64, after=i64)
    cdef i64 elements(self, i64 field, i64 at, i64 end, i64 indent, i64 index) noexcept nogil
    @cython.locals(index=i64, start=i64, end=i64)
    cdef bint all_elements(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    @cython.locals(field=i64)
    cdef i64 field_after(self, i64 entry, i64 top) noexcept nogil
    cdef bint is_split(self, i64 first, i64 last) noexcept nogil
    cdef bint holds_message(self, i64 field) noexcept nogil
    @cython.locals(field=i64, start=i64, end=i64)
    cdef bint is_unset(self, i64 entry) noexcept nogil
    @cython.locals(key=i64, is_absent=bint, type_row=i64, first=i64)
    cdef bint push_pair(self, i64 field, i64 start, i64 end) noexcept nogil
    @cython.locals(kind=i64, entry=i64, keys=i64, key=i64, pair=i64, start=i64, end=i64, number=i64)
    cdef bint push_keys(self, i64 field, i64 first, i64 last) noexcept nogil
    @cython.locals(character=i64)
    cdef bint is_utf8(self, i64 at, i64 end) noexcept nogil
    @cython.locals(at=i64, other_at=i64, end=i64, other_end=i64)
    cdef bint _is_before(self, i64 one, i64 other, bint by_payload) noexcept nogil
    @cython.locals(column=i64, kept=i64)
    cdef void _swap(self, i64 one, i64 other) noexcept nogil
    @cython.locals(entry=i64, count=i64, parent=i64)
    cdef void sort(self, i64 first, bint by_payload) noexcept nogil
    @cython.locals(child=i64)
    cdef void _sift(self, i64 first, i64 parent, i64 count, bint by_payload) noexcept nogil
    @cython.locals(is_varint=bint, bits=u64)
    cdef u64 bits(self, i64 field, i64 at, i64 end) noexcept nogil
    @cython.locals(kind=i64, bits=u64, width=i64, sign=u64, size=i64, half=i64)
    cdef i64 number(self, i64 field, i64 start, i64 end) noexcept nogil
    @cython.locals(kind=i64)
    cdef void put_integer(self, i64 field, i64 start, i64 end) noexcept nogil
    cdef i64 enum_value(self, i64 field, i64 start, i64 end) noexcept nogil
    @cython.locals(fraction_bits=i64, size=i64, infinity=i64)
    cdef i64 float_class(self, u64 bits, i64 width) noexcept nogil
    cdef void put_name(self, i64 row) noexcept nogil
    @cython.locals(start=i64, at=i64)
    cdef void put_indent(self, i64 indent) noexcept nogil
    @cython.locals(
        first=i64, seconds=i64, nanos=i64, entry=i64, is_duration=bint, longest=i64, field=i64, number=i64, count=i64,
    )
    cdef bint put_time(self, i64 type_row, i64 start, i64 end) noexcept nogil
    cdef bint _put_seconds(self, i64 seconds) noexcept nogil
    @cython.locals(days=i64, century=i64, year=i64, month=i64)
    cdef bint _put_moment(self, i64 seconds) noexcept nogil
    cdef void _put_part(self, i64 separator, i64 number) noexcept nogil
    cdef bint put_short_escape(self, i64 code) noexcept nogil
    @cython.locals(at=i64, byte=i64)
    cdef i64 put_plain(self, i64 start, i64 end) noexcept nogil

cdef bint _is_unsigned_64(i64 kind) noexcept nogil
