"""The widget for one row of the form. It is reused for other rows, and makes each of its parts on first use."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.nodes import DamageNode
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import is_key
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.details import text_editable
from protoloupe.ui.features.inspector.form.content import RowContent
from protoloupe.ui.features.inspector.form.controls import ChoiceList, FieldLabel, GlyphButton, OpenButton
from protoloupe.ui.features.inspector.form.outline import FormRow, RowRole
from protoloupe.ui.features.inspector.notes import NoteList
from protoloupe.ui.features.inspector.value_input import InputMemory, ValueInput

INDENT: Final = 12
GAP: Final = 6
ROW_GAP: Final = 4
_REMOVE_KEY: Final = "Alt+Del"
_NAME, _VALUE, _BUTTON = range(3)
_TOP: Final = Qt.AlignmentFlag.AlignTop
_ALIGNMENTS: Final = (_TOP | Qt.AlignmentFlag.AlignLeft, _TOP, _TOP | Qt.AlignmentFlag.AlignRight)


class RowWidget(QWidget):
    """A field's name, its editor, link or choice, and a button that adds to it or removes it."""

    opened = Signal()  # the user asks to go into it
    added = Signal()
    removed = Signal()
    member_chosen = Signal(str)
    type_wanted = Signal()

    row: FormRow
    content: RowContent

    def __init__(self, session: Session, memory: InputMemory, line_height: int, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._memory, self._line_height = session, memory, line_height
        self._grid = QGridLayout(self)
        self._grid.setHorizontalSpacing(0)
        self._grid.setVerticalSpacing(0)
        self._grid.setColumnStretch(_VALUE, 1)
        self._grid.setColumnMinimumWidth(_BUTTON, GlyphButton.WIDTH + ROW_GAP)
        self._grid.setRowMinimumHeight(0, line_height)
        self._grid.setRowStretch(2, 1)
        self._name_column: tuple[int, int, QWidget] | None = None
        self._can_remove = False
        self.parts: list[QWidget] = []  # those that show, from left to right

    @cached_property
    def label(self) -> FieldLabel:
        self._place(made := FieldLabel(self._line_height), _NAME)
        made.clicked.connect(lambda: self.control.setFocus())
        made.double_clicked.connect(self.opened)
        return made

    @cached_property
    def key(self) -> ValueInput:
        self._place(made := ValueInput(self._session, self._memory, self._line_height), _NAME)
        return made

    @cached_property
    def value(self) -> ValueInput:
        self._place(made := ValueInput(self._session, self._memory, self._line_height), _VALUE)
        return made

    @cached_property
    def link(self) -> OpenButton:
        self._place(made := OpenButton(self._line_height), _VALUE)
        made.clicked.connect(lambda: (self.opened if self.content.link else self.added).emit())
        return made

    @cached_property
    def choice(self) -> ChoiceList:
        self._place(made := ChoiceList(self._line_height), _VALUE)
        made.activated.connect(lambda: self.member_chosen.emit(made.currentData()))
        made.search_wanted.connect(self.type_wanted)
        return made

    @cached_property
    def button(self) -> GlyphButton:
        self._place(made := GlyphButton(self._line_height), _BUTTON)
        made.clicked.connect(lambda: (self.added if self.row.role is RowRole.LIST else self.removed).emit())
        return made

    @cached_property
    def notes(self) -> NoteList:
        self._grid.addWidget(made := NoteList(self._session), 1, _VALUE, 1, 2)
        return made

    @property
    def control(self) -> QWidget:
        """What takes the focus: the editor, link or choice."""
        return self.parts[1]

    def present(self, row: FormRow, content: RowContent, name_width: int) -> None:
        self.row, self.content, self._can_remove = row, content, False
        name = printable(content.node.label if content.key is not None else row.label)
        if row.depth and row.field is None and content.node.parent and isinstance(content.node.parent, ListNode):
            name = printable(content.node.parent.label) + name
        parts = [self._name_part(name), self._value_part(name), *self._other_parts(name)]
        for part in parts:
            part.show()
        for part in self.parts:
            if part not in parts:
                self._put_away(part)
        self.parts = parts
        self.set_name_width(name_width)

    def set_name_width(self, width: int) -> None:
        indent = INDENT * self.row.depth
        if (indent, width, self.parts[0]) != self._name_column:
            self._name_column = indent, width, self.parts[0]
            self._grid.setContentsMargins(indent, 0, 0, ROW_GAP)
            self._grid.setColumnMinimumWidth(_NAME, width - indent + GAP)
            self.parts[0].setFixedWidth(max(width - indent, 0))

    def height_for(self, width: int) -> int:
        """A row with a line under it stands further from the next, so that the line is seen to be its own."""
        height, plain = self.heightForWidth(width), self._line_height + ROW_GAP
        if height < 0 and self.content.notes:  # links do not wrap, so their height has no need of the width
            height = self.sizeHint().height()
        return height + ROW_GAP if height > plain else plain

    def release(self) -> None:
        """Apply anything still typed, and hide until another row needs a widget."""
        for part in self.parts:
            if isinstance(part, ValueInput):
                part.leave()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._can_remove and is_key(event, _REMOVE_KEY):
            self.removed.emit()
        else:
            super().keyPressEvent(event)

    def _put_away(self, part: QWidget) -> None:
        if isinstance(part, ValueInput):
            part.leave()
        part.hide()

    def _place(self, part: QWidget, column: int) -> None:
        self._grid.addWidget(part, 0, column, _ALIGNMENTS[column])

    def _name_part(self, name: str) -> QWidget:
        content = self.content
        if content.key is not None:
            self.key.present(content.node, text_editable("key", content.key), f"Key of {name}")
            return self.key
        is_element = isinstance(content.node.parent, ListNode) and self.row.role is RowRole.VALUE
        self.label.present(printable(self.row.title), content.tip, content.is_set and not is_element)
        return self.label

    def _value_part(self, name: str) -> QWidget:
        role, content = self.row.role, self.content
        if role is RowRole.ONEOF:
            self.choice.present(name, content.choices, content.chosen)
            return self.choice
        if role is RowRole.ANY_TYPE:
            self.choice.present_search(f"Type of {name}" if self.row.field else "Type", content.chosen)
            return self.choice
        if content.editable and content.edited:
            self.value.present(content.edited, content.editable, name)
            return self.value
        if content.link:
            self.link.present(content.link, f"Open {name}", is_addition=False)
        else:
            self.link.present(f"Add {self._noun()}", f"Add to {name}" if role is RowRole.LIST else f"Add {name}", True)
        return self.link

    def _other_parts(self, name: str) -> list[QWidget]:
        role, content, parts = self.row.role, self.content, list[QWidget]()
        is_field = bool(self.row.field) or role is not RowRole.ANY_TYPE
        if role is RowRole.LIST and content.link:
            self.button.present("+", f"Add to {name}")
            self.button.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            parts.append(self.button)
        elif role not in (RowRole.LIST, RowRole.ONEOF) and is_field and self._is_removable():
            self.button.present("×", f"Remove {name}")
            self.button.setToolTip(f"Remove ({_REMOVE_KEY})")
            self.button.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # or Tab and Enter after a value would remove it
            self._can_remove = True
            parts.append(self.button)
        if content.notes:
            self.notes.present(content.notes)
            parts.append(self.notes)
        return parts

    def _is_removable(self) -> bool:
        node = self.content.node
        is_any_value = bool(self.row.depth and not self.row.field and not node.place.is_single)  # its type's row does
        return (node.is_present or bool(node.entry)) and not isinstance(node, DamageNode) and not is_any_value

    def _noun(self) -> str:
        node = self.content.node
        if isinstance(node, MapNode):
            return "entry"
        return "item" if isinstance(node, ListNode) else node.type_name
