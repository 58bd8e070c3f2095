import difflib
from random import Random

import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.errors import FormatError
from protoloupe.notation import read_message
from protoloupe.notation.patch import patcher
from protoloupe.notation.patch.list_diff import align
from protoloupe.storage.rope import Rope
from tests.notation.samples import (
    change,
    context,
    google_reads,
    google_writes,
    kitchen,
    meaning,
    random_message,
    unwrap,
    write,
)

notations = pytest.mark.parametrize("notation", ["text", "json"])


def patched(text, name, notation, wire):
    return unwrap(text, name, notation).repack(Rope(wire)).read().decode()


def with_comments(text, random):
    """Google's layout, with comments, separators and blank lines strewn in."""
    lines = []
    # Google's Python parser takes no separator after an expanded Any.
    openers = "{<}>" if "[type." in text else "{<"
    for number, line in enumerate(text.split("\n")):
        separator = random.choice(["", "", ",", ";"]) if line.strip() and line[-1] not in openers else ""
        lines += [f"# above {number}"] * (random.random() < 0.2) + [""] * (random.random() < 0.1)
        lines.append(line + separator + f"  # beside {number}" * (random.random() < 0.2))
    return "\n".join(lines)


@notations
@given(seed=st.integers())
def test_google_reads_the_patched_text_as_the_edited_message(notation, seed):
    random = Random(seed)
    name, message = random_message(random)
    text = google_writes(message, notation, random)
    text = with_comments(text, random) if notation == "text" and random.random() < 0.5 else text
    line_end = random.choice(["\n", "\r\n"])
    opened = unwrap(text.replace("\n", line_end), name, notation)
    for _ in range(4):
        for _ in range(random.choice([1, 1, 8])):
            change(message, random)
        result = opened.repack(Rope(message.SerializeToString())).read().decode()
        assert meaning(google_reads(result, name, notation)) == meaning(message)
        assert "\n" not in text or "\n" not in result.replace(line_end, "")


@notations
@given(seed=st.integers())
def test_with_no_schema_the_patched_text_reads_as_the_edited_bytes(notation, seed):
    random = Random(seed)
    name, message = random_message(random)
    text = write(message.SerializeToString(deterministic=True), None, notation, one_line=random.random() < 0.5)
    for _ in range(3):
        change(message, random)
    result = patched(text, None, notation, message.SerializeToString(deterministic=True))
    assert meaning(kitchen(name).FromString(read_message(result, context(), notation))) == meaning(message)


