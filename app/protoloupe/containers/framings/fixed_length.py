"""Records that each follow their length as two, four or eight bytes, in either byte order."""

from typing import Literal

from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Frame, Framing, LengthHeader
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault


class FixedLength(Framing):
    """The framing that puts a length of a fixed width before each record."""

    def __init__(self, width: int, byte_order: Literal["big", "little"]) -> None:
        self.header = LengthHeader(width, 0, width, byte_order == "big")
        self._width = width
        self._byte_order = byte_order

    def score(self, data: Rope) -> float:
        if self._width > 2:
            return super().score(data)
        is_in_range = int.from_bytes(data.read(0, 2), self._byte_order) < data.size  # a shortcut for a small message
        return frames.score_weak_framing(self, data) if is_in_range else 0.0

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        if end - start < self._width:
            return frames.cut_header(start, self._width)
        length = int.from_bytes(data.read(start, start + self._width), self._byte_order)
        return frames.frame_after(start, self._width, length, end)

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        if payload.size >> 8 * self._width:
            raise EditError(f"a record of {payload.size:,} bytes does not fit a {self._width}-byte length")
        return payload.size.to_bytes(self._width, self._byte_order), b""
