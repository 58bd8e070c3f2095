"""The surface on which a graph is seen: panning, zooming, and choosing cards with the mouse or the keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from protoloupe.analysis.drawing.cards import Line, line_at
from protoloupe.ui.features.graph.minimap import Minimap
from protoloupe.ui.features.graph.painting import Picture
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_tip

ZOOM_STEP: Final = 1.25
_MAX_ZOOM: Final = 4
_LEGIBLE: Final = 0.7  # a graph that fits at this zoom opens whole
_WHEEL_NOTCH: Final = 120
_CLEARANCE: Final = 30  # pixels between a revealed card and the border
_Key: Final = Qt.Key


class Canvas(QWidget):
    """Shows a `Picture`. It only reports what the user chose: its owner says which card is `current`."""

    chosen = Signal(str)  # a path
    activated = Signal(int)  # a card, by a double click or Enter
    weight_activated = Signal(str)  # its path, by a double click on its line
    menu_requested = Signal(object)  # a global QPoint
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.current: int | None = None
        self.zoom = 1.0
        self.centre = QPointF()  # in the diagram's coordinates
        self._selected_path = ""
        self._marked: Sequence[int] = ()
        self._came_from: int | None = None  # by Up or Down: Left and Right then try its other edges
        self._pressed: QPointF | None = None
        self._is_dragging = False
        self.minimap = Minimap(self)
        self.minimap.pointed.connect(self.look_at)
        self.setAccessibleName("Graph")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(120, 120)

    @property
    def area(self) -> QRectF:
        """What is in sight, in the diagram's coordinates."""
        return QRectF(self.to_diagram(QPointF()), self.to_diagram(QPointF(self.width(), self.height())))

    def to_diagram(self, point: QPointF) -> QPointF:
        return self.centre + (point - QRectF(self.rect()).center()) / self.zoom

    def from_diagram(self, point: QPointF) -> QPointF:
        return (point - self.centre) * self.zoom + QRectF(self.rect()).center()

    def present(self, picture: Picture | None) -> None:
        self.picture, self.current, self._marked, self._came_from = picture, None, (), None
        self.look_at(self.centre)

    def set_current(self, at: int | None, path: str) -> None:
        self.current, self._selected_path = at, path
        card = self.picture.diagram.cards[at] if self.picture and at is not None else None
        self.setAccessibleDescription(f"{card.title} {card.name}" if card else "")
        self.update()

    def mark(self, cards: Sequence[int]) -> None:
        self._marked = cards
        self.update()

    def look_at(self, centre: QPointF) -> None:
        if self.picture:
            bounds = self.picture.bounds
            self.centre = QPointF(min(max(centre.x(), 0), bounds.width()), min(max(centre.y(), 0), bounds.height()))
        self.minimap.follow(self.picture, self.area)
        self.moved.emit()
        self.update()

    def zoom_to(self, zoom: float, around: QPointF | None = None) -> None:
        """The point `around`, in pixels, stays where it is."""
        around = around or QRectF(self.rect()).center()
        held = self.to_diagram(around)
        self.zoom = min(max(zoom, min(self._fitting_zoom(), _LEGIBLE)), _MAX_ZOOM)
        self.look_at(self.centre + held - self.to_diagram(around))

    def fit(self) -> None:
        if self.picture:
            self.zoom = min(self._fitting_zoom(), 1)
            self.look_at(self.picture.bounds.center())

    def go_to_start(self) -> None:
        """The whole graph if it can be read so, and otherwise its top."""
        if not self.picture or self._fitting_zoom() >= _LEGIBLE:
            self.fit()
            return
        bounds, self.zoom = self.picture.bounds, 1
        top = min(self.picture.rects, key=lambda rect: (rect.top(), rect.left()))
        across = bounds.center() if bounds.width() <= self.width() else top.center()
        self.look_at(QPointF(across.x(), min(self.height(), bounds.height()) / 2))

    def reveal(self, at: int) -> None:
        """A card that is near comes just into sight, and one that is far comes to the middle."""
        assert self.picture
        gap, area = _CLEARANCE / self.zoom, self.area
        rect = self.picture.rects[at]
        if area.contains(rect):
            return
        rect = rect.adjusted(-gap, -gap, gap, gap)
        across = max(rect.right() - area.right(), 0) or min(rect.left() - area.left(), 0)
        down = max(rect.bottom() - area.bottom(), 0) or min(rect.top() - area.top(), 0)
        is_near = abs(across) < area.width() / 3 and abs(down) < area.height() / 3
        self.look_at(self.centre + QPointF(across, down) if is_near else rect.center())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colours().base)
            if self.picture:
                area = self.area
                painter.translate(self.from_diagram(QPointF()).toPoint())
                painter.scale(self.zoom, self.zoom)
                self.picture.paint(painter, area, self.zoom, theme.colours())
                if self._marked:
                    self.picture.paint_marks(painter, self._marked, area, self.zoom)
                if self.current is not None:
                    self.picture.paint_selection(painter, self.current, self._selected_path, self.zoom)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The top stays where it is."""
        grown = event.size().height() - event.oldSize().height() if event.oldSize().isValid() else 0
        self.look_at(self.centre + QPointF(0, grown / 2 / self.zoom))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), plain_tip(self._tip_at(QPointF(event.pos()))), self)
            return True
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom_to(self.zoom * (1 + event.value()), event.position())
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_to(self.zoom * ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH), event.position())
            return
        step = QPointF(event.angleDelta() if event.pixelDelta().isNull() else event.pixelDelta())
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not step.x():
            step = QPointF(step.y(), 0)
        self.look_at(self.centre - step / self.zoom)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._pressed, self._is_dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            return
        step = event.position() - self._pressed
        if self._is_dragging or step.manhattanLength() >= QApplication.startDragDistance():
            self._pressed, self._is_dragging = event.position(), True
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.look_at(self.centre - step / self.zoom)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = self._pressed is not None and not self._is_dragging and event.button() == Qt.MouseButton.LeftButton
        self._pressed = None
        self.unsetCursor()
        at, line = self._hit(event.position())
        if is_click and line and line.path is not None:
            self.chosen.emit(line.path)
        elif is_click and at is not None:
            self._choose(at)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at, line = self._hit(event.position())
        if line and line.path is not None and not line.opens:
            self.weight_activated.emit(line.path)
        elif at is not None and at == self.current:
            self.activated.emit(at)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        where = event.globalPos()
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            if (at := self._hit(QPointF(event.pos()))[0]) is not None:
                self._choose(at)
        elif self.picture and self.current is not None:
            where = self.mapToGlobal(self.from_diagram(self.picture.rects[self.current].center()).toPoint())
        self.menu_requested.emit(where)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, page = event.key(), QPointF(0, 0.9 * self.area.height())
        if not (self.picture and self.picture.rects):
            super().keyPressEvent(event)
        elif key in (_Key.Key_Up, _Key.Key_Down, _Key.Key_Left, _Key.Key_Right):
            self._step(self.picture, _Key(key))
        elif key in (_Key.Key_Home, _Key.Key_End):
            rects, sign = self.picture.rects, 1 if key == _Key.Key_Home else -1
            self._choose(min(range(len(rects)), key=lambda at: (sign * rects[at].top(), rects[at].left())))
        elif key in (_Key.Key_PageUp, _Key.Key_PageDown):
            self.look_at(self.centre + (page if key == _Key.Key_PageDown else -page))
        elif key in (_Key.Key_Return, _Key.Key_Enter) and self.current is not None:
            self.activated.emit(self.current)
        else:
            super().keyPressEvent(event)

    def _step(self, picture: Picture, key: Qt.Key) -> None:
        rects, diagram, at, origin = picture.rects, picture.diagram, self.current, self._came_from
        if at is None:
            corner = QPointF(self.centre.x(), self.area.top())
            self._choose(min(range(len(rects)), key=lambda each: (rects[each].center() - corner).manhattanLength()))
        elif key in (_Key.Key_Up, _Key.Key_Down):
            ends = [each for each in (diagram.above if key == _Key.Key_Up else diagram.below)[at] if each != at]
            if ends:
                nearest = min(ends, key=lambda each: (rects[each].center() - rects[at].center()).manhattanLength())
                self._choose(origin if origin is not None and origin in ends else nearest, came_from=at)
        else:
            ring = self._alternatives(picture, at)
            place = ring.index(at) + (1 if key == _Key.Key_Right else -1)
            self._choose(ring[place % len(ring)], came_from=origin)

    def _alternatives(self, picture: Picture, at: int) -> list[int]:
        """The other ends of the fork by which a card was reached, or else the cards of its row. From the left."""
        rects, diagram, origin = picture.rects, picture.diagram, self._came_from
        forks = [] if origin is None else [diagram.below[origin], diagram.above[origin]]
        row = (each for each, rect in enumerate(rects) if rect.top() == rects[at].top())
        found = next((fork for fork in forks if at in fork and len(fork) > 1), row)
        return sorted(found, key=lambda each: (rects[each].center().x(), rects[each].top()))

    def _choose(self, at: int, came_from: int | None = None) -> None:
        assert self.picture
        path, self._came_from = self.picture.diagram.cards[at].path, came_from
        self.set_current(at, path)
        self.reveal(at)
        self.chosen.emit(path)

    def _hit(self, pixel: QPointF) -> tuple[int | None, Line | None]:
        point = self.to_diagram(pixel)
        if not self.picture or (at := self.picture.card_at(point)) is None:
            return None, None
        return at, line_at(self.picture.diagram.cards[at], self.picture.diagram.boxes[at], point.y())

    def _tip_at(self, pixel: QPointF) -> str:
        at = self._hit(pixel)[0]
        if not self.picture or at is None:
            return ""
        card = self.picture.diagram.cards[at]
        lines = [card.title, card.name, *(f"{line.label}  {line.text}".strip() for line in card.lines)]
        return "\n".join(filter(None, dict.fromkeys([*lines, card.shape and f"gives {card.shape}"])))

    def _fitting_zoom(self) -> float:
        bounds = self.picture.bounds if self.picture else QRectF(self.rect())
        return min(self.width() / bounds.width(), self.height() / bounds.height())
