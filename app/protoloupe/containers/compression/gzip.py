"""gzip. A save keeps the header (name, time, comment, system) and the level that it states."""

import zlib
from collections.abc import Iterator
from typing import Final

from protoloupe.containers.compression.base import Compression, Decoder, Inflater, deflate, packing_chunks
from protoloupe.storage.rope import Rope

_NEW_HEADER: Final = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_HAS_CRC, _HAS_EXTRA, _HAS_NAME, _HAS_COMMENT = 2, 4, 8, 16
_GZIP_WINDOW: Final = 16 + zlib.MAX_WBITS
_LEVELS: Final = {2: 9, 4: 1}


class Gzip(Compression):
    """gzip compression (RFC 1952)."""

    def starts_member(self, head: bytes) -> bool:
        return head.startswith(_NEW_HEADER[:3])

    def decoder(self) -> Decoder:
        return Inflater(_GZIP_WINDOW)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        header = _NEW_HEADER if old is None else _reusable_header(old.read(0, 128 << 10))
        member = deflate(packing_chunks(data), _LEVELS.get(header[8], 6), _GZIP_WINDOW)
        yield header + next(filter(None, member))[len(_NEW_HEADER) :]  # in place of the header that zlib writes
        yield from member


def _reusable_header(member: bytes) -> bytes:
    size = len(_NEW_HEADER)
    if len(member) < size or member[3] >= 32:
        return _NEW_HEADER
    if member[3] & _HAS_EXTRA:
        if member[12:14] in (b"BC", b"RA"):  # bgzip and dictzip store the sizes of the old blocks here
            return member[:3] + b"\0" + member[4:size]
        size += 2 + int.from_bytes(member[10:12], "little")
    for flag in (_HAS_NAME, _HAS_COMMENT):
        if member[3] & flag:
            size = member.find(0, size) + 1 or len(member) + 1
    size += 2 if member[3] & _HAS_CRC else 0
    return member[:size] if size <= len(member) else _NEW_HEADER
