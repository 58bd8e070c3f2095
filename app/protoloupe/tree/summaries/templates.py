"""The syntax of the templates under `[summaries]` in a `format.toml`, which docs/own-format.md explains.

    {op_type|kind}< {name|name}>

A template is data: its paths only read fields, and its filters are those listed here.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Final, NamedTuple, TypeAlias

from protoloupe.errors import PathError, SchemaError
from protoloupe.schema import catalogue
from protoloupe.schema.format_file import FormatFile
from protoloupe.schema.model import mistake_in
from protoloupe.tree.field_path import WILDCARD, FieldPath, Index, Key, Name, Selector, unquoted
from protoloupe.tree.scalar_text import printable

_BARE_FILTERS: Final = ("kind", "name", "quote", "round", "hex", "field", "dtype", "default")
_FILTERS_WITH_ARGUMENT: Final = ("count", "join", "names", "in", "id", "get", "after", "before", "last", "is", "as")
_TOKEN: Final = re.compile(r"\\(?P<escaped>.)|\{(?P<placeholder>[^{}]*)\}|(?P<text>[^\\{}<>]+)|(?P<mark>.)", re.DOTALL)
_MAX_LENGTH: Final = 500


class Filter(NamedTuple):
    """One `|word` or `|word:argument` of a placeholder."""

    word: str
    argument: str = ""
    names: Mapping[str, str] = {}  # the table that `names` and `dtype` look in


class Placeholder(NamedTuple):
    """A `{path|filter}`: the values at a path, as text."""

    path: FieldPath
    filters: tuple[Filter, ...]


class Template(NamedTuple):
    """Text, placeholders and optional `<groups>`, which are templates again. It fits if all its placeholders do."""

    pieces: tuple[Piece, ...]


Piece: TypeAlias = str | Placeholder | Template


@catalogue.cached_by_name
def templates_for(full_name: str, subscript: str = "") -> tuple[Template, ...]:
    """Those of a message type, of a field, or of one key of a map field. Raises SchemaError for a mistake."""
    for format in catalogue.formats_defining(full_name):
        if full_name + subscript in format.keys.summaries:
            return read_templates(format, full_name + subscript)
    return ()


def read_templates(format: catalogue.Format, key: str) -> tuple[Template, ...]:
    """Raises SchemaError, with the file and the key, for a mistake."""
    try:
        return tuple(_parse(text, format.keys) for text in format.keys.summaries[key])
    except (ValueError, PathError) as error:
        raise mistake(format, key, str(error)) from None


def mistake(format: catalogue.Format, key: str, cause: str) -> SchemaError:
    return mistake_in(format.folder / catalogue.FORMAT_FILE_NAME, f"summaries.{key}: {cause}")


def _parse(text: str, keys: FormatFile) -> Template:
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"a template may have at most {_MAX_LENGTH} characters")
    groups: list[list[Piece]] = [[]]
    for token in _TOKEN.finditer(text):
        if token["placeholder"] is not None:
            path, *filters = token["placeholder"].split("|")
            groups[-1].append(Placeholder(_path(path), tuple(_filter(each, keys) for each in filters)))
        elif token["mark"] == "<":
            groups.append([])
        elif token["mark"] == ">" and len(groups) > 1:
            inner = Template(tuple(groups.pop()))
            groups[-1].append(inner)
        elif mark := token["mark"]:
            raise ValueError(f"the {mark} at character {token.start() + 1} has no partner; \\{mark} is the sign itself")
        else:
            groups[-1].append(printable(token["escaped"] or token["text"]))
    if len(groups) > 1:
        raise ValueError("a < is never closed; \\< is the sign itself")
    return Template(tuple(groups[0]))


def _path(text: str) -> FieldPath:
    path = FieldPath.parse(text)
    for step in path.steps:
        if not isinstance(step, Name | Index | Key | Selector) and step != WILDCARD:
            raise ValueError(f"{step} cannot be in a template's path, which takes names, [0], [*], [KEY] and [a=b]")
        if isinstance(step, Key | Selector):
            unquoted(step.literal if isinstance(step, Selector) else step.text)
    return path


def _filter(text: str, keys: FormatFile) -> Filter:
    word, _, argument = text.partition(":")
    word = word.strip()
    if word not in (known := (*_BARE_FILTERS, *_FILTERS_WITH_ARGUMENT)):
        raise ValueError(f"|{word} is not a filter; they are {', '.join(sorted(known))}")
    if bool(argument) == (word in _BARE_FILTERS):
        raise ValueError(f"|{word} takes no argument" if argument else f"|{word} needs an argument after a colon")
    if word == "names":
        if argument not in keys.names:
            raise ValueError(f"there is no table [names.{argument}]")
        return Filter(word, argument, keys.names[argument])
    if word == "dtype":
        if not (types := next((tensor.types for tensor in keys.tensor if tensor.types), None)):
            raise ValueError("|dtype needs a [[tensor]] that has types")
        return Filter(word, argument, types)
    if word == "as" and argument not in ("float", "double"):
        raise ValueError("|as takes float or double")
    if word in ("in", "id", "get"):
        _path(argument)
    return Filter(word, printable(argument))
