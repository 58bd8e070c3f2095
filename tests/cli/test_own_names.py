"""Text format and JSON with no schema, read and edited by their own names."""

import codecs
import json
from pathlib import Path

import pytest

CONFIG = """# The model
name: "resnet"   # as in the folder
max_batch_size: 8
rate: 1
input [
  {
    name: 'x'
    data_type: TYPE_FP32
    dims: [ 3, 224, -1 ]
  }
]
group { count: 0x02 kind: KIND_GPU }
layer { top: "a" top: "b" lazy: True }
layer {
  top: "c"  # alone
  [acme.ext] { blob: "\\377" limit: -inf }
  options { [type.googleapis.com/acme.Options] { depth: 3 } }
}
"""
PACKAGE = """{
    "name": "left-pad",
    "size": 12345678901234,
    "private": false,
    "files": [],
    "owner": null,
    "dependencies": {"@types/node": "^20", "größe": "1"},
    "shape": [[1, 2], [3]],
    "mixed": [1, "two"]
}
"""


@pytest.mark.parametrize(
    ("text", "path", "value"),
    [
        (CONFIG, "name", "resnet"),
        (CONFIG, "input[0].data_type", "TYPE_FP32"),
        (CONFIG, "input.dims[2]", "-1"),
        (CONFIG, "group[0].count", "2"),
        (CONFIG, "group[*].kind", "KIND_GPU"),
        (CONFIG, "layer[*].top[0]", "a\nc"),
        (CONFIG, "layer[0].lazy", "true"),
        (CONFIG, "layer[1].(acme.ext)", 'blob: "\\377"\nlimit: -inf'),
        (CONFIG, "layer[1].options.depth", "3"),
        (CONFIG, "layer[1].options", "[type.googleapis.com/acme.Options] {\n  depth: 3\n}"),
        (PACKAGE, 'dependencies["@types/node"]', "^20"),
        (PACKAGE, "dependencies.größe", "1"),
        (PACKAGE, "size", "12345678901234"),
        (PACKAGE, "owner", "null"),
        (PACKAGE, "shape[1]", "[3.0]"),
        (PACKAGE, "mixed[1]", "two"),
        ('1: 5 zork: "a"', "1", "5"),
        ('1: 5 zork: "a"', "zork", "a"),
        ('{"zork": 1}\n{"zork": 2.5, "more": true}\n', "[*].zork", "1.0\n2.5"),
    ],
)
def test_get(cli, text, path, value):
    assert cli("get", text.encode(), path) == (0, value + "\n", "")


@pytest.mark.parametrize(
    ("text", "path", "value", "old", "new"),
    [
        (CONFIG, "name", "vgg", '"resnet"', '"vgg"'),
        (CONFIG, "input[0].name", "y", "'x'", "'y'"),
        (CONFIG, "input[0].dims[+]", "7", "-1 ]", "-1, 7 ]"),
        (CONFIG, "group.count", "3", "0x02", "0x03"),
        (CONFIG, "layer[1].top", "d", '"c"', '"d"'),
        (CONFIG, "rate", "0.5", "rate: 1", "rate: 0.5"),
        (CONFIG, "group.kind", "KIND_CPU", "KIND_GPU", "KIND_CPU"),
        (CONFIG, "input[*].data_type", "TYPE_FP16", "FP32", "FP16"),
        (CONFIG, "group.policy", "FAST", "GPU }", "GPU policy: FAST }"),
        (CONFIG, "input[0].shape.rank", "4", "-1 ]\n", "-1 ]\n    shape {\n      rank: 4\n    }\n"),
        (CONFIG, "group[+]", "kind: KIND_CPU on: true", "GPU }\n", "GPU }\ngroup { kind: KIND_CPU on: true }\n"),
        (CONFIG, "layer[1].options.depth", "0.5", "depth: 3", "depth: 0.5"),
        (CONFIG, "layer[1].options.wide", "1", "depth: 3", "depth: 3 wide: 1"),
        ('{"17": {"zork": 1}}', '["17"].zork', "2.5", "1}", "2.5}"),
        ('{"zork": 1}', "more", '{"a": [1]}', "1}", '1, "more": {"a": [1]}}'),
        ('{"result": {"zork": 1}}\n' * 2, "[0].zork", "2", "1}", "2}"),
        (PACKAGE, "size", "5", "12345678901234", "5"),
        (PACKAGE, "files[+]", "7", "[],", "[\n        7\n    ],"),
        (PACKAGE, "owner", "Ada", "null", '"Ada"'),
        (PACKAGE, 'dependencies["a-b"]', "~1", '"1"}', '"1", "a-b": "~1"}'),
        (PACKAGE, "dependencies.count", "12345678901", '"1"}', '"1", "count": 12345678901}'),
        ('{"zork": 1}\n{"zork": 2}\n', "[1].zork", "2.5", "2}", "2.5}"),
    ],
)
def test_set_changes_only_that_text(cli, text, path, value, old, new):
    outcome = cli("set", text.encode(), path, value, "-o", "-")
    assert (outcome.status, outcome.out) == (0, text.replace(old, new, 1))


