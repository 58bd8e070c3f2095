"""Facts about a stream's records beyond their bytes, such as a time or a URL. Each is a column in SQL."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, runtime_checkable

from protoloupe.storage.rope import Rope

FactValue = str | int | float | None


class FactKind(Enum):
    """The type of a fact."""

    TEXT = auto()
    INTEGER = auto()
    REAL = auto()
    TIME = auto()  # in microseconds since 1970, UTC


class FactColumn(NamedTuple):
    """One fact about each record, by the record's index. None where it is not known."""

    kind: FactKind
    values: Sequence[FactValue]


@runtime_checkable
class HasFacts(Protocol):
    """A framing that knows facts about its records."""

    def facts(self, data: Rope, count: int) -> Mapping[str, FactColumn]:
        """Those of the `count` records of a stream, by the names of their columns, which start with `_`."""

    def facts_of(self, head: bytes) -> dict[str, FactColumn]:
        """Those of the one record that has this header, each as a column of one value."""

    def label_of(self, head: bytes) -> str:
        """A few words for that record's row."""
