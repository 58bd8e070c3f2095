"""A list of bytes as source code or a debugger has it: `(byte) 0x96`, `150u8`, `0x96.toByte()`, `[6] => 150`.

A save spells each byte as the old list spelled one of its half, below 128 or not, and numbers the items anew.
"""

import re
from itertools import cycle, pairwise
from typing import Final

from protoloupe.containers.encodings import charset
from protoloupe.containers.protocols import Unwrapped
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_INDEX: Final = r"""\[\d++\]\s*+(?:=>|[:=])?\s*+|"\d++":\s*+|\d++ => """
_CAST: Final = r"\((?:s?byte|u8|uint8_t|(?:unsigned )?char)\) ?|(?:int|byte|UInt8)\("
_NUMBER: Final = r"-?(?:(?:0[xX]|16#)[0-9a-fA-F]{1,2}|0x0{2,6}[0-9a-fA-F]{2}|[1-9]\d{0,2}|0)"
_SUFFIX: Final = r"_?[ui]8|uy|[uUy]|\.to(?:U?Byte)(?:\(\))?| as [ui]8"
_CHARACTER: Final = r" '(?:\\[0-7]{3}|\\?.)'"  # gdb's, after the number
_VALUE: Final = rf"(?:int|byte|UInt8)\({_NUMBER}\)|(?:{_CAST})?{_NUMBER}(?:{_SUFFIX})?(?![\w#]|[.:]\d)"
_ANY_ITEM: Final = rf"(?:{_INDEX})?(?:{_VALUE})(?:{_CHARACTER})?"
LIST: Final = rf"(?<![\w.#-])({_ANY_ITEM}(?:[\s,;]++{_ANY_ITEM})++)"

_ITEM: Final = re.compile(
    rf"(?P<index>{_INDEX})?(?P<cast>{_CAST})?(?P<number>{_NUMBER})(?![0-9a-fA-F])"
    rf"(?P<suffix>{_SUFFIX}|\))?(?:{_CHARACTER})?"
)
_HAS_SIGNED_BYTES: Final = re.compile(r"(?<!u)byteArrayOf|Array\[Byte\]|Int8Array|\bi8\b|==> byte\[")


def open_list(run: str, before: str) -> Unwrapped:
    items = list(_ITEM.finditer(run))
    values = [_value(item["number"]) for item in items]
    if not items or not all(-128 <= value < 256 for value in values):
        raise FormatError("a byte is a number from -128 to 255")
    low = next((item for item, value in zip(items, values, strict=True) if 0 <= value < 128), items[0])
    high = next((item for item, value in zip(items, values, strict=True) if not 0 <= value < 128), None)
    is_signed = min(values) < 0 or (not high and not low["cast"] and bool(_HAS_SIGNED_BYTES.search(before)))

    def repack(edited: Rope) -> Rope:
        gaps = [run[left.end() : right.start()] for left, right in pairwise(items)]
        gaps, column_width = charset.list_layout([item[0] for item in items], gaps)
        width = min(len(item["number"].lstrip("-")) for item in items)
        is_upper = bool(re.search(r"(?:0[xX]|#)\d?[A-F]", run))
        words = [
            _word(high or low if byte > 127 else low, byte - 256 if is_signed and byte > 127 else byte, width, is_upper)
            for byte in range(256)
        ]
        label = re.split(r"(\d++)", items[0]["index"] or "")
        parts = []
        for at, (byte, gap) in enumerate(zip(edited.read(), cycle(gaps))):
            parts += [
                f"{label[0]}{int(label[1]) + at}{label[2]}" if label[1:] else "",
                words[byte].rjust(column_width if at else 0),
                gap,
            ]
        return Rope("".join(parts[:-1]).encode())

    return Unwrapped(Rope(bytes(value & 0xFF for value in values)), repack)


def _value(number: str) -> int:
    return int(number.replace("16#", "0x"), 0)


def _word(model: re.Match[str], value: int, width: int, is_upper: bool) -> str:
    """`width` is that of the list's shortest number, with its prefix."""
    prefix = re.match(r"-?(0[xX]|16#|)", model["number"])
    base = prefix[1] if prefix else ""
    digits = f"{abs(value):0{max(width - len(base), 1)}{'X' if is_upper else 'x'}}" if base else str(abs(value))
    return f"{model['cast'] or ''}{'-' if value < 0 else ''}{base}{digits}{model['suffix'] or ''}"
