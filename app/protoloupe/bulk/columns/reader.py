"""A tree of wanted columns, and the reader that has the kernel fill their cells from a batch."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field as attribute
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from protoloupe.bulk.batches import Batch
from protoloupe.bulk.columns import column_kernel as kernel
from protoloupe.errors import LimitError
from protoloupe.schema.fields import FieldInfo, layout_of

_MAX_CELLS: Final = 1 << 21  # a batch that needs more is read in parts
_MAX_BATCH_SIZE: Final = (1 << 31) - 1  # Arrow's offsets have 32 bits
_DIRECT_NUMBERS: Final = 128
_LOW_32_BITS: Final = 0xFFFFFFFF


@dataclass(eq=False)
class FieldColumn:
    """A field to be read. A message with no `children` is read as its bytes. A map has its key and value."""

    name: str
    field: FieldInfo
    children: list[FieldColumn] | None = None
    keys: tuple[bytes, ...] | None = None  # of a map from strings to messages: read just these, each as a column

    @property
    def is_opaque(self) -> bool:
        return self.children is None and not self.field.scalar


class ColumnCells(NamedTuple):
    """What the kernel read of one column: a value and a flag for each row, and the same for each child."""

    values: NDArray[np.uint64]
    present: NDArray[np.bool_]
    children: list[ColumnCells]
    counts: NDArray[np.int64] | None = None  # of a list: how many of its rows lie in each row of its message

    def kept(self, mask: NDArray[np.bool_]) -> ColumnCells:
        """Only some of its own rows."""
        children = [child.within(mask) for child in self.children]
        return ColumnCells(self.values[mask], self.present[mask], children, self.counts)

    def within(self, mask: NDArray[np.bool_]) -> ColumnCells:
        """Only what lies in some rows of its message."""
        if self.counts is None:
            return self.kept(mask)
        return self.kept(np.repeat(mask, self.counts))._replace(counts=self.counts[mask])


@dataclass(eq=False)
class _Slot:
    """A column's place in the kernel's plan."""

    field: FieldInfo | None
    action: int
    is_list: bool = False
    key: bytes = b""
    children: list[_Slot] = attribute(default_factory=list)
    unwanted: list[_Slot] = attribute(default_factory=list)  # members of a oneof, read since they clear the others
    at: int = kernel.ROOT
    per_row: float = 0.25  # of a list: the room that it gets for each row of the batch


class ColumnReader:
    """Reads batches into the cells of some columns. With `are_values`, each element is a value of the only one."""

    def __init__(self, columns: list[FieldColumn], are_values: bool = False) -> None:
        self.has_other_keys = False  # whether the last batch had a key that a map's `keys` lack
        self._are_values = are_values
        self._root = _message_slot(None, kernel.READ_MESSAGE, columns)
        self._slots = [self._root]
        self._plan = array("q", bytes(8 * kernel.COLUMN))
        self._keys = bytearray(1)
        for slot in self._slots:  # grows as it goes
            self._add(slot)
        self._cells, self._present = np.zeros(0, np.uint64), np.zeros(0, np.bool_)

    def read(self, batch: Batch) -> Iterator[tuple[Batch, ColumnCells]]:
        """Parts of the batch, with their cells, which last until the next. A broken record's row is absent."""
        if len(batch.data) > _MAX_BATCH_SIZE:
            raise LimitError(f"element {batch.first + batch.length - 1:,} is past the limit of 2 GiB for a query")
        start, count = 0, batch.length
        while start < batch.length:
            part = batch.sliced(start, start + count)
            size = self._lay_out(self._root, part.length, part.length, 0)
            if size > _MAX_CELLS and part.length > 1:
                count = part.length // 2
            elif self._fill(part, size):
                yield part, self._collect(self._root, part.length, part.data)
                start += part.length

    def _add(self, slot: _Slot) -> None:
        plan, at = self._plan, slot.at
        plan[at + kernel.ACTION] = slot.action
        if field := slot.field:
            plan[at + kernel.NUMBER], plan[at + kernel.TAG] = field.number, field.tag
            plan[at + kernel.PACKED_TAG] = field.packed_tag
            is_alone = not slot.is_list and plan[at + kernel.SIBLING] == at
            if is_alone and slot.action in (kernel.READ_NUMBER, kernel.READ_SPAN):
                plan[at + kernel.PLAIN_TAG] = field.tag
        members, store = (slot.key, self._keys) if slot.key else (_closed_numbers(field), plan)
        plan[at + kernel.SET_FIRST], plan[at + kernel.SET_END] = len(store), len(store) + len(members)
        store.extend(members)
        children = sorted(slot.children + slot.unwanted, key=_number)
        plan[at + kernel.FIRST] = len(plan)
        for child in children:
            child.at = len(plan)
            plan.frombytes(bytes(8 * kernel.COLUMN))
        plan[at + kernel.END] = plan[at + kernel.DIRECT] = len(plan)
        by_number = {_number(child): child.at for child in children}
        plan[at + kernel.DIRECT_SIZE] = _DIRECT_NUMBERS if children else 0
        plan.extend(by_number.get(number, -1) for number in range(plan[at + kernel.DIRECT_SIZE]))
        rings: dict[object, list[int]] = {}
        for child in children:
            rings.setdefault((child.field and child.field.oneof) or child, []).append(child.at)
        for ring in rings.values():
            for position, member in enumerate(ring):
                plan[member + kernel.SIBLING] = ring[position - 1]
        self._slots += children

    def _lay_out(self, slot: _Slot, batch_rows: int, rows: int, used: int) -> int:
        """Give a column and those beneath it their cells, from `used` on. Returns where they end."""
        plan, at = self._plan, slot.at
        plan[at + kernel.COUNTS], plan[at + kernel.SIZE] = -1, 0
        if slot.is_list:
            plan[at + kernel.COUNTS], used = used, used + rows
            rows = int(slot.per_row * batch_rows) + 16
        plan[at + kernel.CELLS], plan[at + kernel.CAPACITY] = used, rows
        used += rows
        for child in slot.children + slot.unwanted:
            used = self._lay_out(child, batch_rows, rows, used)
        return used

    def _fill(self, batch: Batch, size: int) -> bool:
        """False if a list was too short. It is longer the next time."""
        if size > len(self._cells):
            self._cells, self._present = np.empty(size, np.uint64), np.empty(size, np.bool_)
        self._cells[:size], self._present[:size] = 0, False
        plan, cells, present = self._plan, as_buffer(self._cells), as_buffer(self._present)
        done, full = kernel.read_rows(
            batch.data, batch.rows, batch.trailer_size, self._are_values, plan, bytes(self._keys), cells, present
        )
        if full:
            slot = next(each for each in self._slots if each.at == full)
            capacity = plan[full + kernel.CAPACITY]
            slot.per_row = min(max(1.25 * batch.length / (done + 1), 2), 16) * capacity / batch.length
            return False
        for slot in self._slots:  # so that one long list does not make all later parts short
            if slot.is_list:
                slot.per_row = min(slot.per_row, 4 * plan[slot.at + kernel.SIZE] / batch.length + 0.01)
        self.has_other_keys = any(plan[each.at + kernel.SIZE] for each in self._slots if each.action == kernel.BY_KEY)
        return True

    def _collect(self, slot: _Slot, rows: int, data: bytes) -> ColumnCells:
        plan, at, counts = self._plan, slot.at, None
        if slot.is_list:
            counts = self._cells[plan[at + kernel.COUNTS] :][:rows].view(np.int64)
            rows = plan[at + kernel.SIZE]
        own = slice(plan[at + kernel.CELLS], plan[at + kernel.CELLS] + rows)
        children = [self._collect(child, rows, data) for child in slot.children]
        cells = ColumnCells(self._cells[own], self._present[own], children, counts)
        key = slot.children[0].field if slot.action == kernel.READ_ENTRY and rows else None
        return _without_replaced(cells, key, data) if key else cells


