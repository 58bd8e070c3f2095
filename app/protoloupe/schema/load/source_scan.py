"""The little that must be known of .proto text around protoc: its imports, and how to patch over what is missing.

This is no parser: protoc judges the text. Every patch keeps the lines where they are, so errors keep their place.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Final, NamedTuple

_COMMENT: Final = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING: Final = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_GAP: Final = rf"(?:\s|{_COMMENT})*+"
_HEADING: Final = re.compile(
    rf"{_COMMENT}|{_STRING}"
    rf"|import(?<![\w.]import){_GAP}(?:(?P<manner>public|weak|option){_GAP})?(?P<name>{_STRING}){_GAP};"
    rf"|package(?<![\w.]package)\s+(?P<package>[\w.]+)\s*;",
    re.DOTALL,
)
_TOKEN: Final = re.compile(
    rf"{_COMMENT}|(?P<token>{_STRING}|(?:optional|repeated|required|stream|extend)(?=\s)|\.?\w+(?:\s*\.\s*\w+)*|\S)",
    re.DOTALL,
)
STAND_IN: Final = "ProtoloupeStandIn"

Edit = tuple[int, int, str]


class Import(NamedTuple):
    """An import statement of a .proto file."""

    name: str
    manner: str  # "public", "weak", "option" or ""
    line: int
    span: tuple[int, int]


class ProtoToken(NamedTuple):
    """A word, name, string or sign of .proto text, and its place."""

    text: str
    start: int
    end: int


def heading(text: str) -> tuple[str, list[Import]]:
    """The file's package and imports."""
    package, imports = "", []
    line, counted = 1, 0
    for match in _HEADING.finditer(text):
        if match.lastgroup == "package":
            package = package or match["package"]
        elif match.lastgroup == "name":
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            imports.append(Import(match["name"][1:-1], match["manner"] or "", line, match.span()))
    return package, imports


def with_imports(text: str, targets: Mapping[Import, str | None]) -> str:
    """Point each import at another name, or drop it."""
    return _edited(text, [(*old.span, f'import {old.manner} "{new}";' if new else "") for old, new in targets.items()])


def with_stand_ins(text: str, types: Collection[str], tag: int, stand_ins: list[str]) -> str:
    """Replace each use of these types with an empty one, declared at the end of the file.

    A stand-in's name ends in its position in `stand_ins`, to which the name that it replaces is added. `tag` keeps
    it apart from those of other files.
    """
    tokens = [ProtoToken("", 0, 0), *tokens_of(text), *[ProtoToken(";", len(text), len(text))] * 3]
    edits, declarations = [], []
    for index in range(1, len(tokens) - 3):
        before, token, after, next_after = (each.text for each in tokens[index - 1 : index + 3])
        is_field_type = after.isidentifier() and next_after == "="
        is_argument = after == ">" or (
            after == ")" and before in ("(", "stream") and next_after in ("returns", ";", "{")
        )
        if token not in types or not (is_field_type or is_argument or before == "extend"):
            continue
        name = f"{STAND_IN}{tag}N{len(stand_ins)}"
        stand_ins.append(token)
        value = _enum_value_needed(tokens, index + 4) if is_field_type else None
        body = f"enum E {{ {value} = 0; }}" if value else "extensions 1 to max;" if before == "extend" else ""
        declarations.append(f"\nmessage {name} {{ {body} }}")
        edits.append((tokens[index].start, tokens[index].end, f" {name}.E" if value else f" {name}"))
    return _edited(text, edits) + "".join(declarations)


def without_options(text: str, names: Collection[str]) -> str:
    """Drop each setting of these custom options, named without their parentheses."""
    tokens = [*tokens_of(text), *[ProtoToken(";", len(text), len(text))] * 2]
    edits: list[Edit] = []

    def is_dropped(start: int) -> bool:
        at = start + 2 if tokens[start].text in ("features", "features.") else start + 1
        at += tokens[at].text == "("
        return tokens[at - 1].text == "(" and tokens[at].text in names

    index = 0
    while index < len(tokens) - 4:
        first = index
        if tokens[first].text == "option" and is_dropped(first + 1):
            index = _end_of_setting(tokens, first)
            edits.append((tokens[first].start, tokens[index].end, ""))
        elif tokens[first].text == "[":
            settings = []
            while index == first or tokens[index].text == ",":
                settings.append((index + 1, index := _end_of_setting(tokens, index + 1)))
            kept = [text[tokens[start].start : tokens[end].start] for start, end in settings if not is_dropped(start)]
            if len(kept) < len(settings):
                edits.append((tokens[first].start, tokens[index].end, f"[{', '.join(kept)}]" if kept else ""))
        index += 1
    return _edited(text, edits)


def _enum_value_needed(tokens: list[ProtoToken], index: int) -> str | None:
    """A field with a default or with packing is of an enum, and its stand-in needs that value."""
    value = None
    if index < len(tokens) and tokens[index].text == "[":
        while tokens[index].text in ("[", ","):
            if tokens[index + 1].text == "default":
                return tokens[index + 3].text
            if tokens[index + 1].text in ("packed", "features.repeated_field_encoding"):
                value = "E_UNKNOWN"
            index = _end_of_setting(tokens, index + 1)
    return value


def _end_of_setting(tokens: list[ProtoToken], index: int) -> int:
    depth = 0
    while index < len(tokens) - 1 and (depth or tokens[index].text not in (",", "]", ";")):
        depth += (tokens[index].text in ("{", "[")) - (tokens[index].text in ("}", "]"))
        index += 1
    return index


def tokens_of(text: str) -> Iterator[ProtoToken]:
    for match in _TOKEN.finditer(text):
        if match.lastgroup:
            yield ProtoToken("".join(match[0].split()), *match.span())


def _edited(text: str, edits: list[Edit]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[position:start], new, "\n" * (text.count("\n", start, end) - new.count("\n"))]
        position = end
    return "".join([*pieces, text[position:]])
