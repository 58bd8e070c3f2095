"""Schema inference: write a .proto for data that has none, from the user's overrides and from guesses.

Each path of field numbers gets a type of its own. Where no declaration could read all the occurrences under a path,
as when one number has two wire types, the field that holds them is declared as bytes.
A field that is read as a named type has that type: a well-known one is imported, and any other is copied in, so that
the file compiles by itself.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Final, NamedTuple

from google.protobuf.descriptor import Descriptor, EnumDescriptor

from protoloupe import progress
from protoloupe.analysis.evidence_kernel import Evidence, add_fields, add_records
from protoloupe.analysis.leaves import SMALL_BATCH, has_small_elements
from protoloupe.bulk.batches import Damaged, batches
from protoloupe.errors import SchemaError
from protoloupe.index.buffer import Buffer
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Region
from protoloupe.index.scanners import FIELDS
from protoloupe.schema import standard_imports
from protoloupe.schema.draft import DRAFT_HEADING
from protoloupe.schema.fields import FieldInfo, folded_name, has_own_names, layout_of
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import ListNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import MESSAGE, DecodeOptions, FieldOverride, NumberPath
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.snapshot import Snapshot
from protoloupe.wire import codec

_IN_MEMORY: Final = 1 << 20
_RESERVED_NUMBERS: Final = range(19000, 20000)
_ACTIVITY: Final = "Inferring a schema"


class InferredField(NamedTuple):
    """A field's line of .proto text in proto2, with the messages and imports that it needs."""

    line: str
    messages: Sequence[str]
    imports: Collection[str]


def infer_proto(snapshots: Iterable[Snapshot], root_name: str = "Root") -> str:
    """One schema for all the documents, of which there is at least one. Where overrides differ, the first wins."""
    top, decoding = Evidence(), None
    for snapshot in snapshots:
        if has_own_names(snapshot.decoding.message_type):
            raise SchemaError("no schema can be inferred from text format or JSON, which has no field numbers")
        decoding = decoding or snapshot.decoding
        decoding = replace(decoding, overrides={**snapshot.decoding.overrides, **decoding.overrides})
        _gather_document(top, snapshot)
    assert decoding
    return _Writer(decoding).text(top, root_name)


def infer_field(
    snapshot: Snapshot, number_path: NumberPath, override: FieldOverride, type_names: Collection[str]
) -> InferredField | None:
    """One field's declaration, for a file that defines these types already. None if it is never plainly there."""
    evidence = Evidence()
    _gather_document(evidence, snapshot)
    for number in number_path:
        if number not in evidence.fields or number in _RESERVED_NUMBERS:
            return None
        evidence = evidence.fields[number]
    writer = _Writer(replace(snapshot.decoding, overrides={**snapshot.decoding.overrides, number_path: override}))
    return writer.one_field(evidence, number_path, type_names)


def _gather_document(top: Evidence, snapshot: Snapshot) -> None:
    if isinstance(snapshot.root, StreamNode):
        _gather_records(top, snapshot.root)
    else:
        _gather_nodes(top, [snapshot.root])


def gather_evidence(items: ListNode) -> Evidence:
    """What holds for the fields of all the messages in a list."""
    top = Evidence()
    _gather_records(top, items)
    return top


def _gather_records(top: Evidence, items: ListNode) -> None:
    if not has_small_elements(items):
        _gather_nodes(top, items.elements)
        return
    for batch in batches(items, stop=len(items.counted), size=SMALL_BATCH):
        if isinstance(batch, Damaged):
            _gather_nodes(top, [batch.node])
        elif len(batch.data) < _IN_MEMORY:
            add_records(top, batch.data, batch.rows, batch.trailer_size)
        else:
            for row in range(batch.length):
                _gather(top, _table(Rope(batch.payload(row))), depth=1)


def _gather_nodes(top: Evidence, nodes: Iterable[Node]) -> None:
    for node in nodes:
        if isinstance(node, MessageNode):
            _gather(top, _table(node.payload), depth=1)


def _gather(parent: Evidence, message: OccurrenceTable, depth: int) -> None:
    """Add a message of any size to the evidence, a block of its index at a time."""
    parent.begin_message()
    data, every, before = message.region.buffer.data, message.select(), message.index.counts_before(())
    for block, (start, end) in enumerate(pairwise(message.index.bounds)):
        progress.report(_ACTIVITY, start, data.size)
        if end - start < _IN_MEMORY:
            add_fields(parent, data.read(start, end), depth)
            continue
        for occurrence in every[before[block] : before[block + 1]]:
            if occurrence.content.size < _IN_MEMORY:
                add_fields(parent, occurrence.data.read(), depth)
                continue
            evidence = parent.count_field(occurrence.number, occurrence.wire_type, depth)
            evidence.all_text = evidence.all_varints = False
            if evidence.all_messages and not (inner := _table(occurrence.content.data)).damage:
                _gather(evidence, inner, depth + 1)
            else:
                evidence.all_messages = False


