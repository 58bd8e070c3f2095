"""Every schema at hand: the user's sources, then their installed formats, then the bundled ones.

A registry never changes and may be shared between threads; to reload, load another. Where two schemas define one
name, the earlier wins.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from google.protobuf.descriptor import Descriptor, EnumDescriptor, EnumValueDescriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protoloupe.errors import SchemaError
from protoloupe.schema import bundled, catalogue
from protoloupe.schema.descriptors import imports_first
from protoloupe.schema.file_stamps import Stamps, are_current, existing_paths, stamp
from protoloupe.schema.model import Schema, SchemaContents, SchemaProblem, message_in
from protoloupe.storage.folders import user_folder

if TYPE_CHECKING:
    from protoloupe.schema.load.own_formats import OwnFormats

__all__ = ["Registry", "Schema", "SchemaProblem"]

_MAX_NAMES_LISTED: Final = 8
# A short name such as `Span` meant a type of these formats before there were more, and scripts rely on that.
_FIRST_FORMATS: Final = frozenset((
    "caffe", "caffe2", "cntk", "coreml", "gtfs_rt", "mindir", "mir", "mvt", "nd4j", "onnx", "osm", "otlp", "pprof",
    "prometheus", "protobuf", "sentencepiece", "tensorflow", "torch",
))  # fmt: skip


class Root(NamedTuple):
    """A format's type that whole files hold."""

    descriptor: Descriptor
    format: catalogue.Format


