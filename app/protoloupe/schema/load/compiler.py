"""Compiles .proto files with protoc so that one bad file does not stop the rest.

protoc sees only numbered UTF-8 copies in a scratch folder, so no name, path or encoding of the user's can confuse
it. Files go in batches, imports first; a batch that fails is split until the file at fault stands alone. Where an
import is missing, the types and options that it would define are patched over, and the names are put back
afterwards for linking to resolve.
"""

import re
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Final

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto, SourceCodeInfo

from protoloupe import progress
from protoloupe.errors import SchemaError
from protoloupe.schema import standard_imports
from protoloupe.schema.descriptors import comment_text, imports_first, references
from protoloupe.schema.load import source_scan
from protoloupe.schema.load.import_search import ProtoFile
from protoloupe.schema.load.protoc import ACTIVITY, Protoc, Refused
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import SchemaProblem

_BATCH_SIZE: Final = 200
_MAX_PATCH_ROUNDS: Final = 40
_MAX_ERRORS_LISTED: Final = 5
_ERROR: Final = re.compile(r"(?:\./)?(?P<file>[\w/]+\.proto)(?::(?P<line>\d+):(?P<column>\d+))?: (?P<message>.*)")
_COPY_NAME: Final = re.compile(r"\b\d+\.proto\b")
_UNDEFINED_TYPE: Final = re.compile(r'"([\w.]+)" (?:is not defined|seems to be defined|is resolved to)')
_UNDEFINED_OPTION: Final = re.compile(
    r'Option "[\w.]*\(([\w.]+)\)[^"]*" (?:unknown|is resolved to)|Option field "\(([\w.]+)'
)
_STAND_IN: Final = re.compile(rf"{source_scan.STAND_IN}\d+N(\d+)(?:\.E)?$")


def compile_files(files: Sequence[ProtoFile]) -> UnlinkedFiles:
    try:
        with tempfile.TemporaryDirectory(prefix="protoloupe-") as scratch, closing(Protoc(Path(scratch))) as protoc:
            return _Compilation(files, Path(scratch), protoc).run()
    except OSError as error:
        raise SchemaError(f"protoc could not be run: {error}") from error


class _Compilation:
    def __init__(self, files: Sequence[ProtoFile], scratch: Path, protoc: Protoc) -> None:
        self._scratch = scratch
        self._protoc = protoc
        self._order = imports_first(files, lambda file: filter(None, file.imports.values()))
        self._rank = {file: rank for rank, file in enumerate(self._order)}
        # protoc knows its own files by name, so they keep theirs.
        self._copies = {
            file: file.name if standard_imports.is_well_known(file.name) else f"{rank}.proto"
            for file, rank in self._rank.items()
        }
        self._originals = {copy: file for file, copy in self._copies.items()}
        self._failed = {file for file in files if file.unreadable}
        self._incomplete: set[ProtoFile] = set()  # lacks an import, or passes on that lack by a public import
        self._unlinked = UnlinkedFiles(problems=[file.unreadable for file in files if file.unreadable])

    def run(self) -> UnlinkedFiles:
        ready = [file for file in self._order if file not in self._failed]
        pending = [ready[start : start + _BATCH_SIZE] for start in range(0, len(ready), _BATCH_SIZE)][::-1]
        while pending:
            batch = pending.pop()
            if len(batch) == 1:
                self._compile_alone(batch[0])
                continue
            for file in batch:
                self._write(file, self._text(file))
            try:
                compiled = self._compile(batch)
            except Refused as refusal:
                pending += self._split(batch, refusal)[::-1]
            else:
                for descriptor in compiled:
                    self._accept(self._originals[descriptor.name], descriptor, [])
        return self._unlinked

    def _split(self, batch: list[ProtoFile], refusal: Refused) -> list[list[ProtoFile]]:
        blamed = (self._originals.get(error["file"]) for error in _errors(refusal))
        at = next((batch.index(file) for file in blamed if file in batch), len(batch) // 2)
        middle = (at + len(batch)) // 2 + 1  # trouble comes in runs, so what follows goes in smaller batches
        return [part for part in (batch[:at], [batch[at]], batch[at + 1 : middle], batch[middle:]) if part]

    def _compile_alone(self, file: ProtoFile) -> None:
        text = self._text(file)
        stand_ins: list[str] = []
        for _ in range(_MAX_PATCH_ROUNDS):
            self._write(file, text)
            try:
                self._accept(file, self._compile([file])[0], stand_ins)
                return
            except Refused as refusal:
                last = refusal
            messages = [error["message"] for error in _errors(last) if error["file"] == self._copies[file]]
            types = {match[1] for match in map(_UNDEFINED_TYPE.match, messages) if match}
            options = {match[1] or match[2] for match in map(_UNDEFINED_OPTION.match, messages) if match}
            if not types and not options:
                break
            if file.guessed and file not in self._incomplete:  # nothing else explains what is undefined
                file.imports.update(dict.fromkeys(file.guessed))
                file.guessed.clear()
                patched = self._text(file)
            elif file in self._incomplete:
                patched = source_scan.with_stand_ins(text, types, self._rank[file], stand_ins)
                patched = source_scan.without_options(patched, options)
            else:
                break
            if patched == text:
                break
            text = patched
        self._reject(file, last)

    def _compile(self, files: Sequence[ProtoFile]) -> list[FileDescriptorProto]:
        return self._protoc.compile([self._copies[file] for file in files], len(self._unlinked.files), len(self._order))

    def _text(self, file: ProtoFile) -> str:
        targets: dict[source_scan.Import, str | None] = {}
        for each, target in file.imports.items():
            if target is None or target in self._failed or self._rank[target] > self._rank[file]:
                targets[each] = None
                self._incomplete.add(file)
                continue
            targets[each] = None if self._copies[target] in targets.values() else self._copies[target]
            if target in self._incomplete and any(its.manner == "public" for its in target.imports):
                self._incomplete.add(file)
        return source_scan.with_imports(file.text, targets)

    def _write(self, file: ProtoFile, text: str) -> None:
        progress.report(ACTIVITY, len(self._unlinked.files), len(self._order))
        path = self._scratch / self._copies[file]
        if standard_imports.is_well_known(file.name):
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode("utf-8", "surrogateescape"))

    def _accept(self, file: ProtoFile, descriptor: FileDescriptorProto, stand_ins: list[str]) -> None:
        progress.report(ACTIVITY, len(self._unlinked.files), len(self._order))
        descriptor.name = file.name
        _keep_only_comments(descriptor)
        _restore_imports(file, descriptor)
        if stand_ins:
            _restore_types(descriptor, stand_ins)
        # A copy, or the descriptor would keep its whole batch's source information alive.
        self._unlinked.files[file.name] = FileDescriptorProto.FromString(descriptor.SerializeToString())
        self._unlinked.paths[file.name] = file.path
        if file.is_library:
            self._unlinked.library_names.add(file.name)
        if file not in self._incomplete:
            self._unlinked.checked_names.add(file.name)

    def _reject(self, file: ProtoFile, refusal: Refused) -> None:
        self._failed.add(file)
        problems = [
            SchemaProblem(
                self._originals.get(error["file"], file).path,
                int(error["line"] or 0),
                _COPY_NAME.sub(self._true_name, error["message"]),
                int(error["column"] or 0),
            )
            for error in _errors(refusal)[:_MAX_ERRORS_LISTED]
        ]
        self._unlinked.problems += problems or [SchemaProblem(file.path, 0, "".join(refusal.lines[-1:]))]

    def _true_name(self, copy: re.Match[str]) -> str:
        return self._originals[copy[0]].name if copy[0] in self._originals else copy[0]


