# C types for reader_kernel.py.
cimport cython

from protoloupe.wire.primitives_inline cimport *

cdef enum:
    PARSED, PLAIN_VARINT, ZIGZAG, FIXED, FLOAT, STRING, WORD, MESSAGE
cdef enum:
    DECLINED = -1
    END = -1
    MAX_DEPTH = 64
    MAX_DIGITS = 18
    MAX_DECLINED = 1024
    REPORT_STEP = 16384

@cython.final
cdef class MessagePlan:
    cdef str name
    cdef bint is_special
    cdef dict by_name, by_number

@cython.final
cdef class FieldPlan:
    cdef object field, once, parse, encode
    cdef bint is_json, is_repeated, is_packed, is_map, has_length, has_envelope
    cdef bytes tag
    cdef str text_name
    cdef i64 width, low, high, conversion
    cdef dict words
    cdef MessagePlan inner

    cdef MessagePlan message(self)

cdef bint _is_digit(i64 code) noexcept
cdef bint _is_letter(i64 code) noexcept
cdef bint _is_quote(i64 code) noexcept
cdef void _put_varint(bytearray out, i64 value) except *

@cython.locals(byte=cython.uchar)
cdef Py_ssize_t _open_field(bytearray out, FieldPlan plan) except -2

@cython.locals(size=i64, length=bytearray)
cdef void _close_field(bytearray out, FieldPlan plan, i64 start) except *

cdef class Kernel:
    cdef str text
    cdef i64 size, next_report
    cdef bint has_escape
    cdef set declined

    @cython.final
    cdef i64 _char(self, i64 at) noexcept
    @cython.final
    @cython.locals(code=i64)
    cdef i64 _skip_blanks(self, i64 at) noexcept
    @cython.final
    cdef i64 _skip_digits(self, i64 at) noexcept
    cdef i64 _line_end(self, i64 at) noexcept
    @cython.final
    @cython.locals(code=i64)
    cdef i64 _word_end(self, i64 at) noexcept
    @cython.locals(quote=i64, code=i64)
    cdef i64 _string_end(self, i64 at, i64 lowest) noexcept
    cdef void _report(self, i64 at) except *
    cdef bint _may_try(self, i64 at) except -1
    cdef void _decline(self, i64 at, bytearray out, i64 size) except *
    @cython.locals(is_negative=bint, value=i64, code=i64)
    cdef bint _put_integer(self, FieldPlan plan, i64 at, i64 end, bytearray out) except -1
    @cython.locals(after=i64)
    cdef bint _is_decimal(self, i64 at, i64 end) noexcept
    cdef bytes _plain_payload(self, FieldPlan plan, i64 at, i64 end)
    @cython.locals(quotes=bint)
    cdef Py_ssize_t _put_payload(self, FieldPlan plan, i64 at, i64 end, bytearray out) except -2
    @cython.locals(starts=list, at=i64, code=i64, opened=i64)
    cpdef Py_ssize_t bracket_end(self, i64 start, dict ends, i64 least) except -2

@cython.final
cdef class TextKernel(Kernel):
    @cython.locals(start=i64, end=i64, size=i64, plan=FieldPlan)
    cpdef Py_ssize_t members(self, MessagePlan message, dict seen, i64 depth, bytearray out, i64 at, bint is_first) except -2
    cdef i64 _gap(self, i64 at) noexcept
    cdef i64 _separator(self, i64 at) noexcept
    @cython.locals(is_extension=bint)
    cdef i64 _name_end(self, i64 at) noexcept
    cdef bint _is_usual(self, i64 at) noexcept
    @cython.locals(payload=i64, name_start=i64, name_end=i64)
    cdef Py_ssize_t _packed(self, FieldPlan plan, i64 at, bytearray out) except -2
    cdef Py_ssize_t _values(self, FieldPlan plan, i64 at, i64 depth, bytearray out) except -2
    @cython.locals(payload=i64)
    cdef Py_ssize_t _value(self, FieldPlan plan, i64 at, i64 depth, bytearray out) except -2
    @cython.locals(opener=i64, end=i64)
    cdef Py_ssize_t _message(self, MessagePlan message, i64 at, i64 depth, bytearray out) except -2
    @cython.locals(first=i64, end=i64)
    cdef i64 _token_end(self, i64 at) noexcept

@cython.final
cdef class JsonKernel(Kernel):
    @cython.locals(start=i64, end=i64, size=i64, plan=FieldPlan)
    cpdef Py_ssize_t members(self, MessagePlan message, dict seen, i64 depth, bytearray out, i64 at, bint is_first) except -2
    @cython.locals(start=i64, end=i64, size=i64)
    cpdef Py_ssize_t items(self, FieldPlan plan, i64 depth, bytearray out, i64 at, bint is_first) except -2
    @cython.locals(start=i64, end=i64, size=i64, entry=i64, key_plan=FieldPlan, value_plan=FieldPlan)
    cpdef Py_ssize_t entries(self, FieldPlan plan, set seen, i64 depth, bytearray out, i64 at, bint is_first) except -2
    @cython.locals(end=i64, out=bytearray)
    cpdef bytes document(self, MessagePlan message)
    @cython.locals(payload=i64, quotes=bint)
    cdef bint _put_key(self, FieldPlan plan, i64 at, i64 end, bytearray out) except -1
    cdef i64 _next(self, i64 at, bint is_first) noexcept
    cdef Py_ssize_t _name_end(self, i64 at) except -2
    cdef i64 _after_colon(self, i64 at) noexcept
    cdef i64 _closed(self, i64 at, i64 closer) noexcept
    cdef bint _is_unset(self, FieldPlan plan, i64 at) except -1
    @cython.locals(end=i64, is_number=bint)
    cdef Py_ssize_t _token_end(self, i64 at) except -2
    @cython.locals(payload=i64)
    cdef Py_ssize_t _field(self, FieldPlan plan, i64 at, i64 depth, bytearray out) except -2
    @cython.locals(payload=i64)
    cdef Py_ssize_t _value(self, FieldPlan plan, i64 at, i64 depth, bytearray out) except -2
    cdef Py_ssize_t _message(self, MessagePlan message, i64 at, i64 depth, bytearray out) except -2
    @cython.locals(end=i64)
    cdef Py_ssize_t _special(self, MessagePlan message, i64 at, i64 depth, bytearray out) except -2
