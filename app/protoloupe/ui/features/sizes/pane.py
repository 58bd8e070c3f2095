"""The sizes pane. Choosing a part selects it in the tree; opening one zooms into its fields or its largest elements."""

from __future__ import annotations

from typing import Final, NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QComboBox, QSplitter

from protoloupe.analysis.sizes.largest import FEW_ENOUGH_TO_LIST, itemise_bulk, largest_elements, locate
from protoloupe.analysis.sizes.measuring import measure
from protoloupe.analysis.sizes.parts import SizePart
from protoloupe.analysis.tensors.formats import holds_bytes, list_scalar
from protoloupe.display import format_size
from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.sizes.size_table import SizeTable
from protoloupe.ui.features.sizes.treemap import Treemap
from protoloupe.ui.widgets.controls import button, plain_label

ELEMENTS_LISTED: Final = 500
_BULK_LISTED: Final = 50
_WIDE: Final = 1.3  # width over height


class _Zoom(NamedTuple):
    """One level of the zoom history."""

    scope: str = ""  # the path of the message that is measured
    field: str | None = None  # the path of one of its parts
    by_element: bool = False


class SizesPane(FollowingPane):
    """The pane that breaks a document's size down by field, as a table and a treemap that zoom together."""

    array_opened = Signal(object)  # a Node

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table, self.treemap, self.mode = SizeTable(), Treemap(), QComboBox()
        self.shown: SizePart | None = None
        self._zooms = [_Zoom()]
        self._zoom_shown: _Zoom | None = None  # the last of them, once it is measured
        self._measured: dict[str, tuple[Node, SizePart]] = {}  # by scope
        self._back = button("Zoom Out", self.zoom_out)
        self._back.setToolTip("Backspace")
        self._left: str | None = None  # the path of the part that was last zoomed out of
        self.mode.addItems(["By field", "Largest elements"])
        self.mode.setAccessibleName("Breakdown")
        self.mode.hide()
        self.top_row.insertWidget(0, self._back)
        self.top_row.addWidget(plain_label("Double-click or Enter zooms in", dim=True))
        self.top_row.addWidget(self.mode)
        body = self._body = QSplitter(childrenCollapsible=False)
        body.addWidget(self.table)
        body.addWidget(self.treemap)
        body.setSizes([1100, 900])
        self.column.addWidget(body, 1)
        self.setFocusProxy(self.table)
        within = Qt.ShortcutContext.WidgetWithChildrenShortcut
        QShortcut(QKeySequence("Backspace"), self, self.zoom_out, context=within)
        self.mode.activated.connect(self._on_mode_chosen)
        self.table.chosen.connect(self._on_part_chosen)
        self.table.itemActivated.connect(lambda item: self.zoom_in(item.part))
        self.treemap.chosen.connect(self._on_tile_chosen)
        self.treemap.opened.connect(self.zoom_in)
        self.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Beside the tree there is no room for the table and the treemap side by side."""
        is_wide = self.width() > _WIDE * self.height()
        self._body.setOrientation(Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical)

    def zoom_in(self, part: SizePart) -> None:
        """Show what is inside a part. For an array of numbers or bytes, emit `array_opened` instead."""
        if self._zoom_shown is None or part.kind not in ("field", "element"):
            return
        scope, root = self._zoom_shown.scope, self.session.snapshot.root
        if part.kind == "field" and (part.children or part.count > 1):
            self._go(_Zoom(scope, part.path, not part.has_fields or 1 < part.count <= FEW_ENOUGH_TO_LIST))
            return
        top = self._measured[scope][0]

        def find() -> tuple[Node, bool]:
            node = paths.resolve(root, part.path) if part.kind == "element" else locate(top, part)
            return node, bool(list_scalar(node) or holds_bytes(node))

        def enter(found: tuple[Node, bool]) -> None:
            node, is_array = found
            if isinstance(node, MessageNode | StreamNode):
                self._go(_Zoom(node.path))
            elif is_array:
                self.array_opened.emit(node)

        self.run_latest("Zooming in", find, enter)

    def zoom_out(self) -> None:
        if len(self._zooms) > 1:
            left = self._zooms.pop()
            self._left = left.field or left.scope
            self.refresh()

    def refresh(self) -> None:
        zoom, root = self._zooms[-1], self.session.snapshot.root
        known = self._measured.get(zoom.scope)

        def work() -> tuple[Node, SizePart, SizePart, SizePart]:
            top = paths.resolve(root, zoom.scope)
            if known and known[0].snapshot is root.snapshot:
                whole = known[1]
            else:
                itemise_bulk(top, whole := measure(top), _BULK_LISTED)
            part = next((each for each in whole.descendants() if each.path == zoom.field), None)
            if zoom.field is not None and part is None:
                raise PathError(f"{zoom.field} is gone")
            part = part or whole
            return top, whole, part, largest_elements(top, part, ELEMENTS_LISTED) if zoom.by_element else part

        if not self.shown:
            self.heading.setText("Measuring…")
        if self._back.hasFocus() and len(self._zooms) == 1:
            self.setFocus()
        self._back.setEnabled(len(self._zooms) > 1)
        self.run_latest("Measuring", work, lambda found: self._show(zoom, *found))

    def fail(self, error: object) -> None:
        if len(self._zooms) > 1:
            self.zoom_out()
        else:
            self.warn(error)

    def _go(self, zoom: _Zoom) -> None:
        if zoom != self._zooms[-1]:
            self._zooms.append(zoom)
            self.refresh()

    def _show(self, zoom: _Zoom, top: Node, whole: SizePart, part: SizePart, shown: SizePart) -> None:
        scopes = {each.scope for each in self._zooms}
        self._measured = {scope: kept for scope, kept in self._measured.items() if scope in scopes}
        self._measured[zoom.scope] = top, whole
        self.shown, self._zoom_shown = shown, zoom
        count = f" in {part.count:,} occurrences" if part.count > 1 else ""
        self.heading.setText(f"{printable(shown.path) or 'Whole document'}:  {format_size(shown.size)}{count}")
        note = shown.note or whole.note
        self.say(note[:1].upper() + note[1:])
        self.mode.setCurrentIndex(zoom.by_element)
        self.mode.setVisible(part.count > 1 and part.has_fields)
        self.treemap.show_part(shown)
        selected = self.table.selected_part
        self.table.show_part(shown, self._left or (selected.path if selected else None))
        self.treemap.mark(self.table.selected_part)
        self._left = None

    def _on_mode_chosen(self, index: int) -> None:
        self._zooms[-1] = self._zooms[-1]._replace(by_element=bool(index))
        self.refresh()

    def _on_tile_chosen(self, part: SizePart) -> None:
        if item := self.table.item_for(part):
            self.table.setCurrentItem(item)
            self.table.setFocus()

    def _on_part_chosen(self, part: SizePart) -> None:
        self.treemap.mark(part)
        if part.kind == "element":
            self.drop("Going there")
            self.session.select(part.path)
        elif part.kind == "field" and self._zoom_shown:
            top = self._measured[self._zoom_shown.scope][0]
            self.run_latest("Going there", lambda: locate(top, part), self.session.select)
