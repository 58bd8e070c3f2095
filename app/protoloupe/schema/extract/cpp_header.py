"""C++ `.pb.h` headers, from protoc 2 on. Fields come from comments; enums, oneofs and extensions from the code."""

import re
from typing import Final

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from protoloupe import progress
from protoloupe.schema.descriptors import join
from protoloupe.schema.extract.declarations import infer_presence, parse_declaration, quoted_source
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.partial_schema import SCALARS, PartialField, PartialSchema

_CAVEAT: Final = (
    "a C++ header does not tell services, reserved numbers, extension ranges, most options and features, or the "
    "order of fields; the syntax is inferred"
)
_TYPE_NAMES: Final[dict[int, str]] = {code: name[5:].lower() for name, code in FieldDescriptorProto.Type.items()}
_FLAGS: Final = re.ASCII | re.MULTILINE
_SIGN: Final = "// @@protoc_insertion_point(includes)"
_GUARD: Final = re.compile(r"^#(?:ifndef (?:\w*PROTO|\w+_2epb_2eh)|pragma once)", _FLAGS)  # a .pb.cc has none
_INCLUDE: Final = re.compile(r'^#include [<"]([^>"\n]+)\.pb\.h[>"]', _FLAGS)
_NAMESPACE: Final = re.compile(r"^(?:namespace ([\w:]+) \{|\} *// *namespace ([\w:]+))", _FLAGS)
_CLASS: Final = re.compile(
    r"^[ \t]*class\b[^;:{]{0,300}?\b(\w+)(?:\s+(?:final|PROTOBUF_FINAL))?\s*:\s*public\s+[\w:]*"
    r"::(?:Message|MessageLite|ZeroFieldsBase)\b",
    _FLAGS,
)
_FULL_NAME: Final = re.compile(r"@@protoc_insertion_point\(class_(?:definition|scope):([\w.]+)\)", _FLAGS)
_CLASS_END: Final = re.compile(r"^[ \t]*\};\s*// ?(?:-{20}|={20})", _FLAGS)
_ENUM: Final = re.compile(r"\benum (?:[\w\[\]]+ +){0,4}?(\w+)(?: *: *int)? *\{([^{}]*)", _FLAGS)
_ENUM_VALUE: Final = re.compile(r"^[ \t]*(\w+)\b[^=\n]*= *(-?\d{1,10})( - 1)?(?=[,\r\n])", _FLAGS)
_ENUM_MINIMUM: Final = re.compile(r"\bconst(?:expr)? (\w+)\s+\1_(\w+)_MIN\b", _FLAGS)
_COMMENT: Final = re.compile(r"^[ \t]*// (.* = \d.*)", _FLAGS)
_EXTENSION: Final = re.compile(
    r"FieldNumber = (?P<number>\d{1,9});[^;<]{0,200}ExtensionIdentifier<\s*(?P<extendee>[\w:]+),\s*[\w:]*?"
    r"(?P<repeated>Repeated)?\w*TypeTraits\s*(?:<\s*(?P<type>[\w:]+)[^<>;]*>)?\s*,\s*(?P<code>\d\d?),\s*"
    r"(?P<packed>true|false)\s*>\s*\(?(?P<name>\w+)",
    _FLAGS,
)


def read(source: SourceCode, findings: Findings) -> None:
    text = source.text
    if _SIGN not in text or not _GUARD.search(text):
        return
    partial = findings.partial(quoted_source(text, source.proto_name), source, _CAVEAT)
    partial.imports += [f"{stem}.proto" for stem in _INCLUDE.findall(text)]
    _Header(text, partial).read()
    if "@@protoc_insertion_point(global_scope)" not in text:
        findings.warn_cut(source.name)


