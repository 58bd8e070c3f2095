"""Snappy, as one raw block or in the framing format. A save keeps which; a new layer is raw.

A raw block has no signature and is unpacked in memory.
"""

from collections.abc import Iterator
from typing import Final

import cramjam

from protoloupe.containers import probe
from protoloupe.containers.compression.base import Compression, CorruptError, Decoder, check_limit, packing_chunks
from protoloupe.containers.protocols import Context, Unwrapped
from protoloupe.errors import EditError, FormatError
from protoloupe.storage.rope import Rope

_CHUNK_HEADER_SIZE: Final = 4
_MAX_RATIO: Final = 22
_MAX_LITERAL_IN_TAG: Final = 60  # a longer literal's length is written out, which chance seldom matches


class _ChunkDecoder(Decoder):
    """The framing format, whose chunks each unpack alone. Nothing marks the last."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._pending += chunk
        while (end := _CHUNK_HEADER_SIZE + int.from_bytes(self._pending[1:4], "little")) <= len(self._pending):
            try:
                yield bytes(cramjam.snappy.decompress(probe.SNAPPY_STREAM_START + self._pending[:end]))
            except cramjam.DecompressionError as error:
                raise CorruptError("has a corrupt chunk that ends") from error
            del self._pending[:end]

    def unused(self) -> int | None:
        return None

    def may_end(self) -> bool:
        return not self._pending


class Snappy(Compression):
    """Snappy compression."""

    has_signature = False

    def starts_member(self, head: bytes) -> bool:
        return head == probe.SNAPPY_STREAM_START[:4]

    def score(self, data: Rope) -> float:
        """A short raw block is a length, a literal's tag and the message, which together may parse as well."""
        size = probe.snappy_size(data)
        if size > _MAX_LITERAL_IN_TAG or data.read(0, 10) == probe.SNAPPY_STREAM_START:
            return 1.0
        if not size:
            return 0.0
        content = Rope(bytes(cramjam.snappy.decompress_raw(data.read())))
        # Read bare, the length would be one more field 1 before the message's own.
        is_field_twice = data.read(0, 1) == content.read(0, 1) and content.read().count(content.read(0, 1)) == 1
        if probe.is_in_order(data) and not is_field_twice:
            return 0.0
        return 1.0 if probe.examine(content) is probe.Soundness.WHOLE else 0.7 if size > 10 else 0.0

    def decoder(self) -> Decoder:
        return _ChunkDecoder()

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        yield probe.SNAPPY_STREAM_START
        for chunk in packing_chunks(data):
            yield bytes(cramjam.snappy.compress(chunk)).removeprefix(probe.SNAPPY_STREAM_START)

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if data.read(0, 10) == probe.SNAPPY_STREAM_START:
            return super().unwrap(data, context)
        try:
            size = cramjam.snappy.decompress_raw_len(data.read(0, 5))
            if size > _MAX_RATIO * data.size:
                raise FormatError(f"the snappy block declares {size:,} bytes, which its {data.size:,} cannot hold")
            check_limit(self.name, size, context)
            content = Rope.from_chunks([bytes(cramjam.snappy.decompress_raw(data.read()))])
        except cramjam.DecompressionError:
            raise FormatError("the data is not snappy, or it is cut off or corrupt") from None
        return Unwrapped(content, lambda edited: self.wrap(edited, context), note="raw")

    def wrap(self, data: Rope, context: Context) -> Rope:
        if data.size * 7 // 6 >> 32:
            raise EditError(f"{data.size:,} bytes do not fit one raw snappy block")
        return Rope(bytes(cramjam.snappy.compress_raw(data.read())))
