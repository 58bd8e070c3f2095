"""What the two writers share: the style, nesting without recursion, and the list of losses.

`margin` is what stands before a closing bracket: a line end and the indentation, or on one line a blank or nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Final, NamedTuple

from protoloupe import progress
from protoloupe.notation.base_reader import excerpt
from protoloupe.notation.context import PLAIN_JSON, JsonOptions, NotationName, TypeContext
from protoloupe.notation.decoded_message import (
    DecodedMessage,
    LargeMessage,
    Payload,
    UnknownField,
    elements,
    small_runs,
)
from protoloupe.notation.field_names import NamedField, NamedLayout
from protoloupe.notation.large_payload import WINDOW, LargePayload, Stretch
from protoloupe.notation.scalars import Unwritable
from protoloupe.wire import codec

if TYPE_CHECKING:
    from protoloupe.notation.printers import Printers

# Text, or the pieces of a nested value.
Piece = str | Iterator["Piece"]
Member = tuple[str, Piece | None]  # what stands before a value, such as its name and a colon; and the value

_CHUNK_SIZE: Final = 1 << 15
_WORTH_A_KERNEL: Final = 1024  # bytes of a document; a smaller one is written sooner than its types are tabled
_DEEPEST_FOR_A_KERNEL: Final = codec.MAX_NESTING // 2  # which goes too few levels further to meet the limit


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
    size = 0
    while pending:
        for piece in pending[-1]:
            if not isinstance(piece, str):
                pending.append(piece)
                break
            texts.append(piece)
            size += len(piece)
            if size >= _CHUNK_SIZE:
                progress.report("Writing the text")
                yield "".join(texts)
                texts, size = [], 0
        else:
            pending.pop()
    yield "".join(texts)


def _in_quotes(strings: Iterator[str]) -> Iterator[str]:
    """Several quoted strings as one."""
    yield '"'
    yield from (each[1:-1] for each in strings)
    yield '"'


class Writer:
    """The base of the printers that turn wire bytes into text format or JSON.

    A large document is offered to a kernel, a message or a stretch of a list at a time. What that declines is written
    here, one level deep, and each message inside is offered again.
    """

    notation: ClassVar[NotationName]
    spell: ClassVar[Callable[[NamedField, bytes, str], str]]
    one_line_margin: ClassVar[str]

    def __init__(
        self, context: TypeContext, losses: list[str] | None, *, by_number: bool, options: JsonOptions = PLAIN_JSON
    ) -> None:
        self.context = context
        self.losses = losses
        self.by_number = by_number  # whether text format writes the fields that a schema lacks
        self.options = options
        self.style = TextStyle(
            uses_proto_names=options.proto_names, samples={"enum": "0"} if options.enum_numbers else {}
        )
        self._printers: Printers | None = None

    def document(self, layout: NamedLayout, data: Payload, one_line: bool) -> Iterator[str]:
        if one_line:
            self.style = replace(self.style, step="")
        if layout.descriptor and len(data) >= _WORTH_A_KERNEL:
            from protoloupe.notation.printers import Printers

            self._printers = Printers(self.notation, self.options, one_line=one_line)
            if not isinstance(data, LargePayload) and (text := self._printers.document(layout.descriptor, data)):
                return iter([text])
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
        printers = self._printers_at(place)
        if printers and field.kind == "bytes" and isinstance(parts[-1], LargePayload):
            return _in_quotes(
                printers.value(field, chunk, margin) or "" for chunk in parts[-1].data.chunks(size=WINDOW)
            )
        is_whole = len(parts) == 1 and not (field.kind == "message" and isinstance(parts[0], LargePayload))
        if printers and is_whole and (text := printers.value(field, bytes(parts[0]), margin)):
            return text
        if field.kind == "message":
            inner = place.child(field.name, key)
            return self.message(field.layout, parts, margin, inner) if self.may_enter(inner) else None
        try:
            return type(self).spell(field, bytes(parts[-1]), like or self.style.samples.get(field.kind, ""))
        except Unwritable as error:
            self.lose(place.child(field.name, key), str(error))
            return error.nearest

    def listed(
        self, label: str, field: NamedField, payloads: Sequence[Payload], margin: str, place: ValuePath
    ) -> Iterator[Member]:
        """The elements of a list. Those from a kernel come many to a member, with their labels."""

        def one_by_one(payload: Payload, index: int) -> Generator[Member, None, int]:
            for element in elements(field, [payload]):
                yield label, self.value(field, (element,), margin, place, index)
                index += 1
            return index

        printers, index = self._printers_at(place), 0
        for payload in payloads:
            if printers and isinstance(payload, Stretch):
                data, at = bytes(payload), 0
                while at < len(data):
                    text, at, index = printers.elements(field, data, at, margin, index)
                    yield "", text
                    if at < len(data):
                        *_, start, end, at = next(codec.decode_fields(data, at))
                        index = yield from one_by_one(data[start:end], index)
            elif printers and field.is_packable:
                for run in small_runs(field.wire_type, payload):
                    text, index = printers.run(field, run, margin, index)
                    if text:
                        yield "", text
                    else:
                        index = yield from one_by_one(run, index)
            else:
                index = yield from one_by_one(payload, index)

    def printed_map(self, field: NamedField, payloads: Sequence[Payload], margin: str, place: ValuePath) -> str | None:
        """All of a map's entries, if a kernel takes them. To order or compare keys, it needs them all in memory."""
        printers = self._printers_at(place)
        if not printers or any(type(each) is LargePayload for each in payloads):
            return None
        fields = (bytes(each) if isinstance(each, Stretch) else field.encode(bytes(each)) for each in payloads)
        return printers.entries(field, b"".join(fields), margin)

    def _printers_at(self, place: ValuePath) -> Printers | None:
        return self._printers if place.depth < _DEEPEST_FOR_A_KERNEL else None

    def may_enter(self, place: ValuePath) -> bool:
        if place.depth > codec.MAX_NESTING:
            self.lose(place, f"a message nested deeper than the limit of {codec.MAX_NESTING:,} levels")
        return place.depth <= codec.MAX_NESTING

    def level(self, layout: NamedLayout, parts: Sequence[Payload], place: ValuePath) -> DecodedMessage:
        if self._printers and layout.descriptor and any(isinstance(part, LargePayload) for part in parts):
            level: DecodedMessage = LargeMessage(
                layout, parts, partial(self._printers.split_off_lists, layout.descriptor)
            )
        else:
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
        for payload in elements(field, payloads):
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
