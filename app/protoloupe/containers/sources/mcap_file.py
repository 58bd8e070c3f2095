"""An MCAP recording as a source of messages, typed by the schemas that it embeds."""

from __future__ import annotations

import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Final, cast

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.compression.base import check_limit
from protoloupe.containers.facts import FactKind
from protoloupe.containers.protocols import Context, Problem, Unwrapped
from protoloupe.containers.sources.listing import Listing, MessageSource
from protoloupe.display import counted
from protoloupe.errors import FormatError, UnsupportedError
from protoloupe.schema import bundled
from protoloupe.schema.load.descriptor_sets import unlinked_files
from protoloupe.schema.load.linker import link
from protoloupe.schema.load.resolver import FallbackSource
from protoloupe.schema.model import message_in
from protoloupe.storage.rope import Rope

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_COLUMNS: Final = {"_topic": FactKind.TEXT, "_time": FactKind.TIME, "_sequence": FactKind.INTEGER}
_COMPRESSIONS: Final = ("zstd", "lz4")
_STEP: Final = 64 << 10
_MAX_NOTES: Final = 20


class Mcap(MessageSource):
    """An MCAP file, as Foxglove and ROS 2 record. It is read-only."""

    title = "an MCAP recording"

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if not self.score(data):
            raise FormatError("the data does not start with an MCAP header")
        reader = _McapReader(Listing(self, context, _COLUMNS), context)
        reader.read(data)
        problems = reader.problems()
        if not reader.topics:
            causes = "".join(f"; {problem.message}" for problem in problems)
            raise UnsupportedError(f"this is {self.title}, and no message in it can be read as protobuf{causes}")
        return reader.listing.opened(reader.topics.__getitem__, counted(len(set(reader.topics)), "topic"), problems)


class _ExactFile:
    """A rope as the file that the library reads. It would take a short read for a whole one."""

    def __init__(self, data: Rope) -> None:
        self.position = 0
        self._data, self._window, self._window_start = data, b"", 0

    def read(self, size: int) -> bytes:
        end = self.position + size
        if size < 0 or end > self._data.size:
            raise EOFError
        if end > self._window_start + len(self._window):
            self._window = self._data.read(self.position, max(end, self.position + _STEP))
            self._window_start = self.position
        start, self.position = self.position - self._window_start, end
        return self._window[start : start + size]


class _McapReader:
    def __init__(self, listing: Listing, context: Context) -> None:
        self.listing = listing
        self.topics: list[str] = []  # by entry
        self._context = context
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, tuple[records.Channel, Descriptor | None]] = {}
        self._problems: dict[Problem, None] = {}
        self._left_out = Counter[tuple[str, str]]()  # by the thing that is counted, and what to say of it
        self._unpacked_size = 0

    def read(self, data: Rope) -> None:
        for record in self._records(data, "the recording", is_chunk=False):
            if isinstance(record, records.Chunk):
                self._read_chunk(record)
            else:
                self._take(record)

    def problems(self) -> list[Problem]:
        left_out = [
            Problem(f"{counted(count, thing)} left out: {why}", is_damage=False)
            for (thing, why), count in self._left_out.items()
        ]
        return [*list(self._problems)[:_MAX_NOTES], *left_out]

    def _records(self, data: Rope, what: str, *, is_chunk: bool) -> Iterator[records.McapRecord]:
        file, reached = _ExactFile(data), 0
        reader = StreamReader(cast("IO[bytes]", file), skip_magic=is_chunk, emit_chunks=True, record_size_limit=None)
        try:
            for count, record in enumerate(reader.records):
                if not (is_chunk and count & 0x3FF):
                    progress.report("Reading the recording", *(() if is_chunk else (reached, data.size)))
                reached = file.position
                yield record
        except (EOFError, McapError, ValueError, struct.error):
            if not is_chunk or reached < data.size:  # a chunk has no footer
                self._problems[Problem(f"{what} is cut off or damaged after {reached:,} bytes")] = None

    def _read_chunk(self, chunk: records.Chunk) -> None:
        """The library would unpack it with no limit."""
        data = Rope(chunk.data)
        try:
            if chunk.compression in _COMPRESSIONS:
                data = registry.traits_of(chunk.compression).wrapper.unwrap(data, self._context).data
                self._unpacked_size += data.size
                check_limit("mcap", self._unpacked_size, self._context)
            elif chunk.compression:
                raise FormatError(f"the compression {chunk.compression!r} is not known")
        except FormatError as error:
            self._problems[Problem(f"a chunk is left out: {error}")] = None
            return
        checksum = 0
        for piece in data.chunks():
            checksum = zlib.crc32(piece, checksum)
        if data.size != chunk.uncompressed_size or chunk.uncompressed_crc not in (0, checksum):
            self._problems[Problem(f"the chunk from record {self.listing.count:,} on has a wrong checksum")] = None
        for record in self._records(data, "a chunk", is_chunk=True):
            self._take(record)

    def _take(self, record: records.McapRecord) -> None:
        if isinstance(record, records.Message):
            channel, message_type = self._channels.get(record.channel_id, (None, None))
            if channel is None:
                self._left_out["message", "on a channel that the file does not describe"] += 1
            elif channel.message_encoding != "protobuf":
                self._left_out["message", f"encoded as {channel.message_encoding!r}, not as protobuf"] += 1
            else:
                self.listing.add(record.data, (channel.topic, record.log_time // 1000, record.sequence), message_type)
                self.topics.append(channel.topic)
        elif isinstance(record, records.Schema):
            self._schemas[record.id] = record
        elif isinstance(record, records.Channel):
            self._channels[record.id] = record, self._type_of(record) if record.message_encoding == "protobuf" else None
        elif isinstance(record, records.Attachment):
            self._left_out["attachment", "not a message"] += 1

    def _type_of(self, channel: records.Channel) -> Descriptor | None:
        schema = self._schemas.get(channel.schema_id)
        found = schema and (_embedded_type(schema.name, schema.data) or self._context.registry.lookup(schema.name))
        if not found:
            self._problems[Problem(f"the file has no usable schema for {channel.topic!r}", is_damage=False)] = None
        return found or None


@lru_cache(maxsize=256)  # so that a type keeps its identity when the file is read again
def _embedded_type(name: str, descriptor_set: bytes) -> Descriptor | None:
    try:
        files = FileDescriptorSet.FromString(descriptor_set).file
    except DecodeError:
        return None
    place = Path("the recording")
    unlinked = unlinked_files(files, place)
    unlinked.library_names = set()
    schemas, _ = link(unlinked, place, [FallbackSource(lambda: bundled.WELL_KNOWN.all_files, ("google.protobuf.",))])
    return next(filter(None, (message_in(schema.pool, name.removeprefix(".")) for schema in schemas)), None)
