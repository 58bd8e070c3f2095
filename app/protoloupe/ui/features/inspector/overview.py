"""The overview of a document, which the field editor shows for the root.

To add a section, write a function that gives it and list it in `SECTION_SOURCES`. It runs on any thread.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Final, NamedTuple

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from protoloupe.analysis.models.loading import find_model
from protoloupe.display import counted, format_size
from protoloupe.document.stores import OpenedStore
from protoloupe.errors import LimitError, PathError
from protoloupe.schema import catalogue
from protoloupe.schema.fields import has_own_names
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import ListNode, StreamNode
from protoloupe.tree.meanings import likely_meaning
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.record_facts import facts_of
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.summaries.line import summary_line
from protoloupe.tree.summaries.parts import text_of
from protoloupe.ui.core.document_state import DocumentState
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.inspector.labels import ElidedLabel, LinkButton, WrappingLabel, heading

if TYPE_CHECKING:
    from protoloupe.analysis.models.network import GraphValue, Model

_VALUES_LISTED: Final = 6
_MAX_TEXT: Final = 200
_MAX_TITLE: Final = 18
_MAX_BESIDE_TITLE: Final = 30
_MAX_WRAPPED: Final = 1000
_MAX_LINES: Final = 12


class Fact(NamedTuple):
    """One line of the overview. With no text it is left out, and with a path it is a link to that node."""

    title: str
    text: str
    path: str | None = None
    is_wrapped: bool = False  # its text has lines of its own, below the title


class Section(NamedTuple):
    """Some facts under a heading."""

    title: str
    facts: Sequence[Fact]


def _file_section(root: Node, state: DocumentState) -> Section:
    snapshot, name = root.snapshot, root.descriptor.full_name if root.descriptor else ""
    name = "" if has_own_names(root.descriptor) else name
    homes = catalogue.formats_defining(name)  # several formats may share a package
    rooted = [each for each in homes if any(known.full_name == name for known in each.roots)]
    titles = (each.keys.title for each in rooted or homes)
    has_gaps = isinstance(root, StreamNode) and root.framing.separator_size  # which are no part of the file
    size, stack = format_size(root.size if has_gaps else snapshot.buffer.data.size), snapshot.stack
    if stack.transforms and not isinstance(state.file, OpenedStore):
        size += f" decoded{f', {format_size(state.file.data.size)} on disk' if state.file else ''}"
    facts = [
        Fact("Format", next(titles, "")),
        _type_fact(root, name),
        Fact("Layers", printable(", ".join(stack.layers))),
        _source_fact("Content", "; ".join(layer.note for layer in stack.opened if layer.note)),
        Fact("Size", size),
    ]
    if isinstance(root, StreamNode):
        facts.append(Fact("Records", f"{len(root.counted):,}"))
    elif isinstance(root, MessageNode):
        present = root.tags_by_number.keys()
        count = counted(len(present), "field")
        if root.layout and name:
            known = len(present & root.layout.by_number.keys())
            count = f"{known:,} of {counted(len(root.layout.declared), 'field')} set"
            count += f", and {len(present) - known:,} unknown" if known < len(present) else ""
        facts.append(Fact("Top level", count))
    return Section("", facts)


def _type_fact(root: Node, name: str) -> Fact:
    """The records of a capture have the types of their methods."""
    others = root.framing.other_types() if isinstance(root, StreamNode) else ()
    names = sorted(filter(None, {name, *(each.full_name for each in others if each)}))
    return _source_fact("Types", "\n".join(names)) if len(names) > 1 else Fact("Type", name or "No schema")


def _catalogue_section(root: Node, state: DocumentState) -> Section | None:
    stated = catalogue.overview_paths(root.descriptor.full_name) if root.descriptor else {}
    if not stated or _model_of(root) or (isinstance(root, StreamNode) and not root.counted):
        return None
    message, title = (root.elements[0], "First record") if isinstance(root, StreamNode) else (root, "Contents")
    return Section(title, [_fact(title, message, path) for title, path in stated.items()])


def _fact(title: str, message: Node, path: str) -> Fact:
    try:
        found = [node for node in islice(paths.expand(message, path), _VALUES_LISTED + 1) if node.is_present]
    except PathError:  # the user's own version of the schema may lack the field
        found = []
    text = ", ".join(filter(None, map(_value_text, found[:_VALUES_LISTED])))
    return Fact(title, text + (", …" if len(found) > _VALUES_LISTED else ""), found[0].path if found else None)


def _value_text(node: Node) -> str:
    if isinstance(node, ListNode):
        return f"{len(node.counted):,}"
    if (meaning := likely_meaning(node)) and meaning.is_stated:
        return meaning.hint
    if isinstance(node, ScalarNode) and node.scalar.name == "string":
        return printable(node.payload.read(0, _MAX_TEXT).decode(errors="ignore"))
    return text_of(summary_line(node))


def _model_of(root: Node) -> Model | None:
    try:
        return find_model(root.snapshot)
    except LimitError:  # the Graph view says so, and the form must still show
        return None


def _model_sections(model: Model) -> list[Section]:
    """They take the place of the catalogue's section."""
    main, weights = model.main, sum(len(graph.weights) for graph in model.graphs)
    operators = Counter(node.op for node in main.nodes)
    first = {node.op: node.path for node in reversed(main.nodes)}
    about = [Fact(title, printable(text[:_MAX_TEXT])) for title, text in model.facts.items()]
    about.append(Fact("Nodes", f"{len(main.nodes):,}"))
    about.append(Fact("Parameters", f"{model.parameter_count:,} in {counted(weights, 'weight')}" if weights else ""))
    about.append(Fact("In constants", f"{model.constant_count:,} more" if model.constant_count else ""))
    about.append(Fact("Functions", f"{len(model.functions):,}" if model.functions else ""))
    return [
        Section("Model", about),
        _listed("Inputs", [_value_fact(value, value.path) for value in main.inputs]),
        _listed("Outputs", [_value_fact(each.value, each.declaration or each.value.path) for each in main.outputs]),
        _listed("Operators", [Fact(_short(op), f"{count:,}", first[op]) for op, count in operators.most_common()]),
    ]


