"""The features of a tf.Example as columns.

They are keys of a map, so no schema lists them. A first pass over the data finds the type of each, and whether it ever
has more than one value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Final

import nanoarrow as na
import numpy as np

from protoloupe.bulk.batches import Batch
from protoloupe.bulk.columns import arrow_arrays
from protoloupe.bulk.columns.arrow_arrays import ArrayParts
from protoloupe.bulk.columns.reader import ColumnCells, ColumnReader, FieldColumn
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.wire import guess

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

MAX_FEATURES: Final = 2000  # that `*` gives. Any other can still be named


@dataclass
class Feature:
    """What the data shows of one feature."""

    key: bytes
    kinds: set[int] = field(default_factory=set)  # positions among the lists that a feature may hold
    is_list: bool = False
    is_text: bool = True


def _fields(descriptor: Descriptor | None) -> list[FieldInfo]:
    return layout_of(descriptor).declared if descriptor else []


def _whole(info: FieldInfo) -> FieldColumn:
    return FieldColumn(info.name, info, [_whole(each) for each in _fields(info.message_type)] or None)


def _is_feature_map(info: FieldInfo) -> bool:
    """Known by its shape, since copies of the schema have other packages: from a string to one of several lists."""
    if not info.is_map:
        return False
    key, value = _fields(info.message_type)
    kinds = _fields(value.message_type)
    lists = [_fields(kind.message_type) for kind in kinds if len(kind.oneof_siblings) == len(kinds) - 1]
    are_lists = all(len(each) == 1 and each[0].is_repeated and each[0].scalar for each in lists)
    return key.kind == "string" and len(lists) == len(kinds) > 1 and are_lists


class Features:
    """The features of one list's records. What has been found out about them is kept."""

    def __init__(self, holder: FieldInfo, batches: Callable[[], Iterable[Batch]]) -> None:
        self._holder, self._batches = holder, batches
        (self._map,) = _fields(holder.message_type)
        self._key, self._value = map(_whole, _fields(self._map.message_type))
        self._kinds = self._value.children or []
        self._known: dict[bytes, Feature] = {}
        self._all: list[Feature] | None = None

    @staticmethod
    def holder_in(descriptor: Descriptor) -> FieldInfo | None:
        """The field of a record that holds its features: `features` of an Example, `context` of a sequence."""
        for info in _fields(descriptor):
            inner = _fields(info.message_type)
            if not info.is_repeated and len(inner) == 1 and _is_feature_map(inner[0]):
                return info
        return None

    def named(self, keys: Iterable[bytes]) -> list[Feature]:
        """Those of the keys that some record has."""
        keys = list(dict.fromkeys(keys))
        if new := [Feature(key) for key in keys if key not in self._known]:
            self._survey(new, finds_more=False)
        return [self._known[key] for key in keys if self._known[key].kinds]

    def every(self) -> list[Feature]:
        if self._all is None:
            found: list[Feature] = []
            self._survey(found, finds_more=True)
            self._all = sorted((each for each in found if each.kinds), key=lambda each: each.key)
        return self._all

    def reader(self, features: Sequence[Feature] | None) -> ColumnReader:
        """With None, it reads the map whole."""
        keys = None if features is None else tuple(each.key for each in features)
        entries = FieldColumn("", self._map, [self._key, self._value], keys)
        return ColumnReader([FieldColumn("", self._holder, [entries])])

    def arrow_type(self, feature: Feature) -> Any:
        if len(feature.kinds) > 1:
            return arrow_arrays.element_type(self._value)
        element = arrow_arrays.element_type(self._elements(feature))
        return na.list_(element) if feature.is_list else element

    def parts(self, features: Sequence[Feature], cells: ColumnCells, data: bytes) -> Iterator[ArrayParts]:
        for feature, value in zip(features, _values(cells), strict=True):
            if len(feature.kinds) > 1:
                yield arrow_arrays.element_parts(self._value, value, data)._replace(valid=value.present.copy())
                continue
            held = value.children[min(feature.kinds)]
            (elements,), column = held.children, self._elements(feature)
            assert elements.counts is not None
            if feature.is_list:
                whole = arrow_arrays.list_parts(elements.counts, arrow_arrays.element_parts(column, elements, data))
                yield whole._replace(valid=held.present.copy())
            else:
                valid, spread = elements.counts > 0, np.zeros(len(elements.counts), np.uint64)
                spread[valid] = elements.values
                yield arrow_arrays.element_parts(column, ColumnCells(spread, valid, []), data)._replace(valid=valid)

    def _elements(self, feature: Feature) -> FieldColumn:
        (column,) = self._kinds[min(feature.kinds)].children or []
        is_text = column.field.kind == "bytes" and feature.is_text
        return FieldColumn("", replace(column.field, kind="string")) if is_text else column

    def _survey(self, features: list[Feature], finds_more: bool) -> None:
        reader = self.reader(features)
        for batch in self._batches():
            if self._look(reader, features, batch) and finds_more and len(features) < MAX_FEATURES:
                known = {each.key for each in features}
                features += [Feature(key) for key in self._keys_in(batch) if key not in known]
                del features[MAX_FEATURES:]
                reader = self.reader(features)
                self._look(reader, features, batch)
        self._known |= {each.key: each for each in features}

    def _look(self, reader: ColumnReader, features: list[Feature], batch: Batch) -> bool:
        """Returns whether the batch has other features too."""
        has_others = False
        for _, cells in reader.read(batch):
            has_others |= reader.has_other_keys
            for feature, value in zip(features, _values(cells), strict=True):
                for kind, held in enumerate(value.children):
                    if held.present.any():
                        self._note(feature, kind, held.children[0], batch.data)
        return has_others

    def _note(self, feature: Feature, kind: int, elements: ColumnCells, data: bytes) -> None:
        assert elements.counts is not None
        feature.kinds.add(kind)
        feature.is_list |= bool(elements.counts.max() > 1)
        if feature.is_text and _fields(self._kinds[kind].field.message_type)[0].kind == "bytes":
            joined = arrow_arrays.joined_spans(data, elements.values)
            text = joined.buffers[1].tobytes()
            feature.is_text = arrow_arrays.is_utf8(joined) and guess.is_text(text, len(text))

    def _keys_in(self, batch: Batch) -> list[bytes]:
        keys: dict[bytes, None] = {}
        for _, cells in self.reader(None).read(batch):
            offsets, joined = arrow_arrays.joined_spans(
                batch.data, cells.children[0].children[0].children[0].values
            ).buffers
            text = joined.tobytes()
            keys |= dict.fromkeys(text[start:end] for start, end in pairwise(offsets.tolist()))
        return list(keys)


def _values(cells: ColumnCells) -> list[ColumnCells]:
    """Of each feature that was read, the cells of its Feature message."""
    return [entry.children[0] for entry in cells.children[0].children[0].children]
