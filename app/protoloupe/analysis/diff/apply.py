"""Making one side of a difference say what the other says, as one ordinary edit."""

from __future__ import annotations

from protoloupe.analysis.diff.differences import Side
from protoloupe.editing.commands import CopyList, CopyValue, Insert
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.storage.rope import EMPTY
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import FieldList
from protoloupe.tree.nodes import DamageNode, Node


def copy_across(editor: Editor, target: Side, source_root: Node, source: Side) -> None:
    """The editor must still hold the snapshot that was compared."""
    with editor.transaction("Copy across"):
        if source.text is None:
            editor.delete(target.path)
            return
        value, node = paths.resolve(source_root, source.path), editor.node(target.path, creating=True)
        if isinstance(value, DamageNode) or isinstance(node, DamageNode):
            raise EditError("damaged bytes cannot be copied across, only removed")
        if target.position is not None:
            editor.run(target.path, Insert(target.position, value.payload, value.wire_type))
        elif isinstance(node, FieldList) and isinstance(value, FieldList):
            ranges = [(body, span) for body in value.containing_message.bodies for span in body.ranges(value.tags)]
            editor.run(
                target.path, CopyList(sum((body.region.buffer.data.slice(*span) for body, span in ranges), EMPTY))
            )
        else:
            editor.run(target.path, CopyValue(value.payload, value.wire_type))
