"""The Table view: a tab of rows and a tab for SQL, over one list."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal, SignalInstance
from PySide6.QtGui import QAction, QContextMenuEvent, QKeySequence
from PySide6.QtWidgets import QStackedWidget, QTabBar

from protoloupe.analysis.table.cells import Column
from protoloupe.analysis.table.export import form_for
from protoloupe.analysis.table.shown_rows import PARQUET
from protoloupe.analysis.table.table import Table
from protoloupe.containers.protocols import RecordChange
from protoloupe.display import counted
from protoloupe.storage.saving import write_file
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import hold_input, is_key
from protoloupe.ui.core.latest_jobs import LatestJobs
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import ViewWidget
from protoloupe.ui.features.table.query_page import QueryPage
from protoloupe.ui.features.table.row_edits import RowEdits
from protoloupe.ui.features.table.rows_page import RowsPage
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import Heading, button
from protoloupe.ui.widgets.quick_pick import Choice, Chooser


class TablePane(ViewWidget):
    """The view that shows and edits a repeated field or a stream as a spreadsheet."""

    export_requested = Signal()
    menu_requested = Signal(QPoint)  # for the current column, at this place on the screen

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.rows, self.query = RowsPage(session), QueryPage(session)
        self.model, self.sheet, self.edits = self.rows.model, self.rows.sheet, RowEdits(self.rows)
        self._jobs = LatestJobs(session.jobs, self)
        self._named: tuple[object, int] | None = None  # the columns whose names are being completed
        self._pages = QStackedWidget()
        self.tabs = QTabBar(drawBase=False, expanding=False, documentMode=True)
        self.tabs.setAccessibleName("Rows or query")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for title, page in (("Rows", self.rows), ("Query", self.query)):
            self.tabs.addTab(title)
            self._pages.addWidget(page)
        self.heading = Heading()
        self._hidden = button("", lambda: self.rows.hide_columns(set()))
        self._hidden.hide()
        self._column = button(
            "Column…", lambda: self.menu_requested.emit(self._column.mapToGlobal(self._column.rect().bottomLeft()))
        )
        self._column.setToolTip("Sort, count, plot, set or hide the current cell's column (Shift+F10)")
        self.delete_button = button("Delete Rows", self.edits.delete_selected_rows)
        self._buttons = [self._column, self.delete_button, button("Export…", self.export_requested.emit)]
        top = layouts.row(
            self.tabs, self.heading, self._hidden, *self._buttons, grow=self.heading, margins=(6, 4, 6, 0), spacing=8
        )
        layouts.column(top, self._pages, on=self, grow=self._pages, spacing=0)
        self.setFocusProxy(self.sheet)
        self._add_key("Delete Rows", QKeySequence(QKeySequence.StandardKey.Delete)).connect(
            self.edits.delete_selected_rows
        )
        self._add_key("Column Menu", QKeySequence("Shift+F10")).connect(self._open_menu_at_cell)
        for widget in (self.sheet, self.sheet.viewport(), self.sheet.horizontalHeader().viewport()):
            widget.installEventFilter(self)
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self.rows.list_shown.connect(self._describe)
        self.rows.filter.box.focused.connect(self._load_names)
        self.query.editor.focused.connect(self._load_names)
        self.query.export_requested.connect(self.export_requested)
        self.query.record_chosen.connect(self._show_record)

    @property
    def shows_rows(self) -> bool:
        return self._pages.currentWidget() is self.rows and self.model.shown is not None

    def enter(self, node: Node) -> None:
        self.rows.enter(node)

    def focus_filter(self) -> None:
        self.tabs.setCurrentIndex(self._pages.indexOf(self.rows))
        self.rows.filter.box.setFocus()
        self.rows.filter.box.selectAll()

    def focus_query(self) -> None:
        self.tabs.setCurrentIndex(self._pages.indexOf(self.query))
        self.query.editor.setFocus()
        self.query.editor.selectAll()

    def ask_to_plot(self, column: Column) -> None:
        """Columns that have numbers or times in sight are offered first."""
        model, top = self.model, max(self.sheet.rowAt(0), 0)

        def has_numbers(at: int) -> bool:
            return any(model.look(row, at).colour == "number" for row in range(top, top + 32))

        others = [model.shown_columns[at] for at in sorted(range(model.columns), key=has_numbers, reverse=True)]
        plot = self.rows.summary.plot
        choices = [Choice(model.title_of(x), "", partial(plot, x, column)) for x in others if x is not column]
        Chooser(self.window(), f"Plot {model.title_of(column)} against", choices)

    def ask_to_add_column(self) -> None:
        """A column shows once a row in sight fills it. Any other field needs one before it can be set."""

        def add(column: Column) -> None:
            self.model.add_column(column)
            if column in self.model.shown_columns:
                self.sheet.go_to(max(self.sheet.currentIndex().row(), 0), self.model.shown_columns.index(column))

        def offer(declared: dict[Column, str]) -> None:
            unused = [column for column in declared if column not in self.model.known_columns]
            if choices := [Choice(column.path, declared[column], partial(add, column)) for column in unused]:
                Chooser(self.window(), "Add a column for the field", choices)
            else:
                self.session.status_message.emit("No declared field is without a column")

        if table := self.model.table:
            self.session.jobs.hold_input_for(self._jobs.run("fields", "Reading", table.declared_columns, offer))

    def export(self, target: Path) -> None:
        """The shown rows, or on the Query tab its result, in the format that the name ends with."""
        form = PARQUET if target.suffix.lower() in (".parquet", ".pq") else form_for(target.name)
        shown, session = self.model.shown, self.session
        if shown and self.shows_rows and not shown.is_complete:
            self.rows.warn("the filter did not get to the end: apply it again first")
        elif shown:
            chunks = shown.exported if self.shows_rows else self.query.exported
            what = counted(shown.count, "row") if self.shows_rows else "the result"
            session.jobs.start(
                "Exporting",
                lambda: write_file(target, chunks(form)),
                lambda _: session.status_message.emit(f"Exported {what} to {printable(target.name)}"),
            )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ContextMenu or not isinstance(event, QContextMenuEvent):
            return False
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            self._open_menu_at_cell()
            return True
        if watched.parent() is self.sheet.horizontalHeader() and (at := self.sheet.columnAt(event.pos().x())) >= 0:
            self.sheet.go_to(max(self.sheet.rowAt(0), 0), at)
        self.menu_requested.emit(event.globalPos())
        return True

    def _add_key(self, title: str, keys: QKeySequence) -> SignalInstance:
        action = QAction(title, self.sheet)
        action.setShortcut(keys)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.sheet.addAction(action)
        return action.triggered

    def _open_menu_at_cell(self) -> None:
        corner = self.sheet.visualRect(self.sheet.currentIndex()).bottomLeft()
        self.menu_requested.emit(self.sheet.viewport().mapToGlobal(corner))

    def _on_tab_changed(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        self.setFocusProxy(self.sheet if self._pages.currentWidget() is self.rows else self.query.editor)
        if not self.tabs.hasFocus():
            self.setFocus()
        self._describe()

    def _show_record(self, index: int) -> None:
        self.tabs.setCurrentIndex(self._pages.indexOf(self.rows))
        self.rows.show_record(index)

    def _describe(self) -> None:
        table, hidden, is_on_rows = self.model.table, self.model.hidden, self._pages.currentWidget() is self.rows
        for each in self._buttons:
            each.setVisible(is_on_rows)
            each.setEnabled(self.model.rows > 0)
        self._hidden.setText(f"Show {counted(len(hidden), 'Hidden Column')}")
        self._hidden.setVisible(is_on_rows and bool(hidden))
        if not table:
            self.heading.setText("No table")
            return
        if isinstance(table.node, StreamNode) and not table.node.framing.permits(RecordChange.REMOVE):
            self.delete_button.hide()
        self.heading.setText(f"{printable(table.node.path) or 'Records'}:  {table.node.element_type_name}")
        self.query.set_list(table.node.path)
        if self.rows.filter.box.hasFocus() or self.query.editor.hasFocus():
            self._load_names()

    def _load_names(self) -> None:
        table, columns = self.model.table, list(self.model.known_columns)
        if not table or self._named == (table.top, len(columns)):
            return
        self._named = table.top, len(columns)

        def work(table: Table = table) -> list[str]:
            from protoloupe.analysis.table.questions import field_names

            return field_names(table, columns)

        def offer(names: list[str]) -> None:
            for typed_in in (self.rows.filter.box, self.query.editor):
                typed_in.completion.set_names(names)

        if job := self._jobs.run("names", "Reading the field names", work, offer, lambda error: None, inline=False):
            job.is_routine = True
            # With no names yet, Tab would go on to the rows, and the rest of the condition would be typed into a cell.
            hold_input(self, lambda: self._jobs.is_running("names"), lets_through=lambda key: not is_key(key, "Tab"))
