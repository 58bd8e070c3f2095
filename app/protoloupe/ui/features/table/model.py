"""The Qt model of the table pane."""

from __future__ import annotations

import time
from typing import Final

from PySide6.QtCore import QTimer, Signal

from protoloupe import progress
from protoloupe.analysis.table.cells import Column, Row, titles_on_screen
from protoloupe.analysis.table.export import spreadsheet_text
from protoloupe.analysis.table.shown_rows import ShownRows
from protoloupe.analysis.table.table import ON_SCREEN, Table, filled_columns, in_order
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import MapNode
from protoloupe.tree.scalar_text import format_key
from protoloupe.ui.core.jobs import Jobs
from protoloupe.ui.features.table.thumbnails import Thumbnails
from protoloupe.ui.widgets.grid import Look, SheetModel

_FRAME_BUDGET: Final = 0.008
_ROWS_KEPT: Final = 1024
_COLOURS: Final = {
    "number": "number",
    "bool": "keyword",
    "enum": "keyword",
    "text": "text",
    "time": "number",
    "damage": "damage",
    "failure": "damage",
}
_PENDING: Final = Look("…", "dim", is_editable=False)
_ABSENT: Final = Look()


class TableModel(SheetModel):
    """A Qt model of a repeated field's elements as rows.

    Rows are read as they scroll into view, for at most part of a frame. The rest are left to a job. They are kept
    by their elements' indexes, which `shown` gives for the rows on screen.
    """

    late_rows = Signal(object)  # indexes that were too slow to read here; give them to `add_rows`
    columns_added = Signal(int)  # from this one on

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.shown: ShownRows | None = None
        self.known_columns: list[Column] = []
        self.shown_columns: list[Column] = []
        self.hidden: set[Column] = set()
        self.image_columns: set[Column] = set()
        self.thumbnails = Thumbnails(jobs, self)
        self._titles: dict[Column, str] = {}
        self._rows: dict[int, Row] = {}
        self._late: dict[int, None] = {}
        self._unseen: set[Column] = set()
        self._deadline = 0.0
        self._after_frame = QTimer(self, singleShot=True, interval=0)
        self._after_frame.timeout.connect(self._catch_up)

    @property
    def table(self) -> Table | None:
        return self.shown.table if self.shown else None

    @property
    def highest_number(self) -> int:
        return self.shown.table.count if self.shown else 0

    def title_of(self, column: Column) -> str:
        return self._titles[column]

    def hide_columns(self, hidden: set[Column]) -> None:
        self.hidden = hidden
        self._lay_out()

    def add_column(self, column: Column) -> None:
        self._unseen.add(column)
        self._add_columns()

    def show_table(self, shown: ShownRows | None, columns: list[Column] | None, rows: dict[int, Row]) -> None:
        """Show a table, with some rows already read. If `columns` is None, the present ones stay."""
        if columns is not None:
            self.resize(0, 0)
            self.known_columns, self.shown_columns, self._unseen = columns[: ON_SCREEN.cells], [], set()
            self.hidden, self.image_columns = set(), set()
        self.shown, self._rows, self._late = shown, {}, {}
        self.add_rows(self.table, rows)

    def add_rows(self, table: Table | None, rows: dict[int, Row]) -> None:
        if table is self.table:
            for index, row in rows.items():
                self._keep(index, row)
            self._add_columns()

    def look(self, row: int, column: int) -> Look:
        if not self.shown or row >= self.shown.count or column >= len(self.shown_columns):
            return _ABSENT  # Qt asks while it removes rows
        index = self.shown.index_at(row)
        found = self._rows.get(index)
        if found is None and (found := self._read(index)) is None:
            return _PENDING
        cell = found.get(self.shown_columns[column])
        if cell is None:
            return _ABSENT
        if cell.kind == "image":
            picture = self.thumbnails.get(self.shown.table, (index, self.shown_columns[column]))
            return Look(cell.text, "dim", is_editable=False, picture=picture)
        colour = "dim" if cell.is_default else _COLOURS[cell.kind]
        return Look(cell.text, colour, cell.kind == "number", not cell.is_cut, caption=cell.caption)

    def copied_text(self, row: int, column: int) -> str:
        assert self.shown
        if (index := self.shown.index_at(row)) not in self._rows:
            self._keep(index, self.shown.table.row(index))
        cell = self._rows[index].get(self.shown_columns[column])
        return spreadsheet_text(cell) if cell else ""

    def title(self, section: int, is_column: bool) -> str:
        if not self.shown or section >= (len(self.shown_columns) if is_column else self.shown.count):
            return ""
        if is_column:
            column, arrangement = self.shown_columns[section], self.shown.arrangement
            arrow = (" ↓" if arrangement.is_descending else " ↑") if column is arrangement.sort else ""
            return self._titles[column] + arrow
        items, section = self.shown.table.node, self.shown.index_at(section)
        if isinstance(items, MapNode) and section < len(items.counted):
            key = items.keys[items.counted[section]]
            return "" if key is None else format_key(key)[:40]
        return str(section)

    def column_tip(self, section: int) -> str:
        return self.shown_columns[section].path

    def _read(self, index: int) -> Row | None:
        if not self.table or index in self._late or index >= self.table.count:
            return None
        if not self._after_frame.isActive():
            self._after_frame.start()
            self._deadline = time.perf_counter() + _FRAME_BUDGET
        try:
            with progress.budget(self._deadline - time.perf_counter()):
                progress.report("Reading")
                row = self.table.row(index)
        except (progress.Interrupted, ProtoloupeError):
            self._late[index] = None
            return None
        self._keep(index, row)
        return row

    def _keep(self, index: int, row: Row) -> None:
        if len(self._rows) >= _ROWS_KEPT:
            del self._rows[next(iter(self._rows))]
        self._rows[index] = row
        self._unseen.update(filled_columns(row))
        self.image_columns.update(column for column, cell in row.items() if cell.kind == "image")

    def _catch_up(self) -> None:
        if not self._unseen.issubset(self.known_columns) and len(self.known_columns) < ON_SCREEN.cells:
            self._add_columns()
        self._unseen.clear()
        if late := list(self._late):
            self._late = {}
            self.late_rows.emit(late)

    def _add_columns(self) -> None:
        """Append the columns that new rows brought, so that the visible ones do not move."""
        first, known = len(self.shown_columns), self.known_columns
        known += in_order(self._unseen.difference(known))[: ON_SCREEN.cells - len(known)]
        self._unseen.clear()
        self._titles = dict(zip(known, titles_on_screen(known), strict=True))
        self._lay_out()
        if first < len(self.shown_columns):
            self.columns_added.emit(first)

    def _lay_out(self) -> None:
        self.shown_columns = [column for column in self.known_columns if column not in self.hidden]
        self.resize(self.shown.count if self.shown else 0, len(self.shown_columns))
