"""From a byte to its node, and from a node to its rows in the tree."""

from protoloupe.index.buffer import Buffer
from protoloupe.index.regions import Region
from protoloupe.tree.list_nodes import FieldList
from protoloupe.tree.nodes import DamageNode, Node


def node_at(top: Node, offset: int, wire_order: bool = False) -> Node:
    """The deepest node under `top` that holds this byte of the buffer in which the children of `top` lie."""
    node, buffer = top, child_buffer(top)
    while child_buffer(node).key == buffer.key and (position := node.row_at(offset, wire_order)) is not None:
        node = node.rows(wire_order)[position]
    return node


def child_buffer(node: Node) -> Buffer:
    region = node.content or node.span
    return region.buffer if region else node.snapshot.buffer


def buffer_owner(node: Node) -> Node:
    """The outermost node whose children lie in the same buffer as this node: the root, or one that was unpacked."""
    present = nearest_present(node)
    key = present.span.buffer.key if present.span else ()
    owner = present
    while owner.parent and child_buffer(owner.parent).key == key:
        owner = owner.parent
    return owner


def nearest_present(node: Node) -> Node:
    while node.parent and node.span is None:
        node = node.parent
    return node


def trail(target: Node, wire_order: bool = False) -> list[int]:
    """Row positions from the root down to the row that shows the target's bytes, however its path was spelled.

    It stops early where the tree goes no deeper: above an absent field, or at a field that it reads in another way.
    """
    target = nearest_present(target)
    span = target.span
    if span is None or target.parent is None:
        return []
    anchors = _anchors(target, span)
    positions: list[int] = []
    node: Node = target.snapshot.root
    while (offset := anchors.get(child_buffer(node).key)) is not None:
        position = _damage_row(node, target, wire_order)
        if position is None and (position := node.row_at(offset, wire_order)) is None:
            break
        positions.append(position)
        node = node.rows(wire_order)[position]
        if _shows(node, target):
            break
    return positions


def _anchors(target: Node, span: Region) -> dict[tuple[int, ...], int]:
    """For the target's buffer and each one around it, an offset that leads to the target."""
    anchors = {span.buffer.key: span.start}
    if isinstance(target, DamageNode) and not span.size:
        anchors[span.buffer.key] = max(span.start - 1, 0)
    key = span.buffer.key
    while key:
        key, start = key[:-1], key[-1]
        anchors[key] = start
    return anchors


def _damage_row(node: Node, target: Node, wire_order: bool) -> int | None:
    """Damage may have no bytes, so no offset leads to it."""
    if isinstance(target, DamageNode) and target.parent and _shows(node, target.parent):
        for at, each in enumerate(node.damage):
            if (each.start, each.region.depth) == (target.start, target.region.depth):
                return len(node.rows(wire_order)) - len(node.damage) + at
    return None


def _shows(node: Node, target: Node) -> bool:
    here, there = node.span, target.span
    if not here or not there or here.buffer.key != there.buffer.key:
        return False
    if isinstance(node, FieldList) or isinstance(target, FieldList):
        return isinstance(node, FieldList) and isinstance(target, FieldList) and here.start == there.start
    return (here.start, here.end) == (there.start, there.end)
