"""The contract of the command line: paths, values, output and exit status."""

import gzip
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf import json_format, text_format

from protoloupe.cli import terminal
from tests.kitchen import delimited, oracle_type
from tests.support import KITCHEN_PROTOS

Three = oracle_type("kitchen.Three")
THREE = ("-s", KITCHEN_PROTOS, "-t", "Three")
TWO = ("-s", KITCHEN_PROTOS, "-t", "Two")
h = bytes.fromhex


def sample():
    message = Three(id=7, display_name="a\x1b[31m\nb", ratio=1e-5, samples=[1.0, float("-inf")], blob=b"\0\xff")
    message.MergeFrom(Three(mood="CALM", counts={"a.b]": 3}, by_id={5: Three(flag=True)}, deltas=[-1, 2]))
    message.payload.Pack(Three(id=42))
    return message


@pytest.mark.parametrize(
    ("path", "printed"),
    [
        ("id", "7"),
        ("display_name", "a\x1b[31m\nb"),
        ("ratio", "1e-05"),
        ("samples[0]", "1.0"),
        ("samples[-1]", "-inf"),
        ("blob", "00ff"),
        ("mood", "CALM"),
        ('counts["a.b]"]', "3"),
        ("by_id[5].flag", "true"),
        ("by_id[5]", "flag: true"),
        ("payload.id", "42"),
        ("payload.type_url", "type.googleapis.com/kitchen.Three"),
        ("child.child.id", "0"),
        ("deltas", "-1\n2"),
        ("1", "7"),
        ("16[0].2.18", "true"),
        ("1:sint64", "-4"),
        (" Display_Name ", "a\x1b[31m\nb"),
    ],
)
def test_get(cli, path, printed):
    assert cli("get", sample().SerializeToString(), path, *THREE) == (0, printed + "\n", "")


@pytest.mark.parametrize(
    ("data", "path", "printed"),
    [
        ("088180808080808010", "1", "9007199254740993"),
        ("08feffffffffffffffff01", "1", "18446744073709551614"),
        ("08feffffffffffffffff01", "1:int64", "-2"),
        ("0a026869", "1", "hi"),
        ("0a026869", "1:message", "13: 105"),
        ("0a026869", "1:bytes", "6869"),
        ("0a03e4b8ad", "1", "中"),
        ("0a0300ff41", "1", "00ff41"),
        ("0a040102ac02", "1", "1\n2\n300"),
        ("0b10050c", "1.2", "5"),
        ("0801 0802", "1", "2"),
        ("0801 0802", "1[0]", "1"),
        ("0a04434a5942", "1.1", "150"),
        ("020801020802", "[1].1", "2"),
        ("000000002a000801", "1", "1"),
        ("00000000020801800000000f677270632d7374617475733a300d0a", "[-1].1", "1"),
        ("1f8b08000000000002ffe360cc600700c8e972d604000000", "13", "7"),
    ],
)
def test_get_with_no_schema(cli, data, path, printed):
    assert cli("get", h(data), path) == (0, printed + "\n", "")


def test_an_unknown_any_is_guessed_and_its_type_named(cli):
    data = delimited(20, delimited(1, b"x/lost.Type") + delimited(2, b"\x08\x05")) + b"\x08\x01"
    assert "lost.Type" in cli("show", data, *THREE).out.splitlines()[2]
    assert cli("get", data, "payload.value.1", *THREE).out == "5\n"


def test_set_takes_negative_values_and_applies_left_to_right(cli):
    pairs = ["ratio", "-inf", "samples[+]", "-1e-5", "id", "-0x10", "tags[+]", "a", "tags[-1]", "-1 b"]
    assert cli("set", b"", *pairs, "-o", "out", *THREE, "--", "word", "--raw") == (0, "", "")
    expected = Three(ratio=float("-inf"), samples=[-1e-5], id=-16, tags=["-1 b"], word="--raw")
    assert Three.FromString(Path("out").read_bytes()) == expected


def test_payloads_go_out_and_come_in(cli):
    Path("blob").write_bytes(b"\xff\x00\n")
    assert cli("set", b"\x08\x01", "blob", "--from-file", "blob", "--in-place", *THREE).status == 0
    assert cli("get", "-", "blob", "--binary", *THREE, stdin=Path("in.pb").read_bytes()).out == "\udcff\0\n"


