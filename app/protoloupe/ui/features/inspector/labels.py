"""Labels for a narrow panel. Their text is plain, and however long it is, it never widens the panel."""

from __future__ import annotations

import re
from typing import Final

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QAbstractButton, QLabel, QSizePolicy

from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_tip

_LONG_WORD: Final = re.compile(r"\S{28}(?=\S{4})")


class _Label(QLabel):
    """A plain-text label in one of the theme's colours, given by name."""

    def __init__(self, colour: str = "text") -> None:
        super().__init__()
        self._colour = colour
        self.setTextFormat(Qt.TextFormat.PlainText)
        self._recolour()

    def set_colour(self, colour: str) -> None:
        if colour != self._colour:
            self._colour = colour
            self._recolour()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.PaletteChange:
            self._recolour()
        return super().event(event)

    def _recolour(self) -> None:
        wanted = getattr(theme.colours(), self._colour)
        if self.palette().color(QPalette.ColorRole.WindowText) != wanted:
            palette = QPalette()
            palette.setColor(QPalette.ColorRole.WindowText, wanted)
            self.setPalette(palette)


class WrappingLabel(_Label):
    """A word-wrapping label that hides while it is empty."""

    def __init__(self, colour: str = "text") -> None:
        super().__init__(colour)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setWordWrap(True)
        self.hide()

    def set_text(self, text: str) -> None:
        self.setText(_LONG_WORD.sub("\\g<0>\u200b", text))
        self.setVisible(bool(text))


class ElidedLabel(_Label):
    """A one-line label that elides its text to fit. The tooltip has the whole text."""

    def __init__(
        self, colour: str = "text", *, is_bold: bool = False, elision: Qt.TextElideMode = Qt.TextElideMode.ElideRight
    ) -> None:
        super().__init__(colour)
        self._elision = elision
        if is_bold:
            font = self.font()
            font.setBold(True)
            self.setFont(font)

    def set_text(self, text: str) -> None:
        self.setText(text)
        self.setToolTip(plain_tip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self._elision, self.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(self.contentsRect(), self.alignment(), text)


class LinkButton(QAbstractButton):
    """A button drawn as a hyperlink, which hides while it has no text."""

    def __init__(self, elision: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> None:
        super().__init__()
        self._elision = elision
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def set_text(self, text: str, name: str = "") -> None:
        self.setText(text)
        self.setShortcut(QKeySequence())  # an & in the text would make one
        self.setAccessibleName(name or text)
        self.setToolTip(plain_tip(name))
        self.setVisible(bool(text))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = self.font()
        font.setUnderline(self.hasFocus() or self.underMouse())
        text = self.fontMetrics().elidedText(self.text(), self._elision, self.width())
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.setPen(theme.colours().accent)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


def heading(text: str) -> ElidedLabel:
    line = ElidedLabel("dim", is_bold=True)
    line.setText(text)
    line.setContentsMargins(0, 6, 0, 0)
    return line
