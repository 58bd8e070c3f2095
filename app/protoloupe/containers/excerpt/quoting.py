"""The escapes that the text around a run forces on it: those of JSON, XML, URLs and Windows' cmd."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from protoloupe.containers.encodings.hex import escapes
from protoloupe.containers.protocols import Unwrapped
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope

Opener = Callable[[str, str], Unwrapped]  # from a run and the text before it

ESCAPED_SIGN: Final = r"(?i:\^?%\^?2[BF]|\\+/|\\u002[BF]|&#(?:4[37]|x2[BF]);)"
ESCAPED_PADDING: Final = r"(?i:\^?%\^?3D|\\u003D|&#(?:61|x3D);)"
LINE_BREAK: Final = r"(?:(?:\r|\\r|&#13;|&#xD;)?(?:\n[ \t]*+|\\n|&#10;|&#xA;))"
_DOUBLED: Final = r"\\\\(?:\\.|.)"  # an escape of a string that lies within another
_STRINGS: Final = (  # one that is still open where the search stops is matched again
    rf"""'(?=[^'\n]*\\)(?:[^'\\\n]++|\\"|{_DOUBLED})++(?:'|\\*\Z)""",
    r"""'[^'\\\n]*+(?:\\.[^'\\\n]*+)++(?:'|\\?\Z)""",
    r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)++(?:"|\\?\Z)',
    r"`[^`\\\n]*+(?:\\.[^`\\\n]*+)++(?:`|\\?\Z)",
    rf'\\"(?:[^"\\\n]++|{_DOUBLED})++(?:\\"|\\*\Z)',
)
STRING: Final = rf"(?<![\w\\])(?=([bB$]?(?:{'|'.join(_STRINGS)})))."  # looks ahead, so as to find one within another
_LITERAL: Final = r"""[bB]?(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")"""
JOINED_STRINGS: Final = rf"(?<![\w\\])({_LITERAL}(?:[ +]*+\r?\n[\s+]*+{_LITERAL})++)"  # as source code wraps one
BARE_ESCAPES: Final = r"(?<![^\s=:|])(\\(?:x[0-9a-fA-F]{2}|[0-3][0-7]{2})[^\r\n]*+)"
_CMD_PAIR: Final = r'\^?\\\^?["\\]|"\^\s++"|""'
CMD_BODY: Final = rf'\s(?:--data(?:-raw|-binary)?|-d) \^?"((?:{_CMD_PAIR}|(?!\^?")[\s\S])++)(?:\^?"|\Z)'

_ESCAPE: Final = re.compile(rf"{ESCAPED_SIGN}|{ESCAPED_PADDING}|\\[rn]|&#(?:1[03]|x[AD]);")
_IN_QUERY: Final = re.compile(r"[?&][\w.\[\]-]++\^?=\Z")
_CMD_BREAK: Final = r"\^\r?\n\r?\n"
_QUOTED_BREAK: Final = re.compile(rf'"({_CMD_BREAK})"')
_CMD_ESCAPE: Final = re.compile(rf"{_CMD_BREAK}|\^([\s\S])")
_CMD_SPECIAL: Final = re.compile(r"[^a-zA-Z0-9\s_\-:=+~'/.,?;()*`]|(?<=%)\w")


def with_escaped_signs(open_base64: Opener) -> Opener:
    """For base64 whose + / = and line breaks may be escaped. A new sign is escaped as the old ones were."""

    def open_run(run: str, before: str) -> Unwrapped:
        used = {_plain(escape): escape for escape in _ESCAPE.findall(run)}
        opened = open_base64(_ESCAPE.sub(lambda escape: _plain(escape[0]), run), before)
        percent = next((escape for escape in used.values() if "%" in escape), "%2B" if _IN_QUERY.search(before) else "")
        for sign in "+/=" if percent else "":
            if sign not in run:
                used.setdefault(sign, f"{percent[:-2]}{ord(sign):02{'x' if percent.islower() else 'X'}}")
        if "=" not in run and before.rstrip().lower().endswith("-bin:"):  # gRPC leaves its headers unpadded
            used["="] = ""
        return _rewriting(opened, lambda text: text.translate(str.maketrans(used)))

    return open_run


def _plain(escape: str) -> str:
    if escape[-1] in "/rn":
        return {"/": "/", "r": "\r", "n": "\n"}[escape[-1]]
    is_decimal = escape.startswith("&#") and escape[2].isdigit()
    return chr(int(escape[2:-1]) if is_decimal else int(escape.rstrip(";")[-2:].lstrip("xX"), 16))


def in_any_quotes(open_string: Opener) -> Opener:
    """For an escaped string that may lie within another, as in a log line of JSON, where each backslash is doubled."""

    def open_run(run: str, before: str) -> Unwrapped:
        if not re.fullmatch(r'(?:[^\\]++|\\[\\"])*+', run):
            return open_string(run, before)
        opened = open_string(re.sub(r"\\(.)", r"\1", run), before)
        return _rewriting(opened, lambda text: re.sub(r'[\\"]', r"\\\g<0>", text))

    return open_run


def open_cmd_string(run: str, before: str) -> Unwrapped:
    """The body in a browser's "Copy as cURL (cmd)", whose bytes are characters, with a ^ before special ones."""
    has_carets = before.endswith('^"')
    text = _CMD_ESCAPE.sub(lambda escape: escape[1] or "\n", run if has_carets else _QUOTED_BREAK.sub(r"\1", run))
    text = re.sub(r'\\([\\"])|"(")', lambda escape: escape[1] or escape[2], text)
    content, encoding = escapes.likelier_bytes(text.encode(), text.encode("latin-1") if max(text) <= "\xff" else None)
    line_break = "^\r\n\r\n" if "\r\n" in run else "^\n\n"

    def repack(edited: Rope) -> Rope:
        data = edited.read()
        try:
            new = data.decode(encoding)
        except UnicodeDecodeError:
            new = data.decode("latin-1")
        if "\r\n" in new:
            raise EditError("cmd cannot be given the bytes 0d 0a, so the edit cannot be saved in this command")
        new = _CMD_SPECIAL.sub(r"^\g<0>", re.sub(r'[\\"]', r"\\\g<0>", new))
        return Rope(new.replace("\n", line_break if has_carets else f'"{line_break}"').encode())

    return Unwrapped(Rope(content), repack)


def _rewriting(opened: Unwrapped, escape: Callable[[str], str]) -> Unwrapped:
    return replace(opened, repack=lambda edited: Rope(escape(opened.repack(edited).read().decode()).encode()))
