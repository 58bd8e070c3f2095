"""A bulk edit gives the very bytes that single edits give, and a bulk read the values that the tree gives."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe import progress
from protoloupe.analysis.search import SearchQuery, preview, replace_all
from protoloupe.analysis.wildcards import printing
from protoloupe.analysis.wildcards.changing import delete_values, set_values
from protoloupe.analysis.wildcards.choosing import choose
from protoloupe.bulk import walking, wildcards
from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.editing.bulk_edits import edits, new_values, rewrite
from protoloupe.editing.validation import find_problems
from protoloupe.errors import EditError, FileError
from protoloupe.storage import sources
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath
from tests import kitchen
from tests.kitchen import canonical, delimited, document, encodings, oracle_type, saved, varint
from tests.support import oracle_pool

Three = oracle_type("kitchen.Three")
NUMBERS, TEXTS = ["0", "1", "300", "-1"], ["", "a", "é" * 70]
EDITS = {
    "kitchen.Three": {
        **dict.fromkeys(["id", "number", "child.id", "nested.number", "stamp", 'counts["a"]', "counts[*]"], NUMBERS),
        **dict.fromkeys(["deltas[*]", "deltas[1:]", "deltas[-1]", "by_id[1].id", "by_id[*].id"], NUMBERS),
        **dict.fromkeys(["children[*].id", "children[id=1].number", "children[:-1].child.id"], NUMBERS),
        **dict.fromkeys(["display_name", "word", "child.child.word", "tags[*]", "tags[0]", "tags[+]"], TEXTS),
        **dict.fromkeys(["ratio", "samples[*]"], ("0", "-0", "1", "nan")),
        **dict.fromkeys(["flag", "mood", "level"], ("0", "1")),
        **dict.fromkeys(["child", "tags", "deltas", "children[*]", "by_id[*]", "nested"], ()),
    },
    "kitchen.Two": {
        **dict.fromkeys(["id", "packed[*]", "plain[:2]", "box.width", "(kitchen.extra)", "strict.key"], NUMBERS),
        **dict.fromkeys(["shade", "shades[*]", "shades[0]", "shade_by_id[*]", "code", "big"], ("0", "2")),
        **dict.fromkeys(["name", "nested.name", "children[shade=LIGHT].name", "child.name"], TEXTS),
    },
}
LIST_NUMBERS = {"kitchen.Three": 9, "kitchen.Two": 16}
RECORDS = min(settings().max_examples // 14, 100)  # for each edit: 7, or more in the long profile


@pytest.fixture(autouse=True)
def kernel_takes_any_count(monkeypatch):
    monkeypatch.setattr(walking, "FEW", 0)


def stream(records, layer):
    framing = registry.find(layer)[0]
    return b"".join(framing.wrap(Rope(each), Context(kitchen.registry())).read() for each in records)


def odd_record(generator, descriptor, names, depth=2):
    """Valid bytes, mostly of the named fields: out of order, padded, twice, and packed or not."""

    def number(wire_type):
        if wire_type == 0:
            return varint(generator.choice([0, 1, 1, 2, 300, 2**32 + 1, 2**64 - 1]), generator.choice([0, 0, 0, 2]))
        return bytes(2 if wire_type == 5 else 6) + generator.choice([b"\0\0", b"\x80\x3f", b"\0\x80", b"\xff\xff"])

    fields = [
        each
        for each in descriptor.fields
        if each.type != 10 and "google" not in str(getattr(each.message_type, "full_name", ""))
    ]
    named = [each for each in fields if each.name in names or each.containing_oneof]
    chosen = [
        generator.choice(named if named and generator.random() < 0.6 else fields) for _ in range(generator.randrange(5))
    ]
    data = b""
    for field in fields if descriptor.GetOptions().map_entry and generator.random() < 0.9 else chosen:
        wire_type = {1: 1, 2: 5, 7: 5, 9: 2, 11: 2, 12: 2, 16: 1}.get(field.type, 0)
        if field.message_type:
            payload = odd_record(generator, field.message_type, names, depth - 1) if depth > 0 else b""
        elif wire_type == 2:
            payload = generator.choice([b"", b"a", b"x" * 120])
        elif field.is_repeated and generator.random() < 0.7:
            payload, wire_type = b"".join(number(wire_type) for _ in range(generator.randrange(4))), 2
        else:
            payload = number(wire_type)
        length = varint(len(payload), generator.choice([0, 0, 0, 1])) if wire_type == 2 else b""
        data += varint(field.number << 3 | wire_type, generator.choice([0, 0, 0, 1])) + length + payload
    return data


def named_paths(doc, start, rest):
    """What the wildcards name, each as a plain path."""
    steps = FieldPath.parse(rest).steps
    cut = max((at + 1 for at in range(len(steps)) if FieldPath(steps[at : at + 1]).has_wildcard), default=0)
    holders = paths.expand(doc.root, FieldPath.parse(start) / FieldPath(steps[:cut]))
    return [str(node.field_path / FieldPath(steps[cut:])) for node in holders]


def compare(data, name, layers, start, rest, value):
    path = f"{start}.{rest}" if rest else start
    bulk, single = document(data, name, layers), document(data, name, layers)
    found = wildcards.read(choose(bulk.root, path, None)) if "+" not in path else ()
    read = [p for each in found for p in ([each.node.payload.read()] if hasattr(each, "node") else each.each())]
    assert "+" in path or read == [node.payload.read() for node in paths.expand(bulk.root, path)]
    for each in reversed(named_paths(single, start, rest)):
        try:
            single.delete(each) if value is None else single.set(each, value)
        except paths.NotFoundError:
            continue
    delete_values(bulk, [path], None) if value is None else set_values(bulk, [(path, value)], None)
    assert saved(bulk) == saved(single), (path, value)
    assert len(bulk.unsaved_changes()) <= 1
    bulk.undo()
    assert saved(bulk) == data


@pytest.mark.parametrize(("name", "rest"), [(name, rest) for name in EDITS for rest in EDITS[name]])
def test_bulk_edits_equal_single_edits(name, rest):
    generator = random.Random(rest)
    for value in [*EDITS[name][rest], *([] if "+" in rest else [None])]:
        records = [odd_record(generator, oracle_type(name).DESCRIPTOR, rest) for _ in range(RECORDS)]
        layer = generator.choice(["", "", "delimited", "tfrecord", "grpc", "u32le"])
        between = generator.choice([b"", b"\x08\1"])
        data = stream(records, layer) if layer else between.join(delimited(LIST_NUMBERS[name], r) for r in records)
        start = ("" if layer else "children") + generator.choice(["[*]", "[*]", "[2:-1]", "[id=0]"])
        compare(data, name, (layer,) if layer else (), start, rest, value)


@settings(max_examples=max(settings().max_examples // 5, 10))
@given(st.data())
def test_any_encoding_and_any_list(data):
    name = data.draw(st.sampled_from(list(EDITS)))
    rest = data.draw(st.sampled_from(list(EDITS[name])))
    value = data.draw(st.sampled_from([*EDITS[name][rest], *([] if "+" in rest else [None])]))
    record = data.draw(encodings(oracle_pool().FindMessageTypeByName(name)))
    compare(stream([record, b""], "delimited"), name, ("delimited",), "[*]", rest, value)


@pytest.mark.parametrize("start", ["deltas[*]", "deltas[1:]", "samples[*]", "counts[*]", "tags[:2]", "by_id[*]"])
@pytest.mark.parametrize("value", ["1", None])
def test_the_first_list_may_be_packed_or_a_map(start, value):
    generator = random.Random(start)
    for count in (1, 3, 8, 30):
        data = b"".join(odd_record(generator, Three.DESCRIPTOR, start) for _ in range(count))
        compare(data, "kitchen.Three", (), start, "id" if start == "by_id[*]" and value else "", value)


def family(count=200):
    return Three(children=[Three(id=at, display_name=f"n{at}", ratio=at / 7, tags=["x"]) for at in range(count)])


def test_google_reads_what_was_set_and_the_tree_takes_no_plain_element(monkeypatch):
    monkeypatch.setattr(rewrite.Rewrite, "_by_tree", None)
    doc, model = document(family().SerializeToString(), "kitchen.Three"), family()
    pairs = [("children[*].child.word", "w"), ('children[*].counts["k"]', "-2"), ("children[5:].tags[*]", "y" * 200)]
    set_values(doc, pairs, None)
    choice = choose(doc.root, "children[*].number", None)
    edits.set_each_to(doc, choice, new_values.stored([[-at for at in range(200)]]))
    delete_values(doc, ["children[id=7]", "children[*].ratio", "children[:3]"], None)
    for at, child in enumerate(model.children):
        child.child.word, child.counts["k"], child.number, child.ratio = "w", -2, -at, 0
        child.tags[0] = "y" * 200 if at >= 5 else "x"
    del model.children[7], model.children[:3]
    assert canonical(Three.FromString(saved(doc))) == canonical(model)
    assert [len(step.forward) for each in doc.history.done for step in each.steps] == [1] * 6


@pytest.mark.parametrize("layers", [("tfrecord",), ("delimited", "gzip"), ("lines", "base64")])
def test_checksums_and_the_layers_of_each_record_follow(layers):
    context = Context(kitchen.registry())
    records = [each.SerializeToString() for each in family(9).children[1:]]
    records = (
        [
            registry.find(layers[1])[0].wrap(Rope(each), context).read().strip(b"\n" * (layers[0] == "lines"))
            for each in records
        ]
        if layers[1:]
        else records
    )
    compare(stream(records, layers[0]), "kitchen.Three", layers, "[1:]", "display_name", "z" * 130)
    set_values(doc := document(stream(records, layers[0]), "kitchen.Three", layers), [("[*].word", "w")], None)
    assert not list(find_problems(document(saved(doc), "kitchen.Three", layers).snapshot))


def test_a_value_that_does_not_fit_one_element_changes_nothing():
    doc = document(data := family().SerializeToString(), "kitchen.Three")
    values = new_values.stored([[2**40 if at == 150 else 1 for at in range(200)]])
    with pytest.raises(EditError, match=r"children\[150\]\.id: 1099511627776 does not fit int32"):
        edits.set_each_to(doc, choose(doc.root, "children[*].id", None), values)
    assert saved(doc) == data and not doc.history.done


def test_a_cancel_and_a_full_disk_change_nothing(monkeypatch):
    doc = document(data := family().SerializeToString(), "kitchen.Three")

    def cancel(activity, done, total):
        if activity == "Editing":
            raise progress.Interrupted

    def no_room(self, chunk):
        raise OSError(28, "No space left on device")

    with progress.watching(cancel), pytest.raises(progress.Interrupted):
        set_values(doc, [("children[*].id", "1")], None)
    monkeypatch.setattr(sources.tempfile.SpooledTemporaryFile, "write", no_room)
    with pytest.raises(FileError, match="No space left"):
        set_values(doc, [("children[*].id", "1")], None)
    assert doc.snapshot.buffer.data.read() == data and not doc.history.done


def test_replace_all_is_one_change_for_a_list():
    model = family()
    model.children[3].word = model.word = "n"
    doc = document(model.SerializeToString(), "kitchen.Three")
    assert replace_all(doc, list(preview(doc.root, SearchQuery("n"), "me"))) == 202
    model.children[3].word = model.word = "me"
    for at, child in enumerate(model.children):
        child.display_name = f"me{at}"
    assert saved(doc) == model.SerializeToString() and len(doc.unsaved_changes()) == 2


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "rest", ["", ".id", ".ratio", ".tags", ".blob", ".mood", ".flag", ".stamp", ".child", ".deltas[*]"]
)
def test_the_kernel_prints_what_the_tree_prints(monkeypatch, rest, as_json):
    generator = random.Random(rest)
    records = [odd_record(generator, Three.DESCRIPTOR, rest) for _ in range(40)]
    records += [b"\x25" + generator.randbytes(4) for _ in range(300 * (rest == ".ratio"))]
    choice = choose(document(stream(records, "delimited"), "kitchen.Three", ("delimited",)).root, f"[*]{rest}", None)
    fast = b"".join(printing.lines(choice, [], as_json=as_json))
    monkeypatch.setattr(walking, "FEW", 1000)
    assert fast == b"".join(printing.lines(choice, [], as_json=as_json)) != b""


def test_a_rewritten_element_is_never_taken_for_another_that_was_saved():
    records = [each.SerializeToString() for each in family().children]
    doc = document(stream(records, "delimited"), "kitchen.Three", ("delimited",))
    set_values(doc, [("[*].id", "50")], None)
    assert [doc.baseline.is_edited(doc.node(f"[{at}]")) for at in (49, 50)] == [True, False]
    assert doc.baseline.original(doc.node("[49].id")).value == 49
    delete_values(doc, ["[:3]"], None)
    assert doc.baseline.original(doc.node("[80]")).path == "[83]"


@pytest.mark.parametrize("layer", ["", "delimited", "tfrecord"])
def test_what_bulk_edits_only_copied_keeps_its_saved_self(layer):
    model, start = family(30), "" if layer else "children"
    records = [each.SerializeToString() for each in model.children]
    data = stream(records, layer) if layer else model.SerializeToString()
    doc = document(data, "kitchen.Three", (layer,) if layer else ())
    edits.delete_each(doc, edits.choice_of(doc.node(start), range(0, 30, 3)))
    doc.delete(f"{start}[4]")
    set_values(doc, [(f"{start}[10:].display_name", "longer than it was")], None)
    edits.delete_each(doc, edits.choice_of(doc.node(start), [1, 12, 13]))
    for element in doc.node(start).elements:
        was, name = element.get("id").value, element.get("display_name")
        assert doc.baseline.original(element).path == f"{start}[{was}]"
        assert doc.baseline.original(name).value == f"n{was}"
        assert doc.baseline.is_edited(element) == doc.baseline.is_edited(name) == (name.value != f"n{was}")
        assert not doc.baseline.is_edited(element.get("id"))
