"""What is drawn: cards, and the wires between them. A card knows its size, and where each of its texts goes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Final, Literal, NamedTuple
from unicodedata import east_asian_width

from protoloupe.analysis.drawing.families import Family
from protoloupe.analysis.drawing.layout import Box, Size
from protoloupe.tree.scalar_text import printable

TITLE_HEIGHT: Final = 24
LINE_HEIGHT: Final = 16
CORNER: Final = 5
_PADDING: Final = 9
_FOOT: Final = 4
_MIN_WIDTH: Final = 56
_MAX_WIDTH: Final = 290
_MAX_LABEL: Final = 120
_LONGEST_TEXT: Final = 120  # no more letters than this can fit

Style = Literal["title", "plain", "dim", "link", "shape"]
FONT_SIZES: Final[dict[Style, int]] = {"title": 12, "plain": 11, "dim": 11, "link": 11, "shape": 10}

# In ems, and generous: an SVG is shown in a font that we cannot measure.
_LETTER_WIDTHS: Final = {
    **dict.fromkeys("ijl.,:;'|! ", 0.33),
    **dict.fromkeys("Iftr()[]/-", 0.42),
    **dict.fromkeys("ABCDGHKNOQRUVXZ", 0.74),
    **dict.fromkeys("mwMW×…@%=", 0.96),
}
_USUAL_WIDTH: Final = 0.63


class Line(NamedTuple):
    """A line under a card's title, such as a weight. A click on it selects `path`, or opens the graph there."""

    label: str
    text: str = ""
    path: str | None = None
    opens: bool = False


class Card(NamedTuple):
    """A node, an input, an output or a name that nothing defines."""

    title: str
    family: Family
    path: str
    name: str = ""
    lines: tuple[Line, ...] = ()
    shape: str = ""  # of what it gives: the label of the edges that leave it
    keywords: str = ""  # more that Find matches, such as the names of its values

    @property
    def size(self) -> Size:
        widths = [text_width(self.title, "title"), *(_line_width(line) for line in self.lines)]
        height = TITLE_HEIGHT + (len(self.lines) * LINE_HEIGHT + _FOOT if self.lines else 0)
        return round(min(max(max(widths) + 2 * _PADDING + 1, _MIN_WIDTH), _MAX_WIDTH)), height


class Wire(NamedTuple):
    """An edge between two cards, by their places in the list."""

    source: int
    target: int
    is_control: bool = False  # it orders the two, and carries no value


class Text(NamedTuple):
    """A text that fits its place. `y` is its middle, and `x` its left end, middle or right end."""

    x: float
    y: float
    text: str
    style: Style
    anchor: Literal["start", "middle", "end"]


@lru_cache(maxsize=16384)
def text_width(text: str, style: Style) -> float:
    letters = printable(text[:_LONGEST_TEXT])
    ems = sum(_LETTER_WIDTHS.get(each) or (1 if east_asian_width(each) in "WF" else _USUAL_WIDTH) for each in letters)
    return ems * FONT_SIZES[style]


@lru_cache(maxsize=16384)
def fitted(text: str, style: Style, width: float) -> str:
    """Printable, and cut in the middle, since names differ at the end."""
    if len(text) <= _LONGEST_TEXT and text_width(text, style) <= width:
        return printable(text)
    for kept in range(min(len(text), int(width / FONT_SIZES[style] * 2.5)), 2, -1):
        cut = f"{text[: kept // 3]}…{text[kept // 3 - kept :]}"
        if text_width(cut, style) <= width:
            return printable(cut)
    return "…"


def texts_of(card: Card, box: Box) -> Iterator[Text]:
    inner = box.width - 2 * _PADDING
    yield Text(box.middle, box.y + TITLE_HEIGHT / 2, fitted(card.title, "title", inner), "title", "middle")
    for at, line in enumerate(card.lines):
        y = line_top(box, at) + LINE_HEIGHT / 2
        room = inner
        if line.text:
            style: Style = "link" if line.opens else "plain"
            text = fitted(line.text, style, inner - _label_width(line))
            room -= text_width(text, style) + _PADDING
            right = box.x + box.width - _PADDING
            yield Text(right, y, text, style, "end") if line.label else Text(box.middle, y, text, style, "middle")
        if line.label:
            yield Text(box.x + _PADDING, y, fitted(line.label, "dim", room + 0.5), "dim", "start")


def line_at(card: Card, box: Box, y: float) -> Line | None:
    at = int((y - line_top(box, 0)) // LINE_HEIGHT)
    return card.lines[at] if 0 <= at < len(card.lines) else None


def line_top(box: Box, at: int) -> float:
    return box.y + TITLE_HEIGHT + _FOOT / 2 + at * LINE_HEIGHT


def _label_width(line: Line) -> float:
    return min(text_width(line.label, "dim"), _MAX_LABEL) + _PADDING if line.label else 0


def _line_width(line: Line) -> float:
    if not line.text:
        return min(text_width(line.label, "dim"), 1.5 * _MAX_LABEL)
    return _label_width(line) + text_width(line.text, "plain")
