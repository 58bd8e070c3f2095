"""The names in a sample of text, and how well a message type knows them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Final

from protoloupe.notation import NotationName
from protoloupe.notation.grammar import CLOSERS, bracketed_name, grammar_of

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_RECORD_START: Final = re.compile(r"[\r\n]\{")


@dataclass
class Name:
    """All the members that one path of names leads to."""

    children: dict[str, Name] = field(default_factory=dict)
    has_message: bool = False
    has_scalar: bool = False


@dataclass
class NameSample:
    root: Name = field(default_factory=Name)
    members: int = 0
    end: int = 0  # how far the syntax held
    is_whole: bool = False
    has_structure: bool = False  # a string or a bracket, which prose with colons in it lacks


def sketch_of(sample: str, notation: NotationName, max_values: int) -> NameSample:
    """Separators are not checked. JSON Lines gives one sketch of all its records."""
    grammar, sketch = grammar_of(notation), NameSample()
    is_json = notation == "json"
    stack = [(sketch.root, is_json)]  # and whether its values are items of a list
    for _ in range(max_values):
        node, is_list = stack[-1]
        match = (grammar.item if is_list else grammar.member).match(sample, sketch.end)
        if not match:
            next_record = _RECORD_START.search(sample, sketch.end + 1) if is_json else None
            if not next_record:
                return sketch
            sketch.end = next_record.start()  # one bad line does not hide the names of the others
            del stack[1:]
            continue
        sketch.end = match.end()
        token = match[2 if is_list else 4]
        if token is None:
            if len(stack) == 1 or not match[match.lastindex or 0]:
                sketch.is_whole = len(stack) == 1 and not is_list and not match[5]
                return sketch
            stack.pop()
            continue
        if not is_list:
            name = match[2][1:-1] if is_json else bracketed_name(match[2]) if match[2][0] == "[" else match[2]
            node = node.children.get(name) or node.children.setdefault(name, Name())
            sketch.members += 1
        sketch.has_structure |= token[0] in "\"'{<["
        node.has_message |= token in ("{", "<")
        node.has_scalar |= token not in CLOSERS and token != "null"
        if token in CLOSERS:
            stack.append((node, token == "["))
    sketch.is_whole = True
    return sketch


def rank_types(root: Name, notation: NotationName, types: Sequence[Descriptor]) -> list[tuple[Descriptor, int, int]]:
    ranks = [(descriptor, *_count_names(root, notation, descriptor)) for descriptor in types]
    return sorted(ranks, key=lambda rank: (-rank[1], rank[2]))


def _count_names(root: Name, notation: NotationName, descriptor: Descriptor) -> tuple[int, int]:
    """Field numbers, map keys, the content of an Any or a Struct, and unknown extensions are not counted."""
    from protoloupe.notation.field_names import Layout, layout_of
    from protoloupe.notation.well_known import SPECIAL

    is_json = notation == "json"
    known: set[object] = set()
    unknown: set[str] = set()
    pending: list[tuple[Name, Layout | None]] = [(root, layout_of(descriptor, {}))]
    while pending:
        node, layout = pending.pop()
        if layout and is_json and layout.name in SPECIAL:
            continue
        for name, child in node.children.items():
            member = (layout.by_json_name if is_json else layout.by_text_name).get(name) if layout else None
            if member is None:
                if name.isdigit() or (name[:1] == "[" and layout and (layout.is_extendable or "/" in name)):
                    continue
            elif member.kind != "message":
                if not child.has_message:
                    known.add(member)
                    continue
            elif not child.has_scalar or (is_json and member.layout.name in SPECIAL):
                known.add(member)
                if not (is_json and member.is_map):
                    pending.append((child, member.layout))
                elif (value := member.layout.fields[2]).kind == "message":
                    pending += [(entry, value.layout) for entry in child.children.values()]
                continue
            unknown.add(name)
            pending.append((child, None))
    return len(known), len(known) + len(unknown)
