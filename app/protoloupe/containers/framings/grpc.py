"""gRPC and gRPC-web frames: a flag byte, a 4-byte big-endian length, and a message or the text of the trailers."""

from typing import Final

from protoloupe.containers import registry
from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Frame, Framing, LengthHeader
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault

HEADER_SIZE: Final = 5
COMPRESSED: Final = 0x01
END_FLAGS: Final = 0x82  # gRPC-web sets the high bit; Connect ends a stream with flag 2


class Grpc(Framing):
    """The framing of gRPC, gRPC-web and Connect bodies."""

    header = LengthHeader(HEADER_SIZE, 1, 4, is_big_endian=True, flag_limit=0)

    def score(self, data: Rope) -> float:
        if data.size == HEADER_SIZE and not any(data.read()):
            return 0.7  # one empty message, as many calls send
        first = self.read_frame(data, 0, data.size)
        if isinstance(first, Frame) and not first.is_record:
            text = data.read(HEADER_SIZE, 1024)
            is_connect_end = first.end == data.size and text.lstrip().startswith((b"{", b"\x1f\x8b"))
            return 0.8 if is_connect_end or b"grpc-" in text.lower() else 0.0
        return super().score(data)

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        head = data.read(start, min(start + HEADER_SIZE, end))
        if head and head[0] & ~(COMPRESSED | END_FLAGS):
            return Fault(start, f"expected the flags of a gRPC frame, found the byte {head[0]:#04x}")
        if len(head) < HEADER_SIZE:
            return frames.cut_header(start, HEADER_SIZE)
        frame = frames.frame_after(start, HEADER_SIZE, int.from_bytes(head[1:], "big"), end)
        if not head[0]:
            return frame
        if isinstance(frame, Fault):
            return frame._replace(header_size=0)  # what there is of it does not read as a message
        if head[0] & END_FLAGS:
            return frame._replace(is_record=False)
        # The method is named in an HTTP header, which a capture of the body lacks.
        return frame._replace(
            wrapper=registry.compression_of(data.slice(frame.payload_start, frame.payload_end)).wrapper
        )

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return (old_head or b"\0")[:1] + frames.four_byte_length(payload.size).to_bytes(4, "big"), b""
