"""The usual change to a record, found without making nodes: the same fields, some of them with new values."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.analysis.diff.differences import Difference, Mark, Side, short_value
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, layout_of
from protoloupe.tree.field_path import FieldPath, Name
from protoloupe.tree.summary import summarise_fields
from protoloupe.wire import codec, kernel
from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD, ROW_START, ROW_TAG

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

MAX_RECORD_SIZE: Final = 4096
_MAX_DEPTH: Final = 16


class ValueChange(NamedTuple):
    """One changed scalar: its path within the record, and its two texts."""

    path: FieldPath
    old: str
    new: str

    def difference(self, old_record: FieldPath, new_record: FieldPath) -> Difference:
        return Difference(Mark.CHANGED, Side(old_record / self.path, self.old), Side(new_record / self.path, self.new))


class RecordDifferences(NamedTuple):
    """All that differs between two records."""

    values: list[ValueChange]
    kept: list[int]  # the numbers of the plain scalars that both have, equal and not empty


def record_change(old: bytes, new: bytes, descriptor: Descriptor, depth: int = 0) -> RecordDifferences | None:
    """None if the records are equal, or if they differ in any other way: then the tree must compare them."""
    layout, ours, theirs = layout_of(descriptor), _fields(old), _fields(new)
    if ours is None or theirs is None or (tags := ours[ROW_TAG::ROW]) != theirs[ROW_TAG::ROW]:
        return None
    if depth > _MAX_DEPTH or layout.is_message_set or descriptor.full_name == ANY_TYPE:
        return None
    numbers = [codec.decode_tag(tag)[0] for tag in tags]
    change = RecordDifferences([], [])
    for row, number in zip(range(0, len(ours), ROW), numbers, strict=True):
        field = layout.by_number.get(number)
        is_equal = (
            old[ours[row + ROW_START] : ours[row + ROW_END]] == new[theirs[row + ROW_START] : theirs[row + ROW_END]]
        )
        if field and ours[row + ROW_TAG] == field.tag and _stands_alone(field, numbers):
            before = old[ours[row + ROW_PAYLOAD] : ours[row + ROW_END]]
            if not is_equal:
                values = _changes(before, new[theirs[row + ROW_PAYLOAD] : theirs[row + ROW_END]], field, depth)
                if not values:
                    return None
                change.values.extend(values)
            elif before and field.scalar and field.closed_values is None:
                change.kept.append(number)
        elif not is_equal:
            return None
    return change if change.values else None


def record_summary(data: bytes, descriptor: Descriptor) -> str | None:
    """None if only the tree can give it."""
    rows = _fields(data)
    if rows is None:
        return None
    spans = zip(rows[ROW_TAG::ROW], rows[ROW_PAYLOAD::ROW], rows[ROW_END::ROW], strict=True)
    return summarise_fields([(tag, data[start:end]) for tag, start, end in spans], layout_of(descriptor))


def _fields(data: bytes) -> array[int] | None:
    """A row for each; None unless the message is sound and free of groups."""
    rows = array("q", [0]) * (ROW * (len(data) // 2))
    del rows[ROW * kernel.table_fields(data, len(data), 0, rows) :]
    is_whole = bool(rows) and rows[ROW_END - ROW] == len(data)
    return rows if is_whole and all(tag & codec.TYPE_MASK != codec.START_GROUP for tag in rows[ROW_TAG::ROW]) else None


def _stands_alone(field: FieldInfo, numbers: list[int]) -> bool:
    if field.is_repeated or numbers.count(field.number) > 1:
        return False
    return not field.oneof_siblings or not any(number in numbers for number in field.oneof_siblings)


def _changes(old: bytes, new: bytes, field: FieldInfo, depth: int) -> list[ValueChange]:
    path = FieldPath((Name(field.name),))
    if field.message_type:
        inner = record_change(old, new, field.message_type, depth + 1)
        return [each._replace(path=path / each.path) for each in inner.values] if inner else []
    before, after = short_value(field, old), short_value(field, new)
    return [ValueChange(path, before, after)] if before and after and before != after else []
