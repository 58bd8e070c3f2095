import gzip
import io
import os
import time
import zipfile
from pathlib import Path

import pytest

from protoloupe import progress
from protoloupe.errors import FileChangedError, FileError
from protoloupe.storage import files
from protoloupe.storage.rope import Rope
from tests.safety.files import EDITS, encoded, family, opened, parsed, replace, rewrite, three, treated_as

THEIRS = encoded(family("ann", "bob", "di", id=1))
CHANGES = {
    "rewritten": lambda path: rewrite(path, THEIRS),
    "replaced": lambda path: replace(path, THEIRS),
    "cut short": lambda path: os.truncate(path, 2),
    "appended to": lambda path: rewrite(path, path.read_bytes() + encoded(three(flag=True))),
    "deleted": Path.unlink,
}


def contents(path):
    return path.read_bytes() if path.exists() else None


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_changed_file_is_not_overwritten_unasked_and_no_save_mixes_versions(path, size, change, when):
    document, theirs = opened(path), []
    document.set("id", "2")
    ours = encoded(family("ann", "bob", "cy", id=2))

    def change_once(activity="Saving", *rest):
        if activity == "Saving" and not theirs:
            CHANGES[change](path)
            theirs.append(contents(path))

    if when == "before":
        change_once()
    with progress.watching(change_once), pytest.raises(FileChangedError):
        document.save()
    assert [contents(path)] == theirs and document.is_modified
    if size == "large" and change not in ("replaced", "deleted"):
        for target in (path, path.with_name("copy")):
            with pytest.raises(FileChangedError, match="reload it"):
                document.save(target, overwrite=True)
    else:
        document.save(overwrite=True)
        assert path.read_bytes() == ours


def test_a_rewrite_that_keeps_size_and_time_is_noticed(path, size):
    document, status = opened(path), path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        time.sleep(0.001)
        path.write_bytes(THEIRS)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert document.file.outside_change() == files.CHANGED


def test_what_leaves_the_bytes_alone_is_no_change(path, size):
    document = opened(path)
    path.chmod(0o640)
    if size != "large":
        replace(path, path.read_bytes())
    assert document.file.outside_change() is None


def test_a_large_file_never_gives_bytes_of_a_later_version(path):
    with treated_as("large"):
        data = files.open_file(path).data
        rewrite(path, THEIRS)
        with pytest.raises(FileChangedError):
            data.read()


def test_a_payload_from_a_large_file_that_changed_is_not_saved(path):
    payload, document = path.with_name("payload"), opened(path)
    payload.write_bytes(b"old payload")
    with treated_as("large"):
        document.set_payload("blob", files.open_file(payload).data)
        rewrite(payload, b"new and longer payload")
        with pytest.raises(FileChangedError, match="payload was rewritten"):
            document.save()


def test_a_change_just_after_the_rename_is_an_outside_change(path, size, monkeypatch):
    document, rename = opened(path), os.replace
    document.set("id", "2")
    monkeypatch.setattr(os, "replace", lambda *names: (rename(*names), rewrite(path, THEIRS)))
    document.save()
    assert parsed(document) == family("ann", "bob", "cy", id=2)
    assert document.file.outside_change() == files.CHANGED


@pytest.mark.parametrize("rewrites", [1, 99])
def test_a_file_that_changes_while_it_is_read_is_read_again(path, monkeypatch, rewrites):
    class Raced(io.FileIO):
        def read(self):
            nonlocal rewrites
            first = super().read(25)
            if (rewrites := rewrites - 1) >= 0:
                with open(path, "wb") as file:
                    file.write(b"\x08\x07" * (20 + rewrites))
            return first + super().read()

    monkeypatch.setattr(Path, "open", lambda self, mode: Raced(self))
    if rewrites == 1:
        assert files.open_file(path).data.read() == b"\x08\x07" * 20
    else:
        with pytest.raises(FileChangedError, match="keeps changing"):
            files.open_file(path)


@pytest.mark.parametrize("can_replace", [True, False])
def test_layers_and_undo_outlive_the_large_file_that_they_came_from(tmp_path, monkeypatch, can_replace):
    monkeypatch.setattr(files, "CAN_REPLACE_OPEN_FILES", can_replace)
    first, second = tmp_path / "a.zip", tmp_path / "b.zip"
    with zipfile.ZipFile(first, "w") as archive:
        archive.writestr("m.pb", encoded(family("ann")))
        archive.writestr("notes", "kept")
    with treated_as("large"):
        document = opened(first, ["zip:m.pb"])
        document.delete("children")
        document.save(second if can_replace else first)
        if can_replace:
            rewrite(first, b"gone")
        document.undo()
        document.set("id", "3")
        document.save()
    with zipfile.ZipFile(document.file.path) as archive:
        assert (archive.read("m.pb"), archive.read("notes")) == (encoded(family("ann", id=3)), b"kept")


