# C types for kernel.py. Cython warns about `inline` here, but honours it, and a walk takes a quarter less time.
cimport cython

ctypedef long long i64
ctypedef const unsigned char[::1] Bytes
ctypedef long long[::1] Numbers

cdef inline i64 _varint_end(Bytes data, i64 at, i64 end, i64 width) noexcept nogil

@cython.locals(value=i64, shift=i64, bits=i64)
cdef inline i64 _varint_value(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(tag=i64, after=i64)
cdef inline i64 _tag(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(after=i64)
cdef inline i64 _payload_end(Bytes data, i64 at, i64 end, i64 wire_type) noexcept nogil

@cython.locals(depth=i64, head=i64, wire_type=i64)
cdef i64 _group_end(Bytes data, i64 at, i64 end, i64 tag) noexcept nogil

cdef inline i64 _field_end(Bytes data, i64 at, i64 end, i64 tag) noexcept nogil

@cython.locals(end=i64, head=i64, wire_type=i64, after=i64)
cpdef tuple leave_groups(Bytes data, i64 at, i64 depth)

@cython.locals(head=i64, after=i64)
cpdef i64 skip_fields(Bytes data, i64 at, i64 end)

@cython.locals(end=i64, room=i64, at=i64, used=i64, slot=i64, head=i64, tag=i64, after=i64, count=i64, stride=i64)
cpdef tuple tally_fields(Bytes data, i64 stop, i64 limit, Numbers tally)

@cython.locals(end=i64, room=i64, at=i64, used=i64, head=i64, tag=i64, payload=i64, after=i64)
cpdef i64 table_fields(Bytes data, i64 stop, i64 wanted, Numbers table)

@cython.locals(
    size=i64, length_offset=i64, length_size=i64, is_big_endian=bint, trailer_size=i64, flag_limit=i64,
    end=i64, room=i64, at=i64, count=i64, after=i64, length=i64, byte=i64,
)
cpdef tuple scan_frames(Bytes data, i64 stop, i64 limit, object header, Numbers table)

@cython.locals(count=i64, at=Py_ssize_t)
cpdef i64 table_varints(Bytes data, Numbers table)

@cython.locals(count=i64, at=Py_ssize_t)
cpdef i64 count_varints(Bytes data)

@cython.locals(start=i64)
cpdef i64 skip_varints(Bytes data, i64 at, i64 end) noexcept nogil

@cython.locals(lead=i64, more=i64, low=i64, high=i64)
cdef bint _is_utf8(Bytes data, i64 at, i64 end) noexcept nogil

cdef inline bint _is_sound(Bytes data, i64 at, i64 end, i64 action) noexcept nogil

cpdef i64 find_slot(Numbers plan, i64 key)

@cython.locals(index=i64)
cdef inline i64 _find_slot(Numbers plan, i64 mask, i64 key) noexcept nogil

@cython.locals(after=i64, value=i64, key=i64, slot=i64)
cdef i64 _check_enum(Bytes data, i64 at, i64 end, i64 state, Numbers plan, i64 mask) noexcept nogil

@cython.locals(depth=i64, missing=i64, head=i64, tag=i64, payload=i64, after=i64, slot=i64, action=i64, reached=i64)
cdef i64 _walk_field(
    Bytes data, i64 at, i64 end, bint is_record, i64 state, Numbers plan, i64 mask, Numbers stack, i64 room, i64 weight
) noexcept nogil

@cython.locals(mask=i64, room=i64, stack=Numbers, after=i64)
cpdef tuple walk_fields(Bytes data, i64 at, i64 end, i64 state, Numbers plan, i64 max_depth)

@cython.locals(size=i64, rows=i64, mask=i64, room=i64, stack=Numbers, after=i64, at=i64, end=i64)
cpdef tuple walk_records(Bytes data, Numbers table, i64 row, i64 trailer_size, i64 state, Numbers plan, i64 max_depth)
