"""A list's elements as bounded batches of bytes, each with a table that a kernel can walk.

Where the elements lie plainly in their buffer, a batch is one stretch of it, and no object is made for any of them.
Others (records under layers, compressed frames, groups) are read one by one, and their payloads are joined.
Nothing here looks inside a payload: a kernel that finds one broken asks `damage_in` for the cause.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe import progress
from protoloupe.containers.protocols import Frame
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Layered, Occurrence
from protoloupe.index.scanners import RECORD_TAG, FieldScanner, FrameScanner, Tags
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import FieldList, ListNode, RepeatedNode, StreamNode
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.wire import codec, kernel
from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD, ROW_START, ROW_TAG

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

BATCH_SIZE: Final = 2 << 20
_MAX_ROWS: Final = 1 << 16
_MAX_JOINED_ROWS: Final = 1 << 11  # these are slow to read, and the first should come soon

_Element = tuple[bytes, int, "Descriptor | None"]  # its payload, tag and type


class Batch(NamedTuple):
    """Consecutive elements of a list. An element of a map is its whole entry."""

    data: bytes
    rows: array[int]  # for each element, a row as in `wire.kernel`: its tag, start, payload and end within `data`
    first: int  # the index of the first element
    descriptor: Descriptor | None  # of each element, if it is a message of a known type
    trailer_size: int = 0  # the bytes between each payload's end and ROW_END
    base: int | None = None  # where `data` starts in the list's buffer; None where it is only the payloads, joined
    types: Sequence[Descriptor | None] | None = None  # of each element, where `mixes_types` gave several

    @property
    def length(self) -> int:
        return len(self.rows) // ROW

    def payload(self, row: int) -> bytes:
        return self.data[self.rows[ROW * row + ROW_PAYLOAD] : self.rows[ROW * row + ROW_END] - self.trailer_size]

    def sliced(self, start: int, stop: int) -> Batch:
        if start == 0 and stop >= self.length:
            return self
        types = self.types and self.types[start:stop]
        return self._replace(rows=self.rows[ROW * start : ROW * stop], first=self.first + start, types=types)


class Damaged(NamedTuple):
    """An element that is cut off or cannot be unpacked; or, with no index, bytes of the list that are no element."""

    element_index: int | None
    node: Node
    cause: str


def batches(
    items: ListNode, start: int = 0, stop: int | None = None, size: int = BATCH_SIZE, *, mixes_types: bool = False
) -> Iterator[Batch | Damaged]:
    """Each element from `start` to `stop`, in order, once. With no `stop`, the list's own damage comes last.

    A batch has about `size` bytes, or more where one element does. With `mixes_types`, a record whose frame states
    another type does not end the batch.
    """
    count = len(items.counted)
    wanted = range(count)[start:stop]
    first = 0
    for table, tags in _stretches(items) if wanted else ():
        for each in _Reader(items, table, tags, first, size, mixes_types).read(wanted):
            if isinstance(each, Batch):
                progress.report("Reading", each.first - wanted.start, len(wanted))
            yield each
        first += len(table.select(tags) if isinstance(table, OccurrenceTable) else table)
    if stop is None:
        yield from (Damaged(None, node, node.cause) for node in _own_damage(items))


def damage_in(element: Node) -> DamageNode | None:
    """The first damage at any depth of an element, found by the tree."""
    pending = [iter([element])]
    while pending:
        node = next(pending[-1], None)
        if node is None:
            pending.pop()
        elif isinstance(node, DamageNode):
            return node
        elif node.may_have_children:
            pending.append(iter(node.rows()))
    return None


def _own_damage(items: ListNode) -> list[DamageNode]:
    """More elements of a repeated field may lie in the damaged rest of its message."""
    return [*items.damage, *(items.containing_message.damage if isinstance(items, FieldList) else ())]


def _stretches(items: ListNode) -> list[tuple[OccurrenceTable | Sequence[Occurrence], Tags]]:
    """The list's items in order: those of a table with some tags, or loose ones."""
    if not isinstance(items, FieldList):
        return [(table, ()) for table in items.tables]
    if isinstance(items, RepeatedNode) and items.field.packed_tag in items.tags:
        return [(segment, ()) for segment in items.segments]
    if items.containing_message.is_message_set or any(_is_group(tag) for tag in items.tags):
        return [(items.items, ())]
    return [(table, items.tags) for table in items.containing_message.tables]


