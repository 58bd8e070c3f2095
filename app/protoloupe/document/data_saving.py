"""Which data files a save to a folder writes, and under which names.

A data file is replaced only if it belongs to the model that is being replaced, and to no other model beside it. An
edited one that may not be replaced gets a name of its own in the model's folder; in another folder the save is refused.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from protoloupe import progress
from protoloupe.document.data_files import places_by_name
from protoloupe.editing.editor import Editor
from protoloupe.errors import FileChangedError, FileError
from protoloupe.schema import catalogue
from protoloupe.storage.data_files import DataFiles, DataFolder, EditedFile
from protoloupe.storage.files import CHANGED, FileIdentity, LargeFile
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.storage.saving import is_replaced_atomically, staged
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import quoted


@dataclass
class DataSave:
    """The data files that go with one save."""

    files: dict[Path, Rope] = field(default_factory=dict)
    saved_names: set[str] = field(default_factory=set)  # of those that hold their edits once it is made
    replaced: list[LargeFile] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def staged(self) -> Iterator[Callable[[], AbstractContextManager[None]]]:
        """As `storage.saving.staged`, where another program may also write a file meanwhile."""
        expected = {path: FileIdentity.at(path) for path in self.files}
        with staged(self.files) as in_place:

            @contextmanager
            def checked() -> Iterator[None]:
                if changed := [path for path, identity in expected.items() if FileIdentity.at(path) != identity]:
                    raise FileChangedError(f"{changed[0]} {CHANGED} during the save")
                with ExitStack() as closed:
                    for source in self.replaced:
                        closed.callback(source.accept_status_time)
                        closed.enter_context(source.being_replaced())
                    with in_place():
                        yield

            yield checked

    def leaves(self, files: DataFiles, folder: Path) -> DataFiles:
        """The data files of a document that carries on from the save. Undo may need the edits of an old name."""
        if not isinstance(files.home, DataFolder | None):
            return files
        unsaved = {name: file for name, file in files.edited.items() if name not in self.saved_names}
        return DataFiles(DataFolder(folder), unsaved)


def refuse_unsaved_data(files: DataFiles) -> None:
    """For an output that is no file in a folder."""
    if isinstance(files.home, DataFolder) and (
        names := [name for name, file in files.edited.items() if file.differs()]
    ):
        raise FileError(f"the edit is in the data file {quoted(names[0])}, so the model must be saved to a file")


def plan_data_save(editor: Editor, own: Path | None, target: Path, *, overwrite: bool) -> DataSave:
    """Writes nothing, but edits the model where a data file needs another name. `own` is the model's present file."""
    files = editor.snapshot.decoding.data_files
    if not own or not isinstance(files.home, DataFolder) or not os.path.isdir(target.parent):
        return DataSave()
    if not is_replaced_atomically(target):
        refuse_unsaved_data(files)
        return DataSave()
    planner = _Planner(editor, own, target, overwrite)
    for name, places in planner.places.items():
        planner.add(name, places)
    if planner.new_names:
        editor.set_many(planner.new_names, "Rename a data file")
    if planner.lacking:
        planner.save.warnings.append(f"the model will not load, since {_first_of(planner.lacking)}")
    if planner.renamed:
        planner.save.warnings.append(_first_of(planner.renamed))
    return planner.save


def _first_of(clauses: list[str]) -> str:
    return clauses[0] + (f" (and likewise {len(clauses) - 1:,} more)" if clauses[1:] else "")


