"""Sum the bytes of each field path. The kernel walks, with a state for each path; only what it leaves becomes a node.

What a payload holds is not always told by its path: there may be no schema, or it may be an Any. Such a field is
looked at through the tree until its path has shown what it holds, and is then handed to the kernel.

Compressed records and fields count as their unpacked bytes, so that their parts add up too.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.analysis.sizes.external import add_external_data
from protoloupe.analysis.sizes.parts import SizePart
from protoloupe.display import format_size
from protoloupe.errors import PathError
from protoloupe.index.kernel_walk import WalkAction, WalkTable
from protoloupe.index.regions import Occurrence
from protoloupe.index.scanners import RECORD_TAG
from protoloupe.schema import catalogue
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, layout_of
from protoloupe.tree.field_path import (
    WHOLE_LIST,
    FieldPath,
    Name,
    Number,
    Step,
)
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, Place
from protoloupe.tree.overrides import FieldOverride, NumberPath
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec, kernel

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

MAX_PATHS: Final = 10_000  # past this, messages that turn up under new paths are not broken down
MAX_LOOKS: Final = 2_000  # at occurrences of one path that the kernel cannot break down
_ENOUGH_LOOKS: Final = 32
_ACTIVITY: Final = "Measuring"


@dataclass(eq=False)
class _Level:
    """The messages of one type at one path, or the streams there."""

    state: int
    descriptor: Descriptor | None
    number_path: NumberPath
    stream: StreamNode | None = None
    sums: dict[int, _Sum] = field(default_factory=dict)  # by tag


@dataclass(eq=False)
class _Sum:
    """One field at one path."""

    tags: tuple[int, ...]
    declared: FieldInfo | None
    step: Step
    type_name: str
    number_path: NumberPath
    action: int = kernel.SKIP
    count: int = 0
    size: int = 0
    damage: int = 0
    levels: dict[object, _Level] = field(default_factory=dict)
    seen: Counter[_Level | None] = field(default_factory=Counter)  # what the looks found; None for a plain value
    is_open: bool = False  # its path alone does not tell what it holds
    varies: bool = False  # nor do its first few occurrences
    is_partial: bool = False  # some occurrences were not broken down


def measure(node: Node) -> SizePart:
    """The parts of a message or a stream. Those of the root add up to the whole document and its data files."""
    if not isinstance(node, MessageNode | StreamNode):
        raise PathError(f"{node.path} is not a message or a stream, so it has no fields to measure")
    add_external_data(node, whole := _Measurer(node).measure())
    return whole


class _Measurer:
    def __init__(self, top: MessageNode | StreamNode) -> None:
        self._top = top
        self._snapshot = top.snapshot
        self._walk_table = WalkTable(lambda state, tag: WalkAction(self._sum_for(self._levels[state], tag).action))
        self._levels: dict[int, _Level] = {}
        self._sums: list[_Sum] = []
        self._looks = 0  # since the walk table was last reconsidered
        self._growth = 0  # through unpacking

    def measure(self) -> SizePart:
        top, is_root = self._top, self._top.parent is None
        whole = _Sum((), None, Name(top.label), top.type_name, top.number_path, count=1)
        whole.size = top.size + (self._snapshot.buffer.data.size - top.payload.size if is_root else 0)
        around = [whole]
        self._unpack(top, top.occurrence, around)
        for occurrence in flatten(self._walk(top, around)):
            progress.report(_ACTIVITY, occurrence.start, occurrence.outer.buffer.data.size)
        for state, tag, count, size in self._walk_table.totals():
            total = self._levels[state].sums[tag]
            total.count += count
            total.size += size
        part = _to_parts(whole, top.field_path, "(container)" if is_root else "(tags and lengths)")
        if self._growth or (is_root and self._snapshot.stack.transforms):
            layers = ", ".join(self._snapshot.stack.layers or top.layers) or "its layers"
            part.note = f"sizes are those of the {format_size(part.size)} of wire bytes inside {layers}"
        return part

    def _walk(self, node: MessageNode | StreamNode, around: list[_Sum]) -> Walk[Occurrence]:
        """Count the occurrences that the kernel leaves to Python, and give each."""
        stream = node if isinstance(node, StreamNode) else None
        level = self._level(around[-1], node.descriptor, stream)
        room = max(codec.MAX_NESTING - len(level.number_path) + bool(stream), 0)
        for table in node.tables:
            for occurrence in self._walk_table.walk(table, level.state, room, _ACTIVITY):
                yield occurrence
                if stream and occurrence.tag != RECORD_TAG:
                    continue
                total = self._sum_for(level, occurrence.tag)
                total.count += 1
                total.size += occurrence.content.size if stream else occurrence.end - occurrence.start
                if total.action != kernel.SKIP and (child := self._look(node, occurrence, total, around)):
                    around.append(total)
                    yield self._walk(child, around)
                    around.pop()
            if table.damage:
                around[-1].damage += table.region.end - table.sound_end

    def _look(
        self, node: MessageNode | StreamNode, occurrence: Occurrence, total: _Sum, around: list[_Sum]
    ) -> MessageNode | StreamNode | None:
        if isinstance(node, StreamNode):
            child = self._snapshot.read_record(Place(self._snapshot, node), node, occurrence)
        else:
            place = Place(self._snapshot, node, containing_message=node, number=occurrence.number, field=total.declared)
            child = self._snapshot.read(place, (occurrence,))
        inner = child if isinstance(child, MessageNode | StreamNode) else None
        if inner:
            self._unpack(inner, occurrence, [*around, total] if inner.layers or not inner.containing_message else ())
        elif isinstance(child, DamageNode):
            total.damage += occurrence.content.size
        elif occurrence.content.size:
            total.is_partial = True
        if total.is_open and occurrence.content.size:
            if not total.seen and not total.declared:
                total.type_name = f"{child.type_name}?" if child.is_guess else child.type_name
            stream = inner if isinstance(inner, StreamNode) else None
            total.seen[self._level(total, inner.descriptor, stream) if inner else None] += 1
        self._looks += 1
        if self._looks > max(len(self._sums), 4 * _ENOUGH_LOOKS):
            self._hand_over_to_kernel()
        return inner

    def _unpack(self, node: Node, occurrence: Occurrence | None, around: list[_Sum] | tuple[()]) -> None:
        if around and occurrence and node.content and node.content.buffer is not occurrence.outer.buffer:
            growth = node.content.size - occurrence.content.size
            self._growth += abs(growth)
            for total in around:
                total.size += growth

    def _hand_over_to_kernel(self) -> None:
        """Hand over to the kernel the paths that have been looked at enough."""
        self._looks = 0
        for total in self._sums:
            if total.action == kernel.STOP and total.is_open and total.count >= _ENOUGH_LOOKS:
                if not total.varies:
                    usual = total.seen.most_common(1)[0][0] if total.seen else self._level(total, None)
                    total.action = usual.state if usual else kernel.SKIP
                elif total.count >= MAX_LOOKS:
                    total.action = kernel.SKIP
                total.is_partial |= total.action == kernel.SKIP
            elif total.seen[None] >= MAX_LOOKS:  # it was taken for a message, and often is not
                total.action = kernel.SKIP
        self._walk_table.reconsider()

    def _level(self, owner: _Sum, descriptor: Descriptor | None, stream: StreamNode | None = None) -> _Level:
        key = descriptor, bool(stream)
        if key not in owner.levels:
            state = kernel.FIRST_STATE + len(self._levels)
            owner.levels[key] = self._levels[state] = _Level(state, descriptor, owner.number_path, stream)
        return owner.levels[key]

    def _sum_for(self, level: _Level, tag: int) -> _Sum:
        if tag not in level.sums:
            total = self._new_record(level, level.stream) if level.stream else self._new_field(level, tag)
            level.sums.update(dict.fromkeys(total.tags, total))
            self._sums.append(total)
        return level.sums[tag]

    def _new_record(self, level: _Level, stream: StreamNode) -> _Sum:
        total = _Sum((RECORD_TAG,), None, WHOLE_LIST, stream.element_type_name, level.number_path, kernel.STOP)
        if not stream.record_layers:
            total.action = self._level(total, stream.descriptor).state
        return total

    def _new_field(self, level: _Level, tag: int) -> _Sum:
        number, wire_type = codec.decode_tag(tag)
        number_path = (*level.number_path, number)
        declared = layout_of(level.descriptor).by_number.get(number) if level.descriptor else None
        override = self._snapshot.decoding.overrides.get(number_path, FieldOverride())
        if declared and tag in declared.tags:
            type_name = (
                f"{declared.type_name}[]" if declared.is_repeated and not declared.is_map else declared.type_name
            )
            total = _Sum(declared.tags, declared, Name(declared.name), type_name, number_path)
        else:
            type_name = override.type or codec.WIRE_TYPE_NAMES[wire_type]
            total = _Sum((tag,), None, Name(override.name) if override.name else Number(number), type_name, number_path)
        if len(self._sums) < MAX_PATHS:
            self._choose_action(total, level, tag, override)
        return total

    def _choose_action(self, total: _Sum, level: _Level, tag: int, override: FieldOverride) -> None:
        declared, (_, wire_type) = total.declared, codec.decode_tag(tag)
        if tag == codec.SET_ITEM_TAG and level.descriptor and layout_of(level.descriptor).is_message_set:
            total.action = kernel.STOP  # its number is inside it
        elif (declared and declared.message_type) or wire_type == codec.START_GROUP:
            total.action = self._level(total, declared.message_type if declared else None).state
        elif wire_type == codec.LENGTH_DELIMITED and not override.scalar:
            full_name = declared.descriptor.full_name if declared else ""
            is_packed = bool(override.layers or catalogue.embedded_layers(full_name))
            total.varies = is_packed or full_name == f"{ANY_TYPE}.value"
            total.is_open = bool(
                total.varies or not declared or override.type or catalogue.embedded_type_name(full_name)
            )
            total.action = kernel.STOP if total.is_open else kernel.SKIP


def _to_parts(whole: _Sum, path: FieldPath, outer_name: str) -> SizePart:
    top = SizePart(str(whole.step), path, whole.size, 1, whole.type_name, "element")
    pending = [(whole, top)]
    while pending:
        total, part = pending.pop()
        levels = total.levels.values()
        for inner in {inner: None for level in levels for inner in level.sums.values() if inner.count}:
            path, route = part.field_path / inner.step, (*part.route, inner.tags)
            part.children.append(SizePart(str(inner.step), path, inner.size, inner.count, inner.type_name, route=route))
            pending.append((inner, part.children[-1]))
        part.add_rest("(damage)", total.damage, "damage")
        if part.children or part is top:
            name = outer_name if part is top else "(not broken down)" if total.is_partial else "(tags and lengths)"
            part.add_rest("(frames)" if any(level.stream for level in levels) else name, part.unexplained)
        part.children.sort(key=lambda child: -child.size)
    return top
