"""The results of a diff, and their wording. They hold no nodes, so a long list of them stays small."""

from __future__ import annotations

from enum import StrEnum
from typing import Final, NamedTuple

from protoloupe.analysis.diff.common_bytes import CommonRuns
from protoloupe.analysis.excerpts import excerpt
from protoloupe.analysis.tensors.formats import array_at
from protoloupe.display import counted
from protoloupe.index.regions import Region
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.field_path import FieldPath, Index
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.tree.scalar_text import format_value, quoted
from protoloupe.tree.summary import summarise
from protoloupe.wire import codec

_WHOLE_TEXT: Final = 1024
_WHOLE_BYTES: Final = 32
_BEFORE, _AFTER = 20, 60


class Mark(StrEnum):
    """The kind of a difference, as the sign that is printed for it."""

    ADDED = "+"
    REMOVED = "-"
    CHANGED = "~"
    ENCODING = "="


class ElementMove(NamedTuple):
    """A move of one element to another position in its list."""

    list_path: FieldPath
    start: int
    before: int  # the position of the element that it would go in front of


class Side(NamedTuple):
    """One document's half of a difference: where the value is or would be, and its text."""

    path: FieldPath  # where a list lacks the element, that of the list
    text: str | None = None  # None where there is no value
    position: int | None = None  # that the element would have in the list
    move: ElementMove | None = None  # that would put the element where the other side has it

    @staticmethod
    def of(node: Node) -> Side:
        return Side(node.field_path, _value(node))


class Difference(NamedTuple):
    """One difference between two documents: its kind, its two sides and a note."""

    mark: Mark
    old: Side
    new: Side
    note: str = ""
    name: str = ""  # of a field that the schema lacks; the sides then have the path of the message that holds it
    subject: str = ""  # the name of the model's node, weight or value in which it lies
    is_one_of_many: bool = False  # so its line needs the subject
    is_summary: bool = False  # of several differences, or of data in another file: it cannot be copied across

    @property
    def path(self) -> str:
        """In the new document, unless only the old one has it. A dot is the top level."""
        side = self.old if self.mark is Mark.REMOVED else self.new
        return ".".join(filter(None, (str(side.path), self.name))) or "."

    @property
    def values(self) -> str:
        texts = [side.text for side in (self.old, self.new) if side.text is not None]
        text = texts[-1] if (self.mark is Mark.ENCODING or self.new.move) and texts else " -> ".join(texts)
        text = f"{text} ({self.note})".lstrip() if self.note else text
        return f"{text} in {self.subject}" if self.is_one_of_many and self.subject not in text else text


def moved(old: Node, old_move: ElementMove, new: Node, new_move: ElementMove) -> Difference:
    after = Side.of(new)._replace(move=new_move)
    before = Side(old.field_path, after.text if _read_the_same(old, new) else _value(old), move=old_move)
    return _move(before, after, old_move)


def moved_unchanged(summary: str, old_move: ElementMove, new_move: ElementMove) -> Difference:
    before, after = (Side(move.list_path / Index.of(move.start), summary, move=move) for move in (old_move, new_move))
    return _move(before, after, old_move)


def _move(before: Side, after: Side, old_move: ElementMove) -> Difference:
    return Difference(Mark.CHANGED, before, after, f"moved from [{old_move.start}]")


def _read_the_same(old: Node, new: Node) -> bool:
    """Whether two small messages of a known type surely have the same summary."""
    if not old.descriptor or old.descriptor is not new.descriptor or old.size != new.size or old.size > _WHOLE_TEXT:
        return False
    is_overridden = old.snapshot.decoding.overrides or new.snapshot.decoding.overrides
    return not is_overridden and old.payload.read() == new.payload.read()


def short_value(field: FieldInfo, payload: bytes) -> str | None:
    """The text of a declared number or string; None where a change to it needs more than its two texts."""
    if not field.scalar or field.kind == "bytes" or len(payload) > _WHOLE_TEXT or not field.admits(payload):
        return None
    value = field.decode(payload)
    return quoted(value) if isinstance(value, str) else format_value(value, field.scalar, field.enum_type)


def changed(old: Node, new: Node, runs: CommonRuns) -> Difference:
    before, after, note = Side.of(old), Side.of(new), ""
    if old.wire_type != new.wire_type:
        note = f"{codec.WIRE_TYPE_NAMES[old.wire_type]} became {codec.WIRE_TYPE_NAMES[new.wire_type]}"
    elif in_elements := _changed_tensor(old, new, runs):
        note = in_elements
    elif old.content and new.content and (_is_long(old) or _is_long(new)):
        start, note = _changed_bytes(old.content, new.content, runs)
        if old.type_name == new.type_name == "string":
            before, after = (
                Side(node.field_path, excerpt(node.payload, start - _BEFORE, start + _AFTER, quoted))
                for node in (old, new)
            )
    elif before.text == after.text and old.type_name in ("float", "double"):
        note = "bits " + " became ".join(f"0x{node.payload.read()[::-1].hex()}" for node in (old, new))
    return Difference(Mark.CHANGED, before, after, note)


def _is_long(node: Node) -> bool:
    return node.payload.size > (_WHOLE_TEXT if node.type_name == "string" else _WHOLE_BYTES)


def _value(node: Node) -> str:
    if isinstance(node, DamageNode):
        return f"{counted(node.size, 'damaged byte')}: {summarise(node)}"
    if not isinstance(node, ScalarNode) or _is_long(node):
        return summarise(node) or "empty"
    value = node.value
    return quoted(value) if isinstance(value, str) else format_value(value, node.scalar, node.enum_type) or '""'


def _equal_ends(old: Region, new: Region, runs: CommonRuns) -> tuple[int, int]:
    shorter = min(old.size, new.size)
    start = runs.ahead(old.buffer.data, old.start, new.buffer.data, new.start, shorter)
    return start, runs.behind(old.buffer.data, old.end, new.buffer.data, new.end, shorter - start)


def _changed_tensor(old: Node, new: Node, runs: CommonRuns) -> str:
    if not (old.type_name == new.type_name == "bytes" and old.content and new.content):
        return ""
    if not 0 < old.content.size == new.content.size or array_at(old) in (None, old):
        return ""
    from protoloupe.analysis.diff.numbers import describe_tensor_change

    start, tail = _equal_ends(old.content, new.content, runs)
    return describe_tensor_change(old, new, start, old.content.size - tail)


def _changed_bytes(old: Region, new: Region, runs: CommonRuns) -> tuple[int, str]:
    """The offset of the first difference, and a summary."""
    shorter, (start, tail) = min(old.size, new.size), _equal_ends(old, new, runs)
    if old.size != new.size:
        was, now = old.size - start - tail, new.size - start - tail
        return start, f"at offset {start:,}, {counted(was, 'byte')} became {now:,}"
    count = 0
    for first, second in zip(*(each.data.slice(start, shorter - tail).chunks() for each in (old, new)), strict=True):
        count += 0 if first == second else _count_unequal(first, second)
    last = max(shorter - tail - 1, start)
    return start, f"{count:,} of {old.size:,} bytes changed, from offset {start:,} to {last:,}"


def _count_unequal(first: bytes, second: bytes) -> int:
    if len(first) <= _WHOLE_TEXT:
        return sum(map(int.__ne__, first, second))
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(first, np.uint8) != np.frombuffer(second, np.uint8)))
