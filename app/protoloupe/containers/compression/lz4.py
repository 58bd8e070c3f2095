"""LZ4. A save keeps a frame's block size, its linking of blocks, its checksums and whether it states its size."""

from collections.abc import Iterator
from typing import Final

import lz4.block
import lz4.frame

from protoloupe.containers.compression.base import Compression, Decoder, LibraryDecoder, check_limit, packing_chunks
from protoloupe.containers.protocols import Context, Unwrapped, Wrapper
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_MAGIC: Final = b"\x04\x22\x4d\x18"
_IS_UNLINKED, _HAS_BLOCK_CHECKSUMS, _STATES_SIZE, _HAS_CHECKSUM = 0x20, 0x10, 0x08, 0x04
_NEW_DESCRIPTOR: Final = bytes([_IS_UNLINKED | _HAS_CHECKSUM, 0x40])
_MAX_RATIO: Final = 255


class Lz4(Compression):
    """LZ4 compression in frames, as the `lz4` program writes them."""

    def starts_member(self, head: bytes) -> bool:
        return head == _MAGIC

    def declared_size(self, data: Rope) -> int:
        head = data.read(0, 14)
        return int.from_bytes(head[6:], "little") if len(head) == 14 and head[4] & _STATES_SIZE else 0

    def decoder(self) -> Decoder:
        return LibraryDecoder(lz4.frame.LZ4FrameDecompressor(), RuntimeError)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        flags, blocks = _NEW_DESCRIPTOR if old is None else old.read(4, 6)
        compressor = lz4.frame.LZ4FrameCompressor(
            block_size=max(blocks >> 4 & 7, lz4.frame.BLOCKSIZE_MAX64KB),
            block_linked=not flags & _IS_UNLINKED,
            content_checksum=bool(flags & _HAS_CHECKSUM),
            block_checksum=bool(flags & _HAS_BLOCK_CHECKSUMS),
        )
        yield compressor.begin(data.size if flags & _STATES_SIZE else 0)
        yield from map(compressor.compress, packing_chunks(data))
        yield compressor.flush()


class Lz4Block(Wrapper):
    """One LZ4 block with no frame, for a format that states the unpacked size elsewhere."""

    name = "lz4"

    def __init__(self, size: int) -> None:
        self._size = size

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        check_limit(self.name, self._size, context)
        try:
            content = lz4.block.decompress(data.read(), min(self._size, _MAX_RATIO * data.size))
        except (lz4.block.LZ4BlockError, OverflowError):
            raise FormatError(f"the lz4 block is corrupt, or holds more than {self._size:,} bytes") from None
        return Unwrapped(Rope(content), lambda edited: self.wrap(edited, context))

    def wrap(self, data: Rope, context: Context) -> Rope:
        return Rope(lz4.block.compress(data.read(), store_size=False))
