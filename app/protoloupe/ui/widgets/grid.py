"""Rows and columns by the million, for tensors and tables.

The view paints the cells itself from `SheetModel.look`. Qt's delegate would ask Python for seven roles of each cell,
which takes longer than a frame.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelectionModel,
    QKeyCombination,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QImage, QKeyEvent, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QStyledItemDelegate, QTableView, QWidget

from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import ENTER_KEYS, plain_tip

Index = QModelIndex | QPersistentModelIndex

MAX_COPIED: Final = 10_000
_MAX_TYPED: Final = 16_000  # a QLineEdit silently drops what is past 32,767 UTF-16 units
PICTURE_SIZE: Final = QSize(96, 56)
_PADDING: Final = 6
_ROWS_FITTED: Final = 16
_MAX_FITTED_WIDTH: Final = 280
_DISPLAY: Final = int(Qt.ItemDataRole.DisplayRole)
_EDIT: Final = int(Qt.ItemDataRole.EditRole)
_TIP: Final = int(Qt.ItemDataRole.ToolTipRole)
_HORIZONTAL: Final = Qt.Orientation.Horizontal
_READ_ONLY: Final = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE: Final = _READ_ONLY | Qt.ItemFlag.ItemIsEditable
_EDIT_KEY: Final = QKeyCombination(Qt.Key.Key_F2)
_NO_PARENT: Final = QModelIndex()
_MOVEMENT_KEYS: Final = frozenset(
    getattr(Qt.Key, f"Key_{name}") for name in ("Up", "Down", "Left", "Right", "Home", "End", "PageUp", "PageDown")
)
_SELECT: Final = QItemSelectionModel.SelectionFlag


class Look(NamedTuple):
    """A grid cell's text, and how it is shown."""

    text: str = ""
    colour: str = "text"  # the name of one of the theme's
    is_number: bool = False
    is_editable: bool = True
    picture: QImage | None = None  # drawn before the text
    share: float = 0.0  # of the cell, filled by a bar behind the text
    caption: str = ""  # shown in place of the text, until it is edited


class SheetModel(QAbstractTableModel):
    """The base of the models that a `Sheet` shows."""

    typed = Signal(int, int, str)  # a row, a column and its new text; the model changes when the document does

    def __init__(self) -> None:
        super().__init__()
        self.rows = self.columns = 0

    def look(self, row: int, column: int) -> Look:
        raise NotImplementedError

    def title(self, section: int, is_column: bool) -> str:
        raise NotImplementedError

    @property
    def highest_number(self) -> int:
        """Of those that title the rows, so that there is room for any."""
        return self.rows

    def column_tip(self, section: int) -> str:
        return ""

    def copied_text(self, row: int, column: int) -> str:
        return self.look(row, column).text

    def resize(self, rows: int, columns: int) -> None:
        """Say that all may have changed. Unlike a reset, this keeps the selection and the scroll position."""
        if rows != self.rows:
            grows = rows > self.rows
            (self.beginInsertRows if grows else self.beginRemoveRows)(_NO_PARENT, *_between(rows, self.rows))
            self.rows = rows
            (self.endInsertRows if grows else self.endRemoveRows)()
        if columns != self.columns:
            grows = columns > self.columns
            (self.beginInsertColumns if grows else self.beginRemoveColumns)(
                _NO_PARENT, *_between(columns, self.columns)
            )
            self.columns = columns
            (self.endInsertColumns if grows else self.endRemoveColumns)()
        if rows and columns:
            self.dataChanged.emit(self.index(0, 0), self.index(rows - 1, columns - 1), [_DISPLAY])

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else self.rows

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else self.columns

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _EDIT, _TIP) or not index.isValid():
            return None
        look = self.look(index.row(), index.column())
        text = look.text if role == _EDIT else look.caption or look.text
        return text if role == _EDIT else printable(text) if role == _DISPLAY else plain_tip(printable(text[:1000]))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TIP):
            return None
        is_column = orientation == _HORIZONTAL
        if not 0 <= section < (self.columns if is_column else self.rows):
            return None
        if role == _TIP:
            return plain_tip(self.column_tip(section)) if is_column else None
        return printable(self.title(section, is_column))

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _EDITABLE if index.isValid() else Qt.ItemFlag.NoItemFlags

    def setData(self, index: Index, value: Any, role: int = _EDIT) -> bool:
        if index.isValid() and value != self.look(index.row(), index.column()).text:
            self.typed.emit(index.row(), index.column(), value)
        return index.isValid()


