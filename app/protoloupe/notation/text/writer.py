"""Wire bytes to text format, laid out as Google's `text_format` does."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from protoloupe.errors import FormatError
from protoloupe.notation.base_writer import Member, Piece, ValuePath, Writer
from protoloupe.notation.decoded_message import DecodedMessage, Payload, UnknownField, scan, split_runs
from protoloupe.notation.field_names import PLAIN, NamedField, NamedLayout
from protoloupe.notation.large_payload import LargePayload
from protoloupe.notation.text import scalars
from protoloupe.notation.text.reader import TYPE_URL
from protoloupe.notation.unknown_fields import is_message, kind_of
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS


class TextWriter(Writer):
    """The printer from wire bytes to text format."""

    notation = "text"
    spell = scalars.spell
    one_line_margin = " "

    def root(self, layout: NamedLayout, data: Payload, margin: str, place: ValuePath) -> Iterator[Piece]:
        lead = ""
        for label, value in self._members(layout, [data], margin, place):
            if value is not None:
                yield lead + label
                yield value
                lead = margin
        if lead == "\n":
            yield lead

    def message(self, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath) -> Piece:
        return self._block(self._members(layout, parts, margin + self.style.step, place), margin, self.style.braces)

    def label(self, name: str, *, is_message: bool) -> str:
        return name + (self.style.before_brace if is_message else self.style.colon)

    def _block(self, members: Iterable[Member], margin: str, braces: str) -> Iterator[Piece]:
        inner = margin + self.style.step
        yield braces[0]
        for label, value in members:
            if isinstance(value, str):
                yield inner + label + value
            elif value is not None:
                yield inner + label
                yield value
        yield margin + braces[1]

    def _members(
        self, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath
    ) -> Iterator[Member]:
        if not layout.name and isinstance(parts[0], LargePayload):
            yield from self._numbered_members(layout, self._streamed(parts[0], place), margin, place)
            return
        level = self.level(layout, parts, place)
        if layout.name == ANY_TYPE and (expanded := self._expanded_any(layout, level, margin, place)):
            yield expanded
            level.values.clear()
        for field, payloads in level.effective():
            label = self.label(field.text_name, is_message=field.kind == "message")
            if field.is_map and (text := self.printed_map(field, payloads, margin, place)):
                yield "", text
            elif field.is_map:
                entries = self.entries(field, payloads, level, place)
                for key in sorted(entries):  # type: ignore[type-var]
                    yield label, self._entry(field.layout, entries[key], margin, place.child(field.name, key))
            elif field.is_repeated:
                yield from self.listed(label, field, payloads, margin, place)
            else:
                yield label, self.value(field, payloads, margin, place)
        if layout.name and not self.by_number:
            self.lose_numbered(layout, level.numbered, place)
        else:
            yield from self._numbered_members(layout, level.numbered, margin, place)

    def _streamed(self, data: LargePayload, place: ValuePath) -> Iterator[UnknownField]:
        """With no schema, fields keep the order of the wire, so none need be held. Damage is still told first."""
        try:
            for _ in data.fields():
                pass
        except FormatError as error:
            self.lose(place, f"damaged bytes ({error})")
        with suppress(FormatError):
            yield from (UnknownField(*codec.decode_tag(tag), payload) for tag, payload in scan(data))

    def _numbered_members(
        self, layout: NamedLayout, occurrences: Iterable[UnknownField], margin: str, place: ValuePath
    ) -> Iterator[Member]:
        for occurrence in occurrences:
            field = layout.numbered(occurrence.number)
            kind = self._kind(field, occurrence, place)
            label = self.label(field.name, is_message=kind in ("message", "group"))
            yield label, self._numbered(field, kind, occurrence.payload, margin, place)

    def _entry(self, layout: NamedLayout, entry: DecodedMessage, margin: str, place: ValuePath) -> Piece:
        members = (
            (
                self.label(field.name, is_message=field.kind == "message"),
                self.value(field, entry.parts(field), margin + self.style.step, place),
            )
            for field in layout.fields.values()
        )
        return self._block(members, margin, self.style.braces)

    def _expanded_any(self, layout: NamedLayout, level: DecodedMessage, margin: str, place: ValuePath) -> Member | None:
        url, value = level.last(layout.fields[1]).decode(errors="replace"), level.parts(layout.fields[2])
        inner = layout.inside_any(url, self.context) if TYPE_URL.fullmatch(url) else None
        if inner is None or place.depth >= codec.MAX_NESTING or not is_message(value[0], exactly=False):
            return None
        return self.label(f"[{url}]", is_message=True), self.message(inner, value, margin, place.child(""))

    def numbered(
        self, field: NamedField, occurrence: UnknownField, margin: str, place: ValuePath, like: str = ""
    ) -> Piece | None:
        kind = self._kind(field, occurrence, place)
        if kind in ("string", "bytes"):
            return scalars.spell(PLAIN[kind], bytes(occurrence.payload), like)
        return self._numbered(field, kind, occurrence.payload, margin, place)

    def _kind(self, field: NamedField, occurrence: UnknownField, place: ValuePath) -> str:
        return kind_of(field, occurrence, may_nest=place.depth < codec.MAX_NESTING, keeps_order=True)

    def _numbered(self, field: NamedField, kind: str, payload: Payload, margin: str, place: ValuePath) -> Piece | None:
        if kind in ("message", "group"):
            if not self.may_enter(place := place.child(field.name)):
                return None
            members = self._members(field.layout, [payload], margin + self.style.step, place)
            return self._block(members, margin, "<>" if kind == "group" else "{}")
        if kind.startswith("packed "):
            element = PLAIN[kind.removeprefix("packed ")]
            texts = (
                (", " if index else "") + scalars.spell(element, each, "")
                for index, each in enumerate(split_runs(element.wire_type, [payload]))
            )
            return itertools.chain("[", texts, "]")
        is_plain_varint = kind == "uint64" and field.reading not in SCALARS
        if kind in scalars.HEX_WIDTHS and kind != field.reading and not is_plain_varint:
            return f"0x{int(SCALARS[kind].decode(bytes(payload))):0{scalars.HEX_WIDTHS[kind]}x}"
        return scalars.spell(PLAIN[kind], bytes(payload), "")
