"""From patches anywhere in the tree to splices on the document's own bytes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from protoloupe import progress
from protoloupe.index.regions import Occurrence, Region
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.storage.splices import Splice


class Patch(NamedTuple):
    """A replacement of bytes in one region, before the lengths and layers around it are brought up to date."""

    region: Region
    start: int
    end: int
    content: Rope = EMPTY
    mends: bool = False  # make the cut-off fields around it declare what they really hold, and a damaged layer sound


@dataclass
class _Pending:
    region: Region
    from_within: list[Splice] = field(default_factory=list)
    own: list[Splice] = field(default_factory=list)
    mends: bool = False

    def in_order(self) -> list[Splice]:
        """Where two insertions meet, the inner comes first. What lies in a range that is replaced anyway goes."""
        ordered: list[Splice] = []
        for splice in sorted([*self.from_within, *self.own], key=lambda s: (s.start, s.end > s.start, -s.end)):
            if not ordered or splice.start >= ordered[-1].end:
                ordered.append(splice)
        return ordered


def to_splices(patches: Iterable[Patch], within: Region | None = None) -> list[Splice]:
    """Work outwards from the deepest region, adding the lengths, checksums and layers that enclose each patch.

    That goes on up to the document's own bytes, or else up to the region that all the patches lie `within`.
    """
    levels: defaultdict[int, dict[object, _Pending]] = defaultdict(dict)

    def pending(region: Region) -> _Pending:
        return levels[region.depth].setdefault((region.buffer.key, region.start), _Pending(region))

    for patch in patches:
        entry = pending(patch.region)
        entry.own.append(Splice(patch.start, patch.end, patch.content))
        entry.mends |= patch.mends
    for depth in range(max(levels, default=0), -1, -1):
        for done, entry in enumerate(levels[depth].values()):
            if done & 0xFF == 0xFF:
                progress.report("Editing", done, len(levels[depth]))
            enclosure = entry.region.enclosure
            if enclosure is None or (within and depth == within.depth):
                return [splice for splice in entry.in_order() if splice.content.size or splice.end > splice.start]
            is_cut_off = isinstance(enclosure, Occurrence) and enclosure.missing > 0
            outer = pending(enclosure.outer)
            outer.from_within += enclosure.enclose(entry.in_order(), entry.mends)
            outer.mends |= entry.mends and is_cut_off
    return []
