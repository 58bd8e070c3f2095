"""Encode and decode arrays of varints with numpy."""

from __future__ import annotations

import numpy as np

from protoloupe.analysis.tensors.elements import Array
from protoloupe.wire import codec


def decode_varints(data: Array, starts: Array, ends: Array) -> Array:
    """The 64 bits of each varint, given where in the bytes it starts and ends."""
    values: Array = (data[starts] & 0x7F).astype(np.uint64)
    longer = np.flatnonzero(ends - starts > 1)
    for byte in range(1, codec.MAX_VARINT_WIDTH):
        if not longer.size:
            break
        more = data[starts[longer] + byte]
        values[longer] |= (more & 0x7F).astype(np.uint64) << np.uint64(7 * byte)
        longer = longer[more > 0x7F]
    return values


def encode_varints(values: Array) -> tuple[Array, Array]:
    """The bytes of minimal varints end to end, and the width of each."""
    most = max(-(-int(values.max(initial=0)).bit_length() // 7), 1)
    groups = values[:, None] >> np.arange(0, 7 * most, 7, dtype=np.uint64)
    is_used = groups > 0
    is_used[:, 0] = True
    data = groups.astype(np.uint8) & 0x7F | (groups > 0x7F).astype(np.uint8) << 7
    return data[is_used], is_used.sum(axis=1)
