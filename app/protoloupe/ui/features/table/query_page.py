"""The table's Query tab: any SELECT over the list, and its result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QProgressBar

from protoloupe.analysis.table.table import Table
from protoloupe.display import counted
from protoloupe.tree import paths
from protoloupe.ui.core.input_queue import CANCELS_WORK
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.table.results import ResultSheet
from protoloupe.ui.features.table.sql_inputs import QueryEditor
from protoloupe.ui.widgets.controls import button

if TYPE_CHECKING:
    from protoloupe.analysis.table.questions import Result

_RUNNING: Final = "Running the query"
_HINT: Final = "The table is called records. Ctrl+Enter runs the query."
_PROGRESS_STEPS: Final = 1000


class QueryPage(FollowingPane):
    """An editor for SQL above its result. The query runs again after each edit of the document."""

    record_chosen = Signal(int)  # an element's index
    export_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._path = self._sql = ""
        self._found: tuple[Table, Result] | None = None
        self._job: Job | None = None
        self.editor = QueryEditor()
        self.editor.setPlainText("SELECT * FROM records LIMIT 100")
        self.sheet = ResultSheet("Result of the query")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setAccessibleName("Progress of the query")
        self.progress.setFixedSize(140, 10)
        self.cancel = button("Cancel", self._cancel)
        self.cancel.setProperty(CANCELS_WORK, True)
        self._export = button("Export…", self.export_requested.emit)
        self.top_row.insertWidget(0, button("Run", self.run))
        for widget in (self.progress, self.cancel, self._export):
            self.top_row.addWidget(widget)
        self.column.insertWidget(0, self.editor)
        self.column.addWidget(self.sheet, 1)
        self.setFocusProxy(self.editor)
        self.setTabOrder(self.editor, self.sheet)
        self.editor.submitted.connect(self.run)
        self.sheet.refused.connect(self.warn)
        self.sheet.entered_row.connect(self._open_record)
        self.sheet.selectionModel().currentChanged.connect(self._select_record)
        session.jobs.changed.connect(self._show_progress)
        self._show(None)
        self._show_progress()

    def set_list(self, path: str) -> None:
        if path != self._path:
            self._path, self._sql = path, ""
            self.drop(_RUNNING)
            self._show(None)

    def run(self) -> None:
        self._sql = self.editor.toPlainText()
        self.refresh()

    def refresh(self) -> None:
        root, path, sql = self.session.snapshot.root, self._path, self._sql

        def work() -> tuple[Table, Result]:
            from protoloupe.analysis.table.questions import run_query

            table = Table(paths.resolve(root, path))
            return table, run_query(table, sql)

        if sql.strip():
            self._job = self.start_latest(_RUNNING, work, self._show)
            self._show_progress()

    def fail(self, error: object) -> None:
        self._show(None)
        self.warn(error)

    def exported(self, form: str) -> Iterator[bytes]:
        """The whole result, where the sheet may hold only its start. It is lazy, so that a job does the work."""
        from protoloupe.analysis.query.engine import Query
        from protoloupe.analysis.query.outputs import WRITERS

        if self._found:
            yield from WRITERS[form](Query(self._found[0].records, self._sql))

    def _show(self, found: tuple[Table, Result] | None) -> None:
        self._found = found
        self._export.setEnabled(found is not None)
        self.say()
        if not found:
            self.sheet.show_rows((), (), ())
            self.heading.setText(_HINT)
            return
        table, result = found
        self.sheet.show_rows(result.names, result.are_numbers, result.rows)
        rows = counted(len(result.rows), "row")
        count = f"The first {rows}; an export has them all." if result.is_cut else f"{rows}."
        self.heading.setText(f"{count} Enter or a double click opens a row's record." if result.indexes else count)
        self.say("\n".join(table.records.warnings))

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def _show_progress(self) -> None:
        job = self._job if self._job in self.session.jobs.running else None
        for widget in (self.progress, self.cancel):
            widget.setVisible(job is not None)
        if job:
            self.progress.setRange(0, _PROGRESS_STEPS if job.fraction else 0)
            self.progress.setValue(round((job.fraction or 0) * _PROGRESS_STEPS))

    def _index_at(self, row: int) -> int | None:
        if not self._found or row < 0 or self._found[0].node.snapshot is not self.session.snapshot:
            return None
        indexes = self._found[1].indexes
        return indexes[row] if indexes else None

    def _select_record(self, current: QModelIndex) -> None:
        if self._found and (index := self._index_at(current.row())) is not None:
            table = self._found[0]
            self.run_latest("Going there", lambda: table.elements[index], self.session.select)

    def _open_record(self, row: int) -> None:
        if (index := self._index_at(row)) is not None:
            self.record_chosen.emit(index)
        elif self._found:
            self.say(f"This row is no single record. Select {self._found[0].records.index_name} to lead back to one.")
