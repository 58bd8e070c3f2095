"""The pickers for how bytes are decoded: a document's type and containers, and the type of a single field."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from protoloupe.analysis.drafts.location import draft_of
from protoloupe.containers import registry
from protoloupe.containers.stack import split_layers
from protoloupe.containers.traits import ContainerKind
from protoloupe.document.document import Document
from protoloupe.errors import EditError, FormatError
from protoloupe.schema.registry import Registry
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.overrides import MESSAGE, PACKED
from protoloupe.tree.scalar_text import format_value
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.widgets.quick_pick import Choice, Chooser
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS, ScalarType


def reread(session: Session, **changes: Any) -> None:
    """Decode the document again, with these fields of its options changed."""
    session.edit("Reading", lambda document: document.reread(replace(document.options, **changes)))
    session.hold_input()


def use_type(session: Session, name: str) -> None:
    reread(session, type_name=name, raw=False)


def type_choices(types: Registry, take: Callable[[str], object]) -> list[Choice]:
    """The user's types, then the bundled ones that whole files hold, then the rest."""
    homes = {each.full_name: schema.name for schema in reversed(types.schemas) for each in schema.messages()}
    ordered = (*types.user_types(), *(root.descriptor for root in types.roots()), *types.all_types())
    names = dict.fromkeys(each.full_name for each in ordered)
    return [Choice(name, homes.get(name, ""), partial(take, name)) for name in names]


def choose_any_type(
    workspace: Workspace, prompt: str, take: Callable[[str], object], *, first: Sequence[Choice] = ()
) -> None:
    work = partial(type_choices, workspace.registry, take)
    job = workspace.jobs.attempt(
        "Listing types", work, lambda found: Chooser(workspace.window, prompt, [*first, *found])
    )
    workspace.jobs.hold_input_for(job)


def choose_type(workspace: Workspace, session: Session) -> None:
    take = partial(use_type, session)

    def work(document: Document) -> list[Choice]:
        detected = replace(document.options, type_name=None, raw=False)
        is_detected = not document.options.type_name and not document.options.raw and not document.is_modified
        detection = document.detection if is_detected else document.detect(detected)
        ranked = [
            Choice(
                each.descriptor.full_name,
                ("likely: " if each.is_good_fit else "") + each.evidence,
                partial(take, each.descriptor.full_name),
            )
            for each in detection.candidates[:6]
        ]
        others = [
            Choice("No schema", "fields by number", partial(reread, session, type_name=None, raw=True), "raw none"),
            Choice("Detect", "from the bytes", partial(reread, session, type_name=None, raw=False), "automatic"),
        ]
        listed = {choice.title for choice in ranked}
        rest = [each for each in type_choices(document.options.registry, take) if each.title not in listed]
        return [*ranked, *others, *rest]

    session.edit("Ranking types", work, partial(Chooser, workspace.window, "Read the document as"))
    session.hold_input()


def typed_layers(query: str) -> tuple[str, ...]:
    """The layers in a text such as `base64, gzip`; none unless all are known."""
    try:
        layers = split_layers(query)
        for layer in layers:
            registry.traits_of(layer)
    except FormatError:
        return ()
    return layers


def choose_container(workspace: Workspace, session: Session) -> None:
    stack = session.snapshot.stack

    def choice(layers: Sequence[str], detail: str) -> Choice:
        return Choice(", ".join(layers) or "none", detail, partial(reread, session, layers=tuple(layers)))

    def with_member(outer: Sequence[str]) -> None:
        """What lies inside another member is detected afresh."""

        def work(document: Document) -> None:
            from protoloupe.document.parts import options_for_part

            document.reread(replace(document.options, layers=options_for_part(document, outer).layers))

        session.edit("Reading", work)
        session.hold_input()

    def typed(query: str) -> list[Choice]:
        layers = typed_layers(query)
        return [choice(layers, "outermost first")] if len(layers) > 1 or ":" in "".join(layers) else []

    members = [
        Choice(
            other,
            opened.choice_notes.get(other, "also in this file"),
            partial(with_member, (*stack.lasting_layers[:at], other)),
        )
        for at, opened in enumerate(stack.opened)
        for other in opened.choices
    ]
    detect = Choice("Detect", "from the bytes", partial(reread, session, layers=None), "automatic")
    kinds = {
        ContainerKind.FRAMING: "a stream of records",
        ContainerKind.SOURCE: "many records",
        ContainerKind.NOTATION: "text",
    }
    each_alone = [choice([each.name], kinds.get(each.kind, "")) for each in registry.CONTAINERS]
    prompt = "Choose a layer, or type several, as in: base64, gzip, slice:16"
    Chooser(workspace.window, prompt, [*members, detect, choice((), "one plain message"), *each_alone], typed)


