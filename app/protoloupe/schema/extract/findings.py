"""What a search has found so far, and the one schema that it adds up to.

The same file often turns up several times: in a header and its .cc, or whole and in part. A whole descriptor beats
one that was cut or pieced together from code; among equals the one with more in it wins.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Final, NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protoloupe import progress
from protoloupe.display import listed
from protoloupe.schema.extract.carving import CarvedDescriptor
from protoloupe.schema.extract.contents import defined_types, fields_of, used_types
from protoloupe.schema.extract.partial_schema import ImportedType, PartialSchema

_DART_CAVEAT: Final = (
    "a .pbjson.dart file does not tell imports, file options or top-level extensions; the syntax is inferred"
)


@dataclass(frozen=True)
class ExtractedSchema:
    """The file descriptors that were extracted from code, with warnings of what they may lack."""

    files: list[FileDescriptorProto]
    warnings: list[str]
    """What such a source cannot tell, what was cut short, and what could not be read."""


class SourceCode(NamedTuple):
    """The name and text of a file of generated code."""

    name: str
    text: str

    @property
    def proto_name(self) -> str:
        """A name for the .proto file, where the code gives none."""
        return f"{PurePosixPath(self.name).name.partition('.')[0] or 'extracted'}.proto"


class _Candidate(NamedTuple):
    file: FileDescriptorProto
    origin: str
    is_exact: bool
    caveat: str = ""

    def rank(self) -> tuple[bool, int, int]:
        return self.is_exact, len(defined_types(self.file)) + len(fields_of(self.file)), self.file.ByteSize()


class Findings:
    """The descriptors, partial schemas and warnings that an extraction has collected so far."""

    def __init__(self) -> None:
        self.exports: dict[ImportedType, str] = {}  # the full names of the types that other code may import
        self._candidates: list[_Candidate] = []
        self._partials: dict[tuple[str, str], tuple[PartialSchema, str]] = {}
        self._without_package: list[_Candidate] = []
        self._stated_packages: dict[str, str] = {}
        self._warnings: dict[str, None] = {}

    def warn(self, warning: str) -> None:
        self._warnings[warning] = None

    def warn_cut(self, origin: str) -> None:
        self.warn(f"{origin} is cut short, so definitions may be missing")

    def add(self, carved: CarvedDescriptor, origin: str) -> None:
        caveat = f"the descriptor of {carved.file.name} is cut short, so definitions may be missing"
        self._candidates.append(_Candidate(carved.file, origin, not carved.is_cut, caveat if carved.is_cut else ""))

    def partial(self, proto_name: str, source: SourceCode, caveat: str) -> PartialSchema:
        """The partial schema of a .proto file, which several files of code in one language may share."""
        return self._partials.setdefault((proto_name, caveat), (PartialSchema(proto_name, caveat), source.name))[0]

    def add_partial(self, partial: PartialSchema, source: SourceCode) -> None:
        self._partials[source.name, partial.caveat] = partial, source.name

    def add_without_package(self, file: FileDescriptorProto, source: SourceCode) -> None:
        self._without_package.append(_Candidate(file, source.name, False, _DART_CAVEAT))

    def state_package(self, proto_name: str, package: str) -> None:
        self._stated_packages[proto_name] = package

    def result(self) -> ExtractedSchema:
        candidates = [*self._candidates, *self._without_package]
        self._resolve_imports()
        for partial, origin in self._partials.values():
            candidates += [_Candidate(file, origin, False, partial.caveat) for file in partial.build()]
        self._find_packages(candidates)
        chosen = self._choose(candidates)
        origins_by_caveat: dict[str, dict[str, None]] = {}
        for candidate in chosen:
            if candidate.caveat:
                origins_by_caveat.setdefault(candidate.caveat, {})[candidate.origin] = None
        for caveat, origins in origins_by_caveat.items():
            self.warn(f"{listed(list(origins), 1)}: {caveat}")
        return ExtractedSchema([candidate.file for candidate in chosen], list(self._warnings))

    def _resolve_imports(self) -> None:
        """A bundler drops the paths, so a name that only one file exports is enough."""
        by_name: dict[str, set[str]] = {}
        for exported, full_name in self.exports.items():
            by_name.setdefault(exported.name, set()).add(full_name)
        messages = (fields for partial, _ in self._partials.values() for fields in partial.messages.values())
        for field in (field for fields in messages for field in fields.values()):
            if field.imported and (found := self.exports.get(field.imported)):
                field.type = f".{found}"
            elif field.imported and not field.imported.path and len(by_name.get(field.imported.name, ())) == 1:
                field.type = f".{min(by_name[field.imported.name])}"

    def _find_packages(self, candidates: list[_Candidate]) -> None:
        """A file's package shows in the full names by which fields refer to its types: its own fields, if any do."""
        if not self._without_package:
            return
        used_anywhere = {name for candidate in candidates for name in used_types(candidate.file)}
        for file, origin, _, _ in self._without_package:
            progress.report("Reading generated code")
            package = self._stated_packages.get(file.name)
            for used in (used_types(file), used_anywhere):
                if package is None:
                    package = _package_by_use(defined_types(file), used)
            if package is None:
                self.warn(f"{origin} does not tell its package, and its .pb.dart file, which does, is not beside it")
            elif package:
                file.package = package

    def _choose(self, candidates: list[_Candidate]) -> list[_Candidate]:
        chosen: dict[str, _Candidate] = {}
        defined: set[str] = set()
        ranked = sorted(enumerate(candidates), key=lambda each: each[1].rank(), reverse=True)
        positions: dict[str, int] = {}
        for position, candidate in ranked:
            progress.report("Comparing descriptors")
            file, types = candidate.file, defined_types(candidate.file)
            namesake = chosen.get(file.name)
            if types <= defined and (namesake or (types and not candidate.is_exact)):
                continue
            if namesake and types & defined:
                self.warn(f"{candidate.origin} holds another version of {file.name}; that of {namesake.origin} is used")
                continue
            while file.name in chosen:  # unrelated files that happen to share a name
                file.name = f"{file.package or 'other'}/{file.name}"
            chosen[file.name], positions[file.name] = candidate, position
            defined |= types
        return [chosen[name] for name in sorted(chosen, key=positions.__getitem__)]


def _package_by_use(own_types: set[str], used: set[str]) -> str | None:
    votes: Counter[str] = Counter()
    for name in sorted(used):
        parts = name.split(".", 64)
        for count in range(len(parts)):
            if ".".join(parts[count:]) in own_types:
                votes[".".join(parts[:count])] += len(parts) - count
                break
    if "google.protobuf" in votes and len(votes) > 1:  # a type that only shares its name with a well-known one
        del votes["google.protobuf"]
    return votes.most_common(1)[0][0] if votes else None
