"""The Array view's entry. Its widgets, numpy and pyqtgraph are imported when it first shows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, cast

from protoloupe.tree.nodes import Node
from protoloupe.ui.core.action import Action
from protoloupe.ui.core.file_dialogs import choose_file, choose_target
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace

if TYPE_CHECKING:
    from protoloupe.ui.features.tensor.pane import TensorPane

_FILTERS: Final = "NumPy arrays (*.npy);;All files (*)"


def _why_not(session: Session, node: Node) -> str:
    from protoloupe.analysis.tensors.formats import array_at

    return "" if array_at(node) else "The Array view needs a tensor, a list of numbers or a bytes field: select one."


def _make(workspace: Workspace, session: Session) -> ViewWidget:
    from protoloupe.ui.features.tensor.pane import TensorPane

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


ARRAY: Final = View(
    "array", "Array", "View as Array or Te&nsor", "array", "Ctrl+5", _make, _why_not, slow_import="numpy"
)


def _jump(name: str, title: str, keys: str, go: Callable[[TensorPane], object]) -> Action:
    def pane(workspace: Workspace) -> TensorPane | None:
        return cast("TensorPane | None", workspace.tab and workspace.tab.widget_of(ARRAY))

    def run(workspace: Workspace) -> None:
        if shown := pane(workspace):
            go(shown)

    return Action(f"go.{name}", "Go", 40, title, run, (keys,), lambda workspace: pane(workspace) is not None)


ACTIONS: Final = (
    _jump("largest", "&Largest Value of the Array", "Alt+L", lambda pane: pane.go_to_largest()),
    _jump("nan", "Next NaN of the &Array", "Alt+N", lambda pane: pane.go_to_next_nan()),
)
