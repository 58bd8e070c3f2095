"""The Text view's entry, and what other features ask of this one. The rest is imported on first use."""

from __future__ import annotations

from typing import Final

from protoloupe.display import format_size
from protoloupe.editing.source_text import has_source_text
from protoloupe.errors import LimitError
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View, ViewWidget
from protoloupe.ui.core.workspace import Workspace

MAX_TEXT_SIZE: Final = 10_000_000
MAX_MESSAGE_SIZE: Final = 5_000_000


def message_to_show(node: Node) -> MessageNode:
    """The whole of a text file, or else the nearest message. Raises LimitError where that cannot be shown."""
    snapshot, found = node.snapshot, node
    if has_source_text(snapshot):
        found, size, limit = snapshot.root, len(snapshot.stack.text or ()), MAX_TEXT_SIZE
    else:
        while found.parent and not isinstance(found, MessageNode):
            found = found.parent
        if isinstance(found, StreamNode) and found.row_at(found.content.start if found.content else 0) is not None:
            found = found.rows()[0]
        size, limit = found.size, MAX_MESSAGE_SIZE
    if not isinstance(found, MessageNode):
        raise LimitError("Select a record to see it as text.")
    if size > limit:
        what, way = ("a text", "Use the tree") if has_source_text(snapshot) else ("a message", "Select a part of it")
        raise LimitError(f"Text shows {what} of up to {limit // 10**6} MB, and this is {format_size(size)}. {way}.")
    return found


def edit_in_dialog(workspace: Workspace, session: Session, message: MessageNode) -> None:
    from protoloupe.ui.features.text.dialog import TextDialog

    TextDialog(session, message, workspace.window).open()


def source_comments(node: Node) -> list[str]:
    """The comments that a text format file has above and beside a field."""
    if not has_source_text(node.snapshot):
        return []
    from protoloupe.ui.features.text.content import comments_of

    return comments_of(node)


def _why_not(session: Session, node: Node) -> str:
    if session.state.detection.unread_notation:
        return "Choose a type for this text to edit it."
    try:
        message_to_show(node)
    except LimitError as error:
        return str(error)
    return ""


def _make(workspace: Workspace, session: Session) -> ViewWidget:
    from protoloupe.ui.features.text.pane import TextPane

    return TextPane(session)


TEXT: Final = View("text", "Text", "View as Te&xt", "text", "Ctrl+8", _make, _why_not)
