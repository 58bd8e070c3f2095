"""The stores in `version-1/` stay as they are for good: every later release must read them."""

import json
from pathlib import Path

import pytest

from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import recall_choices
from protoloupe.schema.registry import Registry
from protoloupe.storage import journal, settings
from protoloupe.storage.folders import user_folder
from protoloupe.storage.settings import Settings
from protoloupe.ui.features.schemas import sources_of
from tests.safety.faults import full_disk
from tests.ui.window_rig import WindowRig, three

STORES = ("settings", "schemas", "files")
SPOILT = {
    b'{"version": 2, "values": {"theme": "dark"}}': "is from a newer release",
    b'{"version": 1, "values": {"theme": "da': "is damaged",
    b'{"version": 1, "values": []}': "is damaged",
    b'{"version": "1", "values": {}}': "is damaged",
    b"\xff\0": "is damaged",
    b"[]": "is damaged",
    b"": "is damaged",
}


def store(name, content):
    path = user_folder("config") / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def store_sample(name, folder):
    text = (Path(__file__).with_name("version-1") / f"{name}.json").read_text()
    store(name, text.replace("FOLDER", folder.resolve().as_posix()).encode())


def test_every_version_has_its_samples():
    for version, names in (
        (settings.VERSION, [f"{name}.json" for name in STORES]),
        (journal.VERSION, ["edits.journal"]),
    ):
        for number in range(1, version + 1):
            assert all((Path(__file__).with_name(f"version-{number}") / name).exists() for name in names)


def test_settings_of_version_1_are_read(qtbot, tmp_path):
    store_sample("settings", tmp_path)
    rig = WindowRig(qtbot, tmp_path)
    assert rig.workspace.recent_files() == [Path("/data/model.onnx")]
    assert rig.workspace.options.max_unpacked == 1 << 20
    rig.open(three(id=1), "kitchen.Three")
    assert rig.tree.wanted_widths[0] == 333 and rig.tree.row_options.wire_order


def test_a_schema_list_of_version_1_is_read(qtbot, tmp_path):
    for folder in ("main", "root"):
        (tmp_path / folder).mkdir()
    (tmp_path / "root" / "b.proto").write_text('syntax = "proto3"; message B {}')
    (tmp_path / "main" / "a.proto").write_text('syntax = "proto3"; import "b.proto"; message A { B b = 1; }')
    store_sample("schemas", tmp_path)
    rig = WindowRig(qtbot, tmp_path, Registry())
    sources = sources_of(rig.workspace)
    rig.until(lambda: not sources.is_loading)
    assert rig.workspace.registry.find_message("A").fields[0].message_type.name == "B"


def test_a_file_s_choices_of_version_1_are_read(tmp_path):
    (path := tmp_path / "data.bin").write_text("0803")
    store_sample("files", tmp_path)
    document = Document.open(path, recall_choices(path, Options()))
    assert (document.message_type.name, document.layers, document.node("1").value) == ("Empty", ("hex",), -2)
    assert "delta" in document.node("1").label


@pytest.mark.parametrize("content", SPOILT)
def test_a_store_that_cannot_be_read_is_set_aside_and_never_overwritten(content):
    for number in (1, 2):
        path = store("settings", content)
        stored = Settings()
        assert SPOILT[content] in stored.notice and stored.get("theme") is None
        stored.set("theme", "light")
        assert path.with_name(f"settings.set-aside-{number}.json").read_bytes() == content
        assert json.loads(path.read_bytes()) == {"version": 1, "values": {"theme": "light"}}


def test_one_that_a_newer_release_writes_meanwhile_is_set_aside_too():
    stored, newer = Settings(), next(iter(SPOILT))
    path = store("settings", newer)
    stored.set("theme", "light")
    assert path.with_name("settings.set-aside-1.json").read_bytes() == newer


def test_one_that_cannot_be_moved_is_left_alone(monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    path = store("settings", b"{")
    monkeypatch.setattr(Path, "rename", refuse)
    stored = Settings()
    stored.set("theme", "light")
    assert path.read_bytes() == b"{" and "left alone" in stored.notice and stored.get("theme") == "light"


def test_the_window_says_that_a_schema_list_was_set_aside(qtbot, tmp_path):
    store("schemas", next(iter(SPOILT)))
    rig = WindowRig(qtbot, tmp_path)
    sources_of(rig.workspace)
    assert "set aside as schemas.set-aside-1.json" in rig.bar("schemas store").label.text()


def test_two_running_copies_keep_each_other_s_values():
    one, other = Settings(), Settings()
    one.set("a", 1)
    other.set("b", 2)
    assert (Settings().get("a"), Settings().get("b"), Settings().get("b", "of another type")) == (
        1,
        2,
        "of another type",
    )


def test_a_full_disk_keeps_the_old_store_and_the_value_for_this_run(monkeypatch):
    def fail(*names):
        raise full_disk()

    stored = Settings()
    stored.set("a", 1)
    monkeypatch.setattr("os.replace", fail)
    stored.set("a", 2)
    assert (Settings().get("a"), stored.get("a")) == (1, 2) and "No space left" in stored.notice


@pytest.mark.parametrize("name", ["settings", "files"])
def test_the_window_says_that_any_store_was_set_aside(qtbot, tmp_path, name):
    store(name, b"{")
    (path := tmp_path / "data.bin").write_bytes(b"\x08\x01")
    rig = WindowRig(qtbot, tmp_path)
    rig.workspace.open_paths([path])
    rig.until(lambda: rig.workspace.session)
    assert f"set aside as {name}.set-aside-1.json" in rig.bar(f"{name} store").label.text()


@pytest.mark.parametrize("odd", ["\ud800", "a\udc80", "a\0b"], ids=ascii)
def test_text_that_cannot_be_encoded_stops_nothing(qtbot, tmp_path, odd):
    (path := tmp_path / "data.bin").write_bytes(b"\x08\x01")
    reading = {"shape": [1], "type": odd, "layers": [], "name": odd}
    values = {
        "settings": {"geometry": odd, "theme": odd, "folder": odd, "recent": [odd, "kept"], "layout": {odd: odd}},
        "schemas": {"sources": [odd], "import_roots": [odd]},
        "files": {"files": {str(path): {"type": odd, "layers": [odd], "readings": [reading]}}},
    }
    for name in STORES:
        store(name, json.dumps({"version": 1, "values": values[name]}).encode())
    rig = WindowRig(qtbot, tmp_path)
    sources = sources_of(rig.workspace)
    rig.workspace.open_paths([path])
    rig.until(lambda: rig.workspace.session and not sources.is_loading)
    assert rig.workspace.session.document.node("1").value == 1
    assert Path("kept") in rig.workspace.recent_files()
