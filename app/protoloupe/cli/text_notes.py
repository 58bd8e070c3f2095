"""Warnings about text format and JSON: what the type lacks, what is given twice, and headers that name nothing."""

from itertools import islice
from typing import Final

from protoloupe.cli import terminal
from protoloupe.document.document import Document
from protoloupe.notation.notes import TextNote

_MAX_WARNINGS: Final = 5


def warn_of_notes(document: Document, *, reports_unknown: bool = False) -> None:
    """Warn of the text's notes, and of those of each record as it is read. Only the first call for a document counts.

    A command that `reports_unknown` names what the schema lacks by itself.
    """
    snapshot = document.snapshot
    if snapshot.on_text_note:
        return
    told: set[str] = set()

    def warn(note: TextNote, path: str) -> None:
        if note.what in told or len(told) > _MAX_WARNINGS or (reports_unknown and note.kind.is_left_out):
            return
        told.add(note.what)
        if len(told) > _MAX_WARNINGS:
            terminal.warn(f"{document.name} has more such notes, which `protoloupe check` lists")
            return
        message = f"{path}: {note.what}" if path else note.located
        outcome = "; it stays in the text, but is not read" if note.kind.is_left_out else ""
        terminal.warn(f"{document.name}: {message}{outcome}")

    snapshot.on_text_note = warn
    if snapshot.stack.doubt:
        terminal.warn(f"{document.name}: {snapshot.stack.doubt}; --container chooses")
    if document.options.layers is None and any(layer.choice_notes for layer in snapshot.stack.opened):
        _list_other_messages(document)
    for problem in (*document.detection.header_notes, *snapshot.stack.problems):
        if isinstance(problem, TextNote):
            warn(problem, "")


def _list_other_messages(document: Document) -> None:
    from protoloupe.document.parts import messages_in_text

    shown, *others = islice(messages_in_text(document), _MAX_WARNINGS + 2)
    terminal.warn(f"{document.name} holds several messages, and this reads {shown.detail}")
    for other in others[:_MAX_WARNINGS]:
        terminal.warn(f"--container {','.join(other.layers + other.inner)} reads {other.detail}")
    if others[_MAX_WARNINGS:]:
        terminal.warn("`protoloupe identify --parts` lists the rest")
