"""xz, and the older .lzma form. A save keeps the form and the kind of checksum."""

import lzma
from collections.abc import Iterator
from typing import Final

from protoloupe.containers.compression.base import Compression, Decoder, LibraryDecoder, packing_chunks
from protoloupe.storage.rope import Rope

_XZ_START: Final = b"\xfd7zX"
_LZMA_START: Final = b"\x5d\0\0"
_LZMA_HEADER_SIZE: Final = 13
_CHECKS: Final = {bytes([check]): check for check in (lzma.CHECK_NONE, lzma.CHECK_CRC32, lzma.CHECK_SHA256)}
_SMALL: Final = 1 << 16


class Xz(Compression):
    """LZMA compression."""

    def starts_member(self, head: bytes) -> bool:
        return head.startswith((_XZ_START, _LZMA_START))

    def score(self, data: Rope) -> float:
        """A message whose field 11 is a round float starts as .lzma does, so the rest of that header must fit."""
        head = data.read(0, _LZMA_HEADER_SIZE + 1)
        if not head.startswith(_LZMA_START):
            return super().score(data)
        is_size = head[5:_LZMA_HEADER_SIZE] == b"\xff" * 8 or not any(head[10:_LZMA_HEADER_SIZE])
        is_dictionary = int.from_bytes(head[1:5], "little").bit_count() in (1, 2)
        return float(is_size and is_dictionary and head[_LZMA_HEADER_SIZE:] == b"\0")

    def decoder(self) -> Decoder:
        return LibraryDecoder(lzma.LZMADecompressor(), lzma.LZMAError)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        head = b"" if old is None else old.read(0, 8)
        options = {"dict_size": _SMALL} if data.size <= _SMALL else {}  # the usual 8 MiB is slow to set up
        if head.startswith(_LZMA_START):
            compressor = lzma.LZMACompressor(lzma.FORMAT_ALONE, filters=[{"id": lzma.FILTER_LZMA1, **options}])
        else:
            check = _CHECKS.get(head[7:], lzma.CHECK_CRC64)
            compressor = lzma.LZMACompressor(check=check, filters=[{"id": lzma.FILTER_LZMA2, **options}])
        yield from map(compressor.compress, packing_chunks(data))
        yield compressor.flush()
