"""The toolbar's icons: SVG line drawings in resources/icons, inked in the theme's colours."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import Final

from PySide6.QtCore import QBuffer, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QCursor, QImageReader, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QToolButton, QWidget

from protoloupe.ui.widgets import theme

_SIDE: Final = 20
_PADDING: Final = 5
_DISABLED_OPACITY: Final = 0.35


@cache
def icon_pixmap(name: str, colour: str, pixel_ratio: float) -> QPixmap:
    drawing = (resources.files("protoloupe.resources") / "icons" / f"{name}.svg").read_bytes()
    buffer = QBuffer()
    buffer.setData(drawing.replace(b"currentColor", colour.encode()))
    reader = QImageReader(buffer, b"svg")
    reader.setScaledSize(QSize(_SIDE, _SIDE) * pixel_ratio)
    pixmap = QPixmap.fromImage(reader.read())
    pixmap.setDevicePixelRatio(pixel_ratio)
    return pixmap


class IconButton(QToolButton):
    """A flat button with an icon and, while `has_label`, its name. Its owner says whether it is checked."""

    _is_first_frame = True  # which does not wait for Qt's SVG library

    def __init__(self, icon: str, name: str, on_click: Callable[[], object], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._icon = icon
        self.has_label = False
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.clicked.connect(lambda: on_click())

    def nextCheckState(self) -> None:
        pass

    def show_label(self, has_label: bool) -> None:
        self.has_label = has_label
        self.updateGeometry()

    @property
    def label_width(self) -> int:
        return self.fontMetrics().horizontalAdvance(self.accessibleName()) + _PADDING + 2

    def sizeHint(self) -> QSize:
        side = _SIDE + 2 * _PADDING
        return QSize(
            side + self.label_width if self.has_label else side, max(side - 2, self.fontMetrics().height() + 4)
        )

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, painter = theme.colours(), QPainter(self)
        # Qt goes on saying "under the mouse" of a button that has moved from under it.
        is_under_mouse = self.underMouse() and self.rect().contains(self.mapFromGlobal(QCursor.pos()))
        is_pointed_at = self.isEnabled() and (is_under_mouse or self.isDown())
        ground = colours.selection if self.isChecked() else colours.line if is_pointed_at else QColor(0, 0, 0, 0)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(ground)
        painter.setPen(colours.accent if self.hasFocus() else ground)
        painter.drawRoundedRect(self.rect().toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
        painter.setOpacity(1 if self.isEnabled() else _DISABLED_OPACITY)
        if IconButton._is_first_frame:
            QTimer.singleShot(0, self, self._paint_again)
        else:
            ink = colours.accent if self.isChecked() else colours.text
            pixmap = icon_pixmap(self._icon, ink.name(), self.devicePixelRatioF())
            painter.drawPixmap(_PADDING, (self.height() - _SIDE) // 2, pixmap)
        if self.has_label:
            painter.setPen(colours.text)
            place = QRect(_SIDE + 2 * _PADDING - 1, 0, self.label_width, self.height())
            painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, self.accessibleName())

    def _paint_again(self) -> None:
        IconButton._is_first_frame = False
        self.update()
