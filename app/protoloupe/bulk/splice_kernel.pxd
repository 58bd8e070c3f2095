# C types for splice_kernel.py.
# cython: boundscheck=True, wraparound=False, initializedcheck=False, show_performance_hints=False
cimport cython

from protoloupe.wire.copy_inline cimport copy_range
from protoloupe.wire.primitives_inline cimport Bytes, Numbers, i64

ctypedef unsigned char[::1] Written

cpdef enum:
    SPLICE_START, SPLICE_END, SPLICE_FROM, SPLICE_TO, SPLICE
cpdef enum:
    CHECKSUM = -1, CHECKSUM_SIZE = 4, BYTE_VALUES = 256

@cython.locals(ones=i64, mask=i64, crc=i64)
cdef i64 _checksum(Written data, i64 at, i64 end, Numbers tables) noexcept nogil

@cython.locals(polynomial=i64, at=i64, crc=i64)
cpdef fill_crc_tables(Numbers tables)

@cython.locals(size=i64, kept=i64, rows=i64, row=i64, at=i64, crc=i64, byte=i64)
cpdef i64 apply_table(Bytes data, Numbers splices, Bytes contents, Numbers crc_tables, Written result)

@cython.locals(size=i64, at=Py_ssize_t)
cpdef join_ranges(Bytes data, Numbers starts, Numbers ends, Bytes ending, Written result)
