"""The field editor's input for one value: it picks the editor, applies what is typed, and shows errors.

What is typed is applied on Enter, and whenever the user moves on. A bad value is never applied and never dropped:
it is there again, with its explanation, when the user comes back to the field.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from PySide6.QtWidgets import QWidget

from protoloupe.errors import ProtoloupeError
from protoloupe.tree.meanings import ValueKind
from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import NumberPath
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector import editors
from protoloupe.ui.features.inspector.details import Editable, EditorKind
from protoloupe.ui.features.inspector.editors import Edit, ValueEditor
from protoloupe.ui.features.inspector.labels import WrappingLabel
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import sentence

_EDITORS: Final[dict[EditorKind, Callable[[], ValueEditor]]] = {
    "line": editors.LineEditor,
    "enum": editors.EnumEditor,
    "bool": editors.BoolEditor,
    "string": editors.StringEditor,
    "bytes": editors.BytesEditor,
    "time": editors.TimeEditor,
    "key": editors.KeyEditor,
    "name": editors.NameEditor,
    "line_string": editors.LineStringEditor,
    "line_bytes": editors.LineBytesEditor,
    "meaning": editors.LineEditor,
    "json": editors.JsonEditor,
}


class _Draft(NamedTuple):
    text: str
    form: str
    problem: str


@dataclass
class InputMemory:
    """What the inputs of one document share, since any of them may show a field next."""

    drafts: dict[tuple[str, EditorKind], _Draft] = field(default_factory=dict)  # refused texts, by path
    kinds: dict[NumberPath, ValueKind | None] = field(default_factory=dict)  # the meanings chosen or typed in


class ValueInput(QWidget):
    """A widget that holds the editor for a value's kind, over a line for a hint or an error."""

    def __init__(self, session: Session, memory: InputMemory, line_height: int = 0) -> None:
        """With a `line_height` it is in a row of the form, where no line may come and go as the user types."""
        super().__init__()
        self.editor: ValueEditor | None = None
        self.hint = WrappingLabel(colour="dim")
        self.problem = WrappingLabel(colour="damage")
        self.problem.setAccessibleName("Why the value is not applied")
        self._session = session
        self._node: Node | None = None
        self._editors: dict[EditorKind, ValueEditor] = {}
        self._sent: str | None = None  # the text that was last applied or refused
        self._memory, self._drafts = memory, memory.drafts
        self._editable = Editable("line", b"")
        self._line_height = line_height
        self._is_presenting = False
        self._rows = layouts.column(self.problem, self.hint, on=self, spacing=1 if line_height else 4)
        self.hide()

    def present(self, node: Node, editable: Editable | None, name: str = "") -> None:
        editor = self._editor_for(editable.kind) if editable else None
        if self._node and self.editor and self._is_unsent():
            if editor is self.editor and node.path == self._node.path:
                self._node = node
                return
            self._apply(is_deferred=True)
        self._is_presenting = True
        previous, self.editor, self._node, self._sent = self.editor, editor, node, None
        had_focus = bool(previous and previous.hasFocus())
        self.problem.set_text("")
        if editor and editable:
            self._editable = editable
            editor.present(node, editable)
            editor.set_placeholder(editable.placeholder if self._line_height else "")
            if name:
                editor.control.setAccessibleName(name)
            if draft := self._drafts.get((node.path, editable.kind)):
                editor.resume(draft.text, draft.form)
                self._sent = draft.text
                self.problem.set_text(draft.problem)
            self.hint.set_text("" if draft else editor.hint)
            self.setFocusProxy(editor)
            editor.show()
            if had_focus:
                editor.setFocus()
        if previous and previous is not editor:
            previous.hide()
        self.setVisible(editor is not None)
        self._is_presenting = False

    def leave(self) -> None:
        """Apply what is still typed, and let go of the node."""
        if self._is_unsent():
            self._apply(is_deferred=True)
        self._node = None

    def _editor_for(self, kind: EditorKind) -> ValueEditor:
        if kind not in self._editors:
            editor = self._editors[kind] = _EDITORS[kind]()
            self._rows.insertWidget(0, editor)
            editor.typed.connect(self._on_typed)
            editor.entered.connect(self._on_entered)
            editor.left.connect(self._on_left)
            editor.cancelled.connect(self._on_cancelled)
            if self._line_height:
                editor.is_in_form = True
                editor.setFixedHeight(self._line_height)
        return self._editors[kind]

    def _is_unsent(self) -> bool:
        editor = self.editor
        return bool(
            editor and self._node and not self._is_presenting and editor.is_dirty and editor.text() != self._sent
        )

    def _on_typed(self) -> None:
        if self.editor and self._node and not self._is_presenting:
            self._sent = None
            self._drafts.pop((self._node.path, self._editable.kind), None)
            self.problem.set_text("")
            has_keys = self.editor.is_dirty and not self._line_height
            self.hint.set_text(self.editor.hint or (self.editor.keys if has_keys else ""))

    def _on_entered(self) -> None:
        is_untouched = self.editor and self._node and not (self.editor.is_dirty or self._node.is_present)
        if self._is_unsent() or (is_untouched and not self._line_height):
            self._apply()

    def _on_left(self) -> None:
        if self._is_unsent():
            self._apply()

    def _on_cancelled(self) -> None:
        if self.editor:
            self.editor.cancel()
            self._on_typed()

    def _apply(self, is_deferred: bool = False) -> None:
        """Send what is typed as an edit. A deferred one waits until every pane has seen the new selection."""
        session, editor, node, editable = self._session, self.editor, self._node, self._editable
        assert editor and node
        text, form = editor.text(), editor.form
        self._sent = text

        def is_shown() -> bool:
            is_here = self.editor is editor and self._node is not None and self._node.path == node.path
            return is_here and not is_deferred and editor.text() == text

        def refuse(error: ProtoloupeError) -> None:
            draft = self._drafts[node.path, editable.kind] = _Draft(text, form, sentence(error))
            session.status_message.emit(f"Not applied to {printable(node.path)}: {printable(str(error))}")
            if is_shown():
                self.problem.set_text(draft.problem)
                self.hint.set_text("")

        def accept(path: object) -> None:
            if session.snapshot is node.snapshot and is_shown():  # another spelling of the value that it has
                self._on_cancelled()
            elif isinstance(editor, editors.KeyEditor) and not is_deferred and not self._line_height:
                session.select(str(path))

        def send(edit: Edit) -> None:
            if editable.meaning:  # it keeps the form that it was typed in, however unlikely the new value
                self._memory.kinds[node.number_path] = editable.meaning.kind
            session.edit("Setting the value", edit, accept, refuse)
            if isinstance(editor, editors.KeyEditor):  # what is typed next needs the new path
                session.hold_input()

        try:
            is_removed = editable.is_removed_when_empty and not text.strip()
            edit: Edit = (lambda document: document.delete(node)) if is_removed else editor.edit(node)
        except ProtoloupeError as error:
            refuse(error)
            return
        if is_deferred:
            session.jobs.post(lambda: send(edit))
        else:
            send(edit)
