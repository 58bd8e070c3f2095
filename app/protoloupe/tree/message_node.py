"""The node for a message: its fields, with the meaning that Google's runtime gives them.

The last scalar wins, the parts of a split sub-message merge, and a later member of a oneof clears an earlier one.
What loses stays visible, marked as overridden, under a path of numbers such as `1[0]`.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Final

from protoloupe.index.message_set import MessageSetTable
from protoloupe.index.occurrence_table import OccurrenceTable, position_at
from protoloupe.index.regions import Occurrence, Region
from protoloupe.index.scanners import FIELDS, Tags
from protoloupe.lazy import Lazy, cached, joined
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, layout_of
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.tree.field_path import Index, Name, Number, Step
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList, RepeatedNode, is_known_value
from protoloupe.tree.nodes import FieldStatus, Node, Place
from protoloupe.tree.overrides import NumberPath
from protoloupe.wire import codec, guess

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

# More parts than this mean that the type is wrong, and merging them would take gigabytes.
MAX_MERGED_PARTS: Final = 250_000
_STEPS_TO_ANY_VALUE: Final = ((Name("value"),), (Number(2),))


class MessageNode(Node):
    """A message or a group, with or without a schema."""

    preset = b""  # what a new one starts with: a map entry's key

    def __init__(
        self, place: Place, parts: Sequence[Occurrence], regions: Sequence[Region], descriptor: Descriptor | None
    ) -> None:
        super().__init__(place, parts[-1] if parts else None, regions[-1] if regions else None)
        self.parts = parts
        self.regions = regions
        self.descriptor = descriptor
        self.layout = layout_of(descriptor) if descriptor else None
        is_group = self.wire_type == codec.START_GROUP
        self.type_name = descriptor.name if descriptor else "group" if is_group else "message"
        self.own_number_path: NumberPath = self.number_path
        self._rows_by_number: dict[int, Sequence[Node]] = {}

    @property
    def is_any(self) -> bool:
        return bool(self.descriptor and self.descriptor.full_name == ANY_TYPE)

    @property
    def is_message_set(self) -> bool:
        return bool(self.layout and self.layout.is_message_set)

    @property
    def size(self) -> int:
        is_split = len(self.parts) > 1 and not self.entry
        return sum(part.end - part.start for part in self.parts) if is_split else super().size

    @property
    def payload(self) -> Rope:
        return sum((region.data for region in self.regions), EMPTY)

    @property
    def may_have_children(self) -> bool:
        return any(region.size for region in self.regions) or bool(self.occurrence and self.occurrence.missing)

    @cached
    def tables(self) -> list[OccurrenceTable]:
        regions = Lazy(len(self.regions), self.regions.__getitem__)
        if self.is_message_set:
            return [MessageSetTable(region, self._holds_message) for region in regions]
        return [OccurrenceTable(region, FIELDS, self._holds_message) for region in regions]

    @cached
    def tags_by_number(self) -> dict[int, Tags]:
        """The field numbers on the wire, in order of first appearance."""
        found: dict[int, Tags] = {}
        for table in self.tables:
            for tag in table.tally:
                number, _ = codec.decode_tag(tag)
                if tag not in (known := found.get(number, ())):
                    found[number] = (*known, tag)
        return found

    def declared(self, number: int) -> FieldInfo | None:
        return self.layout.by_number.get(number) if self.layout else None

    def occurrences(self, number: int, tags: Tags | None = None) -> Sequence[Occurrence]:
        """Those of a field number, of any wire type unless the tags are given."""
        present = tuple([tag for tag in self.tags_by_number.get(number, ()) if tags is None or tag in tags])
        if not present:
            return ()
        if len(self.tables) == 1:
            return self.tables[0].select(present)
        if present not in self._merged_by_tags:
            tables = Lazy(len(self.tables), self.tables.__getitem__)
            self._merged_by_tags[present] = joined([table.select(present) for table in tables])
        return self._merged_by_tags[present]

    @cached
    def _merged_by_tags(self) -> dict[Tags, Sequence[Occurrence]]:
        """Of a message in many parts, every row asks for the same occurrences."""
        return {}

    def child(self, field: FieldInfo) -> Node:
        """The effective value of a declared field: a list where it is repeated, and an absent node if it has none."""
        rows = self.rows_of(field.number)
        if field.is_repeated:
            if rows and isinstance(rows[0], RepeatedNode):
                return rows[0]
            return (MapNode if field.is_map else RepeatedNode)(self.place_for(field), field)
        if live := self.live(field):
            return rows[self._row_among(field.number, live[-1].start)]
        return self.snapshot.read(self.place_for(field), ())

    def get(self, name: str) -> Node | None:
        """The effective value of the field with this name, or None where the type declares none."""
        field = self.layout.named(name) if self.layout else None
        return self.child(field) if field else None

    def absent_fields(self) -> list[Node]:
        children = [self.child(field) for field in self.layout.declared] if self.layout else []
        return [child for child in children if not child.is_present]

    def place_for(self, field: FieldInfo) -> Place:
        """A path goes from an Any straight to the fields of what it holds, and they win over the Any's own names."""
        step: Step = Name(field.name)
        path_parent = None
        if self.containing_message and self.containing_message.is_any and self.place.steps in _STEPS_TO_ANY_VALUE:
            path_parent = self.containing_message
        elif self.is_any and (packed := self.snapshot.packed_type(self)) and field.name in packed.fields_by_name:
            step = Number(field.number)
        return Place(self.snapshot, self, (step,), field.label, self, field.number, field, path_parent=path_parent)

    def occurrence_node(self, number: int, ordinal: int | None, parent: Node | None = None) -> Node:
        """One occurrence by number, whatever it means. With no ordinal it is the last, and stands for the field."""
        occurrence = self.occurrences(number)[-1 if ordinal is None else ordinal]
        field, status = self.declared(number), FieldStatus.EFFECTIVE
        if field and occurrence.tag not in field.tags:
            field = None
        if not field or (occurrence.tag == field.tag and not is_known_value(field, occurrence)):
            status = FieldStatus.UNKNOWN if self.layout else FieldStatus.EFFECTIVE
        elif not field.is_repeated and not self._is_live(field, occurrence.start):
            status = FieldStatus.OVERRIDDEN
        steps = (Number(number),) if ordinal is None else (Number(number), Index.of(ordinal))
        label = (
            f"[{ordinal}]" if isinstance(parent, OccurrenceList) else field.name if field else self.label_for(number)
        )
        place = Place(
            self.snapshot, parent or self, steps, label, self, number, field, status, ordinal is not None, self
        )
        return self.snapshot.read(place, (occurrence,))

    def node_for(self, occurrence: Occurrence, parent: Node | None = None) -> Node:
        ordinal = position_at(self.occurrences(occurrence.number), occurrence.start)
        return self.occurrence_node(occurrence.number, ordinal, parent)

    def label_for(self, number: int) -> str:
        override = self.snapshot.decoding.overrides.get((*self.own_number_path, number))
        return override.name if override and override.name else str(number)

    def rows_of(self, number: int) -> Sequence[Node]:
        if number not in self._rows_by_number:
            self._rows_by_number[number] = self._make_rows(number)
        return self._rows_by_number[number]

    def _make_rows(self, number: int) -> Sequence[Node]:
        field, every = self.declared(number), self.occurrences(number)
        if not every:
            return ()
        if not field:
            return [self.occurrence_node(number, None) if len(every) == 1 else OccurrenceList(self, number)]
        if field.is_repeated:
            strays = self._strays(field)
            lists: list[Node] = []
            if len(strays) < len(every):
                lists.append((MapNode if field.is_map else RepeatedNode)(self.place_for(field), field))
            return joined([lists, Lazy(len(strays), lambda at: self.node_for(strays[at]))]) if strays else lists
        live = self.live(field)
        effective = self.snapshot.read(self.place_for(field), live) if live else None
        if effective and len(live) == len(every):
            return [effective]
        shown = self._shown(field)

        def row(position: int) -> Node:
            occurrence = shown[position]
            return effective if effective and occurrence.start == live[-1].start else self.node_for(occurrence)

        return Lazy(len(shown), row)

    def _strays(self, field: FieldInfo) -> Sequence[Occurrence]:
        tags = tuple(tag for tag in self.tags_by_number.get(field.number, ()) if tag not in field.tags)
        return self.occurrences(field.number, tags)

    def _shown(self, field: FieldInfo) -> Sequence[Occurrence]:
        """The occurrences of a singular field that have a row: all but the earlier parts of a merged message."""
        every, live = self.occurrences(field.number), self.live(field)
        merged = {part.start for part in live[:-1]}
        return [each for each in every if each.start not in merged] if merged else every

    def _last_known(self, field: FieldInfo) -> Occurrence | None:
        found = self.occurrences(field.number, field.tags)
        if field.closed_values is None:
            return found[-1] if found else None
        return next((each for each in found[::-1] if is_known_value(field, each)), None)

    @cached
    def _live_by_number(self) -> dict[int, Sequence[Occurrence]]:
        return {}

    def live(self, field: FieldInfo) -> Sequence[Occurrence]:
        """The occurrences that make a singular field's value."""
        if field.number not in self._live_by_number:
            oneof_siblings = (self.declared(number) for number in field.oneof_siblings if number in self.tags_by_number)
            cleared = max(
                (last.start for rival in oneof_siblings if rival and (last := self._last_known(rival))), default=-1
            )
            live: Sequence[Occurrence] = ()
            if (last := self._last_known(field)) and last.start > cleared:
                live = (last,)
                if field.merges and len(parts := self.occurrences(field.number, field.tags)) > 1:
                    parts = parts[position_at(parts, cleared) + 1 :]
                    live = list(parts) if len(parts) <= MAX_MERGED_PARTS else parts
            self._live_by_number[field.number] = live
        return self._live_by_number[field.number]

    def _row_count(self, number: int) -> int:
        """Mostly known without making the rows."""
        field, tags = self.declared(number), self.tags_by_number[number]
        if not field or (field.is_repeated and all(tag in field.tags for tag in tags)):
            return 1
        is_alone = len(self.tables) == len(tags) == 1 and self.tables[0].tally[tags[0]][0] == 1
        return 1 if is_alone else len(self.rows_of(number))

    @cached
    def _first_rows(self) -> dict[int, int]:
        """For each number, and under 0 for the damage."""
        numbers = list(self.tags_by_number)
        counts = Lazy(len(numbers), lambda at: self._row_count(numbers[at]))
        return dict(zip([*numbers, 0], accumulate(counts, initial=0), strict=True))

    @cached
    def _grouped(self) -> Sequence[Node]:
        numbers, firsts = list(self._first_rows), list(self._first_rows.values())

        def row(position: int) -> Node:
            at = bisect_right(firsts, position) - 1
            return (self.rows_of(numbers[at]) if numbers[at] else self.damage)[position - firsts[at]]

        return Lazy(firsts[-1] + len(self.damage), row)

    @cached
    def every_occurrence(self) -> Sequence[Occurrence]:
        return joined([table.select() for table in self.tables])

    def rows(self, wire_order: bool = False) -> Sequence[Node]:
        if not wire_order:
            return self._grouped
        every = self.every_occurrence
        return joined([Lazy(len(every), lambda at: self.wire_row(every[at])), self.damage])

    def wire_row(self, occurrence: Occurrence) -> Node:
        """The node for exactly this occurrence, under its name where it has one to itself."""
        node = self.rows_of(occurrence.number)[self._row_among(occurrence.number, occurrence.start)]
        if isinstance(node, ListNode) and (position := node.row_at(occurrence.start)) is not None:
            node = node.rows()[position]
        own = node.row_occurrence
        is_whole = own and own.start == occurrence.start and node.size == own.end - own.start
        return node if is_whole else self.node_for(occurrence)

    def row_at(self, offset: int, wire_order: bool = False) -> int | None:
        position = position_at(self.every_occurrence, offset)
        if position >= 0 and offset < (occurrence := self.every_occurrence[position]).end:
            if wire_order:
                return position
            return self._first_rows[occurrence.number] + self._row_among(occurrence.number, occurrence.start)
        for at, damage in enumerate(self.damage):
            if damage.start <= offset <= damage.end:
                return len(self.rows(wire_order)) - len(self.damage) + at
        return None

    def _row_among(self, number: int, start: int) -> int:
        """Which of a number's rows holds the occurrence that starts here."""
        field, rows = self.declared(number), self.rows_of(number)
        if not field or len(rows) == 1:
            return 0
        if field.is_repeated:
            strays = self._strays(field)
            position = position_at(strays, start)
            return len(rows) - len(strays) + position if position >= 0 and strays[position].start == start else 0
        shown_at = self.live(field)[-1].start if self._is_live(field, start) else start
        return position_at(self._shown(field), shown_at)

    def _is_live(self, field: FieldInfo, start: int) -> bool:
        live = self.live(field)
        position = position_at(live, start)
        return position >= 0 and live[position].start == start

    def _holds_message(self, cut: Occurrence) -> bool:
        if len(self.own_number_path) >= codec.MAX_NESTING:
            return False
        field = self.declared(cut.number)
        if cut.wire_type == codec.START_GROUP:
            return True
        if field and cut.tag in field.tags:
            return field.message_type is not None
        return guess.guess_payload(cut.content.read(guess.SAMPLE_SIZE), cut.content.size + cut.missing) == "message"
