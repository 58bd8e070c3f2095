"""Giving a text its own line ends back, after an editor has made them all alike."""

import re
from typing import Final

from protoloupe.notation.grammar import line_end_of
from protoloupe.notation.patch.list_diff import unequal_runs

# Besides the usual ones, Qt's editors start a line at a paragraph separator and at their two marks for frames.
_OTHER_BREAKS: Final = "\r\u2029\ufdd0\ufdd1"
_BREAK: Final = re.compile(f"(\r\n|[\n{_OTHER_BREAKS}])")


def with_newlines(text: str) -> str:
    """The text with a newline wherever an editor starts a line."""
    text = text.replace("\r\n", "\n")
    for mark in _OTHER_BREAKS:
        text = text.replace(mark, "\n")
    return text


def with_line_ends_of(original: str, edited: str) -> str:
    """`edited` has newlines. A line that stays or is changed keeps its own end, and a new one gets the first line's."""
    usual = line_end_of(original)
    if with_newlines(original).replace("\n", usual) == original:
        return edited.replace("\n", usual)
    parts, lines = _BREAK.split(original), edited.split("\n")
    old_ends = [*parts[1::2], usual]
    ends, at = [], 0
    for gone, come in unequal_runs(parts[::2], lines):
        kept = old_ends[at : gone.start + min(len(gone), len(come))]
        ends += kept + [usual] * (len(come) - len(gone))
        at = gone.stop
    ends += old_ends[at:]
    return "".join(line + end for line, end in zip(lines, [*ends[:-1], ""], strict=True))
