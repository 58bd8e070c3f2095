"""Going along the links of the selection, in whichever view it was made."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final

from protoloupe.schema import catalogue
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.action import Action, on_session, selection_is
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets.quick_pick import Choice, Chooser

if TYPE_CHECKING:
    from protoloupe.analysis.links import Link

FOLLOW_LINK: Final = "go.link"


def _go(workspace: Workspace, session: Session, to_uses: bool) -> None:
    """Straight there if there is one link, or else by a chooser."""
    from protoloupe.analysis import links

    node = session.selection

    def find() -> list[Link]:
        return links.uses_of(node) if to_uses else links.links_within(node)

    def offer(found: list[Link]) -> None:
        choices = [
            Choice(link.text, link.target.path, partial(session.jump_to, link.target), link.target.path)
            for link in found
            if link.target
        ]
        if len(choices) == 1:
            choices[0].take()
        elif choices:
            count = f"The first {len(choices):,}" if len(choices) >= links.MAX_LINKS else f"{len(choices):,}"
            Chooser(workspace.window, f"{count} {'uses' if to_uses else 'links'} of {node.path}", choices)
        else:
            nothing = "Nothing is known to refer to this" if to_uses else "This is not known to refer to anything"
            session.status_message.emit(found[0].text if found else nothing)

    session.jobs.hold_input_for(session.read("links", "Looking up", find, offer))


def _is_in_linked_format(node: Node) -> bool:
    formats = (
        catalogue.formats_defining(node.field.descriptor.full_name) if node.field and node.field.descriptor else ()
    )
    return any(each.keys.reference or each.keys.model for each in formats)


def _action(id: str, title: str, key: str, to_uses: bool) -> Action:
    run = on_session(partial(_go, to_uses=to_uses))
    return Action(id, "Go", 5, title, run, (key,), selection_is(_is_in_linked_format), in_context_menu=True)


ACTIONS: Final = (
    _action(FOLLOW_LINK, "Follo&w Link", "F4", to_uses=False),
    _action("go.uses", "Find &Uses", "Shift+F4", to_uses=True),
)
