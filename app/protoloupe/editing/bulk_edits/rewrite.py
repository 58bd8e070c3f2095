"""The patches of a bulk edit. Their result is, byte for byte, that of the same edits made one by one.

The route kernel makes the splices for a batch of elements, and the tree's code those for any element that the kernel
leaves. Splices that lie close together are made at once and spooled, with the bytes between them, as one patch.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Final

import google_crc32c
import numpy as np

from protoloupe.bulk import route_kernel, splice_kernel, walking, wildcards
from protoloupe.bulk.routes import Route, route_for
from protoloupe.bulk.splice_kernel import CHECKSUM, CHECKSUM_SIZE, SPLICE_END, SPLICE_FROM, SPLICE_START, SPLICE_TO
from protoloupe.bulk.walking import Numbers, Portion
from protoloupe.bulk.wildcards import ChosenElements
from protoloupe.containers.framings.tfrecord import TFRecord
from protoloupe.containers.protocols import RecordChange
from protoloupe.editing import operations, set_from_text
from protoloupe.editing.bulk_edits import new_values
from protoloupe.editing.bulk_edits.new_values import NewValue
from protoloupe.editing.patches import Patch, to_splices
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.index.regions import Occurrence, Region
from protoloupe.storage.rewritten import KEPT_RUN, RewrittenSource
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.storage.sources import Spool, spool
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.list_nodes import ListNode, MapNode, StreamNode
from protoloupe.tree.nodes import Node
from protoloupe.wire.kernel import ROW, ROW_END, ROW_START

_NEAR: Final = 64 << 10  # untouched bytes up to this long are copied, so that two splices become one


@dataclass
class _Stretch:
    """A range of a region, and the count of spooled bytes that take its place."""

    region: Region
    start: int
    end: int
    size: int = 0


class Rewrite:
    """One bulk edit of one snapshot. It sets one value in all the chosen elements, or takes `each` one's in turn."""

    def __init__(self, choice: ChosenElements, value: NewValue = None, each: Rope | None = None) -> None:
        self.checksum = 0  # of the chosen elements, once the patches are made
        self._choice, self._items = choice, choice.items
        self._value = value
        self._each = None if each is None else chain.from_iterable(new_values.loaded(each))
        self._mode = route_kernel.DELETE if value is None and each is None else route_kernel.SET
        self._removes_elements = self._mode == route_kernel.DELETE and not choice.rest
        self._stretches: list[_Stretch] = []
        self._open: _Stretch | None = None
        self._unspooled: list[Patch] = []
        self._earlier = self._items.snapshot.buffer.data
        self._kept_runs, self._spooled_size = Spool(), 0

    def patches(self) -> list[Patch]:
        """Raises EditError, naming the element, where a value does not fit."""
        items = self._items
        if self._removes_elements and isinstance(items, StreamNode):
            items.framing.permit(RecordChange.REMOVE)
        if self._removes_elements and isinstance(items, MapNode) and len(items.counted) < len(items.items):
            return self._drop_keys(items)
        if self._choice.size <= walking.FEW:
            indexes = np.flatnonzero(self._choice.mask).tolist()
            patches = [patch for index in indexes for patch in self._by_tree(index, self._take(1)[0])]
            for index in indexes:
                self._add_to_checksum(index)
        else:
            result = spool(self._chunks())
            spooled = Rope(RewrittenSource(result, self._earlier, self._kept_runs.finish()))
            offset, patches = 0, self._unspooled
            for each in self._stretches:
                patches.append(Patch(each.region, each.start, each.end, spooled.slice(offset, offset + each.size)))
                offset += each.size
        return [*patches, *self._emptied_runs(patches)]

    def _chunks(self) -> Iterator[bytes]:
        route = self._route()
        header = self._items.framing.header if isinstance(self._items, StreamNode) else None
        walker = route_kernel.RouteWalker(route.table, self._mode, header) if route else None
        for portion in walking.portions(self._items, self._choice.mask, "Editing", has_route=bool(route)):
            if route and walker and isinstance(portion, Portion) and portion.batch.base is not None:
                yield from self._by_kernel(walker, route, portion, portion.batch.base)
                continue
            for index in [portion] if isinstance(portion, int) else portion.indexes.tolist():
                self._add_to_checksum(index)
                yield from self._spool_from_tree(index, self._take(1)[0])

    def _route(self) -> Route | None:
        """None unless the kernel knows what encloses each element."""
        items = self._items
        if isinstance(items, StreamNode):
            header = items.framing.header
            if not header or items.record_layers:
                return None
            is_length_alone = not header.trailer_size and header.size == header.length_offset + header.length_size
            if not (is_length_alone or isinstance(items.framing, TFRecord) or self._removes_elements):
                return None
        return route_for(items, self._choice.rest, self._mode)

    def _by_kernel(
        self, walker: route_kernel.RouteWalker, route: Route, portion: Portion, base: int
    ) -> Iterator[bytes]:
        data, region = portion.batch.data, self._occurrence(portion.batch.first).outer
        if not len(portion.chosen):
            return
        rows = np.frombuffer(portion.batch.rows, np.int64).reshape(-1, ROW)[portion.chosen]
        self.checksum = google_crc32c.extend(self.checksum, walking.joined(data, rows[:, ROW_START], rows[:, ROW_END]))
        values = self._take(len(portion.chosen))
        for found in walking.walk(walker, portion, *new_values.for_kernel(values, route.target, route.literals)):
            if isinstance(found, int):
                yield from self._spool_from_tree(portion.index_at(found), values[found if self._each else 0])
            else:
                start, end = int(found[0, SPLICE_START]), int(found[-1, SPLICE_END])
                content = _spliced(data, found, walker.contents, end - start + walker.filled)
                yield from self._spool(region, base + start, base + end, content, _kept_between(found))

    def _take(self, count: int) -> list[NewValue]:
        """The next values, or the one for all."""
        if self._each is None:
            return [self._value]
        values = list(islice(self._each, count))
        if len(values) < count:
            raise EditError("there are fewer values than elements")
        return values

    def _spool_from_tree(self, index: int, value: NewValue) -> Iterator[bytes]:
        occurrence, patches = self._occurrence(index), self._by_tree(index, value)
        if occurrence.missing:  # mending it may change what lies around the list
            self._unspooled += patches
            return
        for start, end, content in to_splices(patches, within=occurrence.outer):
            if content.size > CHUNK_SIZE:
                self._unspooled.append(Patch(occurrence.outer, start, end, content))
                self._open = None
            else:
                yield from self._spool(occurrence.outer, start, end, content.read())

    def _spool(
        self, region: Region, start: int, end: int, content: bytes, kept: Numbers | None = None
    ) -> Iterator[bytes]:
        """`kept` has the runs that the content only copies, counted from its start and from `start`."""
        stretch = self._open
        if not stretch or stretch.region is not region or start - stretch.end > _NEAR:
            stretch = self._open = _Stretch(region, start, start)
            self._stretches.append(stretch)
        yield region.buffer.data.read(stretch.end, start)
        yield content
        gap = start - stretch.end
        if region.buffer.data is self._earlier:
            self._kept_runs.write(KEPT_RUN.pack(self._spooled_size, stretch.end, gap))
            if kept is not None:
                self._kept_runs.write((kept + np.array([self._spooled_size + gap, start, 0])).tobytes())
        self._spooled_size += gap + len(content)
        stretch.size += gap + len(content)
        stretch.end = end

    def _by_tree(self, index: int, value: NewValue) -> list[Patch]:
        if self._removes_elements:
            return [operations.drop(self._occurrence(index))]
        element = self._items.elements[index]
        if element.damage and self._choice.rest and not self._occurrence(index).missing:  # it may be no message at all
            cause = element.damage[0].cause
            raise EditError(f"{element.path} is damaged: {cause}. Delete or repair it first, or edit it by itself")
        if isinstance(value, dict):
            return [patch for path, text in value.items() for patch in _edit(element, FieldPath.parse(path), text)]
        if value is None and not self._choice.rest:
            raise EditError(f"cannot set {element.path}: an element cannot be NULL")
        return _edit(element, self._choice.rest, value)

    def _occurrence(self, index: int) -> Occurrence:
        return self._items.items[self._items.counted[index]]

    def _add_to_checksum(self, index: int) -> None:
        whole = self._occurrence(index)
        for start in range(whole.start, whole.end, CHUNK_SIZE):
            chunk = whole.outer.buffer.data.read(start, min(start + CHUNK_SIZE, whole.end))
            self.checksum = google_crc32c.extend(self.checksum, chunk)

    def _drop_keys(self, entries: MapNode) -> list[Patch]:
        """An entry that a later one replaced goes too, or it would come back."""
        indexes = np.flatnonzero(self._choice.mask).tolist()
        for index in indexes:
            self._add_to_checksum(index)
        keys = {entries.keys[entries.counted[index]] for index in indexes}
        return [operations.drop(entries.items[at]) for at, key in enumerate(entries.keys) if key in keys]

    def _emptied_runs(self, patches: list[Patch]) -> Iterator[Patch]:
        if not self._removes_elements or isinstance(self._items, StreamNode):
            return
        left = {table.region: table.region.size for table in self._items.tables}
        for region, start, end, content, _ in patches:
            if region in left:
                left[region] -= end - start - content.size
                if not left[region] and isinstance(region.enclosure, Occurrence):
                    yield operations.drop(region.enclosure)


