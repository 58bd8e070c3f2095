"""Saving an edit: compare the old and the new wire bytes, and change only the text of what differs.

Messages are compared from the top down, and only where their bytes differ. Each element of a field in the old bytes
has one value in the text, in the same order. Entries that gave no bytes, such as unknown names, are never touched.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Sequence
from typing import NamedTuple

from protoloupe import progress
from protoloupe.notation import reader_class, well_known
from protoloupe.notation.base_writer import TextStyle, ValuePath
from protoloupe.notation.context import NotationName, TypeContext
from protoloupe.notation.decoded_message import DecodedMessage, Payload
from protoloupe.notation.field_names import NamedField, NamedLayout, named_layout, root_layout
from protoloupe.notation.json.reader import FIELD_NUMBER
from protoloupe.notation.patch.list_diff import align
from protoloupe.notation.patch.render import NewText, likeness, occurrence_of, pieces_of
from protoloupe.notation.patch.source_map import EntrySlot, find_slots, numbered_message
from protoloupe.notation.patch.spans import Moved, TextBlock, TextEntry, TextOutline
from protoloupe.notation.patch.style import learn_layout, learn_spelling, spreads, style_of_text
from protoloupe.notation.patch.text_edits import Rearranger, TextEdit, apply_edits, replacement
from protoloupe.notation.unknown_fields import is_message
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec


class PatchTask(NamedTuple):
    """A message whose bytes changed, and the entry whose value it is."""

    layout: NamedLayout
    entry: TextEntry
    old: Payload
    new: Payload
    style: TextStyle
    place: ValuePath


def patch_text(
    text: str, old: bytes, new: bytes, context: TypeContext, notation: NotationName, has_unknown: bool
) -> str:
    """`has_unknown` says that the text holds names that the schema lacks."""
    outline = TextOutline(text, notation)
    whole = outline.root(root_layout(context))
    patcher = Patcher(outline, NewText(context, notation), has_unknown)
    patcher.tasks.append(PatchTask(root_layout(context), whole, old, new, style_of_text(outline), ValuePath()))
    while patcher.tasks:
        progress.report("Writing the edited text")
        patcher.message(patcher.tasks.pop())
    return apply_edits(text, patcher.edits)


class Patcher:
    """Collects the text edits that turn one version of a message into the next."""

    def __init__(self, outline: TextOutline, new_text: NewText, has_unknown: bool) -> None:
        self.has_unknown = has_unknown
        self.outline = outline
        self.is_json = outline.is_json
        self.new_text = new_text
        self.tasks: list[PatchTask] = []
        self.edits: list[TextEdit] = []

    def message(self, task: PatchTask) -> None:
        if self.is_json and task.layout.name in well_known.SPECIAL and task.layout.name != ANY_TYPE:
            self._well_known(task)
            return
        block = self.outline.block(task.entry.value_start + 1)
        if task.layout.name == ANY_TYPE and (self.is_json or any("/" in entry.name for entry in block.entries)):
            self._any(task, block)
        else:
            self._fields(task, block)

    def _levels(self, task: PatchTask, numbered: Sequence[int] = ()) -> tuple[DecodedMessage, DecodedMessage]:
        old, new = DecodedMessage(task.layout, [task.old], numbered), DecodedMessage(task.layout, [task.new], numbered)
        self.new_text.require_whole(task.layout, new, task.place, numbered)
        for oneof in new.winners:
            # Members that the text already overrides may stay, so long as the same one wins.
            members = {field for field in new.values if field.oneof == oneof}
            if old.winners.get(oneof) != new.winners[oneof] or not members.issubset(old.values):
                new.clear_overridden(oneof)
        return old, new

    def _replace(self, entry: TextEntry, text: str) -> None:
        self.edits.append(replacement(self.outline, entry, text))

    def _rewrite(self, task: PatchTask) -> None:
        """Write the whole value again, where it has no parts to keep."""
        entry = task.entry
        is_spread = bool(task.style.step) and self.outline.starts_line(entry.start)
        self._replace(entry, self.new_text.using(task.style, is_spread).message(task.layout, task.new, task.place))

    def _well_known(self, task: PatchTask) -> None:
        layout, entry = task.layout, task.entry
        if layout.name in well_known.STRINGS:
            self._rewrite(task)
            return
        old, new = self._levels(task)
        field = layout.fields[1]
        if layout.name in well_known.WRAPPERS:
            self._element(field, entry, old.last(field), new.last(field), task, None)
        elif layout.name != well_known.VALUE:
            block = self.outline.block(entry.value_start + 1, is_list=not field.is_map)
            slots = [EntrySlot(block, index) for index in range(len(block.entries))]
            self._list(field, slots, pieces_of(field, old), pieces_of(field, new), EntrySlot(block, -1), block, task)
            self._finish(block, task.style)
        elif old.values.keys() == new.values.keys() and well_known.is_plain_member(
            field := next(iter(new.values)), new
        ):
            self._element(field, entry, old.last(field), new.last(field), task, None)
        else:
            self._rewrite(task)

    def _any(self, task: PatchTask, block: TextBlock) -> None:
        old, new = self._levels(task)
        url_field, value_field = task.layout.fields[1], task.layout.fields[2]
        url = old.last(url_field)
        inner = task.layout.inside_any(url.decode(), self.new_text.context) if url else None
        if url and inner is None:
            raise self.new_text.refusal(f"{task.place}: the schema lacks the type of this Any")
        entry = task.entry
        if not self.is_json:
            entry = next(entry for entry in block.entries if "/" in entry.name)
        elif inner and inner.name in well_known.SPECIAL:
            entry = next((entry for entry in reversed(block.entries) if entry.name == "value"), task.entry)
            inner = inner if entry is not task.entry else None
        if inner and url == new.last(url_field):
            if (before := old.last(value_field)) != (after := new.last(value_field)):
                self.tasks.append(PatchTask(inner, entry, before, after, task.style, task.place.child("")))
        elif self.is_json:
            self._rewrite(task)
        else:
            text = self.new_text.using(task.style, spreads(self.outline, block, task.style)).members(
                task.layout, task.new, task.place
            )
            block.removed.add(block.entries.index(entry))
            block.added[-1] = [text] if text else []
            self._finish(block, task.style)

    def _survey(self, task: PatchTask, block: TextBlock) -> tuple[dict[int, list[int]], set[int], set[int], TextStyle]:
        """Each field's positions in a block, the fields given by name and by number, and the block's style."""
        layout, style = task.layout, task.style
        names = layout.by_json_name if self.is_json else layout.by_text_name
        takes_numbers = not (self.is_json and layout.name)
        positions: dict[int, list[int]] = {}
        named: set[int] = set()
        numbered: set[int] = set()
        for position, entry in enumerate(block.entries):
            field = names.get(entry.name)
            if field is None and not (takes_numbers and FIELD_NUMBER.fullmatch(entry.name)):
                continue
            number = field.number if field else int(entry.name)
            (named if field else numbered).add(number)
            if number not in positions:
                field = field or layout.numbered(number)
                style = learn_spelling(learn_layout(style, self.outline, entry, field), self.outline, entry, field)
            positions.setdefault(number, []).append(position)
        return positions, named, numbered, style

    def _fields(self, task: PatchTask, block: TextBlock) -> None:
        positions, named, numbered, style = self._survey(task, block)
        layout, task = task.layout, task._replace(style=style)
        old, new = self._levels(task, list(numbered))
        emptied = []
        present = {field.number for level in (old, new) for field in level.values}
        for number in sorted(present.union(each.number for each in (*old.numbered, *new.numbered))):
            field = layout.fields[number] if number in present else layout.numbered(number)
            if field.is_packable and old.values.get(field) == new.values.get(field):
                continue
            before, after = pieces_of(field, old), pieces_of(field, new)
            if before == after:
                continue
            own = positions.get(number, [])
            higher = min((first[0] for other, first in positions.items() if other > number), default=None)
            end = EntrySlot(block, own[-1] if own else len(block.entries) - 1 if higher is None else higher - 1)
            if number in named and number in numbered:  # named and numbered values cannot be paired with their bytes
                block.removed.update(own)
                text = self.new_text.using(style, spreads(self.outline, block, style)).mixed(
                    layout, field, after, task.place
                )
                block.added.setdefault(end.position, []).extend([text] if text else [])
            else:
                emptied += self._field(field, own, before, after, end, task)
        block.removed.update(emptied)
        self._finish(block, style)

    def _field(
        self, field: NamedField, own: list[int], old: list[Payload], new: list[Payload], end: EntrySlot, task: PatchTask
    ) -> list[int]:
        """Patch one field. Returns the positions of the lists that it leaves empty."""
        block = end.block
        slots, lists = find_slots(self.outline, field, block, own)
        if not field.is_repeated and len(new) > max(len(old), 1):
            new = [b"".join(map(bytes, new))] if field.kind == "message" else new[-1:]
        is_one_member = self.is_json or not field.is_repeated
        if is_one_member and not lists and (not old or (field.is_repeated and len(new) > len(old))):
            text = self.new_text.using(task.style, spreads(self.outline, block, task.style))
            if own:  # null, an enum value that the schema lacks, or a lone value that becomes an array
                block.removed.update(own[:-1])
                self._replace(block.entries[own[-1]], text.whole_field(field, new, task.place))
            else:
                block.add(end.position, text.labelled(field, text.whole_field(field, new, task.place)))
            return []
        if lists and (self.is_json or own[-1] in lists):
            last = lists[max(lists)]
            end = EntrySlot(last, len(last.entries) - 1)
        self._list(field, slots, old, new, end, block, task)
        emptied = [
            at for at, inner in lists.items() if len(inner.removed) == len(inner.entries) > 0 and not inner.added
        ]
        for position, inner in lists.items():
            if position not in emptied:
                self._finish(inner, task.style)
        return emptied

    def _list(
        self,
        field: NamedField,
        slots: list[EntrySlot],
        old: list[Payload],
        new: list[Payload],
        end: EntrySlot,
        parent: TextBlock,
        task: PatchTask,
    ) -> None:
        """`end` is where the first element goes, if there is none yet."""
        is_pair = self.is_json and field.is_map
        if is_pair:
            new = self.new_text.without_repeated_keys(field, new)
        staying, moved = align(old, new, likeness if field.kind == "message" else None)
        leaving = set(range(len(old))).difference(staying.values())
        self._require_distinct(field, slots, old, leaving, task.place)
        for index in leaving:
            slots[index].block.removed.add(slots[index].position)
        has_members = not (self.is_json and (field.is_map or task.layout.name == well_known.LIST_VALUE))
        like = slots[0] if slots else None
        previous = EntrySlot(like.block, like.position - 1) if like else end
        for j, payload in enumerate(new):
            i = staying.get(j, moved.get(j))
            key = j if field.is_repeated else None
            if i is not None and old[i] != payload:
                if is_pair:
                    self._pair(field, slots[i].entry, old[i], payload, task)
                else:
                    self._element(field, slots[i].entry, old[i], payload, task, key)
            if j in staying:
                previous = like = slots[staying[j]]
                continue
            is_member = previous.block is parent and has_members
            if i is None:
                addition: str | Moved = self._added(field, payload, key, previous.block, like, is_member, task)
            elif slots[i].block is previous.block:
                addition = Moved(*slots[i])
            else:
                label = self.new_text.using(task.style, False).label(field, self.outline.value(slots[i].entry))
                addition = Moved(*slots[i], label if is_member else "")
            previous.block.add(previous.position, addition)

    def _added(
        self,
        field: NamedField,
        payload: Payload,
        key: object,
        block: TextBlock,
        like: EntrySlot | None,
        is_member: bool,
        task: PatchTask,
    ) -> str:
        """The text of a new element, in the style of its neighbour."""
        style, neighbour = task.style, like.entry if like else None
        if neighbour and neighbour.name and not (self.is_json and field.is_map):
            style = learn_layout(style, self.outline, neighbour, field)
        text = self.new_text.using(style, spreads(self.outline, block, style, neighbour))
        value = text.element(field, payload, task.place, key, self.outline.value(neighbour) if neighbour else "")
        return text.labelled(field, value) if is_member else value

    def _require_distinct(
        self, field: NamedField, slots: list[EntrySlot], old: list[Payload], leaving: Container[int], place: ValuePath
    ) -> None:
        """Of neighbours with equal bytes, any may be the one that left. Refuse to guess where their texts differ."""
        if not (leaving and self.has_unknown) or field.kind != "message" or (self.is_json and field.is_map):
            return
        for _, group in itertools.groupby(range(len(old)), old.__getitem__):
            run = list(group)
            is_parted = len({index in leaving for index in run}) > 1
            if is_parted and len({self._with_unknown(field, slots[index].entry) for index in run}) > 1:
                first, last = (place.child(field.name, index) for index in (run[0], run[-1]))
                raise self.new_text.refusal(
                    f"{first} to {last} differ only in names that the schema lacks, so it is unclear which should go"
                )

    def _with_unknown(self, field: NamedField, entry: TextEntry) -> bytes:
        text = self.outline.text[entry.value_start : entry.end]
        reader = reader_class("json" if self.is_json else "text")(
            text if self.is_json else text[1:-1], self.new_text.context, is_strict=False, keeps_unknown=True
        )
        return reader.read(named_layout(field.message_type, {}))

    def _pair(self, field: NamedField, entry: TextEntry, old: Payload, new: Payload, task: PatchTask) -> None:
        """An entry of a map in JSON."""
        task = task._replace(layout=field.layout, old=old, new=new, place=task.place.child(field.name, entry.name))
        before, after = self._levels(task)
        key, value = field.layout.fields[1], field.layout.fields[2]
        if before.last(key) != after.last(key):
            self.edits.append(
                TextEdit(entry.start, entry.name_end, [self.new_text.key(key, after.last(key), task.place)])
            )
        if before.last(value) != after.last(value):
            self._element(value, entry, before.last(value), after.last(value), task, None)

    def _element(
        self, field: NamedField, entry: TextEntry, old: Payload, new: Payload, task: PatchTask, key: object
    ) -> None:
        if field.kind == "numbered":
            before, after = occurrence_of(field, old), occurrence_of(field, new)
            same_type = before.wire_type == after.wire_type
            if (
                same_type
                and (inner := numbered_message(self.outline, entry))
                and is_message(after.payload, exactly=True, keeps_order=not self.is_json)
            ):
                place = task.place.child(field.name, key)
                self.tasks.append(PatchTask(field.layout, inner, before.payload, after.payload, task.style, place))
                return
        elif field.kind == "message":
            place = task.place.child(field.name, key)
            if place.depth > codec.MAX_NESTING:
                raise self.new_text.refusal(f"nesting passes the limit of {codec.MAX_NESTING:,} levels")
            self.tasks.append(PatchTask(field.layout, entry, old, new, task.style, place))
            return
        text = self.new_text.using(task.style, bool(task.style.step) and self.outline.starts_line(entry.start))
        self._replace(entry, text.element(field, new, task.place, key, self.outline.value(entry)))

    def _finish(self, block: TextBlock, style: TextStyle) -> None:
        block.added = {after: additions for after, additions in block.added.items() if additions}
        if block.removed or block.added:
            self.edits += Rearranger(self.outline, block, style).run()
