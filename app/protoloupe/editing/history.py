"""The undo history: transactions of splices, each with the changes that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import Source
from protoloupe.storage.splices import Splice

if TYPE_CHECKING:
    from protoloupe.editing.commands import Command
    from protoloupe.editing.journal_v1 import WordedPrecondition
    from protoloupe.editing.precondition import Precondition


class Change(NamedTuple):
    """The record of one command that was made at a path."""

    command: Command
    path: str
    precondition: Precondition | WordedPrecondition | None  # with none, it cannot be made again by its path
    joins_previous: bool = False  # it was made on the same snapshot as the change before it
    old: str | None = None  # short, for the list of changes; empty for an absent field, and None where not known
    new: str | None = None


class SpliceStep(NamedTuple):
    """The splices from one snapshot to the next, and back."""

    forward: Sequence[Splice]
    backward: Sequence[Splice]


class DataStep(NamedTuple):
    """The splices that overwrite ranges of a data file, and those that take them back."""

    name: str
    forward: Sequence[Splice]
    backward: Sequence[Splice]
    checksum: int | None = None  # from a journal, which holds no way back: of the bytes that it overwrites

    def reversed(self) -> DataStep:
        return DataStep(self.name, self.backward, self.forward)


class TextStep(NamedTuple):
    """The text that a text document's edits are saved into, before and after another was typed."""

    before: Rope
    after: Rope


@dataclass
class Transaction:
    """One undo step: a group of changes, with their splices."""

    label: str
    changes: list[Change] = field(default_factory=list)
    steps: list[SpliceStep] = field(default_factory=list)
    rewrites_layers: bool = False  # a damaged container is to be written anew, even with no edit beneath it
    text: TextStep | None = None
    data_steps: list[DataStep] = field(default_factory=list)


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
            transaction.steps = [
                SpliceStep(detached(forward), detached(backward)) for forward, backward in transaction.steps
            ]
            transaction.data_steps = [
                DataStep(step.name, detached(step.forward), detached(step.backward)) for step in transaction.data_steps
            ]
            if transaction.text:
                transaction.text = TextStep(*(text.detached(must_leave) for text in transaction.text))
