"""Layers inside each entry of a source, as in `sqlite, gzip` or `folder, gzip, tfrecord`.

They are opened all at once, from one stream of entries to another, so that the kernels see plain messages. A wrapper
gives an entry for each entry, and leaves as it is one that is not in that layer. A framing gives an entry for each
record. Only an entry with an edit beneath it is packed again, in its own style.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from heapq import merge
from itertools import groupby, repeat
from operator import itemgetter
from typing import Final, TypeVar

from protoloupe import progress
from protoloupe.containers.compression.base import Compression, CorruptError, Inflater, check_limit
from protoloupe.containers.facts import RenumberedColumn
from protoloupe.containers.framings.frames import frames
from protoloupe.containers.protocols import Context, Frame, Framing, Problem, Spelling, Unwrapped, Wrapper
from protoloupe.containers.sources.entry_stream import (
    EntryFraming,
    EntryRun,
    differences,
    entry_runs,
    numbered_entries,
)
from protoloupe.errors import FormatError
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.wire import kernel
from protoloupe.wire.faults import Fault

T = TypeVar("T")

_MAX_PROBLEMS: Final = 100
_RUN_LENGTH: Final = 4096
_QUICK_RUN: Final = 128


class _EntryLayer:
    """What the two kinds of layer share: the outer stream, and the entries in which there is damage."""

    def __init__(self, outer: Rope, framing: EntryFraming, context: Context) -> None:
        self._outer, self._framing, self._context = outer, framing, context
        self._problems: list[Problem] = []
        self._damaged: list[int] = []

    def _note(self, number: int, problem: Problem) -> None:
        if problem.is_damage and self._damaged[-1:] != [number]:
            self._damaged.append(number)
        if len(self._problems) < _MAX_PROBLEMS:
            message = f"in {self._framing.label(number)}, {problem.message}"
            self._problems.append(Problem(message, is_damage=problem.is_damage))

    def _repacked(self, pending: Iterable[tuple[int, T]], pack: Callable[[bytes, T], bytes | None]) -> Rope:
        """The outer stream, with some entries packed anew from their old bytes. `pending` is in their order."""

        def chunks() -> Iterator[bytes]:
            waiting = iter(pending)
            change = next(waiting, None)
            for run in entry_runs(self._outer, "Packing"):
                entries: list[tuple[int, int, bytes | None]] = list(zip(*run, strict=True))
                while change and change[0] <= run.numbers[-1]:
                    at = change[0] - run.numbers[0]
                    entries[at] = *entries[at][:2], pack(run.payloads[at], change[1])
                    change = next(waiting, None)
                if kept := [entry for entry in entries if entry[2] is not None]:
                    yield EntryRun(*zip(*kept, strict=True)).framed()

        return Rope.from_chunks(chunks())


class WrappedEntries(_EntryLayer):
    """A compression or an encoding around each entry."""

    def __init__(self, outer: Rope, framing: EntryFraming, context: Context, layer: Wrapper) -> None:
        super().__init__(outer, framing, context)
        self._layer = layer
        self._size = 0  # of the entries that needed a closer look, which may be large
        self._data = Rope.from_chunks(self._chunks())

    def opened(self) -> Unwrapped:
        return Unwrapped(self._data, self._repack, self._problems, mend=self._mend, framing=self._framing)

    def _chunks(self) -> Iterator[bytes]:
        quickly, size = _shortcut(self._layer), 0
        for run in entry_runs(self._outer, "Unpacking"):
            for start in range(0, len(run.payloads), _QUICK_RUN):
                progress.report("Unpacking", run.numbers[start], self._framing.count)
                part = slice(start, start + _QUICK_RUN)
                numbers, packed = run.numbers[part], run.payloads[part]
                payloads = [
                    quickly(each) or self._closely(number, each) for number, each in zip(numbers, packed, strict=True)
                ]
                chunk = EntryRun(run.kinds[part], numbers, payloads).framed()
                size += len(chunk)
                check_limit(self._layer.name, size, self._context)
                yield chunk

    def _closely(self, number: int, packed: bytes) -> bytes:
        try:
            inner = self._unwrap(packed)
        except FormatError as error:
            self._note(number, Problem(str(error)))
            return packed
        for problem in inner.problems if inner else ():
            self._note(number, problem)
        self._size += inner.data.size if inner else 0
        check_limit(self._layer.name, self._size, self._context)
        return inner.data.read() if inner else packed

    def _unwrap(self, packed: bytes) -> Unwrapped | None:
        """None for an entry that is not in the layer. Only one that has the layer's signature can be damaged."""
        data = Rope(packed)
        try:
            inner = self._layer.unwrap(data, self._context)
        except FormatError:
            if self._layer.score(data) >= 1:
                raise
            return None
        return None if inner.problems and self._layer.score(data) < 1 else inner

    def _repack(self, edited: Rope) -> Rope:
        return self._repacked(((number, new) for number, _, new in differences(self._data, edited)), self._pack)

    def _mend(self, edited: Rope) -> Rope:
        damaged = set(self._damaged)
        changed = ((number, new) for number, _, new in differences(self._data, edited))
        mended = (entry for entry in numbered_entries(edited) if entry[0] in damaged)
        pending = (next(same) for _, same in groupby(merge(changed, mended, key=itemgetter(0)), itemgetter(0)))
        return self._repacked(pending, lambda old, new: self._pack(old, new, mending=True))

    def _pack(self, old: bytes, new: bytes | None, *, mending: bool = False) -> bytes | None:
        inner = None
        with suppress(FormatError):
            inner = self._unwrap(old)
        if new is None or inner is None:
            return new
        return (inner.mend if mending and inner.mend else inner.repack)(Rope(new)).read()


