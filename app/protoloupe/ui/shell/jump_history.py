"""Back and Forward: the places from which the user jumped, by Go to, Find, a link or a change of view."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple

from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import View

_MAX_PLACES: Final = 100


class Visit(NamedTuple):
    """A view, and the path that is selected in it."""

    view: View
    path: str


class JumpHistory:
    """The visits before and after the present one. A step to a neighbouring row only changes the present one."""

    def __init__(self, session: Session, start: Visit, show: Callable[[View, Node], object]) -> None:
        self._session, self._here, self._show = session, start, show
        self._is_travelling = False
        self._expects_jump = False
        self.behind: list[Visit] = []
        self.ahead: list[Visit] = []

    def expect_jump(self) -> None:
        """The next arrival is by a link, wherever the focus is."""
        self._expects_jump = True

    def arrive(self, visit: Visit, is_jump: bool) -> None:
        is_jump, self._expects_jump = is_jump or self._expects_jump, False
        if is_jump and visit != self._here and not self._is_travelling:
            self.behind = [*self.behind[1 - _MAX_PLACES :], self._here]
            self.ahead = []
        self._here = visit

    def travel(self, is_back: bool) -> None:
        """Go to the nearest visit whose field is still there."""
        source, target = (self.behind, self.ahead) if is_back else (self.ahead, self.behind)
        root, here, visits = self._session.snapshot.root, self._here, source[:]

        def find() -> tuple[int, Node | None]:
            for at in reversed(range(len(visits))):
                if visits[at] != here:
                    with suppress(PathError):
                        return at, paths.resolve(root, visits[at].path)
            return 0, None

        def go(found: tuple[int, Node | None]) -> None:
            at, node = found
            del source[at:]
            if node:
                target.append(here)
                self._is_travelling = True
                try:
                    self._show(visits[at].view, node)
                finally:
                    self._is_travelling = False

        self._session.read("selection", "Going there", find, go)
