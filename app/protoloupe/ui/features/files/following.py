"""Following a file that another program appends to, as `tail -f` does."""

from __future__ import annotations

from functools import partial
from typing import Final

from protoloupe.document.document import Document
from protoloupe.document.external_appends import Growth, take_growth
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets.controls import sentence

_BAR: Final = "following"
_NEWS: Final = {
    Growth.TRUNCATED: "was cut short",
    Growth.ROTATED: "was replaced by a new file",
    Growth.REWRITTEN: "was rewritten",
}


class Follower:
    """Takes a file's new records into its document, and keeps the selection on the last unless the user moved it."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace, self._session = workspace, session
        self._has_failed = False
        self._end: FieldPath | None = None  # of the last record, once the first look has gone there

    def catch_up(self) -> None:
        def work(document: Document) -> tuple[Growth, Node]:
            return take_growth(document), _last_record(document.root)

        selection = self._session.selection
        was_at_end = self._end is None or selection.field_path.starts_with(self._end)
        self._session.edit("Following the file", work, partial(self._show, was_at_end), self._fail)

    def _show(self, was_at_end: bool, found: tuple[Growth, Node]) -> None:
        (growth, last), session = found, self._session
        if growth in _NEWS or (was_at_end and last.field_path != self._end):
            session.select(last)
        self._end = last.field_path
        if growth in _NEWS:
            text = f"{printable(session.state.name)} {_NEWS[growth]}, so this is what it holds now."
            self._workspace.show_bar(_BAR, text, session=session)
        elif self._has_failed:
            self._workspace.hide_bar(_BAR, session)
        self._has_failed = False

    def _fail(self, error: ProtoloupeError) -> None:
        self._has_failed = True
        text = sentence(f"{error}. It is tried again when the file changes.")
        self._workspace.show_bar(_BAR, text, session=self._session, is_warning=True)


def _last_record(root: Node) -> Node:
    """Of a stream; or of a message, the last element of the field that its bytes end with."""
    position = root.row_at(root.snapshot.buffer.data.size - root.snapshot.stack.margins[1] - 1)
    last = root if position is None else root.rows()[position]
    return last.rows()[-1] if last is not root and isinstance(last, ListNode) and last.rows() else last
