"""How the present bytes relate to those that were last opened or saved."""

from __future__ import annotations

from typing import Final

from protoloupe.errors import ProtoloupeError
from protoloupe.index.regions import Occurrence
from protoloupe.storage.rewritten import RewrittenSource, traced_pieces
from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import CopiedSource
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.navigation import buffer_owner, node_at
from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import MESSAGE, FieldOverride
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire.scalars import SCALARS

_REACH: Final = 64
_COMPARED_SIZE: Final = 64 << 10


class Baseline:
    """The bytes as last opened or saved. They are one piece, so any piece of another source is an edit."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._sources = {piece.source for piece in snapshot.buffer.data.pieces()}
        self._start = next((piece.start for piece in snapshot.buffer.data.pieces()), 0)

    def edited_ranges(self, data: Rope, start: int, end: int) -> list[tuple[int, int]]:
        """Among the document's own bytes."""
        ranges, at = [], start
        for source, first, last in traced_pieces(data, start, end):
            if source not in self._sources:
                ranges.append((at, at + last - first))
            at += last - first
        return ranges

    def is_edited(self, node: Node) -> bool:
        """Whether the node, or anything in it, is new or changed."""
        span = node.span
        if not span or node.snapshot.buffer.data is self.snapshot.buffer.data:
            return False
        if span.buffer.key:
            return self.is_edited(buffer_owner(node)) and not self._equals_original(node, span.data)
        expected = None
        for source, first, last in traced_pieces(span.buffer.data, span.start, span.end):
            if source not in self._sources or expected not in (None, first):
                may_be_equal = isinstance(source, RewrittenSource) and span.size <= _COMPARED_SIZE
                return not (may_be_equal and self._equals_original(node, span.data))
            expected = last
        return False

    def original(self, node: Node) -> Node | None:
        """The same field as it was saved; None if it is new."""
        own = node.row_occurrence
        try:
            if not own or own.outer.buffer.key:
                return self._by_path(node)
            if _is_rewritten(own):
                return self._by_path(node) if self._has_kept_its_index(node) else None
            if own.is_packed_element or own.framing:
                return self._by_neighbours(node, own)
            return self._by_tag(node, own.start)
        except ProtoloupeError:
            return None

    def _equals_original(self, node: Node, data: Rope) -> bool:
        original = self.original(node)
        return bool(original and original.span and original.span.data.equals(data))

    def _has_kept_its_index(self, node: Node) -> bool:
        """True also for a node that no index names."""
        items = node.parent
        if not isinstance(items, ListNode) or node.entry:
            return True
        saved = self.original(items)
        return isinstance(saved, ListNode) and len(saved.items) == len(items.items)

    def _by_path(self, node: Node) -> Node | None:
        """From the original of what holds it, which may have moved or be new."""
        span = node.span
        above = buffer_owner(node) if span and span.buffer.key else node.parent
        path = node.field_path
        if above and above.parent and path.starts_with(above.field_path):
            if not (start := self.original(above)):
                return None
            path = start.field_path / path.relative_to(above.field_path)
        found = paths.resolve(self.snapshot.root, path)
        return found if found.span else None

    def _by_neighbours(self, node: Node, own: Occurrence) -> Node | None:
        """A record or a packed number has no tag, so it is placed by the nearest elements that kept a saved byte."""
        items = node.parent
        saved = self.original(items) if items else None
        if not isinstance(items, ListNode) or not isinstance(saved, ListNode):
            return self._by_path(node)

        def saved_position(position: int) -> int | None:
            if not 0 <= position < len(items.items):
                return -1 if position < 0 else len(saved.items)
            pieces = traced_pieces(items.items[position].data)
            kept = next((piece for piece in pieces if piece.source in self._sources), None)
            return saved.row_at(kept.start - self._start) if kept else None

        def is_copy(position: int) -> bool:
            return any(isinstance(piece.source, CopiedSource) for piece in traced_pieces(items.items[position].data))

        here = items.row_at(own.start) or 0
        if (position := saved_position(here)) is not None:
            return saved.rows()[position]
        if is_copy(here):
            return None
        before = next((at for at in range(here - 1, here - _REACH, -1) if saved_position(at) is not None), None)
        if before is None:
            return self._by_path(node)
        position = (saved_position(before) or 0) + sum(not is_copy(at) for at in range(before + 1, here + 1))
        taken = map(saved_position, range(here + 1, here + _REACH))
        limit = next((each for each in taken if each is not None), len(saved.items))
        return saved.rows()[position] if position < limit else None

    def _by_tag(self, node: Node, start: int) -> Node | None:
        """An edit leaves the tag where it was, so the tag tells which element this was, whatever moved before it."""
        source, offset, _ = next(traced_pieces(node.snapshot.buffer.data, start, start + 1))
        if source not in self._sources:
            return None
        found = node_at(self.snapshot.root, offset - self._start)
        is_same_kind = type(found) is type(node) and found.type_name == node.type_name
        if is_same_kind or not node.occurrence or not found.occurrence:
            return found
        return paths.reread(found, FieldOverride(node.type_name if node.type_name in SCALARS else MESSAGE))


def _is_rewritten(own: Occurrence) -> bool:
    """Whether a bulk edit wrote anew the bytes that would place it: its tag, or with no tag all of it."""
    end = own.end if own.is_packed_element or own.framing else own.start + 1
    return all(
        isinstance(piece.source, RewrittenSource) for piece in traced_pieces(own.outer.buffer.data, own.start, end)
    )
