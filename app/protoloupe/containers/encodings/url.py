"""`url[:PART]`: percent-encoded text, alone or as a part of a URL, a data URI or a form's body.

PART is a parameter's name, or the number of a part from 1. By default it is the first that holds a message. A save
keeps the rest of the URL, the case of the hex digits, and which signs were left unescaped.
"""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from protoloupe.containers import registry
from protoloupe.containers.encodings import charset
from protoloupe.containers.plausibility import ENOUGH_BITS, message_bits
from protoloupe.containers.protocols import Context, Spelling, Unwrapped
from protoloupe.containers.traits import ContainerKind
from protoloupe.errors import FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

_MAX_SIZE: Final = 100_000_000
_MAX_PARTS: Final = 200
_MARGIN: Final = " \t\r\n\"'<>"
_DATA_URI: Final = re.compile(r"(?i)data:[^,\s]{0,200},")
_ORIGIN: Final = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,40}:(?://[^/?#]*+|(?=\?))|(?=/[^?]*+\?|\?)")
_FORM: Final = re.compile(r"[\w.\[\]-]{1,80}=[^=]")
_SEGMENT: Final = re.compile(r"(?P<name>)(?P<value>[^/]++)")
_PARAMETER: Final = re.compile(r"(?:(?P<name>[\w.\[\]%-]{1,80})=(?!=*+(?:[&#]|\Z)))?(?P<value>[^?&#]++)")
_ESCAPE: Final = re.compile(r"%[0-9A-Fa-f]{2}")
_BASE64: Final = re.compile(rb"[A-Za-z0-9+/_=-]*+")


class _Part(NamedTuple):
    start: int
    end: int
    name: str = ""
    is_in_query: bool = False  # where + may stand for a blank
    is_base64_uri: bool = False  # where + / and = need no escape


class Url(Spelling):
    """Percent-encoding (RFC 3986)."""

    def score(self, data: Rope) -> float:
        """Escaped text or a data URI fits whatever it holds; another URL only if a part seems to hold a message."""
        word = charset.text_sample(data).strip(_MARGIN)
        if len(word.split()) != 1:
            return 0.0
        if _DATA_URI.match(word):
            return 0.8
        if not (_ORIGIN.match(word) or _FORM.match(word)):
            return 0.8 if _ESCAPE.search(word) else 0.0
        try:
            text = _text_of(data)
            return 0.8 if len(text.split(maxsplit=1)) == 1 and _likeliest(text, _parts(text)) else 0.0
        except (FormatError, LimitError):
            return 0.0

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        text = _text_of(data)
        parts = _parts(text)
        names = [part.name for part in parts]
        names = [name if name and names.count(name) == 1 else str(number) for number, name in enumerate(names, 1)]
        likely = [0] if len(parts) == 1 else _likeliest(text, parts)
        if context.argument:
            if context.argument not in names:
                raise FormatError(f"the URL has no part {context.argument!r}; it has {', '.join(names)}")
            index = names.index(context.argument)
        elif likely:
            index = likely[0]
        else:
            raise FormatError(f"no part of the URL seems to hold a message; url:PART chooses one of {', '.join(names)}")
        part = parts[index]

        def repack(edited: Rope) -> Rope:
            value = _encoded(edited.read(), text[part.start : part.end], part)
            return charset.write_text([text[: part.start], value, text[part.end :]], data)

        notes = {f"{self.name}:{names[at]}": _described(parts, at) for at in likely if at != index}
        return Unwrapped(
            Rope(_decoded(text, part)),
            repack,
            note=_described(parts, index) if part.name or len(parts) > 1 else "",
            choices=list(notes),
            choice_notes=notes,
            lasting_name=f"{self.name}:{names[index]}" if len(parts) > 1 else "",
        )

    def wrap(self, data: Rope, context: Context) -> Rope:
        return Rope(quote_from_bytes(data.read(), safe="").encode())


def _text_of(data: Rope) -> str:
    if data.size > _MAX_SIZE:
        raise LimitError(f"a URL of {data.size:,} bytes is past the limit of 100 MB")
    return "".join(charset.read_text(data, "a URL"))


def _described(parts: list[_Part], index: int) -> str:
    return f"parameter {parts[index].name}" if parts[index].name else f"part {index + 1}"


def _parts(text: str) -> list[_Part]:
    start = len(text) - len(text.lstrip(_MARGIN))
    end = max(start, len(text.rstrip(_MARGIN)))
    if uri := _DATA_URI.match(text, start):
        return [_Part(uri.end(), end, is_base64_uri=uri[0].lower().endswith(";base64,"))]
    origin = _ORIGIN.match(text, start)
    if not origin and not _FORM.match(text, start, end):
        return [_Part(start, end)]
    query = start
    parts = []
    if origin:
        query = min((at for sign in "?#" if (at := text.find(sign, start, end)) >= 0), default=end)
        parts = [_Part(*found.span()) for found in _SEGMENT.finditer(text, origin.end(), query)]
    for found in _PARAMETER.finditer(text, query, end):
        parts.append(_Part(*found.span("value"), found["name"] or "", is_in_query=True))
    if not parts:
        raise FormatError("the URL has no path and no parameters")
    return parts[:_MAX_PARTS]


def _decoded(text: str, part: _Part) -> bytes:
    value = text[part.start : part.end]
    return unquote_to_bytes(value.replace("+", " ") if _has_blanks_as_plus(value, part) else value)


def _has_blanks_as_plus(value: str, part: _Part) -> bool:
    """In base64 a + is meant as itself, though it should have been escaped."""
    return part.is_in_query and "+" in value and not _BASE64.fullmatch(unquote_to_bytes(value))


def _encoded(content: bytes, old: str, part: _Part) -> str:
    escapes = _ESCAPE.findall(old)
    unescaped = _ESCAPE.sub("", old)
    if escapes and not unescaped:
        new = "".join(map("%{:02X}".format, content))
    else:
        safe = {sign for sign in "!$()*+,/:;=@" if sign in unescaped}
        if part.is_base64_uri and not escapes:
            safe |= set("+/=")
        if part.is_in_query and not _BASE64.fullmatch(content):
            safe.discard("+")
        new = quote_from_bytes(content, "".join(safe))
        if _has_blanks_as_plus(old, part) and not _BASE64.fullmatch(content.replace(b" ", b"+")):
            new = new.replace("%20", "+")
    is_lower = any(escape.islower() for escape in escapes)
    return _ESCAPE.sub(lambda escape: escape[0].lower(), new) if is_lower else new


def _likeliest(text: str, parts: list[_Part]) -> list[int]:
    """The places of the parts that are likely messages; or else of the best."""
    bits = [max(map(message_bits, _readings(Rope(_decoded(text, part))))) for part in parts]
    least = min(max(bits), ENOUGH_BITS)
    return [index for index, each in enumerate(bits) if each >= least and each > ENOUGH_BITS / 2]


def _readings(value: Rope) -> Iterator[Rope]:
    """The value itself, and what it spells, also where it was escaped twice."""
    yield value
    once_more = Rope(unquote_to_bytes(value.read()))
    for traits in registry.of_kind(ContainerKind.ENCODING):
        if not traits.is_last_resort and traits.score(once_more):
            try:
                yield traits.wrapper.unwrap(once_more, Context(Registry())).data
            except FormatError:
                continue
