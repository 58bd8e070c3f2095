"""The field editor's commands: leaving a message, and loading or saving a field's bytes."""

from __future__ import annotations

from typing import Final

from protoloupe.display import format_size
from protoloupe.document.document import Document
from protoloupe.editing.set_from_text import require_binary_form
from protoloupe.storage.files import open_file
from protoloupe.storage.rope import Rope
from protoloupe.storage.saving import write_file
from protoloupe.tree.list_nodes import FieldList
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.action import Action, on_session, selection_is
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.wire import codec

LOAD_BYTES: Final = "edit.load_bytes"
SAVE_BYTES: Final = "edit.save_bytes"


def _has_payload(node: Node) -> bool:
    is_field = node.parent is not None and not isinstance(node, FieldList | DamageNode)
    return is_field and node.wire_type in (codec.LENGTH_DELIMITED, codec.START_GROUP)


def _can_load(workspace: Workspace) -> bool:
    return bool(workspace.session and _has_payload(workspace.session.selection))


def _can_save(workspace: Workspace) -> bool:
    node = workspace.session.selection if workspace.session else None
    return bool(node and node.is_present and (_has_payload(node) or isinstance(node, DamageNode)))


def _load(workspace: Workspace) -> None:
    session = workspace.session
    assert session
    require_binary_form(session.selection)
    if path := file_dialogs.choose_file(workspace, "Load the value from a file"):
        node = session.selection

        def load(document: Document) -> None:
            document.set_payload(node, Rope.from_chunks(open_file(path).data.chunks("Loading")))  # the file may go

        session.edit("Loading the value", load)


def _save(workspace: Workspace) -> None:
    session = workspace.session
    assert session
    require_binary_form(session.selection)
    if path := file_dialogs.choose_target(workspace, "Save the value to a file", "value.bin"):
        payload = session.selection.payload
        session.jobs.start(
            "Saving the value",
            lambda: write_file(path, payload.chunks("Saving")),
            lambda _: workspace.tell(f"Wrote {format_size(payload.size)} to {path.name}"),
        )


def _go_out(workspace: Workspace, session: Session) -> None:
    from protoloupe.ui.features.inspector.form.outline import enclosing_form

    if outer := enclosing_form(session.selection):
        session.select(outer)


ACTIONS: Final = (
    Action(
        "go.enclosing", "Go", 0, "&Enclosing Message", on_session(_go_out), (), selection_is(lambda node: node.parent)
    ),
    Action(LOAD_BYTES, "Edit", 60, "&Load Value from File…", _load, is_enabled=_can_load, in_context_menu=True),
    Action(SAVE_BYTES, "Edit", 60, "&Save Value to File…", _save, is_enabled=_can_save, in_context_menu=True),
)