class Registry:
    """An immutable set of schemas, in which message types are looked up by name."""

    sources: tuple[Path, ...] = ()  # as they were given to `load`
    import_roots: tuple[Path, ...] = ()

    def __init__(
        self,
        user_schemas: Sequence[Schema] = (),
        problems: Sequence[SchemaProblem] = (),
        stamps: Stamps | None = None,
        given_formats: Mapping[catalogue.Format, Schema] | None = None,
    ) -> None:
        """`given_formats` are those among the user's schemas. The installed ones are added here."""
        installed = _installed_formats(is_checked=False)
        self.user_schemas = tuple(user_schemas)
        self._given_formats = dict(given_formats or {})
        self.own_formats = self._given_formats | (installed.schemas if installed else {})
        self.formats = (*self.own_formats, *catalogue.formats())
        self._bundled = bundled.schemas()
        self.schemas = tuple(dict.fromkeys((*user_schemas, *self.own_formats.values(), *self._bundled.values())))
        self.problems: Sequence[SchemaProblem] = tuple(
            dict.fromkeys((*problems, *(installed.problems if installed else ())))
        )
        self._stamps = (stamps or {}) | (installed.stamps if installed else {})

    @staticmethod
    def load(sources: Sequence[Path], import_roots: Sequence[Path] = ()) -> Registry:
        """Raises SchemaError for a source that yields nothing at all; lesser trouble goes in `problems`."""
        _installed_formats(is_checked=True)
        if not sources:
            return Registry()
        from protoloupe.schema.load.loader import load_sources  # on first use: most runs name no source

        schemas, problems, stamps = load_sources(sources, import_roots)
        folders = [path for path in dict.fromkeys(schema.source for schema in schemas) if path and path.is_dir()]
        stamps |= {str(path): stamp(str(path)) for path in (each / catalogue.FORMAT_FILE_NAME for each in folders)}
        given: dict[catalogue.Format, Schema] = {}
        if described := [folder for folder in folders if _is_format(folder)]:
            from protoloupe.schema.load.own_formats import formats_among

            given, mistakes, _ = formats_among(schemas, described)
            problems += mistakes
        _publish(folders, given)
        registry = Registry(schemas, problems, stamps, given)
        registry.sources, registry.import_roots = tuple(sources), tuple(import_roots)
        return registry

    def extended(self, source: Path) -> Registry:
        """These schemas, and after them those of one more source. Raises SchemaError as `load` does."""
        more = Registry.load([source], self.import_roots)
        schemas, problems = (*self.user_schemas, *more.user_schemas), (*self.problems, *more.problems)
        registry = Registry(schemas, problems, self._stamps | more._stamps, self._given_formats | more._given_formats)
        registry.sources, registry.import_roots = (*self.sources, source), self.import_roots
        return registry

    def including(self, descriptor: Descriptor) -> Registry:
        """These schemas; and first, if they lack it, that of a type which a file brought with it."""
        if self.schema_of(descriptor):
            return self
        used = imports_first([descriptor.file], lambda file: file.dependencies)
        files = {file.name: FileDescriptorProto.FromString(file.serialized_pb) for file in used}
        contents = SchemaContents(descriptor.file.pool, tuple(files.values()), files)
        schema = Schema(descriptor.file.name, None, lambda: contents)
        registry = Registry((schema, *self.user_schemas), self.problems, self._stamps, self._given_formats)
        registry.sources, registry.import_roots = self.sources, self.import_roots
        return registry

    def find_message(self, name: str) -> Descriptor:
        """The type that a user means by a full name, or by the last parts of one."""
        wanted = "".join(name.split()).rpartition("/")[2].removeprefix(".")
        if "." in wanted and (exact := self.lookup(wanted)):
            return exact
        for types in (self.user_types, self._own_format_types, self._first_types, self._root_types, self.all_types):
            if matches := _matching(wanted, types()):
                if len(matches) > 1:
                    raise SchemaError(f"the type name {name.strip()!r} is ambiguous: it could be {_listed(matches)}")
                return next(iter(matches.values()))
        near = self._near_misses(wanted)
        hint = f"; did you mean {_listed(near)}?" if near else ""
        raise SchemaError(f"no loaded schema has a message type named {name.strip()!r}{hint}")

    def lookup(self, full_name: str, near: Descriptor | None = None) -> Descriptor | None:
        """The type of exactly this name, from the same schema as `near` if that has one."""
        if near is not None and (found := message_in(near.file.pool, full_name)):
            return found
        formats = (each for each in catalogue.formats_defining(full_name) if each in catalogue.formats())
        homes = (*self.user_schemas, *self.own_formats.values(), *map(self._schema_for, formats))
        return next(filter(None, (message_in(schema.pool, full_name) for schema in homes)), None)

    def method_type(self, method: str, *, is_request: bool) -> Descriptor | None:
        """The type of a request or response of `/package.Service/Method`, if one of the user's schemas has it."""
        service, _, name = method.removeprefix("/").partition("/")
        for schema in self.user_schemas if method.isascii() and "\0" not in method else ():
            with suppress(KeyError):
                found = schema.pool.FindServiceByName(service).methods_by_name[name]
                message_type: Descriptor = found.input_type if is_request else found.output_type
                return message_type
        return None

    def user_types(self) -> Sequence[Descriptor]:
        return [message for schema in self.user_schemas for message in schema.messages()]

    def all_types(self) -> Sequence[Descriptor]:
        return [message for schema in self.schemas for message in schema.messages()]

    def roots(self, may_fit: Callable[[catalogue.RootType], bool] = lambda root: True) -> Sequence[Root]:
        """The types that whole files hold, in the order that breaks ties. Loads only those that may fit.

        Those of the user's sources are left out, since every type of those is a candidate.
        """
        return [
            Root(self._schema_for(format).pool.FindMessageTypeByName(root.full_name), format)
            for format in self.formats
            if format not in self._given_formats
            for root in filter(may_fit, format.roots)
        ]

    def schema_of(self, descriptor: Descriptor | EnumDescriptor) -> Schema | None:
        return next((schema for schema in self.schemas if schema.owns(descriptor.file.pool)), None)

    def comment(self, descriptor: Descriptor | FieldDescriptor | EnumDescriptor | EnumValueDescriptor) -> str:
        owner: Any  # the stubs do not give a field its file
        if isinstance(descriptor, EnumValueDescriptor):
            owner, full_name = descriptor.type, f"{descriptor.type.full_name}.{descriptor.name}"
        else:
            owner, full_name = descriptor, descriptor.full_name
        schema = self.schema_of(owner)
        return schema.comment(owner.file.name, full_name) if schema else ""

    def watched_paths(self) -> Sequence[Path]:
        """The files and folders whose change can make this registry stale."""
        return [Path(path) for path in existing_paths(self._stamps)]

    def is_stale(self) -> bool:
        """Whether loading the same sources again could give something else."""
        return not are_current(self._stamps)

    def _schema_for(self, format: catalogue.Format) -> Schema:
        return self.own_formats.get(format) or self._bundled[format.name]

    def _own_format_types(self) -> Sequence[Descriptor]:
        return [message for schema in self.own_formats.values() for message in schema.messages()]

    def _first_types(self) -> Sequence[Descriptor]:
        return [each for name, schema in self._bundled.items() if name in _FIRST_FORMATS for each in schema.messages()]

    def _root_types(self) -> Sequence[Descriptor]:
        return [root.descriptor for root in self.roots()]

    def _near_misses(self, wanted: str) -> list[str]:
        import difflib  # on first use: only a mistake needs it

        by_short_name: dict[str, list[str]] = {}
        for message in self.all_types():
            by_short_name.setdefault(message.name.lower(), []).append(message.full_name)
        close = difflib.get_close_matches(wanted.rpartition(".")[2].lower(), by_short_name, cutoff=0.7)
        names = dict.fromkeys(name for short in close for name in by_short_name[short])
        return difflib.get_close_matches(wanted, names, n=4, cutoff=0)


