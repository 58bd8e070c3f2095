"""The table's edits. Each turns rows on screen into records through the very order that is on screen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from protoloupe.analysis.table import editing
from protoloupe.analysis.table.cells import Cell
from protoloupe.analysis.table.export import spreadsheet_text
from protoloupe.analysis.table.shown_rows import ShownRows
from protoloupe.analysis.table.table import Table
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets.grid import MAX_COPIED
from protoloupe.ui.widgets.quick_pick import Choice, Chooser

if TYPE_CHECKING:
    from protoloupe.ui.features.table.rows_page import RowsPage


class RowEdits(QObject):
    """Typing, pasting, deleting and setting a column, for the rows that a page shows."""

    def __init__(self, page: RowsPage) -> None:
        super().__init__(page)
        self._page, self._session, self._model, self._sheet = page, page.session, page.model, page.sheet
        self._sheet.takes_paste = True
        self._sheet.pasted.connect(self._paste)
        self._model.typed.connect(self._set_cell)

    def delete_selected_rows(self) -> None:
        if blocks := self._sheet.selected_blocks():
            self._delete([rows for rows, _ in blocks])

    def delete_shown_rows(self) -> None:
        self._delete(None)

    def ask_to_set_column(self) -> None:
        shown, column = self._model.shown, self._page.current_column
        if not shown or not column or not self._is_whole(shown):
            return
        what = f"{printable(self._model.title_of(column))} in {counted(shown.count, 'row')}"

        def set_to(text: str) -> None:
            def change(document: Document) -> str:
                editing.set_column(document, shown.table, shown.indexes(), column, text)
                return f"Set {what}"

            self._edit("Setting the column", shown, change)

        def offer(query: str) -> list[Choice]:
            text = chooser.query.text() if query else ""
            return [Choice(f"Set to {text}" if text else "Empty the cells", "Enter", lambda: set_to(text))]

        chooser = Chooser(self._page.window(), f"Set {what}", [], offer)
        chooser.query.setPlaceholderText("The new value")
        current = self._sheet.currentIndex()
        if current.isValid() and (look := self._model.look(current.row(), current.column())).is_editable:
            chooser.query.setText(look.text)
            chooser.query.selectAll()

    def _is_whole(self, shown: ShownRows) -> bool:
        if not shown.is_complete:
            self._page.warn("the filter did not get to the end: apply it again first")
        return shown.is_complete and shown.count > 0

    def _delete(self, spans: Sequence[range] | None) -> None:
        shown = self._model.shown
        if not shown or (spans is None and not self._is_whole(shown)):
            return

        def change(document: Document) -> str:
            indexes = shown.indexes(spans)
            editing.delete_rows(document, shown.table, indexes)
            return f"Deleted row {indexes[0]:,}" if len(indexes) == 1 else f"Deleted {len(indexes):,} rows"

        if self._page.is_current:
            self._page.go_to_row(min(rows.start for rows in spans) if spans else 0)
        self._edit("Deleting rows", shown, change)
        self._sheet.setFocus()

    def _paste(self, lines: list[list[str]]) -> None:
        """From the first selected cell on. One value fills every selected cell."""
        shown, blocks, model = self._model.shown, self._sheet.selected_blocks(), self._model
        if not shown or not blocks:
            return
        is_one = len(lines) == len(lines[0]) == 1
        count = sum(len(rows) * len(columns) for rows, columns in blocks) if is_one else sum(map(len, lines))
        top, left = min((rows.start, columns.start) for rows, columns in blocks)
        height, width = len(lines), max(map(len, lines))
        if count > MAX_COPIED:
            self._page.warn(
                f"no more than {MAX_COPIED:,} cells can be pasted: set the column for all shown rows instead"
            )
            return
        if top + height > model.rows or left + width > model.columns:
            size = f"{counted(height, 'row')} of {counted(width, 'cell')}"
            self._page.warn(f"the clipboard's {size} would run past the table's edge, so nothing was pasted")
            return
        if is_one:
            texts = {(row, at): lines[0][0] for rows, columns in blocks for row in rows for at in columns}
        else:
            texts = {(row, at): text for row, line in enumerate(lines, top) for at, text in enumerate(line, left)}
        cells = [
            (shown.index_at(row), model.shown_columns[at], _without_guard(text))
            for (row, at), text in texts.items()
            if text != printable(model.copied_text(row, at))  # a copy may be cut or escaped, and must not come back so
        ]

        def change(document: Document) -> str:
            editing.set_cells(document, shown.table, cells)
            return f"Pasted {counted(len(texts), 'cell')}"

        self._edit("Pasting cells", shown, change)

    def _set_cell(self, row: int, section: int, text: str) -> None:
        if not (shown := self._model.shown):
            return
        index, column, path = shown.index_at(row), self._model.shown_columns[section], shown.table.node.path
        may_grow = self._session.is_following

        def change(document: Document) -> None:
            table = Table(document.node(path))
            if table.count < shown.table.count or (table.count > shown.table.count and not may_grow):
                raise EditError("the rows moved while this was typed, so it was not applied")
            editing.set_cell(document, table, index, column, text)

        self._session.edit("Setting a cell", change, on_error=self._page.warn)
        self._session.hold_input()

    def _edit(self, label: str, shown: ShownRows, change: Callable[[Document], str]) -> None:
        """`change` gives the line for the status bar. It runs only on the snapshot that the user saw."""

        def work(document: Document) -> str:
            if document.snapshot is not shown.table.node.snapshot:
                raise EditError("the document changed after these rows were read, so nothing was done")
            return change(document)

        self._session.edit(label, work, self._session.status_message.emit, self._page.warn)
        self._session.hold_input()


def _without_guard(text: str) -> str:
    """Without the apostrophe that a copy puts before text that looks like a formula."""
    return text[1:] if text and spreadsheet_text(Cell(text[1:], "text")) == text else text
