"""Lossless conversion between a string or bytes value and the text in its editor.

Qt's editors alter or hide some characters, so text that has any is shown with escapes. Text whose lines all end in
CRLF is shown as plain lines, and gets its CRLF back.
"""

from __future__ import annotations

import base64
import binascii
import re
from typing import Final, NamedTuple

from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import parse_value, printable, printable_lines
from protoloupe.wire.scalars import SCALARS

FORMS: Final = ("Hex", "Text", "Base64")

_DROPPED_BY_QT: Final = re.compile("[\ufdd0\ufdd1\ufeff\ufffc\ufffe\uffff]")
_ESCAPE: Final = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.?)", re.DOTALL)
_SHORT_ESCAPES: Final = {"\\": "\\", "n": "\n", "r": "\r", "t": "\t"}


class EditorFormat(NamedTuple):
    """How an editor shows a value: as hex, base64 or text, and for text its line ends and escaping."""

    form: str
    line_end: str = "\n"
    has_escapes: bool = False

    @staticmethod
    def of(data: bytes, form: str) -> EditorFormat:
        if form != "Text":
            return EditorFormat(form)
        text = data.decode("utf-8", "surrogateescape")
        line_end = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
        lines = text.replace(line_end, "\n")
        return EditorFormat(form, line_end, _escaped(lines) != lines)

    @property
    def hint(self) -> str:
        if self.has_escapes:
            return "Hidden characters are shown as escapes. Type \\\\ for a backslash."
        return "Lines end in CRLF, and new ones will too." if self.line_end != "\n" else ""

    def write(self, data: bytes) -> str:
        if self.form == "Hex":
            return data.hex(" ")
        if self.form == "Base64":
            return base64.b64encode(data).decode()
        lines = data.decode("utf-8", "surrogateescape").replace(self.line_end, "\n")
        return _escaped(lines.replace("\\", "\\\\")) if self.has_escapes else lines

    def read(self, text: str) -> bytes:
        """Raises EditError, saying why, for text that is not in this form."""
        if self.form == "Hex":
            return SCALARS["bytes"].encode(parse_value(text, SCALARS["bytes"]))
        if self.form == "Base64":
            return _from_base64(text)
        text = text.replace("\n", self.line_end)
        try:
            return (_ESCAPE.sub(_unescaped, text) if self.has_escapes else text).encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            raise EditError("the text holds half of a surrogate pair, which UTF-8 cannot store") from None


def _escaped(lines: str) -> str:
    return _DROPPED_BY_QT.sub(lambda match: f"\\u{ord(match[0]):04x}", printable_lines(lines))


def _unescaped(match: re.Match[str]) -> str:
    escape = match[1]
    if len(escape) > 1:
        code = int(escape[1:], 16)
        return chr(0xDC00 + code if escape[0] == "x" and code >= 0x80 else code)
    if escape not in _SHORT_ESCAPES:
        raise EditError(f"\\{printable(escape)} is not an escape: type \\\\ for a backslash, or \\r, \\xff, \\u202e")
    return _SHORT_ESCAPES[escape]


def _from_base64(text: str) -> bytes:
    digits = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), altchars=b"-_", validate=True)
    except (binascii.Error, ValueError):
        raise EditError("this is not base64: it has a stray character, or one is missing") from None
