import gzip

import pytest

from protoloupe.cli.main import main
from protoloupe.document.document import Document, Options
from protoloupe.tree.navigation import node_at
from tests.analysis.tensors.building import encoded
from tests.kitchen import oracle_type
from tests.support import KITCHEN_PROTOS, SHARED, corpus

Three = oracle_type("kitchen.Three")
SCHEMA = "-s", KITCHEN_PROTOS, "-t", "Three"


@pytest.fixture
def run(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return status, capsys.readouterr().out.splitlines()

    return run


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "old.bin"
    path.write_bytes(Three(id=-5, word="a\tb\x1b[2J", tags=["b", "c"]).SerializeToString())
    return path


def test_find_prints_paths_and_inert_values(run, file):
    assert run("find", file, "b", *SCHEMA) == (0, ["word\ta\\tb\\x1b[2J", "tags[0]\tb"])
    assert run("find", file, "-5", *SCHEMA) == (0, ["id\t-5"])
    assert run("find", file, "B", "-i", "-w", "--under", "tags", *SCHEMA) == (0, ["tags[0]\tb"])
    assert run("find", file, "absent", *SCHEMA) == (1, [])
    assert run("find", file, "(", "--regex", *SCHEMA) == (2, [])


def test_replace_writes_only_where_it_is_told_to(run, file):
    before, words = file.read_bytes(), ("find", file, "c", "--replace", "d", *SCHEMA)
    assert run(*words) == (0, ["tags[1]\tc\td"])
    assert run("find", file, "c", "--in-place") == (2, [])
    assert file.read_bytes() == before
    run(*words, "--in-place")
    assert file.read_bytes() == before.replace(b"\x01c", b"\x01d")


def test_diff_exits_with_1_only_for_other_values(run, file, tmp_path):
    new = tmp_path / "new.gz"
    new.write_bytes(gzip.compress(file.read_bytes() + b"\x70\x00"))
    assert run("diff", file, new, *SCHEMA) == (0, ["= mood\tMOOD_UNKNOWN (the default is now written out)"])
    assert run("diff", file, new, "--values-only", *SCHEMA) == (0, [])
    new.write_text('id: -5 word: "x" tags: ["b", "c", "d"]')
    assert run("diff", file, new, *SCHEMA) == (1, ['~ word\t"a\\tb\\x1b[2J" -> "x"', '+ tags[2]\t"d"'])
    assert run("diff", file, new, "--exit-zero", *SCHEMA)[0] == 0
    assert run("diff", file, tmp_path / "absent")[0] == run("diff", "-", "-")[0] == 2


def test_the_window_compares_just_two_files(run, file):
    assert run("--compare", file)[0] == run("--compare", file, "-")[0] == 2


def test_a_file_with_no_type_of_its_own_is_read_as_the_other(run, tmp_path):
    text, binary = tmp_path / "model.txt", tmp_path / "bare"
    text.write_text('ir_version: 4 producer_name: "x" opset_import { version: 9 }')
    binary.write_bytes(b"\x08\x05")
    assert "~ ir_version\t4 -> 5" in run("diff", text, binary)[1]
    assert "~ ir_version\t5 -> 4" in run("diff", binary, text)[1]


@pytest.mark.parametrize("entry", [each for each in corpus() if each.get("new_value")], ids=lambda each: each["file"])
def test_an_edit_to_a_real_file_is_one_line_of_diff_and_of_find(run, tmp_path, entry):
    old = SHARED / "corpus" / entry["file"]
    new, path = tmp_path / old.name, entry.get("path") or entry["number_path"]
    assert run("set", old, path, entry["new_value"], "-o", new)[0] == 0
    if not entry.get("path"):  # the tree leaves out what a path of numbers can do without
        before = Document.open(old, Options())
        path = node_at(before.root, before.node(path).span.start).path
    status, lines = run("diff", old, new)
    assert (status, [line.partition("\t")[0] for line in lines]) == (1, [f"~ {path}"])
    if entry["new_value"].startswith("é"):
        assert run("find", new, entry["new_value"]) == (0, [f"{path}\t{entry['new_value']}"])


def test_replace_keeps_weights_and_warns_of_other_binary_values(tmp_path, capsys):
    def model(name, other):
        tensor = {"name": name, "raw_data": b"\0sid"}
        return encoded("onnx.ModelProto", graph={"initializer": [tensor], "node": [{"attribute": [{"s": other}]}]})

    path = tmp_path / "model.onnx"
    path.write_bytes(model("sid", b"\xffsid"))
    assert main(["find", str(path), "sid", "--replace", "emb", "--in-place", "-t", "onnx.ModelProto"]) == 0
    assert path.read_bytes() == model("emb", b"\xffemb")
    assert "1 binary value" in capsys.readouterr().err


def test_find_warns_of_what_may_be_left(cli):
    message = Three(word="ann", counts={"ann": 1}, blob=gzip.compress(bytes(range(256)))[:100])
    status, _, err = cli("find", message.SerializeToString(), "ann", "--unpack", "--replace", "x", "-o", "out", *SCHEMA)
    assert status == 0
    assert "blob could not be unpacked whole" in err
    assert "1 of 2 matches stayed unchanged" in err
