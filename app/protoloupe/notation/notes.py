"""Notes on a text that was read all the same: what its type lacks, and what it says twice."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Final

from protoloupe.errors import FormatError
from protoloupe.wire.faults import Problem

# A reader that is asked to keep what the schema lacks stores it as "name\0text" under this number, which
# protoc lets no schema use.
UNKNOWN_NAME_NUMBER: Final = 19_999


class TextError(FormatError):
    """An error at a place in a text. Lines and columns count from 1, and column 0 means the whole line."""

    def __init__(self, message: str, line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.line, self.column = line, column


class NoteKind(Enum):
    """What a note on a text is about."""

    UNKNOWN_NAME = auto()
    UNKNOWN_ENUM_VALUE = auto()
    UNKNOWN_ANY_TYPE = auto()
    REDACTED = auto()  # a debug string has [REDACTED] in place of the value
    GIVEN_TWICE = auto()  # a singular field, two members of a oneof, or a name or key in JSON
    UNUSED_HEADER = auto()  # `# proto-file:` or `# proto-message:` names nothing at hand

    @property
    def is_left_out(self) -> bool:
        """Whether the text holds something that the tree and the wire bytes lack."""
        return self not in (NoteKind.GIVEN_TWICE, NoteKind.UNUSED_HEADER)


@dataclass(frozen=True, kw_only=True)
class TextNote(Problem):
    """A note on a text that could be read, but not all as it is written."""

    kind: NoteKind
    what: str  # the message without its line, so the same wherever it is met
    where: str = ""  # such as "line 3 (and 2 more): "
    line: int = 0  # where it was first met
    is_damage: bool = False

    @property
    def located(self) -> str:
        """The message without what becomes of the value."""
        return self.where + self.what
