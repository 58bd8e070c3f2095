"""Times stored as numbers: a count of some unit since some epoch."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Final

from protoloupe.errors import EditError
from protoloupe.lazy import cached
from protoloupe.tree.meanings.kinds import ValueKind
from protoloupe.wire.scalars import ScalarType, Value

NANOS_PER_SECOND: Final = 10**9
EXAMPLE: Final = "2030-01-31T12:00:00Z"
_UNIX_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND: Final = timedelta(seconds=1)
_TIME: Final = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ] *(\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,](\d{1,9}))?)?"
    r" *(?:Z|UTC|([-+]\d\d(?::?[0-5]\d)?))?",
    re.ASCII,
)


def format_time(nanos: int) -> str | None:
    """Nanoseconds since 1970 as JSON spells a Timestamp. None outside the years 1 to 9999."""
    seconds, rest = divmod(nanos, NANOS_PER_SECOND)
    try:
        moment = _UNIX_EPOCH + timedelta(seconds=seconds)
    except OverflowError:
        return None
    fraction = f".{rest:09}".removesuffix("000").removesuffix("000") if rest else ""
    return f"{moment.replace(tzinfo=None).isoformat()}{fraction}Z"


def parse_time(text: str) -> int:
    """Nanoseconds since 1970, from an ISO 8601 date or time, or "now". With no zone it is UTC, as it is shown."""
    word = text.strip().upper()
    if word == "NOW":
        return (datetime.now(UTC) - _UNIX_EPOCH) // _SECOND * NANOS_PER_SECOND
    if not (match := _TIME.fullmatch(word)):
        raise EditError(f"this is not a time in ISO form, such as {EXAMPLE}, 2030-01-31 or now")
    date, clock, fraction, zone = match.groups("")
    try:
        moment = datetime.fromisoformat(f"{date}T{clock or '00:00'}{zone or 'Z'}")
    except ValueError as error:
        raise EditError(f"this is not a time: {error}") from None
    return (moment - _UNIX_EPOCH) // _SECOND * NANOS_PER_SECOND + int(fraction.ljust(9, "0"))


@dataclass(frozen=True, eq=False, repr=False)
class TimeKind(ValueKind):
    """A time as a number of units since the start of a year."""

    epoch_year: int
    unit: int  # in nanoseconds
    likely_years: tuple[int, int] = (2005, 2040)

    @cached
    def _epoch(self) -> int:
        return parse_time(f"{self.epoch_year}-01-01")

    @cached
    def _likely_counts(self) -> list[int]:
        return [(parse_time(f"{year}-01-01") - self._epoch) // self.unit for year in self.likely_years]

    def is_likely(self, value: float) -> bool:
        low, high = self._likely_counts
        return low <= value < high

    def show(self, value: Value, scalar: ScalarType) -> str | None:
        if isinstance(value, bool | str | bytes) or not math.isfinite(value):
            return None
        whole = math.floor(value)
        microseconds = round((value - whole) * self.unit / 1000)  # a double holds no finer time of today
        return format_time(self._epoch + whole * self.unit + microseconds * 1000)

    def parse(self, text: str, scalar: ScalarType) -> Value:
        nanos = parse_time(text) - self._epoch
        if not scalar.limits:
            return nanos / self.unit
        count, rest = divmod(nanos, self.unit)
        if rest:
            raise EditError(f"this field holds a whole number of {self.title}, so it cannot hold that fraction")
        if count not in scalar.limits:
            raise EditError(f"that time is {count} in {self.title}, which does not fit {scalar.name}")
        return count


UNIX_SECONDS: Final = TimeKind("unix_seconds", "Unix seconds", 1970, NANOS_PER_SECOND)
# Counted from 2001, the numbers of today are round and common, and from 2035 on they are those of Unix times.
APPLE_SECONDS: Final = TimeKind("apple_seconds", "Apple seconds", 2001, NANOS_PER_SECOND, (2008, 2035))
APPLE_NANOSECONDS: Final = TimeKind("apple_nanoseconds", "Apple nanoseconds", 2001, 1, (2008, 2035))
TIME_KINDS: Final = (
    UNIX_SECONDS,
    TimeKind("unix_milliseconds", "Unix milliseconds", 1970, 10**6),
    TimeKind("unix_microseconds", "Unix microseconds", 1970, 1000),
    TimeKind("unix_nanoseconds", "Unix nanoseconds", 1970, 1),
    TimeKind("chrome_microseconds", "Chrome microseconds", 1601, 1000),
    TimeKind("windows_ticks", "Windows ticks", 1601, 100),
    APPLE_SECONDS,
    APPLE_NANOSECONDS,
)
