"""The one gate for edits, with undo. Files and formats are the business of `Document`.

Every edit is worked out against one snapshot and then committed at once, so one that fails or is interrupted changes
nothing. A target is a path, or a node (of any snapshot: an old one is found again by its path).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple

from protoloupe import progress
from protoloupe.containers.stack import Stack
from protoloupe.display import counted
from protoloupe.editing import commands, operations
from protoloupe.editing.commands import Command, Effect
from protoloupe.editing.history import Change, DataStep, History, SpliceStep, TextStep, Transaction
from protoloupe.editing.patches import to_splices
from protoloupe.editing.precondition import ElementChecksums, precondition
from protoloupe.editing.set_from_text import Syntax
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice, invert_splices
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.tree.summary import summarise

Target = str | Node


class Event(NamedTuple):
    """A notice to an editor's listeners. `reopened` means other layers, or a reload: the history starts afresh."""

    kind: Literal["edited", "undone", "redone", "saved", "reread", "reopened"]
    transaction: Transaction | None = None


def place_to_add(node: Node) -> Node:
    """For a list, an absent last element; for any other node, itself."""
    if isinstance(node, MapNode):
        key = node.unused_key()
        if key is None:
            raise EditError(f"{node.path} has every key that it can hold")
        return node.lookup(key)
    return node.new_element() if isinstance(node, ListNode) else node


