"""Notes and links under a field, in the form and in the field's own page.

To add some, write a function from a node to its notes and list it in `NOTE_SOURCES`. It runs on any thread, for
each row in sight, so it reads only the node's snapshot and keeps any index that it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from PySide6.QtWidgets import QWidget

from protoloupe.analysis.models import onnx_operators
from protoloupe.tree.nodes import FieldStatus, Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.labels import LinkButton, WrappingLabel
from protoloupe.ui.widgets import layouts


class Note(NamedTuple):
    """A short line about a field. With a path it is a link to that node."""

    text: str
    path: str | None = None


def _schema_notes(node: Node) -> Iterator[Note]:
    if node.status is FieldStatus.UNKNOWN:
        yield Note("Unknown to the schema, and kept as it is.")


def _operator_notes(node: Node) -> Iterator[Note]:
    if text := onnx_operators.documentation(node):
        yield Note(text)


NOTE_SOURCES: Final[list[Callable[[Node], Iterable[Note]]]] = [_schema_notes, _operator_notes]


def notes_for(node: Node) -> list[Note]:
    return [note for source in NOTE_SOURCES for note in source(node)]


class NoteList(QWidget):
    """A field's notes, one below the other."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.lines: list[LinkButton | WrappingLabel] = []
        self._session = session
        self._notes: Sequence[Note] = ()
        self._rows = layouts.column(on=self, spacing=0)

    def present(self, notes: Sequence[Note]) -> None:
        self.setVisible(bool(notes))
        if notes == self._notes:
            return
        for line in self.lines:
            line.hide()
            line.deleteLater()
        self._notes, self.lines = notes, [self._add_line(note) for note in notes]

    def _add_line(self, note: Note) -> LinkButton | WrappingLabel:
        line = WrappingLabel("dim") if note.path is None else LinkButton()
        self._rows.addWidget(line)
        line.set_text(printable(note.text))
        if isinstance(line, LinkButton):
            line.clicked.connect(lambda: self._session.select(note.path or ""))
        return line
