"""The values that a bulk edit sets: how a command stores them, and how the kernel takes them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from protoloupe.bulk import route_kernel
from protoloupe.bulk.routes import kernel_value
from protoloupe.bulk.walking import Numbers
from protoloupe.editing.set_from_text import is_utf8
from protoloupe.errors import EditError
from protoloupe.schema.fields import FieldInfo
from protoloupe.storage.rope import Rope
from protoloupe.tree.scalar_text import parse_value
from protoloupe.wire import codec
from protoloupe.wire.scalars import ScalarType

# Text as `set` takes it, a number, or a payload. None deletes. A dict has texts for several paths within the element.
NewValue: TypeAlias = str | int | float | Rope | dict[str, str] | None


def stored(chunks: Iterable[Sequence[NewValue]]) -> Rope:
    """A line of JSON for each chunk. None of the values may be a payload."""
    return Rope.from_chunks(json.dumps(chunk, separators=(",", ":")).encode() + b"\n" for chunk in chunks)


def loaded(values: Rope) -> Iterator[list[NewValue]]:
    pending: list[bytes] = []
    for chunk in values.chunks("Editing"):
        *lines, rest = chunk.split(b"\n")
        for line in lines:
            yield json.loads(b"".join([*pending, line]))
            pending = []
        pending.append(rest)


def as_text(value: str | float, scalar: ScalarType | None) -> str:
    """A whole number fits an integer field, though SQL's division makes a float of it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    is_whole = isinstance(value, float) and value.is_integer() and bool(scalar and scalar.limits)
    return str(int(value) if is_whole else value)


def for_kernel(values: Sequence[NewValue], field: FieldInfo | None, literals: bytes) -> tuple[bytes, Numbers]:
    """The route's literals, then the values; and the range of each value in those bytes."""
    if field and (numbers := _numbers(values, field)) is not None:
        bounds = np.arange(len(values) + 1) * numbers.itemsize + len(literals)
        return literals + numbers.tobytes(), np.column_stack([bounds[:-1], bounds[1:]])
    if all(type(value) is str for value in values):
        known = {value: _payload(value, field) for value in set(values)}
        payloads = [known[value] for value in values]
    else:
        payloads = [_payload(value, field) for value in values]
    bounds = np.array([*accumulate((len(each or b"") for each in payloads), initial=len(literals))])
    spans = np.column_stack([bounds[:-1], bounds[1:]])
    for at in (at for at, payload in enumerate(payloads) if payload is None):
        spans[at] = route_kernel.NO_VALUE if values[at] is None else route_kernel.BY_TREE
    return b"".join([literals, *filter(None, payloads)]), spans


def _payload(value: NewValue, field: FieldInfo | None) -> bytes | None:
    """None for whatever is not plainly right: the tree then takes it, or says what is wrong with it."""
    if not field or not field.scalar or value is None or isinstance(value, dict):
        return None
    if isinstance(value, Rope):
        is_plain = field.kind == "bytes" or (field.kind == "string" and is_utf8(value))
        return value.read() if is_plain else None
    try:
        if field.kind == "string":
            return as_text(value, None).encode()
        return kernel_value(field.scalar, parse_value(as_text(value, field.scalar), field.scalar, field.enum_type))
    except (EditError, UnicodeEncodeError):
        return None


def _numbers(values: Sequence[NewValue], field: FieldInfo) -> np.ndarray | None:
    """All at once, where all are numbers that fit."""
    scalar, types = field.scalar, set(map(type, values))
    if scalar and field.kind in ("float", "double") and types == {float}:
        exact = np.array(values, "<f8")
        with np.errstate(over="ignore"):
            rounded = exact.astype(f"<f{codec.FIXED_WIDTHS[field.wire_type]}")
        return rounded if np.array_equal(np.isinf(rounded), np.isinf(exact)) else None
    if not scalar or not scalar.limits or field.enum_type or types != {int}:
        return None
    try:
        numbers = np.array(values, "<i8")
    except OverflowError:
        return None
    if int(numbers.min()) not in scalar.limits or int(numbers.max()) not in scalar.limits:
        return None
    if field.kind.startswith("sint"):
        return np.asarray(numbers << 1 ^ numbers >> 63)
    return numbers.astype(f"<i{codec.FIXED_WIDTHS.get(field.wire_type, route_kernel.WORD)}")
