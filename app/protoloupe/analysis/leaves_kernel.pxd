# C types for leaves_kernel.py.
cimport cython

from protoloupe.wire.primitives_inline cimport *

cpdef enum:
    REFUSED, SCALAR, SCALARS, MESSAGE, MESSAGES, MAP
cdef enum:
    CELL_SLOT, CELL_FIRST, CELL_END, CELL
cdef enum:
    SPAN_START, SPAN_END, SPAN
cdef enum:
    MAX_CELLS = 1 << 11
    MAX_SPANS = 1 << 18
    MAX_DEPTH = 40
    SMALL_KEYS = 1 << 7
    MAX_SMALL_WIDTH = 4

@cython.final
cdef class Slot:
    cdef public i64 index, shape, tag, oneof_bit, key_tag, value_tag
    cdef public object parent, step, field, note
    cdef public dict children
    cdef public list defaults
    cdef public frozenset closed_values
    cdef public bint is_wanted
    cdef list _small
    cdef i64 _seen_in

@cython.final
cdef class LeafReader:
    cdef public list slots
    cdef Numbers cells, spans
    cdef i64 cells_end, _spans_end, _messages
    cdef bytes source
    cdef Bytes data
    cdef object _grow

    cpdef bint read(self, bytes source, i64 start, i64 end) except -1

    @cython.locals(cell=i64, span=i64, first=i64, slot=Slot)
    cpdef list leaves(self)

    cdef bytes payload(self, i64 span)

    cdef Slot _child(self, Slot parent, object key)

    @cython.locals(child=Slot)
    cdef inline Slot _numbered(self, Slot parent, i64 key)

    @cython.locals(message=i64, oneofs=i64, count=i64, last=i64, head=i64, after=i64, child=Slot)
    cdef bint _message(self, Slot slot, i64 at, i64 end, i64 depth) except -1

    @cython.locals(after=i64)
    cdef inline bint _field(self, Slot slot, i64 at, i64 end, i64 head, i64 count, i64 message, i64 depth) except -1

    @cython.locals(head=i64, middle=i64, value=Slot)
    cdef bint _entry(self, Slot slot, i64 at, i64 end, i64 message, i64 depth) except -1

    @cython.locals(cell=i64)
    cdef inline bint _add_cell(self, Slot slot) except -1

    @cython.locals(span=i64)
    cdef inline bint _add_span(self, Slot slot, i64 at, i64 end) except -1

    cdef bint _is_admitted(self, Slot slot, i64 at, i64 end) except -1

cdef inline i64 _payload_start(Bytes data, i64 at, i64 end, i64 head) noexcept nogil
