"""One level of a message in memory, sorted by field and read by the rules in `schema/fields.py`."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.errors import FormatError
from protoloupe.notation.field_names import NamedField, NamedLayout
from protoloupe.notation.large_payload import LargePayload, Stretch
from protoloupe.wire import codec, kernel

Payload = bytes | memoryview | LargePayload

_VIEW_SIZE: Final = 1 << 16  # the fields of a larger message are views, so that nesting copies nothing
_REPORT_STEP: Final = 1 << 13
_VARINT: Final = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")


class UnknownField(NamedTuple):
    """An unknown field: an occurrence that no field of the schema takes."""

    number: int
    wire_type: int
    payload: Payload


def scan(data: Payload) -> Iterator[tuple[int, Payload]]:
    """Each field's tag and payload. Raises FormatError at the first bad one."""
    if isinstance(data, LargePayload):
        for found in data.fields():
            yield from scan(bytes(found)) if isinstance(found, Stretch) else [found]
        return
    at, end, next_report = 0, len(data), _REPORT_STEP
    data = memoryview(data) if end > _VIEW_SIZE else bytes(data)
    while at < end:
        if at > next_report:
            progress.report("Reading fields", at, end)
            next_report = at + _REPORT_STEP
        tag = data[at]
        # Most fields have a one-byte tag, and a one-byte value or length.
        if codec.TYPE_MASK < tag < 0x80 and at + 1 < end and (second := data[at + 1]) < 0x80:
            if tag & codec.TYPE_MASK == codec.VARINT:
                yield tag, data[at + 1 : (at := at + 2)]
                continue
            if tag & codec.TYPE_MASK == codec.LENGTH_DELIMITED and at + 2 + second <= end:
                yield tag, bytes(data[at + 2 : (at := at + 2 + second)])
                continue
        number, wire_type, _, start, stop, at = next(codec.decode_fields(data, at))  # type: ignore[arg-type]
        payload = data[start:stop]
        yield codec.make_tag(number, wire_type), payload if stop - start > _VIEW_SIZE else bytes(payload)


def small_runs(wire_type: int, run: Payload) -> Iterable[bytes | memoryview]:
    return run.runs(wire_type) if isinstance(run, LargePayload) else [run]


def is_whole_run(wire_type: int, run: Payload) -> bool:
    if wire_type == codec.VARINT:
        return all(kernel.skip_varints(bytes(each), 0, len(each)) == len(each) for each in small_runs(wire_type, run))
    return len(run) % codec.FIXED_WIDTHS[wire_type] == 0


def split_runs(wire_type: int, runs: Iterable[Payload]) -> Iterator[bytes]:
    """The elements of packed runs."""
    width = codec.FIXED_WIDTHS.get(wire_type)
    for run in (each for whole in runs for each in small_runs(wire_type, whole)):
        if width:
            yield from (bytes(run[at : at + width]) for at in range(0, len(run), width))
        else:
            yield from (bytes(match[0]) for match in _VARINT.finditer(run))


