"""Finds the byte ranges to highlight. The cost depends on the visible range, never on the size of a message."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from protoloupe import progress
from protoloupe.index.occurrence_table import position_at
from protoloupe.index.regions import Occurrence
from protoloupe.tree.list_nodes import FieldList, ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.navigation import child_buffer
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.wire import codec

Span = tuple[int, int]

_MAX_CHECKED_RUN: Final = 64 << 10  # a longer packed run is not indexed just for scrolling over it


class FieldPart(NamedTuple):
    """The byte range of a field's tag, length or payload."""

    role: Literal["tag", "length", "payload"]
    start: int
    end: int


@dataclass
class Marks:
    """The byte ranges that the hex view highlights for the selected field."""

    parts: list[FieldPart] = field(default_factory=list)  # of the selected field
    stripes: list[Span] = field(default_factory=list)  # every second one of its neighbours
    separators: list[Span] = field(default_factory=list)  # between the records of a source


def parts_of(occurrence: Occurrence) -> list[FieldPart]:
    """Split a field into tag, length and payload. A frame's header and checksum count as its length."""
    start = occurrence.start + (occurrence.framing.separator_size if occurrence.framing else 0)
    length_start = max(occurrence.length_start, start)
    parts = [
        FieldPart("tag", start, length_start),
        FieldPart("length", length_start, occurrence.payload_start),
        FieldPart("payload", occurrence.payload_start, occurrence.payload_end),
        FieldPart("length" if occurrence.framing else "tag", occurrence.payload_end, occurrence.end),
    ]
    return [part for part in parts if part.start < part.end]


def marks_in(node: Node, key: tuple[int, ...], start: int, end: int) -> Marks:
    """The highlights for a selected node, within a range of the buffer with this key."""
    marks = Marks()
    if (span := node.span) and span.buffer.key == key:
        marks.parts = [part for _, each in _within(_own_occurrences(node), start, end) for part in parts_of(each)]
    root = node.snapshot.root
    if not key and isinstance(root, StreamNode) and root.framing.separator_size:
        marks.separators = [(each.start, each.payload_start) for _, each in _within(root.items, start, end)]
    level = node if not marks.parts and node.content else node.parent
    marks.stripes = _stripes(level, node, key, start, end)
    return marks


def _stripes(level: Node | None, node: Node, key: tuple[int, ...], start: int, end: int) -> list[Span]:
    """Every other occurrence of each level around the node, from this one outwards."""
    stripes: list[Span] = []
    inner: Span = (0, 0)
    while level and child_buffer(level).key == key and not inner[0] <= start < end <= inner[1]:
        if (occurrences := _occurrences_in(level, node)) and (covered := level.content or level.span):
            stripes += [
                (each.start, each.end)
                for position, each in _within(occurrences, start, end)
                if position % 2 and not (each.start < inner[1] and inner[0] < each.end)
            ]
            inner = covered.start, covered.end
        level = level.parent
    return stripes


def damage_in(owner: Node, start: int, end: int) -> list[Span]:
    """The damaged ranges at any depth, within a range of the buffer that holds the children of `owner`."""
    key, found, pending = child_buffer(owner).key, [], [owner]
    while pending:
        progress.report("Reading")
        node = pending.pop()
        if isinstance(node, DamageNode):
            found.append((node.start, node.end))
        elif isinstance(node, MessageNode | ListNode) and child_buffer(node).key == key:
            pending += node.damage
            if isinstance(node, StreamNode):
                pending += [node.rows()[position] for position, _ in _within(node.items, start, end)]
            elif isinstance(node, MessageNode):
                visible = _within(node.every_occurrence, start, end)
                pending += [node.node_for(each) for _, each in visible if _may_hold_damage(node, each)]
    return found


def _may_hold_damage(containing_message: MessageNode, occurrence: Occurrence) -> bool:
    if occurrence.wire_type not in (codec.LENGTH_DELIMITED, codec.START_GROUP):
        return False
    declared = containing_message.declared(occurrence.number)
    is_run = declared and occurrence.tag == declared.packed_tag
    return not is_run or occurrence.content.size <= _MAX_CHECKED_RUN


def _own_occurrences(node: Node) -> Sequence[Occurrence]:
    if isinstance(node, FieldList):
        return node.occurrences
    if isinstance(node, MessageNode) and len(node.parts) > 1 and not node.entry:
        return node.parts
    return [node.row_occurrence] if node.row_occurrence else []


def _occurrences_in(level: Node, selected: Node) -> Sequence[Occurrence]:
    if isinstance(level, MessageNode):
        return level.every_occurrence
    is_in_run = level is selected.parent and bool(selected.occurrence and selected.occurrence.is_packed_element)
    return level.items if isinstance(level, ListNode) and (is_in_run or not isinstance(level, FieldList)) else ()


def _within(occurrences: Sequence[Occurrence], start: int, end: int) -> Iterator[tuple[int, Occurrence]]:
    for position in range(max(position_at(occurrences, start), 0), len(occurrences)):
        occurrence = occurrences[position]
        if occurrence.start >= end:
            return
        if occurrence.end > start:
            yield position, occurrence
