"""Finds the .proto files of a source, the file that each import means, and one name for each file.

Import roots are inferred for each import, so a tree may have many. In order, an import means: a well-known file;
one under a root that the user gave; one in a module of a Buf workspace, or in its cached dependencies;
one under a folder above the importer; the nearest in the tree whose path ends
so; one of Google's common files; one near the source, within bounds; and last, as a guess, one whose path is a tail
of the import, as when files were copied without their folders.
"""

import functools
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import webencodings

from protoloupe import progress
from protoloupe.errors import LimitError, SchemaError
from protoloupe.schema import standard_imports
from protoloupe.schema.file_stamps import Stamps, listing, search, search_stamp, stamp
from protoloupe.schema.load import source_scan
from protoloupe.schema.load.buf import BufWorkspace, read_workspace
from protoloupe.schema.load.source_scan import Import
from protoloupe.schema.model import SchemaProblem

MAX_FOLDERS: Final = 100_000
MAX_FILE_SIZE: Final = 64 << 20
_NEARBY_LEVELS_UP: Final = 2
_ACTIVITY: Final = "Finding .proto files"


@dataclass(eq=False)
class ProtoFile:
    """A .proto file on disk, with the files that its imports lead to."""

    path: str
    text: str = ""
    package: str = ""
    unreadable: SchemaProblem | None = None
    imports: dict[Import, "ProtoFile | None"] = field(default_factory=dict)
    guessed: set[Import] = field(default_factory=set)
    name: str = ""
    is_library: bool = False


class ImportSearch:
    """The search for one source's .proto files, and for all that they import."""

    def __init__(self, source: str, import_roots: Sequence[str]) -> None:
        self.stamps: Stamps = {}
        self.problems: list[SchemaProblem] = []
        self._roots = list(import_roots)
        self._buf = BufWorkspace()
        self._source = source
        self._folder = source if os.path.isdir(source) else os.path.dirname(source)
        self._by_real_path: dict[str, ProtoFile] = {}
        self._by_path: dict[str, ProtoFile] = {}
        self._tree: dict[str, list[str]] = {}  # paths by their last part
        self._sought: set[str] = set()
        self._files: list[ProtoFile] = []
        self._library_names = {path: name for name, path in standard_imports.paths().items()}

    def of_source(self) -> list[ProtoFile]:
        """The source's files and all that they import. Empty for a folder with no .proto file."""
        paths = list(self._walk()) if self._folder == self._source else [self._source]
        paths = self._follow_buf(paths)
        for path in paths:
            self._tree.setdefault(os.path.basename(path), []).append(path)
        found = list(dict.fromkeys(self._open(path) for path in paths))
        self._files = [file for file in found if not _is_copy_of_well_known(file)] or found
        return self._complete()

    def of_library(self) -> list[ProtoFile]:
        for path in self._library_names:
            self._open(path)
        return self._complete()

    def _follow_buf(self, paths: list[str]) -> list[str]:
        """The files that belong to a module, or all if none does. The modules become import roots."""
        buf = self._buf
        try:
            read_workspace(Path(self._folder), buf)
        except SchemaError as error:
            self.problems.append(SchemaProblem(self._folder, 0, f"Buf's configuration is not used: {error}"))
            buf.modules.clear()
        self.stamps |= buf.stamps
        if not (held := list(filter(buf.holds, paths))):
            return paths
        self._roots += [*(str(module.root) for module in buf.modules), *buf.dependencies]
        return held

    def _walk(self) -> Iterator[str]:
        seen: set[str] = set()
        folders = [self._folder]
        for done, folder in enumerate(folders):
            progress.report(_ACTIVITY, done, len(folders))
            if len(folders) > MAX_FOLDERS:
                raise LimitError(f"{self._folder} has over {MAX_FOLDERS:,} folders; choose the one with the schemas")
            if (real := os.path.realpath(folder)) not in seen:  # links can loop
                seen.add(real)
                self.stamps[folder] = stamp(folder)
                children, files = listing(folder)
                folders += [os.path.join(folder, name) for name in children]
                yield from (os.path.join(folder, name) for name in files)

    def _open(self, path: str) -> ProtoFile:
        if path not in self._by_path:
            progress.report(_ACTIVITY)
            self.stamps[path] = stamp(path)
            if (real := os.path.realpath(path)) not in self._by_real_path:
                self._by_real_path[real] = file = _read(path)
                file.is_library = path in self._library_names and not self._is_in_tree(path)
                self._files.append(file)
                for root in self._buf.dependencies:
                    if path.startswith(root + os.sep):
                        file.is_library, self._library_names[path] = True, Path(path).relative_to(root).as_posix()
            self._by_path[path] = self._by_real_path[real]
        return self._by_path[path]

    def _complete(self) -> list[ProtoFile]:
        called: dict[ProtoFile, Counter[str]] = {}
        for done, file in enumerate(self._files):  # the list grows as imports are opened
            progress.report(_ACTIVITY, done, len(self._files))
            for each in file.imports:
                file.imports[each] = self._first(self._places(each.name, file), file)
            for each in [each for each, target in file.imports.items() if target is None]:
                guess = self._first(self._guesses(each.name, file), file)
                if guess and guess not in file.imports.values():
                    file.imports[each] = guess
                    if each.name.rpartition("/")[0] != guess.package.replace(".", "/"):
                        file.guessed.add(each)
            for each, target in file.imports.items():
                if target and each not in file.guessed and _is_plain(each.name):
                    called.setdefault(target, Counter())[each.name] += 1
        if self._sought:
            self.stamps |= search_stamp(list(self._neighbourhoods()), self._sought, self._nearby)
        taken = {name for name in standard_imports.paths() if standard_imports.is_well_known(name)}
        for file in sorted(self._files, key=lambda file: (not file.is_library, file not in called)):
            usual = [name for name, _ in called.get(file, Counter()).most_common()]
            file.name = self._library_names[file.path] if file.is_library else self._free_name(file, usual, taken)
            taken.add(file.name)
        return self._files

    def _first(self, paths: Iterable[str], importer: ProtoFile) -> ProtoFile | None:
        for path in map(os.path.normpath, paths):
            if self._exists(path) and (file := self._open(path)) is not importer:
                return file
        return None

    def _exists(self, path: str) -> bool:
        if path in self._by_path:
            return True
        if path not in self.stamps and not (self._source == self._folder and path.startswith(self._folder + os.sep)):
            self.stamps[path] = stamp(path)  # a file that turns up here later changes the schema
        return os.path.isfile(path)

    def _is_in_tree(self, path: str) -> bool:
        return path in self._tree.get(os.path.basename(path), ())

    def _places(self, name: str, importer: ProtoFile) -> Iterator[str]:
        if standard_imports.is_well_known(name):
            yield standard_imports.paths()[name]
        relative = _relative(name)
        yield from (os.path.join(root, relative) for root in self._roots)
        if not importer.is_library:
            yield os.path.join(_package_root(importer), relative)
            yield from (os.path.join(folder, relative) for folder in _upwards(os.path.dirname(importer.path)))
        alike = [path for path in self._tree.get(os.path.basename(relative), ()) if path.endswith(os.sep + relative)]
        above = set(_upwards(importer.path))
        yield from sorted(alike, key=lambda path: -len(above.intersection(_upwards(path))))
        if name in standard_imports.paths():
            yield standard_imports.paths()[name]
        first_part = relative.partition(os.sep)[0]
        self._sought.add(first_part)
        yield from (os.path.join(folder, relative) for folder in self._nearby.get(first_part, ()))

    def _guesses(self, name: str, importer: ProtoFile) -> Iterator[str]:
        parts = _relative(name).split(os.sep)
        for start in range(1, len(parts)):
            tail = os.path.join(*parts[start:])
            yield os.path.join(os.path.dirname(importer.path), tail)
            yield os.path.join(self._folder, tail)

    @functools.cached_property
    def _nearby(self) -> dict[str, list[str]]:
        return search(list(self._neighbourhoods()))

    def _neighbourhoods(self) -> Iterator[str]:
        """The source's folder and a few above it; in a checkout, all up to its top. Never a folder of everything."""
        above = list(_upwards(self._folder))
        is_file = self._source != self._folder and bool(self._files)
        reach = (above.index(_package_root(self._files[0])) if is_file else 0) + _NEARBY_LEVELS_UP
        tops = (level for level, folder in enumerate(above) if os.path.exists(os.path.join(folder, ".git")))
        too_wide = (above[-1], os.path.expanduser("~"), tempfile.gettempdir())
        for folder in above[: next(tops, reach) + 1]:
            if folder in too_wide:
                return
            yield folder

    def _free_name(self, file: ProtoFile, usual: list[str], taken: set[str]) -> str:
        """What its importers call it, else its path from the likeliest root."""
        own_roots = (
            target.path.removesuffix(os.sep + _relative(each.name)) for each, target in file.imports.items() if target
        )
        inside = [root for root in [_package_root(file)] if root.startswith(self._folder)]
        is_deeper = inside and inside[0] != os.path.dirname(file.path)
        roots = [*self._roots, *own_roots, *(inside if is_deeper else ()), *_upwards(self._folder)]
        prefixes = [os.path.join(root, "") for root in roots]
        paths = [file.path.removeprefix(prefix) for prefix in prefixes if file.path.startswith(prefix)]
        names = [path.replace(os.sep, "/") for path in (*paths, file.path)]
        printable = [name.encode("utf-8", "replace").decode() for name in (*usual, *names)]
        return next((name for name in printable if name not in taken), f"{len(taken)}/{printable[0]}")


