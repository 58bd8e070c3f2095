"""An editor for each kind of value. It holds what is typed, and turns that into an edit; the panel applies it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent, QTextDocument, QTextOption
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QTabBar,
    QWidget,
)

from protoloupe.document.document import Document
from protoloupe.errors import EditError
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import Rope
from protoloupe.tree.meanings import Meaning
from protoloupe.tree.meanings.times import format_time, parse_time
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.summary import TIMESTAMP
from protoloupe.ui.features.inspector.details import Editable
from protoloupe.ui.features.inspector.editor_format import FORMS, EditorFormat
from protoloupe.ui.features.inspector.interpretations import check_name
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.commit_filter import CommitOnFocusOut
from protoloupe.ui.widgets.controls import ENTER_KEYS
from protoloupe.wire import guess

Edit = Callable[[Document], object]

_STEPS: Final = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_MAX_LINES: Final = 10
_MEASURED_LETTERS: Final = 3000


class ValueEditor(QWidget):
    """The base class of value editors: it wraps one input control and turns its text into an edit."""

    typed = Signal()
    entered = Signal()  # the user asks for the value, even if it is the one shown
    left = Signal()
    cancelled = Signal()
    keys = "Enter applies, Esc cancels."
    is_in_form = False

    def __init__(self, control: QWidget, name: str) -> None:
        super().__init__()
        self.control = control
        self.hint = ""
        self._shown = ""
        self._meaning: Meaning | None = None
        self.rows = layouts.column(control, on=self, spacing=4)
        self.setFocusProxy(control)
        control.setAccessibleName(name)
        CommitOnFocusOut(control, self.left.emit)
        control.installEventFilter(self)

    def text(self) -> str:
        raise NotImplementedError

    def set_text(self, text: str) -> None:
        raise NotImplementedError

    @property
    def is_dirty(self) -> bool:
        return self.text() != self._shown

    @property
    def form(self) -> str:
        return ""

    def resume(self, text: str, form: str) -> None:
        """Restore text that was typed earlier but not applied."""
        self.set_text(text)

    def present(self, node: Node, editable: Editable) -> None:
        self.hint, self._meaning = editable.hint, editable.meaning
        self.show_text(editable.content.decode())

    def set_placeholder(self, text: str) -> None:
        """Shown while the editor is empty."""

    def show_text(self, text: str) -> None:
        if self.text() != text:
            self.set_text(text)
        self._shown = self.text()

    def cancel(self) -> None:
        self.set_text(self._shown)

    def edit(self, node: Node) -> Edit:
        """The edit that applies the text. Raises EditError if the text is invalid in any document."""
        text = self.text()
        if self._meaning:
            payload = Rope(self._meaning.encode(text))
            return lambda document: document.set_payload(node, payload)
        return lambda document: document.set(node, text)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        is_enter = event.key() in ENTER_KEYS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        is_escape = event.key() == Qt.Key.Key_Escape and self.is_dirty
        if event.type() == QEvent.Type.ShortcutOverride:
            is_history = any(map(event.matches, (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)))
            event.setAccepted(is_enter or is_escape)
            return is_enter or is_escape or (is_history and not self.is_dirty)  # then Undo is the document's
        if event.type() == QEvent.Type.KeyPress and (is_enter or is_escape):
            (self.entered if is_enter else self.cancelled).emit()
            return True
        return False


class LineEditor(ValueEditor):
    """A one-line editor. Numbers stay text until they are encoded, so all 64 bits are exact."""

    control: QLineEdit

    def __init__(self, name: str = "Value") -> None:
        super().__init__(QLineEdit(), name)
        self.control.setMaxLength(1 << 30)
        self.control.textEdited.connect(self.typed)

    def text(self) -> str:
        return self.control.text()

    def set_text(self, text: str) -> None:
        self.control.setText(text)
        self.control.setCursorPosition(0)

    def show_text(self, text: str) -> None:
        super().show_text(text)
        if not self.control.hasFocus():  # a long text shows its start again
            self.control.setCursorPosition(0)

    def set_placeholder(self, text: str) -> None:
        self.control.setPlaceholderText(text)


class TimeEditor(LineEditor):
    """An editor for a Timestamp or a Duration in ISO form."""

    def edit(self, node: Node) -> Edit:
        text = self.text().strip()
        if node.descriptor and node.descriptor.full_name == TIMESTAMP:
            text = format_time(parse_time(text)) or text
        elif not text.lstrip("-")[:1].isdigit():
            raise EditError("this is not a duration, such as 1.5s")
        elif text[-1].isdigit():
            text += "s"
        return lambda document: document.set(node, text)


class LineStringEditor(LineEditor):
    """A one-line editor for a string, in which hidden characters show as escapes."""

    def __init__(self, name: str = "Value") -> None:
        super().__init__(name)
        self._editor_format = EditorFormat("Text")

    def present(self, node: Node, editable: Editable) -> None:
        has_escapes = b"\n" in editable.content or EditorFormat.of(editable.content, "Text").has_escapes
        self._editor_format = EditorFormat("Text", has_escapes=has_escapes)
        self.hint = self._editor_format.hint
        self.show_text(self._editor_format.write(editable.content).replace("\n", "\\n"))

    def edit(self, node: Node) -> Edit:
        text = self._string()
        return lambda document: document.set(node, text)

    def _string(self) -> str:
        return self._editor_format.read(self.text()).decode("utf-8", "surrogateescape")


class KeyEditor(LineStringEditor):
    """An editor for the key of a map entry."""

    def __init__(self) -> None:
        super().__init__("Key")

    def edit(self, node: Node) -> Edit:
        key = self._string()
        return lambda document: document.rename_key(node, key)


class LineBytesEditor(LineEditor):
    """A one-line editor for bytes: hex digits, or text between quotes, as in a row of the tree."""

    def present(self, node: Node, editable: Editable) -> None:
        data = editable.content
        is_text = data and guess.is_text(data, len(data)) and data.decode().isprintable()
        self.show_text(f'"{data.decode()}"' if is_text else data.hex(" "))

    def edit(self, node: Node) -> Edit:
        text = self.text().strip()
        is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
        data = EditorFormat("Text").read(text[1:-1]) if is_quoted else EditorFormat("Hex").read(text)
        return lambda document: document.set_payload(node, Rope(data))


class NameEditor(LineEditor):
    """An editor for the name that the user gives to a field with no schema."""

    def __init__(self) -> None:
        super().__init__("Name")

    def set_placeholder(self, text: str) -> None:
        super().set_placeholder("Name this field")

    def edit(self, node: Node) -> Edit:
        from protoloupe.analysis.drafts.naming import name_field

        name = self.text().strip()
        check_name(node, name)
        return lambda document: name_field(document, node, name)


class EnumEditor(ValueEditor):
    """A drop-down list of an enum's values, which also accepts a typed name or number."""

    control: QComboBox

    def __init__(self) -> None:
        super().__init__(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert), "Value")
        self._enum: object = None
        self.control.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.control.setCompleter(None)  # type: ignore[arg-type]  # it would make FLOAT16 of a typed FLOAT
        self.control.activated.connect(self.entered)
        self.control.editTextChanged.connect(self.typed)

    def present(self, node: Node, editable: Editable) -> None:
        assert isinstance(node, ScalarNode)
        enum_type = editable.meaning.enum_type if editable.meaning else node.enum_type
        if enum_type and enum_type is not self._enum:
            self._enum = enum_type
            self.control.clear()
            for value in enum_type.values:
                number = "" if has_own_names(enum_type) else f" ({value.number})"
                self.control.addItem(value.name + number, value.name)
        super().present(node, editable)

    def text(self) -> str:
        text = self.control.currentText()
        position = self.control.findText(text)
        return str(self.control.itemData(position)) if position >= 0 else text

    def set_text(self, text: str) -> None:
        position = self.control.findData(text)
        self.control.setCurrentIndex(position)
        self.control.setEditText(self.control.itemText(position) if position >= 0 else text)
        if line := self.control.lineEdit():
            line.setCursorPosition(0)

    def set_placeholder(self, text: str) -> None:
        if line := self.control.lineEdit():
            line.setPlaceholderText(text)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_step = isinstance(event, QKeyEvent) and event.key() in _STEPS and not event.modifiers()
        if event.type() == QEvent.Type.Wheel or (is_step and self.is_in_form):  # moving must not change a value
            event.ignore()
            return True
        return super().eventFilter(watched, event)


