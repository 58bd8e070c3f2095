"""The browser's pages, as Qt's rich text. All text from a schema is escaped, and a link holds only a number."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from typing import Final, Literal, NamedTuple

from pygments.lexers.dsls import ProtoBufLexer
from pygments.token import Token, _TokenType

from protoloupe import progress
from protoloupe.schema.descriptors import candidates, join
from protoloupe.schema.emit.printer import ProtoPrinter
from protoloupe.schema.references import TypeEntry
from protoloupe.schema.registry import Schema
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.features.schemas.type_list import index_of
from protoloupe.ui.widgets.theme import Colours

MARK: Final = "member"  # the anchor at the field that was asked for
_MAX_LINKS_LISTED: Final = 500
_MAX_COLOURED_LINES: Final = 1500
_COLOURS: Final = {
    Token.Comment: "dim",
    Token.Keyword: "keyword",
    Token.String: "string",
    Token.Number: "edited",
}


class Address(NamedTuple):
    """What a link in the browser points to: a type in a schema, and perhaps one of its members."""

    schema: Schema
    kind: Literal["package", "file", "definition"]
    name: str
    member: str = ""  # the full name of a field to mark


class DefinitionPage(NamedTuple):
    """One rendered page of the browser: its rich text, and the targets of its links."""

    address: Address
    entry: TypeEntry | None
    markup: str
    links: Sequence[Address]  # a link's target is a position here


def page_at(address: Address, colours: Colours, font_family: str) -> DefinitionPage:
    writer = _Writer(address, colours, font_family)
    index, schema = index_of(address.schema), address.schema
    origin = ("from " if schema.source else "from the bundled schema ") + _escaped(schema.name)
    entry = index.entry(address.name) if address.kind == "definition" else None
    if address.kind == "package":
        entries = index.entries(address.name)
        parts = [writer.title(address.name or "No package", f"Package {origin}")]
        for kind in ("service", "message", "enum"):
            parts.append(
                writer.list(f"{kind.capitalize()}s", [each for each in entries if each.kind == kind], address.name)
            )
    elif entry:
        file = writer.link(Address(schema, "file", entry.file_name), entry.file_name)
        parts = [
            writer.title(entry.full_name, f"{entry.kind.capitalize()} in {file}, {origin}"),
            writer.list("Used in", index.used_in(entry.full_name), entry.package),
            writer.list("Uses", index.uses(entry.full_name), entry.package),
            writer.code(ProtoPrinter(schema).definition_text(entry.full_name), entry.full_name.rpartition(".")[0]),
        ]
    else:
        name = address.name if address.kind == "file" else schema.pool.FindFileContainingSymbol(address.name).name
        text = ProtoPrinter(schema).file_text(name)
        parts = [writer.title(name, f"File {origin}"), writer.code(text, schema.all_files[name].package)]
    return DefinitionPage(address, entry, "".join(parts), writer.links)


class _Writer:
    """Builds a page's rich text and numbers its links."""

    def __init__(self, address: Address, colours: Colours, font_family: str) -> None:
        self.links: list[Address] = []
        self._address = address
        self._colours = colours
        self._font_family = font_family

    def title(self, text: str, markup_below: str) -> str:
        return f'<h3 style="margin-bottom:2px">{_escaped(text)}</h3><div>{self._coloured("dim", markup_below)}</div>'

    def link(self, target: Address, text: str) -> str:
        self.links.append(target)
        style = f"color:{self._colours.accent.name()};text-decoration:none"
        return f'<a href="link:{len(self.links) - 1}" style="{style}">{_escaped(text)}</a>'

    def list(self, caption: str, entries: Sequence[TypeEntry], package: str) -> str:
        links = [
            self.link(self._definition(each.full_name), each.name if each.package == package else each.full_name)
            for each in entries[:_MAX_LINKS_LISTED]
        ]
        more = f", and {len(entries) - len(links):,} more" if len(links) < len(entries) else ""
        return f"<p><b>{caption}:</b> {', '.join(links)}{more}</p>" if links else ""

    def code(self, text: str, scope: str) -> str:
        """A very long text keeps its links and its mark, but not its colours, which Qt is slow to lay out."""
        is_coloured = text.count("\n") <= _MAX_COLOURED_LINES
        index, pieces = index_of(self._address.schema), []
        for kind, word, within in _tokens(text, scope):
            piece = "\n".join(map(_escaped, word.replace("\t", "    ").split("\n")))
            if kind is Token.Name.Attribute and join(within, word) == self._address.member:
                piece = f'<a name="{MARK}"></a><b style="background:{self._colours.tag.name()}">{piece}</b>'
            elif kind is Token.Name and (used := next(filter(index.entry, candidates(word, within)), None)):
                piece = self.link(self._definition(used), word)
            elif kind is Token.Name.Class:
                piece = f"<b>{piece}</b>"
            elif is_coloured and (colour := next((name for each, name in _COLOURS.items() if _is_a(kind, each)), None)):
                piece = self._coloured(colour, piece)
            pieces.append(piece)
        style = f"font-family:'{html.escape(self._font_family)}';white-space:pre-wrap"
        return f'<pre style="{style}">{"".join(pieces)}</pre>'

    def _definition(self, full_name: str) -> Address:
        return Address(self._address.schema, "definition", full_name)

    def _coloured(self, colour: str, markup: str) -> str:
        return f'<span style="color:{getattr(self._colours, colour).name()}">{markup}</span>'


def _tokens(text: str, scope: str) -> Iterator[tuple[_TokenType, str, str]]:
    """Each with the scope that it stands in. Only the name of a type that is being defined is a `Name.Class`."""
    scopes, opening, keyword = [scope], "", ""
    for at, kind, word in ProtoBufLexer().get_tokens_unprocessed(text):
        progress.report("Reading the schema", at, len(text))
        if _is_a(kind, Token.Name):
            is_defined = keyword in ("message", "enum", "group", "service")
            opening = word if is_defined else opening
            kind = Token.Name.Class if is_defined else Token.Name if kind is Token.Name.Class else kind
        elif _is_a(kind, Token.Punctuation) and word == "{":
            scopes, opening = [*scopes, join(scopes[-1], opening) if opening else scopes[-1]], ""
        elif _is_a(kind, Token.Punctuation) and word == "}":
            scopes = scopes[:-1] or scopes
        elif _is_a(kind, Token.Keyword) and text.startswith(" =", at + len(word)) and word not in ("syntax", "edition"):
            kind = Token.Name.Attribute  # a field named like a keyword
        if word.strip():
            keyword = word if _is_a(kind, Token.Keyword) else ""
        yield kind, word, scopes[-1]


def _is_a(kind: _TokenType, general: _TokenType) -> bool:
    return kind[: len(general)] == general


def _escaped(text: str) -> str:
    return html.escape(printable(text))
