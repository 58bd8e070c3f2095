"""Documents that a crash left unsaved, and getting them back.

Splices are replayed only on the very bytes that they were made on. On any others, edits are reapplied by path.
A journal is removed only when the user says so, or its document is saved. One that is damaged is set aside,
and one from a newer release is left alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from protoloupe import progress
from protoloupe.containers.registry import notation_of
from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import choices_from_json
from protoloupe.document.journal import entries
from protoloupe.document.stores import may_be_store, open_place
from protoloupe.editing.editor import Editor
from protoloupe.editing.history import DataStep, Transaction
from protoloupe.editing.precondition import contents_checksum
from protoloupe.editing.rebase import Conflict, describe, reapply
from protoloupe.errors import FileChangedError, FileError, FormatError, ProtoloupeError, SchemaError
from protoloupe.schema.registry import Registry
from protoloupe.storage.data_files import DataFiles
from protoloupe.storage.files import CHANGED, DELETED, NO_VERSION, FileIdentity, OpenedFile
from protoloupe.storage.journal import DAMAGED, JournalFile, NewerJournalError
from protoloupe.storage.splices import Splice, invert_splices


@dataclass(eq=False)
class Unsaved:
    """A document that can be recovered. Its journal is locked until discarded, released or given to a `Journal`."""

    record: entries.Record
    journal: JournalFile


class FoundJournals(NamedTuple):
    """What a search for journals gave."""

    documents: list[Unsaved]
    notices: list[str]


def find_unsaved() -> FoundJournals:
    found = FoundJournals([], [])
    for journal in JournalFile.claim_abandoned():
        try:
            try:
                _take_up(journal, found)
            except NewerJournalError:
                journal.release()
                found.notices.append(
                    f"{journal.path} holds unsaved work from a newer release of Protoloupe. It was left as it is: "
                    "start that release to recover it."
                )
            except FormatError as error:
                found.notices.append(f"A recovery journal {error}, so it was set aside as {journal.set_aside()}.")
        except (OSError, FileError) as error:
            found.notices.append(f"The recovery journal {journal.path} cannot be used: {error}")
            journal.release()
    return found


def _take_up(journal: JournalFile, found: FoundJournals) -> None:
    contents = journal.read()
    record = entries.read_record(contents.entries, contents.version)
    if contents.is_damaged:
        sound_part = JournalFile.create()
        sound_part.rewrite(contents.entries, contents.version)
        where = journal.set_aside()
        found.notices.append(f"The later edits of {record.name} are damaged. Its journal was set aside as {where}.")
        found.documents.append(Unsaved(record, sound_part))
    elif record.saving and FileIdentity.at(record.saving[0]) == record.saving[1]:
        journal.remove()
    else:
        found.documents.append(Unsaved(record, journal))


def restore(record: entries.Record, registry: Registry) -> Document:
    """The document as it was, with its undo steps. Raises FileChangedError if the bytes that it needs are gone."""
    path, options = record.path, _options(record, registry)
    if record.original is not None:
        file = OpenedFile(path, record.original, NO_VERSION) if path else None
        document = Document(record.original, options, record.name, file)
    else:
        if not path or not (path.is_file() or path.is_dir()):
            raise FileChangedError(f"{path} {DELETED} after the edits were made")
        file = open_place(path)
        is_store = may_be_store(file.data, options.layers)  # then only reading it shows whether it changed
        if not is_store:
            _require_unchanged(file, record)
        document = Document(file.data, options, record.name, file)
        if is_store:
            _require_unchanged(document.file or file, record)
    if record.unpacked is not None and document.has_own_names:  # since the save, its names may have other numbers
        if reapply(document, record.transactions()):
            raise FileChangedError(f"{record.name} no longer reads as it did when the edits were made")
        return document
    if record.unpacked is not None:
        document.start_from(record.unpacked)
    if entries.unpacked_fingerprint(document) != record.unpacked_fingerprint:
        raise FileChangedError(f"{record.name} no longer reads as it did when the edits were made")
    for done, transaction in enumerate(record.transactions(document.snapshot.buffer.data)):
        progress.report("Recovering", done, len(record.edits))
        _replay(document, transaction)
    return document


def _require_unchanged(file: OpenedFile, record: entries.Record) -> None:
    if entries.fingerprint(file) != record.file:
        raise FileChangedError(f"{file.path} {CHANGED} after the edits were made")


def restore_by_path(record: entries.Record, registry: Registry, path: Path) -> tuple[Document, list[Conflict]]:
    """The file as it is now, with those edits that fit."""
    document = Document.open(path, _options(record, registry))
    return document, reapply(document, record.transactions())


def list_edits(record: entries.Record) -> list[str]:
    return [describe(change) for transaction in record.transactions() for change in transaction.changes]


def _replay(document: Document, stored: Transaction) -> None:
    """A journal holds no wording. A rehearsal by path gives it back, and the splices give the bytes."""
    size = document.snapshot.buffer.data.size
    for step in stored.steps:
        if not _are_in_order(step.forward, size):
            raise FormatError(f"the recovery journal {DAMAGED}")
        size += sum(splice.growth for splice in step.forward)
    _check_data_files(document.snapshot.decoding.data_files, stored.data_steps)
    rehearsal = Editor(document.snapshot)
    with suppress(ProtoloupeError):
        reapply(rehearsal, [stored])
    worded = rehearsal.history.done[0] if rehearsal.history.done else stored
    changes = worded.changes if len(worded.changes) == len(stored.changes) else stored.changes
    document.replay(replace(stored, label=worded.label or "Earlier edits", changes=changes))


def _check_data_files(files: DataFiles, steps: Sequence[DataStep]) -> None:
    """Each step must find the bytes that it replaced; or its own, where the crash came between the files of a save."""
    for name, forward, _, checksum in steps:
        try:
            data = files.open(name)
        except FileError as error:
            raise FileChangedError(f"the data file {name} {error}") from error
        found = contents_checksum(invert_splices(data, forward))
        if not _are_in_order(forward, data.size) or found not in (checksum, contents_checksum(forward)):
            raise FileChangedError(f"the data file {name} {CHANGED} after the edits were made")
        files = files.overwritten(name, forward)


def _are_in_order(splices: Sequence[Splice], size: int) -> bool:
    bounds = [0, *(bound for splice in splices for bound in (splice.start, splice.end)), size]
    return bounds == sorted(bounds)


def _options(record: entries.Record, registry: Registry) -> Options:
    """Binary data comes back even if its schema is gone, and is then shown without one."""
    loaded = [schema.source for schema in registry.user_schemas if schema.source]
    if missing := [source for source in record.schemas if source not in loaded and source.exists()]:
        roots = [root for root in (*record.import_roots, *registry.import_roots) if root.is_dir()]
        with suppress(SchemaError):
            registry = Registry.load([*missing, *loaded], roots)
    try:
        options = choices_from_json(record.choices, Options(registry, max_unpacked=record.max_unpacked))
    except entries.MALFORMED:
        raise FormatError(f"the recovery journal {DAMAGED}") from None
    if options.type_name or options.raw:
        return options
    if notation_of(options.layers or ()):
        raise SchemaError(f"to recover {record.name}, first load a schema with the type {record.choices.get('type')}")
    return replace(options, raw=True)
