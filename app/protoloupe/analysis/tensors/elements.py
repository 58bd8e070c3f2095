"""Tensor element types: their names, parsing and printing, and how a field's numbers encode them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from protoloupe import progress
from protoloupe.errors import EditError, FormatError
from protoloupe.tree.scalar_text import parse_value, quoted
from protoloupe.wire.scalars import SCALARS

Array = NDArray[Any]


@dataclass(frozen=True)
class ElementType:
    """A tensor's element type (dtype), such as float32, bfloat16 or int4."""

    name: str
    bits: int
    plain: np.dtype[Any]  # one of numpy's own that holds every value exactly

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.name == self.plain.name:
            return self.plain
        ml_dtypes = progress.slow_import("ml_dtypes")  # it loads more slowly than numpy, and few tensors need it
        narrow: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
        return narrow

    @property
    def is_integer(self) -> bool:
        return self.plain.kind in "iub"

    def text(self, value: Any) -> str:
        """The shortest that reads back the same."""
        if self.plain.kind == "b":
            return "true" if value else "false"
        if self.plain.kind != "f" or self.plain == self.dtype or not math.isfinite(value):
            return str(value).strip("()")
        with np.errstate(all="ignore"):
            rounded = (float(f"{float(value):.{digits}g}") for digits in range(2, 10))
            return repr(next(each for each in rounded if self.dtype.type(each) == value))

    def parse(self, text: str) -> Array:
        """An array of one element. Raises EditError for a value that does not fit."""
        if self.plain.kind == "c":
            try:
                return self.convert(np.array([complex(text.replace(" ", ""))]))
            except ValueError:
                raise EditError(f"{quoted(text[:40])} is not a complex number, such as 1.5-2j") from None
        widest = {"b": "bool", "f": "double"}.get(self.plain.kind) or ("int64" if "-" in text else "uint64")
        return self.convert(np.array([parse_value(text, SCALARS[widest], needed_by=self.name)]))

    def convert(self, values: Array) -> Array:
        """Floats may be rounded. Raises EditError for any other change of a value."""
        if values.dtype.kind == "c" and self.plain.kind != "c":
            raise EditError(f"complex numbers do not fit {self.name}")
        with np.errstate(all="ignore"):
            converted = values.astype(self.dtype if not self.is_integer else self.plain).astype(self.dtype)
            back = converted.astype(self.plain)
            if self.is_integer:
                is_lost = back != values
            else:
                is_lost = (np.isnan(back) != np.isnan(values)) | (np.isinf(back) != np.isinf(values))
                if self.bits < 8:  # these have no infinity, and silently take their largest value
                    every_value = np.arange(1 << self.bits, dtype=np.uint8).view(self.dtype).astype(self.plain)
                    is_lost |= np.abs(values) > every_value.max()
        if is_lost.any():
            raise EditError(f"{values[is_lost][0]} does not fit {self.name}")
        return converted


def _element_types() -> dict[str, ElementType]:
    own = "float32 float64 float16 int8 uint8 int16 uint16 int32 uint32 int64 uint64 bool complex64 complex128"
    eights = [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]
    floats = {"bfloat16": 16, **dict.fromkeys(eights, 8), "float6_e2m3fn": 6, "float6_e3m2fn": 6, "float4_e2m1fn": 4}
    types = [ElementType(name, 8 * np.dtype(name).itemsize, np.dtype(name)) for name in own.split()]
    types += [ElementType(name, bits, np.dtype("float32")) for name, bits in floats.items()]
    types += [ElementType(f"{kind}{bits}", bits, np.dtype(f"{kind}8")) for bits in (4, 2) for kind in ("int", "uint")]
    return {each.name: each for each in types}


ELEMENT_TYPES: Final = _element_types()
_ALIASES: Final = {"float": "float32", "double": "float64", "half": "float16", "bf16": "bfloat16", "byte": "uint8"}


def element_type(name: str) -> ElementType:
    word = name.strip().lower()
    if found := ELEMENT_TYPES.get(_ALIASES.get(word, word)):
        return found
    raise FormatError(f"{quoted(name[:40])} is not an element type; they are {', '.join(ELEMENT_TYPES)}")


class Coding:
    """The conversion between a field's stored numbers, the units, and a tensor's elements.

    Bytes and floats are viewed as the elements. An integer holds an integer's value or a float's bit pattern.
    A complex element takes two numbers; with `packs_bits` a byte's worth of narrow elements share one, low bits first.
    Six-bit elements run on across bytes, four in three; in a list, each has a number to itself.
    """

    def __init__(self, unit: np.dtype[Any], element: ElementType, is_bytes: bool, packs_bits: bool) -> None:
        self.unit, self.element = unit, element
        width = element.dtype.itemsize // (2 if element.plain.kind == "c" else 1)
        if unit.kind == "f" and width != unit.itemsize:
            raise FormatError(f"a list of {unit.name} cannot be read as {element.name}")
        if is_bytes or unit.kind == "f":
            self._carrier = unit
        else:
            self._carrier = element.dtype if element.is_integer and element.bits >= 8 else np.dtype(f"u{width}")
        self.units_each = element.dtype.itemsize // self._carrier.itemsize
        self.per_unit = 8 // element.bits if packs_bits and element.bits < 8 else 1
        self._crosses_bytes = is_bytes and packs_bits and element.bits == 6
        if self._crosses_bytes:
            self.units_each, self.per_unit = 3, 4
        self._shifts = np.arange(self.per_unit, dtype=np.uint8) * np.uint8(element.bits)

    @property
    def is_usual(self) -> bool:
        """For a list: formats keep wide floats in floats, and all else in integers."""
        return (self.unit.kind == "f") == (not self.element.is_integer and self.element.bits >= 32)

    def units_for(self, count: int) -> int:
        return -(-count * self.units_each // self.per_unit)

    def elements_in(self, units: int) -> int:
        return units * self.per_unit // self.units_each

    def decode(self, units: Array) -> Array:
        if self.element.plain.kind == "b":
            return np.not_equal(units, 0)
        carried = units.astype(self._carrier, copy=False)
        if self._crosses_bytes:  # spare bits at the end make one more element, so that `encode` keeps them
            carried = _regrouped(carried, 8, 6, -(-len(carried) * 8 // 6))
        elif self.element.bits < 8:
            carried = (carried[:, None] >> self._shifts & (1 << self.element.bits) - 1).ravel()
        return carried.view(self.element.dtype)

    def encode(self, elements: Array) -> Array:
        """For whole units. Raises EditError where a chosen type is wider than the list's own."""
        carried = elements.view(self._carrier)
        if self._crosses_bytes:
            carried = _regrouped(carried, 6, 8, len(carried) * 6 // 8)
        elif self.element.bits < 8:
            codes = (carried & (1 << self.element.bits) - 1).reshape(-1, self.per_unit)
            carried = np.bitwise_or.reduce(codes << self._shifts, axis=1)
        units = carried.astype(self.unit, copy=False)
        if self.unit.kind != "f" and not np.array_equal(units.astype(self._carrier), carried):
            raise EditError(f"the value does not fit the list's own type, {self.unit.name}")
        return units


def _regrouped(codes: Array, old_width: int, new_width: int, count: int) -> Array:
    """The same stream of bits, lowest first, cut into so many codes of another width. Zeros fill the last."""
    bits = np.unpackbits(codes[:, None], axis=1, count=old_width, bitorder="little").ravel()
    filled = np.pad(bits, (0, new_width))[: count * new_width]
    return np.packbits(filled.reshape(count, new_width), axis=1, bitorder="little").ravel()
