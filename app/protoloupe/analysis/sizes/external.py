"""The bytes of a model's weights that lie in data files, counted as parts of the tensors that name them."""

from __future__ import annotations

from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.sizes.parts import Route, SizePart
from protoloupe.display import format_size
from protoloupe.document.data_files import external_tensors
from protoloupe.errors import FileError, FormatError
from protoloupe.tree.nodes import Node

_NAME: Final = "(in data files)"


class ExternalData(NamedTuple):
    """One tensor's bytes in a data file."""

    messages: list[Node]  # one for each level below the measured node; the tensor is the last
    size: int

    def lies_along(self, route: Route) -> bool:
        tags = [each.occurrence.tag if each.occurrence else 0 for each in self.messages]
        return len(route) <= len(tags) and all(tag in step for tag, step in zip(tags, route, strict=False))


def find_external_data(top: Node) -> list[ExternalData]:
    """Bytes that several tensors share count for the one that starts first. What cannot be read does not count."""
    extents = []
    for tensor, described in external_tensors(top):
        progress.slow_import("numpy")
        from protoloupe.analysis.tensors.tensor import extent_of

        try:
            name, _, start, end, _ = extent_of(tensor, described)
        except (FileError, FormatError):
            continue
        extents.append((name, start, end, tensor))
    found, counted_to = [], dict[str, int]()
    for name, start, end, tensor in sorted(extents, key=lambda each: each[:2]):
        if (size := end - max(start, counted_to.get(name, 0))) > 0:
            found.append(ExternalData(_messages_down_to(tensor, top), size))
            counted_to[name] = end
    return found


def add_external_data(top: Node, whole: SizePart) -> None:
    """Add to the parts of `top`, as its own bytes gave them."""
    if not (found := find_external_data(top)):
        return
    parts = [whole, *whole.descendants()]
    for part in parts:
        if part is whole or part.kind == "field":
            inside = [each for each in found if each.lies_along(part.route)]
            part.size += sum(each.size for each in inside)
            if own := [each.size for each in inside if len(each.messages) == len(part.route)]:
                part.children.append(SizePart(_NAME, part.field_path, sum(own), len(own), "", "external", part.route))
    for part in parts:
        part.children.sort(key=lambda child: -child.size)
    counted = f"{format_size(sum(each.size for each in found))} of weights in data files are counted too"
    whole.note = f"{whole.note}; {counted}" if whole.note else counted


def _messages_down_to(tensor: Node, top: Node) -> list[Node]:
    messages, node = [], tensor
    while node.path != top.path and node.containing_message:
        messages.append(node)
        node = node.containing_message
    return messages[::-1]
