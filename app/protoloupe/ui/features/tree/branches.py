"""The tree's rows for one snapshot, as plain objects without Qt, so that a job may build them.

Long lists nest in ranges, so that a branch has few rows whatever the size of the file. After an edit the branches
are built anew, and `carry_over` opens those that were open.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe import progress
from protoloupe.index.occurrence_table import is_untouched
from protoloupe.lazy import joined
from protoloupe.tree.list_nodes import ListNode, MapNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.navigation import trail
from protoloupe.tree.nodes import Node, ScalarNode

if TYPE_CHECKING:
    from protoloupe.ui.features.tree.cells import Cells

MAX_ROWS: Final = 200
_RANGE: Final = 100
_MAX_WRAPPER_ROWS: Final = 3
_MAX_SUMMARISED_SIZE: Final = 200  # in bytes: one row can say about this much
_MAX_KEPT_SIZE: Final = 1 << 16
_MAX_KEPT_DEPTH: Final = 20
_NEAR: Final = 64  # how far from its old position a field is looked for


class RowOptions(NamedTuple):
    """The view options that decide which rows a node has: wire order, and absent fields."""

    wire_order: bool = False
    shows_absent: bool = False
    pinned: tuple[Node, ...] = ()  # an absent field that is selected, after its absent parents: they always have rows

    def rows_of(self, node: Node) -> Sequence[Node]:
        rows = node.rows(self.wire_order)
        absent = node.absent_fields() if self.shows_absent and isinstance(node, MessageNode) else []
        absent += [pin for pin in self._pinned_in(node) if all(pin.path != each.path for each in absent)]
        return joined([rows, absent]) if absent else rows

    def has_rows(self, node: Node) -> bool:
        declares = self.shows_absent and isinstance(node, MessageNode) and node.layout and node.layout.declared
        return bool(node.may_have_children or declares or self._pinned_in(node))

    def _pinned_in(self, node: Node) -> list[Node]:
        return [pin for pin in self.pinned if pin.parent and pin.parent.path == node.path]


def absent_chain(node: Node) -> tuple[Node, ...]:
    """The node and its parents as far as they have no bytes, outermost first."""
    chain = []
    while node.parent and node.span is None:
        chain.append(node)
        node = node.parent
    return tuple(reversed(chain))


class Branch:
    """The child rows of one expanded row: a node's children, or ranges of a long list."""

    def __init__(
        self, node: Node, row_options: RowOptions, parent: Branch | None, row: int, nodes: Sequence[Node]
    ) -> None:
        self._find: Callable[[], tuple[Node, Sequence[Node]]] = lambda: (node, nodes)
        self.row_options = row_options
        self.parent = parent
        self.row = row
        self.span = parent.span_at(row) if parent and parent.step > 1 else range(len(nodes))
        self.step: int = 1  # how many of them one row stands for
        while len(self.span) > self.step * MAX_ROWS:
            self.step *= _RANGE
        self.count = -(-len(self.span) // self.step)
        self.depth: int = parent.depth + 1 if parent else 0
        self.is_small = node.size <= _MAX_KEPT_SIZE  # so that reading it again never makes the window wait
        self.is_open = False
        self.placeholder = ""  # the text of its only row, while the real ones are not known
        self.children: dict[int, Branch] = {}
        self.cells: dict[int, Cells] = {}
        self.earlier_cells: dict[int, Cells] = {}  # from before an edit: a late row shows these and does not blink
        self._made: dict[int, Node] = {}

    @property
    def node(self) -> Node:
        return self._find()[0]

    @property
    def nodes(self) -> Sequence[Node]:
        """All the children of `node`."""
        return self._find()[1]

    @staticmethod
    def of(node: Node, row_options: RowOptions, parent: Branch | None = None, row: int = 0) -> Branch:
        """The branch of a node's children. This indexes the node."""
        branch = Branch(node, row_options, parent, row, row_options.rows_of(node))
        if branch.count and isinstance(node, ListNode):
            branch.nodes[0]  # the first element of a map reads all its keys
        return branch

    @staticmethod
    def waiting(node: Node, row_options: RowOptions, parent: Branch | None, row: int, text: str) -> Branch:
        branch = Branch(node, row_options, parent, row, ())
        branch.count, branch.placeholder, branch.is_small = 1, text, False
        return branch

    def keep_open(self, row: int, old: Branch) -> None:
        """Open a row as `old` is, whose bytes it still has. Its nodes are read only once they are looked at."""
        pending = [(self, row, old)]
        while pending:
            parent, row, old = pending.pop()
            new = parent.children[row] = copy(old)
            new.parent, new.row, new.depth, new.row_options = parent, row, parent.depth + 1, parent.row_options
            new.children, new.cells, new._made = {}, {}, {}
            new.succeed(old)
            new._find = cache(partial(parent._read_child, row))
            pending += [(new, at, child) for at, child in tuple(old.children.items()) if child.is_open]

    def succeed(self, old: Branch) -> None:
        if old.span.start == self.span.start and old.step == self.step:
            self.earlier_cells = old.cells or old.earlier_cells

    def _read_child(self, row: int) -> tuple[Node, Sequence[Node]]:
        return self.make_child(row)._find()

    def copy_from(self, other: Branch) -> None:
        self._find, self.row_options, self.is_small = other._find, other.row_options, other.is_small
        self.span, self.step, self.cells, self._made = other.span, other.step, other.cells, other._made
        self.earlier_cells = other.earlier_cells
        self.children = {row: child for row, child in self.children.items() if child.is_open}

    def span_at(self, row: int) -> range:
        return self.span[row * self.step : (row + 1) * self.step]

    def node_at(self, row: int) -> Node:
        """The node of a row; for a range, the list that it is part of."""
        if self.step > 1 or self.placeholder:
            return self.node
        if (node := self._made.get(row)) is None:
            node = self.nodes[self.span[row]]
            self._made = {row: node}  # keeping every painted row's node would slow each full garbage collection
        return node

    def make_child(self, row: int) -> Branch:
        if self.step > 1:
            return Branch(self.node, self.row_options, self, row, self.nodes)
        return Branch.of(self.node_at(row), self.row_options, self, row)

    def open_child(self, row: int) -> Branch:
        """Expand a row. Only for branches that no model shows yet."""
        if row not in self.children:
            self.children[row] = self.make_child(row)
        self.children[row].is_open = True
        return self.children[row]

    def open_ranges(self, position: int, width: int = 1) -> tuple[Branch, int]:
        """Open the ranges around a position, down to those of a width. Gives the row that then holds it."""
        branch = self
        while branch.step > 1 and branch.step >= width:
            branch = branch.open_child(branch.row_of(position))
        return branch, branch.row_of(position)

    def row_of(self, position: int) -> int:
        return (position - self.span.start) // self.step

    def open_below(self, through_fields: bool = True) -> Iterator[Branch]:
        """The expanded branches below, parents first. Unless `through_fields`, only this node's own ranges."""
        pending = deque([self])
        while pending:
            parent = pending.popleft()
            for child in tuple(parent.children.values()):
                if child.is_open:
                    yield child
                    if through_fields or parent.step > 1:
                        pending.append(child)


def positions_of(target: Node, row_options: RowOptions) -> list[int] | None:
    """The target's row position at each level from the root down. None if it is absent and has no row."""
    positions = trail(target, row_options.wire_order)
    node: Node = target.snapshot.root
    for position in positions:
        node = row_options.rows_of(node)[position]
    for absent in absent_chain(target):
        rows = row_options.rows_of(node)
        added = range(len(node.rows(row_options.wire_order)), len(rows))
        found = next((at for at in added if rows[at].path == absent.path), None)
        if found is None:
            return None
        positions.append(found)
        node = rows[found]
    return positions


def says_enough(node: Node) -> bool:
    """Whether an element is better left closed at first: its format summarises it, and it is not most of the file."""
    from protoloupe.tree.summaries.line import has_template  # on first use: an empty window has no rows

    is_main = node.size > max(node.snapshot.root.size // 2, _MAX_SUMMARISED_SIZE)
    return isinstance(node.parent, ListNode) and not is_main and has_template(node)


def open_first_levels(
    root: Branch, room: int, size_limit: int, stays_closed: Callable[[Node], bool] = lambda node: False
) -> None:
    """Open level by level while all fits in so many rows."""
    room -= root.count
    pending = deque([root])
    root.open_ranges(0)
    while pending:
        branch = pending.popleft()
        for row in range(branch.count if branch.step == 1 and room > 0 else 0):
            progress.report("Expanding")
            node = branch.node_at(row)
            is_numbers = isinstance(node, ListNode) and bool(node.field and node.field.scalar)
            if node.may_have_children and node.size <= size_limit and not is_numbers and not stays_closed(node):
                child = branch.children.get(row) or branch.make_child(row)
                if child.count <= room:
                    room -= child.count
                    branch.children[row] = child
                    pending.append(branch.open_child(row))


def open_main_list(root: Branch, room: int, size_limit: int) -> None:
    """Open the largest list of messages, with its first rows in sight, unless that would push many rows out."""
    branches = [root, *root.open_below()]
    if sum(branch.count for branch in branches) <= room:
        rows = [(branch, row) for branch in branches for row in range(branch.count) if row not in _open_rows(branch)]
    else:
        last = root
        while last.count - 1 in _open_rows(last):
            last = last.children[last.count - 1]
        rows = [(last, last.count - 1)] if last.count else []
    lists = [(branch, row) for branch, row in rows if _is_list_of_messages(branch.node_at(row))]
    if lists:
        branch, row = max(lists, key=lambda each: each[0].node_at(each[1]).size)
        node = branch.node_at(row)
        if node.size <= size_limit or not isinstance(node, MapNode):  # only a map reads more, for its keys
            (branch if branch.step > 1 else branch.open_child(row)).open_ranges(0)


def row_to_open_along(branch: Branch) -> int | None:
    """The row that opens with its branch: the first range of a long list, or a wrapper's only content."""
    if branch.placeholder or branch.children or not branch.count:
        return None
    if branch.step > 1:
        return 0
    if not isinstance(branch.node, MessageNode) or branch.count > _MAX_WRAPPER_ROWS:
        return None
    holders = [row for row in range(branch.count) if not isinstance(branch.node_at(row), ScalarNode)]
    if len(holders) != 1:
        return None
    node = branch.node_at(holders[0])
    is_content = branch.count == 1 or isinstance(node, MapNode) or bool(node.field and node.field.oneof_siblings)
    return holders[0] if is_content and node.may_have_children else None


def _is_list_of_messages(node: Node) -> bool:
    return isinstance(node, ListNode) and bool(node.field and node.field.message_type) and node.is_present


def carry_over(old_root: Branch, new_root: Branch) -> None:
    pending = [(old_root, new_root)]
    while pending:
        progress.report("Indexing")
        old, new = pending.pop()
        # With no schema a list of one message is just the message.
        if _is_list_of_one(new) and isinstance(old.node, MessageNode):
            new = new.open_child(0)
        elif _is_list_of_one(old) and isinstance(new.node, MessageNode) and 0 in old.children:
            old = old.children[0]
        new.succeed(old)
        for child in old.open_below(through_fields=False):
            assert child.parent
            position = child.parent.span_at(child.row).start
            if child.parent.step > 1:
                if position < len(new.nodes):
                    new.open_ranges(position, child.parent.step)[0].succeed(child)
            elif _is_as_it_was(old, new, position, child):
                branch, row = new.open_ranges(position)
                branch.keep_open(row, child)
            elif (found := _new_position(child.node, position, len(old.nodes), new.nodes)) is not None:
                branch, row = new.open_ranges(found)
                if new.row_options.has_rows(branch.node_at(row)):
                    pending.append((child, branch.open_child(row)))


def _is_as_it_was(old: Branch, new: Branch, position: int, child: Branch) -> bool:
    """Whether an open element of a long list has the same rows as before. Reading each anew would slow every edit."""
    before, now = old.node, new.node
    if not (isinstance(before, ListNode) and isinstance(now, ListNode)) or isinstance(now, MapNode):
        return False
    is_read_alike = (
        before.snapshot.decoding is now.snapshot.decoding
        and before.snapshot.stack is now.snapshot.stack
        and before.field is now.field
        and old.row_options == new.row_options
    )
    if not is_read_alike or len(old.nodes) != len(new.nodes) or not is_untouched(before.items, now.items, position):
        return False
    return all(each.is_small and each.depth < child.depth + _MAX_KEPT_DEPTH for each in (child, *child.open_below()))


def take_over(old_root: Branch, new_root: Branch) -> bool:
    """Where both have the same rows open, give the old branches what the new ones hold. Whether they did."""
    pairs = [(old_root, new_root)]
    for old, new in pairs:
        if old.placeholder or new.placeholder or old.count != new.count or _open_rows(old) != _open_rows(new):
            return False
        if any(_open_rows(child) for child in old.children.values() if not child.is_open):
            return False
        pairs += [(old.children[row], new.children[row]) for row in _open_rows(old)]
    for old, new in pairs:
        old.copy_from(new)
    return True


def _open_rows(branch: Branch) -> set[int]:
    return {row for row, child in branch.children.items() if child.is_open}


def _is_list_of_one(branch: Branch) -> bool:
    return isinstance(branch.node, ListNode) and len(branch.nodes) == 1


def _new_position(node: Node, position: int, old_count: int, nodes: Sequence[Node]) -> int | None:
    shifted = position + len(nodes) - old_count
    if shifted == position and isinstance(node.parent, ListNode) and not node.entry:
        return position
    if shifted != position and 0 <= shifted < len(nodes):
        has_stayed = position < len(nodes) and _likeness(nodes[position]) == _likeness(node)
        if not has_stayed and _likeness(nodes[shifted]) == _likeness(node):
            return shifted
    around = (position + sign * distance for distance in range(_NEAR) for sign in (1, -1))
    identity = node.number, node.place.key
    return next(
        (at for at in around if 0 <= at < len(nodes) and (nodes[at].number, nodes[at].place.key) == identity), None
    )


def _likeness(node: Node) -> tuple[int, int, bytes]:
    return node.number, node.size, node.payload.read(0, 256)
