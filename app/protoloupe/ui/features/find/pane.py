"""The matches of one document, and Replace All, which makes exactly the replacements that are ticked."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Final, NamedTuple

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QSizePolicy, QWidget

from protoloupe.analysis.search import Mode, Replacement, SearchQuery, list_matches, preview, replace_all
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.errors import EditError
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.core.document_view import DocumentView
from protoloupe.ui.core.streamed_table import ResultColumn, ResultsView
from protoloupe.ui.widgets import controls, layouts, theme

_MODES: Final = {
    Mode.VALUE: "Any value",
    Mode.TEXT: "Text",
    Mode.REGEX: "Regular expression",
    Mode.NUMBER: "Number",
    Mode.ENUM: "Enum name",
    Mode.FIELD: "Field name",
    Mode.HEX: "Hex bytes",
}
_TYPING_PAUSE_MS: Final = 250
_MATCH_COLUMNS: Final = (ResultColumn("Path", lambda row: row.path), ResultColumn("Value", lambda row: row.old))


class _Request(NamedTuple):
    """The inputs of one search, compared to tell whether the listed results are current."""

    query: SearchQuery
    scope: str
    replacement: str | None
    snapshot: Snapshot


class FindPane(QWidget):
    """The pane with a search's options, its matches, and the preview for Replace All."""

    def __init__(self, tab: DocumentView, box: QLineEdit) -> None:
        super().__init__()
        session = tab.session
        self._tab, self._session, self._box = tab, session, box
        self._listed: _Request | None = None
        self._pending_step = 0
        self._resume_at = -1
        self._scope = session.selection.path  # the user's own last selection, not one of the matches
        self._visited: str | None = None
        self._unsearched: dict[str, str] = {}
        self._ticks: dict[tuple[str, str], bool] = {}  # the user's own, by path and value, kept while the text stays
        self.mode = QComboBox()
        self.mode.setAccessibleName("What to find")
        self.mode.addItems(list(_MODES.values()))
        self.match_case, self.whole = QCheckBox("Match &case"), QCheckBox("&Whole value")
        self.in_selection, self.unpack = QCheckBox("&In selection"), QCheckBox("&Unpack")
        self.unpack.setToolTip("Also look inside base64 and compressed fields that have not been opened. This is slow.")
        self.replacing = QCheckBox("&Replace")
        self.replacement = QLineEdit(placeholderText="nothing")
        self.replacement.setAccessibleName("Replace with")
        self.replace_button = controls.button("Replace All", self._replace_all)
        self._replace_row = QWidget()
        self.status = controls.plain_label(dim=True)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.view = ResultsView("Matches")
        self.stop_button = controls.button("Stop", self.view.results.stop)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._lay_out()
        self._connect()
        self.view.results.clear(_MATCH_COLUMNS)
        self._show_state()

    def _lay_out(self) -> None:
        check_boxes = self.match_case, self.whole, self.in_selection, self.unpack, self.replacing
        options = layouts.row(self.mode, *check_boxes, layouts.STRETCH, spacing=10)
        caption = controls.plain_label("Replace with")
        layouts.row(caption, self.replacement, self.replace_button, on=self._replace_row, grow=self.replacement)
        footer = layouts.row(self.status, self.stop_button, grow=self.status)
        self.status.setMinimumHeight(self.stop_button.sizeHint().height())  # so the list stays still as Stop comes
        rows = options, self._replace_row, self.view, footer
        layouts.column(*rows, on=self, grow=self.view, margins=(6, 4, 6, 4), spacing=4)
        self.setFocusProxy(self.view)

    def _connect(self) -> None:
        for option in (self.match_case, self.whole, self.in_selection, self.unpack, self.replacing):
            option.toggled.connect(self._refresh)
        self.mode.currentIndexChanged.connect(self._refresh)
        self._pause.timeout.connect(self._refresh)
        self._box.textChanged.connect(self._await_typing)
        self.replacement.textChanged.connect(self._await_typing)
        self.replacement.returnPressed.connect(self._refresh)
        self.view.chosen.connect(self._visit)
        self.view.results.advanced.connect(self._advance)
        self.view.results.toggled.connect(self._toggle)
        self._session.changed.connect(self._await_typing)
        self._session.selected.connect(self._note_selection)

    def step(self, by: int) -> None:
        """Go to the next or the previous match, searching first if the list is not that of the present query."""
        if self._request() != self._listed:
            self._search()
        self._pending_step = by
        self._advance()

    def offer_replacing(self) -> None:
        self.replacing.setChecked(True)
        field = self.replacement if self._box.text() else self._box
        field.setFocus()
        field.selectAll()

    def showEvent(self, event: QShowEvent) -> None:
        self._await_typing()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.key() == Qt.Key.Key_Escape or (is_enter and self.view.hasFocus()):
            self._tab.setFocus()
        elif is_enter and self.replace_button.hasFocus():
            self.replace_button.click()
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def _fit_columns(self) -> None:
        self.view.share_width(*([0.34, 0.33] if self.view.results.columnCount() > 2 else [0.45]))

    def _request(self) -> _Request | None:
        if not self._box.text():
            return None
        mode = list(_MODES)[self.mode.currentIndex()]
        options = not self.match_case.isChecked(), self.whole.isChecked(), self.unpack.isChecked()
        replacement = self.replacement.text() if self.replacing.isChecked() else None
        scope = self._scope if self.in_selection.isChecked() else ""
        return _Request(SearchQuery(self._box.text(), mode, *options), scope, replacement, self._session.snapshot)

    def _await_typing(self) -> None:
        self._pause.start()
        self._show_state()

    def _refresh(self) -> None:
        if self.isVisible() and self._request() != self._listed:
            self._search()
        self._show_state()

    def _search(self) -> None:
        request, earlier = self._request(), self._listed
        is_same_search = request and earlier and request[:2] == earlier[:2]
        self._resume_at = max(self.view.position, self._resume_at) if is_same_search else -1
        self._listed, self._pending_step, self._unsearched = request, 0, {}
        if not (request and earlier and request.query.text == earlier.query.text):
            self._ticks.clear()
        if request:
            columns = _MATCH_COLUMNS if request.replacement is None else _replacing_columns(self._ticks)
            self.view.results.fill(self._session.jobs, "Searching", columns, partial(_rows, request, self._unsearched))
        else:
            self.view.results.clear(_MATCH_COLUMNS)
        self._fit_columns()

    def _advance(self) -> None:
        results, by = self.view.results, self._pending_step
        is_done, position = results.ending is not None, self.view.position
        if position < 0 <= self._resume_at:
            # After an edit, the match that was current may be gone; then its successor has taken its place.
            position = self._resume_at
            is_gone = position < len(results.rows) and results.rows[position].path != self._visited
            if is_gone and by > 0:
                position -= 1
        wanted = max(position, -1 if by > 0 else 0) + by
        if by and (is_done or 0 <= wanted < len(results.rows)):
            self._pending_step, self._resume_at = 0, -1
            if results.rows:
                self.view.choose(wanted % len(results.rows))
        self._show_state()

    def _visit(self, row: Replacement) -> None:
        self._visited = row.path
        if row.offset:
            self._tab.point_at_byte(row.path, row.offset)
        else:
            self._session.select(row.path)
        self._show_state()

    def _toggle(self, row: Replacement) -> None:
        self._ticks[row.path, row.old] = not _is_ticked(self._ticks, row)
        self._show_state()

    def _ticked_rows(self) -> list[Replacement]:
        return [row for row in self.view.results.rows if _is_ticked(self._ticks, row)]

    def _note_selection(self, node: Node) -> None:
        if node.path != self._visited:
            self._scope = node.path

    def _show_state(self) -> None:
        results, listed, is_replacing = self.view.results, self._listed, self.replacing.isChecked()
        count, position = len(results.rows), self.view.position
        text = f"{position + 1:,} of {count:,}" if position >= 0 else f"{count:,}" if count else "No"
        text += " match" if count == 1 else " matches"
        text += f" in {listed.scope}" if listed and listed.scope else ""
        if results.ending is None:
            text = f"Searching… {text}" if count else "Searching…"
        elif results.ending:
            text = f"{text}. {results.ending}" if count else results.ending
        elif self._unsearched:
            path, reason = next(iter(self._unsearched.items()))
            text += f". {counted(len(self._unsearched), 'field')} could not be unpacked, first {path}: {reason}"
        self.status.setText(text if listed else "Type in the Find box above")
        self.status.setToolTip(controls.plain_tip(self.status.text()))
        self.stop_button.setVisible(results.ending is None)
        self._replace_row.setVisible(is_replacing)
        is_ready = is_replacing and results.ending is not None and listed == self._request()
        ready = len(self._ticked_rows()) if is_ready else 0
        is_all = not results.ending and (not is_ready or ready == sum(row.text is not None for row in results.rows))
        self.replace_button.setEnabled(ready > 0)
        self.replace_button.setText(f"Repl&ace {'All' if is_all else 'These'} ({ready:,})")

    def _replace_all(self) -> None:
        listed, rows, session = self._listed, self._ticked_rows(), self._session

        def work(document: Document) -> int:
            if not listed or document.snapshot is not listed.snapshot:
                raise EditError("the document has changed since the preview, so nothing was replaced")
            return replace_all(document, rows)

        session.edit(
            "Replacing", work, lambda count: session.status_message.emit(f"Replaced {counted(count, 'value')}")
        )


def _is_ticked(ticks: dict[tuple[str, str], bool], row: Replacement) -> bool | None:
    """Whether a match is to be replaced. None if it cannot be."""
    return None if row.text is None else ticks.get((row.path, row.old), not row.is_doubtful)


def _replacing_columns(ticks: dict[tuple[str, str], bool]) -> tuple[ResultColumn, ...]:
    def colour(row: Replacement) -> QColor:
        return theme.colours().edited if _is_ticked(ticks, row) else theme.colours().dim

    return *_MATCH_COLUMNS, ResultColumn("After replacing", lambda row: row.new, colour, partial(_is_ticked, ticks))


def _rows(request: _Request, unsearched: dict[str, str]) -> Iterable[Replacement]:
    """`unsearched` takes the path of each field that could not be unpacked, with the reason."""
    top = paths.resolve(request.snapshot.root, request.scope)
    if request.replacement is not None:
        return preview(top, request.query, request.replacement, unsearched.__setitem__)
    matches = list_matches(top, request.query, unsearched.__setitem__)
    return (Replacement(path, value, "", None, offset) for path, value, offset in matches)
