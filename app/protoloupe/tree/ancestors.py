"""Finding a node's parent row, and the nearest name around it."""

from __future__ import annotations

from typing import Final

from protoloupe.tree.list_nodes import ListNode, OccurrenceList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import printable

_MAX_NAME_SIZE: Final = 200


def row_above(node: Node) -> Node | None:
    """Its parent in the tree. That is its list, though a path such as `1[0]` leads past the list."""
    if node.containing_message and node.parent is node.containing_message and node.place.is_single and not node.field:
        rows = node.containing_message.rows_of(node.number)
        if rows and isinstance(rows[0], OccurrenceList):
            return rows[0]
    return node.parent


def nearest_name(node: Node) -> str:
    """What the node calls itself. Failing that, and unless it is one of a list, what a message around it does."""
    around: Node | None = node
    while around and around.parent:
        name = around.get("name") if isinstance(around, MessageNode) else None
        if isinstance(name, ScalarNode) and name.scalar.name == "string" and name.payload.size:
            return printable(name.payload.read(0, _MAX_NAME_SIZE).decode("utf-8", "replace"))
        if around is node and isinstance(node.parent, ListNode) and node.place.key is None:
            break
        around = around.parent
    return ""
