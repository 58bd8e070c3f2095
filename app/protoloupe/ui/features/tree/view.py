"""The tree: it shows the session's snapshot and selection, and keeps its place when they change."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Final

from PySide6.QtCore import QItemSelection, QModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPalette, QResizeEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTreeView, QWidget

from protoloupe import progress
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.tree.branches import (
    Branch,
    RowOptions,
    absent_chain,
    carry_over,
    open_first_levels,
    open_main_list,
    positions_of,
    row_to_open_along,
    says_enough,
)
from protoloupe.ui.features.tree.cells import COLUMNS, FIELD, NUMBER, SIZE, VALUE, Cells
from protoloupe.ui.features.tree.model import CANCELLED, READING, Index, TreeModel
from protoloupe.ui.features.tree.painting import INDENT, RowLink, RowPainter
from protoloupe.ui.features.tree.row_editor import RowEditor, row_text
from protoloupe.ui.widgets import theme

if TYPE_CHECKING:
    from protoloupe.ui.core.link_cache import LinkCache

_COLUMN_WIDTHS: Final = (24, 0, 17, 5, 9)  # in digits
_VALUES_SHARE: Final = 0.25  # of the width, at least
_NARROW_VALUES_SHARE: Final = 0.4
_NARROW: Final = 80  # in digits
_FIRST_ROWS: Final = 19
_FIRST_SIZE_LIMIT: Final = 1 << 20
_OPENING_BUDGET: Final = 0.02
_MAX_OPENING_DEPTH: Final = 40  # deeper rows open one at a time, since wrappers may nest without end
_MOST_ROWS: Final = 2000


class _RowHeight(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(80, option.fontMetrics.height() + 7)


class Tree(QTreeView):
    """The tree view of a document's fields, kept in step with the session's snapshot and selection."""

    needs_more_room = Signal()  # the user asked to edit a value that does not fit in a row
    needs_adding = Signal()  # the user activated an absent field that has no value to type
    link_clicked = Signal()  # that of the selected row

    def __init__(self, session: Session, row_options: RowOptions, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setViewport(QWidget())  # to wrap Qt's own, PySide would build every widget class before the first frame
        self.viewport().setBackgroundRole(QPalette.ColorRole.Base)
        self.viewport().setAutoFillBackground(True)
        self.session = session
        self.row_options = row_options
        self.rows = TreeModel(session, self)
        self.editor = RowEditor(session, self.viewport())
        self._is_following = False  # the view is being moved to match the session
        self._kept_path: str | None = None  # selected before a change: finding it again does not scroll
        self._revealed: Node | None = None
        self.wanted_widths = [0] * len(COLUMNS)  # as the user set them; a narrow tree shows less
        self._is_fitting = False
        self._is_link_pressed = False
        self.setAccessibleName("Fields")
        self.setModel(self.rows)
        self.setItemDelegate(_RowHeight(self))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setUniformRowHeights(True)
        self.setIndentation(INDENT)
        self.setExpandsOnDoubleClick(False)
        self.viewport().setMouseTracking(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._set_up_header()
        self.expanded.connect(lambda index: self._set_open(index, True))
        self.collapsed.connect(lambda index: self._set_open(index, False))
        self.rows.rowsInserted.connect(self._on_rows_arrived)
        self.rows.cells_arrived.connect(self.viewport().update)
        self.editor.committing.connect(lambda: hold_input(self, lambda: self.is_busy))
        self.editor.closed.connect(lambda: self.editor.hasFocus() and self.setFocus())
        session.changed.connect(self._on_changed)
        session.selected.connect(self._reveal)
        self._rebuild()

    @property
    def is_settled(self) -> bool:
        """Whether it shows the session's snapshot and selection."""
        return self._is_current and self._revealed is self.session.selection and not self.session.is_editing

    @property
    def is_busy(self) -> bool:
        """Whether work is under way that will change its rows or its selection."""
        session = self.session
        return session.is_editing or session.reads.is_running("row", "selection", "reveal", "branches")

    @property
    def is_on_range(self) -> bool:
        """Whether the current row is a range of a list. The session's selection is then the whole list."""
        index = self.currentIndex()
        return index.isValid() and ((branch := self.rows.branch_of(index)).step > 1 or bool(branch.placeholder))

    def when_settled(self, then: Callable[[], object]) -> None:
        """Hold input until the work under way ends, and go on unless it was cancelled or failed."""
        hold_input(self, lambda: self.is_busy, lambda: self.is_settled and not self.session.is_closed and then())

    def set_row_options(self, row_options: RowOptions) -> None:
        self.row_options = row_options
        self._rebuild()

    def edit_value(self) -> None:
        node = self.session.selection
        text = row_text(node) if self.currentIndex().isValid() else None
        if text is None:
            self.needs_more_room.emit()
            return
        self.scrollTo(self.currentIndex())
        self.editor.edit_value(node, text)
        self._place_editor()

    def edit_key(self, then_value: bool = False) -> None:
        def follow(path: str) -> None:
            self.session.select(path)
            self.when_settled(self.edit_value if then_value else lambda: None)

        self.scrollTo(self.currentIndex())
        self.editor.edit_key(self.session.selection, follow)
        self._place_editor()

    def expand_below(self) -> None:
        """Expand the rows below the current one, up to a number that is still worth scrolling through."""
        index = self.currentIndex()
        top = self.rows.under(index)
        rows = []
        while top.parent:
            rows.append(top.row)
            top = top.parent

        def open_more(branch: Branch) -> None:
            for row in reversed(rows):
                branch = branch.open_child(row)
            open_first_levels(branch, _MOST_ROWS, branch.node.size)

        self._rebuild(open_more)

    def collapse_all(self) -> None:
        for branch in list(self.rows.root.open_below()):
            branch.is_open = False
        top = self.currentIndex()
        while top.parent().isValid():
            top = top.parent()
        self.collapseAll()
        self.setCurrentIndex(top)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._painter = self._make_painter()
        self._current = self.currentIndex().internalId(), self.currentIndex().row()
        self._late_area = QRect()  # of the rows that were left for the next frame
        self.rows.begin_frame()
        super().paintEvent(event)
        self.rows.end_frame()
        if not self._late_area.isEmpty():
            self.viewport().update(self._late_area)
        if not self.rows.root.count:
            painter = QPainter(self.viewport())
            painter.setPen(theme.colours().dim)
            text = "Nothing here yet. Right-click or press Insert to add to it."
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)

    def drawRow(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        branch, row = self.rows.branch_of(index), index.row()
        is_open = row in branch.children and branch.children[row].is_open
        rect = option.rect
        rect.setWidth(self.viewport().width())
        is_selected = self._current == (id(branch), row)
        cells = self.rows.cells(branch, row)
        if row not in branch.cells:
            self._late_area |= rect
        if is_open and branch.step > 1:  # its first element is in sight below it
            cells = cells._replace(texts=(cells.texts[FIELD], "", "", "", ""), summary=())
        self._painter.paint(painter, rect, cells, branch.depth, is_open, is_selected, self._link_in(cells))

    def link_place(self, index: QModelIndex) -> QRect:
        """Where a row's link is drawn. It is empty unless the row has one that leads somewhere."""
        cells = self.rows.cells(self.rows.branch_of(index), index.row()) if index.isValid() else None
        if not cells or not (link := self._link_in(cells)) or not link.leads_on:
            return QRect()
        return self._make_painter().link_place(self.visualRect(index), cells, link)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        self.viewport().update()
        if self._is_following or selected.isEmpty():
            return
        index = selected.first().topLeft()
        branch, row = self.rows.branch_of(index), index.row()
        if not branch.placeholder:
            self.session.read("row", "Reading", lambda: branch.node_at(row), self._select)
            hold_input(self, lambda: self.session.reads.is_running("row"))  # the next key is about this row

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate(self.currentIndex())
        elif event.key() == Qt.Key.Key_Escape:
            self.session.select("")
        elif event.key() == Qt.Key.Key_Asterisk:  # Qt's own would open millions of rows
            self.expand_below()
        elif _is_typing(event) and self._is_on_absent_value:
            self.edit_value()
            self.editor.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_on_link = event.button() == Qt.MouseButton.LeftButton and self._is_on_link(event)
        super().mousePressEvent(event)
        if not self.indexAt(event.position().toPoint()).isValid():
            self.session.select("")
        self._is_link_pressed = is_on_link

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        was_pressed, self._is_link_pressed = self._is_link_pressed, False
        if was_pressed and self._is_on_link(event):
            self.when_settled(self.link_clicked.emit)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        shape = Qt.CursorShape.PointingHandCursor if self._is_on_link(event) else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.isValid() and event.position().x() >= self.visualRect(index).left():
            self.setCurrentIndex(index)
            self._activate(index.siblingAtColumn(FIELD))
        else:
            self.mousePressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt's own would make the first row current, though the whole message is selected."""
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A pane that opens below does not push the selection out of sight."""
        was_in_sight = 0 <= self.visualRect(self.currentIndex()).top() < event.oldSize().height()
        super().resizeEvent(event)
        self._fit_columns()
        if was_in_sight and event.size().height() < event.oldSize().height():
            self.scrollTo(self.currentIndex())

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self._place_editor()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self._place_editor()

    @property
    def _is_current(self) -> bool:
        root = self.rows.root
        return (
            root.node.snapshot is self.session.snapshot
            and root.row_options is self.row_options
            and not root.placeholder
        )

    @property
    def _is_on_absent_value(self) -> bool:
        node = self.session.selection
        is_on_row = self.currentIndex().isValid() and not self.is_on_range
        return is_on_row and not node.is_present and row_text(node) is not None

    @cached_property
    def _links(self) -> LinkCache:
        from protoloupe.ui.core.link_cache import LinkCache  # on first use: most files have no links

        cache = LinkCache.of(self.session)
        cache.arrived.connect(self.viewport().update)
        return cache

    def _link_in(self, cells: Cells) -> RowLink | None:
        if not cells.linking or not (links := self._links.get(cells.linking)).first:
            return None
        first, more = links.first[0], links.more_than(1)
        return RowLink(f"{first.text} and {more}" if more else first.text, first.path is not None)

    def _is_on_link(self, event: QMouseEvent) -> bool:
        point = event.position().toPoint()
        return self.link_place(self.indexAt(point)).contains(point)

    def _make_painter(self) -> RowPainter:
        header = self.header()
        columns = [(header.sectionViewportPosition(at), header.sectionSize(at)) for at in range(len(COLUMNS))]
        return RowPainter(self.font(), columns, self.hasFocus() or self.editor.hasFocus())

    def _set_up_header(self) -> None:
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.sectionResized.connect(self._note_width)
        for column, digits in enumerate(_COLUMN_WIDTHS):
            header.resizeSection(column, digits * self.fontMetrics().horizontalAdvance("0"))
        header.setSectionResizeMode(VALUE, QHeaderView.ResizeMode.Stretch)
        header.sectionHandleDoubleClicked.disconnect()  # fitting to the contents would read every row

    def _note_width(self, column: int, old: int, new: int) -> None:
        if not self._is_fitting and not self.isColumnHidden(column):  # Qt may tell of a hidden one later
            self.wanted_widths[column] = new

    def _fit_columns(self) -> None:
        """So that the values keep their share of a narrow tree, the numbers and sizes go, and then the rest shrink."""
        others = {column: width for column, width in enumerate(self.wanted_widths) if column != VALUE}
        is_narrow = self.width() < _NARROW * self.fontMetrics().horizontalAdvance("0")
        self._is_fitting = True
        for column in (NUMBER, SIZE):
            self.setColumnHidden(column, is_narrow)
            if is_narrow:
                del others[column]
        room = self.viewport().width() * (1 - (_NARROW_VALUES_SHARE if is_narrow else _VALUES_SHARE))
        scale = min(room / max(sum(others.values()), 1), 1)
        for column, width in others.items():
            self.setColumnWidth(column, int(width * scale))
        self._is_fitting = False

    def _set_open(self, index: QModelIndex, is_open: bool) -> None:
        branch = self.rows.under(index)
        branch.is_open = is_open
        if is_open and not self._is_following:
            self._open_along(branch)

    def _open_along(self, branch: Branch) -> None:
        with suppress(progress.Interrupted, ProtoloupeError), progress.budget(_OPENING_BUDGET):
            may_open = branch.depth < _MAX_OPENING_DEPTH and self.rows.shows(branch)
            if may_open and (row := row_to_open_along(branch)) is not None:
                self.expand(self.rows.index_in(branch, row))

    def _on_rows_arrived(self, parent: QModelIndex) -> None:
        if not self._is_following and (branch := self.rows.under(parent)).is_open:
            self.session.jobs.post(lambda: self._open_along(branch))

    def _select(self, node: Node) -> None:
        self._revealed = node
        self.session.select(node)

    def _activate(self, index: QModelIndex) -> None:
        if not index.isValid():
            return
        branch, index = self.rows.branch_of(index), index.siblingAtColumn(FIELD)
        if branch.placeholder == CANCELLED:
            self.rows.read_on(branch) if branch.parent else self._rebuild()
        elif _starts_by_adding(self.session.selection):
            self.needs_adding.emit()
        elif self.rows.cells(branch, index.row()).has_rows and row_text(self.session.selection) is None:
            self.setExpanded(index, not self.isExpanded(index))
        elif not branch.placeholder:
            self.edit_value()

    def _place_editor(self) -> None:
        if self.editor.is_active and self.currentIndex().isValid():
            self.editor.place(
                self.visualRect(self.currentIndex().siblingAtColumn(FIELD if self.editor.is_key else VALUE))
            )

    def _on_changed(self) -> None:
        self._kept_path = self.session.selection.path
        if not self._is_current:
            self.row_options = self.row_options._replace(pinned=())
            self._rebuild()

    def _rebuild(self, open_more: Callable[[Branch], None] | None = None) -> None:
        old, node, row_options = self.rows.root, self.session.snapshot.root, self.row_options

        def build() -> Branch:
            root = Branch.of(node, row_options)
            if old.placeholder:
                open_first_levels(root, _FIRST_ROWS, _FIRST_SIZE_LIMIT, says_enough)
                open_main_list(root, _FIRST_ROWS // 2, _FIRST_SIZE_LIMIT)
            carry_over(old, root)
            if open_more:
                open_more(root)
            return root

        def show(root: Branch) -> None:
            if node.snapshot is self.session.snapshot and row_options is self.row_options:
                self._show(root)

        def give_up(text: object) -> None:
            show(Branch.waiting(node, row_options, None, 0, str(text)))

        if old.placeholder == CANCELLED:
            give_up(READING)
        self.session.read("branches", "Indexing", build, show, give_up, lambda: give_up(CANCELLED))

    def _show(self, root: Branch) -> None:
        self._revealed = None
        if not self.rows.refresh_from(root):
            self._lay_out(root)
        self._reveal(self.session.selection)

    def _lay_out(self, root: Branch) -> None:
        scroll = self.verticalScrollBar().value()
        self._is_following = True
        self.rows.show_branches(root)
        self.scheduleDelayedItemsLayout()  # so that all the rows are laid out once
        for branch in root.open_below():
            self.expand(self.rows.index_of(branch))
        self.executeDelayedItemsLayout()
        self.verticalScrollBar().setValue(scroll)
        self._is_following = False

    def _reveal(self, node: Node) -> None:
        if not self._is_current or node.snapshot is not self.session.snapshot:
            return
        if node is self._revealed:
            self.scrollTo(self.currentIndex())
            return
        root = self.rows.root

        def find() -> list[Branch] | None:
            positions = positions_of(node, root.row_options)
            return None if positions is None else _branches_along(root, positions)

        def show(branches: list[Branch] | None) -> None:
            if root is not self.rows.root or node is not self.session.selection:
                return
            if branches is None and node not in root.row_options.pinned:
                self.set_row_options(self.row_options._replace(pinned=absent_chain(node)))
            else:
                self._move_to(branches or [])
                self._revealed = node

        self.session.read("reveal", "Going there", find, show)

    def _move_to(self, branches: list[Branch]) -> None:
        """The last branch only says which row to select."""
        self._is_following = True
        for branch in branches[:-1]:
            assert branch.parent
            if (shown := branch.parent.children.setdefault(branch.row, branch)) is not branch:
                if shown.placeholder:
                    self.rows.replace(shown, branch)
                else:  # it was opened meanwhile
                    branches[branch.depth].parent = shown
        closed = [branch.parent.children[branch.row] for branch in branches[:-1] if branch.parent]
        for branch in reversed(closed):  # from the inside, so that the rows are laid out once
            self.expand(self.rows.index_of(branch))
        index = self.rows.index_of(branches[-1]) if branches else QModelIndex()
        was_in_sight = self.viewport().rect().contains(self.visualRect(index).center())
        self.setAutoScroll(False)
        self.setCurrentIndex(index)
        self.setAutoScroll(True)
        if not was_in_sight and self.session.selection.path != self._kept_path:
            self.scrollTo(index, QTreeView.ScrollHint.PositionAtCenter)
        wanted = min(len(branches) * INDENT + 120, self.viewport().width() // 2)
        if wanted > self.columnWidth(FIELD):
            self.setColumnWidth(FIELD, wanted)
        self._is_following, self._kept_path = False, None
        self._place_editor()


def _is_typing(event: QKeyEvent) -> bool:
    is_command = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier)
    return bool(event.text().strip()) and event.text().isprintable() and not is_command


def _starts_by_adding(node: Node) -> bool:
    return node.span is None and (isinstance(node, ListNode) or (isinstance(node, MessageNode) and node.is_any))


def _branches_along(root: Branch, positions: list[int]) -> list[Branch]:
    """The branches to expand to reach a row, created if missing but not attached, then an empty last one."""
    found, branch = [], root
    for level, position in enumerate(positions, 1):
        is_range = True
        while is_range:
            row, is_range = branch.row_of(position), branch.step > 1
            known = branch.children.get(row)
            if level == len(positions) and not is_range:
                branch = Branch(branch.node, branch.row_options, branch, row, ())
            else:
                branch = known if known and not known.placeholder else branch.make_child(row)
            found.append(branch)
    return found
