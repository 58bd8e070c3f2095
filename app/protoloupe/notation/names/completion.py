"""The names that may be typed at the end of an unfinished text: of fields, or of an enum's values."""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.notation import well_known
from protoloupe.notation.context import NotationName, TypeContext
from protoloupe.notation.field_names import NamedField, NamedLayout, root_layout
from protoloupe.notation.grammar import CLOSERS, TEXT_STRING

_TO_BRACKET: Final = re.compile(rf"""(?>[^{{}}<>\[\]"'#]++|{TEXT_STRING}|#[^\n]*+|["'])*+(.|\Z)""", re.DOTALL)
_LABEL: Final = re.compile(r"""(?:\b(\w+)|(\[[\w./-]+\]))"?\s*(:?)\s*("?)\Z""")
_OPEN_LINE: Final = re.compile(rf"""(?>[^"'#]++|{TEXT_STRING})*+""")
_LABEL_REACH: Final = 200


class Completion(NamedTuple):
    """A name to offer, what is typed for it, and a word on its type."""

    name: str
    text: str
    detail: str = ""


class _Scope(NamedTuple):
    """What a pair of brackets holds: the fields of a message, or else the values of a list or of a JSON map."""

    layout: NamedLayout | None = None
    element: NamedField | None = None
    is_map: bool = False


def completions(before: str, notation: NotationName, context: TypeContext) -> list[Completion]:
    """`before` is the text up to the start of the word that is being typed."""
    is_json = notation == "json"
    line = before[before.rfind("\n") + 1 :]
    unclosed = _OPEN_LINE.sub("", line, count=1)  # a comment or a string that the word is part of
    if unclosed and not (is_json and unclosed == '"'):
        return []
    scope = _scope_at_end(before, is_json, context)
    label = _label(before, len(before))
    quote = '"' if is_json and not unclosed else ""
    if label and label[3]:
        return _values(scope.element if scope.is_map else _field(scope, label, is_json), quote, is_json)
    if not scope.layout:
        return [] if scope.is_map else _values(scope.element, quote, is_json)
    if is_json and scope.layout.name in well_known.SPECIAL:
        return []
    return [_named(field, quote, is_json) for field in scope.layout.fields.values()]


def _named(field: NamedField, quote: str, is_json: bool) -> Completion:
    named = field.message_type or field.enum_type
    kind = named.name if named else field.kind
    detail = "map" if field.is_map else f"repeated {kind}" if field.is_repeated else kind
    if is_json:
        return Completion(field.json_name, f'{quote}{field.json_name}": ', detail)
    return Completion(field.text_name, field.text_name + (" " if field.kind == "message" else ": "), detail)


def _values(field: NamedField | None, quote: str, is_json: bool) -> list[Completion]:
    if field and field.enum:
        return [Completion(name, f'{quote}{name}"' if is_json else name) for name in field.enum.payloads]
    return [Completion(word, word) for word in ("true", "false")] if field and field.kind == "bool" else []


def _scope_at_end(text: str, is_json: bool, context: TypeContext) -> _Scope:
    openers = _open_brackets(text)
    scope = _Scope(root_layout(context) if openers or not is_json else None)
    for at in openers[1:] if is_json else openers:
        label = _label(text, at)
        field = scope.element or (_field(scope, label, is_json) if label else None)
        if scope.layout and label and "/" in (label[2] or ""):
            scope = _Scope(scope.layout.inside_any(label[2][1:-1], context))
        elif not field or text[at] == "[":
            scope = _Scope(element=field)
        elif is_json and field.is_map:
            scope = _Scope(element=field.layout.fields[2], is_map=True)
        else:
            scope = _Scope(field.layout)
    return scope


def _open_brackets(text: str) -> list[int]:
    openers: list[int] = []
    for count, match in enumerate(_TO_BRACKET.finditer(text)):
        if match[1] in CLOSERS:
            openers.append(match.start(1))
        elif match[1] and openers:
            openers.pop()
        if not count % 1024:
            progress.report("Finding names", match.end(), len(text))
    return openers


def _label(text: str, end: int) -> re.Match[str] | None:
    """The name just before an offset. Its groups are a plain name, one in brackets, and the colon after it."""
    label = _LABEL.search(text, max(end - _LABEL_REACH, 0), end)
    if label and "\n" in label[0]:  # a comment may end in a word and a colon
        line = text[text.rfind("\n", 0, label.start()) + 1 : label.start()]
        return None if _OPEN_LINE.sub("", line, count=1).startswith("#") else label
    return label


def _field(scope: _Scope, label: re.Match[str], is_json: bool) -> NamedField | None:
    if not scope.layout:
        return None
    return (scope.layout.by_json_name if is_json else scope.layout.by_text_name).get(label[1] or label[2])
