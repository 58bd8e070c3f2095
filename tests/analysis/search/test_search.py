import base64
import gzip
import io
import json
import re
import struct
import zipfile
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe import progress
from protoloupe.analysis.search import Mode, SearchQuery, find, prefilter, preview, regexes, replace_all
from protoloupe.errors import FormatError, LimitError
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import ScalarNode
from protoloupe.tree.overrides import FieldOverride
from tests.analysis.tensors.building import ONNX, TENSORFLOW, built, encoded
from tests.kitchen import delimited, document, every_node, oracle_type, saved, typed_encodings

Three = oracle_type("kitchen.Three")


def three(**fields):
    return document(Three(**fields).SerializeToString(), "kitchen.Three")


def found(doc, text, mode=Mode.VALUE, under="", **options):
    matches = list(find(doc.node(under), SearchQuery(text, mode, **options)))
    for match in matches:
        assert doc.node(match.node.path).payload.read() == match.node.payload.read()
    return [(match.node.path, match.value) for match in matches]


def paths(*arguments, **options):
    return [path for path, _ in found(*arguments, **options)]


@pytest.fixture
def sample():
    doc = Three(id=7, display_name="Éric eric eric", ratio=0.1, mood=2, deltas=[-7, 7, 3], blob=b"\0eric", flag=True)
    doc.counts["eric"] = 1
    doc.children.add(tags=["x", "Eric\n"], samples=[7.0])
    doc.payload.Pack(Three(word="generic", mood=1))
    return document(doc.SerializeToString(), "kitchen.Three")


@pytest.mark.parametrize(
    ("text", "mode", "options", "expected"),
    [
        ("eric", Mode.VALUE, {}, ["display_name", 'counts["eric"]', "blob", "payload.word"]),
        ("éRIC", Mode.TEXT, {"ignore_case": True}, ["display_name"]),
        ("ERIC\n", Mode.TEXT, {"ignore_case": True, "whole": True}, ["children[0].tags[1]"]),
        ("eric", Mode.TEXT, {"under": "payload"}, ["payload.word"]),
        ("7", Mode.VALUE, {}, ["id", "children[0].samples[0]", "deltas[1]"]),
        ("-7", Mode.NUMBER, {}, ["deltas[0]"]),
        ("0x7", Mode.NUMBER, {"under": "deltas"}, ["deltas[1]"]),
        ("0.1", Mode.VALUE, {}, ["ratio"]),
        ("EAGER", Mode.VALUE, {}, ["mood"]),
        ("CALM", Mode.VALUE, {}, ["payload.mood"]),
        ("true", Mode.VALUE, {}, ["flag"]),
        ("a", Mode.ENUM, {"ignore_case": True}, ["mood", "payload.mood"]),
        ("mood", Mode.FIELD, {}, ["mood", "payload.mood"]),
        ("tag", Mode.FIELD, {}, ["children[0].tags"]),
        ("10", Mode.FIELD, {}, ["deltas"]),
        (r"^[Ee]ric\b", Mode.REGEX, {}, ['counts["eric"]', "children[0].tags[1]"]),
        (r"gen\w+|nothing", Mode.REGEX, {"whole": True}, ["payload.word"]),
        ("0x00, 0x65", Mode.HEX, {}, ["blob"]),
        ("70 02", Mode.HEX, {}, ["mood"]),
        ("52 03 0d", Mode.HEX, {}, ["deltas"]),
    ],
)
def test_each_kind_of_query(sample, text, mode, options, expected):
    assert paths(sample, text, mode, **options) == expected


@pytest.mark.parametrize(
    ("data", "text", "expected"),
    [
        ("0a026869", "hi", [("1", "hi")]),
        ("0a026869", "105", [("1:message.13", "105")]),
        ("08feffffffffffffffff01", "-2", [("1:int64", "-2")]),
        ("0805", "-3", [("1:sint64", "-3")]),
        ("0805", "5", [("1", "5")]),
        ("08858000", "5", [("1", "5")]),
        ("0d0000c03f", "1.5", [("1:float", "1.5")]),
        ("0a040102ac02", "300", [("1[-1][2]", "300")]),
        ("0a08" + struct.pack("<2f", 0, 2.5).hex(), "2.5", [("1:packed:float[-1][1]", "2.5")]),
        ("0a050a03610962", "\n\x03a\t", [("1:bytes", "0a03610962")]),
        ("088180808080808010", "9007199254740992", []),
        ("0801 120a 68656c6c6f", "hello", [("!damage", "120a68656c6c6f")]),
    ],
)
def test_a_field_with_no_schema_is_found_under_any_reading(data, text, expected):
    assert found(document(data), text) == expected


