"""One document's tab: where its parts stand, and how the focus moves among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Final, cast

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QPaintEvent, QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QPlainTextEdit,
    QSplitter,
    QStackedWidget,
    QTableView,
    QWidget,
)

from protoloupe.tree import paths
from protoloupe.ui.core.document_view import TabState, W
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.features.edit.changes_pane import ChangesPane
from protoloupe.ui.features.edit.insert import add_selection
from protoloupe.ui.features.find.box import FindBox
from protoloupe.ui.features.links.actions import FOLLOW_LINK
from protoloupe.ui.features.problems.pane import ProblemsPane
from protoloupe.ui.features.reading.notices import Notices
from protoloupe.ui.features.reading.type_bar import TypeBar
from protoloupe.ui.features.tree.branches import RowOptions
from protoloupe.ui.features.tree.breadcrumb import Breadcrumb
from protoloupe.ui.features.tree.view import Tree
from protoloupe.ui.shell.jump_history import JumpHistory, Visit
from protoloupe.ui.shell.view_area import TREE, ViewArea
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.controls import literal
from protoloupe.ui.widgets.notice_bar import NoticeBars
from protoloupe.ui.widgets.tabs import Tabs

if TYPE_CHECKING:
    from protoloupe.tree.nodes import Node
    from protoloupe.ui.core.workspace import Workspace
    from protoloupe.ui.features.hex import HexPane
    from protoloupe.ui.features.inspector.panel import Inspector

_MAX_TEXT_SHOWN: Final = 200_000
_FIRST_LAYOUT: Final = {"across": [930, 350], "down": [450, 210]}


def stored_row_options(workspace: Workspace) -> RowOptions:
    return RowOptions(workspace.settings.get("wire_order", False), workspace.settings.get("absent_fields", False))


def _first_row_options(session: Session, workspace: Workspace) -> RowOptions:
    """A new message starts as a form to fill in."""
    row_options = stored_row_options(workspace)
    return row_options if session.snapshot.buffer.data.size else row_options._replace(shows_absent=True)


class DocumentTab(QWidget):
    """The tab of one open document: its top row, views, field editor and lower panes."""

    arranged = Signal()  # another view shows, or a pane was shown or hidden

    def __init__(self, session: Session, workspace: Workspace, views: Sequence[View]) -> None:
        super().__init__()
        self.session = session
        self._settings, self._run_action = workspace.settings, workspace.run_action
        self._extras: dict[str, QWidget] = {}
        self._known_views = {view.key: view for view in views}
        self._to_restore: TabState | None = None
        self.jumps = JumpHistory(session, Visit(TREE, ""), self._show_visit)
        session.jumping.connect(self.jumps.expect_jump)
        session.selected.connect(self._note_selection)  # ahead of the tree, which then shows any selection as its own
        self.header = TypeBar(session, workspace.run_action)
        self.bars = NoticeBars()
        self.breadcrumb = Breadcrumb(session)
        self.tree = Tree(session, _first_row_options(session, workspace))
        self.text: QPlainTextEdit | None = None  # in the tree's place, while no type can read it
        self._side = QStackedWidget()  # for the field editor
        self.bytes_page = QStackedWidget()  # for the hex pane
        self.problems = ProblemsPane(session)
        self.changes = ChangesPane(session)
        self.panes = Tabs("Panes")
        self._top = QStackedWidget()  # for the tree
        self._top.addWidget(self.tree)
        self.views = ViewArea(session, workspace, self._top)
        self._has_bottom_pane: dict[str, bool] = {}  # by view, where the user chose
        self._has_field_editor: dict[str, bool] = {}
        self._lay_out()
        self.views.switched.connect(lambda: self._note_visit(is_jump=True))
        self.views.switched.connect(self._arrange)
        self.arranged.connect(workspace.state_changed)
        self.tree.editor.installEventFilter(self)
        self.top_row_widget("find", lambda session: FindBox(session, workspace))
        Notices(session, self.bars, self.problems, workspace.run_action)
        self.panes.tabCloseRequested.connect(self._close_pane)
        self.breadcrumb.finished.connect(self.setFocus)
        self.breadcrumb.going.connect(self.hold_input)
        self.breadcrumb.offset_reached.connect(lambda offset: self.hex.go_to(offset))
        self.tree.needs_more_room.connect(self._focus_field_editor)
        self.tree.link_clicked.connect(lambda: workspace.run_action(FOLLOW_LINK))
        self.tree.needs_adding.connect(lambda: add_selection(workspace, session))
        self.problems.checked.connect(self._count)
        self.changes.counted.connect(self._count)
        session.changed.connect(self._show_unread_text)
        self._show_unread_text()
        self._arrange()

    @cached_property
    def hex(self) -> HexPane:
        from protoloupe.ui.features.hex import HexPane

        made = HexPane(self.session)
        self.bytes_page.addWidget(made)
        self.bytes_page.setFocusProxy(made)
        return made

    @cached_property
    def inspector(self) -> Inspector:
        from protoloupe.ui.features.inspector.panel import Inspector

        made = Inspector(self.session)
        made.action_requested.connect(self._run_action)
        self._side.addWidget(made)
        return made

    @property
    def widget(self) -> QWidget:
        return self

    @property
    def is_typing(self) -> bool:
        """Whether a row, a view or the field editor holds text that is not applied yet."""
        if self.views.is_typing:
            return True
        focus = self.focusWidget()
        if self.tree.editor.is_active or not (focus and self._side.isAncestorOf(focus)):
            return self.tree.editor.is_active
        if isinstance(focus, QPlainTextEdit):
            return focus.document().isModified()
        return isinstance(focus, QLineEdit) and focus.isModified()

    @property
    def has_field_editor(self) -> bool:
        return not self._side.isHidden()

    @property
    def state(self) -> TabState:
        return self._to_restore or TabState(self.views.current.key, self.session.selection.path, self.views.is_beside)

    def restore(self, state: TabState) -> None:
        """Go back to a stored view and selection, once the tab is in sight."""
        self._to_restore = state
        if self.isVisible():
            self._restore()

    def showEvent(self, event: QShowEvent) -> None:
        if self._to_restore:
            QTimer.singleShot(0, self, self._restore)

    def show_view(self, view: View, node: Node | None = None) -> None:
        """Go to a view, at the selection unless a node is given, or else say why it does not apply."""
        self._after_typing_a_value(lambda: self.views.open(view, node, self._focus_view))

    def widget_of(self, view: View) -> ViewWidget | None:
        """A view's widget, while that view is the current one."""
        return self.views.shown if self.views.current is view else None

    def set_beside(self, is_beside: bool) -> None:
        was_in_tree = self.tree.hasFocus()
        self.views.set_beside(is_beside)
        if was_in_tree:
            self.setFocus()

    def show_bottom_pane(self, is_shown: bool) -> None:
        self._has_bottom_pane[self.views.current.key] = is_shown
        self._arrange()
        if is_shown:
            self._give_room("down", 0.2)

    def show_field_editor(self, is_shown: bool) -> None:
        self._has_field_editor[self.views.current.key] = is_shown
        self._arrange()
        if is_shown:
            self._give_room("across", 0.2)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A command that starts an edit in a row needs the tree in sight."""
        if event.type() == QEvent.Type.ShowToParent and self._top.isHidden():
            self.set_beside(True)
        return False

    def apply_view_typing(self, done: Callable[[bool], object]) -> None:
        self.views.apply_typing(done)

    def discard_view_typing(self) -> None:
        if self.views.shown:
            self.views.shown.discard_typing()

    def cancel_typing(self) -> None:
        self.tree.editor.cancel()

    def point_at_byte(self, path: str, offset: int) -> None:
        self.hex.point_at(path, offset)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (
            self._side.count() and self.bytes_page.count()
        ):  # the tree's first frame does not wait for the bytes or the field editor
            QTimer.singleShot(0, self, self._make_late_panes)

    def hold_input(self) -> None:
        """Make keys and clicks wait until the tree shows the outcome of an edit or of Go to."""
        hold_input(self, lambda: self.tree.is_busy or self.breadcrumb.is_navigating)

    def after_typing(self, then: Callable[[], object]) -> None:
        """Apply what is still being typed, and go on unless it is refused, however long that takes to tell."""
        self._after_typing_a_value(lambda: self.views.apply_typing(lambda is_applied: is_applied and then()))

    def _after_typing_a_value(self, then: Callable[[], object]) -> None:
        editor = self.tree.editor
        if not self.commit_typing():
            return
        if editor.is_committing:
            self.session.hold_input(lambda: editor.is_refused or then())
        else:
            then()

    def commit_typing(self) -> bool:
        """Apply a value that is still being typed. False where it was refused at once."""
        focus = QApplication.focusWidget()
        if focus and self._side.isAncestorOf(focus):
            self.setFocus()  # its editors apply their text when they lose the focus
        elif focus and (grid := next((g for g in self.findChildren(QTableView) if g.isAncestorOf(focus)), None)):
            grid.setFocus()  # and so does a cell's
        return self.tree.editor.commit()

    def show_pane(self, key: str, title: str, factory: Callable[[Session], W]) -> W:
        """A closable tab beside Bytes, made once for each key."""
        if key not in self._extras:
            self._extras[key] = factory(self.session)
            self.panes.add_closable(self._extras[key], literal(title))
        self.raise_pane(self._extras[key], share=0.55)
        return cast(W, self._extras[key])

    def raise_pane(self, pane: QWidget, share: float = 0.2) -> None:
        """With at least this share of the height."""
        self._make_late_panes()  # a key may come before the first frame
        self.panes.setCurrentWidget(pane)
        self.show_bottom_pane(True)
        self._give_room("down", share)

    def top_row_widget(self, key: str, factory: Callable[[Session], W]) -> W:
        """A control at the right of the top row, made once for each key."""
        if key not in self._extras:
            self._extras[key] = factory(self.session)
            self.header.row.addWidget(self._extras[key], 4)
        return cast(W, self._extras[key])

    def focus_next_pane(self, step: int = 1) -> None:
        ring = [self._top, *filter(None, [self.views.shown]), self.inspector, self.panes, self.header]
        focus = QApplication.focusWidget()
        at = next((at for at, pane in enumerate(ring) if focus and pane.isAncestorOf(focus)), -step)
        for distance in range(1, len(ring)):
            pane = ring[(at + step * distance) % len(ring)]
            if _focus_in((pane is self.panes and self.panes.currentWidget()) or pane):
                return

    def remember_layout(self) -> None:
        sizes = {name: splitter.sizes() for name, splitter in self._splitters.items()}
        if self.panes.count() > 3 or self.panes.isHidden():  # an extra pane made itself room
            sizes["down"] = self._stored_sizes("down")
        if not self.has_field_editor:
            sizes["across"] = self._stored_sizes("across")
        columns = self.tree.wanted_widths
        if self.isVisible():
            self._settings.set("layout", sizes | {"columns": columns})

    def _make_late_panes(self) -> tuple[QWidget, ...]:
        return self.hex, self.inspector

    def _restore(self) -> None:
        def go(node: Node) -> None:
            self.set_beside(state.is_beside)
            self._show_visit(self._known_views.get(state.view, TREE), node)

        if kept := self._to_restore:
            state, root, self._to_restore = kept, self.session.snapshot.root, None
            find = partial(paths.resolve, root, state.selection)
            self.session.read("selection", "Going there", find, go, lambda error: go(root))

    def _show_visit(self, view: View, node: Node) -> None:
        self.session.select(node)
        self.views.open(view, node, self._focus_view)

    def _note_selection(self) -> None:
        """Moving within the tree, a view or the bytes is no jump, and neither is what an edit or a new record does."""
        focus, shown = self.focusWidget(), self.views.shown
        is_step = self.tree.is_settled or any(
            pane and focus and pane.isAncestorOf(focus) for pane in (shown, self.bytes_page)
        )
        self._note_visit(is_jump=not (is_step or self.session.is_editing or self.session.is_following))

    def _note_visit(self, is_jump: bool) -> None:
        self.jumps.arrive(Visit(self.views.current, self.session.selection.path), is_jump)

    def _give_room(self, splitter: str, share: float) -> None:
        """Give the second part of a splitter at least this share."""
        first, second = self._splitters[splitter].sizes()
        wanted = max(second, round((first + second) * share))
        self._splitters[splitter].setSizes([first + second - wanted, wanted])

    def _arrange(self) -> None:
        """Show the panes that go with the current view. The focus does not stay in one that is hidden."""
        view, focus = self.views.current, self.focusWidget()
        has_editor = self._has_field_editor.get(view.key, view.keeps_field_editor)
        self._side.setVisible(has_editor and self._top.currentWidget() is self.tree)
        self.panes.setVisible(self._has_bottom_pane.get(view.key, not self.views.shown))
        self.setFocusProxy((not self.views.is_beside and self.views.shown) or self._top.currentWidget() or self.tree)
        for name in ("across", "down"):
            self._splitters[name].refresh()
        if focus and self.isVisible() and not focus.isVisible():
            self.setFocus()
        self.arranged.emit()

    def _focus_view(self) -> None:
        if self.isVisible() and not (self.views.shown and _focus_in(self.views.shown)):
            self.setFocus()

    def _focus_field_editor(self) -> None:
        self.show_field_editor(True)
        _focus_in(self.inspector)

    def _stored_sizes(self, name: str) -> list[int]:
        sizes = self._settings.get("layout", {}).get(name)
        is_sound = isinstance(sizes, list) and all(type(size) is int and 0 <= size < 1 << 16 for size in sizes)
        return sizes if is_sound else _FIRST_LAYOUT.get(name, [])

    def _lay_out(self) -> None:
        for pane, title in ((self.bytes_page, "Bytes"), (self.problems, "Problems"), (self.changes, "Changes")):
            self.panes.addTab(pane, title)
        down, across = QSplitter(Qt.Orientation.Vertical), QSplitter()
        self._splitters = {"across": across, "down": down}
        for name, parts in (("down", (self.views, self.panes)), ("across", (down, self._side))):
            splitter = self._splitters[name]
            for part in parts:
                splitter.addWidget(part)
            splitter.setCollapsible(0, False)
            splitter.setStretchFactor(0, 1)
            splitter.setStretchFactor(1, 1)  # in a small window the tree must not be the only one to give
            splitter.setSizes(self._stored_sizes(name))
        for column, width in enumerate(self._stored_sizes("columns")):
            self.tree.setColumnWidth(column, width)
        self.path_row = layouts.row(self.breadcrumb, grow=self.breadcrumb, margins=(0, 0, 8, 1), spacing=1)
        layouts.column(self.header, self.bars, self.path_row, across, on=self, grow=across, spacing=0)

    def _count(self) -> None:
        for pane, title, count in (
            (self.problems, "Problems", len(self.problems.problems)),
            (self.changes, "Changes", len(self.changes.changes)),
        ):
            self.panes.setTabText(self.panes.indexOf(pane), f"{title} {count:,}" if count else title)

    def _close_pane(self, index: int) -> None:
        if key := next((key for key, pane in self._extras.items() if pane is self.panes.widget(index)), None):
            pane = self._extras.pop(key)
            pane.close()
            self.panes.removeTab(index)
            pane.deleteLater()
            if self.panes.count() == 3:
                self.panes.setCurrentWidget(self.bytes_page)
                self._splitters["down"].setSizes(self._stored_sizes("down"))
            self.setFocus()

    def _show_unread_text(self) -> None:
        shown: QWidget = self.tree
        if self.session.state.detection.unread_notation:
            import webencodings

            if not self.text:
                self.text = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.WidgetWidth)
                self.text.setAccessibleName("The document's text")
                self.text.setFont(theme.monospace())
                self._top.addWidget(self.text)
            content = self.session.snapshot.stack.content
            text, _ = webencodings.decode(content.read(0, _MAX_TEXT_SHOWN), "utf-8")
            self.text.setPlainText(text + ("\n…" if content.size > _MAX_TEXT_SHOWN else ""))
            shown = self.text
        if shown is not self._top.currentWidget():
            self._top.setCurrentWidget(shown)
            self._arrange()


def full_tab(workspace: Workspace, session: Session) -> DocumentTab:
    """A session's tab with all its parts, which only the shell sees."""
    return cast(DocumentTab, workspace.tab_of(session))


def _focus_in(pane: QWidget) -> bool:
    candidates = [pane.focusProxy() or pane, *pane.findChildren(QWidget)]
    for each in candidates:
        if each.isVisible() and each.isEnabled() and each.focusPolicy() & Qt.FocusPolicy.TabFocus:
            each.setFocus(Qt.FocusReason.TabFocusReason)
            return True
    return False
