"""What a container is: a reversible layer around a message.

A `Wrapper` holds one payload and adds nothing to a path. A `Framing` cuts its bytes into records, whose paths
start with `[i]`. Layers stack, and apply to one bytes or string field as they do to a file. A layer with no edit
beneath it is never written again, so its original bytes are saved.

To add one, subclass `Wrapper` or `Framing`, write its two abstract methods, and list its traits in `registry.py`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from functools import partial
from typing import TYPE_CHECKING, Final, NamedTuple, Protocol, runtime_checkable

from protoloupe.containers.traits import SIGNATURE_SIZE
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault
from protoloupe.wire.faults import Problem as Problem  # containers report these

if TYPE_CHECKING:
    from pathlib import Path

    from google.protobuf.descriptor import Descriptor

    from protoloupe.containers.sources.store import Store
    from protoloupe.notation.names.sample import SampledName
    from protoloupe.schema.registry import Registry

DEFAULT_MAX_UNPACKED: Final = 4 << 30


class Likeness(IntEnum):
    """How much some bytes look like a message, from least to most."""

    NONE = 0
    NAMED_FIELDS = 1  # JSON or text format, as much that is not protobuf also is
    PLAUSIBLE = 2
    SURE = 3
    TYPED = 4  # one of the user's types fits


@dataclass(frozen=True)
class Context:
    """The schemas, limits and options with which a layer is opened or written."""

    registry: Registry
    message_type: Descriptor | None = None  # of the innermost message, or of each record
    max_unpacked: int = DEFAULT_MAX_UNPACKED
    argument: str = ""  # what follows the first colon in the layer's name, as in `slice:16:200`
    # For fields with no schema, by their path of numbers: a scalar type's name, "message" or "packed <scalar type>".
    readings: Mapping[tuple[int, ...], str] = field(default_factory=dict)
    type_fit: Callable[[Rope], float] | None = None  # from 0 to 1: how well the user's types fit the start of some data
    stream: Rope | None = None  # around a record, whose neighbours show a style that it does not show itself
    path: Path | None = None  # for the outermost layer: the file or folder on the disk whose content it is given
    likeness: Callable[[Rope, Context], Likeness] | None = None  # for a source that chooses among its parts


@dataclass(frozen=True)
class Unwrapped:
    """An opened layer: its content, and how to write an edited content back."""

    data: Rope
    repack: Callable[[Rope], Rope]  # from edited data to the outer bytes, in the original's style
    problems: Sequence[Problem] = ()
    note: str = ""  # for the user: "URL-safe, no padding", "schema id 42"
    within: tuple[int, int] | None = None  # set where `data` is just this range of the outer bytes
    choices: Sequence[str] = field(default=())  # whole layer names that would also fit, such as other zip members
    choice_notes: Mapping[str, str] = field(default_factory=dict)  # where the choices are messages in one text
    lasting_name: str = ""  # set where the layer's name as given would no longer fit once `data` changes size
    mend: Callable[[Rope], Rope] | None = None  # for a repair, where `repack` keeps the layer's own damage
    stated_types: Callable[[], Sequence[Descriptor]] | None = None  # those that the layer's header may mean
    signature: str = ""  # for the user, where the layer is signed: what an edit breaks
    reopen: Callable[[Rope], Unwrapped] | None = None  # reads another text just as this one was read
    members: Callable[[], Iterator[tuple[str, Rope]]] | None = None  # of an archive: the likely ones, as layers
    own_type: Descriptor | None = None  # for a text with no schema, the type that was made from its names
    framing: Framing | None = None  # where `data` is a stream of a source's entries
    store: Store | None = None  # where those are saved one by one, in place of a `repack`

    @staticmethod
    def of_range(data: Rope, start: int, end: int, note: str) -> Unwrapped:
        """The layer whose content is just a range of the outer bytes."""
        return Unwrapped(data.slice(start, end), partial(data.replace, start, end), note=note, within=(start, end))

    def inside(self, enclose: Callable[[Rope, Rope], Rope]) -> Unwrapped:
        """The same layer within more bytes, which `enclose` writes from the edited data and its packed form."""
        return replace(
            self,
            repack=lambda edited: enclose(edited, self.repack(edited)),
            mend=lambda edited: enclose(edited, (self.mend or self.repack)(edited)),
        )


class Container:
    """A reversible layer around a message or a stream. The registry sets its name and signatures."""

    name = ""
    signatures: tuple[bytes, ...] = ()

    def score(self, data: Rope) -> float:
        """How well the bytes fit, from 0 (not at all) to 1 (surely). Reads a bounded sample."""
        return float(data.read(0, SIGNATURE_SIZE).startswith(self.signatures))


class Wrapper(Container, ABC):
    """A container that holds one payload."""

    @abstractmethod
    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        """Give what can be read, with problems for the rest. Raises FormatError or LimitError if nothing can."""

    @abstractmethod
    def wrap(self, data: Rope, context: Context) -> Rope:
        """Write a new layer around the data."""


class Spelling(Wrapper):
    """A wrapper that encodes bytes as text, which fits on a line."""

    def decode_line(self, line: bytes) -> bytes | None:
        """A shortcut: the bytes of one line in its most usual form. None leaves it to `unwrap`."""
        return None


@runtime_checkable
class TextNotation(Protocol):
    """A container that spells fields by their names: text format, JSON or JSON Lines."""

    name: str

    def score(self, data: Rope) -> float: ...

    def rank(self, data: Rope, types: Sequence[Descriptor]) -> list[tuple[Descriptor, int, int]]:
        """For each type, how many distinct names of a bounded sample it knows, and how many there are. Best first."""

    def top_level_names(self, data: Rope) -> Collection[str]:
        """The names of the outermost fields in that same sample."""

    def all_names(self, data: Rope) -> SampledName:
        """Every name in the whole text, with what it holds."""


class Frame(NamedTuple):
    """Where one record of a stream lies, with its header and trailer."""

    payload_start: int
    payload_end: int
    end: int
    is_record: bool = True  # a gRPC trailer is not
    wrapper: Wrapper | None = None  # between the payload and the message, as in a compressed frame
    type_name: str | None = None  # where this record's type is not the stream's


class LengthHeader(NamedTuple):
    """The layout of a record header that the kernel can read, for streams of millions of records."""

    size: int  # of the whole header; 0 for a lone varint
    length_offset: int = 0
    length_size: int = 0
    is_big_endian: bool = False
    trailer_size: int = 0
    flag_limit: int = 0xFF  # a frame whose first byte is above this is left to `read_frame`


class RecordChange(Enum):
    """The kinds of edit to a stream's records that a framing may refuse."""

    CONTENT = auto()
    ADD = auto()
    REMOVE = auto()
    MOVE = auto()
    RETYPE_HEADER = auto()


