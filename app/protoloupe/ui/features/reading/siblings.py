"""Keeps a document with no type in step with the names that the user gives in its siblings."""

from __future__ import annotations

from protoloupe.document.document import Document
from protoloupe.document.file_preferences import siblings_with_choices
from protoloupe.ui.core.session import Session


def catch_up_with_siblings(session: Session | None) -> None:
    """For the document that has come to the front."""
    file = session.state.file if session and not session.state.message_type else None
    if (
        not session
        or not file
        or not file.identity
        or not (session.state.options.overrides or siblings_with_choices(file.path))
    ):
        return

    def work(document: Document) -> None:
        from protoloupe.analysis.drafts.samples import take_siblings_choices

        take_siblings_choices(document)

    session.edit("Reading", work)
    session.hold_input()
