"""Where bytes lie, and what encloses them.

A `Region` is a range of a buffer. Its `enclosure` is whatever must follow when the region changes: a field's length
prefix, a frame's header and checksum, or a layer that has to be encoded again. Each enclosure lies in an outer
region, up to the document's own bytes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from protoloupe.containers.protocols import Framing
from protoloupe.containers.stack import Stack
from protoloupe.index.buffer import Buffer
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice, apply_splices
from protoloupe.wire import codec


@dataclass(slots=True, eq=False)
class Region:
    """A range of a buffer, with whatever encloses it."""

    buffer: Buffer
    start: int
    end: int
    enclosure: Occurrence | Layered | None = None
    depth: int = 0

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def data(self) -> Rope:
        return self.buffer.data.slice(self.start, self.end)

    def read(self, limit: int | None = None) -> bytes:
        return self.buffer.data.read(self.start, self.end if limit is None else min(self.end, self.start + limit))


@dataclass(slots=True, eq=False)
class Occurrence:
    """One field on the wire, one element of a packed list, or one frame. Offsets count from the buffer's start."""

    outer: Region
    tag: int
    start: int
    payload_start: int
    payload_end: int
    end: int
    missing: int = 0  # bytes that it declares and lacks; 1 for a group that is never closed
    framing: Framing | None = None

    @property
    def number(self) -> int:
        return codec.decode_tag(self.tag)[0]

    @property
    def wire_type(self) -> int:
        return self.tag & codec.TYPE_MASK

    @property
    def is_packed_element(self) -> bool:
        return self.number == 0

    @property
    def content(self) -> Region:
        return Region(self.outer.buffer, self.payload_start, self.payload_end, self, self.outer.depth + 1)

    @property
    def data(self) -> Rope:
        return self.outer.buffer.data.slice(self.start, self.end)

    @property
    def head(self) -> bytes:
        return self.outer.buffer.data.read(self.start, self.payload_start)

    @property
    def length_start(self) -> int:
        """Where the tag ends. A frame has no tag, and a packed element no head at all."""
        has_tag = not self.framing and not self.is_packed_element
        return self.start + codec.decode_varint(self.head)[1] if has_tag else self.start

    def enclose(self, splices: Sequence[Splice], mend: bool) -> list[Splice]:
        """Add what this field or frame needs to splices in its payload. Unless mended, a cut-off one stays so."""
        if self.framing:
            return self._reframe(self.framing, splices, mend)
        if self.wire_type == codec.START_GROUP and self.missing and mend:
            return [*splices, Splice(self.end, self.end, Rope(codec.encode_tag(self.number, codec.END_GROUP)))]
        if self.wire_type != codec.LENGTH_DELIMITED:
            return list(splices)
        old = self.head[self.length_start - self.start :]
        size = self.payload_end - self.payload_start + sum([splice.growth for splice in splices])
        new = codec.encode_varint_like(size if mend else size + self.missing, old)
        return [*_if_changed(self.length_start, old, new), *splices]

    def _reframe(self, framing: Framing, splices: Sequence[Splice], mend: bool) -> list[Splice]:
        data = self.outer.buffer.data
        growth = sum([splice.growth for splice in splices])
        payload = apply_splices(data, splices).slice(self.payload_start, self.payload_end + growth)
        old_tail = data.read(self.payload_end, self.end)
        if self.missing and not mend:
            trailer_size = framing.header.trailer_size if framing.header else 0
            declared = payload + Rope(_Zeros(max(self.missing + len(old_tail) - trailer_size, 0)))
            head, tail = framing.envelope(declared, self.head, None)[0], old_tail
        else:
            head, tail = framing.envelope(payload, self.head, None if self.missing else old_tail)
        return [*_if_changed(self.start, self.head, head), *splices, *_if_changed(self.payload_end, old_tail, tail)]


@dataclass(slots=True, eq=False)
class Layered:
    """Containers inside one field or frame. They are encoded again as soon as an edit is made beneath them."""

    outer: Region
    stack: Stack

    def region(self, unpacked: Buffer) -> Region:
        before, after = self.stack.margins
        depth = self.outer.depth + 1
        if self.stack.transforms:
            return Region(unpacked, before, unpacked.data.size - after, self, depth)
        return Region(self.outer.buffer, self.outer.start + before, self.outer.end - after, self, depth)

    def enclose(self, splices: Sequence[Splice], mend: bool) -> list[Splice]:
        if not self.stack.transforms:
            return list(splices)
        packed = self.stack.pack(apply_splices(self.stack.data, splices), mending=mend)
        return [Splice(self.outer.start, self.outer.end, packed)]


@dataclass(eq=False)
class _Zeros:
    size: int

    def read(self, start: int, end: int) -> bytes:
        return bytes(end - start)


def _if_changed(start: int, old: bytes, new: bytes) -> list[Splice]:
    return [] if old == new else [Splice(start, start + len(old), Rope(new))]
