"""Wire bytes to JSON, laid out as Google's `json_format` does. `reader.py` has the form for no schema."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from protoloupe.notation import well_known
from protoloupe.notation.base_reader import excerpt
from protoloupe.notation.base_writer import Member, Piece, ValuePath, Writer
from protoloupe.notation.decoded_message import DecodedMessage, Payload, UnknownField, split_runs
from protoloupe.notation.field_names import PLAIN, NamedField, NamedLayout
from protoloupe.notation.json import scalars
from protoloupe.notation.json.scalars import quoted
from protoloupe.notation.scalars import Unwritable
from protoloupe.notation.unknown_fields import kind_of
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS


class JsonWriter(Writer):
    """The printer from wire bytes to ProtoJSON."""

    notation = "json"
    spell = scalars.spell
    one_line_margin = ""

    def root(self, layout: NamedLayout, data: Payload, margin: str, place: ValuePath) -> Iterator[Piece]:
        yield self.message(layout, [data], margin, place) or "{}"
        yield margin

    def message(self, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath) -> Piece | None:
        if layout.name not in well_known.SPECIAL:
            return self._block(self._members(layout, parts, margin + self.style.step, place), margin, "{}")
        try:
            return self._special(layout, parts, margin, place)
        except Unwritable as error:
            self.lose(place, str(error))
            return None

    def label(self, field: NamedField) -> str:
        return quoted(field.name_in_json(self.style.uses_proto_names)) + self.style.colon

    def repeated(self, field: NamedField, payloads: Sequence[Payload], margin: str, place: ValuePath) -> Piece:
        inner = margin + self.style.step
        if field.is_map:
            text = self.printed_map(field, payloads, inner, place)
            return self._block([("", text)] if text else self.pairs(field, payloads, inner, place), margin, "{}")
        return self._block(self.listed("", field, payloads, inner, place), margin, "[]")

    def pairs(
        self, field: NamedField, payloads: Sequence[Payload], margin: str, place: ValuePath, like: str = ""
    ) -> Iterator[Member]:
        key_field, value_field = field.layout.fields[1], field.layout.fields[2]
        strays = DecodedMessage(field.layout, ())
        for key, entry in self.entries(field, payloads, strays, place).items():
            inner = place.child(field.name, key)
            try:
                label = scalars.spell_key(key_field, entry.last(key_field)) + self.style.colon
            except Unwritable as error:
                self.lose(inner, f"a key that is {error}")
            else:
                yield label, self.value(value_field, entry.parts(value_field), margin, inner, like=like)
        if strays.numbered:
            self.lose(place.child(field.name), "an entry that holds a field or an enum value that the schema lacks")

    def _block(self, members: Iterable[Member], margin: str, brackets: str) -> Iterator[Piece]:
        inner = margin + self.style.step
        lead, later = brackets[0] + inner, "," + (inner or self.style.space)
        is_empty = True
        for label, value in members:
            if isinstance(value, str):
                yield lead + label + value
            elif value is None:
                continue
            else:
                yield lead + label
                yield value
            lead, is_empty = later, False
        yield brackets if is_empty else margin + brackets[1]

    def _members(
        self, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath
    ) -> Iterator[Member]:
        level = self.level(layout, parts, place)
        for field, payloads in _with_defaults(layout, level) if self.options.defaults else level.effective():
            yield (
                self.label(field),
                (self.repeated if field.is_repeated else self.value)(field, payloads, margin, place),
            )
        if layout.name:
            self.lose_numbered(layout, level.numbered, place)
            return
        by_number: dict[int, list[UnknownField]] = {}
        for occurrence in level.numbered:
            by_number.setdefault(occurrence.number, []).append(occurrence)
        for number, occurrences in by_number.items():
            field = layout.numbered(number)
            yield self.label(field), self.occurrences(field, occurrences, margin, place)

    def _special(self, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath) -> Piece | None:
        level = self.level(layout, parts, place)
        self.lose_numbered(layout, level.numbered, place)
        if layout.name == ANY_TYPE:
            return self._any(layout, level, margin, place)
        if layout.name in well_known.STRINGS:
            known = b"".join(field.encode(bytes(each)) for field, all_of in level.values.items() for each in all_of)
            return quoted(well_known.spell_string(layout.name, known))
        if layout.name != well_known.VALUE:
            field = layout.fields[1]
            if field.is_repeated:
                return self.repeated(field, level.values.get(field, ()), margin, place)
            return self.value(field, level.parts(field), margin, place)
        for field, payloads in level.effective():
            if well_known.is_plain_member(field, level):
                return self.value(field, payloads, margin, place)
            if not field.enum:
                raise Unwritable("a Value that is not a finite number")
            if any(level.last(field)):
                self.lose(place, "a null Value whose number is not 0")
        return "null"

    def _any(self, layout: NamedLayout, level: DecodedMessage, margin: str, place: ValuePath) -> Piece:
        url, value = level.last(layout.fields[1]).decode(errors="surrogateescape"), level.parts(layout.fields[2])
        if not url and not value[0]:
            return "{}"
        inner = layout.inside_any(url, self.context) if "/" in url and url.isprintable() else None
        if inner is None:
            raise Unwritable(f"an Any of the unknown type {excerpt(url) or '(none)'}")
        if place.depth >= codec.MAX_NESTING:
            raise Unwritable(f"an Any nested deeper than the limit of {codec.MAX_NESTING:,} levels")
        return self._block(self._any_members(url, inner, value, margin + self.style.step, place), margin, "{}")

    def _any_members(
        self, url: str, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath
    ) -> Iterator[Member]:
        yield '"@type"' + self.style.colon, quoted(url)
        if layout.name not in well_known.SPECIAL:
            yield from self._members(layout, parts, margin, place.child(""))
        else:
            # Google's parsers need a value, so a lost one gives way to the type's default.
            value = self.message(layout, parts, margin, place.child("")) or self.message(layout, (), margin, place)
            yield '"value"' + self.style.colon, value

    def occurrences(
        self, field: NamedField, occurrences: Sequence[UnknownField], margin: str, place: ValuePath
    ) -> Piece | None:
        if len(occurrences) == 1:
            return self.numbered(field, occurrences[0], margin, place)
        inner = margin + self.style.step
        return self._block((("", self.numbered(field, each, inner, place)) for each in occurrences), margin, "[]")

    def numbered(
        self, field: NamedField, occurrence: UnknownField, margin: str, place: ValuePath, like: str = ""
    ) -> Piece | None:
        payload = occurrence.payload
        kind = kind_of(field, occurrence, may_nest=place.depth < codec.MAX_NESTING, keeps_order=False)
        value: Piece | None
        if kind in ("message", "group"):
            if not self.may_enter(place := place.child(field.name)):
                return None
            value = self.message(field.layout, [payload], margin, place)
        elif kind.startswith("packed "):
            element = PLAIN[kind.removeprefix("packed ")]
            texts = (("", _bare(element, each)) for each in split_runs(element.wire_type, [payload]))
            kind, value = "packed", self._block(texts, margin, "[]")
        elif kind == "string":
            value = scalars.spell(PLAIN[kind], bytes(payload), like)
        else:
            value = _bare(PLAIN[kind], bytes(payload))
        is_natural = kind in ("uint64", "string") and field.reading not in SCALARS
        if value is None or is_natural or kind in ("message", field.reading):
            return value
        return itertools.chain((f'{{"{kind}"{self.style.colon}', value, "}"))


def _with_defaults(layout: NamedLayout, level: DecodedMessage) -> list[tuple[NamedField, list[Payload]]]:
    fields: dict[NamedField, list[Payload]] = {
        field: [] if field.is_repeated else [field.default_payload]
        for field in layout.fields.values()
        if field.has_json_default
    }
    return sorted((fields | dict(level.effective())).items(), key=lambda pair: pair[0].number)


def _bare(field: NamedField, payload: bytes) -> str:
    """With no schema, quotes mean a string, so 64-bit integers go without."""
    return scalars.spell(field, payload, "0" if field.kind.endswith("64") else "")
