"""Routes, as the catalogue's `[[tensor]]` tables give them.

A route is a path of names and selectors, such as `arg[name=shape].ints`. It passes through every element of a list of
messages.
"""

from __future__ import annotations

import functools
from typing import Final

from protoloupe.tree.field_path import FieldPath, Selector, unquoted
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode

MAX_RANK: Final = 64
_parsed: Final = functools.cache(FieldPath.parse)


def follow(message: Node, route: str | FieldPath) -> list[Node]:
    """The nodes at a route, absent ones too. An empty route leads to none."""
    nodes = [message] if route else []
    for step in _parsed(route).steps:
        nodes = _spread(nodes)
        if isinstance(step, Selector):
            nodes = [node for node in nodes if values(node, step.field) == [unquoted(step.literal)]]
        else:
            nodes = [found for node in nodes if isinstance(node, MessageNode) and (found := node.get(str(step)))]
    return nodes


def values(message: Node, route: str | FieldPath) -> list[object]:
    """The values at a route, with defaults for absent fields. A long list is cut after MAX_RANK and one more."""
    return [node.value for node in _spread(follow(message, route)) if isinstance(node, ScalarNode)]


def is_set(message: Node, route: str) -> bool:
    return any(node.value if isinstance(node, ScalarNode) else node.is_present for node in follow(message, route))


def has_first_field(message: Node, route: str) -> bool:
    """Whether the field that a route starts with is present, in an element that its selector takes if it has one."""
    steps = _parsed(route).steps[:2]
    start = FieldPath(steps if isinstance(steps[-1], Selector) else steps[:1])
    return any(node.is_present for node in follow(message, start))


def _spread(nodes: list[Node]) -> list[Node]:
    return [
        each for node in nodes for each in (node.elements[: MAX_RANK + 1] if isinstance(node, ListNode) else [node])
    ]
