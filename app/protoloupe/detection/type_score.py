"""How well one message type fits a sample.

Each field that matches adds a weight, which is higher the less likely the match is by chance. A wrong wire type, bad
UTF-8, a repeated singular field, two members of a oneof and a missing required field count against; an unknown field
counts less, as a newer writer may have added it. Numbers in an extension range are neutral.
"""

from __future__ import annotations

import codecs
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final, NamedTuple

from google.protobuf.descriptor import FieldDescriptor as Field

from protoloupe.detection.wire_sample import Seen, Shape, are_sane_floats
from protoloupe.schema.fields import WIRE_TYPES, can_pack
from protoloupe.wire import codec, kernel

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.catalogue import RootType

_CONFLICT: Final = -3.0
_DOUBT: Final = -1.0
_UNKNOWN: Final = -0.8
_UNKNOWN_AT_TOP: Final = -1.5
_FAINT: Final = 0.3  # an empty payload matches almost anything

_FLOATS: Final = (Field.TYPE_FLOAT, Field.TYPE_DOUBLE)


class Fit(NamedTuple):
    """The evidence for and against one message type."""

    matched: int  # distinct fields
    total: int
    support: float  # over every path, so that types compare on the same ground
    distinct_support: float
    against: float
    has_conflict: bool = False
    unknown: float = 0.0  # the part of `against` that is fields which the type lacks

    @property
    def net(self) -> float:
        return self.support - self.against


@dataclass
class _Level:
    """One message type against one shape."""

    matches: dict[object, float] = field(default_factory=dict)
    misses: set[object] = field(default_factory=set)
    support: float = 0.0
    against: float = 0.0
    has_conflict: bool = False
    unknown: float = 0.0
    inner: list[tuple[Descriptor, Seen]] = field(default_factory=list)

    @property
    def is_worth_descending(self) -> bool:
        return self.against - self.unknown / 3 <= 2 * self.support + 1

    def miss(self, what: object, weight: float) -> None:
        self.misses.add(what)
        self.against -= weight
        self.has_conflict |= weight <= _CONFLICT

    def miss_unknown(self, what: object, weight: float) -> None:
        self.miss(what, weight)
        self.unknown -= weight


class Fitter:
    """Fits message types to one sample. Types that share a part share the work for it."""

    def __init__(self, root: Shape) -> None:
        self._root = root
        self._levels: dict[tuple[Descriptor, Shape], _Level] = {}

    def fit(self, descriptor: Descriptor) -> Fit:
        total = _Level()
        pending = [(descriptor, self._root)]
        for pair in pending:  # grows as it goes, so the sample is spent on the upper levels first
            level = self._levels.get(pair)
            if level is None:
                level = self._levels[pair] = _judge_level(*pair, is_top=pair[1] is self._root)
            total.matches |= level.matches
            total.misses |= level.misses
            total.support += level.support
            total.against += level.against
            total.unknown += level.unknown
            total.has_conflict |= level.has_conflict
            if level.is_worth_descending:
                pending += [(inner, seen.shape) for inner, seen in level.inner if seen.shape]
        matched = len(total.matches.keys() - total.misses)
        distinct_support = sum(total.matches.values())
        count = matched + len(total.misses)
        return Fit(matched, count, total.support, distinct_support, total.against, total.has_conflict, total.unknown)


def may_fit(root: RootType, shape: Shape) -> bool:
    """False if the type's top level rules it out. This is `_judge_level`, taking the best for what the index omits."""
    level = _Level()
    fields = {each[0]: each for each in root.fields}
    has_more_below = False
    previous = 0
    for tag in sorted(shape.fields):
        seen, number = shape.fields[tag], codec.decode_tag(tag)[0]
        if number in fields:
            _, kind, is_repeated, is_required = fields[number]
            weight = weigh_kind(kind, is_repeated, seen)
            if weight < 0:
                level.miss(number, weight)
            else:
                level.support += weight + _gap_bonus(previous, number) + (_FAINT if is_required else 0.0)
                has_more_below |= kind in (Field.TYPE_MESSAGE, Field.TYPE_GROUP)
        elif not any(start <= number < end for start, end in root.extension_ranges):
            level.miss_unknown(number, _UNKNOWN_AT_TOP)
        previous = number
    if not has_more_below:
        level.unknown = 0.0  # nothing could make up for them
    return level.support > 0 and level.is_worth_descending


def _gap_bonus(previous: int, number: int) -> float:
    """Most messages number their fields 1, 2, 3, so a match after a gap says more."""
    gap = number - previous
    return min(0.3 * gap, 2.0) * (1.0 if previous else 0.6) if gap > 2 else 0.0


