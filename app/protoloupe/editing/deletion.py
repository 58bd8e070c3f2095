"""Removing several paths: one after another, where a removal can shift a later index, or all at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from protoloupe.editing.commands import Delete
from protoloupe.editing.editor import Editor
from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath, Index
from protoloupe.tree.nodes import Node

_List = tuple[str, int]  # the path by numbers of what holds it, and its field number


def delete_together(editor: Editor, targets: Sequence[str]) -> None:
    """Every path means what it did before any removal. One that repeats another, or lies within it, adds nothing."""
    editor.run_together([(path, Delete()) for path in targets])


def first_shifted(root: Node, targets: Sequence[str]) -> str | None:
    """The first path that would name something else once those before it are removed."""
    removed: defaultdict[_List, list[int]] = defaultdict(list)
    for path in targets if len(targets) > 1 else ():
        with suppress(PathError):
            parsed = FieldPath.parse(path)
            node = paths.resolve(root, parsed)
            counts_from_end = any(isinstance(step, Index) and step.position < 0 for step in parsed.steps)
            for key, start in _elements_around(node):
                if any(other >= start if counts_from_end else other <= start for other in removed[key]):
                    return path
            if own := _as_element(node):
                removed[own[0]].append(own[1])
    return None


def _elements_around(node: Node | None) -> Iterator[tuple[_List, int]]:
    while node:
        if element := _as_element(node):
            yield element
        node = node.parent


def _as_element(node: Node) -> tuple[_List, int] | None:
    """Its list and its offset, for a node that is reached by an index."""
    owner = node.containing_message or node.parent
    if not (owner and node.occurrence and node.place.is_single) or node.entry:
        return None
    return (paths.by_numbers(owner), node.number), node.occurrence.start
