"""The action for sizes. Its widgets are imported when it first runs."""

from __future__ import annotations

from typing import Final

from protoloupe.ui.core.action import Action, on_session
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.tensor import show_tensor


def show_sizes(workspace: Workspace, session: Session) -> None:
    from protoloupe.ui.features.sizes.pane import SizesPane

    def make(session: Session) -> SizesPane:
        made = SizesPane(session)
        made.array_opened.connect(lambda node: show_tensor(workspace, node))
        return made

    workspace.tab_of(session).show_pane("sizes", "Sizes", make).setFocus()


ACTIONS: Final = (
    Action("tools.sizes", "Tools", 1, "Show &Sizes", on_session(show_sizes), ("Ctrl+4",), in_context_menu=True),
)
