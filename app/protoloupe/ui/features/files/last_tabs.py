"""The tabs that were open when the window last closed: storing them, and bringing them back."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final, NamedTuple

from PySide6.QtCore import QObject

from protoloupe.document.document import Document
from protoloupe.errors import FileError, ProtoloupeError
from protoloupe.ui.core.document_view import TabState
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files.loading_tab import Wait
from protoloupe.ui.features.files.open import read_document, session_for
from protoloupe.ui.widgets.controls import sentence

_KEY: Final = "tabs"


class _StoredTab(NamedTuple):
    path: Path
    type_name: str | None
    state: TabState
    is_current: bool


class LastTabs(QObject):
    """The window's record of its last tabs. It is taken out of the settings at the start, so a crash cannot repeat."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.stored = [tab for each in workspace.settings.get(_KEY, []) if (tab := _from_json(each))]

    def forget(self) -> None:
        if self.stored:
            self._workspace.settings.set(_KEY, [])

    def remember(self) -> None:
        workspace, entries = self._workspace, []
        for index in range(workspace.tabs.count()):
            tab = workspace.tab_in(workspace.tabs.widget(index))
            if tab and (file := tab.session.state.file) and file.identity:
                facts = {"path": str(file.path), "type": tab.session.state.options.type_name}
                entries.append(facts | tab.state._asdict() | {"is_current": tab is workspace.tab})
        workspace.settings.set(_KEY, entries)

    def reopen(self) -> None:
        """The tab that was in front comes first, and the others open behind it while the user works."""
        workspace, wait, errors = self._workspace, Wait(self._workspace), []
        waiting = sorted(self.stored, key=lambda each: not each.is_current)

        def opened(stored: _StoredTab, document: Document) -> None:
            if not wait.is_abandoned and not session_for(workspace, stored.path):
                is_in_front = (stored.is_current and wait.may_take_focus) or not workspace.tabs.count()
                tab = workspace.tab_of(workspace.open_document(document, activates=is_in_front))
                tab.restore(stored.state)
                self._put_in_order(stored)
            open_next()

        def failed(stored: _StoredTab, error: ProtoloupeError) -> None:
            errors.append(str(error) if isinstance(error, FileError) else f"{stored.path.name}: {error}")
            text = sentence(f"Not every tab is back: {'; '.join(errors)}.")
            workspace.show_bar("last tabs", text, is_warning=True)
            open_next()

        def open_next() -> None:
            wait.follow(None)
            if waiting and not wait.is_abandoned:
                stored, options = waiting.pop(0), workspace.options
                if stored.type_name and options.registry.lookup(stored.type_name):
                    options = replace(options, type_name=stored.type_name)
                work, label = partial(read_document, stored.path, options), f"Opening {stored.path.name}"
                stopped = partial(wait.follow, None)
                job = workspace.jobs.start(label, work, partial(opened, stored), partial(failed, stored), stopped)
                wait.follow(job if stored.is_current else None)

        open_next()

    def _put_in_order(self, stored: _StoredTab) -> None:
        """Move the newest tab in front of the first that used to follow it."""
        workspace, tabs = self._workspace, self._workspace.tabs
        later = [session_for(workspace, each.path) for each in self.stored[self.stored.index(stored) + 1 :]]
        if places := [tabs.indexOf(workspace.tab_of(session).widget) for session in later if session]:
            tabs.tabBar().moveTab(tabs.count() - 1, min(places))


def last_tabs(workspace: Workspace) -> LastTabs:
    return workspace.findChild(LastTabs) or LastTabs(workspace)


def _from_json(entry: Any) -> _StoredTab | None:
    if not isinstance(entry, dict) or not isinstance(entry.get("path"), str):
        return None
    state = TabState(str(entry.get("view", "")), str(entry.get("selection", "")), bool(entry.get("is_beside")))
    return _StoredTab(Path(entry["path"]), str(entry.get("type") or "") or None, state, bool(entry.get("is_current")))
