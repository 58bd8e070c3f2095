"""The keys of a map's entries, with no object for each.

Each block of the index remembers its keys, so an edit has only the blocks that it touches read again. The hash table
over them is kept too, for as long as the keys stay the same or only grow in number.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.index import map_kernel
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Occurrence
from protoloupe.index.scanners import WINDOW
from protoloupe.lazy import cached
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.wire import codec
from protoloupe.wire.scalars import Value

_NO_KEY: Final = codec.encode_field(2, codec.VARINT, b"\0")
_SCANS_BEFORE_HASHING: Final = 8  # which take about as long together
_KEYS_IN_STEP: Final = 1 << 16
_LARGER_THAN_ANY_KEY: Final = 1 << 62  # as the kernel reads varints
_SEED: Final = hash(__name__) % (1 << 31)  # new in each process, so that no file can make its keys collide

KeyReader = Callable[[Occurrence], Value | None]


class _HashTable(NamedTuple):
    starts: array[int]  # of each key, and then the end of the last
    slots: array[int]
    counts: bytearray  # 1 for each entry that has a key which no later entry has


class KeyTable:
    """A map's keys, by the positions of its entries. The last entry with a key is the one found."""

    def __init__(self, key_field: FieldInfo, keys: bytes, count: int, earlier: KeyTable | None = None) -> None:
        self.keys = keys
        self._key_field = key_field
        self._count = count
        self._scans_left = _SCANS_BEFORE_HASHING
        # A hash table of the first keys, or of all. Where entries were only added, that of the earlier version serves.
        self._known: _HashTable | None = earlier._known if earlier and keys.startswith(earlier.keys) else None

    @cached
    def _hashed(self) -> _HashTable:
        count, known = self._count, self._known
        slot_count = 1 << (count + count // 2).bit_length()
        if not known or len(known.slots) != slot_count:
            known = _HashTable(array("q", [0]), array("q"), bytearray())
        done = len(known.counts)
        starts, slots = known.starts + array("q", [0]) * (count - done), known.slots[:] or array("q", [0]) * slot_count
        table = _HashTable(starts, slots, known.counts + bytes(count - done))
        for first in range(done, count, _KEYS_IN_STEP):
            if first > done:
                progress.report("Indexing", first, count)
            map_kernel.table_keys(self.keys, first, min(first + _KEYS_IN_STEP, count), *table, _SEED)
        self._scans_left, self._known = 0, table
        return table

    @cached
    def counted(self) -> Sequence[int]:
        """The positions of the entries that have a key which no later entry has."""
        every, counts = range(self._count), self._hashed.counts
        return array("q", compress(every, counts)) if 0 in counts else every

    def key_at(self, position: int) -> Value | None:
        starts = self._hashed.starts
        stored = self.keys[starts[position] : starts[position + 1]]
        if stored == _NO_KEY:
            return None
        has_length = self._key_field.wire_type == codec.LENGTH_DELIMITED
        return self._key_field.decode(stored[codec.decode_varint(stored, 1)[1] if has_length else 1 :])

    def find(self, key: Value) -> int | None:
        stored = _stored(self._key_field, key)
        if self._scans_left > 0:
            self._scans_left -= 1
            position = map_kernel.scan_for_key(self.keys, stored)
        else:
            position = map_kernel.find_key(self.keys, self._hashed.starts, self._hashed.slots, stored, _SEED)
        return None if position < 0 else position

    def find_all(self, key: Value | None) -> Iterator[int]:
        """The positions of all entries with a key, the replaced ones too."""
        stored, starts, at = _stored(self._key_field, key), self._hashed.starts, -1
        while (at := self.keys.find(stored, at + 1)) >= 0:
            if starts[position := bisect_left(starts, at)] == at:
                yield position


def key_table(field: FieldInfo, tables: Sequence[OccurrenceTable], read_key: KeyReader) -> KeyTable:
    """The table of a map that lies in these parts of a message. `read_key` is asked about odd entries."""
    reader = _BlockReader(field, read_key)
    keys = b"".join([part for table in tables for part in reader.keys_in(table)])
    # All blocks share one place for the table, so that any block which outlives an edit leads to it.
    name = (KeyTable, field.descriptor)
    blocks = [block for table in tables for block in table.index.blocks]
    latest: list[KeyTable] = next((block.derived[name] for block in blocks if name in block.derived), [])
    for block in blocks:
        block.derived[name] = latest
    found = next(iter(latest), None)
    if found is None or found.keys != keys:
        found = KeyTable(reader.key_field, keys, sum(len(table.select(field.tags)) for table in tables), found)
        latest[:] = [found]
    return found


def _stored(key_field: FieldInfo, key: Value | None) -> bytes:
    assert key_field.scalar
    return _NO_KEY if key is None else key_field.encode(key_field.scalar.encode(key))


class _BlockReader:
    """Copies the keys of one map out of the blocks of an index."""

    def __init__(self, field: FieldInfo, read_key: KeyReader) -> None:
        assert field.message_type
        self.field = field
        self.read_key = read_key
        self.key_field, value_field = layout_of(field.message_type).declared
        assert self.key_field.scalar
        limits = self.key_field.scalar.limits or range(2)
        lowest = 0 if self.key_field.kind == "int32" else limits.start  # zigzag makes negative keys large ones
        largest = min(limits.stop - 1 - lowest, _LARGER_THAN_ANY_KEY)
        values = value_field.closed_values or ()
        self.rules = array("q", [field.tag, self.key_field.tag, value_field.tag, largest, *values])

    def keys_in(self, table: OccurrenceTable) -> Iterator[bytes]:
        entries, before = table.select(self.field.tags), table.index.counts_before(self.field.tags)
        name = self.field.descriptor
        for position, block in enumerate(table.index.blocks):
            if name not in block.derived and self.field.tag in block.tally:
                start = table.index.bounds[position]
                window = table.region.buffer.data.read(start, start + min(block.size, block.reach + WINDOW))
                block.derived[name] = self._copy(window, start, entries[before[position] : before[position + 1]])
                progress.report("Indexing", position, len(before))
            yield block.derived.get(name, b"")
        for cut in entries[before[-1] :]:
            yield _stored(self.key_field, self.read_key(cut))

    def _copy(self, window: bytes, start: int, entries: Sequence[Occurrence]) -> bytes:
        keys, copied = bytearray(), bytearray(len(window))
        at = done = 0
        while done < len(entries):
            count, size = map_kernel.copy_keys(window, at, self.rules, copied)
            keys += copied[:size]
            done += count
            if done < len(entries):
                odd = entries[done]
                keys += _stored(self.key_field, self.read_key(odd))
                at, done = odd.end - start, done + 1
        return bytes(keys)
