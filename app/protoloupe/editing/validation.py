"""Validation: read every field, and say what Google's runtime would refuse.

The kernel walks the bytes, and only suspect fields become nodes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe import progress
from protoloupe.containers.facts import HasFacts
from protoloupe.containers.protocols import Frame, Problem
from protoloupe.containers.registry import traits_of
from protoloupe.detection.likely_cause import likely_cause
from protoloupe.detection.verdict import Recognition
from protoloupe.editing import operations
from protoloupe.editing.patches import Patch
from protoloupe.editing.set_from_text import is_utf8
from protoloupe.index.kernel_walk import WalkAction, WalkTable
from protoloupe.index.regions import Layered, Occurrence
from protoloupe.index.scanners import RECORD_TAG, WINDOW
from protoloupe.schema.fields import layout_of
from protoloupe.storage.rope import Rope
from protoloupe.tree.field_path import FieldPath, Index
from protoloupe.tree.list_nodes import PackedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, NoteCause, ScalarNode
from protoloupe.tree.record_facts import label_of
from protoloupe.tree.snapshot import Snapshot
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec, kernel

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_NOTES_OF_A_KIND: Final = 10
_MAX_REQUIRED_BITS: Final = 62  # the kernel keeps the required fields that it has seen in one signed 64-bit word
_PACKED_CHECKS: Final = {
    codec.VARINT: kernel.CHECK_VARINTS,
    codec.FIXED32: kernel.CHECK_FIXED32,
    codec.FIXED64: kernel.CHECK_FIXED64,
}
_STREAM_STATE: Final = kernel.FIRST_STATE


class Finding(NamedTuple):
    """A problem, with the patches that would repair it."""

    problem: Problem
    cure: tuple[Patch, ...] = ()
    remedy: str = ""  # what the cure does, in the past tense


class NotRecognised(Problem):
    """The one problem of data that is not taken for protobuf. It fails `check` where the bytes do not parse."""


def kind_of(problem: Problem) -> str:
    return "not recognised" if isinstance(problem, NotRecognised) else "damage" if problem.is_damage else "note"


def find_problems(snapshot: Snapshot) -> Iterator[Problem]:
    """Those of the containers, then those of the message in the order of its bytes."""
    if snapshot.decoding.verdict.is_recognised:
        return (finding.problem for finding in examine(snapshot))
    return _not_recognised(snapshot)


def _not_recognised(snapshot: Snapshot) -> Iterator[Problem]:
    yield from snapshot.stack.problems
    verdict = snapshot.decoding.verdict
    first = next((each.problem for each in Checker(snapshot.root).findings() if each.problem.is_damage), None)
    if first and verdict.recognition is Recognition.UNRECOGNISED:
        yield NotRecognised(f"{verdict.cause} ({first.message})", first.offset, first.path)
    else:
        yield NotRecognised(verdict.cause, is_damage=first is not None)


def examine(snapshot: Snapshot, checker: type[Checker] | None = None) -> Iterator[Finding]:
    yield from map(Finding, snapshot.stack.problems)
    root = snapshot.root
    if isinstance(root, MessageNode) and root.size > codec.RUNTIME_MAX_SIZE:
        yield Finding(Problem("the message is larger than 2 GiB, which most runtimes refuse", is_damage=False))
    is_first = True
    for finding in (checker or Checker)(root).findings():
        if is_first and finding.problem.is_damage:
            is_first = False
            finding = finding._replace(problem=_with_likely_cause(finding.problem, snapshot))
        yield finding._replace(problem=_with_origin(finding.problem, root))


def damage_around(node: Node) -> Iterator[Problem]:
    """Without reading the whole document: damage to the containers, and at each level from the top to this node."""
    if not node.snapshot.decoding.verdict.is_recognised:
        yield from _not_recognised(node.snapshot)
        return
    yield from (problem for problem in node.snapshot.stack.problems if problem.is_damage)
    levels: list[Node] = [node]
    while above := levels[-1].containing_message or levels[-1].parent:
        levels.append(above)
    for level in reversed(levels):
        while isinstance(level, MessageNode | StreamNode):
            for damage in level.damage:
                yield _with_likely_cause(Problem(damage.cause, damage.start, damage.path), node.snapshot)
            cut = level.tables[-1].cut if level.tables else None
            if not cut:
                break
            level = level.rows()[-1] if isinstance(level, StreamNode) else level.node_for(cut)


def _with_likely_cause(problem: Problem, snapshot: Snapshot) -> Problem:
    """What the file seems to be says more than where its parsing stopped, so it comes first."""
    is_meant_as_text = any(traits_of(layer).has_lines for layer in snapshot.stack.layers)
    cause = None if is_meant_as_text else likely_cause((_entry_with(problem, snapshot.root) or snapshot.root).payload)
    return replace(problem, message=f"{cause} ({problem.message})") if cause else problem


def _with_origin(problem: Problem, root: Node) -> Problem:
    """In a source, the file or the row says more than the record's index does."""
    record = _entry_with(problem, root)
    return replace(problem, message=f"{problem.message} (in {label_of(record)})") if record else problem


