"""Adding, removing and moving the entries of a block, as edits of the text.

An entry that has a line to itself comes and goes with its line. Commas are mended. No comment outside a removed
entry is lost, and the comments above and beside an entry move with it.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from protoloupe.notation.base_writer import TextStyle
from protoloupe.notation.grammar import skip
from protoloupe.notation.patch.spans import Moved, TextBlock, TextEntry, TextOutline

_REST_OF_LINE: Final = re.compile(r"[ \t]*+(#[^\r\n]*+)?(\r\n?|\n|\Z)")
_BLANKS: Final = re.compile(r"[ \t]*")


class Copy(NamedTuple):
    """Old text with the edits inside it, less those of the block that it leaves."""

    start: int
    end: int
    source: TextBlock | None


class TextEdit(NamedTuple):
    """The replacement of a range of the text."""

    start: int
    end: int
    pieces: Sequence[str | Copy] = ()
    block: TextBlock | None = None


def replacement(outline: TextOutline, entry: TextEntry, value: str) -> TextEdit:
    value = value.replace("\n", outline.margin(entry.start)) if "\n" in value else value
    if entry.name and value[0] not in "{<" and ":" not in outline.text[entry.name_end : entry.value_start]:
        return TextEdit(entry.name_end, entry.end, [": " + value])
    return TextEdit(entry.value_start, entry.end, [value])


def apply_edits(text: str, edits: list[TextEdit]) -> str:
    """An edit inside a removed range shows only where that range is copied."""
    edits.sort(key=lambda edit: (edit.start, edit.end > edit.start, -edit.end, edit.block is None))
    starts = [edit.start for edit in edits]

    def pieces(copy: Copy) -> Iterator[str | Copy]:
        at = copy.start
        for index in range(bisect.bisect_left(starts, at), bisect.bisect_right(starts, copy.end)):
            edit = edits[index]
            if at <= edit.start and edit.end <= copy.end and (edit.block is None or edit.block is not copy.source):
                yield text[at : edit.start]
                yield from edit.pieces
                at = edit.end
        yield text[at : copy.end]

    texts, pending = [], [pieces(Copy(0, len(text), None))]
    while pending:
        piece = next(pending[-1], None)
        if piece is None:
            pending.pop()
        elif isinstance(piece, str):
            texts.append(piece)
        else:
            pending.append(pieces(piece))
    return "".join(texts)


class Rearranger:
    """Turns the additions, removals and moves in one block into text edits."""

    def __init__(self, outline: TextOutline, block: TextBlock, style: TextStyle) -> None:
        self.outline, self.text, self.block, self.style = outline, outline.text, block, style
        self.entries = entries = block.entries
        self.carried: set[int] = set()  # entries whose comments move with them
        first, last = (self._separator(0), self._separator(len(entries) - 1)) if entries else ("", "")
        # Text format may put a separator between fields, after each, or nowhere.
        self.between = "," if block.needs_commas else first if first and not last else ""
        self.edits: list[TextEdit] = []

    def run(self) -> list[TextEdit]:
        block = self.block
        kept = [index for index in range(len(self.entries)) if index not in block.removed]
        added: dict[int, list[str | Moved]] = {}
        for after, additions in sorted(block.added.items()):
            place = bisect.bisect_right(kept, after)
            added.setdefault(kept[place - 1] if place else -1, []).extend(additions)
        removed = sorted(block.removed)
        if not self.entries:
            self._fill(added[-1])
        elif not kept and added:
            self._stand_in(removed.pop(), added[-1])
        elif kept:
            for after, additions in added.items():
                if after < 0:
                    self._insert_before(kept[0], additions)
                else:
                    self._insert_after(after, additions, is_last=after == kept[-1])
            if self.between and kept[-1] not in added and self._separator(kept[-1]):
                end = self._end(kept[-1])
                self._edit(end - 1, end)
        self._remove(removed)
        return self.edits

    def _edit(self, start: int, end: int, *pieces: str | Copy) -> None:
        self.edits.append(TextEdit(start, end, pieces, self.block))

    def _end(self, index: int) -> int:
        """The offset after an entry and its separator."""
        end = self.entries[index].end
        after = skip(self.outline.grammar.gap, self.text, end)
        return after + 1 if self.text.startswith((",", ";"), after) else end

    def _separator(self, index: int) -> str:
        end = self._end(index)
        return self.text[end - 1] if end > self.entries[index].end else ""

    def _has_own_line(self, index: int) -> bool:
        """Whether the entry starts a line, and the next one does not share the line where it ends."""
        starts = (entry.start for entry in self.entries[index : index + 2])
        return all(map(self.outline.starts_line, starts))

    def _comments_above(self, start: int) -> int:
        """Where the comment lines directly above an entry start. Those that open the file are about the file."""
        at = start
        while self.outline.starts_line(at) and (line := self.outline.line_start(at)) > self.block.start:
            above = self.outline.line_start(line - len(self.outline.line_end))
            comment = skip(_BLANKS, self.text, above)
            if above < self.block.start or self.text[comment] != "#":
                break
            if not above:
                return start
            at = comment
        return at

    def _lead(self, index: int) -> str:
        """What goes between this entry and a new neighbour."""
        if self._has_own_line(index):
            return self.outline.margin(self.entries[index].start)
        if len(self.entries) > 1 and self.block.needs_commas:
            gap = self.text[self._end(0) : self.entries[1].start]
            return " " if gap.strip(" ") else gap
        return self.style.space if self.block.needs_commas else " "

    def _spell(self, addition: str | Moved, margin: str, separator: str, *, ends_line: bool) -> list[str | Copy]:
        if isinstance(addition, str):
            return [addition.replace("\n", margin), separator]
        source, index, label = addition
        entry = source.entries[index]
        if label is not None:
            return [label, Copy(entry.value_start, entry.end, source), separator]
        rest = _REST_OF_LINE.match(self.text, self._end(index))
        if not (ends_line and rest and self.outline.starts_line(entry.start)):
            return [Copy(entry.start, entry.end, source), separator]
        self.carried.add(index)
        beside = self.text[rest.start() : rest.end(1)] if rest[1] else ""
        return [Copy(self._comments_above(entry.start), entry.end, source), separator, beside]

    def _joined(
        self, additions: Sequence[str | Moved], index: int, last_separator: str, *, ends_line: bool
    ) -> list[str | Copy]:
        """New entries in the layout of their neighbour."""
        lead, margin = self._lead(index), self.outline.margin(self.entries[index].start)
        separators = [self.between or self._separator(index)] * (len(additions) - 1) + [last_separator]
        pieces: list[str | Copy] = []
        for addition, separator in zip(additions, separators, strict=True):
            pieces += [lead, *self._spell(addition, margin, separator, ends_line=ends_line and lead == margin)]
        return pieces[1:]

    def _insert_before(self, index: int, additions: Sequence[str | Moved]) -> None:
        start = self.entries[index].start
        at = self._comments_above(start) if self._has_own_line(index) else start
        pieces = self._joined(additions, index, self.between or self._separator(index), ends_line=True)
        self._edit(at, at, *pieces, self._lead(index))

    def _insert_after(self, index: int, additions: Sequence[str | Moved], *, is_last: bool) -> None:
        at, separator = self._end(index), self._separator(index)
        if self.between and not separator:
            self._edit(at, at, self.between)
        rest = _REST_OF_LINE.match(self.text, at) if self._has_own_line(index) else None
        at = rest.start(2) if rest else at
        last_separator = "" if self.between and is_last else self.between or separator
        pieces = self._joined(additions, index, last_separator, ends_line=rest is not None)
        is_glued = not self.block.needs_commas and self.text[at : at + 1].strip() not in ("", "}", ">")
        self._edit(at, at, self._lead(index), *pieces, " " if is_glued else "")

    def _stand_in(self, index: int, additions: Sequence[str | Moved]) -> None:
        """Put new entries in the place of the last one, where none stays."""
        entry = self.entries[index]
        self._edit(entry.start, entry.end, *self._joined(additions, index, "", ends_line=False))

    def _fill(self, additions: Sequence[str | Moved]) -> None:
        """Put the first entries into an empty block."""
        outline, start, end = self.outline, self.block.start, self.block.end
        outer = outline.margin(start - 1) if start else outline.line_end
        is_text_list = self.block.needs_commas and not outline.is_json
        if start and (is_text_list or not self.style.step) and not outline.spans_lines(start, end):
            pad = "" if self.block.needs_commas else " "
            first, lead, last, margin = pad, pad or self.style.space, pad, outer
        else:
            first = lead = margin = outer + (self.style.step if start else "")
            last = outer
        at = start + len(self.text[start:end].rstrip())
        pieces: list[str | Copy] = [first if at else ""]
        for addition in additions:
            pieces += [*self._spell(addition, margin, "", ends_line=False), self.between + lead]
        self._edit(at, end, *pieces[:-1], last)

    def _remove(self, indexes: Sequence[int]) -> None:
        runs: list[list[int]] = []  # neighbours with no comment between them go as one
        for index in indexes:
            follows = runs and runs[-1][1] == index - 1 and not self.carried.intersection((index - 1, index))
            if follows and "#" not in self.text[self.entries[index - 1].end : self.entries[index].start]:
                runs[-1][1] = index
            else:
                runs.append([index, index])
        for first, last in runs:
            self._remove_run(first, last)

    def _remove_run(self, first: int, last: int) -> None:
        outline, start, end = self.outline, self.entries[first].start, self._end(last)
        rest = _REST_OF_LINE.match(self.text, end)
        starts_line = outline.starts_line(start)
        if rest and first in self.carried:
            self._edit(outline.blanks_before(self._comments_above(start)), rest.end())
        elif rest and starts_line and not rest[1]:
            self._edit(outline.blanks_before(start), rest.end())
        elif starts_line or (not rest and last + 1 < len(self.entries)):
            self._edit(start, skip(_BLANKS, self.text, end))
        else:
            self._edit(outline.blanks_before(start), end)
