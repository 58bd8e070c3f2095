"""One set of names for many samples: shared among siblings, exported as a draft, and renamed in it."""

import pytest
from google.protobuf.unknown_fields import UnknownFieldSet

from protoloupe.cli.main import main
from protoloupe.schema.registry import Registry
from protoloupe.ui.core import file_dialogs
from tests.support import oracle_class
from tests.ui.window_rig import WindowRig

ANN, BOB = b"\x08\x05\x12\x03Ann", b"\x08\x07\x12\x03Bob\x22\x02\x08\x01"
STRANGER = b"\x0a\x03abc\x10\x01"


@pytest.fixture
def rig(qtbot, tmp_path):
    return WindowRig(qtbot, tmp_path, Registry())


def name(rig, path, text):
    rig.go(path)
    rig.press("Ctrl+Shift+N")
    rig.answer(text)


def show(rig, position):
    rig.workspace.activate(rig.workspace.sessions[position])
    rig.settle()
    return rig.rows()


def test_names_hold_for_siblings_in_both_directions_and_for_no_other_file(rig):
    rig.open(ANN, name="ann.bin")
    rig.open(BOB, name="bob.bin")
    name(rig, "2", "buyer")
    assert show(rig, 0)[:2] == ["1", "buyer"]
    name(rig, "1", "count")
    assert show(rig, 1)[:2] == ["count", "buyer"]
    for data, other in ((STRANGER, "stranger.bin"), (ANN, "ann.save")):
        rig.open(data, name=other)
        assert rig.rows()[:2] == ["1", "2"]


def test_names_hold_in_a_later_run_for_a_file_never_opened(qtbot, tmp_path, rig):
    rig.open(ANN, name="ann.bin")
    name(rig, "2", "buyer")
    rig.window.close()
    later = WindowRig(qtbot, tmp_path, Registry())
    later.open(BOB, name="bob.bin")
    assert later.rows()[:2] == ["1", "buyer"]


def test_a_files_own_names_are_never_replaced_by_a_siblings(rig):
    first = rig.open(STRANGER, name="a.bin")
    name(rig, "1", "own")
    rig.press("Ctrl+W")
    rig.open(ANN, name="b.bin")
    name(rig, "1", "other")
    rig.open(BOB, name=first.name)
    assert rig.rows()[0] == "own"


def test_a_draft_covers_the_siblings_and_takes_further_names_and_types(rig, monkeypatch):
    (folder := rig.folder / "out").mkdir()
    draft = folder / "orders.proto"
    monkeypatch.setattr(file_dialogs, "choose_target", lambda *_: draft)
    (rig.folder / "bob.bin").write_bytes(BOB)
    (rig.folder / "stranger.bin").write_bytes(STRANGER)
    rig.open(ANN, name="ann.bin")
    name(rig, "2", "buyer")
    rig.run("schema.export_inferred")
    assert main(["check", "--strict", str(rig.folder / "bob.bin"), "-s", str(draft), "-t", "Root"]) == 0
    rig.click(rig.bar("export").buttons["Load it"])
    rig.until(lambda: rig.session.state.message_type and not rig.session.state.options.overrides)
    draft.write_text(draft.read_text().replace("buyer = 2;", "buyer = 2;  // who pays"))

    name(rig, "field_1", "count")
    rig.until(lambda: rig.rows()[0] == "count")
    rig.press("Ctrl+Shift+T")
    rig.answer("sint32")
    rig.until(lambda: rig.rows(0, 1)[0] == ("count", "-3"))

    assert "// who pays" in draft.read_text()
    message = oracle_class("orders.Root", folder).FromString(BOB)
    assert (message.count, message.buyer, len(UnknownFieldSet(message))) == (-4, "Bob", 0)
    rig.open(BOB, name="bob.bin")
    assert rig.rows()[:2] == ["count", "buyer"]


def test_a_schema_that_is_no_draft_is_not_offered_for_naming(qtbot, tmp_path):
    (proto := tmp_path / "shop.proto").write_text('syntax = "proto3"; message Order { int32 count = 1; }')
    rig = WindowRig(qtbot, tmp_path, Registry.load([proto]))
    rig.open(b"\x08\x05", "Order")
    rig.go("count")
    rig.window.menus.refresh()
    assert not rig.window.menus.actions["schema.name"].isEnabled()


def test_a_folders_names_hold_for_the_files_in_it_and_not_beside_it(rig):
    (rig.folder / "samples").mkdir()
    for each in "abc":
        (rig.folder / "samples" / f"{each}.bin").write_bytes(BOB)
    rig.workspace.open_paths([rig.folder / "samples"])
    rig.settle()
    name(rig, "[0].2", "buyer")
    for path, expected in (("samples/d.bin", "buyer"), ("e.bin", "2")):
        rig.open(ANN, name=path)
        assert rig.rows()[1] == expected
