"""What the framings share: a frame from its header, and how well some bytes fit a framing.

A fit rests on the records, not on the lengths alone: almost any bytes start with a length that is in range.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Final

from protoloupe.containers import registry
from protoloupe.containers.probe import Soundness, examine, is_in_order
from protoloupe.containers.protocols import Frame, Framing
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault

_SAMPLED_FRAMES: Final = 24


def frame_after(start: int, header_size: int, length: int, end: int, trailer_size: int = 0) -> Frame | Fault:
    """The frame whose header is whole and declares `length` bytes."""
    payload_start = start + header_size
    payload_end = payload_start + length
    if payload_end + trailer_size <= end:
        return Frame(payload_start, payload_end, payload_end + trailer_size)
    if payload_end <= end:
        message = f"the {'checksum' if trailer_size > 1 else 'end'} of a record is cut off"
    else:
        message = f"a record declares {length:,} bytes and has {end - payload_start:,}"
    return Fault(start, message, header_size + length + trailer_size, 0, header_size, tells_of_cut=payload_end <= end)


def cut_header(start: int, needs: int) -> Fault:
    return Fault(start, "the header of a record is cut off", needs, tells_of_cut=True)


def four_byte_length(size: int) -> int:
    if size >> 32:
        raise EditError(f"a record of {size:,} bytes does not fit a 4-byte length")
    return size


def frames(framing: Framing, data: Rope) -> Iterator[Frame | Fault]:
    """Each frame in turn, then the fault that stops the stream, if there is one."""
    offset = 0
    while offset < data.size:
        frame = framing.read_frame(data, offset, data.size)
        yield frame
        if isinstance(frame, Fault):
            return
        offset = frame.end


def score_by_records(framing: Framing, data: Rope) -> float:
    """0.6 to 0.8 for a sound stream, 0.5 to 0.6 for a damaged one, and about 0.3 for one record that is cut off."""
    sound = empty = unsound = 0
    first_tags: set[bytes] = set()
    for frame in islice(frames(framing, data), _SAMPLED_FRAMES):
        if isinstance(frame, Fault):
            return _score_damaged(data, frame, sound - 3 * unsound - empty // 2, first_tags)
        if frame.payload_start == frame.payload_end:
            empty += 1
        elif _holds_a_message(data, frame):
            sound += 1
            first_tags.add(data.read(frame.payload_start, frame.payload_start + 1))
        else:
            unsound += 1
            if unsound > 2:
                return 0.6 if sound >= 3 + empty else 0.0
    if unsound:
        return 0.6 if sound >= 2 * unsound + empty else 0.0
    return 0.8 - 0.2 * empty / (sound + empty) if sound else 0.0


def score_weak_framing(framing: Framing, data: Rope) -> float:
    """For a framing that chance often fits. It scores below a bare message in order, and above any other."""
    first = framing.read_frame(data, 0, data.size)
    if isinstance(first, Fault) or not _holds_a_message(data, first):
        return 0.0
    score = score_by_records(framing, data)
    if is_in_order(data):
        return 0.7 if score >= 0.8 and first.end < data.size else 0.0
    return 0.95 if score >= 0.8 and first.end < data.size else score if score > 0.5 else 0.0


def _holds_a_message(data: Rope, frame: Frame) -> bool:
    payload = data.slice(frame.payload_start, frame.payload_end)
    if not frame.is_record:
        return True
    if frame.wrapper:
        return frame.wrapper.score(payload) > 0
    if examine(payload) is Soundness.WHOLE:
        return True
    return any(registry.wraps_record(each, payload) for each in registry.record_layers())


def _score_damaged(data: Rope, fault: Fault, sound: int, first_tags: set[bytes]) -> float:
    if sound >= 3:
        return 0.6
    rest = data.slice(fault.offset + fault.header_size)
    if not fault.is_cut_off or sound < 0:
        return 0.0
    if not fault.header_size or not rest.size:
        return 0.5 if sound and fault.offset >= 4 else 0.0
    if examine(rest) < Soundness.CUT_OFF:
        return 0.5 if sound == 2 and len(first_tags) == 1 else 0.0
    if sound == 2 or rest.read(0, 1) in first_tags:
        return 0.55
    # Of two byte orders, the one that declares less is the more likely.
    return 0.3 - fault.needs.bit_length() / 1000 if sound or not fault.offset else 0.0
