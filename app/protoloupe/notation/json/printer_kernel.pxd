# C types for printer_kernel.py.
cimport cython

from protoloupe.notation.printer_kernel cimport *
from protoloupe.schema.flat_layout_inline cimport *
from protoloupe.wire.primitives_inline cimport *

cdef Bytes BASE64

cdef class JsonPrinter(Printer):
    @cython.locals(is_done=bint)
    cdef bint root(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(is_done=bint)
    cdef bint record(self, i64 type_row, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    cdef void _put_margin(self, i64 indent) noexcept nogil
    cdef void _put_lead(self, i64 indent, i64 index) noexcept nogil
    @cython.locals(role=i64, bottom=i64, is_done=bint)
    cdef bint _message(self, i64 type_row, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(top=i64, count=i64, unset=i64, is_list=bint, field=i64, last=i64)
    cdef bint _members(self, i64 type_row, i64 first, i64 indent) noexcept nogil
    cdef i64 _put_defaults(self, i64 field, i64 end, i64 indent, i64 count) noexcept nogil
    @cython.locals(flags=i64, opened=i64, start=i64, end=i64)
    cdef bint _field(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    @cython.locals(field=i64, kind=i64, start=i64, end=i64)
    cdef bint _any_value(self, i64 entry, i64 indent) noexcept nogil
    cdef bint element(self, i64 field, i64 start, i64 end, i64 indent, i64 index) noexcept nogil
    @cython.locals(key=i64, entry=i64, key_field=i64, start=i64, end=i64)
    cdef bint pairs(self, i64 field, i64 first, i64 last, i64 indent) noexcept nogil
    @cython.locals(kind=i64, at=i64)
    cdef bint value(self, i64 field, i64 start, i64 end, i64 indent) noexcept nogil
    @cython.locals(row=i64)
    cdef void _put_enum(self, i64 field, i64 start, i64 end) noexcept nogil
    @cython.locals(sort=i64, is_negative=bint)
    cdef bint _put_real(self, u64 bits, i64 width) noexcept nogil
    @cython.locals(character=i64, code=i64, after=i64)
    cdef bint _put_string(self, i64 at, i64 end) noexcept nogil
    @cython.locals(used=i64, place=i64, bits=u64)
    cdef void _put_base64(self, i64 at, i64 end) noexcept nogil
