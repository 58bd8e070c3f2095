"""Fail the n-th file operation, whichever it is. The writes of Python's file objects are operations too."""

import builtins
import errno
import io
import os
import threading
from contextlib import contextmanager

import pytest

from protoloupe.storage import journal, saving

_OPERATIONS = (
    *("open", "link", "unlink", "replace", "fsync", "stat", "mkdir", "chmod", "listdir", "fchown", "fchmod"),
    *("listxattr", "getxattr", "setxattr", "removexattr", "copy_file_range", "posix_fadvise"),
)


def full_disk():
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Fault:
    def __init__(self, position, make_error, only):
        self.only = only
        self.remaining = position
        self.make_error = make_error
        self.struck = None  # the operation's name
        self._thread = threading.current_thread()

    def is_due(self, name):
        if threading.current_thread() is not self._thread:  # such as the one that flushes an earlier journal
            return False
        if self.only not in (None, name):
            return False
        self.remaining -= 1
        if self.remaining == -1:
            self.struck = name
        return self.remaining == -1

    def before(self, name, operation):
        def faulty(*arguments, **options):
            if self.is_due(name):
                raise self.make_error()
            return operation(*arguments, **options)

        return faulty


@contextmanager
def failing(position, make_error=full_disk, only=None):
    fault = Fault(position, make_error, only)

    class FaultyFile(io.FileIO):
        def write(self, data):
            if fault.is_due("write"):
                super().write(data[: len(data) // 2])
                raise make_error()
            return super().write(data)

    def faulty_open(file, mode, *arguments):
        return io.BufferedWriter(FaultyFile(file, "w"), 64) if mode == "wb" else builtins.open(file, mode, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        for name in _OPERATIONS:
            if hasattr(os, name):
                patch.setattr(os, name, fault.before(name, getattr(os, name)))
        for module in (saving, journal):
            patch.setattr(module, "open", faulty_open, raising=False)
        yield fault
