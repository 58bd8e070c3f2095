"""Descriptors as .proto text, with their comments, that protoc compiles to equal descriptors.

A map or a group implies a nested message, whose place among the others follows from where its field is written.
So written messages are interleaved with fields as the descriptor's order demands. Nesting is bounded by the
runtime, which parses no descriptor deeper than 100 levels.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    Edition,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    ServiceDescriptorProto,
    SourceCodeInfo,
    SymbolVisibility,
)

from protoloupe.errors import SchemaError
from protoloupe.schema.descriptors import SourcePath, comment_text, default_json_name, definitions, join, locations
from protoloupe.schema.emit import short_names
from protoloupe.schema.emit.options import quoted, settings
from protoloupe.schema.model import Schema
from protoloupe.wire.codec import MAX_FIELD_NUMBER

_MAX_INT32: Final = (1 << 31) - 1
_NO_COMMENTS: Final = SourceCodeInfo.Location()
_VISIBILITY: Final = {SymbolVisibility.VISIBILITY_LOCAL: "local ", SymbolVisibility.VISIBILITY_EXPORT: "export "}
_LABELS: Final = {FieldDescriptorProto.LABEL_REQUIRED: "required ", FieldDescriptorProto.LABEL_REPEATED: "repeated "}


class ProtoPrinter:
    """Prints the files of one schema. Keep it for many files: it remembers what their imports define."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._namer = short_names.NameShortener(schema.all_files)

    def file_text(self, file_name: str, header: FileDescriptorProto | None = None) -> str:
        """`header` is a copy of the file whose imports are printed in place of its own."""
        file = self._schema.all_files[file_name]
        writer = _Writer(file, self._schema, self._namer)
        writer.whole_file(header or file)
        return writer.text()

    def definition_text(self, full_name: str) -> str:
        """One message, enum or service, with all that is nested in it."""
        try:
            file = self._schema.all_files[self._schema.pool.FindFileContainingSymbol(full_name).name]
            found = next(
                each for each in definitions(file, ("message", "enum", "service")) if each.full_name == full_name
            )
        except (KeyError, StopIteration):
            raise SchemaError(f"{self._schema.name} has no message, enum or service named {full_name!r}") from None
        writer = _Writer(file, self._schema, self._namer)
        getattr(writer, found.kind)(found.proto, found.scope, found.path)
        return writer.text()


class _Scope:
    """A file or a message, and how much of what it nests has been written."""

    def __init__(self, parent: FileDescriptorProto | DescriptorProto, name: str, path: SourcePath) -> None:
        self.name = name
        self.extensions = parent.extension
        if isinstance(parent, FileDescriptorProto):
            self.messages, self.messages_path, self.extensions_path = parent.message_type, (4,), (7,)
        else:
            self.messages, self.messages_path, self.extensions_path = parent.nested_type, (*path, 3), (*path, 6)  # type: ignore[assignment]
        self._indexes = {f".{join(name, each.name)}": index for index, each in enumerate(self.messages)}
        self.by_fields = {self.implied(field) for field in getattr(parent, "field", ())}
        self.by_extensions = {self.implied(field): index for index, field in enumerate(self.extensions)}
        self.messages_done = 0
        self.extensions_done = 0

    def implied(self, field: FieldDescriptorProto) -> int | None:
        """The position of the message that this map or group field declares."""
        index = self._indexes.get(field.type_name)
        if index is None or not (field.type == field.TYPE_GROUP or self.messages[index].options.map_entry):
            return None
        return index


