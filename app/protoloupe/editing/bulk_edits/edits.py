"""Setting or deleting what a `ChosenElements` names, as one command."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Final

import numpy as np

from protoloupe import progress
from protoloupe.bulk import walking
from protoloupe.bulk.walking import Mask
from protoloupe.bulk.wildcards import ChosenElements
from protoloupe.editing.bulk_edits import new_values
from protoloupe.editing.commands import DeleteEach, SetEach, SetEachPayload, SetEachTo, SetValue
from protoloupe.editing.editor import Editor
from protoloupe.storage.rope import Rope
from protoloupe.tree.field_path import WHOLE_LIST, FieldPath, Index, Number
from protoloupe.tree.list_nodes import ListNode, MapNode, StreamNode

_VALUES_IN_CHUNK: Final = 1 << 14


def choice_of(items: ListNode, indexes: Iterable[int], rest: FieldPath | None = None) -> ChosenElements:
    """The elements at these indexes, in any order, and a path within each."""
    mask = np.zeros(len(items.counted), bool)
    mask[np.fromiter(indexes, np.int64)] = True
    return ChosenElements(items, mask, rest or FieldPath())


def delete_each(editor: Editor, choice: ChosenElements, label: str = "") -> None:
    editor.run_together([(choice.items, DeleteEach(str(choice.rest), _packed(choice.mask)))], label)


def set_each(editor: Editor, choice: ChosenElements, value: str | Rope, label: str = "") -> None:
    """One value for all: a text as `Editor.set` takes it, or a payload."""
    rest, chosen = str(choice.rest), _packed(choice.mask)
    command = SetEach(rest, chosen, value) if isinstance(value, str) else SetEachPayload(rest, chosen, value)
    editor.run_together([(choice.items, command)], label)


def set_each_to(editor: Editor, choice: ChosenElements, values: Rope, label: str = "") -> None:
    """`values` is from `new_values.stored`, with one for each chosen element."""
    editor.run_together([(choice.items, SetEachTo(str(choice.rest), _packed(choice.mask), values))], label)


def set_paths(editor: Editor, texts: Sequence[tuple[str, str]], label: str) -> None:
    """Set each path to its text, as one step. Where many lie in one list, they are one change."""
    in_lists: defaultdict[FieldPath, defaultdict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    alone: list[tuple[FieldPath | None, str, str]] = []
    for done, (path, text) in enumerate(texts):
        progress.report("Editing", done, len(texts))
        steps = FieldPath.parse(path).steps
        at, index = next(((at, step) for at, step in enumerate(steps) if isinstance(step, Index)), (0, None))
        if index:
            in_lists[FieldPath(steps[:at])][index.position][str(FieldPath(steps[at + 1 :]))] = text
        alone.append((FieldPath(steps[:at]) if index else None, path, text))
    lists = {stem: items for stem, rows in in_lists.items() if (items := _unbroken_list(editor, stem, len(rows)))}
    singles = ((editor.node(path), SetValue(text)) for stem, path, text in alone if stem not in lists)
    editor.run_together(
        chain(((lists[stem], _set_rows(lists[stem], in_lists[stem])) for stem in lists), singles), label
    )


def _unbroken_list(editor: Editor, stem: FieldPath, count: int) -> ListNode | None:
    """A rewrite takes in whatever lies between the elements, where another edit would be lost."""
    if count <= walking.FEW:
        return None
    items = editor.node(str(stem / WHOLE_LIST if isinstance(stem.last, Number) else stem))
    if not isinstance(items, ListNode) or isinstance(items, MapNode) or not items.span:
        return None
    return items if isinstance(items, StreamNode) or items.span.size == items.size else None


def _set_rows(items: ListNode, rows: dict[int, dict[str, str]]) -> SetEachTo:
    usual = Counter(path for row in rows.values() for path in row).most_common(1)[0][0]
    values = [row[usual] if row.keys() == {usual} else row for _, row in sorted(rows.items())]
    chunks = (values[at : at + _VALUES_IN_CHUNK] for at in range(0, len(values), _VALUES_IN_CHUNK))
    return SetEachTo(usual, _packed(choice_of(items, rows).mask), new_values.stored(chunks))


def _packed(mask: Mask) -> Rope:
    return Rope(np.packbits(mask).tobytes())