class _Planner:
    def __init__(self, editor: Editor, own: Path, target: Path, overwrite: bool) -> None:
        self.save = DataSave()
        self.places = places_by_name(editor.root)
        self.lacking: list[str] = []
        self.renamed: list[str] = []
        self.new_names: list[tuple[Node, str]] = []
        self._files, self._type = editor.snapshot.decoding.data_files, editor.snapshot.decoding.message_type
        self._own, self._target, self._overwrite = _real(own), _real(target), overwrite
        self._folder = DataFolder(target.parent)
        self._is_own_folder = _real(own.parent) == _real(target.parent)

    def add(self, name: str, places: list[Node]) -> None:
        try:
            data = self._files.open(name)
        except FileError as error:
            self.lacking.append(f"the data file {quoted(name[:200])} {error}")
            return
        edited = self._files.edited.get(name)
        try:
            path = self._folder.path_of(name)
            if path == self._target:
                raise FileError("would be the model itself")
            is_new = not os.path.lexists(path)
            if not is_new and self._is_there(name, data, edited):
                self.save.saved_names.add(name)
                return
            may_write = is_new or self._belongs_to_target(places[0])
            if not may_write and not self._is_own_folder:
                raise FileError("is another file of the same name: remove it, or choose another folder")
        except FileError as error:
            where = self._folder.path / name
            raise FileError(f"cannot save {self._target} with its data file, since {where} {error}") from error
        if may_write:
            self._write(name, path, data, None if is_new else edited)
        else:
            self._write_under_new_name(name, places, data)

    def _is_there(self, name: str, data: Rope, edited: EditedFile | None) -> bool:
        if self._is_own_folder and not (edited and edited.differs()):
            return True
        return not self._is_own_folder and self._folder.open(name).equals(data)

    def _write(self, name: str, path: Path, data: Rope, replaces: EditedFile | None) -> None:
        if replaces and self._is_own_folder and (source := replaces.source):
            if not self._overwrite and FileIdentity.at(path) != FileIdentity.of(source.status):
                raise FileChangedError(f"the data file {quoted(name)} {CHANGED} since it was edited")
            self.save.replaced.append(source)
        self.save.files[path] = data
        self.save.saved_names.add(name)

    def _write_under_new_name(self, name: str, places: list[Node], data: Rope) -> None:
        for number in itertools.count(1):
            new_name = f"{self._target.name}{f'.{number}' if number > 1 else ''}.data"
            path = _real(self._folder.path) / new_name
            is_free = not os.path.lexists(path) or self._may_reuse(new_name, places[0])
            if is_free and path not in self.save.files:
                break
        self.save.files[path] = data
        self.new_names += ((place, new_name) for place in places)
        self.renamed.append(
            f"another model uses {quoted(name)}, so it stays as it is, and the edited weights are in {quoted(new_name)}"
        )

    def _may_reuse(self, name: str, like: Node) -> bool:
        """Whether an earlier save to the same target made this file, which the model no longer names."""
        if name in self.places or (self._folder.path / name).is_symlink():
            return False
        trial = Editor(like.snapshot)
        place = trial.node(trial.set(like, name))
        return _holds(self._target, _marker(place)) and self._belongs_to_target(place)

    def _belongs_to_target(self, place: Node) -> bool:
        """Whether the old target, and no other model in its folder, has the bytes with which this one names a file."""
        is_own_target = self._target == self._own
        marker = _marker(place)
        if not is_own_target and not _holds(self._target, marker):
            return False
        formats = catalogue.formats_defining(self._type.full_name) if self._type else ()
        patterns = [pattern for each in formats for pattern in each.file_patterns]
        suffixes = {self._own.suffix, self._target.suffix} - {""}
        with suppress(OSError):
            for path in self._folder.path.iterdir():
                is_model = path.suffix in suffixes or any(fnmatchcase(path.name.lower(), each) for each in patterns)
                if (is_model or _real(path) == self._own) and _real(path) != self._target and _holds(path, marker):
                    return False
        return True


def _marker(place: Node) -> bytes:
    """The name with its key and length, so that a tensor of the same name is not taken for it."""
    return (place.containing_message or place).payload.read()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _holds(path: Path, marker: bytes) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                tail = b""
                while chunk := file.read(CHUNK_SIZE):
                    progress.report("Looking for models that share a data file")
                    if marker in (window := tail + chunk):
                        return True
                    tail = window[-len(marker) :]
    return False
