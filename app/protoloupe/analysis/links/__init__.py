"""Links: where a value leads, and what leads to it. They come from the catalogue's references and from models."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import Final

from protoloupe import progress
from protoloupe.analysis.links import model_values, references
from protoloupe.analysis.links.link import Link, Relation
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.references import may_link, may_name_value, references_to

__all__ = ["MAX_LINKS", "Link", "Relation", "first_links", "links_within", "uses_of"]

MAX_LINKS: Final = 1000
_MAX_ROWS_SEARCHED: Final = 5000
_MAX_DEPTH: Final = 6


def first_links(node: Node, limit: int) -> list[Link]:
    """Where a value leads, or the first values of a list or a message do, in their order."""
    rows = islice(_rows_in(node, _MAX_DEPTH), _MAX_ROWS_SEARCHED)
    return list(islice(chain.from_iterable(map(_links_of, rows)), limit))


def links_within(node: Node) -> list[Link]:
    """The places other than itself to which a row leads, each once."""
    found = first_links(node, MAX_LINKS)
    return _distinct(link for link in found if not link.target or link.target.path != node.path)


def uses_of(node: Node) -> list[Link]:
    """What refers to the same thing as a value does, or else to the nearest element around the row."""
    if found := _distinct(islice(model_values.uses(node), MAX_LINKS)):
        return found
    named = references.targets(node) if isinstance(node, ScalarNode) else ()
    around: Node | None = next((link.target for link in named if link.target), node)
    while around and not references_to(around):
        around = around.parent
    return list(islice(references.uses(around), MAX_LINKS)) if around else []


def _links_of(node: Node) -> Iterator[Link]:
    progress.report("Looking up")
    if isinstance(node, ScalarNode):
        yield from references.targets(node)
        if may_name_value(node):
            yield from model_values.targets(node)


def _rows_in(node: Node, depth: int) -> Iterator[Node]:
    yield node
    if isinstance(node, ListNode) and node.field and (node.field.message_type or may_link(node)):
        for element in node.elements:
            yield from _rows_in(element, depth)
    elif isinstance(node, MessageNode) and node.descriptor and depth:
        for row in chain(node.rows(), filter(may_link, node.absent_fields())):
            yield from _rows_in(row, depth - 1)


def _distinct(links: Iterator[Link]) -> list[Link]:
    return list({link.target.path if link.target else link.title: link for link in links}.values())
