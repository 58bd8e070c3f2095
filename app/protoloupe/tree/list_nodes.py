"""Nodes that hold elements: repeated fields, maps, packed runs, occurrences of one number, and streams."""

from __future__ import annotations

import itertools
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

from protoloupe.containers import registry
from protoloupe.containers.framings.lines import Lines, decode_lines
from protoloupe.containers.protocols import Framing, Spelling
from protoloupe.index.occurrence_table import OccurrenceTable, position_at
from protoloupe.index.regions import Occurrence, Region
from protoloupe.index.scanners import NON_RECORD_TAG, RECORD_TAG, FrameScanner, packed_scanner
from protoloupe.lazy import Lazy, cached, joined
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree.field_path import FRAME, WHOLE_LIST, Index, Key, Number, Step, Subscript
from protoloupe.tree.nodes import FieldStatus, Node, Place, ScalarNode
from protoloupe.wire import codec, kernel
from protoloupe.wire.scalars import SCALARS, ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.index.map_keys import KeyTable
    from protoloupe.tree.message_node import MessageNode


def is_known_value(field: FieldInfo, occurrence: Occurrence) -> bool:
    """A value that a closed enum lacks makes the occurrence an unknown field."""
    if field.closed_values is None or occurrence.content.size > codec.MAX_VARINT_WIDTH:
        return True
    return field.admits(occurrence.content.read())


class ListNode(Node):
    """The base of nodes that hold elements. `items` are all those on the wire; `elements` are those that count."""

    element_type_name = ""

    @cached
    def items(self) -> Sequence[Occurrence]:
        raise NotImplementedError

    @cached
    def counted(self) -> Sequence[int]:
        """The positions, among the items, of the elements that count."""
        return range(len(self.items))

    @property
    def elements(self) -> Sequence[Node]:
        return Lazy(len(self.counted), lambda index: self._element(self.counted[index], index))

    def new_element(self) -> Node:
        """An absent last element, which setting adds."""
        return self.snapshot.read(self._place(Index.of(len(self.counted))), ())

    @property
    def may_have_children(self) -> bool:
        return self.is_present

    def rows(self, wire_order: bool = False) -> Sequence[Node]:
        rows = Lazy(len(self.items), self._row)
        return joined([rows, self.damage]) if self.damage else rows

    def row_at(self, offset: int, wire_order: bool = False) -> int | None:
        position = position_at(self.items, offset)
        if position >= 0 and offset < self.items[position].end:
            return position
        holding = (at for at, damage in enumerate(self.damage) if damage.start <= offset <= damage.end)
        return next((len(self.items) + at for at in holding), None)

    def _row(self, position: int) -> Node:
        index = position if isinstance(self.counted, range) else bisect_left(self.counted, position)
        if index < len(self.counted) and self.counted[index] == position:
            return self._element(position, index)
        return self._uncounted(position)

    def _place(self, *steps: Step) -> Place:
        status = FieldStatus.UNKNOWN if self.status is FieldStatus.UNKNOWN else FieldStatus.EFFECTIVE
        label = "".join(map(str, steps))
        return Place(
            self.snapshot, self, steps, label, self.containing_message, self.number, self.field, status, is_single=True
        )

    def _element(self, position: int, index: int) -> Node:
        return self.snapshot.read(self._place(Index.of(index)), (self.items[position],))

    def _uncounted(self, position: int) -> Node:
        raise NotImplementedError


class FieldList(ListNode):
    """A list that is spread over occurrences in its containing message, and so has no content of its own."""

    containing_message: MessageNode

    def __init__(self, place: Place, tags: tuple[int, ...]) -> None:
        super().__init__(place, None, None)
        self.tags = tuple([tag for tag in self.containing_message.tags_by_number.get(self.number, ()) if tag in tags])
        self.occurrences = self.containing_message.occurrences(self.number, self.tags)

    @property
    def is_present(self) -> bool:
        return bool(self.tags)

    @property
    def span(self) -> Region | None:
        if not self.tags:
            return None
        first, last = self.occurrences[0], self.occurrences[-1]
        return Region(first.outer.buffer, first.start, last.end)

    @property
    def size(self) -> int:
        return sum(
            table.tally[tag][1] for table in self.containing_message.tables for tag in self.tags if tag in table.tally
        )

    @cached
    def items(self) -> Sequence[Occurrence]:
        return self.occurrences


