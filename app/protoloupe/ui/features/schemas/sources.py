"""The window's schema sources: remembered, loaded off the UI thread, and loaded again when they change on disk.

A source is remembered once it has loaded; one given with `-s` lasts for this run. The newest comes first, and
wins. While a source that had loaded is broken, as in the middle of editing it, the schemas stay as they were.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtCore import QFileSystemWatcher, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from protoloupe.display import counted
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.catalogue import FORMAT_FILE_NAME
from protoloupe.storage.settings import Settings
from protoloupe.ui.core.latest_jobs import LatestJobs
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.schemas.loading import LoadResult, load
from protoloupe.ui.widgets.controls import sentence

MANAGE_SOURCES: Final = "schema.sources"
_BAR: Final = "schemas"
_QUIET_MS: Final = 250  # an editor saves in several steps
_MAX_WATCHED: Final = 1000  # the rest are looked at when the window gets the focus back


def sources_of(workspace: Workspace) -> SchemaSources:
    """The window's sources, created by the first call, which also starts loading the remembered ones."""
    return workspace.findChild(SchemaSources) or SchemaSources(workspace)


def load_sources(workspace: Workspace, paths: Sequence[Path]) -> None:
    sources_of(workspace).add(paths)


class SchemaSources(QObject):
    """The window's list of schema sources and import roots. It loads them, stores them and watches their files."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._store = Settings("schemas")
        registry = workspace.registry
        self._given = _merged(registry.sources, registry.import_roots)
        self.paths = _merged(registry.sources, self._stored("sources"))
        self.import_roots = _merged(registry.import_roots, self._stored("import_roots"))
        self.loaded = LoadResult(registry)
        self._latest = LatestJobs(workspace.jobs, self)
        self._watcher = QFileSystemWatcher(self)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._check)
        self._watcher.fileChanged.connect(self._on_disk_change)
        self._watcher.directoryChanged.connect(self._on_disk_change)
        if isinstance(application := QGuiApplication.instance(), QGuiApplication):
            application.applicationStateChanged.connect(self._on_state_change)
        if self._store.notice:
            workspace.state_changed.emit()  # the window then shows it
        has_formats = registry.own_formats or (registry.problems and not registry.sources)  # a load checks them
        if has_formats or any(path not in self._given for path in self.paths):
            self.reload(is_asked=False)
        else:
            self._watch(self.loaded.watched_paths())

    @property
    def is_loading(self) -> bool:
        return self._latest.is_running("load")

    def is_remembered(self, path: Path) -> bool:
        return path in self._stored("sources")

    def add(self, paths: Sequence[Path]) -> None:
        added = _merged(paths)
        self._given = [path for path in self._given if path not in added]
        self.arrange(_merged(added, self.paths), self.import_roots)

    def arrange(self, paths: Sequence[Path], import_roots: Sequence[Path]) -> None:
        """Take these in place of the present ones."""
        dropped = {*self.paths, *self.import_roots} - {*paths, *import_roots}
        self.paths, self.import_roots = _merged(paths), _merged(import_roots)
        self._remember(dropped)
        self.reload()

    def reload(self, is_asked: bool = True) -> None:
        paths, roots = self.paths, self.import_roots

        def work() -> tuple[LoadResult, list[Path]]:
            loaded = load(paths, roots)
            return loaded, loaded.watched_paths()

        def end(result: tuple[LoadResult, list[Path]] | ProtoloupeError | None = None) -> None:
            if isinstance(result, ProtoloupeError):
                self._workspace.show_error(result)
            elif result:
                self._adopt(*result, is_asked)
            self.changed.emit()

        self._latest.run("load", "Loading schemas", work, end, end, end, inline=False)
        self.changed.emit()

    def _adopt(self, loaded: LoadResult, watched: list[Path], is_asked: bool) -> None:
        workspace, before, self.loaded = self._workspace, self.loaded, loaded
        self._watch(watched)
        self._remember()
        is_kept = not is_asked and self._is_broken(loaded)
        if not is_kept:
            workspace.set_registry(loaded.registry)
        problems = loaded.registry.problems
        troubles = [str(each) for each in (*loaded.failures.values(), *problems)]
        is_news = (
            is_asked
            or bool(loaded.failures)
            or (before.registry.sources and problems != before.registry.problems)
            or any(Path(each.file).name == FORMAT_FILE_NAME for each in problems)
        )
        if troubles and is_news:
            more = f" (and {counted(len(troubles) - 1, 'more problem')})" if len(troubles) > 1 else ""
            kept = " The schemas stay as they were until it is mended." if is_kept else ""
            buttons = [("Show problems", lambda: workspace.run_action(MANAGE_SOURCES))]
            workspace.show_bar(_BAR, f"{sentence(troubles[0]).rstrip('.')}{more}.{kept}", buttons, is_warning=True)
        elif not troubles:
            workspace.hide_bar(_BAR)
        if not is_kept and (is_asked or before.registry.sources):
            self._announce(loaded)

    def _is_broken(self, loaded: LoadResult) -> bool:
        """Whether a source that is in use fails, or a new problem costs an open document its type."""
        present, new = self._workspace.registry, loaded.registry
        if any(source in loaded.failures for source in _merged(present.sources)):
            return True
        types = (session.state.message_type for session in self._workspace.sessions)
        is_type_lost = any(each and not new.lookup(each.full_name) for each in types)
        return is_type_lost and not {*new.problems} <= {*present.problems}

    def _announce(self, loaded: LoadResult) -> None:
        workspace, registry = self._workspace, loaded.registry
        types = counted(len(registry.user_types()), "message type")
        text = f"Loaded {types} from {counted(len(registry.sources), 'source')}"
        workspace.tell(text)
        if registry.sources and not workspace.tabs.count():
            offers = {"New message…": "file.new", "Browse": "schema.browse"}
            buttons = [(title, partial(workspace.run_action, action)) for title, action in offers.items()]
            workspace.show_bar("schemas loaded", f"{text}.", buttons)

    def _remember(self, dropped: Collection[Path] = ()) -> None:
        """What another running copy has stored meanwhile stays."""
        self._store = Settings("schemas")
        loaded = self.loaded.registry.sources
        for key, present in (("sources", self.paths), ("import_roots", self.import_roots)):
            stored = self._stored(key)
            is_new = (each for each in present if each not in self._given and (key != "sources" or each in loaded))
            kept = {*stored, *is_new} - {*dropped}
            if (ordered := [each for each in _merged(present, stored) if each in kept]) != stored:
                self._store.set(key, [str(each) for each in ordered])

    def _stored(self, key: str) -> list[Path]:
        return [Path(each) for each in self._store.get(key, []) if isinstance(each, str)]

    def _watch(self, paths: Sequence[Path]) -> None:
        if old := [*self._watcher.files(), *self._watcher.directories()]:
            self._watcher.removePaths(old)
        if paths:
            self._watcher.addPaths([*dict.fromkeys(map(str, paths[:_MAX_WATCHED]))])

    def _on_disk_change(self) -> None:
        self._quiet.start()

    def _on_state_change(self, state: Qt.ApplicationState) -> None:
        if state == Qt.ApplicationState.ApplicationActive and self.paths:
            self._quiet.start()

    def _check(self) -> None:
        if self.is_loading:
            self._quiet.start()
            return

        def reload_if(is_stale: bool) -> None:
            if is_stale and not self.is_loading:
                self.reload(is_asked=False)

        self._workspace.jobs.start("Checking schemas", self.loaded.is_stale, reload_if)


def _merged(*lists: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(Path(os.path.abspath(path)) for paths in lists for path in paths))
