# C types for evidence_kernel.py.
cimport cython

from protoloupe.wire.kernel cimport ROW, ROW_END, ROW_PAYLOAD
from protoloupe.wire.primitives_inline cimport *

cdef enum:
    SPACE = 0x20
    DELETE = 0x7F
    SIGN_BIT = 0x80
    MIN_PACKED = 3

cdef i64 _MAX_DEPTH, _FLOAT_START, _FLOAT_STOP, _DOUBLE_START, _DOUBLE_STOP

@cython.final
cdef class Evidence:
    cdef public dict fields
    cdef public bint is_repeated, some_negative, all_text, all_messages, all_varints, all_floats, some_packed
    cdef i64 _first_type, _first_count, _messages, _last_seen_in
    cdef dict _other_types

    cpdef void begin_message(self)

    @cython.locals(child=Evidence)
    cpdef Evidence count_field(self, i64 number, i64 wire_type, i64 depth)

cpdef add_fields(Evidence parent, Bytes data, i64 depth)

@cython.locals(row=Py_ssize_t)
cpdef add_records(Evidence top, Bytes data, Numbers rows, i64 trailer_size)

@cython.locals(head=i64, after=i64, wire_type=i64, child=Evidence)
cdef void _add_fields(Evidence parent, Bytes data, i64 at, i64 end, i64 depth)

@cython.locals(may_be_packed=bint)
cdef void _add_payload(Evidence evidence, Bytes data, i64 at, i64 end, i64 depth)

@cython.locals(is_single=bint, is_negative=bint, bits=i64)
cdef inline bint _is_float_or_zero(Bytes data, i64 at, i64 end) noexcept nogil

cdef inline bint _is_printable_ascii(Bytes data, i64 at, i64 end) noexcept nogil

cdef inline bint _holds_varints(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(at=i64, has_group=bint, head=i64)
cdef bint _parses(Bytes data, i64 start, i64 end) except -1
