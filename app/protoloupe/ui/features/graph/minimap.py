"""The minimap: the whole graph in a corner of the canvas, with a frame around what is in sight."""

from __future__ import annotations

from typing import Final

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from protoloupe.ui.features.graph.painting import Picture
from protoloupe.ui.widgets import theme

_MARGIN: Final = 8
_MAX_WIDTH: Final = 150
_MIN_SIDE: Final = 44  # a deep network is stretched across, or it would be a hair
_MAX_SCALE: Final = 0.12
_MIN_FRAME: Final = 3


class Minimap(QWidget):
    """A click or a drag in it goes there. It hides while all of the graph is in sight."""

    pointed = Signal(QPointF)  # in the diagram's coordinates

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._picture: Picture | None = None
        self._area = QRectF()
        self._thumbnail: QPixmap | None = None
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()

    def follow(self, picture: Picture | None, area: QRectF) -> None:
        size, room = self.size(), self._canvas.size()
        if picture:
            whole = picture.bounds
            widest = min(_MAX_WIDTH, room.width() / 5)
            scale = min(widest / whole.width(), (room.height() - 2 * _MARGIN) / whole.height(), _MAX_SCALE)
            width, height = (max(round(side * scale), _MIN_SIDE) for side in (whole.width(), whole.height()))
            self.setGeometry(room.width() - width - _MARGIN, _MARGIN, width, height)
        if picture is not self._picture or size != self.size():
            self._thumbnail = None
        self._picture, self._area = picture, area
        self.setVisible(bool(picture and not area.adjusted(-1, -1, 1, 1).contains(picture.bounds)))
        self.update()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._thumbnail = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._picture:
            return
        colours, accent = theme.colours(), theme.colours().accent
        self._thumbnail = self._thumbnail or self._draw(self._picture)
        frame = self._transform(self._picture).mapRect(self._area)
        frame.setHeight(max(frame.height(), _MIN_FRAME))
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._thumbnail)
            painter.setPen(colours.line)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            painter.setPen(accent)
            painter.setBrush(QColor(accent.red(), accent.green(), accent.blue(), 40))
            painter.drawRect(frame.intersected(QRectF(self.rect().adjusted(0, 0, -1, -1))))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._picture:
            self.pointed.emit(self._transform(self._picture).inverted()[0].map(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _transform(self, picture: Picture) -> QTransform:
        return QTransform.fromScale(self.width() / picture.bounds.width(), self.height() / picture.bounds.height())

    def _draw(self, picture: Picture) -> QPixmap:
        made = QPixmap(self.size() * self.devicePixelRatio())
        made.setDevicePixelRatio(self.devicePixelRatio())
        made.fill(theme.colours().stripe)
        with QPainter(made) as painter:
            painter.setTransform(self._transform(picture))
            picture.paint(painter, picture.bounds, 0, theme.colours())
        return made
