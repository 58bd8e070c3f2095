"""The largest single occurrences of a field path, found from the index's tables with no node for the others.

On the way down only the largest messages are searched, since no field is larger than the message that contains it.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from operator import sub
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.sizes.external import find_external_data
from protoloupe.analysis.sizes.measuring import measure
from protoloupe.analysis.sizes.parts import Route, SizePart
from protoloupe.errors import PathError
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Occurrence
from protoloupe.index.scanners import FrameScanner, Tags
from protoloupe.tree.ancestors import nearest_name
from protoloupe.tree.field_path import (
    FieldPath,
    Name,
    Number,
)
from protoloupe.tree.list_nodes import FieldList, ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.summary import summarise
from protoloupe.wire import kernel

MAX_PARENTS: Final = 1_000
FEW_ENOUGH_TO_LIST: Final = 10_000
_BULKY_SHARE: Final = 0.2


class _Found(NamedTuple):
    size: int
    node: Node  # as the tree shows it
    inside: Node  # where a route goes on: for a map's value, the entry


def largest_elements(top: Node, part: SizePart, limit: int) -> SizePart:
    """One of the parts that `measure(top)` gave, cut into its largest occurrences and the rest."""
    found, is_exact = _search(top, part.route, limit) if part.kind != "external" else ([], True)
    found = _with_external_data(top, part, found)[:limit]
    result = SizePart(part.name, part.field_path, part.size, part.count, part.type_name, route=part.route)
    paths = [each.node.field_path for each in found]
    stem = _shared_steps([*paths, part.field_path])
    for (size, node, _), path in zip(found, paths, strict=True):
        name, caption = str(FieldPath(path.steps[stem:])), nearest_name(node) or summarise(node)
        result.children.append(SizePart(name, path, size, 1, node.type_name, "element", caption=caption))
    others = part.count - len(found)
    result.add_rest(f"({others:,} more)" if others > 0 else "(unpacking)", max(result.unexplained, 0))
    result.size -= result.unexplained
    if not is_exact:
        result.note = f"only the {MAX_PARENTS:,} largest messages that can hold this field were searched"
    return result


def itemise_bulk(top: Node, whole: SizePart, limit: int) -> None:
    """Give the few plain fields that make up most of `measure(top)` their largest occurrences as children."""
    for part in list(whole.descendants()):
        if not part.children and 1 < part.count <= FEW_ENOUGH_TO_LIST and part.size > _BULKY_SHARE * whole.size:
            listed = largest_elements(top, part, limit)
            # Many small ones tell nothing.
            if listed.size == part.size and 2 * sum(each.size for each in listed.children if each.count) > part.size:
                part.children = listed.children


def locate(top: Node, part: SizePart) -> Node:
    """The row that best stands for a part: its largest occurrence, or the list of which that is an element."""
    found, _ = _search(top, part.route, 1)
    node = found[0].node if found else top
    return node.parent if part.route and found and isinstance(node.parent, ListNode) else node


def breakdown(node: Node, limit: int) -> SizePart:
    """A message or a stream by field; a repeated field by element."""
    if not isinstance(node, FieldList):
        return measure(node)
    if not node.is_present:
        raise PathError(f"{node.path} is empty")
    whole = SizePart(node.label, node.field_path, node.size, len(node.occurrences), node.type_name, route=(node.tags,))
    whole.size += sum(each.size for each in find_external_data(node.containing_message) if each.lies_along(whole.route))
    return largest_elements(node.containing_message, whole, limit)


def _with_external_data(top: Node, part: SizePart, found: list[_Found]) -> list[_Found]:
    """Largest first, with the data that each has in data files; for an external part, with only that."""
    depth = len(part.route)
    if not (inside := [each for each in find_external_data(top) if depth and each.lies_along(part.route)]):
        return found
    by_path = {each.node.path: each for each in found}
    for data in inside:
        if part.kind != "external" or len(data.messages) == depth:
            node = data.messages[depth - 1]
            known = by_path.get(node.path) or _Found(0 if part.kind == "external" else node.size, node, node)
            by_path[node.path] = known._replace(size=known.size + data.size)
    return sorted(by_path.values(), key=lambda each: -each.size)


def _shared_steps(paths: Sequence[FieldPath]) -> int:
    """How many leading steps all the paths share, up to the field at which they part."""
    shared = 0
    for at, steps in enumerate(zip(*(path.steps for path in paths), strict=False)):
        if all(isinstance(step, Name | Number) for step in steps):
            shared = at
        if len(set(steps)) > 1:
            break
    return shared


def _search(top: Node, route: Route, limit: int) -> tuple[list[_Found], bool]:
    found, is_exact = [_Found(top.size, top, top)], True
    for depth, tags in enumerate(route, 1):
        keep = limit if depth == len(route) else MAX_PARENTS
        best: list[tuple[int, int, _Found, OccurrenceTable, int]] = []
        seen = 0
        for parent in found:
            for table in parent.inside.tables if isinstance(parent.inside, MessageNode | StreamNode) else ():
                before = seen
                for sizes in _sizes(table, tags):
                    if len(best) < keep or max(sizes) > best[0][0]:
                        for at, size in enumerate(sizes, seen):
                            if len(best) < keep:
                                heapq.heappush(best, (size, -at, parent, table, at - before))
                            elif size > best[0][0]:
                                heapq.heapreplace(best, (size, -at, parent, table, at - before))
                    seen += len(sizes)
        is_exact &= depth == len(route) or seen <= keep
        found = []
        for size, _, parent, table, position in sorted(best, reverse=True):
            progress.report("Measuring", len(found), len(best))
            found.append(_Found(size, *_nodes(parent, table.select(tags)[position])))
    return found, is_exact


def _sizes(table: OccurrenceTable, tags: Tags) -> Iterator[Sequence[int]]:
    """Of the selected occurrences, a block at a time. Those of records are without their frames."""
    framing = table.index.scanner.framing if isinstance(table.index.scanner, FrameScanner) else None
    for position, block in enumerate(table.index.blocks):
        progress.report("Measuring", position, len(table.index.blocks))
        if block.count(tags):
            rows = table.index.table(position, tags)
            sizes = list(map(sub, rows[3 :: kernel.ROW], rows[2 if framing else 1 :: kernel.ROW]))
            trailer_size = framing.header.trailer_size if framing and framing.header else 0
            yield [size - trailer_size for size in sizes] if trailer_size else sizes
    if table.cut and table.cut.tag in tags:
        yield [table.cut.content.size if framing else table.cut.end - table.cut.start]


def _nodes(parent: _Found, occurrence: Occurrence) -> tuple[Node, Node]:
    if parent.inside is not parent.node:  # the key or the value of a map's entry, which share one row
        return parent.node, parent.node
    if isinstance(parent.inside, MessageNode):
        node = parent.inside.wire_row(occurrence)
    else:
        node = parent.inside.rows()[parent.inside.row_at(occurrence.start) or 0]
    return node, node.entry or node
