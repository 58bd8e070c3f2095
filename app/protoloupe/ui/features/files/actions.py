"""The File menu."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtGui import QGuiApplication, QKeySequence

from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.action import Action, always, on_session, selection_is
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files import open, save
from protoloupe.ui.features.files.external_changes import ExternalChangeHandler
from protoloupe.ui.features.files.last_tabs import last_tabs
from protoloupe.ui.features.reading import choose_any_type
from protoloupe.ui.features.schemas import is_schema_source
from protoloupe.ui.widgets.quick_pick import Choice, Chooser

Key = QKeySequence.StandardKey


def _new(workspace: Workspace) -> None:
    raw = Choice("No schema", "fields by number", partial(workspace.new_document, None), "raw none")
    choose_any_type(workspace, "New message of the type", workspace.new_document, first=[raw])


def _open(workspace: Workspace) -> None:
    paths = file_dialogs.choose_files(workspace, "Open")
    if protos := [path for path in paths if path.suffix.lower() == ".proto" and is_schema_source(path)]:
        workspace.schemas_dropped.emit(protos)
    workspace.open_paths([path for path in paths if path not in protos])


def _open_folder(workspace: Workspace) -> None:
    if path := file_dialogs.choose_folder(workspace, "Open Folder"):
        workspace.open_paths([path])


def _open_recent(workspace: Workspace) -> None:
    recent = workspace.recent_files()
    choices = [Choice(path.name, str(path.parent), partial(workspace.open_paths, [path])) for path in recent]
    forget = Choice("Clear this list", "", partial(workspace.settings.set, "recent", []))
    Chooser(workspace.window, "Open a recent file", [*choices, forget])


def _open_sample(workspace: Workspace) -> None:
    samples = open.SAMPLES.items()
    choices = [Choice(name, about, partial(open.open_sample, workspace, name)) for name, about in samples]
    Chooser(workspace.window, "Open a sample", choices)


def _paste_document(workspace: Workspace) -> None:
    pasted = QGuiApplication.clipboard().mimeData()
    if files := [Path(url.toLocalFile()) for url in (pasted.urls() if pasted else ()) if url.isLocalFile()]:
        open.open_dropped(workspace, files)
    else:
        open.open_pasted(workspace, QGuiApplication.clipboard().text())


def _export(workspace: Workspace, session: Session) -> None:
    from protoloupe.ui.features.files.export import ExportDialog

    ExportDialog(workspace, session).open()


def _switch_following(workspace: Workspace, session: Session) -> None:
    if handler := session.findChild(ExternalChangeHandler):
        handler.follow(not session.is_following)


def _has_file(workspace: Workspace) -> bool:
    file = workspace.session.state.file if workspace.session else None
    return bool(file and file.identity)


ACTIONS: Final = (
    Action("file.new", "File", 10, "&New Message…", _new, (Key.New,), always),
    Action("file.open", "File", 10, "&Open…", _open, (Key.Open,), always),
    Action("file.open_folder", "File", 10, "Open Fol&der…", _open_folder, (), always),
    Action(
        "file.recent",
        "File",
        10,
        "Open &Recent…",
        _open_recent,
        ("Ctrl+R",),
        lambda workspace: bool(workspace.settings.get("recent", [])),
    ),
    Action(
        "file.last_tabs",
        "File",
        10,
        "Reopen the Last Run's &Tabs",
        lambda workspace: last_tabs(workspace).reopen(),
        (),
        lambda workspace: bool(last_tabs(workspace).stored),
    ),
    Action("file.sample", "File", 10, "Open Sa&mple…", _open_sample, (), always),
    Action("file.paste", "File", 10, "&Paste as New Document", _paste_document, ("Ctrl+Shift+V",), always),
    Action(
        "file.open_selection",
        "File",
        10,
        "Open Messa&ge as Document",
        on_session(open.open_selection),
        ("Ctrl+Shift+O",),
        selection_is(open.message_to_copy),
        in_context_menu=True,
    ),
    Action("file.save", "File", 20, "&Save", on_session(save.save), (Key.Save,)),
    Action("file.save_as", "File", 20, "Save &As…", on_session(save.save_as), ("Ctrl+Shift+S", Key.SaveAs)),
    Action("file.export", "File", 20, "&Export…", on_session(_export), ("Ctrl+Shift+E",)),
    Action(
        "file.follow",
        "File",
        30,
        "&Follow as It Grows",
        on_session(_switch_following),
        ("Ctrl+Shift+G",),
        _has_file,
        lambda workspace: bool(workspace.session and workspace.session.is_following),
    ),
    Action(
        "file.close",
        "File",
        90,
        "&Close",
        lambda workspace: save.close_tab(workspace, workspace.tabs.currentWidget()),
        ("Ctrl+W", Key.Close),
        lambda workspace: workspace.tabs.count() > 0,
    ),
    Action("file.quit", "File", 90, "&Quit", lambda workspace: workspace.window.close(), ("Ctrl+Q", Key.Quit), always),
)
