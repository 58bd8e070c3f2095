"""Which old element each element of an edited list comes from.

A list is compared as a patience diff compares lines, which takes near-linear time whatever repeats in it.
"""

import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import takewhile
from typing import Final, NamedTuple, TypeVar

from protoloupe import progress

T = TypeVar("T", bound=Hashable)

_MAX_PAIRS: Final = 10_000  # of old and new elements whose likeness is measured
_ALIKE: Final = 0.5
_LOOKAHEAD: Final = 64


class Alignment(NamedTuple):
    """The old index of each new element that stays or moves. Any other element is added or removed."""

    staying: dict[int, int]  # in the same order in both lists
    moved: dict[int, int]


def align(old: Sequence[T], new: Sequence[T], likeness: Callable[[T, T], float] | None = None) -> Alignment:
    """`likeness`, from 0 to 1, tells an edited message from another one."""
    if len(old) != len(new):
        return _by_content(old, new, likeness)
    changed = [index for index, element in enumerate(new) if element != old[index]]
    if len(changed) > 1:
        # The explanation with fewer steps wins. A tie goes to edits in place, if those leave messages alike.
        found = _by_content(old, new, likeness)
        sources = found.staying | found.moved
        steps = len(found.moved) + 2 * (len(new) - len(sources)) + sum(old[i] != new[j] for j, i in sources.items())
        if steps < len(changed):
            return found
        if (
            steps == len(changed)
            and found.moved
            and likeness
            and any(likeness(old[i], new[i]) < _ALIKE for i in changed)
        ):
            return found
    return Alignment({index: index for index in range(len(new))}, {})


def unequal_runs(old: Sequence[T], new: Sequence[T]) -> Iterator[tuple[range, range]]:
    """In order, the indexes of old elements and of the new ones in their place. Either may be empty."""
    i = j = 0
    for next_j, next_i in [*sorted(_equal_pairs(old, new)), (len(new), len(old))]:
        if i < next_i or j < next_j:
            yield range(i, next_i), range(j, next_j)
        i, j = next_i + 1, next_j + 1


def _by_content(old: Sequence[T], new: Sequence[T], likeness: Callable[[T, T], float] | None) -> Alignment:
    staying = dict(_equal_pairs(old, new))
    if len(staying) + 1 < min(len(old), len(new)):  # among repeats, the one unique element may be the one that moved
        staying = max(staying, dict(_greedy_pairs(old, 0, len(old), new, 0, len(new))), key=len)
    unclaimed: defaultdict[T, deque[int]] = defaultdict(deque)
    for index in sorted(set(range(len(old))).difference(staying.values())):
        unclaimed[old[index]].append(index)
    moved = {j: unclaimed[new[j]].popleft() for j in range(len(new)) if j not in staying and unclaimed.get(new[j])}
    gone = {index for indexes in unclaimed.values() for index in indexes}
    fresh = [j for j in range(len(new)) if j not in staying and j not in moved]
    if likeness and len(gone) * len(fresh) <= _MAX_PAIRS:
        scores = sorted((-likeness(old[i], new[j]), abs(i - j), i, j) for i in gone for j in fresh)
        for score, _, i, j in scores:
            if -score >= _ALIKE and i in gone and j not in moved:
                gone.remove(i)
                moved[j] = i
    _keep_in_place(staying, moved, gone, len(old), len(new))
    return Alignment(staying, moved)


def _keep_in_place(staying: dict[int, int], moved: dict[int, int], gone: set[int], old_size: int, size: int) -> None:
    """Add to `staying` what is left between two neighbours that stay: it was edited in place."""
    last_i = last_j = -1
    for next_j, next_i in [*sorted(staying.items()), (size, old_size)]:
        for j in range(last_j + 1, next_j):
            if last_i < moved.get(j, -1) < next_i:
                last_i = staying[j] = moved.pop(j)
            elif j not in moved and last_i + 1 < next_i and last_i + 1 in gone:
                last_i = staying[j] = last_i + 1
        last_i, last_j = next_i, next_j


def _equal_pairs(old: Sequence[T], new: Sequence[T]) -> Iterator[tuple[int, int]]:
    """New and old indexes of equal elements that keep their order."""
    pending = [(0, len(old), 0, len(new))]
    budget = 16 * (len(old) + len(new))
    while pending:
        progress.report("Comparing lists")
        i, old_end, j, new_end = pending.pop()
        while i < old_end and j < new_end and old[i] == new[j]:
            yield j, i
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            yield new_end, old_end
        if i == old_end or j == new_end:
            continue
        budget -= old_end - i + new_end - j
        anchors = _anchors(old, range(i, old_end), new, range(j, new_end)) if budget > 0 else []
        if not anchors:
            yield from _greedy_pairs(old, i, old_end, new, j, new_end)
            continue
        for anchor_j, anchor_i in anchors:
            yield anchor_j, anchor_i
            if i < anchor_i and j < anchor_j:
                pending.append((i, anchor_i, j, anchor_j))
            i, j = anchor_i + 1, anchor_j + 1
        pending.append((i, old_end, j, new_end))


def _anchors(old: Sequence[T], old_range: range, new: Sequence[T], new_range: range) -> list[tuple[int, int]]:
    """The longest run, in order in both lists, of elements that each list has once."""
    old_counts, new_counts = Counter(old[i] for i in old_range), Counter(new[j] for j in new_range)
    places = {old[i]: i for i in old_range if old_counts[old[i]] == 1 == new_counts[old[i]]}
    pairs = [(j, places[new[j]]) for j in new_range if new[j] in places]
    tops: list[int] = []  # for each length of run, the least old index that ends one
    lengths = []
    for _, i in pairs:
        lengths.append(length := bisect.bisect(tops, i))
        tops[length : length + 1] = [i]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _greedy_pairs(
    old: Sequence[T], i: int, old_end: int, new: Sequence[T], j: int, new_end: int
) -> Iterator[tuple[int, int]]:
    """For lists of repeats: after a difference, go on from the nearest place where they agree again."""

    def agreement(steps: tuple[int, int]) -> int:
        pairs = zip(range(i + steps[0], old_end), range(j + steps[1], new_end), range(_LOOKAHEAD), strict=False)
        return sum(1 for _ in takewhile(lambda pair: old[pair[0]] == new[pair[1]], pairs))

    while i < old_end and j < new_end:
        if old[i] == new[j]:
            yield j, i
            i, j = i + 1, j + 1
            continue
        progress.report("Comparing lists")
        surplus = (old_end - i) - (new_end - j)
        if surplus > 0 and (new[j] in old[i : min(i + surplus + 1, i + _LOOKAHEAD)]):
            i += 1
        elif surplus < 0 and (old[i] in new[j : min(j - surplus + 1, j + _LOOKAHEAD)]):
            j += 1
        else:
            steps = max((1, 1), (1, 0), (0, 1), key=agreement)
            i, j = i + steps[0], j + steps[1]
