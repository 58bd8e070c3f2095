"""The Sizes view's entry. Its widgets are imported when it first shows."""

from __future__ import annotations

from typing import Final

from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.tensor import ARRAY


def _make(workspace: Workspace, session: Session) -> ViewWidget:
    from protoloupe.ui.features.sizes.pane import SizesPane

    made = SizesPane(session)
    made.array_opened.connect(lambda node: workspace.tab_of(session).show_view(ARRAY, node))
    return made


SIZES: Final = View("sizes", "Sizes", "Show &Sizes", "sizes", "Ctrl+4", _make)
