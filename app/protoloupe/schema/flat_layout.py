"""The columns of `FlatTypes` and its look-ups, for kernels that run uncompiled.

`flat_layout_inline.pxd` repeats these constants and bodies with C types.
"""

from collections.abc import Sequence

# A row for each message type. Its fields are the rows from TYPE_FIRST to before TYPE_END, in order of number.
# TYPE_DIRECT is where its TYPE_DIRECT_SIZE slots start, which hold the row of each low field number, or -1.
TYPE_FIRST, TYPE_END, TYPE_FLAGS, TYPE_ONEOFS, TYPE_DIRECT, TYPE_DIRECT_SIZE, TYPE_ROW = range(7)
IS_MAP_ENTRY = 1
IS_MESSAGE_SET = 2

# A row for each field. FIELD_TAG is that of one element, and FIELD_PACKED_TAG that of a run, or 0.
# FIELD_ONEOF counts from 0 within the type. FIELD_CHILD is the row of a message type or of an enum. Both may be -1.
FIELD_NUMBER, FIELD_KIND, FIELD_TAG, FIELD_PACKED_TAG, FIELD_FLAGS, FIELD_ONEOF, FIELD_CHILD, FIELD_ROW = range(8)
IS_REPEATED = 1
IS_PACKED = 2
IS_MAP = 4
IS_REQUIRED = 8
HAS_PRESENCE = 16
CHECKS_UTF8 = 32
IS_CLOSED_ENUM = 64

# The values of `FieldDescriptorProto.Type`.
KIND_DOUBLE, KIND_FLOAT, KIND_INT64, KIND_UINT64, KIND_INT32, KIND_FIXED64, KIND_FIXED32 = range(1, 8)
KIND_BOOL, KIND_STRING, KIND_GROUP, KIND_MESSAGE, KIND_BYTES, KIND_UINT32, KIND_ENUM = range(8, 15)
KIND_SFIXED32, KIND_SFIXED64, KIND_SINT32, KIND_SINT64 = range(15, 19)

# A row for each enum: its distinct numbers lie in order from ENUM_FIRST to before ENUM_END.
ENUM_FIRST, ENUM_END, ENUM_DEFAULT, ENUM_ROW = range(4)


def find_field(table: Sequence[int], type_row: int, number: int) -> int:
    """The row of a type's field, or -1."""
    if number < table[type_row + TYPE_DIRECT_SIZE]:
        return table[table[type_row + TYPE_DIRECT] + number]
    return find_sorted(table, table[type_row + TYPE_FIRST], table[type_row + TYPE_END], FIELD_ROW, number)


def find_enum_value(table: Sequence[int], enum_row: int, number: int) -> int:
    """Where an enum's number lies in the table, or -1."""
    return find_sorted(table, table[enum_row + ENUM_FIRST], table[enum_row + ENUM_END], 1, number)


def find_sorted(table: Sequence[int], first: int, end: int, step: int, number: int) -> int:
    """Of the rows from `first` to `end`, the one that starts with `number`; or -1."""
    low = 0
    high = (end - first) // step
    while low < high:
        middle = (low + high) >> 1
        found = table[first + middle * step]
        if found == number:
            return first + middle * step
        if found < number:
            low = middle + 1
        else:
            high = middle
    return -1
