"""Gives every open document a recovery journal, and a watch on its file."""

from __future__ import annotations

from functools import partial
from typing import Final

from PySide6.QtCore import QObject

from protoloupe.document.document import Document
from protoloupe.document.journal.writer import Journal
from protoloupe.storage.journal import JournalFile
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files import ExternalChangeHandler
from protoloupe.ui.widgets.controls import sentence

_BAR: Final = "journal"


def journal_keeper(workspace: Workspace) -> JournalKeeper:
    """The window's keeper, created by the first call, which must come before any document opens."""
    return workspace.findChild(JournalKeeper) or JournalKeeper(workspace)


class JournalKeeper(QObject):
    """The window's owner of a recovery journal and a file watcher for each open document."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.journals: dict[Session, Journal] = {}
        self.watches: dict[Session, ExternalChangeHandler] = {}
        self._inherited: dict[Document, JournalFile] = {}
        workspace.session_opened.connect(self._begin)
        workspace.session_closed.connect(self._end)

    def open_recovered(self, document: Document, file: JournalFile) -> Session:
        """Open a recovered document. It keeps its old journal, so its edits are always on disk."""
        self._inherited[document] = file
        return self._workspace.open_document(document)

    def _begin(self, session: Session) -> None:
        post, catch_up = session.jobs.post, partial(self._catch_up, session)
        self.journals[session] = Journal(
            session.document,
            tell=lambda trouble: post(partial(self._show_trouble, session, trouble)),
            put_off=lambda: post(catch_up),
            file=self._inherited.pop(session.document, None),
        )
        watch = self.watches[session] = ExternalChangeHandler(self._workspace, session)
        watch.diverged.connect(catch_up)

    def _end(self, session: Session) -> None:
        self.watches.pop(session).stop()
        self.journals.pop(session).close(discard=True)

    def _catch_up(self, session: Session) -> None:
        journal = self.journals[session]
        work = journal.hold_original if self.watches[session].change else journal.catch_up
        session.edit("Keeping a copy for recovery", lambda document: work())

    def _show_trouble(self, session: Session, trouble: str | None) -> None:
        if trouble is None:
            self._workspace.hide_bar(_BAR, session)
            return
        text = f"Unsaved edits would not survive a crash, since the recovery journal cannot be written: {trouble}."
        buttons = [("Try Again", partial(self._catch_up, session))]
        self._workspace.show_bar(_BAR, sentence(text), buttons, session=session, is_warning=True, stays=True)
