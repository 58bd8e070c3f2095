"""The bytes of a text with no schema have made-up field numbers, and must never leave it."""

import pytest

TEXTS = {"a.txtpb": b'wibble { wobble: 1 note: "x" }\n', "a.json": b'{"wibble": {"wobble": 1, "note": "x"}}'}


@pytest.mark.parametrize(
    ("name", "saved"), [("a.txtpb", 'wobble:2note:"x"'), ("a.json", '{"wobble":2,"note":"x"}')], ids=TEXTS
)
def test_a_message_opens_as_a_document_of_text(rig, name, saved):
    rig.open(TEXTS[name], name=name)
    rig.go("wibble"), rig.run("file.open_selection")
    rig.go("wobble"), rig.enter("2")
    assert "".join(rig.data.decode().split()) == saved


def test_a_message_is_not_saved_as_bytes_but_a_string_is(rig, target):
    rig.open(TEXTS["a.txtpb"], name="a.txtpb")
    path = target("value.bin")
    rig.go("wibble"), rig.run("edit.save_bytes")
    assert "no binary form" in rig.bar("error").label.text() and not path.exists()
    rig.go("wibble.note"), rig.run("edit.save_bytes")
    assert path.read_bytes() == b"x"


def test_bytes_are_not_loaded_into_a_message(rig, choose):
    rig.open(TEXTS["a.txtpb"], name="a.txtpb")
    (source := rig.folder / "value.bin").write_bytes(b"\x08\x07")
    choose(source)
    rig.go("wibble"), rig.run("edit.load_bytes")
    assert "no binary form" in rig.bar("error").label.text() and rig.data == TEXTS["a.txtpb"]
