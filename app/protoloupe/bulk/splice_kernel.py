# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The kernel that copies a batch's bytes: with a table of splices made, or only some ranges of them."""

from collections.abc import Sequence
from typing import Any

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:  # compiled, these are C constants and an inline function, from splice_kernel.pxd
    from protoloupe.wire.uncompiled import copy_range

    # A table has a row for each splice, in order: the range that goes, and the range of the contents that comes.
    SPLICE_START, SPLICE_END, SPLICE_FROM, SPLICE_TO, SPLICE = range(5)
    # In place of SPLICE_FROM: what comes is TFRecord's checksum of the last SPLICE_TO bytes of the result.
    CHECKSUM, CHECKSUM_SIZE = -1, 4
    BYTE_VALUES = 256


def _checksum(data: bytearray, at: int, end: int, tables: Sequence[int]) -> int:
    """A masked CRC-32C, four bytes at a step."""
    ones, mask = 0xFFFFFFFF, 0xA282EAD8
    crc = ones
    while at + 4 <= end:
        crc = (
            tables[3 * BYTE_VALUES + (crc & 0xFF ^ data[at])]
            ^ tables[2 * BYTE_VALUES + (crc >> 8 & 0xFF ^ data[at + 1])]
            ^ tables[BYTE_VALUES + (crc >> 16 & 0xFF ^ data[at + 2])]
            ^ tables[crc >> 24 ^ data[at + 3]]
        )
        at += 4
    while at < end:
        crc = tables[crc & 0xFF ^ data[at]] ^ crc >> 8
        at += 1
    crc ^= ones
    return (crc >> 15 | crc << 17) + mask & ones


def fill_crc_tables(tables: Any) -> None:
    """Fill the 4 * BYTE_VALUES numbers that checksums are worked out with."""
    polynomial = 0x82F63B78
    for at in range(4 * BYTE_VALUES):
        crc = at if at < BYTE_VALUES else tables[at - BYTE_VALUES]
        for _ in range(8):
            crc = crc >> 1 ^ (polynomial if crc & 1 else 0)
        tables[at] = crc


def apply_table(data: bytes, splices: Any, contents: Any, crc_tables: Any, result: Any) -> int:
    """Write the bytes from the first splice's start to the last one's end. Returns their count."""
    size, kept, rows = 0, splices[SPLICE_START], len(splices) // SPLICE
    with cython.nogil:
        for row in range(rows):
            at = row * SPLICE
            size = copy_range(data, kept, splices[at + SPLICE_START], result, size)
            kept = splices[at + SPLICE_END]
            if splices[at + SPLICE_FROM] != CHECKSUM:
                size = copy_range(contents, splices[at + SPLICE_FROM], splices[at + SPLICE_TO], result, size)
                continue
            crc = _checksum(result, size - splices[at + SPLICE_TO], size, crc_tables)
            for byte in range(CHECKSUM_SIZE):
                result[size + byte] = crc >> 8 * byte & 0xFF
            size += CHECKSUM_SIZE
    return size


def join_ranges(data: bytes, starts: Any, ends: Any, ending: bytes, result: Any) -> None:
    """Write each range, with `ending` after it."""
    size = 0
    with cython.nogil:
        for at in range(len(starts)):
            size = copy_range(data, starts[at], ends[at], result, size)
            size = copy_range(ending, 0, len(ending), result, size)
