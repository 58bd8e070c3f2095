"""What the compressions share: unpacking a run of members within a limit, and packing it again.

Output goes to a spool a chunk at a time, so memory stays flat. Reading goes on past a wrong checksum, and stops at
any other damage. On a save, the members before and after the edits keep their bytes; those between become one.
What was not read is kept too, and where it cannot be, the save is refused.
"""

from __future__ import annotations

import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Protocol

from protoloupe import progress
from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.errors import EditError, FormatError, LimitError, UnsupportedError
from protoloupe.storage.rope import CHUNK_SIZE, Rope

_INPUT_STEP: Final = 8 << 10
FORECAST_AFTER: Final = 64 << 20
_CUT_OFF: Final = "is cut off"


class CorruptError(Exception):
    """Damage in compressed data. The argument completes "the gzip stream ..."."""


class ChecksumError(CorruptError):
    """A wrong checksum. The member was unpacked whole, and ends `rest` bytes after the one that showed the error."""

    def __init__(self, rest: int = 0) -> None:
        super().__init__("has a wrong checksum")
        self.rest = rest


class Decoder(ABC):
    """A streaming decompressor for one member."""

    @abstractmethod
    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """All the output for one more chunk, in bounded pieces. Raises CorruptError or UnsupportedError."""

    @abstractmethod
    def unused(self) -> int | None:
        """Once the member has ended, how much of the last chunk lies after it."""

    def may_end(self) -> bool:
        """Whether the member is whole if the data stops here, in a format that marks no end."""
        return False


class Decompressor(Protocol):
    """The interface of Python's `bz2` and `lzma`, which the libraries for zstd and LZ4 have too."""

    @property
    def eof(self) -> bool: ...

    @property
    def needs_input(self) -> bool: ...

    @property
    def unused_data(self) -> bytes | None: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class LibraryDecoder(Decoder):
    """The `Decoder` around a library's `Decompressor`, which raises `error` at damage."""

    def __init__(self, decompressor: Decompressor, error: type[Exception]) -> None:
        self._decompressor = decompressor
        self._error = error

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        try:
            output = self._decompressor.decompress(chunk, CHUNK_SIZE)
            yield output
            while not self._decompressor.eof and (len(output) == CHUNK_SIZE or not self._decompressor.needs_input):
                output = self._decompressor.decompress(b"", CHUNK_SIZE)
                yield output
        except self._error as error:
            raise self.explain(str(error).rpartition(": ")[2].lower()) from error

    def explain(self, reason: str) -> Exception:
        """The error to raise for the library's."""
        return CorruptError(f"fails ({reason})")

    def unused(self) -> int | None:
        return len(self._decompressor.unused_data or b"") if self._decompressor.eof else None


class Inflater(Decoder):
    """The `Decoder` for deflate data: raw, zlib or gzip, as `window_bits` says."""

    def __init__(self, window_bits: int) -> None:
        self._inflater = zlib.decompressobj(window_bits)
        self._window_bits = window_bits
        self._is_gzip = window_bits > zlib.MAX_WBITS

    def whole(self, packed: bytes) -> bytes | None:
        """A shortcut, apart from what was fed: the content of one small, sound member. None for anything else."""
        inflater = zlib.decompressobj(self._window_bits)
        try:
            content = inflater.decompress(packed, CHUNK_SIZE)
        except zlib.error:
            return None
        return content if inflater.eof and not inflater.unused_data else None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        try:
            while not self._inflater.eof and (output := self._inflater.decompress(chunk, CHUNK_SIZE)):
                yield output
                chunk = self._inflater.unconsumed_tail
        except zlib.error as error:
            reason = str(error).rpartition(": ")[2]
            if reason == "incorrect data check":
                raise ChecksumError(4 if self._is_gzip else 0) from error  # gzip's length follows its checksum
            if reason == "incorrect length check":
                raise ChecksumError from error
            raise CorruptError(f"is corrupt ({reason})") from error

    def unused(self) -> int | None:
        return len(self._inflater.unused_data) if self._inflater.eof else None


def deflate(chunks: Iterable[bytes], level: int, window_bits: int) -> Iterator[bytes]:
    deflater = zlib.compressobj(level, zlib.DEFLATED, window_bits)
    yield from map(deflater.compress, chunks)
    yield deflater.flush()


def packing_chunks(data: Rope) -> Iterator[bytes]:
    return data.chunks("Compressing", 128 << 10)


def check_limit(layer: str, size: int, context: Context) -> None:
    limit = context.max_unpacked
    if size > limit:
        units = [f"{limit >> shift} {unit}" for shift, unit in ((30, "GiB"), (20, "MiB")) if not limit % (1 << shift)]
        spelled = units[0] if units and limit else f"{limit:,} bytes"
        raise LimitError(f"the {layer} layer unpacks to more than the limit of {spelled}; --max-unpacked raises it")


