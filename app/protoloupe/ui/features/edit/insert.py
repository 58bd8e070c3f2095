"""Insert: what can be added at the selection, and adding it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Final

from protoloupe.document.document import Document
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import EMPTY
from protoloupe.tree.field_path import Key, Name
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.overrides import MESSAGE, FieldOverride
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.reading import choose_any_type
from protoloupe.ui.features.tree import row_text
from protoloupe.ui.widgets.quick_pick import Choice, Chooser
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS

_TYPE_URL_PREFIX: Final = "type.googleapis.com/"
_NUMBER_AND_TYPE: Final = re.compile(r"([0-9]{1,9})[\s:]*(\w*)")
_COMMON_TYPES: Final = ("string", "int64", MESSAGE, "bytes", "bool", "double", "float")


def choose_addition(workspace: Workspace, session: Session) -> None:
    adder = _Adder(workspace, session)
    nearest = nearest_message(session.selection)
    prompt = "Add a field or an element"
    if nearest and not nearest.layout:
        prompt = "Add a field: type its number and a type, as in 3 string"
    typed = partial(adder.by_number, nearest) if nearest else None
    if nearest and has_own_names(nearest.descriptor):
        prompt, typed = "Add a field: choose one, or type a new one, as in retries: 3", partial(adder.by_name, nearest)
    job = session.jobs.attempt(
        "Listing fields", adder.choices, lambda found: Chooser(workspace.window, prompt, found, typed)
    )
    session.jobs.hold_input_for(job)


def add_selection(workspace: Workspace, session: Session) -> None:
    _Adder(workspace, session).add(session.selection)


def nearest_message(selection: Node) -> MessageNode | None:
    return next((node for node in _outwards(selection) if isinstance(node, MessageNode)), None)


def _outwards(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


class _Adder:
    """The steps of Insert: it lists what can be added, adds the chosen field, and starts editing it."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace, self._session = workspace, session
        self._selection = session.selection

    def choices(self) -> list[Choice]:
        """What can be added to the selection, and then to each of its ancestors."""
        found: dict[str, Choice] = {}
        for node in _outwards(self._selection):
            where = f"in {node.label if node.label[:1] != '[' else node.path}" if node.parent else "at the top level"
            if isinstance(node, ListNode):
                title = f"{node.label}[+]" if node.parent else "New record"
                found.setdefault(node.path, Choice(title, f"another {node.element_type_name}", partial(self.add, node)))
            elif isinstance(node, MessageNode) and node.is_any and not node.payload.size:
                found[node.path] = Choice("Choose its type…", where, partial(self._fill_any, node.path))
            elif isinstance(node, MessageNode) and node.layout:
                for field in node.layout.declared:
                    child = node.child(field)
                    if field.is_repeated or not child.is_present:
                        sibling = next((n for n in field.oneof_siblings if n in node.tags_by_number), None)
                        replaced = node.declared(sibling) if sibling else None
                        detail = f"{child.type_name}   {where}" + (f", replaces {replaced.name}" if replaced else "")
                        title = f"{field.name}[+]" if field.is_repeated and child.is_present else field.name
                        found.setdefault(child.path, Choice(title, detail, partial(self.add, child), field.name))
        return list(found.values())

    def by_number(self, message: MessageNode, query: str) -> list[Choice]:
        if not query and not message.layout:
            query = str(max(message.tags_by_number, default=0) + 1)
        match = _NUMBER_AND_TYPE.fullmatch(query.lower())
        if not match or not 0 < (number := int(match[1])) <= codec.MAX_FIELD_NUMBER:
            return []
        if field := message.declared(number):
            return [Choice(field.name, f"field {number}", partial(self.add, message.child(field)))]
        names = [name for name in dict.fromkeys((*_COMMON_TYPES, *SCALARS)) if name.startswith(match[2])]
        return [Choice(f"{number} {name}", "", partial(self._add_numbered, message, number, name)) for name in names]

    def by_name(self, message: MessageNode, query: str) -> list[Choice]:
        """In a text with no schema, a new name comes with its value, which gives it a type."""
        name, colon, value = map(str.strip, query.partition(":"))
        if not (name and colon and value):
            return []
        name, value = name.strip('"'), value.strip('"')
        path = str(message.field_path / (Name(name) if name.isidentifier() else Key.of(name)))

        def set_value() -> None:
            self._session.edit("Adding", lambda document: document.set(path, value), self._session.select)

        return [Choice(query, "a new field", set_value)]

    def add(self, node: Node) -> None:
        if isinstance(node, ScalarNode):  # it may not be stored while it has its default, so typing adds it
            self._edit(node)
        else:
            self._change(lambda document: document.add(node))

    def _add_numbered(self, message: MessageNode, number: int, type_name: str) -> None:
        shape, path = (*message.own_number_path, number), f"{message.path}.{number}".removeprefix(".")
        is_first = number not in message.tags_by_number

        def work(document: Document) -> str:
            payload = document.node(f"{path}[+]:{type_name}", creating=True).payload if type_name in SCALARS else EMPTY
            reading = document.options.overrides.get(shape, FieldOverride())
            if is_first and reading.type != type_name:
                document.set_override(shape, replace(reading, type=type_name))
            document.set_payload(f"{path}[+]:{type_name}", payload)
            return path if is_first else f"{path}[-1]:{type_name}"

        self._change(work)

    def _fill_any(self, path: str) -> None:
        def work(type_name: str, document: Document) -> str:
            document.set(f"{path}.1".removeprefix("."), _TYPE_URL_PREFIX + type_name)
            return f"{path}.2".removeprefix(".")  # by number, since the packed type may have a `value` too

        choose_any_type(self._workspace, "The type that this Any holds", lambda name: self._change(partial(work, name)))

    def _change(self, work: Callable[[Document], str]) -> None:
        self._session.edit("Adding", work, self._edit)
        self._session.hold_input()

    def _edit(self, target: Node | str) -> None:
        """Select what was added, and go on to the next thing that it needs."""
        tab = self._workspace.tab_of(self._session)
        self._session.select(target)
        tab.setFocus()
        tab.tree.when_settled(self._start_typing)

    def _start_typing(self) -> None:
        tab = self._workspace.tab_of(self._session)
        node = self._session.selection
        if isinstance(node, MessageNode) and node.is_any and not node.payload.size:
            self._fill_any(node.path)
        elif node.entry:
            tab.tree.edit_key(then_value=row_text(node) is not None)
        elif row_text(node) is not None:
            tab.tree.edit_value()
