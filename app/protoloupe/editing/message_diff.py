"""Apply to a message just the differences between two other encodings: of what it held, and of what it should.

What neither encoding can express, such as an unknown field or the bits of a NaN, is therefore left alone.
"""

from __future__ import annotations

from collections.abc import Sequence

from protoloupe.editing import operations
from protoloupe.editing.patches import Patch
from protoloupe.index.buffer import Buffer
from protoloupe.index.regions import Region
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, Place

_Triple = tuple[Node, Node, Node]  # in the document, before, after


def reconcile(message: MessageNode, before: bytes, after: bytes) -> list[Patch]:
    patches: list[Patch] = []
    pending: list[_Triple] = [(message, _loose(message, before), _loose(message, after))]
    while pending:
        real, old, new = pending.pop()
        if not new.span:
            patches += operations.delete(real) if old.span else []
        elif isinstance(real, MapNode) and isinstance(old, MapNode) and isinstance(new, MapNode):
            keys = old.positions | new.positions
            pending += [(real.lookup(key), old.lookup(key), new.lookup(key)) for key in reversed(keys)]
        elif isinstance(real, ListNode) and isinstance(old, ListNode) and isinstance(new, ListNode):
            pending += _align(real, old, new, patches)
        elif old.span and old.payload.equals(new.payload) and old.wire_type == new.wire_type:
            continue
        elif isinstance(real, MessageNode) and isinstance(old, MessageNode) and isinstance(new, MessageNode):
            if real.is_present:
                pending += reversed(_fields(real, old, new))
            else:
                patches += operations.write(real, new.payload)
        elif real.occurrence and real.wire_type != new.wire_type:
            replacement = operations.enveloped(real.number, new.wire_type, new.payload)
            patches.append(Patch(real.occurrence.outer, real.occurrence.start, real.occurrence.end, replacement))
        else:
            patches += operations.write(real, new.payload)
    return patches


def _loose(like: MessageNode, data: bytes) -> MessageNode:
    node = MessageNode(Place(like.snapshot), (), (Region(Buffer(Rope(data)), 0, len(data)),), like.descriptor)
    node.own_number_path = like.own_number_path
    return node


def _fields(real: MessageNode, old: MessageNode, new: MessageNode) -> list[_Triple]:
    triples: list[_Triple] = []
    for number in sorted(old.tags_by_number | new.tags_by_number):
        if field := real.declared(number):
            triples.append((real.child(field), old.child(field), new.child(field)))
        else:
            triples.append((OccurrenceList(real, number), OccurrenceList(old, number), OccurrenceList(new, number)))
    return triples


def _align(real: ListNode, old: ListNode, new: ListNode, patches: list[Patch]) -> list[_Triple]:
    """Add patches for the elements that come and go, and give back those that change."""
    if len(real.counted) != len(old.counted):
        old = real
    changed: list[_Triple] = []
    from difflib import SequenceMatcher  # not at every start

    matcher = SequenceMatcher(None, _encodings(old), _encodings(new))
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "equal":
            continue
        paired = min(old_end - old_start, new_end - new_start)
        for offset in range(paired):
            at = old_start + offset
            changed.append((real.elements[at], old.elements[at], new.elements[new_start + offset]))
        for gone in real.elements[old_start + paired : old_end]:
            patches += operations.delete(gone)
        added = new.elements[new_start + paired : new_end]
        if isinstance(real, OccurrenceList):
            patches += [
                patch for each in added for patch in operations.insert(real, old_end, [each.payload], each.wire_type)
            ]
        else:
            patches += operations.insert(real, old_end, [each.payload for each in added])
    return changed


def _encodings(items: ListNode) -> Sequence[tuple[int, bytes]]:
    return [(element.wire_type, element.payload.read()) for element in items.elements]
