"""Scalars in text format. `like` is a token whose spelling a new value follows."""

import math
import re
from typing import Final

from protoloupe import progress
from protoloupe.notation import scalars
from protoloupe.notation.field_names import PLAIN, NamedField
from protoloupe.notation.grammar import TEXT_STRING, bracketed_name
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS, format_float

# With no schema, the count of hex digits gives the wire type.
HEX_WIDTHS: Final = {"fixed32": 8, "fixed64": 16, "uint64": 20}
_KINDS_BY_HEX_WIDTH: Final = {width: kind for kind, width in HEX_WIDTHS.items()}

_INTEGER: Final = re.compile(r"[-+]?(?:(0[xX][0-9a-fA-F]+)|(0[0-7]*)|[1-9][0-9]{0,99})")
_FLOAT: Final = re.compile(
    r"([-+]?(?:(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:e[-+]?[0-9]++)?|inf(?:inity)?|nan))f?", re.IGNORECASE
)
_BOOL_SPELLINGS: Final = (("false", "true"), ("False", "True"), ("f", "t"), ("0", "1"))
_BOOLS: Final = {word: bytes([value]) for pair in _BOOL_SPELLINGS for value, word in enumerate(pair)}
BOOL_WORDS: Final = frozenset(word for word in _BOOLS if word.isalpha())

_STRING_PIECE: Final = re.compile(rf"#[^\r\n]*|({TEXT_STRING})")
_UNLIKE_PYTHON: Final = re.compile(rb"""\\[^0-3abfnrtv\\'"]""")
_ESCAPE: Final = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))")
_LETTER_ESCAPES: Final = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))

_NAMED_ESCAPES: Final = {9: r"\t", 10: r"\n", 13: r"\r", 34: r"\"", 39: r"\'", 92: r"\\"}
BYTE_ESCAPES: Final = [_NAMED_ESCAPES.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in range(256)]
# Controls and direction overrides would act in a terminal. Surrogates stand for bytes that are not UTF-8.
_NEEDS_ESCAPE: Final = re.compile("[\x00-\x1f\"'\\\\\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff]+")
_HIGH_ESCAPE: Final = re.compile(r"\\(?:[23][0-7]{2}|x[89a-fA-F]|[uU][0-9a-fA-F]{4})")
_CHUNK: Final = 1 << 16


def _to_int(token: str) -> int:
    match = _INTEGER.fullmatch(token) or _INTEGER.fullmatch(bracketed_name(token))
    if not match:
        raise ValueError("expected an integer")
    return int(match[0], 16 if match[1] else 8 if match[2] else 10)


def _parse_float(token: str, field: NamedField) -> bytes:
    match = _FLOAT.fullmatch(token) or _FLOAT.fullmatch(bracketed_name(token))
    if not match:
        raise ValueError("expected a decimal number")
    value = float(match[1])
    try:
        return SCALARS[field.kind].encode(value)
    except OverflowError:
        return SCALARS[field.kind].encode(math.copysign(math.inf, value))


def _parse_bool(token: str, field: NamedField) -> bytes:
    payload = _BOOLS.get(token) or (_INTEGER.fullmatch(token) and _BOOLS.get(str(_to_int(token))))
    if not payload:
        raise ValueError("expected true or false")
    return payload


def _parse_enum(token: str, field: NamedField) -> bytes:
    assert field.enum
    if token[0].isalpha() or token[0] == "_":
        return field.enum_payload(token)
    if token[0] in "\"'{<[":
        raise ValueError(f"expected a value of {field.enum.name}, without quotes")
    return field.enum_payload(scalars.checked(_to_int(token), "int32"))


def _parse_string(token: str, field: NamedField) -> bytes:
    quote, body = token[0], token[1:-1]
    if quote not in "\"'":
        raise ValueError("expected a string in quotes")
    if quote not in body:
        return _unescape(body)
    return b"".join([_unescape(piece[1:-1]) for piece in _STRING_PIECE.findall(token)])


def _unescape(body: str) -> bytes:
    try:
        data = body.encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a surrogate pair") from None
    if "\\" not in body:
        return data
    if _UNLIKE_PYTHON.search(data):
        return _ESCAPE.sub(_escaped_bytes, data)
    return data.decode("unicode_escape").encode("latin-1")


