"""What the Text view shows of a snapshot, and how a typed version of it becomes an edit. It runs on any thread."""

from __future__ import annotations

from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

import webencodings

from protoloupe import notation
from protoloupe.containers.encodings.charset import write_text
from protoloupe.containers.registry import notation_of
from protoloupe.document.document import Document
from protoloupe.document.text_map import TextMap
from protoloupe.editing.set_from_text import Syntax, context_of, message_text
from protoloupe.editing.source_text import checked_stack, has_source_text, source_text
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.notation.patch.line_ends import with_line_ends_of, with_newlines
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import FieldList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.snapshot import Snapshot
from protoloupe.ui.features.text.actions import MAX_TEXT_SIZE, message_to_show

MAX_LINE_LENGTH: Final = 100_000  # an editor lays a whole line out again for each key
_MAX_COMMENTED_SIZE: Final = 1_000_000  # after each edit the text is patched and read again to find its comments
_MAPS: Final[WeakKeyDictionary[Snapshot, TextMap]] = WeakKeyDictionary()


class Content(NamedTuple):
    """A message and its text."""

    message: MessageNode
    syntax: Syntax
    exact: str  # with its own line ends
    places: TextMap  # of the text as the editor has it
    losses: list[str]

    @property
    def is_source(self) -> bool:
        """Whether it is the file's own text."""
        return has_source_text(self.message.snapshot)

    def check(self, typed: str) -> None:
        """Raises the error that `apply` would find in the text."""
        if self.is_source:
            checked_stack(self.message.snapshot, self._encoded(typed))
        else:
            notation.read_message(with_line_ends_of(self.exact, typed), context_of(self.message), self.syntax)

    def apply(self, typed: str, document: Document) -> None:
        if self.is_source:
            document.set_text(self._encoded(typed))
        else:
            document.set_message(self.message, with_line_ends_of(self.exact, typed), self.syntax)

    def _encoded(self, typed: str) -> Rope:
        try:
            return write_text([with_line_ends_of(self.exact, typed)], source_text(self.message.snapshot))
        except UnicodeEncodeError:
            raise EditError("the text holds half of a surrogate pair, which cannot be stored") from None


def content_at(node: Node, syntax: Syntax) -> Content:
    """A text file has its own syntax. Raises LimitError for what is too large."""
    message = message_to_show(node)
    losses: list[str] = []
    if has_source_text(node.snapshot):
        exact, syntax = _source(node.snapshot)
    else:
        pieces, size = [], 0
        for piece in message_text(message, syntax, losses if syntax == "json" else None):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_TEXT_SIZE:
                raise LimitError(f"Its text passes the limit of {MAX_TEXT_SIZE // 10**6} MB. Select a part of it.")
        exact = "".join(pieces)
    text = with_newlines(exact)
    if (longest := max(map(len, text.split("\n")))) > MAX_LINE_LENGTH:
        raise LimitError(
            f"Text shows lines of up to {MAX_LINE_LENGTH:,} characters, and one here has {longest:,}. Use the tree."
        )
    return Content(message, syntax, exact, _map_of(exact, syntax, message), losses)


def comments_of(node: Node) -> list[str]:
    snapshot, root = node.snapshot, node.snapshot.root
    is_small = len(snapshot.stack.text or ()) <= _MAX_COMMENTED_SIZE
    is_text_format = notation_of(snapshot.stack.layers) == "text"
    if not (is_small and is_text_format and isinstance(root, MessageNode)) or isinstance(node, FieldList):
        return []
    if snapshot not in _MAPS:
        try:
            _MAPS[snapshot] = _map_of(*_source(snapshot), root)
        except FormatError:  # an edit that the text cannot hold, which a save reports
            _MAPS[snapshot] = _map_of("", "text", root)
    return _MAPS[snapshot].comments_of(node.field_path)


def _source(snapshot: Snapshot) -> tuple[str, Syntax]:
    text = webencodings.decode(source_text(snapshot).read(), "utf-8")[0]
    return text, "json" if notation_of(snapshot.stack.layers) == "json" else "text"


def _map_of(exact: str, syntax: Syntax, message: MessageNode) -> TextMap:
    """Only real line ends become newlines here: a paragraph separator may stand inside a string."""
    return TextMap(exact.replace("\r\n", "\n").replace("\r", "\n"), syntax, context_of(message))