class Framing(Container, ABC):
    """A container that cuts its bytes into records."""

    header: LengthHeader | None = None
    record_type: str | None = None  # the full name of every record's type, where the framing is one format's own
    other_frame_name = "trailer"  # for a frame that is no record
    separator_size = 0  # of a header that only parts records in memory, and is no part of the user's data
    has_text_records = False  # it reads each record as text itself, and offers `frames_in` and `read_records`

    @abstractmethod
    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        """The frame at `start` of a stream that stops at `end`. All offsets count from the start of `data`."""

    @abstractmethod
    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        """The bytes that go before and after a payload, in the style of the old ones where there are any."""

    def score(self, data: Rope) -> float:
        """By default, how well the first records read as messages."""
        from protoloupe.containers.framings.frames import score_by_records

        return score_by_records(self, data)

    def stated_type(self, registry: Registry) -> Descriptor | None:
        """The type of the records, where the framing knows it."""
        return registry.lookup(self.record_type) if self.record_type else None

    def type_named(self, name: str, usual: Descriptor, registry: Registry) -> Descriptor | None:
        """The type that a frame's `type_name` means. None reads the record with no schema."""
        return registry.lookup(name, near=usual) or usual

    def other_types(self) -> Collection[Descriptor | None]:
        """Those that a source states for some records, in place of the stream's. None stands for no schema."""
        return ()

    def permit(self, change: RecordChange) -> None:
        """Raises EditError where such an edit could not be saved."""

    def permits(self, change: RecordChange) -> bool:
        try:
            self.permit(change)
        except EditError:
            return False
        return True

    def file_names(self) -> Sequence[str]:
        """Names that hint at the records' type, as a file's own name does."""
        return [f"records.{self.name}"]

    def unwrap_each(self, data: Rope, layer: Wrapper | Framing, context: Context) -> Unwrapped | None:
        """Open a layer in all the records at once. None leaves it until each record is read."""
        return None

    def hidden_problems(self) -> Iterable[Problem]:
        """For a full check: damage that no frame shows."""
        return ()

    def recode(self, data: Rope) -> Unwrapped | None:
        """The bytes in which frames are found, where they are not the outer ones, as for text in UTF-16."""
        return None

    def frames_in(self, window: bytes) -> Iterable[tuple[int, int, int]]:
        """The start, the payload's start and the end of each frame that surely ends in the window."""
        return ()

    def read_records(self, payloads: Iterable[bytes], context: Context) -> list[bytes | None]:
        """The message in each payload and its tail; None for one that needs a closer look."""
        return [None for _ in payloads]

    def verify(self, data: Rope, start: int, frame: Frame) -> str | None:
        """What is wrong with a frame that could be read, such as its checksum."""
        return None

    def wrap(self, message: Rope, context: Context) -> Rope:
        """A whole new frame that holds the message."""
        head, tail = self.envelope(message, None, None)
        return Rope(head) + message + Rope(tail)
