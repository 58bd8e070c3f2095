"""A fast scan of raw bytes that rules out the fields that cannot match."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import Final

from protoloupe import progress
from protoloupe.lazy import cached
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

_WINDOW: Final = 128 << 10


class Needle:
    """A byte string to look for, optionally in any letter case."""

    def __init__(self, data: bytes, ignore_case: bool = False) -> None:
        self.folds = ignore_case  # then it is looked for in lower-cased bytes
        self.data = data.lower() if ignore_case else data
        self.reach = len(data)
        letters = data.decode("utf-8", "surrogateescape")
        self._spellings = [_spellings(letter) for letter in letters] if ignore_case else [[data]]
        self._is_plain = all(len({each.lower() for each in group}) == 1 for group in self._spellings)
        if not self._is_plain:
            self.reach = sum(max(map(len, group)) for group in self._spellings)

    @cached
    def pattern(self) -> re.Pattern[bytes]:
        return re.compile(b"".join(b"(?:%b)" % b"|".join(map(re.escape, group)) for group in self._spellings))

    def find(self, window: bytes, at: int) -> int:
        if self._is_plain:
            return window.find(self.data, at)
        match = self.pattern.search(window, at)
        return match.start() if match else -1


class ByteRun:
    """A run of bytes to look for, each of which is one of a set."""

    folds = False

    def __init__(self, members: Container[int], length: int) -> None:
        self.reach = length
        self._table = bytes(byte in members for byte in range(256))
        self._run = b"\1" * length
        self._window = self._marks = b""

    def find(self, window: bytes, at: int) -> int:
        if window is not self._window:
            self._window, self._marks = window, window.translate(self._table)
        return self._marks.find(self._run, at)


def _spellings(letter: str) -> list[bytes]:
    forms = {letter, letter.lower(), letter.upper(), letter.upper().lower(), *("ς" if letter in "σΣ" else "")}
    return sorted(form.encode("utf-8", "surrogateescape") for form in forms if len(form) == 1)


def varint_starts(value: int) -> list[bytes]:
    """Every varint that reads as the value starts with one of these: minimal, padded, or cut to 32 bits."""
    minimal = codec.encode_varint(value)
    if len(minimal) > 3:
        return [minimal[: min(len(minimal) - 1, 4)]]
    continued = minimal[:-1] + bytes([minimal[-1] | 0x80])
    return [minimal, continued + b"\0", continued + b"\x80"]


class Prefilter:
    """A scanner for the next occurrence of any of several needles.

    It remembers its last window and its last stretch with no hit, since each level of the tree asks again.
    """

    def __init__(self, needles: Iterable[Needle | ByteRun]) -> None:
        self._needles = list(needles)
        self._overlap = max((needle.reach for needle in self._needles), default=0)
        self._data: Rope | None = None
        self._clear = self._span = range(0)
        self._window = self._lowered = b""
        self._ahead: list[tuple[int, int]] = []  # for each needle: where a search began, and what it found

    def first(self, data: Rope, start: int, end: int) -> int | None:
        """The first hit that starts in the range. It may end after it."""
        if data is not self._data:
            self._data, self._clear, self._span = data, range(0), range(0)
        origin, at = (self._clear.start, self._clear.stop) if start in self._clear else (start, start)
        while self._needles and at < end:
            if at not in self._span:
                self._load(data, at)
            at = self._span.start + self._next_in_window(at - self._span.start)
            if at - origin > _WINDOW:
                self._clear = range(origin, at)
            if at < min(self._span.stop, end):
                return at
        return None

    def _load(self, data: Rope, at: int) -> None:
        progress.report("Searching", at, data.size)
        self._span = range(at, at + _WINDOW)
        self._window = data.read(at, at + _WINDOW + self._overlap)
        self._lowered = self._window.lower() if any(needle.folds for needle in self._needles) else b""
        self._ahead = [(0, -1)] * len(self._needles)

    def _next_in_window(self, at: int) -> int:
        nearest = _WINDOW
        for index, (began, found) in enumerate(self._ahead):
            if not began <= at <= found:
                needle = self._needles[index]
                found = needle.find(self._lowered if needle.folds else self._window, at)
                found = _WINDOW if found < 0 else found
                self._ahead[index] = at, found
            nearest = min(nearest, found)
        return nearest
