"""Which fields refer to an element of a list, and which are referred to, by the catalogue's `[[reference]]` tables.

Nothing here reads values, so a row may ask while it is drawn. `analysis/links` does the looking up.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from protoloupe.schema import catalogue
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import FieldStatus, Node

if TYPE_CHECKING:
    from protoloupe.schema.format_file import Reference


def field_name(node: Node) -> str:
    """The full name of the declared field that a node is, or is an element of; else nothing."""
    is_declared = node.field and node.field.descriptor and node.status is FieldStatus.EFFECTIVE
    return node.field.descriptor.full_name if node.field and is_declared and not node.place.is_reread else ""


@catalogue.cached_by_name
def references_from(full_name: str) -> tuple[Reference, ...]:
    """Those that a field holds. There are several where its values take turns, as keys and values may."""
    return tuple(each for each in catalogue.references(full_name) if full_name in each.fields)


def references_to(element: Node) -> list[tuple[Reference, MessageNode]]:
    """Those that may name this element of a list, each with the message within which they do."""
    if not isinstance(items := element.parent, ListNode) or not (name := field_name(element)):
        return []
    found = [(each, scope_of(element, each)) for each in catalogue.references(name)]
    return [
        (each, scope)
        for each, scope in found
        if scope and items.field_path == scope.field_path / FieldPath.parse(each.to)
    ]


def scope_of(node: Node, reference: Reference) -> MessageNode | None:
    """The nearest message around a node that is of the type within which the reference holds."""
    around = node.containing_message
    while around and not (around.descriptor and around.descriptor.full_name == reference.within):
        around = around.containing_message
    return around


def may_link(node: Node) -> bool:
    """Whether a value, or a list of values, is of a field that may refer to something."""
    if not node.field or not node.field.scalar or not (name := field_name(node)):
        return False
    return bool(references_from(name)) or may_name_value(node)


def may_name_value(node: Node) -> bool:
    """Whether it is text in a list of a model, where names of values are. Only the model's graph can tell for sure."""
    root = node.snapshot.root
    if not node.field or node.field.kind != "string" or not node.is_present or not isinstance(root, MessageNode):
        return False
    around: Node | None = node
    while around and not isinstance(around, ListNode):
        around = around.parent
    return bool(around and root.descriptor and catalogue.model_format(root.descriptor.full_name))
