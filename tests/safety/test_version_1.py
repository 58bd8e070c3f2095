"""Journals that the first release wrote, one for each kind of edit, give what they gave then."""

import json
import shutil
from pathlib import Path

import pytest

from protoloupe.document.journal import restore
from protoloupe.document.journal.writer import Journal
from protoloupe.storage.journal import journal_folder
from protoloupe.tree import summary
from tests import kitchen
from tests.safety.files import only_unsaved

JOURNALS = Path(__file__).with_name("version-1") / "journals"
EXPECTED = json.loads((JOURNALS / "expected.json").read_text())


def left_behind(name):
    journal_folder().mkdir(parents=True)
    shutil.copy(JOURNALS / f"{name}.journal", journal_folder())
    return only_unsaved()


def in_hex(document):
    return document.snapshot.buffer.data.read().hex()


@pytest.fixture(autouse=True)
def reworded_summaries(monkeypatch):
    monkeypatch.setattr(summary.summarise, "__code__", (lambda node: "reworded").__code__)


@pytest.mark.parametrize("name", EXPECTED)
def test_by_splices_and_again_from_the_journal_that_takes_its_place(name):
    unsaved, expected = left_behind(name), EXPECTED[name]
    for _ in range(2):
        document = restore.restore(unsaved.record, kitchen.registry())
        assert in_hex(document) == expected["edited"] and len(document.history.done) == expected["steps"]
        assert len(document.unsaved_changes()) == len(restore.list_edits(unsaved.record)) == len(expected["paths"])
        Journal(document, file=unsaved.journal).close(discard=False)
        unsaved = only_unsaved()


@pytest.mark.parametrize("name", EXPECTED)
def test_by_path(name, tmp_path):
    (path := tmp_path / "theirs").write_bytes(bytes.fromhex(EXPECTED[name]["theirs"]))
    document, conflicts = restore.restore_by_path(left_behind(name).record, kitchen.registry(), path)
    assert [conflict.change.path for conflict in conflicts] == EXPECTED[name]["conflicts"]
    assert in_hex(document) == EXPECTED[name]["reapplied"]
