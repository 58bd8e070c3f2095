# C types for rows_kernel.py.
cimport cython

from protoloupe.analysis.leaves_kernel cimport (
    CELL, CELL_END, CELL_FIRST, CELL_SLOT, MAX_CELLS, SCALARS, SPAN, SPAN_END, SPAN_START, LeafReader, Slot,
)
from protoloupe.wire.kernel cimport ROW, ROW_END, ROW_PAYLOAD
from protoloupe.wire.primitives_inline cimport *
from protoloupe.wire.text_kernel cimport TextBuffer, u64

cpdef enum:
    UNSIGNED, SIGNED, ZIGZAG, FLOAT, BOOL, ENUM, STRING, BYTES

@cython.final
cdef class CellStyle:
    cdef i64 form
    cdef bint has_presence
    cdef public u64 mask
    cdef public bint is_filled
    cdef public i64 position
    cdef public bytes label, default
    cdef public dict names

@cython.final
cdef class RowWriter(TextBuffer):
    cdef public i64 columns
    cdef LeafReader _reader
    cdef bint _is_json
    cdef object _spell
    cdef Numbers _order, _positions

    @cython.locals(row=i64)
    cpdef survey(self, bytes data, Numbers rows, i64 trailer_size)

    cpdef i64 write(self, bytes data, Numbers rows, i64 trailer_size, i64 row)

    @cython.locals(reader=LeafReader, count=i64, cell=i64, at=i64, slot=Slot, style=CellStyle)
    cdef i64 _sort_cells(self)

    @cython.locals(start=i64, column=i64, at=i64, _=i64)
    cdef int _line(self, i64 count) except -1

    @cython.locals(reader=LeafReader, slot=Slot, style=CellStyle, first=i64, end=i64, start=i64)
    cdef int _cell(self, i64 cell) except -1

    cdef bint _values(self, Slot slot, CellStyle style, i64 first, i64 end) except -1

    @cython.locals(start=i64, end=i64, bits=u64, name=bytes)
    cdef bint _value(self, Slot slot, CellStyle style, i64 span, i64 quotes) except -1

    cdef void _integer(self, CellStyle style, u64 bits) noexcept

    @cython.locals(at=i64, has_comma=bint, character=i64, code=i64)
    cdef bint _text(self, i64 start, i64 end, bint is_bytes, i64 quotes) except -1

    @cython.locals(start=i64, end=i64)
    cdef bint _is_zero(self, Slot slot, CellStyle style, i64 span) except -1

    @cython.locals(bits=u64, is_varint=bint)
    cdef u64 _bits(self, Slot slot, CellStyle style, i64 start, i64 end) noexcept

    @cython.locals(_=i64)
    cdef void _put_quotes(self, i64 count) noexcept

    @cython.locals(at=i64, byte=cython.uchar)
    cdef void _put_bytes(self, bytes text) noexcept

cdef inline bint _is_ordinary(i64 code) noexcept nogil
cdef inline bint _may_begin_cell(i64 code) noexcept nogil
