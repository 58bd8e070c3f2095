"""Putting a moved element where the other side of a comparison has it, as one ordinary edit."""

from __future__ import annotations

from protoloupe.analysis.diff.apply import copy_across
from protoloupe.analysis.diff.differences import Side
from protoloupe.editing.editor import Editor
from protoloupe.tree.list_nodes import ListNode


def move_across(editor: Editor, target: Side) -> None:
    """The element keeps its own values. The editor must still hold the snapshot that was compared."""
    assert target.move
    path, start, before = target.move
    with editor.transaction("Move element"):
        copy_across(editor, Side(path, position=before), editor.root, target)
        longer = editor.node(path)
        assert isinstance(longer, ListNode)
        editor.delete(longer.elements[start + (before <= start)])
