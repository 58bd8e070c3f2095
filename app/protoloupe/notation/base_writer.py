"""What the two writers share: the style, nesting without recursion, and the list of losses.

`margin` is what stands before a closing bracket: a line end and the indentation, or on one line a blank or nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Final, NamedTuple

from protoloupe import progress
from protoloupe.notation.base_reader import excerpt
from protoloupe.notation.context import TypeContext
from protoloupe.notation.decoded_message import DecodedMessage, Payload, UnknownField
from protoloupe.notation.field_names import NamedField, NamedLayout
from protoloupe.notation.scalars import Unwritable
from protoloupe.wire import codec

# Text, or the pieces of a nested value.
Piece = str | Iterator["Piece"]

_PIECES_PER_CHUNK: Final = 2048


@dataclass(frozen=True)
class TextStyle:
    """The indentation, spacing and spelling in which text is written."""

    step: str = "  "  # one level of indentation
    colon: str = ": "
    space: str = " "  # after a comma on one line
    before_brace: str = " "
    braces: str = "{}"
    uses_proto_names: bool = False
    samples: Mapping[str, str] = field(default_factory=dict)  # by a field's kind, a token whose spelling to follow


class ValuePath(NamedTuple):
    """The path of a value that is being written, spelled out only when something is lost."""

    parent: ValuePath | None = None
    name: str = ""
    key: object = None  # an index or a map's key
    depth: int = 0

    def child(self, name: str, key: object = None) -> ValuePath:
        return ValuePath(self, name, key, self.depth + 1)

    def __str__(self) -> str:
        steps, place = [], self
        while place.parent is not None:
            key = place.key
            shown = f'"{excerpt(key)}"' if isinstance(key, str) else str(key).lower()
            steps.append(place.name if key is None else f"{place.name}[{shown}]")
            place = place.parent
        return ".".join(filter(None, reversed(steps))) or "the message"


def chunks(piece: Piece) -> Iterator[str]:
    pending: list[Iterator[Piece]] = [iter((piece,))]
    texts: list[str] = []
    while pending:
        for piece in pending[-1]:
            if not isinstance(piece, str):
                pending.append(piece)
                break
            texts.append(piece)
            if len(texts) >= _PIECES_PER_CHUNK or len(piece) > 1 << 16:
                progress.report("Writing the text")
                yield "".join(texts)
                texts.clear()
        else:
            pending.pop()
    yield "".join(texts)


class Writer:
    """The base of the printers that turn wire bytes into text format or JSON."""

    spell: ClassVar[Callable[[NamedField, bytes, str], str]]
    one_line_margin: ClassVar[str]

    def __init__(self, context: TypeContext, losses: list[str] | None, *, by_number: bool) -> None:
        self.context = context
        self.losses = losses
        self.by_number = by_number  # whether text format writes the fields that a schema lacks
        self.style = TextStyle()

    def document(self, layout: NamedLayout, data: Payload, one_line: bool) -> Iterator[str]:
        if one_line:
            self.style = replace(self.style, step="")
        return chunks(self.root(layout, data, self.one_line_margin if one_line else "\n", ValuePath()))

    def root(self, layout: NamedLayout, data: Payload, margin: str, place: ValuePath) -> Iterator[Piece]:
        raise NotImplementedError

    def message(self, layout: NamedLayout, parts: Sequence[Payload], margin: str, place: ValuePath) -> Piece | None:
        """A message with its brackets; None if it is lost."""
        raise NotImplementedError

    def numbered(
        self, field: NamedField, occurrence: UnknownField, margin: str, place: ValuePath, like: str = ""
    ) -> Piece | None:
        """The value of an occurrence that has no schema."""
        raise NotImplementedError

    def value(
        self,
        field: NamedField,
        parts: Sequence[Payload],
        margin: str,
        place: ValuePath,
        key: object = None,
        like: str = "",
    ) -> Piece | None:
        """One element of a field of the message at `place`; None if it is lost."""
        if field.kind == "message":
            inner = place.child(field.name, key)
            return self.message(field.layout, parts, margin, inner) if self.may_enter(inner) else None
        try:
            return type(self).spell(field, bytes(parts[-1]), like or self.style.samples.get(field.kind, ""))
        except Unwritable as error:
            self.lose(place.child(field.name, key), str(error))
            return error.nearest

    def may_enter(self, place: ValuePath) -> bool:
        if place.depth > codec.MAX_NESTING:
            self.lose(place, f"a message nested deeper than the limit of {codec.MAX_NESTING:,} levels")
        return place.depth <= codec.MAX_NESTING

    def level(self, layout: NamedLayout, parts: Sequence[Payload], place: ValuePath) -> DecodedMessage:
        level = DecodedMessage(layout, parts)
        for damage in level.damage:
            self.lose(place, f"damaged bytes ({damage})")
        return level

    def entries(
        self, field: NamedField, payloads: Sequence[Payload], level: DecodedMessage, place: ValuePath
    ) -> dict[object, DecodedMessage]:
        """A map's entries by key. One that holds anything else is an unknown field of `level`, as in Google's upb."""
        entries: dict[object, DecodedMessage] = {}
        key_field = field.layout.fields[1]
        for payload in payloads:
            entry = self.level(field.layout, [payload], place.child(field.name))
            if entry.numbered:
                level.numbered.append(UnknownField(field.number, codec.LENGTH_DELIMITED, payload))
            elif not entry.damage:
                entries[key_field.decode(entry.last(key_field))] = entry
        return entries

    def lose(self, place: ValuePath, what: str) -> None:
        if self.losses is not None:
            self.losses.append(f"{place}: {what}")

    def lose_numbered(self, layout: NamedLayout, occurrences: Sequence[UnknownField], place: ValuePath) -> None:
        for number in dict.fromkeys(occurrence.number for occurrence in occurrences):
            known = layout.fields.get(number)
            what = f"a value that does not fit {known.name}" if known else "a field that the schema lacks"
            self.lose(place.child(str(number)), what)
