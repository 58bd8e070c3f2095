"""The branches as a Qt model. An index names a branch and a row of it, so a row costs nothing until it is painted.

Nothing here waits: what is slow to read shows a placeholder and arrives from a job.
"""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any, Final

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal

from protoloupe import progress
from protoloupe.errors import ProtoloupeError
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.tree.branches import Branch, RowOptions, take_over
from protoloupe.ui.features.tree.cells import COLUMNS, FIELD, NUMBER, UNREAD, Cells, describe, outline
from protoloupe.ui.widgets.controls import plain_tip

Index = QModelIndex | QPersistentModelIndex

READING: Final = "Reading…"
CANCELLED: Final = "Reading was cancelled. Press Enter to go on."
TOP: Final = QModelIndex()
_BRANCH_BUDGET: Final = 0.02
_ROW_BUDGET: Final = 0.008
_FRAME_BUDGET: Final = 0.011  # for summaries, which leaves time for one more row and the painting
_COLUMN_COUNT: Final = len(COLUMNS)
_DISPLAY: Final = Qt.ItemDataRole.DisplayRole.value
_TOOLTIP: Final = Qt.ItemDataRole.ToolTipRole.value
_DESCRIPTION: Final = Qt.ItemDataRole.AccessibleDescriptionRole.value
_ALIGNMENT: Final = Qt.ItemDataRole.TextAlignmentRole.value


