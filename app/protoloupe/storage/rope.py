"""The piece table: an immutable, balanced tree of pieces of sources.

Slicing, joining and replacing take logarithmic time and copy no bytes. A rope never changes, so a background job
can keep reading one while the document moves on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.storage.sources import CopiedSource, MemorySource, Source, spool, underlying

CHUNK_SIZE: Final = 1 << 20
_FLAT_SIZE: Final = 2048  # a branch this small keeps its bytes once read: dense edits leave pieces of a byte or two


class Piece(NamedTuple):
    """A range of one source's bytes."""

    source: Source
    start: int
    end: int


class Rope:
    """An immutable sequence of bytes, kept as a balanced tree of pieces.

    A leaf holds one piece; a branch holds two ropes whose heights differ by at most one.
    """

    __slots__ = ("_flat", "_height", "_left", "_piece", "_right", "size")
    _left: Rope
    _right: Rope
    _piece: Piece
    _flat: bytes | None

    def __init__(self, content: bytes | Source | Piece = b"") -> None:
        if isinstance(content, bytes):
            content = MemorySource(content)
        self._piece = content if isinstance(content, Piece) else Piece(content, 0, content.size)
        self._height = 0
        self.size = self._piece.end - self._piece.start

    @staticmethod
    def from_chunks(chunks: Iterable[bytes]) -> Rope:
        """Large content goes to a temporary file."""
        return Rope(spool(chunks))

    def __len__(self) -> int:
        return self.size

    def __add__(self, other: Rope) -> Rope:
        if not self.size or not other.size:
            return self if self.size else other
        if self._height > other._height + 1:
            return _balanced(self._left, self._right + other)
        if other._height > self._height + 1:
            return _balanced(self + other._left, other._right)
        return _branch(self, other)

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        """Like a slice of bytes, the range is clipped at the end."""
        if end is None or end > self.size:
            end = self.size
        if start >= end:
            return b""
        if not self._height:
            source, offset, _ = self._piece
            return source.read(offset + start, offset + end)
        parts: list[bytes] = []
        self._gather(start, end, parts)
        return b"".join(parts)

    def _gather(self, start: int, end: int, parts: list[bytes]) -> None:
        if not self._height:
            source, offset, _ = self._piece
            parts.append(source.read(offset + start, offset + end))
        elif self.size <= _FLAT_SIZE:
            if self._flat is None:
                self._flat = self._left.read() + self._right.read()
            parts.append(self._flat[start:end])
        else:
            middle = self._left.size
            if start < middle:
                self._left._gather(start, end if end < middle else middle, parts)
            if end > middle:
                self._right._gather(start - middle if start > middle else 0, end - middle, parts)

    def chunks(self, activity: str = "Reading", size: int = CHUNK_SIZE) -> Iterator[bytes]:
        """All the bytes, a chunk at a time, reporting progress."""
        for start in range(0, self.size, size):
            progress.report(activity, start, self.size)
            yield self.read(start, start + size)

    def pieces(self, start: int = 0, end: int | None = None) -> Iterator[Piece]:
        end = self.size if end is None else end
        pending = [(self, 0)]
        while pending:
            rope, offset = pending.pop()
            if max(start, offset) >= min(end, offset + rope.size):
                continue
            if rope._height:
                pending += [(rope._right, offset + rope._left.size), (rope._left, offset)]
            else:
                source, first, last = rope._piece
                yield Piece(source, first + max(start - offset, 0), min(last, first + end - offset))

    def slice(self, start: int, end: int | None = None) -> Rope:
        if end is None or end > self.size:
            end = self.size
        if start >= end:
            return EMPTY
        if end - start == self.size:
            return self
        if not self._height:
            source, offset, _ = self._piece
            return Rope(Piece(source, offset + start, offset + end))
        middle = self._left.size
        return self._left.slice(start, end) + self._right.slice(max(start - middle, 0), end - middle)

    def replace(self, start: int, end: int, content: Rope) -> Rope:
        return self.slice(0, start) + content + self.slice(end)

    def equals(self, other: Rope) -> bool:
        if self is other or self.size != other.size:
            return self is other
        return all(a == b for a, b in zip(self.chunks("Comparing"), other.chunks("Comparing"), strict=True))

    def copied(self) -> Rope:
        """The same bytes, in pieces that count as new. Nothing is read."""
        return sum((Rope(Piece(CopiedSource(source), start, end)) for source, start, end in self.pieces()), EMPTY)

    def detached(self, must_leave: Callable[[Source], bool]) -> Rope:
        """The same bytes, copied if any lie in a source that is going away."""
        if any(must_leave(underlying(piece.source)) for piece in self.pieces()):
            return Rope.from_chunks(self.chunks("Keeping the undo history"))
        return self


EMPTY: Final = Rope()


def _branch(left: Rope, right: Rope) -> Rope:
    rope = Rope.__new__(Rope)
    rope._left, rope._right, rope._flat = left, right, None
    rope._height = max(left._height, right._height) + 1
    rope.size = left.size + right.size
    return rope


def _balanced(left: Rope, right: Rope) -> Rope:
    """Join two ropes whose heights differ by at most two, with an AVL rotation where needed."""
    if left._height > right._height + 1:
        outer, inner = left._left, left._right
        if outer._height >= inner._height:
            return _branch(outer, _branch(inner, right))
        return _branch(_branch(outer, inner._left), _branch(inner._right, right))
    if right._height > left._height + 1:
        inner, outer = right._left, right._right
        if outer._height >= inner._height:
            return _branch(_branch(left, inner), outer)
        return _branch(_branch(left, inner._left), _branch(inner._right, outer))
    return _branch(left, right)