@given(typed_encodings(), st.sampled_from(["a", "中", "xx", "0", "1", "-1", "300", "DARK", "true", "false"]))
def test_the_shortcuts_find_what_reading_every_row_finds(monkeypatch, case, text):
    monkeypatch.setattr(prefilter, "_WINDOW", 7)
    doc = document(case[1], case[0])

    def fits(node):
        if not isinstance(node, ScalarNode) or not node.is_present:
            return False
        value = node.value
        if isinstance(value, str | bytes):
            return text.encode() in node.payload.read()
        if isinstance(value, bool):
            return str(value).lower() == text
        named = node.enum_type and node.enum_type.values_by_number.get(value)
        return (named and named.name == text) or (text[-1].isdigit() and value == int(text))

    nodes = list(every_node(doc.root))
    keyed = [node.path for node in nodes if node.entry and fits(node.entry.get("key"))]
    ours = [match.node.path for match in find(doc.root, SearchQuery(text))]
    assert len(ours) == len(set(ours))
    assert {path for path in ours if ":" not in path} == {*keyed, *(node.path for node in nodes if fits(node))}


@given(st.text("ab|()?*+.\\[]{}^$1,d", max_size=7), st.text("ab.1d|", max_size=5))
def test_a_match_holds_one_of_the_required_texts(expression, text):
    try:
        is_match = regexes.Expression(expression, False, False)._search(text, 0)
    except (FormatError, LimitError):
        return
    required = regexes.required_texts(expression)
    assert not is_match or required is None or any(each in text for each in required)


ADDRESS = "josé+1@example.com"
AS_JSON = json.dumps({"mail": ADDRESS, "padding": "ab" * 40}, ensure_ascii=False).encode()


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("a.json", data)
    return archive.getvalue()


