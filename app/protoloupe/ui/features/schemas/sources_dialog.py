"""The one dialog for schema sources, import roots and their problems. Each change takes effect at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
)

from protoloupe.display import counted
from protoloupe.schema.model import SchemaProblem
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.schemas.actions import load_files, load_folder
from protoloupe.ui.features.schemas.sources import sources_of
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import button, plain_label, plain_tip
from protoloupe.ui.widgets.row_delegate import RoomyRows

_MAX_PROBLEMS_LISTED: Final = 1000


class _ColumnList(QTreeWidget):
    """A flat, read-only list with columns and tooltips."""

    def __init__(self, name: str, headers: Sequence[str], stretched: int = 0) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHeaderLabels(headers)
        self.setRootIsDecorated(False)
        self.setItemDelegate(RoomyRows(self))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(stretched, QHeaderView.ResizeMode.Stretch)

    @property
    def row(self) -> int:
        return self.currentIndex().row()

    def fill(self, rows: Sequence[Sequence[str]], tips: Sequence[str]) -> None:
        current = max(self.row, 0)
        self.clear()
        for cells, tip in zip(rows, tips, strict=True):
            item = QTreeWidgetItem(self, [printable(cell) for cell in cells])
            for column in range(len(cells)):
                item.setToolTip(column, plain_tip(printable(tip)))
        self.go(min(current, len(rows) - 1))

    def go(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))


class SourcesDialog(QDialog):
    """The dialog for adding, ordering and removing schema sources and import roots."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Schema sources")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(860, 580)
        self._workspace = workspace
        self._sources = sources_of(workspace)
        self.sources = _ColumnList("Sources", ["Source", "Holds"])
        self.roots = _ColumnList("Import roots", ["Import root"])
        self.problems = _ColumnList("Problems", ["File", "Line", "Problem"], stretched=2)
        self.problems.setWordWrap(True)
        self.status = plain_label(dim=True)
        self.move_up = button("Move &up", self._move_up)
        self.remove = button("&Remove", self._remove)
        self.add_root = button("Add r&oot…", self._add_root)
        self.remove_root = button("Re&move", self._remove_root)
        adders = (
            button("Add &files…", partial(load_files, workspace)),
            button("Add fol&der…", partial(load_folder, workspace)),
        )

        grid = QGridLayout(self)
        hints = (
            "Sources are .proto files, folders, descriptor sets, generated code or programs. The upper one wins.",
            "Import roots are rarely needed: add one only if an import is not found.",
        )
        grid.addWidget(plain_label(hints[0], dim=True, wrap=True), 0, 0, 1, 2)
        grid.addWidget(self.sources, 1, 0)
        grid.addLayout(layouts.column(*adders, self.move_up, self.remove, layouts.STRETCH), 1, 1)
        grid.addWidget(plain_label(hints[1], dim=True, wrap=True), 2, 0, 1, 2)
        grid.addWidget(self.roots, 3, 0)
        grid.addLayout(layouts.column(self.add_root, self.remove_root, layouts.STRETCH), 3, 1)
        grid.addWidget(self.problems, 4, 0, 1, 2)
        buttons = button("Re&load", self._sources.reload), button("&Close", self.accept)
        footer = layouts.row(self.status, *buttons, grow=self.status)
        grid.addLayout(footer, 5, 0, 1, 2)
        for row, stretch in ((1, 3), (3, 1), (4, 4)):
            grid.setRowStretch(row, stretch)

        self.sources.currentItemChanged.connect(self._enable)
        self._sources.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        sources, loaded = self._sources, self._sources.loaded
        self.sources.fill([(str(path), self._holds(path)) for path in sources.paths], [*map(str, sources.paths)])
        self.roots.fill([(str(root),) for root in sources.import_roots], [*map(str, sources.import_roots)])
        problems = loaded.registry.problems[:_MAX_PROBLEMS_LISTED]
        rows = [(path.name, *_line_and_cause(path, cause)) for path, cause in loaded.failures.items()]
        rows += [(self._short(each.file), str(each.line or ""), each.message) for each in problems]
        self.problems.fill(rows, [str(each) for each in (*loaded.failures.values(), *problems)])
        total = len(loaded.failures) + len(loaded.registry.problems)
        found = counted(total, "problem") if total else "No problems"
        cut = f", of which the first {len(rows):,} are listed" if len(rows) < total else ""
        self.status.setText("Loading…" if sources.is_loading else found + cut)
        self._enable()

    def _holds(self, path: Path) -> str:
        loaded = self._sources.loaded
        schemas = [schema for schema in loaded.registry.user_schemas if schema.source == path]
        if not schemas:
            return "Failed" if path in loaded.failures else "Loading…" if self._sources.is_loading else "Not loaded"
        types = counted(sum(len(schema.messages()) for schema in schemas), "message type")
        files = counted(sum(len(schema.files) for schema in schemas), "file")
        return f"{types} in {files}" + ("" if self._sources.is_remembered(path) else ", for this run")

    def _short(self, file: str) -> str:
        source = next((path for path in self._sources.paths if Path(file).is_relative_to(path)), None)
        short = str(Path(file).relative_to(source.parent)) if source else file
        return short if len(short) <= 45 else "…" + short[-44:]

    def _enable(self) -> None:
        self.move_up.setEnabled(self.sources.row > 0)
        self.remove.setEnabled(self.sources.row >= 0)
        self.remove_root.setEnabled(self.roots.row >= 0)

    def _move_up(self) -> None:
        paths, row = [*self._sources.paths], self.sources.row
        paths.insert(row - 1, paths.pop(row))
        self.sources.go(row - 1)
        self._sources.arrange(paths, self._sources.import_roots)

    def _remove(self) -> None:
        self._sources.arrange(_without(self._sources.paths, self.sources.row), self._sources.import_roots)

    def _add_root(self) -> None:
        if folder := file_dialogs.choose_folder(self._workspace, "Add an import root"):
            self._sources.arrange(self._sources.paths, [*self._sources.import_roots, folder])

    def _remove_root(self) -> None:
        self._sources.arrange(self._sources.paths, _without(self._sources.import_roots, self.roots.row))


def _line_and_cause(path: Path, failure: SchemaProblem | str) -> tuple[str, str]:
    if isinstance(failure, SchemaProblem) and failure.line and Path(failure.file) == path:
        return str(failure.line), failure.message
    return "", str(failure)


def _without(paths: Sequence[Path], row: int) -> list[Path]:
    return [*paths[:row], *paths[row + 1 :]]
