"""What an action is. A feature lists its own in an `ACTIONS` tuple, and imports its widgets only when one runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple

from PySide6.QtGui import QKeySequence

from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace

MENUS: Final = ("File", "Edit", "View", "Go", "Schema", "Tools", "Help")

Keys = tuple[str | QKeySequence.StandardKey, ...]


def always(workspace: Workspace) -> bool:
    return True


def has_document(workspace: Workspace) -> bool:
    return workspace.session is not None


def on_session(run: Callable[[Workspace, Session], object]) -> Callable[[Workspace], object]:
    return lambda workspace: workspace.session and run(workspace, workspace.session)


def selection_is(test: Callable[[Node], object]) -> Callable[[Workspace], bool]:
    """Never a range of a list, nor text that no type can read."""

    def is_enabled(workspace: Workspace) -> bool:
        tab = workspace.tab
        if not tab or tab.tree.is_on_range or tab.session.state.detection.unread_notation:
            return False
        return bool(test(tab.session.selection))

    return is_enabled


class Action(NamedTuple):
    """A command of the menus and the palette. `is_enabled` and `is_checked` run often, so they must be quick."""

    id: str  # such as "file.open"
    menu: str  # one of MENUS, or a submenu as in "View/Theme"
    section: int  # orders a menu; a line parts one section from the next
    title: str  # with & before its mnemonic
    run: Callable[[Workspace], object]
    keys: Keys = ()
    is_enabled: Callable[[Workspace], bool] = has_document
    is_checked: Callable[[Workspace], bool] | None = None
    in_context_menu: bool = False  # the tree's, while it is enabled
    needs_tree_focus: bool = False  # other controls have their own use for its keys
    suits_context: Callable[[Workspace], bool] = always  # False where it is enabled only to say why it cannot work

    @property
    def key_sequences(self) -> list[QKeySequence]:
        found = (
            sequence
            for key in self.keys
            for sequence in ([QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key))
        )
        return list(dict.fromkeys(found))
