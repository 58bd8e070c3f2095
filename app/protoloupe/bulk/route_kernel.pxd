# C types for route_kernel.py.
cimport cython

from protoloupe.bulk.splice_kernel cimport (
    CHECKSUM, CHECKSUM_SIZE, SPLICE, SPLICE_END, SPLICE_FROM, SPLICE_START, SPLICE_TO
)
from protoloupe.wire.kernel cimport ROW, ROW_END, ROW_PAYLOAD, ROW_START
from protoloupe.wire.primitives_inline cimport *

ctypedef unsigned long long u64

cpdef enum:
    STEP_KIND, STEP_FLAGS, STEP_TAG, STEP_PACKED_TAG, STEP_COMPARE, STEP_LOW, STEP_HIGH, STEP_MATCH
cpdef enum:
    STEP_SIBLINGS = 8, STEP_KNOWN = 10, STEP_LITERAL = 12, STEP = 14
cpdef enum:
    SINGLE, WHOLE, ELEMENTS, ENTRIES
cpdef enum:
    IS_LAST = 1, IS_DELETED = 2, IS_CREATED = 4, HAS_DEFAULT = 8, OMITS_ZERO = 16, MATCHES_ABSENT = 32
cpdef enum:
    AS_BYTES, AS_32_BITS, AS_64_BITS, AS_BOOL, AS_FLOAT, AS_DOUBLE
cpdef enum:
    READ, SET, DELETE
cpdef enum:
    NO_VALUE = -1, BY_TREE = -2, WORD = 8, MAX_ENTRIES = 128
cdef enum:
    NO, YES, UNSURE

@cython.locals(value=u64, bits=u64, shift=i64)
cdef inline u64 _varint(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(size=i64)
cdef inline i64 _varint_size(u64 value) noexcept nogil

@cython.locals(value=u64)
cdef inline u64 _fixed(Bytes data, i64 at, i64 end) noexcept nogil

cdef inline i64 _padded_width(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(head=i64)
cdef inline i64 _payload(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(low_half=u64, infinity=u64, magnitude=u64)
cdef inline bint _is_same_number(u64 one, u64 other, i64 compare) noexcept nogil

cdef inline bint _is_same_bytes(Bytes data, i64 at, i64 end, Bytes other, i64 other_at, i64 other_end) noexcept nogil

@cython.locals(count=i64)
cdef i64 _count_packed(Bytes data, i64 at, i64 end, i64 wire_type) noexcept nogil

cdef inline i64 _bound(i64 bound, i64 count) noexcept nogil

@cython.locals(at=Py_ssize_t)
cpdef read_numbers(Bytes data, Numbers starts, Numbers ends, bint is_varint, u64[::1] numbers)

@cython.final
cdef class RouteWalker:
    cdef Numbers route
    cdef Bytes values
    cdef public Numbers splices
    cdef public unsigned char[::1] contents
    cdef public i64 used, filled
    cdef public bint is_full
    cdef i64 mode, header_size, length_offset, length_size, growth, row, value_start, value_end
    cdef bint is_framed, is_big_endian, is_deleting, lacks_contents

    @cython.locals(count=i64, stride=i64, used=i64, filled=i64, row=i64, start=i64, payload=i64, end=i64)
    cpdef i64 walk(self, Bytes data, Numbers rows, i64 trailer_size, Numbers chosen, i64 at, Bytes values, Numbers spans)

    cdef bint _element(self, Bytes data, i64 start, i64 payload, i64 end, i64 trailer_size) noexcept nogil

    @cython.locals(slot=i64, growth=i64, length_end=i64, inner=i64, size=i64, byte=i64)
    cdef bint _frame(self, Bytes data, i64 length_start, i64 payload, i64 end, bint has_checksums) noexcept nogil

    @cython.locals(payload=i64)
    cdef bint _field(self, Bytes data, i64 start, i64 end, i64 step) noexcept nogil

    @cython.locals(slot=i64, growth=i64)
    cdef bint _enclosed(self, Bytes data, i64 length_start, i64 payload, i64 end, i64 step) noexcept nogil

    @cython.locals(start=i64, end=i64, first=i64)
    cdef void _close_length(self, Bytes data, i64 slot, i64 size) noexcept nogil

    @cython.locals(is_varint=bint, first=i64)
    cdef bint _content(self, Bytes data, i64 at, i64 end, i64 step) noexcept nogil

    @cython.locals(
        tag=i64, kind=i64, count=i64, siblings=i64, first=i64, last_end=i64, at=i64, higher=i64, head=i64, after=i64,
        found=i64, held=i64,
    )
    cdef bint _message(self, Bytes data, i64 start, i64 end, i64 step) noexcept nogil

    @cython.locals(flags=i64)
    cdef bint _absent(self, Bytes data, i64 at, i64 end, i64 place, i64 step) noexcept nogil

    @cython.locals(head=i64, after=i64)
    cdef void _remove_siblings(self, Bytes data, i64 at, i64 end, i64 step) noexcept nogil

    @cython.locals(low=i64, high=i64, tag=i64, index=i64, head=i64, after=i64, payload=i64, answer=i64)
    cdef bint _elements(self, Bytes data, i64 at, i64 end, i64 step, i64 count) noexcept nogil

    @cython.locals(slot=i64, growth=i64, payload=i64, at=i64, after=i64, size=i64)
    cdef i64 _run(self, Bytes data, i64 start, i64 end, i64 step, i64 index, i64 low, i64 high) noexcept nogil

    @cython.locals(is_keyed=bint, matched=i64, at=i64, head=i64, after=i64, key=i64, key_end=i64)
    cdef bint _entries(self, Bytes data, i64 first, i64 end, i64 step, i64 count) noexcept nogil

    @cython.locals(key_end=i64)
    cdef i64 _key_end(self, Bytes data, i64 at, i64 end, i64 step) noexcept nogil

    @cython.locals(is_varint=bint, head=i64, after=i64, other=i64, other_end=i64, compare=i64)
    cdef bint _has_key(self, Bytes data, i64 at, i64 end, i64 key, i64 key_end, i64 step) noexcept nogil

    @cython.locals(match=i64, is_wanted=bint, head=i64, after=i64, payload=i64, literal=i64)
    cdef i64 _matches(self, Bytes data, i64 at, i64 end, i64 step) noexcept nogil

    @cython.locals(compare=i64, is_varint=bint, number=u64)
    cdef bint _equals(self, Bytes data, i64 at, i64 end, i64 step, i64 value_start, i64 value_end) noexcept nogil

    @cython.locals(at=i64, end=i64)
    cdef inline bint _is_listed(self, i64 column, i64 number) noexcept nogil

    @cython.locals(low_half=u64)
    cdef inline bint _is_known(self, Bytes data, i64 at, i64 end, i64 step) noexcept nogil

    @cython.locals(first=i64, tag=i64, literal=i64, at=i64)
    cdef void _create(self, i64 place, i64 step) noexcept nogil

    @cython.locals(size=i64, tag=i64, inner=i64)
    cdef i64 _created_size(self, i64 step) noexcept nogil

    cdef bint _is_omitted(self, i64 step) noexcept nogil

    @cython.locals(at=i64)
    cdef void _put_value(self, bint is_varint, i64 width) noexcept nogil

    cdef void _put_varint(self, u64 value, i64 width) noexcept nogil

    cdef inline void _put(self, u64 bits) noexcept nogil

    cdef inline void _replace(self, i64 start, i64 end, i64 first) noexcept nogil

    cdef inline void _add(self, i64 start, i64 end, i64 source, i64 source_end) noexcept nogil
