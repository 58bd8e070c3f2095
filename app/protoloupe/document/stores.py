"""A document whose entries lie in a store: a database or a folder, which a save changes entry by entry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Final

from protoloupe.containers import registry
from protoloupe.storage.files import CHANGED, DELETED, FileIdentity, OpenedFile, open_file
from protoloupe.storage.rope import EMPTY, Rope

if TYPE_CHECKING:
    from protoloupe.containers.sources.store import EntryEdit, Store
    from protoloupe.containers.stack import Stack

# Where the folders that are one model keep it.
_MODEL_FILES: Final = ("saved_model.pb", "saved_model.pbtxt", "Data/com.apple.CoreML/*.mlmodel")


def model_in(folder: Path) -> Path | None:
    """The model of a SavedModel or an .mlpackage."""
    return next((path for pattern in _MODEL_FILES for path in sorted(folder.glob(pattern)) if path.is_file()), None)


def open_place(path: Path) -> OpenedFile:
    """A file with its bytes, or a folder, which has none."""
    return OpenedFile(path, EMPTY, FileIdentity.at(path)) if path.is_dir() else open_file(path)


def may_be_store(data: Rope, layers: Sequence[str] | None) -> bool:
    """Whether these layers, or detection, would take a file's bytes for a database."""
    if layers is not None:
        return registry.awaits_entry_layers(layers[:1])
    return any(each.has_entry_layers and each.score(data) for each in registry.CONTAINERS)


def opened_store(file: OpenedFile | None, stack: Stack) -> OpenedStore | None:
    """What stands for the file, if its outermost layer turned out to be a store."""
    store = stack.opened[0].store if stack.opened else None
    if not file or not store:
        return None
    return OpenedStore(file.path, stack.opened[0].data, file.identity, store=store, version=store.opened_version)


@dataclass(frozen=True)
class OpenedStore(OpenedFile):
    """A store in the place of a file. Its `data` is the stream of its entries, as they were last read or saved."""

    store: Store = field(kw_only=True)
    version: object = field(kw_only=True)

    def outside_change(self, *, is_thorough: bool = False) -> str | None:
        if not self.path.exists():
            return DELETED
        return None if self.store.version() == self.version else CHANGED

    def stamp(self) -> object:
        return self.store.version()

    def edits(self, entries: Rope) -> Iterator[EntryEdit]:
        from protoloupe.containers.sources.entry_stream import differences

        return differences(self.data, entries)

    def write(self, target: Path | None, entries: Rope, *, overwrite: bool) -> list[str]:
        """To a copy at the target, or with none to the store itself. Gives what the user should know of it."""
        if not target:
            return self.store.write(self.edits(entries), overwrite=overwrite)
        self.store.write_copy(target, self.edits(entries), overwrite=overwrite)
        return []

    def after_save(self, target: Path | None, entries: Rope, *, was_stale: bool) -> OpenedStore:
        """Carry on from what was written. What another program had changed before still shows as a change."""
        if target:
            self.store.move_to(target)
        path, version = target or self.path, None if was_stale else self.store.version()
        return replace(self, path=path, data=entries, identity=FileIdentity.at(path), version=version)
