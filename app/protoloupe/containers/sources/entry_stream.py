"""The stream in which a source's entries are held while they are open. It is never written to a user's file.

A frame is a byte for the entry's kind, the entry's number and its length, then its bytes. The kernels read that header
as they read gRPC's. The number ties a record to its facts and to its place in the source, whatever else is deleted.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe import progress
from protoloupe.containers.facts import FactColumn, HasFacts, RenumberedColumn
from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import (
    Context,
    Frame,
    Framing,
    LengthHeader,
    Problem,
    RecordChange,
    Unwrapped,
    Wrapper,
)
from protoloupe.containers.sources.store import EntryEdit
from protoloupe.errors import EditError, LimitError
from protoloupe.lazy import cached
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.wire import kernel
from protoloupe.wire.faults import Fault

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.registry import Registry

USUAL, OWN_TYPE, NO_MESSAGE = range(3)  # the kinds of entry; the kernels take the first
_HEAD: Final = struct.Struct(">BII")
_HEADER: Final = LengthHeader(_HEAD.size, 5, 4, is_big_endian=True, flag_limit=USUAL)
_ANY_KIND: Final = _HEADER._replace(flag_limit=0xFF)

Changes = Mapping[int, "bytes | None"]  # the new bytes of entries, by their numbers; None for one that was deleted


class EntryRun(NamedTuple):
    """Consecutive entries of a stream."""

    kinds: Sequence[int]
    numbers: Sequence[int]
    payloads: Sequence[bytes]

    def framed(self) -> bytes:
        try:
            heads = map(_HEAD.pack, self.kinds, self.numbers, map(len, self.payloads))
            return b"".join(chain.from_iterable(zip(heads, self.payloads, strict=False)))
        except struct.error:
            raise LimitError("an entry is past the limit of 4 GiB: open it by itself") from None

    @staticmethod
    def usual(first: int, payloads: Sequence[bytes]) -> EntryRun:
        return EntryRun(bytes([USUAL]) * len(payloads), range(first, first + len(payloads)), payloads)


@dataclass(eq=False)
class EntryFraming(Framing, HasFacts):
    """The framing of one opened source, with all that is known of its entries by their numbers."""

    name: str = field()
    title: str  # as in "a packet capture is read-only"
    count: int
    columns: Mapping[str, FactColumn]
    label: Callable[[int], str]  # a few words for an entry's row
    message_type: Descriptor | None = None  # that the source states for its usual entries
    own_types: Mapping[int, Descriptor | None] = field(default_factory=dict)
    is_read_only: bool = False
    can_remove: bool = False
    address: Callable[[int], str] | None = None  # an entry's place in a database or a folder
    failure: Callable[[int], str] | None = None  # of an entry's call
    names: Sequence[str] = ()  # of files, which hint at the records' type
    check: Callable[[], Iterable[Problem]] = tuple  # for damage that takes long to find

    header = _HEADER
    other_frame_name = "no message"
    separator_size = _HEAD.size

    def score(self, data: Rope) -> float:
        return 1.0

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        if end - start < _HEAD.size:
            return frames.cut_header(start, _HEAD.size)
        kind, number, length = _HEAD.unpack(data.read(start, start + _HEAD.size))
        frame = frames.frame_after(start, _HEAD.size, length, end)
        if isinstance(frame, Fault) or kind == USUAL:
            return frame
        return frame._replace(is_record=False) if kind == NO_MESSAGE else frame._replace(type_name=str(number))

    def type_named(self, name: str, usual: Descriptor, registry: Registry) -> Descriptor | None:
        return self.own_types.get(int(name))

    def other_types(self) -> Collection[Descriptor | None]:
        return self._other_types

    @cached
    def _other_types(self) -> Collection[Descriptor | None]:
        return dict.fromkeys(self.own_types.values())

    def stated_type(self, registry: Registry) -> Descriptor | None:
        return self.message_type

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        self.permit(RecordChange.CONTENT if old_head else RecordChange.ADD)
        assert old_head
        return old_head[: _HEADER.length_offset] + frames.four_byte_length(payload.size).to_bytes(4, "big"), b""

    def permit(self, change: RecordChange) -> None:
        if self.is_read_only:
            raise EditError(
                f"{self.title} is read-only, so edit a copy of the message. "
                "File > Open Message as Document makes one, and so does the command get --binary"
            )
        if change is RecordChange.ADD:
            raise EditError(f"a record cannot be added to {self.title}: nothing says where it would be stored")
        if change is RecordChange.MOVE:
            raise EditError(f"the records of {self.title} keep the order in which it stores them")
        if change is RecordChange.REMOVE and not self.can_remove:
            raise EditError(f"a record cannot be deleted from {self.title}: a save changes only what is inside them")
        if change is RecordChange.RETYPE_HEADER:
            raise EditError(f"the header before a record is not part of {self.title}, so it cannot be typed over")

    def unwrap_each(self, data: Rope, layer: Wrapper | Framing, context: Context) -> Unwrapped | None:
        from protoloupe.containers.sources.entry_layers import SplitEntries, WrappedEntries

        if isinstance(layer, Framing):
            return SplitEntries(data, self, context, layer).opened()
        return WrappedEntries(data, self, context, layer).opened()

    def file_names(self) -> Sequence[str]:
        return self.names

    def hidden_problems(self) -> Iterable[Problem]:
        return self.check()

    def facts(self, data: Rope, count: int) -> Mapping[str, FactColumn]:
        if count == self.count:
            return self.columns
        numbers = _numbers_in(data)
        return {name: RenumberedColumn(column, numbers) for name, column in self.columns.items()}

    def facts_of(self, head: bytes) -> dict[str, str]:
        return {name: column.text_at(_number_in(head)) for name, column in self.columns.items()}

    def label_of(self, head: bytes) -> str:
        return self.label(_number_in(head))

    def failure_of(self, head: bytes) -> str:
        return self.failure(_number_in(head)) if self.failure else ""

    def address_of(self, head: bytes) -> str:
        return self.address(_number_in(head)) if self.address else ""


def _number_in(head: bytes) -> int:
    """The number of the entry that has this header."""
    return int(_HEAD.unpack(head)[1])


def _tables(data: Rope, activity: str) -> Iterator[tuple[bytes, array[int]]]:
    """Windows of whole frames, each with the kernel's rows."""
    at = 0
    while at < data.size:
        progress.report(activity, at, data.size)
        window = data.read(at, at + CHUNK_SIZE)
        size, count = kernel.scan_frames(window, len(window), data.size - at, _ANY_KIND, array("q"))
        if not count:
            raise EditError("the headers of the records were changed, so the edits cannot be saved")
        rows = array("q", bytes(8 * kernel.ROW * count))
        kernel.scan_frames(window, len(window), data.size - at, _ANY_KIND, rows)
        yield window if size <= len(window) else data.read(at, at + size), rows
        at += size