def _escaped_bytes(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, letter = match.groups()
    if letter:
        if letter in b"xuU":
            raise ValueError(f"\\{letter.decode()} lacks its hex digits")
        return bytes([_LETTER_ESCAPES[letter[0]]]) if letter[0] in _LETTER_ESCAPES else match[0]
    code = int(octal, 8) if octal else int(hexadecimal or short or long, 16)
    if (octal and code > 0xFF) or code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"{match[0].decode()} is no {'byte' if octal else 'character'}")
    return bytes([code]) if octal or hexadecimal else chr(code).encode()


PARSERS: Final[dict[str, scalars.Parser]] = {
    **scalars.integer_parsers(_to_int),
    "float": _parse_float,
    "double": _parse_float,
    "bool": _parse_bool,
    "enum": _parse_enum,
    "string": _parse_string,
    "bytes": _parse_string,
}


def parse_numbered(token: str, reading: str) -> tuple[int, bytes]:
    """The wire type and payload of a value with no schema."""
    if token[0] in "\"'":
        kind = "bytes"
    elif token.startswith("0x") and len(token) - 2 in _KINDS_BY_HEX_WIDTH:
        kind = _KINDS_BY_HEX_WIDTH[len(token) - 2]
    elif reading in SCALARS and SCALARS[reading].wire_type != codec.LENGTH_DELIMITED:
        kind = reading
    elif _INTEGER.fullmatch(token):
        kind = "int64" if token[0] == "-" else "uint64"
    elif token in _BOOLS:
        kind = "bool"
    else:
        kind = "float" if token[-1] in "fF" and not token.lower().endswith("inf") else "double"
    return SCALARS[kind].wire_type, PARSERS[kind](token, PLAIN[kind])


def spell(field: NamedField, payload: bytes, like: str) -> str:
    kind = field.kind
    if kind == "enum":
        return scalars.enum_text(field, payload, by_number=like[:1].isdigit() or like[:1] == "-")[0]
    if kind in ("string", "bytes"):
        quote = "'" if like[:1] == "'" else '"'
        if kind == "bytes" or (like and like.isascii() and _HIGH_ESCAPE.search(like)):
            return quote + _escape_bytes(payload) + quote
        return quote + _NEEDS_ESCAPE.sub(_escape_run, payload.decode("utf-8", "surrogateescape")) + quote
    value = SCALARS[kind].decode(payload)
    if isinstance(value, bool):
        return next((pair for pair in _BOOL_SPELLINGS if like in pair), _BOOL_SPELLINGS[0])[value]
    if isinstance(value, float):
        return _spell_float(value, kind, payload, like)
    if "x" in like.lower() and isinstance(value, int):
        digits = like.lower().partition("x")[2]
        width = len(digits) if digits.startswith("0") else 1
        return f"{'-' if value < 0 else ''}0x{abs(value):0{width}{'x' if like.endswith(digits) else 'X'}}"
    return str(value)


def _spell_float(value: float, kind: str, payload: bytes, like: str) -> str:
    if math.isnan(value):
        text = "-nan" if payload[-1] & 0x80 else "nan"
        if _parse_float(text, PLAIN[kind]) != payload:
            raise scalars.Unwritable("the payload of a NaN", text)
        return text
    text = format_float(value, SCALARS[kind])
    if like.lstrip("-").isdigit() and text != "-0.0":
        return text.removesuffix(".0")
    has_suffix = like[-1:] in ("f", "F") and not like[-2:-1].isalpha()
    return text + like[-1] if has_suffix and math.isfinite(value) else text


def _escape_run(match: re.Match[str]) -> str:
    return _escape_bytes(match[0].encode("utf-8", "surrogateescape"))


def _escape_bytes(payload: bytes) -> str:
    pieces = []
    for at in range(0, len(payload), _CHUNK):
        if at:
            progress.report("Writing the text", at, len(payload))
        pieces.append(payload[at : at + _CHUNK].decode("latin-1").translate(BYTE_ESCAPES))
    return "".join(pieces)
