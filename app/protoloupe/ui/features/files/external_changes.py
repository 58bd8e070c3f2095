"""What happens when another program changes a document's file. Nothing here writes to it.

With nothing to lose, the document is reloaded. Otherwise a bar offers the ways on.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.editing.editor import Event
from protoloupe.editing.rebase import Conflict
from protoloupe.errors import ProtoloupeError
from protoloupe.storage.files import CHANGED, OpenedFile
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files import save
from protoloupe.ui.features.files.file_watcher import FilePoller
from protoloupe.ui.widgets import controls

if TYPE_CHECKING:
    from protoloupe.ui.features.files.following import Follower

_BAR: Final = "outside change"


class ExternalChangeHandler(QObject):
    """Watches one document's file, and reloads or offers choices when another program changes it."""

    diverged = Signal()  # the document now holds a version that its file does not

    def __init__(self, workspace: Workspace, session: Session) -> None:
        super().__init__(session)
        self._workspace, self._session = workspace, session
        self.change: str | None = None
        self._unmerged: OpenedFile | None = None  # the version in which other members of an archive were last sought
        self._follower: Follower | None = None
        self._poller = FilePoller(self._file, partial(session.jobs.post, self.check))
        self.stop = self._poller.stopped.set
        self.destroyed.connect(lambda *, stop=self.stop: stop())
        session.changed.connect(self._on_changed)

    def follow(self, is_on: bool) -> None:
        """Start or stop taking in records as they are appended."""
        from protoloupe.ui.features.files.following import Follower

        session = self._session
        if is_on and session.state.is_modified:
            self._workspace.tell("Save or undo your edits before you follow the file")
            return
        self._follower = Follower(self._workspace, session) if is_on else None
        session.is_following = self._poller.is_eager = is_on
        session.following_changed.emit()
        self.check()

    def check(self) -> None:
        session = self._session
        if self._follower and not session.state.is_modified:
            if session.is_editing or self._is_typing():
                self._poller.is_due = True
            else:
                self._follower.catch_up()
        elif file := session.state.file:
            take_in = partial(self._take_in, file)
            self._session.read(self, "Checking the file", file.outside_change, take_in, self._report_unknown)

    def _file(self) -> OpenedFile | None:
        file = self._session.state.file
        return file if file and file.identity else None

    def _take_in(self, file: OpenedFile, change: str | None) -> None:
        session = self._session
        if session.is_editing or file is not session.state.file:  # the writer may be our own save
            self._poller.is_due = True
            return
        self.change = change
        if not change:
            self._workspace.hide_bar(_BAR, session)
        elif change == CHANGED and session.snapshot.stack.part_name and file is not self._unmerged:
            self._unmerged = file  # if that does not settle it, the next check goes on below
            session.edit("Reloading", Document.take_in_other_parts, lambda is_done: self.check(), self._offer)
        elif change == CHANGED and not session.state.is_modified and not self._is_typing():
            self._reapply()
        else:
            self._offer()

    def _is_typing(self) -> bool:
        """Whether a value is half typed in a row, the field editor or a dialog. It holds a reload back."""
        tab = self._workspace.tab_of(self._session)
        return tab.is_typing or bool(tab is self._workspace.tab and QApplication.activeModalWidget())

    def _offer(self, failure: ProtoloupeError | None = None) -> None:
        workspace, session = self._workspace, self._session
        state = session.state
        if not self.change or not state.file:
            return
        is_whole = state.file.is_readable()
        text = f"{printable(state.name)} {self.change}."
        buttons: list[tuple[str, Callable[[], object]]] = []
        if self.change != CHANGED:
            text += " It is still open here." if is_whole else ""
        elif state.is_modified:
            text += " Your edits are on the earlier version" + ("." if is_whole else ", which is gone from the disk.")
            buttons += [("Reload and Reapply Edits", self._on_reapply), ("Discard Edits…", self._on_discard)]
        else:
            buttons += [("Reload", self._on_reapply)]
        if failure:
            text += controls.sentence(f" It cannot be reloaded: {failure}.")
        if is_whole:
            buttons.insert(1, ("Save As…", partial(save.save_as, workspace, session)))
        workspace.show_bar(_BAR, text, buttons, session=session, is_warning=True, stays=True)
        self.diverged.emit()

    def _on_reapply(self) -> None:
        if self._workspace.tab_of(self._session).commit_typing():
            self._reapply()

    def _on_discard(self) -> None:
        state = self._session.state
        lost = counted(max(len(state.changes), 1), "change")
        question = f"Reload {printable(state.name)} without your edits?"
        if controls.ask(self._workspace.window, question, f"{lost} will be lost.", ["Discard and Reload"]):
            self._reload(partial(Document.reload, keeps_edits=False))

    def _reapply(self, agreed: list[Conflict] | None = None) -> None:
        self._reload(partial(Document.reload, may_drop=agreed or ()))

    def _reload(self, work: Callable[[Document], list[Conflict]]) -> None:
        workspace, session = self._workspace, self._session

        def done(conflicts: list[Conflict]) -> None:
            state = session.state
            if conflicts:
                from protoloupe.ui.widgets.details_dialog import agrees_to_drop

                if agrees_to_drop(workspace.window, state.name, conflicts):
                    self._reapply(conflicts)
                return
            kept = f", and reapplied {counted(len(state.changes), 'edit')}" if state.is_modified else ""
            workspace.tell(f"Reloaded {state.name}{kept or ', which another program changed'}")

        session.edit("Reloading", work, done, self._offer)

    def _report_unknown(self, error: ProtoloupeError) -> None:
        self._workspace.show_bar(_BAR, controls.sentence(error), session=self._session, is_warning=True)

    def _on_changed(self, event: Event) -> None:
        bars = self._workspace.tab_of(self._session).bars
        if event.kind == "saved" or event.kind == "reopened":
            self.change, self._poller.is_due = None, True
            if bar := bars.shown.get(_BAR):
                if bar.isAncestorOf(bar.window().focusWidget()):
                    self._workspace.tab_of(self._session).setFocus()
                bars.remove(_BAR)
        elif _BAR in bars.shown:
            self._offer()  # whether there are edits may have changed