class BoolEditor(ValueEditor):
    """A check box for a bool, applied as soon as it is clicked."""

    control: QCheckBox
    keys = ""

    def __init__(self) -> None:
        super().__init__(QCheckBox("false"), "Value")
        self.control.toggled.connect(lambda: self.control.setText(self.text()))
        self.control.clicked.connect(self.entered)

    def text(self) -> str:
        return "true" if self.control.isChecked() else "false"

    def set_text(self, text: str) -> None:
        self.control.setChecked(text == "true")


class StringEditor(ValueEditor):
    """A multi-line editor for a string, which grows with its text."""

    control: QPlainTextEdit
    keys = "Enter applies, Shift+Enter starts a line, Esc cancels."

    def __init__(self) -> None:
        super().__init__(QPlainTextEdit(tabChangesFocus=True), "Value")
        self.editor_format = EditorFormat("Text")
        self._editable = Editable("string", b"")
        self.control.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.control.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.control.textChanged.connect(self.typed)
        self.control.textChanged.connect(self._fit_height)
        self._fit_height()

    def present(self, node: Node, editable: Editable) -> None:
        self._show_as(editable, "Text")

    def text(self) -> str:
        """`toPlainText` would turn a no-break space into a space."""
        return self.control.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    def set_text(self, text: str) -> None:
        self.control.setPlainText(text)

    def edit(self, node: Node) -> Edit:
        data = self.editor_format.read(self.text())
        if isinstance(node, ScalarNode) and node.scalar.name == "string":
            return lambda document: document.set(node, data.decode("utf-8", "surrogateescape"))
        return lambda document: document.set_payload(node, Rope(data))

    def _show_as(self, editable: Editable, form: str) -> None:
        self._editable, self.editor_format = editable, EditorFormat.of(editable.content, form)
        self.hint = editable.hint or self.editor_format.hint
        self.control.setReadOnly(not editable.is_whole)
        self.show_text(self.editor_format.write(editable.content))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()

    def _fit_height(self) -> None:
        """Fit the height to the text. A copy is measured, as the control lays out only lines that it has shown."""
        margin = self.control.document().documentMargin() + self.control.frameWidth()
        sample = QTextDocument(self.text()[:_MEASURED_LETTERS])
        sample.setDefaultFont(self.control.font())
        sample.setDefaultTextOption(self.control.document().defaultTextOption())
        sample.setDocumentMargin(margin)
        sample.setTextWidth(self.width())
        most = _MAX_LINES * self.control.fontMetrics().height() + 2 * margin
        self.control.setFixedHeight(math.ceil(min(sample.size().height(), most)) + 2)


