"""What a path with wildcards, slices or selectors names: the chosen elements of its first list, and the values."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from protoloupe.bulk import route_kernel, walking
from protoloupe.bulk.routes import Route, route_for
from protoloupe.bulk.splice_kernel import SPLICE_END, SPLICE_FROM, SPLICE_START
from protoloupe.bulk.walking import Mask, Numbers, Portion
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath, Name, Selector, Slice, Subscript
from protoloupe.tree.list_nodes import ListNode, StreamNode
from protoloupe.tree.nodes import Node
from protoloupe.wire import codec
from protoloupe.wire.scalars import Value


class ChosenElements(NamedTuple):
    """Some elements of a list, and a path within each."""

    items: ListNode
    mask: Mask
    rest: FieldPath

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))


class Payloads(NamedTuple):
    """Values of one field that the kernel found, as ranges of `data`. An absent one has its default."""

    data: bytes
    starts: Numbers
    ends: Numbers
    indexes: Numbers  # of the element that each is in
    field: FieldInfo | None  # None for a stream's records

    def each(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def numbers(self) -> np.ndarray:
        """Of a number, a bool or an enum."""
        assert self.field and self.field.scalar
        name = self.field.scalar.name
        bits = np.empty(len(self.starts), np.uint64)
        is_varint = self.field.wire_type == codec.VARINT
        route_kernel.read_numbers(self.data, walking.flat(self.starts), walking.flat(self.ends), is_varint, bits.data)
        if name == "bool":
            return np.asarray(bits != 0)
        unsigned: np.ndarray = bits.astype(np.uint32) if name == "float" or name.endswith("32") else bits
        if name.startswith("sint"):
            unsigned = unsigned >> 1 ^ -(unsigned & 1)
        limits = self.field.scalar.limits
        return unsigned.view(f"{'f' if not limits else 'i' if limits.start else 'u'}{unsigned.itemsize}")

    def values(self) -> list[Value]:
        """A message is its bytes, and an enum its number."""
        scalar = self.field.scalar if self.field else None
        if scalar and scalar.is_packable:
            return list(self.numbers().tolist())
        return list(map(scalar.decode, self.each())) if scalar else [*self.each()]


class FoundValue(NamedTuple):
    """A value that the tree found."""

    node: Node
    element_index: int


def choose(node: Node, path: FieldPath) -> ChosenElements:
    """The elements that the path's first wildcard, slice or selector takes."""
    items, step, rest = paths.first_list(node, path)
    return ChosenElements(items, mask_of(items, step), rest)


def mask_of(items: ListNode, step: Subscript) -> Mask:
    everything = np.broadcast_to(True, len(items.counted))
    if not isinstance(step, Slice | Selector):
        return everything
    mask = np.zeros(len(everything), bool)
    if isinstance(step, Slice):
        mask[step.bounds] = True
        return mask
    route = route_for(items, step.field, route_kernel.READ)
    target = route.target if route else None
    if not len(mask) or not target or not target.scalar:
        route = None
    for each in _read(ChosenElements(items, everything, step.field), route):
        if isinstance(each, int):
            element = items.elements[each]
            mask[each] = not _is_of_other_records(element, step.field) and paths.is_selected(element, step)
        elif target and target.scalar:
            wanted = paths.selected_value(step, target.scalar, target.enum_type, target.name)
            mask[each.indexes] = each.numbers() == wanted if target.scalar.is_packable else _equal(each, wanted)
    return mask


def may_hold(items: ListNode, routes: list[FieldPath], wanted: Value) -> list[int]:
    """The elements in which one of these paths to scalars leads to the value, and those that the kernel cannot take."""
    everything = np.broadcast_to(True, len(items.counted))
    mask = np.zeros(len(everything), bool)
    for path in routes if len(mask) else ():
        for each in _read(ChosenElements(items, everything, path), route_for(items, path, route_kernel.READ)):
            if isinstance(each, int):
                mask[each] = True
            elif each.field and each.field.scalar:
                is_equal = each.numbers() == wanted if each.field.scalar.is_packable else _equal(each, wanted)
                mask[each.indexes[np.asarray(is_equal, bool)]] = True
    return list(np.flatnonzero(mask).tolist())


def _equal(payloads: Payloads, wanted: Value) -> list[bool]:
    assert payloads.field and payloads.field.scalar
    return list(map(payloads.field.scalar.encode(wanted).__eq__, payloads.each()))


def read(choice: ChosenElements) -> Iterator[Payloads | FoundValue]:
    """Every value that the choice names, in order, as `paths.expand` gives them."""
    items, _, rest = choice
    route = route_for(items, rest, route_kernel.READ) if choice.size > walking.FEW else None
    for each in _read(choice, route):
        if not isinstance(each, int):
            yield each
        elif isinstance(inner := within(items.elements[each], rest), ChosenElements):
            yield from read(inner)
        elif inner:
            yield FoundValue(inner, each)


def within(element: Node, path: FieldPath, *, creating: bool = False) -> ChosenElements | Node | None:
    """What a path names in one of many elements. None where this one lacks an index, a key or an undeclared field."""
    with suppress(paths.NotFoundError):
        if not _is_of_other_records(element, path):
            return choose(element, path) if path.has_wildcard else paths.resolve(element, path, creating=creating)
    return None


def _is_of_other_records(record: Node, path: FieldPath) -> bool:
    """Whether the path starts with a field that this record's type lacks, and another type of its stream has."""
    stream, first = record.parent, next(iter(path.steps), None)
    if not isinstance(stream, StreamNode) or not isinstance(first, Name) or not stream.framing.other_types():
        return False
    if record.descriptor and layout_of(record.descriptor).named(first.name):
        return False
    types = filter(None, (stream.descriptor, *stream.framing.other_types()))
    return any(layout_of(each).named(first.name) for each in types)


def _read(choice: ChosenElements, route: Route | None) -> Iterator[Payloads | int]:
    items = choice.items
    walker = route_kernel.RouteWalker(route.table, route_kernel.READ, None) if route else None
    descriptor = items.descriptor or (items.field.message_type if items.field else None)
    for portion in walking.portions(items, choice.mask, "Reading", has_route=bool(route)):
        if isinstance(portion, int):
            yield portion
        elif route and walker and portion.batch.descriptor is descriptor:
            for rows in walking.walk(walker, portion, route.literals, np.zeros(2, np.int64)):
                yield portion.index_at(rows) if isinstance(rows, int) else _payloads(portion, rows, route.target)
        else:
            yield from portion.indexes.tolist()


def _payloads(portion: Portion, rows: Numbers, field: FieldInfo | None) -> Payloads:
    data, starts, ends = portion.batch.data, rows[:, SPLICE_START].copy(), rows[:, SPLICE_END].copy()
    if (is_absent := starts < 0).any():
        default = field.scalar.encode(field.default) if field and field.scalar else b""
        starts[is_absent], ends[is_absent] = (len(data), len(data) + len(default)) if default else (0, 0)
        data += default
    return Payloads(data, starts, ends, rows[:, SPLICE_FROM] + portion.batch.first, field)
