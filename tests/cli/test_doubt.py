"""Data that is not known to be protobuf is not called damaged, and is not written."""

import gzip
import io
import json
import random
import sqlite3
import struct
import tarfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import protoloupe
from protoloupe.wire import codec
from tests.support import KITCHEN_PROTOS, PROJECT, SHARED, needs_shared, oracle_class

THREE = ("-s", KITCHEN_PROTOS, "-t", "kitchen.Three")
NOISE = random.Random(0).randbytes(3000)
RECORDS = [b"\x08%c" % n + codec.encode_field(2, codec.LENGTH_DELIMITED, b"record number %d" % n) for n in range(1, 9)]


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(content):
    out, info = io.BytesIO(), tarfile.TarInfo("message.pb")
    info.size = len(content)
    with tarfile.open(fileobj=out, mode="w") as archive:
        archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (message blob)")
        connection.executemany("insert into t values (?)", [(NOISE[:size],) for size in range(90, 99)])
        return connection.serialize()


def png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header, pixels = struct.pack(">2I5B", 99, 1, 8, 0, 0, 0, 0), zlib.compress(b"\0" + NOISE[:99])
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + pixels) + chunk(b"IEND")


def snappy(data):
    """One literal, of 61 to 256 bytes."""
    return codec.encode_varint(len(data)) + bytes([0xF0, len(data) - 1]) + data


def framed(size, order):
    return b"".join(len(each).to_bytes(size, order) + each for each in RECORDS)


def iwork():
    block = snappy(b"".join(RECORDS))
    return b"\0" + len(block).to_bytes(3, "little") + block


# Each with words that name it.
FOREIGN = {
    "sqlite": (database(), "SQLite"),
    "png": (png(), "PNG"),
    "bmp": (b"BM" + struct.pack("<4I", 3054, 0, 54, 40) + bytes(36) + NOISE, "BMP"),
    "ppm": (b"P6\n100 10\n255\n" + NOISE, "not recognised"),
    "tar": (tarred(RECORDS[0]), "tar"),
    "tar.gz": (gzip.compress(tarred(RECORDS[0]), mtime=0), "tar"),
    "zip of an image": (zipped(picture=png()), "PNG"),
    "zip of prose": (zipped(readme="Please read this first.\n" * 9), "plain text"),
    "zip of noise": (zipped(**{"model.onnx": b"\x08\x01" + NOISE}), "model.onnx"),
    "steam": (bytes.fromhex("d017f671") + struct.pack("<I", len(RECORDS[0])) + RECORDS[0], "Steam"),
    "leveldb": (b"".join(RECORDS) + bytes(40) + bytes.fromhex("57fb808b247547db"), "LevelDB"),
    "iwork": (iwork(), "iWork"),
    "u64be": (framed(8, "big"), "eight-byte"),
    "prose with a control byte": (b'" Some words, and some more of it.' * 9 + b"\x07", "not recognised"),
    "url": (b"https://example.com/x?q=protocol%20buffers\n", "URL"),
    "prose after a newline": (
        b"\n" + b"Some words, which also make a long string. " * 2 + b"\xe9\xe9",
        "not recognised",
    ),
}


def repaired_in_place(cli, data, *options, name="copy.bin"):
    Path(name).write_bytes(data)
    return cli("repair", name, "--in-place", *options), Path(name).read_bytes()


@pytest.mark.parametrize("kind", FOREIGN)
def test_another_format_is_named_and_never_written(cli, kind):
    data, words = FOREIGN[kind]
    for command in ("check", "identify", "show"):
        _, out, err = cli(command, data)
        assert words in out + err
        assert "damage" not in out + err
    assert repaired_in_place(cli, data)[1] == data
    for edit in (("set", data, "1", "5"), ("delete", data, "1")):
        status, _, err = cli(*edit, "--in-place")
        assert (status, "not recognised" in err, Path("in.pb").read_bytes()) == (2, True, data)


def test_a_database_is_edited_only_once_its_container_is_chosen(cli):
    data = database()
    assert cli("check", data).status == 1
    assert cli("set", data, "id", "5", "--in-place", *THREE).status == 2
    with pytest.raises(protoloupe.EditError, match="SQLite"):
        protoloupe.from_bytes(data).set("1", 5)
    assert "SQLite" in protoloupe.from_bytes(data).check()[0]
    assert repaired_in_place(cli, data, "--container", "none")[1] == data
    assert cli("set", data, "1", "5", "--container", "none", "-o", "out").status == 0


def test_replacing_and_importing_are_edits_too(cli):
    import numpy as np

    data = FOREIGN["leveldb"][0]
    np.save("new.npy", np.zeros(15, np.uint8))
    for edit in (
        ("find", data, "record", "--replace", "x"),
        ("tensor", data, "2", "--dtype", "uint8", "--from-npy", "new.npy"),
    ):
        status, _, err = cli(*edit, "--in-place")
        assert (status, "could break it" in err, Path("in.pb").read_bytes()) == (2, True, data)


