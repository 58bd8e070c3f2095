# cython: language_level=3, boundscheck=True, wraparound=False, initializedcheck=False, show_performance_hints=False
# primitives.py with C types, for compiled kernels to inline. The comments are there.

ctypedef long long i64
ctypedef const unsigned char[::1] Bytes
ctypedef long long[::1] Numbers

cdef enum:
    VARINT = 0
    FIXED64 = 1
    LENGTH_DELIMITED = 2
    START_GROUP = 3
    END_GROUP = 4
    FIXED32 = 5
    TYPE_BITS = 3
    TYPE_MASK = 7
    WIDTH_BITS = 3
    WIDTH_MASK = 7
    CONTINUES = 0x80
    MAX_TAG_WIDTH = 5
    MAX_VARINT_WIDTH = 10

cdef inline i64 varint_end(Bytes data, i64 at, i64 end, i64 width) noexcept nogil:
    if end > at + width:
        end = at + width
    while at < end:
        if data[at] < CONTINUES:
            return at + 1
        at += 1
    return -1

cdef inline i64 varint_value(Bytes data, i64 at, i64 end) noexcept nogil:
    cdef i64 value, shift, bits
    value = shift = 0
    while at < end:
        bits = data[at] & ~CONTINUES
        if shift < 56:
            value |= bits << shift
        elif bits:
            return 0x100000000000000
        shift += 7
        at += 1
    return value

cdef inline i64 read_head(Bytes data, i64 at, i64 end) noexcept nogil:
    cdef i64 tag, after
    tag = data[at]
    after = at + 1
    if tag >= CONTINUES:
        after = varint_end(data, at, end, MAX_TAG_WIDTH)
        if after < 0:
            return -1
        tag = varint_value(data, at, after)
    if tag <= TYPE_MASK or tag >> 32 or tag & TYPE_MASK > FIXED32:
        return -1
    return tag << WIDTH_BITS | after - at

cdef inline i64 payload_end(Bytes data, i64 at, i64 end, i64 wire_type) noexcept nogil:
    cdef i64 after
    if wire_type == LENGTH_DELIMITED:
        if at < end and data[at] < CONTINUES:
            return at + 1 + data[at]
        after = varint_end(data, at, end, MAX_VARINT_WIDTH)
        return -1 if after < 0 else after + varint_value(data, at, after)
    if wire_type == VARINT:
        return varint_end(data, at, end, MAX_VARINT_WIDTH)
    if wire_type == FIXED32:
        return at + 4
    return at + 8 if wire_type == FIXED64 else at

cdef inline i64 group_end(Bytes data, i64 at, i64 end, i64 tag) noexcept nogil:
    cdef i64 depth, head, wire_type
    depth = 1
    while 0 <= at < end:
        head = read_head(data, at, end)
        if head < 0:
            break
        wire_type = head >> WIDTH_BITS & TYPE_MASK
        at = payload_end(data, at + (head & WIDTH_MASK), end, wire_type)
        depth += (wire_type == START_GROUP) - (wire_type == END_GROUP)
        if depth == 0:
            return at if head >> WIDTH_BITS == tag - START_GROUP + END_GROUP else -1
    return -1

cdef inline i64 field_end(Bytes data, i64 at, i64 end, i64 head) noexcept nogil:
    cdef i64 tag
    tag = head >> WIDTH_BITS
    if head < 0 or tag & TYPE_MASK == END_GROUP:
        return -1
    if tag & TYPE_MASK == START_GROUP:
        return group_end(data, at + (head & WIDTH_MASK), end, tag)
    return payload_end(data, at + (head & WIDTH_MASK), end, tag & TYPE_MASK)
