"""What scalars share in both notations. A parser turns a token into a payload, or raises ValueError."""

import math
from collections.abc import Callable
from typing import Final

from protoloupe.notation.field_names import NamedField
from protoloupe.wire.scalars import SCALARS

Parser = Callable[[str, NamedField], bytes]

INTEGERS: Final = {name: scalar.limits for name, scalar in SCALARS.items() if scalar.limits}
QUIET_NANS: Final = {kind: SCALARS[kind].encode(math.nan) for kind in ("float", "double")}


class Unwritable(ValueError):
    """The notation cannot hold a value. `nearest` is what it can hold of it, if anything."""

    def __init__(self, what: str, nearest: str | None = None) -> None:
        super().__init__(what)
        self.nearest = nearest


def checked(value: int, kind: str) -> int:
    limits = INTEGERS[kind]
    if value not in limits:
        raise ValueError(f"{kind} holds {limits.start} to {limits.stop - 1}")
    return value


def integer_parsers(to_int: Callable[[str], int]) -> dict[str, Parser]:
    """A parser for each integer type. Most numbers in a text are small, so those are looked up."""

    def parser_for(kind: str) -> Parser:
        encode = SCALARS[kind].encode
        small = {str(value): encode(value) for value in range(128)}
        return lambda token, field: small.get(token) or encode(checked(to_int(token), kind))

    return {kind: parser_for(kind) for kind in INTEGERS}


def is_utf8(payload: bytes) -> bool:
    try:
        payload.decode()
    except UnicodeDecodeError:
        return False
    return True


def enum_text(field: NamedField, payload: bytes, *, by_number: bool) -> tuple[str, bool]:
    """An enum value's name or else its number, and whether it is the name."""
    assert field.enum
    number = int(field.decode(payload))
    name = None if by_number else field.enum.names.get(number)
    return name or str(number), name is not None
