"""Dart's `.pbjson.dart`: a descriptor for each definition, as a map keyed by field number and, later, in base64 too.

Neither form holds the file itself, so the package and the syntax have to be worked out.
"""

import json
import re
from contextlib import suppress
from typing import Any, Final

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError, Message

from protoloupe import progress
from protoloupe.schema.extract.carving import is_text_sound
from protoloupe.schema.extract.contents import guess_syntax
from protoloupe.schema.extract.declarations import quoted_source
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.js_code import STRING
from protoloupe.schema.extract.literals import decode_base64, read_strings, unescape
from protoloupe.wire.codec import RUNTIME_MAX_NESTING

_CONSTANT: Final = re.compile(r"\b(\w+)\$json\s*=\s*(?=(?:const\s*)?\{)", re.ASCII)
_TOKEN: Final = re.compile(rf"\s*(?:const\b|({STRING})|([\w$.]+)\$json\b|(-?[\w.]+|[][{{}}:,]))")
_ENCODED: Final = re.compile(r"`google\.protobuf\.(\w*)DescriptorProto`\.\s[^;(]{0,300}base64Decode\(")
_PACKAGE: Final = re.compile(r"PackageName\(\s*(?:[^;?]{0,120}\?\s*''\s*:\s*)??'([\w.]+)'\s*\)", re.ASCII)
_MEMBER_DEPTH: Final = 2  # a field's map stands in a list in its message's map
_LISTS: Final = {"": "message_type", "Enum": "enum_type", "Service": "service"}


def read(source: SourceCode, findings: Findings) -> None:
    text = source.text
    if "PackageName(" in text and (package := _PACKAGE.search(text)):  # the .pb.dart that goes with it
        findings.state_package(quoted_source(text, source.proto_name), package[1])
    if "$json" not in text:
        return
    maps = {match[1]: _parse(text, match.end()) for match in _CONSTANT.finditer(text)}
    whole = {name: value for name, value in maps.items() if isinstance(value.get("1"), str)}
    file = FileDescriptorProto(name=quoted_source(text, source.proto_name))
    for name in list(whole):
        if name in whole:  # not taken meanwhile as a part of another
            value = whole.pop(name)
            with suppress(TypeError, ValueError, AttributeError):
                _add(file, name, value, whole)
    _prefer_encoded(file, text)
    if file.message_type or file.enum_type or file.service:
        guess_syntax(file)
        findings.add_without_package(file, source)
        if not text.rstrip().endswith(";"):
            findings.warn_cut(source.name)


def _parse(text: str, offset: int) -> dict[str, Any]:
    """A map literal, by way of JSON. Another map's name becomes a string. A cut map keeps its whole parts."""
    progress.report("Reading generated code", offset, len(text))
    tokens: list[str] = []
    closers = ""
    whole_count, whole_closers = 0, ""
    while (match := _TOKEN.match(text, offset)) and len(closers) < RUNTIME_MAX_NESTING:
        offset = match.end()
        quoted, reference, other = match.groups()
        if quoted or reference:
            tokens.append(json.dumps(reference or unescape(quoted[1:-1]).decode("utf-8", "replace")))
        elif other in ("]", "}"):
            tokens[-1:] = [other] if tokens[-1] == "," else [tokens[-1], other]
            closers = closers[1:]
            if len(closers) <= _MEMBER_DEPTH:
                whole_count, whole_closers = len(tokens), closers
            if not closers:
                break
        elif other:
            tokens.append(other)
            closers = {"[": "]", "{": "}"}.get(other, "") + closers
    with suppress(ValueError):
        return dict(json.loads("".join(tokens[:whole_count]) + whole_closers))
    return {}


def _add(file: FileDescriptorProto, name: str, value: dict[str, Any], others: dict[str, Any]) -> None:
    """A map does not say what it describes, but the second key of its first member does: a number or a type."""
    member = (value.get("2") or [{}])[0]
    kind = "Service" if name.endswith("ServiceBase") and "10" not in member else "Enum" if "2" in member else ""
    scratch = FileDescriptorProto()
    pending: list[tuple[Message, Any, int]] = [(getattr(scratch, _LISTS[kind]).add(), value, 0)]
    for message, values, depth in pending:
        for number, item in values.items():
            field = message.DESCRIPTOR.fields_by_number.get(int(number))
            if field is None or depth > RUNTIME_MAX_NESTING // 2:
                continue
            target = getattr(message, field.name)
            if field.type != field.TYPE_MESSAGE:
                target.extend(item) if field.is_repeated else setattr(message, field.name, item)
            elif not field.is_repeated:
                pending.append((target, item, depth + 1))
            else:
                parts = (others.pop(part, None) if isinstance(part, str) else part for part in item)
                pending += [(target.add(), part, depth + 1) for part in parts if part]
    file.MergeFrom(scratch)


def _prefer_encoded(file: FileDescriptorProto, text: str) -> None:
    """The base64 form keeps custom options and reserved numbers, which the maps may lack."""
    known = {each.name: each for name in _LISTS.values() for each in getattr(file, name)}
    for match in _ENCODED.finditer(text):
        progress.report("Reading generated code", match.start(), len(text))
        parts, end = read_strings(text, match.end())
        if match[1] in _LISTS and text[end : end + 80].lstrip(", \t\r\n").startswith(")"):
            scratch = FileDescriptorProto()
            definition: DescriptorProto = getattr(scratch, _LISTS[match[1]]).add()
            with suppress(DecodeError):
                definition.ParseFromString(decode_base64("".join(parts)))
                if not definition.name or not is_text_sound(definition):
                    continue
                if type(known.get(definition.name)) is type(definition):
                    known[definition.name].CopyFrom(definition)
                else:
                    file.MergeFrom(scratch)