_installed: dict[Path, OwnFormats | None] = {}  # by the folder that holds them


def _installed_formats(*, is_checked: bool) -> OwnFormats | None:
    """The formats in the user's configuration. They are loaded once, and again if a check finds them changed."""
    home = user_folder("config") / "formats"
    known = _installed.get(home)
    if home not in _installed or (is_checked and not (known and are_current(known.stamps))):
        before, found = stamp(str(home)), None
        if folders := [path for path in sorted(home.glob("[!.]*")) if _is_format(path)] if before else []:
            from protoloupe.schema.load.own_formats import load_installed  # on first use: most users have none

            found = load_installed(folders)
            found.stamps[str(home)] = before
        _publish([format.folder for format in known.schemas] if known else [], found.schemas if found else {})
        _installed[home] = found
    return _installed[home]


def _is_format(folder: Path) -> bool:
    return os.path.isfile(folder / catalogue.FORMAT_FILE_NAME)


def _publish(folders: Iterable[Path], formats: Mapping[catalogue.Format, Schema]) -> None:
    """Tell the catalogue that these folders now hold just these formats, of which the first wins."""
    for folder in folders:
        catalogue.set_own(folder, None)
    for format in reversed(list(formats)):
        catalogue.set_own(format.folder, format)


def _matching(wanted: str, types: Sequence[Descriptor]) -> dict[str, Descriptor]:
    """The types whose names end so, in the letter case given if there are any such."""
    folds: tuple[Callable[[str], str], ...] = (str, str.lower)
    matches: dict[str, Descriptor] = {}
    for fold in folds:
        ending = fold(f".{wanted}")
        for message in types:
            if fold(f".{message.full_name}").endswith(ending):
                matches.setdefault(message.full_name, message)
        if matches:
            break
    return {name: message for name, message in matches.items() if name.lower() == wanted.lower()} or matches


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    if len(others) >= _MAX_NAMES_LISTED:
        others, last = others[:_MAX_NAMES_LISTED], f"{len(others) + 1 - _MAX_NAMES_LISTED} more"
    return f"{', '.join(others)} or {last}" if others else last