def _judge_level(descriptor: Descriptor, shape: Shape, is_top: bool) -> _Level:
    level = _Level()
    by_number = descriptor.fields_by_number
    oneofs: dict[object, set[int]] = {}
    previous = 0
    for tag in sorted(shape.fields):
        seen, number = shape.fields[tag], codec.decode_tag(tag)[0]
        member = by_number.get(number)
        if member is None:
            if not any(start <= number < end for start, end in descriptor.extension_ranges):
                level.miss_unknown((descriptor, number), _UNKNOWN_AT_TOP if is_top else _UNKNOWN)
        elif (weight := _weigh(member, seen)) < 0:
            level.miss(member, weight)
        else:
            if weight > _FAINT:
                weight += _gap_bonus(previous, number)
            if member.is_required:
                weight += _FAINT
            level.matches[member] = weight
            level.support += weight
            if member.message_type:
                level.inner.append((member.message_type, seen))
            if member.containing_oneof:
                oneofs.setdefault(member.containing_oneof, set()).add(tag)
        previous = number
    for oneof, tags in oneofs.items():
        if len(tags) > 1 and any(len(tags & present) > 1 for present in shape.tag_sets):
            level.miss(oneof, _CONFLICT)
    if shape.tag_sets and level.support >= level.against:
        for member in _missing_required(descriptor, shape):
            level.miss(member, _CONFLICT / 2)
    return level


def _missing_required(descriptor: Descriptor, shape: Shape) -> list[Field]:
    numbers = {codec.decode_tag(tag)[0] for tag in shape.fields}
    return [member for member in descriptor.fields if member.is_required and member.number not in numbers]


def _weigh(member: Field, seen: Seen) -> float:
    """Above 0 for a match, and never above what `weigh_kind` gives."""
    weight = weigh_kind(member.type, member.is_repeated, seen)
    if weight < 0 or seen.wire_type != codec.VARINT:
        return weight
    if member.enum_type:
        known = [_signed(number) in member.enum_type.values_by_number for number in seen.numbers]
        return weight if all(known) else _FAINT if any(known) else _DOUBT
    return _FAINT if member.is_repeated and member.is_packed else weight  # valid, but its writers pack it


def weigh_kind(kind: int, is_repeated: bool, seen: Seen) -> float:
    """The weight as far as a field's type and label decide it."""
    wire_type = WIRE_TYPES[kind]
    is_packed = can_pack(wire_type, is_repeated) and seen.wire_type == codec.LENGTH_DELIMITED
    if (seen.wire_type != wire_type and not is_packed) or (seen.is_repeated and not is_repeated):
        return _CONFLICT
    if kind not in seen.weights:
        seen.weights[kind] = (_weigh_packed if is_packed else _weigh_value)(kind, seen)
    return seen.weights[kind]


def _weigh_varints(kind: int, seen: Seen) -> float:
    if kind == Field.TYPE_ENUM:
        return 0.8 if all(map(_is_int32, seen.numbers)) else _CONFLICT
    if kind == Field.TYPE_BOOL:
        return 0.8 if all(number <= 1 for number in seen.numbers) else _CONFLICT
    if kind == Field.TYPE_INT32:
        return 0.7 if all(number < 1 << 32 or _is_int32(number) for number in seen.numbers) else _CONFLICT
    is_narrow = kind in (Field.TYPE_UINT32, Field.TYPE_SINT32)
    return _CONFLICT if is_narrow and any(number >> 32 for number in seen.numbers) else 0.7


def _weigh_value(kind: int, seen: Seen) -> float:
    if seen.wire_type == codec.VARINT:
        return _weigh_varints(kind, seen)
    if seen.wire_type in codec.FIXED_WIDTHS:
        return 1.2 if kind not in _FLOATS or seen.has_sane_floats else _DOUBT
    if not seen.filled:
        return _FAINT
    if kind == Field.TYPE_BYTES:
        return 0.4 if seen.text_share == 1 else 0.6
    return _weigh_string(seen) if kind == Field.TYPE_STRING else _weigh_message(seen)


def _weigh_string(seen: Seen) -> float:
    if seen.text_share >= 0.5:
        return 0.6
    try:
        for head, size in seen.filled:
            codecs.utf_8_decode(head, "strict", len(head) == size)
    except UnicodeDecodeError:
        return _CONFLICT
    return _DOUBT


def _weigh_message(seen: Seen) -> float:
    """A message with damage after some sound fields is still one: those fields then speak for or against it."""
    shape = seen.shape
    if shape is None:
        return _FAINT
    if not shape.broken:
        return 0.9
    if 3 * shape.broken <= shape.count:
        return _FAINT
    return _FAINT if shape.fields and shape.broken == 1 and not seen.text_share else _CONFLICT


def _weigh_packed(kind: int, seen: Seen) -> float:
    if not seen.filled:
        return _DOUBT  # no writer packs an empty list
    whole = [payload for payload in seen.payloads if not payload.is_cut]
    if width := codec.FIXED_WIDTHS.get(WIRE_TYPES[kind]):
        is_sound = not any(payload.size % width for payload in whole)
    else:
        is_sound = all(
            kernel.skip_varints(head, 0, len(head)) >= len(head) - (0 if len(head) == size else codec.MAX_VARINT_WIDTH)
            for head, size in seen.filled
        )
    if not is_sound:
        return _CONFLICT
    is_text = seen.text_share == 1 and max(size for _, size in seen.filled) > (8 if width else 3)
    if is_text or (kind in _FLOATS and width and not all(are_sane_floats(head, width) for head, _ in seen.filled)):
        return _DOUBT
    return 1.2 if kind == Field.TYPE_FLOAT else 0.6  # any floats make sane doubles


def _signed(number: int) -> int:
    return number - (1 << 64) if number >> 63 else number


def _is_int32(number: int) -> bool:
    return -(1 << 31) <= _signed(number) < 1 << 31
