"""What is fuzzed. A target takes any bytes; it may refuse them with a ProtoloupeError, and nothing else may escape.

Where a target has several settings, the first byte chooses one.
"""

import gzip
import io
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from google.protobuf.message import DecodeError

from protoloupe.containers.registry import CONTAINERS
from protoloupe.containers.traits import ContainerKind
from protoloupe.document import convert
from protoloupe.document.document import Document, Options
from protoloupe.document.journal import entries, restore
from protoloupe.editing.rebase import reapply
from protoloupe.editing.validation import find_problems
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.extract import extract_from_bytes
from protoloupe.storage import journal
from protoloupe.storage.rope import Rope
from protoloupe.tree.nodes import ScalarNode
from protoloupe.tree.record_facts import fact_columns, facts_of, label_of
from protoloupe.tree.summary import summarise
from tests import kitchen
from tests.containers.sources import recordings
from tests.fuzz import seeds

_MAX_NODES = 60
_MAX_UNPACKED = 1 << 20


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]

    def __call__(self, data):
        with suppress(ProtoloupeError):
            self.check(data)


def _open(data, type_name, layers):
    options = Options(kitchen.registry(), type_name, type_name is None, layers, _MAX_UNPACKED)
    return Document(Rope(data), options)


def _exercise(document):
    """Look at it as the window would; then edit it, and see that the edit survives the layers."""
    nodes = list(islice(kitchen.every_node(document.root), _MAX_NODES))
    for node in nodes:
        summarise(node)
    is_damaged = any(problem.is_damage for problem in find_problems(document.snapshot))
    before = document.snapshot.buffer.data.read()
    number = next((node for node in nodes if isinstance(node, ScalarNode) and node.scalar.is_packable), None)
    if number and not document.detection.unread_notation:
        document.set(number, "1")
        written = document.to_rope().read()
        if not is_damaged:
            _assert_reads_back(document, written, number.path)
        document.undo()
        assert document.snapshot.buffer.data.read() == before
    return is_damaged


def _assert_reads_back(document, written, path):
    try:
        again = _open(written, document.options.type_name, document.snapshot.stack.lasting_layers)
    except ProtoloupeError as error:
        raise AssertionError(f"what was written cannot be opened: {error}") from error
    assert not any(problem.is_damage for problem in find_problems(again.snapshot))
    if document.has_own_names:  # the edit may have removed what made the name a double
        assert again.node(path).value == document.node(path).value, path
    else:
        assert summarise(again.node(path)) == summarise(document.node(path)), path


def check_wire(data):
    type_name = (None, *kitchen.TYPES)[data[0] % 4] if data else None
    document = _open(data[1:], type_name, ())
    is_damaged = _exercise(document)
    if type_name:
        with suppress(DecodeError):
            kitchen.oracle_type(type_name).FromString(data[1:])
            assert not is_damaged or b"type." in data, "Google's runtime reads this"  # it does not look inside an Any
    for form in ("text", "json"):
        with suppress(ProtoloupeError):
            convert.convert(document.root, form)
    with document.forcing_edits():
        document.repair()
    assert not any(problem.is_damage for problem in find_problems(document.snapshot))


def _layered(layer):
    """The layer by name, for each of two types; and whatever is detected."""
    layers = layer.split(",")
    settings = [("kitchen.Two", layers), ("kitchen.Three", layers), ("kitchen.Three", None)]

    def check(data):
        document = _open(data[1:], *settings[data[0] % len(settings) if data else 0])
        with document.forcing_edits():
            _exercise(document)

    def make_seeds():
        return [bytes([at]) + data for at, (name, _) in enumerate(settings) for data in seeds.wrapped(layer, name)]

    return Target(check, make_seeds)


def check_database(data):
    """However a database is damaged, its records and facts can be shown, and a copy edited, or an error says why."""
    document = Document(Rope(data), Options(raw=True, layers=["sqlite"], max_unpacked=_MAX_UNPACKED))
    for record in islice(document.root.elements, _MAX_NODES):
        str([label_of(record), facts_of(record)]).encode()
    for column in fact_columns(document.root).values():
        column.values_at(range(len(document.root.counted)))
    document.set("[0].1", "300")
    document.to_rope()


