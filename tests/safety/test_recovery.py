import os
import shutil
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from protoloupe import progress
from protoloupe.document.document import Document, Options
from protoloupe.document.journal import restore, writer
from protoloupe.document.journal.writer import Journal
from protoloupe.errors import FileChangedError, SchemaError
from protoloupe.schema.registry import Registry
from protoloupe.storage.journal import journal_folder
from protoloupe.storage.rope import Rope
from protoloupe.tree.overrides import FieldOverride
from tests import kitchen
from tests.safety.files import encoded, family, only_unsaved, opened, parsed, rewrite, three, treated_as
from tests.support import PROJECT


def crashed(document, edit):
    """The journal's path, as a crash leaves it."""
    journal = Journal(document)
    edit(document)
    path = journal.file.path
    journal.close(discard=False)
    return path


def recovered(registry=None):
    unsaved = only_unsaved()
    unsaved.journal.release()
    return restore.restore(unsaved.record, registry or kitchen.registry())


def three_edits(document):
    for value in "234":
        document.set("id", value)


def test_edits_outlive_a_killed_process_and_are_not_taken_from_a_live_one(path):
    script = (
        "import sys, pathlib; from protoloupe.document import document as d\n"
        "from protoloupe.document.journal import writer as j\n"
        "opened = d.Document.open(pathlib.Path(sys.argv[1]), d.Options(raw=True, layers=()))\n"
        "j.Journal(opened); opened.set('1', '9'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], cwd=PROJECT, **pipes) as child:
        child.stdout.readline()
        while_alive = restore.find_unsaved()
        child.kill()
        child.wait()
    assert while_alive == ([], [])
    assert parsed(recovered()) == family("ann", "bob", "cy", id=9)


def test_undo_steps_and_changes_come_back(path, size):
    original = opened(path)
    crashed(original, lambda d: (three_edits(d), d.undo(), d.duplicate("children[0]")))
    document = recovered()
    assert parsed(document) == parsed(original) and document.unsaved_changes() == original.unsaved_changes()
    while document.undo():
        pass
    assert not document.is_modified and document.to_rope().read() == path.read_bytes()


def test_a_slice_that_grew_and_was_saved_comes_back_whole(tmp_path):
    (path := tmp_path / "game").write_bytes(b"\xff\x08\x01\xff")
    document = Document.open(path, Options(raw=True, layers=["slice:1:3"]))
    document.set("1", "300")
    document.save()
    crashed(document, lambda d: d.set("1", "301"))
    assert recovered().root.payload.read() == b"\x08\xad\x02"


def test_a_pasted_document_comes_back_unedited_and_a_new_one_once_edited():
    crashed(Document(Rope(b"CAE="), Options(raw=True, layers=["base64"]), "Pasted"), lambda d: None)
    unsaved = only_unsaved()
    document = restore.restore(unsaved.record, Registry())
    assert (document.name, document.layers, document.to_rope().read()) == ("Pasted", ("base64",), b"CAE=")
    unsaved.journal.remove()
    new = Document.new("kitchen.Three", kitchen.registry())
    assert Journal(Document.new(None, Registry())).file is None
    crashed(new, lambda d: d.set("word", "hello"))
    assert parsed(recovered()) == three(word="hello")


def test_the_choices_and_the_schema_come_back(tmp_path, path):
    for folder in ("main", "root"):
        (tmp_path / folder).mkdir()
    (tmp_path / "root" / "b.proto").write_text('syntax = "proto3"; message B { string s = 2; }')
    (tmp_path / "main" / "a.proto").write_text('syntax = "proto3"; import "b.proto"; message A { repeated B b = 9; }')
    registry = Registry.load([tmp_path / "main" / "a.proto"], [tmp_path / "root"])

    def edit(document):
        document.set("1", "2")
        document.reread(replace(document.options, registry=registry, type_name="A", raw=False))
        document.set_override((1,), FieldOverride("sint64"))

    crashed(Document.open(path, Options(raw=True)), edit)
    document = recovered(Registry())
    assert (document.node("b[1].s").value, document.node("1").value) == ("bob", 1)
    shutil.rmtree(tmp_path / "main")
    document = recovered(Registry())
    assert document.message_type is None and parsed(document).id == 2


def test_text_waits_for_its_schema(tmp_path):
    schema, path = tmp_path / "a.proto", tmp_path / "a.txtpb"
    schema.write_text('syntax = "proto3"; message A { int32 n = 1; }')
    path.write_text("n: 1  # kept\n")
    registry = Registry.load([schema])
    crashed(Document.open(path, Options(registry, "A")), lambda d: d.set("n", "2"))
    schema.unlink()
    with pytest.raises(SchemaError, match="first load a schema with the type A"):
        recovered(Registry())
    assert recovered(registry).to_rope().read() == b"n: 2  # kept\n"


def test_edits_after_a_save_of_text_that_reads_back_in_another_order(tmp_path):
    path = tmp_path / "a.txtpb"
    path.write_text("flag: true\nid: 1\n")

    def edit(document):
        document.set_payload("child", Rope(b"\x78\x01\x08\x81\x00"))
        document.save()
        document.set("child.id", "7")

    crashed(document := opened(path, ["text"]), edit)
    assert parsed(recovered()) == parsed(document)


def test_a_journal_is_private_and_goes_with_a_save_a_discard_or_the_last_undo(path):
    document = opened(path)
    journal = Journal(document)
    for finish in (document.undo, document.save, lambda: journal.close(discard=True)):
        document.set("tags[+]", "x")
        if os.name == "posix":
            modes = {stat.S_IMODE(each.stat().st_mode) for each in journal_folder().iterdir()}
            assert modes == {0o600} and stat.S_IMODE(journal_folder().stat().st_mode) == 0o700
        finish()
        assert not os.listdir(journal_folder())


def test_a_crash_just_after_the_rename_leaves_nothing_to_recover(path, monkeypatch):
    document, rename = opened(path), os.replace

    def die_after(*names):
        rename(*names)
        raise SystemExit

    def edit(document):
        document.add("children")
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(os, "replace", die_after)
            document.save()

    crashed(document, edit)
    assert restore.find_unsaved() == ([], []) and not os.listdir(journal_folder())


def test_a_torn_entry_loses_only_itself(path):
    document, sizes = opened(path), []
    journal = Journal(document)
    document.listeners.append(lambda event: sizes.append(journal.file.path.stat().st_size))
    three_edits(document)
    file = journal.file.path
    journal.close(discard=False)
    whole = file.read_bytes()
    for end in range(sizes[1], sizes[2] - 4, 3):
        for torn in (whole[:end], whole[:end].ljust(len(whole), b"\0")):
            file.write_bytes(torn)
            assert parsed(recovered()).id == 3


def test_damage_in_the_middle_keeps_what_came_before_and_the_file(path):
    file = crashed(opened(path), three_edits)
    damaged = file.read_bytes().replace(b'["3"]', b'["8"]')
    file.write_bytes(damaged)
    (unsaved,), (notice,) = restore.find_unsaved()
    assert parsed(restore.restore(unsaved.record, kitchen.registry())).id == 2
    assert "damaged" in notice and file.with_suffix(".set-aside").read_bytes() == damaged


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda data: data.replace(b"start", b"strat"), "damaged"),
        (lambda data: b"", "damaged"),
    ],
)
def test_a_journal_that_cannot_be_read_is_set_aside(path, spoil, reason):
    file = crashed(opened(path), three_edits)
    file.write_bytes(spoilt := spoil(file.read_bytes()))
    documents, (notice,) = restore.find_unsaved()
    assert not documents and reason in notice
    assert restore.find_unsaved() == ([], []) and file.with_suffix(".set-aside").read_bytes() == spoilt


