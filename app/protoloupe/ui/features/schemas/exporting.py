"""Writes schemas out: the loaded ones as .proto files or a descriptor set, and one inferred from a document."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from protoloupe.analysis.schema_inference import infer_proto
from protoloupe.errors import FileError
from protoloupe.schema.emit.export import Export
from protoloupe.storage.saving import write_file
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.summary import counted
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
    session = workspace.session
    assert session
    suggestion = f"{Path(session.state.name).stem.removesuffix('.proto')}_inferred.proto"
    if not (
        path := file_dialogs.choose_target(workspace, "Export an inferred schema", suggestion, "Schemas (*.proto)")
    ):
        return

    def offer(_: object) -> None:
        text = f"Wrote {printable(path.name)}, with your names and readings, and guesses for the rest."
        workspace.show_bar("export", text, [("Load it", lambda: load_sources(workspace, [path]))], session=session)

    snapshot = session.snapshot
    session.jobs.start("Inferring a schema", lambda: write_file(path, [infer_proto([snapshot]).encode()]), offer)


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
