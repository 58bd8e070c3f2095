"""Scalar values as the user reads and types them."""

from __future__ import annotations

import json
import math
import re
from typing import TYPE_CHECKING, Final

from protoloupe.errors import EditError
from protoloupe.wire.scalars import ScalarType, Value, format_float

if TYPE_CHECKING:
    from google.protobuf.descriptor import EnumDescriptor

_INTEGER: Final = re.compile(r"[+-]?(?:0x[0-9a-f]{1,40}|[0-9]{1,40})", re.IGNORECASE)
_BOOLEANS: Final = {"true": True, "false": False, "1": True, "0": False}
# Controls, line and paragraph separators, marks that change the direction of text, and undecodable bytes.
_UNPRINTABLE: Final = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SHORT_ESCAPES: Final = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def printable(text: str) -> str:
    """One line that cannot act on a terminal or reorder the text around it."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
            return _SHORT_ESCAPES.get(match[0]) or f"\\x{code & 0xFF:02x}"
        return f"\\u{code:04x}"

    return _UNPRINTABLE.sub(escape, text)


def printable_lines(text: str) -> str:
    """The same, but newlines and tabs stay."""
    return re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text)


def quoted(text: str) -> str:
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def format_key(key: Value) -> str:
    """As a path spells it."""
    text = json.dumps(key, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def format_value(value: Value, scalar: ScalarType, enum_type: EnumDescriptor | None = None) -> str:
    """The form that `parse_value` reads back."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return format_float(value, scalar)
    if isinstance(value, bytes):
        return value.hex()
    if enum_type and isinstance(value, int) and (named := enum_type.values_by_number.get(value)):
        return str(named.name)
    return str(value)


def parse_value(text: str, scalar: ScalarType, enum_type: EnumDescriptor | None = None, needed_by: str = "") -> Value:
    """Raises EditError, saying why, for a value that does not fit. `needed_by` is the type's name for the user."""
    if scalar.name == "string":
        return text
    word = text.strip()
    if enum_type:
        return _parse_enum(word, scalar, enum_type)
    if scalar.limits:
        return _parse_integer(word, scalar, needed_by)
    if scalar.name == "bytes":
        try:
            return bytes.fromhex(word.lower().removeprefix("0x"))
        except ValueError:
            raise EditError(f"{_cited(word)} is not bytes: give pairs of hex digits, such as 0a ff") from None
    if scalar.name == "bool":
        if word.lower() not in _BOOLEANS:
            raise EditError(f"{_cited(word)} is not a bool: give true or false")
        return _BOOLEANS[word.lower()]
    return _parse_float(word, scalar, needed_by)


def is_integer(text: str) -> bool:
    return bool(_INTEGER.fullmatch(text.strip()))


def _parse_integer(word: str, scalar: ScalarType, needed_by: str = "") -> int:
    assert scalar.limits
    if not is_integer(word):
        raise EditError(f"{_cited(word)} is not a whole number, as {needed_by or scalar.name} needs")
    value = int(word, 16 if "x" in word.lower() else 10)
    if value not in scalar.limits:
        raise EditError(f"{word} does not fit {scalar.name}, which runs from {scalar.limits[0]} to {scalar.limits[-1]}")
    return value


def _parse_float(word: str, scalar: ScalarType, needed_by: str) -> float:
    try:
        value = float(int(word, 16)) if is_integer(word) and "x" in word.lower() else float(word)
        scalar.encode(value)
    except ValueError:
        hint = "; the decimal mark is a point" if "," in word else ""
        raise EditError(f"{_cited(word)} is not a number, as {needed_by or scalar.name} needs{hint}") from None
    except OverflowError:
        value = math.inf
    if math.isinf(value) and "inf" not in word.lower():
        raise EditError(f"{word} does not fit {scalar.name}: it is too large")
    return value


def _parse_enum(word: str, scalar: ScalarType, enum_type: EnumDescriptor) -> int:
    if is_integer(word):
        number = _parse_integer(word, scalar)
        if number in enum_type.values_by_number or not enum_type.is_closed:
            return number
    else:
        # Not `values_by_name`, which ends a name at a NUL and fails on undecodable bytes.
        alike = [value for value in enum_type.values if value.name.lower() == word.lower()]
        alike = [value for value in alike if value.name == word] or alike
        if len(alike) == 1:
            return int(alike[0].number)
    names = [value.name for value in enum_type.values]
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    raise EditError(f"{_cited(word)} is not a value of {enum_type.name}, which has {listed}")


def _cited(word: str) -> str:
    return quoted(word if len(word) <= 40 else word[:40] + "...")
