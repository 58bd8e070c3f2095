"""Every kind of edit, as a command: plain data that works out its own patches for a node.

A new kind is one subclass of `Command` here. Its `name` and the order of its fields are part of the journal's format,
and never change. A field is a `str`, an `int`, an `int | None`, a `Rope` or a `Sequence[Splice]`.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Final, NamedTuple, dataclass_transform

from protoloupe import progress
from protoloupe.containers.stack import Stack
from protoloupe.display import counted, format_size
from protoloupe.editing import clipboard, operations, set_from_text, source_text
from protoloupe.editing.history import DataStep
from protoloupe.editing.patches import Patch
from protoloupe.editing.precondition import contents_checksum
from protoloupe.editing.validation import examine
from protoloupe.errors import EditError, FileError
from protoloupe.index.buffer import Buffer
from protoloupe.index.occurrence_table import position_at
from protoloupe.index.regions import Region
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice, invert_splices
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, OccurrenceList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.navigation import node_at
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import parse_value, printable, quoted
from protoloupe.tree.summary import summarise

COMMANDS: Final[dict[str, type["Command"]]] = {}  # by stored name


class Effect(NamedTuple):
    """What a command would do to one snapshot."""

    patches: Sequence[Patch]
    new: str  # short, for the list of changes
    path: str = ""  # of the result, where that is not the node itself
    old: str | None = None  # where the node's summary does not say it
    report: Sequence[str] = ()
    rewrites_layers: bool = False
    checksum: int | None = None  # of the bytes that it depends on, where those are not just what the patches replace
    stack: Stack | None = None  # the document's layers, where it puts another text in them
    data_step: DataStep | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.patches or self.rewrites_layers or self.stack or self.data_step)


@dataclass_transform(frozen_default=True)
class Command:
    """An edit as the user meant it, apart from the node that it is made on."""

    name: ClassVar[str]
    verb: ClassVar[str] = "Set"  # for display only
    creates: ClassVar[bool] = False  # its path may name what it adds
    sets_value: ClassVar[bool] = False  # it moves nothing, so setting the old value takes it back
    is_bulk: ClassVar[bool] = False  # it rewrites a list, whose elements may then not be found in the saved bytes

    def __init_subclass__(cls) -> None:
        # Each generated method is compiled at every launch, so only mypy keeps a command frozen.
        COMMANDS[cls.name] = dataclass(repr=False)(cls)

    def effect(self, node: Node) -> Effect:
        """Raises EditError or FormatError where the edit does not fit."""
        raise NotImplementedError

    def subject(self, node: Node) -> Node | None:
        """What must be unchanged for the edit to be made again, besides the bytes that it replaces."""
        return node


class SetValue(Command):
    """Sets a value from the form that `value_text` gives."""

    name, creates, sets_value = "value", True, True
    text: str

    def effect(self, node: Node) -> Effect:
        is_string = isinstance(node, ScalarNode) and node.scalar.name == "string"
        shown = (quoted if is_string else printable)(self.text[:120]) + ("…" if len(self.text) > 120 else "")
        return Effect(set_from_text.assign(node, self.text), shown)


class SetPayload(Command):
    """Sets the bytes after a field's tag and length."""

    name, creates, sets_value = "payload", True, True
    payload: Rope

    def effect(self, node: Node) -> Effect:
        return Effect(set_from_text.assign_payload(node, self.payload), format_size(self.payload.size))


class PatchPayload(Command):
    """Overwrites part of a payload, such as one cell of a tensor."""

    name, verb, sets_value = "payload-part", "Patch", True
    offset: int
    content: Rope

    def effect(self, node: Node) -> Effect:
        region, offset, size = node.content, self.offset, self.content.size
        if not region or not 0 <= offset <= region.size - size:
            raise EditError(f"{node.path} has no bytes {offset:,} to {offset + size:,}")
        start = region.start + offset
        is_same = region.buffer.data.slice(start, start + size).equals(self.content)
        patches = [] if is_same else [Patch(region, start, start + size, self.content)]
        return Effect(patches, f"{counted(size, 'byte')} at {offset:,}")


class ImportElements(Command):
    """Puts other numbers in the places of an array's. The ranges count from its first byte."""

    name, verb, sets_value = "elements", "Import", True
    ranges: Sequence[Splice]
    changed: int

    def effect(self, node: Node) -> Effect:
        patches, span = [], node.content or node.span
        for start, end, content in self.ranges:
            if not span or not 0 <= start < end <= span.size:
                raise EditError(f"{node.path} is too short for the imported array")
            start, end, region = span.start + start, span.start + end, span
            if isinstance(node, FieldList):
                run = node.occurrences[position_at(node.occurrences, start)]
                region = run.content if run.payload_start <= start and end <= run.payload_end else run.outer
            patches.append(Patch(region, start, end, content))
        return Effect(patches, f"{counted(self.changed, 'element')} imported")


