"""Writes schemas out: the loaded ones as .proto files or a descriptor set, and one inferred from a document."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from PySide6.QtCore import Qt

from protoloupe.analysis.drafts.naming import adopt_draft
from protoloupe.analysis.drafts.samples import sibling_samples
from protoloupe.analysis.schema_inference import identifier, infer_proto
from protoloupe.display import counted
from protoloupe.errors import FileError
from protoloupe.schema.emit.export import Export
from protoloupe.storage.saving import write_file
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.schemas.actions import exported_type
from protoloupe.ui.features.schemas.sources import load_sources


def export_files(workspace: Workspace) -> None:
    registry, type_name = workspace.registry, exported_type(workspace)
    if not (chosen := file_dialogs.choose_folder(workspace, f"Export {_subject(type_name)} to a folder")):
        return

    def write() -> str:
        folder = _empty_folder(chosen, _stem(type_name))
        return f"Wrote {counted(len(Export(registry, type_name).write_files(folder)), '.proto file')} to {folder}"

    workspace.jobs.start("Exporting the schema", write, lambda text: workspace.show_bar("export", printable(text)))


def export_descriptor_set(workspace: Workspace) -> None:
    registry, type_name = workspace.registry, exported_type(workspace)
    title, filters = f"Export {_subject(type_name)}", "Descriptor sets (*.desc *.protoset *.binpb);;All files (*)"
    if path := file_dialogs.choose_target(workspace, title, f"{_stem(type_name)}.desc", filters):
        workspace.jobs.start(
            "Exporting the schema",
            lambda: write_file(path, [Export(registry, type_name).descriptor_set(with_comments=True)]),
            lambda _: workspace.tell(f"Wrote {_subject(type_name)} to {printable(path.name)}"),
        )


def export_inferred(workspace: Workspace) -> None:
    """Write a draft schema for the front document and its siblings, and offer to read them by it."""
    session = workspace.session
    assert session
    snapshot, state = session.snapshot, session.state
    suggestion = f"{Path(state.name).stem.removesuffix('.proto')}_inferred.proto"
    path = file_dialogs.choose_target(workspace, "Export a draft schema", suggestion, "Schemas (*.proto)")
    if not path:
        return
    root = f"{identifier(path.stem).lower() or 'draft'}.Root"  # drafts that are loaded together must differ in name

    def write() -> int:
        has_siblings = state.file and state.file.identity and state.file.path.is_file()
        siblings = (
            list(sibling_samples(snapshot, state.file.path, state.options)) if state.file and has_siblings else []
        )
        write_file(path, [infer_proto([snapshot, *siblings], root).encode()])
        return len(siblings)

    def adopt() -> None:
        if workspace.registry.lookup(root):
            session.edit("Applying the schema", lambda document: adopt_draft(document, root))

    def load() -> None:
        workspace.registry_changed.connect(adopt, Qt.ConnectionType.SingleShotConnection)
        load_sources(workspace, [path])

    def offer(sibling_count: int) -> None:
        others = f" It also covers {counted(sibling_count, 'similar file')} in the folder." if sibling_count else ""
        text = f"Wrote {printable(path.name)}, with your names and readings, and guesses for the rest.{others}"
        workspace.show_bar(
            "export", f"{text} Load it to go on naming fields in it.", [("Load it", load)], session=session
        )

    session.jobs.start("Inferring a schema", write, offer)


def _subject(type_name: str | None) -> str:
    return f"the schema of {type_name}" if type_name else "the loaded schemas"


def _stem(type_name: str | None) -> str:
    return type_name.rpartition(".")[2] if type_name else "schemas"


def _empty_folder(chosen: Path, stem: str) -> Path:
    """The chosen folder may hold the user's own .proto files, which an export must never replace."""
    try:
        if not chosen.exists() or not any(chosen.iterdir()):
            return chosen
    except OSError as error:
        raise FileError(f"cannot write to {chosen}: {error.strerror}") from error
    names = (f"{stem}-proto" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(chosen / name for name in names if not (chosen / name).exists())
