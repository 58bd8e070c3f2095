"""A folder's files as records."""

import gzip
import os
import struct
from pathlib import Path

import google_crc32c
import pytest

from protoloupe.containers.sources import folder
from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import remember_choices
from protoloupe.errors import FileChangedError, FileError
from protoloupe.tree.overrides import FieldOverride
from tests.containers.sources.test_sqlite import TYPED, message, opened
from tests.kitchen import delimited


def make(files, name="d"):
    for each, content in files.items():
        Path(name, each).parent.mkdir(parents=True, exist_ok=True)
        Path(name, each).write_bytes(content)
    return Path(name).absolute()


def contents(name="d"):
    return {path.relative_to(name).as_posix(): path.read_bytes() for path in Path(name).rglob("*") if path.is_file()}


def tfrecord(messages):
    def checksum(data):
        crc = google_crc32c.value(data)
        return struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)

    lengths = [struct.pack("<Q", len(each)) for each in messages]
    return b"".join(n + checksum(n) + each + checksum(each) for n, each in zip(lengths, messages, strict=True))


def example(label):
    feature = delimited(3, delimited(1, bytes([label])))
    return delimited(1, delimited(1, delimited(1, b"label") + delimited(2, feature)))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def samples():
    files = {f"{at}.pb": message(at) for at in (3, 1, 2)}
    others = {"README.md": b"# Samples\n", "info.json": b'{"size": 3}', ".hidden": message(8), "sub/9.pb": message(9)}
    return files | {"4.pb.gz": gzip.compress(message(4), mtime=0)} | others


def test_the_files_that_hold_messages_are_the_records(cli, samples):
    make(samples)
    assert (
        cli("query", "d", "SELECT _file, id FROM records", *TYPED).out
        == "_file,id\n1.pb,1\n2.pb,2\n3.pb,3\n4.pb.gz,4\n"
    )
    checked = cli("check", "--strict", "d", *TYPED)
    assert checked.status == 0
    assert "left out, as not like the other files: README.md, info.json" in checked.out
    assert cli("get", "d/", "[*].id", "--container", "folder:**/[19].PB", *TYPED).out == "1\n9\n"
    assert cli("convert", "d", "--to", "json", *TYPED).out.count("the name of") == 4
    assert "no file matches" in cli("show", "d", "--container", "folder:*.bin").err


def test_a_damaged_file_stays_among_its_siblings(cli, samples):
    make(samples | {"2.pb": message(2)[:-3]})
    checked = cli("check", "d", *TYPED)
    assert checked.status == 1
    assert "in [1]" in checked.out and "(in 2.pb)" in checked.out


def test_only_changed_files_are_written(cli, samples):
    make(samples)
    inode = os.stat("d/1.pb").st_ino
    assert cli("set", "d", "[*].display_name", "x", "--where", "id > 2", "--in-place", *TYPED).status == 0
    assert contents() == samples | {"3.pb": message(3, "x"), "4.pb.gz": gzip.compress(message(4, "x"), mtime=0)}
    assert os.stat("d/1.pb").st_ino == inode


def test_a_copy_is_whole_and_shares_nothing(cli, samples):
    make(samples)
    os.rename("d/2.pb", "outside.pb")
    os.symlink("../outside.pb", "d/2.pb")
    assert cli("set", "d", "[1].display_name", "x", "-o", "out/", *TYPED).status == 0
    assert (contents(), contents("out")) == (samples, samples | {"2.pb": message(2, "x")})
    assert "is there already" in cli("set", "d", "[1].1", "5", "-o", "out").err
    assert "into itself" in cli("set", "d", "[1].1", "5", "-o", "d/new").err
    assert "is a folder" in cli("set", "d", "[1].1", "5", "-o", "-").err


def test_facts_stay_with_their_records_and_undo_brings_a_file_back(samples):
    document = opened(make(samples))
    document.delete("[0]")
    assert document.root.framing.facts(document.root.payload, 3)["_file"].values_at([0, 2]) == ["2.pb", "4.pb.gz"]
    document.save()
    assert contents().keys() == samples.keys() - {"1.pb"}
    document.undo()
    document.save()
    assert contents() == samples


def test_a_save_names_a_file_that_changed_and_those_written_before_a_failure(samples, monkeypatch):
    document = opened(make(samples))
    for index in range(3):
        document.set(f"[{index}].display_name", "x")
    Path("d/3.pb").write_bytes(message(30))
    with pytest.raises(FileChangedError, match=r"3\.pb"):
        document.save()
    assert contents() == samples | {"3.pb": message(30)}
    write_file = folder.write_file
    with monkeypatch.context() as patched, pytest.raises(FileError, match=r"these were written: 1\.pb$"):
        patched.setattr(
            folder, "write_file", lambda path, data: write_file(path / "x" if path.name == "2.pb" else path, data)
        )
        document.save(overwrite=True)
    document.save(overwrite=True)
    assert contents() == samples | {f"{at}.pb": message(at, "x") for at in (1, 2, 3)}


