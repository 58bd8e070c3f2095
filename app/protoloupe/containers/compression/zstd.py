"""Zstandard. A save keeps whether a frame states its size and has a checksum; a frame does not state its level.

pzstd states each frame's size in a skippable frame before it, and the seekable format lists them all in one at the
end. A save renews both.
"""

import struct
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Final

from protoloupe.containers.compression.base import (
    ChecksumError,
    Compression,
    Decoder,
    LibraryDecoder,
    PackedMember,
    packing_chunks,
)
from protoloupe.errors import UnsupportedError
from protoloupe.storage.rope import Rope

_MAGIC: Final = b"\x28\xb5\x2f\xfd"
_SKIPPABLE_MAGIC: Final = 0x184D2A5  # without its last four bits
_STATES_SIZE, _HAS_CHECKSUM = 0xE0, 0x04
_SIZE_FRAME_START: Final = b"\x50\x2a\x4d\x18\4\0\0\0"
_SEEK_TABLE_START: Final = b"\x5e\x2a\x4d\x18"
_SEEK_TABLE_END: Final = b"\xb1\xea\x92\x8f"
_MAX_LISTED_SIZE: Final = 1 << 30  # of a frame in a seek table


def _library() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


class _ZstdDecoder(LibraryDecoder):
    def __init__(self) -> None:
        zstd = _library()
        window = zstd.DecompressionParameter.window_log_max  # by default too small for `zstd --long`
        super().__init__(zstd.ZstdDecompressor(options={window: window.bounds()[1]}), zstd.ZstdError)

    def explain(self, reason: str) -> Exception:
        if "checksum" in reason:
            return ChecksumError()
        if "dictionary" in reason:
            return UnsupportedError("needs the dictionary that it was packed with (zstd -d -D unpacks it)")
        if "memory" in reason:
            return UnsupportedError("needs more memory than there is for its window")
        return super().explain(reason)


class Zstd(Compression):
    """Zstandard compression (RFC 8878)."""

    def starts_member(self, head: bytes) -> bool:
        return head == _MAGIC or int.from_bytes(head, "little") >> 4 == _SKIPPABLE_MAGIC

    def declared_size(self, data: Rope) -> int:
        try:
            return int(_library().get_frame_info(data.read(0, 18)).decompressed_size or 0)
        except _library().ZstdError:
            return 0

    def decoder(self) -> Decoder:
        return _ZstdDecoder()

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        head = b"" if old is None else old.read(0, 5)
        flags = head[4] if head[:-1] == _MAGIC else _STATES_SIZE | _HAS_CHECKSUM
        zstd = _library()
        options = {
            zstd.CompressionParameter.checksum_flag: bool(flags & _HAS_CHECKSUM),
            zstd.CompressionParameter.content_size_flag: bool(flags & _STATES_SIZE),
        }
        compressor = zstd.ZstdCompressor(options=options)
        compressor.set_pledged_input_size(data.size)
        yield from map(compressor.compress, packing_chunks(data))
        yield compressor.flush()

    def reindexed(self, old: Sequence[PackedMember], new: Sequence[PackedMember]) -> Sequence[PackedMember]:
        sizes = {frame for frame, following in pairwise(old) if frame.packed.equals(_size_frame(following).packed)}
        frames = []
        for frame in new:
            if frame not in sizes and not _is_seek_table(frame):
                is_sized = sizes and frame.packed.read(0, 4) == _MAGIC and not frame.packed.size >> 32
                frames += [_size_frame(frame), frame] if is_sized else [frame]
        if _is_seek_table(old[-1]) and all(frame.size <= _MAX_LISTED_SIZE for frame in frames):
            frames.append(_seek_table(frames))
        return frames


def _size_frame(frame: PackedMember) -> PackedMember:
    return PackedMember(Rope(_SIZE_FRAME_START + struct.pack("<I", frame.packed.size & 0xFFFFFFFF)), 0)


def _is_seek_table(frame: PackedMember) -> bool:
    packed = frame.packed
    return packed.read(0, 4) == _SEEK_TABLE_START and packed.read(packed.size - 4) == _SEEK_TABLE_END


def _seek_table(frames: Sequence[PackedMember]) -> PackedMember:
    """Without the optional checksums, which take a hash function that the library does not offer."""
    table = b"".join(struct.pack("<II", frame.packed.size, frame.size) for frame in frames)
    table += struct.pack("<IB", len(frames), 0) + _SEEK_TABLE_END
    return PackedMember(Rope(_SEEK_TABLE_START + struct.pack("<I", len(table)) + table), 0)
