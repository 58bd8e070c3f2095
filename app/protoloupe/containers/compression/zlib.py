"""zlib, and the deflate data in it alone. A save keeps the window size and the level that a zlib header states."""

import zlib
from collections.abc import Iterator
from typing import Final

from protoloupe.containers.compression.base import Compression, Decoder, Inflater, deflate, packing_chunks
from protoloupe.storage.rope import Rope

_LEVELS: Final = (1, 4, 6, 9)
_SAMPLE_SIZE: Final = 1024
_BLOCK_TYPE: Final = 0b110  # 0 for a block that is stored as it is


class Zlib(Compression):
    """zlib compression (RFC 1950)."""

    def starts_member(self, head: bytes) -> bool:
        needs_dictionary = len(head) < 2 or head[1] & 0x20
        return not needs_dictionary and head[0] & 0x8F == 8 and int.from_bytes(head[:2], "big") % 31 == 0

    def score(self, data: Rope) -> float:
        """Many messages start with a valid header, such as `08 1d`, so the sample must also unpack."""
        sample = data.read(0, _SAMPLE_SIZE)
        if not self.starts_member(sample):
            return 0.0
        is_usual = sample[0] == 0x78
        inflater = zlib.decompressobj()
        try:
            output = inflater.decompress(sample)
        except zlib.error:
            return 0.45 if is_usual else 0.0
        if inflater.eof or (is_usual and len(sample) == _SAMPLE_SIZE):
            return 1.0
        return 0.0 if not output else 0.7 if is_usual or len(sample) == _SAMPLE_SIZE else 0.25

    def decoder(self) -> Decoder:
        return Inflater(zlib.MAX_WBITS)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        method, flags = b"\x78\x9c" if old is None else old.read(0, 2)
        return deflate(packing_chunks(data), _LEVELS[flags >> 6], max(8 + (method >> 4), 9))


class Deflate(Compression):
    """Deflate compression with no header and no checksum (RFC 1951)."""

    has_signature = False
    has_one_member = True

    def starts_member(self, head: bytes) -> bool:
        return bool(head)

    def score(self, data: Rope) -> float:
        """The stream must end exactly where the data does, unless the sample gives out first."""
        sample = data.read(0, _SAMPLE_SIZE)
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        try:
            output = inflater.decompress(sample)
        except zlib.error:
            return 0.0
        if not output or inflater.unused_data or inflater.eof != (data.size == len(sample)):
            return 0.0
        # A short pattern that inflates once goes on doing so. True deflate data repeats only at a high ratio.
        is_coded = not inflater.eof and sample[0] & _BLOCK_TYPE and len(output) < 20 * len(sample)
        return 0.0 if is_coded and 2 * len(zlib.compress(sample)) < len(sample) else 0.8

    def decoder(self) -> Decoder:
        return Inflater(-zlib.MAX_WBITS)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        return deflate(packing_chunks(data), zlib.Z_DEFAULT_COMPRESSION, -zlib.MAX_WBITS)
