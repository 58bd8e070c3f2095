"""Standard output and error. Output is UTF-8 whatever the locale, and a file's text never acts on a terminal."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Final, TextIO

from protoloupe import progress
from protoloupe.tree.scalar_text import printable

_PROGRESS_DELAY: Final = 1.0
_PROGRESS_INTERVAL: Final = 0.1
_CLEAR_LINE: Final = "\r\x1b[K"


class _ProgressLine:
    def __init__(self) -> None:
        self.is_shown = False
        self.due = 0.0

    def show(self, activity: str, done: int, total: int) -> None:
        if (now := time.monotonic()) >= self.due:
            share = f" {done / total:.0%}" if total else ""
            print(f"{_CLEAR_LINE}{printable(activity)}...{share}", end="", file=sys.stderr, flush=True)
            self.is_shown, self.due = True, now + _PROGRESS_INTERVAL

    def clear(self) -> None:
        if self.is_shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
            self.is_shown = False


_progress_line: Final = _ProgressLine()


@contextmanager
def showing_progress() -> Iterator[None]:
    """On a terminal, once the work has taken a second."""
    _progress_line.due = time.monotonic() + _PROGRESS_DELAY
    try:
        with progress.watching(_progress_line.show if sys.stderr.isatty() else None):
            yield
    finally:
        _progress_line.clear()


def write_bytes(chunks: Iterable[bytes]) -> None:
    is_terminal = sys.stdout.isatty()
    for chunk in chunks:
        if is_terminal:
            _progress_line.clear()
            _progress_line.due = time.monotonic() + _PROGRESS_DELAY
            lines = chunk.decode("utf-8", "surrogateescape").split("\n")
            chunk = "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines).encode()
        sys.stdout.buffer.write(chunk)
        if is_terminal:
            sys.stdout.flush()


def write(pieces: Iterable[str]) -> None:
    """Into a pipe or a file, exactly this text. On a terminal, with its control characters escaped."""
    write_bytes(piece.encode("utf-8", "surrogateescape") for piece in pieces)


def write_lines(lines: Iterable[str]) -> None:
    write(line + "\n" for line in lines)


def complain(message: str) -> None:
    _progress_line.clear()
    try:
        print(f"protoloupe: {printable(message)}", file=sys.stderr)
    except OSError:  # the work and its exit status do not depend on anyone listening
        abandon(sys.stderr)


def warn(message: str) -> None:
    complain(f"warning: {message}")


def replace_closed_outputs() -> None:
    """Python gives None for an output that was closed before it started, as by `>&-`."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8"))


def abandon(output: TextIO) -> None:
    """Python flushes an output again as it exits, and would complain."""
    try:
        output.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