def as_buffer(values: NDArray[Any]) -> Any:
    """For the kernel. Uncompiled, it needs Python's own numbers, which do not overflow."""
    return (values.view(np.uint8) if values.dtype == np.bool_ else values).data


def offsets_of(counts: NDArray[Any]) -> NDArray[np.int32]:
    offsets = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=offsets[1:], dtype=np.int32)
    return offsets


def _without_replaced(entries: ColumnCells, key: FieldInfo, data: bytes) -> ColumnCells:
    assert entries.counts is not None and key.scalar
    keys = entries.children[0].values
    if key.kind == "bool":
        keys = (keys != 0).astype(np.uint64)
    elif key.kind.endswith("32"):
        keys = keys.astype(np.uint32).astype(np.uint64)
    slots = np.full(2 << int(entries.counts.max()).bit_length(), -1, np.int64)
    counts, present = as_buffer(entries.counts), as_buffer(entries.present)
    kernel.drop_replaced(data, as_buffer(keys), not key.scalar.is_packable, counts, present, as_buffer(slots))
    if entries.present.all():
        return entries
    kept_before = offsets_of(entries.present)[offsets_of(entries.counts)]
    return entries.kept(entries.present)._replace(counts=np.diff(kept_before).astype(np.int64))


def _number(slot: _Slot) -> int:
    return slot.field.number if slot.field else 0


def _closed_numbers(field: FieldInfo | None) -> list[int]:
    return sorted(number & _LOW_32_BITS for number in (field and field.closed_values) or ())


def _message_slot(field: FieldInfo | None, action: int, columns: list[FieldColumn]) -> _Slot:
    slot = _Slot(field, action, bool(field and field.is_repeated), children=list(map(_slot, columns)))
    wanted = {column.field.number for column in columns}
    for number in sorted({number for column in columns for number in column.field.oneof_siblings} - wanted):
        sibling = layout_of(columns[0].field.descriptor.containing_type).by_number[number]
        slot.unwanted.append(_Slot(sibling, _value_action(sibling)))
    return slot


def _slot(column: FieldColumn) -> _Slot:
    field = column.field
    if column.children is None:  # the parts of a split message are read as a list, to be joined
        return _Slot(field, _value_action(field), field.is_repeated or column.is_opaque)
    if column.keys is None:
        return _message_slot(field, kernel.READ_ENTRY if field.is_map else kernel.READ_MESSAGE, column.children)
    entries = [_Slot(None, kernel.READ_MESSAGE, key=key, children=[_slot(column.children[1])]) for key in column.keys]
    return _Slot(field, kernel.BY_KEY, children=entries)


def _value_action(field: FieldInfo) -> int:
    if not field.scalar or not field.scalar.is_packable:
        return kernel.READ_SPAN
    return kernel.READ_NUMBER if field.closed_values is None else kernel.READ_CLOSED_ENUM
