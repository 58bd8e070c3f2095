"""The elements that a wildcard and a SQL condition choose."""

from __future__ import annotations

import numpy as np

from protoloupe.bulk import wildcards
from protoloupe.bulk.wildcards import ChosenElements
from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node


def choose(root: Node, path: str, where: str | None, *, creating: bool = False) -> ChosenElements:
    """The condition is on the elements of the path's first wildcard, slice or selector."""
    parsed = paths.plural(root, path, creating=creating)
    if parsed is None:
        raise PathError(
            f"{path or 'the empty path'} has no wildcard, and a condition or an expression is about the elements "
            "of one: put [*] after a list, as in [*].name or graph.node[*].name"
        )
    choice = wildcards.choose(root, parsed)
    if where is None or not len(choice.mask):
        return choice
    from protoloupe.analysis.query.selecting import matching

    mask = np.zeros(len(choice.mask), bool)
    for indexes in matching(choice.items, where, *bounds(choice)):
        mask[indexes] = True
    return choice._replace(mask=mask & choice.mask)


def bounds(choice: ChosenElements) -> tuple[int, int]:
    """From the first chosen element to after the last."""
    mask = choice.mask
    return (int(mask.argmax()), len(mask) - int(mask[::-1].argmax())) if mask.any() else (0, 0)