def _value_fact(value: GraphValue, path: str) -> Fact:
    from protoloupe.analysis.models.network import describe_type  # only a model needs this module

    return Fact(_short(value.title or value.name), printable(describe_type(value.type, value.shape)) or "no type", path)


def _short(name: str) -> str:
    return printable(name if len(name) <= _MAX_TITLE else f"…{name[1 - _MAX_TITLE :]}")


def _listed(title: str, facts: list[Fact]) -> Section:
    rest = len(facts) - _VALUES_LISTED
    return Section(title, facts if rest <= 1 else [*facts[:_VALUES_LISTED], Fact("", f"and {rest:,} more")])


SECTION_SOURCES: Final[list[Callable[[Node, DocumentState], Section | None]]] = [_file_section, _catalogue_section]


def _source_fact(name: str, text: str) -> Fact:
    """A long one, such as the details of a call's status, is there to be read whole."""
    lines = "\n".join(map(printable, text[:_MAX_WRAPPED].split("\n")[:_MAX_LINES]))
    return Fact(_short(name), lines, is_wrapped=len(text) > _MAX_BESIDE_TITLE or "\n" in text)


def overview_of(root: Node, state: DocumentState) -> list[Section]:
    """For a node below the root, only what a source knows of it."""
    if root.parent:
        facts = [_source_fact(name, text) for name, text in facts_of(root).items()]
        return [Section("", facts)] if facts else []
    sections = [section for source in SECTION_SOURCES if (section := source(root, state))]
    return sections + (_model_sections(model) if (model := _model_of(root)) else [])


class _Line(NamedTuple):
    heading: ElidedLabel
    title: ElidedLabel
    text: ElidedLabel
    link: LinkButton
    below: WrappingLabel


class Overview(QWidget):
    """The sections of the overview, as two columns."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.facts: list[Fact] = []  # those that show
        self._session = session
        self._lines: list[_Line] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(12)
        self._grid.setVerticalSpacing(0)
        self._grid.setColumnStretch(1, 1)
        self.setAccessibleName("Overview")

    def present(self, sections: Sequence[Section], keeps_lines: bool) -> None:
        """While the form below is being filled in, it `keeps_lines` so that the form does not move."""
        shown, headings, self.facts = {fact.title for fact in self.facts}, {}, []
        for section in sections:
            facts = [fact for fact in section.facts if (fact.title in shown if keeps_lines else fact.text)]
            headings[len(self.facts)] = section.title
            self.facts += facts
        self.setVisible(bool(self.facts))
        while len(self._lines) < len(self.facts):
            self._add_line()
        for at, (line, fact) in enumerate(zip(self._lines, self.facts, strict=False)):
            is_link = fact.path is not None and bool(fact.text)
            line.heading.setText(headings.get(at, ""))
            line.title.set_text(fact.title)
            line.text.set_text(fact.text)
            line.link.set_text(fact.text if is_link else "", f"{fact.title}: {fact.text}")
            line.heading.setVisible(bool(headings.get(at)))
            line.title.show()
            line.text.setVisible(not is_link and not fact.is_wrapped)
            line.below.set_text(fact.text if fact.is_wrapped else "")
        for line in self._lines[len(self.facts) :]:
            for part in line:
                part.hide()

    def _add_line(self) -> None:
        at = len(self._lines)
        line = _Line(heading(""), ElidedLabel("dim"), ElidedLabel(), LinkButton(), WrappingLabel())
        line.heading.setContentsMargins(0, 12, 0, 4)
        line.title.setFixedHeight(line.link.sizeHint().height())
        line.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        line.link.clicked.connect(lambda: self._session.select(self.facts[at].path or ""))
        self._grid.addWidget(line.heading, 3 * at, 0, 1, 2)
        line.below.setContentsMargins(12, 0, 0, 4)
        self._grid.addWidget(line.below, 3 * at + 2, 0, 1, 2)
        for column, part in ((0, line.title), (1, line.text), (1, line.link)):
            self._grid.addWidget(part, 3 * at + 1, column)
        self._lines.append(line)
