"""Move detection: find the most paired elements that kept their order, so that the fewest count as moved."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

_SHORT_RUN: Final = 256


class Gap(NamedTuple):
    """A range of unmatched positions in each list, between elements that are known to belong together."""

    old: range
    new: range


def join_across_short_runs(gaps: Sequence[Gap], pairs: dict[int, int]) -> list[Gap]:
    """A few equal elements may be the ones that moved. Such a run goes into `pairs`, and its two gaps become one."""
    joined, longest = [gaps[0]], min(len(pairs), _SHORT_RUN)
    for gap in gaps[1:]:
        last = joined[-1]
        if gap.old.start - last.old.stop <= longest:
            pairs.update(zip(range(last.new.stop, gap.new.start), range(last.old.stop, gap.old.start), strict=True))
            joined[-1] = Gap(range(last.old.start, gap.old.stop), range(last.new.start, gap.new.stop))
        else:
            joined.append(gap)
    return joined


def split_at_kept_pairs(gap: Gap, pairs: dict[int, int]) -> Iterator[Gap]:
    """The parts of a gap around the most pairs that are in order. One such pair follows each part but the last."""
    inside = [at for at in gap.new if at in pairs and pairs[at] in gap.old]
    old_at, new_at = gap.old.start, gap.new.start
    for index in _longest_increasing([pairs[at] for at in inside]):
        at = inside[index]
        yield Gap(range(old_at, pairs[at]), range(new_at, at))
        old_at, new_at = pairs[at] + 1, at + 1
    yield Gap(range(old_at, gap.old.stop), range(new_at, gap.new.stop))


def _longest_increasing(values: Sequence[int]) -> list[int]:
    """The indexes of a longest increasing subsequence."""
    ends: list[int] = []  # for each length, the index of the smallest value that ends such a subsequence
    previous = []
    for index, value in enumerate(values):
        length = bisect_left(ends, value, key=values.__getitem__)
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [index]
    found = ends[-1:]
    while found and previous[found[-1]] >= 0:
        found.append(previous[found[-1]])
    return found[::-1]
