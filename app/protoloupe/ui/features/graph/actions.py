"""The Graph view's entry and its commands. The model and the widgets are imported on first use."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Final, cast

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from protoloupe.tree.nodes import Node
from protoloupe.ui.core.action import Action, on_session
from protoloupe.ui.core.file_dialogs import choose_target
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.tensor import ARRAY

if TYPE_CHECKING:
    from protoloupe.ui.features.graph.pane import GraphPane


def _is_model(session: Session) -> bool:
    from protoloupe.analysis.models.loading import may_be_model

    return may_be_model(session.snapshot)


def _why_not(session: Session, node: Node) -> str:
    return "" if _is_model(session) else "The Graph view needs a model, such as ONNX, TensorFlow, Core ML or MindIR."


def _make(workspace: Workspace, session: Session) -> ViewWidget:
    from protoloupe.ui.features.graph.pane import GraphPane

    def show_array(weight: Node) -> None:
        session.select(weight)
        workspace.tab_of(session).show_view(ARRAY, weight)

    made = GraphPane(session)
    made.array_requested.connect(show_array)
    made.canvas.menu_requested.connect(lambda where: _pop_up(workspace, where))
    return made


GRAPH: Final = View("graph", "Graph", "View as &Graph", "graph", "Ctrl+7", _make, _why_not, keeps_field_editor=True)


def _pop_up(workspace: Workspace, where: QPoint) -> None:
    menu = QMenu(workspace.window)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for group in (_EDITS, _EXPORTS):
        menu.addSeparator()
        for action in group:
            entry = menu.addAction(action.title)
            entry.setEnabled(action.is_enabled(workspace))
            entry.triggered.connect(lambda _=False, name=action.id: workspace.run_action(name))
    menu.popup(where)


def _drawn_pane(workspace: Workspace) -> GraphPane | None:
    return cast("GraphPane | None", workspace.tab and workspace.tab.widget_of(GRAPH))


def _export(form: str) -> Action:
    def run(workspace: Workspace) -> None:
        if pane := _drawn_pane(workspace):
            name = f"{Path(pane.session.state.name).stem}.{form.lower()}"
            if target := choose_target(workspace, "Export Graph", name, f"{form} pictures (*.{form.lower()})"):
                pane.export(target, is_png=form == "PNG")

    title = f"Export Graph as {form}…"
    return Action(
        f"graph.export_{form.lower()}", "Tools/Graph", 61, title, run, is_enabled=lambda w: bool(_drawn_pane(w))
    )


def _edit(name: str, title: str) -> Action:
    """It is enabled for any model, so that it can say why a format or a selection does not take it."""

    def run(workspace: Workspace, session: Session) -> None:
        from protoloupe.ui.features.graph.edits import begin

        workspace.tab_of(session).after_typing(lambda: begin(workspace, session, name))

    def is_enabled(workspace: Workspace) -> bool:
        return bool(workspace.session and _is_model(workspace.session))

    return Action(f"graph.{name}", "Edit/Model", 70, title, on_session(run), is_enabled=is_enabled)


_EDITS: Final = (
    _edit("rename", "&Rename Value Everywhere…"),
    _edit("shape", "Set &Shape…"),
    _edit("add_output", "&Add as Output"),
    _edit("remove_output", "Remove &Output"),
    _edit("bypass", "&Bypass Node"),
    _edit("connect", "&Connect Input…"),
    _edit("prune", "&Prune What No Output Needs"),
)
_EXPORTS: Final = (_export("SVG"), _export("PNG"))
ACTIONS: Final = (*_EDITS, *_EXPORTS)
