"""Nodes that hold elements: repeated fields, maps, packed runs, occurrences of one number, and streams."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from protoloupe.containers import registry
from protoloupe.containers.framings.lines import Lines, decode_lines
from protoloupe.containers.protocols import Framing, Spelling
from protoloupe.errors import FormatError
from protoloupe.index.occurrence_table import OccurrenceTable, position_at
from protoloupe.index.regions import Occurrence, Region
from protoloupe.index.scanners import NON_RECORD_TAG, RECORD_TAG, WINDOW, FrameScanner, packed_scanner
from protoloupe.lazy import Lazy, cached, joined
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree.nodes import DamageNode, Node, Place, ScalarNode, Status
from protoloupe.tree.scalar_text import format_key
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS, ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.tree.message_node import MessageNode

_INT32: Final = SCALARS["int32"]


def is_known_value(field: FieldInfo, occurrence: Occurrence) -> bool:
    """A value that a closed enum lacks makes the occurrence an unknown field."""
    if field.closed_values is None or occurrence.content.size > codec.MAX_VARINT_WIDTH:
        return True
    return _INT32.decode(occurrence.content.read()) in field.closed_values


class ListNode(Node):
    """`items` are all the elements on the wire; `elements` are those that count."""

    element_type_name = ""

    @cached
    def items(self) -> Sequence[Occurrence]:
        raise NotImplementedError

    @cached
    def counted(self) -> Sequence[int]:
        """The positions, among the items, of the elements that count."""
        return range(len(self.items))

    @cached
    def damage(self) -> list[DamageNode]:
        return []

    @property
    def elements(self) -> Sequence[Node]:
        return Lazy(len(self.counted), lambda index: self._element(self.counted[index], index))

    def new_element(self) -> Node:
        """An absent last element, which setting adds."""
        return self.snapshot.read(self._place(f"[{len(self.counted)}]"), ())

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

    def _place(self, step: str) -> Place:
        status = Status.UNKNOWN if self.status is Status.UNKNOWN else Status.EFFECTIVE
        return Place(
            self.snapshot, self, step, step, self.containing_message, self.number, self.field, status, is_single=True
        )

    def _element(self, position: int, index: int) -> Node:
        return self.snapshot.read(self._place(f"[{index}]"), (self.items[position],))

    def _uncounted(self, position: int) -> Node:
        raise NotImplementedError

    def _damage_of(self, bodies: Sequence[OccurrenceTable]) -> list[DamageNode]:
        damaged = [(body.region, body.damage) for body in bodies if body.damage]
        return [DamageNode.at_end_of(self, region, fault, at) for at, (region, fault) in enumerate(damaged)]


class FieldList(ListNode):
    """A list that is spread over occurrences in its holder, and so has no content of its own."""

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
            body.tally[tag][1] for body in self.containing_message.bodies for tag in self.tags if tag in body.tally
        )

    @cached
    def items(self) -> Sequence[Occurrence]:
        return self.occurrences


class OccurrenceList(FieldList):
    """Several occurrences of a number. Since a bare number names the last, the list's own path ends in `[]`."""

    def __init__(self, containing_message: MessageNode, number: int) -> None:
        status = Status.UNKNOWN if containing_message.layout else Status.EFFECTIVE
        place = Place(
            containing_message.snapshot,
            containing_message,
            f"{number}[]",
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
        place = replace(self._place(f"{self.number}[{len(self.occurrences)}]"), path_parent=self.containing_message)
        return self.snapshot.read_like(place, last)

    def _element(self, position: int, index: int) -> Node:
        return self.containing_message.occurrence_node(self.number, position, self)


class RepeatedNode(FieldList):
    """Packed and unpacked occurrences are read as one list."""

    field: FieldInfo

    def __init__(self, place: Place, field: FieldInfo) -> None:
        super().__init__(place, field.tags)
        self.element_type_name = field.type_name
        self.type_name = field.type_name if field.is_map else f"{field.type_name}[]"

    @cached
    def segments(self) -> list[OccurrenceTable | Sequence[Occurrence]]:
        """In wire order: the body of each packed run, and the stretches of unpacked occurrences between them."""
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
    def damage(self) -> list[DamageNode]:
        return self._damage_of([segment for segment in self.segments if isinstance(segment, OccurrenceTable)])

    def _uncounted(self, position: int) -> Node:
        item = self.items[position]
        run = item.outer.enclosure
        if not item.is_packed_element or not isinstance(run, Occurrence):
            return self.containing_message.node_for(item, self)
        run_node = self.containing_message.node_for(run)
        place = self._place(f"[{run_node.row_at(item.start)}]")
        return self.snapshot.read(replace(place, label="[?]", status=Status.UNKNOWN, path_parent=run_node), (item,))


class MapNode(RepeatedNode):
    """Each element is an entry's value, which knows its key. A later entry replaces an earlier one with its key."""

    def __init__(self, place: Place, field: FieldInfo) -> None:
        super().__init__(place, field)
        assert field.message_type
        self.key_field, self.value_field = layout_of(field.message_type).declared
        assert self.key_field.scalar
        self.key_type = self.key_field.scalar

    @cached
    def keys(self) -> list[Value | None]:
        """For each item; None where Google's runtime would take the whole entry for an unknown field."""
        bodies = self.containing_message.bodies if self.tags else []
        return [key for body in bodies for key in body.derive(self.tags, self.field.descriptor, self._read_key)]

    @cached
    def positions(self) -> dict[Value, int]:
        return {key: position for position, key in enumerate(self.keys) if key is not None}

    @cached
    def counted(self) -> Sequence[int]:
        return range(len(self.keys)) if len(self.positions) == len(self.keys) else sorted(self.positions.values())

    def lookup(self, key: Value) -> Node:
        """The value for a key. If there is no such entry, an absent node that setting adds."""
        position = self.positions.get(key)
        step = f"[{format_key(key)}]"
        entry = self.snapshot.read_message(self._place(step), () if position is None else (self.items[position],))
        entry.preset = codec.encode_field(1, self.key_field.wire_type, self.key_type.encode(key))
        place = replace(entry.place_for(self.value_field), parent=self, step=step, label=step, is_single=True, key=key)
        return self.snapshot.read(place, entry.live(self.value_field))

    def unused_key(self, like: Value | None = None) -> Value | None:
        if self.key_type.name == "string":
            stem = like or "key"
            candidates: list[Value] = [stem, *(f"{stem!s} {count}" for count in range(2, len(self.positions) + 3))]
        else:
            candidates = [False, True] if self.key_type.name == "bool" else list(range(len(self.positions) + 1))
        return next((key for key in candidates if key not in self.positions), None)

    def _element(self, position: int, index: int) -> Node:
        key = self.keys[position]
        assert key is not None
        return self.lookup(key)

    def _uncounted(self, position: int) -> Node:
        node = self.containing_message.node_for(self.items[position], self)
        key = self.keys[position]
        node.status, node.label = (
            (Status.UNKNOWN, "[?]") if key is None else (Status.OVERRIDDEN, f"[{format_key(key)}]")
        )
        return node

    def _read_key(self, item: Occurrence) -> Value | None:
        if item.content.size <= WINDOW and not item.missing and self.value_field.closed_values is None:
            data = item.content.read()
            try:
                fields = list(codec.decode_fields(data))
            except FormatError:
                fields = []
            if [each.number << 3 | each.wire_type for each in fields] == [self.key_field.tag, self.value_field.tag]:
                return self.key_type.decode(data[fields[0].payload_start : fields[0].payload_end])
        entry = self.snapshot.read_message(self._place(""), (item,))
        tags = {tag for tags in entry.tags_by_number.values() for tag in tags}
        if entry.damage or not tags <= {self.key_field.tag, self.value_field.tag}:
            return None
        if not all(is_known_value(self.value_field, value) for value in entry.occurrences(2)):
            return None
        key = entry.child(self.key_field)
        return key.value if isinstance(key, ScalarNode) else None


class PackedNode(ListNode):
    """One length-delimited payload, read as numbers."""

    content: Region

    def __init__(self, place: Place, occurrence: Occurrence, content: Region, scalar: ScalarType) -> None:
        super().__init__(place, occurrence, content)
        self.scalar = scalar
        self.element_type_name = scalar.name
        self.type_name = f"packed {scalar.name}"

    @cached
    def body(self) -> OccurrenceTable:
        return OccurrenceTable(self.content, packed_scanner(self.scalar.wire_type))

    @cached
    def items(self) -> Sequence[Occurrence]:
        return self.body.select()

    @cached
    def damage(self) -> list[DamageNode]:
        return self._damage_of([self.body])

    def new_element(self) -> Node:
        return ScalarNode(self._place(f"[{len(self.items)}]"), None, None, self.scalar)

    def _element(self, position: int, index: int) -> Node:
        # Where a bare number names this run, `[i]` after it would count occurrences.
        prefix = "" if "[" in self.place.step or not self.place.step[:1].isdigit() else "[-1]"
        place = replace(self._place(f"[{index}]"), step=f"{prefix}[{index}]")
        return self.snapshot.read_element(place, self.items[position], self.scalar)


class StreamNode(ListNode):
    """Framed records. `record_layers` apply to each."""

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
        self.element_type_name = descriptor.name if descriptor else "message"
        self.type_name = f"{self.element_type_name}[]"

    @cached
    def spelling(self) -> Spelling | None:
        """Of a stream of lines, the layer that each line is in."""
        layer = registry.find(self.record_layers[0])[0] if self.record_layers else None
        return layer if isinstance(self.framing, Lines) and isinstance(layer, Spelling) else None

    def decoded_lines(self, position: int) -> list[bytes | None]:
        """What each line in one block of the index spells; None for a line that needs a closer look."""
        index = self.body.index
        if not self.spelling or RECORD_TAG not in index.blocks[position].tally:
            return []
        block = self.content.buffer.data.read(index.bounds[position], index.bounds[position + 1])
        return decode_lines(block, self.spelling)

    @cached
    def body(self) -> OccurrenceTable:
        return OccurrenceTable(self.content, FrameScanner(self.framing), lambda cut: not self.record_layers)

    @cached
    def items(self) -> Sequence[Occurrence]:
        return self.body.select()

    @cached
    def counted(self) -> Sequence[int]:
        if NON_RECORD_TAG not in self.body.tally:
            return range(len(self.items))
        records = self.body.select((RECORD_TAG,))
        return Lazy(len(records), lambda index: position_at(self.items, records[index].start))

    @cached
    def damage(self) -> list[DamageNode]:
        return self._damage_of([self.body])

    def new_element(self) -> Node:
        return self.snapshot.read_record(self._place(f"[{len(self.counted)}]"), self, None)

    def _place(self, step: str) -> Place:
        return Place(self.snapshot, self, step, step, is_single=True)

    def _element(self, position: int, index: int) -> Node:
        return self.snapshot.read_record(self._place(f"[{index}]"), self, self.items[position])

    def _uncounted(self, position: int) -> Node:
        item = self.items[position]
        place = replace(self._place(f"!frame[{position}]"), label="trailer")
        return ScalarNode(place, item, item.content, SCALARS["string"])
