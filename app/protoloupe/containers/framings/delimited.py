"""Records that each follow their length as a varint, as `writeDelimitedTo` writes them, or before a newline."""

from itertools import islice
from typing import Final

from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Frame, Framing, LengthHeader
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec
from protoloupe.wire.faults import Fault

_CHECKED_FRAMES: Final = 4


class Delimited(Framing):
    """The framing that puts a varint length before each record."""

    header: LengthHeader = LengthHeader(0)

    def score(self, data: Rope) -> float:
        score = super().score(data)
        # The zeros of 4-byte lengths read as empty records, which lower the score.
        return 0.0 if score < 0.7 and data.read(0, 2) == b"\0\0" else score

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        prefix = data.read(start, min(start + codec.MAX_VARINT_WIDTH, end))
        try:
            length, header_size = codec.decode_varint(prefix)
        except FormatError:
            if len(prefix) < codec.MAX_VARINT_WIDTH:
                return frames.cut_header(start, len(prefix) + 1)
            return Fault(start, "expected the length of a record, found a varint of more than 10 bytes")
        return frames.frame_after(start, header_size, length, end, self.header.trailer_size)

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return codec.encode_varint_like(payload.size, old_head or b""), b""


class DelimitedLines(Delimited):
    """The framing that puts a varint length before each record and the byte 0a after it."""

    header = LengthHeader(0, trailer_size=1)

    def score(self, data: Rope) -> float:
        first = self.read_frame(data, 0, data.size)
        if isinstance(first, Fault) or self.verify(data, 0, first):
            return 0.0
        sampled = islice(frames.frames(self, data), _CHECKED_FRAMES)
        if any(isinstance(frame, Frame) and self.verify(data, 0, frame) for frame in sampled):
            return 0.0
        return frames.score_weak_framing(self, data)

    def verify(self, data: Rope, start: int, frame: Frame) -> str | None:
        return None if data.read(frame.payload_end, frame.end) == b"\n" else "a record is not followed by a newline"

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return super().envelope(payload, old_head, old_tail)[0], b"\n"
