"""Choosing the meaning of a node's value: as the catalogue states it, or by a guess from the value and its name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.errors import SchemaError
from protoloupe.schema import catalogue
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.list_nodes import PackedNode
from protoloupe.tree.meanings.kinds import IP_ADDRESS, JSON, NUMBER, UUID, UUID_SIZE, EnumKind, ValueKind
from protoloupe.tree.meanings.times import APPLE_NANOSECONDS, APPLE_SECONDS, TIME_KINDS, UNIX_SECONDS
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.overrides import NumberPath
from protoloupe.tree.scalar_text import is_integer, parse_value
from protoloupe.wire import codec, guess
from protoloupe.wire.scalars import SCALARS, ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import EnumDescriptor

# The user's choice of kind for the fields at a number path. None is the choice of no meaning.
ChosenKinds = Mapping[NumberPath, ValueKind | None]

KINDS: Final = {kind.name: kind for kind in (*TIME_KINDS, UUID, IP_ADDRESS, JSON, NUMBER)}
_MAX_READ: Final = 16 << 10
_MAX_LIKELY_FLOAT: Final = 1e9  # four bytes that give more are likelier a time
_WORD: Final = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME_WORD: Final = re.compile(
    r".*time(stamp)?s?|.*stamp|(date|ts|at|epoch|since|until|deadline|when|start|end|seen|born|utc|unix)s?"
    r"|expir.*|creat(ed|ion)|modified|updated|accessed|issued"
)
_ADDRESS_WORDS: Final = frozenset({"ip", "ips", "ipv", "addr", "address", "addresses", "gateway", "netmask"})
_UUID_WORDS: Final = frozenset({"uuid", "uuids", "guid", "guids"})
# The version and variant bits of RFC 9562.
_STANDARD_UUID: Final = re.compile(rb"(?s).{6}[\x10-\x1f\x30-\x5f\x70-\x7f].[\x80-\xbf].{7}")
# Private and loopback IPv4; then link-local, IPv4-mapped and the commonest global IPv6.
_COMMON_ADDRESS: Final = re.compile(
    rb"(?s)\xc0\xa8..|\xac[\x10-\x1f]..|\x0a...|\x7f\0\0\x01|\xfe\x80\0{6}.{8}|\0{10}\xff\xff.{4}|\x20\x01.{14}"
)


class Meaning(NamedTuple):
    """A node's value, read as one kind of thing."""

    kind: ValueKind
    scalar: ScalarType  # that the bytes are decoded as: with no schema, maybe not the node's own
    text: str  # one line, except for JSON; empty for an absent field
    is_stated: bool = False

    @property
    def title(self) -> str:
        return self.scalar.name if self.kind is NUMBER else self.kind.title

    @property
    def enum_type(self) -> EnumDescriptor | None:
        return self.kind.enum_type if isinstance(self.kind, EnumKind) else None

    @property
    def hint(self) -> str:
        """One short line, for a row."""
        return self.kind.title if self.kind is JSON else self.text

    @property
    def leads(self) -> bool:
        """Whether to show it before the plain value, which says little or is a misreading."""
        return self.kind is not JSON and (self.is_stated or self.kind in (NUMBER, UUID) or self.scalar.name == "double")

    def encode(self, text: str) -> bytes:
        """The payload for a value typed in this form, or as a plain number. Raises EditError, saying why."""
        if self.scalar.is_packable and is_integer(text.replace(".", "", 1)):
            return self.scalar.encode(parse_value(text, self.scalar))
        return self.scalar.encode(self.kind.parse(text, self.scalar))


def likely_meaning(node: Node) -> Meaning | None:
    """What a value most likely means, if that is more than its type says. It is cheap enough for every row."""
    if not isinstance(node, ScalarNode):
        return next((each for each in _meanings_as_bytes(node) if _outweighs_guess(node, each.kind)), None)
    if not node.content or node.enum_type or node.content.size > _MAX_READ:
        return None
    if stated := stated_kind(node):
        return None if stated is NUMBER else _meaning(stated, node.scalar, node.value, is_stated=True)
    scalar = likely_scalar(node)
    value = scalar.decode(node.content.read())
    found = (_meaning(kind, scalar, value) for kind in _guesses(node.field, value))
    return next(filter(None, found), None) or (None if scalar is node.scalar else _meaning(NUMBER, scalar, value))


def number_meaning(field: FieldInfo | None, scalar: ScalarType, value: Value) -> Meaning | None:
    """What `likely_meaning` finds for a number, such as a time, for a reader that makes no nodes."""
    if isinstance(value, bool | str | bytes) or (field and field.enum_type):
        return None
    stated = _stated_kind(field) if field and field.descriptor else None
    kind = stated or next(_guesses(field, value), NUMBER)
    return None if kind is NUMBER else _meaning(kind, scalar, value, is_stated=bool(stated))


