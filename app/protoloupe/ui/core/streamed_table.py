"""A table whose rows stream in from a job. Find and Compare both list their results in one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Final, cast

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from protoloupe.ui.core.jobs import Jobs
from protoloupe.ui.core.latest_jobs import LatestJobs
from protoloupe.ui.widgets.controls import plain_tip, sentence
from protoloupe.ui.widgets.text_list import RowTable

MAX_ROWS: Final = 100_000
_REFRESH_MS: Final = 40
_DISPLAY, _TIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
_FOREGROUND: Final = Qt.ItemDataRole.ForegroundRole
_CHECK: Final = Qt.ItemDataRole.CheckStateRole
_TOP: Final = QModelIndex()

Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class ResultColumn:
    """A column of results: its title, and how to get a cell from a row."""

    title: str
    text: Callable[[Any], str]
    colour: Callable[[Any], QColor | None] = lambda row: None
    is_ticked: Callable[[Any], bool | None] = lambda row: None  # None where the row has no tick box


class ResultsModel(QAbstractTableModel):
    """A table model whose rows arrive from a job."""

    advanced = Signal()  # there are more rows, or the job has ended
    toggled = Signal(object)  # a row whose tick box the user switched; the column's owner keeps the state

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.rows: list[Any] = []
        self.ending: str | None = ""  # None while the job runs; then empty, or why some rows are missing
        self._columns: Sequence[ResultColumn] = ()
        self._found: list[Any] = []  # the job appends to it, and a timer takes its rows into the model
        self._latest: LatestJobs | None = None
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._publish)

    def clear(self, columns: Sequence[ResultColumn]) -> None:
        if self._latest:
            self._latest.drop_all()
        self._timer.stop()
        self.beginResetModel()
        self.rows, self._found, self.ending, self._columns = [], [], "", columns
        self.endResetModel()

    def fill(
        self, jobs: Jobs, label: str, columns: Sequence[ResultColumn], produce: Callable[[], Iterable[Any]]
    ) -> None:
        self.clear(columns)
        self.ending, found = None, self._found

        def work() -> str:
            rows = iter(produce())
            for row in islice(rows, MAX_ROWS):
                found.append(row)
            return "" if next(rows, None) is None else f"Stopped at the limit of {MAX_ROWS:,}"

        self._latest = self._latest or LatestJobs(jobs, self)
        self._latest.run(
            "rows", label, work, self._end, lambda error: self._end(sentence(error)), self.stop, inline=False
        )
        self._timer.start()
        self.advanced.emit()

    def stop(self) -> None:
        if self._latest and self.ending is None:
            self._latest.drop_all()
            self._end("Stopped")

    def line(self, position: int) -> str:
        return "\t".join(column.text(self.rows[position]) for column in self._columns).rstrip("\t")

    def toggle(self, position: int) -> None:
        if any(column.is_ticked(self.rows[position]) is not None for column in self._columns):
            self.toggled.emit(self.rows[position])
            self.dataChanged.emit(self.index(position, 0), self.index(position, len(self._columns) - 1))

    def _end(self, ending: str) -> None:
        self._timer.stop()
        self._publish(ending)

    def _publish(self, ending: str | None = None) -> None:
        self.ending = ending
        if added := self._found[len(self.rows) :]:
            self.beginInsertRows(_TOP, len(self.rows), len(self.rows) + len(added) - 1)
            self.rows += added
            self.endInsertRows()
        self.advanced.emit()

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self._columns)

    def data(self, index: Index, role: int = _DISPLAY) -> object:
        if role not in (_DISPLAY, _FOREGROUND, _TIP, _CHECK) or not index.isValid():
            return None
        column, row = self._columns[index.column()], self.rows[index.row()]
        if role == _CHECK:
            is_ticked = column.is_ticked(row)
            return None if is_ticked is None else Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked
        if role == _FOREGROUND:
            return column.colour(row)
        return column.text(row)[:400] if role == _DISPLAY else plain_tip(column.text(row))

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags if self.data(index, _CHECK) is None else flags | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: Index, value: object, role: int = Qt.ItemDataRole.EditRole) -> bool:
        has_box = role == _CHECK and self.data(index, _CHECK) is not None
        if has_box and Qt.CheckState(value) != self.data(index, _CHECK):
            self.toggle(index.row())
        return has_box

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> object:
        is_title = role == _DISPLAY and orientation == Qt.Orientation.Horizontal and 0 <= section < len(self._columns)
        return self._columns[section].title if is_title else None


class ResultsView(RowTable):
    """The view of a `ResultsModel`, with one current row."""

    chosen = Signal(object)  # the row that became current, or was clicked again

    def __init__(self, name: str) -> None:
        super().__init__(name, row_padding=6)
        self.results = ResultsModel(self)
        self.setModel(self.results)
        self.setAlternatingRowColors(True)
        self.selectionModel().selectionChanged.connect(self._announce)
        self.clicked.connect(self._announce)

    @property
    def position(self) -> int:
        """Of the selected row, or -1."""
        return next((index.row() for index in self.selectionModel().selectedRows()), -1)

    @property
    def row(self) -> Any:
        return self.results.rows[self.position] if self.position >= 0 else None

    def step(self, by: int) -> None:
        """To the next or the previous row, going round at the ends."""
        if count := len(self.results.rows):
            self.choose((max(self.position, -1 if by > 0 else 0) + by) % count)

    def choose(self, position: int) -> None:
        if position == self.position:
            self._announce()
        self.setCurrentIndex(self.results.index(position, 0))
        self.selectRow(position)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and self.position >= 0:
            QApplication.clipboard().setText(self.results.line(self.position))
        elif event.key() == Qt.Key.Key_Space and self.position >= 0:
            self.results.toggle(self.position)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        is_key = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if is_key and cast(QKeyEvent, event).matches(QKeySequence.StandardKey.Copy):  # else the tree's field is copied
            event.accept()
            return True
        return super().event(event)

    def share_width(self, *shares: float) -> None:
        for column, share in enumerate(shares):
            self.setColumnWidth(column, int(share * self.viewport().width()))

    def _announce(self) -> None:
        if self.position >= 0:
            self.chosen.emit(self.row)
