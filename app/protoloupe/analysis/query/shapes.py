"""The choice of which fields to read for a statement, at every depth, and their names in SQL.

A message that is named whole is a STRUCT of all its fields. A recursive type has no end, so it is followed only as
deep as the statement names it, and below that a message is a BLOB of its bytes.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.analysis.query.sql_text import Chain, Mentions
from protoloupe.bulk.columns.arrow_arrays import is_timestamp
from protoloupe.bulk.columns.reader import FieldColumn
from protoloupe.schema.fields import FieldInfo, layout_of

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

# Past these, a message that is not named is left as bytes.
_MAX_COLUMNS: Final = 1000
_MAX_DEPTH: Final = 16


class _Pending(NamedTuple):
    """A message column whose children are still to be chosen."""

    column: FieldColumn
    chains: Sequence[Chain]  # from one of its fields on; an empty one names it whole
    types_above: tuple[Descriptor | None, ...]
    names: tuple[str, ...]  # in lower case, down to its own


def unique_names(wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """SQL ignores letter case, so a later name that differs in nothing else gets a number."""
    wanted = list(wanted)
    used, names = {name.lower() for name in taken}, []
    reserved = {name.lower() for name in wanted}
    for stem in wanted:
        name, copies = stem, 0
        while not name or name.lower() in used or (copies and name.lower() in reserved):
            copies += 1
            name = f"{stem}_{copies}"
        used.add(name.lower())
        names.append(name)
    return names


@lru_cache(maxsize=1024)
def fields_of(descriptor: Descriptor) -> dict[str, FieldInfo]:
    """By their names in SQL. A MessageSet stores its extensions as items, which are no columns."""
    fields = [field for field in layout_of(descriptor).declared if not field.is_set_item]
    return dict(zip(unique_names(field.name for field in fields), fields, strict=True))


def choose_columns(fields: Mapping[str, FieldInfo], mentions: Mentions) -> list[FieldColumn]:
    pending: deque[_Pending] = deque()
    own_type = next((field.descriptor.containing_type for field in fields.values()), None)
    chains = [*mentions.chains, ()] if mentions.has_star else [*mentions.chains]
    top = _columns(fields, chains, (own_type,), (), pending)
    count = len(top)
    while pending:
        each = pending.popleft()
        descriptor = each.column.field.message_type
        assert descriptor
        inner = fields_of(descriptor)
        known = {name.lower() for name in inner}
        chains = [chain if chain and chain[0].name.lower() in known else () for chain in each.chains]
        if is_timestamp(each.column.field):
            each.column.children = [FieldColumn(*item) for item in inner.items()]
        elif inner and (any(chains) or _is_worth_opening(each, mentions, count + len(inner))):
            each.column.children = _columns(inner, chains, (*each.types_above, descriptor), each.names, pending)
            count += len(each.column.children)
    return top


def _is_worth_opening(each: _Pending, mentions: Mentions, count: int) -> bool:
    if len(each.names) == 1:
        return True
    is_recursive = each.column.field.message_type in each.types_above
    is_named = each.names.count(each.names[-1]) <= mentions.names[each.names[-1]]
    return count <= _MAX_COLUMNS and len(each.names) <= _MAX_DEPTH and (is_named or not is_recursive)


def _columns(
    fields: Mapping[str, FieldInfo],
    chains: Sequence[Chain],
    types: tuple[Descriptor | None, ...],
    names: tuple[str, ...],
    pending: deque[_Pending],
) -> list[FieldColumn]:
    """Those that the chains name. Each message among them is added to `pending`."""
    columns = []
    for name, field in fields.items():
        rests = [chain[1:] for chain in chains if not chain or chain[0].name.lower() == name.lower()]
        if not rests:
            continue
        columns.append(element := FieldColumn(name, field))
        if field.is_map and field.message_type:
            element.children = [FieldColumn(*item) for item in fields_of(field.message_type).items()]
            element, rests = element.children[1], [rest[1:] for rest in rests]
        elif field.is_repeated:
            rests = [rest[1:] if rest and rest[0].is_subscript else () for rest in rests]
        if element.field.message_type:
            pending.append(_Pending(element, rests, types, (*names, name.lower())))
    return columns