class TreeModel(QAbstractItemModel):
    """The Qt model of the field tree, over a tree of branches."""

    cells_arrived = Signal()

    def __init__(self, session: Session, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._is_in_frame = False
        self._frame_end: float | None = None
        self._unread: list[tuple[Branch, int]] = []
        self._jobs: set[Job] = set()
        self._adopt(Branch.waiting(session.snapshot.root, RowOptions(), None, 0, READING))

    def show_branches(self, root: Branch) -> None:
        self.beginResetModel()
        self._adopt(root)
        self.endResetModel()

    def refresh_from(self, root: Branch) -> bool:
        """Take new cells in place if the rows are the same, as after most edits, which spares a relayout."""
        shown = {id(branch): branch for branch in (self.root, *self.root.open_below())}
        holds_hidden_rows = any(index.internalId() not in shown for index in self.persistentIndexList())
        if holds_hidden_rows or self._is_reading or not take_over(self.root, root):
            return False
        self._adopt(self.root)
        self._branches = shown
        self.cells_arrived.emit()
        return True

    @property
    def _is_reading(self) -> bool:
        """Whether a job is running that would put the old snapshot's cells in the branches."""
        return any(job in self._session.jobs.running for job in self._jobs)

    def branch_of(self, index: Index) -> Branch:
        """The branch of which this is a row."""
        return self._branches[index.internalId()]

    def shows(self, branch: Branch) -> bool:
        """Whether a branch is still among the rows."""
        while branch.parent and branch.parent.children.get(branch.row) is branch:
            branch = branch.parent
        return branch is self.root

    def index_in(self, branch: Branch, row: int, column: int = FIELD) -> QModelIndex:
        self._branches[id(branch)] = branch
        return self.createIndex(row, column, id(branch))

    def index_of(self, branch: Branch) -> QModelIndex:
        return self.index_in(branch.parent, branch.row) if branch.parent else QModelIndex()

    def under(self, index: Index) -> Branch:
        """The branch that an index opens."""
        if not index.isValid():
            return self.root
        branch, row = self._branches[index.internalId()], index.row()
        if row not in branch.children:
            branch.children[row] = self._load(branch, row)
        return branch.children[row]

    def replace(self, old: Branch, new: Branch) -> None:
        """Put the real rows in the place of a placeholder."""
        parent = old.parent
        if not parent or parent.children.get(old.row) is not old or self._branches.get(id(parent)) is not parent:
            return
        index, count = self.index_of(old), new.count
        self.beginRemoveRows(index, 0, 0)
        new.count, new.is_open, parent.children[old.row] = 0, old.is_open, new
        self.endRemoveRows()
        if count:
            self.beginInsertRows(index, 0, count - 1)
            new.count = count
            self.endInsertRows()

    def read_on(self, waiting: Branch) -> None:
        """Start the job that a placeholder waits for."""
        parent = waiting.parent
        assert parent

        def say(text: object) -> None:
            waiting.placeholder = str(text)
            waiting.cells.clear()
            self.cells_arrived.emit()

        say(READING)
        job = self._session.jobs.start(
            "Indexing",
            lambda: parent.make_child(waiting.row),
            lambda branch: self.replace(waiting, branch),
            say,
            lambda: say(CANCELLED),
        )
        self._jobs.add(job)

    def begin_frame(self) -> None:
        self._is_in_frame, self._frame_end = True, None

    def end_frame(self) -> None:
        self._is_in_frame = False

    def cells(self, branch: Branch, row: int) -> Cells:
        """Late in a frame, an unread row gets a stand-in and stays unread: a job would slow the next frames."""
        if row not in branch.cells:
            if self._is_frame_spent():
                earlier = branch.earlier_cells.get(row)
                return earlier._replace(linking=None) if earlier else _outline(branch, row)
            branch.cells[row] = self._describe(branch, row)
        return branch.cells[row]

    def index(self, row: int, column: int, parent: Index = TOP) -> QModelIndex:
        branch = self.under(parent)
        if 0 <= row < branch.count and 0 <= column < _COLUMN_COUNT:
            self._branches[id(branch)] = branch
            return self.createIndex(row, column, id(branch))
        return QModelIndex()

    def parent(self, child: Index = TOP) -> QModelIndex:  # type: ignore[override]
        return self.index_of(self._branches[child.internalId()]) if child.isValid() else QModelIndex()

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.column() > 0 else self.under(parent).count

    def columnCount(self, parent: Index = TOP) -> int:
        return _COLUMN_COUNT

    def hasChildren(self, parent: Index = TOP) -> bool:
        """The view asks this of every row that it lays out, so a row that was never painted is taken to have some."""
        if not parent.isValid():
            return self.root.count > 0
        branch = self._branches[parent.internalId()]
        cells = branch.cells.get(parent.row(), UNREAD)
        return parent.column() == 0 and not branch.placeholder and (cells is UNREAD or cells.has_rows)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP, _DESCRIPTION) or not index.isValid():
            return None
        cells = self.cells(self.branch_of(index), index.row())
        text = cells.texts[index.column()]
        if role == _TOOLTIP:
            return plain_tip(f"{text}\n{cells.remarks}".strip())
        return text if role == _DISPLAY else cells.remarks

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role == _ALIGNMENT and section >= NUMBER:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return f" {COLUMNS[section]} " if role == _DISPLAY and 0 <= section < _COLUMN_COUNT else None

    def _adopt(self, root: Branch) -> None:
        for job in self._jobs:
            job.cancel()
        self._jobs.clear()
        self._unread.clear()
        self.root = root
        self._baseline = self._session.state.baseline
        self._branches = {id(root): root}

    def _load(self, parent: Branch, row: int) -> Branch:
        if parent.placeholder:
            return Branch(parent.node, parent.row_options, parent, row, ())
        try:
            with progress.budget(_BRANCH_BUDGET):
                return parent.make_child(row)
        except ProtoloupeError as error:
            return Branch.waiting(parent.node, parent.row_options, parent, row, str(error))
        except progress.Interrupted:
            waiting = Branch.waiting(parent.node, parent.row_options, parent, row, READING)
            self._session.jobs.post(lambda: self.read_on(waiting))
            return waiting

    def _is_frame_spent(self) -> bool:
        """The time counts from the frame's first unread row, so that every frame reads some."""
        now = time.perf_counter()
        self._frame_end = self._frame_end or now + _FRAME_BUDGET
        return self._is_in_frame and now > self._frame_end

    def _describe(self, branch: Branch, row: int) -> Cells:
        with suppress(progress.Interrupted), progress.budget(_ROW_BUDGET):
            return describe(branch, row, self._baseline)
        if not self._unread:
            self._session.jobs.post(self._read_unread)
        self._unread.append((branch, row))
        return _outline(branch, row)

    def _read_unread(self) -> None:
        unread, self._unread = self._unread, []
        baseline, jobs = self._baseline, self._session.jobs

        def work() -> None:
            for branch, row in unread:
                branch.cells[row] = describe(branch, row, baseline)
                jobs.post(self.cells_arrived.emit)

        if unread:
            self._jobs = {job for job in self._jobs if job in jobs.running}
            self._jobs.add(jobs.start("Indexing", work, lambda result: None))


def _outline(branch: Branch, row: int) -> Cells:
    with suppress(progress.Interrupted, ProtoloupeError), progress.budget(0):
        return outline(branch, row)
    return UNREAD