class _Writer:
    def __init__(self, file: FileDescriptorProto, schema: Schema, namer: short_names.NameShortener) -> None:
        self._file = file
        self._pool = schema.pool
        self._in_reach = namer.in_reach(file)
        self._locations = locations(file)
        self._lines: list[str] = []
        self._indent = ""
        self._wants_gap = False
        self._is_at_start = True

    def text(self) -> str:
        return "\n".join([*self._lines, ""])

    def whole_file(self, header: FileDescriptorProto) -> None:
        file = self._file
        if file.syntax == "editions":
            self._line(f'edition = "{Edition.Name(file.edition).removeprefix("EDITION_")}";', (14,), (12,))
        else:
            self._line(f'syntax = "{file.syntax or "proto2"}";', (12,))
        self._wants_gap = True
        if file.package:
            self._line(f"package {file.package};", (2,))
        self._wants_gap = True
        for index, name in enumerate(header.dependency):
            manner = (
                "public " if index in header.public_dependency else "weak " if index in header.weak_dependency else ""
            )
            self._line(f"import {manner}{quoted(name)};", (3, index))
        for name in header.option_dependency:
            self._line(f"import option {quoted(name)};")
        self._wants_gap = True
        self._options(file)
        scope = _Scope(file, file.package, ())
        self._nested_before(scope, len(scope.messages))
        for index, enum in enumerate(file.enum_type):
            self.enum(enum, file.package, (5, index))
        self._extensions_before(scope, len(scope.extensions))
        for index, service in enumerate(file.service):
            self.service(service, file.package, (6, index))

    def message(self, message: DescriptorProto, scope: str, path: SourcePath) -> None:
        with self._block(f"{_VISIBILITY.get(message.visibility, '')}message {message.name}", path):
            self._message_body(message, join(scope, message.name), path)

    def enum(self, enum: EnumDescriptorProto, scope: str, path: SourcePath) -> None:
        with self._block(f"{_VISIBILITY.get(enum.visibility, '')}enum {enum.name}", path):
            self._options(enum)
            for index, value in enumerate(enum.value):
                self._line(f"{value.name} = {value.number}{self._brackets(value)};", (*path, 2, index))
            self._reserved(
                [_range(each.start, each.end, _MAX_INT32) for each in enum.reserved_range], enum.reserved_name
            )

    def service(self, service: ServiceDescriptorProto, scope: str, path: SourcePath) -> None:
        inside = join(scope, service.name)
        with self._block(f"service {service.name}", path):
            self._options(service)
            for index, method in enumerate(service.method):
                takes = ("stream " if method.client_streaming else "") + self._name(method.input_type, inside)
                gives = ("stream " if method.server_streaming else "") + self._name(method.output_type, inside)
                signature = f"rpc {method.name}({takes}) returns ({gives})"
                if method.HasField("options"):  # even empty braces leave a trace
                    with self._block(signature, (*path, 2, index)):
                        self._options(method)
                else:
                    self._line(f"{signature};", (*path, 2, index))

    def _message_body(self, message: DescriptorProto, full_name: str, path: SourcePath) -> None:
        scope = _Scope(message, full_name, path)
        self._options(message)
        for index, enum in enumerate(message.enum_type):
            self.enum(enum, full_name, (*path, 4, index))
        self._nested_before(
            scope, min((each for each in scope.by_fields if each is not None), default=len(scope.messages))
        )
        statements: dict[tuple[bool, int], list[int]] = {}
        for index, field in enumerate(message.field):
            is_member = field.HasField("oneof_index") and not field.proto3_optional
            statements.setdefault((is_member, field.oneof_index if is_member else index), []).append(index)
        for (is_oneof, position), indexes in statements.items():
            self._nested_before(scope, max(scope.implied(message.field[index]) or 0 for index in indexes))
            if not is_oneof:
                self._field(message.field[position], scope, (*path, 2, position))
                continue
            with self._block(f"oneof {message.oneof_decl[position].name}", (*path, 8, position)):
                self._options(message.oneof_decl[position])
                for index in indexes:
                    self._field(message.field[index], scope, (*path, 2, index))
        self._nested_before(scope, len(scope.messages))
        self._extensions_before(scope, len(scope.extensions))
        top = _MAX_INT32 - 1 if message.options.message_set_wire_format else MAX_FIELD_NUMBER
        for each in message.extension_range:
            self._line(f"extensions {_range(each.start, each.end - 1, top)}{self._brackets(each)};")
        self._reserved(
            [_range(each.start, each.end - 1, top) for each in message.reserved_range], message.reserved_name
        )

    def _nested_before(self, scope: _Scope, end: int) -> None:
        while (index := scope.messages_done) < end:
            scope.messages_done += 1
            if index in scope.by_extensions:
                self._extensions_before(scope, scope.by_extensions[index] + 1)
            elif index not in scope.by_fields:
                self.message(scope.messages[index], scope.name, (*scope.messages_path, index))

    def _extensions_before(self, scope: _Scope, end: int) -> None:
        pending = range(scope.extensions_done, end)
        for extendee, indexes in itertools.groupby(pending, lambda index: scope.extensions[index].extendee):
            with self._block(f"extend {self._name(extendee, scope.name)}"):
                for index in indexes:
                    self._field(scope.extensions[index], scope, (*scope.extensions_path, index))
        scope.extensions_done = max(end, scope.extensions_done)

    def _field(self, field: FieldDescriptorProto, scope: _Scope, path: SourcePath) -> None:
        is_proto2 = self._file.syntax in ("", "proto2")
        says_optional = field.proto3_optional or (is_proto2 and not field.HasField("oneof_index"))
        label = _LABELS.get(field.label, "optional " if says_optional else "")
        first = []
        if field.HasField("default_value"):
            first.append(f"default = {_default(field)}")
        if field.HasField("json_name") and field.json_name != default_json_name(field.name):
            first.append(f"json_name = {quoted(field.json_name)}")
        ending = f"= {field.number}{self._brackets(field, first)}"
        index = scope.implied(field)
        if index is None:
            self._line(f"{label}{self._type(field, scope.name)} {field.name} {ending};", path)
            return
        nested, nested_path = scope.messages[index], (*scope.messages_path, index)
        if nested.options.map_entry:
            key_and_value = (self._type(each, join(scope.name, nested.name)) for each in nested.field)
            self._line(f"map<{', '.join(key_and_value)}> {field.name} {ending};", path)
        else:
            with self._block(f"{label}group {nested.name} {ending}", nested_path):
                self._message_body(nested, join(scope.name, nested.name), nested_path)

    def _type(self, field: FieldDescriptorProto, scope: str) -> str:
        if field.type_name:
            return self._name(field.type_name, scope)
        return FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()

    def _name(self, full_name: str, scope: str) -> str:
        return short_names.shortest(full_name, scope, self._file.package, self._in_reach)

    def _reserved(self, ranges: list[str], names: Sequence[str]) -> None:
        are_bare = self._file.syntax == "editions"
        for listed in (ranges, [name if are_bare and name.isidentifier() else quoted(name) for name in names]):
            if listed:
                self._line(f"reserved {', '.join(listed)};")

    def _options(self, owner: Any) -> None:
        known, unknown = settings(owner.options, self._pool)
        for setting in known:
            self._line(f"option {setting};")
        if unknown:
            self._line(f"// {_left_out(unknown)}")
        self._wants_gap |= bool(known or unknown)

    def _brackets(self, owner: Any, first: Sequence[str] = ()) -> str:
        known, unknown = settings(owner.options, self._pool)
        text = f" [{', '.join([*first, *known])}]" if first or known else ""
        return f"{text} /* {_left_out(unknown)} */" if unknown else text

    @contextmanager
    def _block(self, opening: str, path: SourcePath | None = None) -> Iterator[None]:
        self._wants_gap = True
        outer = self._indent
        self._line(f"{opening} {{", path)
        self._indent, self._is_at_start = f"{outer}  ", not self._wants_gap
        written = len(self._lines)
        yield
        self._indent = outer
        if len(self._lines) == written and self._lines[-1] == f"{outer}{opening} {{":
            self._lines[-1] += "}"
        else:
            self._lines.append(f"{outer}}}")
        self._wants_gap, self._is_at_start = True, False

    def _line(self, statement: str, *paths: SourcePath | None) -> None:
        """Write a statement, with its comments placed where protoc attaches them to it again."""
        location = next((self._locations[path] for path in paths if path in self._locations), _NO_COMMENTS)
        detached = location.leading_detached_comments
        if (self._wants_gap and not self._is_at_start) or (detached and self._lines):
            self._lines.append("")
        for paragraph in detached:
            self._lines += [*self._comment(paragraph), ""]
        self._lines += [*self._comment(location.leading_comments), self._indent + statement]
        trailing = self._comment(location.trailing_comments)
        if len(trailing) == 1:
            self._lines[-1] += f"  {trailing[0].lstrip()}"
        else:
            self._lines += trailing
        self._wants_gap, self._is_at_start = len(trailing) > 1, False

    def _comment(self, comment: str | bytes) -> list[str]:
        return [f"{self._indent}//{line}".rstrip() for line in comment_text(comment).replace("\0", "").splitlines()]


def _default(field: FieldDescriptorProto) -> str:
    if field.type == field.TYPE_STRING:
        return quoted(field.default_value)
    return f'"{field.default_value}"' if field.type == field.TYPE_BYTES else field.default_value  # already escaped


def _range(first: int, last: int, top: int) -> str:
    return str(first) if first == last else f"{first} to {'max' if last == top else last}"


def _left_out(numbers: list[int]) -> str:
    return f"options left out, as no loaded file defines them: {', '.join(map(str, numbers))}"
