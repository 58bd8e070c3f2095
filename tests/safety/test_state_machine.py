"""Edits, undo, saves, crashes and outside changes in any order, in any layers, against a model of plain values."""

import base64
import gzip
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from google.protobuf import json_format, text_format
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from protoloupe.document.document import Options
from protoloupe.document.journal import restore
from protoloupe.document.journal.writer import Journal
from protoloupe.errors import FileChangedError, FileError
from tests import kitchen
from tests.safety.faults import failing
from tests.safety.files import encoded, opened, parsed, replace, rewrite, three, treated_as


def _binary(data):
    return type(three()).FromString(data)


FORMS = {
    (): (encoded, _binary),
    ("gzip",): (lambda m: gzip.compress(encoded(m)), lambda data: _binary(gzip.decompress(data))),
    ("base64",): (lambda m: base64.b64encode(encoded(m)), lambda data: _binary(base64.b64decode(data))),
    ("text",): (text_format.MessageToBytes, lambda data: text_format.Parse(data, three())),
    ("json",): (lambda m: json_format.MessageToJson(m).encode(), lambda data: json_format.Parse(data, three())),
}


class Editing(RuleBasedStateMachine):
    """We edit `tags`, and the other program `id`. A version of ours is a list that stands for itself, by identity."""

    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.cleanup.enter_context(mock.patch.dict(os.environ, PROTOLOUPE_HOME=str(folder)))
        self.path, self.journal = folder / "file", None

    def teardown(self):
        if self.journal:
            self.journal.close(discard=True)
        self.cleanup.close()

    @initialize(layers=st.sampled_from(list(FORMS)), size=st.sampled_from(["small", "medium", "large"]))
    def start(self, layers, size):
        self.size, self.layers = self.cleanup.enter_context(treated_as(size)), layers
        self.pack, self.unpack = FORMS[layers]
        self.saved, self.id, self.id_on_disk, self.serial, self.is_gone = ["a", "b"], 1, 1, 0, False
        self.path.write_bytes(self.pack(three(id=1, tags=self.saved)))
        self.adopt(opened(self.path, layers), [self.saved])

    def adopt(self, document, versions, file=None):
        self.document, self.versions, self.redoable = document, versions, []
        self.journal = Journal(document, pytest.fail, file=file)

    def is_readable(self):
        return not self.is_gone

    def unsaved_versions(self):
        """From the saved one on; None if a saved edit was taken back."""
        return next((self.versions[at:] for at, each in enumerate(self.versions) if each is self.saved), None)

    @precondition(is_readable)
    @rule(kind=st.sampled_from(["set", "append", "delete", "duplicate"]), at=st.integers(0, 5))
    def edit(self, kind, at):
        tags, self.serial = list(self.versions[-1]), self.serial + 1
        text, at = f"{self.serial}" * (1 + at * 30), at % max(len(tags), 1)
        if kind == "append" or not tags:
            self.document.set("tags[+]", text)
            tags.append(text)
        else:
            getattr(self.document, kind)(f"tags[{at}]", *[text][: kind == "set"])
            tags[at : at + 1] = {"set": [text], "delete": [], "duplicate": [tags[at]] * 2}[kind]
        self.versions.append(tags)
        self.redoable = []

    @precondition(lambda self: self.is_readable() and len(self.versions) > 1)
    @rule()
    def undo(self):
        assert self.document.undo()
        self.redoable.append(self.versions.pop())

    @precondition(lambda self: self.is_readable() and self.redoable)
    @rule()
    def redo(self):
        assert self.document.redo()
        self.versions.append(self.redoable.pop())

    @precondition(lambda self: self.is_readable() and self.layers not in [("text",), ("json",)])
    @rule()
    def read_again(self):
        self.document.reread(Options(kitchen.registry(), "kitchen.Three", layers=self.layers))

    @rule(overwrite=st.booleans())
    def save(self, overwrite):
        if self.is_gone or (self.id != self.id_on_disk and not overwrite):
            with pytest.raises(FileChangedError):
                self.document.save(overwrite=overwrite)
        else:
            self.document.save(overwrite=overwrite)
            self.saved, self.id_on_disk = self.versions[-1], self.id

    @precondition(lambda self: self.id == self.id_on_disk)
    @rule()
    def fail_to_save(self):
        def fill_the_disk(path, written):
            with failing(0):
                os.stat(path)

        listeners = [*self.document.rename_listeners, fill_the_disk]
        with mock.patch.object(self.document, "rename_listeners", listeners), pytest.raises(FileError):
            self.document.save()

    @rule(how=st.sampled_from([rewrite, replace]))
    def change_outside(self, how):
        is_ours = self.id == self.id_on_disk or self.is_rewritable
        self.is_rewritable = is_ours and how is rewrite
        self.id_on_disk = max(self.id, self.id_on_disk) + 1
        how(self.path, self.pack(three(id=self.id_on_disk, tags=self.saved)))
        source = self.document.file.source  # a save that failed may have made a private copy
        self.is_gone |= self.size == "large" and self.is_rewritable and bool(source and not source.is_private)

    @precondition(lambda self: self.id != self.id_on_disk)
    @rule(keeps_edits=st.booleans())
    def reload(self, keeps_edits):
        is_by_path = all(change.precondition for change in self.document.unsaved_changes())
        versions = self.unsaved_versions() if keeps_edits and is_by_path else [self.saved]
        assert self.document.reload(keeps_edits=keeps_edits and is_by_path) == []
        self.versions, self.redoable, self.id, self.is_gone = versions, [], self.id_on_disk, False

    @rule()
    def crash_and_recover(self):
        is_by_path = all(change.precondition for change in self.document.unsaved_changes())
        taken_back, made = self.document.history.since_save()
        self.journal.close(discard=False)
        found = restore.find_unsaved()
        assert not found.notices and len(found.documents) == (self.versions[-1] is not self.saved)
        self.is_gone = False
        if not found.documents:
            self.id = self.id_on_disk
            return self.adopt(opened(self.path, self.layers), [self.saved])
        record, file = found.documents[0].record, found.documents[0].journal
        if self.id != self.id_on_disk and self.size != "small":
            with pytest.raises(FileChangedError):
                restore.restore(record, kitchen.registry())
            document, conflicts = restore.restore_by_path(record, kitchen.registry(), self.path)
            assert bool(conflicts) != is_by_path
            self.id = self.id_on_disk
            if conflicts:
                return self.adopt(opened(self.path, self.layers), [self.saved], file)
        else:
            document = restore.restore(record, kitchen.registry())
            assert len(document.history.done) == len(taken_back) + len(made)
        return self.adopt(document, self.versions_of(document), file)

    def versions_of(self, document):
        """The model says what the first and the last must be; those between are read by walking the history."""
        between = []
        while document.undo():
            between.insert(0, list(parsed(document).tags))
        while document.redo():
            pass
        assert (between or [self.versions[-1]])[0] == self.saved
        return [self.saved, *between[1:], self.versions[-1]] if between else [self.saved]

    @invariant()
    def the_file_and_the_document_agree_with_the_model(self):
        assert self.unpack(self.path.read_bytes()) == three(id=self.id_on_disk, tags=self.saved)
        assert self.document.is_modified == (self.versions[-1] is not self.saved)
        assert bool(self.document.file.outside_change()) == (self.id != self.id_on_disk)
        assert self.document.file.is_readable() != self.is_gone
        if not self.is_gone:
            assert parsed(self.document) == three(id=self.id, tags=self.versions[-1])


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=max(60, settings().max_examples // 2), stateful_step_count=25)
