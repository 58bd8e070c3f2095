"""Bytes spelled in hexadecimal: plain or in a list, as an escaped string, or as a dump with offsets.

The notation is told from a sample. A save writes the same one, in the layout of its first line.
"""

import re
from typing import Final

from protoloupe.containers.encodings import charset
from protoloupe.containers.encodings.hex import dumps, escapes, lists
from protoloupe.containers.protocols import Context, Spelling, Unwrapped
from protoloupe.errors import LimitError
from protoloupe.storage.rope import Rope

_MAX_SIZE: Final = 100_000_000
_PLAIN: Final = re.compile(rb"(?:[0-9a-fA-F]{2})++|(?:[0-9a-fA-F]{2} )++[0-9a-fA-F]{2}")


class Hex(Spelling):
    """The encoding of bytes as hexadecimal digits."""

    def score(self, data: Rope) -> float:
        sample = charset.text_sample(data)
        if not sample:
            return 0.0
        if dumps.fits(sample):
            return 0.85
        return escapes.score(sample) or lists.score(sample, is_whole=data.size <= charset.SAMPLE_SIZE)

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if data.size > _MAX_SIZE:
            raise LimitError(f"hex text of {data.size:,} bytes is past the limit of 100 MB")
        text = "".join(charset.read_text(data, "hex"))
        sample = text[: charset.SAMPLE_SIZE]
        if dumps.fits(sample):
            decoded = dumps.read(text, context)
        else:
            decoded = escapes.read(text) if escapes.score(sample) else lists.read(text)
        return Unwrapped(
            decoded.data,
            lambda edited: charset.write_text(decoded.write(edited), data),
            decoded.problems,
            decoded.note,
        )

    def decode_line(self, line: bytes) -> bytes | None:
        return bytes.fromhex(line.decode()) if _PLAIN.fullmatch(line) else None

    def wrap(self, data: Rope, context: Context) -> Rope:
        return Rope.from_chunks(chunk.hex().encode() for chunk in data.chunks("Writing hex"))
