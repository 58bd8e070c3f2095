"""List alignment: pair the elements of two lists, so that one inserted element is one difference.

Elements with equal bytes are skipped in bulk and never become nodes. After a mismatch, the bytes of an element further
on are looked for in the other list, at doubling distances. Only the gap up to there is matched element by element.
Messages in the gaps are first paired by their identity, across all gaps, so that a moved one is one difference too.
"""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.diff.common_bytes import CommonRuns
from protoloupe.analysis.diff.fingerprints import Features, features
from protoloupe.analysis.diff.identity import RecordMatcher
from protoloupe.analysis.diff.order import Gap, join_across_short_runs, split_at_kept_pairs
from protoloupe.index.regions import Occurrence
from protoloupe.lazy import Lazy
from protoloupe.storage.rope import CHUNK_SIZE
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.traversal import count_while

_WINDOW: Final = 256
_PAIRING_WINDOW: Final = 24
_MIN_PROBE, _MAX_PROBE = 32, 4096
_PROBE_TRIES: Final = 16
_MANY: Final = 1000


class Elements(NamedTuple):
    """One side of an alignment: a list's elements as nodes, and as occurrences on the wire."""

    nodes: Sequence[Node]
    items: Sequence[Occurrence]

    @staticmethod
    def of(node: ListNode) -> Elements:
        items, counted = node.items, node.counted
        is_all = len(items) == len(counted)
        return Elements(node.elements, items if is_all else Lazy(len(counted), lambda at: items[counted[at]]))


class AlignmentStep(NamedTuple):
    """One step of an alignment: a pair, or an element of one list with the position it would have in the other."""

    old: int
    new: int
    in_old: bool = True
    in_new: bool = True
    places: tuple[int, int] | None = None  # of a moved pair: where in each list it would stand as it does in the other


