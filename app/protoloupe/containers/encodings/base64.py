"""Base64, standard or URL-safe, padded or not, on one line or wrapped, bare or in quotes.

A save keeps the alphabet, the padding, the line width and what surrounds the text. Padded runs that follow one
another, as in gRPC-web's text form, read as one and are saved as one.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Final

from protoloupe.containers.encodings import charset
from protoloupe.containers.protocols import Context, Problem, Spelling, Unwrapped
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_BLANKS: Final = " \t\r\n"
_MARGIN: Final = _BLANKS + "\"'"
_FOREIGN: Final = re.compile(r"[^A-Za-z0-9+/_=\- \t\r\n\"']")
_RUNS: Final = re.compile(r"(?:[A-Za-z0-9+/]++={0,2})++|(?:[A-Za-z0-9_-]++={0,2})++")
_WRAPPED: Final = re.compile(r"(\S++)([ \t\r]*+\n[ \t]*+)[^\s\"']")
_TO_STANDARD: Final = str.maketrans("-_", "+/", _MARGIN)
_PLAIN: Final = re.compile(rb"([A-Za-z0-9+/_-]++)={0,2}")
_BYTES_TO_STANDARD: Final = bytes.maketrans(b"-_", b"+/")
_TO_URL_SAFE: Final = str.maketrans("+/", "-_")


@dataclass
class _Style:
    before: str = ""
    after: str = ""
    is_url_safe: bool = False
    is_padded: bool = True
    width: int = 0
    line_break: str = ""
    unread: str = ""  # from the first character that is not base64

    def describe(self) -> str:
        words = ["URL-safe" if self.is_url_safe else "standard alphabet"]
        words += [] if self.is_padded else ["no padding"]
        return ", ".join(words + ([f"{self.width} characters a line"] if self.width else []))


class Base64(Spelling):
    """The Base64 encoding (RFC 4648)."""

    def score(self, data: Rope) -> float:
        """Any one word is base64, so short text scores low and is judged by what it decodes to."""
        lines = charset.text_sample(data).strip(_MARGIN).split("\n")
        text = "".join(line.strip(_BLANKS) for line in lines)
        if len(text) < 2 or not _RUNS.fullmatch(text):
            return 0.0
        widths = {len(line.strip()) for line in lines[:-1]} - {0}
        is_varied = all(re.search(kind, text) for kind in ("[a-z]", "[A-Z]", "[0-9+/=]"))
        is_regular = len(widths) <= 1
        is_long = len(text) > 1000 or (len(text) >= 24 and is_varied)
        return 0.6 if is_regular and (is_long or (text.endswith("=") and len(text) % 4 == 0)) else 0.4

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        style = _Style()
        problems: list[Problem] = []
        decoded = Rope.from_chunks(_decode(data, style, problems))
        if problems and not decoded.size:
            raise FormatError(problems[0].message)

        def repack(edited: Rope, tail: str = style.unread) -> Rope:
            shown = _with_style_of(charset.neighbours(context), style, data, decoded.size)
            return charset.write_text(chain(_encode(edited, shown), [tail]), data)

        return Unwrapped(decoded, repack, problems, style.describe(), mend=lambda edited: repack(edited, ""))

    def decode_line(self, line: bytes) -> bytes | None:
        run = _PLAIN.fullmatch(line)
        if not run or len(run[1]) % 4 == 1:
            return None
        return binascii.a2b_base64(run[1].translate(_BYTES_TO_STANDARD) + b"==")

    def wrap(self, data: Rope, context: Context) -> Rope:
        return charset.write_text(_encode(data, _Style()), Rope())


def _with_style_of(neighbours: str, style: _Style, own: Rope, size: int) -> _Style:
    """What a line cannot show, as it has no sign of its alphabet or needs no padding, follows the other lines."""
    if not neighbours:
        return style
    if not re.search(rb"[+/_-]", own.read()):
        style = replace(style, is_url_safe=bool(re.search("[_-]", neighbours)) and not re.search("[+/]", neighbours))
    lacks_padding = "=" not in neighbours and any(len(run.strip(_MARGIN)) % 4 for run in neighbours.split()[:-1])
    return style if size % 3 else replace(style, is_padded=not lacks_padding)


def _decode(data: Rope, style: _Style, problems: list[Problem]) -> Iterator[bytes]:
    """Fills in the style and the problems on the way."""
    pending = ""
    seen = 0
    has_padding = False
    texts = charset.read_text(data, "base64")
    for text in texts:
        if not seen:
            style.before = text[: len(text) - len(text.lstrip(_MARGIN))]
            if wrapped := _WRAPPED.match(text, len(style.before)):
                style.width, style.line_break = len(wrapped[1]), wrapped[2]
        if foreign := _FOREIGN.search(text):
            where = f"character {seen + foreign.start() + 1:,}"
            problems.append(Problem(f"the base64 text has {foreign[0]!r} at {where}, and is read no further"))
            text, style.unread = text[: foreign.start()], text[foreign.start() :] + "".join(texts)
        seen += len(text)
        content = text.rstrip(_MARGIN)
        style.after = ("" if content else style.after) + text[len(content) :]
        style.is_url_safe |= "-" in text or "_" in text
        has_padding |= "=" in text
        *runs, pending = (pending + text.translate(_TO_STANDARD)).split("=")
        whole = len(pending) - len(pending) % 4
        yield from (_decode_run(run, problems) for run in (*runs, pending[:whole]))
        pending = pending[whole:]
    # Where no padding was due, the text follows the usual style of its alphabet.
    style.is_padded = has_padding or not (pending or style.is_url_safe)
    style.after = style.after if seen > len(style.before) else ""
    yield _decode_run(pending, problems)


def _decode_run(run: str, problems: list[Problem]) -> bytes:
    if len(run) % 4 == 1:
        run = run[:-1]
        if not problems:
            problems.append(Problem("the base64 text is cut off: it ends in the middle of a byte"))
    return binascii.a2b_base64(run + "==")


def _encode(data: Rope, style: _Style) -> Iterator[str]:
    yield style.before
    width = style.width or 1
    step = 3 * width * max(1, (64 << 10) // width)  # whole groups and whole lines
    for index, chunk in enumerate(data.chunks("Writing base64", step)):
        text = binascii.b2a_base64(chunk, newline=False).decode()
        text = text.translate(_TO_URL_SAFE) if style.is_url_safe else text
        text = text if style.is_padded else text.rstrip("=")
        if style.width:
            text = style.line_break.join(text[start : start + width] for start in range(0, len(text), width))
        yield style.line_break + text if index else text
    yield style.after
