"""Links a source's files into schemas.

A pool cannot hold a name twice, so a file that repeats one goes into another pool, and the source becomes several
schemas. A file that the runtime refuses is left out, and the rest are resolved again without it.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe import progress
from protoloupe.schema.descriptors import definitions, imports_first, imports_of, line_of
from protoloupe.schema.load.resolver import FallbackSource, Files, Resolver
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import Schema, SchemaContents, SchemaProblem

_LATER_POOLS_TRIED: Final = 8
_DUPLICATE: Final = re.compile(r"duplicate symbol '([\w.]+)'")


class _Refusal(Exception):
    def __init__(self, file: FileDescriptorProto, error: TypeError) -> None:
        self.file = file
        self.cause = str(error).removeprefix("Couldn't build proto file into descriptor pool: ")


class _Pool:
    def __init__(self) -> None:
        self._pool = DescriptorPool()
        self._all_files: dict[str, FileDescriptorProto] = {}
        self.own: list[FileDescriptorProto] = []

    def add(self, name: str, files: Files) -> None:
        def lacking(importer: str) -> list[str]:
            return [each for each in imports_of(files[importer]) if each not in self._all_files]

        for each in () if name in self._all_files else imports_first([name], lacking):
            try:
                self._pool.AddSerializedFile(files[each].SerializeToString())
            except TypeError as error:
                raise _Refusal(files[each], error) from error
            self._all_files[each] = files[each]
        self.own.append(files[name])

    def home_of(self, full_name: str) -> str:
        homes = (name for name, file in self._all_files.items() if _line_defining(file, full_name) is not None)
        try:
            return str(self._pool.FindFileContainingSymbol(full_name).name)
        except KeyError:  # the runtime does not look up enum values
            return next(homes, "another file")

    def contents(self) -> SchemaContents:
        return SchemaContents(self._pool, tuple(self.own), self._all_files)


def link(
    unlinked: UnlinkedFiles, source: Path, fallbacks: Sequence[FallbackSource]
) -> tuple[list[Schema], list[SchemaProblem]]:
    refused: dict[str, SchemaProblem] = {}
    while True:
        resolver = Resolver(unlinked, str(source), fallbacks, refused)
        own = [name for name in unlinked.files if name not in unlinked.library_names and name not in refused]
        pools, duplicates, newly_refused = _fill_pools(own, resolver)
        if not newly_refused:
            break
        refused |= newly_refused
    title = source.name or str(source)
    schemas = [
        Schema(title if number == 1 else f"{title} ({number})", source, pool.contents)
        for number, pool in enumerate((pool for pool in pools if pool.own), 1)
    ]
    return schemas, [*unlinked.problems, *refused.values(), *resolver.problems, *duplicates]


def _fill_pools(
    own: list[str], resolver: Resolver
) -> tuple[list[_Pool], list[SchemaProblem], dict[str, SchemaProblem]]:
    pools = [_Pool()]
    duplicates: list[SchemaProblem] = []
    refused: dict[str, SchemaProblem] = {}
    for done, name in enumerate(own):
        progress.report("Linking schemas", done, len(own))
        refusals: list[_Refusal] = []
        fresh = _Pool()
        for pool in (pools[0], *pools[1:][-_LATER_POOLS_TRIED:], fresh):
            try:
                pool.add(name, resolver.files)
                break
            except _Refusal as refusal:
                refusals.append(refusal)
        else:
            culprit = refusals[-1].file.name
            refused[culprit] = SchemaProblem(resolver.place(culprit), 0, f"the file is not valid: {refusals[-1].cause}")
            continue
        if fresh.own:
            pools.append(fresh)
        if refusals and refusals[0].file.name == name:
            duplicates.append(_clash(refusals[0], pools[0], resolver))
    return pools, duplicates, refused


def _clash(refusal: _Refusal, first: _Pool, resolver: Resolver) -> SchemaProblem:
    place = resolver.place(refusal.file.name)
    if not (match := _DUPLICATE.search(refusal.cause)):
        return SchemaProblem(place, 0, f"the file clashes with another and is kept apart: {refusal.cause}")
    message = f"{match[1]} is already defined in {first.home_of(match[1])}; the name means that one"
    return SchemaProblem(place, _line_defining(refusal.file, match[1]) or 0, message)


def _line_defining(file: FileDescriptorProto, full_name: str) -> int | None:
    return next((line_of(file, each.path[:2]) for each in definitions(file) if each.symbol == full_name), None)
