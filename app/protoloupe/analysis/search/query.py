"""Search queries: whether a value matches one, and which bytes every match must contain."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Final

from protoloupe.analysis.search.prefilter import ByteRun, Needle, Prefilter, varint_starts
from protoloupe.errors import EditError, FormatError
from protoloupe.index.regions import Region
from protoloupe.schema import catalogue
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, layout_of
from protoloupe.tree.scalar_text import is_integer, parse_value, quoted
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS, ScalarType, Value, format_float

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor, EnumDescriptor

    from protoloupe.analysis.search.regexes import Expression
    from protoloupe.schema.registry import Registry

_TELLING_TEXT: Final = 3  # letters that rule out enough; a run of sets needs this many times as many


class Mode(Enum):
    """The kind of thing that a query looks for."""

    VALUE = "value"  # text, a number, an enum name, true or false: whichever the words can mean
    TEXT = "text"
    REGEX = "regex"
    NUMBER = "number"
    ENUM = "enum"
    FIELD = "field"
    HEX = "hex"


@dataclass(frozen=True)
class SearchQuery:
    """A search as the user typed it: the text and its options."""

    text: str
    mode: Mode = Mode.VALUE
    ignore_case: bool = False
    whole: bool = False  # the whole value or name, not a part of it
    unpack: bool = False  # also inside fields whose base64, gzip or other layers have not been opened


class Matcher:
    """A compiled query, which tests values and names. Raises FormatError for one that means nothing in its mode."""

    def __init__(self, query: SearchQuery, registry: Registry) -> None:
        text, mode = query.text, query.mode
        if not text and not (query.whole and mode in (Mode.VALUE, Mode.TEXT)):
            raise FormatError("there is nothing to look for; an empty text matches only as a whole value")
        self.query = query
        self.numbers = _numbers(text) if mode in (Mode.VALUE, Mode.NUMBER) else {}
        self.literal: Needle | None = None
        self.expression: Expression | None = None
        self._word = text.strip()
        self._registry = registry
        self._texts: Sequence[Needle | ByteRun] | None = []  # None where any bytes may match
        self._prefilters: dict[Descriptor | None, Prefilter | None] = {}
        self._shared_prefilters: dict[frozenset[bytes], Prefilter] = {}
        self._needs_schema = mode in (Mode.ENUM, Mode.FIELD) or (mode is Mode.VALUE and self._word.isidentifier())
        if mode is Mode.NUMBER and not self.numbers:
            raise FormatError(f"{quoted(text)} is not a number that a field can hold")
        if mode is Mode.REGEX:
            self._compile_expression(text, query)
        elif mode in (Mode.VALUE, Mode.TEXT, Mode.HEX):
            self.literal = Needle(parse_hex(text)) if mode is Mode.HEX else Needle(_encoded(text), query.ignore_case)
            if text and not self.literal.data:
                raise FormatError("there are no bytes to look for")
            self._texts = [self.literal] if text else None
        self.text_prefilter = Prefilter(self._texts or ())

    def _compile_expression(self, text: str, query: SearchQuery) -> None:
        from protoloupe.analysis.search import regexes

        self.expression = regexes.Expression(text, query.ignore_case, query.whole)
        texts = regexes.required_texts(text) or []
        self._texts = [Needle(_encoded(each), query.ignore_case) for each in texts] or None
        if (shortest := min(map(len, texts), default=0)) < _TELLING_TEXT:
            runs = regexes.required_runs(text, query.ignore_case)
            if runs and min(run.reach for run in runs) > _TELLING_TEXT * shortest:
                self._texts = runs

    def locate(self, content: Region) -> int | None:
        """Where the text lies in a string or in bytes."""
        if self.expression:
            return self.expression.locate(content.data)
        if not self.literal:
            return None
        if self.query.whole:
            return 0 if content.size <= self.literal.reach and self.literal.pattern.fullmatch(content.read()) else None
        hit = self.text_prefilter.first(content.buffer.data, content.start, content.end)
        if hit is None or not self.literal.pattern.match(
            content.buffer.data.read(hit, min(hit + self.literal.reach, content.end))
        ):
            return None
        return hit - content.start

    def locate_in(self, payload: bytes) -> int | None:
        """The same, for a value in memory."""
        if self.expression:
            return self.expression.locate_in(payload)
        if not self.literal:
            return None
        if self.query.whole:
            return 0 if self.literal.pattern.fullmatch(payload) else None
        hit = self.literal.find(payload.lower() if self.literal.folds else payload, 0)
        return hit if hit >= 0 and self.literal.pattern.match(payload, hit) else None

    def may_fit(self, scalar: ScalarType, enum_type: EnumDescriptor | None) -> bool:
        """Whether any value of a type can match."""
        if not scalar.is_packable:
            return bool(self.expression or self.literal)
        if scalar is SCALARS["bool"]:
            return any(self.fits_number(value, scalar, None) for value in (False, True))
        named = enum_type.values if enum_type else ()
        return scalar.name in self.numbers or any(self.fits_number(each.number, scalar, enum_type) for each in named)

    def fits_number(self, value: Value, scalar: ScalarType, enum_type: EnumDescriptor | None) -> bool:
        wanted = self.numbers.get(scalar.name)
        if isinstance(value, bool):
            return self.query.mode is Mode.VALUE and self._fits_name("true" if value else "false")
        if wanted is not None:
            return value == wanted or (value != value and wanted != wanted)
        named = enum_type.values if enum_type and self._wants_enums else ()
        return any(each.number == value and self._fits_name(each.name) for each in named)

    def fits_field(self, number: int, name: str) -> bool:
        if self.query.mode is not Mode.FIELD:
            return False
        return self._word == str(number) if self._word.isdecimal() else self._fits_name(name)

    @property
    def _wants_enums(self) -> bool:
        return self._needs_schema and self.query.mode is not Mode.FIELD

    def _fits_name(self, name: str) -> bool:
        word, name = (self._word.lower(), name.lower()) if self.query.ignore_case else (self._word, name)
        return word == name if self.query.whole or self.query.mode is Mode.VALUE else word in name

    def is_hidden_by(self, has_layers: bool) -> bool:
        """Whether an override that the user chose can give a match for which the needles do not look."""
        return has_layers or self._needs_schema

    def prefilter(self, descriptor: Descriptor | None) -> Prefilter | None:
        """For the bytes of a message of this type. None where every field must be looked at."""
        if self._texts is None or self.query.unpack:
            return None
        if descriptor not in self._prefilters:
            found = {*self._number_needles(), *(self._packed_tags(descriptor) if descriptor else ())}
            if self._needs_schema and descriptor:
                found.update(needle for field in self._fields_within(descriptor) for needle in self._needles_of(field))
            needles = frozenset(each for each in found if not any(each[:size] in found for size in range(1, len(each))))
            prefilter = Prefilter([*self._texts, *map(Needle, needles)]) if needles else self.text_prefilter
            self._prefilters[descriptor] = self._shared_prefilters.setdefault(needles, prefilter)
        return self._prefilters[descriptor]

    def _packed_tags(self, descriptor: Descriptor) -> Iterator[bytes]:
        """A compressed message hides its values, so each field that holds one is a hit."""
        for name in catalogue.packed_fields(descriptor.full_name):
            type_name, _, field_name = name.rpartition(".")
            holder = self._registry.lookup(type_name, near=descriptor)
            if holder and (field := holder.fields_by_name.get(field_name)):
                yield from varint_starts(codec.make_tag(field.number, codec.LENGTH_DELIMITED))

    def _number_needles(self) -> Iterator[bytes]:
        for name, value in self.numbers.items():
            scalar = SCALARS[name]
            if scalar.wire_type == codec.VARINT:
                yield from varint_starts(codec.decode_varint(scalar.encode(value))[0])
            else:
                yield from (b"\x7f", b"\xff") if value != value else (scalar.encode(value),)
        if self.query.mode is Mode.FIELD and self._word.isdecimal() and len(self._word) < 10:
            for wire_type in codec.WIRE_TYPE_NAMES:
                yield from varint_starts(codec.make_tag(int(self._word), wire_type))

    def _needles_of(self, field: FieldInfo) -> Iterator[bytes]:
        if field.descriptor.full_name == f"{ANY_TYPE}.type_url":
            yield b"/"  # what an Any holds is known only once its URL is read
        if self.fits_field(field.number, field.name):
            yield from (needle for tag in field.tags for needle in varint_starts(tag))
        values = self._value_needles(field)
        if values and field.is_repeated:
            yield from values if all(values) else [bytes([byte]) for byte in range(1, 256)]
        elif values:
            tag, *padded = varint_starts(field.tag)
            yield from [*padded, *(tag + value for value in values)] if padded else [tag]

    def _value_needles(self, field: FieldInfo) -> list[bytes]:
        """The starts of the enum or bool values that match. An empty one stands for any value."""
        if field.enum_type and self._wants_enums:
            named = (each.number for each in field.enum_type.values if self._fits_name(each.name))
            return [needle for number in named for needle in varint_starts(number)]
        if field.scalar is SCALARS["bool"] and self.query.mode is Mode.VALUE:
            return varint_starts(0) if self._fits_name("false") else [b""] if self._fits_name("true") else []
        return []

    def _fields_within(self, top: Descriptor) -> Iterator[FieldInfo]:
        seen, pending = {top}, [top]
        while pending:
            containing_message = pending.pop()
            for field in layout_of(containing_message).declared:
                yield field
                embedded = catalogue.embedded_type_name(field.descriptor.full_name)
                inner = self._registry.lookup(embedded, near=containing_message) if embedded else field.message_type
                if inner and inner not in seen:
                    seen.add(inner)
                    pending.append(inner)


def parse_hex(text: str) -> bytes:
    try:
        return bytes.fromhex(re.sub(r"0[xX]|\\x|[,:]", " ", text))
    except ValueError:
        raise FormatError(f"{quoted(text[:40])} is not bytes: give pairs of hex digits, such as 0a ff") from None


def _encoded(text: str) -> bytes:
    try:
        return SCALARS["string"].encode(text)
    except UnicodeEncodeError:
        raise FormatError("the text holds half of a surrogate pair, which UTF-8 cannot store") from None


def _numbers(text: str) -> dict[str, Value]:
    """For each number type that can hold what the text says, the value."""
    try:
        real = float(parse_value(text, SCALARS["double"])) if text.isascii() and "_" not in text else None
    except EditError:
        return {}
    if real is None:
        return {}
    found: dict[str, Value] = {"double": real}
    whole = int(real) if real.is_integer() else None
    if is_integer(text):
        whole = int(text, 16 if "x" in text.lower() else 10)
    with suppress(OverflowError):
        single = SCALARS["float"]
        narrow = float(single.decode(single.encode(real)))
        if math.isnan(real) or real in (narrow, float(format_float(narrow, single))):
            found["float"] = narrow
    if whole is not None:
        found |= {name: whole for name, scalar in SCALARS.items() if scalar.limits and whole in scalar.limits}
    return found