class OccurrenceList(FieldList):
    """The list of a field number's occurrences. Since a bare number names the last, its own path ends in `[]`."""

    def __init__(self, containing_message: MessageNode, number: int) -> None:
        status = FieldStatus.UNKNOWN if containing_message.layout else FieldStatus.EFFECTIVE
        place = Place(
            containing_message.snapshot,
            containing_message,
            (Number(number), WHOLE_LIST),
            containing_message.label_for(number),
            containing_message,
            number,
            None,
            status,
        )
        super().__init__(place, containing_message.tags_by_number.get(number, ()))
        if self.occurrences:
            first = self._element(0, 0)
            self.element_type_name, self.is_guess = first.type_name, first.is_guess
        self.type_name = f"{self.element_type_name}[]"

    def new_element(self) -> Node:
        last = self.elements[-1] if self.occurrences else None
        place = replace(
            self._place(Number(self.number), Index.of(len(self.occurrences))), path_parent=self.containing_message
        )
        return self.snapshot.read_like(place, last)

    def _element(self, position: int, index: int) -> Node:
        return self.containing_message.occurrence_node(self.number, position, self)


class RepeatedNode(FieldList):
    """A declared repeated field. Packed and unpacked occurrences are read as one list."""

    field: FieldInfo

    def __init__(self, place: Place, field: FieldInfo) -> None:
        super().__init__(place, field.tags)
        self.element_type_name = field.type_name
        self.type_name = field.type_name if field.is_map else f"{field.type_name}[]"

    @cached
    def segments(self) -> list[OccurrenceTable | Sequence[Occurrence]]:
        """In wire order: the table of each packed run, and the stretches of unpacked occurrences between them."""
        if self.field.packed_tag not in self.tags:
            return [self.occurrences]
        found: list[OccurrenceTable | Sequence[Occurrence]] = []
        scanner, taken = packed_scanner(self.field.wire_type), 0
        for position, occurrence in enumerate(self.occurrences):
            if occurrence.tag == self.field.packed_tag:
                found += [self.occurrences[taken:position], OccurrenceTable(occurrence.content, scanner)]
                taken = position + 1
        return [
            segment for segment in (*found, self.occurrences[taken:]) if isinstance(segment, OccurrenceTable) or segment
        ]

    @cached
    def items(self) -> Sequence[Occurrence]:
        return joined(
            [segment.select() if isinstance(segment, OccurrenceTable) else segment for segment in self.segments]
        )

    @cached
    def counted(self) -> Sequence[int]:
        if self.field.closed_values is None:
            return range(len(self.items))
        return [position for position, item in enumerate(self.items) if is_known_value(self.field, item)]

    @cached
    def tables(self) -> list[OccurrenceTable]:
        return [segment for segment in self.segments if isinstance(segment, OccurrenceTable)]

    def _uncounted(self, position: int) -> Node:
        item = self.items[position]
        run = item.outer.enclosure
        if not item.is_packed_element or not isinstance(run, Occurrence):
            return self.containing_message.node_for(item, self)
        run_node = self.containing_message.node_for(run)
        place = self._place(Index.of(run_node.row_at(item.start) or 0))
        return self.snapshot.read(
            replace(place, label="[?]", status=FieldStatus.UNKNOWN, path_parent=run_node), (item,)
        )