def test_a_large_file_is_closed_for_the_rename_where_it_must_be(path, monkeypatch):
    monkeypatch.setattr(files, "CAN_REPLACE_OPEN_FILES", False)
    with treated_as("large"):
        document, rename, seen = opened(path), os.replace, []
        source = document.file.source
        monkeypatch.setattr(os, "replace", lambda *names: (seen.append(source.file.closed), rename(*names)))
        document.delete("children[0]")
        document.save()
        document.undo()
        assert seen == [True] and parsed(document) == family("ann", "bob", "cy", id=1)


@pytest.mark.parametrize("edit", EDITS)
def test_each_kind_of_edit_is_reapplied_beside_the_outside_change(path, edit):
    with treated_as("large"):
        document = opened(path)
        EDITS[edit](document)
        expected, steps = parsed(document), len(document.history.done)
        expected.flag = True
        CHANGES["appended to"](path)
        assert document.reload() == []
        assert parsed(document) == expected and len(document.history.done) == steps
        document.save()


@pytest.mark.parametrize(
    ("edit", "theirs", "reason"),
    [
        (lambda d: d.set("id", "2"), family("ann", id=7), "it was 1, and is now 7"),
        (lambda d: d.set("children[2].level", "2"), family("ann"), "out of range"),
        (lambda d: d.set("children[1].level", "2"), family("new", "ann", "bob"), "another element"),
        (lambda d: d.delete("children[0]"), family("bob", "cy"), "is now"),
        (lambda d: d.overwrite("", 6, Rope(b"A")), family("amy", id=1), "has changed"),
        (lambda d: (d.set("id", "2"), d.save(), d.undo()), family("ann"), "only on the bytes"),
    ],
)
def test_an_edit_that_does_not_fit_is_listed_and_not_made(path, size, edit, theirs, reason):
    document = opened(path)
    edit(document)
    document.set("word", "fits")
    before = document.snapshot
    rewrite(path, encoded(theirs))
    (conflict,) = document.reload()
    assert reason in str(conflict) and document.snapshot is before
    assert document.reload(may_drop=[conflict]) == []
    assert parsed(document) == type(theirs).FromString(encoded(theirs) + encoded(three(word="fits")))


def test_an_edit_that_the_other_program_made_too_is_no_conflict(path):
    document = opened(path)
    document.set("id", "2")
    rewrite(path, encoded(three(id=2)))
    assert document.reload() == [] and not document.is_modified


def test_a_reload_that_fails_keeps_the_document(tmp_path):
    path = tmp_path / "a.gz"
    path.write_bytes(gzip.compress(encoded(three(id=1))))
    document = opened(path, ["gzip"])
    document.set("id", "2")
    path.unlink()
    with pytest.raises(FileError, match="No such file"):
        document.reload()
    assert parsed(document).id == 2 and document.is_modified


def tag(path):
    try:
        os.setxattr(path, "user.tag", os.urandom(8))
    except (AttributeError, OSError):
        pytest.skip("there are no extended attributes here")


def touch_status(path):
    os.utime(path, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))


def a_moment_later(path, change):
    time.sleep(0.02)  # longer than a tick of the file system's clock
    change(path)


@pytest.mark.parametrize("has_checksum", [True, False])
def test_new_attributes_are_no_rewrite_and_hide_no_later_one(path, has_checksum, monkeypatch):
    harmless = [tag, tag, lambda path: path.chmod(0o640), lambda path: os.link(path, path.with_name("link"))]
    if has_checksum:
        harmless.append(touch_status)
    else:
        monkeypatch.setattr(files, "_CHECKSUM_LIMIT", 0)
    with treated_as("large"):
        document, status = opened(path), path.stat()
        for change in harmless:
            a_moment_later(path, change)
            assert document.file.outside_change() is None
        assert document.to_rope().read() == path.read_bytes()
        a_moment_later(path, lambda path: path.write_bytes(THEIRS))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert document.file.outside_change() == files.CHANGED