class Aligner:
    """The algorithm that aligns two lists, giving their pairs, insertions, removals and moves."""

    def __init__(self, old: Elements, new: Elements, runs: CommonRuns) -> None:
        self._old, self._new = old, new
        self._runs = runs

    def steps(
        self,
        is_same: Callable[[int, int], bool],
        finds_moves: bool = False,
        kept_fields: Callable[[int], Container[int]] = lambda _: (),
    ) -> Iterator[AlignmentStep]:
        """All but the pairs with equal bytes. Lists that `is_same` finds equal give nothing but pairs.

        `kept_fields` gives the numbers of fields that the two records at a position are known to share.
        """
        old_end, new_end = len(self._old.items), len(self._new.items)
        at = self.equal_ahead(0, 0, min(old_end, new_end))
        behind = self._equal_behind(old_end, new_end, min(old_end, new_end) - at)
        old_end, new_end = old_end - behind, new_end - behind
        records = RecordMatcher(self._old.nodes, self._new.nodes)

        def is_in_place(at: int) -> bool:
            # Looking for moves reads all gaps before the first result, so a long list puts that off while it can.
            if is_same(at, at):
                return True
            return finds_moves and old_end - at > _MANY and records.have_same_key(at, at, kept_fields(at))

        while old_end == new_end > at and (at + 1 == old_end or is_in_place(at)):
            yield AlignmentStep(at, at)
            at += 1 + self.equal_ahead(at + 1, at + 1, old_end - at - 1)
        gaps = self._gaps(range(at, old_end), range(at, new_end))
        if finds_moves and at < min(old_end, new_end):
            yield from self._steps_with_moves(list(gaps), records)
        else:
            for gap in gaps:
                yield from self._match(gap.old, gap.new, gap)

    def _steps_with_moves(self, gaps: list[Gap], records: RecordMatcher) -> Iterator[AlignmentStep]:
        pairs = records.pair([at for gap in gaps for at in gap.old], [at for gap in gaps for at in gap.new])
        parts = [list(split_at_kept_pairs(gap, pairs)) for gap in join_across_short_runs(gaps, pairs)]
        every, taken = [part for each in parts for part in each], set(pairs.values())

        def moved(at: int, place: int) -> AlignmentStep:
            origin = every[bisect_right(every, pairs[at], key=lambda part: part.old.start) - 1]
            return AlignmentStep(pairs[at], at, places=(place, origin.new.start))

        for of_gap in parts:
            for part in of_gap:
                arrivals = (moved(at, part.old.start) for at in part.new if at in pairs)
                others = self._match_unpaired(part, taken, pairs, records)
                yield from heapq.merge(others, arrivals, key=lambda step: step.new)
                if part is not of_gap[-1]:
                    yield AlignmentStep(part.old.stop, part.new.stop)

    def _match_unpaired(
        self, gap: Gap, taken: set[int], pairs: dict[int, int], records: RecordMatcher
    ) -> Iterator[AlignmentStep]:
        old, new = [at for at in gap.old if at not in taken], [at for at in gap.new if at not in pairs]
        is_reordered = len(old) + len(new) < len(gap.old) + len(gap.new)
        if is_reordered and old and new and records.has_key:
            # Their ids differ, and among moved elements a like place shows nothing.
            return chain(self._match((), new, gap), self._match(old, (), gap))
        return self._match(old, new, gap)

    def _gaps(self, old: range, new: range) -> Iterator[Gap]:
        while old or new:
            old_gap, new_gap = self._gap(old, new)
            yield Gap(range(old.start, old.start + old_gap), range(new.start, new.start + new_gap))
            old, new = old[old_gap:], new[new_gap:]
            equal = self.equal_ahead(old.start, new.start, min(len(old), len(new)))
            old, new = old[equal:], new[equal:]

    def equal_ahead(self, old_at: int, new_at: int, limit: int) -> int:
        """How many elements from these two on have equal bytes."""
        done = 0
        while done < limit and (count := self._run_ahead(old_at + done, new_at + done, limit - done)):
            progress.report("Comparing", old_at + done, len(self._old.items))
            done += count
        return done

    def _run_ahead(self, old_at: int, new_at: int, limit: int) -> int:
        old, new = self._old.items, self._new.items
        first, second = old[old_at], new[new_at]
        if not _are_stored_alike(first, second):
            return 0
        room = min(min(first.outer.end, old[old_at + limit - 1].end) - first.start, second.outer.end - second.start)
        size = self._runs.ahead(first.outer.buffer.data, first.start, second.outer.buffer.data, second.start, room)
        count = count_while(lambda step: old[old_at + step].end - first.start <= size, limit)
        # Equal bytes from a boundary on are cut alike, but the end of one side may cut its last element short.
        if count and not _end_alike(old[old_at + count - 1], new[new_at + count - 1]):
            count -= 1
        return count

    def _equal_behind(self, old_end: int, new_end: int, limit: int) -> int:
        done = 0
        while done < limit and (count := self._run_behind(old_end - done - 1, new_end - done - 1, limit - done)):
            progress.report("Comparing", old_end - done, len(self._old.items))
            done += count
        return done

    def _run_behind(self, old_at: int, new_at: int, limit: int) -> int:
        old, new = self._old.items, self._new.items
        first, second = old[old_at], new[new_at]
        if not _are_stored_alike(first, second) or not _end_alike(first, second):
            return 0
        room = min(first.end - max(first.outer.start, old[old_at - limit + 1].start), second.end - second.outer.start)
        size = self._runs.behind(first.outer.buffer.data, first.end, second.outer.buffer.data, second.end, room)
        count = count_while(lambda step: first.end - old[old_at - step].start <= size, limit)
        # Equal bytes are equal elements only from a boundary that both sides have.
        for back in range(count - 1, max(count - 3, -1), -1):
            one, other = old[old_at - back], new[new_at - back]
            if first.end - one.start == second.end - other.start and _are_stored_alike(one, other):
                return back + 1
        return 0

    def _gap(self, old: range, new: range) -> tuple[int, int]:
        """How many elements of each lie before the next equal ones."""
        reach = 1
        while old and new and reach < max(len(old), len(new)):
            near_old, near_new = old[: 2 * reach + 1], new[: 2 * reach + 1]
            found = None
            if reach < len(old) and (other := self._seek(self._old, old[reach:], self._new, near_new, reach)) >= 0:
                found = reach, other
            elif reach < len(new) and (other := self._seek(self._new, new[reach:], self._old, near_old, reach)) >= 0:
                found = other, reach
            if found:
                behind = self._equal_behind(old.start + found[0], new.start + found[1], min(found))
                if found != (behind, behind):
                    return found[0] - behind, found[1] - behind
            reach *= 2
        return len(old), len(new)

    def _seek(self, source: Elements, rest: range, target: Elements, near: range, straight: int) -> int:
        """Where among the near elements of the target the rest of the source starts, or -1."""
        first, items = source.items[rest.start], target.items
        end = min(max(first.end, first.start + _MIN_PROBE), first.start + _MAX_PROBE, source.items[rest[-1]].end)
        probe, data = first.outer.buffer.data.read(first.start, end), items[near.start].outer.buffer.data
        if len(probe) < _MIN_PROBE:
            return -1
        if straight < len(near) and data.read(at := items[near[straight]].start, at + len(probe)) == probe:
            return straight
        at, last, tries = items[near.start].start, items[near[-1]].start, 0
        if last - at > len(near) * _MAX_PROBE:  # few and large: their starts are enough
            starts = (each.start for each in items[near.start : near.stop])
            return next((step for step, at in enumerate(starts) if data.read(at, at + len(probe)) == probe), -1)
        while at <= last and tries < _PROBE_TRIES:
            progress.report("Comparing", at, data.size)
            found = data.read(at, min(at + CHUNK_SIZE, last) + len(probe)).find(probe)
            if found < 0:
                at += CHUNK_SIZE
                continue
            step = count_while(lambda step: items[near[step]].start < at + found, len(near))  # noqa: B023
            if items[near[step]].start == at + found:
                return step
            at, tries = items[near[step]].start, tries + 1
        return -1

    def _match(self, old: Sequence[int], new: Sequence[int], gap: Gap) -> Iterator[AlignmentStep]:
        """Line up these elements of a gap."""
        for step in self._match_by_features(old, new):
            was = old[step.old] if step.old < len(old) else gap.old.stop
            yield step._replace(old=was, new=new[step.new] if step.new < len(new) else gap.new.stop)

    def _match_by_features(self, old_positions: Sequence[int], new_positions: Sequence[int]) -> Iterator[AlignmentStep]:
        """A window at a time. The steps count among the given positions."""
        old, new = range(len(old_positions)), range(len(new_positions))
        ours: list[Features] = []
        theirs: list[Features] = []
        while old and new and len(old) + len(new) > 2:
            progress.report("Comparing", old_positions[old.start], len(self._old.items))
            ours += [features(self._old.nodes[old_positions[at]]) for at in old[len(ours) : _WINDOW]]
            theirs += [features(self._new.nodes[new_positions[at]]) for at in new[len(theirs) : _WINDOW]]
            steps = list(_line_up(ours, theirs))
            if max(len(old), len(new)) > _WINDOW:  # the far part may belong with what comes after the window
                steps = steps[: _WINDOW // 2]
            for step in steps:
                yield step._replace(old=old.start + step.old, new=new.start + step.new)
            old_done, new_done = steps[-1].old + steps[-1].in_old, steps[-1].new + steps[-1].in_new
            old, new, ours, theirs = old[old_done:], new[new_done:], ours[old_done:], theirs[new_done:]
        if old and new:
            yield AlignmentStep(old.start, new.start)
        else:
            yield from (AlignmentStep(at, new.start, in_new=False) for at in old)
            yield from (AlignmentStep(old.start, at, in_old=False) for at in new)


def _are_stored_alike(first: Occurrence, second: Occurrence) -> bool:
    names = [each.framing.name if each.framing else each.is_packed_element for each in (first, second)]
    return names[0] == names[1]


def _end_alike(first: Occurrence, second: Occurrence) -> bool:
    return first.end - first.start == second.end - second.start and first.missing == second.missing


def _line_up(old: list[Features], new: list[Features]) -> Iterator[AlignmentStep]:
    """The longest equal runs first; but place by place where that makes no more differences."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    cost = sum(max(i_end - i, j_end - j) for kind, i, i_end, j, j_end in blocks if kind != "equal")
    is_plain = all(len(each) == 1 for each in old)
    if is_plain and len(old) == len(new) and sum(map(frozenset.__ne__, old, new)) <= cost:
        blocks = [("equal", 0, len(old), 0, len(new))]
    for kind, i, i_end, j, j_end in blocks:
        if kind == "equal":
            yield from map(AlignmentStep, range(i, i_end), range(j, j_end))
        else:
            yield from _pair_up(old, range(i, i_end), new, range(j, j_end))


def _pair_score(one: Features, other: Features) -> float:
    """The share of features in common, and a little more, so that any pair beats none."""
    return 0.25 + len(one & other) / max(len(one), len(other), 1)


def _pair_up(old: list[Features], left: range, new: list[Features], right: range) -> Iterator[AlignmentStep]:
    """Among elements that all differ, pair those that are most alike."""
    while left or right:
        ours, theirs = left[:_PAIRING_WINDOW], right[:_PAIRING_WINDOW]
        best = [[0.0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]  # of what follows each position
        for i in reversed(range(len(ours))):
            for j in reversed(range(len(theirs))):
                paired = _pair_score(old[ours[i]], new[theirs[j]]) + best[i + 1][j + 1]
                best[i][j] = max(paired, best[i + 1][j], best[i][j + 1])
        i = j = 0
        is_last = len(ours) == len(left) and len(theirs) == len(right)
        while (i < len(ours) or j < len(theirs)) and (is_last or max(i, j) < _PAIRING_WINDOW // 2):
            in_old, in_new = i < len(ours), j < len(theirs)
            if in_old and in_new and best[i][j] > _pair_score(old[ours[i]], new[theirs[j]]) + best[i + 1][j + 1]:
                in_old = best[i + 1][j] >= best[i][j + 1]
                in_new = not in_old
            yield AlignmentStep(left.start + i, right.start + j, in_old, in_new)
            i, j = i + in_old, j + in_new
        left, right = left[i:], right[j:]
