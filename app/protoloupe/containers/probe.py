"""Whether some bytes read as a message at their top level, judged from a bounded sample."""

from array import array
from enum import IntEnum
from typing import Final

from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, faults, kernel

_WINDOW: Final = 4096
_MAX_WINDOWS: Final = 8


class Soundness(IntEnum):
    """How far some bytes parse as a message, from worst to best."""

    NONE = 0  # not even the first field
    BROKEN = 1
    CUT_OFF = 2
    WHOLE = 3  # as far as the sample goes


def examine(data: Rope) -> Soundness:
    """Steps over large payloads, so that a length which only happens to be in range is found out."""
    offset = 0
    for _ in range(_MAX_WINDOWS):
        window = data.read(offset, offset + _WINDOW)
        reached = kernel.skip_fields(window, 0, len(window))
        offset += reached
        if offset == data.size:
            break
        if reached == len(window):
            continue
        fault = faults.explain(data.read(offset, offset + faults.HEADER_SIZE), offset, data.size - offset)
        if codec.decode_tag(fault.tag)[1] == codec.START_GROUP:
            if (inside := faults.first_fault(window[reached:])) and not inside.is_cut_off:
                return Soundness.BROKEN if offset else Soundness.NONE
            return Soundness.WHOLE if len(window) == _WINDOW and reached < _WINDOW // 2 else Soundness.BROKEN
        size = _field_size(data, offset)
        if not size:
            return Soundness.CUT_OFF if fault.is_cut_off else Soundness.BROKEN if offset else Soundness.NONE
        offset += size
    return Soundness.WHOLE


def _field_size(data: Rope, offset: int) -> int:
    """0 if the field is broken or does not end within the data."""
    header = data.read(offset, offset + faults.HEADER_SIZE)
    return kernel.tally_fields(header, 1, data.size - offset, array("q", (0, 0, 0)))[0]
