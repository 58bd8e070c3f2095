import gzip
import random
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.analysis.diff import Mark, compare, copy_across
from protoloupe.tree.message_node import MessageNode
from protoloupe.wire import codec
from tests import kitchen
from tests.analysis.tensors.building import ONNX, built, encoded
from tests.kitchen import canonical, delimited, document, oracle_type, saved, typed_encodings, varint

Two, Three = oracle_type("kitchen.Two"), oracle_type("kitchen.Three")


def opened(value, name):
    return document(value, name) if isinstance(value, str | bytes) else document(value.SerializeToString(), name)


def differences(old, new, name="kitchen.Three"):
    return list(compare(opened(old, name).root, opened(new, name).root))


def lines(old, new, name="kitchen.Three"):
    return [f"{each.mark} {each.path}" for each in differences(old, new, name)]


def real(old, new):
    return [each for each in compare(old.root, new.root) if each.mark is not Mark.ENCODING]


def copy(target, ours, source, theirs):
    copy_across(target, ours, source.root, theirs)


@st.composite
def relatives(draw):
    """Two encodings that often mean the same: fields dropped, doubled or moved, or written anew by Google."""
    name, old = draw(typed_encodings())
    fields = [old[field.start : field.end] for field in codec.decode_fields(old)]
    new = b"".join(draw(st.permutations(fields) | st.lists(st.sampled_from(fields or [b""]), max_size=7)))
    if not draw(st.integers(0, 3)):
        new += draw(kitchen.encodings(oracle_type(name).DESCRIPTOR))
    if draw(st.booleans()):
        new = oracle_type(name).FromString(draw(st.sampled_from([old, new]))).SerializePartialToString()
    return name, old, new


def has_unknown_fields(message):
    return len(canonical(message)) != len(message.SerializePartialToString())


@given(relatives())
def test_there_is_a_real_difference_just_when_google_reads_other_values(case):
    name, old, new = case
    found = differences(old, new, name)
    first, second = (oracle_type(name).FromString(data) for data in (old, new))
    is_real = any(each.mark is not Mark.ENCODING for each in found)
    assert bool(found) == (old != new)
    if canonical(first) != canonical(second):
        assert is_real
    elif not has_unknown_fields(first) and not has_unknown_fields(second):
        assert not is_real


@given(relatives(), st.booleans())
def test_copying_every_difference_across_makes_the_values_equal(case, is_raw):
    name, old, new = case
    if not is_raw:
        old, new = (canonical(oracle_type(name).FromString(data)) for data in (old, new))
    source, target = (document(data, None if is_raw else name) for data in (old, new))
    for _ in range(100):
        if not (left := real(source, target)):
            break
        copy(target, left[0].new, source, left[0].old)
    assert not left
    assert is_raw or canonical(oracle_type(name).FromString(saved(target))) == old
    while target.undo():
        pass
    assert saved(target) == new


@given(st.binary(max_size=24), st.binary(max_size=6), st.sampled_from([None, *kitchen.TYPES]))
def test_any_bytes_can_be_compared(data, tail, name):
    assert bool(differences(data, data + tail, name)) == bool(differences(data + tail, data, name)) == bool(tail)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0801", "0802", ["~ id"]),
        ("0801", "088100", ["= id"]),
        ("0801", "08050801", ["= id"]),
        ("", "0800", ["= id"]),
        ("", "7800", ["+ level"]),
        ("0801 120161", "120161 0801", ["= ."]),
        ("120161", "12810061", ["= display_name"]),
        ("52020204", "50025004", ["= deltas"]),
        ("4205 0801120161", "4202 0801 4203 120161", ["= child"]),
        ("2801", "2801 320161", ["- number", "+ word"]),
        ("", "2500000080", ["+ ratio"]),
        ("250000c07f", "250100c07f", ["~ ratio"]),
        ("1a050a01611001 1a050a01621002", "1a050a01621002 1a050a01611001", ["= counts"]),
        (
            "1a050a01611001 1a050a01621002",
            "1a050a01621003 1a030a0163",
            ['~ counts["b"]', '+ counts["c"]', '- counts["a"]'],
        ),
        ("1a030a0161", "1a050a01611000", ['= counts["a"]']),
        ("4a020801 4a03088100", "4a03088100 4a020801", ["= children[0].id", "= children[1].id"]),
        ("f80101", "f80102", ["~ 31"]),
        ("0801", "0801 0d01000000", ["+ 1[1]"]),
        ("0801 120361", "0802 120361", ["~ id"]),
        ("0801 1203616263", "0801 120361", ["- display_name", "+ !damage"]),
    ],
)
def test_marks(old, new, expected):
    assert lines(old, new) == expected


def test_the_message_in_an_any_is_compared_by_its_fields():
    old, new = Three(), Three()
    old.payload.Pack(Three(id=1, word="a"))
    new.payload.Pack(Three(id=2, word="a"))
    assert [(each.path, each.values) for each in differences(old, new)] == [("payload.id", "1 -> 2")]


def test_containers_do_not_count():
    text = document(b'word: "a"\nid: 1\n', "kitchen.Three", ["text"])
    packed = document(gzip.compress(Three(id=2, word="a").SerializeToString()), "kitchen.Three", ["gzip"])
    assert [each.path for each in real(text, packed)] == ["id"]
    json = document(b'{"id": 1}\n{"id": 3}\n{"id": 2}', "kitchen.Three", ["jsonl"])
    stream = document("020801 020802", "kitchen.Three", ["delimited"])
    assert [(each.mark, each.path) for each in compare(stream.root, json.root)] == [("+", "[1]")]
    assert [(each.mark, each.path) for each in real(document("0801", "kitchen.Three"), stream)] == [("+", "[1]")]


@given(st.lists(st.sampled_from([0, 1, 300]), max_size=150), st.data())
def test_one_inserted_element_is_one_line_however_the_list_repeats(values, data):
    longer = list(values)
    longer.insert(data.draw(st.integers(0, len(values))), data.draw(st.sampled_from([0, 1, 300])))
    for make in (lambda each: Three(deltas=each), lambda each: Three(children=[Three(id=value) for value in each])):
        assert [line[0] for line in lines(make(values), make(longer))] == ["+"]
        assert [line[0] for line in lines(make(longer), make(values))] == ["-"]


def test_scattered_edits_in_a_long_list_make_few_nodes(monkeypatch):
    old = [Three(id=at + 1, word=f"record {at}") for at in range(20_000)]
    new = [*old[:100], Three(id=-1), *old[100:5000], *old[5400:]]
    new[9000] = Three(id=new[9000].id, word="edited")
    new[15_000:15_001] = Three(flag=True), Three(id=new[15_000].id, word="edited")
    made, original = [], MessageNode.__init__
    monkeypatch.setattr(MessageNode, "__init__", lambda *arguments: made.append(original(*arguments)))
    assert lines(Three(children=old), Three(children=new)) == [
        "+ children[100]",
        *(f"- children[{at}]" for at in range(5000, 5400)),
        "~ children[9000].word",
        "+ children[15000]",
        "~ children[15001].word",
    ]
    assert len(made) < 1500  # three for each element that differs, and none for the rest


def test_lists_line_up_where_no_bytes_agree():
    def listed(ids, is_reversed):
        fields = ([b"\x08" + varint(at), delimited(6, b"w%d" % at)] for at in ids)
        return b"".join(delimited(9, b"".join(each[::-1] if is_reversed else each)) for each in fields)

    found = lines(listed(range(1, 700), False), listed([*range(1, 400), 999, *range(400, 700)], True))
    assert [line for line in found if line[0] != "="] == ["+ children[399]"]


def test_large_values_and_long_lists_are_summarised():
    blob = bytearray(random.Random(1).randbytes(600_000))
    old = Three(blob=bytes(blob), samples=range(5000), word="x" * 5000)
    blob[1000] ^= 1
    blob[500_000] ^= 1
    new = Three(blob=bytes(blob), samples=[at + at % 2 / 4 for at in range(5000)], word="x" * 2000 + "y" + "x" * 3000)
    assert {each.path: each.note for each in differences(old, new)} == {
        "blob": "2 of 600,000 bytes changed, from offset 1,000 to 500,000",
        "samples": "2,500 of 5,000 values changed, the first at [1]; the largest change is 0.25",
        "word": "at offset 2,000, 0 bytes became 1",
    }
    source, target = opened(old, "kitchen.Three"), opened(new, "kitchen.Three")
    while left := real(source, target):
        copy_across(target, left[0].new, source.root, left[0].old)
    assert Three.FromString(saved(target)) == old


@pytest.mark.parametrize("changed", [[], [4000]])
def test_a_long_list_is_the_same_packed_or_not(changed):
    values = [at * at * (-1) ** at for at in range(5000)]
    edited = [value + (at in changed) for at, value in enumerate(values)]
    unpacked = b"".join(b"\x20" + varint(value % 2**64) for value in edited)
    unpacked += delimited(20, struct.pack("<5000f", *values))
    expected = [*(f"~ packed[{at}]" for at in changed), "= packed", "= samples"]
    assert lines(Two(packed=values, samples=values), unpacked, "kitchen.Two") == expected


@pytest.mark.parametrize(
    ("code", "kind", "value", "largest"),
    [
        (1, "float32", 1.25, "; the largest change is 0.25"),
        (7, "int64", -3, "; the largest change is 4"),
        (10, "float16", np.nan, ""),
    ],
)
def test_a_tensors_raw_bytes_are_summarised_as_its_elements(code, kind, value, largest):
    def tensor(values):
        return b"\x08\x14\x08\x1e\x10" + varint(code) + delimited(9, values.tobytes())

    old = np.ones((20, 30), kind)
    new = old.copy()
    new[3, 4] = new[19, 29] = value
    [found] = differences(tensor(old), tensor(new), "onnx.TensorProto")
    assert found.note == f"2 of 600 {kind} values changed, the first at [3, 4]{largest}"
    [found] = differences(tensor(old[1:]), tensor(new[1:]), "onnx.TensorProto")  # short of its shape
    assert "bytes changed" in found.note


def test_deep_nesting():
    old, new = b"\x08\x01", b"\x08\x02"
    for _ in range(990):
        old, new = delimited(9, old), delimited(9, new)
    assert lines(old, new) == ["~ " + "children[0]." * 990 + "id"]


def test_a_long_list_against_an_absent_one_is_one_line():
    floats = encoded(ONNX, name="w", float_data=range(101))
    assert lines("420177", floats, ONNX) == ["+ float_data"]
    assert lines(floats, "420177", ONNX) == ["- float_data"]
    floats = encoded(ONNX, dims=[200], data_type=1, float_data=range(200))
    assert lines(floats, floats[:-2], ONNX) == ["- float_data", "+ !damage"]


def test_a_model_compares_with_its_quantised_form():
    def model(**weight):
        return built("onnx.ModelProto", graph={"initializer": [{"name": "w", "dims": [300], **weight}]})

    found = real(model(data_type=1, float_data=range(300)), model(data_type=3, int32_data=[-5] * 300))
    assert [f"{each.mark} {each.path}" for each in found] == ["~ graph.initializer[0]"]
    assert "the largest change is" in found[0].note


@st.composite
def odd_tensors(draw):
    """Any element type and shape over any stores, packed or not, whole or not."""
    count = draw(st.sampled_from([0, 1, 8, 101, 200, 256]))
    noise = random.Random(draw(st.integers(0, 2)))
    dims = draw(st.sampled_from([[], [count], [2, count // 2], [0], [-1], [2**62, 4]]))
    data = encoded(ONNX, name="w", dims=dims, data_type=draw(st.integers(0, 28)))
    for number, wire_type in draw(st.lists(st.sampled_from([(4, 5), (5, 0), (7, 0), (9, 2), (10, 1)]), max_size=3)):
        width = {5: 4, 1: 8, 2: draw(st.sampled_from([1, 2, 4, 8]))}.get(wire_type)
        values = [noise.randbytes(width) if width else varint(noise.getrandbits(64) >> at % 64) for at in range(count)]
        if wire_type == 2 or draw(st.booleans()):
            data += delimited(number, b"".join(values)[draw(st.sampled_from([slice(None), slice(-1)]))])
        else:
            data += b"".join(varint(number << 3 | wire_type) + value for value in values)
    return data[: len(data) - draw(st.sampled_from([0, 0, 1, 2]))]


@given(odd_tensors(), odd_tensors(), st.integers(0, 5000))
@pytest.mark.filterwarnings("error")
def test_any_two_tensors_can_be_compared(old, new, at):
    flipped = bytearray(old)
    flipped[at % len(old)] ^= 0x41
    for other in (new, bytes(flipped), old[: at % len(old)]):
        assert bool(differences(old, other, ONNX)) == bool(differences(other, old, ONNX)) == (old != other)


def records(ids, edited=()):
    return [Three(id=each, word="edited" if each in edited else f"r{each}") for each in ids]


def as_stream(messages, name="kitchen.Three"):
    data = b"".join(varint(each.ByteSize()) + each.SerializeToString() for each in messages)
    return document(data, name, ["delimited"])


def as_field(messages, name="kitchen.Three"):
    return document(Three(children=messages).SerializeToString(), name)


@pytest.mark.parametrize("name", ["kitchen.Three", None])
@pytest.mark.parametrize("holding", [as_stream, as_field])
def test_shuffled_records_are_moves(holding, name):
    ids = random.Random(1).sample(range(2000), 2000)
    found = list(compare(holding(records(range(2000)), name).root, holding(records(ids, {7, 900}), name).root))
    moves = {int(each.path.partition("[")[2][:-1]): each for each in found if each.note}
    assert all((each.mark, each.note) == ("~", f"moved from [{ids[at]}]") for at, each in moves.items())
    stayed = [each for at, each in enumerate(ids) if at not in moves]
    assert stayed == sorted(stayed) and len(stayed) > 60
    assert sorted(each.values for each in found if not each.note) == ['"r7" -> "edited"', '"r900" -> "edited"']


@pytest.mark.parametrize(("was", "now"), [(0, 2999), (2999, 0), (1500, 1510), (1510, 1500), (3, 2000)])
@pytest.mark.parametrize("is_edited", [False, True])
def test_one_moved_record_is_one_line(was, now, is_edited):
    ids = list(range(3000))
    ids.insert(now, ids.pop(was))
    found = compare(as_field(records(range(3000))).root, as_field(records(ids, [was] * is_edited)).root)
    moved, *inside = ((each.path, each.note) for each in found)
    assert moved == (f"children[{now}]", f"moved from [{was}]")
    assert inside == [(f"children[{now}].word", "")] * is_edited


def test_among_shuffled_records_other_ids_are_added_and_removed():
    ids = random.Random(2).sample(range(50, 350), 300)
    found = real(as_field(records(range(300))), as_field(records(ids)))
    assert sorted(each.mark for each in found if not each.note) == ["+"] * 50 + ["-"] * 50


def test_a_record_is_moved_in_a_text_file():
    old, new = (
        document("".join(f"children {{ id: {each} }}\n" for each in ids).encode(), "kitchen.Three", ["text"])
        for ids in ("1234", "2341")
    )
    [found] = real(old, new)
    copy_across(old, found.old, new.root, found.new)
    assert not real(document(saved(old), "kitchen.Three", ["text"]), new)


def test_elements_pair_by_name_though_all_else_changed():
    def graph(names, op_type):
        return built("onnx.GraphProto", node=[{"name": name, "op_type": op_type} for name in names])

    found = real(graph("abcd", "Relu"), graph("dabc", "Gelu"))
    assert [(each.path, each.values) for each in found] == [
        ("node[0]", '"d"  "Gelu" (moved from [3])'),
        *((f"node[{at}].op_type", '"Relu" -> "Gelu"') for at in range(4)),
    ]


def test_records_with_no_id_pair_by_their_content():
    words = [f"w{at % 45}" for at in range(50)]
    old, new = (Three(children=[Three(word=word) for word in each]) for each in (words, words[::-1]))
    assert all(each.note.startswith("moved from") for each in differences(old, new))


def test_a_long_list_changed_in_place_gives_its_first_line_early(monkeypatch):
    old, new = as_field(records(range(5000))), as_field(records(range(5000), range(5000)))
    made, original = [], MessageNode.__init__
    monkeypatch.setattr(MessageNode, "__init__", lambda *arguments: made.append(original(*arguments)))
    assert next(compare(old.root, new.root)).path == "children[0].word"
    assert len(made) < 100


@given(st.data(), st.sampled_from([as_stream, as_field]), st.sampled_from(["kitchen.Three", None]), st.booleans())
def test_copying_moves_across_restores_the_order(data, holding, name, is_leftwards):
    ids = st.permutations(range(1, 11)) | st.lists(st.integers(1, 12), min_size=2, max_size=12)
    source, target = (holding(records(data.draw(ids), data.draw(st.sets(st.integers(1, 4)))), name) for _ in "ab")
    for _ in range(60):
        if not (left := real(target, source) if is_leftwards else real(source, target)):
            break
        chosen = data.draw(st.sampled_from(left))
        ours, theirs = (chosen.old, chosen.new) if is_leftwards else (chosen.new, chosen.old)
        copy(target, ours, source, theirs)
    assert saved(target) == saved(source)


def test_a_long_list_of_a_closed_enum_is_compared_without_its_unknown_values():
    first, second = (each.number for each in Two.DESCRIPTOR.fields_by_name["shades"].enum_type.values[:2])
    old, new = delimited(10, bytes([99, first] * 150)), delimited(10, bytes([second] * 150))
    assert len(Two.FromString(old).shades) == 150
    found = real(document(old, "kitchen.Two"), document(new, "kitchen.Two"))
    assert found[0].note == "150 of 150 values changed, the first at [0]"
