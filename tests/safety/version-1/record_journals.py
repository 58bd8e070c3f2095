"""Wrote `journals/`. It runs only with the first release, whose journals these are: keep them as they are.

    PYTHONPATH=. FIRST_RELEASE/bin/python tests/safety/version-1/record_journals.py

`expected.json` has what that release made of each: the bytes after the edits, and after reapplying them by path to a
file that another program had changed.
"""

import gzip
import io
import json
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from protoloupe.analysis.diff.copying import copy_across
from protoloupe.document.rescue import restoring
from protoloupe.document.rescue.journalling import Journal
from protoloupe.ui.panes.changes import reverter

from protoloupe.analysis.diff.differences import Side
from protoloupe.analysis.search.query import Query
from protoloupe.analysis.search.replacing import preview, replace_all
from protoloupe.analysis.table.editing import delete_rows, set_cell
from protoloupe.analysis.table.table import Table
from protoloupe.analysis.tensors.editing import set_element
from protoloupe.analysis.tensors.npy import from_npy
from protoloupe.document.document import Document, Options
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from tests.analysis.tensors.building import tensor_at
from tests.document import kitchen
from tests.safety.files import EDITS, encoded, family, only_unsaved, three
from tests.support import KITCHEN_PROTOS

OUT = Path(__file__).absolute().with_name("journals")
BASE = family("ann", "bob", "cy", id=1, ratio=0.5, mood=1, deltas=[1, -2, 3], samples=[0.5, 2], blob=b"\xff\0\1\2")
BASE.children.extend(
    [
        three(child=three(child=three(id=4, mood=2, blob=b"\xff\xfe"))),
        three(created={"seconds": 86400, "nanos": 5000}),
        three(counts={"a": 1, "b": 2}),
        three(tags=["é\n", "x" * 50], deltas=[1]),
        three(timeout={"seconds": -3}),
        three(payload={"type_url": "t/kitchen.Three", "value": b"\x08\x05"}),
        three(blob=b"\x89PNG" + bytes(20)),
        three(details={"fields": {"k": {"string_value": "v"}}}),
        three(),
    ]
)
SAVED = encoded(BASE)


def cell(d, path, text):
    table = Table(d.node("children"))
    set_cell(d, table, 0, next(column for column in table.row(0) if column.path == path), text)


def imported(d, path, values):
    np.save(file := io.BytesIO(), np.array(values))
    from_npy(d, tensor_at(d, path), Rope(file.getvalue()))


def copied(d, target, path):
    source = kitchen.document(encoded(family("di", id=5, tags=["t"])), "kitchen.Three")
    copy_across(d, target, source.root, Side.of(source.node(path)))


def reverted(d):
    d.set("id", "2"), d.set("word", "w")
    reverter(d, d.unsaved_changes(), 0)(d)


def under_gzip(d):
    d.set("word", "w"), d.delete("children[0]")
    d.reread(replace(d.options, layers=[], raw=True, type_name=None))
    d.reread(replace(d.options, layers=["gzip"], raw=False, type_name="kitchen.Three"))
    d.set("id", "2")


def raw(d):
    d.reread(replace(d.options, raw=True, type_name=None))
    d.set("9[1].15", "3"), d.set("4", "7"), d.delete("9[0]"), d.set_payload("30[+]:string", Rope(b"new"))


SESSIONS = EDITS | {
    "each kind of summary": lambda d: [d.set(f"children[{at}].flag", "true") for at in range(12)],
    "each kind of value": lambda d: [d.delete(at) for at in ("ratio", "mood", "deltas", "blob", "children[5].counts")],
    "inside a named element": lambda d: (d.set("children[0].id", "1"), d.set("children[0].level", "2")),
    "no schema": raw,
    "table rows": lambda d: delete_rows(d, Table(d.node("children")), [0, *range(2, 12)]),
    "table cells": lambda d: (cell(d, "display_name", "al"), cell(d, "level", "")),
    "replace all": lambda d: replace_all(d, list(preview(d.root, Query("1"), "8"))),
    "tensor cells": lambda d: [set_element(d, tensor_at(d, path), 1, "7") for path in ("blob", "deltas", "samples")],
    "npy": lambda d: (imported(d, "blob", [9, 8, 7, 6]), imported(d, "deltas", [100, 5, 6])),
    "copied value": lambda d: copied(d, Side.of(d.node("id")), "id"),
    "copied element": lambda d: copied(d, Side("children", None, 1), "children[0]"),
    "copied list": lambda d: copied(d, Side("tags"), "tags"),
    "repair": lambda d: d.repair(),
    "revert": reverted,
    "earlier edits": under_gzip,
    "undo and redo": lambda d: (d.set("id", "2"), d.add("tags"), d.undo(), d.undo(), d.redo(), d.set("word", "w")),
    "undo of a saved edit": lambda d: (d.set("id", "2"), d.save(), d.undo(), d.set("word", "w")),
}


def record(name, edit, registry):
    pack = {"earlier edits": lambda data: gzip.compress(data, mtime=0), "repair": lambda data: data + b"\x6a\x09ab"}
    pack, path = pack.get(name, bytes), Path("family.pb")
    path.write_bytes(pack(SAVED))
    layers = ["gzip"] if name == "earlier edits" else []
    journal = Journal(document := Document.open(path, Options(registry, "kitchen.Three", layers=layers)))
    edit(document)
    shutil.copy(journal.file.path, OUT / f"{name.replace(' ', '-')}.journal")
    journal.close(discard=False)
    path.write_bytes(pack(SAVED + encoded(three(stamp=7))))
    unsaved = only_unsaved()
    again, misfits = restoring.restore_by_path(unsaved.record, registry, path)
    unsaved.journal.remove()
    return {
        "edited": document.snapshot.buffer.data.read().hex(),
        "steps": len(unsaved.record.edits),
        "paths": [change.path for change in document.unsaved_changes()],
        "theirs": path.read_bytes().hex(),
        "reapplied": again.snapshot.buffer.data.read().hex(),
        "conflicts": [misfit.change.path for misfit in misfits],
    }


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["PROTOLOUPE_HOME"] = folder
    loaded = Registry.load([shutil.copytree(KITCHEN_PROTOS, Path(folder, "protos"))])
    expected = {name.replace(" ", "-"): record(name, edit, loaded) for name, edit in SESSIONS.items()}
    (OUT / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
