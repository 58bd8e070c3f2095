"""A message that is only a part of its file: an archive's member, or a slice."""

import gzip
import io
import zipfile

import pytest

from tests.ui.window_rig import three

THREE = "kitchen.Three"
HEAD, TAIL = b"\xffSAV", b"\xff\xffEND"


def archive(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        for name, data in members.items():
            writer.writestr(f"{name}.pb", data)
    return packed.getvalue()


def test_edits_in_one_member_are_not_lost_by_going_to_another(rig):
    path = rig.open(archive(a=three(id=1), b=three(id=2)), THREE, layers=("zip:a.pb",))
    rig.go("id"), rig.enter("10"), rig.press("Ctrl+K"), rig.answer("b.pb")
    assert "save or undo them first" in rig.bar("error").label.text()
    rig.press("Ctrl+S", "Ctrl+K"), rig.answer("b.pb")
    rig.go("id"), rig.enter("20"), rig.press("Ctrl+S")
    with zipfile.ZipFile(path) as saved:
        assert (saved.read("a.pb"), saved.read("b.pb")) == (three(id=10), three(id=20))


def test_an_archive_says_that_other_members_fit(rig):
    rig.open(archive(a=three(id=1), b=three(id=2)), THREE)
    first = rig.rows(1)
    rig.click(rig.bar("members").buttons["Choose member…"])
    rig.press("Return")
    assert sorted(first + rig.rows(1)) == ["1", "2"]


@pytest.mark.parametrize("outer", [(), ("gzip",)])
@pytest.mark.parametrize("name", ["a much longer name", "x"])
@pytest.mark.parametrize("layer", ["slice:4:11", "slice:-12:-5"])
def test_a_slice_follows_its_message_as_that_changes_size(rig, outer, name, layer):
    data = HEAD + three(display_name="short") + TAIL
    path = rig.open(gzip.compress(data) if outer else data, THREE, layers=(*outer, layer))
    rig.go("display_name"), rig.enter(name), rig.press("Ctrl+T"), rig.answer(THREE)
    assert rig.rows(0, 1) == [("display_name", f'"{name}"')]
    rig.press("Ctrl+S", "Ctrl+W")
    rig.workspace.open_paths([path])
    rig.settle()
    assert rig.rows(0, 1) == [("display_name", f'"{name}"')]
    assert (gzip.decompress if outer else bytes)(path.read_bytes()) == HEAD + three(display_name=name) + TAIL


def test_a_trailer_that_shows_as_damage_can_be_left_out_of_the_message(rig):
    rig.open(HEAD + three(id=1) + TAIL, THREE, layers=("slice:4",))
    rig.go("id"), rig.enter("300")
    assert rig.checked()
    rig.click(rig.bar("damage").buttons["End the message there"])
    assert (rig.checked(), rig.rows(), rig.data) == ([], ["id"], HEAD + three(id=300) + TAIL)


def test_text_that_no_type_reads_is_not_marked_as_damage(rig, monkeypatch):
    monkeypatch.setattr("protoloupe.containers.encodings.text_json.MAX_TEXT_SIZE", 10)
    rig.open(b'{"zzz": 1, "qq": [1, 2]}')
    rig.checked()
    assert rig.session.document.detection.unread_notation and not rig.tab.hex.view.damage


@pytest.mark.parametrize("type_name", [THREE, None])
@pytest.mark.parametrize("tail", [b"", TAIL])
def test_a_message_inside_a_field_is_read_there_and_its_edits_mend_the_lengths(rig, type_name, tail):
    def outer(name):
        return three(id=1, child={"blob": HEAD + three(display_name=name) + tail}, flag=True)

    rig.open(outer("short"), type_name, raw=not type_name)
    start = outer("short").index(HEAD) + len(HEAD)
    rig.tab.hex.view.select(start, start + 7)
    rig.tab.hex.read_selection() if tail else rig.tab.hex.read_from_here()
    rig.settle()
    rig.go("8.13.2"), rig.enter("much longer")
    assert rig.data == outer("much longer")


def test_text_that_the_type_lacks_is_announced(rig):
    rig.open(b'{"id": 1}', THREE, "whole.json")
    assert not rig.bar("unread")
    rig.open(b'{"id": 1, "zzz": 2}', THREE, "more.json")
    assert "zzz" in rig.bar("unread").label.text()
    rig.click(rig.bar("unread").buttons["List all"])
    assert rig.tab.panes.currentWidget() is rig.tab.problems


def test_records_move_among_themselves_but_not_past_a_trailer(rig):
    one, two, trailer = b"\0\0\0\0\2" + three(id=1), b"\0\0\0\0\2" + three(id=2), b"\x80\0\0\0\x10grpc-status: 0\r\n"
    rig.open(one + two + trailer, THREE, layers=("grpc",))
    rig.go("[0]"), rig.press("Alt+Down", "Alt+Down")
    assert (rig.data, rig.selected) == (two + one + trailer, "[1]")
