"""Notes and links under a field, in the form and in the field's own page.

To add some, write a function from a node to its notes and list it in `NOTE_SOURCES`. It runs on any thread, for
each row in sight, so it reads only the node's snapshot and keeps any index that it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from protoloupe.analysis.models import onnx_operators
from protoloupe.tree.nodes import FieldStatus, Node, ScalarNode
from protoloupe.tree.references import may_link
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.labels import LinkButton, WrappingLabel
from protoloupe.ui.features.text import source_comments
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import plain_tip

if TYPE_CHECKING:
    from protoloupe.ui.core.link_cache import LinkCache


class Note(NamedTuple):
    """A short line about a field. With a path it is a link to that node."""

    text: str
    path: str | None = None
    links_of: Node | None = None  # in place of a text: this value's links, once they are looked up


def _schema_notes(node: Node) -> Iterator[Note]:
    if node.status is FieldStatus.UNKNOWN:
        yield Note("Unknown to the schema, and kept as it is.")


def _operator_notes(node: Node) -> Iterator[Note]:
    if text := onnx_operators.documentation(node):
        yield Note(text)


def _link_notes(node: Node) -> Iterator[Note]:
    """A list of numbers is one row of the form, while each text of a list has its own."""
    is_one_row = isinstance(node, ScalarNode) or (node.field and node.field.is_packable)
    if is_one_row and may_link(node):
        yield Note("", links_of=node)


def _comment_notes(node: Node) -> list[Note]:
    return [Note(f"# {comment}") for comment in source_comments(node)]


NOTE_SOURCES: Final[list[Callable[[Node], Iterable[Note]]]] = [
    _comment_notes,
    _schema_notes,
    _link_notes,
    _operator_notes,
]


def notes_for(node: Node) -> list[Note]:
    return [note for source in NOTE_SOURCES for note in source(node)]


class NoteList(QWidget):
    """A field's notes, one below the other."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.lines: list[LinkButton | WrappingLabel] = []
        self._session = session
        self._given: Sequence[Note] = ()
        self._notes: list[Note] = []  # with their links
        self._rows = layouts.column(on=self, spacing=0)

    def present(self, notes: Sequence[Note]) -> None:
        self.setVisible(bool(notes))
        self._given = notes
        self._fill()

    @cached_property
    def _links(self) -> LinkCache:
        from protoloupe.ui.core.link_cache import LinkCache  # on first use: most files have no links

        cache = LinkCache.of(self._session)
        cache.arrived.connect(self._fill)
        return cache

    def _with_links(self, note: Note) -> list[Note]:
        if not note.links_of:
            return [note]
        links = self._links.get(note.links_of, may_read=True)
        more = links.more_than(len(links.first))
        return [Note(*link) for link in links.first] + ([Note(f"and {more}")] if more else [])

    def _fill(self) -> None:
        notes = [line for note in self._given for line in self._with_links(note)]
        if notes == self._notes:
            return
        for line in self.lines:
            line.hide()
            line.deleteLater()
        self._notes, self.lines = notes, [self._add_line(note) for note in notes]

    def _add_line(self, note: Note) -> LinkButton | WrappingLabel:
        line = WrappingLabel("dim") if note.path is None else LinkButton(Qt.TextElideMode.ElideMiddle)
        self._rows.addWidget(line)
        line.set_text(printable(note.text))
        if isinstance(line, LinkButton):
            line.setToolTip(plain_tip(f"{line.text()}\n{note.path}"))
            line.clicked.connect(lambda: self._session.jump_to(note.path or ""))
        return line
