"""Bytes as a list of decimal numbers: `[8, 150, 1]`, `[8 150 1]`, `[]byte{8, 150, 1}`, or Java's `[8, -106, 1]`.

A save keeps the brackets, the separators of the first line, and whether bytes are signed.
"""

import re
from collections.abc import Iterator
from typing import Final

from protoloupe import progress
from protoloupe.containers.encodings import charset
from protoloupe.containers.protocols import Context, Spelling, Unwrapped
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope

_MAX_SIZE: Final = 100_000_000
_STEP: Final = 200_000
_TYPE: Final = (
    r"\[\d*\](?:byte|uint8)|(?:new )?(?:byte ?\[\d*\]|(?:Uint8Array|Buffer) ?(?:\(\d+\))?)|"
    r"Buffer\.from|bytes|bytearray|byteArrayOf|vec!|&"
)
_OPENING: Final = re.compile(rf"""[\s"']*+(?P<bracket>(?:(?:{_TYPE})\s*+)?(?:[\[{{(<]\s*+)++)?""")
_GAP: Final = re.compile(r"[\s,;]++")
_WORD: Final = re.compile(r"[^\s,;]++")
_BYTES: Final = {str(number): number & 0xFF for number in range(-128, 256)}  # so `08` is not one: that is hex
_UNSIGNED: Final = [str(byte) for byte in range(256)]
_SIGNED: Final = [str(byte - 256 if byte > 127 else byte) for byte in range(256)]


class Decimal(Spelling):
    """The encoding of bytes as decimal numbers."""

    def score(self, data: Rope) -> float:
        """Above hex in brackets, and below it without."""
        sample = charset.text_sample(data)
        start, end = charset.list_span(sample, _OPENING)
        words = _WORD.findall(sample, start, end)[: None if data.size <= charset.SAMPLE_SIZE else -1]
        if len(words) < 2 or not all(word in _BYTES for word in words):
            return 0.0
        opening = _OPENING.match(sample)
        return 0.72 if opening and opening["bracket"] else 0.55

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if data.size > _MAX_SIZE:
            raise LimitError(f"decimal text of {data.size:,} bytes is past the limit of 100 MB")
        text = "".join(charset.read_text(data, self.name))
        start, end = charset.list_span(text, _OPENING)
        is_signed = "-" in text or "byteArrayOf" in text[:start]
        decoded = Rope(b"".join(_decode(text, start, end)))

        def repack(edited: Rope) -> Rope:
            table = _SIGNED if is_signed or "-" in charset.neighbours(context) else _UNSIGNED
            stop = min(end, start + charset.SAMPLE_SIZE)
            words = _WORD.findall(text, start, stop)[: None if stop == end else -1]
            gaps, width = charset.list_layout(words, _GAP.findall(text, start, stop))
            numbers = "".join(charset.write_list(edited, self.name, [word.rjust(width) for word in table], gaps))
            before, after = charset.with_counts(text[:start], text[end:], decoded.size, edited.size)
            return charset.write_text([before, numbers.lstrip(), after], data)

        return Unwrapped(decoded, repack, note="signed bytes" if is_signed else "")

    def decode_line(self, line: bytes) -> bytes | None:
        try:
            return bytes(map(_BYTES.__getitem__, line.decode().strip("[]").replace(",", " ").split()))
        except (KeyError, UnicodeDecodeError):
            return None

    def wrap(self, data: Rope, context: Context) -> Rope:
        return charset.write_text(["[", *charset.write_list(data, self.name, _UNSIGNED, [", "]), "]"], Rope())


def _decode(text: str, start: int, end: int) -> Iterator[bytes]:
    while start < end:
        progress.report("Reading decimal", start, end)
        gap = _GAP.search(text, min(start + _STEP, end), end)
        stop = gap.end() if gap else end
        try:
            yield bytes(map(_BYTES.__getitem__, _WORD.findall(text, start, stop)))
        except KeyError:
            word = next(word for word in _WORD.finditer(text, start, stop) if word[0] not in _BYTES)
            where = charset.place(text, word.start())
            raise FormatError(f"expected a number from -128 to 255 at {where}, found {word[0][:20]!r}") from None
        start = stop