class MapNode(RepeatedNode):
    """A map field. Each element is an entry's value, which knows its key; a later entry replaces an earlier one."""

    def __init__(self, place: Place, field: FieldInfo) -> None:
        super().__init__(place, field)
        assert field.message_type
        self.key_field, self.value_field = layout_of(field.message_type).declared
        assert self.key_field.scalar
        self.key_type = self.key_field.scalar

    @cached
    def key_table(self) -> KeyTable:
        from protoloupe.index.map_keys import key_table

        return key_table(self.field, self.containing_message.tables if self.tags else [], self._read_odd_key)

    @cached
    def keys(self) -> Sequence[Value | None]:
        """For each item; None where Google's runtime would take the whole entry for an unknown field."""
        return Lazy(len(self.items), self.key_table.key_at)

    @cached
    def positions(self) -> dict[Value, int]:
        """For work that visits every key. To find one, ask `key_table`."""
        return {key: position for position, key in enumerate(self.keys) if key is not None}

    @cached
    def counted(self) -> Sequence[int]:
        return self.key_table.counted

    def lookup(self, key: Value) -> Node:
        """The value for a key. If there is no such entry, an absent node that setting adds."""
        position = self.key_table.find(key)
        step = Key.of(key)
        entry = self.snapshot.read_message(self._place(step), () if position is None else (self.items[position],))
        entry.preset = codec.encode_field(1, self.key_field.wire_type, self.key_type.encode(key))
        place = replace(
            entry.place_for(self.value_field), parent=self, steps=(step,), label=str(step), is_single=True, key=key
        )
        return self.snapshot.read(place, entry.live(self.value_field))

    def unused_key(self, like: Value | None = None) -> Value | None:
        candidates: Iterable[Value] = [False, True] if self.key_type.name == "bool" else itertools.count()
        if self.key_type.name == "string":
            stem = like or "key"
            candidates = itertools.chain([stem], (f"{stem!s} {count}" for count in itertools.count(2)))
        return next((key for key in candidates if self.key_table.find(key) is None), None)

    def _element(self, position: int, index: int) -> Node:
        key = self.keys[position]
        assert key is not None
        return self.lookup(key)

    def _uncounted(self, position: int) -> Node:
        node = self.containing_message.node_for(self.items[position], self)
        key = self.keys[position]
        node.status, node.label = (
            (FieldStatus.UNKNOWN, "[?]") if key is None else (FieldStatus.OVERRIDDEN, str(Key.of(key)))
        )
        return node

    def _read_odd_key(self, item: Occurrence) -> Value | None:
        entry = self.snapshot.read_message(self._place(), (item,))
        tags = {tag for tags in entry.tags_by_number.values() for tag in tags}
        if entry.damage or not tags <= {self.key_field.tag, self.value_field.tag}:
            return None
        if not all(is_known_value(self.value_field, value) for value in entry.occurrences(2)):
            return None
        stored = entry.live(self.key_field)
        return self.key_type.decode(stored[-1].content.read()) if stored else self.key_field.default


class PackedNode(ListNode):
    """One packed run: a length-delimited payload, read as numbers."""

    content: Region
    scalar: ScalarType

    def __init__(self, place: Place, occurrence: Occurrence, content: Region, scalar: ScalarType) -> None:
        super().__init__(place, occurrence, content)
        self.scalar = scalar
        self.element_type_name = scalar.name
        self.type_name = f"packed {scalar.name}"

    @cached
    def table(self) -> OccurrenceTable:
        return OccurrenceTable(self.content, packed_scanner(self.scalar.wire_type))

    @cached
    def items(self) -> Sequence[Occurrence]:
        return self.table.select()

    @cached
    def tables(self) -> list[OccurrenceTable]:
        return [self.table]

    def new_element(self) -> Node:
        return ScalarNode(self._place(Index.of(len(self.items))), None, None, self.scalar)

    def _element(self, position: int, index: int) -> Node:
        # Where a bare number names this run, `[i]` after it would count occurrences.
        place = self._place(Index.of(index))
        if self.place.is_by_number and not any(isinstance(step, Subscript) for step in self.place.steps):
            place.steps = (Index.of(-1), *place.steps)
        return self.snapshot.read_element(place, self.items[position], self.scalar)


