"""What the UI thread may know of a document, besides its snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.detection.identify import Detection
    from protoloupe.document.document import Document, Options
    from protoloupe.document.saved_state import Baseline
    from protoloupe.editing.history import Change, Transaction
    from protoloupe.storage.files import OpenedFile


class DocumentState(NamedTuple):
    """A document's facts at one moment between two edits. A session publishes them together with the snapshot."""

    name: str
    file: OpenedFile | None
    options: Options
    detection: Detection
    message_type: Descriptor | None
    layers: tuple[str, ...]
    baseline: Baseline
    is_modified: bool
    changes: list[Change]  # those that are not saved
    last_done: Transaction | None  # what Undo would take back
    can_redo: bool

    @staticmethod
    def of(document: Document) -> DocumentState:
        history = document.history
        return DocumentState(
            document.name,
            document.file,
            document.options,
            document.detection,
            document.message_type,
            document.layers,
            document.baseline,
            document.is_modified,
            document.unsaved_changes(),
            history.done[-1] if history.done else None,
            bool(history.undone),
        )
