"""Each file operation of a save and of a journal write fails in turn."""

import errno
import gzip
import os
from itertools import count

import pytest

from protoloupe.document.journal import restore
from protoloupe.document.journal.writer import Journal
from protoloupe.errors import FileError
from protoloupe.storage import files, saving
from tests import kitchen
from tests.safety.faults import failing, full_disk
from tests.safety.files import encoded, family, only_unsaved, opened, parsed, treated_as

OLD, NEW = family("ann", blob=b"x" * 200), family("ann", blob=b"x" * 200, id=5)


@pytest.mark.parametrize("make_error", [full_disk, KeyboardInterrupt])
@pytest.mark.parametrize("layers", [(), ("gzip",)])
@pytest.mark.parametrize(("size", "system"), [("small", "native"), ("large", "native"), ("large", "like Windows")])
def test_a_save_leaves_the_old_file_or_the_new(tmp_path, monkeypatch, size, system, layers, make_error):
    if system == "like Windows":
        monkeypatch.setattr(saving, "_NAMELESS", 0)
        monkeypatch.setattr(files, "CAN_REPLACE_OPEN_FILES", False)
    monkeypatch.setattr(saving, "CHUNK_SIZE", 64)
    pack, unpack = (gzip.compress, gzip.decompress) if layers else (bytes, bytes)
    path, old, struck = tmp_path / "a.pb", pack(encoded(OLD)), set()
    for position in count():
        path.write_bytes(old)
        with treated_as(size):
            document = opened(path, layers)
            document.set("id", "5")
            with failing(position, make_error) as fault:
                try:
                    document.save()
                    outcome = None
                except (FileError, KeyboardInterrupt) as error:
                    outcome = error
            assert os.listdir(tmp_path) == ["a.pb"], fault.struck
            is_new = path.read_bytes() != old
            assert not is_new or unpack(path.read_bytes()) == encoded(NEW)
            if isinstance(outcome, FileError):
                assert "No space left" in str(outcome), fault.struck
                assert not is_new and document.is_modified
                assert parsed(document) == NEW
                document.save()
            if not isinstance(outcome, KeyboardInterrupt):
                assert unpack(path.read_bytes()) == encoded(NEW) and not document.is_modified
                document.undo()
                assert parsed(document) == OLD
        if not fault.struck:
            break
        struck.add(fault.struck)
    assert struck >= {"open", "write", "fsync", "replace"}


@pytest.mark.parametrize("edits_before", [0, 1])
def test_a_failed_journal_write_is_told_and_made_good(path, edits_before):
    struck = set()
    for position in count():
        document, told = opened(path), []
        journal = Journal(document, told.append)
        for _ in range(edits_before):
            document.set("id", "2")
        before = parsed(document)
        with failing(position) as fault:
            document.set("word", "w" * 100)
        assert parsed(document).word == "w" * 100
        is_in_mkdir = fault.struck == "stat" and told == [os.strerror(errno.EEXIST)]  # newer Pythons hide that cause
        assert is_in_mkdir or told in ([], [os.strerror(full_disk().errno)])
        if told and journal.file and journal.file.path.exists():
            record = restore.entries.read_record(journal.file.read().entries)
            assert parsed(restore.restore(record, kitchen.registry())) in (before, parsed(document))
        if told:
            struck.add(fault.struck)
            document.set("flag", "true")
            assert told[-1] is None
        journal.close(discard=False)
        unsaved = only_unsaved()
        assert parsed(restore.restore(unsaved.record, kitchen.registry())) == parsed(document)
        unsaved.journal.remove()
        if not fault.struck:
            break
    assert struck >= {"open", "write"}
