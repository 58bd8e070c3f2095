"""The steps that every kernel takes over varints, tags and fields, for kernels that run uncompiled.

Cython inlines across modules only what a .pxd file defines, so `primitives_inline.pxd` repeats these constants and
bodies with C types. A test holds the two files to the same lines.
"""

VARINT = 0
FIXED64 = 1
LENGTH_DELIMITED = 2
START_GROUP = 3
END_GROUP = 4
FIXED32 = 5
TYPE_BITS = 3  # a tag is a field number, then this many bits of wire type
TYPE_MASK = 7
WIDTH_BITS = 3  # a head is a tag, then this many bits for the count of its bytes
WIDTH_MASK = 7
CONTINUES = 0x80  # the bit of a varint's byte which says that another follows
MAX_TAG_WIDTH = 5
MAX_VARINT_WIDTH = 10


def varint_end(data: bytes, at: int, end: int, width: int) -> int:
    """The offset after a varint of at most `width` bytes, or -1."""
    if end > at + width:
        end = at + width
    while at < end:
        if data[at] < CONTINUES:
            return at + 1
        at += 1
    return -1


def varint_value(data: bytes, at: int, end: int) -> int:
    """The value of a varint. All from 2**56 up come out as 2**56, which is too large for any tag or length."""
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


def read_head(data: bytes, at: int, end: int) -> int:
    """A valid tag and its width, as `tag << WIDTH_BITS | width`; or -1."""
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


def payload_end(data: bytes, at: int, end: int, wire_type: int) -> int:
    """From just after a tag to the end of its payload, which may lie past `end`; or -1. A group's tags have none."""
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


def group_end(data: bytes, at: int, end: int, tag: int) -> int:
    """From just after a start tag to the end of its group, or -1.

    Groups inside it are only counted: their numbers are matched when they are scanned themselves.
    """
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


def field_end(data: bytes, at: int, end: int, head: int) -> int:
    """From the start of a field, whose head has been read, to its end, which may lie past `end`; or -1."""
    tag = head >> WIDTH_BITS
    if head < 0 or tag & TYPE_MASK == END_GROUP:
        return -1
    if tag & TYPE_MASK == START_GROUP:
        return group_end(data, at + (head & WIDTH_MASK), end, tag)
    return payload_end(data, at + (head & WIDTH_MASK), end, tag & TYPE_MASK)
