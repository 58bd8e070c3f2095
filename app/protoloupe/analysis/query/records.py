"""The table `records`: a list's elements as rows, with the columns that one statement needs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Final

import nanoarrow as na
import numpy as np
from numpy.typing import NDArray

from protoloupe.analysis.query import untyped
from protoloupe.analysis.query.mixed_types import FieldsByType, MixedReader, fields_by_type
from protoloupe.analysis.query.shapes import choose_columns, fields_of, unique_names
from protoloupe.analysis.query.sql_text import Mentions, Step
from protoloupe.analysis.query.tf_example import Feature, Features
from protoloupe.bulk.batches import Batch, Damaged, batches, damage_in
from protoloupe.bulk.columns import arrow_arrays
from protoloupe.bulk.columns.arrow_arrays import ArrayParts
from protoloupe.bulk.columns.reader import ColumnCells, ColumnReader, FieldColumn
from protoloupe.containers.facts import FactColumn, FactKind
from protoloupe.errors import FormatError, PathError
from protoloupe.lazy import cached
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.list_nodes import ListNode, MapNode, StreamNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.record_facts import fact_columns
from protoloupe.tree.scalar_text import printable
from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_DAMAGE_NAMED: Final = 10
_FACT_TYPES: Final = {
    FactKind.TEXT: na.string(),
    FactKind.INTEGER: na.int64(),
    FactKind.REAL: na.float64(),
    FactKind.TIME: na.timestamp("us"),
}


class Records:
    """A list, or a range of it, as a table. It keeps what it learns of the data, so use one for many queries.

    Damage raises FormatError. With `skips_damage` it is left out instead, and `warnings` says so.
    """

    def __init__(self, node: Node, start: int = 0, stop: int | None = None, *, skips_damage: bool = False) -> None:
        if not isinstance(node, ListNode):
            raise PathError(f"{node.path or 'the top level'} is not a repeated field or a stream")
        self.items, self._start, self._stop, self._skips_damage = node, start, stop, skips_damage
        self._damage: dict[int | None, str] = {}
        self._has_more_damage = False

    @cached
    def message_type(self) -> Descriptor | None:
        """Of each element, or of a map's entries. None for a list of values."""
        field = self.items.field
        return self.items.descriptor or (field and field.message_type) or untyped.element_type(self.items)

    @cached
    def fields_by_type(self) -> FieldsByType:
        """Empty unless a source's records have several types."""
        usual = self.items.descriptor
        others = self.items.framing.other_types() if isinstance(self.items, StreamNode) else ()
        return fields_by_type([usual, *filter(None, others)]) if usual and others else {}

    @cached
    def fields(self) -> Mapping[str, FieldInfo]:
        if self.fields_by_type:
            return {name: field for own in self.fields_by_type.values() for name, field in own.items()}
        if self.message_type:
            return fields_of(self.message_type)
        field = self.items.field
        is_declared = field and field.is_repeated
        return {
            "value": replace(field, is_repeated=False) if field and is_declared else untyped.value_field(self.items)
        }

    @cached
    def index_name(self) -> str:
        """`_index`, unless a field has that name."""
        return unique_names(["_index"], self.fields)[0]

    @cached
    def _own_facts(self) -> Mapping[str, FactColumn]:
        return fact_columns(self.items)

    @cached
    def fact_names(self) -> Mapping[str, str]:
        """Each fact's column, which has the fact's name unless a field has."""
        return dict(zip(self._own_facts, unique_names(self._own_facts, [*self.fields, self.index_name]), strict=True))

    @cached
    def facts(self) -> Mapping[str, FactColumn]:
        return {self.fact_names[name]: column for name, column in self._own_facts.items()}

    @cached
    def features(self) -> Features | None:
        holder = not self.fields_by_type and self.message_type and Features.holder_in(self.message_type)
        return (
            Features(holder, lambda: (each for each in self.batches() if isinstance(each, Batch))) if holder else None
        )

    @property
    def warnings(self) -> list[str]:
        """What has been left out so far."""
        more = ["more elements are damaged, and were left out: `check` lists them"] if self._has_more_damage else []
        found = sorted(self._damage.copy().items(), key=lambda each: math.inf if each[0] is None else each[0])
        return [f"{text}; it was left out" for _, text in found] + more

    def batches(self) -> Iterator[Batch | Damaged]:
        is_mixed, usual = bool(self.fields_by_type), self.items.descriptor
        for each in batches(self.items, self._start, self._stop, mixes_types=is_mixed):
            if isinstance(each, Batch) and usual and not is_mixed and each.descriptor is not usual:
                rows = each.rows[:]  # of another type, as the header of an OSM file is: it has none of the fields
                rows[ROW_END::ROW] = rows[ROW_PAYLOAD::ROW]
                each = each._replace(rows=rows, trailer_size=0)
            yield each

    def note_damaged_end(self) -> None:
        """The index knows whether the list is cut off, though a query with a LIMIT may never read so far."""
        for each in batches(self.items, -1) if self._stop is None else ():
            if isinstance(each, Damaged):
                self.note_damage(each.element_index, each.cause)

    def note_damage(self, index: int | None, cause: str = "") -> None:
        if index in self._damage:
            return
        if len(self._damage) == _DAMAGE_NAMED:
            self._has_more_damage = True
            return
        place = f"the end of {self.items.path or 'the stream'}"
        if index is not None:
            element = self.items.elements[index]
            found = None if cause else damage_in(element)
            place, cause = element.path, found.cause if found else cause or "it does not parse"
        if not self._skips_damage:
            raise FormatError(f"{place} is damaged: {cause}")
        self._damage[index] = f"{place} is damaged: {cause}"


