"""Setting and deleting through wildcards. Each call is one undo step, and changes nothing if any part fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import compress
from typing import Any, Final

import numpy as np

from protoloupe.analysis.wildcards.choosing import bounds, choose
from protoloupe.bulk.wildcards import ChosenElements
from protoloupe.editing.bulk_edits import edits, new_values
from protoloupe.editing.bulk_edits.new_values import NewValue
from protoloupe.editing.commands import Delete
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError, PathError
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.field_path import APPEND, FieldPath, Index, Name, Selector, names_many
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.nodes import Node
from protoloupe.wire.scalars import SCALARS

_PLAIN_TYPES: Final = {int, float, bool, type(None)}


def set_values(
    editor: Editor, pairs: Sequence[tuple[str, str | Rope]], where: str | None, *, are_expressions: bool = False
) -> list[int]:
    """Every condition and expression is evaluated before any change. Returns how many elements each path chose."""
    by_list: dict[str, ChosenElements] = {}
    planned = []
    for path, value in pairs:
        choice = _choose_once(editor.root, path, where, by_list, creating=True)
        planned.append((choice, new_values.stored(_evaluated(choice, str(value))) if are_expressions else value))
    with editor.transaction(f"Set {pairs[0][0]}"):
        for choice, value in planned:
            if are_expressions and isinstance(value, Rope):
                edits.set_each_to(editor, choice, value)
            else:
                edits.set_each(editor, choice, value)
    return [choice.size for choice, _ in planned]


def delete_values(editor: Editor, targets: Sequence[str], where: str | None) -> list[int]:
    """Every path means what it did before any removal. Returns how many elements each path chose."""
    root = editor.root
    by_list: dict[str, ChosenElements] = {}
    singles = [path for path in targets if where is None and not paths.plural(root, path)]
    choices = [_choose_once(root, path, where, by_list) for path in targets if path not in singles]
    sizes = iter([choice.size for choice in choices])
    with editor.transaction(f"Delete {targets[0]}"):
        if not singles and _are_independent(choices):
            for choice in choices:
                if choice.rest:
                    edits.delete_each(editor, choice)
            if whole := [choice for choice in choices if not choice.rest]:
                edits.delete_each(editor, whole[0]._replace(mask=np.any([each.mask for each in whole], axis=0)))
        else:
            nodes = [*map(editor.node, singles), *(node for choice in choices for node in _nodes(choice))]
            editor.run_together((node, Delete()) for node in nodes)
    return [1 if path in singles else next(sizes) for path in targets]


def sample_target(choice: ChosenElements) -> Node | None:
    """An absent node of the kind that the choice names, where the schema says."""
    node: Node = choice.items
    try:
        for step in (APPEND, *choice.rest.steps):
            if isinstance(node, MapNode) and (step == APPEND or names_many(step)):
                node = node.lookup(node.key_type.default)
            elif isinstance(node, ListNode) and (step == APPEND or names_many(step) or isinstance(step, Index)):
                node = node.lookup(node.key_type.default) if isinstance(node, MapNode) else node.new_element()
            else:
                node = paths.resolve(node, FieldPath((step,)), creating=True)
    except PathError:
        return None
    return node


def _choose_once(
    root: Node, path: str, where: str | None, by_list: dict[str, ChosenElements], *, creating: bool = False
) -> ChosenElements:
    """Paths that start alike share one run of the condition."""
    parsed = paths.plural(root, path, creating=creating)
    if parsed is None:
        return choose(root, path, where, creating=creating)
    items, step, rest = paths.first_list(root, parsed)
    start = f"{items.path}{step}"
    if start not in by_list:
        by_list[start] = choose(root, path, where, creating=creating)
    return by_list[start]._replace(rest=rest)


def _are_independent(choices: Sequence[ChosenElements]) -> bool:
    """Whether no removal within the elements can change what another path names."""
    inner = [choice.rest for choice in choices if choice.rest]
    are_fields = all(
        isinstance(rest.last, Name) and not any(isinstance(step, Selector) for step in rest.steps) for rest in inner
    )
    return len({choice.items.path for choice in choices}) == 1 and (len(inner) < 2 or are_fields)


def _nodes(choice: ChosenElements) -> Iterator[Node]:
    for index in np.flatnonzero(choice.mask).tolist():
        try:
            yield from paths.expand(choice.items.elements[index], choice.rest)
        except paths.NotFoundError:
            continue


def _evaluated(choice: ChosenElements, expression: str) -> Iterator[list[NewValue]]:
    from protoloupe.analysis.query.selecting import evaluate

    target = sample_target(choice)
    scalar = target.field.scalar if target and target.field else target.scalar if target else None
    is_bytes = scalar is SCALARS["bytes"] and not (target and target.layers)
    for rows in evaluate(choice.items, [expression], None, *bounds(choice)) if len(choice.mask) else ():
        indexes, column = zip(*rows, strict=True) if rows else ((), ())
        values = list(compress(column, choice.mask[list(indexes)].tolist()))
        types = set(map(type, values))
        is_plain = types <= _PLAIN_TYPES or (types <= {str, type(None)} and not is_bytes)
        yield values if is_plain else [_new_value(value, is_bytes) for value in values]


def _new_value(value: Any, is_bytes: bool) -> NewValue:
    """From a value of SQL's."""
    if isinstance(value, str):
        return value.encode().hex() if is_bytes else value
    if isinstance(value, bytes):
        return value.hex() if is_bytes else value.decode("utf-8", "surrogateescape")
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else str(value)
    if isinstance(value, datetime):
        return value.isoformat() + ("" if value.tzinfo else "Z")
    if isinstance(value, list) and not any(isinstance(each, list | dict | None) for each in value):
        return " ".join(new_values.as_text(each, None) for each in value)
    if isinstance(value, list | dict):
        raise EditError("the expression gives a struct or a nested list: set one of its fields at a time")
    return value if type(value) in _PLAIN_TYPES else str(value)