def _table(data: Rope) -> OccurrenceTable:
    return OccurrenceTable(Region(Buffer(data), 0, data.size), FIELDS)


def _is_declarable(evidence: Evidence) -> bool:
    return len(evidence.wire_types) == 1 or _is_packed_or_not(evidence)


def _is_packed_or_not(evidence: Evidence) -> bool:
    """Whether it is a list of varints that is stored in both ways."""
    return evidence.wire_types.keys() == {codec.VARINT, codec.LENGTH_DELIMITED} and evidence.all_varints


def _is_message(evidence: Evidence) -> bool:
    return evidence.all_messages and all(
        _is_declarable(each) and number not in _RESERVED_NUMBERS for number, each in evidence.fields.items()
    )


class _Writer:
    def __init__(self, decoding: DecodeOptions) -> None:
        self._overrides = decoding.overrides
        self._registry = decoding.registry
        self._imports: set[str] = set()
        self._copies: dict[Descriptor | EnumDescriptor, str] = {}
        self._type_names: set[str] = set()
        self._pending: list[tuple[str, Evidence, NumberPath]] = []
        self._has_groups = False

    def text(self, top: Evidence, root_name: str) -> str:
        package, _, name = root_name.strip(". ").rpartition(".")
        self._declare(identifier(name) or "Root", top, ())
        blocks = self._blocks()
        header = 'syntax = "proto2";\n'
        if self._has_groups:  # only editions can declare a group's type apart from its field
            header = 'edition = "2023";\n\noption features.utf8_validation = NONE;\n'
            header += "option features.enum_type = CLOSED;\n" if self._copies else ""
            blocks = [block.replace("\n  optional ", "\n  ").replace(" [packed = true]", "") for block in blocks]
        package_line = [f"package {'.'.join(map(identifier, package.split('.')))};\n"] if package else []
        imports = "".join(f'import "{each}";\n' for each in sorted(self._imports))
        header = f"{DRAFT_HEADING}\n{header}"
        return "\n".join(filter(None, [header, *package_line, imports, *blocks]))

    def one_field(self, evidence: Evidence, number_path: NumberPath, type_names: Collection[str]) -> InferredField:
        self._type_names = set(map(folded_name, type_names))
        return InferredField(self._field(evidence, number_path, set()).strip(), self._blocks(), self._imports)

    def _blocks(self) -> list[str]:
        blocks = []
        for type_name, evidence, number_path in self._pending:  # grows as it goes
            used: set[str] = set()
            lines = [
                self._field(each, (*number_path, number), used) for number, each in sorted(evidence.fields.items())
            ]
            blocks.append("\n".join([f"message {type_name} {{", *lines, "}\n"]))
        while len(blocks) < len(self._pending) + len(self._copies):  # a copy may need further ones
            original, copy_name = list(self._copies.items())[len(blocks) - len(self._pending)]
            lines = self._message_copy(original) if isinstance(original, Descriptor) else _enum_copy(original)
            blocks.append("\n".join([f"// A copy of {original.full_name}.", f"message {copy_name} {{", *lines, "}\n"]))
        return blocks

    def _declare(self, wanted: str, evidence: Evidence, number_path: NumberPath) -> str:
        name = _unused(wanted, self._type_names)
        self._pending.append((name, evidence, number_path))
        return name

    def _field(self, evidence: Evidence, number_path: NumberPath, used_names: set[str]) -> str:
        number, override = number_path[-1], self._overrides.get(number_path, FieldOverride())
        if number in _RESERVED_NUMBERS:
            return f"  // Field {number} has a number that protoc reserves."
        wire_type, type_name, is_packed = declaration(evidence, override)
        is_named = override.type not in ("", MESSAGE) and not override.scalar
        may_be_named = is_named and not override.layers and override.fits(wire_type) and evidence.all_messages
        may_be_named &= not _is_packed_or_not(evidence)
        named = self._registry.lookup(override.type) if may_be_named else None
        if named:
            type_name, is_packed = self._reference(named), False
        elif not type_name:
            type_name = self._declare(_message_name(override.name, number_path), evidence, number_path)
        name = _unused(identifier(override.name) or f"field_{number}", used_names)
        held = ", ".join(filter(None, [*override.layers, override.type]))
        remark = f"  // holds {printable(held)}" if override.layers or (is_named and not named) else ""
        remark += "" if _is_declarable(evidence) else "  // some occurrences have another wire type"
        label = "repeated" if evidence.is_repeated or is_packed else "optional"
        return f"  {label} {type_name} {name} = {number}{self._options(wire_type, is_packed)};{remark}"

    def _options(self, wire_type: int, is_packed: bool) -> str:
        if wire_type == codec.START_GROUP:
            self._has_groups = True
            return " [features.message_encoding = DELIMITED]"
        return " [packed = true]" if is_packed else ""

    def _reference(self, named: Descriptor | EnumDescriptor) -> str:
        if standard_imports.is_well_known(named.file.name):
            self._imports.add(named.file.name)
            return f".{named.full_name}"
        if named not in self._copies:
            self._copies[named] = _unused(named.name, self._type_names)
        return self._copies[named] + ("" if isinstance(named, Descriptor) else ".Enum")

    def _message_copy(self, original: Descriptor) -> list[str]:
        fields = [each for each in layout_of(original).declared if not each.descriptor.is_extension]
        lines = [f"  {self._field_copy(each)}" for each in fields if not each.oneof_siblings]
        for oneof in original.oneofs:
            if members := [
                each for each in fields if each.oneof_siblings and each.descriptor.containing_oneof == oneof
            ]:
                lines += [f"  oneof {oneof.name} {{", *(f"    {self._field_copy(each)}" for each in members), "  }"]
        return lines

    def _field_copy(self, original: FieldInfo) -> str:
        def type_of(each: FieldInfo) -> str:
            named = each.message_type or each.enum_type
            return self._reference(named) if named else each.type_name

        if original.is_map and original.message_type:
            key, value = map(type_of, layout_of(original.message_type).declared)
            return f"map<{key}, {value}> {original.name} = {original.number};"
        label = "repeated " if original.is_repeated else "" if original.oneof_siblings else "optional "
        options = self._options(original.wire_type, original.is_packed)
        return f"{label}{type_of(original)} {original.name} = {original.number}{options};"


