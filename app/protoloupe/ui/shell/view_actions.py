"""The View and Go menus."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from PySide6.QtWidgets import QWidget

from protoloupe.ui.core.action import Action, always, on_session
from protoloupe.ui.core.view import View
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.tree.branches import RowOptions
from protoloupe.ui.features.tree.view import Tree
from protoloupe.ui.shell.document_tab import DocumentTab, full_tab, stored_row_options
from protoloupe.ui.widgets.app_style import apply_theme
from protoloupe.ui.widgets.quick_pick import Choice, Chooser


def _on_tab(run: Callable[[DocumentTab], object]) -> Callable[[Workspace], object]:
    return on_session(lambda workspace, session: run(full_tab(workspace, session)))


def _tab_is(test: Callable[[DocumentTab], bool]) -> Callable[[Workspace], bool]:
    return lambda workspace: bool(workspace.session and test(full_tab(workspace, workspace.session)))


def action_for(view: View) -> Action:
    """It stays enabled where the view does not apply, so that its key can say why."""
    return Action(
        f"view.{view.key}",
        "View",
        0,
        view.command,
        _on_tab(lambda tab: tab.show_view(view)),
        (view.shortcut,),
        is_checked=_tab_is(lambda tab: tab.views.current is view),
        in_context_menu=view.make is not None,
        suits_context=_tab_is(lambda tab: not tab.views.reason_against(view, tab.session.selection)),
    )


def _layout_switch(
    name: str, title: str, keys: str, is_on: Callable[[DocumentTab], bool], turn: Callable[[DocumentTab, bool], object]
) -> Action:
    switch = _on_tab(lambda tab: turn(tab, not is_on(tab)))
    return Action(f"view.{name}", "View", 5, title, switch, (keys,), is_checked=_tab_is(is_on))


def _row_option(key: str, title: str, keys: str, part: Callable[[RowOptions], bool]) -> Action:
    def is_on(workspace: Workspace) -> bool:
        session = workspace.session
        return part(full_tab(workspace, session).tree.row_options if session else stored_row_options(workspace))

    def switch(workspace: Workspace) -> None:
        workspace.settings.set(key, not is_on(workspace))
        for session in workspace.sessions:
            full_tab(workspace, session).tree.set_row_options(stored_row_options(workspace))

    return Action(f"view.{key}", "View", 10, title, switch, (keys,), always, is_on)


def _theme(name: str) -> Action:
    def choose(workspace: Workspace) -> None:
        workspace.settings.set("theme", name)
        apply_theme(workspace.settings)

    def is_chosen(workspace: Workspace) -> bool:
        return bool(workspace.settings.get("theme", "system") == name)

    return Action(f"view.{name}", "View/Theme", 90, f"&{name.capitalize()}", choose, (), always, is_chosen)


def _pane(name: str, keys: str, pane: Callable[[DocumentTab], QWidget]) -> Action:
    def show(tab: DocumentTab) -> None:
        tab.raise_pane(pane(tab))
        pane(tab).setFocus()

    return Action(f"view.{name.lower()}", "View", 30, f"&{name}", _on_tab(show), (keys,))


def _tree_action(name: str, title: str, keys: str, run: Callable[[Tree], object]) -> Action:
    return Action(f"view.{name}", "View", 20, title, _on_tab(lambda tab: run(tab.tree)), (keys,), needs_tree_focus=True)


def _next_problem(tab: DocumentTab) -> None:
    tab.problems.go_to_next()
    tab.setFocus()


def _switch_tab(step: int, workspace: Workspace) -> None:
    tabs = workspace.tabs
    tabs.setCurrentIndex((tabs.currentIndex() + step) % tabs.count())
    tabs.currentWidget().setFocus()


def _has_tabs(workspace: Workspace) -> bool:
    return workspace.tabs.count() > 1


def _list_tabs(workspace: Workspace) -> None:
    def choice(index: int) -> Choice:
        widget = tabs.widget(index)
        assert widget
        file = tab.session.state.file if (tab := workspace.tab_in(widget)) else None
        folder = str(file.path.parent) if file else ""
        return Choice(tabs.tabText(index).replace("&&", "&"), folder, partial(workspace.show_tab, widget), folder)

    tabs = workspace.tabs
    Chooser(workspace.window, "Go to a tab", [choice(index) for index in range(tabs.count())])


def _travel(name: str, title: str, keys: str, is_back: bool) -> Action:
    """It is disabled in a tab that is no document, where Compare and the schema browser have these keys."""
    go = _on_tab(lambda tab: tab.after_typing(lambda: tab.jumps.travel(is_back)))
    can_go = _tab_is(lambda tab: bool(tab.jumps.behind if is_back else tab.jumps.ahead))
    return Action(f"go.{name}", "Go", 10, title, go, (keys,), can_go)


ACTIONS: Final = (
    _travel("back", "Bac&k", "Alt+Left", is_back=True),
    _travel("forward", "F&orward", "Alt+Right", is_back=False),
    _layout_switch(
        "beside", "Keep the Tree Bes&ide Views", "Ctrl+9", lambda tab: tab.views.is_beside, DocumentTab.set_beside
    ),
    _layout_switch(
        "bottom_pane", "Botto&m Pane", "Ctrl+J", lambda tab: not tab.panes.isHidden(), DocumentTab.show_bottom_pane
    ),
    _layout_switch(
        "field_editor", "&Field Editor", "F9", lambda tab: tab.has_field_editor, DocumentTab.show_field_editor
    ),
    _row_option("wire_order", "&Wire Order", "Ctrl+Shift+W", lambda row_options: row_options.wire_order),
    _row_option("absent_fields", "&Absent Fields", "Ctrl+Shift+A", lambda row_options: row_options.shows_absent),
    _tree_action("expand", "&Expand Below", "Ctrl+Right", Tree.expand_below),
    _tree_action("collapse", "C&ollapse All", "Ctrl+Left", Tree.collapse_all),
    _pane("Bytes", "Ctrl+1", lambda tab: tab.bytes_page),
    _pane("Problems", "Ctrl+2", lambda tab: tab.problems),
    _pane("Changes", "Ctrl+3", lambda tab: tab.changes),
    *map(_theme, ("system", "light", "dark")),
    Action(
        "go.path", "Go", 0, "&Go to Path or Offset…", _on_tab(lambda tab: tab.breadcrumb.begin_go_to()), ("Ctrl+G",)
    ),
    Action("go.problem", "Go", 0, "Next &Problem", _on_tab(_next_problem), ("F8",)),
    Action(
        "go.notice", "Go", 0, "Next Not&ice", Workspace.go_to_notice, ("Shift+F8",), lambda each: bool(each.notices)
    ),
    Action(
        "go.tab_list", "Go", 90, "List of Tab&s…", _list_tabs, ("Ctrl+Shift+L",), lambda each: each.tabs.count() > 0
    ),
    Action("go.pane", "Go", 80, "&Next Pane", _on_tab(lambda tab: tab.focus_next_pane()), ("F6",)),
    Action("go.pane_back", "Go", 80, "P&revious Pane", _on_tab(lambda tab: tab.focus_next_pane(-1)), ("Shift+F6",)),
    Action("go.tab", "Go", 90, "Next &Tab", partial(_switch_tab, 1), ("Ctrl+Tab", "Ctrl+PgDown"), _has_tabs),
    Action(
        "go.tab_back", "Go", 90, "Previous Ta&b", partial(_switch_tab, -1), ("Ctrl+Shift+Tab", "Ctrl+PgUp"), _has_tabs
    ),
)
