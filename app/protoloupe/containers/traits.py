"""The traits of a container: what the rest of the program may know of it without importing its code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from importlib import import_module
from typing import TYPE_CHECKING, Final, cast

from protoloupe.errors import FileError
from protoloupe.lazy import cached
from protoloupe.progress import Interrupted

if TYPE_CHECKING:
    from protoloupe.containers.protocols import Framing, Wrapper
    from protoloupe.notation.context import NotationName
    from protoloupe.storage.rope import Rope

SIGNATURE_SIZE: Final = 16
_BINARY_STARTS: Final = tuple(
    bytes([first]) for first in (*range(1, 9), *range(0x0E, 0x1B))
)  # controls that start no text


class ContainerKind(Enum):
    """What a container does to its content. Detection and the window treat all of one kind alike."""

    COMPRESSION = auto()
    ARCHIVE = auto()  # holds named members, and cannot be read from its start alone
    SOURCE = auto()  # holds entries with facts, which become the records of a stream
    FRAMING = auto()  # cuts its bytes into records
    HEADER = auto()
    RANGE = auto()  # a part of the bytes, which only the user chooses
    EXCERPT = auto()  # a message that is spelled somewhere in other text
    ENCODING = auto()  # spells bytes as text
    NOTATION = auto()  # spells one message by the names of its fields


@dataclass(frozen=True, eq=False)
class ContainerTraits:
    """One entry of the registry: a container's description, and where its class is."""

    name: str
    kind: ContainerKind
    title: str
    class_path: str  # "module:Class", where a module that starts with a dot is in this package
    suffixes: tuple[str, ...] = ()  # of file names; Export proposes the first
    signatures: tuple[bytes, ...] = ()  # if given, data that starts with none of them is ruled out with no import
    screen: Callable[[Rope], bool] | None = None  # likewise rules data out, where no signature can
    is_last_resort: bool = False  # nothing rules it out cheaply, so it is tried only where no other reading is sound
    is_read_whole: bool = False  # the start of its data may yield nothing
    arguments: tuple[object, ...] = ()  # for the class
    notation: NotationName | None = None  # where it spells fields by their names
    has_lines: bool = False  # a framing whose records are lines of text
    stands_alone: bool = True  # can be written around any message, with no argument and no other layer
    has_entry_layers: bool = False  # a source whose entries are opaque values, so that their layers are detected
    is_number_list: bool = False  # an encoding whose text may also read as another such
    is_seldom_chance: bool = False  # a number list that few lists in another encoding happen to fit

    @property
    def is_text(self) -> bool:
        return self.has_lines or self.kind in (ContainerKind.EXCERPT, ContainerKind.ENCODING, ContainerKind.NOTATION)

    @cached
    def container(self) -> Wrapper | Framing:
        """The container itself, imported on first use."""
        module, _, class_name = self.class_path.partition(":")
        container: Wrapper | Framing = getattr(import_module(module, __package__), class_name)(*self.arguments)
        container.name, container.signatures = self.name, self.signatures
        return container

    @property
    def wrapper(self) -> Wrapper:
        """The container, for a kind that holds one payload."""
        assert self.kind is not ContainerKind.FRAMING
        return cast("Wrapper", self.container)

    def score(self, data: Rope, head: bytes | None = None) -> float:
        """The container's score, or 0 if it fails: a fault in one must not stop every file from opening.

        `head` is the first SIGNATURE_SIZE bytes, where the caller has read them.
        """
        head = data.read(0, SIGNATURE_SIZE) if head is None else head
        if self.signatures and not head.startswith(self.signatures):
            return 0.0
        if (head.startswith(_BINARY_STARTS) and self.is_text) or (self.screen and not self.screen(data)):
            return 0.0
        try:
            return self.container.score(data)
        except (Interrupted, FileError):
            raise
        except Exception:
            return 0.0
