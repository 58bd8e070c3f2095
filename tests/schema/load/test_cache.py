import pytest

from protoloupe.schema.load import cache, compiler
from protoloupe.schema.registry import Registry
from tests.schema.trees import write


@pytest.fixture
def compilations(monkeypatch):
    seen, real = [], compiler.compile_files
    monkeypatch.setattr(compiler, "compile_files", lambda files: seen.append(files) or real(files))
    return seen


@pytest.fixture
def tree(tmp_path):
    (tmp_path / ".git").mkdir()
    return write(tmp_path / "api", {"a.proto": 'import "later/b.proto";\n// Hello.\nmessage A { B b = 1; }'})


def test_the_cache_gives_the_same_without_compiling_whatever_else_changes_nearby(tree, compilations):
    first = Registry.load([tree])
    write(tree.parent, {"api/data.bin": b"saved beside it", "unrelated/c.txt": b""})
    assert not first.is_stale()
    again = Registry.load([tree])
    assert len(compilations) == 1
    assert (again.problems, again.schemas[0].files) == (first.problems, first.schemas[0].files)
    assert again.comment(again.find_message("A")) == "Hello."
    assert {tree, tree / "a.proto"} == set(again.watched_paths())


@pytest.mark.parametrize("changed", ["api/a.proto", "api/new/c.proto", "vendor/later/b.proto"])
def test_a_change_on_disk_is_noticed(tree, changed):
    before = Registry.load([tree])
    write(tree.parent, {changed: "message B { int32 fresh = 1; }"})
    assert before.is_stale()
    after = Registry.load([tree])
    assert after.find_message("B").fields[0].name == "fresh"
    assert not after.is_stale()


@pytest.mark.parametrize("harm", [lambda data: data[:-9], lambda data: data.replace(b"cache 1", b"cache 2")])
def test_a_damaged_or_newer_entry_is_a_miss(tree, private_home, compilations, harm):
    Registry.load([tree])
    [entry] = private_home.rglob("*.draft")
    entry.write_bytes(harm(entry.read_bytes()))
    assert Registry.load([tree]).find_message("A").fields[0].name == "b"
    assert len(compilations) == 2


def test_an_unwritable_cache_is_harmless(tree, private_home):
    (private_home / "cache").write_text("a file in the folder's place")
    assert Registry.load([tree]).find_message("A").fields[0].name == "b"


def test_old_entries_go(tree, private_home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 1)
    Registry.load([tree, tree / "a.proto"])
    assert len(list(private_home.rglob("*.draft"))) == 1
