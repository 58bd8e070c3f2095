import codecs
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe import progress
from protoloupe.errors import FormatError, LimitError
from protoloupe.notation import read_message
from tests.notation.samples import context, google_reads, google_writes, kitchen, meaning, random_message, unwrap

notations = pytest.mark.parametrize("notation", ["text", "json"])


@notations
@given(seed=st.integers())
def test_reads_what_google_writes(notation, seed):
    random = Random(seed)
    name, message = random_message(random)
    text = google_writes(message, notation, random)
    expected = meaning(google_reads(text, name, notation))
    assert meaning(kitchen(name).FromString(read_message(text, context(name), notation))) == expected


@notations
@given(seed=st.integers())
def test_mangled_text_gives_bytes_or_a_position(notation, seed):
    random = Random(seed)
    name, message = random_message(random)
    text = list(google_writes(message, notation, random))
    for _ in range(3):
        at = random.randrange(len(text) + 1)
        text[at : at + random.randrange(3)] = random.choice([*"{}[]<>,:;\"'\\#-.x0\n", "null", ""])
    try:
        kitchen(name).FromString(read_message("".join(text), context(name), notation))
    except FormatError as error:
        assert str(error).startswith("line ")


@pytest.mark.parametrize(
    ("name", "notation", "text"),
    [
        ("Two", "text", "id: 0x1F; big: 017, plain: [-0x10, 3] plain: 4 plain: [] flag: t"),
        ("Two", "text", "name: 'a\"' \"b'\" # why\n '\\x41\\101\\u00e9\\n\\a' blob: '\\377\\x7\\0'"),
        ("Two", "text", "ratio: 1.5f weight: -Infinity samples: [.5, 1., 1e3, 1e40, -inf, 5]"),
        ("Two", "text", "Box < width: 1 > child: { child {} } children: [{id: 1}, <id: 2>] children []"),
        ("Two", "text", "[kitchen.extra]: 5 [ kitchen . extras ] { key: 1 } shade: 2 shades: [DARK, 1]"),
        ("Two", "text", "packed: 1 id: 2 packed: [3, 4] shade_by_id { key: 1 } shade_by_id { key: 1 value: DARK }"),
        ("Three", "text", "payload { [type.googleapis.com/kitchen.Two] { id: 3 } } mood: 77"),
        ("Three", "text", "payload { type_url: 'x/kitchen.Two' value: '\\010\\003' }"),
        ("Three", "json", '{"id": "12", "display_name": "\\ud83d\\ude00\\/", "stamp": 9007199254740993, "mood": 2}'),
        ("Three", "json", '{"id": 1e2, "ratio": "-Infinity", "samples": ["1.5", 2, "NaN"], "blob": "-_8"}'),
        ("Three", "json", '{"child": null, "tags": null, "number": null, "word": "", "nickname": "n", "counts": {}}'),
        ("Three", "json", '{"created": "1972-01-01T10:00:20.021+02:00", "timeout": "-0.5s", "byId": {"-1": {}}}'),
        ("Three", "json", '{"details": {"a": [null, {"b": []}, 1, "x", false], "@type": {}}}'),
        ("Three", "json", '{"payload": {"id": 3, "child": {}, "@type": "type.googleapis.com/kitchen.Two"}}'),
        ("Three", "json", '{"payload": {"value": "1s", "@type": "x/google.protobuf.Duration"}, "\\u0069d": 1}'),
        ("Two", "json", '{"[kitchen.extra]": 5, "box": {"labels": ["a"]}, "shadeById": {"1": "DARK"}}'),
    ],
)
def test_spellings_mean_what_google_reads(name, notation, text):
    read = kitchen(name).FromString(read_message(text, context(name), notation))
    assert meaning(read) == meaning(google_reads(text, name, notation))


def test_bytes_are_in_the_order_of_the_text_with_defaults_kept():
    assert (
        read_message("flag: true id: 0 deltas: 1 deltas: [2]", context("Three"), "text").hex() == "900101080052020204"
    )


def test_numbered_fields_stand_among_named_ones():
    text = "id: 1 13: 7 30: 0x00000001 31 { 1: 'a' } 32 < 1: -1 >"
    expected = "0801 6807 f50101000000 fa01030a0161 8302 08ffffffffffffffffff01 8402"
    assert read_message(text, context("Two"), "text") == bytes.fromhex(expected)


