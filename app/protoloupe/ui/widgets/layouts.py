"""Box layouts built in one call, so that a widget's code reads in the order of what is on screen."""

from __future__ import annotations

from typing import Final, TypeVar

from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QVBoxLayout, QWidget

Item = QWidget | QLayout | None
Margins = tuple[int, int, int, int]  # left, top, right, bottom
Box = TypeVar("Box", bound=QBoxLayout)

STRETCH: Final = None  # an item that is empty space
NO_MARGINS: Final = (0, 0, 0, 0)


def row(
    *items: Item,
    on: QWidget | None = None,
    grow: QWidget | None = None,
    margins: Margins | None = NO_MARGINS,
    spacing: int = -1,
) -> QHBoxLayout:
    """Items side by side, as the layout of the widget `on`. The item `grow` takes the spare room.

    Margins of None and a spacing of -1 are the style's.
    """
    return _fill(QHBoxLayout(on) if on else QHBoxLayout(), items, grow, margins, spacing)


def column(
    *items: Item,
    on: QWidget | None = None,
    grow: QWidget | None = None,
    margins: Margins | None = NO_MARGINS,
    spacing: int = -1,
) -> QVBoxLayout:
    """Items one below the other. The options are those of `row`."""
    return _fill(QVBoxLayout(on) if on else QVBoxLayout(), items, grow, margins, spacing)


def _fill(layout: Box, items: tuple[Item, ...], grow: QWidget | None, margins: Margins | None, spacing: int) -> Box:
    layout.setSpacing(spacing)
    if margins:
        layout.setContentsMargins(*margins)
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item, 1 if item is grow else 0)
    return layout
