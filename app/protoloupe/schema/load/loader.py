"""Turns the user's sources into schemas: each is read by itself, and then they are linked."""

import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from protoloupe.errors import SchemaError
from protoloupe.schema import bundled, standard_imports
from protoloupe.schema.descriptors import default_json_name, definitions
from protoloupe.schema.file_stamps import Stamps, is_proto_name, stamp
from protoloupe.schema.load.buf import CONFIGURATION_NAMES
from protoloupe.schema.load.cache import cached
from protoloupe.schema.load.descriptor_sets import read_descriptor_set, unlinked_files
from protoloupe.schema.load.linker import link
from protoloupe.schema.load.resolver import FallbackSource, Files
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import Schema, SchemaFileError, SchemaProblem

_MAX_CODE_FILES_WATCHED: Final = 2000


def load_sources(
    sources: Sequence[Path], import_roots: Sequence[Path]
) -> tuple[list[Schema], list[SchemaProblem], Stamps]:
    roots = [os.path.abspath(root) for root in import_roots]
    for root in roots:
        if not os.path.isdir(root):
            raise SchemaError(f"the import root {root} is not a folder")
    absolute = dict.fromkeys(Path(os.path.abspath(each)) for each in sources)
    by_source = {source: _unlinked(source, roots) for source in absolute}
    fallbacks = {source: FallbackSource(unlinked.files.copy) for source, unlinked in by_source.items()}
    built_in = [
        FallbackSource(lambda: bundled.WELL_KNOWN.all_files, ("google.protobuf.",)),
        FallbackSource(_library_files, ("google.",)),
        *(FallbackSource(functools.partial(_own_files, schema)) for schema in bundled.schemas().values()),
    ]
    schemas: list[Schema] = []
    problems: list[SchemaProblem] = []
    stamps: Stamps = {}
    for source, unlinked in by_source.items():
        others = [fallback for other, fallback in fallbacks.items() if other != source]
        linked, its_problems = link(unlinked, source, [*others, *built_in])
        if not linked:
            raise _failure(source, its_problems)
        if not any(any(definitions(file)) for file in unlinked.files.values()):
            its_problems.append(SchemaProblem(str(source), 0, "it defines nothing: no message, enum or service"))
        schemas += linked
        problems += its_problems
        stamps |= unlinked.stamps
    return schemas, list(dict.fromkeys(problems)), stamps


def _own_files(schema: Schema) -> Files:
    """Those with a package: a bare name such as `Thread` is more likely the user's own type than a bundled one."""
    return {file.name: file for file in schema.files if file.package}


def _unlinked(source: Path, roots: list[str]) -> UnlinkedFiles:
    try:
        if source.name in CONFIGURATION_NAMES and source.is_file():
            source = source.parent
        if source.is_dir():
            os.scandir(source).close()  # or an unreadable folder would pass for an empty one
            unlinked = cached([str(source), *roots], lambda: _compiled(source, roots))
            return unlinked if unlinked.files or unlinked.problems else _extracted(source)
        before: Stamps = {str(source): stamp(str(source))}
        source.stat()
        if not source.is_file():
            raise SchemaError(f"the schema {source} is neither a regular file nor a folder")
        if files := read_descriptor_set(source):
            unlinked = unlinked_files(files, source)
            unlinked.stamps = before
            return unlinked
    except OSError as error:
        raise SchemaError(f"cannot read the schema {source}: {(error.strerror or str(error)).lower()}") from error
    if not is_proto_name(source.name):
        return cached([str(source)], lambda: _extracted(source))
    unlinked = cached([str(source), *roots], lambda: _compiled(source, roots))
    if str(source) not in unlinked.paths.values():  # its imports alone are not what was asked for
        own = [each for each in unlinked.problems if each.file == str(source)]
        raise _failure(source, own or unlinked.problems)
    return unlinked


def _compiled(source: Path | None, roots: Sequence[str] = ()) -> UnlinkedFiles:
    """The standard imports, if there is no source."""
    from protoloupe.schema.load.compiler import compile_files  # on first use: the cache needs neither
    from protoloupe.schema.load.import_search import ImportSearch

    search = ImportSearch(str(source or Path(__file__).parent), roots)
    unlinked = compile_files(search.of_source() if source else search.of_library())
    unlinked.stamps = search.stamps
    unlinked.problems += search.problems
    return unlinked


def _library_files() -> Files:
    return cached(list(standard_imports.paths().values()), lambda: _compiled(None)).files


def _extracted(source: Path) -> UnlinkedFiles:
    from protoloupe.schema.extract import extract_schema  # on first use: most sources are .proto files

    inside = (os.path.join(folder, name) for folder, _, names in os.walk(source) for name in names)
    stamps = {path: stamp(path) for path in (str(source), *itertools.islice(inside, _MAX_CODE_FILES_WATCHED))}
    extracted = extract_schema(source)
    unlinked = unlinked_files(extracted.files, source)
    unlinked.problems += [SchemaProblem(str(source), 0, warning) for warning in extracted.warnings]
    unlinked.stamps = stamps
    for file in unlinked.files.values():  # generators strip what protoc had filled in
        for each in definitions(file, ("field", "extension")):
            each.proto.json_name = each.proto.json_name or default_json_name(each.proto.name)
    return unlinked


def _failure(source: Path, problems: Sequence[SchemaProblem]) -> SchemaError:
    return SchemaFileError(problems[0]) if problems else SchemaError(f"{source} holds no schema")
