"""A payload that is too large to hold in memory, read a window at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from protoloupe import progress
from protoloupe.lazy import cached
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, kernel

WINDOW: Final = 3 << 16  # whole fixed numbers, and whole groups of base64


class LargePayload:
    """Bytes in a rope, with as much of the manner of `bytes` as decoding a field needs."""

    def __init__(self, data: Rope) -> None:
        self.data = data

    def __len__(self) -> int:
        return self.data.size

    def __bytes__(self) -> bytes:
        return b"".join(self.data.chunks())

    def __getitem__(self, part: slice) -> bytes:
        return self.data.read(part.start or 0, part.stop)

    def fields(self) -> Iterator[Stretch | tuple[int, bytes | LargePayload]]:
        """Stretches of small fields, and the tag and payload of each large one. Raises FormatError at a bad field."""
        at = 0
        while at < self.data.size:
            progress.report("Reading fields", at, self.data.size)
            window = self.data.read(at, at + WINDOW)
            if size := kernel.skip_fields(window, 0, len(window)):
                yield Stretch(self.data.slice(at, at + size))
                at += size
                continue
            is_group = codec.decode_tag(window[0])[1] == codec.START_GROUP  # its end must be searched for in memory
            found = codec.decode_fields(self._in_memory if is_group else self, at)  # type: ignore[arg-type]
            number, wire_type, _, start, stop, at = next(found)
            yield codec.make_tag(number, wire_type), payload_of(self.data.slice(start, stop))

    @cached
    def _in_memory(self) -> bytes:
        return bytes(self)

    def runs(self, wire_type: int) -> Iterator[bytes]:
        """A packed run, cut between elements."""
        at = 0
        while at < self.data.size:
            progress.report("Reading fields", at, self.data.size)
            window = self.data.read(at, at + WINDOW)
            if wire_type == codec.VARINT:
                window = window[: kernel.skip_varints(window, 0, len(window))] or window
            yield window
            at += len(window)


class Stretch(LargePayload):
    """Sound fields in a row. It stands for those elements of a list that are among them."""


def payload_of(data: Rope) -> bytes | LargePayload:
    return LargePayload(data) if data.size > WINDOW else data.read()