def is_repetitive(packed: Rope, offset: int) -> bool:
    """Whether packed bytes could be packed again, from the offset to their end.

    Real data may start with a long run of zeros, but the rest of its packed bytes cannot be packed again. A bomb's
    are repetitive to the end, so its ratio so far will hold.
    """
    starts = range(offset, packed.size, max((packed.size - offset) // 16, 1))
    samples = [packed.read(start, start + 2048) for start in starts]
    return all(4 * len(zlib.compress(sample)) < len(sample) for sample in samples if len(sample) == 2048)


@dataclass(frozen=True, eq=False)
class PackedMember:
    """One gzip member, zlib stream or zstd frame."""

    packed: Rope
    size: int  # unpacked
    is_sound: bool = True


class Compression(Wrapper):
    """A container that compresses its content as a run of members."""

    has_signature = True  # by which a member can be found after damage
    has_one_member = False  # as any bytes might start another
    first_step = _INPUT_STEP  # of packed bytes; the steps then grow. A bomb is noticed only between two steps

    @abstractmethod
    def starts_member(self, head: bytes) -> bool:
        """Whether a member starts with these four bytes."""

    @abstractmethod
    def decoder(self) -> Decoder: ...

    @abstractmethod
    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        """One member, in the style of the old one."""

    def declared_size(self, data: Rope) -> int:
        """The least that the data unpacks to, where a header says."""
        return 0

    def reindexed(self, old: Sequence[PackedMember], new: Sequence[PackedMember]) -> Sequence[PackedMember]:
        """The new members, with those that state the sizes of others brought up to date."""
        return new

    def score(self, data: Rope) -> float:
        return float(self.starts_member(data.read(0, 4)))

    def wrap(self, data: Rope, context: Context) -> Rope:
        return Rope.from_chunks(self.encode(data, None))

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if not self.starts_member(data.read(0, 4)):
            raise FormatError(f"the data does not start with a {self.name} header")
        check_limit(self.name, self.declared_size(data), context)
        reader = _Reader(self, data, context)
        unpacked = Rope.from_chunks(reader.chunks())
        if not unpacked.size and reader.stop:
            error = UnsupportedError if reader.is_unsupported else FormatError
            raise error(f"the {self.name} stream {reader.stop}, and none of it can be read")
        reader.doubt_last_end()
        members, rest = reader.members, data.slice(reader.offset)
        whole_size = sum(member.size for member in members)
        partial = unpacked.slice(whole_size)  # what the member in which reading stopped gave

        def written(edited: Rope, *, mending: bool = False, later: Sequence[PackedMember] = ()) -> Rope:
            old = [*members, PackedMember(rest, partial.size, is_sound=False)] if partial.size else members
            return self._joined(old, unpacked, edited, mending, later)

        def repack(edited: Rope) -> Rope:
            if not partial.size:
                return written(edited) + rest
            kept = edited.size - partial.size
            if whole_size and kept >= 0 and edited.slice(kept).equals(partial):
                return self._joined(members, unpacked, edited.slice(0, kept), False, ()) + rest
            if reader.stop != _CUT_OFF or next(self.members_within(rest, context), None):
                raise EditError(
                    f"the {self.name} stream {reader.stop}, and this edit would drop the bytes after the damage; "
                    "repair it first"
                )
            return written(edited)

        def mend(edited: Rope) -> Rope:
            if not reader.stop or reader.is_unsupported:
                return written(edited, mending=True) + rest
            return written(edited, mending=True, later=list(self.members_within(rest, context)))

        count = len(members)
        return Unwrapped(unpacked, repack, reader.problems(), f"{count:,} members" if count > 1 else "", mend=mend)

    def _joined(
        self, members: list[PackedMember], old: Rope, new: Rope, mending: bool, later: Sequence[PackedMember]
    ) -> Rope:
        """The members, with one new one in place of those from the first to the last that changed."""

        def stays(member: PackedMember, old_start: int, new_start: int) -> bool:
            content = old.slice(old_start, old_start + member.size)
            return (member.is_sound or not mending) and content.equals(new.slice(new_start, new_start + member.size))

        first, last = 0, max((index for index, member in enumerate(members) if member.size), default=len(members) - 1)
        start, old_end, end = 0, sum(member.size for member in members), new.size
        while first < last and stays(members[first], start, start):
            start += members[first].size
            first += 1
        while last > first and end - (size := members[last].size) >= start:
            if not stays(members[last], old_end - size, end - size):
                break
            old_end, end, last = old_end - size, end - size, last - 1
        middle = PackedMember(Rope.from_chunks(self.encode(new.slice(start, end), members[first].packed)), end - start)
        empty = [member for member in members[first + 1 : last] if not member.size and member.is_sound]
        after = [member for member in members[last + 1 :] if member.is_sound or not mending]
        renewed = self.reindexed([*members, *later], [*members[:first], middle, *empty, *after, *later])
        return sum((member.packed for member in renewed), Rope())

    def members_within(self, damaged: Rope, context: Context) -> Iterator[PackedMember]:
        """The sound members that follow the damaged one with which these bytes start."""
        signature = re.compile(re.escape(damaged.read(0, 2)))
        at = 1
        while self.has_signature and at < damaged.size:
            progress.report("Looking past the damage", at, damaged.size)
            found = signature.search(damaged.read(at, at + _INPUT_STEP + 1))
            at += found.start() if found else _INPUT_STEP
            if found and self.starts_member(damaged.read(at, at + 4)):
                reader = _Reader(self, damaged.slice(at), context)
                for _ in reader.chunks():
                    pass
                # A lone member amid other bytes is a compressed field that the damaged member stored as it was.
                if len(reader.members) > 1 or reader.stop or at + reader.offset == damaged.size:
                    yield from (member for member in reader.members if member.is_sound)
                at += reader.offset or 1
            elif found:
                at += 1


class _Reader:
    def __init__(self, compression: Compression, data: Rope, context: Context) -> None:
        self._compression = compression
        self._data = data
        self._context = context
        self._size = 0
        self._next_forecast = FORECAST_AFTER
        self._wrong_checksums: list[int] = []
        self.offset = 0  # after the last whole member
        self.members: list[PackedMember] = []
        self.stop = ""  # why the member at `offset` could not be read to its end
        self.is_unsupported = False

    def chunks(self) -> Iterator[bytes]:
        while self._compression.starts_member(self._data.read(self.offset, self.offset + 4)):
            size, wrong = self._size, len(self._wrong_checksums)
            try:
                end = yield from self._member(self.offset)
            except (CorruptError, UnsupportedError) as error:
                self.stop, self.is_unsupported = str(error), isinstance(error, UnsupportedError)
                return
            is_sound = wrong == len(self._wrong_checksums)
            self.members.append(PackedMember(self._data.slice(self.offset, end), self._size - size, is_sound))
            self.offset = end
            if self._compression.has_one_member:
                return

    def doubt_last_end(self) -> None:
        """A wrong checksum may come of damage that also moved the member's end, into the members after it."""
        if self.members and not self.members[-1].is_sound and self.offset < self._data.size:
            start = self.offset - self.members[-1].packed.size
            if not self.stop and next(self._compression.members_within(self._data.slice(start), self._context), None):
                self.members.pop()
                self.offset, self.stop = start, f"is corrupt before byte {self._wrong_checksums.pop():,}"

    def problems(self) -> list[Problem]:
        stream = f"the {self._compression.name} stream"
        problems = [Problem(f"{stream} has a wrong checksum at byte {at:,}") for at in self._wrong_checksums[:10]]
        if self.stop:
            message = f"{stream} {self.stop}; {self._size:,} bytes were unpacked, and the rest is not read"
            problems.append(Problem(message, is_damage=not self.is_unsupported))
        elif self._data.read(self.offset, self.offset + _INPUT_STEP).strip(b"\0"):
            problems.append(Problem(f"{self._data.size - self.offset:,} other bytes follow {stream}", is_damage=False))
        return problems

    def _refuse_bomb_early(self, offset: int) -> None:
        """Refuse a bomb long before it reaches the limit."""
        self._next_forecast = 2 * self._size
        if is_repetitive(self._data, offset):
            check_limit(self._compression.name, int(0.9 * self._size * self._data.size / offset), self._context)

    def _member(self, start: int) -> Generator[bytes, None, int]:
        """Yields the member's content and returns its end. Raises CorruptError if it has none.

        A decoder drops its output when it meets damage. So a second one then runs up to the step that failed, and
        takes that step a byte at a time.
        """
        given = 0
        failed_step = self._data.size
        while True:
            decoder = self._compression.decoder()
            offset, produced = start, 0
            try:
                while offset < self._data.size:
                    progress.report("Unpacking", offset, self._data.size)
                    step = min(max(self._compression.first_step, offset - start), _INPUT_STEP)
                    chunk = self._data.read(offset, offset + (step if offset < failed_step else 1))
                    for output in decoder.feed(chunk):
                        progress.report("Unpacking", offset, self._data.size)
                        produced += len(output)
                        if produced > given:
                            self._size += produced - given
                            check_limit(self._compression.name, self._size, self._context)
                            yield output[given - produced :]
                            given = produced
                    offset += len(chunk)
                    if self._size >= self._next_forecast:
                        self._refuse_bomb_early(offset)
                    if (unused := decoder.unused()) is not None:
                        return offset - unused
            except CorruptError as error:
                if failed_step == self._data.size:
                    failed_step = offset
                    continue
                if not isinstance(error, ChecksumError):
                    raise CorruptError(f"{error} at byte {offset:,}") from error
                self._wrong_checksums.append(offset)
                return min(offset + 1 + error.rest, self._data.size)
            if decoder.may_end():
                return offset
            raise CorruptError(_CUT_OFF)
