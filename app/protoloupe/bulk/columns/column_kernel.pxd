# C types for column_kernel.py.
cimport cython

from protoloupe.schema.flat_layout_inline cimport find_sorted
from protoloupe.wire.copy_inline cimport copy_range
from protoloupe.wire.primitives_inline cimport *

ctypedef unsigned long long u64
ctypedef unsigned long long[::1] Cells
ctypedef unsigned char[::1] Flags

cdef enum:
    _ROW_TAG, _ROW_START, _ROW_PAYLOAD, _ROW_END, _ROW
cpdef enum:
    NUMBER, TAG, PACKED_TAG, ACTION, FIRST, END, DIRECT, DIRECT_SIZE
    CELLS, COUNTS, CAPACITY, SIZE, SIBLING, SET_FIRST, SET_END
    OUTER, OUTER_ROW, OUTER_END, RESUME, PLAIN_TAG, COLUMN
cpdef enum:
    READ_NUMBER, READ_CLOSED_ENUM, READ_SPAN, READ_MESSAGE, READ_ENTRY, BY_KEY
cpdef enum:
    SPAN_SHIFT = 32
    ROOT = 0
cpdef enum:
    DONE = 0
    BROKEN = -1
cdef enum:
    _KEY_TAG = 10
    _VALUE_TAG = 18

cdef inline i64 _size_of(u64 span) noexcept nogil

@cython.locals(head=i64)
cdef i64 _group_content_end(Bytes data, i64 at, i64 end) noexcept nogil

cdef inline bint _same_bytes(Bytes data, i64 at, Bytes other, i64 other_at, i64 size) noexcept nogil

@cython.final
cdef class _Walk:
    cdef Bytes data, keys
    cdef Numbers plan
    cdef Cells cells
    cdef Flags present

    @cython.locals(tag=i64)
    cdef inline i64 head_at(self, i64 at, i64 end) noexcept nogil

    @cython.locals(wire_type=i64, start=i64)
    cdef inline i64 end_of(self, i64 at, i64 end, i64 head) noexcept nogil

    @cython.locals(value=u64, shift=i64, bits=u64)
    cdef inline u64 bits(self, i64 at, i64 end, i64 wire_type) noexcept nogil

    cdef inline bint is_member(self, i64 column, u64 bits) noexcept nogil

    @cython.locals(number=i64, column=i64)
    cdef inline i64 child(self, i64 message, i64 tag) noexcept nogil

    @cython.locals(child=i64)
    cdef void clear(self, i64 column, i64 row) noexcept nogil

    cdef void clear_list(self, i64 column, i64 row) noexcept nogil

    @cython.locals(sibling=i64)
    cdef inline i64 take_row(self, i64 column, i64 row) noexcept nogil

    @cython.locals(wire_type=i64, action=i64, after=i64, bits=u64, own_row=i64)
    cdef inline i64 read_values(self, i64 at, i64 end, i64 message, i64 column, i64 row) noexcept nogil

    @cython.locals(key=i64, size=i64, head=i64, after=i64, child=i64, first=i64)
    cdef inline i64 entry_column(self, i64 at, i64 end, i64 column) noexcept nogil

    @cython.locals(direct=i64, tag=i64, byte=i64, start=i64, after=i64, column=i64, cell=i64, is_span=bint, bits=u64)
    cdef inline i64 read_usual_fields(self, i64 at, i64 end, i64 message, i64 row) noexcept nogil

    @cython.locals(message=i64, head=i64, after=i64, column=i64, start=i64, stop=i64, outcome=i64)
    cdef inline i64 read_record(self, i64 at, i64 end, i64 row) noexcept nogil

    @cython.locals(is_run=bint)
    cdef inline bint holds(self, i64 column, i64 wire_type) noexcept nogil

@cython.locals(walk=_Walk, count=i64, row=i64, outcome=i64, at=i64, end=i64)
cpdef tuple read_rows(
    Bytes data, Numbers rows, i64 trailer_size, bint are_values, Numbers plan, Bytes keys, Cells cells, Flags present
)

@cython.locals(mask=i64, first=i64, entry=i64, row=Py_ssize_t, slot=i64)
cpdef void drop_replaced(Bytes data, Cells keys, bint are_spans, Numbers counts, Flags present, Numbers slots)

@cython.locals(value=u64, at=i64, byte=u64)
cdef inline i64 _hash(Bytes data, u64 key, bint is_span) noexcept nogil

@cython.locals(size=i64)
cdef inline bint _same_key(Bytes data, u64 key, u64 other, bint is_span) noexcept nogil

@cython.locals(used=i64, row=Py_ssize_t, start=i64, size=i64)
cpdef void join_spans(Bytes data, Cells spans, Flags joined)
