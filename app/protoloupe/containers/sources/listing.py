"""What a source is, and how one lists its entries.

A source is a wrapper whose content is a stream. To add one, subclass `MessageSource`, fill a `Listing` in `unwrap`,
and list its traits in `registry.py` with the kind SOURCE.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Final

from protoloupe.containers.compression.base import check_limit
from protoloupe.containers.facts import FactColumn, FactKind, FactValue
from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.containers.sources.entry_stream import (
    NO_MESSAGE,
    OWN_TYPE,
    USUAL,
    Changes,
    EntryFraming,
    EntryRun,
    changes,
    entry_runs,
)
from protoloupe.errors import FormatError
from protoloupe.storage.rope import CHUNK_SIZE, Rope
from protoloupe.storage.sources import Spool

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_RUN_LENGTH: Final = 4096


class MessageSource(Wrapper):
    """A container that holds many messages, each with facts about it."""

    title = ""  # with its article, as in "a packet capture"

    def wrap(self, data: Rope, context: Context) -> Rope:
        raise FormatError(f"{self.title} can be opened, but a new one cannot be written")


def read_only(edited: Rope) -> Rope:
    """The `repack` of a source that cannot be written as one run of bytes."""
    raise FormatError("this source cannot be written as one file")


class Listing:
    """Collects the entries of a source, which are numbered from 0 as they are added.

    `columns` names the facts that are given with each entry. A name is in lower case, after a `_`.
    """

    def __init__(self, source: MessageSource, context: Context, columns: Mapping[str, FactKind]) -> None:
        self.count = 0
        self._source, self._context = source, context
        self._kinds = columns
        self._values: list[list[FactValue]] = [[] for _ in columns]
        self._types: list[Descriptor | None] = []  # by entry
        self._others: set[int] = set()  # the entries that are no messages
        self._spool, self._size = Spool(), 0
        self._pending: list[bytes] = []  # framing many at once is quicker
        self._spooled_size = 0

    def add(
        self,
        payload: bytes,
        facts: Sequence[FactValue],
        message_type: Descriptor | None = None,
        *,
        is_message: bool = True,
    ) -> int:
        """Gives the entry's number. One that is no message, such as a call's trailers, is a row with no index."""
        number, self.count = self.count, self.count + 1
        self._size += len(payload)
        self._pending.append(payload)
        if len(self._pending) == _RUN_LENGTH or self._size - self._spooled_size > CHUNK_SIZE:
            self._flush()
        for values, fact in zip(self._values, facts, strict=True):
            values.append(fact)
        self._types.append(message_type if is_message else None)
        if not is_message:
            self._others.add(number)
        return number

    def opened(
        self,
        label: Callable[[int], str],
        note: str = "",
        problems: Sequence[Problem] = (),
        rewrite: Callable[[Changes], Rope] | None = None,
        more_columns: Mapping[str, FactColumn] | None = None,
        failure: Callable[[int], str] | None = None,
    ) -> Unwrapped:
        """`label` gives a few words for the row of the entry with a number. `more_columns` may be lazy.

        `rewrite` gives the source's outer bytes with some entries changed. Without it, the source is read-only.
        """
        self._flush()
        usual, own_types = self._sorted_types()
        data = Rope(self._spool.finish())
        if own_types or self._others:
            data = Rope.from_chunks(self._marked(run, own_types).framed() for run in entry_runs(data))
        columns = {
            name: FactColumn(self._kinds[name], each) for name, each in zip(self._kinds, self._values, strict=True)
        }
        columns |= more_columns or {}
        source = self._source
        framing = EntryFraming(
            source.name, source.title, self.count, columns, label, usual, own_types, not rewrite, failure=failure
        )

        repack = (lambda edited: rewrite(changes(data, edited))) if rewrite else read_only
        return Unwrapped(data, repack, problems, note, framing=framing)

    def _flush(self) -> None:
        check_limit(self._source.name, self._size, self._context)
        self._spool.write(EntryRun.usual(self.count - len(self._pending), self._pending).framed())
        self._pending, self._spooled_size = [], self._size

    def _marked(self, run: EntryRun, own_types: Mapping[int, object]) -> EntryRun:
        kinds = [NO_MESSAGE if at in self._others else OWN_TYPE if at in own_types else USUAL for at in run.numbers]
        return run._replace(kinds=kinds)

    def _sorted_types(self) -> tuple[Descriptor | None, dict[int, Descriptor | None]]:
        """The stream's type, and the entries that have another.

        It is the commonest, or the one that the user chose. A chosen type is also that of the entries that state
        none; and of all, if no entry states it.
        """
        stated, chosen = Counter(filter(None, self._types)), self._context.message_type
        if not stated or (chosen and all(each.full_name != chosen.full_name for each in stated)):
            return None, {}
        if chosen:
            others = {each for each in stated if each.full_name != chosen.full_name}
            return chosen, {at: each for at, each in enumerate(self._types) if each in others}
        usual = stated.most_common(1)[0][0]
        return usual, {at: each for at, each in enumerate(self._types) if each is not usual and at not in self._others}
