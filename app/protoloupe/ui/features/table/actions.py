"""The Table view's entry and commands. Its widgets are imported when it first shows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Final, cast

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from protoloupe.tree.nodes import Node
from protoloupe.ui.core.action import Action
from protoloupe.ui.core.file_dialogs import choose_target
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.reading import FIELD_ACTIONS
from protoloupe.ui.widgets.controls import literal

if TYPE_CHECKING:
    from protoloupe.analysis.table.cells import Column
    from protoloupe.ui.features.table.pane import TablePane

_MENU: Final = "Tools/Table"
_SECTION: Final = 1


def _why_not(session: Session, node: Node) -> str:
    from protoloupe.analysis.table.table import list_at

    return "" if list_at(node) else "The Table view needs a repeated field or a stream of records."


def _make(workspace: Workspace, session: Session) -> ViewWidget:
    from protoloupe.ui.features.table.pane import TablePane

    made = TablePane(session)
    made.export_requested.connect(lambda: _export(workspace, made))
    made.menu_requested.connect(lambda point: _pop_up_menu(workspace, made, point))
    return made


TABLE: Final = View("table", "Table", "View as &Table", "table", "Ctrl+6", _make, _why_not)


def _export(workspace: Workspace, pane: TablePane) -> None:
    name = f"{Path(pane.session.state.name).stem}.csv"
    filters = "CSV, JSON Lines or Parquet (*.csv *.jsonl *.parquet)"
    if target := choose_target(workspace, "Export as .csv, .jsonl or .parquet", name, filters):
        pane.export(target)


def _pop_up_menu(workspace: Workspace, pane: TablePane, point: QPoint) -> None:
    """The commands for the current cell's column and the shown rows, under the column's name."""
    if not (column := pane.rows.current_column):
        return
    menu = QMenu(pane)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.setAccessibleName("Column")
    menu.addAction(literal(pane.model.title_of(column))[-60:]).setEnabled(False)
    for group in _IN_COLUMN_MENU:
        menu.addSeparator()
        for action in group:
            entry = menu.addAction(action.title, partial(workspace.run_action, action.id))
            entry.setEnabled(action.is_enabled(workspace))
    menu.addSeparator()
    for action in FIELD_ACTIONS:
        if action.is_enabled(workspace):
            menu.addAction(action.title.replace("&", ""), partial(workspace.run_action, action.id))
    menu.popup(point)


def _pane(workspace: Workspace) -> TablePane | None:
    return cast("TablePane | None", workspace.tab and workspace.tab.widget_of(TABLE))


def _opening(name: str, title: str, keys: str, focus: Callable[[TablePane], object]) -> Action:
    """A command that first shows the Table."""

    def run(workspace: Workspace) -> None:
        if not (tab := workspace.tab):
            return
        if not _pane(workspace):
            tab.show_view(TABLE)
        tab.after_typing(lambda: tab.session.hold_input(lambda: (pane := _pane(workspace)) and focus(pane)))

    return Action(f"table.{name}", _MENU, _SECTION, title, run, (keys,))


def _command(
    name: str,
    title: str,
    act: Callable[[TablePane, Column], object],
    applies: Callable[[TablePane], object] = lambda pane: pane.model.rows,
) -> Action:
    """A command on the Rows tab. `act` gets the current cell's column."""

    def is_enabled(workspace: Workspace) -> bool:
        return bool((pane := _pane(workspace)) and pane.shows_rows and pane.model.columns and applies(pane))

    def run(workspace: Workspace) -> None:
        if (pane := _pane(workspace)) and (column := pane.rows.current_column):
            act(pane, column)

    return Action(f"table.{name}", _MENU, _SECTION, title, run, (), is_enabled)


_IN_COLUMN_MENU: Final = (
    (
        _command("ascending", "Sort &Ascending", lambda pane, column: pane.rows.sort(column)),
        _command("descending", "Sort &Descending", lambda pane, column: pane.rows.sort(column, is_descending=True)),
        _command(
            "unsort", "Original &Order", lambda pane, _: pane.rows.sort(None), lambda pane: pane.rows.arrangement.sort
        ),
        _command("same", "Filter by This &Value", lambda pane, _: pane.rows.filter_by_current_cell()),
        _command(
            "unfilter",
            "C&lear the Filter",
            lambda pane, _: pane.rows.set_filter(""),
            lambda pane: pane.rows.arrangement.condition,
        ),
    ),
    (
        _command("count", "&Count by Value", lambda pane, column: pane.rows.summary.count(column)),
        _command("histogram", "Histo&gram", lambda pane, column: pane.rows.summary.histogram(column)),
        _command("plot", "&Plot Against…", lambda pane, column: pane.ask_to_plot(column)),
    ),
    (
        _command("add", "Add Colum&n…", lambda pane, _: pane.ask_to_add_column()),
        _command(
            "hide",
            "&Hide Column",
            lambda pane, column: pane.rows.hide_columns({column, *pane.model.hidden}),
            lambda pane: pane.model.columns > 1,
        ),
        _command(
            "unhide",
            "Show Hidden Colu&mns",
            lambda pane, _: pane.rows.hide_columns(set()),
            lambda pane: pane.model.hidden,
        ),
    ),
    (
        _command("set", "&Set for All Shown Rows…", lambda pane, _: pane.edits.ask_to_set_column()),
        _command("paste", "Past&e Cells", lambda pane, _: pane.sheet.paste()),
        _command("delete", "Delete Selected &Rows", lambda pane, _: pane.edits.delete_selected_rows()),
        _command("delete_shown", "Delete All Sho&wn Rows", lambda pane, _: pane.edits.delete_shown_rows()),
    ),
)

ACTIONS: Final = (
    _opening("filter", "&Filter Rows", "Ctrl+Shift+F", lambda pane: pane.focus_filter()),
    _opening("query", "S&QL Query", "Ctrl+Shift+Q", lambda pane: pane.focus_query()),
    *(action for group in _IN_COLUMN_MENU for action in group),
    _command(
        "close_summary",
        "Close the Co&unts or Plot",
        lambda pane, _: pane.rows.summary.dismiss(),
        lambda pane: pane.rows.summary.isVisible(),
    ),
    _command("export", "E&xport Shown Rows…", lambda pane, _: pane.export_requested.emit()),
)
