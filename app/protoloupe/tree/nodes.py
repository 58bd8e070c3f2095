"""The nodes of the tree, which is a lazy view of one snapshot's bytes.

The bytes are the document, and five types stand between them and a row on screen:

    Buffer           one version of one layer's bytes, with its cached indexes. The file has one, and so has each
                     field or record that had to be unpacked.
    Region           a range of a buffer, and what encloses it. A change inside it must be passed on to that enclosure:
                     a length prefix, a frame's checksum, or a compressed layer.
    Occurrence       one field, packed element or frame as it lies on the wire. Its payload is a region again.
    OccurrenceTable  the occurrences in one region, found through a block index and made only when asked for.
    Node             what occurrences mean under a schema, an override or a guess. A scalar is one occurrence, a split
                     message several, a repeated field all of one number, and an absent field none.

So a node reads its regions through tables, and their occurrences become its children. The first four know nothing of
schemas. A node never changes: an edit makes a new snapshot, in which its path is resolved again.

The kinds are `ScalarNode` and `DamageNode` here, `MessageNode` in `message_node.py`, and those of `list_nodes.py`.
Reading a node's children may index a long level, so it reports progress and can be interrupted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from protoloupe.containers.probe import zero_padding
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Occurrence, Region
from protoloupe.lazy import cached
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.tree.field_path import DAMAGE, FieldPath, Index, Number, ReadAs, Step
from protoloupe.wire import codec
from protoloupe.wire.faults import Fault
from protoloupe.wire.scalars import ScalarType, Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor, EnumDescriptor

    from protoloupe.schema.fields import FieldInfo
    from protoloupe.tree.message_node import MessageNode
    from protoloupe.tree.overrides import NumberPath
    from protoloupe.tree.snapshot import Snapshot


class FieldStatus(Enum):
    """Whether a field on the wire counts towards its message's value."""

    EFFECTIVE = "effective"
    OVERRIDDEN = "overridden"  # by a later occurrence, oneof member or map key
    UNKNOWN = "unknown"  # to the schema: its number, its wire type or its closed enum's value


class NoteCause(Enum):
    """The reason that a node is not decoded as its schema or an override says."""

    TOO_DEEP = auto()
    UNKNOWN_ANY_TYPE = auto()
    OVERRIDE_FAILED = auto()


class NodeNote(NamedTuple):
    """A remark on how a node was decoded: its cause for code, and its text for the user."""

    cause: NoteCause
    text: str


@dataclass(slots=True)
class Place:
    """A node's position in the tree, whichever way its bytes are decoded."""

    snapshot: Snapshot
    parent: Node | None = None
    steps: tuple[Step, ...] = ()  # what it adds to the path
    label: str = ""
    containing_message: MessageNode | None = None  # the message of which it is a field or an element
    number: int = 0
    field: FieldInfo | None = None
    status: FieldStatus = FieldStatus.EFFECTIVE
    is_single: bool = False  # it names one occurrence or element, not the field as a whole
    path_parent: Node | None = None  # where the path does not go through the parent
    key: Value | None = None  # of a map's value, whose containing message is then the entry

    @property
    def is_by_number(self) -> bool:
        return bool(self.steps) and isinstance(self.steps[0], Number)

    @property
    def is_reread(self) -> bool:
        """Whether its path says how to decode it."""
        return any(isinstance(step, ReadAs) for step in self.steps)


class Node:
    """One row of the tree: a field, an element, a list, a record or a damaged range."""

    type_name = ""  # short, for a column
    is_guess = False
    note: NodeNote | None = None
    layers: tuple[str, ...] = ()  # containers between the field's payload and `content`
    descriptor: Descriptor | None = None  # the type of a message, or of a stream's records
    scalar: ScalarType | None = None  # the type of a scalar, or of a packed run's elements
    parts: Sequence[Occurrence] = ()  # of a message: the occurrences that merge into it

    def __init__(self, place: Place, occurrence: Occurrence | None, content: Region | None) -> None:
        self.place = place
        self.snapshot = place.snapshot
        self.parent = place.parent
        self.containing_message = place.containing_message
        self.label = place.label
        self.number = place.number
        self.field = place.field
        self.status = place.status
        self.occurrence = occurrence  # the last, where several merge; None for the root, a list, or an absent field
        self.content = content  # the payload, inside any layers

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path!r}>"

    @property
    def field_path(self) -> FieldPath:
        steps: list[Step] = []
        node: Node | None = self
        while node:
            steps += node.place.steps[::-1]
            node = node.place.path_parent or node.parent
        return FieldPath(tuple(steps[::-1]))

    @cached
    def path(self) -> str:
        """The path as it is printed and stored. It resolves to this node."""
        return str(self.field_path)

    @property
    def number_path(self) -> NumberPath:
        if self.containing_message:
            return (*self.containing_message.own_number_path, self.number)
        return self.parent.number_path if self.parent else ()

    @cached
    def regions(self) -> Sequence[Region]:
        """Its content: one region, or one for each part of a split message."""
        return [self.content] if self.content else []

    @cached
    def tables(self) -> list[OccurrenceTable]:
        """One for each region that it indexes: a message's parts, a stream, or packed runs."""
        return []

    @cached
    def damage(self) -> list[DamageNode]:
        damaged = [(table.region, table.damage) for table in self.tables if table.damage]
        return [DamageNode.at_end_of(self, region, fault, at) for at, (region, fault) in enumerate(damaged)]

    @property
    def is_present(self) -> bool:
        return self.content is not None

    @property
    def wire_type(self) -> int:
        """Of the field, or of one element of a list."""
        if self.occurrence:
            return self.occurrence.wire_type
        return self.field.wire_type if self.field else codec.LENGTH_DELIMITED

    @property
    def entry(self) -> MessageNode | None:
        """The map entry of which this is the value."""
        return None if self.place.key is None else self.containing_message

    @property
    def row_occurrence(self) -> Occurrence | None:
        """The occurrence that this row stands for: its own, or for a map's value the entry's."""
        return (self.entry or self).occurrence

    @property
    def span(self) -> Region | None:
        """From its first byte to its last, tags and lengths included. Those of a list may have others between."""
        whole = self.row_occurrence
        return Region(whole.outer.buffer, whole.start, whole.end) if whole else self.content

    @property
    def size(self) -> int:
        span, framing = self.span, self.occurrence and self.occurrence.framing
        return span.size - (framing.separator_size if framing else 0) if span else 0

    @property
    def payload(self) -> Rope:
        return self.content.data if self.content else EMPTY

    @property
    def may_have_children(self) -> bool:
        """Known without indexing anything."""
        return False

    def rows(self, wire_order: bool = False) -> Sequence[Node]:
        """The children: occurrences of a field grouped in order of first appearance, or exactly as on the wire."""
        return ()

    def row_at(self, offset: int, wire_order: bool = False) -> int | None:
        """The position of the child that holds a byte of `content`'s buffer."""
        return None