def _enum_copy(original: EnumDescriptor) -> list[str]:
    """It stands in a message of its own, since the values of enums in one scope must not share a name."""
    values = [f"    {each.name} = {each.number};" for each in original.values]
    has_aliases = len({each.number for each in original.values}) < len(values)
    options = ["    option allow_alias = true;"] if has_aliases else []
    return ["  enum Enum {", *options, *values, "  }"]


def declaration(evidence: Evidence, override: FieldOverride) -> tuple[int, str, bool]:
    """A field's wire type; its scalar type's name, or "" for a message; and whether it is packed."""
    wire_type = codec.LENGTH_DELIMITED if _is_packed_or_not(evidence) else evidence.wire_types.most_common(1)[0][0]
    return wire_type, *_type(evidence, wire_type, override)


def _type(evidence: Evidence, wire_type: int, override: FieldOverride) -> tuple[str, bool]:
    is_delimited = wire_type == codec.LENGTH_DELIMITED
    if override.scalar and not override.layers and override.fits(wire_type):
        return override.scalar.name, is_delimited and override.scalar.is_packable
    if wire_type == codec.VARINT:
        return "int64" if evidence.some_negative else "uint64", False
    if wire_type == codec.FIXED32:
        return "float" if evidence.all_floats else "fixed32", False
    if wire_type == codec.FIXED64:
        return "double" if evidence.all_floats else "fixed64", False
    return _payload_type(evidence, override) if is_delimited else ("", False)


def _payload_type(evidence: Evidence, override: FieldOverride) -> tuple[str, bool]:
    is_list = _is_packed_or_not(evidence)
    if not is_list and _is_message(evidence) and not override.layers and (override.type or not evidence.all_text):
        return "", False
    if not is_list and evidence.all_text:
        return "string", False
    is_packed = evidence.all_varints and (is_list or evidence.some_packed) and not (override.layers or override.type)
    return ("uint64", True) if is_packed else ("bytes", False)


def _message_name(field_name: str, number_path: NumberPath) -> str:
    name = identifier(field_name).title().replace("_", "")
    return name if name[:1].isalpha() else "Message" + "_".join(map(str, number_path[-8:]))


def identifier(name: str) -> str:
    cleaned = re.sub(r"[^A-Za-z0-9_]+", "_", name.strip()).strip("_")
    return f"n{cleaned}" if cleaned[:1].isdigit() else cleaned


def _unused(wanted: str, used: set[str]) -> str:
    name, copies = wanted, 1
    while folded_name(name) in used:
        copies += 1
        name = f"{wanted}_v{copies}"
    used.add(folded_name(name))
    return name
