"""The picker of a file's other parts: an archive's members, or a database's columns. Each opens in a tab of its own."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from protoloupe.document.document import Document
from protoloupe.document.parts import list_parts, options_for_part
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets.quick_pick import Choice, Chooser


def choose_part(workspace: Workspace, session: Session) -> None:
    def work(document: Document) -> list[Choice]:
        return [
            Choice(part.name, part.detail, partial(open_part, workspace, session, part.layers), part.detail)
            for part in list_parts(document)
        ]

    session.edit("Listing members", work, partial(Chooser, workspace.window, "Open in another tab"))
    session.hold_input()


def open_part(workspace: Workspace, session: Session, layers: Sequence[str]) -> None:
    def work(document: Document) -> Document:
        options = options_for_part(document, layers)
        if document.file and document.file.identity:
            return Document.open(document.file.path, options)
        return Document(document.stored, options, document.name)

    for other in workspace.sessions:
        is_same_file = other is session or _path_of(other) == _path_of(session) is not None
        if is_same_file and other.snapshot.stack.lasting_layers[: len(layers)] == tuple(layers):
            workspace.activate(other)
            return
    session.edit("Opening", work, workspace.open_document)
    session.hold_input()


def _path_of(session: Session) -> object:
    return session.state.file.path if session.state.file else None