class PatchDataFile(Command):
    """Overwrites elements of a tensor that lie in a data file. The ranges count from that file's first byte."""

    name = "data-file-part"
    file_name: str
    ranges: Sequence[Splice]
    changed: int

    def effect(self, node: Node) -> Effect:
        files, name = node.snapshot.decoding.data_files, self.file_name
        try:
            files.overwritten(name, self.ranges)
        except FileError as error:
            raise EditError(str(error)) from error
        step = DataStep(name, self.ranges, invert_splices(files.open(name), self.ranges))
        is_same = all(old.content.equals(new.content) for old, new in zip(step.backward, step.forward, strict=True))
        new = f"{counted(self.changed, 'element')} changed in {printable(name)}"
        return Effect([], new, checksum=contents_checksum(step.backward), data_step=None if is_same else step)


class SetMessage(Command):
    """Makes a message say what a text says, changing only the fields that differ."""

    name, creates, sets_value = "message", True, True
    text: str
    syntax: str

    def effect(self, node: Node) -> Effect:
        if not isinstance(node, MessageNode):
            raise EditError(f"{node.path or 'the document'} is not one message")
        patches = set_from_text.assign_message(node, self.text, "json" if self.syntax == "json" else "text")
        return Effect(patches, f"edited as {self.syntax}")


class SetText(Command):
    """Replaces the whole text of a text format or JSON document. `text` is in the file's encoding."""

    name, verb = "source-text", "Retype"
    text: Rope

    def effect(self, node: Node) -> Effect:
        old = source_text.source_text(node.snapshot)
        if old.equals(self.text):
            return Effect([], "")
        stack = source_text.checked_stack(node.snapshot, self.text)
        patches = source_text.patches_towards(node.snapshot, stack)
        new = "edited as text" if patches else "comments or layout edited"
        return Effect(patches, new, old="the text", checksum=zlib.crc32(old.read()), stack=stack)

    def subject(self, node: Node) -> None:
        return None


class CopyValue(Command):
    """Gives a field the value, and the wire type, that it has in another document."""

    name, creates, sets_value = "copied-value", True, True
    payload: Rope
    wire_type: int

    def effect(self, node: Node) -> Effect:
        shown, old = format_size(self.payload.size), node.occurrence
        if old and node.wire_type != self.wire_type and not old.is_packed_element:
            field = operations.enveloped(node.number, self.wire_type, self.payload)
            return Effect([Patch(old.outer, old.start, old.end, field)], shown)
        if isinstance(node, ScalarNode) and node.wire_type == self.wire_type:
            shown = summarise(
                ScalarNode(node.place, None, Region(Buffer(self.payload), 0, len(self.payload)), node.scalar)
            )
        return Effect(operations.write(node, self.payload), shown)


class CopyList(Command):
    """Replaces a list with the fields, tags included, that make it up in another document."""

    name, creates = "copied-list", True
    fields: Rope

    def effect(self, node: Node) -> Effect:
        if not isinstance(node, FieldList):
            raise EditError(f"{node.path} is not a list")
        if not node.is_present:
            return Effect(_appended(node, self.fields), "copied across")
        first = node.occurrences[0]
        return Effect(
            [Patch(first.outer, first.start, first.start, self.fields), *operations.delete(node)], "copied across"
        )


class Add(Command):
    """Adds an absent field or element, with its default value."""

    name, verb, creates = "default", "Add", True

    def effect(self, node: Node) -> Effect:
        return Effect([] if node.is_present else operations.write(node, node.payload), summarise(node) or "empty")


class Insert(Command):
    """Adds an element before the one at a position of a list."""

    name, verb, creates = "element", "Insert", True
    position: int
    payload: Rope
    wire_type: int | None = None

    def effect(self, node: Node) -> Effect:
        if not isinstance(node, ListNode) or self.position < 0:
            raise EditError(f"{node.path or 'the document'} is not a list, so it cannot take another element")
        if isinstance(node, OccurrenceList) and not node.is_present and self.wire_type is not None:
            patches = _appended(node, operations.enveloped(node.number, self.wire_type, self.payload))
        else:
            is_stray = isinstance(node, OccurrenceList) and node.containing_message.declared(node.number)
            patches = operations.insert(node, None if is_stray else self.position, [self.payload], self.wire_type)
        return Effect(patches, f"new element at {self.position}")

    def subject(self, node: Node) -> Node | None:
        elements = node.elements if isinstance(node, ListNode) else ()
        return elements[min(self.position, len(elements) - 1)] if elements else node


class Delete(Command):
    """Removes a field, an element or damage."""

    name, verb = "removal", "Delete"

    def effect(self, node: Node) -> Effect:
        return Effect(operations.delete(node), "removed")


class DeleteEach(Command):
    """Removes many elements of a list, or what a path names within each. `chosen` has a bit for each element."""

    name, verb, is_bulk = "removal-in-each", "Delete", True
    within: str
    chosen: Rope

    def effect(self, node: Node) -> Effect:
        return _rewrite(node, self.within, self.chosen, "removed")

    def subject(self, node: Node) -> None:
        return None


