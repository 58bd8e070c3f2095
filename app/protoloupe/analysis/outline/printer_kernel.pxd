# C types for printer_kernel.py.
cimport cython

from protoloupe.notation.printer_kernel cimport *
from protoloupe.schema.flat_layout_inline cimport *
from protoloupe.wire.primitives_inline cimport *

cdef enum:
    GAP_AT, GAP_FIELD, GAP_START, GAP_END, GAP
cpdef enum:
    WHOLE_STRINGS_BELOW = 4096
cdef enum:
    SURELY_WHOLE_BELOW = 4000

cdef class OutlinePrinter(Printer):
    cdef Numbers gaps
    cdef i64 gaps_used, closed_indent

    cdef bint _keep(self, bint is_done, i64 used) noexcept nogil
    cdef void _grow_gaps(self) noexcept with gil
    @cython.locals(at=i64)
    cdef void _leave_gap(self, i64 field, i64 start, i64 end) noexcept nogil
    @cython.locals(bottom=i64, first=i64, top=i64, last=i64, entry=i64)
    cdef bint root(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(count=i64, entry=i64, start=i64, end=i64)
    cdef bint _row(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    cdef void _put_count(self, i64 count) noexcept nogil
    cdef void _put_index(self, i64 indent, i64 index) noexcept nogil
    cdef bint record(self, i64 type_row, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    cdef bint element(self, i64 field, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    @cython.locals(keys=i64, entry=i64)
    cdef bint pairs(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    @cython.locals(
        key=i64, is_long=bint, used=i64, key_field=i64, value_field=i64, key_start=i64, key_end=i64, value_start=i64,
        value_end=i64,
    )
    cdef bint _pair(self, i64 field, i64 start, i64 end, i64 indent) noexcept nogil
    cdef bint _message(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(kind=i64, row=i64)
    cdef bint value(self, i64 field, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(character=i64, code=i64, after=i64)
    cdef void _put_quoted(self, i64 at, i64 end) noexcept nogil

@cython.locals(is_mark=bint)
cdef bint _is_unprintable(i64 code) noexcept nogil
