"""Keeps one document's recovery journal in step with it.

There is a journal while the document has something that its file lacks. An entry is written before the edit returns.
One that cannot be written never fails the edit: it waits, and is tried again with the next.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Final

from protoloupe import progress
from protoloupe.document.document import Document
from protoloupe.document.journal import entries
from protoloupe.document.stores import OpenedStore
from protoloupe.editing.editor import Event
from protoloupe.editing.history import Transaction
from protoloupe.editing.rebase import reversal, unsaved
from protoloupe.errors import FileError
from protoloupe.storage.files import NO_VERSION, FileIdentity, OpenedFile
from protoloupe.storage.journal import Entry, JournalFile

HELD_WHOLE_UP_TO = 4 << 20  # such a file's edits come back even if it is gone
_MAIN_THREAD_SECONDS: Final = 0.025


class Journal:
    """The writer of one document's journal. `tell` hears why edits are not being kept, and None once they are.

    With `put_off`, a long write on the main thread is left for the caller to finish with `catch_up`. Both are called
    on the thread that made the change. `file` is a recovered journal to write over.
    """

    def __init__(
        self,
        document: Document,
        tell: Callable[[str | None], object] = lambda trouble: None,
        put_off: Callable[[], object] | None = None,
        file: JournalFile | None = None,
    ) -> None:
        self.file = file
        self.trouble: str | None = None
        self._document = document
        self._tell = tell
        self._put_off = put_off
        self._must_start_over = True
        self._holds_original = bool(document.file and document.file.identity == NO_VERSION)
        self._waiting: deque[Entry] = deque()
        self._depth = 0  # how many edits the journal could take back
        self._saved_depth = 0  # how many of those, the first, take a saved edit back
        document.listeners.insert(0, self._on_event)  # whatever goes wrong in showing an edit, it is on disk
        document.rename_listeners.append(self._on_rename)
        self._write()

    def catch_up(self) -> None:
        """Write whatever is waiting. It can be interrupted, and called again."""
        try:
            self._bring_up_to_date()
            trouble = None
        except (OSError, FileError) as error:
            trouble = getattr(error, "strerror", None) or str(error)
        if trouble != self.trouble:
            self.trouble = trouble
            self._tell(trouble)

    def hold_original(self) -> None:
        """The file has changed, so copy the version that the edits belong to, if it is still to be had."""
        file = self._document.file
        if file and _can_be_held(file) and not self._is_original_held():
            self._holds_original = self._must_start_over = True
        self.catch_up()

    def close(self, *, discard: bool) -> None:
        self._document.listeners.remove(self._on_event)
        self._document.rename_listeners.remove(self._on_rename)
        if self.file:
            if discard:
                with suppress(OSError):
                    self.file.remove()
            self.file.release()
            self.file = None

    def _on_event(self, event: Event) -> None:
        if event.kind in ("saved", "reopened"):
            self._must_start_over, self._holds_original = True, False
        elif self._must_start_over:
            pass
        elif event.transaction:
            self._waiting.append(self._entry_for(event.transaction, event.kind))
        else:
            self._waiting.append(entries.choices_entry(self._document))
        self._write()

    def _entry_for(self, transaction: Transaction, kind: str) -> Entry:
        is_latest_a_reversal = self._depth == self._saved_depth
        if kind == "undone" and not is_latest_a_reversal:
            self._depth -= 1
            return entries.UNDO
        if kind == "redone" and is_latest_a_reversal and self._depth and self._is_on_saved_line():
            self._depth = self._saved_depth = self._depth - 1
            return entries.UNDO
        self._depth += 1
        if kind == "undone":
            self._saved_depth, transaction = self._depth, reversal(transaction)
        return entries.edit_entry(transaction, self._document.baseline.snapshot.buffer.data)

    def _is_on_saved_line(self) -> bool:
        return not self._document.history.since_save()[1]

    def _on_rename(self, path: Path, written: FileIdentity) -> None:
        """If the program dies just after the rename, this shows that nothing is left to recover."""
        if self.file and not self._must_start_over and not self._waiting:
            with suppress(OSError):
                self.file.append(entries.saving_entry(path, written))

    def _write(self) -> None:
        put_off = self._put_off if threading.current_thread() is threading.main_thread() else None
        try:
            with progress.budget(_MAIN_THREAD_SECONDS) if put_off else nullcontext():
                self.catch_up()
        except progress.Interrupted:
            if not put_off:
                raise
            put_off()

    def _bring_up_to_date(self) -> None:
        document = self._document
        if not document.is_modified and (self._has_file() or not document.stored.size):
            self._must_start_over = True
            self._waiting.clear()
            if self.file:
                self.file.remove()
                self.file = None
        elif self._must_start_over or not self.file or not self.file.path.exists():
            self._start_over()
        else:
            while self._waiting:
                self.file.append(self._waiting[0])
                self._waiting.popleft()

    def _start_over(self) -> None:
        document = self._document
        self._must_start_over = True
        self._waiting.clear()
        if self.file and not self.file.path.exists():  # someone cleared the folder, and the lock with it
            self.file.release()
            self.file = None
        self.file = self.file or JournalFile.create()
        saved, transactions = document.baseline.snapshot.buffer.data, unsaved(document.history)
        opening = [entries.start_entry(document, self._is_original_held()), entries.choices_entry(document)]
        self.file.rewrite(opening + [entries.edit_entry(transaction, saved) for transaction in transactions])
        self._depth, self._saved_depth = len(transactions), len(document.history.since_save()[0])
        self._must_start_over = False

    def _has_file(self) -> bool:
        return bool(self._document.file and self._document.file.identity)

    def _is_original_held(self) -> bool:
        file = self._document.file
        is_small = bool(file and _can_be_held(file) and file.data.size <= HELD_WHOLE_UP_TO)
        return self._holds_original or is_small or not self._has_file()


def _can_be_held(file: OpenedFile) -> bool:
    """A large file is not copied, and a store's entries could not stand for the store."""
    return not file.source and not isinstance(file, OpenedStore)
