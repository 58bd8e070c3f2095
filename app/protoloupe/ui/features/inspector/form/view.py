"""The form's widget. Only the rows in sight have widgets, so a type with hundreds of fields is as quick as any."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Final

from PySide6.QtCore import QEvent, QPoint, Signal
from PySide6.QtGui import QMoveEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QScrollArea, QWidget

from protoloupe.document.document import Document
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.form import edits
from protoloupe.ui.features.inspector.form.content import RowContent, content_of
from protoloupe.ui.features.inspector.form.outline import MAX_INLINE_ELEMENTS, FormRow, RowRole, packed_message
from protoloupe.ui.features.inspector.form.row_widget import GAP, INDENT, ROW_GAP, RowWidget
from protoloupe.ui.features.inspector.value_input import InputMemory
from protoloupe.ui.features.reading import type_choices
from protoloupe.ui.widgets.quick_pick import Chooser

RowKey = tuple[int | str, ...]

_SPARE_ROWS: Final = 2  # beyond each edge, for Tab to go to
_MIN_NAME_WIDTH: Final = 20
_MAX_NAME_SHARE: Final = 0.42
_MEASURED_NAMES: Final = 5


class Form(QWidget):
    """The rows of a message or a list, inside the scroll area of the field editor."""

    filled = Signal()

    def __init__(self, session: Session, memory: InputMemory, area: QScrollArea) -> None:
        super().__init__()
        self.rows: Sequence[FormRow] = ()
        self._session, self._memory, self._area = session, memory, area
        self._node: Node | None = None
        self._positions: dict[RowKey, int] = {}
        self._shown: dict[RowKey, RowWidget] = {}
        self._spare: list[RowWidget] = []
        self._heights: dict[RowKey, int] = {}  # of the rows that were measured
        self._tops = [0]
        self._wanted_name_width = 0
        self._focus_wanted: RowKey | None = None
        self._is_filling = False
        self._line_height = QLineEdit().sizeHint().height()
        self.setAccessibleName("Form")
        area.verticalScrollBar().valueChanged.connect(self.fill)

    @property
    def widgets(self) -> list[RowWidget]:
        """Those of the rows in sight, from the top."""
        return [self._shown[key] for key in sorted(self._shown, key=self._positions.__getitem__)]

    @property
    def has_focus(self) -> bool:
        focus = self.window().focusWidget()
        return bool(focus and self.isAncestorOf(focus))

    def present(self, node: Node, rows: Sequence[FormRow]) -> None:
        is_same = bool(self._node and self._node.path == node.path)
        self._node, self.rows, old = node, rows, self._positions
        self._positions = {row.key: at for at, row in enumerate(rows)}
        self._is_filling = True
        for key in [key for key in self._shown if key not in self._positions]:
            if is_same and rows and self._holds_focus(key):  # its row was removed, so a neighbour takes over
                self._focus_wanted = self._focus_wanted or rows[max(min(old[key], len(rows)) - 1, 0)].key
            self._release(key)
        if not is_same:
            self._heights.clear()
            self._focus_wanted, self._wanted_name_width = None, 0
        self._wanted_name_width = max(self._wanted_name_width, self._measure_names())
        self.setVisible(bool(rows))
        self._stack_rows()
        self._is_filling = False
        self._fill(is_stale=True)
        if not is_same and self._session.reads.is_running("form"):  # meanwhile, another message's rows must not show
            for key in list(self._shown):
                self._release(key)

    def focus_row(self, key: RowKey | None = None) -> None:
        """Scroll to a row and give it the focus. By default, and for one that is not there, the first to fill."""
        if self.rows:
            node = self._node
            has_type = isinstance(node, MessageNode) and node.is_any and packed_message(node) and len(self.rows) > 1
            self._focus_wanted = key if key and key in self._positions else self.rows[1 if has_type else 0].key
            self.fill()

    def key_of(self, inner: Node) -> RowKey | None:
        """The row from which the user goes to this node."""
        rows = [row for row in self.rows if row.role is not RowRole.ONEOF and inner.number in row.key]
        return next((row.key for row in rows[::-1] if row.find().path == inner.path), rows[0].key if rows else None)

    def step(self, by: int) -> None:
        """Move the focus up or down a row."""
        at = next((self._positions[key] for key in self._shown if self._holds_focus(key)), None)
        if at is not None and 0 <= at + by < len(self.rows):
            self.focus_row(self.rows[at + by].key)

    def fill(self) -> None:
        """Give widgets to the rows that have come into sight."""
        self._fill(is_stale=False)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # a row gained or lost a line
            self._lay_out()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._lay_out()
        self.fill()

    def moveEvent(self, event: QMoveEvent) -> None:
        self.fill()

    def _fill(self, is_stale: bool) -> None:
        if self._is_filling:
            return
        node, kinds, wanted = self._node, dict(self._memory.kinds), self._wanted_rows()
        is_stale = is_stale or self._session.reads.is_running("form")
        unread = [row for row in wanted if is_stale or row.key not in self._shown]

        def read() -> list[tuple[FormRow, RowContent]]:
            return [(row, content_of(row, kinds)) for row in unread]

        if node and (unread or is_stale or self._focus_wanted):
            self._session.read("form", "Indexing", read, partial(self._show, {row.key for row in wanted}))
        if self._focus_wanted:  # what is typed meanwhile is meant for that row
            self._hold_input()

    def _wanted_rows(self) -> list[FormRow]:
        """Those in sight, and those around the focus."""
        height = self._area.viewport().height()
        top = max(-self.mapTo(self._area.viewport(), QPoint()).y(), 0) if self._area.isAncestorOf(self) else 0
        spans = [(bisect_right(self._tops, top) - 1, bisect_right(self._tops, top + height) - 1)]
        for key in (self._focus_wanted, *filter(self._holds_focus, self._shown)):
            if key and key in self._positions:
                spans.append((self._positions[key], self._positions[key]))
        positions = {at for first, last in spans for at in range(first - _SPARE_ROWS, last + _SPARE_ROWS + 1)}
        return [self.rows[at] for at in sorted(positions) if 0 <= at < len(self.rows)]

    def _show(self, wanted: set[RowKey], contents: list[tuple[FormRow, RowContent]]) -> None:
        self._is_filling, name_width = True, self._name_width
        for key in [key for key in self._shown if key not in wanted and not self._holds_focus(key)]:
            self._release(key)
        for row, content in contents:
            widget = self._shown[row.key] = self._shown.get(row.key) or self._take_widget(row)
            had_focus = self._holds_focus(row.key)
            widget.present(row, content, name_width)
            widget.show()
            if had_focus and not self._holds_focus(row.key):
                self._focus_wanted = self._focus_wanted or row.key
        self._lay_out()
        self._is_filling = False
        self.filled.emit()
        self._give_focus()

    def _give_focus(self) -> None:
        key, self._focus_wanted = self._focus_wanted, None
        if key and (widget := self._shown.get(key)):
            (widget.key if widget.row.role is RowRole.ENTRY else widget.control).setFocus()
            if isinstance(line := self.window().focusWidget(), QLineEdit):
                line.selectAll()
            for around in (self.parentWidget(), self._area.viewport()):  # the scroll range has to know the new height
                QApplication.sendPostedEvents(around, QEvent.Type.LayoutRequest)
            QApplication.sendPostedEvents(self._area, QEvent.Type.LayoutRequest)
            self._area.ensureWidgetVisible(widget, 0, self._line_height)

    def _holds_focus(self, key: RowKey) -> bool:
        focus = self.window().focusWidget()
        return bool(focus and self._shown[key].isAncestorOf(focus))

    def _release(self, key: RowKey) -> None:
        if self._holds_focus(key):
            self.setFocus()  # or Qt would pass it on, maybe out of the field editor
        self._spare.append(widget := self._shown.pop(key))
        widget.release()

    def _take_widget(self, row: FormRow) -> RowWidget:
        """One that last showed the same row needs the least change."""
        if self._spare:
            return self._spare.pop(next((at for at, each in enumerate(self._spare) if each.row.key == row.key), -1))
        made = RowWidget(self._session, self._memory, self._line_height, self)
        made.opened.connect(lambda: self._open(made))
        made.added.connect(lambda: self._add(made.row, made.content.node))
        made.removed.connect(lambda: self._remove(made.content.node))
        made.member_chosen.connect(lambda name: self._choose_member(made, name))
        made.type_wanted.connect(lambda: self._ask_for_type(made.content.node))
        return made

    @property
    def _name_width(self) -> int:
        return max(min(self._wanted_name_width, round(self.width() * _MAX_NAME_SHARE)), _MIN_NAME_WIDTH)

    def _measure_names(self) -> int:
        advance = self.fontMetrics().horizontalAdvance
        longest = sorted(self.rows, key=lambda row: len(row.label) + 2 * row.depth)[-_MEASURED_NAMES:]
        widths = [advance(row.title) + INDENT * row.depth + GAP for row in longest]
        has_keys = any(row.role is RowRole.ENTRY or (row.field and row.field.is_map) for row in self.rows)
        return max([*widths, advance("n" * 14) if has_keys else 0])

    def _lay_out(self) -> None:
        width, name_width = self.width(), self._name_width
        for key, widget in self._shown.items():
            widget.set_name_width(name_width)
            self._heights[key] = widget.height_for(width)
        self._stack_rows()
        for key, widget in self._shown.items():
            widget.setGeometry(0, self._tops[self._positions[key]], width, self._heights[key])

    def _stack_rows(self) -> None:
        plain = self._line_height + ROW_GAP
        self._tops = list(accumulate((self._heights.get(row.key, plain) for row in self.rows), initial=0))
        self.setFixedHeight(self._tops[-1])

    def _change(
        self, label: str, work: Callable[[Document], object], then: Callable[[str], object] | None = None
    ) -> None:
        self._session.edit(label, work, lambda result: then and then(str(result)))
        self._hold_input()

    def _go(self, target: Node | str) -> None:
        self._session.select(target)
        self._hold_input()

    def _hold_input(self) -> None:
        session = self._session
        hold_input(self, lambda: session.is_editing or session.reads.is_running("selection", "details", "form"))

    def _open(self, widget: RowWidget) -> None:
        if widget.row.role is not RowRole.ONEOF:
            self._go(widget.content.node)

    def _add(self, row: FormRow, node: Node) -> None:
        """A new message is entered. A new value is typed in its row, where it gets one."""
        work = partial(Document.add, target=node)
        holds_messages = bool(node.field and node.field.message_type) and not isinstance(node, MapNode)
        is_listed = isinstance(node, FieldList) and not (node.field and node.field.is_packable)
        if isinstance(node, ListNode) and is_listed and not holds_messages and len(node.items) < MAX_INLINE_ELEMENTS:
            self._change("Adding", work, partial(self._want_focus, (*row.key, f"[{len(node.counted)}]")))
        else:
            self._change("Adding", work, self._go)

    def _want_focus(self, key: RowKey, path: str) -> None:
        """On a row that an edit has made. The form may show it already, or only once a job has read it."""
        self._focus_wanted = key
        if key in self._positions:
            self.fill()

    def _remove(self, node: Node) -> None:
        self._change("Removing", partial(Document.delete, target=node))

    def _choose_member(self, widget: RowWidget, name: str) -> None:
        """A member that was picked from the open list is typed next."""
        row, message = widget.row, widget.content.node
        assert row.field and isinstance(message, MessageNode) and message.layout
        member = message.layout.named(name) if name and widget.choice.was_opened else None
        then = partial(self._want_focus, (*row.key, member.number)) if member else None
        self._change("Choosing", partial(edits.choose_member, message=message, first=row.field, name=name), then)

    def _ask_for_type(self, any_node: Node) -> None:
        def take(name: str) -> None:
            work = partial(edits.choose_packed_type, any_node=any_node, type_name=name)
            self._change("Choosing", work, lambda _: self._go(any_node))

        jobs, work = self._session.jobs, partial(type_choices, any_node.snapshot.decoding.registry, take)
        jobs.hold_input_for(
            jobs.attempt("Listing types", work, partial(Chooser, self.window(), "The type that this Any holds"))
        )
