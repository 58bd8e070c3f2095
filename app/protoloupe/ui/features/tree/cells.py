"""The texts and styles of the tree's rows."""

from __future__ import annotations

from typing import Final, NamedTuple

from protoloupe.display import format_size
from protoloupe.document.saved_state import Baseline
from protoloupe.errors import ProtoloupeError
from protoloupe.schema.fields import has_own_names
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.scalar_text import printable
from protoloupe.tree.summaries.parts import Line, text_of
from protoloupe.ui.features.tree.branches import Branch

COLUMNS: Final = ("Field", "Value", "Type", "#", "Size")
FIELD, VALUE, TYPE, NUMBER, SIZE = range(len(COLUMNS))


class Cells(NamedTuple):
    """The display data of one row: a text for each column, colours and state."""

    texts: tuple[str, str, str, str, str]
    label_colour: str = "dim"  # the inks name colours of the theme
    value_colour: str = "dim"
    summary: Line = ()  # the value's text in parts, where they have colours of their own
    mark: str = ""  # a word after the label
    share: float = 0.0  # of its parent's size
    has_rows: bool = False
    is_edited: bool = False
    is_overridden: bool = False
    is_absent: bool = False
    linking: Node | None = None  # the value, if it may lead somewhere
    remarks: str = ""  # in words, what the colours and the type face say


UNREAD: Final = Cells(("…", "", "", "", ""))


def describe(branch: Branch, row: int, baseline: Baseline) -> Cells:
    """A row's cells with its value. This may index the node, to summarise it."""
    from protoloupe.tree.references import may_link  # on first use: an empty window has no rows
    from protoloupe.tree.summaries.line import summary_line

    try:
        cells = outline(branch, row)
        if branch.placeholder:
            return cells
        is_range = branch.step > 1
        node = branch.nodes[branch.span_at(row).start] if is_range else branch.node_at(row)
        summary = summary_line(node)
        value = "not set" if cells.is_absent and not isinstance(node, ScalarNode) else text_of(summary)
        is_edited = not is_range and baseline.is_edited(node)
    except ProtoloupeError as error:
        return Cells(("?", printable(str(error)), "", "", ""), "damage", "damage")
    return cells._replace(
        texts=(cells.texts[FIELD], value, *cells.texts[TYPE:]),  # type: ignore[arg-type]
        summary=summary if is_range or cells.label_colour == "text" else (),
        is_edited=is_edited,
        linking=node if not is_range and isinstance(node, ScalarNode) and may_link(node) else None,
        remarks=f"{cells.remarks}\nEdited".strip() if is_edited else cells.remarks,
    )


def outline(branch: Branch, row: int) -> Cells:
    """A row's cells without its value, which takes no indexing."""
    if branch.placeholder:
        return Cells(("…", branch.placeholder, "", "", ""))
    if branch.step > 1:
        span = branch.span_at(row)
        remarks = f"The first of {len(span):,} rows"
        return Cells((f"[{span[0]}..{span[-1]}]", "…", "", "", ""), has_rows=True, remarks=remarks)
    node = branch.node_at(row)
    is_absent, size = node.span is None, node.size
    is_element = isinstance(branch.node, ListNode)
    label = node.label
    if not is_element and isinstance(node.parent, ListNode) and label.startswith("["):
        label = node.parent.label + label
    type_name = " › ".join((*node.layers, node.type_name)) + ("?" if node.is_guess else "")
    has_number = node.number and not is_element and not has_own_names(node.snapshot.decoding.message_type)
    number = "" if not has_number else str(node.parent.number if node.entry and node.parent else node.number)
    is_faint = is_absent or node.status is FieldStatus.OVERRIDDEN
    is_damage = isinstance(node, DamageNode)
    return Cells(
        (printable(label), "…", printable(type_name), number, "" if is_absent else format_size(size)),
        "damage" if is_damage else "dim" if is_faint else "text",
        "damage" if is_damage else "dim",
        mark="deprecated" if _is_deprecated(node) else "oneof" if _oneof_name(node) else "",
        share=size / max(branch.node.size, 1),
        has_rows=branch.row_options.has_rows(node),
        is_overridden=node.status is FieldStatus.OVERRIDDEN,
        is_absent=is_absent,
        remarks="\n".join(_remarks(node, is_absent)),
    )


def _oneof_name(node: Node) -> str | None:
    """A proto3 optional field is alone in a oneof that its schema never wrote."""
    return node.field.oneof if node.field and node.field.oneof_siblings else None


def _is_deprecated(node: Node) -> bool:
    declared = node.field.descriptor if node.field and not isinstance(node.parent, ListNode) else None
    return bool(declared and declared.has_options and declared.GetOptions().deprecated)


def _remarks(node: Node, is_absent: bool) -> list[str]:
    remarks = {
        "Not set; typing a value adds it": is_absent,
        "Overridden by a later occurrence": node.status is FieldStatus.OVERRIDDEN,
        "Unknown to the schema": node.status is FieldStatus.UNKNOWN,
        f"A member of the oneof {_oneof_name(node)}": bool(_oneof_name(node)),
        "Deprecated in the schema": _is_deprecated(node),
        "The type is a guess": node.is_guess,
        printable(node.note.text) if node.note else "": bool(node.note),
    }
    return [remark for remark, applies in remarks.items() if applies]
