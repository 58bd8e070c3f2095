"""The colours of text format and JSON. No token spans lines, so a line is coloured by itself, when it is in sight."""

from __future__ import annotations

import re
from typing import Final

from PySide6.QtGui import QTextBlock, QTextCharFormat, QTextLayout

from protoloupe.notation.grammar import TEXT_STRING
from protoloupe.ui.widgets import theme

# A group is named after its colour in the theme.
_TOKEN: Final = re.compile(
    rf"""(?P<dim>\#.*)
      | (?P<text>(?:{TEXT_STRING}|\w++|\[[A-Za-z][^\]]*+\])(?=\s*+[:{{<\[]))
      | (?P<string>{TEXT_STRING})
      | (?P<number>-?\.?\d[\w.+-]*+)
      | (?P<keyword>\w++)""",
    re.VERBOSE,
)
_MAX_COLOURED: Final = 2000  # characters of a line


def utf16_length(text: str) -> int:
    """Qt counts positions in these units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def colour(block: QTextBlock) -> bool:
    """Give a line its colours. False where it has them already."""
    line, colours = block.text()[:_MAX_COLOURED], theme.colours()
    stamp = hash((line, colours is theme.DARK)) % (1 << 31)
    if block.userState() == stamp:
        return False
    ranges = []
    for token in _TOKEN.finditer(line):
        style, part = QTextCharFormat(), QTextLayout.FormatRange()
        style.setForeground(getattr(colours, token.lastgroup or "text"))
        part.start, part.length, part.format = utf16_length(line[: token.start()]), utf16_length(token[0]), style
        ranges.append(part)
    block.setUserState(stamp)
    block.layout().setFormats(ranges)
    return True
