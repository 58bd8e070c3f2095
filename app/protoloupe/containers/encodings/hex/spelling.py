"""What each hex notation gives, and the helpers that they share."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from protoloupe.containers.protocols import Problem
from protoloupe.storage.rope import Rope


class DecodedHex(NamedTuple):
    """The bytes that some hex text spells, and how to write others in its style."""

    data: Rope
    write: Callable[[Rope], Iterator[str]]
    note: str
    problems: Sequence[Problem] = ()


def byte_spellings(old_digits: str, width: int = 2) -> list[str]:
    """Each byte's digits, in the letter case of the old ones."""
    letter = re.search("[a-fA-F]", old_digits)
    case = "X" if letter and letter[0].isupper() else "x"
    return [f"{byte:0{width}{case}}" for byte in range(256)]


def repeating_part(gaps: list[str]) -> list[str]:
    """The shortest run of the gaps between bytes that gives them all when repeated."""
    for length in range(1, min(len(gaps), 32)):
        if gaps[length:] == gaps[:-length] and set(gaps[:length]) == set(gaps):
            return gaps[:length]
    return gaps[:32]
