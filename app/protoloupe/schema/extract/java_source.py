"""Java source, by its Javadoc. This serves where the descriptor is absent: in lite code, and in a file cut short,
since the descriptor stands at the very end."""

import html
import re
from collections.abc import Iterable
from typing import Final

from protoloupe import progress
from protoloupe.schema.extract.declarations import infer_presence, parse_declaration, quoted_source
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.partial_schema import PartialField

_CAVEAT: Final = (
    "Java code without its descriptor does not tell imports, services, extensions, reserved numbers or most options; "
    "the syntax is inferred"
)
_SECTION: Final = re.compile(
    r"@@protoc_insertion_point\(interface_extends:(?P<message>[\w.]+)\)"
    r"|Protobuf enum \{@code (?P<enum>[\w.]+)\}|Protobuf type \{@code |@@protoc_insertion_point\(enum_scope:",
    re.ASCII,
)
_QUOTE: Final = re.compile(r"^[ \t]*\* <code>(.*)</code>", re.MULTILINE)
_ENUM_VALUE: Final = re.compile(r"(\w+) = (-?\d{1,10})[; ]", re.ASCII)
_ONEOF: Final = re.compile(r"\benum (\w+)Case\b[^{;]{0,300}\{([^;{]*)_NOT_SET\(0\)", re.ASCII)
_ONEOF_ACCESSOR: Final = re.compile(r"Case get(\w+)Case\(\);", re.ASCII)
_ONEOF_MEMBER: Final = re.compile(r"\b(\w+)\((\d{1,9})\)", re.ASCII)
_TOP_LEVEL_END: Final = re.compile(r"\}\s*\Z")


def read(source: SourceCode, findings: Findings) -> None:
    text = source.text
    if "(interface_extends:" not in text and "Protobuf enum {@code " not in text:
        return
    partial = findings.partial(quoted_source(text, source.proto_name), source, _CAVEAT)
    sections = list(_SECTION.finditer(text))
    oneof_owners: dict[str, list[dict[int, PartialField]]] = {}
    with_presence: list[tuple[PartialField, bool]] = []
    for section, end in zip(sections, [*(each.start() for each in sections[1:]), len(text)], strict=False):
        progress.report("Reading generated code", end, len(text))
        if not section["enum"] and not section["message"]:
            continue
        body = text[section.end() : end]
        pieces = _QUOTE.split(body)
        if section["enum"]:
            values = (_ENUM_VALUE.match(quote) for quote in pieces[1::2])
            partial.enums[section["enum"]] = {value[1]: int(value[2]) for value in values if value}
            partial.is_after_proto2 |= "UNRECOGNIZED(-1)" in body
            continue
        fields = partial.messages.setdefault(section["message"], {})
        for name in _ONEOF_ACCESSOR.findall(body):
            oneof_owners.setdefault(name, []).append(fields)
        with_presence += _add_fields(fields, section["message"], pieces)
    for name, members in _ONEOF.findall(text):
        numbered = {int(number): member for member, number in _ONEOF_MEMBER.findall(members)}
        _mark_oneof(oneof_owners.get(name) or partial.messages.values(), name, numbered)
    for field, has_presence in with_presence:
        infer_presence(partial, field, has_presence)
    if _is_cut(text):
        findings.warn_cut(source.name)


def _add_fields(fields: dict[int, PartialField], message: str, pieces: list[str]) -> list[tuple[PartialField, bool]]:
    """Gives each new field, and whether it has presence. `pieces` alternate between code and quoted declarations."""
    added = []
    for quote, accessor in zip(pieces[1::2], pieces[2::2], strict=True):
        field = parse_declaration(html.unescape(quote), message)
        if field and field.number not in fields:
            fields[field.number] = field
            was_cut = ";" not in accessor
            added.append((field, "boolean has" in accessor or (was_cut and bool(field.label))))
    return added


def _is_cut(text: str) -> bool:
    is_outer_class = "registerAllExtensions" in text
    return not _TOP_LEVEL_END.search(text[-200:]) or (is_outer_class and "(outer_class_scope)" not in text)


def _mark_oneof(messages: Iterable[dict[int, PartialField]], class_name: str, members: dict[int, str]) -> None:
    """The code does not name the message, so it is the first that has these very fields still free."""
    for fields in messages:
        found = [fields[number] for number in members if number in fields and not fields[number].oneof]
        if [field.name.upper() for field in found] == list(members.values()):
            for field in found:
                field.oneof = re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()
            return
