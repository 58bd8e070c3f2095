# C types for printer_kernel.py.
cimport cython

from protoloupe.notation.printer_kernel cimport *
from protoloupe.schema.flat_layout_inline cimport *
from protoloupe.wire.primitives_inline cimport *

cdef enum:
    ESCAPE_SIZE = 4

cdef Bytes ESCAPES

cdef class TextPrinter(Printer):
    cdef i64 opening

    @cython.locals(is_done=bint)
    cdef bint root(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    cdef bint record(self, i64 type_row, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    cdef i64 _begin(self, i64 indent) noexcept nogil
    cdef void _put_margin(self, i64 indent) noexcept nogil
    @cython.locals(bottom=i64, first=i64, top=i64, field=i64, last=i64)
    cdef bint _members(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(start=i64, end=i64)
    cdef bint _member(self, i64 entry, i64 indent) noexcept nogil
    cdef bint element(self, i64 field, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    @cython.locals(keys=i64, pair=i64, key=i64, entry=i64)
    cdef bint pairs(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    @cython.locals(kind=i64, sort=i64, bits=u64, width=i64, row=i64)
    cdef bint value(self, i64 field, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(character=i64, code=i64, after=i64)
    cdef void _put_string(self, i64 at, i64 end) noexcept nogil
    @cython.locals(used=i64, at=i64, escape=i64, place=i64)
    cdef void _put_bytes(self, i64 start, i64 end) noexcept nogil
