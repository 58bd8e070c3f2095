"""Sequences and attributes that are worked out only when they are asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar, overload

from protoloupe import progress

T = TypeVar("T")


class cached(Generic[T]):
    """Like `functools.cached_property`, whose lock in Python 3.11 would make the window wait for a job."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


class Lazy(Sequence[T]):
    """A sequence whose items are made by a function each time that they are asked for."""

    def __init__(self, length: int, item: Callable[[int], T]) -> None:
        self._length = length
        self._item = item

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        if isinstance(index, slice):
            chosen = range(self._length)[index]
            return Lazy(len(chosen), lambda position: self._item(chosen[position]))
        return self._item(range(self._length)[index])

    def __iter__(self) -> Iterator[T]:
        for index in range(self._length):
            if index & 0xFF == 0xFF:
                progress.report("Reading", index, self._length)
            yield self._item(index)


def joined(parts: Sequence[Sequence[T]]) -> Sequence[T]:
    if len(parts) == 1:
        return parts[0]
    starts = list(accumulate(map(len, parts), initial=0))

    def item(index: int) -> T:
        part = bisect_right(starts, index) - 1
        return parts[part][index - starts[part]]

    return Lazy(starts[-1], item)