def _databases():
    message = b"\x08\x01\x12\x0da name of row"
    cells = {
        "(n, k TEXT, c BLOB)": gzip.compress(message, mtime=0),
        "(n, k, c, PRIMARY KEY (k, n)) WITHOUT ROWID": message,
    }
    for shape, cell in cells.items():
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(f"PRAGMA page_size = 512; CREATE TABLE t {shape}")
            database.executemany("INSERT INTO t VALUES (?, 'key', ?)", [(number, cell) for number in range(3)])
            yield database.serialize()


def _recorded(layer, make_seeds):
    """Every label and fact can be shown; and where a message can be edited, it alone reads back changed."""

    def check(data):
        document = recordings.opened(data, layers=[layer], max_unpacked=_MAX_UNPACKED)
        framing, before = document.snapshot.stack.framing, recordings.messages(document)
        for number in range(min(framing.count, _MAX_NODES)):
            str([framing.label(number), *(column.values_at([number]) for column in framing.columns.values())]).encode()
        for node in islice(kitchen.every_node(document.root), _MAX_NODES):
            summarise(node)
        if before and not framing.is_read_only:
            with document.forcing_edits():
                document.set(f"[{len(data) % len(before)}].1", "x" * (len(data) % 200 + 1))
            again = recordings.opened(document.to_rope().read(), layers=[layer])
            assert recordings.messages(again) == recordings.messages(document)

    return Target(check, make_seeds)


def check_own_names(data):
    document = _open(data, None, None)
    if document.has_own_names:
        _exercise(document)


def check_path(data):
    path, _, value = data[1:].decode("utf-8", "surrogateescape").partition("\n")
    type_name = (None, *kitchen.TYPES)[data[0] % 4] if data else None
    document = _open(seeds.messages(type_name or "kitchen.Three")[-1], type_name, ())
    with suppress(ProtoloupeError):
        summarise(document.node(path))
        document.delete(path)
        document.undo()
    document.set(path, value)


def check_extraction(data):
    names = seeds.GENERATED_NAMES
    extract_from_bytes(data[1:], names[data[0] % len(names) if data else 0])


def check_journal(data):
    """Chance never makes a right checksum, so an odd first byte means entries as lines, which are encoded first."""
    stored = seeds.journal_from_lines(data[1:]) if data and data[0] & 1 else data[1:]
    contents = journal.decode(io.BytesIO(stored))
    record = entries.read_record(contents.entries, contents.version)
    if record.original is None:
        return
    record = replace(record, path=None, schemas=[], import_roots=[], max_unpacked=_MAX_UNPACKED)  # no file is opened
    with suppress(ProtoloupeError):
        document = restore.restore(record, kitchen.registry())
        while document.undo():
            pass
        assert document.to_rope().equals(record.original)
    edits = record.transactions()
    list(map(str, reapply(_open(seeds.messages("kitchen.Three")[-1], "kitchen.Three", ()), edits)))


TARGETS = {
    "wire": Target(check_wire, seeds.typed_messages),
    "journal": Target(check_journal, seeds.journals),
    "own-names": Target(
        check_own_names,
        seeds.texts,
    ),
    "paths": Target(check_path, seeds.paths),
    "extraction": Target(check_extraction, seeds.generated_code),
    **{
        each.name: _layered({"slice": "slice:2", "lines": "lines,base64"}.get(each.name, each.name))
        for each in CONTAINERS
        if each.kind is not ContainerKind.SOURCE
    },
    "sqlite": Target(check_database, lambda: list(_databases())),
    "har": _recorded("har", lambda: list(map(recordings.har, recordings.har_samples().values()))),
    "pcap": _recorded("pcap", recordings.capture_samples),
    "mcap": _recorded("mcap", lambda: [recordings.mcap(), recordings.mcap("NONE", use_chunking=False)]),
}