class _Header:
    def __init__(self, text: str, partial: PartialSchema) -> None:
        self._text = text
        self._partial = partial
        self._full_names: dict[str, str] = {}
        starts = list(_CLASS.finditer(text))
        self._classes: list[tuple[str, int, int]] = []
        for start, limit in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=False):
            end = _CLASS_END.search(text, start.end(), limit)
            self._classes.append((start[1], start.end(), end.start() if end else limit))
        self._preamble = text[: starts[0].start()] if starts else text
        self._package = self._find_package()

    def read(self) -> None:
        for name, start, end in self._classes:
            if marker := _FULL_NAME.search(self._text, start, end):
                self._full_names[name] = marker[1]
        short_names = dict(_ENUM_MINIMUM.findall(self._preamble))
        for name, body in _ENUM.findall(self._preamble):
            self._read_enum(name, body, short_names.get(name))
        outside = self._classes[-1][2] if self._classes else 0
        for name, start, end in self._classes:
            progress.report("Reading generated code", start, len(self._text))
            self._read_class(self._message(name), self._text[start:end])
        self._read_extensions(self._package, self._text[outside:])

    def _find_package(self) -> str:
        """A marker is exact. A namespace is not: a keyword gets an underscore, and protobuf's own is a macro."""
        for name, start, end in self._classes:
            if marker := _FULL_NAME.search(self._text, start, end):
                parts = marker[1].split(".")
                for count in range(len(parts)):
                    if "_".join(parts[count:]).rstrip("_") == name.rstrip("_"):
                        return ".".join(parts[:count])
        first_enum = _ENUM.search(self._preamble)
        namespaces: list[str] = []
        for opened, closed in _NAMESPACE.findall(self._preamble[: first_enum.start() if first_enum else None]):
            if opened:
                namespaces.append(opened)
            elif closed in namespaces[-1:]:
                namespaces.pop()
        return ".".join(namespaces).replace("::", ".")

    def _message(self, class_name: str) -> str:
        """The full name of a class, which is declared with the messages around it: a cut may have taken those."""
        name = self._full_names.get(class_name) or join(self._package, class_name.strip("_").replace("_", "."))
        scope = self._package
        for part in name.removeprefix(self._package).strip(".").split("."):
            scope = join(scope, part)
            self._partial.messages.setdefault(scope, {})
        return scope

    def _read_enum(self, cpp_name: str, body: str, short_name: str | None) -> None:
        """A nested enum is called Outer_Inner, and so are its values' prefix and the start of Outer_Inner_Inner_MIN."""
        if "SENTINEL_DO_NOT_USE" in body:
            self._partial.is_after_proto2 = True
        values = {name: int(number) - bool(less) for name, number, less in _ENUM_VALUE.findall(body)}
        if short_name and cpp_name.endswith(f"_{short_name}"):
            name = f"{self._message(cpp_name.removesuffix(f'_{short_name}'))}.{short_name}"
            values = {value.removeprefix(f"{cpp_name}_"): number for value, number in values.items()}
        else:
            name = join(self._package, cpp_name)
        self._full_names[cpp_name] = name
        self._partial.enums[name] = values

    def _read_class(self, name: str, body: str) -> None:
        oneofs: dict[int, str] = {}
        for _, cases in _ENUM.findall(body):
            if not_set := re.search(r"\b(\w+)_NOT_SET = 0", cases, _FLAGS):
                oneofs |= {int(number): not_set[1].lower() for _, number, _ in _ENUM_VALUE.findall(cases)}
        fields: dict[int, PartialField] = {}
        pieces = _COMMENT.split(body)
        for comment, accessors in zip(pieces[1::2], pieces[2::2], strict=True):
            field = parse_declaration(comment, name)
            if not field or field.number in fields:
                continue
            field.oneof = oneofs.get(field.number)
            accessor = f"{field.name.lower()}_?\\("
            if field.type not in SCALARS and not field.kind and not field.map_key:
                if re.search(rf"\bvoid (?:set|add)_{accessor}", accessors):
                    field.kind = "enum"
                elif re.search(rf"mutable_{accessor}", accessors):
                    field.kind = "message"
            was_cut = "clear_" not in accessors
            has_presence = re.search(rf"\bhas_{accessor}", accessors) or (was_cut and field.label)
            infer_presence(self._partial, field, bool(has_presence))
            fields[field.number] = field
        self._partial.messages[name] = dict(sorted(fields.items()))
        if re.search(r"ExtensionSet _extensions_|EXTENSION_ACCESSORS|_extensions_\.", body):
            self._partial.extendable.add(name)
        self._read_extensions(name, body)

    def _read_extensions(self, scope: str, code: str) -> None:
        for match in _EXTENSION.finditer(code):
            kind = _TYPE_NAMES.get(int(match["code"]))
            if not kind:
                continue
            field = PartialField(
                match["name"], int(match["number"]), kind, "repeated" if match["repeated"] else "optional"
            )
            if kind not in SCALARS:
                field.type = f".{self._type_name(match['type'] or '')}"
                field.kind = "enum" if kind == "enum" else "group" if kind == "group" else "message"
            field.extendee, field.is_packed = self._type_name(match["extendee"]), match["packed"] == "true"
            self._partial.extensions[join(scope, field.name)] = field

    def _type_name(self, cpp_name: str) -> str:
        dotted = cpp_name.replace("PROTOBUF_NAMESPACE_ID", "google::protobuf").strip(":").replace("::", ".")
        package, _, name = dotted.rpartition(".")
        known = self._full_names.get(name) if package == self._package else None
        return known or join(package, name.replace("_", "."))
