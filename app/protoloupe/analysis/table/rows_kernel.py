# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The kernel that writes plain records as lines of CSV or JSON.

It spells the cells that need no escape. For any other it asks `spell`, so the rules for those stay in `cells.py`.
"""

from array import array
from collections.abc import Callable, Sequence

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:
    from protoloupe.analysis.leaves_kernel import (
        CELL,
        CELL_END,
        CELL_FIRST,
        CELL_SLOT,
        MAX_CELLS,
        SCALARS,
        SPAN,
        SPAN_END,
        SPAN_START,
        LeafReader,
        Slot,
    )
    from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD
    from protoloupe.wire.primitives import CONTINUES, TYPE_MASK, VARINT, WIDTH_BITS, WIDTH_MASK
    from protoloupe.wire.text_kernel import TextBuffer

    UNSIGNED, SIGNED, ZIGZAG, FLOAT, BOOL, ENUM, STRING, BYTES = range(8)

_ALL_BITS = 0xFFFFFFFFFFFFFFFF


class CellStyle:
    """How one column's cells are written. It is the `note` of the column's slot."""

    def __init__(self, form: int, bits: int, has_presence: bool) -> None:
        self.form = form
        self.mask = _ALL_BITS >> 64 - bits  # the bits of a number that count
        self.has_presence = has_presence
        self.is_filled = False  # some record has more than a default here
        self.position = -1  # among the columns that are written
        self.label = self.default = b""
        self.names: dict[int, bytes] = {}  # of an enum's values, by their masked bits


class RowWriter(TextBuffer):
    """A writer of the records that a `LeafReader` can read."""

    def __init__(self, reader: LeafReader, is_json: bool, spell: Callable[[Slot, list[bytes]], bytes]) -> None:
        super().__init__()
        self.columns = 0  # of CSV
        self._reader = reader
        self._is_json = is_json
        self._spell = spell
        self._order = array("q", bytes(8 * MAX_CELLS))
        self._positions = array("q", bytes(8 * MAX_CELLS))

    def survey(self, data: bytes, rows: Sequence[int], trailer_size: int) -> None:
        """Find the columns of a batch."""
        for row in range(len(rows) // ROW):
            self._reader.read(data, rows[row * ROW + ROW_PAYLOAD], rows[row * ROW + ROW_END] - trailer_size)

    def write(self, data: bytes, rows: Sequence[int], trailer_size: int, row: int) -> int:
        """Write records from this one on, marking filled columns. Gives the first that is not plain, or their count."""
        self.load(data)
        while row * ROW < len(rows):
            if not self._reader.read(data, rows[row * ROW + ROW_PAYLOAD], rows[row * ROW + ROW_END] - trailer_size):
                break
            self._line(self._sort_cells())
            row += 1
        return row

    def _sort_cells(self) -> int:
        """Put the cells that are written in the order of their columns, which they nearly have. Gives their count."""
        reader, count, cell = self._reader, 0, 0
        while cell < reader.cells_end:
            slot = reader.slots[reader.cells[cell + CELL_SLOT]]
            style, at = slot.note, count
            if not style.is_filled and reader.cells[cell + CELL_FIRST] < reader.cells[cell + CELL_END]:
                style.is_filled = style.has_presence or not self._is_zero(slot, style, reader.cells[cell + CELL_FIRST])
            if style.position >= 0:
                while at and self._positions[at - 1] > style.position:
                    self._positions[at], self._order[at] = self._positions[at - 1], self._order[at - 1]
                    at -= 1
                self._positions[at], self._order[at] = style.position, cell
                count += 1
            cell += CELL
        return count

    def _line(self, count: int) -> None:
        start, column = self.used, 0
        if self._is_json:
            self.put(ord("{"))
        for at in range(count):
            if self._is_json and at:
                self.put_word(b", ")
            while not self._is_json and column < self._positions[at]:
                self.put(ord(","))
                column += 1
            self._cell(self._order[at])
        if self._is_json:
            self.put(ord("}"))
        elif self.columns == 1 and self.used == start:
            self.put_word(b'""')  # a blank line would be no row
        for _ in range(column + 1, self.columns):
            self.put(ord(","))
        self.put(ord("\n"))

    def _cell(self, cell: int) -> None:
        reader = self._reader
        slot = reader.slots[reader.cells[cell + CELL_SLOT]]
        style, first, end = slot.note, reader.cells[cell + CELL_FIRST], reader.cells[cell + CELL_END]
        if self._is_json:
            self._put_bytes(style.label)
        start = self.used
        if first == end:
            self._put_bytes(style.default)
        elif not self._values(slot, style, first, end):
            self.used = start
            payloads = []
            while first < end:
                payloads.append(reader.payload(first))
                first += SPAN
            self._put_bytes(self._spell(slot, payloads))

    def _values(self, slot: Slot, style: CellStyle, first: int, end: int) -> bool:
        if slot.shape != SCALARS or (end - first == SPAN and not self._is_json):
            return self._value(slot, style, first, self._is_json)
        if not self._is_json:
            self.put(ord('"'))
        self.put(ord("["))
        while True:
            if not self._value(slot, style, first, 1 if self._is_json else 2):
                return False
            first += SPAN
            if first == end:
                break
            self.put_word(b", ")
        self.put(ord("]"))
        if not self._is_json:
            self.put(ord('"'))
        return True

    def _value(self, slot: Slot, style: CellStyle, span: int, quotes: int) -> bool:
        """Text gets so many quotation marks on each side. False if the value needs more care than that."""
        start, end = self._reader.spans[span + SPAN_START], self._reader.spans[span + SPAN_END]
        if style.form == STRING or style.form == BYTES:
            return self._text(start, end, style.form == BYTES, quotes)
        bits = self._bits(slot, style, start, end)
        if style.form == ENUM:
            name = style.names.get(bits)
            if name is None:
                return False
            self._put_quotes(quotes)
            self._put_bytes(name)
            self._put_quotes(quotes)
        elif style.form == FLOAT:
            self.put_float(bits, end - start)
            return not quotes or self.out[self.used - 1] <= ord("9")  # nan and inf are text in JSON
        elif style.form == BOOL:
            self.put_word(b"true" if bits else b"false")
        else:
            self._integer(style, bits)
        return True

    def _integer(self, style: CellStyle, bits: int) -> None:
        if style.form == ZIGZAG:
            if bits & 1:
                self.put(ord("-"))
            bits = (bits >> 1) + (bits & 1)
        elif style.form == SIGNED and bits > style.mask >> 1:
            self.put(ord("-"))
            bits = style.mask - bits + 1
        self.put_unsigned(bits)

    def _text(self, start: int, end: int, is_bytes: bool, quotes: int) -> bool:
        if start == end or (is_bytes and end - start > 1 and self.data[start + 1] == ord("x")):  # it may look like hex
            return False
        at, has_comma = start, False
        while at < end:
            code = self.data[at]
            character = code << WIDTH_BITS | 1 if code < CONTINUES else self.character_at(at, end)
            code = character >> WIDTH_BITS
            if not _is_ordinary(code) or (at == start and not quotes and not _may_begin_cell(code)):
                return False
            has_comma |= code == ord(",")
            at += character & WIDTH_MASK
        quotes = quotes or has_comma
        self._put_quotes(quotes)
        self.put_data(start, end)
        self._put_quotes(quotes)
        return True

    def _is_zero(self, slot: Slot, style: CellStyle, span: int) -> bool:
        start, end = self._reader.spans[span + SPAN_START], self._reader.spans[span + SPAN_END]
        return start == end if style.form == STRING or style.form == BYTES else not self._bits(slot, style, start, end)

    def _bits(self, slot: Slot, style: CellStyle, start: int, end: int) -> int:
        bits = 0
        is_varint = slot.tag & TYPE_MASK == VARINT
        while end > start:
            end -= 1
            bits = bits << 7 | self.data[end] & CONTINUES - 1 if is_varint else bits << 8 | self.data[end]
        return bits & style.mask

    def _put_quotes(self, count: int) -> None:
        for _ in range(count):
            self.put(ord('"'))

    def _put_bytes(self, text: bytes) -> None:
        at = self.claim(len(text))
        for byte in text:
            self.out[at] = byte
            at += 1


def _is_ordinary(code: int) -> bool:
    """Whether a character is surely never escaped."""
    if code < 0x7F:
        return code >= ord(" ") and code != ord('"') and code != ord("\\")
    return code >= 0xA0 and code != 0x61C and not (0x200E <= code <= 0x200F or 0x2028 <= code <= 0x206F)


def _may_begin_cell(code: int) -> bool:
    """Whether a character is surely no blank, and starts neither a formula nor a list."""
    if code < 0x7F:
        return ord("/") <= code <= ord("9") or (code >= ord("A") and code != ord("["))
    return 0xC0 <= code < 0x1680 or 0x3000 < code < 0xFF00
