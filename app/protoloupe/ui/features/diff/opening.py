"""Opens a comparison. Both files become ordinary documents with tabs, so either can be edited and saved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from protoloupe.analysis.diff import read_alike
from protoloupe.document.document import Document, Options
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.diff.sides import ComparedVersion
from protoloupe.ui.features.diff.view import DiffView


def compare_with_saved(workspace: Workspace, session: Session) -> None:
    view = DiffView(workspace, ComparedVersion(session, is_saved=True), ComparedVersion(session))
    workspace.open_tab(view, f"Changes to {session.state.name}")


def compare_files(workspace: Workspace, old: Session | Path, new: Path, given: Options | None = None) -> None:
    if isinstance(old, Path):
        _with_session(
            workspace, old, given or workspace.options, lambda made: compare_files(workspace, made, new, given)
        )
        return
    model, layers = old.state.message_type, given.layers if given else None
    options = replace(old.state.options, layers=layers, type_name=model.full_name if model else None)
    _with_session(workspace, new, options, lambda session: _compare_sessions(workspace, old, session))


def _with_session(workspace: Workspace, path: Path, options: Options, then: Callable[[Session], object]) -> None:
    for session in workspace.sessions:
        if session.state.file and session.state.file.path.resolve() == path.resolve():
            then(session)
            return
    workspace.jobs.start(
        f"Opening {path.name}",
        lambda: Document.open(path, options),
        lambda document: then(workspace.open_document(document)),
    )


def _compare_sessions(workspace: Workspace, old: Session, new: Session) -> None:
    def show(_: object) -> None:
        if old in workspace.sessions:
            remarks = (" (old)", " (new)") if old.state.name == new.state.name else ("", "")
            view = DiffView(workspace, ComparedVersion(old, remark=remarks[0]), ComparedVersion(new, remark=remarks[1]))
            workspace.open_tab(view, f"{old.state.name} ↔ {new.state.name}")

    if old is new:
        compare_with_saved(workspace, old)
    elif old in workspace.sessions:
        follower = new if old.state.message_type else old
        follower.edit("Reading both as one type", lambda _: read_alike(old.document, new.document), show)