@pytest.mark.parametrize(
    ("notation", "text", "message"),
    [
        ("text", "id: 1\n  child {\n", "line 3, column 1: expected } to close the { of line 2, found the end"),
        ("text", "id 1", "line 1, column 4: expected : or { after id, found 1"),
        ("text", "\r\nword: 'abc\r\n", "line 2, column 7: this string is not closed"),
        ("text", "id: 2147483648", "line 1, column 5: id cannot be 2147483648: int32 holds -2147483648 to"),
        ("text", "id: [1]", "column 5: id is not repeated"),
        ("text", "deltas: [1 2]", "column 12: expected , or ], found 2"),
        ("text", "child { >", "column 9: expected } to close"),
        ("text", "id: 1 id: 2", "column 7: id is given twice"),
        ("text", "word: 'a' number: 1", "word and number are both given"),
        ("text", "word: '\\377'", "not UTF-8"),
        ("text", "\n idd: 1", "line 2, column 2: kitchen.Three has no field idd"),
        ("text", "mood: SAD", "column 7: kitchen.Mood has no value SAD"),
        ("text", "536870912: 1", "a field number is at most"),
        ("json", "", "line 1, column 1: expected {, found the end"),
        ("json", '{"id": 1,\n}', "line 1, column 9: this , stands between no two fields"),
        ("json", '{"id": 1\n "flag": true}', "line 2, column 2: expected , or }"),
        ("json", "{id: 1}", "column 2: expected a name in double quotes"),
        ("json", '{"id": 1.5}', "id cannot be 1.5: expected an integer"),
        ("json", '{"id": 1e999999999999999999999}', "out of range"),
        ("json", '{"ratio": 1e39}', "too large for a float"),
        ("json", '{"word": "\\ud800"}', "half of a surrogate pair"),
        ("json", '{"tags": [null]}', "expected a string"),
        ("json", '{"created": "yesterday"}', "column 13: expected a time"),
        ("json", '{"payload": {"id": 1}}', 'an Any needs "@type"'),
        ("json", '{"\\u001b": 1}', r"has no field \x1b"),
        ("json", '[{"id": 1}]', "column 1: expected {, found [; an array is not one message"),
        ("json", "// saved by hand\n{}", "JSON has no comments"),
        ("json", "```json\n{}\n```", "remove the Markdown fence"),
        ("json", '{"ratio": NaN}', "column 11: expected a value, found NaN; JSON needs quotes"),
        ("json", "{} {}", "column 4: expected the end of the text"),
    ],
)
def test_errors_give_the_place_and_the_cause(notation, text, message):
    with pytest.raises(FormatError) as caught:
        read_message(text, context("Three"), notation)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("notation", "text"),
    [
        ("text", "id: 1\nold { a: [1, {b: 2}] }\nmood: SAD\nold {}\npayload { [x/no.Such] { a: 1 } }"),
        ("json", '{"id": 1,\n"old": {"a": [[1], {}]},\n"mood": "SAD",\n"old": 1,\n"payload": {"@type": "x/no.Such"}}'),
    ],
)
def test_unknown_names_are_notes_in_a_file(notation, text):
    opened = unwrap(text, "Three", notation)
    assert kitchen("Three").FromString(opened.data.read()) == kitchen("Three")(id=1, payload={"type_url": "x/no.Such"})
    assert [problem.message.removesuffix("; it stays in the text") for problem in opened.problems] == [
        "line 2 (and 1 more): kitchen.Three has no field old",
        "line 3: kitchen.Mood has no value SAD",
        "line 5: the schema has no type no.Such",
    ]
    assert not any(problem.is_damage for problem in opened.problems)


@pytest.mark.parametrize(("notation", "text"), [("text", "# é\nword: 'é'\n"), ("json", '{\n"word": "é"\n}\n')])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_boms_and_line_ends_change_nothing(notation, text, line_end, encoding):
    data = ("\ufeff" + text.replace("\n", line_end)).encode(encoding)
    assert unwrap(data, "Three", notation).data.read() == b"\x32\x02\xc3\xa9"


def test_another_encoding_is_named():
    with pytest.raises(FormatError, match="line 2: the text format is not valid UTF-8"):
        unwrap(codecs.encode("id: 1\nword: 'é'", "latin-1"), "Three", "text")


@pytest.mark.parametrize("field", ["child", "unknown"])
@notations
def test_nesting_stops_at_the_limit(notation, field):
    def nested(depth):
        return (
            f"{field}{{" * depth + "}" * depth if notation == "text" else f'{{"{field}":' * depth + "{}" + "}" * depth
        )

    assert bool(unwrap(nested(1000), "Three", notation).data) == (field == "child")
    with pytest.raises(LimitError, match="1,000 levels"):
        unwrap(nested(1001), "Three", notation)


@notations
def test_reading_can_be_cancelled(notation):
    def cancel(*_):
        raise progress.Interrupted

    numbers = "[" + "1," * 20000 + "1]"
    with progress.watching(cancel), pytest.raises(progress.Interrupted):
        unwrap(f"deltas: {numbers}" if notation == "text" else f'{{"deltas": {numbers}}}', "Three", notation)
