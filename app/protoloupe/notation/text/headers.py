"""The comments at the top of a text format file that name its schema, as in `# proto-message: acme.User`."""

import re
from typing import Final, NamedTuple

from protoloupe.notation import sample_text
from protoloupe.notation.grammar import TEXT_GAP
from protoloupe.storage.rope import Rope

_HEADER: Final = re.compile(r"[\s#]*proto-(file|message|import)\s*:(.*)", re.IGNORECASE)


class Headers(NamedTuple):
    """What the header comments of a text format file say about its schema."""

    message: str = ""
    file: str = ""
    imports: tuple[str, ...] = ()  # files that define extensions, or what an Any holds


def is_header(comment: str) -> bool:
    return bool(_HEADER.match(comment))


def read_headers(text: Rope) -> Headers:
    """Only comments before the first field count, and of two alike the first."""
    comments = re.match(TEXT_GAP, sample_text(text))
    found: dict[str, list[str]] = {"message": [], "file": [], "import": []}
    for line in comments[0].splitlines() if comments else ():
        if (match := _HEADER.match(line)) and (value := match[2].partition(" #")[0].strip().strip("\"'")):
            found[match[1].lower()].append(value)
    return Headers(next(iter(found["message"]), ""), next(iter(found["file"]), ""), tuple(found["import"]))
