"""A map's keys, as the kernel finds them, are those that Google's runtime reads."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protoloupe.document.document import Document, Options
from protoloupe.index import map_kernel
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import MapNode
from tests import kitchen
from tests.kitchen import delimited, varint
from tests.support import oracle_class

NUMBERS = [0, 1, 127, 128, 2**31 - 1, 2**31, 2**32 + 1, 2**56, 2**63, 2**64 - 2**31 - 1, 2**64 - 2**31, 2**64 - 1]
MAPS = [("Three", "counts", 3), ("Three", "by_id", 16), ("Two", "shade_by_id", 17)]


def opened(data, type_name="Three"):
    return Document(Rope(data), Options(kitchen.registry(), type_name, layers=()))


def spelled(number, random):
    """Now and then padded, or with bits past the 64th."""
    short = varint(number)
    if random.random() < 0.8:
        return short
    return short[:-1] + (b"\3" if len(short) == 10 else bytes([short[-1] | 0x80, 0]))


def odd_entry(name, random):
    def key():
        if name == "counts":
            text = random.choice([b"", b"a", b"ab", b"\n\x01a", b"x" * 200])
            return spelled(0x0A, random) + spelled(len(text), random) + text
        return spelled(0x08, random) + spelled(random.choice(NUMBERS), random)

    def value():
        number = spelled(random.randrange(4), random)
        return delimited(2, b"\x08" + number) if name == "by_id" else b"\x10" + number

    shapes = [(key, value)] * 4 + [
        (value, key),
        (key,),
        (value,),
        (),
        (key, key, value),
        (key, value, lambda: b"\x18\1"),
    ]
    return b"".join(part() for part in random.choice(shapes))


@pytest.mark.parametrize(("type_name", "name", "number"), MAPS)
@given(seed=st.integers())
def test_odd_entries_count_as_for_google(type_name, name, number, seed):
    random = Random(seed)
    data = b"".join(delimited(number, odd_entry(name, random)) + random.choice([b"", b"\x08\1"]) for _ in range(12))
    expected = getattr(oracle_class(f"kitchen.{type_name}").FromString(data), name)
    node = opened(data, type_name).snapshot.root.get(name)
    scanned = {key: node.key_table.find(key) for key in expected}  # before there is a hash table
    assert scanned == node.positions
    assert sorted(each.place.key for each in node.elements) == sorted(expected)
    for key in expected:
        found = node.lookup(key)
        assert (found.get("id").value == expected[key].id) if name == "by_id" else (found.value == expected[key])
        assert list(node.key_table.find_all(key)) == [at for at, each in enumerate(node.keys) if each == key]


def test_a_large_map_is_read_in_the_kernel_and_an_edit_keeps_its_table(monkeypatch):
    entries = [delimited(3, delimited(1, b"key %d" % (at % 19_000)) + b"\x10" + varint(at)) for at in range(20_000)]
    document, odd, copies = opened(b"".join(entries)), [], []
    read_odd_key, copy_keys = MapNode._read_odd_key, map_kernel.copy_keys
    monkeypatch.setattr(MapNode, "_read_odd_key", lambda *given: odd.append(1) or read_odd_key(*given))
    monkeypatch.setattr(map_kernel, "copy_keys", lambda *given: copies.append(1) or copy_keys(*given))
    before = document.snapshot.root.get("counts")
    assert (len(before.counted), before.lookup("key 5").value, before.rows()[5].label) == (19_000, 19_005, '["key 5"]')
    assert not odd
    first_copies = len(copies)
    document.set('counts["key 9000"]', "1")
    after = document.snapshot.root.get("counts")
    assert after.lookup("key 9000").value == 1
    assert after.key_table is before.key_table
    assert len(copies) - first_copies <= 2 < first_copies
    tabled, table_keys = [], map_kernel.table_keys
    monkeypatch.setattr(map_kernel, "table_keys", lambda *given: tabled.append(given[1:3]) or table_keys(*given))
    document.set('counts["new"]', "7")
    grown = document.snapshot.root.get("counts")
    assert (len(grown.counted), grown.lookup("new").value, before.key_table.find("new")) == (19_001, 7, None)
    assert tabled == [(20_000, 20_001)]
    document.delete('counts["key 5"]')
    last = document.snapshot.root.get("counts")
    assert (len(last.items), last.key_table.find("key 5"), last.key_table.find("key 6")) == (19_999, None, 19_004)
