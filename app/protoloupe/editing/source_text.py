"""The own text of a text format or JSON document: as it stands with the edits, and replaced by a typed one."""

from __future__ import annotations

from typing import Final
from weakref import WeakKeyDictionary

from protoloupe.containers.stack import Stack
from protoloupe.editing.patches import Patch
from protoloupe.errors import EditError
from protoloupe.notation.notes import TextError, TextNote
from protoloupe.storage.rope import Rope
from protoloupe.tree.snapshot import Snapshot

_TEXTS: Final[WeakKeyDictionary[Snapshot, Rope]] = WeakKeyDictionary()


def has_source_text(snapshot: Snapshot) -> bool:
    return snapshot.stack.text is not None and not snapshot.stack.framing


def source_text(snapshot: Snapshot) -> Rope:
    """What a save would write inside any outer layers. Raises FormatError for an edit that the text cannot hold."""
    if not has_source_text(snapshot):
        raise EditError("the document is not text format or JSON")
    if snapshot not in _TEXTS:
        _TEXTS[snapshot] = snapshot.stack.opened[-1].repack(snapshot.buffer.data)
    return _TEXTS[snapshot]


def checked_stack(snapshot: Snapshot, text: Rope) -> Stack:
    """The layers with this text in them. Raises FormatError for what is wrong in it and was not before.

    So a misspelt name is an error, while one that the file came with may stay.
    """
    stack = snapshot.stack.with_text(text)
    known = {note.what for each in (snapshot.stack, stack.as_opened or stack) for note in _notes(each)}
    if note := next((each for each in _notes(stack) if each.what not in known), None):
        raise TextError(note.located, note.line)
    return stack


def patches_towards(snapshot: Snapshot, stack: Stack) -> list[Patch]:
    """Make the wire bytes exactly those that the stack's text spells, so that a save writes that text as it is."""
    from protoloupe.notation.patch.byte_diff import differences  # not at every start

    region, new = snapshot.root.content, stack.data.read()
    assert region
    return [
        Patch(region, start, end, Rope(new[new_start:new_end]))
        for start, end, new_start, new_end in differences(region.read(), new)
    ]


def _notes(stack: Stack) -> list[TextNote]:
    return [problem for problem in stack.problems if isinstance(problem, TextNote)]
