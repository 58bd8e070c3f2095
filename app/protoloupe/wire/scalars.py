"""The fifteen scalar types: from payload bytes to a Python value and back."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final

from protoloupe.wire import codec

Value = int | float | bool | str | bytes


@dataclass(frozen=True, eq=False)
class ScalarType:
    """A scalar type of protobuf, such as sint32, with its codec."""

    name: str
    wire_type: int
    default: Value
    decode: Callable[[bytes], Value]
    encode: Callable[[Any], bytes]
    limits: range | None = None  # of an integer type

    @property
    def is_packable(self) -> bool:
        return self.wire_type != codec.LENGTH_DELIMITED


def _limits(bits: int, signed: bool) -> range:
    return range(-(1 << bits - 1), 1 << bits - 1) if signed else range(1 << bits)


def _varint(name: str, bits: int, signed: bool) -> ScalarType:
    limits = _limits(bits, signed)

    def decode(payload: bytes) -> int:
        return (codec.decode_varint(payload)[0] - limits.start) % (1 << bits) + limits.start

    return ScalarType(name, codec.VARINT, 0, decode, codec.encode_varint, limits)


def _zigzag(name: str, bits: int) -> ScalarType:
    return ScalarType(
        name,
        codec.VARINT,
        0,
        lambda payload: codec.decode_zigzag(codec.decode_varint(payload)[0] % (1 << bits)),
        lambda value: codec.encode_varint(codec.encode_zigzag(value)),
        _limits(bits, signed=True),
    )


def _fixed(name: str, code: str) -> ScalarType:
    layout = struct.Struct("<" + code)
    wire_type = codec.FIXED32 if layout.size == 4 else codec.FIXED64
    limits = None if code in "fd" else _limits(8 * layout.size, signed=code.islower())
    default = 0.0 if limits is None else 0
    return ScalarType(name, wire_type, default, lambda payload: layout.unpack(payload)[0], layout.pack, limits)


SCALARS: Final = {
    scalar.name: scalar
    for scalar in (
        _varint("uint64", 64, signed=False),
        _varint("int64", 64, signed=True),
        _zigzag("sint64", 64),
        _varint("uint32", 32, signed=False),
        _varint("int32", 32, signed=True),
        _zigzag("sint32", 32),
        ScalarType(
            "bool", codec.VARINT, False, lambda payload: codec.decode_varint(payload)[0] != 0, codec.encode_varint
        ),
        _fixed("fixed32", "I"),
        _fixed("sfixed32", "i"),
        _fixed("float", "f"),
        _fixed("fixed64", "Q"),
        _fixed("sfixed64", "q"),
        _fixed("double", "d"),
        # Bytes that are not UTF-8 become lone surrogates, so that they are written back as they were.
        ScalarType(
            "string",
            codec.LENGTH_DELIMITED,
            "",
            lambda payload: payload.decode("utf-8", "surrogateescape"),
            lambda value: value.encode("utf-8", "surrogateescape"),
        ),
        ScalarType("bytes", codec.LENGTH_DELIMITED, b"", bytes, bytes),
    )
}

# By the values of `FieldDescriptorProto.Type`. Groups (10) and messages (11) are absent; an enum (14) is an int32.
SCALARS_BY_DESCRIPTOR_TYPE: Final = {
    code: SCALARS[name]
    for code, name in {
        1: "double", 2: "float", 3: "int64", 4: "uint64", 5: "int32", 6: "fixed64", 7: "fixed32", 8: "bool",
        9: "string", 12: "bytes", 13: "uint32", 14: "int32", 15: "sfixed32", 16: "sfixed64", 17: "sint32", 18: "sint64",
    }.items()
}  # fmt: skip


def format_float(value: float, scalar: ScalarType) -> str:
    """The shortest text that reads back as the same value at the type's width."""
    if scalar.name == "float":
        bits = scalar.encode(value)
        for digits in range(9):
            rounded = float(f"{value:.{digits}e}")
            # Rounding up can pass the largest float.
            if abs(rounded) < 3.4028235677973366e38 and scalar.encode(rounded) == bits:
                return repr(rounded)
    return repr(value)
