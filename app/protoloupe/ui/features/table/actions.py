"""The Table view's entry. Its widgets are imported when it first shows."""

from __future__ import annotations

from pathlib import Path
from typing import Final

from protoloupe.tree.nodes import Node
from protoloupe.ui.core.file_dialogs import choose_target
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace


def _why_not(session: Session, node: Node) -> str:
    from protoloupe.analysis.table.table import list_at

    return "" if list_at(node) else "The Table view needs a repeated field or a stream of records."


def _make(workspace: Workspace, session: Session) -> ViewWidget:
    from protoloupe.analysis.table.export import form_for
    from protoloupe.ui.features.table.pane import TablePane

    made = TablePane(session)

    def export() -> None:
        name, filters = f"{Path(session.state.name).stem}.csv", "CSV or JSON Lines (*.csv *.jsonl)"
        if target := choose_target(workspace, "Export as .csv or .jsonl", name, filters):
            made.export(target, form_for(target.name))

    made.export_requested.connect(export)
    return made


TABLE: Final = View("table", "Table", "View as &Table", "table", "Ctrl+6", _make, _why_not)
