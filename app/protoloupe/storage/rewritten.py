"""The bytes that a bulk edit wrote, with a record of which of them it only copied, and from where."""

from __future__ import annotations

import struct
import weakref
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Final

from protoloupe.storage.rope import Piece, Rope
from protoloupe.storage.sources import Source

KEPT_RUN: Final = struct.Struct("=3q")  # where it starts in the result and in the earlier bytes, and its size


class RewrittenSource:
    """The result of a bulk edit of `earlier`. `kept` has a `KEPT_RUN` for each copied range, in order."""

    def __init__(self, source: Source, earlier: Rope, kept: Source) -> None:
        self._source, self._kept = source, kept
        self.size = source.size
        pieces = list(earlier.pieces())
        self._starts = list(accumulate((piece.end - piece.start for piece in pieces), initial=0))
        # Weak, so that the history does not keep a file open once a save has replaced it.
        self._earlier = [(weakref.ref(piece.source), piece.start) for piece in pieces]

    def read(self, start: int, end: int) -> bytes:
        return self._source.read(start, end)

    def origins(self, start: int, end: int) -> Iterator[tuple[Piece, bool]]:
        """A range as pieces, each with whether it was copied. What was not stays a piece of this source."""
        rows = range(self._kept.size // KEPT_RUN.size)
        for row in rows[max(bisect_right(rows, start, key=lambda row: self._run(row)[0]) - 1, 0) :]:
            here, there, size = self._run(row)
            if here >= end:
                break
            if start < here:
                yield Piece(self, start, here), False
                start = here
            while start < min(here + size, end):
                offset = there + start - here
                at = bisect_right(self._starts, offset) - 1
                count = min(here + size - start, end - start, self._starts[at + 1] - offset)
                source, first = self._earlier[at][0](), self._earlier[at][1] + offset - self._starts[at]
                yield (
                    (Piece(source, first, first + count), True)
                    if source
                    else (Piece(self, start, start + count), False)
                )
                start += count
        if start < end:
            yield Piece(self, start, end), False

    def _run(self, row: int) -> tuple[int, ...]:
        return KEPT_RUN.unpack(self._kept.read(row * KEPT_RUN.size, (row + 1) * KEPT_RUN.size))


def traced_pieces(data: Rope, start: int = 0, end: int | None = None) -> Iterator[Piece]:
    """As `Rope.pieces`, but bytes that bulk edits only copied are given as those that they were copied from."""
    pending: list[Iterator[tuple[Piece, bool]]] = [((piece, True) for piece in data.pieces(start, end))]
    while pending:
        piece, may_be_copy = next(pending[-1], (None, False))
        if piece is None:
            pending.pop()
        elif may_be_copy and isinstance(piece.source, RewrittenSource):
            pending.append(piece.source.origins(piece.start, piece.end))
        else:
            yield piece
