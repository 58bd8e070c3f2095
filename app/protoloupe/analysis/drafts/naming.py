"""The user's name or type for a field: written into its draft schema if it has one, and else kept as an override."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from protoloupe.analysis.drafts.draft_text import DraftText
from protoloupe.analysis.drafts.location import draft_of
from protoloupe.analysis.schema_inference import infer_field
from protoloupe.document.document import Document
from protoloupe.errors import EditError, FileError
from protoloupe.schema.draft import read_draft
from protoloupe.schema.fields import folded_name
from protoloupe.storage.saving import write_file
from protoloupe.tree.nodes import Node
from protoloupe.tree.overrides import MESSAGE, FieldOverride


def name_field(document: Document, node: Node, name: str) -> None:
    """An empty name goes back to the number."""
    if path := draft_of(node):
        _change_draft(path, node, name=name or f"field_{node.number}")
    else:
        document.set_override(node.number_path, replace(_override(document, node), name=name))


def read_field_as(document: Document, node: Node, type_name: str, layers: tuple[str, ...] | None = None) -> None:
    """An empty type goes back to the guess. A .proto file cannot state layers, so those stay an override."""
    given = _override(document, node)
    wanted = replace(given, type=type_name, layers=given.layers if layers is None else layers)
    if (path := draft_of(node)) and not wanted.layers and not given.layers:
        _change_draft(path, node, type_name=type_name)
        wanted = FieldOverride()
    if wanted != given:
        document.set_override(node.number_path, wanted)


def adopt_draft(document: Document, root: str) -> None:
    """Read a document by the draft that was inferred from it, and drop the overrides that the draft now states."""
    overrides = document.options.overrides
    unstated = [path for path, each in overrides.items() if each.layers or not _is_plain(each)]
    kept = {path: each for path, each in overrides.items() if any(path[: len(top)] == top for top in unstated)}
    document.reread(replace(document.options, type_name=root, raw=False, overrides=kept))


def _is_plain(override: FieldOverride) -> bool:
    return override.type in ("", MESSAGE) or override.scalar is not None


def _override(document: Document, node: Node) -> FieldOverride:
    return document.options.overrides.get(node.number_path, FieldOverride())


def _change_draft(path: Path, node: Node, name: str = "", type_name: str | None = None) -> None:
    """The window watches its schemas, so the change comes back as any other to that file does."""
    message = node.containing_message and node.containing_message.descriptor
    assert message
    try:
        text, encoding = read_draft(path)
    except (OSError, UnicodeError) as error:
        raise FileError(f"cannot read the draft {path}: {error}") from error
    draft = DraftText(text, message.full_name.removeprefix(f"{message.file.package}."))
    declared = draft.fields.get(node.number)
    name = name or (declared.name.text if declared else f"field_{node.number}")
    for number, other in draft.fields.items():
        if number != node.number and folded_name(other.name.text) == folded_name(name):
            raise EditError(f"the name {other.name.text} is taken by field {number}")
    if declared and type_name is None:
        text = draft.renamed(node.number, name)
    elif field := infer_field(
        node.snapshot, node.number_path, FieldOverride(type_name or "", (), name), draft.type_names
    ):
        text = draft.declaring(node.number, field)
    else:
        raise EditError(f"field {node.number} cannot be declared from here: change it in {path.name}")
    write_file(path, [text.encode(encoding, "surrogateescape")])
