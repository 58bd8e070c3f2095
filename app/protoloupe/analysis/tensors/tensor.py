"""Open a node as a tensor, from its format's description or the user's choice of type and shape.

Data that cannot be found, or does not match its shape, is no error: the tensor says so in `problem`, and shows as a
flat list whatever is there.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from protoloupe import progress
from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.tensors import formats
from protoloupe.analysis.tensors.elements import ELEMENT_TYPES, Array, Coding, ElementType, element_type
from protoloupe.analysis.tensors.external import Extent, find_extent
from protoloupe.analysis.tensors.stores import CHUNK, ExternalStore, StridedStore, TensorStore
from protoloupe.display import counted
from protoloupe.errors import FileError, FormatError, LimitError, PathError
from protoloupe.schema.format_file import TensorFormat
from protoloupe.tree import routes
from protoloupe.tree.ancestors import nearest_name, row_above
from protoloupe.tree.list_nodes import ListNode, PackedNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.routes import MAX_RANK
from protoloupe.tree.scalar_text import printable, quoted

if TYPE_CHECKING:
    from protoloupe.analysis.models.network import Weight

Dims = tuple[int, ...]


class TensorOverride(NamedTuple):
    """An element type and a shape that the user chose, in place of what the file says."""

    type_name: str | None = None
    shape: Dims | None = None  # one dimension may be -1, for "as many as it takes"


@dataclass(frozen=True)
class Tensor:
    """An n-dimensional array over a field's stored numbers, in row-major order."""

    node: Node  # the tensor message, or the bare list or bytes
    name: str
    store: TensorStore | None
    coding: Coding
    shape: Dims
    stored: int  # elements; any after these repeat the last, or are zero
    problem: str = ""
    note: str = ""

    @property
    def element(self) -> ElementType:
        return self.coding.element

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def read(self, start: int, stop: int) -> Array:
        """Elements by their flat positions."""
        coding, stop = self.coding, min(stop, self.size)
        found = np.empty(0, self.element.dtype)
        if self.store and start < (end := min(stop, self.stored)):
            skipped = start % coding.per_unit
            units = self.store.read(coding.units_for(start - skipped), coding.units_for(end))
            found = coding.decode(units)[skipped : skipped + end - start]
        if len(found) >= stop - start:
            return found
        last = self.read(self.stored - 1, self.stored) if self.stored else np.zeros(1, self.element.dtype)
        return np.concatenate((found, np.repeat(last, stop - start - len(found))))

    def position_of(self, node: Node) -> int | None:
        """The flat position of the element that one of the stored numbers spells."""
        items, above = self.store.node if self.store else None, row_above(node)
        if not isinstance(items, ListNode) or not above or above.path != items.path or not node.occurrence:
            return None
        unit = items.row_at(node.occurrence.start)
        return None if unit is None or (at := self.coding.elements_in(unit)) >= self.size else at

    def chunks(self, activity: str, stop: int) -> Iterator[Array]:
        """The elements before `stop`, in one of numpy's own types."""
        for start in range(0, stop, CHUNK):
            progress.report(activity, start, stop)
            yield self.read(start, min(start + CHUNK, stop)).astype(self.element.plain, copy=False)


def parse_shape(text: str) -> Dims:
    words = [word for word in re.split(r"[\s,x×*()\[\]]+", text.lower()) if word]
    if not all(re.fullmatch(r"-1|[0-9]{1,18}", word) for word in words) or words.count("-1") > 1:
        raise FormatError(f"{quoted(text[:40])} is not a shape: give sizes such as 3, 224, 224, of which one may be -1")
    if len(words) > MAX_RANK:
        raise FormatError(f"a shape has at most {MAX_RANK} dimensions")
    return tuple(map(int, words))


def format_shape(shape: Dims) -> str:
    return f"[{', '.join(map(str, shape))}]"


