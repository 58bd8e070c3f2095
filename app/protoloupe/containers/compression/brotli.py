"""Brotli, which has no signature, no checksum and no stated level. A save keeps any bytes after the stream.

The library unpacks only into a given buffer, so ever larger ones are tried. Pages that are not written take no memory.
"""

import mmap
from bisect import bisect_left
from typing import Final, NamedTuple

import cramjam

from protoloupe import progress
from protoloupe.containers.compression.base import FORECAST_AFTER, check_limit, is_repetitive
from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.errors import EditError, FormatError
from protoloupe.storage.rope import CHUNK_SIZE, Rope

_SAMPLE_SIZE: Final = 64 << 10
_SLACK: Final = 64 << 10  # more than the library writes at once
_LEVEL: Final = 5  # as servers use; the highest is a hundred times slower


class _Attempt(NamedTuple):
    output: mmap.mmap
    size: int  # above the room that was given if there may be more
    is_whole: bool


def _unpack(packed: bytes, room: int) -> _Attempt:
    output = mmap.mmap(-1, room + _SLACK)
    view = cramjam.Buffer(output, copy=False)
    try:
        return _Attempt(output, cramjam.brotli.decompress_into(packed, view), True)
    except cramjam.DecompressionError:
        return _Attempt(output, view.tell(), False)


class Brotli(Wrapper):
    """Brotli compression (RFC 7932)."""

    def score(self, data: Rope) -> float:
        """The stream must end exactly where the data does, unless the sample gives out first."""
        sample = data.read(0, _SAMPLE_SIZE)
        attempt = _unpack(sample, _SAMPLE_SIZE)
        if attempt.is_whole:
            is_exact = data.size == len(sample) and not _unpack(sample[:-1], _SAMPLE_SIZE).is_whole
            return 0.8 if attempt.size and is_exact else 0.0
        return 0.8 if attempt.size > (_SAMPLE_SIZE if data.size == len(sample) else _SAMPLE_SIZE // 2) else 0.0

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        packed = data.read()
        room = min(8 * len(packed) + _SAMPLE_SIZE, context.max_unpacked)
        while (attempt := _unpack(packed, room)).size > room:
            attempt.output.close()
            check_limit(self.name, attempt.size, context)
            progress.report("Unpacking", attempt.size, context.max_unpacked)
            if room >= FORECAST_AFTER:
                self._refuse_bomb_early(packed, room, context)
            room = min(8 * room if room >= FORECAST_AFTER else FORECAST_AFTER, context.max_unpacked)
        with attempt.output as output:
            starts = range(0, attempt.size, CHUNK_SIZE)
            content = Rope.from_chunks(output[at : min(at + CHUNK_SIZE, attempt.size)] for at in starts)
        if not attempt.is_whole:
            return self._damaged(content, context)
        rest = data.slice(_stream_end(packed, attempt.size))
        problems = [Problem(f"{rest.size:,} other bytes follow the brotli stream", is_damage=False)]
        return Unwrapped(content, lambda edited: self.wrap(edited, context) + rest, problems if rest.size else ())

    def _refuse_bomb_early(self, packed: bytes, room: int, context: Context) -> None:
        """Refuse a bomb whose start alone unpacks at a ratio that points past the limit."""
        start = packed[: len(packed) * room // (context.max_unpacked + 1)]
        if is_repetitive(Rope(packed), 0) and _unpack(start, room).size > room:
            check_limit(self.name, context.max_unpacked + 1, context)

    def _damaged(self, content: Rope, context: Context) -> Unwrapped:
        if not content.size:
            raise FormatError("the data is not brotli, or it is cut off or corrupt")
        cause = "the brotli stream is cut off or corrupt"

        def refuse(edited: Rope) -> Rope:
            raise EditError(f"{cause}, and this edit would drop the bytes after the damage; repair it first")

        problem = Problem(f"{cause}; {content.size:,} bytes were unpacked, and the rest is not read")
        return Unwrapped(content, refuse, [problem], mend=lambda edited: self.wrap(edited, context))

    def wrap(self, data: Rope, context: Context) -> Rope:
        compressor = cramjam.brotli.Compressor(_LEVEL)
        for chunk in data.chunks("Compressing"):
            compressor.compress(chunk)
        return Rope(bytes(compressor.finish()))


def _stream_end(packed: bytes, size: int) -> int:
    """The library ignores what follows the stream, so this is the shortest start that unpacks whole."""
    if not _unpack(packed[:-1], size).is_whole:
        return len(packed)
    return bisect_left(range(len(packed)), True, key=lambda end: _unpack(packed[:end], size).is_whole)
