"""The well-known types that have a JSON form of their own."""

import math
import re
from typing import Any, Final

from protoloupe.notation.decoded_message import DecodedMessage
from protoloupe.notation.field_names import NamedField
from protoloupe.notation.scalars import Unwritable
from protoloupe.schema.fields import ANY_TYPE

STRUCT: Final = "google.protobuf.Struct"
VALUE: Final = "google.protobuf.Value"
LIST_VALUE: Final = "google.protobuf.ListValue"
WRAPPERS: Final = frozenset(
    f"google.protobuf.{name}Value"
    for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
)

# The types that are one string: its pattern, and an example.
STRINGS: Final = {
    "google.protobuf.Timestamp": (
        r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)",
        "a time from year 1 to 9999, such as 2024-01-31T12:00:00Z",
    ),
    "google.protobuf.Duration": (r"-?\d{1,20}(\.\d{1,9})?s", "a duration of up to 10,000 years, such as 1.5s"),
    "google.protobuf.FieldMask": (r"[^_]*", "camelCase paths with commas between them"),
}
SPECIAL: Final = frozenset({ANY_TYPE, STRUCT, VALUE, LIST_VALUE, *WRAPPERS, *STRINGS})

# By a token's first character, the member of a Value that it sets. Any other is a number.
_VALUE_MEMBERS: Final = {"n": 1, '"': 3, "t": 4, "f": 4, "{": 5, "[": 6}


def member_for(type_name: str, first: str) -> int:
    """The number of the field that a token sets in a Value, a Struct, a ListValue or a wrapper."""
    return _VALUE_MEMBERS.get(first, 2) if type_name == VALUE else 1


def is_plain_member(field: NamedField, value: DecodedMessage) -> bool:
    """Whether this member of a Value is written as such a field is elsewhere: not null, NaN or infinite."""
    return math.isfinite(float(field.decode(value.last(field)))) if field.kind == "double" else not field.enum


def _new(type_name: str) -> Any:
    from google.protobuf import duration_pb2, field_mask_pb2, timestamp_pb2

    classes = (timestamp_pb2.Timestamp, duration_pb2.Duration, field_mask_pb2.FieldMask)
    return dict(zip(STRINGS, classes, strict=True))[type_name]()


def parse_string(type_name: str, text: str) -> bytes:
    pattern, example = STRINGS[type_name]
    message = _new(type_name)
    try:
        if re.fullmatch(pattern, text, re.ASCII):
            message.FromJsonString(text)
            return bytes(message.SerializeToString())
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"expected {example}")


def spell_string(type_name: str, payload: bytes) -> str:
    from google.protobuf.message import DecodeError

    try:
        return str(_new(type_name).FromString(payload).ToJsonString())
    except (ValueError, OverflowError, DecodeError):
        raise Unwritable(f"a {type_name.rpartition('.')[2]} that has no JSON form") from None
