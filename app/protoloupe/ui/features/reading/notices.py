"""The notice bars about how a document was decoded: its type is unknown, or it is unrecognised or damaged."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from PySide6.QtCore import QObject

from protoloupe.containers import registry
from protoloupe.containers.traits import ContainerKind
from protoloupe.detection.verdict import Recognition
from protoloupe.display import counted
from protoloupe.document.signing import broken_signatures
from protoloupe.notation.notes import TextNote
from protoloupe.schema.fields import has_own_names
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.problems import ProblemsPane
from protoloupe.ui.features.reading.pickers import reread, use_type
from protoloupe.ui.widgets.controls import sentence
from protoloupe.ui.widgets.notice_bar import Buttons, NoticeBars

_MANY_PARTS: Final = 20


class Notices(QObject):
    """Shows and hides one document's notice bars.

    A bar that the user dismissed stays away for as long as its reason lasts.
    """

    def __init__(
        self, session: Session, bars: NoticeBars, problems: ProblemsPane, run_action: Callable[[str], object]
    ) -> None:
        super().__init__(bars)
        self._session, self._bars, self._problems, self._run = session, bars, problems, run_action
        self._raised: dict[str, object] = {}
        session.changed.connect(self._on_changed)
        problems.checked.connect(self._notify_damage)
        problems.checked.connect(self._notify_unread)
        self._notify_type()
        self._notify_members()

    def _on_changed(self) -> None:
        self._bars.remove("error")
        if self._session.state.options.layers is not None:
            self._bars.remove("members")
        self._notify_type()
        self._notify_signature()

    def _notify_signature(self) -> None:
        broken = broken_signatures(self._session.snapshot) if self._session.state.is_modified else ""
        self._show("signature", broken and f"Saving these edits breaks {broken}.", [], is_warning=True)

    def _notify_type(self) -> None:
        state = self._session.state
        notation, candidates = state.detection.unread_notation, state.detection.candidates[:2]
        verdict, text = self._session.snapshot.decoding.verdict, ""
        if notation:
            form = registry.traits_of(notation).title
            cause = printable(state.detection.why_unread)
            text = f"This is {form}, which names its fields, and {cause}. It needs a schema."
        elif not verdict.is_recognised:
            pass  # it has a bar of its own
        elif has_own_names(self._session.snapshot.decoding.message_type) and not state.options.raw:
            text = f"This text is read with no schema, since {printable(state.detection.why_unread)}."
        elif not state.message_type and not state.options.raw and self._session.snapshot.buffer.data.size:
            text = "No known type fits this data well, so its fields are shown by number."
        buttons: list[tuple[str, Callable[[], object]]] = [
            (
                f"{each.descriptor.name} ({each.matched} of {each.total})",
                partial(use_type, self._session, each.descriptor.full_name),
            )
            for each in candidates
            if 2 * each.matched >= each.total
        ]
        buttons += [
            ("Choose type…", partial(self._run, "schema.type")),
            ("Load schema…", partial(self._run, "schema.load")),
        ]
        self._show("type", "" if self._has_given_names else text, buttons, is_warning=False)
        self._notify_names()
        self._notify_unrecognised()
        self._notify_unread()
        doubt = self._session.snapshot.stack.doubt
        choose = ("Choose layers…", partial(self._run, "schema.container"))
        self._show("doubt", doubt and sentence(doubt), [choose], is_warning=False)

    @property
    def _has_given_names(self) -> bool:
        state = self._session.state
        return not state.message_type and any(each.name for each in state.options.overrides.values())

    def _notify_names(self) -> None:
        text = "Your names hold in the tree and the Table. For JSON, text and the commands, export them as a schema."
        export = ("Export .proto…", partial(self._run, "schema.export_inferred"))
        self._show("names", text if self._has_given_names else "", [export], is_warning=False)

    def _notify_unrecognised(self) -> None:
        verdict, text = self._session.snapshot.decoding.verdict, ""
        if not verdict.is_recognised and not self._session.state.detection.unread_notation:
            text = f"The data was not recognised: {printable(verdict.cause)}."
            text += "" if verdict.allows_edits else " It cannot be edited until you choose its layers."
        buttons = [("Choose layers…", partial(self._run, "schema.container"))]
        if verdict.recognition is Recognition.UNRECOGNISED:
            buttons.append(("Choose type…", partial(self._run, "schema.type")))
        self._show("unrecognised", text, buttons, is_warning=False)

    def _notify_members(self) -> None:
        """Say that the archive has other members, or the database other columns, once, on opening."""
        for layer in self._session.snapshot.stack.opened:
            if layer.choices and self._session.state.options.layers is None:
                whole, part = ("database", "column") if layer.framing else ("archive", "member")
                whole, part = ("text", "message") if layer.choice_notes else (whole, part)
                count = len(layer.choices)  # a large archive is only sampled
                others = counted(count, f"other {part}") if count < _MANY_PARTS else f"many other {part}s"
                buttons = [
                    (f"Choose {part}…", partial(self._run, "schema.container")),
                    ("Open another…", partial(self._run, "file.part")),
                ]
                text = f"Showing {printable(layer.note)}. The {whole} has {others} that may fit."
                self._bars.put("members", text, buttons)

    def _notify_damage(self) -> None:
        is_recognised = self._session.snapshot.decoding.verdict.is_recognised
        damage = [problem for problem in self._problems.problems if problem.is_damage and is_recognised]
        text = f"The data is damaged: {damage[0].message}." if damage else ""
        more = f" Problems lists {len(damage) - 1:,} more." if len(damage) > 1 else ""
        buttons: list[tuple[str, Callable[[], object]]] = [
            ("Show", partial(self._run, "go.problem")),
            ("Repair", partial(self._run, "tools.repair")),
        ]
        if damage and (layers := self._layers_without_tail()):
            buttons.insert(1, ("End the message there", partial(reread, self._session, layers=layers)))
        self._show("damage", sentence(text) + more, buttons, is_warning=True)

    def _notify_unread(self) -> None:
        """Say what of a text file its type cannot show, which would otherwise seem not to be there."""
        stack = self._session.snapshot.stack
        problems = stack.problems if stack.text is not None else self._problems.problems  # of each line in JSON Lines
        text = ""
        if note := next((each for each in problems if isinstance(each, TextNote)), None):
            what = f"{note.path}: {note.what}" if note.path else note.message
            lead = "Part of the text does not fit this type and is not shown" if note.kind.is_left_out else "Note"
            text = f"{lead}: {what}."
        buttons = [
            ("List all", partial(self._run, "view.problems")),
            ("Choose type…", partial(self._run, "schema.type")),
        ]
        self._show("unread", printable(text), buttons, is_warning=False)

    def _layers_without_tail(self) -> tuple[str, ...]:
        """Where a slice ends in damage, that is likely the file's own trailer, which Repair would drop."""
        from protoloupe.containers.headers.slice import slice_layer

        root, stack = self._session.snapshot.root, self._session.snapshot.stack
        data, headers = root.snapshot.buffer.data, stack.layers[len(stack.transforms) :]
        if len(headers) != 1 or registry.traits_of(headers[0]).kind is not ContainerKind.RANGE or not root.damage:
            return ()
        return (*stack.lasting_layers[:-1], slice_layer(stack.margins[0], root.damage[0].start, data.size))

    def _show(self, key: str, text: str, buttons: Buttons, is_warning: bool) -> None:
        content = text, [title for title, _ in buttons]
        if not text:
            self._raised.pop(key, None)
            self._bars.remove(key)
        elif key not in self._raised or (key in self._bars.shown and self._raised[key] != content):
            self._raised[key] = content
            self._bars.put(key, text, buttons, is_warning=is_warning, stays=True)
