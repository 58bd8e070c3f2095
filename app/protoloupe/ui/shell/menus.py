"""Menus, shortcuts, toolbars and the tree's context menu, all made from the table."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, partial
from itertools import groupby

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from protoloupe.errors import ProtoloupeError
from protoloupe.ui.core.action import MENUS, Action
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.shell.action_registry import ACTIONS
from protoloupe.ui.shell.document_tab import full_tab
from protoloupe.ui.shell.toolbar import Toolbar


def keys_of(action: Action) -> list[QKeySequence]:
    """A platform's extra standard key gives way to one that another action names outright."""
    return [sequence for sequence in action.key_sequences if _named_keys().get(sequence, action) is action]


@cache
def _named_keys() -> dict[QKeySequence, Action]:
    return {QKeySequence(key): action for action in ACTIONS for key in action.keys if isinstance(key, str)}


class Menus(QObject):
    """The Qt actions and menus for the registered actions, kept enabled and checked as the workspace changes."""

    def __init__(self, workspace: Workspace, bar: QMenuBar) -> None:
        super().__init__(bar)
        self._workspace = workspace
        self.toolbars: dict[Session, Toolbar] = {}
        self._records = {action.id: action for action in ACTIONS}
        self.actions = {action.id: self._make(action) for action in ACTIONS}
        for name in MENUS:
            menu = bar.addMenu(f"&{name}")
            menu.aboutToShow.connect(self.refresh)
            self._fill(menu, (action for action in ACTIONS if action.menu.partition("/")[0] == name), nests=True)
        workspace.action_requested.connect(self.run)
        workspace.state_changed.connect(self.refresh)
        workspace.session_opened.connect(self._add_toolbar)
        workspace.session_closed.connect(self.toolbars.pop)
        self.refresh()

    def run(self, action_id: str) -> None:
        action = self._records[action_id]
        try:
            if action.is_enabled(self._workspace):
                action.run(self._workspace)
        except ProtoloupeError as error:
            self._workspace.show_error(error, self._workspace.session)
        self.refresh()

    def refresh(self) -> None:
        for action in ACTIONS:
            made = self.actions[action.id]
            made.setEnabled(action.is_enabled(self._workspace))
            if action.is_checked:
                made.setChecked(action.is_checked(self._workspace))
        if (session := self._workspace.session) and session in self.toolbars:
            self.toolbars[session].refresh()

    def context_menu(self) -> QMenu:
        menu = QMenu(self._workspace.window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.refresh()
        enabled = (each for each in ACTIONS if each.in_context_menu and self.actions[each.id].isEnabled())
        self._fill(menu, (each for each in enabled if each.suits_context(self._workspace)), False)
        return menu

    def _make(self, action: Action) -> QAction:
        made = QAction(action.title, self, checkable=action.is_checked is not None)
        if action.keys:
            made.setShortcuts(keys_of(action))
        if action.needs_tree_focus:
            made.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        made.triggered.connect(lambda: self.run(action.id))
        return made

    def _fill(self, menu: QMenu, actions: Iterable[Action], nests: bool) -> None:
        def place(action: Action) -> tuple[int, int]:
            return MENUS.index(action.menu.partition("/")[0]), action.section

        submenus: dict[str, QMenu] = {"": menu}
        for _, section in groupby(sorted(actions, key=place), place):
            menu.addSeparator()
            for action in section:
                name = action.menu.partition("/")[2] if nests else ""
                if name not in submenus:
                    submenus[name] = menu.addMenu(name)
                submenus[name].addAction(self.actions[action.id])

    def _add_toolbar(self, session: Session) -> None:
        self.toolbars[session] = Toolbar(full_tab(self._workspace, session), self.actions)
        tree = full_tab(self._workspace, session).tree
        tree.addActions([self.actions[action.id] for action in ACTIONS if action.needs_tree_focus])
        tree.customContextMenuRequested.connect(partial(self._pop_up, session))

    def _pop_up(self, session: Session, point: QPoint) -> None:
        self.context_menu().popup(full_tab(self._workspace, session).tree.viewport().mapToGlobal(point))
