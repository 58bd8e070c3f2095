"""Find tensors in the tree, by the catalogue's `[[tensor]]` tables."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.schema import catalogue
from protoloupe.tree.ancestors import row_above
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.list_nodes import OccurrenceList, PackedNode, RepeatedNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.tree.routes import follow
from protoloupe.wire import codec
from protoloupe.wire.scalars import ScalarType

if TYPE_CHECKING:
    from protoloupe.schema.format_file import TensorFormat

_ROWS_SEARCHED: Final = 64


def format_of(node: Node) -> TensorFormat | None:
    if not isinstance(node, MessageNode) or not node.descriptor:
        return None
    found = catalogue.tensor_format(node.descriptor.full_name)
    return found if found and (not found.requires or follow(node, found.requires)) else None


def list_scalar(node: Node) -> ScalarType | None:
    """The type of the elements, if the node is a list of numbers."""
    scalar = node.scalar if isinstance(node, PackedNode) else None
    if isinstance(node, RepeatedNode):
        scalar = node.field.scalar
    elif isinstance(node, OccurrenceList) and len(node.tags) == 1 and isinstance(first := node.elements[0], ScalarNode):
        scalar = first.scalar
    return scalar if scalar and scalar.is_packable else None


def holds_bytes(node: Node) -> bool:
    if isinstance(node, DamageNode) or not node.occurrence or node.wire_type != codec.LENGTH_DELIMITED:
        return False
    if node.field:
        return node.field.type_name == "bytes"
    return node.containing_message is not None


def is_tensor_data(node: Node) -> bool:
    """Whether the node is, or lies in, a field in which a tensor stores its elements."""
    if node.field and catalogue.holds_weights(node.field.descriptor.full_name):
        return True
    inside = [node]
    while around := inside[-1].parent:
        if described := format_of(around):
            stores = {_field_place(each) for route in described.data for each in follow(around, route)}
            if not stores.isdisjoint(map(_field_place, inside)):
                return True
        inside.append(around)
    return False


def _field_place(node: Node) -> tuple[FieldPath | None, int]:
    """The same for every occurrence of a field, overridden ones too."""
    return node.containing_message.field_path if node.containing_message else None, node.number


def array_at(node: Node) -> Node | None:
    """What to show as an array when this node is chosen.

    That is the tensor that it lies in; else the list of numbers or the bytes that it is; else the one tensor that a
    small message holds, such as a constant's.
    """
    around: Node | None = node
    while around:
        if format_of(around):
            return around
        around = around.parent
    if list_scalar(node) or (holds_bytes(node) and not (isinstance(node, MessageNode) and node.descriptor)):
        return node
    if (above := row_above(node)) and list_scalar(above):
        return above
    return _only_tensor_in(node)


def _only_tensor_in(node: Node) -> Node | None:
    found, pending, budget = [], deque([node]), _ROWS_SEARCHED
    while pending:
        progress.report("Looking for a tensor")
        inner = pending.popleft()
        if format_of(inner):
            found.append(inner)
        elif inner.may_have_children and (not inner.field or inner.field.message_type):
            rows = inner.rows()
            if (budget := budget - len(rows)) < 0:
                return None
            pending += rows
    return found[0] if len(found) == 1 else None
