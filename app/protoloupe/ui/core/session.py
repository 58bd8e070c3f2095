"""One open document in the window: its snapshot, its selection and its jobs.

Panes know the session and not each other. They hold no truth: they draw `snapshot`, `state` and `selection`, read
through `read`, and change things through `edit`. Neither ever makes the window wait.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from protoloupe.document.document import Document
from protoloupe.editing.editor import Event
from protoloupe.errors import ProtoloupeError
from protoloupe.tree import paths
from protoloupe.tree.navigation import trail
from protoloupe.tree.nodes import Node
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.core.document_state import DocumentState
from protoloupe.ui.core.input_queue import hold_input
from protoloupe.ui.core.jobs import Job, Jobs, OnError
from protoloupe.ui.core.latest_jobs import LatestJobs

T = TypeVar("T")


class Session(QObject):
    """An open document as the window sees it, with the queue of its edits."""

    changed = Signal(object)  # an Event; `snapshot` and `state` are already the new ones, and `selected` follows
    selected = Signal(object)  # the Node in `selection`
    jumping = Signal()  # the next selection comes from a link, so Back should return to the present one
    status_message = Signal(str)  # a passing line for the status bar
    following_changed = Signal()
    closed = Signal()

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document  # a job may be changing it: the UI thread reads `snapshot` and `state`
        self.state = DocumentState.of(document)
        self.snapshot = document.snapshot  # the one on screen, while a job may be making the next
        self.selection: Node = self.snapshot.root
        self.jobs = Jobs(self)
        self.reads = LatestJobs(self.jobs, self)  # work on a snapshot, which changes nothing
        self.read = self.reads.run
        self.is_closed = False
        self.is_following = False  # records are taken in as another program appends them to the file
        self._edits: deque[Callable[[], object]] = deque()
        self._events: deque[Event] = deque()
        document.listeners.append(self._on_event)

    @property
    def is_editing(self) -> bool:
        return bool(self._edits)

    def hold_input(self, then: Callable[[], object] | None = None) -> None:
        """Make keys and clicks, and `then`, wait for the edits that are under way."""
        hold_input(self, lambda: self.is_editing, lambda: then and not self.is_closed and then())

    def select(self, target: Node | str, on_error: OnError = None) -> None:
        """Select a node, or the one at a path. The tree reveals it, and the other panes follow."""
        snapshot = self.snapshot

        def find() -> Node:
            if isinstance(target, Node) and target.snapshot is snapshot:
                return target
            return paths.resolve(snapshot.root, target if isinstance(target, str) else target.path)

        self.read("selection", "Going there", find, self._set_selection, on_error)

    def jump_to(self, target: Node | str) -> None:
        """Select where a link leads."""
        self.jumping.emit()
        self.select(target)

    def edit(
        self,
        label: str,
        work: Callable[[Document], T],
        then: Callable[[T], object] | None = None,
        on_error: OnError = None,
    ) -> Callable[[], None]:
        """Change the document: an edit, an undo, a save, another type. Changes run one at a time, in order.

        `work` may be started twice, the second time on another thread, so it touches nothing but the document.
        Gives a function that cancels the change, as `Job.cancel` does.
        """
        job: Job | None = None
        is_cancelled = False

        def cancel() -> None:
            nonlocal is_cancelled
            is_cancelled = True
            if job:
                job.cancel()

        def finish(callback: Callable[[], object]) -> None:
            try:
                self._deliver_events()
            finally:
                if self._edits:  # unless the session has closed
                    self._edits.popleft()
                if self._edits:
                    self.jobs.post(self._edits[0])
            callback()

        def begin() -> None:
            nonlocal job
            if is_cancelled:
                finish(lambda: None)
                return
            try:
                job = self.jobs.attempt(
                    label,
                    lambda: work(self.document),
                    lambda result: finish(lambda: then and then(result)),
                    lambda error: finish(lambda: (on_error or self.jobs.failed.emit)(error)),
                    lambda: finish(lambda: self.status_message.emit(f"{label}: cancelled")),
                )
            except Exception:
                if self._edits and self._edits[0] is begin:
                    finish(lambda: None)
                raise

        if not self.is_closed:
            self._edits.append(begin)
            if len(self._edits) == 1:
                begin()
        return cancel

    def close(self) -> None:
        """Stop all work. No callback runs after this, and later reads and edits do nothing."""
        self.is_closed = True
        self.jobs.close()
        self._edits.clear()
        self.closed.emit()
        self.document.listeners.remove(self._on_event)

    def _on_event(self, event: Event) -> None:
        self._events.append(event)
        if not self._edits and threading.current_thread() is threading.main_thread():
            self._deliver_events()

    def _deliver_events(self) -> None:
        if not self._events:
            return
        snapshot = self.snapshot = self.document.snapshot
        self.state = DocumentState.of(self.document)
        old = self.selection
        while self._events:
            self.changed.emit(self._events.popleft())
        self.read("selection", "Indexing", lambda: _counterpart(old, snapshot), self._set_selection)

    def _set_selection(self, node: Node) -> None:
        if node.snapshot is not self.snapshot:
            snapshot = self.snapshot
            self.read("selection", "Indexing", lambda: _counterpart(node, snapshot), self._set_selection)
            return
        self.selection = node
        self.selected.emit(node)


def _as_shown(node: Node) -> Node:
    """Its row in the tree, whose path has the schema's names."""
    shown: Node = node.snapshot.root
    for position in trail(node, wire_order=False):
        shown = shown.rows()[position]
    return shown


def _counterpart(node: Node, snapshot: Snapshot) -> Node:
    """The node with the same path, else the one with the same field numbers, else the nearest of its parents."""
    ancestor: Node | None = node
    while ancestor and ancestor.parent:
        for path in (ancestor.path, paths.by_numbers(ancestor)):
            try:
                found = paths.resolve(snapshot.root, path)
            except ProtoloupeError:
                continue
            return _as_shown(found) if found.field and (path != ancestor.path or not ancestor.field) else found
        ancestor = ancestor.parent
    return snapshot.root
