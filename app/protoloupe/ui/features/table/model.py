"""The Qt model of the table pane."""

from __future__ import annotations

import time
from typing import Final

from PySide6.QtCore import QTimer, Signal

from protoloupe import progress
from protoloupe.analysis.table.cells import Column, Row, titles
from protoloupe.analysis.table.export import spreadsheet_text
from protoloupe.analysis.table.table import ON_SCREEN, Table, filled_columns, in_order
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import MapNode
from protoloupe.tree.scalar_text import format_key
from protoloupe.ui.widgets.grid import Look, SheetModel

_FRAME_BUDGET: Final = 0.008
_ROWS_KEPT: Final = 1024
_COLOURS: Final = {"number": "number", "bool": "keyword", "enum": "keyword", "text": "text", "damage": "damage"}
_PENDING: Final = Look("…", "dim", is_editable=False)
_ABSENT: Final = Look()


class TableModel(SheetModel):
    """A Qt model of a repeated field's elements as rows.

    Rows are read as they scroll into view, for at most part of a frame. The rest are left to a job.
    """

    late_rows = Signal(object)  # indexes that were too slow to read here; give them to `add_rows`
    columns_added = Signal(int)  # from this one on

    def __init__(self) -> None:
        super().__init__()
        self.table: Table | None = None
        self.shown: list[Column] = []
        self._titles: list[str] = []
        self._rows: dict[int, Row] = {}
        self._late: dict[int, None] = {}
        self._unseen: set[Column] = set()
        self._deadline = 0.0
        self._after_frame = QTimer(self, singleShot=True, interval=0)
        self._after_frame.timeout.connect(self._catch_up)

    def show_table(self, table: Table | None, columns: list[Column] | None, rows: dict[int, Row]) -> None:
        """Show a table, with some rows already read. If `columns` is None, the present ones stay."""
        self.table, self._rows, self._late = table, {}, {}
        if columns is not None:
            self.resize(0, 0)
            self.shown, self._unseen = [], set(columns)
        self.add_rows(table, rows)

    def add_rows(self, table: Table | None, rows: dict[int, Row]) -> None:
        if table is self.table:
            for index, row in rows.items():
                self._keep(index, row)
            self._add_columns()

    def look(self, row: int, column: int) -> Look:
        found = self._rows.get(row)
        if found is None and (found := self._read(row)) is None:
            return _PENDING
        cell = found.get(self.shown[column])
        if cell is None:
            return _ABSENT
        colour = "dim" if cell.is_default else _COLOURS[cell.kind]
        return Look(cell.text, colour, cell.kind == "number", not cell.is_cut)

    def copied_text(self, row: int, column: int) -> str:
        if row not in self._rows and self.table:
            self._keep(row, self.table.row(row))
        cell = self._rows[row].get(self.shown[column])
        return spreadsheet_text(cell) if cell else ""

    def title(self, section: int, is_column: bool) -> str:
        if is_column:
            return self._titles[section]
        items = self.table.node if self.table else None
        if isinstance(items, MapNode) and section < len(items.counted):
            key = items.keys[items.counted[section]]
            return "" if key is None else format_key(key)[:40]
        return str(section)

    def column_tip(self, section: int) -> str:
        return self.shown[section].path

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

    def _catch_up(self) -> None:
        if not self._unseen.issubset(self.shown) and len(self.shown) < ON_SCREEN.cells:
            self._add_columns()
        self._unseen.clear()
        if late := list(self._late):
            self._late = {}
            self.late_rows.emit(late)

    def _add_columns(self) -> None:
        """Append the columns that new rows brought, so that the visible ones do not move."""
        first = len(self.shown)
        self.shown += in_order(self._unseen.difference(self.shown))[: ON_SCREEN.cells - first]
        self._unseen.clear()
        self._titles = titles(self.shown)
        self.resize(self.table.count if self.table else 0, len(self.shown))
        if first < len(self.shown):
            self.columns_added.emit(first)
