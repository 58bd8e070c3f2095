"""The export of a table's plain records by the kernel, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from protoloupe.analysis.leaves import SMALL_BATCH, RecordPaths, record_type
from protoloupe.analysis.leaves_kernel import SCALARS, Slot
from protoloupe.analysis.table import rows_kernel
from protoloupe.analysis.table.cells import Cell, Column, kind_of, value_text
from protoloupe.analysis.table.rows_kernel import CellStyle, RowWriter
from protoloupe.analysis.table.table import Table, in_order
from protoloupe.bulk.batches import Batch, batches
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree.field_path import Index
from protoloupe.wire.scalars import Value

_FORMS: Final = {
    "enum": (rows_kernel.ENUM, 32),
    "bool": (rows_kernel.BOOL, 64),
    "float": (rows_kernel.FLOAT, 32),
    "double": (rows_kernel.FLOAT, 64),
    "string": (rows_kernel.STRING, 64),
    "bytes": (rows_kernel.BYTES, 64),
    **{
        f"{stem}{bits}": (form, bits)
        for stem, form in (
            ("uint", rows_kernel.UNSIGNED),
            ("fixed", rows_kernel.UNSIGNED),
            ("int", rows_kernel.SIGNED),
            ("sfixed", rows_kernel.SIGNED),
            ("sint", rows_kernel.ZIGZAG),
        )
        for bits in (32, 64)
    },
}


class PlainRows:
    """A writer of a table's plain records, which names the others by their indexes.

    `spell` gives a cell's bytes in the output. With `label`, the lines are JSON objects and it gives their keys.
    """

    def __init__(
        self, table: Table, spell: Callable[[Cell], bytes], label: Callable[[Column], bytes] | None = None
    ) -> None:
        self._table, self._spell, self._label = table, spell, label
        self._descriptor = record_type(table.node)
        self._styles: dict[Column, CellStyle] = {}
        self._columns: dict[Slot, Column] = {}
        self._positions: dict[Column, int] = {}
        self._placed = 0
        if self._descriptor:
            self._paths = RecordPaths(self._descriptor, self._prepare)
            self._writer = RowWriter(self._paths.reader, label is not None, self._spell_payloads)

    def parts(self) -> Iterator[Batch | range]:
        """All records in order: batches, and the indexes of those that cannot be plain."""
        if not self._descriptor or self._table.is_reordered:
            yield range(self._table.count)
            return
        for batch in batches(self._table.node, stop=self._table.count, size=SMALL_BATCH):
            if isinstance(batch, Batch):
                is_ours = batch.descriptor is self._descriptor
                yield batch if is_ours else range(batch.first, batch.first + batch.length)
            elif batch.element_index is not None:
                yield range(batch.element_index, batch.element_index + 1)

    def filled_columns(self) -> list[Column]:
        return [column for column, style in self._styles.items() if style.is_filled]

    def choose(self, columns: Sequence[Column]) -> None:
        """Write these columns, in this order."""
        self._positions = {column: position for position, column in enumerate(columns)}
        for column, position in self._positions.items():
            if style := self._styles.get(column):
                style.position = position
        if self._descriptor and not self._label:
            self._writer.columns = len(columns)

    def survey_and_choose_all(self, part: Batch | range) -> None:
        if self._descriptor and self._paths.is_full:
            self._styles, self._columns, self._placed = {}, {}, 0
            self._paths.forget()
        if isinstance(part, Batch):
            self._writer.survey(part.data, part.rows, part.trailer_size)
        if len(self._styles) > self._placed:
            self._placed = len(self._styles)
            self.choose(in_order(self._styles))

    def write(self, part: Batch | range) -> Iterator[bytes | int]:
        """A part's lines with the chosen columns, and between them the index of each record that is not plain.

        It learns the part's columns too, but writes none that was not chosen.
        """
        if isinstance(part, range):
            yield from part
            return
        row = 0
        while row < part.length:
            row = self._writer.write(part.data, part.rows, part.trailer_size, row)
            if lines := self._writer.take():
                yield lines
            if row < part.length:
                yield part.first + row
                row += 1

    def _prepare(self, slot: Slot, key: bytes | None) -> None:
        field = slot.field
        assert field
        assert slot.parent
        above = self._columns.get(slot.parent, self._table.top)
        if key is not None:
            column = above.entry(layout_of(field.descriptor.containing_type).declared[0].decode(key))
        elif isinstance(slot.step, Index):
            column = above.child(slot.step, rank=slot.step.position)
        else:
            column = above.field(field)
        self._columns[slot] = column
        if field.scalar:
            slot.note = self._styles[column] = self._style(field, column)

    def _style(self, field: FieldInfo, column: Column) -> CellStyle:
        style = CellStyle(*_FORMS[field.kind], field.has_presence or field.is_repeated)
        style.position = self._positions.get(column, -1)
        style.label = self._label(column) if self._label else b""
        if not field.has_presence and not field.is_repeated:
            style.default = self._spell(_cell(field, [field.default], is_list=False))
        if field.enum_type:
            named = field.enum_type.values_by_number
            style.names = {number & style.mask: named[number].name.encode() for number in named}
        return style

    def _spell_payloads(self, slot: Slot, payloads: list[bytes]) -> bytes:
        assert slot.field
        return self._spell(_cell(slot.field, list(map(slot.field.decode, payloads)), slot.shape == SCALARS))


def _cell(field: FieldInfo, values: list[Value], is_list: bool) -> Cell:
    assert field.scalar
    texts = [value_text(value, field.scalar, field.enum_type) for value in values]
    return Cell(texts if is_list else texts[0], kind_of(field.scalar, field.enum_type))
