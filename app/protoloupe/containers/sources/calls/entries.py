"""Lists a recording's messages as the entries of a source, with the facts of their calls and their methods' types."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.containers.facts import FactColumn, FactKind, FactValue
from protoloupe.containers.framings.grpc_status import details_as_json
from protoloupe.containers.protocols import Problem, Unwrapped
from protoloupe.containers.sources.calls.call import Call, LeftOut, Recording
from protoloupe.containers.sources.listing import Listing, MessageSource
from protoloupe.display import counted
from protoloupe.errors import UnsupportedError
from protoloupe.lazy import Lazy
from protoloupe.storage.rope import Rope

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.containers.sources.entry_stream import Changes

_MAX_NOTES: Final = 20
_MAX_LABEL_MESSAGE: Final = 120


def open_recording(
    source: MessageSource,
    recording: Recording,
    *,
    by_time: bool = False,
    rewrite: Callable[[Changes], Rope] | None = None,
) -> Unwrapped:
    """`rewrite` takes the changed messages by their places in the recording.

    Raises UnsupportedError, saying what the file holds instead, if it has no call with protobuf.
    """
    calls = [call for call in recording.calls if call.is_protobuf]
    others = (call for call in recording.calls if not call.is_protobuf)
    recording.left_out.update(LeftOut.OTHER_CALL if call.url else LeftOut.UNKNOWN_CALL for call in others)
    for number, call in enumerate(calls):
        call.number = number
    problems = [*recording.problems, *_call_notes(calls), *_left_out_notes(recording)]
    if not calls:
        causes = "".join(f"; {problem.message}" for problem in problems)
        raise UnsupportedError(f"this is {source.title}, and no call in it can be read as protobuf{causes}")
    entries = _Entries(recording, _order(recording) if by_time else range(len(recording.times)))
    listing = Listing(source, recording.context, {})
    entries.fill(listing)

    def rewrite_entries(changes: Changes) -> Rope:
        assert rewrite
        return rewrite({entries.places[number]: message for number, message in changes.items()})

    failed = sum(bool(call.status and call.status.is_failure) for call in calls)
    note = counted(len(calls), "call") + (f", {failed:,} failed" if failed else "")
    return listing.opened(
        entries.label, note, problems, rewrite_entries if rewrite else None, entries.columns(), entries.failure
    )


def _order(recording: Recording) -> Sequence[int]:
    times = recording.times
    if all(map(int.__le__, times, times[1:])):
        return range(len(times))
    import numpy as np  # a list of a million numbers would take ten times the memory

    return array("q", np.argsort(times, kind="stable").astype(np.int64).tobytes())


def _call_notes(calls: Sequence[Call]) -> Iterator[Problem]:
    """A note for each thing that went wrong, naming the first call that it holds for."""
    noted: dict[str, list[Call]] = {}
    for call in calls:
        for note in call.notes:
            noted.setdefault(note, []).append(call)
        if not call.has_messages:
            noted.setdefault(f"it has no message, and its status is {call.status or 'not known'}", []).append(call)
    for note, (first, *others) in list(noted.items())[:_MAX_NOTES]:
        more = f" and {counted(len(others), 'other')}" if others else ""
        yield Problem(f"call {first.number} ({first.name}){more}: {note}", is_damage=False)
    if len(noted) > _MAX_NOTES:
        yield Problem(f"calls have {len(noted) - _MAX_NOTES:,} more notes, which their rows show", is_damage=False)


def _left_out_notes(recording: Recording) -> Iterator[Problem]:
    for kind in LeftOut:
        if count := recording.left_out[kind]:
            thing, why = kind.value
            yield Problem(f"{counted(count, thing)} left out: {why}", is_damage=False)


class _Entries:
    """The recording's messages in the order in which they are listed, and a row for each call that lacks some."""

    def __init__(self, recording: Recording, order: Sequence[int]) -> None:
        self.places = array("q")  # by entry: of its message in the recording, or the complement of its call's
        self._recording, self._order = recording, order
        self._registry = recording.context.registry
        self._method_type = cache(self._registry.method_type)

    def fill(self, listing: Listing) -> None:
        recording, type_of = self._recording, lru_cache(maxsize=256)(self._type_of)
        data, ends = recording.spool.finish(), recording.ends
        lacking = (at for at, call in enumerate(recording.calls) if call.has_lost_body or not call.has_messages)
        bare = [~at for at in lacking if recording.calls[at].is_protobuf][::-1]
        for count, at in enumerate(self._order):
            if not count & 0x3FF:
                progress.report("Listing messages", count, len(self._order))
            call = recording.message_calls[at]
            while bare and recording.calls[~bare[-1]].number <= call.number:
                self._add_bare_call(listing, bare.pop())
            is_request = recording.are_requests[at] != call.is_reversed
            message_type = type_of(call, is_request)
            self.places.append(at)
            listing.add(data.read(ends[at - 1] if at else 0, ends[at]), (), message_type)
        for place in reversed(bare):
            self._add_bare_call(listing, place)

    def _add_bare_call(self, listing: Listing, place: int) -> None:
        self.places.append(place)
        heading = filter(None, [self.label(listing.count), self.failure(listing.count)])
        text = "; ".join([" · ".join(heading), *self._recording.calls[~place].notes])
        listing.add(text.encode(), (), is_message=False)

    def label(self, number: int) -> str:
        """With no package, which would crowd out the rest."""
        call = self._call(number)
        name = call.method[1:].rpartition(".")[2] or call.name
        status = call.status
        ending = "no status" if not status else "" if status.is_failure else status.code
        return " · ".join(filter(None, [name, self._direction(number), ending]))

    def failure(self, number: int) -> str:
        status = self._call(number).status
        return " ".join(str(status)[:_MAX_LABEL_MESSAGE].split()) if status and status.is_failure else ""

    def columns(self) -> dict[str, FactColumn]:
        def column(kind: FactKind, fact: Callable[[int], FactValue]) -> FactColumn:
            return FactColumn(kind, Lazy(len(self.places), fact))

        def of_call(fact: Callable[[Call], str | None]) -> FactColumn:
            return column(FactKind.TEXT, lambda number: fact(self._call(number)) or None)

        return {
            "_method": of_call(lambda call: call.method),
            "_direction": column(FactKind.TEXT, self._direction),
            "_status": of_call(lambda call: call.status and call.status.code),
            "_status_message": of_call(lambda call: call.status and call.status.message),
            "_status_details": of_call(self._details),
            "_trailers": of_call(lambda call: "\n".join(map(": ".join, (call.trailers or {}).items()))),
            "_call": column(FactKind.INTEGER, lambda number: self._call(number).number),
            "_time": column(FactKind.TIME, self._time),
            "_url": of_call(lambda call: call.url),
            "_note": of_call(lambda call: "; ".join(call.notes)),
        }

    def _type_of(self, call: Call, is_request: bool) -> Descriptor | None:
        by_method, type_name = self._method_type(call.method, is_request=is_request), call.type_names[is_request]
        return by_method or (self._registry.lookup(type_name) if type_name else None)

    def _call(self, number: int) -> Call:
        at = self.places[number]
        return self._recording.message_calls[at] if at >= 0 else self._recording.calls[~at]

    def _direction(self, number: int) -> str | None:
        if (at := self.places[number]) < 0:
            return None
        return "request" if self._recording.are_requests[at] != self._call(number).is_reversed else "response"

    def _time(self, number: int) -> int | None:
        at = self.places[number]
        return self._recording.times[at] // 1000 or None if at >= 0 else None

    def _details(self, call: Call) -> str | None:
        status = call.status
        return details_as_json(status, self._registry) if status and status.details else None
