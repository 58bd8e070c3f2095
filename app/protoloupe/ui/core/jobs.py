"""Work off the UI thread, with progress and Cancel. Callbacks always run on the UI thread."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Final, TypeVar

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal

from protoloupe import progress
from protoloupe.errors import ProtoloupeError
from protoloupe.ui.core.input_queue import hold_input

T = TypeVar("T")
OnError = Callable[[ProtoloupeError], object] | None
OnCancel = Callable[[], object] | None

INLINE_BUDGET: Final = 0.03
_REPORT_INTERVAL: Final = 0.05
# A worker in pure Python holds the GIL this long each time that the UI thread wants it.
_SWITCH_INTERVAL: Final = 0.0002


class Job:
    """A handle on work that runs in a thread: its label, its progress, and Cancel."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.fraction: float | None = None  # None while it is not known
        self.is_cancelled = False
        self.is_routine = False  # the user did not ask for it, so any other job is shown first

    def cancel(self) -> None:
        """The work stops at its next report. If it gets to its end first, its result still arrives."""
        self.is_cancelled = True


class Jobs(QObject):
    """A runner of background jobs, one thread for each. The workspace and each session have their own."""

    changed = Signal()  # a job started, advanced or ended
    failed = Signal(object)  # a ProtoloupeError that no caller asked to handle
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.running: list[Job] = []
        self._threads: dict[Job, threading.Thread] = {}
        self._is_closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def post(self, callback: Callable[[], object]) -> None:
        """From any thread, run something on the UI thread: a partial result, say."""
        if not self._is_closed:
            self._posted.emit(callback)

    def attempt(
        self,
        label: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        on_error: OnError = None,
        on_cancel: OnCancel = None,
    ) -> Job | None:
        """Do the work here and now if it is quick. Otherwise start it again as a job, and return that."""
        if self._is_closed:
            return None
        try:
            with progress.budget(INLINE_BUDGET):
                result = work()
        except progress.Interrupted:
            return self.start(label, work, then, on_error, on_cancel)
        except ProtoloupeError as error:
            (on_error or self.failed.emit)(error)
        else:
            then(result)
        return None

    def start(
        self,
        label: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        on_error: OnError = None,
        on_cancel: OnCancel = None,
    ) -> Job:
        job = Job(label)
        if self._is_closed:
            return job

        def finish(result: Any, error: BaseException | None) -> None:
            self.running.remove(job)
            del self._threads[job]
            self.changed.emit()
            if error is None:
                then(result)
            elif isinstance(error, ProtoloupeError):
                (on_error or self.failed.emit)(error)
            else:
                if on_cancel:
                    on_cancel()
                if not isinstance(error, progress.Interrupted):
                    raise error

        def run() -> None:
            result, error = None, None
            try:
                with progress.watching(self._watcher(job)):
                    result = work()
            except Exception as caught:
                error = caught
            self.post(lambda: finish(result, error))

        sys.setswitchinterval(_SWITCH_INTERVAL)
        self.running.append(job)
        self._threads[job] = threading.Thread(target=run, name=label, daemon=True)
        self._threads[job].start()
        self.changed.emit()
        return job

    def hold_input_for(self, job: Job | None) -> None:
        """Make keys and clicks wait for this job's result."""
        hold_input(self, lambda: job in self.running)

    def wait(self, seconds: float) -> None:
        """Block for up to this long, taking the results that come. Only for before the event loop starts."""
        deadline = time.monotonic() + seconds
        while self.running and time.monotonic() < deadline:
            self._threads[self.running[0]].join(0.002)
            QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)

    def cancel_all(self) -> None:
        for job in self.running:
            job.cancel()

    def close(self) -> None:
        """Cancel every job and wait for it, so that a save is whole or undone. No more callbacks run."""
        self._is_closed = True
        self.cancel_all()
        for thread in self._threads.values():
            thread.join()
        self.running.clear()

    def _watcher(self, job: Job) -> progress.Watcher:
        last_shown = time.monotonic()

        def watch(activity: str, done: int, total: int) -> None:
            nonlocal last_shown
            if job.is_cancelled:
                raise progress.Interrupted(activity)
            if time.monotonic() - last_shown > _REPORT_INTERVAL:
                last_shown = time.monotonic()
                job.fraction = done / total if total else None
                self.post(self.changed.emit)

        return watch

    def _call(self, callback: Callable[[], object]) -> None:
        if not self._is_closed:
            callback()
