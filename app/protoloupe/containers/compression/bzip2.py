"""bzip2. A save keeps the block size, which is its level."""

import bz2
from collections.abc import Iterator

from protoloupe.containers.compression.base import Compression, Decoder, LibraryDecoder, packing_chunks
from protoloupe.storage.rope import Rope


class Bzip2(Compression):
    """bzip2 compression."""

    first_step = 64  # 32 bytes can unpack to 45 MB

    def starts_member(self, head: bytes) -> bool:
        return head.startswith(b"BZh") and head[3:4].isdigit()

    def score(self, data: Rope) -> float:
        """The header is four letters, so the mark of a block or of the end must follow."""
        return float(self.starts_member(data.read(0, 4)) and data.read(4, 10) in (b"1AY&SY", b"\x17rE8P\x90"))

    def decoder(self) -> Decoder:
        return LibraryDecoder(bz2.BZ2Decompressor(), OSError)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        compressor = bz2.BZ2Compressor(9 if old is None else int(old.read(3, 4)) or 9)
        yield from map(compressor.compress, packing_chunks(data))
        yield compressor.flush()
