"""The names in a text or a sample of it, with what they hold, and how well a message type knows them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import TYPE_CHECKING, Final, Literal

from protoloupe import progress
from protoloupe.notation.context import NotationName
from protoloupe.notation.grammar import CLOSERS, DEBUG_MARK, REDACTED, RESULT_NAME, bracketed_name, grammar_of, skip
from protoloupe.wire import codec

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.notation.field_names import NamedField, NamedLayout

_RECORD_START: Final = re.compile(r"[\r\n]\{")
_BASED_INTEGER: Final = re.compile(r"[-+]?0(?:[xX][0-9a-fA-F]+|[0-7]+)")
_DECIMAL_INTEGER: Final = re.compile(r"[-+]?[0-9]{1,20}")

# "bit" is 0 or 1, "huge" is past int64, and "based" is hex or octal. In JSON, "list" is a list inside a list, and
# "alone" says that some value was in no list.
TokenKind = Literal[
    "message", "string", "bytes", "word", "bool", "null", "list", "alone",
    "bit", "integer", "negative", "huge", "based", "float",
]  # fmt: skip
_FIXED_KINDS: Final[dict[str, TokenKind]] = {"{": "message", "<": "message", "0": "bit", "1": "bit"}
_JSON_WORDS: Final[dict[str, TokenKind]] = {"true": "bool", "false": "bool", "null": "null"}


@dataclass(eq=False, repr=False)
class SampledName:
    """A node in the tree of names: all the members that one path of names leads to."""

    children: dict[str, SampledName] = field(default_factory=dict)
    kinds: set[TokenKind] = field(default_factory=set)
    words: dict[str, None] = field(default_factory=dict)  # in text format, the values that are bare names
    is_repeated: bool = False
    map_values: SampledName | None = None  # what the names of a map hold, where they are not listed
    last_seen_in: object = None  # stands for the message in which it last stood

    @property
    def has_message(self) -> bool:
        return "message" in self.kinds

    @property
    def has_scalar(self) -> bool:
        return not self.kinds <= {"message", "null", "list", "alone"}

    def child(self, name: str) -> SampledName:
        return self.children.get(name) or self.children.setdefault(name, SampledName())

    def add_value(self, token: str, is_json: bool) -> None:
        """Take note of a scalar, or of the bracket that opens a message."""
        kind = _FIXED_KINDS.get(token) or (is_json and _JSON_WORDS.get(token))
        if not kind and token[0] in "\"'":
            kind = "bytes" if not is_json and "\\" in token and not _is_unicode(token) else "string"
        elif not kind and token.isidentifier():
            kind, self.words[token] = "word", None
        self.kinds.add(kind or _number_kind(token))


@dataclass
class NameSample:
    """The field names found at the start of a text, and how far its syntax held."""

    root: SampledName = field(default_factory=SampledName)
    members: int = 0
    end: int = 0  # how far the syntax held
    is_whole: bool = False
    has_structure: bool = False  # a string or a bracket, which prose with colons in it lacks


def sample_names(
    sample: str, notation: NotationName, max_values: int | None = None, root: SampledName | None = None
) -> NameSample:
    """The names at the start of a text, added to any `root` of earlier records.

    Separators are not checked, and the records of a stream of JSON count as one.
    """
    is_json = notation == "json"
    names = NameSample(root or SampledName(), end=0 if is_json else skip(DEBUG_MARK, sample, 0))
    _read_names(names, sample, notation, max_values)
    return names


def _read_names(names: NameSample, sample: str, notation: NotationName, max_values: int | None) -> None:
    grammar, is_json = grammar_of(notation), notation == "json"
    stack: list[tuple[SampledName, object]] = [(names.root, None if is_json else object())]  # a list has no identity
    for done in islice(count(1), max_values):
        if not done % 4096:
            progress.report("Reading the names", names.end, len(sample))
        node, message = stack[-1]
        match = (grammar.member if message else grammar.item).match(sample, names.end)
        if not match or len(stack) > 2 * codec.MAX_NESTING + 2:
            if not _skip_to_next_record(names, sample, is_json):
                return
            del stack[1:]
            continue
        names.end = match.end()
        token = match[4 if message else 2]
        if token is None:
            if len(stack) == 1 or not match[match.lastindex or 0]:
                names.is_whole = _ends_whole(match, len(stack), message)
                return
            stack.pop()
            continue
        names.has_structure |= token[0] in "\"'{<["
        if message:
            node = _member(node, message, match[2], token, is_json)
            names.members += 1
        if token != "[":
            node.add_value(token, is_json)
        elif not is_json and sample.startswith(REDACTED, names.end - 1):
            names.end += len(REDACTED) - 1
            continue
        else:
            node.is_repeated = True
            node.kinds.update(() if message else ["list"])
        if token in CLOSERS:
            stack.append((node, None if token == "[" else object()))
    names.is_whole = True


def _skip_to_next_record(names: NameSample, sample: str, is_json: bool) -> bool:
    """One bad line of a stream does not hide the names of the others. False if no record follows."""
    next_record = _RECORD_START.search(sample, names.end + 1) if is_json else None
    if next_record:
        names.end = next_record.start()
    return bool(next_record)


def _ends_whole(last: re.Match[str], depth: int, message: object) -> bool:
    """Whether the text ended in its top-level message, and not at a stray closing bracket."""
    return depth == 1 and bool(message) and not last[5]


def _member(parent: SampledName, message: object, name: str, token: str, is_json: bool) -> SampledName:
    if is_json:
        node = parent.child(json.loads(name) if "\\" in name else name[1:-1])
        if token not in ("[", "null"):
            node.kinds.add("alone")
        return node
    node = parent.child(bracketed_name(name) if name[0] == "[" else name)
    node.is_repeated |= node.last_seen_in is message
    node.last_seen_in = message
    return node


def _number_kind(token: str) -> TokenKind:
    token = token if token[0].isdigit() else bracketed_name(token)
    is_based = bool(_BASED_INTEGER.fullmatch(token))
    if not is_based and not _DECIMAL_INTEGER.fullmatch(token):
        return "float"
    value = int(token, (16 if "x" in token.lower() else 8) if is_based else 10)
    if not -(1 << 63) <= value < 1 << 64:
        return "float"
    return "huge" if value >> 63 > 0 else "negative" if value < 0 else "based" if is_based else "integer"


def _is_unicode(token: str) -> bool:
    from protoloupe.notation.field_names import PLAIN
    from protoloupe.notation.text.scalars import PARSERS

    try:
        PARSERS["bytes"](token, PLAIN["bytes"]).decode()
    except ValueError:
        return False
    return True


def message_names(root: SampledName, notation: NotationName) -> list[SampledName]:
    """The names of the outermost message; and those inside `{"result": ...}`, if the text may be such a wrapping."""
    is_wrapped = notation == "json" and RESULT_NAME in root.children and root.children.keys() <= {RESULT_NAME, "error"}
    return [root, root.children[RESULT_NAME]] if is_wrapped and root.children[RESULT_NAME].children else [root]


def rank_types(
    root: SampledName, notation: NotationName, types: Sequence[Descriptor]
) -> list[tuple[Descriptor, int, int]]:
    outer, inner = root, message_names(root, notation)[-1]
    ranks = [
        (each, *_count_names(outer if RESULT_NAME in each.fields_by_name else inner, notation, each)) for each in types
    ]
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