def _errors(refusal: Refused) -> list[re.Match[str]]:
    return [match for match in map(_ERROR.match, refusal.lines) if match and not match["message"].startswith("warning")]


def _keep_only_comments(descriptor: FileDescriptorProto) -> None:
    """Source information outweighs all the rest. Keep the comments, and where top-level definitions start."""
    kept = SourceCodeInfo()
    for location in descriptor.source_code_info.location:
        leading, trailing = location.leading_comments, location.trailing_comments
        if leading or trailing or location.leading_detached_comments or len(location.path) == 2:
            kept.location.add(
                path=location.path,
                span=location.span,
                leading_comments=comment_text(leading) or None,
                trailing_comments=comment_text(trailing) or None,
                leading_detached_comments=map(comment_text, location.leading_detached_comments),
            )
    descriptor.source_code_info.CopyFrom(kept)


def _restore_imports(file: ProtoFile, descriptor: FileDescriptorProto) -> None:
    """List every import under its true name, the missing ones too, each with its line."""
    names = {each: target.name if target else ascii(each.name)[1:-1] for each, target in file.imports.items()}
    imports = {name: each for each, name in names.items()}
    places = descriptor.source_code_info.location
    if len(imports) != len(descriptor.dependency) + len(descriptor.option_dependency):
        kept = [place for place in places if place.path[:1] != [FileDescriptorProto.DEPENDENCY_FIELD_NUMBER]]
        lines = [each.line - 1 for each in imports.values() if each.manner != "option"]
        kept += [
            SourceCodeInfo.Location(path=[FileDescriptorProto.DEPENDENCY_FIELD_NUMBER, index], span=[line, 0, 0])
            for index, line in enumerate(lines)
        ]
        descriptor.source_code_info.CopyFrom(SourceCodeInfo(location=kept))
    manners = [each.manner for each in imports.values() if each.manner != "option"]
    descriptor.dependency[:] = [name for name, each in imports.items() if each.manner != "option"]
    descriptor.option_dependency[:] = [name for name, each in imports.items() if each.manner == "option"]
    descriptor.public_dependency[:] = [index for index, manner in enumerate(manners) if manner == "public"]
    descriptor.weak_dependency[:] = [index for index, manner in enumerate(manners) if manner == "weak"]


def _restore_types(descriptor: FileDescriptorProto, stand_ins: list[str]) -> None:
    del descriptor.message_type[-len(stand_ins) :]
    for definition, attribute in references(descriptor):
        if match := _STAND_IN.search(getattr(definition.proto, attribute)):
            setattr(definition.proto, attribute, stand_ins[int(match[1])])
            if attribute == "type_name" and definition.proto.type == FieldDescriptorProto.TYPE_MESSAGE:
                definition.proto.ClearField("type")  # it may as well be an enum
