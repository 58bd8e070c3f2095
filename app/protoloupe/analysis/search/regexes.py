"""Regular expressions that can be cancelled, and the literal text that their matches must contain."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Final, TypeVar

import regex

from protoloupe import progress
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.storage.rope import Rope

T = TypeVar("T")

# A match cannot be resumed, so it starts again with more time, and can be cancelled in between.
_TIMEOUTS: Final = (0.05, 0.5, 2.0)
_MAX_REPEATS: Final = 1_000_000  # the compiler writes each one out
_PIECE: Final = 1 << 20
_OVERLAP: Final = 64 << 10
_TOKEN: Final = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{[^}]*\}|.", re.DOTALL)
# Flags, verbs, nested sets and escapes with arguments change what the letters around them mean.
_UNUSUAL: Final = re.compile(r"\(\?[^:=!<P>]|\(\*|\[[^\]]*\[|\\[0-9xuUNpPgL]|\{[^}]*[^\d,}]")


class Expression:
    """A compiled regular expression with limits on its size and its running time."""

    def __init__(self, text: str, ignore_case: bool, whole: bool) -> None:
        counts = re.findall(r"(\)?)\{0*(\d{1,12})", text)
        around = math.prod(int(count) or 1 for group, count in counts if group)
        if around * max((int(count) or 1 for group, count in counts if not group), default=1) > _MAX_REPEATS:
            raise LimitError(f"the regular expression counts more than the limit of {_MAX_REPEATS:,} repeats")
        try:
            self._pattern = regex.compile(text, regex.IGNORECASE if ignore_case else 0)
        except (regex.error, RecursionError, OverflowError, ValueError) as error:
            raise FormatError(f"this is not a regular expression: {error}") from None
        self._whole = whole

    def locate(self, payload: Rope) -> int | None:
        """The offset of the first match. A long value is searched in pieces that overlap."""
        if self._whole and payload.size > _PIECE:
            return None
        for start in range(0, payload.size or 1, _PIECE):
            progress.report("Searching", start, payload.size)
            lead = min(start, 8)  # so that neither ^ nor \b sees an edge where there is none
            end = start + _PIECE + _OVERLAP
            text = payload.read(start - lead, end).decode("utf-8", "surrogateescape")
            if match := self._search(text, min(lead, 1)):
                offset = start - lead + len(text[: match.start()].encode("utf-8", "surrogateescape"))
                if end >= payload.size or offset < start + _PIECE:
                    return offset
        return None

    def substitute(self, text: str, template: str) -> str:
        try:
            if self._whole:
                match = self._search(text, 0)
                return match.expand(template) if match else text
            return _with_growing_timeout(
                lambda timeout: self._pattern.sub(template, text, concurrent=True, timeout=timeout)
            )
        except (regex.error, IndexError) as error:
            raise EditError(f"the replacement does not fit the expression: {error}") from None

    def _search(self, text: str, at: int) -> regex.Match[str] | None:
        search = self._pattern.fullmatch if self._whole else self._pattern.search
        return _with_growing_timeout(lambda timeout: search(text, at, concurrent=True, timeout=timeout))


def _with_growing_timeout(attempt: Callable[[float], T]) -> T:
    for timeout in _TIMEOUTS:
        try:
            return attempt(timeout)
        except TimeoutError:
            progress.report("Matching")
    raise LimitError(f"the regular expression takes more than the limit of {_TIMEOUTS[-1]:g} seconds on one value")


def required_texts(expression: str) -> list[str] | None:
    """For each alternative, its longest run of plain letters outside any group. None where that is not sure."""
    if _UNUSUAL.search(expression):
        return None
    alternatives, depth = [[""]], 0
    for token in _TOKEN.findall(expression):
        runs = alternatives[-1]
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            alternatives.append([""])
        elif token[0] in "*?{":
            runs[-1:] = runs[-1][:-1], ""
        elif depth or token[0] in ".^$+)[" or (token[0] == "\\" and token[-1].isalnum()):
            runs.append("")
        else:
            runs[-1] += token[-1]
    texts = [max(runs, key=len) for runs in alternatives]
    return texts if all(texts) else None
