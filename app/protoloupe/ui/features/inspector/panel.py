"""The field editor's panel: its layout, and filling it from the details of the selected node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QLayout, QLineEdit, QScrollArea, QWidget

from protoloupe.analysis.drafts.location import draft_of
from protoloupe.analysis.tensors.formats import format_of
from protoloupe.containers.facts import HasFacts
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.fields import has_own_names
from protoloupe.tree.list_nodes import ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.actions import LOAD_BYTES, SAVE_BYTES
from protoloupe.ui.features.inspector.details import NodeDetails, details_of, text_editable
from protoloupe.ui.features.inspector.form.controls import GlyphButton
from protoloupe.ui.features.inspector.form.outline import enclosing_form
from protoloupe.ui.features.inspector.form.view import Form
from protoloupe.ui.features.inspector.image_preview import ImagePreview
from protoloupe.ui.features.inspector.interpretation_list import InterpretationList
from protoloupe.ui.features.inspector.interpretations import override_of
from protoloupe.ui.features.inspector.labels import ElidedLabel, LinkButton, WrappingLabel, heading
from protoloupe.ui.features.inspector.meaning_input import MeaningInput
from protoloupe.ui.features.inspector.notes import NoteList
from protoloupe.ui.features.inspector.overview import Overview, Section, overview_of
from protoloupe.ui.features.inspector.value_input import InputMemory, ValueInput
from protoloupe.ui.features.inspector.wire_breakdown import WireBreakdown
from protoloupe.ui.features.schemas import SHOW_DEFINITION, definition_of
from protoloupe.ui.features.tensor import ARRAY
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import button, plain_label, sentence

_MAX_UNSEARCHED_ROWS: Final = 40
_ROW_STEPS: Final = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}


class Inspector(QScrollArea):
    """The field editor: a panel with the selected node's value or form, its state, documentation and wire encoding."""

    action_requested = Signal(str)  # the id of one of the window's actions

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self.details: NodeDetails | None = None
        self.title, self.signature = ElidedLabel(is_bold=True), ElidedLabel("dim")
        self._sections: Sequence[Section] = ()
        self._memory = memory = InputMemory()
        self.key, self.value, self.name = (ValueInput(session, memory) for _ in range(3))
        self.search = QLineEdit(placeholderText="Filter fields")
        self.search.setAccessibleName("Filter fields")
        self.search.textEdited.connect(self._search)
        line_height = self.search.sizeHint().height()
        self.back = GlyphButton(line_height)
        self.back.clicked.connect(self._go_out)
        self.meaning = MeaningInput(session, memory, line_height)
        self.meaning.kind_chosen.connect(self._refresh)
        self.overview, self.notes, self.form = Overview(session), NoteList(session), Form(session, memory, self)
        self.form.filled.connect(self._choose_focus_target)
        self._form_heading = heading("Fields")
        self.add_field = button("Add field…", partial(self.action_requested.emit, "edit.insert"))
        self.cause, self.note = WrappingLabel("damage"), WrappingLabel("edited")
        self.state, self.comment, self.was = WrappingLabel("dim"), WrappingLabel(), ElidedLabel("edited")
        self.revert = button("Revert", self._revert)
        self.add = button("Add", self._add)
        self.remove = button("Remove", self._remove)
        self.load = button("Load…", partial(self.action_requested.emit, LOAD_BYTES))
        self.save = button("Save…", partial(self.action_requested.emit, SAVE_BYTES))
        self.load.setToolTip("Replace the value with the contents of a file")
        self.save.setToolTip("Write the value to a file")
        self.image = ImagePreview(session)
        self.interpretations = InterpretationList(session, partial(self.action_requested.emit, "schema.reading"))
        self.wire = WireBreakdown()
        self.array = LinkButton()
        self.array.clicked.connect(lambda: self.action_requested.emit(f"view.{ARRAY.key}"))
        self.declared = LinkButton()
        self.declared.clicked.connect(lambda: self.action_requested.emit(SHOW_DEFINITION))
        self._value_caption = _caption("Value")
        self._key_row = _row(_caption("Key"), self.key, grow=self.key)
        self._value_row = _row(self._value_caption, self.value, grow=self.value)
        self._name_row = _row(_caption("Name"), self.name, grow=self.name)
        self._was_row = _row(self.was, self.revert, grow=self.was)
        self._buttons = _row(self.add, self.add_field, self.remove, self.load, self.save, layouts.STRETCH)
        self._wire_heading = heading("On the wire")
        self._lay_out()
        session.selected.connect(self._refresh)
        self._refresh()

    def _lay_out(self) -> None:
        self.signature.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.comment.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        body = self._body = QWidget()
        top = _row(self.back, self.title, self.signature, grow=self.signature), self._key_row, self._value_row
        form = self.meaning, self.array, self.notes, self.overview, self._form_heading, self.search, self.form
        state = self.cause, self.state, self.note, self._was_row, self.image, self._buttons, self.comment
        encoding = self._name_row, self.interpretations, self._wire_heading, self.wire, self.declared
        self._rows = layouts.column(
            *top, *form, *state, *encoding, layouts.STRETCH, on=body, margins=(12, 8, 12, 12), spacing=8
        )
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(260)
        self.setAccessibleName("Field editor")

    def _refresh(self) -> None:
        node, state, kinds = self._session.selection, self._session.state, dict(self._memory.kinds)

        def read() -> tuple[NodeDetails, Sequence[Section]]:
            return details_of(node, state.baseline, kinds), overview_of(node, state)

        self._session.read("details", "Indexing", read, lambda found: self._present(*found), self._fail)

    def _fail(self, error: ProtoloupeError) -> None:
        node = self._session.selection
        self._present(NodeDetails(node, printable(node.label)))
        self.cause.set_text(sentence(error))

    def _present(self, details: NodeDetails, overview: Sequence[Section] = ()) -> None:
        node, before = details.node, self.details.node if self.details else None
        self.details, self._sections = details, overview
        has_moved, focus = not before or before.path != node.path, self.window().focusWidget()
        carries_focus = has_moved and focus and self.isAncestorOf(focus) and not self.key.isAncestorOf(focus)
        if carries_focus:  # the control that has it may be about to hide
            self._body.setFocus()
        if has_moved:
            self.search.clear()
            self.verticalScrollBar().setValue(0)
        self._show_value(details)
        self._show_form(details, overview)
        self._show_state(details)
        self._choose_focus_target()
        if carries_focus and before:
            self._take_focus(before)

    def _show_value(self, details: NodeDetails) -> None:
        node = details.node
        outer = enclosing_form(node)
        self.back.present("‹", f"Back to {printable(outer.path) or 'the top level'}" if outer else "")
        self.back.setVisible(outer is not None)
        self.title.set_text(details.title)
        self.signature.set_text(details.signature)
        self.key.present(node, None if details.key is None else text_editable("key", details.key))
        self._key_row.setVisible(details.key is not None)
        self._value_caption.setVisible(details.key is not None)
        self.value.present(node, details.editable)
        self._value_row.setVisible(details.editable is not None)
        can_be_named = bool(node.containing_message and (not node.field or draft_of(node)))
        name = node.field.name if node.field else override_of(node.snapshot, node).name
        self.name.present(node, text_editable("name", name) if can_be_named else None)
        self._name_row.setVisible(can_be_named)
        self.meaning.present(node, details.meanings, details.meaning)
        self.array.set_text("View and edit its values" if node.is_present and format_of(node) else "")
        self.notes.present(details.notes)

    def _show_state(self, details: NodeDetails) -> None:
        node = details.node
        self.cause.set_text(sentence(node.cause) if isinstance(node, DamageNode) else "")
        self.state.set_text(details.state)
        self.note.set_text(sentence(node.note.text) if node.note else "")
        self.comment.set_text(details.comment)
        self.was.set_text(details.was)
        self.revert.setText("Revert" if details.original else "Remove")
        self._was_row.setVisible(bool(details.was))
        self.image.present(node)
        self._show_buttons(details)
        self.interpretations.present(node, details.interpretations)
        self.wire.present(details.wire)
        for widget in (self._wire_heading, self.wire):
            widget.setVisible(bool(details.wire))
        place = None if isinstance(node, DamageNode) else definition_of(node)
        self.declared.set_text(f"{'Declared in' if node.field else 'Definition of'} {place.type.name}" if place else "")

    def _show_buttons(self, details: NodeDetails) -> None:
        node = details.node
        has_files = bool(details.editable and (details.editable.kind == "bytes" or not details.editable.is_whole))
        is_open_ended = isinstance(node, MessageNode) and (not node.layout or has_own_names(node.descriptor))
        shown = {
            self.add: _takes_elements(node) or (isinstance(node, MessageNode) and not node.is_present),
            self.add_field: is_open_ended and node.is_present,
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

    def _show_form(self, details: NodeDetails, overview: Sequence[Section]) -> None:
        self.overview.present(overview, keeps_lines=self.form.has_focus)
        self._form_heading.setVisible(bool(overview and details.form))
        self.search.setVisible(len(details.form) > _MAX_UNSEARCHED_ROWS or bool(self.search.text()))
        wanted = self.search.text().strip().lower()
        found = {row.key[0] for row in details.form if wanted in row.label.lower()}
        self.form.present(details.node, [row for row in details.form if row.key[0] in found])

    def _search(self) -> None:
        if self.details:
            self._show_form(self.details, self._sections)

    def _choose_focus_target(self) -> None:
        """Choose where F6 lands."""
        details, rows = self.details, self.form.widgets
        first: QWidget | None = rows[0].control if rows else None
        if self.value.editor:
            first = self.value.editor.control
        elif details and isinstance(details.node, DamageNode):
            first = self.remove
        self.setFocusProxy(first)  # type: ignore[arg-type]

    def _take_focus(self, came_from: Node) -> None:
        """After a move from inside the panel: to the row that the user came out of, or else to the first control."""
        assert self.details
        outer = enclosing_form(came_from)
        if outer and outer.path == self.details.node.path and self.form.rows:
            self.form.focus_row(self.form.key_of(came_from))
        elif self.form.rows and not self.value.editor:
            self.form.focus_row()
        else:
            self.setFocus()

    def _go_out(self) -> None:
        if self.details and (outer := enclosing_form(self.details.node)):
            self._session.select(outer)
            hold_input(self, lambda: self._session.reads.is_running("selection", "details", "form"))

    def focusNextPrevChild(self, next: bool) -> bool:
        """Make Tab follow the layout. Qt's order is that of creation, and controls are made on first use."""
        controls, focus = self._controls(), self.window().focusWidget()
        if focus not in controls:
            return super().focusNextPrevChild(next)
        at = controls.index(focus) + (1 if next else -1)
        target = controls[at] if 0 <= at < len(controls) else self._outside(next)
        target.setFocus(Qt.FocusReason.TabFocusReason if next else Qt.FocusReason.BacktabFocusReason)
        self.ensureWidgetVisible(target)
        self.form.fill()
        return True

    def _controls(self) -> list[QWidget]:
        return [each for each in _widgets_in(self._rows) if _takes_tab(each)]

    def _outside(self, is_forward: bool) -> QWidget:
        """The window's next control beyond this panel."""
        step = QWidget.nextInFocusChain if is_forward else QWidget.previousInFocusChain
        widget = step(self)
        while widget and widget is not self and (self.isAncestorOf(widget) or not _takes_tab(widget)):
            widget = step(widget)
        return widget or self

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Keys that the focused control had no use for."""
        if event.key() == Qt.Key.Key_Escape and self.form.has_focus:
            self._go_out()
        elif event.key() in _ROW_STEPS and self.form.has_focus:
            self.form.step(_ROW_STEPS[event.key()])
        elif event.key() == Qt.Key.Key_Down and self.search.hasFocus():
            self.form.focus_row()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.form.fill()

    def _add(self) -> None:
        node = self._session.selection
        self._session.edit("Adding", lambda document: document.add(node), self._session.select)

    def _remove(self) -> None:
        node = self._session.selection
        self._session.edit("Removing", lambda document: document.delete(node))

    def _revert(self) -> None:
        assert self.details
        node, original = self.details.node, self.details.original
        if original:
            self._session.edit("Reverting", lambda document: document.set_payload(node, original.payload))
        else:
            self._remove()


def _takes_tab(widget: QWidget) -> bool:
    return widget.isVisible() and widget.isEnabled() and bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)


def _row(*items: layouts.Item, grow: QWidget | None = None) -> QWidget:
    row = QWidget()
    layouts.row(*items, on=row, grow=grow)
    return row


def _caption(text: str) -> QWidget:
    label = plain_label(text)
    label.setMinimumWidth(label.fontMetrics().horizontalAdvance("Name "))
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    label.setContentsMargins(0, 3, 0, 0)
    return label


def _widgets_in(layout: QLayout) -> Iterator[QWidget]:
    """Every widget under a layout, in layout order."""
    pending: list[QLayout | QWidget] = [layout]
    while pending:
        each = pending.pop()
        if isinstance(each, QLayout):
            items = (each.itemAt(position) for position in reversed(range(each.count())))
            pending += [inner for item in items if item and (inner := item.widget() or item.layout())]
        elif isinstance(each, Form):
            pending += [part for row in each.widgets for part in row.parts][::-1]
        else:
            yield each
            pending += [inner] if (inner := each.layout()) else []


def _takes_elements(node: Node) -> bool:
    """A source, such as a capture or a database, has nowhere to put a new record."""
    return isinstance(node, ListNode) and not (isinstance(node, StreamNode) and isinstance(node.framing, HasFacts))
