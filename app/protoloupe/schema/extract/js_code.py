"""Just enough of JavaScript's structure to read generated code: blocks, the cases of a switch, and named scopes."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Final

from protoloupe import progress

STRING: Final = "|".join(rf"{quote}(?<!\\.)[^{quote}\\\n]*(?:\\.[^{quote}\\\n]*)*{quote}" for quote in "\"'")

_STRING_OR_COMMENT: Final = re.compile(rf"({STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_BRACE: Final = re.compile(
    rf"""{STRING}|(?:\.(\w+)|\[["'](\w+)["']\])\s*=\s*\(?(?:function\s*\(\)|\(\)\s*=>)\s*(\{{)|(\{{)|(\}})""", re.ASCII
)
_CASE_OR_BLOCK: Final = re.compile(
    r"""\bcase\s*(\d{1,9}|"\w+"|'\w+')\s*:|\b(default)\s*:|\bswitch\s*\([^{;]{0,200}\{"""
)
_MAX_SCOPE_SIZE: Final = 2048


class Code:
    """Source text without its comments. A block that never closes runs to the end."""

    def __init__(self, source: str) -> None:
        self.text = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", source)
        self._ends: dict[int, int] = {}
        self._scope_starts = [0]
        self._scopes = [""]
        open_blocks: list[tuple[int, str]] = []
        scope = ""
        for count, match in enumerate(_BRACE.finditer(self.text)):
            if count % 4096 == 0:
                progress.report("Reading generated code", match.start(), len(self.text))
            if match[3] or match[4]:
                open_blocks.append((match.end(), scope))
                if match[3] and len(scope) < _MAX_SCOPE_SIZE:
                    scope = f"{scope}.{match[1] or match[2]}".lstrip(".")
            elif match[5] and open_blocks:
                start, scope = open_blocks.pop()
                self._ends[start] = match.start()
            if scope != self._scopes[-1]:
                self._scope_starts.append(match.end())
                self._scopes.append(scope)
        self.is_cut = bool(open_blocks) or not self.text.rstrip().endswith((";", "}", ")"))

    def block_end(self, start: int) -> int:
        """Where the block closes whose opening brace stands just before `start`."""
        return self._ends.get(start, len(self.text))

    def scope_at(self, offset: int) -> str:
        """`a.B`, inside `root.a = (function() { a.B = (function() { ... })(); })();`"""
        return self._scopes[bisect_right(self._scope_starts, offset) - 1]

    def cases(self, start: int) -> Iterator[tuple[str, int, int]]:
        """The label, start and end of each case of the switch whose block starts here."""
        end, offset = self.block_end(start), start
        label, label_end = "", start
        while match := _CASE_OR_BLOCK.search(self.text, offset, end):
            offset = match.end()
            if not match[1] and not match[2]:
                offset = self.block_end(offset)
                continue
            if label:
                yield label, label_end, match.start()
            label, label_end = (match[1] or "").strip("\"'"), offset
        if label:
            yield label, label_end, end
