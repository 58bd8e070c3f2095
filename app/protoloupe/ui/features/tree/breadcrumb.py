"""The breadcrumb bar over the tree, which is also the box for Go to."""

from __future__ import annotations

from functools import partial
from typing import Final

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QHideEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from protoloupe.errors import PathError, ProtoloupeError
from protoloupe.tree import paths
from protoloupe.tree.field_path import Subscript
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.navigation import node_at
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.controls import plain_label, plain_tip, sentence

_SEPARATOR: Final = "  ›  "
_MARGIN: Final = 10


def locate(snapshot: Snapshot, text: str) -> tuple[Node, int | None]:
    """The node that a path or an offset (`0x2a`, `@42`) names, and the offset if it was one.

    A bare number is a field number if the top level has that field, else an offset.
    """
    word, root = text.strip().lower(), snapshot.root
    digits = word.removeprefix("@").strip().replace(",", "")
    if not word.startswith(("0x", "@")):
        try:
            return paths.resolve(root, text), None
        except PathError:
            if not digits.isdecimal():
                raise
    try:
        offset = int(digits, 16 if digits.startswith("0x") else 10)
    except ValueError:
        raise PathError(f"{text.strip()} is not an offset: write it as 0x2a or @42") from None
    if not 0 <= offset < snapshot.buffer.data.size:
        raise PathError(f"the data has {snapshot.buffer.data.size:,} bytes, so there is no offset {offset:,}")
    return node_at(root, offset), offset


class _PathBox(QLineEdit):
    left = Signal()
    hidden = Signal()

    def hideEvent(self, event: QHideEvent) -> None:
        self.hidden.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.left.emit()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() not in (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason):
            self.hide()


class Breadcrumb(QWidget):
    """A widget that shows the selection's path as clickable steps, and turns into the Go to box."""

    finished = Signal()  # Go to is over, so the focus goes back to the tree
    going = Signal()
    offset_reached = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._spans: list[tuple[int, int, Node]] = []
        self._hovered: Node | None = None
        self.box = _PathBox(self, placeholderText="A path such as graph.node[0].name, or an offset such as 0x2a")
        self.box.setAccessibleName("Go to path or offset")
        self.error_label = plain_label()
        self.error_label.setMinimumWidth(1)
        layouts.row(self.box, self.error_label, on=self, grow=self.box, margins=(6, 0, 8, 3))
        self.setFixedHeight(self.box.sizeHint().height() + 3)
        self.setAccessibleName("Path")
        self.setMouseTracking(True)
        self.box.hide()
        self.box.returnPressed.connect(self._go)
        self.box.textChanged.connect(self.error_label.clear)
        self.box.hidden.connect(self.error_label.clear)
        self.box.left.connect(self._finish)
        session.selected.connect(self._on_selected)

    @property
    def is_navigating(self) -> bool:
        return self._session.reads.is_running("go to")

    def begin_go_to(self) -> None:
        self.box.setText(self._session.selection.path)
        self.box.selectAll()
        self.box.show()
        self.box.setFocus()
        self.update()

    def steps(self) -> list[tuple[str, Node]]:
        """The label and node of each step. An element is joined to its list's name, as in `node[0]`."""
        steps = []
        node = self._session.selection
        while parent := node.parent:
            is_joined = isinstance(parent, ListNode) and _is_subscripted(node) and parent.parent
            steps.append((printable(parent.label + node.label if is_joined else node.label)[:60], node))
            node = parent.parent if is_joined and parent.parent else parent
        return [(node.type_name, node), *reversed(steps)]

    def paintEvent(self, event: QPaintEvent) -> None:
        self._spans = []
        if self.box.isVisible():
            return
        colours, painter, advance = theme.colours(), QPainter(self), self.fontMetrics().horizontalAdvance
        steps = self.steps()
        room = self.width() - 2 * _MARGIN - advance(steps[0][0] + _SEPARATOR + "…")
        first = len(steps)
        while first > 1 and (room := room - advance(_SEPARATOR + steps[first - 1][0])) > 0:
            first -= 1
        if first > 1:
            steps[1:first] = [("…", steps[first - 1][1])]
        x = _MARGIN
        for at, (text, node) in enumerate(steps):
            is_last = at == len(steps) - 1
            ink = colours.accent if node is self._hovered else colours.text if is_last else colours.dim
            self._spans.append((x, x + advance(text), node))
            for part, colour in ((text, ink), ("" if is_last else _SEPARATOR, colours.dim)):
                painter.setPen(colour)
                painter.drawText(x, 0, advance(part) + 2, self.height() - 3, Qt.AlignmentFlag.AlignVCenter.value, part)
                x += advance(part)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = self._node_under(event)
        self.setCursor(Qt.CursorShape.PointingHandCursor if self._hovered else Qt.CursorShape.IBeamCursor)
        self.update()

    def leaveEvent(self, event: object) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if node := self._node_under(event):
            self._session.select(node)
            self.finished.emit()
        else:
            self.begin_go_to()

    def _node_under(self, event: QMouseEvent) -> Node | None:
        return next((node for left, right, node in self._spans if left - 4 <= event.position().x() <= right + 4), None)

    def _on_selected(self, node: Node) -> None:
        self.setAccessibleDescription(node.path)
        self.update()

    def _go(self) -> None:
        def arrive(place: tuple[Node, int | None]) -> None:
            node, offset = place
            self._session.select(node)
            if offset is not None:
                self.offset_reached.emit(offset)
            self._finish()

        def show_error(error: ProtoloupeError) -> None:
            self.error_label.setText(sentence(error))
            self.error_label.setToolTip(plain_tip(sentence(error)))
            self.error_label.setMaximumWidth(self.width() * 2 // 3)
            self.error_label.setStyleSheet(f"color: {theme.colours().damage.name()}")

        work = partial(locate, self._session.snapshot, self.box.text())
        self._session.read("go to", "Going there", work, arrive, show_error)
        self.going.emit()

    def _finish(self) -> None:
        self.finished.emit()
        self.box.hide()
        self.update()


def _is_subscripted(node: Node) -> bool:
    return any(isinstance(step, Subscript) for step in node.place.steps[:1])
