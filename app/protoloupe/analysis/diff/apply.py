"""Apply a difference: edit one side so that it matches the other."""

from __future__ import annotations

from protoloupe.analysis.diff.differences import Side
from protoloupe.editing.commands import CopyList, CopyValue, Insert
from protoloupe.editing.editor import Editor
from protoloupe.editing.set_from_text import value_text
from protoloupe.errors import EditError
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import EMPTY
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import FieldList, ListNode
from protoloupe.tree.nodes import DamageNode, Node


def copy_across(editor: Editor, target: Side, source_root: Node, source: Side) -> None:
    """Apply any difference to the target, as one undo step. The editor must still hold the snapshot that was compared.

    A moved element is only moved: a change to its values is a difference of its own.
    """
    with editor.transaction("Move element" if target.move else "Copy across"):
        if target.move:
            path, start, before = target.move
            _copy(editor, editor.node(str(target.path)), Side(path, position=before))
            longer = editor.node(str(path))
            assert isinstance(longer, ListNode)
            editor.delete(longer.elements[start + 1 if before <= start else start])
        elif source.text is None:
            editor.delete(str(target.path))
        else:
            _copy(editor, paths.resolve(source_root, source.path), target)


def _copy(editor: Editor, value: Node, target: Side) -> None:
    path, own = str(target.path), value.snapshot.decoding.message_type
    if has_own_names(own) and own is not editor.snapshot.decoding.message_type:  # its numbers mean other names here
        if target.position is not None or (
            isinstance(value, ListNode) and not (value.field and value.field.is_packable)
        ):
            raise EditError("with no schema, an element cannot be copied across: copy its text in the Text view")
        editor.set(path, "".join(value_text(value)))
        return
    node = editor.node(path, creating=True)
    if isinstance(value, DamageNode) or isinstance(node, DamageNode):
        raise EditError("damaged bytes cannot be copied across, only removed")
    if target.position is not None:
        editor.run(path, Insert(target.position, value.payload, value.wire_type))
    elif isinstance(node, FieldList) and isinstance(value, FieldList):
        tables = value.containing_message.tables
        fields = [table.region.buffer.data.slice(*span) for table in tables for span in table.ranges(value.tags)]
        editor.run(path, CopyList(sum(fields, EMPTY)))
    else:
        editor.run(path, CopyValue(value.payload, value.wire_type))
