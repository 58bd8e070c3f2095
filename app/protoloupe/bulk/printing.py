"""A list's elements through a printing kernel, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from protoloupe.bulk.batches import Damaged, batches
from protoloupe.tree.list_nodes import FieldList, ListNode
from protoloupe.tree.nodes import Node

if TYPE_CHECKING:
    from protoloupe.notation.printer_kernel import Printer

_BATCH_SIZE: Final = 1 << 17  # its text then stays in the processor's cache
_LARGEST_BLOCK: Final = 1 << 25  # a batch holds each element whole, so a list with a larger one is left to the caller


def printed_elements(
    items: ListNode, printer: Printer, *, type_row: int = -1, field_row: int = -1, indent: int = 0
) -> Iterator[Node | bytes]:
    """In order: each element that is left to the caller, the list's own damage, and the data of each printed stretch.

    The text of a stretch must be taken from the printer before it is used again. A stream is printed by the row of its
    records' type, and any other list by that of its field.
    """
    tables = items.containing_message.tables if isinstance(items, FieldList) else items.tables
    if any(block.size > _LARGEST_BLOCK for table in tables for block in table.index.blocks):
        yield from items.rows()
        return
    for batch in batches(items, stop=len(items.counted), size=_BATCH_SIZE):
        if isinstance(batch, Damaged):
            yield batch.node
            continue
        # A record that had to be unpacked may be of another type, or have more to tell than its payload.
        is_plain = batch.base is not None or field_row >= 0
        row = 0
        while row < batch.length:
            if is_plain:
                printer.load(batch.data)
                row = printer.print_rows(type_row, field_row, batch.rows, row, batch.trailer_size, batch.first, indent)
                yield batch.data
            if row < batch.length:
                yield items.elements[batch.first + row]
                row += 1
    yield from items.damage
