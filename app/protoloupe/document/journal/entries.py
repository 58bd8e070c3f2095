"""What a recovery journal says, entry by entry. Each has a `kind`:

- `start`: the document's name, its file, and how to know the saved bytes again. Its blob may hold them.
- `choices`: the type, layers, readings and schema sources. The last one counts.
- `edit`: one transaction, as splices and as changes by path. `undo` takes the last one back.
  A change is its command's stored name, its path, the command's fields, its precondition, and `joins_previous`.
  Where a text document's text was typed, `text` is all of the new one.
  `data` has each step on a data file: the file's name, the splices, and a checksum of the bytes that they replace.
- `saving`: the file that is about to be renamed into place.

Bytes are a list of `[where, start, end]`: ranges of the entry's `blob`, or of the `saved` bytes, which are not copied.
`copy` is `saved` too, for a duplicate of those bytes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Final, TypeVar, get_type_hints

from protoloupe.document.document import Document
from protoloupe.document.file_preferences import choices_to_json
from protoloupe.document.stores import OpenedStore
from protoloupe.editing import journal_v1
from protoloupe.editing.commands import COMMANDS, Command, SplicesOnly
from protoloupe.editing.history import Change, DataStep, SpliceStep, TextStep, Transaction
from protoloupe.editing.precondition import ElementChecksums, Precondition, contents_checksum
from protoloupe.errors import FormatError
from protoloupe.storage.files import FileIdentity, OpenedFile
from protoloupe.storage.journal import DAMAGED, VERSION, Entry
from protoloupe.storage.rope import EMPTY, Rope
from protoloupe.storage.sources import underlying
from protoloupe.storage.splices import Splice

T = TypeVar("T")

UNDO: Final = Entry({"kind": "undo"})
MALFORMED: Final = (KeyError, TypeError, ValueError, IndexError, AttributeError, OverflowError)
_UNPACKED_SAMPLE_SIZE: Final = 4 << 20
_HELD_ARGUMENT_SIZE: Final = 64 << 10  # held even if it is part of the saved bytes, so that it outlives them


def fingerprint(file: OpenedFile) -> list[int]:
    """Equal only for the same version of a file. A large one is not read."""
    if isinstance(file, OpenedStore):
        return [*_checksum(file.data), *_checksum(Rope.from_chunks(file.store.addresses()))]
    if not file.source:
        return _checksum(file.data)
    status = file.source.status
    return [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def unpacked_fingerprint(document: Document) -> list[int] | None:
    """The same file can unpack to other bytes, as text does under another schema."""
    stack, data = document.snapshot.stack, document.baseline.snapshot.buffer.data
    return [data.size, *_checksum(data.slice(0, _UNPACKED_SAMPLE_SIZE))] if stack.transforms else None


def _checksum(data: Rope) -> list[int]:
    import google_crc32c  # on first use: only an edit needs it

    checksum = 0
    for chunk in data.chunks("Keeping a copy for recovery"):
        checksum = google_crc32c.extend(checksum, chunk)
    return [data.size, checksum]


def start_entry(document: Document, holds_original: bool) -> Entry:
    file = document.file if document.file and document.file.identity else None
    stack, saved = document.snapshot.stack, document.baseline.snapshot.buffer.data
    original = document.stored if holds_original else EMPTY
    # After a save, text need not read back as the very bytes that it was written from.
    unpacked = saved if stack.text is not None and saved is not stack.data else None
    fields = {
        "kind": "start",
        "name": document.name,
        "path": str(file.path) if file else None,
        "file": fingerprint(file) if file and not holds_original else None,
        "original_size": original.size if holds_original else None,
        "unpacked": unpacked_fingerprint(document),
        "holds_unpacked": unpacked is not None,
    }
    return Entry(fields, original + (unpacked or EMPTY))


def choices_entry(document: Document) -> Entry:
    """What was detected is stated too, since a later release may detect something else."""
    name = document.message_type.full_name if document.message_type else None
    options = replace(document.options, type_name=name, raw=not name, layers=document.snapshot.stack.lasting_layers)
    registry = options.registry
    fields = {
        "kind": "choices",
        "choices": choices_to_json(options),
        "max_unpacked": options.max_unpacked,
        "schemas": list(dict.fromkeys(str(schema.source) for schema in registry.user_schemas if schema.source)),
        "import_roots": [str(root) for root in registry.import_roots],
    }
    return Entry(fields)


def saving_entry(path: Path, written: FileIdentity) -> Entry:
    return Entry({"kind": "saving", "path": str(path), "identity": list(written)})


def edit_entry(transaction: Transaction, saved: Rope) -> Entry:
    homes, offset = {}, 0
    for piece in saved.pieces():
        homes[piece.source] = piece, offset
        offset += piece.end - piece.start
    blob = EMPTY
    in_blob: dict[object, int] = {}  # a payload is both a splice and an argument

    def ranges(data: Rope, is_held: bool = False) -> list[list[Any]]:
        nonlocal blob
        found: list[list[Any]] = []
        for piece in data.pieces():
            home, at = homes.get(underlying(piece.source), (None, 0))
            if home and not is_held and home.start <= piece.start and piece.end <= home.end:
                where, start = "saved" if piece.source is home.source else "copy", at + piece.start - home.start
            else:
                if piece not in in_blob:
                    in_blob[piece], blob = blob.size, blob + Rope(piece)
                where, start = "blob", in_blob[piece]
            found.append([where, start, start + piece.end - piece.start])
        return found

    def stored(value: Any) -> Any:
        if isinstance(value, Rope):
            return ranges(value, value.size <= _HELD_ARGUMENT_SIZE)
        return (
            value if isinstance(value, str | int | None) else [[start, end, ranges(new)] for start, end, new in value]
        )

    changes = [
        [
            change.command.name,
            change.path,
            [stored(value) for value in vars(change.command).values()],
            change.precondition if isinstance(change.precondition, Precondition) else None,
            change.joins_previous,
        ]
        for change in transaction.changes
    ]
    steps = [stored(step.forward) for step in transaction.steps]
    fields = {"kind": "edit", "steps": steps, "changes": changes, "mends": transaction.rewrites_layers}
    if transaction.text:
        fields["text"] = ranges(transaction.text.after, is_held=True)
    if data_steps := transaction.data_steps:
        fields["data"] = [[step.name, stored(step.forward), contents_checksum(step.backward)] for step in data_steps]
    return Entry(fields, blob)


def _read_edit(entry: Entry, version: int, saved: Rope | None) -> Transaction:
    def joined(ranges: Any) -> Rope:
        data = EMPTY
        for where, start, end in ranges:
            home = {"blob": entry.blob, "saved": saved, "copy": saved}[where]
            if home is None:
                raise _NeedsSavedBytes
            if not 0 <= _checked(int, start) <= _checked(int, end) <= home.size:
                raise ValueError(ranges)
            data += home.slice(start, end).copied() if where == "copy" else home.slice(start, end)
        return data

    def splices(stored: Any) -> list[Splice]:
        return [Splice(_checked(int, start), _checked(int, end), joined(content)) for start, end, content in stored]

    readers: dict[object, Callable[[Any], object]] = {Rope: joined, Sequence[Splice]: splices}

    def command(name: Any, stored: Any) -> Command:
        if name not in COMMANDS:
            return SplicesOnly()
        kinds = [kind for key, kind in get_type_hints(COMMANDS[name]).items() if key not in Command.__annotations__]
        try:
            pairs = zip(kinds, stored, strict=False)
            return COMMANDS[name](
                *(readers[kind](each) if kind in readers else _checked(kind, each) for kind, each in pairs)
            )
        except _NeedsSavedBytes:
            return SplicesOnly()

    def change(name: Any, path: Any, arguments: Any, expected: Any, joins_previous: Any) -> Change:
        if expected is not None and version > 1:
            was_present, subject, replaced, elements = expected
            checksums = tuple(ElementChecksums(*(_checked(int, number) for number in each)) for each in elements)
            expected = Precondition(was_present, subject, replaced, checksums)
        return Change(command(name, arguments), _checked(str, path), expected, bool(joins_previous))

    fields = entry.fields
    try:
        steps = [SpliceStep(splices(step), ()) for step in (fields["steps"] if saved is not None else ())]
        changes = fields["changes"] if version > 1 else journal_v1.upgraded_changes(fields)
        text = TextStep(EMPTY, joined(fields["text"])) if "text" in fields else None
        data_steps = [
            DataStep(_checked(str, name), splices(forward), (), _checked(int, checksum))
            for name, forward, checksum in (fields.get("data", ()) if saved is not None else ())
        ]
        return Transaction("", [change(*each) for each in changes], steps, bool(fields["mends"]), text, data_steps)
    except MALFORMED:
        raise FormatError(f"the recovery journal {DAMAGED}") from None


class _NeedsSavedBytes(Exception):
    pass


@dataclass
class Record:
    """What a journal's entries add up to: the document, its options and its edits."""

    name: str
    path: Path | None
    file: object  # its fingerprint
    original: Rope | None  # the saved outer bytes, where the journal holds them
    unpacked_fingerprint: object
    unpacked: Rope | None
    version: int
    choices: dict[str, Any] = field(default_factory=dict)
    max_unpacked: int = 0
    schemas: list[Path] = field(default_factory=list)
    import_roots: list[Path] = field(default_factory=list)
    edits: list[Entry] = field(default_factory=list)
    saving: tuple[Path, FileIdentity] | None = None  # where nothing came after it

    def transactions(self, saved: Rope | None = None) -> list[Transaction]:
        """With forward splices only. Without the saved bytes there are none, and no command that needs those bytes."""
        return [_read_edit(entry, self.version, saved) for entry in self.edits]