def choose_part(workspace: Workspace, session: Session) -> None:
    from protoloupe.ui.features.reading import parts

    parts.choose_part(workspace, session)


def takes_reading(node: Node) -> bool:
    is_open_to_choice = (
        not node.field or node.field.scalar in (SCALARS["bytes"], SCALARS["string"]) or bool(draft_of(node))
    )
    is_element = bool(node.occurrence and node.occurrence.is_packed_element)
    return bool(node.containing_message and node.number and node.is_present) and is_open_to_choice and not is_element


def takes_name(node: Node) -> bool:
    """Whether the user may name a field: one that has no schema, or only a draft."""
    return takes_reading(node) and (not node.field or draft_of(node) is not None)


def change_reading(session: Session, node: Node, type_name: str, layers: tuple[str, ...] | None = None) -> None:
    from protoloupe.analysis.drafts.naming import read_field_as

    session.edit("Reading", lambda document: read_field_as(document, node, type_name, layers))
    session.hold_input()


def choose_reading(workspace: Workspace, session: Session) -> None:
    node = session.selection
    occurrences = getattr(node, "occurrences", None)
    wire_type = occurrences[0].wire_type if isinstance(occurrences, Sequence) else node.wire_type

    def choice(type_name: str, detail: str = "") -> Choice:
        return Choice(type_name, detail, partial(change_reading, session, node, type_name))

    def typed(query: str) -> list[Choice]:
        layers = typed_layers(query) if wire_type == codec.LENGTH_DELIMITED else ()
        take = partial(change_reading, session, node, "", layers)
        return [Choice(", ".join(layers), "unpack these layers", take)] if layers else []

    def value_as(scalar: ScalarType) -> str:
        is_one_number = scalar.is_packable and isinstance(node, ScalarNode)
        return format_value(scalar.decode(node.payload.read()), scalar) if is_one_number else ""

    choices = [choice(name, value_as(scalar)) for name, scalar in SCALARS.items() if scalar.wire_type == wire_type]
    choices.append(Choice("Guess", "forget my choice", partial(change_reading, session, node, "", ())))
    if wire_type == codec.LENGTH_DELIMITED:
        choices.insert(0, choice(MESSAGE, "fields by number"))
        choices += [choice(PACKED + name) for name, scalar in SCALARS.items() if scalar.is_packable]
        choices += type_choices(session.snapshot.decoding.registry, lambda name: change_reading(session, node, name))
    Chooser(workspace.window, f"Read field {node.label} as", choices, typed)


def name_field(workspace: Workspace, session: Session) -> None:
    node = session.selection
    assert node.containing_message
    readings = session.snapshot.decoding.overrides.items()
    taken = {each.name for shape, each in readings if shape[:-1] == node.number_path[:-1] and shape != node.number_path}
    layout = node.containing_message.layout
    taken |= {field.name for field in layout.declared if field.number != node.number} if layout else set()

    def take(name: str) -> None:
        from protoloupe.analysis.drafts import naming

        session.edit("Naming", lambda document: naming.name_field(document, node, name))
        session.hold_input()

    def typed(words: str) -> list[Choice]:
        name = "_".join(words.replace("-", " ").split())
        if name in taken - {""}:
            raise EditError(f"another field of this message is called {name}")
        if name and not (name.isascii() and name.isidentifier()):
            raise EditError("a name has only the letters A to Z, digits and _, and does not start with a digit")
        return [Choice(name or "No name", f"field {node.number}", partial(take, name))]

    query = Chooser(workspace.window, f"Name field {node.number}", (), typed).query
    query.setPlaceholderText("user_id")
    given = session.snapshot.decoding.overrides.get(node.number_path)
    query.setText(node.field.name if node.field else given.name if given else "")
    query.selectAll()
