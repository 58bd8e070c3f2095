"""Table edits: set a cell from its text, or delete rows. The table must be of the editor's present snapshot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from protoloupe import progress
from protoloupe.analysis.table.cells import Column, split_list
from protoloupe.analysis.table.table import Table
from protoloupe.editing.commands import Delete
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.tree.field_path import (
    APPEND,
    WHOLE_LIST,
)
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.summary import counted


def set_cell(editor: Editor, table: Table, index: int, column: Column, text: str) -> None:
    """An empty text removes a number or a list."""
    node = table.cell_node(index, column)
    if isinstance(node, ScalarNode):
        if node.scalar.is_packable and not text.strip():
            editor.delete(node)
        else:
            editor.set(node, _as_typed(node, text))
        return
    sample = None
    if isinstance(node, ListNode) and not isinstance(node, MapNode):
        sample = node.elements[0] if node.counted else node.new_element()
    if not isinstance(node, ListNode) or not isinstance(sample, ScalarNode):
        raise EditError(f"{node.path} is not a value or a list of values in this row: edit it in the tree")
    texts = [_as_typed(sample, each) for each in split_list(text, is_text=not sample.scalar.is_packable)]
    paths = [element.path for element in node.elements]
    with editor.transaction(f"Set {node.label}"):
        for at, each in enumerate(texts):
            editor.set(paths[at] if at < len(paths) else str(node.field_path.without_last(WHOLE_LIST) / APPEND), each)
        for path in reversed(paths[len(texts) :]):
            editor.delete(path)


def delete_rows(editor: Editor, table: Table, indexes: Sequence[int]) -> None:
    rows = sorted(set(indexes), reverse=True)

    def deletions() -> Iterator[tuple[Node, Delete]]:
        for done, index in enumerate(rows):
            progress.report("Deleting", done, len(rows))
            yield table.elements[index], Delete()

    editor.run_together(deletions(), f"Delete {counted(len(rows), 'row')}")


def _as_typed(node: Node, text: str) -> str:
    """In the form that `Editor.set` takes, which for bytes is hex."""
    is_bytes = isinstance(node, ScalarNode) and node.scalar.name == "bytes"
    return text.encode("utf-8", "replace").hex() if is_bytes and not text.startswith("0x") else text
