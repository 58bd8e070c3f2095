"""The table model, and the choice of which list to show for a node."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.analysis.table.cells import Cell, Column, Kind, Row
from protoloupe.analysis.table.flattening import RowLimits, read_row
from protoloupe.containers.facts import FactColumn
from protoloupe.errors import PathError
from protoloupe.lazy import cached
from protoloupe.schema.fields import ANY_TYPE, layout_of
from protoloupe.tree import paths
from protoloupe.tree.ancestors import row_above
from protoloupe.tree.field_path import (
    FieldPath,
)
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.record_facts import fact_columns, facts_of, failure_of
from protoloupe.tree.summary import TIMESTAMP
from protoloupe.wire import codec

if TYPE_CHECKING:
    from protoloupe.analysis.query.records import Records

ON_SCREEN: Final = RowLimits(cells=512, values=256, value_size=4096, shows_meanings=True)
_ROWS_SAMPLED: Final = 32
_MANY_COLUMNS: Final = 32
_RARE_SHARE: Final = 0.1
_NODES_SEARCHED: Final = 200
_FEW_FACTS: Final = 4  # of more than these, all but three come after the fields
_NUMBER: Final = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DEPTH_OFFERED: Final = 3


class Table:
    """A repeated field or a stream of one snapshot, as rows that are read on demand."""

    def __init__(self, node: Node, top: Column | None = None) -> None:
        """Give the `top` of an earlier table of the same list to keep its columns."""
        if not isinstance(node, ListNode):
            raise PathError(f"{node.path or 'the top level'} is not a repeated field or a stream")
        self.node = node
        self.top = top or Column()
        self.elements = node.elements
        self.count = len(self.elements)
        self.is_reordered = False  # then batches cannot read it

    @cached
    def records(self) -> Records:
        """The same rows, for SQL."""
        from protoloupe.analysis.query.records import Records  # DuckDB is slow to import

        return Records(self.node, skips_damage=True)

    @cached
    def facts(self) -> Mapping[str, FactColumn]:
        return fact_columns(self.node)

    def part(self, indexes: Iterable[int], is_reordered: bool) -> Table:
        """Some rows, numbered anew. It is for reading their values, not their paths."""
        view = copy(self.node)
        view.counted = array("q", map(self.node.counted.__getitem__, indexes))
        part = Table(view)
        part.is_reordered = is_reordered
        return part

    def row(self, index: int, limits: RowLimits = ON_SCREEN) -> Row:
        element = self.elements[index]
        row = read_row(element, self.top, limits)
        facts = facts_of(element)
        leading = len(facts) if len(facts) <= _FEW_FACTS else 3
        of_text: Kind = "failure" if facts and failure_of(element) else "text"
        for place, (name, text) in enumerate(facts.items()):
            if text:
                rank = place - leading - 1 if place < leading else codec.MAX_FIELD_NUMBER + place
                kind: Kind = "number" if _NUMBER.fullmatch(text) else of_text
                row[self.top.for_fact(name, rank)] = Cell(text[: limits.value_size], kind, is_cut=True)
        return row

    def sample_columns(self) -> list[Column]:
        """Those of the first rows, and of some from all over.

        Where there are many, the rare ones come last: one record with a model's graph must not bury a log's values.
        """
        spread = range(self.count - 1, -1, -max(self.count // _ROWS_SAMPLED, 1))
        sample = sorted({*range(min(self.count, _ROWS_SAMPLED)), *spread})
        found: Counter[Column] = Counter()
        for index in sample:
            progress.report("Finding columns")
            found.update(filled_columns(self.row(index)))
        is_crowded = len(found) > _MANY_COLUMNS
        return sorted(in_order(found), key=lambda column: is_crowded and found[column] < _RARE_SHARE * len(sample))

    def declared_columns(self) -> dict[Column, str]:
        """The values that the rows' type declares, with their types' names, whether or not any row has one."""
        first = self.elements[0] if self.count else None
        pending = deque([(self.top, first.descriptor)] if isinstance(first, MessageNode) and first.descriptor else [])
        found: dict[Column, str] = {}
        for _ in range(_NODES_SEARCHED):
            if not pending:
                break
            parent, descriptor = pending.popleft()
            for field in layout_of(descriptor).declared:
                inner = field.message_type
                if not inner or (inner.full_name == TIMESTAMP and not field.is_repeated):
                    found[parent.field(field)] = f"{field.type_name}[]" if field.is_repeated else field.type_name
                elif not field.is_repeated and inner.full_name != ANY_TYPE and len(parent.order) < _DEPTH_OFFERED:
                    pending.append((parent.field(field), inner))
        return found

    def cell_node(self, index: int, column: Column) -> Node:
        """Absent where the row lacks the field. For a fact, it is the record."""
        if column.fact:
            return self.elements[index]
        node = paths.resolve(
            self.node.snapshot.root, self.elements[index].field_path / column.field_path, creating=True
        )
        if not node.field and not node.place.is_single and node.containing_message:
            rows = node.containing_message.rows_of(node.number)  # a bare number names only the last occurrence
            return rows[0] if rows and isinstance(rows[0], OccurrenceList) else node
        return node

    def position_of(self, node: Node) -> tuple[int, FieldPath] | None:
        """The row that a node lies in, and its path within that row."""
        element: Node | None = node
        while element and (above := row_above(element)) and above.path != self.node.path:
            element = above
        if not element or not element.parent or not element.row_occurrence:
            return None
        position = self.node.row_at(element.row_occurrence.start)
        counted = self.node.counted
        if position is None or (index := bisect_left(counted, position)) == len(counted) or counted[index] != position:
            return None
        return index, node.field_path.relative_to(element.field_path)


def filled_columns(row: Row) -> list[Column]:
    return [column for column, cell in row.items() if not cell.is_default]


def in_order(columns: Iterable[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: column.order or ((0, ""),))  # a bare value, after its key


def list_at(node: Node) -> ListNode | None:
    """What to show as a table when this node is chosen.

    That is the list of messages that it is or lies in; else the list of values that it is or lies in; else the longest
    list of messages near the top of it, or of the nearest message around it that has one.
    """
    if isinstance(node, ListNode) and _holds_messages(node):
        return node
    chain = [node]
    while above := row_above(chain[-1]):
        if isinstance(above, ListNode) and not isinstance(above, MapNode) and _holds_messages(above):
            return above
        chain.append(above)
    if near := [each for each in chain[:2] if isinstance(each, ListNode)]:
        return near[0]
    return next(filter(None, map(_longest_list_in, chain)), None)


def _longest_list_in(node: Node) -> ListNode | None:
    found: list[ListNode] = []
    pending = deque([node])
    for left in reversed(range(_NODES_SEARCHED)):
        progress.report("Looking for a list")
        inner = pending.popleft() if pending else None
        if isinstance(inner, MessageNode) and len(pending) < left:
            pending += inner.rows()[: left - len(pending)]
        elif isinstance(inner, ListNode) and _holds_messages(inner):
            found.append(inner)
    return max(found, key=lambda each: len(each.items), default=None)


def _holds_messages(items: ListNode) -> bool:
    if isinstance(items, StreamNode):
        return True
    if items.field:
        return items.field.message_type is not None
    return isinstance(items, OccurrenceList) and bool(items.elements) and isinstance(items.elements[0], MessageNode)
