"""The links that the tree and the form show beside values. Neither waits for them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Final, NamedTuple

from PySide6.QtCore import QObject, Signal

from protoloupe import progress
from protoloupe.errors import ProtoloupeError
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session

_MAX_KEPT: Final = 2000
_MAX_SHOWN: Final = 4
_MAX_COUNTED: Final = 30
_INLINE_BUDGET: Final = 0.004


class ShownLink(NamedTuple):
    """A link's text, and the path that it leads to. A dangling one has none."""

    text: str
    path: str | None


class ShownLinks(NamedTuple):
    """A value's first links, and how many follow them."""

    first: Sequence[ShownLink] = ()
    others: int = 0

    def more_than(self, shown: int) -> str:
        """In words: the number of those that do not show, if any."""
        count = len(self.first) + self.others
        return "" if count <= shown else "many more" if count > _MAX_COUNTED else f"{count - shown} more"


class LinkCache(QObject):
    """A session's links by path, which a job looks up. After an edit the old ones show until the new ones are there."""

    arrived = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._known: dict[str, ShownLinks] = {}
        self._stale: dict[str, ShownLinks] = {}
        self._wanted: dict[str, Node] = {}
        self._snapshot = session.snapshot

    @staticmethod
    def of(session: Session) -> LinkCache:
        return session.findChild(LinkCache) or LinkCache(session)

    def get(self, node: Node, may_read: bool = False) -> ShownLinks:
        """Ask again once more have `arrived`. With `may_read`, a look-up that is quick is made at once."""
        if self._snapshot is not self._session.snapshot:
            self._forget()
        if node.snapshot is self._snapshot and node.path not in self._known:
            if may_read and self._known:  # the first look-up in a snapshot is the slow one
                with suppress(progress.Interrupted), progress.budget(_INLINE_BUDGET):
                    self._known[node.path] = _look_up(node)
                    return self._known[node.path]
            if not self._wanted:
                self._session.jobs.post(self._start)
            self._wanted[node.path] = node
        return self._known.get(node.path) or self._stale.get(node.path, ShownLinks())

    def _forget(self) -> None:
        self._stale, self._known, self._wanted = self._known or self._stale, {}, {}
        self._snapshot = self._session.snapshot
        self._session.reads.drop(self)

    def _start(self) -> None:
        nodes = list(self._wanted.values())

        def work() -> dict[str, ShownLinks]:
            return {node.path: _look_up(node) for node in nodes}

        def keep(found: dict[str, ShownLinks]) -> None:
            self._known = (self._known if len(self._known) < _MAX_KEPT else {}) | found
            self._wanted = {}  # those that are still in sight are asked for again
            self.arrived.emit()

        def give_up() -> None:
            keep({node.path: ShownLinks() for node in nodes})

        if nodes:
            self._session.read(self, "Looking up links", work, keep, on_cancel=give_up, inline=False)


def _look_up(node: Node) -> ShownLinks:
    from protoloupe.analysis.links import first_links  # in the job, since it takes time

    try:
        found = first_links(node, _MAX_COUNTED + 1)
    except ProtoloupeError:
        return ShownLinks()
    first = [ShownLink(link.text, link.target.path if link.target else None) for link in found[:_MAX_SHOWN]]
    return ShownLinks(first, len(found) - len(first))
