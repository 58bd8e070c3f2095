"""The actions that choose how a document or a field is read."""

from typing import Final

from protoloupe.ui.core.action import Action, on_session, selection_is
from protoloupe.ui.features.reading import pickers

ACTIONS: Final = (
    Action("schema.type", "Schema", 0, "Choose &Type…", on_session(pickers.choose_type), ("Ctrl+T",)),
    Action("schema.container", "Schema", 0, "Choose La&yers…", on_session(pickers.choose_container), ("Ctrl+K",)),
    Action(
        "file.part",
        "File",
        10,
        "Open Mem&ber or Column…",
        on_session(pickers.choose_part),
        ("Ctrl+Shift+K",),
        lambda workspace: bool(workspace.session and workspace.session.snapshot.stack.part_name),
    ),
    Action(
        "schema.reading",
        "Schema",
        1,
        "Read Field &As…",
        on_session(pickers.choose_reading),
        ("Ctrl+Shift+T",),
        selection_is(pickers.takes_reading),
        in_context_menu=True,
    ),
    Action(
        "schema.name",
        "Schema",
        1,
        "&Name Field…",
        on_session(pickers.name_field),
        ("Ctrl+Shift+N",),
        selection_is(pickers.takes_name),
        in_context_menu=True,
    ),
)
FIELD_ACTIONS: Final = tuple(each for each in ACTIONS if each.in_context_menu)
