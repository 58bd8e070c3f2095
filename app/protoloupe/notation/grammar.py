"""The syntax of both notations, as patterns that each take one member or one list item.

A value's token is a whole scalar, or just the bracket that opens a message or a list. No pattern backtracks. A
repeated group is written `(?>...)*+`, since `(?:...)*+` can end in the wrong place before Python 3.11.5.
"""

import functools
import re
from typing import Final, NamedTuple

from protoloupe.notation.context import NotationName

CLOSERS: Final = {"{": "}", "<": ">", "[": "]"}

TEXT_GAP: Final = r"\s*+(?>#[^\r\n]*+\s*+)*+"
TEXT_STRING: Final = r"""(?>"[^"\\\n]*+(?>\\.[^"\\\n]*+)*+"|'[^'\\\n]*+(?>\\.[^'\\\n]*+)*+')"""
_TEXT_NAME: Final = r"[A-Za-z_][A-Za-z_0-9]*+|[1-9][0-9]*+|\[(?>[^\[\]{}<>\"'#]++|#[^\r\n]*+)++\]"
_TEXT_VALUE: Final = (
    rf"[{{<\[]|{TEXT_STRING}(?>{TEXT_GAP}{TEXT_STRING})*+|(?>[-+]{TEXT_GAP})?[A-Za-z_0-9.][A-Za-z_0-9.+-]*+"
)

_JSON_GAP: Final = r"[ \t\r\n]*+"
_JSON_STRING: Final = r'"[^"\\\x00-\x1f]*+(?>\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\x00-\x1f]*+)*+"'
JSON_NUMBER: Final = r"-?(?>0|[1-9][0-9]*+)(?>\.[0-9]++)?+(?>[eE][-+]?[0-9]++)?+"
_JSON_VALUE: Final = rf"[{{\[]|{_JSON_STRING}|{JSON_NUMBER}|true|false|null"

# What C++ puts before a message that it prints for debugging, and in place of a secret value.
DEBUG_MARK: Final = re.compile(r"\s*+(?>goo\.gle|go)/(?>debugstr|debugonly|debugproto|nodeserialize)(?!\S)")
REDACTED: Final = "[REDACTED]"
# grpc-gateway puts each message of a stream in an object of its own, under this name.
RESULT_NAME: Final = "result"
RESULT_OPENER: Final = re.compile(rf'{_JSON_GAP}\{{{_JSON_GAP}"{RESULT_NAME}"{_JSON_GAP}:{_JSON_GAP}(?=\{{)')


class Grammar(NamedTuple):
    """The regular expressions that tokenize one notation."""

    member: re.Pattern[str]  # groups: the separator before it, name, colon, token; or the closer, "" at the end
    item: re.Pattern[str]  # groups: the comma before it, token; or the closer
    gap: re.Pattern[str]
    name: str


@functools.cache
def grammar_of(notation: NotationName) -> Grammar:
    if notation == "json":
        gap, name, value, separator, colon = _JSON_GAP, _JSON_STRING, _JSON_VALUE, ",", "(:)"
    else:
        gap, name, value, separator, colon = TEXT_GAP, _TEXT_NAME, _TEXT_VALUE, "[,;]", r"(?:(:)|(?=[{<\[]))"
    return Grammar(
        re.compile(rf"{gap}(?:({separator}){gap})?(?:({name}){gap}{colon}{gap}({value})|([}}>]|\Z))"),
        re.compile(rf"{gap}(?:(,){gap})?(?:({value})|(\]))"),
        re.compile(gap),
        name,
    )


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """The offset after what the pattern matches here, if anything."""
    match = pattern.match(text, at)
    return match.end() if match else at


def bracketed_name(name: str) -> str:
    """An extension's name or a type URL, less the blanks and comments that may stand inside its brackets."""
    return re.sub(r"\s+|#[^\r\n]*", "", name)


def line_end_of(text: str) -> str:
    match = re.search(r"\r\n?|\n", text)
    return match[0] if match else "\n"
