"""The field editor's panel: its layout, and filling it from the details of the selected node."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLayout, QScrollArea, QWidget

from protoloupe.errors import ProtoloupeError
from protoloupe.tree.list_nodes import ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.actions import LOAD_BYTES, SAVE_BYTES
from protoloupe.ui.features.inspector.details import Editable, EditorKind, NodeDetails, details_of
from protoloupe.ui.features.inspector.image_preview import ImagePreview
from protoloupe.ui.features.inspector.interpretation_list import InterpretationList
from protoloupe.ui.features.inspector.interpretations import override_of
from protoloupe.ui.features.inspector.labels import ElidedLabel, LinkButton, WrappingLabel, heading
from protoloupe.ui.features.inspector.value_input import ValueInput
from protoloupe.ui.features.inspector.wire_breakdown import WireBreakdown
from protoloupe.ui.features.schemas import SHOW_DEFINITION, definition_of
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import button, plain_label, sentence


class Inspector(QScrollArea):
    """The field editor: a panel with the selected node's value, state, documentation and wire encoding."""

    action_requested = Signal(str)  # the id of one of the window's actions

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self.details: NodeDetails | None = None
        self.title, self.signature = ElidedLabel(is_bold=True), ElidedLabel("dim")
        self.key, self.value, self.name = ValueInput(session), ValueInput(session), ValueInput(session)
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
        self.declared = LinkButton()
        self.declared.clicked.connect(lambda: self.action_requested.emit(SHOW_DEFINITION))
        self._value_caption = _caption("Value")
        self._key_row = _row(_caption("Key"), self.key, grow=self.key)
        self._value_row = _row(self._value_caption, self.value, grow=self.value)
        self._name_row = _row(_caption("Name"), self.name, grow=self.name)
        self._was_row = _row(self.was, self.revert, grow=self.was)
        self._buttons = _row(self.add, self.remove, self.load, self.save, layouts.STRETCH)
        self._wire_heading = heading("On the wire")
        self._lay_out()
        for entry in (self.key, self.value, self.name):
            entry.editor_made.connect(self._order_tabs)
        session.selected.connect(self._refresh)
        self._refresh()

    def _lay_out(self) -> None:
        self.signature.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.comment.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        body = QWidget()
        top = _row(self.title, self.signature, grow=self.signature), self._key_row, self._value_row
        state = self.cause, self.state, self.note, self._was_row, self.image, self._buttons, self.comment
        encoding = self._name_row, self.interpretations, self._wire_heading, self.wire, self.declared
        self._rows = layouts.column(
            *top, *state, *encoding, layouts.STRETCH, on=body, margins=(12, 8, 12, 12), spacing=8
        )
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(260)
        self.setAccessibleName("Field editor")

    def _refresh(self) -> None:
        node, baseline = self._session.selection, self._session.state.baseline
        self._session.read("details", "Indexing", lambda: details_of(node, baseline), self._present, self._fail)

    def _fail(self, error: ProtoloupeError) -> None:
        node = self._session.selection
        self._present(NodeDetails(node, printable(node.label)))
        self.cause.set_text(sentence(error))

    def _present(self, details: NodeDetails) -> None:
        node, self.details, rows_before = details.node, details, len(self.interpretations.rows)
        is_damage = isinstance(node, DamageNode)
        self.title.set_text(details.title)
        self.signature.set_text(details.signature)
        self.key.present(node, None if details.key is None else _text("key", details.key))
        self._key_row.setVisible(details.key is not None)
        self._value_caption.setVisible(details.key is not None)
        self.value.present(node, details.editable)
        self._value_row.setVisible(details.editable is not None)
        can_be_named = bool(node.containing_message and not node.field)
        self.name.present(node, _text("name", override_of(node.snapshot, node).name) if can_be_named else None)
        self._name_row.setVisible(can_be_named)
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
        place = None if is_damage else definition_of(node)
        self.declared.set_text(f"{'Declared in' if node.field else 'Definition of'} {place.type.name}" if place else "")
        if len(self.interpretations.rows) != rows_before:
            self._order_tabs()
        first = self.value.editor.control if self.value.editor else self.remove if is_damage else None
        self.setFocusProxy(first)  # type: ignore[arg-type]

    def _show_buttons(self, details: NodeDetails) -> None:
        node = details.node
        has_files = bool(details.editable and (details.editable.kind == "bytes" or not details.editable.is_whole))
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
        """Make Tab follow the layout. Qt's default is creation order, and editors are created on first use."""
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
        assert self.details
        node, original = self.details.node, self.details.original
        if original:
            self._session.edit("Reverting", lambda document: document.set_payload(node, original.payload))
        else:
            self._remove()


def _text(kind: EditorKind, text: str) -> Editable:
    return Editable(kind, text.encode("utf-8", "surrogateescape"))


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
        else:
            yield each
            pending += [inner] if (inner := each.layout()) else []
