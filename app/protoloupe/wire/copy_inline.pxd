# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# A copy that checks its bounds once. Uncompiled kernels have `uncompiled.copy_range`.
from libc.string cimport memcpy

from protoloupe.wire.primitives_inline cimport Bytes, i64

cdef inline i64 copy_range(Bytes source, i64 start, i64 end, unsigned char[::1] target, i64 at) noexcept nogil:
    if 0 <= start < end <= source.shape[0] and 0 <= at <= target.shape[0] - (end - start):
        memcpy(&target[at], &source[start], end - start)
    return at + end - start