def open_tensor(chosen: Node, choice: TensorOverride | None = None) -> Tensor:
    """The array that `formats.array_at` finds for a node. Raises PathError if there is none."""
    choice = choice or TensorOverride()
    node = formats.array_at(chosen)
    if node is None:
        raise PathError(f"{chosen.path or 'the top level'} is not a tensor, a list of numbers or a bytes field")
    if described := formats.format_of(node):
        return _open_described(node, described, chosen, choice)
    is_guess = isinstance(node, PackedNode) and node.is_guess
    store = TensorStore(node, as_bytes=is_guess and choice.type_name is not None)
    flat = _flat(node, nearest_name(node), store, _coding(store, choice.type_name, packs_bits=store.is_bytes))
    return _reshaped(flat, flat.shape if choice.shape is None else _completed(choice.shape, flat.size))


def _open_described(message: Node, described: TensorFormat, chosen: Node, choice: TensorOverride) -> Tensor:
    shape = _declared_shape(message, described) if choice.shape is None else choice.shape
    flat = _open_flat(message, described, _find_store(message, described, chosen), shape, choice.type_name)
    weight = _weight_in_model(message) if described.in_model else None
    if weight:
        flat = replace(flat, name=printable(weight.name[:200]))
    if flat.problem:
        return flat
    store = flat.store
    if not described.shape and choice.shape is None:
        if weight and weight.type != flat.element.name and not choice.type_name:
            return replace(flat, note=f"packs {weight.type} values into its bytes, which are shown as they lie")
        shape = _fixed_sizes(weight) if weight else flat.shape
    if choice.shape is not None:
        shape = _completed(shape, flat.size)
    elif choice.type_name and store and flat.coding.units_for(math.prod(shape)) != store.count:
        return _reshaped(flat, flat.shape)
    may_repeat = described.repeats_last and choice == TensorOverride() and not (store and store.is_bytes)
    return _reshaped(flat, shape, may_repeat, _storage_note(store, described, shape))


def _fixed_sizes(weight: Weight) -> Dims:
    return tuple(size for size in weight.shape or () if isinstance(size, int))


def _storage_note(store: TensorStore | None, described: TensorFormat, shape: Dims) -> str:
    if isinstance(store, ExternalStore):
        return f"is stored in {quoted(store.extent.name)}, from byte {store.extent.start:,}"
    return "is column-major, so its dimensions are shown in reverse" if described.column_major and shape[1:] else ""


def _weight_in_model(message: Node) -> Weight | None:
    try:
        model = find_model(message.snapshot)
    except LimitError:
        return None
    return model.weights_by_path.get(message.path) if model else None


def _find_store(message: Node, described: TensorFormat, chosen: Node) -> TensorStore | None:
    """The data field that was chosen, else the first that is not empty."""
    fields = [field for route in described.data for field in routes.follow(message, route)]
    filled = [field for field in fields if (field.is_present if isinstance(field, ListNode) else field.payload.size)]
    asked = [field for field in filled if field.path in (chosen.path, chosen.parent and chosen.parent.path)]
    return TensorStore((asked or filled)[0]) if filled else None


def _open_flat(
    message: Node, described: TensorFormat, store: TensorStore | None, shape: Dims, chosen_type: str | None
) -> Tensor:
    """The elements in one dimension, with any reason why they cannot be read as the message declares."""
    name = printable(next(map(str, routes.values(message, described.name)), "")[:200]) or nearest_name(message)
    code = next(map(str, routes.values(message, described.type)), None)
    type_name = (
        chosen_type or described.types.get(code or "") or described.field_types.get(store.node.label if store else "")
    )
    problem = ""
    if routes.is_set(message, described.elsewhere):
        store, problem = _open_external(message, described)
    if problem:
        declared = f"{type_name or 'tensor'} {format_shape(shape)}"
        problem = f"the data of this {declared} is {problem}"
    elif not chosen_type and type_name and type_name not in ELEMENT_TYPES:
        problem, store, type_name = f"this tensor holds {type_name}, not numbers", None, None
    elif not chosen_type and (reason := _why_unreadable(message, described, code)):
        problem, type_name = f"this tensor is {reason}; what it stores is shown as it lies", None
    try:
        coding = _coding(store, type_name, described.packs_bits)
        if store and not store.is_bytes and not chosen_type and not coding.is_usual:
            raise FormatError(f"{type_name} is not stored in {store.node.label}")
    except FormatError as error:
        if chosen_type:
            raise
        problem, coding = f"the data does not match its type: {error}", _coding(store, None, False)
    return _flat(message, name, store, coding, problem)