def test_a_new_name_gets_a_warning_and_a_misfit_is_refused(cli):
    assert "did you mean max_batch_size" in cli("set", CONFIG.encode(), "max_bach_size", "4", "-o", "-").err
    for path, value in [("rate", "fast"), ("group.kind", "1"), ("group.kind", "a b"), ("name.x", "1")]:
        assert cli("set", CONFIG.encode(), path, value, "-o", "-")[:2] == (2, "")


def test_delete_keeps_the_encoding_and_the_comments(cli):
    def saved(text):
        return codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le")

    assert cli("delete", saved(CONFIG), "rate", "layer[0].top[0]", "--in-place").status == 0
    assert Path("in.pb").read_bytes() == saved(CONFIG.replace("rate: 1\n", "").replace('top: "a" ', ""))


def test_show_find_query_and_identify_go_by_the_names(cli):
    assert "data_type: TYPE_FP32  (enum)\n" in cli("show", CONFIG.encode()).out
    assert cli("find", CONFIG.encode(), "resnet").out.startswith("name")
    assert cli("find", CONFIG.encode(), "KIND_GPU").out.startswith("group.kind")
    assert cli("query", CONFIG.encode(), "select len(top) n from records", "--from", "layer").out.split() == list("n21")
    assert json.loads(cli("identify", PACKAGE.encode(), "--json").out)["type"] is None


def test_diff_pairs_names_whatever_their_order(cli):
    Path("new.pbtxt").write_text("extra: 1\n" + CONFIG.replace("KIND_GPU", "KIND_CPU").replace("rate: 1", "rate: 1.5"))
    outcome = cli("diff", CONFIG.encode(), "new.pbtxt")
    paths = {line.split("\t")[0] for line in outcome.out.splitlines()}
    assert (outcome.status, paths) == (1, {"+ extra", "~ rate", "~ group.kind"})
    Path("new.pbtxt").write_text(CONFIG.replace("size: 8", 'size: "8"'))
    assert "max_batch_size" in cli("diff", CONFIG.encode(), "new.pbtxt").out
    assert cli("diff", CONFIG.encode(), "in.pb")[:2] == (0, "")


def test_made_up_numbers_never_leave(cli):
    for words in (["convert", "--to", "binary"], ["convert", "--to", "json"], ["get", "group", "--binary"]):
        outcome = cli(words[0], CONFIG.encode(), *words[1:])
        assert outcome[:2] == (2, "") and "no schema" in outcome.err


def test_json_keeps_its_values_through_the_kernel_and_as_a_map(cli):
    value = {
        "rows": [{"id": 2**40 + n, "a-b": "x"} for n in range(150)],
        "by": {f"k/{n}": {"n": n} for n in range(600)},
    }
    text = json.dumps(value).encode()
    assert json.loads(cli("convert", text, "--to", "json").out) == value
    value["by"]["k/7"]["more"] = True
    assert json.loads(cli("set", text, 'by["k/7"].more', "true", "-o", "-").out) == value


def test_a_schema_that_does_not_fit_is_an_error_unless_raw(cli):
    Path("a.proto").write_text('syntax = "proto3"; message A { int32 id = 1; }')
    assert cli("get", CONFIG.encode(), "rate", "-s", "a.proto").status == 2
    assert cli("get", CONFIG.encode(), "rate", "-s", "a.proto", "--raw").out == "1\n"