def _shortcut(layer: Wrapper) -> Callable[[bytes], bytes | None]:
    """Reads a small, sound entry, which is one of perhaps millions. None leaves it to `unwrap`."""
    if isinstance(layer, Spelling):
        return layer.decode_line
    if not isinstance(layer, Compression):
        return lambda packed: None
    if isinstance(model := layer.decoder(), Inflater):
        return model.whole

    def decode(packed: bytes) -> bytes | None:
        if len(packed) < CHUNK_SIZE and layer.starts_member(packed[:4]):
            with suppress(CorruptError, FormatError):
                pieces = (decoder := layer.decoder()).feed(packed)
                content = next(pieces, None)
                return content if next(pieces, None) is None and decoder.unused() == 0 else None
        return None

    return decode


class SplitEntries(_EntryLayer):
    """A framing inside each entry, as in a folder of shards. Its records have the facts of their entry."""

    def __init__(self, outer: Rope, framing: EntryFraming, context: Context, layer: Framing) -> None:
        super().__init__(outer, framing, context)
        self._layer = layer
        self._parents = array("q")  # for each record, the number of its entry
        self._firsts = array("q")  # for each entry, the number of its first record
        self._data = Rope.from_chunks(self._chunks())

    def opened(self) -> Unwrapped:
        outer, parents = self._framing, self._parents
        framing = replace(
            outer,
            count=len(parents),
            columns={name: RenumberedColumn(column, parents) for name, column in outer.columns.items()},
            label=lambda number: f"{outer.label(parents[number])} #{number - self._firsts[parents[number]]}",
            message_type=self._layer.stated_type(self._context.registry),
            can_remove=True,
            address=lambda number: outer.address(parents[number]) if outer.address else "",
            names=[*outer.names, *self._layer.file_names()],
            check=self._wrong_checksums,
        )
        return Unwrapped(self._data, self._repack, self._problems, mend=self._mend, framing=framing)

    def _chunks(self) -> Iterator[bytes]:
        for number, stream in numbered_entries(self._outer):
            self._firsts.append(len(self._parents))
            for payloads in self._payloads(number, stream):
                yield EntryRun.usual(len(self._parents), payloads).framed()
                self._parents.extend(repeat(number, len(payloads)))

    def _payloads(self, number: int, stream: bytes) -> Iterator[list[bytes]]:
        """The kernel takes the frames that it can, and `read_frame` any after them."""
        size = 0
        if header := self._layer.header:
            size, count = kernel.scan_frames(stream, len(stream), len(stream), header, array("q"))
            rows = array("q", bytes(8 * kernel.ROW * count))
            kernel.scan_frames(stream, len(stream), len(stream), header, rows)
            starts, ends, trailer = (
                rows[kernel.ROW_PAYLOAD :: kernel.ROW],
                rows[kernel.ROW_END :: kernel.ROW],
                header.trailer_size,
            )
            for at in range(0, count, _RUN_LENGTH):
                progress.report("Reading", number, self._framing.count)
                spans = zip(starts[at : at + _RUN_LENGTH], ends[at : at + _RUN_LENGTH], strict=True)
                yield [stream[start : end - trailer] for start, end in spans]
        rest = self._content(stream[size:]).data
        for frame in frames(self._layer, rest):
            progress.report("Reading", number, self._framing.count)
            if isinstance(frame, Fault):
                self._note(number, Problem(f"at offset {size + frame.offset:,}, {frame.message}"))
            elif frame.is_record:
                yield [self._message(rest, frame).data.read()]

    def _content(self, stream: bytes) -> Unwrapped:
        return self._layer.recode(Rope(stream)) or Unwrapped(Rope(stream), lambda same: same)

    def _message(self, stream: Rope, frame: Frame) -> Unwrapped:
        """Text is left for the stream's own record layer, which knows the type."""
        payload = stream.slice(frame.payload_start, frame.payload_end)
        if frame.wrapper and not self._layer.has_text_records:
            return frame.wrapper.unwrap(payload, self._context)
        return Unwrapped(payload, lambda same: same)

    def _wrong_checksums(self) -> Iterator[Problem]:
        """Of the entries as they were opened."""
        has_checksums = self._layer.header and self._layer.header.trailer_size
        for number, stream in numbered_entries(self._outer, "Checking") if has_checksums else ():
            data, start = Rope(stream), 0
            for index, frame in enumerate(frames(self._layer, data)):
                progress.report("Checking", number, self._framing.count)
                if isinstance(frame, Frame):
                    if wrong := self._layer.verify(data, start, frame):
                        yield Problem(f"in {self._framing.label(number)} #{index}, {wrong}")
                    start = frame.end

    def _changes(self, edited: Rope) -> Iterator[tuple[int, Mapping[int, bytes | None]]]:
        """For each entry, its changed records by their places in it."""
        for parent, edits in groupby(differences(self._data, edited), lambda edit: self._parents[edit.number]):
            yield parent, {edit.number - self._firsts[parent]: edit.new for edit in edits}

    def _repack(self, edited: Rope) -> Rope:
        return self._repacked(self._changes(edited), self._pack)

    def _mend(self, edited: Rope) -> Rope:
        changes = dict(self._changes(edited))
        pending = ((number, changes.get(number, {})) for number in range(self._framing.count))
        return self._repacked(pending, lambda old, changed: self._pack(old, changed, mending=True))

    def _pack(self, old: bytes, changed: Mapping[int, bytes | None], *, mending: bool = False) -> bytes:
        content = self._content(old)
        data, start, index = content.data, 0, 0
        written = bytearray()
        for frame in frames(self._layer, data):
            if isinstance(frame, Fault):
                break
            if frame.is_record and index in changed:
                new = changed[index]
                written += b"" if new is None else self._reframed(data, start, frame, Rope(new))
            elif mending and self._layer.verify(data, start, frame):
                written += self._reframed(data, start, frame, self._message(data, frame).data)
            else:
                written += data.read(start, frame.end)
            start, index = frame.end, index + frame.is_record
            if not index & 0xFF:
                progress.report("Packing", start, data.size)
        return content.repack(Rope(bytes(written) + (b"" if mending else data.read(start)))).read()

    def _reframed(self, data: Rope, start: int, frame: Frame, message: Rope) -> bytes:
        payload = self._message(data, frame).repack(message) if frame.wrapper else message
        old_head, old_tail = data.read(start, frame.payload_start), data.read(frame.payload_end, frame.end)
        head, tail = self._layer.envelope(payload, old_head, old_tail)
        return head + payload.read() + tail
