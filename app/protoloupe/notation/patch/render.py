"""The text of values that an edit adds or changes. Here any loss is an error, since a save must lose nothing.

Lines end in a bare newline and are indented from zero; whoever places the text gives it its margin.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from protoloupe.errors import FormatError
from protoloupe.notation.base_writer import Piece, TextStyle, ValuePath, chunks
from protoloupe.notation.context import TITLES, NotationName, TypeContext
from protoloupe.notation.decoded_message import DecodedMessage, Payload, UnknownField, elements, scan
from protoloupe.notation.field_names import NamedField, NamedLayout
from protoloupe.notation.json import scalars
from protoloupe.notation.json.writer import JsonWriter
from protoloupe.notation.scalars import Unwritable
from protoloupe.notation.text.writer import TextWriter
from protoloupe.wire import codec


def pieces_of(field: NamedField, level: DecodedMessage) -> list[Payload]:
    """A field's elements, in a form that can be compared. With no schema, each starts with its wire type."""
    if field.kind != "numbered":
        return list(elements(field, level.values.get(field, ())))
    return [bytes([each.wire_type]) + bytes(each.payload) for each in level.numbered if each.number == field.number]


def occurrence_of(field: NamedField, piece: Payload) -> UnknownField:
    data = bytes(piece)
    return UnknownField(field.number, data[0], data[1:])


def likeness(old: Payload, new: Payload) -> float:
    """The share of their fields that two messages have in common."""
    try:
        first, second = set(scan(old)), set(scan(new))
    except FormatError:
        return 0.0
    return 2 * len(first & second) / (len(first) + len(second) or 1)


class NewText:
    """Writes the text of added and changed values, and refuses what the notation cannot hold."""

    def __init__(self, context: TypeContext, notation: NotationName) -> None:
        self.context = context
        self._title = TITLES[notation]
        self._losses: list[str] = []
        self._writer = (JsonWriter if notation == "json" else TextWriter)(context, self._losses, by_number=False)
        self._margin = "\n"

    def using(self, style: TextStyle, is_spread: bool) -> NewText:
        self._writer.style = style if is_spread else replace(style, step="")
        self._margin = "\n" if is_spread else self._writer.one_line_margin
        return self

    def refusal(self, reason: str) -> FormatError:
        return FormatError(f"the edit cannot be saved as {self._title}: {reason}")

    def _joined(self, piece: Piece | None) -> str:
        text = "".join(chunks(piece or ""))
        if self._losses:
            raise self.refusal(self._losses[0])
        return text

    def require_whole(
        self, layout: NamedLayout, level: DecodedMessage, place: ValuePath, numbered: Container[int]
    ) -> None:
        """Refuse damage, and fields that the schema lacks unless the text gives them by number already."""
        if level.damage:
            self._writer.lose(place, f"damaged bytes ({level.damage[0]})")
        if layout.name:
            self._writer.lose_numbered(layout, [each for each in level.numbered if each.number not in numbered], place)
        self._joined(None)

    def message(self, layout: NamedLayout, data: Payload, place: ValuePath) -> str:
        return self._joined(self._writer.message(layout, [data], self._margin, place))

    def members(self, layout: NamedLayout, data: Payload, place: ValuePath) -> str:
        """In text format, a message's fields without brackets."""
        return self._joined(self._writer.root(layout, data, self._margin, place)).removesuffix("\n")

    def mixed(self, layout: NamedLayout, field: NamedField, pieces: Sequence[Payload], place: ValuePath) -> str:
        """In text format, occurrences of one number: by name where they fit the schema, else by number."""
        data = b"".join(codec.encode_field(field.number, piece[0], piece[1:]) for piece in map(bytes, pieces))
        self._writer.by_number = True
        text = self.members(layout, data, place)
        self._writer.by_number = False
        return text

    def element(self, field: NamedField, piece: Payload, place: ValuePath, key: object, like: str) -> str:
        """For a map in JSON, with its key."""
        writer = self._writer
        if field.kind == "numbered":
            return self._joined(writer.numbered(field, occurrence_of(field, piece), self._margin, place, like))
        if field.is_map and isinstance(writer, JsonWriter):
            pairs = writer.pairs(field, [piece], self._margin, place, like)
            return self._joined("".join(label + self._joined(value) for label, value in pairs))
        return self._joined(writer.value(field, [piece], self._margin, place, key, like))

    def whole_field(self, field: NamedField, pieces: Sequence[Payload], place: ValuePath) -> str:
        """The one value of a singular field, or in JSON of any field."""
        writer = self._writer
        if not field.is_repeated or not isinstance(writer, JsonWriter):
            return self.element(field, pieces[-1], place, None, "")
        if field.kind != "numbered":
            return self._joined(writer.repeated(field, pieces, self._margin, place))
        occurrences = [occurrence_of(field, piece) for piece in pieces]
        return self._joined(writer.occurrences(field, occurrences, self._margin, place))

    def label(self, field: NamedField, value: str) -> str:
        if isinstance(self._writer, JsonWriter):
            return self._writer.label(field)
        return self._writer.label(field.text_name, is_message=value[0] in "{<")

    def labelled(self, field: NamedField, value: str) -> str:
        return self.label(field, value) + value

    def key(self, field: NamedField, payload: bytes, place: ValuePath) -> str:
        try:
            return scalars.spell_key(field, payload)
        except Unwritable as error:
            raise self.refusal(f"{place}: a key that is {error}") from None

    def without_repeated_keys(self, field: NamedField, entries: Sequence[Payload]) -> list[Payload]:
        """A later entry of a map replaces an earlier one, and JSON takes each key once."""
        key = field.layout.fields[1]
        return list({DecodedMessage(field.layout, [entry]).last(key): entry for entry in entries}.values())