class Projection:
    """The columns of `records` that a statement mentions, as Arrow arrays."""

    def __init__(self, records: Records, mentions: Mentions) -> None:
        self._records = records
        taken = [*records.fields, records.index_name, *records.facts]
        others = {chain[0].name for chain in mentions.chains if chain[0].name.lower() not in map(str.lower, taken)}
        if isinstance(records.items, MapNode):
            inside = [(Step("value"), *chain) for chain in mentions.chains if chain[0].name in others]
            mentions = replace(mentions, chains=mentions.chains + inside)
        self._columns = choose_columns(records.fields, mentions)
        if records.message_type is None:
            self._columns = [FieldColumn(*item) for item in records.fields.items()]
        self._value_fields = self._named_value_fields({name.lower() for name in others})
        self._features = self._chosen_features(sorted(others), mentions.has_star)
        self._facts = {name: fact for name, fact in records.facts.items() if mentions.has_star or mentions.names[name]}
        types = {
            column.name: arrow_arrays.arrow_type(column) for column in [*self._columns, *self._value_fields.values()]
        }
        if records.features:
            names = [printable(each.key.decode("utf-8", "backslashreplace")) for each in self._features]
            types |= zip(unique_names(names, taken), map(records.features.arrow_type, self._features), strict=True)
        types |= {records.index_name: na.int64()} | {name: _FACT_TYPES[fact.kind] for name, fact in self._facts.items()}
        self.schema = na.c_schema(na.struct(types, nullable=False))

    def _named_value_fields(self, names: set[str]) -> dict[int, FieldColumn]:
        """A path goes from a map's key straight to the fields of its value, so a condition may do so too."""
        is_map = isinstance(self._records.items, MapNode)
        value = self._columns[-1] if is_map and self._columns else None
        inner = value.children if value and not arrow_arrays.is_timestamp(value.field) else None
        return {at: column for at, column in enumerate(inner or ()) if column.name.lower() in names}

    def _chosen_features(self, names: list[str], has_star: bool) -> list[Feature]:
        features = self._records.features
        if not features:
            return []
        every = features.every() if has_star else []
        known = {each.key.decode("utf-8", "replace").lower() for each in every}
        return every + features.named(name.encode() for name in names if name.lower() not in known)

    def arrays(self) -> Iterator[Any]:
        records = self._records
        mixed = MixedReader(self._columns, records.fields_by_type) if records.fields_by_type else None
        reader = mixed or ColumnReader(self._columns, are_values=records.message_type is None)
        feature_reader = records.features.reader(self._features) if records.features and self._features else None
        for batch in records.batches():
            if isinstance(batch, Damaged):
                records.note_damage(batch.element_index, batch.cause)
                continue
            for part, cells in reader.read(batch):
                for piece, feature_cells in feature_reader.read(part) if feature_reader else [(part, None)]:
                    yield self._array(part, cells, piece, feature_cells, mixed)

    def _array(
        self, batch: Batch, cells: ColumnCells, piece: Batch, features: ColumnCells | None, mixed: MixedReader | None
    ) -> Any:
        """`cells` are those of the batch, and `features` those of a piece of it."""
        own = slice(piece.first - batch.first, piece.first - batch.first + piece.length)
        wanted = np.zeros(batch.length, np.bool_)
        wanted[own] = cells.present[own] & (features.present if features else True)
        if not wanted.all():
            for row in np.flatnonzero(~wanted[own])[: _DAMAGE_NAMED + 1].tolist():
                self._records.note_damage(piece.first + row)
            cells, features = cells.kept(wanted), features and features.kept(wanted[own])
        indexes = np.flatnonzero(wanted) + batch.first
        parts = [
            arrow_arrays.column_parts(*pair, batch.data) for pair in zip(self._columns, cells.children, strict=True)
        ]
        for at, has_field in enumerate(mixed.presence(batch)[:, wanted] if mixed else ()):
            valid = parts[at].valid
            parts[at] = parts[at]._replace(valid=has_field if valid is None else valid & has_field)
        parts += [parts[-1].children[at] for at in self._value_fields]
        if features and self._records.features:
            parts += self._records.features.parts(self._features, features, batch.data)
        parts += [ArrayParts(len(indexes), [indexes]), *(_fact_parts(fact, indexes) for fact in self._facts.values())]
        return ArrayParts(len(indexes), [], parts).array(self.schema)


def _fact_parts(fact: FactColumn, indexes: NDArray[np.int64]) -> ArrayParts:
    values = fact.values_at(indexes.tolist())
    valid = np.array([value is not None for value in values], np.bool_)
    if fact.kind is FactKind.TEXT:
        return arrow_arrays.text_parts(["" if value is None else str(value) for value in values])._replace(valid=valid)
    numbers = np.array([value or 0 for value in values], np.float64 if fact.kind is FactKind.REAL else np.int64)
    return ArrayParts(len(values), [numbers], valid=valid)
