"""Resolves every import and type name in a source's unlinked files.

What a file lacks is taken from the source's other files, then from a fallback: another source, the standard imports
or a bundled schema. What nobody has is named as a problem, and its fields show raw: a message becomes an empty
stand-in, whose fields are all unknown, and an enum becomes a number.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Final

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from protoloupe import progress
from protoloupe.display import listed
from protoloupe.schema.descriptors import (
    Definition,
    candidates,
    definitions,
    imports_first,
    imports_of,
    join,
    line_of,
    references,
    set_imports,
)
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import SchemaProblem

Files = Mapping[str, FileDescriptorProto]
_MAX_TYPES_LISTED: Final = 5


class FallbackSource:
    """Files that others may borrow. They are loaded only if one of `prefixes` starts a name that is missing."""

    def __init__(self, load: Callable[[], Files], prefixes: tuple[str, ...] = ("",)) -> None:
        self.files = functools.cache(load)
        self.prefixes = prefixes

    @functools.cached_property
    def defining_files(self) -> dict[str, str]:
        return {name: file.name for file in reversed(list(self.files().values())) for name in _types(file)}


def _types(file: FileDescriptorProto) -> dict[str, bool]:
    """Whether each type that the file defines is an enum."""
    return {each.full_name: each.kind == "enum" for each in definitions(file, ("message", "enum"))}


class Resolver:
    """Resolves imports and type names, in copies of the files. Files named in `unusable` count as missing."""

    def __init__(
        self, unlinked: UnlinkedFiles, source: str, fallbacks: Sequence[FallbackSource], unusable: Collection[str]
    ) -> None:
        self.files = {name: file for name, file in unlinked.files.items() if name not in unusable}
        self.problems: list[SchemaProblem] = []
        self._unlinked = unlinked
        self._source = source
        self._fallbacks = fallbacks
        self._unusable = unusable
        self._stand_in_files: set[str] = set()
        self._types_of = functools.cache(lambda name: _types(self.files[name]))

        self._queue: list[str] = []
        sound: set[str] = set()
        for name in imports_first(self.files, self._present_imports):
            if name in unlinked.checked_names and sound.issuperset(imports_of(self.files[name])):
                sound.add(name)
            else:
                self._queue.append(name)
        for done, name in enumerate(self._queue):  # the queue grows as files are borrowed
            progress.report("Linking schemas", done, len(self._queue))
            self._resolve_file(name)

    def place(self, name: str) -> str:
        """How a problem names this file."""
        return self._unlinked.paths.get(name) or f"{self._source} ({name})"

    @functools.cached_property
    def _defining_files(self) -> dict[str, str]:
        return {each: name for name in reversed(self.files) for each in self._types_of(name)}

    def _present_imports(self, name: str) -> list[str]:
        return [each for each in imports_of(self.files[name]) if each in self.files]

    def _resolve_file(self, name: str) -> None:
        original, file = self.files[name], FileDescriptorProto()
        file.CopyFrom(original)
        self.files[name] = file
        for each in imports_of(file):
            if each not in self.files:
                self._borrow_by_name(each, file)
        reachable = imports_first(self._present_imports(name), self._present_imports)
        circular = [each for each in self._present_imports(name) if name in reachable and self._leads_to(each, name)]
        set_imports(file, {each: each for each in self._present_imports(name) if each not in circular})
        imported = len(file.dependency)

        visible = imports_first([name, *file.dependency], self._public_imports)
        known = {each: home for home in visible for each in self._types_of(home)}
        missing: dict[str, None] = {}
        dropped = []
        for definition, attribute in list(references(file)):
            written = getattr(definition.proto, attribute)
            full_name = self._resolve(written, definition.scope, file, known)
            if full_name is None:
                missing[written.removeprefix(".")] = None
                if not self._make_raw(definition, attribute, file):
                    dropped.append(definition)
                continue
            setattr(definition.proto, attribute, f".{full_name}")
            if attribute == "type_name":
                _set_kind(definition.proto, is_enum=self._types_of(known[full_name])[full_name])
        _drop(file, dropped)
        self._report(original, circular, list(missing), found_elsewhere=len(file.dependency) > imported)

    def _public_imports(self, name: str) -> list[str]:
        file = self.files[name]
        return [
            each for index, each in enumerate(file.dependency) if index in file.public_dependency and each in self.files
        ]

    def _leads_to(self, start: str, goal: str) -> bool:
        return goal in imports_first([start], self._present_imports)

    def _resolve(self, written: str, scope: str, file: FileDescriptorProto, known: dict[str, str]) -> str | None:
        """The full name meant. If the file has yet to import its home, it does so now."""
        meanings = list(candidates(written, scope))
        if found := next((each for each in meanings if each in known), None):
            return found
        for full_name in meanings:
            home = self._defining_files.get(full_name) or self._borrow_by_type(full_name)
            if home and not self._leads_to(home, file.name):
                if home not in file.dependency:
                    file.dependency.append(home)
                known.update((each, home) for each in self._types_of(home) if each not in known)
                return full_name
        return None

    def _fallbacks_for(self, name: str) -> Iterator[FallbackSource]:
        return (fallback for fallback in self._fallbacks if name.replace("/", ".").startswith(fallback.prefixes))

    def _borrow_by_name(self, name: str, importer: FileDescriptorProto) -> None:
        for fallback in self._fallbacks_for(name):
            file = fallback.files().get(name)
            # A bare name such as "tensor.proto" says too little by itself.
            if file and ("/" in name or file.package == importer.package) and self._borrow(fallback, name):
                return

    def _borrow_by_type(self, full_name: str) -> str | None:
        having = (fallback for fallback in self._fallbacks_for(full_name) if full_name in fallback.defining_files)
        return next(
            filter(None, (self._borrow(fallback, fallback.defining_files[full_name]) for fallback in having)), None
        )

    def _borrow(self, fallback: FallbackSource, wanted: str) -> str | None:
        """Take a file, unless it would define a name twice. Its own imports follow when it is resolved."""
        file = FileDescriptorProto()
        file.CopyFrom(fallback.files()[wanted])
        while file.name in self.files:
            file.name = f"borrowed/{file.name}"
        if file.name in self._unusable or not self._defining_files.keys().isdisjoint(_types(file)):
            return None
        self.files[file.name] = file
        self._defining_files.update(dict.fromkeys(self._types_of(file.name), file.name))
        self._queue.append(file.name)
        return file.name

    def _make_raw(self, definition: Definition, attribute: str, file: FileDescriptorProto) -> bool:
        """False if the definition cannot be kept at all."""
        proto = definition.proto
        if attribute == "extendee":
            return False
        if attribute == "type_name" and proto.type == FieldDescriptorProto.TYPE_ENUM:
            return _make_scalar(proto, FieldDescriptorProto.TYPE_INT32)
        is_list = attribute == "type_name" and proto.label == FieldDescriptorProto.LABEL_REPEATED
        if is_list and not proto.HasField("type") and file.syntax not in ("", "proto2"):
            # It may be a packed list of enums, which would be taken for a damaged message.
            return _make_scalar(proto, FieldDescriptorProto.TYPE_BYTES)
        stand_in = self._stand_in(getattr(proto, attribute), file)
        if stand_in is None:
            is_kept = attribute == "type_name" and proto.type != FieldDescriptorProto.TYPE_GROUP
            return is_kept and _make_scalar(proto, FieldDescriptorProto.TYPE_BYTES)
        setattr(proto, attribute, f".{stand_in}")
        if attribute == "type_name":
            _set_kind(proto, is_enum=False)
        return True

    def _stand_in(self, written: str, importer: FileDescriptorProto) -> str | None:
        """Define an empty message, in a file of stand-ins for its package. None if that would clash."""
        full_name = _guess_full_name(written, importer.package)
        parts = full_name.split(".")
        top = next((index for index, part in enumerate(parts) if not part[:1].islower()), len(parts) - 1)
        package = ".".join(parts[:top])
        name = f"missing/{package or 'types'}.proto"
        is_taken = name in self._unusable or (name in self.files and name not in self._stand_in_files)
        clashes = any(".".join(parts[: end + 1]) in self._defining_files for end in range(len(parts)))
        if is_taken or clashes or not all(part.isidentifier() for part in parts):
            return None
        if name not in self.files:
            self._stand_in_files.add(name)
            self.files[name] = FileDescriptorProto(name=name, package=package or None)
        siblings = self.files[name].message_type
        for part in parts[top:]:
            siblings = (
                next((each for each in siblings if each.name == part), None) or siblings.add(name=part)
            ).nested_type
        if name not in importer.dependency:
            importer.dependency.append(name)
        return full_name

    def _report(
        self, file: FileDescriptorProto, circular: list[str], missing: list[str], found_elsewhere: bool
    ) -> None:
        absent = [each for each in imports_of(file) if each not in self.files and (missing or not found_elsewhere)]
        causes = [(each, f'the import "{each}" is missing') for each in absent]
        causes += [(each, f'the import "{each}" leads back to this file') for each in circular]
        effect = f"fields of {listed(missing, _MAX_TYPES_LISTED)} show raw" if missing else ""
        if effect and not causes:
            causes = [("", "some types are not defined in any loaded schema")]
        for position, (name, cause) in enumerate(causes, 1):
            index = list(file.dependency).index(name) if name in file.dependency else -1
            line = line_of(file, (FileDescriptorProto.DEPENDENCY_FIELD_NUMBER, index))
            message = f"{cause}; {effect}" if effect and position == len(causes) else cause
            is_harmless = not missing and name in absent  # so it can only have defined options
            self.problems.append(SchemaProblem(self.place(file.name), line, message, is_harmless=is_harmless))


def _guess_full_name(written: str, package: str) -> str:
    """By convention, packages start in lower case and messages do not."""
    is_full = written.startswith(".") or ("." in written and written[0].islower())
    return written.removeprefix(".") if is_full else join(package, written)


def _set_kind(field: FieldDescriptorProto, is_enum: bool) -> None:
    if is_enum:
        field.type = FieldDescriptorProto.TYPE_ENUM
    elif field.type != FieldDescriptorProto.TYPE_GROUP:
        field.type = FieldDescriptorProto.TYPE_MESSAGE


def _make_scalar(field: FieldDescriptorProto, scalar: "FieldDescriptorProto.Type.ValueType") -> bool:
    field.type = scalar
    field.ClearField("type_name")
    field.ClearField("default_value")
    return True


def _drop(file: FileDescriptorProto, dropped: list[Definition]) -> None:
    for path in sorted({each.path for each in dropped}, reverse=True):
        parent: Any = file
        for number, index in zip(path[::2], path[1::2], strict=True):
            siblings = getattr(parent, parent.DESCRIPTOR.fields_by_number[number].name)
            parent = siblings[index]
        del siblings[path[-1]]
        # Comments are found by position, so those of later siblings would now be wrong.
        for location in file.source_code_info.location:
            if tuple(location.path[: len(path) - 1]) == path[:-1]:
                location.Clear()
