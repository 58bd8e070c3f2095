"""Lays out the field editor, and fills it from the facts of the selected node."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLayout, QScrollArea, QVBoxLayout, QWidget

from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.actions import LOAD_BYTES, SAVE_BYTES
from protoloupe.ui.features.inspector.choices import Choices
from protoloupe.ui.features.inspector.entry import Entry
from protoloupe.ui.features.inspector.facts import Editable, EditorKind, Facts, facts_of
from protoloupe.ui.features.inspector.labels import Line, Link, Paragraph, heading
from protoloupe.ui.features.inspector.preview import ImagePreview
from protoloupe.ui.features.inspector.readings import given_reading
from protoloupe.ui.features.inspector.wire import WireBreakdown
from protoloupe.ui.features.schemas.actions import SHOW_DEFINITION, definition_of
from protoloupe.ui.widgets.controls import button, plain_label, sentence


class Inspector(QScrollArea):
    action_requested = Signal(str)  # the id of one of the window's actions

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self.facts: Facts | None = None
        self.title, self.signature = Line(is_bold=True), Line("dim")
        self.key, self.value, self.name = Entry(session), Entry(session), Entry(session)
        self.cause, self.note = Paragraph("damage"), Paragraph("edited")
        self.state, self.comment, self.was = Paragraph("dim"), Paragraph(), Line("edited")
        self.revert = button("Revert", self._revert)
        self.add = button("Add", self._add)
        self.remove = button("Remove", self._remove)
        self.load = button("Load…", partial(self.action_requested.emit, LOAD_BYTES))
        self.save = button("Save…", partial(self.action_requested.emit, SAVE_BYTES))
        self.load.setToolTip("Replace the value with the contents of a file")
        self.save.setToolTip("Write the value to a file")
        self.image = ImagePreview(session)
        self.choices = Choices(session, partial(self.action_requested.emit, "schema.reading"))
        self.wire = WireBreakdown()
        self.declared = Link()
        self.declared.clicked.connect(lambda: self.action_requested.emit(SHOW_DEFINITION))
        self._value_caption = _caption("Value")
        self._key_row = _row(_caption("Key"), self.key, stretched=self.key)
        self._value_row = _row(self._value_caption, self.value, stretched=self.value)
        self._name_row = _row(_caption("Name"), self.name, stretched=self.name)
        self._was_row = _row(self.was, self.revert, stretched=self.was)
        self._buttons = _row(self.add, self.remove, self.load, self.save)
        self._wire_heading = heading("On the wire")
        self._lay_out()
        for entry in (self.key, self.value, self.name):
            entry.editor_made.connect(self._order_tabs)
        session.selected.connect(self._refresh)
        self._refresh()

    def _lay_out(self) -> None:
        self.signature.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.comment.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._rows = QVBoxLayout()
        self._rows.setContentsMargins(12, 8, 12, 12)
        self._rows.setSpacing(8)
        for widget in (
            _row(self.title, self.signature, stretched=self.signature),
            *(self._key_row, self._value_row, self.cause, self.state, self.note, self._was_row),
            *(self.image, self._buttons),
            *(self.comment, self._name_row, self.choices, self._wire_heading, self.wire, self.declared),
        ):
            self._rows.addWidget(widget)
        self._rows.addStretch()
        body = QWidget()
        body.setLayout(self._rows)
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(260)
        self.setAccessibleName("Field editor")

    def _refresh(self) -> None:
        node, baseline = self._session.selection, self._session.document.baseline
        self._session.read("facts", "Indexing", lambda: facts_of(node, baseline), self._present, self._fail)

    def _fail(self, error: ProtoloupeError) -> None:
        node = self._session.selection
        self._present(Facts(node, printable(node.label), "", None, None, "", "", [], [], False, None, ""))
        self.cause.say(sentence(error))

    def _present(self, facts: Facts) -> None:
        node, self.facts, rows_before = facts.node, facts, len(self.choices.rows)
        is_damage = isinstance(node, DamageNode)
        self.title.say(facts.title)
        self.signature.say(facts.signature)
        self.key.present(node, None if facts.key is None else _text("key", facts.key))
        self._key_row.setVisible(facts.key is not None)
        self._value_caption.setVisible(facts.key is not None)
        self.value.present(node, facts.editable)
        self._value_row.setVisible(facts.editable is not None)
        can_be_named = bool(node.containing_message and not node.field)
        self.name.present(node, _text("name", given_reading(node.snapshot, node).name) if can_be_named else None)
        self._name_row.setVisible(can_be_named)
        self.cause.say(sentence(node.cause) if isinstance(node, DamageNode) else "")
        self.state.say(facts.state)
        self.note.say(sentence(node.note))
        self.comment.say(facts.comment)
        self.was.say(facts.was)
        self.revert.setText("Revert" if facts.original else "Remove")
        self._was_row.setVisible(facts.is_edited)
        self.image.present(node)
        self._show_buttons(facts)
        self.choices.present(node, facts.choices)
        self.wire.present(facts.wire)
        for widget in (self._wire_heading, self.wire):
            widget.setVisible(bool(facts.wire))
        place = None if is_damage else definition_of(node)
        self.declared.say(f"{'Declared in' if node.field else 'Definition of'} {place.type.name}" if place else "")
        if len(self.choices.rows) != rows_before:
            self._order_tabs()
        first = self.value.editor.control if self.value.editor else self.remove if is_damage else None
        self.setFocusProxy(first)  # type: ignore[arg-type]

    def _show_buttons(self, facts: Facts) -> None:
        node = facts.node
        has_files = bool(facts.editable and (facts.editable.kind == "bytes" or not facts.editable.is_whole))
        shown = {
            self.add: isinstance(node, ListNode) or (isinstance(node, MessageNode) and not node.is_present),
            self.remove: isinstance(node, DamageNode) and node.snapshot.decoding.verdict.is_recognised,
            self.load: has_files,
            self.save: has_files and node.is_present,
        }
        noun = "record" if isinstance(node, StreamNode) else "entry" if node.field and node.field.is_map else "item"
        self.add.setText(f"Add {noun}" if isinstance(node, ListNode) else "Add this field")
        self.remove.setText("Remove the damaged bytes" if node.size else "Mend the lengths")
        for each, is_shown in shown.items():
            each.setVisible(is_shown)
        self._buttons.setVisible(any(shown.values()))

    def _order_tabs(self) -> None:
        """Editors are made on first use, so Qt's own order, that of making, is not the one on screen."""
        controls = [each for each in _widgets_in(self._rows) if each.focusPolicy() & Qt.FocusPolicy.TabFocus]
        for first, second in pairwise([self, *controls]):
            if first is not self or not self.focusProxy():
                self.setTabOrder(first, second)

    def _add(self) -> None:
        node = self._session.selection
        self._session.edit("Adding", lambda document: document.add(node), self._session.select)

    def _remove(self) -> None:
        node = self._session.selection
        self._session.edit("Removing", lambda document: document.delete(node))

    def _revert(self) -> None:
        assert self.facts
        node, original = self.facts.node, self.facts.original
        if original:
            self._session.edit("Reverting", lambda document: document.set_payload(node, original.payload))
        else:
            self._remove()


def _text(kind: EditorKind, text: str) -> Editable:
    return Editable(kind, text.encode("utf-8", "surrogateescape"))


def _row(*widgets: QWidget, stretched: QWidget | None = None) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretched))
    if not stretched:
        layout.addStretch()
    return row


def _caption(text: str) -> QWidget:
    label = plain_label(text)
    label.setMinimumWidth(label.fontMetrics().horizontalAdvance("Name "))
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    label.setContentsMargins(0, 3, 0, 0)
    return label


def _widgets_in(layout: QLayout) -> Iterator[QWidget]:
    """In the order in which they stand."""
    pending: list[QLayout | QWidget] = [layout]
    while pending:
        each = pending.pop()
        if isinstance(each, QLayout):
            items = (each.itemAt(position) for position in reversed(range(each.count())))
            pending += [inner for item in items if item and (inner := item.widget() or item.layout())]
        else:
            yield each
            pending += [inner] if (inner := each.layout()) else []