def read_record(entries: Sequence[Entry], version: int = VERSION) -> Record:
    try:
        start, blob = entries[0]
        path = None if start["path"] is None else Path(start["path"])
        size = start["original_size"]
        original = None if size is None else blob.slice(0, _checked(int, size))
        unpacked = blob.slice(original.size if original else 0) if start["holds_unpacked"] else None
        if start["kind"] != "start" or (path is None and original is None):
            raise ValueError(start)
        record = Record(
            _checked(str, start["name"]), path, start["file"], original, start["unpacked"], unpacked, version
        )
        for entry in entries[1:]:
            _take_in(record, entry)
    except MALFORMED:
        raise FormatError(DAMAGED) from None
    return record


def _take_in(record: Record, entry: Entry) -> None:
    fields, kind = entry.fields, entry.fields["kind"]
    record.saving = None
    if kind == "edit":
        record.edits.append(entry)
    elif kind == "undo":
        record.edits.pop()
    elif kind == "choices":
        record.choices, record.max_unpacked = _checked(dict, fields["choices"]), _checked(int, fields["max_unpacked"])
        record.schemas, record.import_roots = (list(map(Path, fields[key])) for key in ("schemas", "import_roots"))
    elif kind == "saving":
        record.saving = Path(fields["path"]), FileIdentity(*fields["identity"])
    else:
        raise ValueError(kind)


def _checked(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value
