"""Facts about a stream's records beyond their bytes, such as a time or a URL. Each is a column in SQL."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, runtime_checkable

from protoloupe.storage.rope import Rope


class FactKind(Enum):
    """The type of a fact."""

    TEXT = auto()
    INTEGER = auto()
    TIME = auto()  # in microseconds since 1970, UTC


class FactColumn(NamedTuple):
    """One fact about each record, by the record's index. None where it is not known."""

    kind: FactKind
    values: Sequence[str | int | None]


@runtime_checkable
class HasFacts(Protocol):
    """A framing that knows facts about its records."""

    def facts(self, data: Rope) -> Mapping[str, FactColumn]:
        """By the names of their columns, which are in lower case and start with `_`."""