@given(seed=st.integers())
def test_only_the_lines_that_google_would_change_are_touched(seed):
    random = Random(seed)
    message = kitchen("Edition")()
    for _ in range(30):
        change(message, random)
    before = text_format.MessageToString(message, as_utf8=False)
    text = "".join(f"{line}  # {number}\n" for number, line in enumerate(before.splitlines()))
    change(message, random)
    after = text_format.MessageToString(message, as_utf8=False)
    result = patched(text, "Edition", "text", message.SerializeToString())
    assert meaning(google_reads(result, "Edition", "text")) == meaning(message)
    changed = sum(line[0] == "-" for line in difflib.ndiff(before.splitlines(), after.splitlines()))
    assert len(set(text.splitlines()) - set(result.splitlines())) <= changed


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("Two", "id:0x0A # why\nname :'a' 'b'", "id:0x1F # why\nname :'é\\''"),
        ("Two", "shade: 1 flag: True ratio: 1.5f weight: 1", "shade: 2 flag: False ratio: 2.5f weight: 3"),
        ("Two", "# file\nname: 'a'\n", "# file\nid: 1\nname: 'a'\n"),
        ("Two", "id: 1\n# about the flag\nflag: true", "id: 1\nratio: 0.5\n# about the flag\nflag: true"),
        ("Two", "child: <\n\tid: 1\n>\n", "child: <\n\tid: 1\n\tchild: <\n\t\tid: 2\n\t>\n>\n"),
        ("Two", "child { id: 1 }\nchild {}\n", "child { id: 1 flag: true }\nchild {\n  id: 2\n}\n"),
        ("Two", "id: 1;\nname: 'a';\n", "id: 1;\nname: 'a';\nblob: 'b';\n"),
        ("Two", "child { id: 1, big: 2 }", 'child { id: 1, big: 2, blob: "" }'),
        ("Two", "", "id: 1\n"),
        ("Two", "# nothing yet", "# nothing yet\nid: 1\n"),
        ("Two", "packed: [1,2,3]", "packed: [0,1,3,4]"),
        ("Two", "packed: [1, 2, 3] id: 1", "packed: [1] id: 1"),
        ("Two", "packed: [1, 2] id: 1", "id: 1"),
        ("Two", "plain: 3 # a\nplain: 2\nplain: 2\n", "plain: 2\nplain: 2\nplain: 3 # a\n"),
        ("Two", "children {id:1 old:1} children {id:2 old:2}", "children {id:2 old:1} children {id:3 old:2}"),
        ("Two", "plain: []", "plain: [1, 2]"),
        ("Two", "plain: [\n  1,  # one\n  2  # two\n]", "plain: [\n  2,  # two\n  1  # one\n]"),
        ("Two", "id: 1\nold: 2\nbig: 3 # stays\n", "old: 2\n# stays\n"),
        ("Two", "shades: [GREY, 0x1] shade: GREY", "shades: [GREY, 2] shade: DARK"),
        ("Two", "children { id: 1 }\n", "children { id: 1 }\nchildren { id: 2 }\n"),
        (
            "Two",
            "id: 0\n# a\nchildren { id: 0x1 big: 7 old: 1 }\nchildren { id: 2 }\nchildren { id: 3 }\n",
            "id: 0\nchildren { id: 2 }\nchildren { id: 3 }\n# a\nchildren { id: 0x1 big: 8 old: 1 }\n",
        ),
        ("Two", "id: 1 13: 7 30 { 1:'a' }", "id: 1 13: 8 30 { 1:'b' }"),
        ("Two", 'id: 1 1: "x"', 'id: 2 1: "x"'),
        ("Three", "payload { [x/kitchen.Two] < id:1 old:1 > }", "payload { [x/kitchen.Two] < id:2 old:1 > }"),
        (None, "1: 5 # five\n2 { 1: 0x00000001 }\n", '1: 6 # five\n2 { 1: 0x00000002 }\n3: "x"\n'),
        ("Three", '{"stamp":1,"id":"2","mood":1,"old":[]}', '{"stamp":3,"id":"4","mood":2,"old":[]}'),
        ("Three", '{"display_name":"\\u00e9"}', '{"display_name":"\\u4e2d","by_id":{"1":{"id":1}}}'),
        ("Three", '{"mood": 1, "stamp": 1}', '{"number": 5, "child": {"mood": 2}, "mood": 1, "stamp": 1}'),
        ("Three", '{\n    "id" : 1\n}\n', '{\n    "id" : 1,\n    "tags" : [\n        "a"\n    ]\n}\n'),
        ("Three", '{\n  "id": 1,\n  "flag": true\n}', '{\n  "id": 1\n}'),
        ("Three", '{\n  "child": {}\n}', '{\n  "child": {\n    "id": 1\n  }\n}'),
        ("Three", '{"id": null, "tags": [], "counts": null}', '{"id": 1, "tags": ["a", "b"], "counts": {"a": 1}}'),
        ("Three", '{"counts": {"b": "1", "a": 2.0}}', '{"counts": {"c": "1", "a": 2.0, "d": 3}}'),
        (
            "Three",
            '{"blob": "-_8", "nickname": "a", "timeout": "1s"}',
            '{"blob": "_w", "nickname": "", "timeout": "2s"}',
        ),
        ("Three", '{"details": {"a": [1e0, {"b": 2}], "c": 1}}', '{"details": {"a": [1e0, {"b": "x"}, []], "c": 2}}'),
        (
            "Three",
            '{"payload": {"id": "1", "@type": "x/kitchen.Two"}}',
            '{"payload": {"id": "2", "@type": "x/kitchen.Two", "flag": true}}',
        ),
        (None, '{"1": 5, "2": {"group": { "1": 1}}}', '{"1": [5, 6], "2": {"group": { "1": 2}}}'),
    ],
)
def test_an_edit_keeps_the_habits_of_the_text(name, before, after):
    notation = "json" if before.startswith("{") else "text"
    assert patched(before, name, notation, unwrap(after, name, notation).data.read()) == after


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_encoding_the_bom_and_the_line_ends_stay(encoding):
    opened = unwrap("\ufeff# é\r\nid: 1\r\n".encode(encoding), "Two", "text")
    assert opened.repack(Rope(b"\x08\x01\x1a\x00")).read().decode(encoding) == "\ufeff# é\r\nid: 1\r\nchild {\r\n}\r\n"
    assert opened.repack(opened.data).read().decode(encoding) == "\ufeff# é\r\nid: 1\r\n"


