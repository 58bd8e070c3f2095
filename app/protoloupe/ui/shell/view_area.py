"""A tab's main area: the tree, another view in its place, or the two side by side."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Final

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from protoloupe import progress
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace

TREE: Final = View("tree", "Tree", "View as T&ree", "tree", "Ctrl+0", None, keeps_field_editor=True)
_ANSWER_SECONDS: Final = 0.004
_SHARES_BESIDE: Final = [4200, 5800]


def why_not(view: View, session: Session, node: Node) -> str:
    """Why a view does not apply. Where that is slow to tell, the view itself finds out."""
    for _ in range(2):  # the first try may spend its time on importing the view's code
        with suppress(progress.Interrupted, ProtoloupeError), progress.budget(_ANSWER_SECONDS):
            return view.why_not(session, node)
    return ""


class ViewArea(QSplitter):
    """Holds the tree and the widgets of the views that were opened, and switches among them."""

    switched = Signal()

    def __init__(self, session: Session, workspace: Workspace, tree: QWidget) -> None:
        super().__init__(childrenCollapsible=False)
        self._session, self._workspace, self._tree = session, workspace, tree
        self.current = TREE
        self.is_beside = False  # a view other than the tree leaves the tree in sight
        self._widgets: dict[str, ViewWidget] = {}
        self._stack = QStackedWidget()
        self.addWidget(tree)
        self.addWidget(self._stack)
        self._stack.hide()

    @property
    def shown(self) -> ViewWidget | None:
        """The current view's widget, unless that is the tree."""
        return self._widgets.get(self.current.key)

    @property
    def is_typing(self) -> bool:
        return bool(self.shown and self.shown.is_typing)

    def apply_typing(self, done: Callable[[bool], object]) -> None:
        if self.shown and self.shown.is_typing:
            self.shown.apply_typing(done)
        else:
            done(True)

    def reason_against(self, view: View, node: Node) -> str:
        """Beside the tree any view may open, since it can follow the selection to where it applies."""
        return "" if self.is_beside or view is self.current else why_not(view, self._session, node)

    def open(self, view: View, node: Node | None, then: Callable[[], object]) -> None:
        """Go to a view, at the selection unless a node is given. `then` runs once it shows."""
        session, jobs = self._session, self._workspace.jobs

        def switch(module: object = None) -> None:
            if not session.is_closed:
                self._switch(view, node or session.selection)
                then()

        def load(may_leave: bool) -> None:
            if may_leave and view.slow_import and view.key not in self._widgets:
                label = f"Loading the {view.title} view"
                jobs.hold_input_for(jobs.attempt(label, lambda: progress.slow_import(view.slow_import), switch))
            elif may_leave:
                switch()

        if reason := self.reason_against(view, node or session.selection):
            self._workspace.tell(reason)
        elif view is self.current:
            switch()
        else:
            self.apply_typing(load)

    def set_beside(self, is_beside: bool) -> None:
        self.is_beside = is_beside
        self._arrange()

    def _switch(self, view: View, node: Node) -> None:
        if view.make and view.key not in self._widgets:
            self._widgets[view.key] = view.make(self._workspace, self._session)
            self._stack.addWidget(self._widgets[view.key])
        self.current = view
        self._arrange()
        if self.shown:
            self.shown.enter(node)

    def _arrange(self) -> None:
        """The panes around make room before a view shows, and return after it hides, so that it keeps its size."""
        was_split = not self._tree.isHidden() and not self._stack.isHidden()
        if not self.shown:
            self._stack.hide()
            self._tree.show()
            self.switched.emit()
            return
        self.switched.emit()
        self._stack.setCurrentWidget(self.shown)
        self._tree.setVisible(self.is_beside)
        self._stack.show()
        if self.is_beside and not was_split:
            self.setSizes(_SHARES_BESIDE)
