"""The small controls in a row of the form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPalette, QPen, QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QSizePolicy, QStyle, QStyleOptionComboBox

from protoloupe.ui.features.inspector.labels import ElidedLabel
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import ENTER_KEYS, plain_tip

_PADDING: Final = 4
_ARM: Final = 3.5
_GLYPHS: Final = {
    "+": ((-1.2, 0, 1.2, 0), (0, -1.2, 0, 1.2)),
    "×": ((-1, -1, 1, 1), (-1, 1, 1, -1)),
    "›": ((-0.5, -1, 0.5, 0), (0.5, 0, -0.5, 1)),
    "‹": ((0.7, -1.3, -0.6, 0), (-0.6, 0, 0.7, 1.3)),
}


class FieldLabel(ElidedLabel):
    """A field's name, which is dim while the field is absent."""

    clicked = Signal()
    double_clicked = Signal()

    def __init__(self, height: int) -> None:
        super().__init__(elision=Qt.TextElideMode.ElideMiddle)
        self.setFixedHeight(height)

    def present(self, name: str, tip: str, is_set: bool) -> None:
        self.setText(name)
        self.setToolTip(plain_tip(tip))
        self.set_colour("text" if is_set else "dim")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()


class _FlatButton(QAbstractButton):
    """A button with no frame until it is pointed at or focused. Enter presses it, as Space does."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(height)

    def sizeHint(self) -> QSize:
        return QSize(0, self.height())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.click()
        else:
            super().keyPressEvent(event)

    def _draw_background(self, painter: QPainter) -> None:
        colours = theme.colours()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.hasFocus() or self.underMouse():
            painter.setPen(QPen(colours.accent) if self.hasFocus() else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(colours.selection)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)

    def _draw_glyph(self, painter: QPainter, glyph: str, x: float) -> None:
        colour = theme.colours().accent if glyph == "+" else theme.colours().dim
        painter.setPen(QPen(colour, 1.4, c=Qt.PenCapStyle.RoundCap))
        centre = QPointF(x, self.height() / 2)
        for x1, y1, x2, y2 in _GLYPHS[glyph]:
            painter.drawLine(centre + QPointF(x1, y1) * _ARM, centre + QPointF(x2, y2) * _ARM)


class GlyphButton(_FlatButton):
    """A small button that shows a plus, a cross or an arrow."""

    WIDTH: Final = 20

    def __init__(self, height: int) -> None:
        super().__init__(height)
        self.setFixedWidth(self.WIDTH)

    def present(self, glyph: str, name: str) -> None:
        self.setText(glyph)
        self.setAccessibleName(name)
        self.setToolTip(plain_tip(name))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._draw_background(painter)
            if self.text():  # it has none until its content is read
                self._draw_glyph(painter, self.text(), self.width() / 2)


class OpenButton(_FlatButton):
    """A summary that leads into a message or a list, or an offer to add one."""

    def __init__(self, height: int) -> None:
        super().__init__(height)
        self._is_addition = False
        self.summary = ""  # not the button's text, in which & would make a shortcut
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def present(self, summary: str, name: str, is_addition: bool) -> None:
        self.summary, self._is_addition = summary, is_addition
        self.setAccessibleName(name)
        self.setAccessibleDescription(summary)
        self.setToolTip(plain_tip(summary))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, room = theme.colours(), GlyphButton.WIDTH - _PADDING
        left, right = (room, 0) if self._is_addition else (0, room)
        box = self.rect().adjusted(_PADDING + left, 0, -right, 0)
        text = self.fontMetrics().elidedText(self.summary, Qt.TextElideMode.ElideMiddle, box.width())
        with QPainter(self) as painter:
            self._draw_background(painter)
            painter.setPen(colours.dim if self._is_addition else colours.accent)
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
            if self._is_addition:
                self._draw_glyph(painter, "+", GlyphButton.WIDTH / 2)
            else:
                self._draw_glyph(painter, "›", self.width() - room / 2)


class ChoiceList(QComboBox):
    """A drop-down list of a oneof's members. For an Any's type it asks for a searchable picker instead."""

    search_wanted = Signal()

    def __init__(self, height: int) -> None:
        super().__init__()
        self._is_search = False
        self.was_opened = False  # since the last key: letters choose too, and more of them may follow
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(height)

    def present(self, name: str, members: Sequence[str], chosen: str) -> None:
        self._fill(name, [("(none)", ""), *((member, member) for member in members)], is_search=False)
        self.setCurrentIndex(self.findData(chosen))

    def present_search(self, name: str, chosen: str) -> None:
        self._fill(name, [(chosen or "Choose a type…", chosen)], is_search=True)

    def _fill(self, name: str, items: list[tuple[str, str]], is_search: bool) -> None:
        self._is_search = is_search
        self.setAccessibleName(name)
        self.setToolTip(plain_tip(items[0][1]))
        if items != [(self.itemText(at), self.itemData(at)) for at in range(self.count())]:
            self.clear()
            for title, value in items:
                self.addItem(title, value)

    def showPopup(self) -> None:
        if self._is_search:
            self.search_wanted.emit()
        else:
            self.was_opened = True
            super().showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.was_opened = False
        if event.key() in ENTER_KEYS:
            self.showPopup()
        elif event.text() or event.modifiers() & Qt.KeyboardModifier.AltModifier or event.key() == Qt.Key.Key_F4:
            super().keyPressEvent(event)
        else:
            event.ignore()  # a key that only moves must not choose another member, and so drop a value

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        """A type's name is cut at its start, and no choice is dim."""
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        box = self.style().subControlRect(
            QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideLeft, box.width() - _PADDING)
        role = QPalette.ColorRole.ButtonText if self.currentData() else QPalette.ColorRole.PlaceholderText
        with QPainter(self) as painter:
            self.style().drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option, painter, self)
            painter.setPen(self.palette().color(role))
            painter.drawText(box.adjusted(1, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)
