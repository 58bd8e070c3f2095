"""TensorFlow's records: an 8-byte length, its checksum, the data, and the data's checksum."""

from collections.abc import Iterable
from typing import Final

from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Frame, Framing, LengthHeader
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.wire.faults import Fault

_HEADER_SIZE: Final = 12


class TFRecord(Framing):
    """The framing of TFRecord files, with their two checksums."""

    header = LengthHeader(_HEADER_SIZE, 0, 8, trailer_size=4)

    def score(self, data: Rope) -> float:
        head = data.read(0, _HEADER_SIZE)
        if len(head) < _HEADER_SIZE or any(head[5:8]):  # spares most files the checksum library
            return 0.0
        # A stream whose first checksum is wrong still shows by its records.
        return 1.0 if _is_sound_header(head) else super().score(data)

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        if end - start < _HEADER_SIZE:
            return frames.cut_header(start, _HEADER_SIZE + 4)
        head = data.read(start, start + _HEADER_SIZE)
        frame = frames.frame_after(start, _HEADER_SIZE, int.from_bytes(head[:8], "little"), end, 4)
        if isinstance(frame, Fault) and not _is_sound_header(head):
            return Fault(start, "expected the header of a record, found a length that does not match its checksum")
        return frame

    def verify(self, data: Rope, start: int, frame: Frame) -> str | None:
        if not _is_sound_header(data.read(start, frame.payload_start)):
            return "the checksum of the record's length is wrong"
        if data.read(frame.payload_end, frame.end) != _checksum_of(data, frame.payload_start, frame.payload_end):
            return "the record's checksum is wrong: its data changed after it was written"
        return None

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        length = payload.size.to_bytes(8, "little")
        return length + _masked_crc([length]), _checksum_of(payload, 0, payload.size)


def _is_sound_header(head: bytes) -> bool:
    return head[8:] == _masked_crc([head[:8]])


def _checksum_of(data: Rope, start: int, end: int) -> bytes:
    is_small = end - start <= CHUNK_SIZE
    return _masked_crc([data.read(start, end)] if is_small else data.slice(start, end).chunks("Computing a checksum"))


def _masked_crc(chunks: Iterable[bytes]) -> bytes:
    import google_crc32c

    crc: int = 0
    for chunk in chunks:
        crc = google_crc32c.extend(crc, chunk)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF).to_bytes(4, "little")
