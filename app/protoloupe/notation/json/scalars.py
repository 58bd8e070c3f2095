"""Scalars in JSON. `like` is a token whose spelling a new value follows."""

import base64
import json
import math
import re
from decimal import Decimal
from typing import Final

from protoloupe.notation import scalars, well_known
from protoloupe.notation.field_names import NamedField
from protoloupe.notation.grammar import JSON_NUMBER
from protoloupe.wire.scalars import SCALARS, format_float

NULL_VALUE: Final = "google.protobuf.NullValue"

_NUMBER: Final = re.compile(JSON_NUMBER)
_HEX: Final = re.compile(r"[0-9a-fA-F]*")
_SPECIAL_FLOATS: Final = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_LARGEST_FLOAT: Final = 3.4028234663852886e38
_TO_STANDARD_BASE64: Final = str.maketrans("-_", "+/")

quoted: Final = json.JSONEncoder(ensure_ascii=False).encode


def unquoted(token: str) -> str:
    """A string's content, or any other token as it is."""
    if token[0] != '"':
        return token
    return str(json.loads(token)) if "\\" in token else token[1:-1]


def string_of(token: str) -> str:
    if token[0] != '"':
        raise ValueError("expected a string")
    return unquoted(token)


def takes_null(field: NamedField) -> bool:
    """Whether null is one of the field's values, and not a way to leave it unset."""
    if field.enum:
        return field.enum.name == NULL_VALUE
    return field.kind == "message" and field.layout.name == well_known.VALUE


def _to_int(token: str) -> int:
    text = unquoted(token)
    if not _NUMBER.fullmatch(text):
        raise ValueError("expected an integer")
    if len(text) < 30 and text.lstrip("-").isdigit():
        return int(text)
    if abs(float(text)) > 1e20:
        raise ValueError("it is out of range")
    try:
        exact = Decimal(text)
    except ArithmeticError:
        raise ValueError("its exponent is out of range") from None
    if exact != exact.to_integral_value():
        raise ValueError("expected an integer")
    return int(exact)


def _parse_float(token: str, field: NamedField) -> bytes:
    text, encode = unquoted(token), SCALARS[field.kind].encode
    if not _NUMBER.fullmatch(text):
        if text not in _SPECIAL_FLOATS:
            raise ValueError('expected a number, "NaN", "Infinity" or "-Infinity"')
        return encode(_SPECIAL_FLOATS[text])
    try:
        if not math.isinf(value := float(text)):
            return encode(value)
    except OverflowError:
        pass
    raise ValueError(f"it is too large for a {field.kind}")


def _parse_bool(token: str, field: NamedField) -> bytes:
    if token not in ("true", "false"):
        raise ValueError("expected true or false")
    return b"\1" if token == "true" else b"\0"


def _parse_enum(token: str, field: NamedField) -> bytes:
    assert field.enum
    text = unquoted(token)
    if token == "null" and field.enum.name == NULL_VALUE:
        return b"\0"
    if _NUMBER.fullmatch(text):
        return field.enum_payload(scalars.checked(_to_int(token), "int32"))
    if token[0] != '"':
        raise ValueError(f"expected a value of {field.enum.name}")
    return field.enum_payload(text)


def _parse_string(token: str, field: NamedField) -> bytes:
    try:
        return string_of(token).encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a surrogate pair") from None


def _parse_bytes(token: str, field: NamedField) -> bytes:
    text = string_of(token)
    # Google's library writes these ids as base64, which its padding tells from hex.
    if field.is_hex and not text.endswith("="):
        if len(text) % 2 or not _HEX.fullmatch(text):
            raise ValueError("expected pairs of hex digits")
        return bytes.fromhex(text)
    text = "".join(text.split()).rstrip("=").translate(_TO_STANDARD_BASE64)
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise ValueError("expected base64") from None


PARSERS: Final[dict[str, scalars.Parser]] = {
    **scalars.integer_parsers(_to_int),
    "float": _parse_float,
    "double": _parse_float,
    "bool": _parse_bool,
    "enum": _parse_enum,
    "string": _parse_string,
    "bytes": _parse_bytes,
}


def parse_key(token: str, field: NamedField) -> bytes:
    return PARSERS[field.kind](unquoted(token) or token if field.kind == "bool" else token, field)


def spell_key(field: NamedField, payload: bytes) -> str:
    text = spell(field, payload, "")
    return text if text[0] == '"' else f'"{text}"'


def spell(field: NamedField, payload: bytes, like: str) -> str:
    kind = field.kind
    if kind == "string":
        try:
            text = payload.decode()
        except UnicodeDecodeError:
            raise scalars.Unwritable("a string that is not UTF-8") from None
        return json.dumps(text) if "\\u" in like and like.isascii() else quoted(text)
    if kind == "bytes":
        return f'"{_spell_bytes(field, payload, like.strip(chr(34)))}"'
    if field.enum:
        if field.enum.name == NULL_VALUE and payload == b"\0":
            return "null"
        by_number = bool(_NUMBER.fullmatch(unquoted(like))) if like else field.is_enum_number
        text, is_name = scalars.enum_text(field, payload, by_number=by_number)
        return f'"{text}"' if is_name or (like[:2].strip('"').isdigit() and like[0] == '"') else text
    value = SCALARS[kind].decode(payload)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return _spell_float(value, kind, payload, like)
    return f'"{value!s}"' if (like[0] == '"' if like else kind.endswith("64") and not field.is_own) else str(value)


def _spell_float(value: float, kind: str, payload: bytes, like: str) -> str:
    if math.isnan(value):
        if payload != scalars.QUIET_NANS[kind]:
            raise scalars.Unwritable("the sign or payload of a NaN", '"NaN"')
        return '"NaN"'
    if math.isinf(value):
        return '"Infinity"' if value > 0 else '"-Infinity"'
    # The shortest form of the largest float lies just above it, and Google's Python parser refuses that.
    text = repr(value) if abs(value) == _LARGEST_FLOAT else format_float(value, SCALARS[kind])
    if like.strip('"-').isdigit() and text != "-0.0":
        text = text.removesuffix(".0")
    return f'"{text}"' if like[:1] == '"' and _NUMBER.fullmatch(like[1:-1]) else text


def _spell_bytes(field: NamedField, payload: bytes, like: str) -> str:
    text = (base64.urlsafe_b64encode if "-" in like or "_" in like else base64.b64encode)(payload).decode()
    if field.is_hex and not (like.endswith("=") and text.endswith("=")):
        return payload.hex().upper() if like.isupper() else payload.hex()
    return text.rstrip("=") if len(like) % 4 and "\\" not in like else text
