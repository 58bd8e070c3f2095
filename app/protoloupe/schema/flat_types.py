"""A message type and all that it reaches as one array of numbers, for kernels. `flat_layout.py` names its columns."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Final

from google.protobuf.descriptor import Descriptor, EnumDescriptor, EnumValueDescriptor

from protoloupe.schema import flat_layout as flat
from protoloupe.schema.fields import FieldInfo, MessageLayout, layout_of

ROOT_ROW: Final = 0  # of the first type given
_DIRECT_NUMBERS: Final = 256  # higher field numbers are found by bisection


class FlatTypes:
    """The rows of some message types, and of the fields, types and enums that they reach.

    A row is an offset into `table`. The dictionaries say what each row stands for.
    """

    def __init__(self, *roots: Descriptor) -> None:
        self.table = array("q")
        self.type_rows: dict[Descriptor, int] = {}
        self.layouts: dict[int, MessageLayout] = {}
        self.fields: dict[int, FieldInfo] = {}
        self.enum_values: dict[int, EnumValueDescriptor] = {}  # of aliases, the first
        self._enum_rows: dict[EnumDescriptor, int] = {}
        pending = list(reversed(roots))
        while pending:
            if (descriptor := pending.pop()) not in self.type_rows:
                layout = layout_of(descriptor)
                self._add_type(layout)
                pending += [field.message_type for field in layout.declared if field.message_type]
        for row, field in self.fields.items():
            if field.message_type:
                self.table[row + flat.FIELD_CHILD] = self.type_rows[field.message_type]
            elif field.enum_type:
                self.table[row + flat.FIELD_CHILD] = self._enum_row(field.enum_type)

    def pack_names(self, names: Mapping[int, bytes]) -> tuple[bytes, array[int]]:
        """A blob and its bounds: what was given for `row` is `blob[bounds[row] : bounds[row + 1]]`.

        A field has FIELD_ROW such places, so it may have a further name at `row + 1`, and so on.
        """
        pieces = [names.get(row, b"") for row in range(len(self.table))]
        return b"".join(pieces), array("q", accumulate(map(len, pieces), initial=0))

    def _add_type(self, layout: MessageLayout) -> None:
        fields = sorted(layout.declared, key=lambda field: field.number)
        oneofs = list(dict.fromkeys(field.oneof for field in fields if field.oneof))
        row = len(self.table)
        first = row + flat.TYPE_ROW
        end = first + flat.FIELD_ROW * len(fields)
        rows = dict(zip((field.number for field in fields), range(first, end, flat.FIELD_ROW), strict=True))
        direct_size = 1 + max((number for number in rows if number < _DIRECT_NUMBERS), default=0)
        flags = flat.IS_MAP_ENTRY * layout.descriptor.GetOptions().map_entry
        flags |= flat.IS_MESSAGE_SET * layout.is_message_set
        self.type_rows[layout.descriptor], self.layouts[row] = row, layout
        self.table.extend((first, end, flags, len(oneofs), end, direct_size))
        for field in fields:
            self.fields[rows[field.number]] = field
            oneof = oneofs.index(field.oneof) if field.oneof else -1
            self.table.extend(
                (field.number, field.descriptor.type, field.tag, field.packed_tag, _flags(field), oneof, -1)
            )
        self.table.extend(rows.get(number, -1) for number in range(direct_size))

    def _enum_row(self, enum: EnumDescriptor) -> int:
        if enum not in self._enum_rows:
            by_number = {value.number: value for value in reversed(list(enum.values))}
            row = self._enum_rows[enum] = len(self.table)
            first = row + flat.ENUM_ROW
            self.table.extend((first, first + len(by_number), enum.values[0].number))
            for number in sorted(by_number):
                self.enum_values[len(self.table)] = by_number[number]
                self.table.append(number)
        return self._enum_rows[enum]


def _flags(field: FieldInfo) -> int:
    return (
        flat.IS_REPEATED * field.is_repeated
        | flat.IS_PACKED * field.is_packed
        | flat.IS_MAP * field.is_map
        | flat.IS_REQUIRED * field.is_required
        | flat.HAS_PRESENCE * field.has_presence
        | flat.CHECKS_UTF8 * field.checks_utf8
        | flat.IS_CLOSED_ENUM * (field.closed_values is not None)
    )


@lru_cache(maxsize=64)
def flat_types_of(descriptor: Descriptor) -> FlatTypes:
    return FlatTypes(descriptor)