class Editor:
    """A snapshot and its history. It alone turns commands into splices, and records each as a `Change`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.history = History()
        self.listeners: list[Callable[[Event], None]] = []  # called on the thread that made the change
        self._open: Transaction | None = None

    @property
    def root(self) -> Node:
        return self.snapshot.root

    @property
    def has_open_steps(self) -> bool:
        """Whether bytes were changed by a transaction that is not yet in the history."""
        return bool(self._open and self._open.steps)

    def node(self, target: Target, *, creating: bool = False) -> Node:
        if isinstance(target, Node) and target.snapshot is self.snapshot:
            return target
        return paths.resolve(self.root, target if isinstance(target, str) else target.path, creating=creating)

    def permit(self, command: Command) -> None:
        """Raises EditError where such an edit is not allowed. A bare editor allows all."""

    def run(self, target: Target, command: Command) -> str:
        """Make one edit. Returns the path of its result."""
        node = self.node(target, creating=command.creates)
        return self._run([(target, node, command)])[0].path or node.path

    def run_together(self, batch: Iterable[tuple[Target, Command]], label: str = "") -> None:
        """Make edits that do not overlap as one step. Every path counts from before the first."""
        self._run(((target, self.node(target, creating=each.creates), each) for target, each in batch), label)

    def set(self, target: Target, text: str) -> str:
        return self.run(target, commands.SetValue(text))

    def set_many(self, values: Iterable[tuple[Node, str]], label: str) -> None:
        self.run_together(((node, commands.SetValue(text)) for node, text in values), label)

    def set_payload(self, target: Target, payload: Rope) -> str:
        return self.run(target, commands.SetPayload(payload))

    def patch_payload(self, target: Target, offset: int, content: Rope) -> None:
        self.run(target, commands.PatchPayload(offset, content))

    def set_message(self, target: Target, text: str, syntax: Syntax) -> None:
        self.run(target, commands.SetMessage(text, syntax))

    def set_text(self, text: Rope) -> None:
        """Replace a text document's own text, comments and all."""
        self._run([("", self.root, commands.SetText(text))], "Edit the text")

    def add(self, target: Target) -> str:
        """A field without presence is not stored while it has its default, so for one of those use `set`."""
        node = self.node(target, creating=True)
        return self.run(place_to_add(node) if isinstance(node, ListNode) else target, commands.Add())

    def insert(self, target: Target, position: int, payload: Rope) -> None:
        node = self.node(target)
        if not isinstance(node, ListNode) or not 0 <= position <= len(node.counted):
            raise EditError(f"{node.path} is not a list with a position {position}")
        self.run(node, commands.Insert(position, payload))

    def delete(self, target: Target) -> None:
        self.run(target, commands.Delete())

    def duplicate(self, target: Target) -> str:
        return self.run(target, commands.Duplicate())

    def move(self, target: Target, by: int) -> str:
        return self.run(target, commands.Move(by))

    def rename_key(self, target: Target, text: str) -> str:
        return self.run(target, commands.RenameKey(text))

    def paste(self, target: Target, clip: Rope) -> str:
        return self.run(self.node(target), commands.Paste(clip))

    def overwrite(self, owner: Target, offset: int, content: Rope) -> None:
        self._run([(owner, self.node(owner), commands.Overwrite(offset, content))], "Type over bytes")

    def repair(self) -> list[str]:
        """Says what went."""
        return list(self._run([("", self.root, commands.Repair())], "Repair")[0].report)

    def replay(self, recorded: Transaction) -> None:
        """Make a transaction again by its splices. The bytes must be the very ones that it was made on."""
        with self.transaction(recorded.label) as transaction:
            for step in recorded.steps:
                self._commit(transaction, step.forward)
            for data_step in recorded.data_steps:
                self._commit_data(transaction, data_step)
            if recorded.text:
                self._commit_text(transaction, self.snapshot.stack.with_text(recorded.text.after))
            transaction.changes += recorded.changes
            transaction.rewrites_layers |= recorded.rewrites_layers

    @contextmanager
    def transaction(self, label: str) -> Iterator[Transaction]:
        """Make the edits inside one undo step. If any fails, none is made."""
        if self._open:
            yield self._open
            return
        before, transaction = self.snapshot, Transaction(label)
        self._open = transaction
        try:
            yield transaction
        except BaseException:
            self.snapshot = before
            raise
        finally:
            self._open = None
        if transaction.steps or transaction.rewrites_layers or transaction.text or transaction.data_steps:
            self.history.add(transaction)
            self._announce(Event("edited", transaction))

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Drop the edits inside at the end. No listener hears of them."""
        before, self._open = (self.snapshot, self._open), Transaction("")
        try:
            yield
        finally:
            self.snapshot, self._open = before

    def undo(self) -> Transaction | None:
        if not self.history.done:
            return None
        last = self.history.done[-1]
        self._splice(
            [step.backward for step in reversed(last.steps)],
            last.text.before if last.text else None,
            [step.reversed() for step in reversed(last.data_steps)],
        )
        self.history.undone.append(transaction := self.history.done.pop())
        self._announce(Event("undone", transaction))
        return transaction

    def redo(self) -> Transaction | None:
        if not self.history.undone:
            return None
        last = self.history.undone[-1]
        self._splice([step.forward for step in last.steps], last.text.after if last.text else None, last.data_steps)
        self.history.done.append(transaction := self.history.undone.pop())
        self._announce(Event("redone", transaction))
        return transaction

    def _run(self, batch: Iterable[tuple[Target, Node, Command]], label: str = "") -> list[Effect]:
        effects: list[Effect] = []
        changes: list[Change] = []
        deleted: list[Node] = []
        known: dict[str, ElementChecksums] = {}
        for target, node, command in batch:
            self.permit(command)
            effects.append(effect := command.effect(node))
            if isinstance(command, commands.Delete):
                deleted.append(node)
            if not effect.is_empty:
                # An element that is yet to be added has a path only once it is there.
                path = target if isinstance(target, str) else node.path
                old = _old_text(node, effect)
                expected = precondition(node, command.subject(node), effect, known)
                changes.append(Change(command, path, expected, bool(changes), old, effect.new))
                what = counted(len(changes), "value") if len(changes) > 1 else printable(node.label) or "message"
        splices = to_splices(
            [*(patch for effect in effects for patch in effect.patches), *operations.emptied_runs(deleted)]
        )
        rewrites_layers = any(effect.rewrites_layers for effect in effects)
        stack = next((effect.stack for effect in effects if effect.stack), None)
        data_steps = [effect.data_step for effect in effects if effect.data_step]
        if splices or rewrites_layers or stack or data_steps:
            with self.transaction(label) as transaction:
                self._commit(transaction, splices)
                self._commit_text(transaction, stack)
                for step in data_steps:
                    self._commit_data(transaction, step)
                transaction.label = transaction.label or f"{command.verb} {what}"
                transaction.changes += changes
                transaction.rewrites_layers |= rewrites_layers
        return effects

    def _commit(self, transaction: Transaction, splices: Sequence[Splice]) -> None:
        if splices:
            step = SpliceStep(splices, invert_splices(self.snapshot.buffer.data, splices))
            self._splice([splices])
            transaction.steps.append(step)

    def _commit_data(self, transaction: Transaction, step: DataStep) -> None:
        before = self.snapshot.decoding.data_files
        self._splice((), data_steps=[step])
        backward = invert_splices(before.open(step.name), step.forward)
        transaction.data_steps.append(DataStep(step.name, step.forward, backward))

    def _commit_text(self, transaction: Transaction, stack: Stack | None) -> None:
        if stack:
            before = transaction.text.before if transaction.text else self.snapshot.stack.text
            assert before is not None and stack.text is not None
            transaction.text = TextStep(before, stack.text)
            self.snapshot = Snapshot(self.snapshot.buffer, stack, self.snapshot.decoding)

    def _splice(
        self, steps: Iterable[Sequence[Splice]], text: Rope | None = None, data_steps: Iterable[DataStep] = ()
    ) -> None:
        buffer, stack, decoding = self.snapshot.buffer, self.snapshot.stack, self.snapshot.decoding
        for step in data_steps:
            decoding = replace(decoding, data_files=decoding.data_files.overwritten(step.name, step.forward))
        if text is not None:
            stack = stack.with_text(text)
        for splices in steps:
            buffer = buffer.spliced(splices)
        self.snapshot = Snapshot(buffer, stack, decoding)

    def _announce(self, event: Event) -> None:
        with progress.watching(None):  # the change is made: it is too late to cancel
            for listener in tuple(self.listeners):
                listener(event)


def _old_text(node: Node, effect: Effect) -> str:
    """What the list of changes shows as the value before an edit."""
    return effect.old or (summarise(node) if node.span else "")
