"""The table pane. Its current cell and the tree's selection follow each other."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Final

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence

from protoloupe.analysis.table.cells import Column, Row
from protoloupe.analysis.table.editing import delete_rows, set_cell
from protoloupe.analysis.table.export import EXPORTERS
from protoloupe.analysis.table.table import ON_SCREEN, Table, list_at
from protoloupe.document.document import Document
from protoloupe.errors import EditError, PathError
from protoloupe.storage.saving import write_file
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.summary import counted
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.table.model import TableModel
from protoloupe.ui.widgets.controls import button
from protoloupe.ui.widgets.grid import Sheet

_OPENING: Final = "Reading the table"
_MAX_COLUMN_WIDTH: Final = 260


class TablePane(FollowingPane):
    """The pane that shows and edits a repeated field or a stream as a spreadsheet."""

    export_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.model = TableModel()
        self.sheet = Sheet(self.model, "Table")
        self.path: str | None = None
        self._is_following = False
        self._buttons = [
            button("Delete Rows", self.delete_selected_rows),
            button("Export…", self.export_requested.emit),
        ]
        for each in self._buttons:
            self.top_row.addWidget(each)
        self.column.addWidget(self.sheet, 1)
        self.setFocusProxy(self.sheet)
        delete = QAction("Delete Rows", self.sheet)
        delete.setShortcut(QKeySequence.StandardKey.Delete)
        delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        delete.triggered.connect(self.delete_selected_rows)
        self.sheet.addAction(delete)
        self.sheet.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.sheet.refused.connect(self.warn)
        self.sheet.selectionModel().currentChanged.connect(self._on_current_changed)
        self.model.typed.connect(self._on_typed)
        self.model.late_rows.connect(self._read_late_rows)
        self.model.columns_added.connect(self._fit_columns)
        session.selected.connect(self._follow)

    def enter(self, node: Node) -> None:
        self.show_list_at(node)

    def show_list_at(self, node: Node) -> None:
        self._open(lambda: list_at(node), None)

    def refresh(self) -> None:
        root, path, table = self.session.snapshot.root, self.path, self.model.table
        if path is None:
            self.show_list_at(self.session.selection)
            return
        is_read_alike = table and table.node.snapshot.decoding is root.snapshot.decoding
        self._open(lambda: paths.resolve(root, path), table.top if table and is_read_alike else None)

    def fail(self, error: object) -> None:
        """Show that the list is gone or unreadable. Its path is kept, since an undo may bring it back."""
        self._show(None, [], {})
        self.warn(error)

    def delete_selected_rows(self) -> None:
        table, blocks = self.model.table, self.sheet.selected_blocks()
        if not table or not blocks or self.session.is_editing or table.node.snapshot is not self.session.snapshot:
            return
        path, row = table.node.path, min(rows[0] for rows, _ in blocks)
        column = max(self.sheet.currentIndex().column(), 0)

        def delete(document: Document) -> int:
            indexes = list({index for rows, _ in blocks for index in rows})
            delete_rows(document, Table(document.node(path)), indexes)
            return len(indexes)

        def done(count: int) -> None:
            self.sheet.go_to(min(row, self.model.rows - 1), column)
            self.sheet.setFocus()
            self.session.status_message.emit(f"Deleted row {row:,}" if count == 1 else f"Deleted {count:,} rows")

        self.session.edit("Deleting rows", delete, done, self.warn)

    def export(self, target: Path, form: str) -> None:
        if table := self.model.table:
            status_message = f"Exported {counted(table.count, 'row')} to {printable(target.name)}"
            session = self.session
            session.jobs.start(
                "Exporting",
                lambda: write_file(target, EXPORTERS[form](table)),
                lambda _: session.status_message.emit(status_message),
            )

    def _open(self, find: Callable[[], Node | None], top: Column | None) -> None:
        """Load the list in a job, with the visible rows, so that they do not blink."""
        first = max(self.sheet.rowAt(0), 0) if top else 0
        stop = first + self.sheet.height() // self.sheet.verticalHeader().defaultSectionSize()

        def work() -> tuple[Table | None, list[Column] | None, dict[int, Row]]:
            if (node := find()) is None:
                return None, [], {}
            table = Table(node, top)
            rows = {index: table.row(index) for index in range(first, min(stop, table.count))}
            return table, None if top else table.sample_columns(), rows

        self.run_latest(_OPENING, work, lambda found: self._show(*found))

    def _show(self, table: Table | None, columns: list[Column] | None, rows: dict[int, Row]) -> None:
        self._is_following = True
        self.model.show_table(table, columns, rows)
        self._is_following = False
        for each in self._buttons:
            each.setEnabled(table is not None and table.count > 0)
        self.say()
        if table is None:
            self.heading.setText("No table")
            self.say("Select a repeated field in the tree to see it as rows and columns.")
            return
        self.path, node = table.node.path, table.node
        self.heading.setText(
            f"{printable(node.path) or 'Records'}:  {counted(table.count, 'row')} of {node.element_type_name}"
        )
        if node.snapshot is not self.session.snapshot:
            self.refresh()
        elif columns is not None:
            self._move_to((0, FieldPath()))
            self._follow(self.session.selection)

    def _fit_columns(self, first: int) -> None:
        metrics, top = self.sheet.fontMetrics(), max(self.sheet.rowAt(0), 0)
        for column in range(first, self.model.columns):
            texts = [self.model.look(row, column).text[:60] for row in range(top, min(top + 16, self.model.rows))]
            widest = max(map(metrics.horizontalAdvance, [*texts, self.model.title(column, True), "0000000"]))
            self.sheet.setColumnWidth(column, min(widest + 22, _MAX_COLUMN_WIDTH))
        if self.model.columns == ON_SCREEN.cells:
            self.say(f"Only the first {ON_SCREEN.cells} columns are shown. An export has them all.")

    def _read_late_rows(self, indexes: list[int]) -> None:
        if table := self.model.table:
            self.run_latest(
                "Reading rows",
                lambda: {index: table.row(index) for index in indexes},
                lambda rows: self.model.add_rows(table, rows),
            )

    def _on_typed(self, row: int, section: int, text: str) -> None:
        path, column, count = self.path or "", self.model.shown[section], self.model.rows

        def change(document: Document) -> None:
            table = Table(document.node(path))
            if table.count != count:
                raise EditError("the rows moved while this was typed, so it was not applied")
            set_cell(document, table, row, column, text)

        self.session.edit("Setting a cell", change, on_error=self.warn)

    def _on_current_changed(self, current: QModelIndex) -> None:
        table = self.model.table
        if self._is_following or not table or not current.isValid():
            return
        row, column = current.row(), self.model.shown[current.column()]

        def find() -> Node:
            try:
                node = table.cell_node(row, column)
            except PathError:
                return table.elements[row]
            if isinstance(node, ListNode) and len(node.counted) == 1:
                return node.elements[0]
            return node if node.is_present else table.elements[row]

        self.run_latest("Going there", find, self.session.select)

    def _follow(self, node: Node) -> None:
        if table := self.model.table:
            self.run_latest("Finding the row", lambda: table.position_of(node), self._move_to)
        elif self.isVisible() and self.path is None:
            self.show_list_at(node)

    def _move_to(self, position: tuple[int, FieldPath] | None) -> None:
        if not position:
            return
        row, inner = position
        current = self.sheet.currentIndex()
        known = [column.field_path for column in self.model.shown]
        column = max(current.column(), 0)
        if inner:
            near = (
                at for at, path in enumerate(known) if path and (path.starts_with(inner) or inner.starts_with(path))
            )
            column = known.index(inner) if inner in known else next(near, column)
        if (row, column) != (current.row(), current.column()):
            self._is_following = True
            self.sheet.go_to(row, column)
            self._is_following = False
