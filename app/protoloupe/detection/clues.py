"""Tests a sample against what a format's `[detect]` table says of a root type, with no schema loaded.

A need is something that every real file has, so it rules a type out. A mark is something that other data seldom has.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from protoloupe.detection.type_score import weigh_kind
from protoloupe.detection.wire_sample import Seen, Shape
from protoloupe.wire import codec

if TYPE_CHECKING:
    from protoloupe.schema.catalogue import Clue, RootType


def meets_needs(root: RootType, shape: Shape) -> bool:
    """A need that may lie beyond the sample counts as met."""
    if shape.tag_sets and any(map(shape.fields.keys().isdisjoint, root.needed_tags)):
        return False  # a shortcut, which rules out most roots
    return all(_holds(need, shape, if_unseen=True) for need in root.needs)


def names_meet_needs(root: RootType, top_level_names: Collection[str]) -> bool:
    """For text, where only the first step of each path is looked at. Enough names that are not plain words also do."""
    known = [name for name in top_level_names if name in root.field_names]
    if len(known) >= 2 and not all(name.isalpha() and name.islower() for name in known):
        return True
    return all(any(name in top_level_names for name in names) for names, _, _ in root.needs)


def has_mark(root: RootType, shape: Shape) -> bool:
    return any(_holds(mark, shape, if_unseen=False) for mark in root.marks)


def _holds(clue: Clue, shape: Shape, *, if_unseen: bool) -> bool:
    _, routes, pattern = clue
    for numbers, kind in routes:
        found = _follow(shape, numbers)
        if found is None:
            if if_unseen:
                return True
        elif any(weigh_kind(kind, True, seen) > 0 and _has_value(seen, pattern) for seen in found):
            return True
    return False


def _follow(top: Shape, numbers: Sequence[int]) -> list[Seen] | None:
    """The occurrences at a path of field numbers; None if the sample cannot tell whether there are any."""
    shape: Shape | None = top
    found: list[Seen] = []
    for depth, number in enumerate(numbers):
        if depth:
            messages = [seen for seen in found if seen.wire_type == codec.LENGTH_DELIMITED]
            if not messages:
                return []
            shape = messages[0].shape
        if shape is None:
            return None
        found = shape.by_number.get(number, [])
        if not found:
            is_other_data = depth and shape.broken and (not shape.fields or messages[0].text_share)
            return [] if shape.tag_sets or is_other_data else None
    return found


def _has_value(seen: Seen, pattern: str) -> bool:
    if not pattern:
        return True
    is_number = seen.wire_type == codec.VARINT
    values = (b"%d" % number for number in seen.numbers) if is_number else (each.head for each in seen.found)
    return any(map(re.compile(pattern.encode(), re.DOTALL).match, values))
