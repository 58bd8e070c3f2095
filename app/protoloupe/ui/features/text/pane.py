"""The Text view: a text file's own text, or the selected message as text format or JSON."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeySequence, QPalette, QShortcut
from PySide6.QtWidgets import QApplication, QComboBox, QMenu, QMenuBar, QSizePolicy, QWidget

from protoloupe.display import counted
from protoloupe.editing.editor import Event
from protoloupe.editing.set_from_text import Syntax, context_of
from protoloupe.editing.source_text import has_source_text
from protoloupe.errors import LimitError, ProtoloupeError
from protoloupe.notation.context import TITLES
from protoloupe.notation.patch.line_ends import with_newlines
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.view import ViewWidget
from protoloupe.ui.features.text.actions import message_to_show
from protoloupe.ui.features.text.content import Content, content_at
from protoloupe.ui.features.text.editor import TextEditor
from protoloupe.ui.features.text.link import SelectionLink
from protoloupe.ui.widgets import controls, layouts, theme

_SYNTAXES: Final[tuple[Syntax, ...]] = ("text", "json")
_CHECK_PAUSE_MS: Final = 700
_MAX_CHECKED_WHILE_TYPING: Final = 500_000  # characters. A longer text is checked when it is applied


class TextPane(ViewWidget):
    """The Text view. Typed text stays until it is applied whole, or until the user says that it may go."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._content: Content | None = None
        self._is_applying = False
        self._is_overtaken = False  # the document was edited elsewhere while this held typed text
        self._is_error = False
        self.heading = controls.plain_label(dim=True)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.syntax = QComboBox()
        self.syntax.setAccessibleName("Notation")
        self.syntax.addItems(["Text format", "JSON"])
        self.editor = TextEditor(session, "The text")
        self.editor.setReadOnly(True)
        self.remark = controls.plain_label(wrap=True)
        self.remark.hide()
        self.apply = controls.button("Apply", self._apply_now)
        self.apply.setToolTip("Ctrl+Enter. Saving or leaving the view also applies the text")
        self.discard = controls.button("Discard…", self._ask_to_discard)
        row = layouts.row(self.heading, self.syntax, self.discard, self.apply, grow=self.heading)
        layouts.column(row, self.editor, self.remark, on=self, grow=self.editor, margins=(6, 4, 6, 4), spacing=4)
        self.setFocusProxy(self.editor)
        self._link = SelectionLink(session, self.editor)
        self._check_timer = QTimer(self, singleShot=True, interval=_CHECK_PAUSE_MS)
        self._connect()
        self._show_buttons()

    @property
    def is_typing(self) -> bool:
        return self.editor.is_changed

    def enter(self, node: Node) -> None:
        if self.is_typing:
            return
        try:
            path = message_to_show(node).field_path
        except LimitError as error:
            self._show_nothing(error)
            return
        if self._is_current() and self._content and self._content.message.field_path == path:
            self._link.mark(node, goes_there=True)
        else:
            self._load(lambda: node, goes_to=node)

    def apply_typing(self, done: Callable[[bool], object]) -> None:
        content, session = self._content, self._session
        if self._is_applying:
            session.hold_input(lambda: done(not self.is_typing))
            return
        if not (content and self.is_typing) or (self._is_overtaken and not self._agrees_to_replace()):
            done(not self.is_typing)
            return

        def applied(result: None) -> None:
            self._is_overtaken = self.editor.is_changed = False

        def finish() -> None:
            self._is_applying = False
            self.editor.setReadOnly(False)
            done(not self.is_typing)
            if not self.is_typing and not session.is_closed:
                self._reload()

        self._stop_checking()
        self._is_applying = True
        self.editor.setReadOnly(True)
        session.edit("Applying the text", partial(content.apply, self.editor.typed), applied, self._refuse)
        session.hold_input(finish)

    def discard_typing(self) -> None:
        self._stop_checking()
        self._is_overtaken = self.editor.is_changed = False
        self._reload()

    def hideEvent(self, event: QHideEvent) -> None:
        self._link.flush()

    def showEvent(self, event: QEvent) -> None:
        QTimer.singleShot(0, self, self._catch_up)  # after `enter`, which may want another message

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._say(self.remark.text(), self._is_error)

    def _connect(self) -> None:
        for key in ("Ctrl+Return", "Ctrl+Enter"):
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(self._apply_now)
        self.syntax.activated.connect(lambda: self.apply_typing(self._change_syntax))
        self.editor.modificationChanged.connect(self._show_buttons)
        self.editor.edited.connect(self._on_edited)
        self._check_timer.timeout.connect(self._check)
        self._session.changed.connect(self._on_changed)
        self._session.selected.connect(self._on_selected)
        if isinstance(application := QApplication.instance(), QApplication):
            application.focusChanged.connect(self._on_focus_changed)

    def _is_current(self) -> bool:
        return bool(self._content and self._content.message.snapshot is self._session.snapshot)

    def _catch_up(self) -> None:
        if self._content and not (self._is_current() or self.is_typing or self._session.reads.is_running(self)):
            self._reload()

    def _reload(self) -> None:
        """Show the same message as the document now has it, or else the selected one."""
        root, selection = self._session.snapshot.root, self._session.selection
        path = (self._content.message if self._content else selection).field_path

        def find() -> Node:
            try:
                return paths.resolve(root, path)
            except ProtoloupeError:
                return root

        if self.isVisible():
            self._load(find)
        else:
            self._link.content = None

    def _load(self, find: Callable[[], Node], goes_to: Node | None = None) -> None:
        syntax, reads = _SYNTAXES[self.syntax.currentIndex()], self._session.reads
        self.editor.setReadOnly(True)
        reads.run(
            self,
            "Writing the text",
            lambda: content_at(find(), syntax),
            partial(self._show, goes_to),
            self._show_nothing,
            lambda: self._show_nothing("Cancelled."),
        )
        hold_input(self, lambda: reads.is_running(self))

    def _show(self, goes_to: Node | None, content: Content) -> None:
        was, message = self._content, content.message
        is_same = bool(was and (was.message.field_path, was.syntax) == (message.field_path, content.syntax))
        self._content = self._link.content = content
        self.editor.show_text(with_newlines(content.exact), keeps_place=is_same)
        self.editor.completer.reading = content.syntax, context_of(message)
        self.editor.setReadOnly(False)
        self.syntax.setCurrentIndex(_SYNTAXES.index(content.syntax))
        self.syntax.setVisible(not content.is_source)
        own = f"The file's own {TITLES[content.syntax]}, with its layout kept exactly"
        self.heading.setText(own if content.is_source else printable(message.path) or "The whole message")
        self._show_error(None)
        self._link.mark(goes_to or self._session.selection, goes_there=bool(goes_to) or not is_same)

    def _show_nothing(self, reason: object) -> None:
        self._content = self._link.content = None
        self.editor.show_text("")
        self.editor.setReadOnly(True)
        self.heading.setText("")
        self.syntax.setVisible(not has_source_text(self._session.snapshot))
        self._say(controls.sentence(reason), is_error=True)

    def _change_syntax(self, is_applied: bool) -> None:
        if is_applied:
            self._reload()
        elif self._content:
            self.syntax.setCurrentIndex(_SYNTAXES.index(self._content.syntax))
        self.editor.setFocus()

    def _on_changed(self, event: Event) -> None:
        if self._is_applying:
            return
        if not self.is_typing:
            self._reload()
        elif event.kind not in ("saved", "reread"):
            self._is_overtaken = True

    def _on_selected(self, node: Node) -> None:
        if not self.isVisible() or self.is_typing or self._is_applying or self._session.reads.is_running(self):
            return
        if self._content and node.field_path.starts_with(self._content.message.field_path):
            self._link.follow(node)
        else:
            self.enter(node)

    def _on_focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        """Going to the tree or the field editor beside the text is leaving it too."""
        if not (old and new and self.is_typing and self.isAncestorOf(old)) or self._is_overtaken:
            return
        is_elsewhere = new.window() is self.window() and not self.isAncestorOf(new)
        if is_elsewhere and not isinstance(new, QMenu | QMenuBar) and not self._session.is_closed:
            self.apply_typing(lambda is_applied: None)

    def _on_edited(self) -> None:
        if self.editor.document().characterCount() <= _MAX_CHECKED_WHILE_TYPING:
            self._session.reads.drop(self._check_timer)
            self._check_timer.start()
        elif self._is_error:
            self._show_error(None)

    def _check(self) -> None:
        if self.editor.completer.isVisible():  # half a name is no mistake yet
            self._check_timer.start()
        elif self._content:
            work = partial(self._content.check, self.editor.typed)
            self._session.read(self._check_timer, "Checking the text", work, self._show_error, self._show_error)

    def _stop_checking(self) -> None:
        self._check_timer.stop()
        self._session.reads.drop(self._check_timer)

    def _apply_now(self) -> None:
        self.editor.setFocus()
        self.apply_typing(lambda is_applied: None)

    def _refuse(self, error: ProtoloupeError) -> None:
        self.editor.mark_error(error, goes_there=True)
        self._say(f"Not applied: {error}", is_error=True)

    def _show_error(self, error: ProtoloupeError | None) -> None:
        self.editor.mark_error(error)
        losses = self._content.losses if self._content else []
        note = f"JSON cannot hold {counted(len(losses), 'value')}, left as is: {losses[0]}" if losses else ""
        self._say(str(error or note), is_error=bool(error))

    def _say(self, text: str, is_error: bool) -> None:
        self._is_error = is_error
        palette, colours = QPalette(), theme.colours()
        palette.setColor(QPalette.ColorRole.WindowText, colours.damage if is_error else colours.dim)
        self.remark.setPalette(palette)
        self.remark.setText(controls.sentence(text))
        self.remark.setVisible(bool(text))

    def _show_buttons(self) -> None:
        self.apply.setEnabled(self.is_typing)
        self.discard.setEnabled(self.is_typing)

    def _agrees_to_replace(self) -> bool:
        question = "The document was changed while you were typing."
        detail = "Your text takes the place of those changes. Undo brings them back."
        return bool(controls.ask(self, question, detail, ["Apply the Text"], is_risky=True))

    def _ask_to_discard(self) -> None:
        self.editor.setFocus()
        if controls.ask(self, "Discard what you typed?", "", ["Discard"]):
            self.discard_typing()