def extent_of(message: Node, described: TensorFormat) -> Extent:
    """Where the data lies in its data file. Raises as `find_extent` does."""
    element = _declared_element(message, described)
    return find_extent(message, described, _declared_shape(message, described), element.bits if element else None)


def _open_external(message: Node, described: TensorFormat) -> tuple[TensorStore | None, str]:
    """The store, or why there is none."""
    problem = f"stored elsewhere, in {_location(message, described)}"
    if not described.offset:
        return None, problem
    try:
        extent, element = extent_of(message, described), _declared_element(message, described)
        if extent.strides and element:
            return StridedStore(message, extent, _declared_shape(message, described), element.bits // 8), ""
        return ExternalStore(message, extent), ""
    except (FileError, FormatError, LimitError) as error:
        return None, f"{problem}, which {error}"


def _declared_element(message: Node, described: TensorFormat) -> ElementType | None:
    code = next(map(str, routes.values(message, described.type)), "")
    return ELEMENT_TYPES.get(described.types.get(code, ""))


def _location(message: Node, described: TensorFormat) -> str:
    places = routes.values(message, described.location)
    return quoted(str(places[0])[:200]) if places and places[0] else "another file"


def _why_unreadable(message: Node, described: TensorFormat, code: str | None) -> str:
    for route, reason in described.unreadable.items():
        if routes.is_set(message, route):
            return reason
    return "" if code is None or code in described.types else f"of an element type that is not known ({code})"


def _declared_shape(message: Node, described: TensorFormat) -> Dims:
    """From the first of the format's ways that the message uses. Where it uses none, it is a scalar."""
    for way in map(str.split, described.shape):
        if any(routes.has_first_field(message, route) for route in way):
            dims = [size for route in way for size in routes.values(message, route) if isinstance(size, int)]
            return tuple(dims[::-1] if described.column_major else dims)
    return ()


def _coding(store: TensorStore | None, type_name: str | None, packs_bits: bool) -> Coding:
    unit = store.dtype if store else np.dtype(np.uint8)
    return Coding(unit, element_type(type_name or unit.name), not store or store.is_bytes, packs_bits)


def _flat(node: Node, name: str, store: TensorStore | None, coding: Coding, problem: str = "") -> Tensor:
    count = coding.elements_in(store.count) if store else 0
    return Tensor(node, name, store, coding, (count,), count, problem)


def _completed(shape: Dims, count: int) -> Dims:
    """The shape with its -1 worked out, if the count allows that."""
    if -1 in shape and (known := -math.prod(shape)) and count % known == 0:
        return tuple(count // known if size == -1 else size for size in shape)
    return shape


def _reshaped(flat: Tensor, shape: Dims, may_repeat: bool = False, note: str = "") -> Tensor:
    """The tensor in this shape; or still flat, with a problem, where its data does not fit that."""
    store, coding, count, size = flat.store, flat.coding, flat.size, math.prod(shape)
    units = store.count if store else 0
    is_valid = min(shape, default=0) >= 0 and len(shape) <= MAX_RANK and size < 1 << 63
    damage = [*flat.node.damage, *(store.node.damage if store else ())]
    problem = f"the data is damaged: {damage[0].cause}" if damage else ""
    if is_valid and coding.units_for(size) == units:
        return replace(flat, shape=shape, stored=size, problem=problem, note=note)
    if is_valid and may_repeat and count < size and not damage:
        rest = "the last of which fills the rest" if count else "so every element is zero"
        return replace(flat, shape=shape, note=f"stores {counted(count, 'value')}, {rest}")
    noun, wanted = "byte" if not store or store.is_bytes else "number", f"{coding.element.name} {format_shape(shape)}"
    needs = f"needs {counted(coding.units_for(size), noun)}" if is_valid else "fits no data"
    holder = "its part of the data file" if isinstance(store, ExternalStore) else "the field"
    mismatch = f"the data does not match its shape: {wanted} {needs}, and {holder} holds {counted(units, noun)}"
    return replace(flat, problem=problem or (mismatch if units else f"this {wanted} holds no data"))
