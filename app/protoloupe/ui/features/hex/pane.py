"""Links the bytes to the session: the selected field is marked, a click selects a field, and typing is an edit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Final

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QCheckBox, QHBoxLayout, QMenu, QSizePolicy, QVBoxLayout, QWidget

from protoloupe.containers import registry
from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.editing.editor import Event
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.navigation import buffer_owner, child_buffer, nearest_present, node_at
from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import MESSAGE, FieldOverride
from protoloupe.tree.scalar_text import parse_value, printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.hex.copy_formats import COPY_FORMATS, format_bytes
from protoloupe.ui.features.hex.marks import Marks, Span, damage_in, marks_in
from protoloupe.ui.features.hex.view import HexView
from protoloupe.ui.features.reading import change_reading, takes_reading
from protoloupe.ui.widgets.controls import plain_label
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS

_PAUSE_MS: Final = 40  # damage at every depth is looked for only once scrolling rests


class HexPane(QWidget):
    """The pane that shows the document's bytes: a hex view kept in step with the selection, and a status line."""

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._session = session
        self._owner: Node = session.snapshot.root  # its children lie in the bytes that are shown
        self._selected_path: str | None = None
        self._picked: Node | None = None  # selected from here, so the cursor is where the user wants it
        self._pointed: tuple[str, int] | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._find_damage)
        self.view = HexView(self)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.origin = plain_label(dim=True)
        self.position = plain_label(dim=True)
        self.unpacked = QCheckBox("Show unpacked")
        self.setFocusProxy(self.view)

        strip = QWidget()
        strip.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # its text never resizes the pane
        strip.setFixedHeight(self.unpacked.sizeHint().height() + 2)
        self.origin.setMinimumWidth(1)
        footer = QHBoxLayout(strip)
        footer.setContentsMargins(8, 0, 8, 0)
        footer.setSpacing(12)
        footer.addWidget(self.origin, 1)
        footer.addWidget(self.unpacked)
        footer.addWidget(self.position)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.view, 1)
        layout.addWidget(strip)

        self.view.scrolled.connect(self._mark)
        self.view.cursor_moved.connect(self._show_position)
        self.view.picked.connect(self._select_at_cursor)
        self.view.typed.connect(self._overwrite)
        self.view.copy_asked.connect(self.copy)
        self.view.paste_asked.connect(self.paste)
        self.view.customContextMenuRequested.connect(self._pop_up_menu)
        self.unpacked.clicked.connect(self._switch_buffer)
        session.changed.connect(self._follow_change)
        session.selected.connect(self._follow_selection)
        self._follow_selection()

    def go_to(self, offset: int) -> None:
        """Put the cursor on one of the document's own bytes, and select the deepest field that holds it."""
        self._show(self._session.snapshot.root)
        self.view.reveal(offset, offset + 1)
        self._select_at_cursor()

    def point_at(self, path: str, offset: int) -> None:
        """Select a field, with the cursor this far into its payload."""
        self._pointed = path, offset
        self._session.select(path)

    @property
    def chosen(self) -> Span:
        """The selected bytes; failing that, those of the selected field."""
        span = self._session.selection.span
        if span and span.buffer.key == child_buffer(self._owner).key:
            return self.view.selection or (span.start, span.end)
        return self.view.selection or (0, self.view.data.size)

    def copy(self, format_name: str = "hex") -> None:
        data = self.view.data.slice(*self.chosen)

        def put(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._session.status_message.emit(f"Copied {counted(data.size, 'byte')} as {format_name}")

        self._session.read("copied bytes", "Copying", lambda: format_bytes(data, format_name), put)

    def paste(self) -> None:
        """Type the clipboard over the bytes: as hex digits, or in the column of characters as text."""
        scalar = SCALARS["string" if self.view.is_in_text else "bytes"]
        try:
            content = scalar.encode(parse_value(QApplication.clipboard().text(), scalar))
        except ProtoloupeError as error:
            self._session.jobs.failed.emit(error)
        else:
            self._overwrite(self.view.selection[0] if self.view.selection else self.view.offset, content)

    def read_selection(self) -> None:
        self._read_range(*self.chosen)

    def read_from_here(self) -> None:
        self._read_range(self.view.selection[0] if self.view.selection else self.view.offset, None)

    def menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def add(title: str, run: Callable[[], object], is_enabled: bool = True) -> None:
            action = menu.addAction(title)
            action.triggered.connect(lambda: run())
            action.setEnabled(is_enabled and self.view.data.size > 0)

        for format_name in COPY_FORMATS:
            add(f"Copy as {format_name}", partial(self.copy, format_name))
        add("Paste over", self.paste)
        menu.addSeparator()
        can_slice = self._owner.parent is None or self._owner.containing_message is not None
        add("Read selection as a message", self.read_selection, can_slice and self.view.selection is not None)
        add("Read from here", self.read_from_here, can_slice)
        if self.view.outside:
            add("Read all the bytes", lambda: self._read_slice(None))
        return menu

    def _pop_up_menu(self, point: QPoint) -> None:
        self.menu().popup(self.view.viewport().mapToGlobal(point))

    def _read_range(self, start: int, end: int | None) -> None:
        """Decode a byte range as a message. Inside a field it becomes an override, so edits still fix lengths."""
        from protoloupe.containers.headers.slice import slice_layer

        owner, size = self._owner, self.view.data.size

        def read(field: Node | None) -> None:
            if field and (place := field.occurrence):
                first, last = place.payload_start, place.payload_end
                layer = slice_layer(start - first, (end or last) - first, last - first)
                change_reading(self._session, field, MESSAGE, (layer,))
            else:
                self._read_slice(slice_layer(start, end or size, size))

        self._session.read("slice", "Reading", lambda: _field_around(owner, start, end or start + 1), read)

    def _read_slice(self, layer: str | None) -> None:
        owner = self._owner
        around = child_buffer(owner).layers[len(owner.span.buffer.layers) if owner.parent and owner.span else 0 :]
        layers = (*around, layer) if layer else around

        def reread(document: Document) -> None:
            if owner.parent:
                given = document.options.overrides.get(owner.number_path, FieldOverride())
                document.set_override(owner.number_path, replace(given, type=MESSAGE, layers=layers))
            else:
                document.reread(replace(document.options, layers=layers))

        self._session.edit("Reading", reread, lambda _: self.view.move_cursor(self.view.offset))

    def _follow_change(self, event: Event) -> None:
        """Show the new bytes at once; the new selection may have to wait for an index."""
        if event.kind == "reopened":
            self._selected_path = None
        if self._owner.parent is None or event.kind == "reopened":
            self._show(self._session.snapshot.root)

    def _follow_selection(self) -> None:
        node = self._session.selection
        is_from_here = node is self._picked
        is_same = node.path == self._selected_path
        is_inside = self._owner.parent is not None and self._owner.path == node.path and _is_unpacked(node)
        self._selected_path, self._picked = node.path, None
        old_key = child_buffer(self._owner).key
        stays_inside = is_inside and (is_from_here or is_same or self.view.hasFocus())
        present = nearest_present(node)
        is_absent_inside = present is not node and _is_unpacked(present)
        self._show(present if stays_inside or is_absent_inside else buffer_owner(node))
        is_typing = self.view.hasFocus() and self._session.is_editing
        is_other_buffer = old_key != child_buffer(self._owner).key
        if is_other_buffer or not (is_from_here or is_same or is_typing):
            self._reveal_selection()
        pointed, self._pointed = self._pointed, None
        if pointed and pointed[0] == node.path and node.content:
            self._show(node if _is_unpacked(node) else self._owner)
            at = node.content.start + pointed[1]
            self.view.reveal(at, at + 1)

    def _switch_buffer(self) -> None:
        node = self._session.selection
        self._show(node if self.unpacked.isChecked() else buffer_owner(node))
        self._reveal_selection()

    def _reveal_selection(self) -> None:
        node = nearest_present(self._session.selection)
        if region := node.content if node is self._owner else node.span:
            self.view.reveal(region.start, region.end)

    def _show(self, owner: Node) -> None:
        self._owner, selection = owner, self._session.selection
        buffer, content = child_buffer(owner), owner.content
        margins = [(0, content.start), (content.end, buffer.data.size)] if content else []
        self.view.outside = [(start, end) for start, end in margins if start < end]
        self.origin.setText(_origin(owner))
        self.unpacked.setVisible(_is_unpacked(selection))
        self.unpacked.setChecked(owner is selection)
        if buffer.data is self.view.data:
            self._mark()
        else:
            self.view.set_data(buffer.data)
        self._show_position()

    def _mark(self) -> None:
        session, view, key = self._session, self.view, child_buffer(self._owner).key
        node, (start, end) = session.selection, view.visible
        view.edited = [] if key else session.state.baseline.edited_ranges(view.data, start, end)

        def show(marks: Marks) -> None:
            view.marks = marks
            view.viewport().update()

        if session.state.detection.unread_notation:  # text, which would be all damage as wire format
            view.damage = ()
            show(Marks())
        elif node.snapshot is self._owner.snapshot:
            session.read("hex marks", "Indexing", lambda: marks_in(node, key, start, end), show, _ignore_error)
            self._pause.start()

    def _find_damage(self) -> None:
        owner, (start, end) = self._owner, self.view.visible

        def show(damage: list[Span]) -> None:
            if owner.snapshot is self._owner.snapshot:
                self.view.damage = damage
                self.view.viewport().update()

        self._session.read("hex damage", "Indexing", lambda: damage_in(owner, start, end), show, _ignore_error)

    def _show_position(self) -> None:
        if selection := self.view.selection:
            start, end = selection
            self.position.setText(f"{counted(end - start, 'byte')} selected, {start:#x}–{end - 1:#x}")
        else:
            offset, size = self.view.offset, self.view.data.size
            self.position.setText(f"Offset {offset:#x} ({offset:,}) of {size:,}" if size else "No bytes yet")
        self.view.setAccessibleDescription(self.position.text())

    def _select_at_cursor(self) -> None:
        owner, offset = self._owner, self.view.offset

        def select(node: Node) -> None:
            self._picked = node
            self._session.select(node)

        self._session.read("selection", "Going there", lambda: node_at(owner, offset), select)

    def _overwrite(self, offset: int, content: bytes) -> None:
        owner = self._owner
        self._session.edit("Typing over bytes", lambda document: document.overwrite(owner, offset, Rope(content)))


def _field_around(owner: Node, start: int, end: int) -> Node | None:
    """The deepest field whose payload holds the range. None in damaged data, where a field may be an accident."""
    node = node_at(owner, start)
    while node.parent and node is not owner and not owner.damage:
        place = node.occurrence
        is_around = place and place.payload_start <= start and end <= place.payload_end
        if is_around and node.wire_type == codec.LENGTH_DELIMITED and takes_reading(node):
            return node
        node = node.parent
    return None


def _is_unpacked(node: Node) -> bool:
    return bool(node.span and node.span.buffer.key != child_buffer(node).key)


def _origin(owner: Node) -> str:
    layers = child_buffer(owner).layers
    if not layers:
        return ""
    where = printable(owner.path) or "the file"
    if has_own_names(owner.snapshot.decoding.message_type) and registry.notation_of(layers[-1:]):
        return "A stand-in binary form: with no schema, its field numbers are made up"
    if isinstance(owner, StreamNode) and owner.framing.separator_size:
        return f"The records of {where} ({printable(', '.join(layers))}), with a gap before each"
    if registry.notation_of(layers[-1:]):
        return f"The binary form of {where}, which is {printable(', '.join(layers))}"
    return f"Unpacked bytes of {where} ({printable(', '.join(layers))})"


def _ignore_error(error: ProtoloupeError) -> None:
    """Ignore the error: the view reports unreadable bytes when it paints them."""
