"""A flat list of plain texts, which says so when it is empty."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QTableView, QWidget

from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_tip

_Index = QModelIndex | QPersistentModelIndex
_TOP: Final = QModelIndex()


class _Texts(QAbstractTableModel):
    def __init__(self, titles: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self._titles = titles
        self.rows: Sequence[Sequence[str]] = ()

    def rowCount(self, parent: _Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self._titles)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole) or not index.isValid():
            return None
        text = printable(self.rows[index.row()][index.column()])
        return text if role == Qt.ItemDataRole.DisplayRole else plain_tip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._titles[section] if is_title else None


class RowTable(QTableView):
    """A table view with no grid, in which one whole row is selected at a time."""

    def __init__(self, name: str, row_padding: int) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + row_padding)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)


class TextList(RowTable):
    """A read-only table of plain texts."""

    chosen = Signal(int)  # the user moved to this row, or clicked it

    def __init__(self, name: str, columns: dict[str, int], when_empty: str) -> None:
        """`columns` gives each title its width in digits. The last takes what is left."""
        super().__init__(name, row_padding=7)
        self.when_empty = when_empty
        self._texts = _Texts(list(columns), self)
        self.setModel(self._texts)
        self.setFrameShape(QFrame.Shape.NoFrame)
        for column, digits in enumerate(columns.values()):
            self.setColumnWidth(column, digits * self.fontMetrics().horizontalAdvance("0"))
        self.clicked.connect(lambda index: self.chosen.emit(index.row()))
        self.show_rows(())

    @property
    def row(self) -> int:
        """-1 where none is selected."""
        return self.currentIndex().row() if self.selectionModel().hasSelection() else -1

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self._texts.beginResetModel()
        self._texts.rows = rows
        self._texts.endResetModel()
        self.horizontalHeader().setVisible(bool(rows))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.row
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or self.row < 0:
            self.selectRow(max(self.currentIndex().row(), 0))
            before = -1
        if self.row != before:
            self.chosen.emit(self.row)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._texts.rows:
            painter = QPainter(self.viewport())
            painter.setPen(theme.colours().dim)
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.when_empty)
