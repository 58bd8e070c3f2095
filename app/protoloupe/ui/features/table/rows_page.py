"""The table's Rows tab: the grid under its filter and sort. Its current cell and the tree follow each other.

A table and its order are read in one job and shown together, so a row on screen always names the record that it shows.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

import numpy as np
from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtWidgets import QSplitter

from protoloupe.analysis.table.cells import Column, Row
from protoloupe.analysis.table.shown_rows import Arrangement, ShownRows, arrange
from protoloupe.analysis.table.table import ON_SCREEN, Table, list_at
from protoloupe.errors import PathError, QueryError
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath, Index
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.table.filter_bar import FilterBar
from protoloupe.ui.features.table.model import TableModel
from protoloupe.ui.features.table.summary_panel import SummaryPanel
from protoloupe.ui.widgets.grid import PICTURE_SIZE, Sheet

_LOOKING: Final = "Finding the list"
_OPENING: Final = "Reading the table"
_ARRANGING: Final = "Filtering and sorting"
_FINDING: Final = "Finding the row"
_GOING: Final = "Going there"
_FIRST_ELEMENT: Final = re.compile(r"\[\s*0\s*\]")


class _Loaded(NamedTuple):
    shown: ShownRows | None
    columns: list[Column] | None  # None to keep the present ones
    rows: dict[int, Row]
    mistake: object = ""


class RowsPage(FollowingPane):
    """The rows of a list, with a filter above them and perhaps a summary beside them."""

    list_shown = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.model = TableModel(session.jobs)
        self.sheet = Sheet(self.model, "Table")
        self.filter = FilterBar()
        self.summary = SummaryPanel(session, self.model)
        self.path: str | None = None
        self._is_following = self._waits_for_editor = False
        self._wanted: Arrangement | None = None  # while its job runs
        self._text_height = self.sheet.verticalHeader().defaultSectionSize()
        self._splitter = QSplitter(childrenCollapsible=False)
        self._splitter.addWidget(self.sheet)
        self._splitter.addWidget(self.summary)
        self.summary.hide()
        self.heading.hide()
        self.top_row.insertWidget(0, self.filter, 1)
        self.column.addWidget(self._splitter, 1)
        self.setFocusProxy(self.sheet)
        header = self.sheet.horizontalHeader()
        for selects_column in (header.sectionPressed, header.sectionEntered):
            selects_column.disconnect()
        header.sectionClicked.connect(self._on_header_clicked)
        self.filter.box.applied.connect(self.set_filter)
        self.filter.box.left.connect(self.sheet.setFocus)
        self.summary.opened.connect(self._make_room_for_summary)
        self.summary.closed.connect(self.sheet.setFocus)
        self.summary.condition_chosen.connect(self.narrow_filter)
        self.summary.record_chosen.connect(self.show_record)
        self.sheet.refused.connect(self.warn)
        self.sheet.selectionModel().currentChanged.connect(self._on_current_changed)
        self.sheet.itemDelegate().closeEditor.connect(self._on_editor_closed, Qt.ConnectionType.QueuedConnection)
        self.model.late_rows.connect(self._read_late_rows)
        self.model.columns_added.connect(self._fit_columns)
        self.model.thumbnails.arrived.connect(self._on_thumbnails)
        session.selected.connect(self._follow)

    @property
    def arrangement(self) -> Arrangement:
        return self.model.shown.arrangement if self.model.shown else Arrangement()

    @property
    def is_current(self) -> bool:
        """Whether the rows on screen are those of the document as it is."""
        return bool(self.model.table and self.model.table.node.snapshot is self.session.snapshot)

    @property
    def current_column(self) -> Column | None:
        columns = self.model.shown_columns
        return columns[max(self.sheet.currentIndex().column(), 0)] if columns else None

    def enter(self, node: Node) -> None:
        """The list that is shown already keeps its filter, sort and columns."""

        def show(items: ListNode | None) -> None:
            if not items or items.path != self.path or not self.model.table:
                self._open(lambda: items, None)
            elif self.is_current:
                self._follow(node)
            elif not self._latest.is_running(_OPENING):
                self.refresh()

        self.run_latest(_LOOKING, lambda: list_at(node), show)
        self._hold_input()

    def refresh(self) -> None:
        root, path, table = self.session.snapshot.root, self.path, self.model.table
        if path is None:
            self.enter(self.session.selection)
            return
        if self.session.is_following and self._latest.is_running(_OPENING, _ARRANGING):
            return  # or a filter would never end in a file that grows fast. `_show` comes back here
        is_read_alike = table and table.node.snapshot.decoding.reads_like(root.snapshot.decoding)
        self._open(lambda: paths.resolve(root, path), table.top if table and is_read_alike else None)

    def fail(self, error: object) -> None:
        """Show that the list is gone or unreadable. Its path is kept, since an undo may bring it back."""
        self._show(_Loaded(None, [], {}))
        self.warn(error)

    def set_filter(self, text: str) -> None:
        """With a mistake in it, the rows stay as they are."""
        if self.filter.box.text() != text:
            self.filter.box.setText(text)
        was_typed = self.filter.box.hasFocus() and bool(text)
        self._arrange(
            self.arrangement._replace(condition=text.strip() or None), self.sheet.setFocus if was_typed else None
        )

    def narrow_filter(self, condition: str) -> None:
        before = (self.arrangement.condition or "").removesuffix(";")
        if condition != before and not before.endswith(f" AND {condition}"):
            before = f"({before})" if re.search(r"\bor\b", before, re.IGNORECASE) else before
            self.set_filter(f"{before} AND {condition}" if before else condition)

    def filter_by_current_cell(self) -> None:
        shown, column, row = self.model.shown, self.current_column, self.sheet.currentIndex().row()
        if shown and column and row >= 0:

            def work() -> str:
                from protoloupe.analysis.table.questions import same_value_condition

                return same_value_condition(shown.table, shown.index_at(row), column)

            self._latest.run(_ARRANGING, _ARRANGING, work, self.narrow_filter, self.warn, inline=False)
            self._hold_input()

    def sort(self, column: Column | None, is_descending: bool = False) -> None:
        self._arrange(self.arrangement._replace(sort=column, is_descending=is_descending))

    def hide_columns(self, hidden: set[Column]) -> None:
        """The selection shrinks to one cell, since its columns move."""
        current = self.sheet.currentIndex()
        widths = {column: self.sheet.columnWidth(at) for at, column in enumerate(self.model.shown_columns)}
        row, section = current.row(), current.column()
        self.model.hide_columns(hidden)
        self._fit_columns(0)
        for at, column in enumerate(self.model.shown_columns):
            self.sheet.setColumnWidth(at, widths.get(column, self.sheet.columnWidth(at)))
        self.go_to_row(max(row, 0), min(max(section, 0), self.model.columns - 1))
        self._on_current_changed(self.sheet.currentIndex())
        self.list_shown.emit()

    def show_record(self, index: int) -> None:
        """Go to an element's row, dropping a filter that hides it."""

        def go() -> None:
            if self.model.shown and (row := self.model.shown.row_of(index)) is not None:
                self.go_to_row(row)
                self._on_current_changed(self.sheet.currentIndex())
                self.sheet.setFocus()

        def drop_filter_and_go() -> None:
            if self.model.shown and self.model.shown.row_of(index) is None:
                self.filter.box.clear()
                self._arrange(self.arrangement._replace(condition=None), go)
            else:
                go()

        hold_input(self, lambda: self._latest.is_running(_OPENING), drop_filter_and_go)

    def go_to_row(self, row: int, column: int | None = None) -> None:
        """Without telling the tree."""
        column = max(self.sheet.currentIndex().column(), 0) if column is None else column
        self._is_following = True
        self.sheet.go_to(min(row, self.model.rows - 1), column)
        self._is_following = False

    def _hold_input(self) -> None:
        """Keys that are typed ahead are meant for the rows that are coming."""

        def is_waiting() -> bool:
            is_growing = self.session.is_following and self.model.table  # and so may be read again without end
            return self._latest.is_running(_LOOKING, _ARRANGING) or (
                self._latest.is_running(_OPENING) and not is_growing
            )

        hold_input(self, is_waiting)

    def _make_room_for_summary(self, share: float) -> None:
        width = round(self._splitter.width() * share)
        self._splitter.setSizes([self._splitter.width() - width, width])

    def _rows_in_sight(self, first: int) -> range:
        return range(first, first + self.sheet.height() // self.sheet.verticalHeader().defaultSectionSize())

    def _open(self, find: Callable[[], Node | None], top: Column | None) -> None:
        """Load the list in a job, with the visible rows, so that they do not blink. With `top` it is the same list."""
        sight = self._rows_in_sight(max(self.sheet.rowAt(0), 0) if top else 0)
        arrangement = self.arrangement if top else Arrangement()
        if top and self._wanted and self._latest.is_running(_ARRANGING):
            arrangement = self._wanted
        self.drop(_ARRANGING)

        def work() -> _Loaded:
            if (node := find()) is None:
                return _Loaded(None, [], {})
            table = Table(node, top)
            try:
                shown = arrange(table, arrangement)
            except (
                QueryError
            ) as error:  # a field that it names has gone. The filter then shows nothing, rather than all
                order = np.empty(0, np.int64) if arrangement.condition else None
                return _Loaded(ShownRows(table, Arrangement(arrangement.condition), order), None, {}, error)
            return _Loaded(shown, None if top else table.sample_columns(), _read(shown, sight))

        if arrangement.is_plain:
            self.run_latest(_OPENING, work, self._show)
            return
        self.start_latest(_OPENING, work, self._show)
        self._hold_input()

    def _arrange(self, arrangement: Arrangement, then: Callable[[], object] | None = None) -> None:
        table, sight, jobs = self.model.table, self._rows_in_sight(0), self.session.jobs
        if table and self.session.is_following:
            self.drop(_OPENING)
        elif not table or not self.is_current:
            is_loading = partial(self._latest.is_running, _OPENING, _LOOKING)
            if table and not is_loading():
                self.refresh()
            if is_loading() or self.is_current:
                hold_input(self, is_loading, lambda: self._arrange(arrangement, then) if self.is_current else None)
            return

        def show(shown: ShownRows, rows: dict[int, Row]) -> None:
            is_first = self.arrangement is not arrangement or bool(self.model.shown and self.model.shown.is_complete)
            self._show(_Loaded(shown, None, rows), starts_at_top=is_first)
            if then:
                then()

        def is_wanted() -> bool:
            return self._wanted is arrangement and self._latest.is_running(_ARRANGING)

        def on_first(shown: ShownRows) -> None:
            rows = _read(shown, sight)
            jobs.post(lambda: show(shown, rows) if is_wanted() else None)

        def work() -> tuple[ShownRows, dict[int, Row]]:
            shown = arrange(table, arrangement, on_first)
            return shown, _read(shown, sight)

        is_filtering = arrangement.condition != self.arrangement.condition

        def refuse(error: object) -> None:
            if not self.is_current:
                self.refresh()
            (self.filter.show_mistake if is_filtering else self.warn)(error)

        self._wanted = arrangement
        self._latest.run(_ARRANGING, _ARRANGING, work, lambda found: show(*found), refuse, inline=arrangement.is_plain)
        self._hold_input()

    def _show(self, loaded: _Loaded, starts_at_top: bool = False) -> None:
        shown, before, row = loaded.shown, self.model.shown, self.sheet.currentIndex().row()
        if shown and self.sheet.is_editing and not shown.arrangement.is_plain:
            self._waits_for_editor = True  # another record must not slip under what is being typed
            return
        self._is_following = True
        self.model.show_table(shown, loaded.columns, loaded.rows)
        self._is_following = False
        self._fit_rows()
        self._describe(loaded, before)
        if loaded.columns is not None:
            self.filter.box.clear()
            if not self.summary.isHidden():
                self.summary.dismiss()
        self.path = shown.table.node.path if shown else self.path
        self.list_shown.emit()
        if shown:
            self._find_place(shown, before, row, is_new=loaded.columns is not None, starts_at_top=starts_at_top)
            self.summary.refresh()

    def _describe(self, loaded: _Loaded, before: ShownRows | None) -> None:
        shown = loaded.shown
        is_filtered = shown and shown.is_complete and shown.arrangement.condition is not None
        self.sheet.when_empty = "No row matches the filter." if is_filtered else ""
        self.filter.show_count(shown)
        has_only_grown = self.session.is_following and shown and before and before.arrangement is shown.arrangement
        if loaded.mistake or not has_only_grown:  # new records do not wipe what is wrong with the typed text
            self.filter.show_mistake(loaded.mistake)
        self.say(_remark(shown))

    def _find_place(
        self, shown: ShownRows, before: ShownRows | None, row: int, *, is_new: bool, starts_at_top: bool
    ) -> None:
        """Put the current cell where it belongs among new rows. It was in `row` of those `before`."""
        was_at_end = before and before.count - 1 <= row
        stays_at_end = self.session.is_following and was_at_end and not shown.arrangement.sort
        if stays_at_end:
            self.go_to_row(shown.count - 1)
        if not self.is_current:
            if shown.is_complete:
                self.refresh()
        elif is_new:
            self.go_to_row(0, 0)
            self._follow(self.session.selection)
        elif before and not stays_at_end and (starts_at_top or not shown.arrangement.is_plain):
            self.go_to_row(0 if starts_at_top else _row_after_change(before, row, shown))
            self._on_current_changed(self.sheet.currentIndex())
        elif not self.sheet.selected_blocks():
            self.go_to_row(max(row, 0))

    def _on_editor_closed(self) -> None:
        if self._waits_for_editor:
            self._waits_for_editor = False
            self.refresh()

    def _on_header_clicked(self, section: int) -> None:
        """Ascending, then descending, then the list's own order."""
        column, now = self.model.shown_columns[section], self.arrangement
        self.go_to_row(max(self.sheet.currentIndex().row(), 0), section)
        self.sort(None if now.sort is column and now.is_descending else column, now.sort is column)

    def _fit_columns(self, first: int) -> None:
        self.sheet.fit_columns(first)
        self._fit_rows()
        if len(self.model.known_columns) == ON_SCREEN.cells:
            QTimer.singleShot(
                0,
                self,
                lambda: self.say(f"Only the first {ON_SCREEN.cells} columns are shown. An export has them all."),
            )

    def _fit_rows(self) -> None:
        height = PICTURE_SIZE.height() + 4 if self.model.image_columns - self.model.hidden else self._text_height
        if height != self.sheet.verticalHeader().defaultSectionSize():
            self.sheet.verticalHeader().setDefaultSectionSize(height)

    def _on_thumbnails(self) -> None:
        self._fit_rows()
        self.sheet.viewport().update()

    def _read_late_rows(self, indexes: list[int]) -> None:
        if table := self.model.table:
            self.run_latest(
                "Reading rows",
                lambda: {index: table.row(index) for index in indexes},
                lambda rows: self.model.add_rows(table, rows),
            )

    def _on_current_changed(self, current: QModelIndex) -> None:
        shown = self.model.shown
        if self._is_following or not shown or not current.isValid() or not self.is_current:
            return
        table, index, column = shown.table, shown.index_at(current.row()), self.model.shown_columns[current.column()]

        def find() -> Node:
            try:
                node = table.cell_node(index, column)
            except PathError:
                return table.elements[index]
            if isinstance(node, ListNode) and len(node.counted) == 1:
                return node.elements[0]
            return node if node.is_present else table.elements[index]

        self.drop(_FINDING)
        self.run_latest(_GOING, find, self.session.select)

    def _follow(self, node: Node) -> None:
        if (table := self.model.table) and table.node.snapshot is node.snapshot:
            self.run_latest(_FINDING, lambda: table.position_of(node), partial(self._move_to, table))
        elif self.isVisible() and self.path is None:
            self.enter(node)

    def _move_to(self, table: Table, position: tuple[int, FieldPath] | None) -> None:
        if not position or not self.model.shown or table is not self.model.table:
            return
        index, inner = position
        if (row := self.model.shown.row_of(index)) is None:
            self.sheet.clearSelection()  # so that Delete cannot take another record for the selected one
            if self.isVisible() and self.model.rows and not self.session.is_following:
                self.session.status_message.emit(f"The filter hides row {index:,}, which is selected")
            return
        current = self.sheet.currentIndex()
        known = [_without_first(column.field_path) for column in self.model.shown_columns]
        column = max(current.column(), 0)
        if inner := _without_first(inner):
            near = (
                at for at, path in enumerate(known) if path and (path.starts_with(inner) or inner.starts_with(path))
            )
            column = known.index(inner) if inner in known else next(near, column)
        if (row, column) != (current.row(), current.column()) or not self.sheet.selected_blocks():
            self.go_to_row(row, column)


def _read(shown: ShownRows, rows: range) -> dict[int, Row]:
    return {
        index: shown.table.row(index) for index in map(shown.index_at, range(rows.start, min(rows.stop, shown.count)))
    }


def _without_first(path: FieldPath) -> FieldPath:
    """With no schema, the only occurrence of a field is named with `[0]` or without."""
    return FieldPath(tuple(step for step in path.steps if step != Index.of(0)))


def _row_after_change(before: ShownRows, row: int, after: ShownRows) -> int:
    """The current cell stays with its record where indexes still mean the same, and otherwise at its place."""
    if 0 <= row < before.count and before.table.count == after.table.count:
        found = after.row_of(before.index_at(row))
        return row if found is None else found
    return max(row, 0)


def _remark(shown: ShownRows | None) -> str:
    if not shown:
        return "Select a repeated field in the tree to see it as rows and columns."
    if (condition := shown.arrangement.condition) is None:
        return ""
    if not shown.count and _FIRST_ELEMENT.search(condition):
        return "SQL counts the elements of a list from 1, so a column's [0] is [1] in a filter."
    return "\n".join(shown.table.records.warnings)