def test_delete(cli):
    assert cli("delete", h("0801 5203020406 0802"), "id", "deltas[0]", "deltas[0]", "--in-place", *THREE).status == 0
    assert Path("in.pb").read_bytes() == h("5201 06")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("get", "missing", "1"), "No such file"),
        (("get", ".", "1"), "holds no files"),
        (("get", b"", "idd", *THREE), "did you mean id"),
        (("get", b"", "tags[0]", *THREE), "out of range"),
        (("get", b"", 'counts["x"]', *THREE), "no key"),
        (("get", b"", "tags[+]", *THREE), "only set"),
        (("get", b"", "children.id", *THREE), "is a list"),
        (("get", b"", "id..x", *THREE), "character 4"),
        (("get", b"\x08\x01", "1:float"), "stored as varint"),
        (("get", b"\x08\x01", "1:nope"), "not a type"),
        (("get", b"\x08\x01", "name"), "no schema"),
        (("get", b"", "1", "-t", "Nope"), "Nope"),
        (("get", b"", "1", "--container", "rar"), "no layer"),
        (("get", b"", "1", "--max-unpacked", "lots"), "not a size"),
        (("show", gzip.compress(bytes(9000)), "--max-unpacked", "1K"), "--max-unpacked"),
        (("repair", b"\x89PNG\r\n\x1a\n" + bytes(30), "--in-place"), "PNG"),
        (("show", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), "LFS"),
        (("show", h("fffe080001000d000a00")), "UTF-16"),
        (("show", b"zebra_stripes: 4\n", *THREE[:2]), "give a schema"),
        (("set", b"", "id", "x", "-o", "out", *THREE), "whole number"),
        (("set", b"", "id", "1", "flag", "-o", "out", *THREE), "no value"),
        (("set", b"", "id", "1", *THREE), "--in-place"),
        (("set", b"", "id", "1", "-o", "nowhere/out", *THREE), "nowhere"),
        (("set", "-", "id", "1", "--in-place", *THREE), "needs a file"),
        (("convert", h("0801 f80101"), "--to", "json", "-o", "out", *THREE), "--lossy"),
        (("schema",), "name a schema"),
    ],
)
def test_an_error_names_its_cause_and_writes_nothing(cli, arguments, cause):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert cause in err
    assert len(err.splitlines()) <= 2
    assert not Path("out").exists()


def test_a_damaged_file_is_read_edited_checked_and_repaired(cli):
    data = h("0803 420a 0801 1205")
    status, out, err = cli("get", data, "child.id", *THREE)
    assert (status, out, "cut off" in err) == (0, "1\n", True)
    assert cli("set", data, "id", "4", "--in-place", *THREE).status == 0
    status, out, _ = cli("check", "in.pb", *THREE)
    assert (status, "offset 6" in out, "declares 10 bytes and has 4" in out) == (1, True, True)
    assert "dropped 2 bytes" in cli("repair", "in.pb", "--in-place", *THREE).out
    assert Path("in.pb").read_bytes() == h("0804 4202 0801")
    assert cli("check", "in.pb", *THREE).status == 0


def test_a_cut_off_gzip_is_repaired(cli):
    packed = gzip.compress(
        delimited(12, os.urandom(50).hex().encode()) + b"".join(delimited(12, b"%d" % n) for n in range(999))
    )
    assert cli("check", packed[:-500], *THREE).status == 1
    assert cli("repair", "in.pb", "-o", "out", *THREE).status == 0
    assert Three.FromString(gzip.decompress(Path("out").read_bytes())).tags[1:4] == ["0", "1", "2"]


@pytest.mark.parametrize("data", ["", "08818000 6807", "aa01 02 1200"], ids=["empty", "unusual", "required is missing"])
def test_what_google_parses_is_not_damage(cli, data):
    assert cli("check", h(data), *TWO).status == 0


def test_show_marks_what_is_overridden_unknown_or_guessed_and_escapes_controls(cli):
    assert cli("show", h("0801 6807 0802 1203 1b5b41 1a02 0805"), *TWO).out.splitlines() == [
        "id: 1  (int32, overridden)",
        "id: 2  (int32)",
        "13: 7  (uint64?, unknown)",
        'name: "\\x1b[A"  (string)',
        "child  (Two)",
        "  id: 5  (int32)",
    ]
    assert cli("show", "in.pb", "--depth", "1", *TWO).out.splitlines()[-1] == "child: id: 5  (Two)"


