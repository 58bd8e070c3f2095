"""The .proto declarations that protoc quotes in comments, above the accessors of each field."""

import re
from typing import Final

from protoloupe.schema.extract.literals import unescape
from protoloupe.schema.extract.partial_schema import SCALARS, PartialField, PartialSchema

_DECLARATION: Final = re.compile(
    r"(?:(?P<label>optional|required|repeated) +)?(?:map< *(?P<key>\w+), *(?P<value>[\w.]+) *>|(?P<type>[\w.]+))"
    r" +(?P<name>\w+) = (?P<number>\d{1,9})(?:;| \{| ?\[(?P<options>.*))",
    re.ASCII,
)
_OPTION: Final = re.compile(r'(?:^|, )([\w.]+) = (?:"([^"\\]*(?:\\.[^"\\]*)*)"|([\w.+-]+))(?=[,\]])', re.ASCII)
_SOURCE: Final = re.compile(r"^[ \t]*// *source: *(\S[^\r\n]*?)[ \t]*\r?$", re.MULTILINE)


def quoted_source(text: str, fallback: str) -> str:
    """The name of the .proto file, as the opening comment gives it."""
    match = _SOURCE.search(text, 0, 8192)
    return match[1] if match else fallback


def parse_declaration(comment: str, scope: str) -> PartialField | None:
    match = _DECLARATION.match(comment)
    if not match:
        return None
    field = PartialField(match["name"], int(match["number"]), match["type"] or match["value"], match["label"] or "")
    if field.type == "group":
        field.name, field.type, field.kind = field.name.lower(), f".{scope}.{field.name}", "group"
    elif field.type not in SCALARS and not field.type.startswith("."):
        return None
    if match["key"]:
        field.map_key, field.label = match["key"], "repeated"
    if "features = {" in comment:  # the quote ends there, but one feature alone concerns a list of numbers
        field.is_packed = False
    for name, quoted, plain in _OPTION.findall(match["options"] or ""):
        text = plain or unescape(quoted).decode("utf-8", "replace")
        if name == "default":
            field.default = quoted if field.type == "bytes" else text
        elif name == "json_name":
            field.json_name = text
        elif name in ("packed", "features.repeated_field_encoding"):
            field.is_packed = text in ("true", "PACKED")
        elif text == "LEGACY_REQUIRED":
            field.label = "required"
        elif text == "DELIMITED":
            field.kind = "group"
    return field


def infer_presence(partial: PartialSchema, field: PartialField, has_presence_accessor: bool) -> None:
    """Labels mislead: early versions quote proto3 fields as `optional`, and editions quote none."""
    if field.oneof or field.label in ("repeated", "required"):
        return
    if not field.label or not has_presence_accessor:
        partial.is_after_proto2 = True
    if not has_presence_accessor:
        field.label = ""
    elif field.type in SCALARS or field.kind == "enum" or field.type[1:] in partial.enums:
        field.label = "optional"
