"""Text format and JSON as other programs print them: streams, debug strings, and text with an early error."""

import json
from pathlib import Path

import pytest

PROTO = """syntax = "proto3";
import "google/protobuf/any.proto";
message User {
  string name = 1; int32 id = 2; string password = 3; User boss = 4; repeated google.protobuf.Any options = 5;
}
"""
INDENTED = '{\n  "name": "Ada",\n  "id": 1\n}\n{}\n{\n  "name": "Bob}\\"{",\n  "id": 2\n}\n'
RESULTS = '{"result": {"name": "Ada", "id": 1}}\n{"result": {}}\n{"result": {"name": "Bob", "id": 2}}\n'
PARTED = 'name: "Ada"\nid: 1\n\x1e\n\x1ename: "Bob"  # last\nid: 2\n'
STREAMS = [
    INDENTED,
    "\ufeff" + INDENTED.replace("\n", "\r\n"),
    INDENTED.replace("\n", ""),
    "{}\n" + INDENTED.replace("{}\n", ""),
    '\x1e{"name": "Ada", "id": 1}\n\x1e{}\n\x1e{"name": "Bob", "id": 2}\n',
    RESULTS,
    PARTED,
    PARTED + "\x1e\n",
    "\x1e" + PARTED,
]


@pytest.fixture
def typed(cli):
    Path("user.proto").write_text(PROTO)
    return lambda *words: cli(*words, "-s", "user.proto")


@pytest.mark.parametrize("text", STREAMS)
def test_a_stream_is_read_and_edited_in_place(typed, text):
    assert sorted(typed("get", text.encode(), "[*].id").out.split()) == ["0", "1", "2"]
    assert typed("set", text.encode(), "[2].id", "30", "-o", "-") == (0, text.replace(": 2", ": 30"), "")
    assert typed("set", text.encode(), "[*].id", "7", "--where", "id = 1", "-o", "-").out == text.replace(": 1", ": 7")
    assert typed("set", text.encode(), "[+].id", "4", "--in-place").status == 0
    assert typed("delete", "in.pb", "[*]", "--where", "id = 1", "--in-place").status == 0
    assert typed("get", "in.pb", "[*].id").out.split() == ["0", "2", "4"]


@pytest.mark.parametrize(("text", "layer"), [(INDENTED, "jsonseq"), (PARTED, "textseq")])
def test_a_stream_needs_no_schema(cli, text, layer):
    assert json.loads(cli("identify", text.encode("utf-16"), "--json").out)["layers"] == [layer]
    assert cli("set", text.encode(), "[0].name", "Eve", "-o", "-").out == text.replace("Ada", "Eve")


def test_a_new_record_is_wrapped_as_the_others_are(typed):
    assert typed("set", RESULTS.encode(), "[+].id", "4", "-o", "-").out == RESULTS + '{"result": {"id": 4}}\n'


def test_a_type_with_a_field_named_result_keeps_it(cli):
    Path("reply.proto").write_text(PROTO + "message Reply { User result = 1; }")
    assert cli("get", RESULTS.encode(), "[2].result.id", "-s", "reply.proto", "-t", "Reply").out == "2\n"


def test_a_bad_object_does_not_hide_the_next(typed):
    outcome = typed("get", (INDENTED + '{\n  "id": ,\n}\n{\n  "id": 9\n}\n').encode(), "[-1].id")
    assert outcome.out == "9\n" and "damaged" in outcome.err


def test_a_stream_is_written_with_separators(typed):
    assert typed("convert", INDENTED.encode(), "--to", "text", "--wrap", "textseq", "-o", "out").status == 0
    assert typed("get", "out", "[*].id").out.split() == ["1", "0", "2"]


@pytest.mark.parametrize("mark", ["goo.gle/debugstr\n", "goo.gle/debugonly  \r\n", "goo.gle/debugproto   "])
def test_a_debug_string_keeps_its_mark_and_its_secrets(cli, typed, mark):
    text = mark + 'name: "Ada"\npassword: [REDACTED]\nboss: [REDACTED]\nid: 1\n'
    for run in (cli, typed):
        outcome = run("set", text.encode(), "id", "2", "-o", "-")
        assert outcome.out == text.replace("id: 1", "id: 2") and "password is redacted" in outcome.err
        assert run("set", text.encode(), "password", "x", "-o", "-").out == text.replace("[REDACTED]", '"x"', 1)
    assert cli("get", (mark + 'name: "Ada"\n').encode(), "name") == (0, "Ada\n", "")
    assert typed("set", (mark + "id: 1\n").encode(), "name", "A", "-o", "-").out.split() == [
        *(mark.strip(), "name:", '"A"', "id:", "1")
    ]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('name "Ada"\nid: 1\nboss { id: 2 }\n', "line 1, column 6"),
        ('name: "Ada\nid: 1\n', "line 1, column 7"),
        ('name: "Ada"\nid 1\n', "line 2, column 4"),
        ('// who\nname: "Ada"\n', "line 1, column 1"),
        ('# who\nname = "Ada"\nboss {\n  id: 2\n}\n', "line 2, column 6"),
        ('}\nname: "Ada"\n', "line 1, column 1"),
        ('name: \x1b[32m"Ada"\x1b[0m\nid: 1\npassword: "in colour"\n', "line 1, column 7"),
        ('name: "Ada"\nid: 1\npassword: "x"\n\0', "line 4, column 1"),
        ("boss {\n", "line 2, column 1"),
        ("id: 1;;\nid: 2\n", "line 1, column 7"),
        ("name: “Ada”\nid: 1\n", "line 1, column 7"),
    ],
)
def test_an_early_syntax_error_gives_its_place(cli, typed, text, place):
    for run in (cli, typed):
        outcome = run("show", text.encode())
        assert outcome[:2] == (2, "") and place in outcome.err


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ada: the engine works.\nCome and see it.\n",
        "kind: deployment\nspec:\n  ports:\n  - 80\n  - 443\n",
        "2026-03-01 12:00:00 INFO started\n2026-03-01 12:00:01 WARN slow: 3\n",
    ],
)
def test_other_text_is_not_taken_for_text_format(cli, text):
    assert json.loads(cli("identify", text.encode(), "--json").out)["layers"] == []


def test_unknown_bracketed_names_stay_under_a_known_type(typed):
    text = """name: "graph"
[acme.extra] { depth: 1 }
options { [type.googleapis.com/mediapipe.Options] { min_score: 0.5  [x.ext] { a: [1, 2] } } }
boss { id: 1 [acme.flag]: true }
"""
    outcome = typed("set", text.encode(), "boss.id", "2", "options[+].type_url", "a/User", "-o", "-", "-t", "User")
    assert outcome.status == 0 and "mediapipe.Options" in outcome.err
    kept = [line for line in outcome.out.splitlines() if "a/User" not in line]
    assert kept == text.replace("id: 1", "id: 2").splitlines()
