"""An open document: where its bytes came from, how they are read, and saving them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from protoloupe import progress
from protoloupe.containers.protocols import DEFAULT_MAX_UNPACKED, Context, RecordChange
from protoloupe.containers.stack import Stack, open_stack
from protoloupe.detection.identify import Detection, identify, identify_type, stated_registry
from protoloupe.detection.verdict import Verdict, judge
from protoloupe.document.data_files import find_home, is_in_archive, packed_with_members
from protoloupe.document.data_saving import DataSave, plan_data_save
from protoloupe.document.saved_state import Baseline
from protoloupe.document.stores import OpenedStore, may_be_store, model_in, open_place, opened_store
from protoloupe.editing.commands import Command, Repair
from protoloupe.editing.editor import Editor, Event, Target
from protoloupe.editing.history import Change, History, SpliceStep, TextStep, Transaction
from protoloupe.editing.rebase import Conflict, reapply, unsaved
from protoloupe.editing.set_from_text import Syntax
from protoloupe.errors import EditError, FileChangedError, FileError, FormatError, LimitError, SchemaError
from protoloupe.index.buffer import Buffer
from protoloupe.schema.fields import has_own_names
from protoloupe.schema.registry import Registry
from protoloupe.storage.data_files import DataFiles
from protoloupe.storage.files import (
    CHANGED,
    NO_VERSION,
    FileIdentity,
    LargeFile,
    OpenedFile,
    open_saved,
    private_if_small,
)
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.storage.saving import write_file
from protoloupe.storage.splices import Splice
from protoloupe.tree.overrides import DecodeOptions, FieldOverride, NumberPath
from protoloupe.tree.snapshot import Snapshot

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

T = TypeVar("T")
RenameListener = Callable[[Path, FileIdentity], None]


@dataclass(frozen=True)
class Options:
    """The user's choices for opening a document. Whatever is None is detected."""

    registry: Registry = field(default_factory=Registry)
    type_name: str | None = None
    raw: bool = False
    layers: Sequence[str] | None = None
    max_unpacked: int = DEFAULT_MAX_UNPACKED
    overrides: dict[NumberPath, FieldOverride] = field(default_factory=dict)

    def chosen_type(self) -> Descriptor | None:
        return self.registry.find_message(self.type_name) if self.type_name and not self.raw else None

    def identify(self, data: Rope, name: str, folder: Path | None = None, path: Path | None = None) -> Detection:
        """`path` is given where the data is all that lies there on the disk, with no edits."""
        registry = self.registry
        try:
            chosen = self.chosen_type()
        except SchemaError:  # the type may be in a .proto that the file itself names
            registry = stated_registry(data, Context(registry, None, self.max_unpacked), self.layers, folder)
            chosen = replace(self, registry=registry).chosen_type()
        context = Context(registry, chosen, self.max_unpacked, path=path)
        detection = identify(data, context, name=name, layers=self.layers, raw=self.raw, folder=folder)
        return detection._replace(registry=detection.registry or registry)

    def lasting(self, detection: Detection) -> Options:
        """The same choices, once they gave this result, in a form that still holds after edits."""
        stack, layers = detection.stack, self.layers
        if layers is not None and stack.lasting_layers != stack.layers:
            layers = (*stack.lasting_layers, *layers[len(stack.layers) :])
        return replace(self, layers=layers, registry=detection.registry or self.registry)

    def decoding(self, detection: Detection) -> DecodeOptions:
        context = Context(self.registry, self.chosen_type(), self.max_unpacked)
        fits = any(each.is_good_fit for each in detection.candidates if each.descriptor is detection.message_type)
        verdict = judge(detection.stack, context, type_fits=fits, is_container_chosen=self.layers is not None)
        message_type = detection.message_type or detection.own_type
        return DecodeOptions(self.registry, message_type, self.overrides, self.max_unpacked, verdict)


