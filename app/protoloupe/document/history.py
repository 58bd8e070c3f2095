"""Splices, and the undo history that is made of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from protoloupe import progress
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.storage.sources import Source

if TYPE_CHECKING:
    from protoloupe.document.commands import Command
    from protoloupe.document.rescue.version_1 import WordedPrecondition
    from protoloupe.document.rescue.witness import Precondition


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


class Change(NamedTuple):
    """The record of one command that was made at a path."""

    command: Command
    path: str
    precondition: Precondition | WordedPrecondition | None  # with none, it cannot be made again by its path
    joins_previous: bool = False  # it was made on the same snapshot as the change before it
    old: str | None = None  # short, for the list of changes; empty for an absent field, and None where not known
    new: str | None = None


class Step(NamedTuple):
    """The splices from one snapshot to the next, and back."""

    forward: Sequence[Splice]
    backward: Sequence[Splice]


@dataclass
class Transaction:
    """What one Undo takes back."""

    label: str
    changes: list[Change] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    rewrites_layers: bool = False  # a damaged container is to be written anew, even with no edit beneath it


class History:
    """The transactions that Undo and Redo work through, and which of them are saved."""

    def __init__(self) -> None:
        self.done: list[Transaction] = []
        self.undone: list[Transaction] = []  # the next to redo is last
        self._saved: list[Transaction] = []

    def add(self, transaction: Transaction) -> None:
        self.done.append(transaction)
        self.undone.clear()

    def mark_saved(self) -> None:
        self._saved = self.done[:]

    @property
    def is_at_save(self) -> bool:
        return len(self.done) == len(self._saved) and (not self.done or self.done[-1] is self._saved[-1])

    def since_save(self) -> tuple[list[Transaction], list[Transaction]]:
        """The saved transactions that were taken back, and the ones that are not saved."""
        common = min(len(self.done), len(self._saved))
        while common and self.done[common - 1] is not self._saved[common - 1]:
            common -= 1
        return self._saved[common:], self.done[common:]

    def detach(self, must_leave: Callable[[Source], bool]) -> None:
        """Copy the bytes that undo and redo need out of a file that is about to be replaced."""

        def detached(splices: Sequence[Splice]) -> list[Splice]:
            return [splice._replace(content=splice.content.detached(must_leave)) for splice in splices]

        for transaction in (*self.done, *self.undone):
            transaction.steps = [Step(detached(forward), detached(backward)) for forward, backward in transaction.steps]
