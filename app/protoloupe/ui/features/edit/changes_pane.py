"""The pane of unsaved changes, each with Revert where it can be taken back alone."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.editing.commands import Overwrite
from protoloupe.editing.history import Change
from protoloupe.editing.set_from_text import payload_chunks
from protoloupe.errors import EditError
from protoloupe.lazy import Lazy
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.field_path import APPEND, FieldPath, Index, Subscript
from protoloupe.tree.list_nodes import FieldList
from protoloupe.ui.core.document_state import DocumentState
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import button, plain_label
from protoloupe.ui.widgets.text_list import TextList


def reverter(state: DocumentState, row: int) -> Callable[[Document], object] | None:
    """The edit that reverts one change. None if a later change may have moved it, so only Undo is safe."""
    changes, last = state.changes, state.last_done
    change = changes[row]
    if last and len(last.changes) == 1 and last.changes[0] is change:
        return Document.undo
    path, later = FieldPath.parse(change.path), changes[row + 1 :]
    if not change.command.sets_value or APPEND in path.steps or any(_may_move(each, path) for each in later):
        return None
    if any(each.command.is_bulk and _may_move(each, path) for each in changes[:row]):
        return None

    def restore(document: Document) -> None:
        node = paths.resolve(document.root, change.path)
        original = document.baseline.original(node)
        first = next(each for each in changes if each.path == change.path)
        with document.transaction("Revert"):
            if isinstance(original, FieldList):
                document.set_payload(node, Rope.from_chunks(payload_chunks(original)))
            elif original:
                document.set_payload(node, original.payload)
            elif first.old == "":
                document.delete(node)
            else:
                raise EditError(f"{change.path} was added since the last save, so it has no saved value: use Undo")

    return restore


def _may_move(change: Change, path: FieldPath) -> bool:
    changed = FieldPath.parse(change.path)
    if change.command.sets_value:
        return changed != path and path.starts_with(changed)
    return path.starts_with(changed.parent if isinstance(changed.last, Subscript) else changed)


class ChangesPane(QWidget):
    """The list of unsaved changes, with a Revert button."""

    counted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.changes: list[Change] = []
        self.listing = TextList("Unsaved changes", {"Field": 36, "Before": 32, "After": 20}, "No unsaved changes")
        self.revert = button("Revert", self._revert)
        self._hint = plain_label(dim=True)
        self._footer = QWidget()
        layouts.row(self.revert, self._hint, on=self._footer, grow=self._hint, margins=(6, 4, 6, 4))
        layouts.column(self.listing, self._footer, on=self, spacing=0)
        self.setFocusProxy(self.listing)
        self.listing.chosen.connect(self._go_to)
        session.changed.connect(self._refresh)
        self._refresh()

    @property
    def summary(self) -> str:
        return counted(len(self.changes), "unsaved change") if self.changes else ""

    def _refresh(self) -> None:
        changes = self.changes = self._session.state.changes
        self.listing.show_rows(Lazy(len(changes), lambda row: _texts(changes[row])))
        self._footer.setVisible(bool(changes))
        self.revert.setEnabled(False)
        self._hint.setText("Select a change to see it in the tree.")
        self.counted.emit()

    def _go_to(self, row: int) -> None:
        can_revert = bool(reverter(self._session.state, row))
        self.revert.setEnabled(can_revert)
        self._hint.setText("" if can_revert else "This change cannot be taken back by itself: use Undo.")
        change, root = self.changes[row], self._session.snapshot.root
        if isinstance(command := change.command, Overwrite):
            self._session.read(
                "selection",
                "Going there",
                lambda: command.subject(paths.resolve(root, change.path)),
                self._session.select,
                lambda error: None,
            )
        else:
            steps = (Index.of(-1) if step == APPEND else step for step in FieldPath.parse(change.path).steps)
            self._session.select(str(FieldPath(tuple(steps))), lambda error: None)

    def _revert(self) -> None:
        if self.listing.row >= 0 and (work := reverter(self._session.state, self.listing.row)):
            self.listing.setFocus()
            self._session.edit("Reverting", work)


def _texts(change: Change) -> tuple[str, str, str]:
    where = change.path or ("(bytes)" if isinstance(change.command, Overwrite) else "(whole message)")
    before = "not known" if change.old is None else change.old or "not set"
    return where, before, "changed" if change.new is None else change.new or "empty"
