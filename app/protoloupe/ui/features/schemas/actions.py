"""The Schema menu."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, NamedTuple

from protoloupe.schema.fields import has_own_names
from protoloupe.tree.nodes import Node
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.core.action import Action, always
from protoloupe.ui.features.schemas.sources import MANAGE_SOURCES, load_sources

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor, FieldDescriptor

    from protoloupe.ui.core.workspace import Workspace

SHOW_DEFINITION: Final = "schema.definition"
_FILTERS: Final = "All files (*);;Schemas (*.proto *.desc *.protoset *.binpb *.dsc *.fds)"


class Declaration(NamedTuple):
    """Where a node is declared: a message type, and perhaps one of its fields."""

    type: Descriptor
    field: FieldDescriptor | None = None


def definition_of(node: Node) -> Declaration | None:
    """The message that declares a field; for the root, a record or a field read by choice, its own type."""
    if has_own_names(node.snapshot.decoding.message_type):
        return None
    if node.field:
        field = node.field.descriptor
        message = field.containing_type
        assert message
        if message.GetOptions().map_entry and (outer := message.containing_type):
            return Declaration(outer, next(each for each in outer.fields if each.message_type is message))
        return Declaration(message, field)
    return Declaration(node.descriptor) if node.descriptor else None


def exported_type(workspace: Workspace) -> str | None:
    """The type to export: the front document's, or the browser's. With None, every source is exported."""
    if session := workspace.session:
        return session.state.message_type.full_name if session.state.message_type else None
    return getattr(workspace.tabs.currentWidget(), "message_name", None)


def load_files(workspace: Workspace) -> None:
    if paths := file_dialogs.choose_files(
        workspace, "Load .proto files, descriptor sets, generated code or a program", _FILTERS
    ):
        load_sources(workspace, paths)


def load_folder(workspace: Workspace) -> None:
    if folder := file_dialogs.choose_folder(workspace, "Load a folder of .proto files"):
        load_sources(workspace, [folder])


def _manage(workspace: Workspace) -> None:
    from protoloupe.ui.features.schemas.sources_dialog import SourcesDialog

    SourcesDialog(workspace).open()


def _browse(workspace: Workspace) -> None:
    from protoloupe.ui.features.schemas.browser import show_browser

    show_browser(workspace)


def _show_definition(workspace: Workspace) -> None:
    from protoloupe.ui.features.schemas.browser import show_browser
    from protoloupe.ui.features.schemas.definition_pages import Address

    node = workspace.session.selection if workspace.session else None
    if node and (found := definition_of(node)):
        field = found.field
        owner: Any = field or found.type  # the stubs do not give a field its file
        if schema := node.snapshot.decoding.registry.schema_of(owner):
            address = Address(schema, "definition", found.type.full_name, field.full_name if field else "")
            if field and field.is_extension:  # it stands outside the message that it extends
                address = address._replace(kind="file", name=owner.file.name)
            show_browser(workspace, address)


def _export_files(workspace: Workspace) -> None:
    from protoloupe.ui.features.schemas.exporting import export_files

    export_files(workspace)


def _export_set(workspace: Workspace) -> None:
    from protoloupe.ui.features.schemas.exporting import export_descriptor_set

    export_descriptor_set(workspace)


def _export_inferred(workspace: Workspace) -> None:
    from protoloupe.ui.features.schemas.exporting import export_inferred

    export_inferred(workspace)


def _has_definition(workspace: Workspace) -> bool:
    return bool(workspace.session and definition_of(workspace.session.selection))


def _can_export(workspace: Workspace) -> bool:
    return bool(workspace.registry.user_schemas or exported_type(workspace))


def _has_no_type(workspace: Workspace) -> bool:
    return bool(workspace.session and not workspace.session.state.message_type)


ACTIONS: Final = (
    Action("schema.load", "Schema", 20, "&Load Schema…", load_files, ("Ctrl+L",), always),
    Action("schema.load_folder", "Schema", 20, "Load Schema &Folder…", load_folder, (), always),
    Action(MANAGE_SOURCES, "Schema", 20, "Schema &Sources…", _manage, (), always),
    Action("schema.browse", "Schema", 30, "&Browse Schemas", _browse, ("Ctrl+B",), always),
    Action(
        SHOW_DEFINITION,
        "Schema",
        30,
        "Show &Definition",
        _show_definition,
        ("F12",),
        _has_definition,
        in_context_menu=True,
    ),
    Action("schema.export_files", "Schema", 40, "Export Schema as .&proto Files…", _export_files, (), _can_export),
    Action("schema.export_set", "Schema", 40, "&Export Schema as Descriptor Set…", _export_set, (), _can_export),
    Action("schema.export_inferred", "Schema", 40, "Export &Inferred .proto…", _export_inferred, (), _has_no_type),
)