class Document(Editor):
    """An editor with a source: it detects and opens the layers, and reloads and saves the file."""

    def __init__(self, data: Rope, options: Options, name: str = "Untitled", file: OpenedFile | None = None) -> None:
        self.name = name
        self.file = file
        self.rename_listeners: list[RenameListener] = []  # called when a save has only the rename left
        self.save_warnings: list[str] = []  # what the user should know of the last save
        path = file.path if file and file.identity and file.identity != NO_VERSION else None
        self.detection = options.identify(data, name, self.folder, path)
        if store := opened_store(file, self.detection.stack):
            self.file, data = store, store.data
        self.options = options = options.lasting(self.detection)
        self.stored = data  # the outermost bytes, as last opened or saved
        self._opened = data  # the outermost bytes that the layers were opened from
        self._is_forcing_edits = False
        stack = self.detection.stack
        super().__init__(Snapshot(_buffer(stack), stack, self._at_home(options.decoding(self.detection), stack)))
        self.baseline = Baseline(self.snapshot)

    @staticmethod
    def open(path: Path, options: Options) -> Document:
        """A file, or a folder: its model if it is one, and else its files as records."""
        path = path.absolute()
        if path.is_dir():
            path = (options.layers is None and model_in(path)) or Path(
                os.path.realpath(path) if path.name == ".." else path
            )
        file = open_place(path)
        return Document(file.data, options, path.name, file)

    @staticmethod
    def new(type_name: str | None, registry: Registry) -> Document:
        return Document(EMPTY, Options(registry, type_name, raw=type_name is None, layers=()))

    @property
    def folder(self) -> Path | None:
        """Where the files that the document names may lie. The records of a store name none."""
        file = self.file
        return file.path.parent if file and file.identity and not isinstance(file, OpenedStore) else None

    @property
    def message_type(self) -> Descriptor | None:
        """The type from a schema, if there is one."""
        return None if self.has_own_names else self.snapshot.decoding.message_type

    @property
    def has_own_names(self) -> bool:
        """Whether it is text format or JSON with no schema, read by the names in it."""
        return has_own_names(self.snapshot.decoding.message_type)

    @property
    def lacks_expected_type(self) -> bool:
        """Whether it is text that no type fits, though the user gave schemas or it is too large to do without."""
        expects_one = bool(self.options.registry.user_schemas) and not self.options.raw
        return bool(self.detection.unread_notation) or (self.has_own_names and expects_one)

    @property
    def layers(self) -> tuple[str, ...]:
        return self.snapshot.stack.layers

    @property
    def verdict(self) -> Verdict:
        return self.snapshot.decoding.verdict

    @property
    def is_modified(self) -> bool:
        return not self.history.is_at_save

    def unsaved_changes(self) -> list[Change]:
        return [change for transaction in unsaved(self.history) for change in transaction.changes]

    def require_editable(self) -> None:
        if framing := self.snapshot.stack.framing:
            framing.permit(RecordChange.CONTENT)
        if not self.verdict.allows_edits and not self._is_forcing_edits:
            raise EditError(
                f"{self.name} was not recognised, and an edit could break it: {self.verdict.cause}. "
                "To edit it all the same, choose its layers (--container none for a plain message)"
            )

    @contextmanager
    def forcing_edits(self) -> Iterator[None]:
        """Allow edits and repairs whatever the verdict, on the user's word."""
        before, self._is_forcing_edits = self._is_forcing_edits, True
        try:
            yield
        finally:
            self._is_forcing_edits = before

    def permit(self, command: Command) -> None:
        if isinstance(command, Repair) and not self.verdict.is_recognised and not self._is_forcing_edits:
            raise EditError(f"{self.name} was not recognised, so it cannot be repaired: {self.verdict.cause}")
        self.require_editable()

    def to_rope(self) -> Rope:
        """The bytes that a save would write. Layers with no edit beneath them are not encoded again."""
        stack, data = self.snapshot.stack, self.snapshot.buffer.data
        if isinstance(self.file, OpenedStore):
            return self.file.store.edited_bytes(self.file.edits(self._entries()))
        if not self.is_modified and not self.has_open_steps:
            return self.stored
        if not stack.transforms:
            return data
        is_mended = self._is_mended()
        is_as_opened = not is_mended and not stack.as_opened and data.equals(stack.data)
        whole = packed_with_members(self.snapshot, self._opened if is_as_opened else None, mending=is_mended)
        return whole or (self._opened if is_as_opened else stack.pack(data, mending=is_mended))

    def _is_mended(self) -> bool:
        return any(transaction.rewrites_layers for transaction in self.history.done)

    def _entries(self) -> Rope:
        """Of a store: the entries that a save would leave in it."""
        if not self.is_modified:
            return self.stored
        return self.snapshot.stack.pack(self.snapshot.buffer.data, mending=self._is_mended(), depth=1)

    def detect(self, options: Options) -> Detection:
        """What these choices make of the document with its edits. A store keeps its layers."""
        if not isinstance(self.file, OpenedStore):
            return options.identify(self.to_rope(), self.name, self.folder)
        stack = replace(self.snapshot.stack, data=self.snapshot.buffer.data)
        context = Context(options.registry, options.chosen_type(), options.max_unpacked)
        return identify_type(stack, context, name=self.name, raw=options.raw)._replace(stack=self.snapshot.stack)

    def set(self, target: Target, text: str) -> str:
        path = target if isinstance(target, str) else target.path
        return self.edit_values([(path, text)], lambda editor: Editor.set(editor, target, text))

    def set_message(self, target: Target, text: str, syntax: Syntax) -> None:
        path = target if isinstance(target, str) else target.path
        self.edit_values([(path, text)], lambda editor: Editor.set_message(editor, target, text, syntax))

    def edit_values(self, values: Sequence[tuple[str, str]], edit: Callable[[Editor], T]) -> T:
        """Make an edit that sets these paths to these values. A text with no schema then takes new names too."""
        if not self.has_own_names:
            return edit(self)
        from protoloupe.document.own_names import edit_widely

        return edit_widely(self, values, edit, self._read_records_as)

    def _read_records_as(self, descriptor: Descriptor) -> None:
        self._see_through(self.snapshot.stack, replace(self.snapshot.decoding, message_type=descriptor))
        self._announce(Event("reread"))

    def set_override(self, number_path: NumberPath, override: FieldOverride) -> None:
        """Read or name every field at this number path as the user says. An empty override goes back to the guess."""
        overrides = {
            key: value
            for key, value in (self.options.overrides | {number_path: override}).items()
            if value != FieldOverride()
        }
        self.options = replace(self.options, overrides=overrides)
        self._see_through(self.snapshot.stack, replace(self.snapshot.decoding, overrides=overrides))
        self._announce(Event("reread"))

    def reread(self, options: Options) -> None:
        """Read the same bytes with another type, schema or layers. Unsaved edits stay.

        Where the new layers unpack to other bytes, the old history no longer applies, and the edits become one step.
        Raises EditError where they leave the edited bytes out, as another member of an archive does.
        """
        if isinstance(self.file, OpenedStore):
            self._reread_store(self.file, options)
            return
        edited, typed = self.to_rope(), self._typed_text()
        if self.file and self.file.identity and may_be_store(edited, options.layers):
            self._open_afresh(self.file, options)
            return
        detection = options.identify(edited, self.name, self.folder)
        options = options.lasting(detection)
        decoding, now = options.decoding(detection), detection.stack
        if not now.transforms and not self.snapshot.stack.transforms:
            saved, is_same = replace(now, data=self.baseline.snapshot.buffer.data), True
        else:
            saved = now
            if edited is not self.stored:
                saved, now, typed = self._saved_and_edited(options, detection, decoding, typed)
            is_same = now.data.equals(self.snapshot.buffer.data) and saved.data.equals(
                self.baseline.snapshot.buffer.data
            )
            if not is_same and edited is not self.stored and _hold_the_same(now, saved, typed is not None):
                if not edited.equals(self.stored):
                    raise EditError("the unsaved edits are in another part of the file: save or undo them first")
                edited = self.stored
        if edited is not self.stored:  # what the user typed over the bytes says nothing about the file
            decoding = max(
                decoding, options.decoding(detection._replace(stack=saved)), key=lambda each: each.verdict.recognition
            )
        keeps_layers = is_same and now.transforms == self.snapshot.stack.transforms
        decoding = self._with_edited_data_files(self._at_home(decoding, saved), keeps_layers)
        stack = saved.with_text(typed) if is_same and typed is not None else saved
        self.options, self.detection, self._opened = options, detection, self.stored
        if is_same:
            self._see_through(stack, decoding)
            self._announce(Event("reread"))
            return
        self._start_again(saved, decoding, now if edited is not self.stored else None, typed)

    def _start_again(self, saved: Stack, decoding: DecodeOptions, now: Stack | None, typed: Rope | None) -> None:
        """Begin a new history at the saved bytes, with any edits that led to `now` as its one step."""
        changes = self.unsaved_changes()
        self.snapshot, self.history = Snapshot(_buffer(saved), saved, decoding), History()
        self.baseline = Baseline(self.snapshot)
        self._announce(Event("reopened"))
        if now is not None:
            steps = [SpliceStep([Splice(0, saved.data.size, now.data)], ())]
            text = None if typed is None or now.text is None else TextStep(EMPTY, now.text)
            self.replay(Transaction("Earlier edits", changes, steps, text=text))

    def _saved_and_edited(
        self, options: Options, detection: Detection, decoding: DecodeOptions, typed: Rope | None
    ) -> tuple[Stack, Stack, Rope | None]:
        """The saved bytes and the edited ones in the layers that were detected in the latter, and any typed text."""
        now = detection.stack
        if now.text is not None and detection.own_type:
            saved = options.identify(self.stored, self.name, self.folder).stack  # which has other names
            return saved, saved.with_text(now.text), now.text
        saved = open_stack(self.stored, now.lasting_layers, decoding.context(decoding.message_type))
        return saved, now, now.text if self.has_own_names else typed

    def _with_edited_data_files(self, decoding: DecodeOptions, keeps_layers: bool) -> DecodeOptions:
        """Raises EditError where edits to a model's data files cannot be carried over."""
        if keeps_layers and decoding.message_type == self.message_type:
            return replace(decoding, data_files=self._carried_over(decoding.data_files))
        if any(transaction.data_steps for transaction in unsaved(self.history)):
            raise EditError("some unsaved edits are in the model's data files: save or undo them first")
        return decoding

    def _carried_over(self, fresh: DataFiles) -> DataFiles:
        """The saved data files, with the unsaved edits made on them again."""
        files = self.snapshot.decoding.data_files
        if fresh.home == files.home:
            return files
        for step in (step for transaction in unsaved(self.history) for step in transaction.data_steps):
            fresh = fresh.overwritten(step.name, step.forward)
        return fresh

    def _reread_store(self, file: OpenedStore, options: Options) -> None:
        stack = self.snapshot.stack
        if options.layers != self.options.layers and tuple(options.layers or ()) != stack.lasting_layers:
            self._open_afresh(file, options)
            return
        detection = self.detect(options)
        decoding = self._at_home(options.decoding(detection), stack)
        self.options, self.detection = options, detection
        self._see_through(stack, decoding)
        self._announce(Event("reread"))

    def _open_afresh(self, file: OpenedFile, options: Options) -> None:
        if self.is_modified:
            raise EditError("the unsaved edits are in another part of the file: save or undo them first")
        fresh = Document.open(file.path, options)
        self.options = fresh.options
        self._become(fresh)

    def _typed_text(self) -> Rope | None:
        """The text that the edits are saved into, where typing one is among the unsaved edits."""
        return self.snapshot.stack.text if any(each.text for each in unsaved(self.history)) else None

    def reload(self, *, keeps_edits: bool = True, may_drop: Sequence[Conflict] = ()) -> list[Conflict]:
        """Read the file again, and reapply the unsaved edits by path.

        If any does not fit and the user has not agreed to drop it, nothing is changed, and all conflicts are given.
        """
        if not self.file or not self.file.identity:
            raise FileError(f"{self.name} has no file to reload")
        if isinstance(self.file, OpenedStore):  # detection might now choose another column
            fresh = Document.open(self.file.path, replace(self.options, layers=self.snapshot.stack.lasting_layers))
        elif FileIdentity.at(self.file.path) and not self.file.path.is_file():
            raise FileError(f"{self.file.path} is no longer a regular file")
        else:
            fresh = Document.open(self.file.path, self.options)
        conflicts = reapply(fresh, unsaved(self.history)) if keeps_edits else []
        if {*map(str, conflicts)} - {*map(str, may_drop)}:
            return conflicts
        self._become(fresh)
        return []

    def _become(self, fresh: Document) -> None:
        self.file, self.detection, self.stored, self._opened = fresh.file, fresh.detection, fresh.stored, fresh.stored
        self.snapshot, self.baseline, self.history = fresh.snapshot, fresh.baseline, fresh.history
        self._announce(Event("reopened"))

    def take_in_other_parts(self) -> bool:
        """If only other members of its archive changed on the disk, carry on from that file, edits and all.

        So a save of one member leaves what was saved in another.
        """
        file, stack = self.file, self.snapshot.stack
        has_data_edits = any(transaction.data_steps for transaction in (*self.history.done, *self.history.undone))
        if not file or not is_in_archive(stack) or has_data_edits or file.outside_change() != CHANGED:
            return False
        if not file.is_readable() or not file.path.is_file():
            return False
        fresh, decoding, typed = open_place(file.path), self.snapshot.decoding, self._typed_text()
        try:
            before, now = (
                open_stack(data, stack.lasting_layers, decoding.context(decoding.message_type))
                for data in (self.stored, fresh.data)
            )
        except (FormatError, LimitError):
            return False
        if not _hold_the_same(before, now, counts_text=True):
            return False
        self.file, self.stored, self._opened = fresh, fresh.data, fresh.data
        self._see_through(now if typed is None else now.with_text(typed), self._at_home(decoding, now))
        self._announce(Event("reopened"))
        return True

    def carry_on_from(self, file: OpenedFile, snapshot: Snapshot) -> None:
        """Take a later version of the file, which is read in the same way. Edits and their history are dropped."""
        self.file, self.stored, self._opened = file, file.data, file.data
        self.detection = self.detection._replace(stack=snapshot.stack)
        self.snapshot, self.baseline, self.history = snapshot, Baseline(snapshot), History()
        self._announce(Event("reopened"))

    def start_from(self, unpacked: Rope) -> None:
        """Take these as the saved bytes inside the layers. They must mean what the layers hold."""
        self.snapshot = Snapshot(
            Buffer(unpacked, self.snapshot.buffer.layers), self.snapshot.stack, self.snapshot.decoding
        )
        self.baseline = Baseline(self.snapshot)

    def save(self, path: Path | None = None, *, overwrite: bool = False) -> None:
        """Write the document, and make that file its own. A failed save leaves the old file and the edits.

        Raises FileChangedError if another program changed the file, unless `overwrite` says that the user agreed.
        """
        file = self.file
        if path is None and not (file and file.identity):
            raise FileError(f"{self.name} has no file yet: save it under a name")
        target = path.absolute() if path else file.path if file else Path()
        if isinstance(file, OpenedStore):
            self._save_store(file, None if self.is_own_file(target) else target, overwrite)
            return
        if self.is_own_file(target):
            self.take_in_other_parts()
        self._check_file(target, overwrite)
        self._let_go_of_large_files()
        # Whatever can fail or be cancelled comes before the rename.
        with self.transaction(""):  # a data file may need another name
            data_save = self._plan_data_save(target, overwrite)
            outer, buffer = private_if_small(self.to_rope()), self.snapshot.buffer
            unpacked = Rope.from_chunks(buffer.data.chunks("Saving")) if self.snapshot.stack.transforms else None
            written = self._write(target, outer, data_save, overwrite, self.rename_listeners)
        with progress.watching(None):
            self.file = open_saved(target, outer, written) if written else None
            self.name, self.stored = target.name, self.file.data if self.file else outer
        stack = self.snapshot.stack
        if unpacked is None:
            unpacked = self._opened = self.stored
            stack = replace(stack, data=unpacked)
        decoding = self.snapshot.decoding
        if self.folder:
            decoding = replace(decoding, data_files=data_save.leaves(decoding.data_files, self.folder))
        self.snapshot = Snapshot(buffer.rebased(unpacked), stack, decoding)
        self.baseline = Baseline(self.snapshot)
        self.history.mark_saved()
        self._announce(Event("saved"))

    def _save_store(self, file: OpenedStore, copy: Path | None, overwrite: bool) -> None:
        buffer = self.snapshot.buffer
        entries = Rope.from_chunks(self._entries().chunks("Saving"))
        unpacked = Rope.from_chunks(buffer.data.chunks("Saving")) if len(buffer.layers) > 1 else entries
        was_stale = file.outside_change() is not None
        self.save_warnings = file.write(copy, entries, overwrite=overwrite)
        self.file = file.after_save(copy, entries, was_stale=was_stale)
        self.name, self.stored = self.file.path.name, entries
        self.snapshot = Snapshot(buffer.rebased(unpacked), self.snapshot.stack, self.snapshot.decoding)
        self.baseline = Baseline(self.snapshot)
        self.history.mark_saved()
        self._announce(Event("saved"))

    def write(self, path: Path, *, overwrite: bool = False) -> Rope:
        """Write the bytes to a file, and change nothing here. Returns them. To carry on from that file, use `save`."""
        if isinstance(self.file, OpenedStore):
            entries = self._entries()
            self.save_warnings = self.file.write(None if self.is_own_file(path) else path, entries, overwrite=overwrite)
            return entries
        self._check_file(path, overwrite)
        with self.trial():
            data_save = self._plan_data_save(path, overwrite)
            outer = self.to_rope()
            self._write(path, outer, data_save, overwrite, ())
        return outer

    def _plan_data_save(self, target: Path, overwrite: bool) -> DataSave:
        data_save = plan_data_save(self, self.file.path if self.file else None, target, overwrite=overwrite)
        self.save_warnings = data_save.warnings
        return data_save

    def _write(
        self, path: Path, outer: Rope, data_save: DataSave, overwrite: bool, listeners: Sequence[RenameListener]
    ) -> FileIdentity | None:
        source = self.file.source if self.file and self.is_own_file(path) else None

        @contextmanager
        def around_rename(written: FileIdentity) -> Iterator[None]:
            for listener in listeners:
                listener(path, written)
            with data_in_place(), source.being_replaced() if source else nullcontext():
                yield

        with data_save.staged() as data_in_place:
            return write_file(path, outer, lambda: self._check_file(path, overwrite, is_thorough=True), around_rename)

    def _at_home(self, decoding: DecodeOptions, stack: Stack) -> DecodeOptions:
        home = find_home(self.stored, stack, decoding.context(None), self.folder)
        return replace(decoding, data_files=DataFiles(home))

    def _check_file(self, target: Path, overwrite: bool, is_thorough: bool = False) -> None:
        file = self.file
        if file and file.source:
            file.source.check()
        if (
            file
            and not overwrite
            and self.is_own_file(target)
            and (change := file.outside_change(is_thorough=is_thorough))
        ):
            raise FileChangedError(f"{self.name} {change} since it was opened")

    def is_own_file(self, path: Path) -> bool:
        if not self.file:
            return False
        identity = FileIdentity.at(path)
        is_same_file = identity is not None and identity == FileIdentity.at(self.file.path)
        return is_same_file or os.path.realpath(path) == os.path.realpath(self.file.path)

    def _let_go_of_large_files(self) -> None:
        """Copy what undo and the layers need out of the file before the save replaces it."""
        source = self.file.source if self.file else None
        if source and self.snapshot.stack.transforms:
            source.make_private()

        is_intact = cache(LargeFile.is_intact)
        self.history.detach(lambda each: isinstance(each, LargeFile) and not each.is_private and is_intact(each))

    def _see_through(self, stack: Stack, decoding: DecodeOptions) -> None:
        self.snapshot = Snapshot(self.snapshot.buffer, stack, decoding)
        saved = self.baseline.snapshot
        self.baseline = Baseline(Snapshot(saved.buffer, stack, replace(decoding, data_files=saved.decoding.data_files)))


def _hold_the_same(one: Stack, other: Stack, counts_text: bool) -> bool:
    if counts_text and one.text is not None and other.text is not None:
        return one.text.equals(other.text)
    return one.data.equals(other.data)


def _buffer(stack: Stack) -> Buffer:
    return Buffer(stack.data, stack.transforms)
