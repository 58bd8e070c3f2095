"""Jobs of which only the latest counts."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from PySide6.QtCore import QObject

from protoloupe.ui.core.jobs import Job, Jobs, OnCancel, OnError

T = TypeVar("T")


class LatestJobs:
    """At most one job for each key. A newer one cancels the older, and none of the older one's callbacks runs.

    The same goes for a job that is dropped, or whose owner is deleted. So `on_cancel` means that the user cancelled.
    """

    def __init__(self, jobs: Jobs, owner: QObject) -> None:
        self._jobs = jobs
        self._pending: dict[Hashable, Job] = {}
        owner.destroyed.connect(lambda: self.drop_all())

    def run(
        self,
        key: Hashable,
        label: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        on_error: OnError = None,
        on_cancel: OnCancel = None,
        *,
        inline: bool = True,
    ) -> Job | None:
        """Gives the job, or None where the work was quick enough to be done `inline`, as in `Jobs.attempt`."""
        job: Job | None = None

        def if_latest(callback: Callable[..., object] | None) -> Callable[..., None]:
            def call(*results: object) -> None:
                if job:
                    if self._pending.get(key) is not job:
                        return
                    del self._pending[key]
                if callback:
                    callback(*results)

            return call

        self.drop(key)
        begin = self._jobs.attempt if inline else self._jobs.start
        job = begin(label, work, if_latest(then), if_latest(on_error or self._jobs.failed.emit), if_latest(on_cancel))
        if job:
            self._pending[key] = job
        return job

    @property
    def is_busy(self) -> bool:
        return self.is_running(*self._pending)

    def is_running(self, *keys: Hashable) -> bool:
        return any(self._pending.get(key) in self._jobs.running for key in keys)

    def drop(self, key: Hashable) -> None:
        if job := self._pending.pop(key, None):
            job.cancel()

    def drop_all(self) -> None:
        for key in list(self._pending):
            self.drop(key)