@pytest.mark.parametrize("type_name", ["kitchen.Three", None])
@pytest.mark.parametrize(
    ("layers", "value"),
    [
        ("base64", b"Basic " + base64.b64encode(f"{ADDRESS}:secret".encode())),
        ("base64", b"eyJhbGciOiJub25lIn0." + base64.urlsafe_b64encode(AS_JSON).rstrip(b"=") + b".c2ln"),
        ("hex", b"id=" + ADDRESS.encode().hex().encode()),
        ("url", f"https://host/?to={quote(ADDRESS)}".encode()),
        ("JSON", json.dumps({"mail": ADDRESS}).encode()),
        ("UTF-16", ADDRESS.encode("utf-16")),
        ("zip:a.json", zipped(AS_JSON)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_unpack_finds_text_in_what_is_no_message(layers, value, type_name):
    doc = document(Three(blob=value, children=[Three(blob=value)]).SerializeToString(), type_name)
    assert paths(doc, ADDRESS) == paths(doc, "eve@example.com", unpack=True) == []
    first, second = (shown for _, shown in found(doc, ADDRESS, unpack=True))
    assert first == second and first.startswith(f"(inside {layers}) ") and ADDRESS in first
    assert [each.text for each in preview(doc.root, SearchQuery(ADDRESS, unpack=True), "x")] == [None, None]


def test_unpack_takes_no_short_text_from_a_word_that_only_looks_like_base64():
    assert b"+-" in base64.b64decode("administrators==")
    assert paths(three(word="administrators"), "+-", unpack=True) == []


def test_unpack_names_a_value_that_is_too_large_to_unpack_whole(monkeypatch):
    monkeypatch.setattr("protoloupe.analysis.search.unpacking.MAX_SIZE", 16)
    doc, named = three(word="." * 16 + quote(ADDRESS)), []
    assert list(preview(doc.root, SearchQuery(ADDRESS, unpack=True), "x", lambda path, _: named.append(path))) == []
    assert named == ["word"]


def test_values_are_found_inside_layers():
    message = Three(word="needle" * 20).SerializeToString()
    packed = gzip.compress(message)
    frames = b"".join(bytes([flag]) + len(each).to_bytes(4) + each for flag, each in enumerate([message, packed]))
    assert paths(document(frames, "kitchen.Three", ["grpc"]), "needle" * 3) == ["[0].word", "[1].word"]
    lines = b'{"id": 1}\n{"word": "n\\u0065edle", "id": 300}\n'
    assert paths(document(lines, "kitchen.Three", ["jsonl"]), "needle") == ["[1].word"]
    doc = three(child=Three(word=base64.b64encode(message).decode()))
    assert paths(doc, "needle") == []
    assert paths(doc, "needle", unpack=True) == ["child.word:base64:message.6"]
    doc.set_override((8, 6), FieldOverride("kitchen.Three", ("base64",)))
    assert paths(doc, "needle") == ["child.word.word"]


def test_a_split_message_is_searched_once_and_overridden_values_too():
    doc = document(delimited(8, delimited(2, b"ab")) + delimited(8, delimited(2, b"abc")), "kitchen.Three")
    assert paths(doc, "ab") == ["child.2[0]", "child.display_name"]


def test_a_rare_value_makes_few_nodes(monkeypatch):
    doc = three(children=[Three(id=at, word="rare one" if at == 4321 else "usual") for at in range(9000)])
    made, original = [], MessageNode.__init__
    monkeypatch.setattr(MessageNode, "__init__", lambda *arguments: made.append(original(*arguments)))
    assert paths(doc, "rare one") == paths(doc, "^ra+re", Mode.REGEX) == ["children[4321].word"]
    assert len(made) < 10


def test_deep_nesting_and_long_values():
    data = delimited(2, b"." * 2_000_000 + b"\x1b[deep")
    for _ in range(900):
        data = delimited(8, data)
    for mode, text in ((Mode.TEXT, "deep"), (Mode.REGEX, "[d]e+p$")):
        [match] = find(document(data, "kitchen.Three").root, SearchQuery(text, mode))
        assert match.node.path == "child." * 900 + "display_name"
        assert re.fullmatch(r"…\.+\\x1b\[deep", match.value)


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("", Mode.VALUE),
        ("(", Mode.REGEX),
        ("abc", Mode.HEX),
        (" ", Mode.HEX),
        ("x", Mode.NUMBER),
        ("\ud800", Mode.TEXT),
    ],
)
def test_a_query_that_means_nothing_is_refused_at_once(sample, text, mode):
    with pytest.raises(FormatError):
        find(sample.root, SearchQuery(text, mode))


def test_a_slow_expression_can_be_cancelled_and_has_a_limit(monkeypatch):
    doc, query = three(word="a" * 60 + "!"), SearchQuery(r"(a|aa)+\1$", Mode.REGEX)

    def cancel(activity, done, total):
        if activity == "Matching":
            raise progress.Interrupted

    with pytest.raises(progress.Interrupted), progress.watching(cancel):
        list(find(doc.root, query))
    monkeypatch.setattr(regexes, "_TIMEOUTS", (0.01,))
    with pytest.raises(LimitError, match="seconds"):
        list(find(doc.root, query))
    with pytest.raises(LimitError, match="repeats"):
        find(doc.root, SearchQuery("(a{9999}){9999}", Mode.REGEX))


def test_replace_all_is_previewed_and_is_one_step(sample):
    before = saved(sample)
    planned = list(preview(sample.root, SearchQuery("eric"), "\\1" * 70))
    assert [each.text is None for each in planned] == [False, True, False, False]
    assert saved(sample) == before
    assert replace_all(sample, planned) == 3
    message, packed, new = Three.FromString(saved(sample)), Three(), "\\1" * 70
    assert message.payload.Unpack(packed)
    assert (message.display_name, message.blob, packed.word) == (f"Éric {new} {new}", b"\0" + new.encode(), f"gen{new}")
    assert message.counts == {"eric": 1}
    sample.undo()
    assert saved(sample) == before


@pytest.mark.parametrize(
    ("query", "new", "expected"),
    [
        (SearchQuery("7"), "-300", {"id": -300, "level": 7}),
        (SearchQuery("calm", ignore_case=True), "EAGER", {"mood": 2}),
        (SearchQuery(r"(\w)-(\w)", Mode.REGEX), r"\2+\1", {"word": "b+a d+c"}),
        (SearchQuery("a", Mode.REGEX), r"\9", {}),
        (SearchQuery("2d", Mode.HEX), "ff", {}),
        (SearchQuery("2d", Mode.HEX), "", {"word": "ab cd"}),
        (SearchQuery("word", Mode.FIELD), "x", {}),
    ],
)
def test_a_value_that_the_replacement_does_not_fit_is_kept(query, new, expected):
    fields = {"id": 7, "level": 7, "mood": 1, "word": "a-b c-d"}
    doc = three(**fields)
    planned = list(preview(doc.root, query, new))
    assert planned
    replace_all(doc, planned)
    assert Three.FromString(saved(doc)) == Three(**fields | expected)


@pytest.mark.parametrize("mode", [Mode.VALUE, Mode.TEXT, Mode.REGEX])
@pytest.mark.parametrize("weights", [b"\0\x80sid\xff\1\2", b"all sid!"])
def test_text_is_never_replaced_in_tensor_data(mode, weights):
    def model(word):
        tensor = {"name": word, "raw_data": weights, "string_data": [word.encode()]}
        return {"graph": {"initializer": [tensor], "node": [{"attribute": [{"t": tensor}]}]}}

    doc = built("onnx.ModelProto", **model("sid"))
    rows = list(preview(doc.root, SearchQuery("sid", mode), "emb"))
    assert [row.new for row in rows if row.text is None] == ["kept: text is not replaced in a tensor's data"] * 2
    replace_all(doc, rows)
    assert saved(doc) == encoded("onnx.ModelProto", **model("emb"))


def test_tensor_data_is_known_in_any_format_and_takes_hex_and_numbers():
    def texts(doc, query, replacement):
        return [row.text for row in preview(doc.root, query, replacement)]

    assert texts(built(TENSORFLOW, tensor_content=b"sid!"), SearchQuery("sid"), "emb") == [None]
    for name, field in [("WeightParams", "rawValue"), ("MILSpec.TensorValue.RepeatedBytes", "values")]:
        assert texts(built(f"CoreML.Specification.{name}", **{field: b"sid!"}), SearchQuery("sid"), "emb") == [None]
    assert texts(document(delimited(9, b"sid!") * 2, ONNX), SearchQuery("sid"), "emb") == [None, None]
    assert texts(built(ONNX, raw_data=b"sid!"), SearchQuery("73", Mode.HEX), "00") == ["00696421"]
    assert texts(built(ONNX, float_data=[5]), SearchQuery("5"), "6") == ["6"]