def test_a_journal_from_a_newer_release_is_left_alone(path):
    file = crashed(opened(path), three_edits)
    file.write_bytes(newer := file.read_bytes().replace(b"\n\2\0\0\0", b"\n\3\0\0\0", 1))
    for _ in range(2):
        documents, (notice,) = restore.find_unsaved()
        assert not documents and "newer release" in notice and file.read_bytes() == newer


def test_splices_are_never_replayed_onto_a_changed_file(path, size):
    crashed(opened(path), lambda d: (d.set("id", "2"), d.set("children[2].level", "5")))
    rewrite(path, encoded(family("ann", "bob", "di", id=1)))
    record = only_unsaved().record
    if size == "small":
        document = restore.restore(record, kitchen.registry())
        assert parsed(document).children[2].display_name == "cy"
        with pytest.raises(FileChangedError):
            document.save()
    else:
        with pytest.raises(FileChangedError):
            restore.restore(record, kitchen.registry())
    document, (conflict,) = restore.restore_by_path(record, kitchen.registry(), path)
    assert parsed(document) == family("ann", "bob", "di", id=2) and conflict.change.path == "children[2].level"


def test_the_original_is_kept_once_its_file_is_seen_to_be_gone(path):
    with treated_as("medium"):
        journal = Journal(document := opened(path))
        document.set("id", "2")
        path.unlink()
        journal.hold_original()
        journal.close(discard=False)
        assert parsed(recovered()) == parsed(document)


def test_a_journal_that_someone_removed_is_written_again(path):
    crashed(opened(path), lambda d: (d.set("word", "a"), shutil.rmtree(journal_folder()), d.set("id", "2")))
    assert parsed(recovered()) == family("ann", "bob", "cy", id=2, word="a")


def test_large_fields_are_not_copied_and_each_edit_appends_as_much(tmp_path):
    path = tmp_path / "a.pb"
    path.write_bytes(encoded(three(children=[three(blob=bytes(1 << 20)), three(id=1)])))
    with treated_as("large"):
        journal, sizes = Journal(document := opened(path)), []
        document.duplicate("children[0]")
        document.move("children[1]", 1)
        document.delete("children[0]")
        assert journal.file.path.stat().st_size < 2000
        for value in range(10, 99):
            document.set("id", str(value))
            sizes.append(journal.file.path.stat().st_size)
        assert sizes[-1] - sizes[-11] < 1.1 * (sizes[11] - sizes[1])


def test_a_long_write_is_put_off_and_can_be_cancelled(path, monkeypatch):
    monkeypatch.setattr(writer, "_MAIN_THREAD_SECONDS", -1)
    document, asked = opened(path), []
    journal = Journal(document, put_off=lambda: asked.append(True))
    document.set_payload("blob", Rope(bytes(3 << 20)))
    document.set("id", "2")
    with progress.budget(-1), pytest.raises(progress.Interrupted):
        journal.catch_up()
    journal.catch_up()
    journal.close(discard=False)
    assert asked and parsed(recovered()) == parsed(document)


@pytest.mark.parametrize("version", [1, 2])
def test_a_journal_of_each_version_is_read(version):
    journal_folder().mkdir(parents=True)
    shutil.copy(Path(__file__).with_name(f"version-{version}") / "edits.journal", journal_folder())
    document = recovered(Registry())
    assert (document.name, document.layers) == ("Pasted", ("hex",))
    assert document.message_type.full_name == "google.protobuf.FieldMask"
    assert [change.command.name for change in document.unsaved_changes()] == ["value", "twin", "payload"]
    assert bytes.fromhex(document.to_rope().read().decode()) == b"\x0a\x01b\x0a\x02cd"