def _between(one: int, other: int) -> tuple[int, int]:
    return min(one, other), max(one, other) - 1


class _FramedEditing(QStyledItemDelegate):
    """Qt's own editor has no frame, and looks like any other cell."""

    def createEditor(self, parent: QWidget, option: Any, index: Index) -> QWidget:
        editor = super().createEditor(parent, option, index)
        editor.setStyleSheet(f"QLineEdit {{ border: 2px solid {theme.colours().accent.name()} }}")
        editor.setAccessibleName("Value of the cell")
        return editor

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        """Qt commits on Enter only later, by when the next key may have closed the editor."""
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() in ENTER_KEYS:
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, QStyledItemDelegate.EndEditHint.NoHint)
            return True
        return super().eventFilter(editor, event)


class _RowTitles(QHeaderView):
    """The titles beside the rows. Qt's own header would ask Python for some ten roles of each, at every step."""

    def __init__(self, cells: SheetModel, sheet: QTableView) -> None:
        super().__init__(Qt.Orientation.Vertical, sheet)
        self._cells = cells
        self.setSectionsClickable(True)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def sizeHint(self) -> QSize:
        rows = range(self._cells.rows)
        titles = [self._title(row) for row in {*rows[:_ROWS_FITTED], *rows[-_ROWS_FITTED:]}]
        numbers = "0" * max(len(str(self._cells.highest_number)), 3)
        return QSize(max(map(self.fontMetrics().horizontalAdvance, (numbers, *titles))) + 2 * _PADDING, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours, area, metrics = QPainter(self.viewport()), theme.colours(), event.rect(), self.fontMetrics()
        width = self.width()
        painter.fillRect(area, self.palette().window())
        painter.fillRect(width - 1, 0, 1, self.height(), colours.line)
        painter.setPen(colours.dim)
        for row, y, height in _sections(self, area.top(), area.bottom()):
            title = metrics.elidedText(self._title(row), Qt.TextElideMode.ElideMiddle, width - _PADDING)
            baseline = y + (height - metrics.height()) // 2 + metrics.ascent()
            painter.drawText(width - _PADDING - metrics.horizontalAdvance(title), baseline, title)

    def _title(self, row: int) -> str:
        return printable(self._cells.title(row, False))


class Sheet(QTableView):
    """A spreadsheet-like view of a `SheetModel`."""

    refused = Signal(str)
    pasted = Signal(object)  # lines of texts, if it `takes_paste`
    entered_row = Signal(int)  # Enter or a double click, where nothing can be edited

    def __init__(self, cells: SheetModel, name: str) -> None:
        super().__init__()
        self.cells = cells
        self.takes_paste = False
        self.when_empty = ""
        self._is_jumping = False
        cells.setParent(self)
        self.setVerticalHeader(_RowTitles(cells, self))
        self.setModel(cells)
        self.setItemDelegate(_FramedEditing(self))
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.horizontalHeader().setResizeContentsPrecision(0)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            # To see whether a whole column is selected, a header would ask about each of its cells.
            header.setSelectionModel(QItemSelectionModel(cells, header))
        cells.dataChanged.connect(self._repaint_headers)
        self.doubleClicked.connect(self._enter_row)

    @property
    def is_editing(self) -> bool:
        return self.state() == QAbstractItemView.State.EditingState

    def fit_columns(self, first: int = 0) -> None:
        """Size the columns from this one on to their titles and the first rows in sight."""
        metrics, top, cells = self.fontMetrics(), max(self.rowAt(0), 0), self.cells
        for column in range(first, cells.columns):
            looks = [cells.look(row, column) for row in range(top, min(top + _ROWS_FITTED, cells.rows))]
            widths = [
                metrics.horizontalAdvance(each.caption or each.text[:60]) + _room_for(each.picture) for each in looks
            ]
            titles = map(metrics.horizontalAdvance, (cells.title(column, True) + " ↓", "000000"))
            limit = _MAX_FITTED_WIDTH * (2 if any(each.caption for each in looks) else 1)  # a cut time says little
            self.setColumnWidth(column, min(max(*titles, *widths) + 3 * _PADDING, limit))

    def go_to(self, row: int, column: int) -> None:
        """Selects only that cell, though the user may be holding Ctrl or Shift for a shortcut."""
        self._is_jumping = True
        self.setCurrentIndex(self.cells.index(row, column))  # the view's own, which also moves where Shift extends from
        self._is_jumping = False
        self.scrollTo(self.currentIndex())

    def selectionCommand(self, index: Index, event: QEvent | None = None) -> QItemSelectionModel.SelectionFlag:
        """The selection always follows the keys. With Ctrl, Qt would leave it behind, out of sight, for Delete."""
        if self._is_jumping:
            return _SELECT.ClearAndSelect
        if isinstance(event, QKeyEvent) and event.key() in _MOVEMENT_KEYS:
            extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            return _SELECT.SelectCurrent if extends else _SELECT.ClearAndSelect
        return super().selectionCommand(index, event)

    def selected_blocks(self) -> list[tuple[range, range]]:
        """The rows and the columns of each."""
        ranges = self.selectionModel().selection().toList()
        return [(range(each.top(), each.bottom() + 1), range(each.left(), each.right() + 1)) for each in ranges]

    def edit(self, index: Index, trigger: Any = None, event: Any = None) -> Any:
        if trigger is None:
            trigger = QAbstractItemView.EditTrigger.AllEditTriggers
        if trigger & self.editTriggers() and index.isValid():
            look = self.cells.look(index.row(), index.column())
            if not look.is_editable or len(look.text) > _MAX_TYPED:
                if look.text:
                    self.refused.emit("this cell cannot be edited as one line: use the field editor")
                return False
        return super().edit(index, trigger, event)

    def event(self, event: QEvent) -> bool:
        is_offered = event.type() == QEvent.Type.ShortcutOverride
        if is_offered and isinstance(event, QKeyEvent) and (event.keyCombination() == _EDIT_KEY or self._pastes(event)):
            event.accept()  # or the window's own action would edit in the tree
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A pane that opens beside it does not push the current cell out of sight."""
        was_in_sight = QRect(QPoint(), event.oldSize()).contains(self.visualRect(self.currentIndex()))
        super().resizeEvent(event)
        if was_in_sight:
            self.scrollTo(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        starts_editing = event.key() in (*ENTER_KEYS, Qt.Key.Key_F2)
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif self._pastes(event):
            self.paste()
        elif event.key() in ENTER_KEYS and not self.editTriggers():
            self._enter_row(self.currentIndex())
        elif starts_editing and not self.is_editing:
            self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def paste(self) -> None:
        """A spreadsheet parts its cells by tabs, and quotes those that hold a tab or a line break."""
        try:
            lines = list(csv.reader(io.StringIO(QApplication.clipboard().text(), newline=""), csv.excel_tab))
        except csv.Error as error:
            self.refused.emit(f"the clipboard does not hold cells of a spreadsheet: {error}")
            return
        if lines:
            self.pasted.emit([line or [""] for line in lines])

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colours, area = QPainter(self.viewport()), theme.colours(), event.rect()
        rows = _sections(self.verticalHeader(), area.top(), area.bottom())
        columns = _sections(self.horizontalHeader(), area.left(), area.right())
        if not self.cells.rows:
            painter.setPen(colours.dim)
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.when_empty)
        if not rows or not columns:
            return
        right, bottom = sum(columns[-1][1:]), sum(rows[-1][1:])
        self._paint_background(painter, area, rows, right)
        metrics, look_at = self.fontMetrics(), self.cells.look
        baseline, pen = (rows[0][2] - metrics.height()) // 2 + metrics.ascent(), ""
        looks = [[look_at(row, column) for column, _, _ in columns] for row, _, _ in rows]
        for at, (_, x, width) in enumerate(columns):
            for (_, y, height), line in zip(rows, looks, strict=True):
                text, colour, is_number, _, picture, share, caption = line[at]
                if not (text := caption or text):
                    continue
                if share:
                    painter.fillRect(x + 2, y + 3, round((width - 5) * share), height - 6, colours.bar)
                left, room = x + _PADDING, width - 2 * _PADDING
                if picture is not None:
                    taken = _draw_picture(painter, picture, QRect(left, y + 2, room, height - 4))
                    left, room = left + taken, room - taken
                if colour != pen:
                    painter.setPen(getattr(colours, pen := colour))
                text = text if is_number else printable(text[:200])
                if (spare := room - metrics.horizontalAdvance(text)) < 0:
                    text, spare = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room), 0
                painter.drawText(left + spare if is_number else left, y + baseline, text)
            painter.fillRect(x + width - 1, 0, 1, bottom, colours.line)
        if self.currentIndex().isValid():
            painter.setPen(colours.accent if self.hasFocus() else colours.dim)
            painter.drawRect(self.visualRect(self.currentIndex()).adjusted(0, 0, -1, -1))

    def _paint_background(
        self, painter: QPainter, area: QRect, rows: Sequence[tuple[int, int, int]], right: int
    ) -> None:
        """The stripes and the selection."""
        colours = theme.colours()
        for row, y, height in rows:
            if row & 1:
                painter.fillRect(0, y, right, height, colours.stripe)
        for block_rows, block_columns in self.selected_blocks():
            first, last = (self.cells.index(block_rows[at], block_columns[at]) for at in (0, -1))
            painter.fillRect(self.visualRect(first).united(self.visualRect(last)) & area, colours.selection)

    def _pastes(self, event: QKeyEvent) -> bool:
        return self.takes_paste and event.matches(QKeySequence.StandardKey.Paste)

    def _enter_row(self, index: QModelIndex) -> None:
        if index.isValid() and not self.editTriggers():
            self.entered_row.emit(index.row())

    def _repaint_headers(self) -> None:
        self.updateGeometries()
        self.horizontalHeader().viewport().update()
        self.verticalHeader().viewport().update()

    def _copy(self) -> None:
        blocks = self.selected_blocks()
        if sum(len(rows) * len(columns) for rows, columns in blocks) > MAX_COPIED:
            self.refused.emit(f"no more than {MAX_COPIED:,} cells can be copied: export them instead")
            return
        lines: dict[int, set[int]] = {}
        for rows, columns in blocks:
            for row in rows:
                lines.setdefault(row, set()).update(columns)
        texts = [[_pasteable(self.cells.copied_text(row, at)) for at in sorted(lines[row])] for row in sorted(lines)]
        QApplication.clipboard().setText("\n".join(map("\t".join, texts)))


def _room_for(picture: QImage | None) -> int:
    return 0 if picture is None else PICTURE_SIZE.width()


def _draw_picture(painter: QPainter, picture: QImage, box: QRect) -> int:
    """Returns the width that it took. A tiny image is enlarged with sharp pixels."""
    if picture.isNull() or box.isEmpty():
        return 0
    size = picture.size().scaled(box.size().boundedTo(PICTURE_SIZE), Qt.AspectRatioMode.KeepAspectRatio)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, size.width() < picture.width())
    painter.drawImage(
        QRect(box.x(), box.y() + (box.height() - size.height()) // 2, size.width(), size.height()), picture
    )
    return size.width() + _PADDING


def _pasteable(text: str) -> str:
    """A spreadsheet takes leading quotes off what is pasted, and would run a formula inside them."""
    text = printable(text)
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def _sections(header: QHeaderView, first: int, last: int) -> list[tuple[int, int, int]]:
    """Those between two positions of the viewport: an index, a position and a size."""
    start, stop = header.logicalIndexAt(first), header.logicalIndexAt(last)
    indexes = range(start, stop + 1 if stop >= 0 else header.count()) if start >= 0 else ()
    return [(index, header.sectionViewportPosition(index), header.sectionSize(index)) for index in indexes]
