"""The offer of documents that an earlier run left unsaved. It is a bar, so the keyboard stays where it is.

A journal goes only when the user discards it or its document takes it over. Any other is offered again.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtCore import QObject

from protoloupe.display import counted
from protoloupe.document.document import Document
from protoloupe.document.journal import restore
from protoloupe.document.journal.restore import FoundJournals, Unsaved
from protoloupe.editing.rebase import Conflict
from protoloupe.errors import FileChangedError, ProtoloupeError
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.document_state import DocumentState
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.recovery.journals import journal_keeper
from protoloupe.ui.widgets import controls
from protoloupe.ui.widgets.details_dialog import DetailsDialog, agrees_to_drop
from protoloupe.ui.widgets.notice_bar import Buttons

_BAR: Final = "recovery"
_MOST_NAMED: Final = 4


def recovery_offer(workspace: Workspace) -> RecoveryOffer:
    return workspace.findChild(RecoveryOffer) or RecoveryOffer(workspace)


class RecoveryOffer(QObject):
    """The window's offer to recover, reapply or discard what journals hold."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._waiting: list[Unsaved] = []  # locked, so that no other running copy offers them too
        self._search: Job | None = None
        self._is_asked = self._is_recovering = False

    def look(self, *, recovers: bool = False) -> None:
        def take_in(found: FoundJournals) -> None:
            is_asked, self._is_asked = self._is_asked, False
            self._waiting += found.documents
            if found.notices:
                self._workspace.show_bar("journals", controls.sentence("\n".join(found.notices)), is_warning=True)
            self._offer()
            if is_asked:
                self.recover_all() if self._waiting else self._workspace.tell("There is nothing to recover")

        jobs = self._workspace.jobs
        self._is_asked |= recovers
        if self._search not in jobs.running:  # a second search would find the journals locked by the first
            self._search = jobs.start("Looking for unsaved documents", restore.find_unsaved, take_in)

    def recover_all(self) -> None:
        """Recover the documents one after another, so that the tabs are in order."""
        queue = list(self._waiting)

        def recover_next() -> None:
            self._is_recovering = bool(queue)
            if queue:
                self._recover(queue.pop(0), recover_next, stop)

        def stop() -> None:
            self._is_recovering = False
            self._offer()

        if not self._is_recovering:
            self._workspace.hide_bar(_BAR)
            for unsaved in queue:
                self._workspace.hide_bar(_bar_of(unsaved))
            recover_next()

    def _offer(self) -> None:
        offered = list(self._waiting)
        if not offered or self._is_recovering:
            return
        names = [_described(unsaved) for unsaved in offered[:_MOST_NAMED]]
        more = f" and {len(offered) - len(names):,} more" if len(offered) > len(names) else ""
        text = f"Protoloupe ended with unsaved work in {', '.join(names)}{more}."
        suffix = " All" if len(offered) > 1 else ""
        discard = partial(self._discard, offered)
        buttons: Buttons = [(f"Recover{suffix}", self.recover_all), (f"Discard{suffix}…", discard)]
        for unsaved in offered:
            self._workspace.hide_bar(_bar_of(unsaved))
        self._workspace.show_bar(_BAR, text, buttons, is_warning=True, stays=True)

    def _recover(self, unsaved: Unsaved, go_on: Callable[[], object], stop: Callable[[], object]) -> None:
        def recovered(document: Document) -> None:
            self._open(unsaved, document)
            go_on()

        def failed(error: ProtoloupeError) -> None:
            self._offer_other_ways(unsaved, error)
            go_on()

        work = partial(restore.restore, unsaved.record, self._workspace.registry)
        self._workspace.jobs.start(f"Recovering {unsaved.record.name}", work, recovered, failed, stop)

    def _offer_other_ways(self, unsaved: Unsaved, error: ProtoloupeError) -> None:
        record = unsaved.record
        buttons: list[tuple[str, Callable[[], object]]] = []
        if not isinstance(error, FileChangedError):
            text = f"{record.name} cannot be recovered yet: {error}."
            buttons.append(("Try Again", self.recover_all))
        elif record.path and record.path.exists():
            text = f"{error}. They can be reapplied by path, where they still fit."
            buttons.append(("Reapply Edits", partial(self._reapply, unsaved, record.path)))
        else:
            text = f"{error}. They can be reapplied by path to a copy of it."
            buttons.append(("Locate File…", partial(self._locate, unsaved)))
        buttons += [("Show Edits", partial(self._show_edits, unsaved)), ("Discard…", partial(self._discard, [unsaved]))]
        self._workspace.show_bar(_bar_of(unsaved), controls.sentence(text), buttons, is_warning=True, stays=True)

    def _locate(self, unsaved: Unsaved) -> None:
        if path := file_dialogs.choose_file(self._workspace, f"Locate {printable(unsaved.record.name)}"):
            self._reapply(unsaved, path)

    def _reapply(self, unsaved: Unsaved, path: Path) -> None:
        workspace = self._workspace

        def reapplied(result: tuple[Document, list[Conflict]]) -> None:
            document, conflicts = result
            if not conflicts or agrees_to_drop(workspace.window, document.name, conflicts):
                self._open(unsaved, document)

        work = partial(restore.restore_by_path, unsaved.record, workspace.registry, path)
        workspace.jobs.start("Reapplying edits", work, reapplied)

    def _show_edits(self, unsaved: Unsaved) -> None:
        def show(listing: list[str]) -> None:
            message = f"The unsaved edits of {printable(unsaved.record.name)}, oldest first."
            DetailsDialog(self._workspace.window, "Unsaved Edits", message, "\n".join(listing)).show()

        self._workspace.jobs.attempt("Listing edits", partial(restore.list_edits, unsaved.record), show)

    def _open(self, unsaved: Unsaved, document: Document) -> None:
        if unsaved not in self._waiting:  # a second click got there first
            return
        workspace = self._workspace
        self._forget(unsaved)
        twins = [session for session in workspace.sessions if _is_same_file(session.state, document)]
        journal_keeper(workspace).open_recovered(document, unsaved.journal)
        for twin in twins:
            tab = workspace.tab_of(twin)
            if tab.commit_typing() and not twin.is_editing and not twin.state.is_modified:
                workspace.remove_tab(tab.widget)
        workspace.tell(f"Recovered {document.name}. It is not saved yet.")

    def _discard(self, chosen: list[Unsaved]) -> None:
        what = _described(chosen[0]) if len(chosen) == 1 else counted(len(chosen), "document")
        question = f"Discard the unsaved work in {what}?"
        if not controls.ask(self._workspace.window, question, "It cannot be recovered afterwards.", ["Discard"]):
            return
        self._workspace.hide_bar(_BAR)
        for unsaved in chosen:
            if unsaved in self._waiting:
                self._forget(unsaved)
                try:
                    unsaved.journal.remove()
                except OSError as error:
                    self._workspace.show_error(f"cannot remove {unsaved.journal.path}: {error.strerror}")
        if self._workspace.tab:
            self._workspace.tab.setFocus()

    def _forget(self, unsaved: Unsaved) -> None:
        self._waiting.remove(unsaved)
        self._workspace.hide_bar(_bar_of(unsaved))


def _bar_of(unsaved: Unsaved) -> str:
    return f"{_BAR} {unsaved.journal.path.name}"


def _described(unsaved: Unsaved) -> str:
    record = unsaved.record
    return f"{printable(record.name)} ({counted(len(record.edits), 'edit') if record.edits else 'never saved'})"


def _is_same_file(one: DocumentState, other: Document) -> bool:
    is_same_part = one.detection.stack.part_name == other.detection.stack.part_name
    with suppress(OSError):
        return bool(one.file and other.file and one.file.path.samefile(other.file.path) and is_same_part)
    return False
