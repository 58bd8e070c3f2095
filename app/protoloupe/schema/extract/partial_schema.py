"""Definitions gathered from code that embeds no descriptor, and the descriptors built from them.

A reader fills a `PartialSchema` with full names, in any order. Whatever is not known to be a message counts as part
of the package. The result is proto2, in which every reading is safe, unless the code shows signs of a later syntax.
"""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Final, Literal, NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto

from protoloupe import progress
from protoloupe.schema.extract.contents import fields_of, messages_of, needs_proto2
from protoloupe.wire.codec import MAX_FIELD_NUMBER

SCALARS: Final = frozenset(name[5:].lower() for name in FieldDescriptorProto.Type.keys()) - {"message", "enum", "group"}  # noqa: SIM118
PACKABLE: Final = SCALARS - {"string", "bytes"} | {"enum"}

_MAX_NAME_PARTS: Final = 64
_INT32: Final = range(-(1 << 31), 1 << 31)

Kind = Literal["message", "enum", "group"]


class ImportedType(NamedTuple):
    """A type as other code names it: by the path of its file, without a suffix, and its name there."""

    path: str
    name: str


@dataclass
class PartialField:
    """A field, as far as generated code reveals it."""

    name: str
    number: int
    type: str
    """A scalar's name, or a full name with a leading dot."""
    label: str = "optional"
    """Empty for a singular field without presence."""
    kind: Kind | None = None
    map_key: str | None = None
    oneof: str | None = None
    default: str | None = None
    json_name: str | None = None
    is_packed: bool | None = None
    extendee: str | None = None
    imported: ImportedType | None = None
    """Where this is set, `type` is a guess until that file is found."""


@dataclass
class PartialSchema:
    """The messages, enums and extensions of a .proto file, as far as generated code reveals them."""

    name: str
    caveat: str
    """What this kind of source cannot tell."""
    messages: dict[str, dict[int, PartialField]] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    extensions: dict[str, PartialField] = field(default_factory=dict)
    extendable: set[str] = field(default_factory=set)
    imports: list[str] = field(default_factory=list)
    is_after_proto2: bool = False

    def build(self) -> list[FileDescriptorProto]:
        """One file for each package."""
        return _Builder(self).files()


