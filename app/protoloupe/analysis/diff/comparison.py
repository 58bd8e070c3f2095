"""The diff itself: walk two trees side by side and give their differences.

A difference is real (`+`, `-`, `~`) just where Google's runtime reads different values, with floats compared by their
bits. Inside an Any, embedded bytes and unknown fields, what the tree shows is compared. Wherever bytes differ and no
value does, there is a `=`.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.analysis.diff.alignment import Aligner, AlignmentStep, Elements
from protoloupe.analysis.diff.common_bytes import CommonRuns
from protoloupe.analysis.diff.differences import Difference, ElementMove, Mark, Side, changed, moved, moved_unchanged
from protoloupe.analysis.diff.fingerprints import exact
from protoloupe.analysis.diff.value_changes import MAX_RECORD_SIZE, RecordDifferences, record_change, record_summary
from protoloupe.analysis.leaves import record_type
from protoloupe.containers.protocols import Frame
from protoloupe.errors import FormatError
from protoloupe.index.regions import Occurrence
from protoloupe.index.scanners import NON_RECORD_TAG, WINDOW
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.field_path import (
    FieldPath,
    Index,
)
from protoloupe.tree.list_nodes import ListNode, MapNode, OccurrenceList, RepeatedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.overrides import MESSAGE, FieldOverride
from protoloupe.tree.traversal import Walk, flatten
from protoloupe.wire import codec, guess

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

MAX_LISTED_NUMBERS: Final = 20  # more differences than this, in a long list of numbers, become one summary
LONG_LIST: Final = 100
_MAX_NUMBER_STEPS: Final = 2000


def compare(old: Node, new: Node) -> Iterator[Difference]:
    return Comparison(CommonRuns()).run(old, new)


class Comparison:
    """One walk of two trees."""

    def __init__(self, runs: CommonRuns, is_trial: bool = False) -> None:
        self._runs = runs
        self._is_trial = is_trial  # only the first real difference is wanted, so lists need no alignment
        self._count = 0

    def run(self, old: Node, new: Node) -> Iterator[Difference]:
        for difference in flatten(self._pair(old, new)):
            self._count += 1
            yield difference

    def _pair(self, old: Node, new: Node) -> Walk[Difference]:
        progress.report("Comparing", old.content.start if old.content else 0, old.snapshot.buffer.data.size)
        count = self._count
        if self._has_same_payload(old, new):
            if _has_other_head(old, new):
                yield _encoding(old, new, "a padded tag or length")
            return
        old, new = _read_like(old, new), _read_like(new, old)
        if isinstance(old, StreamNode) != isinstance(new, StreamNode) and not old.parent:
            yield self._stream_and_message(old, new)
        elif not _are_comparable(old, new):
            yield changed(old, new, self._runs)
        elif isinstance(old, MessageNode) and isinstance(new, MessageNode):
            yield self._messages(old, new)
        elif isinstance(old, ListNode) and isinstance(new, ListNode):
            yield self._lists(old, new)
        elif not _is_same_scalar(old, new):
            yield changed(old, new, self._runs)
        elif old.content and new.content:
            yield _encoding(old, new, f"the varint {old.content.read().hex()} became {new.content.read().hex()}")
        if count == self._count and not isinstance(old, StreamNode) and not isinstance(new, StreamNode):
            yield _encoding(old, new, _presence_note(old, new) or "stored in another way")

    def _has_same_payload(self, old: Node, new: Node) -> bool:
        if not _are_comparable(old, new) or _missing(old) != _missing(new) or old.is_present != new.is_present:
            return False
        if isinstance(old, StreamNode) and isinstance(new, StreamNode) and _framing(old) != _framing(new):
            return False
        ours, theirs = old.regions, new.regions
        is_spread = isinstance(old, ListNode) and not old.content
        return not is_spread and len(ours) == len(theirs) and all(map(self._runs.equal, ours, theirs))

    def _messages(self, old: MessageNode, new: MessageNode, covered: Container[str] = ()) -> Walk[Difference]:
        """The fields that are `covered` have been compared in another way."""
        ours, theirs = _fields_by_number(old), _fields_by_number(new)
        is_read = ours is not None and theirs is not None
        for number in new.tags_by_number | old.tags_by_number:
            field, count = old.declared(number), self._count
            is_equal = ours is not None and theirs is not None and ours.get(number) == theirs.get(number)
            if (is_equal and not (field and field.oneof_siblings)) or (field and field.name in covered):
                continue
            if field:
                yield self._declared(old.child(field), new.child(new.declared(number) or field), field)
            unknown = _unknown(old, number), _unknown(new, number)
            if unknown[0].items or unknown[1].items:
                yield self._elements(OccurrenceList(old, number), OccurrenceList(new, number), *unknown)
            if (
                field
                and count == self._count
                and (not is_equal if is_read else _sizes(old, field) != _sizes(new, field))
            ):
                note = "split, or repeated in another way" if field.is_repeated else "other overridden occurrences"
                yield _encoding(old.child(field), new.child(field), note)
        if _shared_numbers(old, new) != _shared_numbers(new, old):
            yield _encoding(old, new, "fields in another order")
        yield self._damage(old, old.damage, new, new.damage)

    def _declared(self, old: Node, new: Node, field: FieldInfo) -> Walk[Difference]:
        if isinstance(old, MapNode) and isinstance(new, MapNode):
            yield self._maps(old, new)
        elif isinstance(old, RepeatedNode) and isinstance(new, RepeatedNode):
            yield self._lists(old, new)
        elif old.is_present and new.is_present:
            yield self._pair(old, new)
        elif old.is_present or new.is_present:
            present = old if old.is_present else new
            if (not field.has_presence and _is_default(present, field)) or _is_blank(present):
                yield _encoding(old, new, _presence_note(old, new))
            else:
                yield _one_sided(present, Side((new if present is old else old).field_path), present is new)

    def _maps(self, old: MapNode, new: MapNode) -> Walk[Difference]:
        aligner = Aligner(Elements((), old.items), Elements((), new.items), self._runs)
        if len(old.items) == len(new.items) == aligner.equal_ahead(0, 0, min(len(old.items), len(new.items))):
            return
        equal, shift, latest, is_reordered = range(0), 0, -1, False
        for done, (key, at) in enumerate(new.positions.items()):
            progress.report("Comparing", done, len(new.positions))
            was = old.positions.get(key)
            if was is None:
                yield _one_sided(new.lookup(key), Side(old.lookup(key).field_path), is_added=True)
                continue
            latest, is_reordered = was, is_reordered or was < latest
            if at not in equal or was - at != shift:
                limit = min(len(old.items) - was, len(new.items) - at)
                equal, shift = range(at, at + aligner.equal_ahead(was, at, limit)), was - at
            if at not in equal:
                count = self._count
                yield self._pair(old.lookup(key), new.lookup(key))
                if count == self._count:
                    yield _encoding(old.lookup(key), new.lookup(key), "the entry is stored in another way")
        for key in old.positions:
            if key not in new.positions:
                yield _one_sided(old.lookup(key), Side(new.lookup(key).field_path), is_added=False)
        if is_reordered:
            yield _encoding(old, new, "entries in another order")

    def _lists(self, old: ListNode, new: ListNode) -> Walk[Difference]:
        scalar = old.scalar or (old.field.scalar if old.field else None)
        if scalar and scalar.is_packable:
            yield self._numbers(old, new)
        else:
            yield self._elements(old, new, Elements.of(old), Elements.of(new))
        if isinstance(old, StreamNode) and isinstance(new, StreamNode) and _framing(old)[0] == _framing(new)[0]:
            yield self._damage(old, _trailers(old), new, _trailers(new))
        yield self._damage(old, old.damage, new, new.damage)

    def _elements(self, old: ListNode, new: ListNode, ours: Elements, theirs: Elements) -> Walk[Difference]:
        descriptor = _shared_record_type(old, new) if len(ours.items) > 1 else None
        change_of = _change_finder(descriptor, ours, theirs)

        def kept_fields(at: int) -> list[int]:
            return change.kept if (change := change_of(at, at)) else []

        def is_same(was: int, at: int) -> bool:
            if change_of(was, at):
                return False
            trial = Comparison(self._runs, is_trial=True).run(ours.nodes[was], theirs.nodes[at])
            return all(difference.mark is Mark.ENCODING for difference in trial)

        if self._is_trial and len(ours.items) != len(theirs.items):
            yield Difference(Mark.CHANGED, Side(FieldPath()), Side(FieldPath()))
        aligner, finds_moves = Aligner(ours, theirs, self._runs), _may_hold_records(old)
        for step in aligner.steps((lambda *_: True) if self._is_trial else is_same, finds_moves, kept_fields):
            if step.in_old and step.in_new and not step.places and (change := change_of(step.old, step.new)):
                progress.report("Comparing", step.old, len(ours.items))
                paths = old.field_path / Index.of(step.old), new.field_path / Index.of(step.new)
                yield from (value.difference(*paths) for value in change.values)
            elif step.places and (summary := _common_summary(ours.items[step.old], theirs.items[step.new], descriptor)):
                progress.report("Comparing", step.new, len(theirs.items))
                yield moved_unchanged(summary, *_moves(old, new, step))
            else:
                yield self._step(old, new, ours, theirs, step)

    def _step(
        self, old: ListNode, new: ListNode, ours: Elements, theirs: Elements, step: AlignmentStep
    ) -> Walk[Difference]:
        progress.report("Comparing", step.old, len(ours.items))
        if step.places:
            old_move, new_move = _moves(old, new, step)
            yield moved(ours.nodes[step.old], old_move, theirs.nodes[step.new], new_move)
        if step.in_old and step.in_new:
            yield self._pair(ours.nodes[step.old], theirs.nodes[step.new])
        elif step.in_new:
            yield _one_sided(theirs.nodes[step.new], Side(old.field_path, position=step.old), is_added=True)
        else:
            yield _one_sided(ours.nodes[step.old], Side(new.field_path, position=step.new), is_added=False)

    def _numbers(self, old: ListNode, new: ListNode) -> Walk[Difference]:
        ours, theirs = Elements.of(old), Elements.of(new)

        def is_same(was: int, at: int) -> bool:
            return _is_same_scalar(ours.nodes[was], theirs.nodes[at])

        is_long, is_padded, real = max(len(ours.items), len(theirs.items)) > LONG_LIST, False, []
        for done, step in enumerate(Aligner(ours, theirs, self._runs).steps(is_same)):
            if not (step.in_old and step.in_new and is_same(step.old, step.new)):
                real.append(step)
            elif ours.items[step.old].content.size != theirs.items[step.new].content.size:
                is_padded = True
            if is_long and (len(real) > MAX_LISTED_NUMBERS or done > _MAX_NUMBER_STEPS):
                from protoloupe.analysis.diff.numbers import compare_lists

                unequal, first, largest = compare_lists(old, new, MAX_LISTED_NUMBERS)
                real = [AlignmentStep(at, at) for at in first]
                if unequal > len(first) or len(ours.items) != len(theirs.items):
                    yield _summary(old, new, unequal, first, largest)
                    real = []
                break
        yield from (self._step(old, new, ours, theirs, step) for step in real)
        if ours.items and theirs.items and ours.items[0].is_packed_element != theirs.items[0].is_packed_element:
            yield _encoding(old, new, "now packed" if theirs.items[0].is_packed_element else "no longer packed")
        elif is_padded:
            yield _encoding(old, new, "varints of other widths")

    def _damage(self, old: Node, ours: Sequence[Node], new: Node, theirs: Sequence[Node]) -> Walk[Difference]:
        for one, other in zip(ours, theirs, strict=False):
            if not one.payload.equals(other.payload):
                yield changed(one, other, self._runs)
        yield from (_one_sided(each, Side(new.field_path), is_added=False) for each in ours[len(theirs) :])
        yield from (_one_sided(each, Side(old.field_path), is_added=True) for each in theirs[len(ours) :])

    def _stream_and_message(self, old: Node, new: Node) -> Walk[Difference]:
        """A message counts as a stream of one record, and an empty file as a stream of none."""
        stream, message = (old, new) if isinstance(old, StreamNode) else (new, old)
        assert isinstance(stream, StreamNode)
        is_paired = bool(stream.counted and (message.size or not stream.elements[0].payload.size))
        if is_paired:
            yield self._pair(stream.elements[0], new) if stream is old else self._pair(old, stream.elements[0])
        elif message.size:
            yield _one_sided(message, Side(FieldPath(), position=0), message is new)
        yield from (
            _one_sided(each, Side(FieldPath(), position=0), stream is new) for each in stream.elements[is_paired:]
        )
        yield from (_one_sided(each, Side(FieldPath()), stream is new) for each in stream.damage)


def _moves(old: ListNode, new: ListNode, step: AlignmentStep) -> tuple[ElementMove, ElementMove]:
    assert step.places
    return ElementMove(old.field_path, step.old, step.places[0]), ElementMove(new.field_path, step.new, step.places[1])


def _shared_record_type(old: ListNode, new: ListNode) -> Descriptor | None:
    descriptor = record_type(old)
    return descriptor if descriptor and record_type(new) is descriptor and type(old) is type(new) else None


def _common_summary(old: Occurrence, new: Occurrence, descriptor: Descriptor | None) -> str | None:
    """A shortcut for two records of the very same bytes. It gives None where their nodes are needed."""
    if not descriptor or not (_is_small_and_bare(old) and _is_small_and_bare(new)):
        return None
    ours, theirs = (each.outer.buffer.data.read(each.start, each.end) for each in (old, new))
    return record_summary(new.content.read(), descriptor) if ours == theirs else None


def _change_finder(
    descriptor: Descriptor | None, ours: Elements, theirs: Elements
) -> Callable[[int, int], RecordDifferences | None]:
    """A shortcut for two elements, by their positions. It gives None where their nodes must be compared."""
    if not descriptor:
        return lambda *_: None

    @lru_cache(maxsize=1)
    def change_of(was: int, at: int) -> RecordDifferences | None:
        pair = ours.items[was], theirs.items[at]
        if not all(map(_is_small_and_bare, pair)):
            return None
        return record_change(pair[0].content.read(), pair[1].content.read(), descriptor)

    return change_of


def _is_small_and_bare(item: Occurrence) -> bool:
    """A frame may wrap its record in a layer, or name another type for it."""
    if item.missing or item.end - item.start > MAX_RECORD_SIZE:
        return False
    frame = item.framing.read_frame(item.outer.buffer.data, item.start, item.outer.end) if item.framing else None
    return not (isinstance(frame, Frame) and (frame.wrapper or frame.type_name))


def _may_hold_records(node: ListNode) -> bool:
    if isinstance(node, OccurrenceList):  # under a declared number these are only the strays, which have no order
        return not node.containing_message.declared(node.number)
    return isinstance(node, StreamNode) or bool(node.field and node.field.message_type)


def _one_sided(node: Node, gap: Side, is_added: bool) -> Difference:
    return Difference(Mark.ADDED, gap, Side.of(node)) if is_added else Difference(Mark.REMOVED, Side.of(node), gap)


def _encoding(old: Node, new: Node, note: str) -> Difference:
    before, after = (Side.of(node) if node.span else Side(node.field_path) for node in (old, new))
    return Difference(Mark.ENCODING, before, after, note)


def _summary(old: ListNode, new: ListNode, unequal: int, first: list[int], largest: float) -> Difference:
    was, now = len(old.counted), len(new.counted)
    if not (was and now) and isinstance(old, RepeatedNode):
        return _one_sided(new if now else old, Side((old if now else new).field_path), is_added=bool(now))
    notes = [f"{unequal:,} of {min(was, now):,} values changed, the first at [{first[0]}]"] if unequal else []
    notes += [f"the largest change is {largest:.6g}"] if largest else []
    notes += [f"{abs(now - was):,} {'more' if now > was else 'fewer'} values"] if was != now else []
    return Difference(Mark.CHANGED, Side.of(old), Side.of(new), "; ".join(notes))


def _presence_note(old: Node, new: Node) -> str:
    if old.is_present == new.is_present:
        return ""
    return "the default is now written out" if new.is_present else "the default is now left out"


def _has_other_head(old: Node, new: Node) -> bool:
    ours, theirs = old.occurrence, new.occurrence
    return bool(old.containing_message and ours and theirs and ours.head != theirs.head)


def _missing(node: Node) -> int:
    return node.occurrence.missing if node.occurrence else 0


def _framing(stream: StreamNode) -> tuple[str, ...]:
    return stream.framing.name, *stream.record_layers


def _are_comparable(old: Node, new: Node) -> bool:
    if type(old) is not type(new) or old.wire_type != new.wire_type:
        return False
    if isinstance(old, MessageNode):
        return (old.descriptor and old.descriptor.full_name) == (new.descriptor and new.descriptor.full_name)
    return old.type_name == new.type_name or isinstance(old, StreamNode | OccurrenceList)


def _read_like(node: Node, other: Node) -> Node:
    """An edit can tip a guess. Where the other side is shown as a message and this one could be, it is."""
    content = node.content
    if node.is_guess and content and node.occurrence and isinstance(other, MessageNode) and other.is_guess:
        is_payload = node.wire_type == codec.LENGTH_DELIMITED and not isinstance(node, MessageNode)
        if is_payload and content.size and guess.is_message(content.read(guess.SAMPLE_SIZE), content.size):
            return node.snapshot.read_as(node.place, (node.occurrence,), FieldOverride(MESSAGE, node.layers))
    return node


def _is_same_scalar(old: Node, new: Node) -> bool:
    if isinstance(old, ScalarNode) and isinstance(new, ScalarNode) and old.scalar.is_packable:
        return exact(old.scalar, old.payload.read()) == exact(new.scalar, new.payload.read())
    return isinstance(old, ScalarNode | DamageNode) and old.payload.equals(new.payload)


def _is_default(node: Node, field: FieldInfo) -> bool:
    if not field.scalar or not field.scalar.is_packable:
        return not (node.occurrence and node.occurrence.content.size)
    return exact(field.scalar, node.payload.read()) == exact(field.scalar, field.scalar.encode(field.default))


def _is_blank(packed: Node) -> bool:
    """Whether an Any's value holds only written-out defaults, and so means what an absent one does."""
    parent = packed.containing_message
    if not isinstance(packed, MessageNode) or packed.is_any or not (parent and parent.is_any):
        return False
    empty = MessageNode(packed.place, (), (), packed.descriptor)
    return all(difference.mark is Mark.ENCODING for difference in compare(empty, packed))


