"""A document's siblings: the files beside it that have the same kind of message, and so share its names."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Final

from protoloupe import progress
from protoloupe.document.document import Document, Options
from protoloupe.document.file_preferences import recall_choices, share_overrides, siblings_with_choices
from protoloupe.editing.validation import find_problems, kind_of
from protoloupe.errors import FileError, ProtoloupeError
from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import NumberPath
from protoloupe.tree.snapshot import Snapshot

_MAX_NODES: Final = 400  # that are looked at to compare two documents
_MAX_ROWS: Final = 40
_MAX_SIBLINGS_TRIED: Final = 8

WireTypes = dict[NumberPath, int]


def sibling_samples(snapshot: Snapshot, path: Path, options: Options) -> Iterator[Snapshot]:
    """Each sound file beside this one that has its suffix and its kind of message."""
    try:
        beside = sorted(each for each in path.parent.iterdir() if each != path and _may_be_sibling(each, path))
    except OSError as error:
        raise FileError(f"cannot list {path.parent}: {error.strerror}") from error
    own = _wire_types(snapshot)
    for done, each in enumerate(beside):
        progress.report("Reading samples", done, len(beside))
        sample = _opened_if_alike(each, own, options) if each.is_file() else None
        if sample and all(kind_of(problem) == "note" for problem in find_problems(sample)):
            yield sample


def take_siblings_choices(document: Document) -> None:
    """Give a document with no type the names and readings that its siblings have now, or their type."""
    assert document.file
    path, options = document.file.path, document.options
    blank = replace(options, overrides={})
    if not options.overrides and not recall_choices(path, blank).overrides:
        for sibling in siblings_with_choices(path)[:_MAX_SIBLINGS_TRIED]:
            theirs = recall_choices(sibling, blank)
            if (
                any(
                    each.matched == each.total and each.descriptor.full_name == theirs.type_name
                    for each in document.detection.candidates
                )
                and not options.raw
            ):
                document.reread(replace(options, type_name=theirs.type_name))
                return
            is_sibling = theirs.overrides and not theirs.type_name and _may_be_sibling(sibling, path)
            if is_sibling and _opened_if_alike(sibling, _wire_types(document.snapshot), blank):
                share_overrides(path, sibling)
                break
    overrides = recall_choices(path, blank).overrides
    if overrides and overrides != options.overrides:
        document.reread(replace(options, overrides=overrides))


def _may_be_sibling(one: Path, other: Path) -> bool:
    """A folder goes with the files in it. Numbers after a dot, as in `sample.001`, are no suffix."""
    suffixes = {each.suffix.lower() if each.suffix[1:2].isalpha() else "" for each in (one, other)}
    if one.is_dir() or other.is_dir():
        return one.resolve() == other.resolve().parent or other.resolve() == one.resolve().parent
    return not one.name.startswith(".") and len(suffixes) == 1


def _opened_if_alike(path: Path, own: WireTypes, options: Options) -> Snapshot | None:
    """Alike means that half of the smaller one's fields are in the other, and hardly any with another wire type."""
    try:
        document = Document.open(path, Options(options.registry, raw=True, max_unpacked=options.max_unpacked))
        theirs = _wire_types(document.snapshot) if document.verdict.is_recognised else {}
    except ProtoloupeError:
        return None
    shared = own.keys() & theirs.keys()
    clashes = [each for each in shared if own[each] != theirs[each]]
    is_alike = 2 * len(shared) >= min(len(own), len(theirs)) and 10 * len(clashes) <= len(shared)
    return document.snapshot if shared and is_alike and all(len(each) > 1 for each in clashes) else None


def _wire_types(snapshot: Snapshot) -> WireTypes:
    """Of the first fields, level by level."""
    found: WireTypes = {}
    pending: deque[Node] = deque([snapshot.root])
    for _ in range(_MAX_NODES):
        if not pending:
            break
        node = pending.popleft()
        if node.containing_message and node.occurrence and not node.occurrence.is_packed_element:
            found.setdefault(node.number_path, node.wire_type)
        if node.may_have_children:
            pending += islice(node.rows(), _MAX_ROWS)
    return found