def entry_runs(data: Rope, activity: str = "Reading") -> Iterator[EntryRun]:
    for window, rows in _tables(data, activity):
        starts = rows[kernel.ROW_START :: kernel.ROW]
        kinds, numbers = bytes(map(window.__getitem__, starts)), _numbers_at(window, starts)
        spans = map(slice, rows[kernel.ROW_PAYLOAD :: kernel.ROW], rows[kernel.ROW_END :: kernel.ROW])
        yield EntryRun(kinds, numbers, list(map(window.__getitem__, spans)))


def numbered_entries(data: Rope, activity: str = "Reading") -> Iterator[tuple[int, bytes]]:
    return chain.from_iterable(zip(run.numbers, run.payloads, strict=True) for run in entry_runs(data, activity))


def prefixes_found(data: Rope, prefixes: Collection[bytes]) -> set[bytes]:
    """Those with which any entry starts."""
    found: set[bytes] = set()
    for window, rows in _tables(data, "Reading"):
        starts = rows[kernel.ROW_PAYLOAD :: kernel.ROW]
        firsts = set(map((window + b"\0").__getitem__, starts))  # the last entry may be empty
        likely = [each for each in prefixes if each[0] in firsts and each not in found]
        found.update(each for each in likely if any(map(window.startswith, repeat(each), starts)))
    return found


def _numbers_at(window: bytes, starts: Sequence[int]) -> Sequence[int]:
    """Numbers only rise, so the two ends show whether any is missing between them."""
    first, last = (_HEAD.unpack_from(window, at)[1] for at in (starts[0], starts[-1]))
    if last - first + 1 == len(starts):
        return range(first, last + 1)
    return [number for _, number, _ in map(_HEAD.unpack_from, repeat(window), starts)]


def _numbers_in(data: Rope) -> Sequence[int]:
    numbers = array("q")
    for window, rows in _tables(data, "Reading"):
        numbers.extend(_numbers_at(window, rows[kernel.ROW_START :: kernel.ROW]))
    return numbers


def differences(old: Rope, new: Rope) -> Iterator[EntryEdit]:
    """The entries that differ between two versions of a stream."""
    olds, news = numbered_entries(old, "Comparing"), numbered_entries(new, "Comparing")
    was, now = next(olds, None), next(news, None)
    while was or now:
        if was and now and was[0] == now[0]:
            if was[1] != now[1]:
                yield EntryEdit(was[0], was[1], now[1])
            was, now = next(olds, None), next(news, None)
        elif was and (not now or was[0] < now[0]):
            yield EntryEdit(was[0], was[1], None)
            was = next(olds, None)
        elif now:
            yield EntryEdit(now[0], None, now[1])
            now = next(news, None)


def changes(old: Rope, new: Rope) -> Changes:
    return {number: now for number, _, now in differences(old, new)}