class DecodedMessage:
    """One level of a message in memory, by field.

    `values` holds each field's payloads in order; for a list of numbers, its runs. Overridden ones are there too.
    """

    __slots__ = ("damage", "numbered", "values", "winners")

    def __init__(self, layout: NamedLayout, parts: Iterable[Payload], keep_numbered: Container[int] = ()) -> None:
        self.values: dict[NamedField, list[Payload]] = {}
        self.numbered: list[UnknownField] = []
        self.damage: list[str] = []
        self.winners: dict[
            str, tuple[NamedField, int]
        ] = {}  # each oneof's last member, and where it last started again
        for part in parts:
            try:
                self._take_part(layout, part, keep_numbered)
            except FormatError as error:
                self.damage.append(str(error))

    def _take_part(self, layout: NamedLayout, part: Payload, keep_numbered: Container[int]) -> None:
        self._take(layout, scan(part), keep_numbered)

    def _take(self, layout: NamedLayout, fields: Iterable[tuple[int, Payload]], keep_numbered: Container[int]) -> None:
        values, by_tag = self.values, layout.by_tag
        for tag, payload in fields:
            field = by_tag.get(tag)
            if tag == codec.SET_ITEM_TAG and layout.is_message_set:
                item = dict(reversed(list(scan(payload))))  # here the first wins
                if codec.SET_NUMBER_TAG in item and codec.SET_PAYLOAD_TAG in item:
                    field = layout.fields.get(codec.decode_varint(bytes(item[codec.SET_NUMBER_TAG]))[0])
                    payload = item[codec.SET_PAYLOAD_TAG] if field else payload
                    if field:
                        values.pop(field, None)
            if field is None or field.number in keep_numbered:
                self.numbered.append(UnknownField(*codec.decode_tag(tag), payload))
                continue
            if tag == field.packed_tag and not is_whole_run(field.wire_type, payload):
                self.damage.append(f"the packed list {field.name} ends inside an element")
                continue
            if field.closed_values is not None and not (payload := self._admitted(field, payload)):
                continue
            payloads = values.get(field) or values.setdefault(field, [])
            if field.oneof and self.winners.get(field.oneof, (None,))[0] is not field:
                self.winners[field.oneof] = field, len(payloads)
            payloads.append(payload)

    def _admitted(self, field: NamedField, run: Payload) -> bytes:
        """The values that a closed enum has. Each other one is an unknown field."""
        admitted = bytearray()
        for element in split_runs(codec.VARINT, [run]):
            if field.admits(element):
                admitted += element
            else:
                self.numbered.append(UnknownField(field.number, codec.VARINT, element))
        return bytes(admitted)

    def clear_overridden(self, oneof: str) -> None:
        """Drop what the oneof's last member cleared."""
        winner, start = self.winners[oneof]
        for field in [field for field in self.values if field.oneof == oneof and field is not winner]:
            del self.values[field]
        del self.values[winner][:start]

    def effective(self) -> list[tuple[NamedField, list[Payload]]]:
        """The fields that are set, by number. A singular message keeps all its parts, and a scalar its last value."""
        for oneof in self.winners:
            self.clear_overridden(oneof)
        fields = []
        for field, payloads in self.values.items():
            if field.is_packable:
                if not any(payloads):
                    continue
            elif not field.is_repeated and field.kind != "message":
                del payloads[:-1]
                if not field.has_presence and _is_zero(field, payloads[0]):
                    continue
            fields.append((field, payloads))
        return sorted(fields, key=lambda pair: pair[0].number)

    def parts(self, field: NamedField) -> list[Payload]:
        """What a singular field reads as, its default if it is absent."""
        payloads = self.values.get(field) or [field.default_payload]
        return payloads if field.kind == "message" else payloads[-1:]

    def last(self, field: NamedField) -> bytes:
        return b"".join(map(bytes, self.parts(field)))


class LargeMessage(DecodedMessage):
    """A level whose lists stay where they lie, as stretches, so that its memory does not grow with them.

    Of some usual fields, `split_off_lists` gives the numbers of the lists and the bytes of the others.
    """

    def __init__(
        self,
        layout: NamedLayout,
        parts: Iterable[Payload],
        split_off_lists: Callable[[bytes], tuple[list[int], bytes] | None],
    ) -> None:
        self._split_off_lists = split_off_lists
        super().__init__(layout, parts)

    def _take_part(self, layout: NamedLayout, part: Payload, keep_numbered: Container[int]) -> None:
        if not isinstance(part, LargePayload):
            super()._take_part(layout, part, keep_numbered)
            return
        for found in part.fields():
            if not isinstance(found, Stretch):
                self._take(layout, [found], keep_numbered)
                continue
            data = bytes(found)
            numbers, others = self._split_off_lists(data) or ([], data)
            for number in numbers:
                self.values.setdefault(layout.fields[number], []).append(found)
            self._take(layout, scan(others), keep_numbered)


def _is_zero(field: NamedField, payload: Payload) -> bool:
    return not isinstance(payload, LargePayload) and field.is_zero(payload)


def elements(field: NamedField, payloads: Sequence[Payload]) -> Iterable[Payload]:
    return split_runs(field.wire_type, _spread(field, payloads)) if field.is_packable else _spread(field, payloads)


def _spread(field: NamedField, payloads: Sequence[Payload]) -> Iterator[Payload]:
    for payload in payloads:
        if isinstance(payload, Stretch):
            yield from (each for tag, each in scan(bytes(payload)) if tag in field.tags)
        else:
            yield payload