def unpacked_choice(items: Node, within: str, chosen: Rope) -> ChosenElements:
    """From the fields of a command. The list may since have grown, and may have shrunk up to the last chosen."""
    if not isinstance(items, ListNode):
        raise EditError(f"{items.path or 'the document'} is not a list")
    count = len(items.counted)
    mask = np.unpackbits(np.frombuffer(chosen.read().ljust(count // 8 + 1, b"\0"), np.uint8)).view(bool)
    if mask[count:].any():
        raise EditError(f"{items.path or 'the stream'} no longer has all the elements")
    return ChosenElements(items, mask[:count], FieldPath.parse(within))


def _edit(element: Node, path: FieldPath, value: NewValue) -> list[Patch]:
    node = wildcards.within(element, path, creating=value is not None)
    if isinstance(node, ChosenElements):
        return Rewrite(node, value).patches()
    if node is None:
        return []
    try:
        if value is None:
            return operations.delete(node)
        if isinstance(value, Rope):
            set_from_text.require_message(node, value)
            return set_from_text.assign_payload(node, value)
        assert not isinstance(value, dict)
        return set_from_text.assign(node, new_values.as_text(value, node.scalar))
    except (EditError, FormatError, LimitError) as error:
        raise EditError(f"cannot {'delete' if value is None else 'set'} {node.path}: {error}") from error


def _spliced(data: bytes, splices: Numbers, contents: bytearray, most: int) -> bytes:
    result = bytearray(most)
    size = splice_kernel.apply_table(data, walking.flat(splices), contents, _crc_tables(), result)
    return bytes(memoryview(result)[:size])


def _kept_between(splices: Numbers) -> Numbers:
    """A row as in `KEPT_RUN` for the bytes between each two splices."""
    sources, ends = splices[:-1, SPLICE_FROM], splices[:-1, SPLICE_END]
    written = np.where(sources == CHECKSUM, int(CHECKSUM_SIZE), splices[:-1, SPLICE_TO] - sources)
    sizes = splices[1:, SPLICE_START] - ends
    return np.column_stack([np.cumsum(written + sizes) - sizes, ends - splices[0, SPLICE_START], sizes])


@cache
def _crc_tables() -> array[int]:
    tables = array("q", [0]) * (4 * splice_kernel.BYTE_VALUES)
    splice_kernel.fill_crc_tables(tables)
    return tables