def _fields_by_number(message: MessageNode) -> dict[int, list[bytes]] | None:
    """The bytes of each field of a small, sound message, so that equal ones need no nodes."""
    found: dict[int, list[bytes]] = {}
    if sum(region.size for region in message.regions) <= WINDOW:
        with suppress(FormatError):
            for data in (region.read() for region in message.regions):
                for field in codec.decode_fields(data):
                    found.setdefault(field.number, []).append(data[field.start : field.end])
            return found
    return None


def _shared_numbers(message: MessageNode, other: MessageNode) -> list[int]:
    return [number for number in message.tags_by_number if number in other.tags_by_number]


def _sizes(message: MessageNode, field: FieldInfo) -> list[tuple[int, int] | None]:
    return [table.tally[tag] for table in message.tables for tag in field.tags if tag in table.tally]


def _unknown(message: MessageNode, number: int) -> Elements:
    """What the schema does not account for under a number: all of it, a wrong wire type, or a closed enum's strays."""
    field, rows = message.declared(number), message.rows_of(number)
    if not field:
        return Elements.of(rows[0]) if rows and isinstance(rows[0], OccurrenceList) else _elements_of(rows)
    tags = message.tags_by_number.get(number, ())
    may_stray = field.closed_values is not None or any(tag not in field.tags for tag in tags)
    nodes = [row for row in rows if row.status is FieldStatus.UNKNOWN] if may_stray else []
    if rows and isinstance(listed := rows[0], RepeatedNode) and len(listed.counted) < len(listed.items):
        ignored = sorted(set(range(len(listed.items))).difference(listed.counted))
        nodes += [row for at in ignored if (row := listed.rows()[at]).status is FieldStatus.UNKNOWN]
    return _elements_of(sorted(nodes, key=lambda node: node.occurrence.start if node.occurrence else 0))


def _elements_of(nodes: Sequence[Node]) -> Elements:
    return Elements(nodes, [node.occurrence for node in nodes if node.occurrence])


def _trailers(stream: StreamNode) -> list[Node]:
    frames = stream.table.select((NON_RECORD_TAG,)) if NON_RECORD_TAG in stream.table.tally else ()
    return [stream.rows()[stream.row_at(frame.start) or 0] for frame in frames if frame.content.size]