class SetEach(Command):
    """Sets what a path names in many elements of a list, as `SetValue` would."""

    name, is_bulk = "value-in-each", True
    within: str
    chosen: Rope
    text: str

    def effect(self, node: Node) -> Effect:
        shown = printable(self.text[:120]) + ("…" if len(self.text) > 120 else "")
        return _rewrite(node, self.within, self.chosen, f"set to {shown}", self.text)

    def subject(self, node: Node) -> None:
        return None


class SetEachPayload(Command):
    """Sets what a path names in many elements of a list, as `SetPayload` would."""

    name, is_bulk = "payload-in-each", True
    within: str
    chosen: Rope
    payload: Rope

    def effect(self, node: Node) -> Effect:
        return _rewrite(node, self.within, self.chosen, f"set to {format_size(self.payload.size)}", self.payload)

    def subject(self, node: Node) -> None:
        return None


class SetEachTo(Command):
    """Gives each of many elements a value of its own. `many/new_values.py` has the form of `values`."""

    name, is_bulk = "values-in-each", True
    within: str
    chosen: Rope
    values: Rope

    def effect(self, node: Node) -> Effect:
        return _rewrite(node, self.within, self.chosen, "set", each=self.values)

    def subject(self, node: Node) -> None:
        return None


class Duplicate(Command):
    """Puts a copy after an element."""

    name, verb = "twin", "Duplicate"

    def effect(self, node: Node) -> Effect:
        patches, path = operations.duplicate(node)
        return Effect(patches, f"copied to {path}", path)


class Move(Command):
    """Swaps an element with another of its list."""

    name, verb = "swap", "Move"
    by: int

    def effect(self, node: Node) -> Effect:
        patches, path = operations.move(node, self.by)
        return Effect(patches, "moved up" if self.by < 0 else "moved down", path)


class RenameKey(Command):
    """Gives a map's entry another key."""

    name, verb = "key", "Rename"
    text: str

    def effect(self, node: Node) -> Effect:
        key = parse_value(self.text, node.parent.key_type) if isinstance(node.parent, MapNode) else self.text
        patches, path = operations.rename_key(node, key)
        return Effect(patches, path, path)


class Paste(Command):
    """Pastes the bytes of a `Clip`."""

    name, verb, creates = "clip", "Paste", True
    clip: Rope

    def effect(self, node: Node) -> Effect:
        patches, path = clipboard.paste(node, clipboard.Clip.from_bytes(self.clip.read()))
        return Effect(patches, f"pasted at {path}", path)

    def subject(self, node: Node) -> Node | None:
        return None if isinstance(node, FieldList) and not isinstance(node, MapNode) else node


class Overwrite(Command):
    """Types over bytes of the buffer in which a node's children lie: for the root, the document's own."""

    name, verb = "raw-bytes", "Type over"
    offset: int
    content: Rope

    def effect(self, node: Node) -> Effect:
        if not node.content:
            raise EditError(f"{node.path} has no bytes to type over")
        patches = operations.overwrite(node, self.subject(node), self.offset, self.content)
        old = patches[0].region.buffer.data.slice(self.offset, self.offset + self.content.size)
        was, now = (data.read(0, 16).hex(" ") for data in (old, self.content))
        return Effect([] if old.equals(self.content) else patches, f"{now} at {self.offset:#x}", old=was)

    def subject(self, node: Node) -> Node:
        return node_at(node, self.offset)


class Repair(Command):
    """Drops damaged bytes and mends the lengths around them, in the whole document."""

    name, verb = "damage-removal", "Repair"

    def effect(self, node: Node) -> Effect:
        findings = [finding for finding in examine(node.snapshot) if finding.problem.is_damage]
        report = []
        for problem, cure, remedy in findings:
            where = "" if problem.offset is None else f"offset {problem.offset}: "
            report.append(f"{where}{problem.message}: {remedy if cure else 'kept what could be read'}")
        patches = [patch for finding in findings for patch in finding.cure]
        rewrites_layers = not all(finding.cure for finding in findings)
        return Effect(patches, "repaired", "", counted(len(findings), "problem"), report, rewrites_layers)

    def subject(self, node: Node) -> None:
        return None


class SplicesOnly(Command):
    """Stands for an edit that is known only by its splices, such as the undoing of a saved one."""

    name, verb = "splices-only", "Change"

    def effect(self, node: Node) -> Effect:
        raise EditError("this can be made only on the bytes that it was made on")


def _rewrite(
    node: Node, within: str, chosen: Rope, done: str, value: str | Rope | None = None, each: Rope | None = None
) -> Effect:
    progress.slow_import("numpy")  # so that a plain command starts without it
    from protoloupe.editing.bulk_edits.rewrite import Rewrite, unpacked_choice

    choice = unpacked_choice(node, within, chosen)
    rewrite = Rewrite(choice, value, each)
    patches, elements = rewrite.patches(), counted(choice.size, "element")
    new = f"{printable(within)} {done} in {elements}" if within else f"{elements} {done}"
    return Effect(patches, new, checksum=rewrite.checksum)


def _appended(node: FieldList, fields: Rope) -> list[Patch]:
    if not node.containing_message.is_present:
        return operations.write(node.containing_message, fields)
    table = node.containing_message.tables[-1]
    return [Patch(table.region, table.sound_end, table.sound_end, fields)]
