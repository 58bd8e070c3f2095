"""The table's action. Its widgets are imported when it first runs."""

from __future__ import annotations

from pathlib import Path
from typing import Final

from protoloupe.ui.core.action import Action, on_session
from protoloupe.ui.core.file_dialogs import choose_target
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace


def show_table(workspace: Workspace, session: Session) -> None:
    from protoloupe.analysis.table.export import form_for
    from protoloupe.ui.features.table.pane import TablePane

    def make(session: Session) -> TablePane:
        made = TablePane(session)

        def export() -> None:
            name, filters = f"{Path(session.state.name).stem}.csv", "CSV or JSON Lines (*.csv *.jsonl)"
            if target := choose_target(workspace, "Export as .csv or .jsonl", name, filters):
                made.export(target, form_for(target.name))

        made.export_requested.connect(export)
        return made

    pane = workspace.tab_of(session).show_pane("table", "Table", make)
    pane.show_list_at(pane.session.selection)
    pane.setFocus()


ACTIONS: Final = (
    Action("tools.table", "Tools", 1, "View as &Table", on_session(show_table), ("Ctrl+6",), in_context_menu=True),
)
