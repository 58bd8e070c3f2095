"""Where the values of a JSON text lie, so that one can be replaced and every other character kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

_BLANKS: Final = re.compile(r"[ \t\r\n]*")
_DECODER: Final = json.JSONDecoder(strict=False)  # some recorders leave control characters in their strings


class JsonMember(NamedTuple):
    """A member of an object or an element of a list."""

    key: str | int
    value: Any
    start: int
    end: int


def members(text: str, at: int, until: str | None = None) -> Iterator[JsonMember]:
    """The members of the object or list at an offset. Raises JSONDecodeError.

    The one with the key `until` is the last, and is not read, however large it is: only its start is given.
    """
    at = _skip(text, at)
    closing = {"{": "}", "[": "]"}.get(text[at : at + 1])
    if not closing:
        raise json.JSONDecodeError("Expecting an object or a list", text, at)
    at, index = _skip(text, at + 1), 0
    while not text.startswith(closing, at):
        at = _expect(text, at, ",") if index else at
        key: str | int = index
        if closing == "}":
            key, at = _read(text, at)
            at = _expect(text, _skip(text, at), ":")
        if until is not None and key == until:
            yield JsonMember(key, None, at, at)
            return
        value, end = _read(text, at)
        yield JsonMember(key, value, at, end)
        at, index = _skip(text, end), index + 1


def member_at(text: str, at: int, *keys: str | int) -> JsonMember | None:
    """The value that these keys lead to. Of two with one key it is the last, as for `json.loads`."""
    found = None
    for key in keys:
        found = next(reversed([each for each in members(text, at) if each.key == key]), None)
        if found is None:
            break
        at = found.start
    return found


def _read(text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError):
        raise json.JSONDecodeError("Too deep a value or too long a number", text, at) from None


def _skip(text: str, at: int) -> int:
    blanks = _BLANKS.match(text, at)
    return blanks.end() if blanks else at


def _expect(text: str, at: int, sign: str) -> int:
    if not text.startswith(sign, at):
        raise json.JSONDecodeError(f"Expecting {sign!r}", text, at)
    return _skip(text, at + 1)