def _entry_with(problem: Problem, root: Node) -> Node | None:
    if not isinstance(root, StreamNode) or not isinstance(root.framing, HasFacts):
        return None
    first = next(iter(FieldPath.parse(problem.path).steps), None)
    return root.elements[first.position] if isinstance(first, Index) else None


class Checker:
    """The validator of one document, which finds what `check` lists."""

    def __init__(self, root: MessageNode | StreamNode) -> None:
        self._root = root
        self._types: list[Descriptor | None] = []  # by state, after the stream's
        self._states: dict[Descriptor | None, int] = {}
        self._walk_table = WalkTable(self._decide)
        self._missing_notes: Counter[Descriptor] = Counter()
        self._depth_limit = codec.RUNTIME_MAX_NESTING

    def findings(self) -> Iterator[Finding]:
        return flatten(self._walk(self._root))

    def _walk(self, node: Node) -> Walk[Finding]:
        return (found if isinstance(found, Finding) else self._walk(found) for found in self._look_at(node))

    def _state(self, descriptor: Descriptor | None) -> int:
        if descriptor not in self._states:
            self._types.append(descriptor)
            self._states[descriptor] = _STREAM_STATE + len(self._types)
        return self._states[descriptor]

    def _type_in(self, state: int) -> Descriptor | None:
        return None if state == _STREAM_STATE else self._types[state - _STREAM_STATE - 1]

    def _enter(self, descriptor: Descriptor | None, bit: int = 0) -> WalkAction:
        is_noted = not descriptor or self._missing_notes[descriptor] >= _NOTES_OF_A_KIND
        count = 0 if is_noted or not descriptor else min(len(layout_of(descriptor).required), _MAX_REQUIRED_BITS)
        return WalkAction(self._state(descriptor), bit, (1 << count) - 1)

    def _decide(self, state: int, tag: int) -> WalkAction:
        if state == _STREAM_STATE:
            assert isinstance(self._root, StreamNode)
            is_packed = self._root.record_layers and not self._root.spelling
            return WalkAction(kernel.STOP) if is_packed else self._enter(self._root.descriptor)
        descriptor = self._type_in(state)
        number, wire_type = codec.decode_tag(tag)
        field = layout_of(descriptor).by_number.get(number) if descriptor else None
        if tag == codec.SET_ITEM_TAG and descriptor and layout_of(descriptor).is_message_set:
            return WalkAction(kernel.STOP)  # its number is inside it
        if not descriptor or not field or tag not in field.tags:
            return self._enter(None) if wire_type == codec.START_GROUP else WalkAction(kernel.SKIP)
        bit = 1 << min(layout_of(descriptor).required.index(field), _MAX_REQUIRED_BITS) if field.is_required else 0
        if field.message_type:
            return self._enter(field.message_type, bit)
        if tag == field.packed_tag:
            return WalkAction(_PACKED_CHECKS[field.wire_type])
        return WalkAction(kernel.CHECK_UTF8 if field.checks_utf8 else kernel.SKIP, bit)

    def _look_at(self, node: Node) -> Iterator[Finding | Node]:
        if isinstance(node, DamageNode) and node.is_unsupported:
            yield Finding(Problem(f"{node.cause}, so it is not checked", node.start, node.path, is_damage=False))
        elif isinstance(node, DamageNode):
            remedy = f"dropped {node.size:,} bytes" if node.size else "mended the lengths around it"
            yield Finding(Problem(node.cause, node.start, node.path), tuple(operations.delete(node)), remedy)
        elif isinstance(node, StreamNode):
            yield from self._stream(node)
        elif isinstance(node, MessageNode):
            yield from self._message(node)
        elif isinstance(node, PackedNode):
            yield from _long_varints(node)
            yield from node.damage
        elif node.note and node.note.cause is NoteCause.TOO_DEEP:
            yield note_on(node, f"a message is {node.note.text}")
        elif isinstance(node, ScalarNode) and node.field and node.field.checks_utf8 and not is_utf8(node.payload):
            cure = operations.write(node, Rope(node.payload.read().decode("utf-8", "ignore").encode()))
            problem = replace(note_on(node, "a string is not valid UTF-8").problem, is_damage=True)
            yield Finding(problem, tuple(cure), "dropped the invalid bytes")

    def _stream(self, stream: StreamNode) -> Iterator[Finding | Node]:
        header, data = stream.framing.header, stream.content.buffer.data
        yield from map(Finding, stream.framing.hidden_problems())
        if not (stream.spelling or stream.has_plain_lines) and (not header or header.trailer_size):
            for position, item in enumerate(stream.items):
                frame = stream.framing.read_frame(data, item.start, stream.content.end)
                if isinstance(frame, Frame) and (wrong := stream.framing.verify(data, item.start, frame)):
                    cure = Patch(item.content, item.payload_start, item.payload_start)
                    yield Finding(Problem(wrong, item.start, stream.rows()[position].path), (cure,), "renewed it")
        for item in self._suspect_records(stream):
            if item.tag == RECORD_TAG and (row := stream.row_at(item.start)) is not None:
                record = stream.rows()[row]
                yield from _layer_findings(record)
                yield record
        yield from stream.damage

    def _suspect_records(self, stream: StreamNode) -> Iterator[Occurrence]:
        if not stream.has_plain_lines:
            yield from self._walk_table.walk(stream.table, _STREAM_STATE, self._depth_limit + 1, "Checking")
            return
        index = stream.table.index
        for position, first in enumerate(index.counts_before(())[:-1]):
            progress.report("Checking", position, len(index.blocks))
            rows = self._walk_table.walk_messages(
                stream.decoded_lines(position), _STREAM_STATE, codec.RUNTIME_MAX_NESTING + 1
            )
            yield from (stream.items[first + row] for row in rows)

    def _message(self, message: MessageNode) -> Iterator[Finding | Node]:
        depth = len(message.own_number_path)
        if depth > self._depth_limit == codec.RUNTIME_MAX_NESTING:
            self._depth_limit = codec.MAX_NESTING
            yield note_on(
                message, f"messages nest deeper than {codec.RUNTIME_MAX_NESTING} levels, which most runtimes refuse"
            )
        state = self._state(message.descriptor)
        seen: set[int] = set()
        for table in message.tables:
            for occurrence in self._walk_table.walk(table, state, max(self._depth_limit - depth, 0), "Checking"):
                if self._decide(state, occurrence.tag).action != kernel.SKIP or occurrence.missing:
                    child = _suspect(message, occurrence)
                    is_split = len(child.parts) > 1
                    if not is_split or child.number not in seen:
                        yield child
                    if is_split:
                        seen.add(child.number)
        yield from message.damage
        yield from self._missing_required(message)

    def _missing_required(self, message: MessageNode) -> Iterator[Finding]:
        layout, is_cut = message.layout, any(table.damage or table.cut for table in message.tables)
        if not layout or is_cut or message.status is not FieldStatus.EFFECTIVE or not (message.parent or message.size):
            return
        missing = [field.name for field in layout.required if not message.child(field).is_present]
        if missing and self._missing_notes[layout.descriptor] < _NOTES_OF_A_KIND:
            self._missing_notes[layout.descriptor] += 1
            is_last = self._missing_notes[layout.descriptor] == _NOTES_OF_A_KIND
            if is_last:
                self._walk_table.reconsider()
            more = " (no more of these are listed)" if is_last else ""
            yield note_on(message, f"{layout.descriptor.name} lacks its required {', '.join(missing)}{more}")


