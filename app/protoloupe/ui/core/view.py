"""What a view is: one way to look at a document, which fills the main area or stands beside the tree.

A feature describes its view as a `View` in its actions.py, and shell/action_registry.py lists it. The shell makes the
command, the toolbar's button and, on first use, the widget. Views share `session.selection`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from protoloupe.tree.nodes import Node
    from protoloupe.ui.core.session import Session
    from protoloupe.ui.core.workspace import Workspace


class ViewWidget(QWidget):
    """The base of a view's widget. It lives as long as its tab, and is hidden while another view shows."""

    def enter(self, node: Node) -> None:
        """The user asked for this view at this node, usually the selection. It is in sight, and gets the focus next."""

    @property
    def is_typing(self) -> bool:
        """Whether it holds typed text that is not applied yet. That also holds back a reload."""
        return False

    def apply_typing(self, done: Callable[[bool], object]) -> None:
        """Apply that text, before the view is left or the document is saved or closed.

        Call `done` once, now or later: with False to refuse, having kept the text and shown what is wrong with it.
        """
        done(True)

    def discard_typing(self) -> None:
        """Forget that text. The user agreed to it on closing, and may still save the other edits."""


class View(NamedTuple):
    """A view's entry in the registry."""

    key: str  # stored in the settings. The command's id is "view.KEY"
    title: str  # on the toolbar
    command: str  # in the menu and the palette, with & before its mnemonic
    icon: str  # a file of resources/icons, without .svg
    shortcut: str
    make: Callable[[Workspace, Session], ViewWidget] | None  # imports the widget. None for the tree
    # Why it does not apply at a node, as a sentence; empty where it does. It runs after each selection, within a
    # `progress.budget`, and a view whose answer takes longer counts as applying.
    why_not: Callable[[Session, Node], str] = lambda session, node: ""
    keeps_field_editor: bool = False  # at first. The user may show or hide it in any view
    # A library that a job imports before `make` runs. Never one that uses Qt: that can crash off the UI thread.
    slow_import: str = ""