def test_show_ends_quietly_on_a_closed_pipe(tmp_path):
    (tmp_path / "long").write_bytes(b"\x08\x01" * 200_000)
    command = [sys.executable, "-m", "protoloupe", "show", tmp_path / "long", "--raw"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_on_a_terminal_a_value_cannot_act(tmp_path):
    (tmp_path / "in").write_bytes(delimited(1, "\x1b]0;x\x07\u202e".encode()))
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-m", "protoloupe", "get", tmp_path / "in", "1:string"], stdout=theirs, check=True)
    assert os.read(ours, 100).strip() == rb"\x1b]0;x\x07\u202e"


def test_progress_shows_only_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY", 0)
    assert cli("check", b"\x08\x01").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "%" in cli("check", b"\x08\x01").err


@pytest.mark.parametrize(("form", "parse"), [("text", text_format.Parse), ("json", json_format.Parse)])
def test_convert_there_and_back(cli, form, parse):
    assert cli("convert", sample().SerializeToString(), "--to", form, "--wrap", "gzip", "-o", "mid", *THREE).status == 0
    text = gzip.decompress(Path("mid").read_bytes()).decode()
    assert parse(text, Three(), descriptor_pool=Three.DESCRIPTOR.file.pool) == sample()
    assert cli("convert", "mid", "--to", "binary", "-o", "back", *THREE).status == 0
    assert Three.FromString(Path("back").read_bytes()) == sample()


def test_a_stream_converts_to_json_lines_and_back(cli):
    stream = h("020801 020802")
    lines = cli("convert", stream, "--to", "json", "--container", "delimited", *THREE).out
    assert [json.loads(line) for line in lines.splitlines()] == [{"id": 1}, {"id": 2}]
    assert cli("convert", lines.encode(), "--to", "binary", *THREE).out.encode() == stream
    assert cli("convert", "in.pb", "--to", "binary", "--wrap", "u32le", *THREE).out.encode() == h(
        "020000000801 020000000802"
    )


def test_lossy_conversion_says_what_went(cli):
    status, out, err = cli("convert", h("0801 f80101"), "--to", "json", "--lossy", *THREE)
    assert (status, json.loads(out), "31" in err) == (0, {"id": 1}, True)


def test_identify(cli):
    found = json.loads(cli("identify", gzip.compress(sample().SerializeToString()), "--json", "-s", KITCHEN_PROTOS).out)
    assert (found["layers"], found["type"], found["candidates"][0]["type"]) == (["gzip"], *["kitchen.Three"] * 2)
    assert json.loads(cli("identify", b"\x08\x01", "--json").out)["type"] is None


def test_an_exported_schema_reads_as_the_original(cli):
    assert "message NodeProto" in cli("schema", "--type", "onnx.ModelProto").out
    assert cli("schema", KITCHEN_PROTOS, "-o", "set.binpb").status == 0
    assert cli("schema", "set.binpb", "--out-dir", "protos").status == 0
    assert cli("get", h("7001"), "mood", "-s", "protos", "-t", "Three").out == "CALM\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_json_lines_keep_their_encoding_and_line_ends(cli, tmp_path, encoding, line_end):
    def saved(*names):
        return ("\ufeff" + "".join(f'{{"displayName":"{name}"}}{line_end}' for name in names)).encode(encoding)

    edits = "[0].display_name", "é", "[+].display_name", "c"
    assert cli("set", saved("a", "b"), *edits, "-s", KITCHEN_PROTOS, "-t", "Three", "-o", "out").status == 0
    assert (tmp_path / "out").read_bytes().decode(encoding).replace(": ", ":") == saved("é", "b", "c").decode(encoding)


def test_an_output_that_ends_in_a_slash_is_refused(cli, tmp_path):
    assert cli("set", b"\x08\x01", "1", "2", "-o", "new/").status == 2
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("innermost", "status"), [(b"\x10\x05", 0), (b"\x13\x1c", 1)])
def test_groups_far_inside_groups_are_read_and_checked(cli, innermost, status):
    nested = b"\x0b" * 40 + innermost + b"\x0c" * 40
    assert cli("check", nested, "--raw").status == status
    if not status:
        assert cli("get", nested, "1", "--raw").out.split()[78:80] == ["2:", "5"]
