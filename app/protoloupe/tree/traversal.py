"""The one walker, which goes to any depth without recursion; and a quick search along a long list."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

T = TypeVar("T")

# Gives results, and walks whose results come in their place.
Walk: TypeAlias = Iterator["T | Walk[T]"]


def flatten(walk: Walk[T]) -> Iterator[T]:
    """The results of a walk, depth first. A recursive generator yields its inner calls, in place of `yield from`."""
    pending = [walk]
    while pending:
        found = next(pending[-1], None)
        if found is None:
            pending.pop()
        elif isinstance(found, Iterator):
            pending.append(found)
        else:
            yield found


def count_while(holds: Callable[[int], bool], limit: int) -> int:
    """How many of 0, 1, ... below the limit pass a test that, once failed, fails on. Quick where they are few."""
    passed, probe = 0, 0
    while probe < limit and holds(probe):
        passed, probe = probe + 1, 2 * probe + 1
    return bisect_left(range(limit), True, passed, min(probe, limit), key=lambda at: not holds(at))
