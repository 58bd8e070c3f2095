"""The reading kernel gives what the readers give without it: the same bytes, notes and errors."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.document.document import Document, Options
from protoloupe.errors import FormatError, LimitError
from protoloupe.notation import reader_class
from protoloupe.notation.base_reader import Reader
from protoloupe.storage.rope import Rope
from protoloupe.tree.message_node import MessageNode
from tests import kitchen
from tests.notation.samples import context, google_writes, random_message

notations = pytest.mark.parametrize("notation", ["text", "json"])

TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|[\w.+-]+|\s+|.""", re.DOTALL)
NUMBERS = [
    "0", "-0", "00", "1", "+1", "-1", "2", "77", "017", "08", "0x1F", "-0x10", "127", "128", "1.", ".5", "1.0",
    "1.5f", "1e3", "1E+2", "1e", "1e-400", "1e39", "3.4e38", "1e999", "-1.5e-3", "1-1", "1_0", "2147483647",
    "2147483648", "-2147483648", "-2147483649", "4294967295", "4294967296", "999999999999999999",
    "-999999999999999999", "9223372036854775807", "9223372036854775808", "-9223372036854775808",
    "18446744073709551615", "18446744073709551616", "٣",
]  # fmt: skip
WORDS = ["true", "false", "True", "t", "null", "nullx", "nan", "NaN", "inf", "-inf", "Infinity", "-Infinity"]
WORDS += ["DARK", "NOPE", "id", "packed", "child", "nope", "7"]
STRINGS = ['""', "'a'", '"a" "b"', '"a"\xa0"b"', "\"a\"#c\n'b'", '"\t"', '"\r"', '"\n"', '"é😀"', '"\ud800"', '"1.5s"']
STRINGS += [rf'"\{each}"' for each in ("377", "400", "x7", "u00e9", "ud83d", "u12", "q", "/", '"', "\\", "\n", "u0031")]
PUNCTUATION = [*"{}[]<>,:;\"'\\#-", "", "[]", "{}", "[1, 2]", "[1,]", "- 1", "[kitchen.extra]", "[ kitchen.extra ]"]
GAPS = ["", " ", "\r\n", "\r", "\t", "\f", "\xa0", "\0", " # note }\n", "#\r", ",", " ; "]
VALUES = NUMBERS + WORDS + STRINGS + [f'"{each}"' for each in NUMBERS + WORDS]


def outcome(text, name, notation, uses_kernel, **options):
    reader = reader_class(notation)(text, context(name), **options)
    reader.uses_kernel = uses_kernel
    try:
        return reader.read(), reader.notes()
    except (FormatError, LimitError) as error:
        return str(error)


def assert_same(text, name, notation):
    could_be_a_file = "\ud800" not in text
    for options in ({"is_strict": True}, {"is_strict": False, "keeps_unknown": could_be_a_file}):
        assert outcome(text, name, notation, True, **options) == outcome(text, name, notation, False, **options), text


def respelled(text, random):
    tokens = TOKEN.findall(text) or [""]
    for _ in range(random.randrange(1, 3)):
        at = random.randrange(len(tokens))
        if random.random() < 0.2:
            tokens[at:at] = tokens[at : at + random.randrange(12)]
        elif tokens[at].isspace():
            tokens[at] = random.choice(GAPS)
        else:
            tokens[at] = random.choice(VALUES if random.random() < 0.8 else PUNCTUATION)
    return "".join(tokens)


@notations
@given(seed=st.integers())
def test_random_messages_in_odd_spellings(notation, seed):
    random = Random(seed)
    name, message = random_message(random)
    text = google_writes(message, notation, random)
    for each in (text, *(respelled(text, random) for _ in range(4))):
        assert_same(each, name, notation)


@notations
@pytest.mark.parametrize("name", ["Two", "Three"])
def test_each_odd_value_in_each_kind_of_field(name, notation):
    fields = context(name).message_type.fields
    for field in {(each.type, each.is_packed, each.message_type): each for each in fields}.values():
        for value in VALUES:
            listed = f"[{value}]" if field.is_repeated else value
            assert_same(
                f"{field.name}: {value}" if notation == "text" else f'{{"{field.name}": {listed}}}', name, notation
            )


@pytest.mark.parametrize(
    "text",
    [
        "packed: 1 packed: [] packed: [2, 3]; packed: 4 id: 1 packed: 5 plain: [] packed: 6",
        "packed: 1\xa0packed: 2 packed:\f3 packed: - 4 packed: 5 nope: 1 packed: 6",
        "child { packed: [] } children [] children: [{}, <id: 1,>] child { ; }",
        "child {" * 70 + "id: 1" + "}" * 70,
        "child {" * 1001 + "}" * 1001,
        f"child {{ name: '{'x' * 20_000}' packed: [{'300, ' * 99} 1] }}",
    ],
    ids=lambda text: text[:30],
)
def test_packed_runs_depth_and_long_values(text):
    assert_same(text, "Two", "text")


@notations
def test_the_reader_is_given_only_the_members_around_an_unknown_name(notation, monkeypatch):
    usual, odd = ("children { id: 1 name: 'a' packed: 1 }", "children { id: 1 nope: 2 name: 'a' }")
    text = " ".join([usual] * 50 + [odd] + [usual] * 50)
    if notation == "json":
        usual, odd = '{"id": 1, "name": "a", "packed": [1]}', '{"id": 1, "nope": 2, "name": "a"}'
        text = f'{{"children": [{", ".join([usual] * 50 + [odd] + [usual] * 50)}]}}'
    names, members = [], Reader.members

    def listed(*arguments):
        for member in members(*arguments):
            names.append(member[2].strip('"'))
            yield member

    monkeypatch.setattr(Reader, "members", listed)
    _, notes = outcome(text, "Two", notation, True, is_strict=False)
    assert names == ["children", "nope"]
    assert [note.what for note in notes] == ["kitchen.Two has no field nope"]


@given(seed=st.integers())
def test_json_lines_in_bulk_are_those_read_one_by_one(seed):
    random = Random(seed)
    lines = ['{"id": 1}', '{"name": "é", "children": [{}]}', '{"nope": 1}', '{"id": 1, "id": 2}', "{", "{} {}", "{}\f"]
    heads, tails = ["", "", " \t", "\ufeff", " \ufeff", "\ufeff\n"], ["\n", "\r\n", "\r", " \n\n", "\n\f"]
    text = "".join(random.choice(heads) + random.choice(lines) + random.choice(tails) for _ in range(12))
    data = Rope(text.encode().replace("é".encode(), b"\xe9", random.randrange(2)))
    stream = Document(data, Options(kitchen.registry(), "Two", layers=("jsonl",))).snapshot.root
    assert [(item.start, item.payload_start, item.end) for item in stream.items] == [
        (start, (frame := stream.framing.read_frame(data, start, data.size)).payload_start, frame.end)
        for start in (item.start for item in stream.items)
    ]
    decoded = [each for block in range(len(stream.table.index.blocks)) for each in stream.decoded_lines(block)]
    for record, message in zip(stream.elements, decoded, strict=True):
        is_usual = isinstance(record, MessageNode) and not record.content.enclosure.stack.problems
        if message is None:
            assert (
                not is_usual
                or record.occurrence.content.read().startswith("\ufeff".encode())
                or b"\f" in record.occurrence.data.read()
            )
        else:
            assert is_usual
            assert message == record.payload.read()