class StreamNode(ListNode):
    """A stream of framed records. `record_layers` apply to each."""

    content: Region

    def __init__(
        self,
        place: Place,
        occurrence: Occurrence | None,
        content: Region,
        framing: Framing,
        record_layers: tuple[str, ...],
        descriptor: Descriptor | None,
    ) -> None:
        super().__init__(place, occurrence, content)
        self.framing = framing
        self.record_layers = record_layers
        self.descriptor = descriptor
        self.element_type_name = descriptor.name if descriptor and not framing.other_types() else "message"
        self.type_name = f"{self.element_type_name}[]"

    @property
    def size(self) -> int:
        separator_size = 0 if self.occurrence else self.framing.separator_size
        return super().size - (separator_size and separator_size * len(self.items))

    @cached
    def spelling(self) -> Spelling | None:
        """Of a stream of lines, the layer that each line is in."""
        layer = registry.find(self.record_layers[0])[0] if self.record_layers else None
        return layer if isinstance(self.framing, Lines) and isinstance(layer, Spelling) else None

    @property
    def has_plain_lines(self) -> bool:
        """Whether each record is a line in one encoding or in JSON, so that `decoded_lines` gives the messages."""
        if self.framing.has_text_records:
            return not self.record_layers
        return bool(self.spelling) and len(self.record_layers) == 1

    def decoded_lines(self, position: int) -> list[bytes | None]:
        """What each line in one block of the index spells; None for a line that needs a closer look."""
        index = self.table.index
        if not (self.spelling or self.has_plain_lines) or RECORD_TAG not in index.blocks[position].tally:
            return []
        block = self.content.buffer.data.read(index.bounds[position], index.bounds[position + 1])
        if self.spelling:
            return decode_lines(block, self.spelling)
        rows = index.table(position, (RECORD_TAG,))
        lines = map(slice, rows[kernel.ROW_PAYLOAD :: kernel.ROW], rows[kernel.ROW_END :: kernel.ROW])
        context = self.snapshot.decoding.context(self.descriptor, self.number_path)
        return self.framing.read_records(map(block.__getitem__, lines), context)

    @cached
    def table(self) -> OccurrenceTable:
        return OccurrenceTable(self.content, FrameScanner(self.framing), lambda cut: not self.record_layers)

    @cached
    def items(self) -> Sequence[Occurrence]:
        return self.table.select()

    @cached
    def counted(self) -> Sequence[int]:
        if NON_RECORD_TAG not in self.table.tally:
            return range(len(self.items))
        index, positions = self.table.index, array("q")
        before = index.counts_before(())
        for at, block in enumerate(index.blocks):
            every = range(before[at], before[at + 1])
            tags = block.rows[kernel.ROW_TAG :: kernel.ROW] if block.rows is not None else None
            positions.extend(every if tags is None else compress(every, map(RECORD_TAG.__eq__, tags)))
        positions.extend(range(before[-1], len(self.items)))  # one that is cut off
        return positions

    @cached
    def tables(self) -> list[OccurrenceTable]:
        return [self.table]

    def new_element(self) -> Node:
        return self.snapshot.read_record(self._place(Index.of(len(self.counted))), self, None)

    def _place(self, *steps: Step) -> Place:
        return Place(self.snapshot, self, steps, "".join(map(str, steps)), is_single=True)

    def _element(self, position: int, index: int) -> Node:
        return self.snapshot.read_record(self._place(Index.of(index)), self, self.items[position])

    def _uncounted(self, position: int) -> Node:
        item = self.items[position]
        place = replace(self._place(FRAME, Index.of(position)), label=self.framing.other_frame_name)
        return ScalarNode(place, item, item.content, SCALARS["string"])
