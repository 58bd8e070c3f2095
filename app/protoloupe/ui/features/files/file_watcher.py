"""Notices that a file may have changed.

It asks the system twice a second, which also works on network drives and through a link or a folder that is replaced.
That is done on a thread, since a drive that has gone away can take a minute to answer.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Final

from protoloupe.storage.files import OpenedFile

INTERVAL_SECONDS = 0.5
_EAGER_SECONDS: Final = 0.25
_MOST_RESTLESS_LOOKS: Final = 10


class FilePoller:
    """A thread that polls a file and calls back once it stops changing, or now and then if it never does."""

    def __init__(self, file: Callable[[], OpenedFile | None], stirred: Callable[[], object]) -> None:
        self._file, self._stirred = file, stirred
        self.stopped = threading.Event()
        self.is_due = True  # call back even if the file is as it was last time
        self.is_eager = False  # look more often, and do not wait for the file to rest
        threading.Thread(target=self._run, name="Watching a file", daemon=True).start()

    def _run(self) -> None:
        reported = previous = None
        restless_looks = 0
        while not self.stopped.wait(min(INTERVAL_SECONDS, _EAGER_SECONDS) if self.is_eager else INTERVAL_SECONDS):
            if not (file := self._file()):
                continue
            now = file.stamp()
            restless_looks = 0 if now == previous or self.is_eager else restless_looks + 1
            if (self.is_due or now != reported) and restless_looks % _MOST_RESTLESS_LOOKS == 0:
                reported, self.is_due = now, False
                self._stirred()
            previous = now