def test_shards_are_one_table_that_can_be_cleaned(cli):
    labels = {
        "train-00000-of-00003.gz": [1, 0, 2] * 20,
        "train-00001-of-00003.gz": [3] * 5,
        "train-00002-of-00003.gz": [0],
    }
    shards = {name: gzip.compress(tfrecord([*map(example, each)])) for name, each in labels.items()}
    make(shards | {"_SUCCESS": b""})
    assert "folder (3 files, 1 more left out), gzip, tfrecord\ntype: tensorflow.Example" in cli("identify", "d").out
    sql = "SELECT _file[11], count(*) FROM records WHERE label = 0 GROUP BY 1 ORDER BY 1"
    assert cli("query", "d", sql).out.split()[1:] == ["0,20", "2,1"]
    assert cli("delete", "d", "[*]", "--where", "label = 0", "--in-place").status == 0
    for name, each in labels.items():
        assert gzip.decompress(contents()[name]) == tfrecord([example(label) for label in each if label])
    assert contents()["train-00001-of-00003.gz"] == shards["train-00001-of-00003.gz"]


def test_damage_in_a_shard_is_named_kept_and_repaired(cli):
    sound = tfrecord([example(1)] * 4)
    wrong = sound[:-1] + b"\0"
    make({"a.tfrecord": sound, "b.tfrecord": sound[:-6], "c.tfrecord": wrong})
    found = cli("check", "d").out
    assert "in b.tfrecord, at offset" in found
    assert "in c.tfrecord #3, the record's checksum is wrong" in found
    assert cli("delete", "d", "[4]", "--in-place").status == 0
    assert contents()["b.tfrecord"] == sound[len(sound) // 4 : -6]
    assert cli("repair", "d", "-o", "out").status == 0
    assert contents("out") == {"a.tfrecord": sound, "b.tfrecord": sound[len(sound) // 2 :], "c.tfrecord": sound}


@pytest.mark.parametrize(
    ("suffix", "text"),
    [("txtpb", "# kept\nid: {}\n"), ("json", '{{"id": {}}}'), ("jsonl", '{{"id": {}}}\n{{"id": 9}}\n')],
)
def test_a_folder_of_texts(cli, suffix, text):
    make({f"{at}.{suffix}": text.format(at).encode() for at in (1, 2)})
    assert cli("set", "d", "[*].id", "5", "--where", "id = 2", "--in-place", *TYPED).status == 0
    assert contents() == {f"1.{suffix}": text.format(1).encode(), f"2.{suffix}": text.format(5).encode()}


@pytest.mark.parametrize("name", ["saved_model.pb", "Data/com.apple.CoreML/model.mlmodel"])
def test_a_models_folder_opens_its_model(cli, name):
    path = make({name: message(1), "fingerprint.pb": message(2)})
    assert Document.open(path, Options()).file.path == path / name
    assert Document.open(path, Options(layers=["folder"])).file.path == path
    edited = message(5, "the name of 1")
    for output in ("out", f"out{Path(name).suffix}"):
        assert cli("set", "d", "id", "5", "-o", output, *TYPED).status == 0
    assert (contents("out"), Path(output).read_bytes()) == (contents() | {name: edited}, edited)


def test_a_schema_is_inferred_with_the_names_given_in_the_folder(cli):
    document = Document.open(make({f"{at}.pb": message(at) for at in (1, 2)}), Options(raw=True))
    document.set_override((1,), FieldOverride(name="serial"))
    remember_choices(document)
    Path("draft.proto").write_text(cli("schema", "--infer", "d").out)
    assert cli("get", "d", "[*].serial", "-s", "draft.proto", "-t", "Root").out == "1\n2\n"
    assert cli("check", "--strict", "d", "-s", "draft.proto", "-t", "Root").status == 0


@pytest.mark.parametrize("count", [3, 200])
def test_a_bulk_edit_does_not_write_into_a_file_that_is_no_message(cli, count):
    files = {f"{at:03}.pb": b"\x08\x01" for at in range(count)} | {"001.pb": b"\xff\xd8\xff\xe0 a picture"}
    make(files)
    outcome = cli("set", "d", "[*].1", "2", "--raw", "--container", "folder", "--in-place")
    assert outcome.status == 2 and "[1] is damaged" in outcome.err
    assert contents() == files


def test_a_save_does_not_follow_a_link_out_of_the_folder(cli):
    make({"1.pb": b"\x08\x01"})
    Path("outside.pb").write_bytes(b"\x08\x01")
    os.symlink("../outside.pb", "d/2.pb")
    assert "a link out of the folder" in cli("set", "d", "[*].1", "2", "--raw", "--in-place").err
    assert contents() == {"1.pb": b"\x08\x01", "2.pb": b"\x08\x01"}
