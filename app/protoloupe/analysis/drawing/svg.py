"""A diagram as SVG, in light colours. Names stay text, so they can be searched and copied."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import Final

from protoloupe.analysis.drawing.cards import CORNER, FONT_SIZES, TITLE_HEIGHT, Card, Text, text_width, texts_of
from protoloupe.analysis.drawing.diagram import Diagram
from protoloupe.analysis.drawing.families import Family
from protoloupe.analysis.drawing.layout import Box, Point
from protoloupe.tree.scalar_text import printable

_PAPER: Final = "#ffffff"
_INK: Final = "#1c2128"
_DIM: Final = "#656d78"
_COLOURS: Final = {"title": _PAPER, "plain": _INK, "dim": _DIM, "link": "#1f66d0", "shape": _DIM}
_NOT_IN_XML: Final = {code: f"\\u{code:x}" for code in (0xFFFE, 0xFFFF)}  # beyond what `printable` escapes
_BASELINE: Final = 0.35  # below a text's middle, in ems


def to_svg(diagram: Diagram, title: str) -> str:
    return "\n".join(_elements(diagram, title)).translate(_NOT_IN_XML) + "\n"


def _elements(diagram: Diagram, title: str) -> Iterator[str]:
    width, height = round(diagram.layout.width), round(diagram.layout.height)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' font-family="Helvetica, Arial, sans-serif">'
    )
    yield f'<title>{escape(printable(title))}</title><rect width="{width}" height="{height}" fill="{_PAPER}"/>'
    for wire in diagram.wires:
        dashes = ' stroke-dasharray="4 3"' if wire.is_control else ""
        head = " ".join(f"{x:.1f},{y:.1f}" for x, y in diagram.arrowhead(wire))
        yield (
            f'<g class="edge"><path d="{_curve(diagram.route(wire))}" fill="none" stroke="{_DIM}"{dashes}/>'
            f'<polygon points="{head}" fill="{_DIM}"/></g>'
        )
    for at, (card, box) in enumerate(zip(diagram.cards, diagram.boxes, strict=True)):
        if label := diagram.shape_label(at):
            across, high = text_width(label.text, label.style), FONT_SIZES[label.style] + 2
            yield _rect(label.x - across / 2, label.y - high / 2, across, high, _PAPER, "none") + _text(label)
        yield _card(card, box)
    yield "</svg>"


def _card(card: Card, box: Box) -> str:
    colour, is_terminal = card.family.value, card.family is Family.TERMINAL
    parts = [f"<title>{escape(printable(card.name or card.title))}</title>"]
    if card.lines:
        parts.append(_rect(box.x, box.y, box.width, box.height, _PAPER, colour))
        parts.append(_rect(box.x, box.y + TITLE_HEIGHT / 2, box.width, TITLE_HEIGHT / 2, colour, colour, corner=0))
    parts.append(_rect(box.x, box.y, box.width, TITLE_HEIGHT, colour, colour))
    parts += (_text(text, _INK if is_terminal and text.style == "title" else "") for text in texts_of(card, box))
    return f'<g class="node">{"".join(parts)}</g>'


def _rect(x: float, y: float, width: float, height: float, fill: str, stroke: str, corner: int = CORNER) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="{corner}"'
        f' fill="{fill}" stroke="{stroke}"/>'
    )


def _text(text: Text, colour: str = "") -> str:
    size = FONT_SIZES[text.style]
    return (
        f'<text x="{text.x:.1f}" y="{text.y + size * _BASELINE:.1f}" font-size="{size}" text-anchor="{text.anchor}"'
        f' fill="{colour or _COLOURS[text.style]}">{escape(text.text)}</text>'
    )


def _curve(route: list[Point]) -> str:
    steps = [f"M{route[0][0]:.1f} {route[0][1]:.1f}"]
    for (x0, y0), (x1, y1) in pairwise(route):
        half = (y0 + y1) / 2
        steps.append(f"V{y1:.1f}" if x0 == x1 else f"C{x0:.1f} {half:.1f} {x1:.1f} {half:.1f} {x1:.1f} {y1:.1f}")
    return "".join(steps)
