"""The constants in source code, of any language, that may hold a descriptor.

No language is parsed. A constant is found by how a descriptor starts (a line feed, or gzip's magic number) in each
spelling: escaped, base64, hex or a list of numbers. It runs on through whatever joins literals: blanks, comments,
`+`, `.` and `,`.
"""

import binascii
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from protoloupe import progress

_START: Final = re.compile(
    r"""["'](?:(?P<escaped>\\(?:n|x0[aA]|0?12|u000[aA]|037|x1[fF]))|(?P<hex>0[aA][0-9a-fA-F]{8}|1[fF]8[bB]08)"""
    r"""|(?P<base64>C[g-v][A-Za-z0-9+/]{10}|H4sI))"""
)
_GAP: Final = r"(?:[\s+.,]|//[^\n]{0,400}\n|/\*[^*]{0,400}\*/|\\\r?\n)*"
_STRING: Final = re.compile(
    _GAP + r"""b?(?:"([^"\\\n]*(?:\\(?:\r\n|.)[^"\\\n]*)*)(?:"|\\?\Z)|'([^'\\\n]*(?:\\.[^'\\\n]*)*)(?:'|\\?\Z))""",
    re.DOTALL,
)
_NUMBERS_START: Final = re.compile(r"[\[{]\s*(?://[^\n]{0,200}\n\s*)?(?=(?:0x0?[aA]|10)\s*,|0x1[fF],\s*0x8[bB])")
_NUMBERS: Final = re.compile(r"[\s,0-9a-fA-Fx]*")
_NUMBER: Final = re.compile(r"\b(?:0x([0-9a-fA-F]{1,2})|(\d{1,3}))\s*(?:,|\Z)")
_NOTHING_MORE: Final = re.compile(_GAP + r"b?\Z")
_ESCAPE: Final = re.compile(
    rb"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5}|0010[0-9a-fA-F]{4})|\r?\n\s*|(.))",
    re.DOTALL,
)
_HALF_AN_ESCAPE: Final = re.compile(r"\\(?:x[0-9a-fA-F]?|[0-7]{1,2}|[uU][0-9a-fA-F]*)\Z")
_CONTROLS: Final = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_RAW_PHP: Final = re.compile(rb"internalAddGeneratedFile\(\s*'(\n[^'\\]*(?:\\.[^'\\]*)*)(')?", re.DOTALL)


class Constant(NamedTuple):
    """The bytes of a string or array literal in source code."""

    data: bytes
    is_cut: bool


def constants_in(text: str) -> Iterator[Constant]:
    yield from _string_constants(text)
    for start in _NUMBERS_START.finditer(text):
        progress.report("Reading generated code")
        if numbers := _NUMBERS.match(text, start.end()):
            is_cut = numbers.end() == len(text)
            whole = numbers[0].rpartition(",")[0] if is_cut else numbers[0]
            values = (int(digits, 16) if digits else int(decimal) for digits, decimal in _NUMBER.findall(whole))
            yield Constant(bytes(value & 0xFF for value in values), is_cut)


def raw_php_constants(source: bytes) -> Iterator[Constant]:
    """Some versions of the PHP generator put the bytes themselves between single quotes."""
    if source.partition(b"\n")[0].endswith(b"\r"):
        source = source.replace(b"\r\n", b"\n")
    for match in _RAW_PHP.finditer(source):
        yield Constant(re.sub(rb"\\([\\'])", rb"\1", match[1]), is_cut=not match[2])


def read_strings(text: str, offset: int) -> tuple[list[str], int]:
    """The joined literals that start here, still escaped, and where they end."""
    parts: list[str] = []
    while match := _STRING.match(text, offset):
        parts.append(match[1] or match[2] or "")
        offset = match.end()
        if len(parts) % 4096 == 0:
            progress.report("Reading generated code", offset, len(text))
    return parts, offset


def unescape(literal: str, encoding: str = "utf-8") -> bytes:
    """Go means UTF-8 by a character past ASCII; Java means the byte of that number."""

    def replace(escape: re.Match[bytes]) -> bytes:
        hexadecimal, octal, short, long, other = escape.groups()
        if hexadecimal or octal:
            return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF])
        if short or long:
            return chr(int(short or long, 16)).encode(encoding, "replace")
        return bytes(_CONTROLS.get(byte, byte) for byte in other or b"")

    return _ESCAPE.sub(replace, literal.encode(encoding, "replace"))


def decode_base64(digits: str) -> bytes:
    """Padding is optional, and whatever follows the digits is ignored."""
    digits = re.split(r"[^A-Za-z0-9+/]", digits, maxsplit=1)[0]
    return binascii.a2b_base64(digits[: -1 if len(digits) % 4 == 1 else None] + "==")


def _string_constants(text: str) -> Iterator[Constant]:
    offset = 0
    while start := _START.search(text, offset):
        progress.report("Reading generated code", offset, len(text))
        parts, end = read_strings(text, start.start())
        offset = max(end, start.end())
        if not parts:
            continue
        is_cut = bool(_NOTHING_MORE.match(text, end))
        if start["base64"]:
            yield Constant(decode_base64("".join(parts)), is_cut)
        elif start["hex"]:
            digits = re.split(r"[^0-9a-fA-F]", "".join(parts), maxsplit=1)[0]
            yield Constant(bytes.fromhex(digits[: len(digits) // 2 * 2]), is_cut)
        else:
            if end == len(text):
                parts[-1] = _HALF_AN_ESCAPE.sub("", parts[-1])
            is_plain = all(part.isascii() and "\\u" not in part for part in parts)
            for encoding in ("utf-8",) if is_plain else ("utf-8", "latin-1"):
                yield Constant(b"".join(unescape(part, encoding) for part in parts), is_cut)
