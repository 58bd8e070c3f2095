"""One contract for every container: open, edit, undo, save, reopen. As a file's layer, and inside a field."""

import pytest

from protoloupe.containers import registry
from protoloupe.containers.protocols import Context, Framing
from protoloupe.containers.stack import wrap_message
from protoloupe.document.document import Document, Options
from protoloupe.editing.validation import find_problems
from protoloupe.storage.rope import Rope
from protoloupe.tree.overrides import FieldOverride
from tests import kitchen

THREE = kitchen.oracle_type("kitchen.Three")
MESSAGE = THREE(id=1, display_name="short", tags=["a", "b"], child=THREE(id=2))
LONG = "long " * 40
SINGLE = [
    (each.name if each.name != "slice" else "slice:4",)
    for each in registry.CONTAINERS
    if each.kind is not registry.Kind.SOURCE
]
STACKS = [*SINGLE, ("base64", "gzip", "tfrecord"), ("zip", "json"), ("delimited", "zlib"), ("gzip", "confluent")]

every_stack = pytest.mark.parametrize("layers", STACKS, ids=",".join)


def wrapped(layers):
    if layers == ("excerpt",):
        return b"sent body=" + wrapped(("base64",)) + b" ok"
    if layers == ("slice:4",):
        return b"SAVE" + MESSAGE.SerializeToString()
    context = Context(kitchen.registry(), kitchen.registry().find_message("Three"))
    return wrap_message(Rope(MESSAGE.SerializeToString()), layers, context).read()


def is_stream(layers):
    return any(isinstance(registry.find(layer)[0], Framing) for layer in layers)


def opened(path, layers):
    return Document.open(path, Options(kitchen.registry(), "Three", layers=layers))


def record_of(document, path):
    assert not [problem for problem in find_problems(document.snapshot) if problem.is_damage]
    return THREE.FromString(document.node(path).payload.read())


@every_stack
def test_a_file_in_this_layer(tmp_path, layers):
    path, original, record = tmp_path / "file", wrapped(layers), "[-1]" if is_stream(layers) else ""
    path.write_bytes(original)
    document = opened(path, layers)
    assert record_of(document, record) == MESSAGE
    document.set(f"{record}.display_name", LONG)
    document.delete(f"{record}.tags[0]")
    document.save()
    expected = THREE(id=1, display_name=LONG, tags=["b"], child=THREE(id=2))
    assert record_of(document, record) == record_of(opened(path, layers), record) == expected
    document.undo()
    document.undo()
    assert document.is_modified
    document.save()
    assert path.read_bytes() == original


@every_stack
def test_a_field_in_this_layer(layers):
    original = kitchen.delimited(13, wrapped(layers)) + b"\x08\x07"
    record = "blob[-1]" if is_stream(layers) else "blob"
    reading = FieldOverride("kitchen.Three", layers)
    document = kitchen.document(original, "Three")
    document.set_override((13,), reading)
    document.set(f"{record}.child.display_name", LONG)
    assert THREE.FromString(kitchen.saved(document)).id == 7
    reopened = kitchen.document(kitchen.saved(document), "Three")
    reopened.set_override((13,), reading)
    assert record_of(reopened, record).child == THREE(id=2, display_name=LONG)
    document.undo()
    assert document.snapshot.buffer.data.read() == original


@pytest.mark.parametrize("layers", [layers for layers in STACKS if is_stream(layers)], ids=",".join)
def test_records_come_and_go(layers):
    document = kitchen.document(wrapped(layers), "Three", layers)
    document.set("[+].id", "5")
    document.duplicate("[-1]")
    document.set("[-1].id", "6")
    document.move("[-1]", -1)
    document.delete("[-3]")
    reopened = kitchen.document(kitchen.saved(document), "Three", layers)
    assert [record_of(reopened, path) for path in ("[-2]", "[-1]")] == [THREE(id=6), THREE(id=5)]


@pytest.mark.parametrize("layers", [("delimited",), ("u32be",), ("grpc",), ("tfrecord",)], ids=",".join)
def test_a_cut_off_record_is_edited_and_repaired(layers):
    whole = wrapped(layers)
    document = kitchen.document(whole + whole[: whole.index(b"short") + 6], "Three", layers)
    document.set("[1].id", "300")
    assert any("cut off" in problem.message for problem in find_problems(document.snapshot))
    document.repair()
    assert record_of(document, "[1]") == THREE(id=300, display_name="short")


def test_a_last_line_with_no_newline_stays_apart_from_a_new_one():
    document = kitchen.document(b'{"id": 1}', "Three", ("jsonl",))
    document.set("[+].id", "2")
    assert [line.replace(b" ", b"") for line in kitchen.saved(document).splitlines()] == [b'{"id":1}', b'{"id":2}']


def test_other_layers_keep_the_unsaved_edits():
    document = kitchen.document(wrapped(("base64",)), "Three", ("base64",))
    document.set("id", "9")
    edited = kitchen.saved(document)
    document.reread(Options(kitchen.registry(), raw=True, layers=()))
    assert (document.is_modified, kitchen.saved(document)) == (True, edited)
    document.reread(Options(kitchen.registry(), "Three", layers=("base64",)))
    assert document.node("id").value == 9
    document.undo()
    assert kitchen.saved(document) == wrapped(("base64",))


def test_the_bytes_around_a_slice_are_kept():
    document = kitchen.document(b"SAVE\x08\x01END", None, ("slice:4:6",))
    document.set("1", "300")
    assert kitchen.saved(document) == b"SAVE\x08\xac\x02END"
    assert document.node("1").occurrence.start == 4
