"""Splices: the one kind of change that is made to a rope."""

from collections.abc import Sequence
from typing import NamedTuple

from protoloupe import progress
from protoloupe.storage.rope import EMPTY, Rope


class Splice(NamedTuple):
    """Replace a range of bytes. In a list, splices are in order and all count from before the first."""

    start: int
    end: int
    content: Rope = EMPTY

    @property
    def growth(self) -> int:
        return self.content.size - (self.end - self.start)


def apply_splices(data: Rope, splices: Sequence[Splice]) -> Rope:
    result, kept_from = EMPTY, 0
    for done, (start, end, content) in enumerate(splices):
        if done & 0xFF == 0xFF:
            progress.report("Editing", done, len(splices))
        result = result + data.slice(kept_from, start) + content
        kept_from = end
    return result + data.slice(kept_from)


def invert_splices(data: Rope, splices: Sequence[Splice]) -> list[Splice]:
    """The splices that turn the result back into `data`."""
    inverse, shift = [], 0
    for splice in splices:
        start = splice.start + shift
        inverse.append(Splice(start, start + splice.content.size, data.slice(splice.start, splice.end)))
        shift += splice.growth
    return inverse
