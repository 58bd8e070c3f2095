"""The panel beside the rows: a column's counts by value, its histogram, or its plot against another.

The charts are imported on the UI thread: pyqtgraph makes Qt's classes as it loads, which can crash on another.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QWidget

from protoloupe.analysis.table.cells import Column
from protoloupe.analysis.table.shown_rows import ShownRows
from protoloupe.display import counted
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.table.model import TableModel
from protoloupe.ui.features.table.results import ResultSheet
from protoloupe.ui.widgets.controls import tool_button

if TYPE_CHECKING:
    from protoloupe.analysis.table.questions import Counts

_WORKING: Final = "Summing up the column"
_LIST_SHARE: Final = 0.28
_CHART_SHARE: Final = 0.42
_NO_NUMBERS: Final = "No shown row has a number to draw."


class SummaryPanel(FollowingPane):
    """One summary of the shown rows. The table's pane refreshes it whenever they change."""

    condition_chosen = Signal(str)
    record_chosen = Signal(int)  # an element's index
    opened = Signal(float)  # with the share of the width that suits it
    closed = Signal()

    def __init__(self, session: Session, model: TableModel) -> None:
        super().__init__(session)
        self._model = model
        self._ask: Callable[[ShownRows], object] | None = None
        self._counts: Counts | None = None
        self.chart: Any = None
        self.counts = ResultSheet("Counts by value")
        self.counts.verticalHeader().hide()
        self.counts.entered_row.connect(self._filter_by)
        self.counts.refused.connect(self.warn)
        self._empty = QWidget()
        self.top_row.addWidget(tool_button("×", "Close the summary", self.dismiss, self))
        self.column.setContentsMargins(4, 0, 0, 0)
        self.column.addWidget(self.counts, 1)
        self.column.addWidget(self._empty, 1)
        self.setAccessibleName("Summary of a column")
        self.setMinimumWidth(240)

    def count(self, column: Column) -> None:
        self._open(f"Count by {self._model.title_of(column)}", partial(self._count, column), _LIST_SHARE)
        self.counts.show()
        self._empty.hide()
        self.counts.setFocus()

    def histogram(self, column: Column) -> None:
        self._open(f"Histogram of {self._model.title_of(column)}", partial(self._histogram, column))

    def plot(self, x: Column, y: Column) -> None:
        self._open(f"{self._model.title_of(y)} against {self._model.title_of(x)}", partial(self._plot, x, y))

    def dismiss(self) -> None:
        self._ask = None
        self.drop(_WORKING)
        self.hide()
        self.closed.emit()

    def refresh(self) -> None:
        shown = self._model.shown
        if self._ask and shown and shown.is_complete and shown.table.node.snapshot is self.session.snapshot:
            self._ask(shown)

    def fail(self, error: object) -> None:
        self._show(None)
        self.warn(error)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _open(self, title: str, ask: Callable[[ShownRows], object], share: float = _CHART_SHARE) -> None:
        self._ask = ask
        self.heading.setText(printable(title))
        self._show(None)
        self.show()
        self.opened.emit(share)
        self.refresh()

    def _show(self, content: QWidget | None, note: str = "") -> None:
        if self.chart:
            self.chart.hide()
            self.chart.deleteLater()
        self.chart = None if content is self.counts else content
        if self.chart:
            self.column.addWidget(self.chart, 1)
        if content is not self.counts:
            self._counts = None
            self.counts.show_rows((), (), ())
        self.counts.setVisible(content is self.counts)
        self._empty.setVisible(content is None)
        self.say(note)

    def _count(self, column: Column, shown: ShownRows) -> None:
        def work() -> Counts:
            from protoloupe.analysis.table.questions import count_values

            return count_values(shown.table, shown.arrangement.condition, column)

        def show(counts: Counts) -> None:
            rows = [(each.text, f"{each.rows:,}", f"{each.rows / counts.rows:.1%}") for each in counts.values]
            most = max((each.rows for each in counts.values), default=1)
            shares = [each.rows / most for each in counts.values]
            cut = f", of which the {len(rows):,} most frequent are listed" if counts.distinct > len(rows) else ""
            self._show(
                self.counts, f"{counted(counts.distinct, 'value')}{cut}. Enter or a double click filters by one."
            )
            self._counts = counts
            self.counts.show_rows(("Value", "Rows", "Share"), (False, True, True), rows, shares)
            self.counts.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            self.counts.go_to(0, 0)

        self.start_latest(_WORKING, work, show)

    def _filter_by(self, row: int) -> None:
        if self._counts and (condition := self._counts.values[row].condition):
            self.condition_chosen.emit(condition)
        else:
            self.warn("this value is too long, or has characters that cannot be typed, to filter by")

    def _histogram(self, column: Column, shown: ShownRows) -> None:
        title = self._model.title_of(column)

        def work() -> tuple[Any, ...] | None:
            from protoloupe.analysis.table.questions import histogram, points

            _, (numbers,) = points(shown, [column])
            return (*histogram(numbers.values), numbers.are_times) if numbers.values.size else None

        def show(found: tuple[Any, ...] | None) -> None:
            from protoloupe.ui.features.table.charts import Bars

            note = counted(int(found[0].sum()), "value") if found else _NO_NUMBERS
            self._show(Bars(title, *found) if found else None, note)

        self.start_latest(_WORKING, work, show)

    def _plot(self, x: Column, y: Column, shown: ShownRows) -> None:
        x_title, y_title = map(self._model.title_of, (x, y))

        def work() -> tuple[Any, ...]:
            from protoloupe.analysis.table.questions import points

            return points(shown, [x, y])

        def show(found: tuple[Any, ...]) -> None:
            from protoloupe.ui.features.table.charts import Curve

            indexes, numbers = found
            if not indexes.size:
                self._show(None, _NO_NUMBERS)
                return
            curve = Curve(x_title, y_title, *numbers)
            curve.point_clicked.connect(lambda at: self.record_chosen.emit(int(indexes[at])))
            thinned = f", of which one in {curve.stride:,} is drawn" if curve.stride > 1 else ""
            self._show(curve, f"{counted(indexes.size, 'point')}{thinned}. A click goes to the nearest one's row.")

        self.start_latest(_WORKING, work, show)
