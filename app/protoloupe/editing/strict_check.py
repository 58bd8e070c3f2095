"""The strict check: also find what a runtime would take, but the schema does not describe."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.containers.protocols import Problem
from protoloupe.editing.validation import Checker, Finding, examine
from protoloupe.index.kernel_walk import WalkAction
from protoloupe.index.scanners import WINDOW
from protoloupe.notation.notes import NoteKind, TextNote
from protoloupe.schema.fields import ANY_TYPE, layout_of
from protoloupe.tree.list_nodes import PackedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire import codec, kernel
from protoloupe.wire.scalars import SCALARS

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor, EnumDescriptor

_LISTED_FOR_A_TAG: Final = 10
_LISTED_IN_ALL: Final = 1000
_FIRST_ENUM_STATE: Final = 1 << 30  # far above those of messages
_VARINT: Final = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")


@dataclass(frozen=True)
class Mismatch(Problem):
    """An unknown field or enum value, or a field of the wrong wire type."""

    is_damage: bool = False


def find_problems_strictly(snapshot: Snapshot) -> Iterator[Problem]:
    return (finding.problem for finding in examine(snapshot, _StrictChecker))


def is_mismatch(problem: Problem) -> bool:
    """Whether it fails a strict check although it is no damage."""
    is_of_text = isinstance(problem, TextNote) and problem.kind is not NoteKind.UNUSED_HEADER
    return is_of_text or isinstance(problem, Mismatch)


class _StrictChecker(Checker):
    def __init__(self, root: MessageNode | StreamNode) -> None:
        super().__init__(root)
        self._enums: list[EnumDescriptor] = []  # by state
        self._listed: Counter[tuple[Descriptor, int]] = Counter()

    def _is_wanted(self, descriptor: Descriptor, tag: int) -> bool:
        return self._listed[descriptor, tag] < _LISTED_FOR_A_TAG and self._listed.total() < _LISTED_IN_ALL

    def _decide(self, state: int, tag: int) -> WalkAction:
        if state >= _FIRST_ENUM_STATE:  # the tag is then a value
            is_known = _enum_number(codec.encode_varint(tag)) in self._enums[state - _FIRST_ENUM_STATE].values_by_number
            return WalkAction(kernel.SKIP if is_known else kernel.STOP)
        plain, descriptor = super()._decide(state, tag), self._type_in(state)
        if not descriptor or not self._is_wanted(descriptor, tag):
            return plain
        field = layout_of(descriptor).by_number.get(codec.decode_tag(tag)[0])
        if not field or tag not in field.tags or (descriptor.full_name == ANY_TYPE and field.name == "value"):
            return WalkAction(kernel.STOP)
        if not field.enum_type:
            return plain
        if field.enum_type not in self._enums:
            self._enums.append(field.enum_type)
        return WalkAction(kernel.CHECK_ENUM, plain.required_bit, _FIRST_ENUM_STATE + self._enums.index(field.enum_type))

    def _look_at(self, node: Node) -> Iterator[Finding | Node]:
        containing_message, field, occurrence = node.containing_message, node.field, node.occurrence
        if containing_message and containing_message.descriptor and occurrence:
            for culprit, message in _mismatches(node, containing_message.descriptor, occurrence.tag):
                if not self._is_wanted(containing_message.descriptor, occurrence.tag):
                    break
                yield self._finding(culprit, message, containing_message.descriptor, occurrence.tag)
            if not field and occurrence.wire_type != codec.START_GROUP and not occurrence.missing:
                return  # what it holds is only a guess
            if field and containing_message.is_any and isinstance(node, ScalarNode):
                packed = containing_message.child(field)
                if packed.descriptor and packed.parts[-1].start == occurrence.start:
                    yield packed
        yield from super()._look_at(node)

    def _finding(self, node: Node, message: str, descriptor: Descriptor, tag: int) -> Finding:
        self._listed[descriptor, tag] += 1
        if not self._is_wanted(descriptor, tag):
            message += " (no more of these are listed)"
            self._walk_table.reconsider()
        return Finding(Mismatch(message, node.span.start if node.span else None, node.path))


def _mismatches(node: Node, descriptor: Descriptor, tag: int) -> Iterator[tuple[Node, str]]:
    field_number, wire_type = codec.decode_tag(tag)
    field = layout_of(descriptor).by_number.get(field_number)
    if not field:
        yield node, f"{descriptor.full_name} has no field {field_number}"
    elif not node.field:
        found, wanted = (codec.WIRE_TYPE_NAMES[each] for each in (wire_type, field.wire_type))
        yield node, f"{field.name} has the wire type {found}, and {field.type_name} needs {wanted}"
    elif field.enum_type:
        for element, number in _unknown_values(node, field.enum_type):
            yield element, f"{field.name} is {number}, and {field.enum_type.full_name} has no such value"


def _unknown_values(node: Node, enum_type: EnumDescriptor) -> Iterator[tuple[Node, int]]:
    if isinstance(node, ScalarNode) and (number := _enum_number(node.payload.read())) not in enum_type.values_by_number:
        yield node, number
    if not isinstance(node, PackedNode):
        return
    data, at = node.content.buffer.data, node.content.start
    while at < node.table.sound_end:
        progress.report("Checking", at, data.size)
        window = data.read(at, min(at + WINDOW, node.table.sound_end))
        window = window[: kernel.skip_varints(window, 0, len(window))]
        if not window:
            return  # a varint is too long, which is damage
        unknown = {
            each for each in set(_VARINT.findall(window)) if _enum_number(each) not in enum_type.values_by_number
        }
        for match in _VARINT.finditer(window) if unknown else ():
            if match[0] in unknown:
                yield _element_at(node, at + match.start()), _enum_number(match[0])
        at += len(window)


def _element_at(run: PackedNode, offset: int) -> Node:
    """Under the name of its list, where the run is one part of it."""
    whole = run.containing_message.child(run.field) if run.containing_message and run.field else run
    row = whole.row_at(offset)
    return run if row is None else whole.rows()[row]


def _enum_number(varint: bytes) -> int:
    return int(SCALARS["int32"].decode(varint))
