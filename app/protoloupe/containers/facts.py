"""Facts about a stream's records beyond their bytes, such as a time or a URL. Each is a column in SQL."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from protoloupe.storage.rope import Rope

FactValue = str | int | float | None


class FactKind(Enum):
    """The type of a fact."""

    TEXT = auto()
    INTEGER = auto()
    REAL = auto()
    TIME = auto()  # in microseconds since 1970, UTC


class FactColumn:
    """One fact about each record, by the record's index. None where it is not known."""

    def __init__(self, kind: FactKind, values: Sequence[FactValue]) -> None:
        self._kind, self._values = kind, values

    @property
    def kind(self) -> FactKind:
        return self._kind

    def values_at(self, indexes: Sequence[int]) -> list[FactValue]:
        return list(map(self._values.__getitem__, indexes))

    def text_at(self, index: int) -> str:
        """For display, so it neither fails nor waits. Empty where the fact is not known."""
        value = self._values[index]
        if self._kind is FactKind.TIME and isinstance(value, int):
            from datetime import datetime, timedelta

            try:
                return f"{datetime(1970, 1, 1) + timedelta(microseconds=value)} UTC"
            except OverflowError:
                pass
        return "" if value is None else str(value)


class RenumberedColumn(FactColumn):
    """The column whose values are those at some places of another."""

    def __init__(self, column: FactColumn, numbers: Sequence[int]) -> None:
        self._column, self._numbers = column, numbers

    @property
    def kind(self) -> FactKind:
        return self._column.kind

    def values_at(self, indexes: Sequence[int]) -> list[FactValue]:
        return self._column.values_at(list(map(self._numbers.__getitem__, indexes)))

    def text_at(self, index: int) -> str:
        return self._column.text_at(self._numbers[index])


class HasFacts(ABC):
    """A framing that knows facts about its records."""

    @abstractmethod
    def facts(self, data: Rope, count: int) -> Mapping[str, FactColumn]:
        """Those of the `count` frames of a stream, by the names of their columns, which start with `_`."""

    @abstractmethod
    def facts_of(self, head: bytes) -> dict[str, str]:
        """Those of the one record that has this header, for display."""

    @abstractmethod
    def label_of(self, head: bytes) -> str:
        """A few words for that record's row."""

    @abstractmethod
    def failure_of(self, head: bytes) -> str:
        """What went wrong with the call that the record is part of; empty if nothing did."""

    @abstractmethod
    def address_of(self, head: bytes) -> str:
        """Its row's key or its file's name; empty where it has no such thing."""
