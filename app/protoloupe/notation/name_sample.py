"""The names in a sample of text, and how well a message type knows them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final

from protoloupe.notation.context import NotationName
from protoloupe.notation.grammar import CLOSERS, bracketed_name, grammar_of

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.notation.field_names import NamedField, NamedLayout

_RECORD_START: Final = re.compile(r"[\r\n]\{")


@dataclass
class SampledName:
    """A node in the tree of names: all the members that one path of names leads to."""

    children: dict[str, SampledName] = field(default_factory=dict)
    has_message: bool = False
    has_scalar: bool = False


@dataclass
class NameSample:
    """The field names found at the start of a text, and how far its syntax held."""

    root: SampledName = field(default_factory=SampledName)
    members: int = 0
    end: int = 0  # how far the syntax held
    is_whole: bool = False
    has_structure: bool = False  # a string or a bracket, which prose with colons in it lacks


def sample_names(sample: str, notation: NotationName, max_values: int) -> NameSample:
    """The names at the start of a text. Separators are not checked, and the records of JSON Lines count as one."""
    grammar, names = grammar_of(notation), NameSample()
    is_json = notation == "json"
    stack = [(names.root, is_json)]  # and whether its values are items of a list
    for _ in range(max_values):
        node, is_list = stack[-1]
        match = (grammar.item if is_list else grammar.member).match(sample, names.end)
        if not match:
            next_record = _RECORD_START.search(sample, names.end + 1) if is_json else None
            if not next_record:
                return names
            names.end = next_record.start()  # one bad line does not hide the names of the others
            del stack[1:]
            continue
        names.end = match.end()
        token = match[2 if is_list else 4]
        if token is None:
            if len(stack) == 1 or not match[match.lastindex or 0]:
                names.is_whole = len(stack) == 1 and not is_list and not match[5]
                return names
            stack.pop()
            continue
        if not is_list:
            name = match[2][1:-1] if is_json else bracketed_name(match[2]) if match[2][0] == "[" else match[2]
            node = node.children.get(name) or node.children.setdefault(name, SampledName())
            names.members += 1
        names.has_structure |= token[0] in "\"'{<["
        node.has_message |= token in ("{", "<")
        node.has_scalar |= token not in CLOSERS and token != "null"
        if token in CLOSERS:
            stack.append((node, token == "["))
    names.is_whole = True
    return names


def rank_types(
    root: SampledName, notation: NotationName, types: Sequence[Descriptor]
) -> list[tuple[Descriptor, int, int]]:
    ranks = [(descriptor, *_count_names(root, notation, descriptor)) for descriptor in types]
    return sorted(ranks, key=lambda rank: (-rank[1], rank[2]))


def _count_names(root: SampledName, notation: NotationName, descriptor: Descriptor) -> tuple[int, int]:
    """Field numbers, map keys, the content of an Any or a Struct, and unknown extensions are not counted."""
    from protoloupe.notation.field_names import named_layout
    from protoloupe.notation.well_known import SPECIAL

    is_json = notation == "json"
    known: set[object] = set()
    unknown: set[str] = set()
    pending: list[tuple[SampledName, NamedLayout | None]] = [(root, named_layout(descriptor, {}))]
    while pending:
        node, layout = pending.pop()
        if layout and is_json and layout.name in SPECIAL:
            continue
        for name, child in node.children.items():
            member = (layout.by_json_name if is_json else layout.by_text_name).get(name) if layout else None
            if member and _has_shape(member, child, is_json):
                known.add(member)
                pending += _inner_messages(member, child, is_json)
            elif member or not _is_neutral(name, layout):
                unknown.add(name)
                pending.append((child, None))
    return len(known), len(known) + len(unknown)


def _has_shape(member: NamedField, name: SampledName, is_json: bool) -> bool:
    if member.kind != "message":
        return not name.has_message
    from protoloupe.notation.well_known import SPECIAL

    return not name.has_scalar or (is_json and member.layout.name in SPECIAL)


def _inner_messages(member: NamedField, name: SampledName, is_json: bool) -> list[tuple[SampledName, NamedLayout]]:
    if is_json and member.is_map:
        value = member.layout.fields[2]
        return [(entry, value.layout) for entry in name.children.values() if value.kind == "message"]
    return [(name, member.layout)] if member.kind == "message" else []


def _is_neutral(name: str, layout: NamedLayout | None) -> bool:
    return name.isdigit() or (name[:1] == "[" and layout is not None and (layout.is_extendable or "/" in name))
