"""Match the records of two lists wherever they stand: by their content, or by their id or name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Final

from protoloupe import progress
from protoloupe.analysis.diff.fingerprints import sampled
from protoloupe.schema.fields import layout_of
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode

# The names of fields that may identify a record, best first.
_KEY_NAMES: Final = tuple(
    map(re.compile, ("(?i:id|uuid|guid|uid)", "(?i:name|key)", ".*(_id|_uuid|_key|Id|ID)", ".*(_name|Name)"))
)
_SAMPLED_ELEMENTS: Final = 32
_MIN_UNNAMED_SAMPLE: Final = 8  # with no schema, fewer distinct values do not show that a field is an id
_MIN_TELLING_SIZE: Final = 16  # smaller messages are often equal by chance


class RecordMatcher:
    """A matcher of the records in two lists, by equal content or by a field that serves as a key."""

    def __init__(self, old: Sequence[Node], new: Sequence[Node]) -> None:
        self._old, self._new = old, new

    @property
    def has_key(self) -> bool:
        return bool(self._key_number)

    def have_same_key(self, old_at: int, new_at: int, kept: Container[int] = ()) -> bool:
        """`kept` has numbers of fields that are known to be present and equal."""
        if self._key_number in kept:
            return True
        key = self._key(self._old[old_at])
        return key is not None and key == self._key(self._new[new_at])

    def pair(self, old: Sequence[int], new: Sequence[int]) -> dict[int, int]:
        """Among these positions, the old one for each new one that has a partner."""
        ours, theirs = _facts(self._old, old, _content), _facts(self._new, new, _content)
        pairs = unique_pairs(ours, theirs)
        is_same_set = 2 * len(pairs) > min(len(old), len(new))
        if not is_same_set:
            pairs = {at: was for at, was in pairs.items() if self._new[at].size >= _MIN_TELLING_SIZE}
        old, new = _unpaired(old, new, pairs)
        if old and new and self.has_key:
            pairs |= unique_pairs(_facts(self._old, old, self._key), _facts(self._new, new, self._key))
            old, new = _unpaired(old, new, pairs)
        if is_same_set:
            pairs |= pairs_in_turn({at: ours[at] for at in old if at in ours}, {at: theirs.get(at) for at in new})
        return pairs

    def _key(self, node: Node) -> Hashable:
        return _field_value(node, self._key_number) if self._key_number else None

    @cached_property
    def _key_number(self) -> int:
        """The number of the best field whose values are all distinct in a sample of each list, or 0."""
        samples = [
            [nodes[at] for at in range(0, len(nodes), len(nodes) // _SAMPLED_ELEMENTS + 1)]
            for nodes in (self._old, self._new)
        ]
        for number in _candidates(samples[0]):
            values = [[_field_value(node, number) for node in sample] for sample in samples]
            present = [[value for value in each if value is not None] for each in values]
            if all(each and len(set(each)) == len(each) for each in present):
                return number
        return 0


def _candidates(sample: Sequence[Node]) -> list[int]:
    first = sample[0]
    if not isinstance(first, MessageNode) or not first.descriptor:
        return [1] if len(sample) >= _MIN_UNNAMED_SAMPLE else []
    fields = [field for field in layout_of(first.descriptor).declared if not field.is_repeated]
    return [field.number for pattern in _KEY_NAMES for field in fields if pattern.fullmatch(field.name)]


def _field_value(node: Node, number: int) -> Hashable:
    if not isinstance(node, MessageNode):
        return None
    if field := node.declared(number):
        child = node.child(field)
        if isinstance(child, ScalarNode) and child.scalar.is_packable:
            return child.value if child.is_present or not field.has_presence else None
        content = child.content
    else:
        found = node.occurrences(number)
        content = found[0].content if len(found) == 1 else None
    return sampled(content) if content and content.size else None


def _content(node: Node) -> Hashable:
    return sampled(node.content) if isinstance(node, MessageNode) and node.content else None


def _facts(nodes: Sequence[Node], positions: Sequence[int], fact: Callable[[Node], Hashable]) -> dict[int, Hashable]:
    found = {}
    for at in positions:
        progress.report("Comparing", at, len(nodes))
        if (value := fact(nodes[at])) is not None:
            found[at] = value
    return found


def unique_pairs(old: Mapping[int, Hashable], new: Mapping[int, Hashable]) -> dict[int, int]:
    ours, theirs = Counter(old.values()), Counter(new.values())
    places = {value: at for at, value in old.items()}
    return {at: places[value] for at, value in new.items() if ours[value] == theirs[value] == 1}


def pairs_in_turn(old: Mapping[int, Hashable], new: Mapping[int, Hashable]) -> dict[int, int]:
    """The first with a value pairs with the first, the second with the second."""
    waiting: dict[Hashable, list[int]] = {}
    for at in reversed(list(old)):
        waiting.setdefault(old[at], []).append(at)
    return {at: waiting[value].pop() for at, value in new.items() if waiting.get(value)}


def _unpaired(old: Sequence[int], new: Sequence[int], pairs: dict[int, int]) -> tuple[list[int], list[int]]:
    taken = set(pairs.values())
    return [at for at in old if at not in taken], [at for at in new if at not in pairs]
