# cython: language_level=3, boundscheck=True, wraparound=False, initializedcheck=False, cdivision=True, show_performance_hints=False
# flat_layout.py with C types, for compiled kernels to inline. The comments are there.

from protoloupe.wire.primitives_inline cimport Numbers, i64

cdef enum:
    TYPE_FIRST, TYPE_END, TYPE_FLAGS, TYPE_ONEOFS, TYPE_DIRECT, TYPE_DIRECT_SIZE, TYPE_ROW
cdef enum:
    IS_MAP_ENTRY = 1
    IS_MESSAGE_SET = 2
cdef enum:
    FIELD_NUMBER, FIELD_KIND, FIELD_TAG, FIELD_PACKED_TAG, FIELD_FLAGS, FIELD_ONEOF, FIELD_CHILD, FIELD_ROW
cdef enum:
    IS_REPEATED = 1
    IS_PACKED = 2
    IS_MAP = 4
    IS_REQUIRED = 8
    HAS_PRESENCE = 16
    CHECKS_UTF8 = 32
    IS_CLOSED_ENUM = 64
cdef enum:
    KIND_DOUBLE = 1
    KIND_FLOAT, KIND_INT64, KIND_UINT64, KIND_INT32, KIND_FIXED64, KIND_FIXED32
    KIND_BOOL, KIND_STRING, KIND_GROUP, KIND_MESSAGE, KIND_BYTES, KIND_UINT32, KIND_ENUM
    KIND_SFIXED32, KIND_SFIXED64, KIND_SINT32, KIND_SINT64
cdef enum:
    ENUM_FIRST, ENUM_END, ENUM_DEFAULT, ENUM_ROW

cdef inline i64 find_field(Numbers table, i64 type_row, i64 number) noexcept nogil:
    if number < table[type_row + TYPE_DIRECT_SIZE]:
        return table[table[type_row + TYPE_DIRECT] + number]
    return find_sorted(table, table[type_row + TYPE_FIRST], table[type_row + TYPE_END], FIELD_ROW, number)

cdef inline i64 find_enum_value(Numbers table, i64 enum_row, i64 number) noexcept nogil:
    return find_sorted(table, table[enum_row + ENUM_FIRST], table[enum_row + ENUM_END], 1, number)

cdef inline i64 find_sorted(Numbers table, i64 first, i64 end, i64 step, i64 number) noexcept nogil:
    cdef i64 low, high, middle, found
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