@pytest.mark.parametrize(
    ("notation", "wire", "reason"),
    [
        ("text", "1a026807", "child.13: a field that the schema lacks"),
        ("text", "1a04 1a026807", "child.child.13: a field that the schema lacks"),
        ("text", "1a00 4807", "9: a value that does not fit shade"),
        ("json", "1a010f", "child: damaged bytes"),
        ("json", "1a00 1201ff", "name: a string that is not UTF-8"),
    ],
)
def test_what_the_text_cannot_hold_is_refused_by_name(notation, wire, reason):
    with pytest.raises(FormatError, match=reason):
        patched("child {}" if notation == "text" else '{"child": {}}', "Two", notation, bytes.fromhex(wire))


def test_an_any_of_an_unknown_type_is_not_overwritten():
    with pytest.raises(FormatError, match="payload: the schema lacks the type"):
        patched("payload { [x/y] { a: 1 } }", "Three", "text", bytes.fromhex("a201050a03782f7a"))


def test_an_edit_at_the_deepest_level():
    before, after = ("child {" * 1000 + f"id: {value}" + "}" * 1000 for value in (1, 2))
    assert patched(before, "Two", "text", read_message(after, context("Two"), "text")) == after


@given(st.lists(st.integers(0, 5), max_size=12), st.lists(st.integers(0, 5), max_size=12))
def test_an_alignment_uses_each_element_once_and_keeps_order(old, new):
    staying, moved = align(old, new)
    kept = [staying[j] for j in sorted(staying)]
    assert kept == sorted(kept)
    assert len({*kept, *moved.values()}) == len(staying) + len(moved) == len({*staying, *moved})
    assert all(old[i] == new[j] for j, i in moved.items())


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("id: 2 { id: 3 }", "would not parse"),
        ("id: 2", "child would read back"),
        ("id: 2 child { id: 4 }", "child.id would read back"),
        ("id: 2 child { id: 3 } tags: 'a'", "tags would read back"),
        ("id: 2 child { id: 3 } 77: 1", "the message would read back"),
    ],
)
def test_a_fault_in_the_patcher_never_reaches_the_file(monkeypatch, written, reason):
    monkeypatch.setattr(patcher, "patch_text", lambda *arguments: written)
    with pytest.raises(FormatError, match=reason):
        patched("id: 1", "Three", "text", read_message("id: 2 child { id: 3 }", context("Three"), "text"))


@pytest.mark.parametrize(
    "text",
    ["children { id: 1 old: 1 } children < id: 1 old: 2 >", '{"children": [{"id": 1, "old": 1}, {"id": 1, "old": 2}]}'],
)
def test_one_of_two_elements_that_differ_only_in_unknown_names_is_not_removed_by_guess(text):
    notation, wire = "json" if text[0] == "{" else "text", read_message("children { id: 1 }", context("Two"), "text")
    with pytest.raises(FormatError, match=r"children\[0\] to children\[1\] differ only in names"):
        patched(text, "Two", notation, wire)
    assert patched(text.replace("2", "1"), "Two", notation, wire).count("old") == 1
    assert "old" not in patched(text, "Two", notation, b"")
