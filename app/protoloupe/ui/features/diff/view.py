"""The list of differences, over the two sides of the chosen one. It follows edits to either document."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Final

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QCloseEvent, QColor, QKeySequence, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QSplitter, QWidget
from shiboken6 import isValid

from protoloupe.analysis.diff import Difference, Mark, compare, copy_across
from protoloupe.analysis.models.loading import may_be_model
from protoloupe.document.document import Document
from protoloupe.editing.history import Transaction
from protoloupe.errors import EditError, SchemaError
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.streamed_table import ResultColumn, ResultsView
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.diff.sides import ComparedVersion, SideView, Surroundings, surroundings
from protoloupe.ui.widgets import controls, layouts, theme

_OLD, _NEW = 0, 1
_WORDS: Final = {Mark.CHANGED: "changed", Mark.ADDED: "added", Mark.REMOVED: "removed", Mark.ENCODING: "re-encoded"}


def _colour(difference: Difference) -> QColor:
    colours = theme.colours()
    by_mark = {Mark.ADDED: colours.string, Mark.REMOVED: colours.damage, Mark.CHANGED: colours.edited}
    return by_mark.get(difference.mark, colours.dim)


def _dim_if_same(difference: Difference) -> QColor | None:
    return theme.colours().dim if difference.mark is Mark.ENCODING else None


class DiffView(QWidget):
    """The tab that compares two versions: the list of differences, both sides, and buttons to copy across."""

    def __init__(self, workspace: Workspace, old: ComparedVersion, new: ComparedVersion) -> None:
        super().__init__()
        self._workspace = workspace
        self._versions = old, new
        self._compared: tuple[Snapshot, Snapshot, bool, bool] | None = None
        self._resume_at: int | None = 0
        self._counts: Counter[Mark] = Counter()
        self._copies: list[tuple[Session, Transaction]] = []
        self.view = ResultsView("Differences")
        self.sides = SideView(old, "The old side"), SideView(new, "The new side")
        self.status = controls.plain_label()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.note = controls.plain_label()  # its column is too narrow for a summary
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.show_encoding = QCheckBox("Show encoding differences")
        self.show_encoding.setChecked(True)
        self.group_alike = QCheckBox("Group alike")
        self.group_alike.setToolTip("Show many moves, or many nodes or weights of one kind, as one row")
        self.group_alike.setChecked(True)
        self.previous_button = controls.button("Previous", lambda: self.view.step(-1))
        self.next_button = controls.button("Next", lambda: self.view.step(1))
        self.copy_buttons = (
            controls.button("← Copy to Left", lambda: self._copy_to(_OLD)),
            controls.button("Copy to Right →", lambda: self._copy_to(_NEW)),
        )
        self.undo_button = controls.button("Undo Copy", self._undo)
        self.stop_button = controls.button("Stop", self.view.results.stop)
        self._lay_out()
        self.show_encoding.toggled.connect(self._refresh)
        self.group_alike.toggled.connect(self._refresh)
        self.view.chosen.connect(self._present)
        self.view.activated.connect(self._reveal)
        self.view.results.advanced.connect(self._advance)
        workspace.session_closed.connect(self._on_session_closed)
        for session in {old.session, new.session}:
            session.changed.connect(self._refresh)

    def _lay_out(self) -> None:
        keys = "Shift+F7", "F7", "Alt+Left", "Alt+Right", "Ctrl+Z"
        buttons = self.previous_button, self.next_button, *self.copy_buttons, self.undo_button
        for button, key in zip(buttons, keys, strict=True):
            button.setShortcut(QKeySequence(key))
            button.setToolTip(key)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the arrow keys with the list
        row = layouts.row(
            *buttons, self.status, self.stop_button, self.group_alike, self.show_encoding, grow=self.status
        )
        row.insertSpacing(len(buttons), 8)
        sides, halves = QSplitter(), QSplitter(Qt.Orientation.Vertical)
        for side in self.sides:
            sides.addWidget(side)
        halves.addWidget(self.view)
        halves.addWidget(sides)
        halves.setSizes([900, 1100])
        layouts.column(row, halves, self.note, on=self, grow=halves, margins=(6, 6, 6, 6))
        self.setFocusProxy(self.view)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.view.results.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._compared and self.view.row:
            self._present(self.view.row)

    def _fit_columns(self) -> None:
        self.view.share_width(*((0.08, 0.17, 0.22, 0.15, 0.15) if self._has_models else (0.1, 0.24, 0.21, 0.21)))

    @property
    def _has_models(self) -> bool:
        return may_be_model(self._versions[_NEW].snapshot)

    def _refresh(self) -> None:
        old, new = self._versions
        wanted = old.snapshot, new.snapshot, self.show_encoding.isChecked(), self.group_alike.isChecked()
        if not self.isVisible() or wanted == self._compared:
            return
        self._compared, self._counts = wanted, Counter()
        self._resume_at = max(self.view.position, self._resume_at or 0)
        self.group_alike.setVisible(self._has_models)
        names = ResultColumn("Name", lambda row: row.subject, _dim_if_same)
        columns = (
            ResultColumn("Change", lambda row: f"{row.mark} {_WORDS[row.mark]}", _colour),
            ResultColumn("Path", lambda row: row.path, _dim_if_same),
            *([names] if self._has_models else []),
            ResultColumn(old.title, lambda row: row.old.text or "", _dim_if_same),
            ResultColumn(new.title, lambda row: row.new.text or "", _dim_if_same),
            ResultColumn("Note", lambda row: row.note, lambda row: theme.colours().dim),
        )
        for side in self.sides:
            side.clear()
        self.view.results.fill(new.session.jobs, "Comparing", columns, lambda: _differences(*wanted))
        self._fit_columns()

    def _advance(self) -> None:
        rows, ending = self.view.results.rows, self.view.results.ending
        self._counts.update(row.mark for row in rows[self._counts.total() :])
        if self._resume_at is not None and rows and (self._resume_at < len(rows) or ending is not None):
            position, self._resume_at = min(self._resume_at, len(rows) - 1), None
            self.view.choose(position)
        text = ", ".join(f"{self._counts[mark]:,} {word}" for mark, word in _WORDS.items() if self._counts[mark])
        if ending is None:
            text = f"Comparing… {text}"
        self.status.setText(". ".join(filter(None, (text, ending))) or "No differences")
        self.stop_button.setVisible(ending is None)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        row = self.view.row
        self.note.setText(f"{row.subject[-80:] or row.path[-80:]}: {row.note}" if row and row.note else "")
        for button in (self.previous_button, self.next_button):
            button.setEnabled(bool(self.view.results.rows))
        is_copyable = bool(row) and row.mark is not Mark.ENCODING and not row.name and not row.is_summary
        for button, version in zip(self.copy_buttons, self._versions, strict=True):
            button.setEnabled(is_copyable and not version.is_saved)
        is_last_edit = self._copies and self._copies[-1][0].state.last_done is self._copies[-1][1]
        self.undo_button.setEnabled(bool(is_last_edit))

    def _present(self, difference: Difference) -> None:
        compared, self._resume_at = self._compared, None
        assert compared

        def work() -> tuple[Surroundings, Surroundings]:
            return surroundings(compared[0], difference.old), surroundings(compared[1], difference.new)

        def show(found: tuple[Surroundings, Surroundings]) -> None:
            if isValid(self) and self._compared is compared:
                for side, each in zip(self.sides, found, strict=True):
                    side.present(each, _colour(difference))

        self._enable_buttons()
        self._versions[_NEW].session.read(("diff", id(self)), "Reading", work, show)

    def _reveal(self) -> None:
        """Select the difference in the tree of a document that has the value."""
        if row := self.view.row:
            version = self._versions[_OLD if row.mark is Mark.REMOVED else _NEW]
            side = row.old if row.mark is Mark.REMOVED and not version.is_saved else row.new
            self._workspace.activate(version.session)
            version.session.select(str(side.path), lambda error: None)

    def _copy_to(self, target: int) -> None:
        difference, compared, session = self.view.row, self._compared, self._versions[target].session
        assert compared
        snapshots, sides = compared[:2], (difference.old, difference.new)

        def work(document: Document) -> Transaction | None:
            if document.snapshot is not snapshots[target]:
                raise EditError("the document has changed since it was compared, so nothing was copied")
            copy_across(document, sides[target], snapshots[1 - target].root, sides[1 - target])
            return None if document.snapshot is snapshots[target] else document.history.done[-1]

        def remember(made: Transaction | None) -> None:
            if made:
                self._copies.append((session, made))
            if isValid(self):
                self._enable_buttons()

        session.edit("Copying", work, remember, self._workspace.show_error)

    def _undo(self) -> None:
        self._copies.pop()[0].edit("Undoing", Document.undo)

    def _on_session_closed(self, session: Session) -> None:
        if any(version.session is session for version in self._versions):
            self._workspace.session_closed.disconnect(self._on_session_closed)
            self._workspace.remove_tab(self)


def _differences(old: Snapshot, new: Snapshot, with_encoding: bool, groups: bool) -> Iterator[Difference]:
    names = [each.decoding.message_type.full_name if each.decoding.message_type else "no type" for each in (old, new)]
    if names[_OLD] != names[_NEW]:
        raise SchemaError(f"one is read as {names[_OLD]} and the other as {names[_NEW]}: give both the same type")
    return (each for each in compare(old.root, new.root, groups) if with_encoding or each.mark is not Mark.ENCODING)
