"""Regular expressions that can be cancelled, and the bytes that their matches must contain."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Final, TypeVar

import regex

from protoloupe import progress
from protoloupe.analysis.search.prefilter import ByteRun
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
_REPEAT: Final = re.compile(r"\{(\d+)(?:,\d*)?\}")
_SET_ESCAPES: Final = "dDsSwW"
_MAX_RUN: Final = 64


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

    def locate_in(self, payload: bytes) -> int | None:
        """The same, but quicker for a short value."""
        if len(payload) > _PIECE:
            return self.locate(Rope(payload))
        text = payload.decode("utf-8", "surrogateescape")
        match = self._search(text, 0)
        return len(text[: match.start()].encode("utf-8", "surrogateescape")) if match else None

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


def required_runs(expression: str, ignore_case: bool) -> list[ByteRun] | None:
    """For each alternative, its longest run of letters and sets outside any group. None where that is not sure."""
    if _UNUSUAL.search(expression):
        return None
    alternatives: list[list[list[tuple[str, int]]]] = [[[]]]  # runs of atoms, each with its fewest repeats
    depth, previous = 0, ""
    for token in _TOKEN.findall(expression):
        runs = alternatives[-1]
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            alternatives.append([[]])
        elif token[0] in "*?{+":
            if runs[-1] and not (token == "?" and previous[0] in "+{"):  # that one only makes a repeat lazy
                _repeat_last(runs, token)
        elif depth or not _is_atom(token):
            runs.append([])
        else:
            runs[-1].append((token, 1))
        previous = token
    longest = [max(runs, key=_fewest_letters) for runs in alternatives]
    return [_byte_run(run, ignore_case) for run in longest] if all(map(_fewest_letters, longest)) else None


def _repeat_last(runs: list[list[tuple[str, int]]], quantifier: str) -> None:
    atom, count = runs[-1].pop()
    counted = _REPEAT.fullmatch(quantifier)
    runs[-1].append((atom, count * (int(counted[1]) if counted else quantifier == "+")))
    if quantifier[0] == "{" and not counted:  # the braces may stand for themselves
        runs.append([])


def _is_atom(token: str) -> bool:
    """Whether it matches one letter, and not any."""
    if token[0] == "\\":
        return token[-1] in _SET_ESCAPES or not token[-1].isalnum()
    return token not in (".", "^", "$", ")", "[")


def _fewest_letters(run: list[tuple[str, int]]) -> int:
    return sum(count for _, count in run)


def _byte_run(run: list[tuple[str, int]], ignore_case: bool) -> ByteRun:
    """Any byte beyond ASCII may be part of a letter that matches."""
    atoms = [regex.compile(atom, regex.IGNORECASE if ignore_case else 0) for atom in {atom for atom, _ in run}]
    members = {byte for byte in range(256) if byte >= 0x80 or any(atom.fullmatch(chr(byte)) for atom in atoms)}
    return ByteRun(members, min(_fewest_letters(run), _MAX_RUN))
