"""Table edits: set a cell from its text, or delete rows. The table must be of the editor's present snapshot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from protoloupe import progress
from protoloupe.analysis.table.cells import Column, split_list
from protoloupe.analysis.table.table import Table
from protoloupe.display import counted
from protoloupe.editing.bulk_edits import edits
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.tree.field_path import (
    APPEND,
    WHOLE_LIST,
    WILDCARD,
    FieldPath,
    ReadAs,
)
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.meanings.meaning import likely_scalar, shown_meaning
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import format_value, parse_value
from protoloupe.tree.summary import TIMESTAMP


def set_cell(editor: Editor, table: Table, index: int, column: Column, text: str) -> None:
    """An empty text removes a number or a list."""
    _refuse_fact(column)
    node = table.cell_node(index, column)
    if isinstance(node, ScalarNode) or _is_time(node):
        if not text.strip() and not _is_text(node):
            editor.delete(node)
        else:
            editor.set(str(node.field_path / reading) if (reading := _reading(node)) else node, _as_typed(node, text))
        return
    sample = None
    if isinstance(node, ListNode) and not isinstance(node, MapNode):
        sample = node.elements[0] if node.counted else node.new_element()
    if not isinstance(node, ListNode) or not isinstance(sample, ScalarNode):
        raise EditError(f"{node.path} is not a value or a list of values in this row: edit it in the tree")
    texts = [_as_typed(sample, each) for each in split_list(text, is_text=not sample.scalar.is_packable)]
    paths = [str(element.field_path / _reading(element)) for element in node.elements]
    with editor.transaction(f"Set {node.label}"):
        for at, each in enumerate(texts):
            editor.set(paths[at] if at < len(paths) else str(node.field_path.without_last(WHOLE_LIST) / APPEND), each)
        for path in reversed(paths[len(texts) :]):
            editor.delete(path)


def set_cells(editor: Editor, table: Table, texts: Sequence[tuple[int, Column, str]]) -> None:
    """Set each row's column to its text, as one undo step. If one does not fit, none is set."""
    path = table.node.path
    with editor.transaction(f"Paste {counted(len(texts), 'cell')}"):
        for done, (index, column, text) in enumerate(texts):
            progress.report("Editing", done, len(texts))
            try:
                set_cell(editor, Table(editor.node(path)), index, column, text)
            except EditError as error:
                raise EditError(
                    f"no cell was changed, because of {column.path or 'the value'} in row {index}: {error}"
                ) from error


def set_column(editor: Editor, table: Table, indexes: Iterable[int], column: Column, text: str) -> None:
    """Set one column in these rows, as one change. The first row shows what the column holds.

    As in `set_cell`, an empty text removes a number or a list.
    """
    _refuse_fact(column)
    choice = edits.choice_of(table.node, indexes, column.field_path)
    if not choice.size:
        return
    node, label = table.cell_node(int(choice.mask.argmax()), column), f"Set {counted(choice.size, 'row')}"
    sample = node.new_element() if isinstance(node, ListNode) and not isinstance(node, MapNode) else node
    if not isinstance(sample, ScalarNode) and not _is_time(node):
        raise EditError(f"{node.path} is not a value or a list of values in this row: edit it in the tree")
    if not text.strip() and not _is_text(node):
        edits.delete_each(editor, choice, label)
    elif sample is node or (not _is_text(sample) and node.field):
        edits.set_each(editor, choice._replace(rest=choice.rest / _reading(node)), _as_typed(node, text), label)
    else:
        stem = column.field_path.without_last(WHOLE_LIST)
        texts = [_as_typed(sample, each) for each in split_list(text, _is_text(sample))]
        with editor.transaction(label):
            edits.delete_each(editor, choice._replace(rest=stem / WILDCARD))
            for each in texts:
                edits.set_each(editor, choice._replace(rest=stem / APPEND), each)


def delete_rows(editor: Editor, table: Table, indexes: Iterable[int]) -> None:
    choice = edits.choice_of(table.node, indexes)
    edits.delete_each(editor, choice, f"Delete {counted(choice.size, 'row')}")


def _refuse_fact(column: Column) -> None:
    if column.fact:
        raise EditError(f"{column.fact} is no part of the message, so it cannot be edited")


def _reading(node: Node) -> FieldPath:
    """The step that reads a number with no schema as its cell shows it: as a float, say. Empty for any other."""
    scalar = likely_scalar(node) if isinstance(node, ScalarNode) else None
    return FieldPath((ReadAs(scalar.name),) if scalar and scalar is not node.scalar else ())


def _is_time(node: Node) -> bool:
    return not isinstance(node, ListNode) and bool(node.descriptor and node.descriptor.full_name == TIMESTAMP)


def _is_text(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.scalar.is_packable


def _as_typed(node: Node, text: str) -> str:
    """In the form that `Editor.set` takes, which for bytes is hex, and for a time in a number is that number."""
    meaning = shown_meaning(node, {}) if isinstance(node, ScalarNode) and node.scalar.is_packable else None
    if meaning and (node.is_present or meaning.is_stated):
        try:
            parse_value(text, meaning.scalar)
        except EditError:
            return format_value(meaning.kind.parse(text, meaning.scalar), meaning.scalar)
    is_bytes = isinstance(node, ScalarNode) and node.scalar.name == "bytes"
    return text.encode("utf-8", "replace").hex() if is_bytes and not text.startswith("0x") else text
