"""Find the model in a document, and read it once for each snapshot."""

from __future__ import annotations

import importlib
import threading
from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from protoloupe import progress
from protoloupe.errors import FormatError
from protoloupe.schema import catalogue
from protoloupe.tree.message_node import MessageNode

if TYPE_CHECKING:
    from protoloupe.analysis.models.network import Model
    from protoloupe.analysis.models.reader import ModelReader
    from protoloupe.tree.snapshot import Snapshot

_WAIT_SECONDS: Final = 0.005
_locks: WeakKeyDictionary[Snapshot, threading.Lock] = WeakKeyDictionary()
_models: WeakKeyDictionary[Snapshot, Model | None] = WeakKeyDictionary()


def may_be_model(snapshot: Snapshot) -> bool:
    """Whether its type is that of a model. This reads no data."""
    root = snapshot.root
    return bool(isinstance(root, MessageNode) and root.descriptor and catalogue.model_format(root.descriptor.full_name))


def find_model(snapshot: Snapshot) -> Model | None:
    """None where the document has no graph. Reports progress, and so can be interrupted."""
    lock = _locks.setdefault(snapshot, threading.Lock())
    while not lock.acquire(timeout=_WAIT_SECONDS):  # another job is reading it
        progress.report("Reading the graph")
    try:
        if snapshot not in _models:
            _models[snapshot] = _read(snapshot)
    finally:
        lock.release()
    return _models[snapshot]


def read_model(snapshot: Snapshot) -> Model:
    """Raises FormatError, with the reason, where the document has no graph."""
    if model := find_model(snapshot):
        return model
    root = snapshot.root
    if not root.descriptor:
        raise FormatError("this is read with no schema, so it has no graph: give a model's type")
    if may_be_model(snapshot):
        raise FormatError(f"this {root.descriptor.full_name} holds no graph")
    what = root.descriptor.full_name if isinstance(root, MessageNode) else "a stream of records"
    raise FormatError(f"{what} is not a model with a graph")


def _read(snapshot: Snapshot) -> Model | None:
    from protoloupe.analysis.models.views import MessageView  # on first use, so that asking `may_be_model` is cheap

    root = snapshot.root
    if not isinstance(root, MessageNode) or not root.descriptor:
        return None
    if not (keys := catalogue.model_format(root.descriptor.full_name)) or not keys.model:
        return None
    view = MessageView(root.descriptor, root.regions, "", None)
    reader: ModelReader = importlib.import_module(f"{__package__}.adapters.{keys.model.adapter}").reader_for(
        view, keys.model
    )
    return reader.read(keys.title)