def _read(path: str) -> ProtoFile:
    try:
        if not os.path.isfile(path):
            cause = "this is not a regular file"
        elif os.path.getsize(path) > MAX_FILE_SIZE:
            cause = f"the file is over the limit of {MAX_FILE_SIZE >> 20} MiB for .proto text"
        else:
            with open(path, "rb") as stream:
                # Bytes that are not UTF-8, as in an old comment, pass through to protoc unchanged.
                text = webencodings.decode(stream.read(), "utf-8", errors="surrogateescape")[0]
            text = text.replace("\r\n", "\n").replace("\r", "\n")  # protoc ends a comment only at a line feed
            package, imports = source_scan.heading(text)
            return ProtoFile(path, text, package, imports=dict.fromkeys(imports))
    except OSError as error:
        cause = f"the file cannot be read: {error.strerror}"
    except UnicodeError:
        cause = "the file starts as UTF-16 but does not go on so"
    return ProtoFile(path, unreadable=SchemaProblem(path, 0, cause))


def _is_copy_of_well_known(file: ProtoFile) -> bool:
    name = f"{file.package.replace('.', '/')}/{os.path.basename(file.path)}"
    return standard_imports.is_well_known(name)


def _is_plain(name: str) -> bool:
    return "\\" not in name and not {"", ".", ".."} & set(name.split("/"))


def _relative(import_name: str) -> str:
    return os.path.normpath(import_name.replace("\\", "/").lstrip("/"))


def _package_root(file: ProtoFile) -> str:
    """The folder above those that spell the file's package; where none do, its own."""
    folder = os.path.dirname(file.path)
    root = folder.removesuffix(os.sep + file.package.replace(".", os.sep))
    return root if os.path.isabs(root) else folder


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder
