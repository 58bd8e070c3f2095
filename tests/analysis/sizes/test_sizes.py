import gzip
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe import progress
from protoloupe.analysis.sizes import largest, measuring
from protoloupe.analysis.sizes.largest import breakdown, itemise_bulk, largest_elements, locate
from protoloupe.analysis.sizes.measuring import measure
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import wrap_message
from protoloupe.document.document import Document, Options
from protoloupe.errors import PathError
from protoloupe.storage.rope import Rope
from protoloupe.tree.overrides import FieldOverride
from tests.kitchen import delimited, document, oracle_type, registry, typed_encodings, varint
from tests.support import SHARED, corpus, needs_shared

STREAMS = ("delimited", "u32be", "u32le", "grpc", "tfrecord")


def three(**fields):
    return oracle_type("kitchen.Three")(**fields).SerializeToString(deterministic=True)


def wrapped(data, *layers):
    return wrap_message(Rope(data), layers, Context(registry())).read()


def sizes(whole):
    """By path, having checked that each part's children add up to it."""
    for part in (whole, *whole.descendants()):
        assert part.size >= 0, part.path
        if part.children or part is whole:
            assert sum(child.size for child in part.children) == part.size, part.path
    return {part.path: part.size for part in whole.descendants()}


def part_at(whole, path):
    return next(part for part in whole.descendants() if part.path == path)


def googles_sizes(message, stem=""):
    """For each field, the size of a message that has nothing else."""
    found = Counter()
    for field, value in message.ListFields():
        alone = type(message)()
        alone.CopyFrom(message)
        alone.DiscardUnknownFields()
        for other, _ in message.ListFields():
            if other is not field:
                alone.ClearExtension(other) if other.is_extension else alone.ClearField(other.name)
        path = stem + (f"({field.full_name})" if field.is_extension else field.name)
        found[path] += len(alone.SerializePartialToString())
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for inner in value if field.is_repeated else [value]:
                found += googles_sizes(inner, path + ".")
    return found


@settings(max_examples=50)
@given(typed_encodings())
def test_each_field_has_the_size_that_google_gives_it(encoding):
    name, data = encoding
    message = oracle_type(name).FromString(data)
    message.DiscardUnknownFields()
    found, expected = sizes(measure(document(message.SerializePartialToString(), name).root)), googles_sizes(message)
    assert {path: found[path] for path in expected} == expected


@pytest.mark.usefixtures("any_window")
@settings(max_examples=40)
@given(typed_encodings(), st.booleans(), st.data())
def test_sizes_add_up_with_or_without_a_schema_or_damage(encoding, has_schema, draws):
    name, data = encoding
    at = draws.draw(st.integers(0, len(data)))
    for each in (data, data[:at], data[:at] + draws.draw(st.binary(min_size=1, max_size=3)) + data[at + 1 :]):
        root = document(each, name if has_schema else None).root
        whole = measure(root)
        assert whole.size == len(each)
        assert "(container)" not in sizes(whole)
        for part in whole.descendants():
            if part.kind == "field":
                sizes(largest_elements(root, part, 2))
                assert locate(root, part).is_present


@pytest.mark.usefixtures("any_window")
@settings(max_examples=25)
@given(typed_encodings(), st.booleans(), st.sampled_from(STREAMS), st.booleans(), st.integers(0, 20))
def test_sizes_add_up_through_streams(encoding, has_schema, framing, is_packed, lost):
    name, data = encoding
    stream = wrapped(data, framing) * 3
    for each in (stream, stream[: max(len(stream) - lost, 0)]):
        layers = ("gzip", framing) if is_packed else (framing,)
        whole = measure(document(gzip.compress(each) if is_packed else each, name if has_schema else None, layers).root)
        found = sizes(whole)
        assert whole.size == len(each)
        if each is stream:
            assert (found["[]"], found["(frames)"]) == (3 * len(data), len(stream) - 3 * len(data))


@pytest.mark.parametrize("layers", [("gzip",), ("base64", "zstd"), ("hex",)])
def test_a_packed_file_is_measured_inside_and_says_so(layers):
    data = three(id=1, blob=bytes(500))
    whole = measure(document(wrapped(data, *layers), "kitchen.Three", layers).root)
    assert sizes(whole) == {"blob": 503, "id": 2}
    assert ", ".join(layers) in whole.note


def test_a_header_counts_as_the_container():
    whole = measure(document(b"head" + three(id=1), "kitchen.Three", ("slice:4",)).root)
    assert sizes(whole) == {"(container)": 4, "id": 2}


def test_compressed_records_and_fields_count_unpacked():
    data = three(blob=bytes(500))
    records = document(wrapped(data, "delimited", "gzip") * 2, "kitchen.Three", ("delimited", "gzip"))
    assert sizes(measure(records.root))["[].blob"] == 1006
    containing_message = document(three(blob=gzip.compress(data)), "kitchen.Three")
    containing_message.set_override((13,), FieldOverride("kitchen.Three", ("gzip",)))
    whole = measure(containing_message.root)
    assert sizes(whole) == {"blob": 505, "blob.blob": 503, "blob (tags and lengths)": 2}
    assert "gzip" in whole.note or "layers" in whole.note


def test_a_group_counts_both_of_its_tags():
    whole = measure(document("43 0805 120161 44", "kitchen.Two").root)
    assert sizes(whole) == {"box": 7, "box.labels": 3, "box.width": 2, "box (tags and lengths)": 2}


def test_damage_is_a_part():
    whole = measure(document(three(id=1) + delimited(8, b"\x08\x01\xff\xff") + b"\x07", "kitchen.Three").root)
    expected = {"child": 6, "child.id": 2, "child (damage)": 2, "child (tags and lengths)": 2, "id": 2, "(damage)": 1}
    assert sizes(whole) == expected


def test_an_any_is_broken_down_by_what_it_holds():
    packed = {"type_url": "x/kitchen.Three", "value": three(blob=bytes(50))}
    found = sizes(measure(document(three(children=[{"payload": packed}] * 200), "kitchen.Three").root))
    assert found["children.payload.value.blob"] == 200 * 52


@pytest.mark.parametrize("usual", [b"\x08\x01\x10\x02", b"some text"])
def test_a_path_that_changes_its_kind_still_adds_up(usual, monkeypatch):
    monkeypatch.setattr(measuring, "MAX_LOOKS", 50)
    data = delimited(1, usual) * 300 + (delimited(1, b"\xff\xfe\xfd") + delimited(1, b"\x18\x01\x20\x02")) * 200
    whole = measure(document(data).root)
    assert (sizes(whole)["1"], part_at(whole, "1").count) == (len(data), 700)


def test_deep_nesting_needs_no_stack():
    data = b""
    for _ in range(1200):
        data = delimited(8, data)
    assert sizes(measure(document(data, "kitchen.Three").root))["child"] == len(data)


def test_endless_paths_stop_being_broken_down(monkeypatch):
    monkeypatch.setattr(measuring, "MAX_PATHS", 5)
    data = b"".join(delimited(number, b"\x08" + varint(number)) for number in range(1, 30))
    found = sizes(measure(document(data).root))
    assert "1.1" in found and "29" in found and "29.1" not in found


def test_largest_elements_are_named_and_resolve():
    children = [{"display_name": f"w{size}", "blob": bytes(size)} for size in (5, 90, 20, 60)]
    opened = document(three(child={"children": children}), "kitchen.Three")
    whole = measure(opened.root)
    listed = largest_elements(opened.root, part_at(whole, "child.children.blob"), 2)
    assert [(each.name, each.size) for each in listed.children] == [
        ("children[1].blob", 92),
        ("children[3].blob", 62),
        ("(2 more)", 29),
    ]
    assert opened.node(listed.children[0].path).payload.size == 90
    assert locate(opened.root, part_at(whole, "child.children")).path == "child.children"
    assert [each.path for each in breakdown(opened.node("child.children"), 1).children[:1]] == ["child.children[1]"]


def test_only_bulky_fields_are_itemised():
    root = document(three(children=[{"id": 1, "blob": bytes(size)} for size in (30, 90)]), "kitchen.Three").root
    itemise_bulk(root, whole := measure(root), 5)
    assert [path for path in sizes(whole) if "[" in path] == ["children[1].blob", "children[0].blob"]


def test_a_search_that_was_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(largest, "MAX_PARENTS", 2)
    root = document(three(children=[{"id": 1}] * 3), "kitchen.Three").root
    assert "only the 2 largest" in largest_elements(root, part_at(measure(root), "children.id"), 5).note


def test_a_scalar_has_no_parts():
    with pytest.raises(PathError, match="id is not a message"):
        breakdown(document(three(id=1), "kitchen.Three").node("id"), 5)


def test_measuring_can_be_cancelled():
    root = document(three(id=1), "kitchen.Three").root
    with pytest.raises(progress.Interrupted), progress.budget(-1):
        measure(root)


@needs_shared
@pytest.mark.parametrize("entry", [each for each in corpus() if "text" not in each["layers"]], ids=lambda e: e["file"])
def test_the_corpus_adds_up(entry):
    path = SHARED / "corpus" / entry["file"]
    for options in (Options(), Options(raw=True))[: 1 if entry["layers"] else 2]:
        whole = measure(Document.open(path, options).root)
        assert sizes(whole)
        assert entry["layers"] or whole.size == path.stat().st_size