def _is_group(tag: int) -> bool:
    return codec.decode_tag(tag)[1] == codec.START_GROUP


class _Reader:
    """The batches of one stretch of a list. A position counts the list's items, and an index only its elements."""

    def __init__(
        self,
        items: ListNode,
        table: OccurrenceTable | Sequence[Occurrence],
        tags: Tags,
        first: int,
        size: int,
        mixes_types: bool,
    ) -> None:
        self._mixes_types = mixes_types
        self._items, self._table, self._tags, self._first, self._size = items, table, tags, first, size
        self._descriptor = items.descriptor or (items.field.message_type if items.field else None)
        self._counted = items.counted

    def read(self, wanted: range) -> Iterator[Batch | Damaged]:
        low, high = self._counted[wanted[0]] - self._first, self._counted[wanted[-1]] + 1 - self._first
        table = self._table
        if not isinstance(table, OccurrenceTable):
            yield from self._one_by_one(max(low, 0), min(high, len(table)))
            return
        before = table.index.counts_before(self._tags)
        at = max(low, 0)
        while at < min(high, before[-1]):
            block = bisect_right(before, at) - 1
            after = self._plain_end(table, block, min(high, at + _MAX_ROWS))
            end = min(high, before[max(after, block + 1)])
            if not isinstance(table.index.scanner, FieldScanner | FrameScanner):
                end = min(high, before[block + 1], at + _MAX_ROWS)
                yield from self._counting(self._packed(table, block, at - before[block], end - at), at)
            elif after > block:
                batch = self._stretch(table, block, after)
                yield from self._counting(batch.sliced(at - before[block], end - before[block]), at)
            else:
                yield from self._one_by_one(at, end, self._known(block)[at - before[block] :])
            at = end
        yield from self._one_by_one(max(low, before[-1]), min(high, len(table.select(self._tags))))  # one cut off

    def _plain_end(self, table: OccurrenceTable, block: int, high: int) -> int:
        """The end of the run of blocks from this one that the kernel can table at once."""
        index, items = table.index, self._items
        if isinstance(items, StreamNode) and (items.record_layers or not items.framing.header):
            return block
        before, limit = index.counts_before(self._tags), index.bounds[block] + self._size
        after = block
        while after < len(index.blocks) and before[after] < high and index.bounds[after] < limit:
            each = index.blocks[after]
            if each.rows is not None or each.size > max(self._size, BATCH_SIZE):
                break
            after += 1
        return after

    def _stretch(self, table: OccurrenceTable, block: int, after: int) -> Batch:
        index = table.index
        data = table.region.buffer.data.read(index.bounds[block], index.bounds[after])
        before = index.counts_before(self._tags)
        count = before[after] - before[block]
        trailer_size = 0
        if isinstance(index.scanner, FrameScanner):
            header = index.scanner.framing.header
            assert header
            rows, trailer_size = _rows(count), header.trailer_size
            kernel.scan_frames(data, len(data), len(data), header, rows)
        else:
            number = self._items.number
            every = index.counts_before(tuple(tag for tag in index.tally if codec.decode_tag(tag)[0] == number))
            rows = _rows(every[after] - every[block])
            kernel.table_fields(data, len(data), number, rows)
            if len(rows) > ROW * count:
                rows = _kept(rows, (at for at, tag in enumerate(rows[ROW_TAG::ROW]) if tag in self._tags))
        return Batch(data, rows, 0, self._descriptor, trailer_size, index.bounds[block])

    def _packed(self, table: OccurrenceTable, block: int, skipped: int, count: int) -> Batch:
        index = table.index
        (wire_type,) = index.blocks[block].tally
        base, width = index.bounds[block], codec.FIXED_WIDTHS.get(wire_type)
        if width:
            base += skipped * width
            bounds = array("q", range(0, (count + 1) * width, width))
        else:
            bounds = (array("q", [0]) + index.table(block, ()))[skipped : skipped + count + 1]
        data = table.region.buffer.data.read(base, base + bounds[-1])
        return Batch(data, _between(bounds, array("q", [wire_type]) * count), 0, None, base=base)

    def _counting(self, batch: Batch, position: int) -> Iterator[Batch]:
        """Leave out the items that do not count: replaced entries of a map, and numbers that a closed enum lacks."""
        position += self._first
        first, end = bisect_left(self._counted, position), bisect_left(self._counted, position + batch.length)
        if end - first < batch.length:
            batch = batch._replace(rows=_kept(batch.rows, (at - position for at in self._counted[first:end])))
        if batch.rows:
            yield batch._replace(first=first)

    def _known(self, block: int) -> Sequence[_Element | None]:
        """A shortcut: the messages of a block of lines, or of frames of several kinds. None needs a closer look."""
        items, usual = self._items, self._descriptor
        if not isinstance(items, StreamNode):
            return ()
        if items.has_plain_lines:
            return [None if line is None else (line, RECORD_TAG, usual) for line in items.decoded_lines(block)]
        index, framing, header = items.table.index, items.framing, items.framing.header
        rows = index.blocks[block].rows
        if not header or items.record_layers or rows is None or index.blocks[block].size > BATCH_SIZE:
            return ()
        data = items.content.buffer.data.read(index.bounds[block], index.bounds[block + 1])
        whole, registry = Rope(data), items.snapshot.decoding.registry

        def element(start: int, payload: int, end: int) -> _Element | None:
            message = data[payload : end - header.trailer_size]
            if data[start] <= header.flag_limit:
                return message, RECORD_TAG, usual
            frame = framing.read_frame(whole, start, end)
            if usual and isinstance(frame, Frame) and frame.type_name and not frame.wrapper:
                return message, RECORD_TAG, framing.type_named(frame.type_name, usual, registry)
            return None

        return list(map(element, rows[ROW_START::ROW], rows[ROW_PAYLOAD::ROW], rows[ROW_END::ROW]))

    def _one_by_one(self, start: int, end: int, known: Sequence[_Element | None] = ()) -> Iterator[Batch | Damaged]:
        indexes = range(bisect_left(self._counted, self._first + start), bisect_left(self._counted, self._first + end))
        elements: list[_Element] = []
        first, size = indexes.start, 0
        for index in indexes:
            at = self._counted[index] - self._first - start if known else 0
            found = (known[at] if at < len(known) else None) or self._element(index)
            if elements and (
                size >= self._size
                or (not known and len(elements) >= _MAX_JOINED_ROWS)
                or isinstance(found, Damaged)
                or (found[2] is not elements[0][2] and not self._mixes_types)
            ):
                yield _joined(elements, first)
                elements, size = [], 0
            if isinstance(found, Damaged):
                yield found
                continue
            if not elements:
                first = index
            elements.append(found)
            size += len(found[0])
            if index & 0xFF == 0xFF:
                progress.report("Reading", index, len(self._counted))
        if elements:
            yield _joined(elements, first)

    def _element(self, index: int) -> _Element | Damaged:
        items = self._items
        if not isinstance(items, StreamNode):
            item = items.items[self._counted[index]]
            if not item.missing:
                return item.content.read(), item.tag, self._descriptor
        node = items.elements[index]
        if isinstance(node, DamageNode) or (node.occurrence and node.occurrence.missing):
            damage = damage_in(node)
            return Damaged(index, node, damage.cause if damage else "it is cut off")
        layered = node.content.enclosure if node.content else None
        for problem in layered.stack.problems if isinstance(layered, Layered) else ():
            if problem.is_damage:
                return Damaged(index, node, problem.message)
        return node.payload.read(), RECORD_TAG, node.descriptor


def _rows(count: int) -> array[int]:
    return array("q", [0]) * (ROW * count)


def _kept(rows: array[int], chosen: Iterable[int]) -> array[int]:
    return array("q", chain.from_iterable(rows[ROW * at : ROW * at + ROW] for at in chosen))


def _between(bounds: array[int], tags: array[int]) -> array[int]:
    rows = _rows(len(tags))
    rows[ROW_TAG::ROW], rows[ROW_END::ROW] = tags, bounds[1:]
    rows[ROW_START::ROW] = rows[ROW_PAYLOAD::ROW] = bounds[:-1]
    return rows


def _joined(elements: list[_Element], first: int) -> Batch:
    payloads, tags, types = zip(*elements, strict=True)
    rows = _between(array("q", accumulate(map(len, payloads), initial=0)), array("q", tags))
    return Batch(b"".join(payloads), rows, first, types[0], types=types if len(set(types)) > 1 else None)
