import pytest

from tests.cli.test_doubt import FOREIGN, NOISE, RECORDS


@pytest.mark.parametrize("kind", ["sqlite", "zip of an image"])
def test_another_format_gets_no_repair_and_no_edit(rig, kind):
    data, words = FOREIGN[kind]
    rig.open(data)
    rig.checked()
    bar = rig.bar("unrecognised")
    assert words in bar.label.text()
    assert list(bar.buttons) == ["Choose layers…"]
    assert not rig.bar("damage")
    rig.window.menus.refresh()
    assert not rig.window.menus.actions["tools.repair"].isEnabled()


def test_choosing_a_container_allows_edits(rig):
    rig.open(FOREIGN["leveldb"][0])
    rig.go("1")
    rig.enter("5")
    assert not rig.session.document.is_modified
    rig.press("Escape")
    rig.click(rig.bar("unrecognised").buttons["Choose layers…"])
    rig.answer("none")
    rig.go("1")
    rig.enter("5")
    assert rig.session.document.is_modified


def test_a_large_loss_is_saved_only_on_the_users_word(rig):
    data = RECORDS[0] + b"\x0f" + NOISE
    path = rig.open(data)
    rig.checked()
    rig.click(rig.bar("damage").buttons["Repair"])
    with rig.answering("Cancel") as asked:
        rig.press("Ctrl+S")
    assert "3,001 of the 3,020 bytes" in asked[0]
    assert path.read_bytes() == data
    with rig.answering("Save Anyway"):
        rig.press("Ctrl+S")
    assert path.read_bytes() == RECORDS[0]


def test_a_small_loss_is_saved_at_once(rig):
    path = rig.open(RECORDS[0] + b"\x0f")
    rig.run("tools.repair")
    with rig.answering():
        rig.press("Ctrl+S")
    assert path.read_bytes() == RECORDS[0]
