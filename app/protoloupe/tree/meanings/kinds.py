"""The kinds of value other than times, each with its usual spelling."""

from __future__ import annotations

import ipaddress
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from protoloupe.errors import EditError
from protoloupe.tree.scalar_text import format_value, parse_value
from protoloupe.wire.scalars import ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import EnumDescriptor

UUID_SIZE: Final = 16
_IPV4_SIZE: Final = 4
_IPV6_SIZE: Final = 16
_IPV4_NUMBERS: Final = range(1 << 32)
_UUID: Final = re.compile(r"(?:urn:uuid:)?\{?(\w{8})-?(\w{4})-?(\w{4})-?(\w{4})-?(\w{12})\}?", re.ASCII)
_JSON_TOKEN: Final = re.compile(r'"(?:[^"\\]|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:]+')
_MAX_JSON_INDENT: Final = 20


@dataclass(frozen=True, eq=False, repr=False)
class ValueKind(ABC):
    """One thing that a value may stand for."""

    name: str  # as format.toml states it
    title: str

    @abstractmethod
    def show(self, value: Value, scalar: ScalarType) -> str | None:
        """The usual spelling, or None if the value cannot be of this kind."""

    @abstractmethod
    def parse(self, text: str, scalar: ScalarType) -> Value:
        """The value that the text spells. Raises EditError, saying why, if there is none."""


class NumberKind(ValueKind):
    """The number itself, where a field with no schema is likelier a float or a negative number than unsigned."""

    def show(self, value: Value, scalar: ScalarType) -> str | None:
        return format_value(value, scalar)

    def parse(self, text: str, scalar: ScalarType) -> Value:
        return parse_value(text, scalar)


@dataclass(frozen=True, eq=False, repr=False)
class EnumKind(ValueKind):
    """An integer field that holds the numbers of an enum."""

    enum_type: EnumDescriptor

    def show(self, value: Value, scalar: ScalarType) -> str | None:
        is_named = isinstance(value, int) and value in self.enum_type.values_by_number
        return format_value(value, scalar, self.enum_type) if is_named else None

    def parse(self, text: str, scalar: ScalarType) -> Value:
        try:
            return parse_value(text, scalar)  # the field is an integer, so it takes numbers that the enum lacks
        except EditError:
            return parse_value(text, scalar, self.enum_type)


class UuidKind(ValueKind):
    """A UUID in 16 bytes."""

    def show(self, value: Value, scalar: ScalarType) -> str | None:
        match = _UUID.fullmatch(value.hex()) if isinstance(value, bytes) else None
        return "-".join(match.groups()) if match else None

    def parse(self, text: str, scalar: ScalarType) -> Value:
        match = _UUID.fullmatch(text.strip().lower())
        try:
            if match:
                return bytes.fromhex("".join(match.groups()))
        except ValueError:
            pass
        raise EditError("a UUID has 32 hex digits, such as 123e4567-e89b-42d3-a456-426614174000")


class AddressKind(ValueKind):
    """An IP address: 4 or 16 bytes, or an integer whose highest byte comes first."""

    def show(self, value: Value, scalar: ScalarType) -> str | None:
        if isinstance(value, bytes) and len(value) in (_IPV4_SIZE, _IPV6_SIZE):
            return str(ipaddress.ip_address(value))
        if isinstance(value, int) and scalar.limits and _IPV4_NUMBERS[-1] in scalar.limits and value in _IPV4_NUMBERS:
            return str(ipaddress.IPv4Address(value))
        return None

    def parse(self, text: str, scalar: ScalarType) -> Value:
        try:
            return (
                int(ipaddress.IPv4Address(text.strip())) if scalar.limits else ipaddress.ip_address(text.strip()).packed
            )
        except ValueError:
            examples = "192.0.2.1" if scalar.limits else "192.0.2.1 or 2001:db8::1"
            raise EditError(f"this is not an IP address, such as {examples}") from None


class JsonKind(ValueKind):
    """A JSON object or array in a string. Only the blanks between its tokens ever change."""

    def show(self, value: Value, scalar: ScalarType) -> str | None:
        try:
            text = value.decode() if isinstance(value, bytes) else str(value)
            return _indented(text) if isinstance(json.loads(text), dict | list) else None
        except (ValueError, RecursionError):
            return None

    def parse(self, text: str, scalar: ScalarType) -> Value:
        try:
            json.loads(text)
        except (ValueError, RecursionError) as error:
            raise EditError(f"this is not JSON: {error}") from None
        compact = "".join(_JSON_TOKEN.findall(text))
        return compact if scalar.name == "string" else compact.encode()


def _indented(text: str) -> str:
    """Token by token, since `json.dumps` would respell numbers and drop repeated keys."""
    parts, depth = [], 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * min(depth, _MAX_JSON_INDENT)
        if token in ("}", "]"):
            parts.append(new_line)
        parts.append(token)
        if token in ("{", "[", ",", ":"):
            parts.append(" " if token == ":" else new_line)
    return "".join(parts)


NUMBER: Final = NumberKind("number", "Number")
UUID: Final = UuidKind("uuid", "UUID")
IP_ADDRESS: Final = AddressKind("ip_address", "IP address")
JSON: Final = JsonKind("json", "JSON")
