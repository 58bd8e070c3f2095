# C types for text_kernel.py.
cimport cython
from libc.string cimport strlen

from protoloupe.wire.copy_inline cimport copy_range
from protoloupe.wire.primitives_inline cimport *

ctypedef unsigned long long u64

cdef enum:
    LOWEST_POWER = -292
    HIGHEST_POWER = 324
    FLOAT_FRACTION = 23
    DOUBLE_FRACTION = 52

cdef u64 ALL_BITS, LOW_BITS
cdef u64[::1] POWERS

@cython.locals(low=u64, middle=u64, other=u64)
cdef u64 _high_product(u64 a, u64 b) noexcept nogil

@cython.locals(at=i64, carried=u64, fraction=u64, whole=u64, kept=u64)
cdef i64 _scaled(u64 value, i64 binary, i64 decimal, i64 spare_bits) noexcept nogil

@cython.locals(count=i64)
cdef i64 _digit_count(u64 value) noexcept nogil

cdef class TextBuffer:
    cdef Bytes data
    cdef unsigned char[::1] out
    cdef i64 used

    cdef void _grow(self, i64 size) noexcept with gil
    @cython.final
    cdef i64 claim(self, i64 count) noexcept nogil
    @cython.locals(at=i64)
    @cython.final
    cdef void put(self, i64 byte) noexcept nogil
    @cython.locals(count=i64, at=i64, index=i64)
    @cython.final
    cdef void put_word(self, const char* word) noexcept nogil
    @cython.locals(at=i64)
    @cython.final
    cdef void put_data(self, i64 start, i64 end) noexcept nogil
    @cython.locals(at=i64)
    @cython.final
    cdef void put_slice(self, Bytes source, i64 start, i64 end) noexcept nogil
    @cython.locals(at=i64)
    @cython.final
    cdef void put_digits(self, u64 value, i64 count) noexcept nogil
    @cython.locals(digit=i64)
    cdef void put_hex(self, i64 value, i64 count) noexcept nogil
    @cython.final
    cdef void put_unsigned(self, u64 value) noexcept nogil
    @cython.locals(size=u64)
    cdef void put_signed(self, i64 value) noexcept nogil
    @cython.locals(fraction_bits=i64, highest=i64, exponent=i64, fraction=i64, implied=i64, binary=i64)
    cdef void put_float(self, u64 bits, i64 width) noexcept nogil
    @cython.locals(
        is_odd=i64, spare=i64, slack=i64, decimal=i64, low=i64, high=i64, exact=i64, step=i64, below=i64, half=i64,
        is_up=bint, digits=i64,
    )
    @cython.final
    cdef void _put_shortest(self, i64 significand, i64 binary, bint is_lopsided, bint is_float) noexcept nogil
    @cython.locals(count=i64, point=i64)
    @cython.final
    cdef void _put_decimal(self, u64 digits, i64 exponent) noexcept nogil
    @cython.locals(start=i64, at=i64)
    @cython.final
    cdef void _put_pointed(self, u64 digits, i64 count, i64 point) noexcept nogil
    @cython.locals(code=i64, width=i64, index=i64, is_padded=bint)
    cdef i64 character_at(self, i64 at, i64 end) noexcept nogil
