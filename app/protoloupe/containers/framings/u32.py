"""Records that each follow their length as four bytes, in either byte order."""

from typing import Literal

from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Frame, Framing, LengthHeader
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault


class U32(Framing):
    """The framing that puts a 4-byte length before each record."""

    def __init__(self, byte_order: Literal["big", "little"]) -> None:
        self.header = LengthHeader(4, 0, 4, byte_order == "big")
        self._byte_order = byte_order

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        if end - start < 4:
            return frames.cut_header(start, 4)
        return frames.frame_after(start, 4, int.from_bytes(data.read(start, start + 4), self._byte_order), end)

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return frames.four_byte_length(payload.size).to_bytes(4, self._byte_order), b""
