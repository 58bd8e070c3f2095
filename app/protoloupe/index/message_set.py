"""The MessageSet wire format, in which each extension is a group that holds its number and its payload.

The rules are in `schema/fields.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Occurrence, Region
from protoloupe.index.scanners import FIELDS, Tags
from protoloupe.wire import codec


@dataclass(slots=True, eq=False)
class SetItem(Occurrence):
    """One item of a MessageSet, read as an occurrence of its extension. All before its length counts as its tag."""

    length_offset: int = 0

    @property
    def length_start(self) -> int:
        return self.length_offset


class MessageSetTable(OccurrenceTable):
    """The occurrences of a MessageSet. An item that lacks a number or a payload stays an unknown group."""

    def __init__(self, region: Region, looks_inside: Callable[[Occurrence], bool]) -> None:
        super().__init__(region, FIELDS, looks_inside)
        self._every = [_as_item(each) or each for each in super().select()]
        self._by_tag: dict[int, list[Occurrence]] = {}
        for each in self._every:
            self._by_tag.setdefault(each.tag, []).append(each)
        self.tally = {
            tag: (len(found), sum(each.end - each.start for each in found)) for tag, found in self._by_tag.items()
        }

    def select(self, tags: Tags = ()) -> Sequence[Occurrence]:
        if len(tags) == 1:
            return self._by_tag.get(tags[0], ())
        return [each for each in self._every if not tags or each.tag in tags]

    def ranges(self, tags: Tags) -> Iterator[tuple[int, int]]:
        return ((each.start, each.end) for each in self.select(tags) if not each.missing)


def _as_item(group: Occurrence) -> SetItem | None:
    if group.tag != codec.SET_ITEM_TAG or group.missing:
        return None
    inside = OccurrenceTable(group.content, FIELDS)
    numbers, payloads = inside.select((codec.SET_NUMBER_TAG,)), inside.select((codec.SET_PAYLOAD_TAG,))
    if inside.damage or not numbers or not payloads:
        return None
    number, payload = codec.decode_varint(numbers[0].content.read())[0], payloads[0]  # here the first wins
    if not 0 < number <= codec.MAX_FIELD_NUMBER:
        return None
    tag = codec.make_tag(number, codec.LENGTH_DELIMITED)
    offsets = group.start, payload.payload_start, payload.payload_end, group.end
    return SetItem(group.outer, tag, *offsets, length_offset=payload.length_start)
