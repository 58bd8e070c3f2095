"""Find and replace: preview each replacement, then make them all as one undo step.

In a string or in bytes each occurrence of the text is replaced. A number, a bool or an enum takes the replacement as
its value. Names, map keys, tags and damage are kept, and so is a value that the replacement does not fit.
Text is never replaced in a tensor's data, where bytes spell it only by chance, nor in compressed bytes, which
would no longer unpack.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.excerpts import shortened
from protoloupe.analysis.search.query import Matcher, Mode, SearchQuery, parse_hex
from protoloupe.analysis.search.unpacking import marked_packing
from protoloupe.analysis.search.walk import Match, OnUnsearched, Search
from protoloupe.analysis.tensors.formats import is_tensor_data
from protoloupe.display import counted, format_size
from protoloupe.editing import set_from_text
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError, FormatError
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.scalar_text import printable
from protoloupe.wire import guess
from protoloupe.wire.scalars import SCALARS

MAX_REPLACED_VALUE: Final = 16_000_000
_SHOWN: Final = 300


class Replacement(NamedTuple):
    """The preview of one replacement: a value before and after, or why it is kept."""

    path: str
    old: str  # as a match shows it
    new: str  # likewise; or why the value is kept
    text: str | None  # what `set` takes; None where the value is kept
    offset: int | None = None  # of the match in the payload
    is_doubtful: bool = False  # text was found in binary data, perhaps by chance


def preview(
    top: Node, query: SearchQuery, replacement: str, on_unsearched: OnUnsearched | None = None
) -> Iterator[Replacement]:
    search = Search(top, query, on_unsearched)
    if query.mode is Mode.HEX:
        parse_hex(replacement)
    return (_replacement(search.matcher, match, replacement) for match in search.matches())


def replace_all(editor: Editor, replacements: Iterable[Replacement]) -> int:
    """Make previewed replacements, on the snapshot that they were previewed on. Returns how many there were."""
    chosen = [(each.path, each.text) for each in replacements if each.text is not None]
    progress.slow_import("numpy")  # a search needs none
    from protoloupe.editing.bulk_edits.edits import set_paths

    set_paths(editor, chosen, f"Replace {counted(len(chosen), 'value')}")
    return len(chosen)


def _refuse_match_out_of_reach(matcher: Matcher, match: Match) -> None:
    """Raises EditError for a match in a text's comments, in packed bytes or in a map's key."""
    node = match.node
    if match.hidden and not node.parent:
        raise EditError("it is in no value; edit the text itself")
    if match.hidden:
        raise EditError("it is packed into the value; set or delete the whole value")
    if node.entry and match.offset is None and matcher.query.mode is not Mode.HEX:
        raise EditError("the match is in a map's key; delete the entry, or rename it in the window")


def _replacement(matcher: Matcher, match: Match, replacement: str) -> Replacement:
    node = match.node
    try:
        _refuse_match_out_of_reach(matcher, match)
        if not isinstance(node, ScalarNode) or match.offset is None:
            raise EditError("the match is not in a value")
        text = shown = replacement
        is_text_match = not node.scalar.is_packable and matcher.query.mode is not Mode.HEX
        if is_text_match and is_tensor_data(node):
            raise EditError("text is not replaced in a tensor's data")
        if is_text_match and (packing := marked_packing(node.payload)):
            raise EditError(f"the match is in packed bytes ({packing.title}), which a replacement would break")
        if not node.scalar.is_packable:
            data = _substituted(matcher, node, replacement)
            shown = data.decode("utf-8", "surrogateescape")
            text = shown if node.scalar.name == "string" else data.hex()
            shown = shown if guess.is_text(data, len(data)) else text
        elif matcher.query.mode is Mode.HEX:
            raise EditError("bytes are replaced only in strings and bytes fields")
        if not set_from_text.assign(node, text):
            raise EditError("it would not change")
    except (EditError, FormatError) as error:
        return Replacement(node.path, match.value, f"kept: {printable(str(error))}", None, match.offset)
    shown = shortened(shown, _SHOWN)
    return Replacement(node.path, match.value, shown, text, match.offset, is_text_match and _is_binary(node))


def _is_binary(node: ScalarNode) -> bool:
    is_declared_text = node.scalar.name == "string" and not node.is_guess
    return not is_declared_text and not guess.is_text(node.payload.read(), node.payload.size)


def _substituted(matcher: Matcher, node: ScalarNode, replacement: str) -> bytes:
    if node.payload.size > MAX_REPLACED_VALUE:
        raise EditError(f"it is larger than the limit of {format_size(MAX_REPLACED_VALUE)} for replacing")
    old, string = node.payload.read(), SCALARS["string"]
    try:
        if matcher.expression:
            return string.encode(matcher.expression.substitute(str(string.decode(old)), replacement))
        new = parse_hex(replacement) if matcher.query.mode is Mode.HEX else string.encode(replacement)
    except UnicodeEncodeError:
        raise EditError("the replacement holds half of a surrogate pair, which UTF-8 cannot store") from None
    return matcher.literal.pattern.sub(lambda _: new, old) if matcher.literal else old
