"""The tensor's action. Its widgets, numpy and pyqtgraph are imported when it first runs."""

from __future__ import annotations

from typing import Final

from protoloupe import progress
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.action import Action
from protoloupe.ui.core.file_dialogs import choose_file, choose_target
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace

_FILTERS: Final = "NumPy arrays (*.npy);;All files (*)"


def show_tensor(workspace: Workspace, node: Node | None = None) -> None:
    """At the selection, unless a node is given."""
    session = workspace.session

    def loaded(module: object) -> None:
        if session and workspace.session is session:
            _show(workspace, session, node)

    job = workspace.jobs.attempt("Loading the array view", lambda: progress.slow_import("pyqtgraph"), loaded)
    workspace.jobs.hold_input_for(job)


def _show(workspace: Workspace, session: Session, node: Node | None) -> None:
    from protoloupe.ui.features.tensor.pane import TensorPane

    def make(session: Session) -> TensorPane:
        made = TensorPane(session)

        def export() -> None:
            if target := choose_target(workspace, "Export Array", "array.npy", _FILTERS):
                made.export(target)

        def import_() -> None:
            if source := choose_file(workspace, "Import Array", _FILTERS):
                made.import_from(source)

        made.export_requested.connect(export)
        made.import_requested.connect(import_)
        return made

    pane = workspace.tab_of(session).show_pane("tensor", "Array", make)
    pane.show_array_at(node or session.selection)
    (pane if pane.sheet.isVisible() else workspace.tab_of(session)).setFocus()


ACTIONS: Final = (
    Action("tools.tensor", "Tools", 1, "View as &Array or Tensor", show_tensor, ("Ctrl+5",), in_context_menu=True),
)
