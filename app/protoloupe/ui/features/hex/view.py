"""A scrolling grid of bytes with a cursor and a selection. It knows nothing of fields, and changes no byte itself."""

from __future__ import annotations

from collections.abc import Sequence
from string import hexdigits
from typing import Final

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QWidget

from protoloupe.errors import ProtoloupeError
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.ui.features.hex.geometry import ByteColumn, HexGeometry
from protoloupe.ui.features.hex.marks import Marks, Span
from protoloupe.ui.features.hex.painting import HexPainter
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.commit_filter import CommitOnFocusOut

_MAX_SCROLL_STEPS: Final = 1 << 30  # QScrollBar is 32-bit; past this, a step is several rows
_Key: Final = Qt.Key
_Standard: Final = QKeySequence.StandardKey
# These mean bytes here, not the field that the window's actions would take them for.
_OWN_SHORTCUTS: Final = (_Standard.Copy, _Standard.Cut, _Standard.Paste, _Standard.SelectAll, _Standard.Delete)


class HexView(QAbstractScrollArea):
    """A hex editor widget over a rope of any size. It reports typing by a signal, for its owner to apply."""

    scrolled = Signal()  # other bytes are on screen
    cursor_moved = Signal()
    picked = Signal()  # the user put the cursor on a byte, and selects no range
    typed = Signal(object, object)  # an offset, and the bytes to put there
    copy_asked = Signal()
    paste_asked = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.data = EMPTY
        self.marks = Marks()
        self.damage: Sequence[Span] = ()
        self.edited: Sequence[Span] = ()
        self.outside: Sequence[Span] = ()
        self.offset = 0  # of the cursor
        self.is_in_text = False
        self._anchor: int | None = None
        self._half_typed = ""
        self._top_row = 0
        self._rows_per_step = 1
        self._wheel_rest = 0.0
        self._font = theme.monospace()
        self._font.setStyleHint(QFont.StyleHint.Monospace, QFont.StyleStrategy.PreferNoShaping)
        self.grid = HexGeometry(self._font, 0, 0, 0)
        self.setAccessibleName("Bytes")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().valueChanged.connect(self._follow_scroll_bar)
        CommitOnFocusOut(self, self._finish_byte)

    @property
    def visible(self) -> Span:
        start = self._top_row * self.grid.row_length
        return start, min(start + self.grid.capacity, self.data.size)

    @property
    def selection(self) -> Span | None:
        if self._anchor is None or not self.data.size:
            return None
        return min(self._anchor, self.offset), max(self._anchor, self.offset) + 1

    def set_data(self, data: Rope) -> None:
        self.data, self._half_typed = data, ""
        self.marks, self.damage, self.edited = Marks(), (), ()
        self.offset = self._clamped(self.offset)
        self._anchor = None if self._anchor is None else self._clamped(self._anchor)
        self._lay_out()

    def move_cursor(self, offset: int, extend: bool = False) -> None:
        self._finish_byte()
        self._anchor = (self.offset if self._anchor is None else self._anchor) if extend else None
        self.offset = self._clamped(offset)
        row = self.offset // self.grid.row_length
        self._scroll_to(min(max(self._top_row, row - self.grid.whole_rows + 1), row))
        self.cursor_moved.emit()

    def reveal(self, start: int, end: int) -> None:
        """Put the cursor at the start of a range, and scroll to it unless it is on screen."""
        length, rows = self.grid.row_length, self.grid.whole_rows
        first, last = start // length, max(min(end - 1, start + length), start) // length
        if first < self._top_row or last >= self._top_row + rows:
            self._scroll_to(first - rows // 4)
        self.move_cursor(start)

    def select(self, start: int, end: int) -> None:
        self._anchor, self.offset = self._clamped(end - 1), self._clamped(start)
        self.viewport().update()
        self.cursor_moved.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        start, end = self.visible
        with QPainter(self.viewport()) as painter:
            try:
                data = self.data.read(start, end)
            except ProtoloupeError as error:
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, str(error))
                return
            painter.setFont(self._font)
            layers = HexPainter(painter, self.grid, start)
            layers.marks(self.marks)
            layers.damage(self.damage)
            if self.selection:
                layers.selection(self.selection)
            layers.text(data, (self.offset, self._half_typed) if self._half_typed else None)
            layers.edited(self.edited)
            layers.blank(self.marks.separators)
            layers.fade(self.outside)
            if self.hasFocus() and data:
                layers.cursor(self.offset, self._column)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            cancels = event.key() == _Key.Key_Escape and bool(self._half_typed or self.selection)
            if cancels or any(event.matches(keys) for keys in _OWN_SHORTCUTS):
                event.accept()
                return True
        elif event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self.viewport().update()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def wheelEvent(self, event: QWheelEvent) -> None:
        rows = self._wheel_rest - event.angleDelta().y() / 120 * QApplication.wheelScrollLines()
        self._wheel_rest = rows - int(rows)
        self._scroll_to(self._top_row + int(rows))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._finish_byte()
        self.is_in_text = event.position().x() > self.grid.text.left - self.grid.advance
        offset, selection = self._offset_at(event.position()), self.selection
        is_left = event.button() == Qt.MouseButton.LeftButton
        if is_left or not (selection and selection[0] <= offset < selection[1]):
            self._go(offset, is_left and bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and (offset := self._offset_at(event.position())) != self.offset:
            self.move_cursor(offset, extend=True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, text = event.key(), event.text()
        if event.matches(_Standard.Copy):
            self.copy_asked.emit()
        elif event.matches(_Standard.Paste):
            self.paste_asked.emit()
        elif event.matches(_Standard.SelectAll):
            self.select(0, self.data.size)
        elif key in (_Key.Key_Escape, _Key.Key_Backspace) and (self._half_typed or self.selection):
            self._half_typed = ""
            self.move_cursor(self.offset)
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            self.is_in_text = not self.is_in_text
            self.move_cursor(self.offset)
        elif (target := self._target_of(event)) is not None:
            self._go(target, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif text and text.isprintable() and self.data.size and not _is_chord(event):
            self._type(text)
        else:
            event.ignore()

    @property
    def _column(self) -> ByteColumn:
        return self.grid.text if self.is_in_text else self.grid.hex

    def _target_of(self, event: QKeyEvent) -> int | None:
        at, length = self.offset, self.grid.row_length
        page, is_far = length * self.grid.whole_rows, bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        targets: dict[int, int] = {
            _Key.Key_Left: at - 1,
            _Key.Key_Right: at + 1,
            _Key.Key_Up: at - length if at >= length else at,
            _Key.Key_Down: at + length,
            _Key.Key_PageUp: max(at - page, at % length),
            _Key.Key_PageDown: at + page,
            _Key.Key_Home: 0 if is_far else at - at % length,
            _Key.Key_End: self.data.size if is_far else at - at % length + length - 1,
        }
        return targets.get(event.key())

    def _go(self, offset: int, extend: bool) -> None:
        self.move_cursor(offset, extend)
        if not extend and self.data.size:
            self.picked.emit()

    def _type(self, text: str) -> None:
        if self.selection:
            self.move_cursor(self.selection[0])
        if self.is_in_text:
            self._put(text.encode())
        elif text in hexdigits and self._half_typed:
            self._put(bytes.fromhex(self._half_typed + text))
        elif text in hexdigits:
            self.move_cursor(self.offset)
            self._half_typed = text.upper()

    def _put(self, content: bytes) -> None:
        offset, self._half_typed = self.offset, ""
        self.move_cursor(offset + len(content))
        self.typed.emit(offset, content)

    def _finish_byte(self) -> None:
        """A lone digit replaces the upper half of its byte."""
        if digit := self._half_typed:
            self._half_typed = ""
            self.typed.emit(self.offset, bytes.fromhex(digit + self.data.read(self.offset, self.offset + 1).hex()[1]))
            self.viewport().update()

    def _offset_at(self, point: QPointF) -> int:
        return self._clamped(self.visible[0] + self.grid.hit(point, self._column))

    def _clamped(self, offset: int) -> int:
        return max(min(offset, self.data.size - 1), 0)

    @property
    def _last_top_row(self) -> int:
        return max(self.data.size // self.grid.row_length + 1 - self.grid.whole_rows, 0)

    def _lay_out(self) -> None:
        start = self.visible[0]
        self.grid = HexGeometry(self._font, self.viewport().width(), self.viewport().height(), self.data.size)
        self._rows_per_step = self._last_top_row // _MAX_SCROLL_STEPS + 1
        self._top_row = -1
        self._scroll_to(start // self.grid.row_length)

    def _scroll_to(self, row: int) -> None:
        row = max(min(row, self._last_top_row), 0)
        self.viewport().update()
        if row != self._top_row:
            self._top_row = row
            bar = self.verticalScrollBar()
            bar.valueChanged.disconnect(self._follow_scroll_bar)
            bar.setRange(0, -(-self._last_top_row // self._rows_per_step))
            bar.setPageStep(self.grid.whole_rows)
            bar.setValue(-(-row // self._rows_per_step))
            bar.valueChanged.connect(self._follow_scroll_bar)
            self.scrolled.emit()

    def _follow_scroll_bar(self, step: int) -> None:
        self._top_row = min(step * self._rows_per_step, self._last_top_row)
        self.viewport().update()
        self.scrolled.emit()


def _is_chord(event: QKeyEvent) -> bool:
    """Ctrl and Alt together are AltGr, which types."""
    held = event.modifiers()
    return bool(held & Qt.KeyboardModifier.ControlModifier) != bool(held & Qt.KeyboardModifier.AltModifier)