def test_a_refused_repair_goes_elsewhere_or_by_force(cli):
    data = RECORDS[0] + b"\x0f" + NOISE
    outcome, after = repaired_in_place(cli, data)
    assert (outcome.status, after, "3,001 of the 3,020 bytes" in outcome.err) == (2, data, True)
    Path("link").symlink_to("copy.bin")
    for name in ("copy.bin", "./copy.bin", "link"):
        assert (cli("repair", "copy.bin", "-o", name).status, Path("copy.bin").read_bytes()) == (2, data)
    assert (cli("repair", "copy.bin", "-o", "out").status, Path("out").read_bytes()) == (0, RECORDS[0])
    assert repaired_in_place(cli, data, "--force")[1] == RECORDS[0]


@pytest.mark.parametrize("tail", [b"\n", b"\r\n", b"\x12", b"\x12\x05a"])
def test_a_short_message_with_no_type_is_damaged_and_repaired(cli, tail):
    assert cli("check", b"\x08\x96\x01" + tail).out.startswith("damage")
    assert repaired_in_place(cli, b"\x08\x96\x01" + tail)[1] == b"\x08\x96\x01"


def test_an_export_does_not_replace_the_file_that_it_reads(cli):
    data = oracle_class("kitchen.Three")(tags=["a"]).SerializeToString()
    archive = zipped(**{"message.pb": data, "other.txt": "kept"})
    for content, *words in (
        (data, "table", "tags", "-o"),
        (data, "tensor", "tags[0]", "--to-npy"),
        (archive, "convert", "--to", "binary", "-o"),
    ):
        status, _, err = cli(words[0], content, *words[1:], "in.pb", *THREE)
        assert (status, "file being read" in err, Path("in.pb").read_bytes()) == (2, True, content)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 6, 9, 16, 30, 64, 130, 300, 1000, 5000, 70_000])
def test_repair_in_place_leaves_random_bytes(cli, size):
    generator = random.Random(size)
    for name in ("noise.bin", "noise.onnx") * 10:
        data = generator.randbytes(size)
        assert repaired_in_place(cli, data, name=name)[1] == data


@needs_shared
@pytest.mark.parametrize("folder", ["wild", "corpus"])
def test_repair_in_place_leaves_every_sound_file(cli, folder):
    files = [path for path in sorted((SHARED / folder).rglob("*")) if path.is_file()]
    changed = [p.name for p in files if repaired_in_place(cli, data := p.read_bytes(), name=p.name)[1] != data]
    assert files
    assert changed == []


@needs_shared
def test_formats_in_the_wild_are_named(cli):
    entries = [each for each in json.loads((SHARED / "wild/manifest.json").read_bytes()) if each["expect"] == "named"]
    assert entries
    for entry in entries:
        for command in ("check", "identify", "show"):
            _, out, err = cli(command, SHARED / "wild" / entry["file"])
            assert entry["word"] in out + err
            assert "damage" not in out + err


def test_a_model_is_repaired_wherever_it_is_cut(cli):
    model = next((PROJECT / "resources").rglob("*.onnx")).read_bytes()
    for size in (*range(3, 90, 2), *range(90, len(model), 499)):
        outcome, after = repaired_in_place(cli, model[:size], name="cut.onnx")
        assert outcome.status == 0, (size, outcome.err)
        assert after.startswith(model[:2])
        assert protoloupe.from_bytes(after, type="onnx.ModelProto").check() == []


@pytest.mark.parametrize(
    ("paths", "in_turn", "together", "warns"),
    [
        (["tags[0]", "tags[1]"], "bd", "cd", True),
        (["tags[1]", "tags[0]"], "cd", "cd", False),
        (["tags[0]", "tags[0]"], "cd", "bcd", True),
        (["tags[-1]", "tags[-2]"], "ac", "ab", True),
        (["tags[0]", "tags[-1]"], "bc", "bc", False),
        (["12[0]", "tags[1]"], "bd", "cd", True),
        (["id", "tags[1]"], "acd", "acd", False),
        (["tags[1]", "tags"], "", "", False),
    ],
)
def test_deleting_several_paths(cli, paths, in_turn, together, warns):
    three = oracle_class("kitchen.Three")
    data = three(id=1, tags=list("abcd")).SerializeToString()
    for options, expected in (((), in_turn), (("--together",), together)):
        status, _, err = cli("delete", data, *paths, *options, "--in-place", *THREE)
        assert (status, "--together" in err) == (0, warns and not options)
        assert three.FromString(Path("in.pb").read_bytes()).tags == list(expected)


def test_deleting_together_in_streams_packed_runs_and_nested_messages(cli):
    stream = b"".join(bytes([len(each)]) + each for each in RECORDS[:3])
    assert "--together" in cli("delete", stream, "[0]", "[1].2", "-o", "out").err
    cli("delete", stream, "[0].1", "[0]", "[1].2", "--together", "-o", "out")
    assert Path("out").read_bytes() == b"\x02\x08\x02" + stream[-20:]
    tensor = ("-t", "onnx.TensorProto", "--together", "-o", "out")
    cli("delete", bytes.fromhex("1006 2a020708"), "int32_data[0]", "int32_data[1]", *tensor)
    assert Path("out").read_bytes() == b"\x10\x06"


def test_an_internal_error_exits_with_2(cli, monkeypatch):
    monkeypatch.setattr("protoloupe.cli.check.run", lambda arguments: int("x"))
    status, _, err = cli("check", b"")
    assert (status, "internal error: ValueError" in err, len(err.splitlines())) == (2, True, 1)
