"""What actions and features work with: the open documents, and the places where the window can show things."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Final

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from protoloupe.containers.protocols import DEFAULT_MAX_UNPACKED
from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import remember_choices
from protoloupe.editing.editor import Event
from protoloupe.schema.registry import Registry
from protoloupe.storage.settings import Settings
from protoloupe.ui.core.document_view import DocumentView
from protoloupe.ui.core.input_queue import input_queue
from protoloupe.ui.core.jobs import Job, Jobs
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets.controls import literal, plain_tip, sentence
from protoloupe.ui.widgets.icons import IconButton
from protoloupe.ui.widgets.notice_bar import Bar, Buttons, NoticeBars, show_newest
from protoloupe.ui.widgets.tabs import Tabs

_MAX_RECENT: Final = 12


class Workspace(QObject):
    """The open documents, and the window's services for features. The shell says how to make a tab and open a file."""

    session_opened = Signal(object)
    session_closed = Signal(object)  # the user closed it, and saved or gave up its edits
    current_changed = Signal(object)  # a Session, or None
    state_changed = Signal()  # a document, a selection or a setting: what is enabled or checked may differ
    registry_changed = Signal()
    schemas_dropped = Signal(object)  # a list of the paths that the user dropped and that are schema sources
    action_requested = Signal(str)
    status_message = Signal(str)

    def __init__(
        self,
        window: QWidget,
        make_tab: Callable[[Session, Workspace], DocumentView],
        opener: Callable[[Workspace, Sequence[Path], Options], object],
        registry: Registry | None = None,
    ) -> None:
        super().__init__(window)
        self._make_tab, self._opener = make_tab, opener
        self.window = window
        self.registry = registry or Registry()
        self.settings = Settings()
        self.jobs = Jobs(self)  # for work that belongs to no document
        self.jobs.failed.connect(self.show_error)
        self.bars = NoticeBars(window)
        self.tabs = Tabs("Open documents", window)
        self.tabs.setMovable(True)
        self.tabs.setCornerWidget(IconButton("tab-list", "List of tabs", lambda: self.run_action("go.tab_list")))
        self.bars.changed.connect(self._show_one_notice)
        self.bars.focus_freed.connect(lambda: self.tab.setFocus() if self.tab else None)
        self.tabs.currentChanged.connect(self._on_current_changed)
        self._tabs: dict[Session, DocumentView] = {}

    @property
    def tab(self) -> DocumentView | None:
        return self.tab_in(self.tabs.currentWidget())

    @property
    def session(self) -> Session | None:
        return tab.session if (tab := self.tab) else None

    @property
    def sessions(self) -> list[Session]:
        return list(self._tabs)

    @property
    def options(self) -> Options:
        """For a document about which the user has chosen nothing."""
        return Options(self.registry, max_unpacked=self.settings.get("max_unpacked", DEFAULT_MAX_UNPACKED))

    @property
    def running_jobs(self) -> list[Job]:
        """The window's, and the current document's."""
        return [*self.jobs.running, *(self.session.jobs.running if self.session else ())]

    @property
    def notices(self) -> list[Bar]:
        """The window's, and the current document's."""
        return [*self.bars.shown.values(), *(self.tab.bars.shown.values() if self.tab else ())]

    def go_to_notice(self) -> None:
        """Put the focus on the notice in sight. If it is there already, go on to the next notice."""
        focus = QApplication.focusWidget()
        if focused := next((bar for bar in self.notices if focus and bar.isAncestorOf(focus)), None):
            focused.passed.emit()
        if bar := max(self.notices, key=lambda each: each.rank, default=None):
            bar.setFocus()

    def cancel_jobs(self) -> None:
        for job in self.running_jobs:
            job.cancel()
        if count := input_queue().discard():
            self.show_bar("input", f"Cancelled, along with the keys and clicks that waited for it ({count:,}).")

    def tab_of(self, session: Session) -> DocumentView:
        return self._tabs[session]

    def tab_in(self, widget: QWidget | None) -> DocumentView | None:
        """None for a tab that is not a document's."""
        return next((tab for tab in self._tabs.values() if tab.widget is widget), None)

    def recent_files(self) -> list[Path]:
        return [Path(name) for name in self.settings.get("recent", []) if isinstance(name, str)]

    def open_paths(self, paths: Sequence[Path], options: Options | None = None) -> None:
        """Open each in a tab, as a job where that is slow. A file that is open already comes to the front."""
        self._opener(self, paths, options or self.options)

    def open_document(self, document: Document, *, activates: bool = True) -> Session:
        if not document.file and "." not in document.name:  # as in Pasted 2
            taken = {each.state.name for each in self._tabs}
            numbered = (f"{document.name} {number}" for number in count(2))
            document.name = next(name for name in chain([document.name], numbered) if name not in taken)
        session = Session(document, self)
        tab = self._tabs[session] = self._make_tab(session, self)
        tab.bars.changed.connect(self._show_one_notice)
        tab.bars.focus_freed.connect(tab.setFocus)
        session.status_message.connect(self.status_message)
        session.jobs.failed.connect(lambda error: self.show_error(error, session))
        session.changed.connect(lambda event: self._on_changed(session, event))
        session.selected.connect(lambda node: self.state_changed.emit())
        self.tabs.add_closable(tab.widget, "")
        self._label_tabs()
        self._note_recent(session)
        self.session_opened.emit(session)
        if activates:
            self.activate(session)
        return session

    def new_document(self, type_name: str | None) -> Session:
        return self.open_document(Document.new(type_name, self.registry))

    def open_tab(self, widget: QWidget, title: str) -> None:
        """A whole tab that is not a document. When the user closes it, the widget is closed and deleted."""
        self.tabs.add_closable(widget, literal(title))
        self.show_tab(widget)

    def show_tab(self, widget: QWidget) -> None:
        self.tabs.setCurrentWidget(widget)
        widget.setFocus()

    def activate(self, session: Session) -> None:
        self.tabs.setCurrentWidget(self._tabs[session].widget)
        self._tabs[session].setFocus()

    def remove_tab(self, widget: QWidget) -> None:
        """Without asking about unsaved edits."""
        if self.tabs.indexOf(widget) < 0:  # it was asked for twice while a save ran
            return
        if tab := self.tab_in(widget):
            if tab is self.tab and (popup := QApplication.activePopupWidget()):
                popup.close()  # its choices are about this document
            tab.remember_layout()
            tab.cancel_typing()
            tab.session.close()
            self.session_closed.emit(tab.session)
            del self._tabs[tab.session]
            tab.session.deleteLater()
        was_current = widget is self.tabs.currentWidget()
        widget.close()
        self.tabs.removeTab(self.tabs.indexOf(widget))
        if was_current and (successor := self.tabs.currentWidget()):
            successor.setFocus()
        widget.deleteLater()
        self._label_tabs()

    def close(self) -> None:
        self.jobs.close()
        input_queue().discard()
        if self.tab:
            self.remove_tab(self.tab.widget)  # first, so that its layout is the one remembered
        self.tabs.hide()
        while widget := self.tabs.widget(0):
            self.remove_tab(widget)

    def show_bar(
        self,
        key: str,
        text: str,
        buttons: Buttons = (),
        *,
        session: Session | None = None,
        is_warning: bool = False,
        stays: bool = False,
    ) -> Bar:
        """A notice over one document, or else over the window. It replaces an earlier one with its key."""
        return self._bars(session).put(key, text, buttons, is_warning=is_warning, stays=stays)

    def hide_bar(self, key: str, session: Session | None = None) -> None:
        self._bars(session).remove(key)

    def show_error(self, error: object, session: Session | None = None) -> None:
        self.show_bar("error", sentence(error), session=session, is_warning=True)

    def tell(self, text: str) -> None:
        """A passing line in the status bar."""
        self.status_message.emit(text)

    def run_action(self, action_id: str) -> None:
        self.action_requested.emit(action_id)

    def set_registry(self, registry: Registry) -> None:
        """Read every open document with these schemas. Unsaved edits stay."""

        def reread(document: Document) -> None:
            chosen = document.options.chosen_type()
            name = chosen.full_name if chosen and registry.lookup(chosen.full_name) else None
            document.reread(replace(document.options, registry=registry, type_name=name))

        self.registry = registry
        for session in self.sessions:
            session.edit("Applying the schema", reread)
        self.registry_changed.emit()

    def _bars(self, session: Session | None) -> NoticeBars:
        return self._tabs[session].bars if session in self._tabs else self.bars

    def _on_changed(self, session: Session, event: Event) -> None:
        if event.kind in ("saved", "reread", "reopened"):
            remember_choices(session.document)
        if event.kind == "saved":
            self._note_recent(session)
        self._label_tabs()

    def _note_recent(self, session: Session) -> None:
        file, recent = session.state.file, self.recent_files()
        if file and file.identity and recent[:1] != [file.path]:
            self.settings.set("recent", [str(path) for path in dict.fromkeys([file.path, *recent])][:_MAX_RECENT])

    def _label_tabs(self) -> None:
        paths = [each.state.file.path for each in self._tabs if each.state.file]
        for session, tab in self._tabs.items():
            state, index = session.state, self.tabs.indexOf(tab.widget)
            title = _distinct_name(state.file.path, paths) if state.file else state.name
            if state.file and paths.count(state.file.path) > 1 and (part := session.snapshot.stack.part_name):
                title += f": {part}"
            self.tabs.setTabText(index, literal(title) + (" *" if state.is_modified else ""))
            self.tabs.setTabToolTip(index, plain_tip(str(state.file.path)) if state.file else "")
        self.state_changed.emit()

    def _show_one_notice(self) -> None:
        show_newest(self.notices)
        self.state_changed.emit()

    def _on_current_changed(self) -> None:
        show_newest(self.notices)
        self.current_changed.emit(self.session)
        self.state_changed.emit()


def _distinct_name(path: Path, among: Sequence[Path]) -> str:
    """With as many of its folders as tell it from its namesakes."""
    others, length = [each.parts for each in among if each != path], 1
    while length < len(path.parts) and any(parts[-length:] == path.parts[-length:] for parts in others):
        length += 1
    return str(Path(*path.parts[-length:]))
