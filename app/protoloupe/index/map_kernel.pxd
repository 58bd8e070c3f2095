# C types for map_kernel.py.
cimport cython

from protoloupe.wire.primitives_inline cimport *

ctypedef unsigned char[::1] Output

cdef enum:
    RULE_ENTRY_TAG, RULE_KEY_TAG, RULE_VALUE_TAG, RULE_LARGEST_KEY, RULE_VALUES
cdef enum:
    KEY_NUMBER = 1
    LARGEST_INT32 = 0x7FFFFFFF
    POSITION_BITS = 32
    HASH_MASK = 0x7FFFFFFF
    HASH_FACTOR = 0x5BD1E995

@cython.locals(wire_type=i64, after=i64)
cdef inline bint _is_shortest_key(Bytes data, i64 at, i64 end, Numbers rules) noexcept nogil

@cython.locals(value=i64, index=i64)
cdef inline bint _is_known_value(Bytes data, i64 at, i64 end, Numbers rules) noexcept nogil

@cython.locals(key=i64, head=i64, after=i64)
cdef inline i64 _find_key(Bytes data, i64 at, i64 end, Numbers rules) noexcept nogil

@cython.locals(end=i64, count=i64, used=i64, head=i64, after=i64, key=i64, byte=i64)
cpdef tuple copy_keys(Bytes data, i64 at, Numbers rules, Output keys)

cdef inline i64 _hash(Bytes key, i64 at, i64 end, i64 seed) noexcept nogil

cdef inline bint _is_same(Bytes keys, i64 start, Bytes key, i64 at, i64 end) noexcept nogil

@cython.locals(slot=i64, position=i64)
cdef inline i64 _slot(Bytes keys, Numbers starts, Numbers slots, Bytes key, i64 at, i64 end, i64 hashed) noexcept nogil

@cython.locals(size=i64, position=i64, at=i64, head=i64, end=i64, hashed=i64, slot=i64)
cpdef table_keys(Bytes keys, i64 first, i64 last, Numbers starts, Numbers slots, Output counts, i64 seed)

cpdef i64 find_key(Bytes keys, Numbers starts, Numbers slots, Bytes key, i64 seed)

@cython.locals(size=i64, key_size=i64, at=i64, position=i64, found=i64, end=i64)
cpdef i64 scan_for_key(Bytes keys, Bytes key)
