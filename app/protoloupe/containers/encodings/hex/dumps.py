"""Hex dumps with offsets, from xxd, hexdump, od, tcpdump, Wireshark, gdb and lldb.

A line is an offset, groups of digits, and perhaps the same bytes as characters. Those may look like digits too, so
a line ends where the next offset says, or where the rest of it spells the bytes so far. `*` repeats a line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.containers.compression.base import check_limit
from protoloupe.containers.encodings.hex.spelling import DecodedHex, byte_spellings, repeating_part
from protoloupe.containers.protocols import Context, Problem
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_LINE: Final = re.compile(r"([ \t]*(?:0x)?)([0-9a-fA-F]{4,16})(?: <[^>]*>)?(?:(:[ \t]+(?:0x)?|[ \t]+)(.*?))?[ \t]*")
_GROUP: Final = re.compile(r"([ \t]0x| {0,2}| ?- ?)((?:[0-9a-fA-F]{2})+)(?=[\s-]|$)")
_AS_CHARACTERS: Final = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))
_RADIXES: Final = {16: "x", 8: "o", 10: "d"}


class _Line(NamedTuple):
    indent: str
    offset: str
    gap: str
    groups: list[tuple[str, str]]  # what comes before some digits, and the digits
    characters: str  # with the blanks before them

    @property
    def digits(self) -> str:
        return "".join(digits for _, digits in self.groups)


def fits(sample: str) -> bool:
    texts = sample.lstrip("\r\n").splitlines()[:3]
    lines = [_parse(text) for text in texts if text.strip()]
    if not lines or not (first := lines[0]) or not first.groups:
        return False
    if len(lines) > 1 and lines[1]:
        return _radix(first, lines[1]) is not None and _is_set_off(first)
    starts_at_zero = not int(first.offset, 16) or first.gap.endswith("0x")
    return bool(first.characters and _spells(first.characters, first.digits)) or (starts_at_zero and _is_set_off(first))


def _is_set_off(line: _Line) -> bool:
    """Whether the offset looks other than one more group of digits."""
    return line.gap != " " or len(line.offset) != len(line.groups[0][1])


def _parse(text: str) -> _Line | None:
    if not (match := _LINE.fullmatch(text[:1024])):
        return None
    indent, offset, gap, rest = match.groups("")
    groups: list[tuple[str, str]] = []
    digits = ""
    end = 0
    while group := _GROUP.match(rest, end):
        groups.append((group[1], group[2]))
        digits += group[2]
        end = group.end()
        if rest.startswith("  ", end) and _spells(rest[end:], digits):
            break
    return _Line(indent, offset, gap, groups, rest[end:])


def _spells(characters: str, digits: str) -> bool:
    """Blanks are left out, as editors strip them and some programs add one in the middle."""
    expected = bytes.fromhex(digits).translate(_AS_CHARACTERS).decode().replace(" ", "")
    return characters.replace(" ", "") in (expected, f"|{expected}|", f">{expected}<")


def _radix(first: _Line, second: _Line) -> int | None:
    count = len(first.digits) // 2
    is_padded_word = not second.groups and first.groups[-1][1].startswith("00")
    for radix in (8, 16, 10) if len(first.offset) == 7 and count < 8 else _RADIXES:
        try:
            if count - int(second.offset, radix) + int(first.offset, radix) in (0, int(is_padded_word)):
                return radix
        except ValueError:
            continue
    return None


@dataclass
class _Layout:
    first: _Line
    radix: int
    swaps_pairs: bool  # plain hexdump and od -x print little-endian words
    per_line: int
    ends_with_offset: bool
    newline: str
    before: str
    after: str

    def write(self, data: Rope) -> Iterator[str]:
        first = self.first
        gaps = [gap if not index else "" for gap, digits in first.groups for index in range(len(digits) // 2)][1:]
        characters = first.characters.lstrip()
        is_bracketed = len(characters) == len(first.digits) // 2 + 2 and characters[0] in "|>"
        left, right = (characters[0], characters[-1]) if is_bracketed else ("", "")
        if len(gaps) + 1 < self.per_line:
            group = len(first.groups[0][1]) // 2
            usual = [""] * (group - 1) + [" "] if group > 1 or not gaps else repeating_part(gaps[:7])
            gaps = list(islice(cycle(usual), self.per_line - 1))
            gaps[7] = "  " if left == "|" else gaps[7]
        column = len("".join(gap + digits for gap, digits in first.groups) + first.characters) - len(characters)
        digits = byte_spellings(first.digits)
        offset = int(first.offset, self.radix)
        yield self.before
        separator = ""
        for chunk in data.chunks("Writing a hex dump", self.per_line * 1024):
            for start in range(0, len(chunk), self.per_line):
                row = chunk[start : start + self.per_line]
                shown = _swapped(row) if self.swaps_pairs else row
                text = "".join([gap + digits[byte] for gap, byte in zip(["", *gaps], shown, strict=False)])
                if characters:
                    text = f"{text}  ".ljust(column) + left + row.translate(_AS_CHARACTERS).decode() + right
                yield separator + self._label(offset) + first.gap + text
                separator = self.newline
                offset += len(row)
        yield (separator + self._label(offset) if self.ends_with_offset else "") + self.after

    def _label(self, offset: int) -> str:
        return f"{self.first.indent}{offset:0{len(self.first.offset)}{_RADIXES[self.radix]}}"


def read(text: str, context: Context) -> DecodedHex:
    body = text.lstrip("\r\n").rstrip()
    head = [line for line in body[:8192].splitlines() if line.strip()][:8]
    lines = [_parse(line) for line in head]
    first, second, *_ = (*lines, None)
    assert first, "only text that fits is read"
    is_repeated = head[1:2] == ["*"]
    radixes = (_radix(line, after) for line, after in pairwise(lines) if line and line.groups and after)
    radix = next(filter(None, radixes), 8 if is_repeated and _is_od(first, body) else 16)
    last = _parse(body.rpartition("\n")[2])
    ends_with_offset = bool(last and not last.groups)
    has_words = len(first.groups[0][1]) == 4 and ":" not in first.gap and not first.characters
    count = len(first.digits) // 2
    before = text[: len(text) - len(text.lstrip("\r\n"))]
    layout = _Layout(
        first,
        radix,
        swaps_pairs=has_words and ends_with_offset,
        per_line=count if is_repeated or (second and second.groups) else max(count, 16),
        ends_with_offset=ends_with_offset,
        newline="\r\n" if "\r\n" in text[:8192] else "\n",
        before=before,
        after=text[len(before) + len(body) :].lstrip(" "),
    )
    problems: list[Problem] = []
    data = Rope.from_chunks(_decode(text, layout, context, problems))
    note = "hex dump of little-endian words" if layout.swaps_pairs else "hex dump with offsets"
    return DecodedHex(data, layout.write, note, problems)


def _is_od(first: _Line, body: str) -> bool:
    """od's octal offsets and hexdump's hex ones have the same width, and a `*` hides the step between them."""
    offsets = re.findall(r"(?m)^([0-9a-f]{7})( ?)", body[:8192])
    is_octal = bool(offsets) and not re.search("[89a-f]", "".join(offset for offset, _ in offsets))
    return is_octal and len(first.offset) == 7 and all(offset[-2] in "0246" for offset, more in offsets if more)


def _decode(text: str, layout: _Layout, context: Context, problems: list[Problem]) -> Iterator[bytes]:
    """A row is held back until the next offset has said how long it is."""
    row = b""
    origin = start = int(layout.first.offset, layout.radix)
    is_repeated = False
    lines = text.splitlines()
    for number, line_text in enumerate(lines, 1):
        if not number & 0xFF:
            progress.report("Reading a hex dump", number, len(lines))
        if line_text.strip() in ("", "*"):
            is_repeated |= "*" in line_text
            continue
        line = _parse(line_text)
        if not line or line.offset.lower().strip("0123456789abcdef"[: layout.radix]):
            raise FormatError(f"line {number} of the hex dump does not start with an offset")
        offset = int(line.offset, layout.radix)
        check_limit("hex", offset - origin if is_repeated else 0, context)
        if is_repeated and row and offset > start:
            block = row * 4096
            for done in range(start, offset, len(block)):
                progress.report("Reading a hex dump", number, len(lines))
                yield block[: offset - done]
        elif 0 < offset - start <= len(row):
            yield row[: offset - start]
        elif row:
            yield row
            if not problems:
                problems.append(Problem(f"the offset on line {number} of the hex dump does not follow from the last"))
        row = bytes.fromhex(line.digits)
        row = _swapped(row) if layout.swaps_pairs else row
        start, is_repeated = offset, False
    yield row


def _swapped(row: bytes) -> bytes:
    row += bytes(len(row) % 2)
    swapped = bytearray(row)
    swapped[::2], swapped[1::2] = row[1::2], row[::2]
    return bytes(swapped)
