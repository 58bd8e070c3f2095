"""How a text is laid out and spelled, so that what is added to it looks the same."""

import re
from dataclasses import replace
from typing import Final

from protoloupe.notation.base_writer import TextStyle
from protoloupe.notation.field_names import NamedField
from protoloupe.notation.grammar import CLOSERS
from protoloupe.notation.patch.spans import TextBlock, TextEntry, TextOutline

_SAMPLE_SIZE: Final = 64 << 10
_LONG_INTEGERS: Final = ("int64", "uint64", "sint64", "fixed64", "sfixed64")
# A value's spelling is a habit for these kinds of field. That one integer is in hex says nothing of the next.
_TEXT_FAMILIES: Final = {"enum": ("enum",), "bool": ("bool",), "string": ("string", "bytes")}
_JSON_FAMILIES: Final = {"enum": ("enum",), "string": ("string",), **dict.fromkeys(_LONG_INTEGERS, _LONG_INTEGERS)}


def style_of_text(outline: TextOutline) -> TextStyle:
    """From a sample. `step` is empty for a text that is all on one line."""
    sample = outline.text[:_SAMPLE_SIZE].strip()
    indent = re.search(r"(?:^|[\r\n])([ \t]*)[^\r\n]*?[{<\[][ \t]*[\r\n]+\1([ \t]+)\S", sample)
    is_one_line = not re.search(r"[\r\n]", sample) and (outline.is_json or bool(re.search(r"[{<]", sample)))
    style = TextStyle(step="" if is_one_line else indent[2] if indent else "  ")
    if not outline.is_json:
        return style
    bare = re.sub(r'"(?>[^"\\]++|\\.)*+"?(\s*:)?', lambda string: string[0] if string[1] else '""', sample)
    snake, camel = (len(re.findall(rf'"[a-z][a-z0-9]*+{mark}\w*+"\s*:', bare)) for mark in ("_", "[A-Z]"))
    is_tight = bool(re.search(r',["\d{\[]', bare) or (re.search(r'":\S', bare) and ", " not in bare))
    return replace(
        style, uses_proto_names=snake > camel, space="" if is_tight else " ", colon=":" if is_tight else ": "
    )


def spreads(outline: TextOutline, block: TextBlock, style: TextStyle, like: TextEntry | None = None) -> bool:
    """Whether a new message in this block takes several lines."""
    if like and like.end - like.value_start > len("{ }") and outline.text[like.value_start] in "{<":
        return outline.spans_lines(like.value_start, like.end)
    return bool(style.step) and (not block.entries or outline.starts_line(block.entries[-1].start))


def learn_layout(style: TextStyle, outline: TextOutline, entry: TextEntry, field: NamedField) -> TextStyle:
    """Take after one member."""
    between, opener = outline.text[entry.name_end : entry.value_start], outline.text[entry.value_start]
    if outline.is_json and field.name != field.json_name and field.name[0] != "(":
        style = replace(style, uses_proto_names=entry.name == field.name)
    if between.strip(" \t:"):
        return style
    if opener in "{<" and not outline.is_json:
        return (
            style if field.kind == "numbered" else replace(style, before_brace=between, braces=opener + CLOSERS[opener])
        )
    return replace(style, colon=between) if ":" in between else style


def learn_spelling(style: TextStyle, outline: TextOutline, entry: TextEntry, field: NamedField) -> TextStyle:
    """Take after one value."""
    kinds = (_JSON_FAMILIES if outline.is_json else _TEXT_FAMILIES).get(field.kind)
    if not kinds or (token := outline.value(entry)[:256]) in ("null", *CLOSERS):
        return style
    return replace(style, samples={**style.samples, **dict.fromkeys(kinds, token)})
