"""Light and dark: the palettes, and the colours that carry a meaning."""

from __future__ import annotations

from typing import Final, NamedTuple

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication


class Colours(NamedTuple):
    """The colours of one theme."""

    window: QColor
    base: QColor
    stripe: QColor  # faintly unlike `base`
    line: QColor
    text: QColor
    dim: QColor
    accent: QColor
    selection: QColor  # behind `text`
    string: QColor
    number: QColor
    keyword: QColor
    edited: QColor
    damage: QColor
    tag: QColor  # these three lie behind `text` in the hex pane
    length: QColor
    payload: QColor
    notice: QColor  # these two lie behind `text` in a bar
    warning: QColor

    @property
    def bar(self) -> QColor:
        """Behind text, as long as its share of a whole."""
        return QColor(self.accent.red(), self.accent.green(), self.accent.blue(), 45)


def _colours(codes: str) -> Colours:
    return Colours(*(QColor(f"#{code}") for code in codes.split()))


LIGHT: Final = _colours(
    "f3f4f6 ffffff f3f5f8 d5d9e0 1c2128 656d78 1f66d0 d5e5fc 1a7040 1a4fb0 8040c0 a85a00 c4262e ffd9a0 bfeac4 c9e0ff"
    " e3eefe fdeccd"
)
DARK: Final = _colours(
    "25282e 1b1d22 24272e 3b4049 e3e6eb 969fab 6aa8ff 2a4368 86d3a0 8fbcff cba4f5 f0b04e ff7b7b 6e4a12 245a30 274a7a"
    " 22344f 4d3a16"
)


def colours() -> Colours:
    """Those of the palette in use. A widget that caches them refreshes on QEvent.PaletteChange."""
    return DARK if QApplication.palette().color(QPalette.ColorRole.Base).lightness() < 128 else LIGHT


def faded(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def palette(theme: Colours) -> QPalette:
    """A palette works everywhere; Qt's colour scheme does nothing on bare X11."""
    role = QPalette.ColorRole
    result = QPalette(theme.window, theme.window)
    for colour, roles in (
        (theme.base, (role.Base, role.ToolTipBase)),
        (theme.stripe, (role.AlternateBase,)),
        (theme.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText, role.HighlightedText)),
        (theme.dim, (role.PlaceholderText,)),
        (theme.selection, (role.Highlight,)),
        (theme.accent, (role.Link, role.LinkVisited, role.Accent)),
        (theme.line, (role.Mid,)),
    ):
        for each in roles:
            result.setColor(each, colour)
    for each in (role.Text, role.WindowText, role.ButtonText):
        result.setColor(QPalette.ColorGroup.Disabled, each, theme.dim)
    return result


def monospace() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF())
    return font
