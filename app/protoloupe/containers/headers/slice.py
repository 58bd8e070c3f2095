"""`slice:START[:END]`: a message inside other bytes, which are kept. Only the user chooses it.

Offsets are decimal or `0x` hexadecimal, END is not included, and a negative one counts from the end.
"""

import re
from dataclasses import replace
from typing import Final

from protoloupe.containers.protocols import Context, Unwrapped, Wrapper
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_OFFSET: Final = r"\s*(-?(?:0x[0-9a-f]{1,16}|[0-9]{1,20}))\s*"


class ByteRange(Wrapper):
    """The container whose content is a given range of the outer bytes."""

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        match = re.fullmatch(rf"{_OFFSET}(?::(?:{_OFFSET})?)?", context.argument.lower())
        if not match:
            raise FormatError("a slice is written slice:START or slice:START:END, such as slice:16:200")
        start, end = (_offset(text, data.size) for text in match.groups())
        if not 0 <= start <= end <= data.size:
            raise FormatError(f"slice:{context.argument} is not a range within the {data.size:,} bytes of the data")
        unwrapped = Unwrapped.of_range(data, start, end, f"bytes {start:,} to {end:,} of {data.size:,}")
        return replace(unwrapped, lasting_name=slice_layer(start, end, data.size))

    def wrap(self, data: Rope, context: Context) -> Rope:
        raise FormatError("a slice cannot be written around a message, as it does not say what the other bytes are")


def slice_layer(start: int, end: int, size: int) -> str:
    """Counts the end from the back, so that it names the same message after that has grown or shrunk."""
    return f"slice:{start}" if end == size else f"slice:{start}:{end - size}"


def _offset(text: str | None, size: int) -> int:
    if text is None:
        return size
    offset = int(text, 16 if "x" in text else 10)
    return offset + size if offset < 0 else offset
