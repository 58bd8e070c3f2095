"""Making edits again by their paths, on another version of the file.

An edit is made only where its precondition holds. Any other is a conflict: it is listed, and changes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from protoloupe import progress
from protoloupe.editing.commands import Add, Command, Effect, SetMessage, SetText, SetValue, SplicesOnly
from protoloupe.editing.editor import Editor, Target, place_to_add
from protoloupe.editing.history import Change, History, TextStep, Transaction
from protoloupe.editing.precondition import Precondition
from protoloupe.errors import EditError, FileError, PathError, ProtoloupeError
from protoloupe.notation import sample_text
from protoloupe.tree import paths
from protoloupe.tree.field_path import WHOLE_LIST, FieldPath, Index
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.summary import summarise


class Conflict(NamedTuple):
    """An edit that does not fit the file as it is now, and why."""

    change: Change
    reason: str

    def __str__(self) -> str:
        return f"{describe(self.change)}: {printable(self.reason)}"


def describe(change: Change) -> str:
    """With the whole of what was typed, so that it can be typed again."""
    command = change.command
    what = f"{command.verb.lower()} {change.path or 'the document'}"
    if isinstance(command, SetValue | SetMessage):
        return printable(f"{what} = {command.text}")
    if isinstance(command, SetText):
        return printable(f"{what} = {sample_text(command.text)}")
    return printable(f"{what} ({change.new})" if change.new else what)


def reversal(transaction: Transaction) -> Transaction:
    """The edit that takes a saved one back."""
    changes = [Change(SplicesOnly(), each.path, None, old=each.new, new=each.old) for each in transaction.changes]
    steps = [step._replace(forward=step.backward, backward=step.forward) for step in reversed(transaction.steps)]
    text = TextStep(transaction.text.after, transaction.text.before) if transaction.text else None
    data_steps = [step.reversed() for step in reversed(transaction.data_steps)]
    return Transaction(f"Undo {transaction.label}", changes, steps, text=text, data_steps=data_steps)


def unsaved(history: History) -> list[Transaction]:
    """What leads from the saved bytes to the present ones."""
    taken_back, made = history.since_save()
    return [*map(reversal, reversed(taken_back)), *made]


def reapply(editor: Editor, transactions: Sequence[Transaction]) -> list[Conflict]:
    conflicts = []
    for done, transaction in enumerate(transactions):
        with editor.transaction(transaction.label):
            for batch in _batches(transaction.changes):
                fitting: list[tuple[Target, Command]] = []
                for change in batch:
                    progress.report("Reapplying edits", done, len(transactions))
                    try:
                        editor.permit(change.command)
                        target = _target(editor.root, change)
                        if reason := _conflict_reason(editor.node(target, creating=change.command.creates), change):
                            raise EditError(reason)
                        fitting.append((target, change.command))
                    except FileError:
                        raise
                    except ProtoloupeError as error:
                        conflicts.append(Conflict(change, str(error)))
                editor.run_together(fitting)
    return conflicts


def _batches(changes: Sequence[Change]) -> Iterator[Sequence[Change]]:
    starts = [at for at, change in enumerate(changes) if not at or not change.joins_previous]
    return (changes[start:end] for start, end in zip(starts, [*starts[1:], len(changes)], strict=False))


def _target(root: Node, change: Change) -> Target:
    """An element that the edit added goes at the end, however long the list is now."""
    is_new = change.command.creates and change.precondition and not change.precondition.was_present
    path = FieldPath.parse(change.path)
    if is_new and isinstance(path.last, Index) and path.last.position >= 0:
        with suppress(PathError):
            items = paths.resolve(root, path.parent / WHOLE_LIST)
            if isinstance(items, ListNode) and not isinstance(items, MapNode):
                return items.new_element()
    if isinstance(change.command, Add) and isinstance(items := paths.resolve(root, path, creating=True), ListNode):
        return place_to_add(items)
    return change.path


def _is_done(node: Node, command: Command, effect: Effect) -> bool:
    """Whether the file already is as the edit would make it."""
    return effect.is_empty and (node.is_present or not command.creates)


def _conflict_reason(node: Node, change: Change) -> str | None:
    command, expected = change.command, change.precondition
    effect, subject = command.effect(node), command.subject(node)
    is_done = _is_done(node, command, effect)
    now = summarise(node) if node.span else ""
    if isinstance(expected, Precondition):
        is_same = expected.has_same_subject(subject)
        fits = is_done or (is_same and expected.replaces_same_bytes(effect))
        if fits and expected.is_in_place(subject or node):
            return None
        if change.old is None and subject is node and not is_same:  # a journal does not hold the old value
            return f"it has changed, and is now {now or 'absent'}"
    elif expected and ((is_done and command.sets_value) or expected.holds(node, command)):
        return None
    if effect.old is None and change.old not in (None, now):
        return f"it was {change.old or 'absent'}, and is now {now or 'absent'}"
    return "it has changed, or the path now leads into another element"
