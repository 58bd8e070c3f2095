"""Loads a list of sources so that one which fails does not stop the others. Runs on any thread."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from protoloupe.errors import ProtoloupeError
from protoloupe.schema.file_stamps import Stamps, are_current, existing_paths, listing, stamp
from protoloupe.schema.model import SchemaFileError, SchemaProblem
from protoloupe.schema.registry import Registry

_MAX_STAMPED: Final = 200

Failures = dict[Path, SchemaProblem | str]  # sources and import roots that gave nothing, and why


@dataclass(frozen=True)
class LoadResult:
    """The result of loading the sources: a registry, and the sources that failed."""

    registry: Registry
    failures: Failures = field(default_factory=dict)
    failure_stamps: Stamps = field(default_factory=dict)

    def is_stale(self) -> bool:
        return self.registry.is_stale() or not are_current(self.failure_stamps)

    def watched_paths(self) -> list[Path]:
        mendable = [each for path in self.failures for each in (path, path.parent) if each.exists()]
        return [*mendable, *map(Path, existing_paths(self.failure_stamps)), *self.registry.watched_paths()]


def load(sources: Sequence[Path], import_roots: Sequence[Path]) -> LoadResult:
    stamps = {path: _stamps_in(path) for path in sources} | {
        root: {str(root): stamp(str(root))} for root in import_roots if root not in sources
    }
    failures: Failures = {root: f"the import root {root} is not a folder" for root in import_roots if not root.is_dir()}
    roots = [root for root in import_roots if root not in failures]
    try:
        registry = Registry.load(sources, roots)
    except ProtoloupeError:
        for source in sources:
            try:
                Registry.load([source], roots)
            except ProtoloupeError as error:
                failures[source] = error.problem if isinstance(error, SchemaFileError) else str(error)
        registry = Registry.load([source for source in sources if source not in failures], roots)
    for schema in registry.user_schemas:
        schema.messages()  # built here, so that the window never waits for it
    if registry.own_formats:
        from protoloupe.analysis.format_check import withdraw_broken_formats  # on first use: most users have none

        registry.problems = (*withdraw_broken_formats(registry), *registry.problems)
    return LoadResult(registry, failures, {key: value for path in failures for key, value in stamps[path].items()})


def _stamps_in(source: Path) -> Stamps:
    """A folder that fails is mended by a change to one of its files. A large one seldom fails as a whole."""
    found: Stamps = {}
    pending = deque([str(source)])
    while pending and len(found) < _MAX_STAMPED:
        path = pending.popleft()
        found[path] = stamp(path)
        pending += [os.path.join(path, name) for names in listing(path) for name in names]
    return found
