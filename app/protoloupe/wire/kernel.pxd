# C types for kernel.py. Cython warns about `inline` here, but honours it, and a walk takes a quarter less time.
cimport cython

from protoloupe.wire.primitives_inline cimport *

cpdef enum:
    ROW_TAG, ROW_START, ROW_PAYLOAD, ROW_END, ROW
cpdef enum:
    TALLY_TAG, TALLY_COUNT, TALLY_SIZE, TALLY
cpdef enum:
    RECORD_TAG = 10
cpdef enum:
    SKIP, CHECK_UTF8, CHECK_VARINTS, CHECK_FIXED32, CHECK_FIXED64, STOP, CHECK_ENUM, FIRST_STATE
cpdef enum:
    SLOT_KEY, SLOT_ACTION, SLOT_BIT, SLOT_REQUIRED, SLOT_COUNT, SLOT_SIZE, SLOT
cpdef enum:
    STATE_SHIFT = 32
cpdef enum:
    LEVEL_END, LEVEL_STATE, LEVEL_MISSING, LEVEL_RESUME, LEVEL

cdef inline i64 _payload_start(Bytes data, i64 at, i64 end, i64 head) noexcept nogil

@cython.locals(end=i64, head=i64, wire_type=i64, after=i64)
cpdef tuple leave_groups(Bytes data, i64 at, i64 depth)

@cython.locals(head=i64, after=i64)
cpdef i64 skip_fields(Bytes data, i64 at, i64 end)

@cython.locals(end=i64, room=i64, at=i64, used=i64, slot=i64, head=i64, tag=i64, after=i64, count=i64, stride=i64)
cpdef tuple tally_fields(Bytes data, i64 stop, i64 limit, Numbers tally)

@cython.locals(end=i64, room=i64, at=i64, used=i64, head=i64, tag=i64, after=i64)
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

@cython.locals(action=i64)
cdef inline i64 _check_payload(Bytes data, i64 at, i64 end, Numbers plan, i64 mask, i64 slot) noexcept nogil

@cython.locals(end=i64)
cdef inline i64 _content_end(Bytes data, i64 payload, i64 after, i64 head) noexcept nogil

@cython.locals(depth=i64, missing=i64, head=i64, key=i64, payload=i64, after=i64, slot=i64, action=i64, content_end=i64)
cdef i64 _walk_field(
    Bytes data, i64 at, i64 end, bint is_record, i64 state, Numbers plan, i64 mask, Numbers stack, i64 room, i64 weight
) noexcept nogil

@cython.locals(mask=i64, room=i64, stack=Numbers, after=i64)
cpdef tuple walk_fields(Bytes data, i64 at, i64 end, i64 state, Numbers plan, i64 max_depth)

@cython.locals(size=i64, rows=i64, mask=i64, room=i64, stack=Numbers, after=i64, at=i64, end=i64)
cpdef tuple walk_records(Bytes data, Numbers table, i64 row, i64 trailer_size, i64 state, Numbers plan, i64 max_depth)
