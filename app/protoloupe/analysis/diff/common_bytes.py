"""Common prefixes and suffixes of byte ranges. Pieces that two versions of a document share are not read."""

from __future__ import annotations

from typing import Final

from protoloupe import progress
from protoloupe.index.regions import Region
from protoloupe.storage.rope import Rope

_FIRST_STEP: Final = 1 << 10
_LAST_STEP: Final = 1 << 18
_REMEMBERED: Final = 64


class CommonRuns:
    """A comparer of byte ranges that caches long equal runs, since each level of the tree asks about them again."""

    def __init__(self) -> None:
        self._runs: dict[tuple[Rope, Rope, int], range] = {}  # by the shift from old to new, in the old offsets

    def equal(self, old: Region, new: Region) -> bool:
        return old.size == new.size == self.ahead(old.buffer.data, old.start, new.buffer.data, new.start, old.size)

    def ahead(self, old: Rope, old_at: int, new: Rope, new_at: int, limit: int) -> int:
        return self._measure(old, old_at, new, new_at, limit, backwards=False)

    def behind(self, old: Rope, old_at: int, new: Rope, new_at: int, limit: int) -> int:
        return self._measure(old, old_at, new, new_at, limit, backwards=True)

    def _measure(self, old: Rope, old_at: int, new: Rope, new_at: int, limit: int, backwards: bool) -> int:
        shift, done, step = new_at - old_at, 0, _FIRST_STEP
        known = self._runs.get((old, new, shift), range(0))
        while done < limit:
            here = old_at - done - 1 if backwards else old_at + done
            if here in known:
                done += here + 1 - known.start if backwards else known.stop - here
                continue
            size = min(step, limit - done)
            start = here + 1 - size if backwards else here
            if step == _LAST_STEP:
                progress.report("Comparing", start, old.size)
            agreed = _agreed(old, new, start, shift, size, backwards)
            done, step = done + agreed, min(4 * step, _LAST_STEP)
            if agreed < size:
                break
        done = min(done, limit)
        if done > max(_LAST_STEP, len(known)) or (done > _LAST_STEP and old_at > known.stop):
            if len(self._runs) >= _REMEMBERED:
                self._runs.clear()
            self._runs[old, new, shift] = range(old_at - done, old_at) if backwards else range(old_at, old_at + done)
        return done


def _agreed(old: Rope, new: Rope, start: int, shift: int, size: int, backwards: bool) -> int:
    end = start + size
    if size == _LAST_STEP and list(old.pieces(start, end)) == list(new.pieces(start + shift, end + shift)):
        return size
    first, second = old.read(start, end), new.read(start + shift, end + shift)
    if first == second:
        return size
    agreed = 0
    while len(first) > 1:
        half = len(first) // 2
        near, far = (slice(-half, None), slice(-half)) if backwards else (slice(half), slice(half, None))
        if first[near] == second[near]:
            agreed, near = agreed + half, far
        first, second = first[near], second[near]
    return agreed