def _suspect(message: MessageNode, occurrence: Occurrence) -> Node:
    """The node to look into: all the parts of a split message, and a map's entry rather than its value."""
    field = message.declared(occurrence.number)
    if field and occurrence.tag == field.packed_tag:
        return message.node_for(occurrence)
    if field and not field.is_repeated:
        effective = message.child(field)
        if any(part.start == occurrence.start for part in effective.parts):
            return effective if field.message_type else _as_declared(effective)
    node = message.wire_row(occurrence)
    return node.entry or _as_declared(node)


def _as_declared(node: Node) -> Node:
    """A string that the user reads as a message must still be UTF-8."""
    if node.field and node.field.scalar and node.occurrence and not isinstance(node, ScalarNode):
        return ScalarNode(node.place, node.occurrence, node.occurrence.content, node.field.scalar)
    return node


def _long_varints(run: PackedNode) -> Iterator[Node]:
    data, at = run.content.buffer.data, run.content.start
    while run.scalar.wire_type == codec.VARINT and at < run.table.sound_end:
        progress.report("Checking", at, data.size)
        window = data.read(at, min(at + WINDOW, run.table.sound_end))
        if reached := kernel.skip_varints(window, 0, len(window)):
            at += reached
        elif (row := run.row_at(at)) is not None:
            yield run.rows()[row]
            at = run.items[row].end


def _layer_findings(record: Node) -> Iterator[Finding]:
    content = record.content
    if content and record.occurrence and isinstance(content.enclosure, Layered):
        for problem in content.enclosure.stack.problems:
            cure = (Patch(content, content.start, content.start, mends=True),) if problem.is_damage else ()
            yield Finding(replace(problem, offset=record.occurrence.start, path=record.path), cure, "packed it anew")


def note_on(node: Node, message: str) -> Finding:
    return Finding(Problem(message, node.span.start if node.span else None, node.path, is_damage=False))