def possible_meanings(node: Node) -> list[Meaning]:
    """Every kind that the value could be shown and typed as, the likely one first."""
    if not isinstance(node, ScalarNode):
        return _meanings_as_bytes(node)
    if node.enum_type or node.scalar.name == "bool" or node.payload.size > _MAX_READ:
        return []
    stated, scalar = stated_kind(node), likely_scalar(node)
    if not node.is_present:
        return [Meaning(stated, scalar, "", is_stated=True)] if stated and stated is not NUMBER else []
    value, likely = scalar.decode(node.payload.read()), likely_meaning(node)
    kinds = [*([] if scalar is node.scalar else [NUMBER]), *TIME_KINDS, UUID, IP_ADDRESS, JSON]
    others = (_meaning(kind, scalar, value) for kind in kinds if not likely or kind is not likely.kind)
    return [*filter(None, (likely, *others)), *(_meanings_as_bytes(node) if isinstance(value, str) else ())]


def shown_meaning(node: Node, chosen: ChosenKinds) -> Meaning | None:
    """The meaning that the user chose, where the value can have it; otherwise the likely one."""
    if chosen and node.number_path in chosen:
        kind = chosen[node.number_path]
        found = next((each for each in possible_meanings(node) if each.kind is kind), None)
        if found or kind is None:
            return found
    return likely_meaning(node) if node.is_present else next(iter(possible_meanings(node)), None)


def _meanings_as_bytes(node: Node) -> list[Meaning]:
    """With no schema, some UUIDs and addresses happen to read as text, a message or a packed list."""
    if not node.is_guess or node.layers or node.payload.size > UUID_SIZE:
        return []
    found = (_meaning(kind, SCALARS["bytes"], node.payload.read()) for kind in (UUID, IP_ADDRESS))
    return list(filter(None, found))


def _outweighs_guess(node: Node, kind: ValueKind) -> bool:
    """Almost any bytes pass for a packed list. Few pass for a message, which often starts as 10.x.x.x does."""
    data = node.payload.read()
    if kind is UUID:
        return isinstance(node, PackedNode) and bool(_STANDARD_UUID.fullmatch(data))
    return bool(_COMMON_ADDRESS.fullmatch(data)) and (isinstance(node, PackedNode) or not data.startswith(b"\x0a"))


def stated_kind(node: Node) -> ValueKind | None:
    """The kind that the catalogue states for a node's field."""
    return _stated_kind(node.field) if node.field and node.field.descriptor else None


@lru_cache(4096)
def _stated_kind(field: FieldInfo) -> ValueKind | None:
    name = catalogue.value_kind(field.descriptor.full_name)
    if name is None or name in KINDS:
        return KINDS.get(name or "")
    try:
        enum_type = field.descriptor.file.pool.FindEnumTypeByName(name)
    except KeyError:
        if "." in name:
            return None  # the user's own version of the schema may lack the enum
        raise SchemaError(f"the kind of {field.descriptor.full_name} is {name}, which is not known") from None
    return EnumKind(name, enum_type.name, enum_type)


def _meaning(kind: ValueKind, scalar: ScalarType, value: Value, is_stated: bool = False) -> Meaning | None:
    text = kind.show(value, scalar)
    return None if text is None else Meaning(kind, scalar, text, is_stated)


def likely_scalar(node: ScalarNode) -> ScalarType:
    """With no schema a number is read as unsigned, which makes nonsense of a float or a negative number."""
    if not node.is_guess or not node.is_present or not node.scalar.limits:
        return node.scalar
    if node.wire_type == codec.VARINT:
        return node.scalar if node.value in (SCALARS["int64"].limits or ()) else SCALARS["int64"]
    payload = node.payload.read()
    if not guess.is_float(payload):
        return node.scalar
    if node.wire_type == codec.FIXED64:
        return SCALARS["double"]
    is_time = UNIX_SECONDS.is_likely(int(node.value)) and float(SCALARS["float"].decode(payload)) > _MAX_LIKELY_FLOAT
    return node.scalar if is_time else SCALARS["float"]


def _guesses(field: FieldInfo | None, value: Value) -> Iterator[ValueKind]:
    """A field's name has to agree with a guess, unless the value leaves little doubt. An id can look like any time."""
    words = _words(field.name) if field else None
    is_address = bool(words and words & _ADDRESS_WORDS)
    if isinstance(value, str | bytes):
        yield from _guesses_for_bytes(value, words, is_address)
    elif is_address and words and words & {"ip", "ipv"} and value > 0xFFFFFF:
        yield IP_ADDRESS
    elif words is None or any(map(_TIME_WORD.fullmatch, words)):
        is_apple_likely = bool(words) or isinstance(value, float)
        for kind in TIME_KINDS:
            if kind.is_likely(value) and (is_apple_likely or kind not in (APPLE_SECONDS, APPLE_NANOSECONDS)):
                yield kind


def _guesses_for_bytes(value: str | bytes, words: frozenset[str] | None, is_address: bool) -> Iterator[ValueKind]:
    if value.lstrip()[:1] in ("{", "[") if isinstance(value, str) else value.lstrip().startswith((b"{", b"[")):
        yield JSON
    if isinstance(value, bytes):
        if is_address or (words is None and _COMMON_ADDRESS.fullmatch(value)):
            yield IP_ADDRESS
        is_id = words is None or bool(words & {"id", "ids", "key", "token"})
        if (words and words & _UUID_WORDS) or (is_id and _STANDARD_UUID.fullmatch(value)):
            yield UUID


@lru_cache(4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(name))