class ScalarNode(Node):
    """A number, bool, enum, string or bytes value."""

    scalar: ScalarType

    def __init__(self, place: Place, occurrence: Occurrence | None, content: Region | None, scalar: ScalarType) -> None:
        super().__init__(place, occurrence, content)
        self.scalar = scalar
        self._is_as_declared = bool(self.field and self.field.scalar is scalar)
        self.enum_type: EnumDescriptor | None = self.field.enum_type if self.field and self._is_as_declared else None
        self.type_name = (self.enum_type or scalar).name

    @property
    def wire_type(self) -> int:
        return self.occurrence.wire_type if self.occurrence else self.scalar.wire_type

    @property
    def default(self) -> Value:
        return self.field.default if self.field and self._is_as_declared else self.scalar.default

    @property
    def value(self) -> Value:
        """Reads the whole payload. For bytes that may be large, use `payload`."""
        return self.scalar.decode(self.content.read()) if self.content else self.default

    @property
    def payload(self) -> Rope:
        return self.content.data if self.content else Rope(self.scalar.encode(self.default))


class DamageNode(Node):
    """A range of bytes that do not parse. Where a message is merely cut off between two fields, there are none."""

    is_unsupported = False  # the bytes may well be sound, so a repair leaves them

    def __init__(self, place: Place, region: Region, start: int, end: int, cause: str) -> None:
        super().__init__(place, None, Region(region.buffer, start, end, region.enclosure, region.depth))
        self.region = region  # that it lies in
        self.start, self.end = start, end
        self.cause = cause
        self.type_name = "damage" if place.snapshot.decoding.verdict.is_recognised else "not recognised"

    @staticmethod
    def at_end_of(parent: Node, region: Region, fault: Fault, ordinal: int) -> DamageNode:
        steps = (DAMAGE, Index.of(ordinal)) if ordinal else (DAMAGE,)
        label = "damage" if parent.snapshot.decoding.verdict.is_recognised else "rest"
        place = Place(parent.snapshot, parent, steps, label, is_single=True)
        return DamageNode(place, region, fault.offset, region.end, _cause(parent, region, fault))


def _name_of(occurrence: Occurrence, node: Node | None) -> str:
    """`node` lies inside it."""
    while node and not (node.occurrence and node.field and node.occurrence.start == occurrence.start):
        node = node.parent
    return f"field {occurrence.number}" + (f" ({node.field.name})" if node and node.field else "")


def _cause(parent: Node, region: Region, fault: Fault) -> str:
    """Name the outermost field that is cut off, since that is where the bytes went missing."""
    outermost, around = None, region
    while isinstance(around.enclosure, Occurrence) and around.enclosure.missing:
        outermost, around = around.enclosure, around.enclosure.outer
    if outermost is None:
        rest = region.buffer.data.read(fault.offset, min(region.end, fault.offset + 5))
        if region.enclosure is None and rest in (b"\n", b"\r\n"):
            return "one stray newline follows the data, as `echo` or an editor adds; it can be removed"
        if region.enclosure is None and (zeros := zero_padding(region.buffer.data.slice(fault.offset, region.end))):
            return f"zero padding of {zeros:,} bytes follows the data, as in a fixed buffer; it can be removed"
        is_file_cut = fault.is_cut_off and region.enclosure is None and not fault.tells_of_cut
        return fault.message + (": the file is cut off" if is_file_cut else "")
    if outermost.wire_type == codec.START_GROUP:
        cause = f"group {outermost.number} is never closed"
    else:
        size = outermost.end - outermost.payload_start
        what = "a record" if outermost.framing else _name_of(outermost, parent)
        cause = f"{what} declares {size + outermost.missing:,} bytes and has {size:,}"
    if not fault.is_cut_off:
        return f"{fault.message}; also, {cause} (at offset {outermost.start})"
    ending = "the file is cut off" if around.enclosure is None else "it runs past the end of what holds it"
    return f"{cause} (at offset {outermost.start}): {ending}"