class JsonEditor(StringEditor):
    """An editor for the JSON in a string, indented. What was stored on one line is stored so again."""

    def __init__(self) -> None:
        super().__init__()
        self.control.setFont(theme.monospace())

    def present(self, node: Node, editable: Editable) -> None:
        self._meaning = editable.meaning
        super().present(node, editable)

    def edit(self, node: Node) -> Edit:
        assert self._meaning
        typed = self.editor_format.read(self.text())
        compact = self._meaning.encode(typed.decode("utf-8", "surrogateescape"))
        payload = Rope(typed if b"\n" in node.payload.read().strip() else compact)
        return lambda document: document.set_payload(node, payload)


class BytesEditor(StringEditor):
    """An editor for bytes, with tabs to show them as hex, text or base64."""

    def __init__(self) -> None:
        super().__init__()
        self._path: str | None = None
        self.control.setFont(theme.monospace())
        self.forms = QTabBar(drawBase=False, expanding=False, documentMode=True)
        self.forms.setAccessibleName("Show the bytes as")
        for form in FORMS:
            self.forms.addTab(form)
        self.forms.currentChanged.connect(self._change_form)
        self.rows.insertLayout(0, layouts.row(self.forms, layouts.STRETCH))
        self.rows.setSpacing(0)
        self.setTabOrder(self.forms, self.control)

    def present(self, node: Node, editable: Editable) -> None:
        form = self.editor_format.form
        if node.path != self._path:
            is_text = editable.content and guess.is_text(editable.content, node.payload.size)
            self._path, form = node.path, "Text" if is_text else "Hex"
        self._show_as(editable, form)
        self.forms.setCurrentIndex(FORMS.index(form))

    @property
    def form(self) -> str:
        return self.editor_format.form

    def resume(self, text: str, form: str) -> None:
        self._show_as(self._editable, form)
        self.forms.setCurrentIndex(FORMS.index(form))
        self.set_text(text)

    def _change_form(self, position: int) -> None:
        """What is typed is carried over. If it cannot be read, the form stays, and the panel says why."""
        if FORMS[position] == self.editor_format.form:
            return
        self.left.emit()
        try:
            content = self.editor_format.read(self.text())
        except EditError:
            pass
        else:
            self._show_as(self._editable._replace(content=content), FORMS[position])
            self.typed.emit()
        self.forms.setCurrentIndex(FORMS.index(self.editor_format.form))
