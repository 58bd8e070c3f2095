"""Records that each follow their length as four bytes, in either byte order."""

from typing import Literal

from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Context, Frame, LengthHeader
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault


class U32:
    def __init__(self, name: str, byte_order: Literal["big", "little"]) -> None:
        self.name = name
        self.header: LengthHeader | None = LengthHeader(4, 0, 4, byte_order == "big")
        self._byte_order = byte_order

    def score(self, data: Rope) -> float:
        return frames.score_by_records(self, data)

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        if end - start < 4:
            return frames.cut_header(start, 4)
        return frames.frame_after(start, 4, int.from_bytes(data.read(start, start + 4), self._byte_order), end)

    def verify(self, data: Rope, start: int, frame: Frame) -> str | None:
        return None

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return frames.four_byte_length(payload.size).to_bytes(4, self._byte_order), b""

    def new_record(self, message: Rope, context: Context) -> Rope:
        return frames.enveloped(self, message)