class _Builder:
    def __init__(self, partial: PartialSchema) -> None:
        self._partial = partial
        self._enums = {name: values for name, values in partial.enums.items() if values}
        self._files: dict[tuple[str, int], FileDescriptorProto] = {}
        self._built: dict[str, DescriptorProto] = {}
        self._layers = self._layers_that_break_cycles()

    def files(self) -> list[FileDescriptorProto]:
        partial = self._partial
        for name, fields in partial.messages.items():
            progress.report("Reading generated code")
            if name.count(".") < _MAX_NAME_PARTS:
                self._add_fields(name, [each for each in fields.values() if 0 < each.number <= MAX_FIELD_NUMBER])
        for name, values in self._enums.items():
            if name.count(".") < _MAX_NAME_PARTS:
                enum = self._parent_of(name).enum_type.add(name=name.rpartition(".")[2])
                for value_name, number in values.items():
                    if number in _INT32:
                        enum.value.add(name=value_name, number=number)
                if len(set(values.values())) < len(values):
                    enum.options.allow_alias = True
        for name, extension in partial.extensions.items():
            if name.count(".") < _MAX_NAME_PARTS and 0 < extension.number <= MAX_FIELD_NUMBER:
                self._describe(extension, self._parent_of(name).extension.add(extendee=f".{extension.extendee}"))
        for (package, layer), file in self._files.items():
            suffix = f".{package}{f'.{layer}' if layer else ''}".rstrip(".") if len(self._files) > 1 else ""
            file.name = f"{partial.name.removesuffix('.proto')}{suffix}.proto" if suffix else partial.name
            file.dependency.extend(dict.fromkeys(partial.imports))
            _apply_syntax(file, partial.is_after_proto2)
        return list(self._files.values())

    def _top_level(self, name: str) -> str:
        """The outermost message around a definition, or the definition itself."""
        parts = name.split(".", _MAX_NAME_PARTS)
        prefixes = (".".join(parts[:count]) for count in range(1, len(parts)))
        return next((prefix for prefix in prefixes if prefix in self._partial.messages), name)

    def _layers_that_break_cycles(self) -> dict[str, int]:
        """Files cannot import each other, though packages can. Then a definition's file is one of its package's
        layers: the most changes of package on any chain of uses that starts from it."""
        users = [(name, each.type) for name, fields in self._partial.messages.items() for each in fields.values()]
        for name, each in self._partial.extensions.items():
            users += [(name, each.type), (name, f".{each.extendee}")]
        uses = {(self._top_level(user), self._top_level(used[1:])) for user, used in users if used.startswith(".")}
        crossings = {use for use in uses if _scope(use[0]) != _scope(use[1])}
        packages: TopologicalSorter[str] = TopologicalSorter()
        for user, used in crossings:
            packages.add(_scope(user), _scope(used))
        layers: dict[str, int] = {}
        try:
            packages.prepare()
        except CycleError:
            for _ in range(len(uses)):
                progress.report("Reading generated code")
                before = dict(layers)
                for user, used in uses:
                    layers[user] = max(layers.get(user, 0), layers.get(used, 0) + ((user, used) in crossings))
                if layers == before:
                    break
        return layers

    def _parent_of(self, name: str) -> FileDescriptorProto | DescriptorProto:
        top = self._top_level(name)
        package = _scope(top)
        key = package, self._layers.get(top, 0)
        if key not in self._files:
            self._files[key] = FileDescriptorProto(package=package or None)
        parent: FileDescriptorProto | DescriptorProto = self._files[key]
        parts = name.split(".")
        for count in range(top.count(".") + 1, len(parts)):
            parent = self._child(parent, ".".join(parts[:count]))
        return parent

    def _child(self, parent: FileDescriptorProto | DescriptorProto, name: str) -> DescriptorProto:
        if name not in self._built:
            siblings = parent.nested_type if isinstance(parent, DescriptorProto) else parent.message_type
            self._built[name] = siblings.add(name=name.rpartition(".")[2])
        return self._built[name]

    def _add_fields(self, name: str, fields: list[PartialField]) -> None:
        message = self._child(self._parent_of(name), name)
        groups: dict[str | int, list[PartialField]] = {}  # the members of a oneof have to stand together
        for each in fields:
            groups.setdefault(each.oneof or each.number, []).append(each)
        for oneof, members in groups.items():
            for member in members:
                described = message.field.add()
                if member.map_key:
                    member = self._add_map_entry(name, message, member, member.map_key)
                self._describe(member, described)
                if isinstance(oneof, str):
                    described.oneof_index = len(message.oneof_decl)
                    described.ClearField("proto3_optional")
            if isinstance(oneof, str):
                message.oneof_decl.add(name=oneof)
        if name in self._partial.extendable:
            for low, high in pairwise([0, *sorted(each.number for each in fields), MAX_FIELD_NUMBER + 1]):
                if high > low + 1:
                    message.extension_range.add(start=low + 1, end=high)

    def _add_map_entry(self, scope: str, message: DescriptorProto, mapping: PartialField, key: str) -> PartialField:
        entry = message.nested_type.add(name="".join(w[:1].upper() + w[1:] for w in mapping.name.split("_")) + "Entry")
        entry.options.map_entry = True
        self._describe(PartialField("key", 1, key if key in SCALARS else "string", label=""), entry.field.add())
        self._describe(PartialField("value", 2, mapping.type, label="", kind=mapping.kind), entry.field.add())
        entry_type = f".{scope}.{entry.name}"
        return PartialField(
            mapping.name, mapping.number, entry_type, "repeated", "message", json_name=mapping.json_name
        )

    def _describe(self, source: PartialField, target: FieldDescriptorProto) -> None:
        """Fill in a field as proto3 and proto2 at once. `_apply_syntax` removes what does not apply."""
        target.name, target.number = source.name, source.number
        target.label = getattr(FieldDescriptorProto, f"LABEL_{(source.label or 'optional').upper()}")
        kind: str | None = source.type
        if source.type not in SCALARS:
            target.type_name = source.type
            kind = source.kind
            if source.type[1:] in self._enums:
                kind = "enum"
            elif source.type[1:] in self._partial.messages and kind != "group":
                kind = "message"
        if kind:
            target.type = getattr(FieldDescriptorProto, f"TYPE_{kind.upper()}")
        if source.json_name:
            target.json_name = source.json_name
        if source.label == "optional" and not source.extendee:
            target.proto3_optional = True
        if source.default is not None and source.label != "repeated" and kind not in ("message", "group"):
            target.default_value = source.default
        if source.label == "repeated" and kind in PACKABLE:
            target.options.packed = self._partial.is_after_proto2 if source.is_packed is None else source.is_packed


def _scope(name: str) -> str:
    return name.rpartition(".")[0]


def _apply_syntax(file: FileDescriptorProto, is_after_proto2: bool) -> None:
    is_proto3 = is_after_proto2 and not needs_proto2(file)
    if is_proto3:
        file.syntax = "proto3"
    for each in fields_of(file):
        if each.options.HasField("packed") and each.options.packed == is_proto3:
            each.ClearField("options")
        if not is_proto3:
            each.ClearField("proto3_optional")
    for message in messages_of(file):
        for each in message.field:
            if each.proto3_optional:
                each.oneof_index = len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{each.name}")
