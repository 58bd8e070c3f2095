# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False
"""The reading kernel: text format and JSON to wire bytes, for members that need no note and no error message.

A reader offers the kernel every run of members or items. The kernel takes as many as it can take whole, and the
reader takes the next one, offering what is inside that in turn. So an unknown name slows only the members around it.
The kernel converts plain numbers and strings itself, and calls the reader's parsers for every other spelling.

It works on the reader's own string and names, and so holds the GIL; each progress report lets other threads run.
A method that reads takes an offset, and returns the offset after what it read, or DECLINED.
"""

import functools
from collections.abc import Mapping
from typing import Any

from protoloupe import progress
from protoloupe.notation import well_known
from protoloupe.notation.field_names import NamedField, NamedLayout
from protoloupe.notation.json import scalars as json_scalars
from protoloupe.notation.scalars import Parser, is_utf8
from protoloupe.notation.text import scalars as text_scalars
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

COMPILED = bool(cython.compiled)

if not cython.compiled:  # compiled, these are C constants, from reader_kernel.pxd
    from protoloupe.wire.primitives import CONTINUES, MAX_VARINT_WIDTH

    PARSED, PLAIN_VARINT, ZIGZAG, FIXED, FLOAT, STRING, WORD, MESSAGE = range(8)  # how a plain value is converted
    DECLINED = -1
    END = -1  # in place of a character
    MAX_DEPTH = 64  # the kernel recurses, so deeper messages are left to the reader
    MAX_DIGITS = 18  # that always fit in 63 bits
    MAX_DECLINED = 1024  # places that are remembered
    REPORT_STEP = 16384

_LARGE_INTEGER = 10**18
_LARGE_FLOAT = 3e38  # from about here on, a float may overflow
_BOOLS = {"true": b"\1", "false": b"\0"}


class FieldPlan:
    """What the kernel needs of one field, in attributes that are quick to read."""

    def __init__(self, field: NamedField, is_json: bool) -> None:
        self.field = field
        self.text_name = field.text_name
        self.is_json = is_json
        self.is_repeated = field.is_repeated
        self.is_packed = field.is_packed
        self.is_map = field.is_map
        self.has_length = field.wire_type == codec.LENGTH_DELIMITED or field.is_packed
        self.has_envelope = field.wire_type == codec.START_GROUP or field.is_set_item
        self.tag = codec.encode_varint(field.packed_tag if field.is_packed else field.tag)
        self.once = field.oneof or field  # its key among the fields that a message has had
        self.width = codec.FIXED_WIDTHS.get(field.wire_type, 0)
        self.low = self.high = 0
        self.words: dict[str, bytes] = {}
        self.inner: MessagePlan | None = None
        parsers: Mapping[str, Parser] = json_scalars.PARSERS if is_json else text_scalars.PARSERS
        self.parse: Any = parsers.get(field.kind)
        self.encode: Any = field.scalar.encode if field.scalar else None
        self.conversion = self._choose_conversion()

    def _choose_conversion(self) -> int:
        field = self.field
        if not field.scalar:
            return MESSAGE
        if field.enum:
            quote = '"' if self.is_json else ""
            self.words = {quote + name + quote: payload for name, payload in field.enum.payloads.items()}
            return WORD
        if field.kind == "bool":
            self.words = _BOOLS
            return WORD
        if limits := field.scalar.limits:
            self.low, self.high = max(limits.start, -_LARGE_INTEGER), min(limits.stop - 1, _LARGE_INTEGER)
            return FIXED if self.width else ZIGZAG if field.kind in ("sint32", "sint64") else PLAIN_VARINT
        if self.width:
            return FLOAT
        return PARSED if self.is_json and field.kind == "bytes" else STRING

    def message(self) -> "MessagePlan":
        """The plan of the field's type, made on first use since types may hold themselves."""
        if self.inner is None:
            self.inner = plan_of(self.field.layout, self.is_json)
        return self.inner


class MessagePlan:
    """The plans of a message type's fields, by name and by number."""

    def __init__(self, layout: NamedLayout, is_json: bool) -> None:
        self.name = layout.name
        self.is_special = is_json and layout.name in well_known.SPECIAL
        self.by_number = {number: FieldPlan(field, is_json) for number, field in layout.fields.items()}
        names = layout.by_json_name if is_json else layout.by_text_name
        self.by_name = {name: self.by_number[field.number] for name, field in names.items()}


plan_of = functools.lru_cache(2048)(MessagePlan)
field_plan_of = functools.lru_cache(2048)(FieldPlan)


def _is_digit(code: int) -> bool:
    return ord("0") <= code <= ord("9")


def _is_letter(code: int) -> bool:
    return ord("a") <= code <= ord("z") or ord("A") <= code <= ord("Z") or code == ord("_")


def _is_quote(code: int) -> bool:
    return code == ord('"') or code == ord("'")


def _put_varint(out: bytearray, value: int) -> None:
    if value < 0:
        for _ in range(MAX_VARINT_WIDTH - 1):
            out.append(value & 0x7F | CONTINUES)
            value >>= 7
        value = 1
    while value >= CONTINUES:
        out.append(value & 0x7F | CONTINUES)
        value >>= 7
    out.append(value)


def _open_field(out: bytearray, plan: FieldPlan) -> int:
    """Write the tag, and a byte for any length. Returns where the payload starts."""
    if not plan.has_envelope:
        for byte in plan.tag:
            out.append(byte)
        if plan.has_length:
            out.append(0)
    return len(out)


def _close_field(out: bytearray, plan: FieldPlan, start: int) -> None:
    size = len(out) - start
    if plan.has_envelope:
        out[start:] = plan.field.encode(bytes(out[start:]))
    elif plan.is_packed and not size:
        del out[start - 1 - len(plan.tag) :]
    elif plan.has_length and size < CONTINUES:
        out[start - 1] = size
    elif plan.has_length:
        length = bytearray()
        _put_varint(length, size)
        out[start - 1 : start] = length


class Kernel:
    """What the two notations share: characters, words and scalars."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.size = len(text)
        self.next_report = REPORT_STEP
        self.has_escape = False  # of the last string
        self.declined: set[int] = set()  # where members start that hold something for the reader

    def _char(self, at: int) -> int:
        return ord(self.text[at]) if 0 <= at < self.size else END

    def _skip_blanks(self, at: int) -> int:
        code = self._char(at)
        while code == ord(" ") or code == ord("\n") or code == ord("\t") or code == ord("\r"):
            at += 1
            code = self._char(at)
        return at

    def _skip_digits(self, at: int) -> int:
        while _is_digit(self._char(at)):
            at += 1
        return at

    def _line_end(self, at: int) -> int:
        while at < self.size and self._char(at) != ord("\n") and self._char(at) != ord("\r"):
            at += 1
        return at

    def _word_end(self, at: int) -> int:
        code = self._char(at)
        while _is_digit(code) or _is_letter(code) or code == ord(".") or code == ord("-") or code == ord("+"):
            at += 1
            code = self._char(at)
        return at

    def _string_end(self, at: int, lowest: int) -> int:
        """One string in quotes, on one line and with no character below `lowest`."""
        quote = self._char(at)
        while True:
            at += 1
            code = self._char(at)
            if code == quote:
                return at + 1
            if code == ord("\\"):
                self.has_escape = True
                at += 1
                code = self._char(at)
            if code < lowest or code == ord("\n"):
                return DECLINED

    def _report(self, at: int) -> None:
        if at > self.next_report:
            progress.report("Reading the text", at, self.size)
            self.next_report = at + REPORT_STEP

    def _may_try(self, at: int) -> bool:
        """Whether a member is new to the kernel. The reader comes to declined ones again on its way down."""
        self._report(at)
        return not self.declined or at not in self.declined

    def _decline(self, at: int, out: bytearray, size: int) -> None:
        """Take back the bytes of the member that starts here."""
        del out[size:]
        if len(self.declined) > MAX_DECLINED:
            self.declined.clear()
        self.declined.add(at)

    def _put_integer(self, plan: FieldPlan, at: int, end: int, out: bytearray) -> bool:
        is_negative = self._char(at) == ord("-")
        at += is_negative
        if not 0 < end - at <= MAX_DIGITS or (self._char(at) == ord("0") and end - at > 1):
            return False
        value = 0
        while at < end:
            code = self._char(at)
            if not _is_digit(code):
                return False
            value = value * 10 + code - ord("0")
            at += 1
        if is_negative:
            value = -value
        if not plan.low <= value <= plan.high:
            return False
        if plan.conversion == FIXED:
            for _ in range(plan.width):
                out.append(value & 0xFF)
                value >>= 8
        elif plan.conversion == ZIGZAG:
            _put_varint(out, -2 * value - 1 if value < 0 else 2 * value)
        else:
            _put_varint(out, value)
        return True

    def _is_decimal(self, at: int, end: int) -> bool:
        """Whether this is a number as JSON spells it, which text format takes too."""
        at += self._char(at) == ord("-")
        after = self._skip_digits(at)
        if after == at or (self._char(at) == ord("0") and after > at + 1):
            return False
        if self._char(after) == ord(".") and _is_digit(self._char(after + 1)):
            after = self._skip_digits(after + 1)
        if self._char(after) == ord("e") or self._char(after) == ord("E"):
            at = after + 1 + (self._char(after + 1) == ord("-") or self._char(after + 1) == ord("+"))
            if _is_digit(self._char(at)):
                after = self._skip_digits(at)
        return after == end

    def _plain_payload(self, plan: FieldPlan, at: int, end: int) -> bytes | None:
        """The payload of a string, word or float in its usual spelling."""
        if plan.conversion == STRING and _is_quote(self._char(at)) and not self.has_escape:
            return self.text[at + 1 : end - 1].encode()
        if plan.conversion == WORD:
            return plan.words.get(self.text[at:end])
        if plan.conversion == FLOAT and self._is_decimal(at, end):
            number = float(self.text[at:end])
            if abs(number) < _LARGE_FLOAT:
                return plan.encode(number)  # type: ignore[no-any-return]
        return None

    def _put_payload(self, plan: FieldPlan, at: int, end: int, out: bytearray) -> int:
        """Convert the token from `at` to `end`."""
        if end < 0:
            return DECLINED
        if plan.conversion == PLAIN_VARINT or plan.conversion == ZIGZAG or plan.conversion == FIXED:
            quotes = plan.is_json and self._char(at) == ord('"')
            if self._put_integer(plan, at + quotes, end - quotes, out):
                return end
        try:
            payload = self._plain_payload(plan, at, end)
            if payload is None:
                payload = plan.parse(self.text[at:end], plan.field)
                if plan.conversion == STRING and plan.field.checks_utf8 and not is_utf8(payload):
                    return DECLINED
        except ValueError:
            return DECLINED
        out += payload
        return end

    def bracket_end(self, start: int, ends: dict[int, int], least: int) -> int:
        """The offset after the bracket that closes the one at `start`, in a text that has been read without error.

        `ends` gets the same for each value inside that is longer than `least`.
        """
        starts, at = [], start
        while 0 <= at < self.size:
            code = self._char(at)
            if _is_quote(code):
                at = self._string_end(at, 0)
                continue
            if code == ord("#"):
                at = self._line_end(at)
            elif code == ord("{") or code == ord("<") or code == ord("["):
                starts.append(at)
                self._report(at)
            elif code == ord("}") or code == ord(">") or code == ord("]"):
                opened = starts.pop()
                if at - opened > least:
                    ends[opened] = at + 1
                if not starts:
                    break
            at += 1
        return at + 1


class TextKernel(Kernel):
    """The kernel for text format."""

    def members(
        self, message: MessagePlan, seen: dict[object, NamedField], depth: int, out: bytearray, at: int, is_first: bool
    ) -> int:
        """Take members for as long as they are usual. Returns the offset after the last, which may be `at`."""
        while depth < MAX_DEPTH and self._may_try(at):
            start = self._gap(at) if is_first else self._separator(at)
            end = self._name_end(start)
            plan = message.by_name.get(self.text[start:end])
            if plan is None or (not plan.is_repeated and plan.once in seen):
                break
            size = len(out)
            end = self._packed(plan, end, out) if plan.is_packed else self._values(plan, end, depth, out)
            if end < 0:
                self._decline(at, out, size)
                break
            if not plan.is_repeated:
                seen[plan.once] = plan.field
            at, is_first = end, False
        return at

    def _gap(self, at: int) -> int:
        at = self._skip_blanks(at)
        while self._char(at) == ord("#"):
            at = self._skip_blanks(self._line_end(at))
        return at

    def _separator(self, at: int) -> int:
        at = self._gap(at)
        return self._gap(at + 1) if self._char(at) == ord(",") or self._char(at) == ord(";") else at

    def _name_end(self, at: int) -> int:
        is_extension = self._char(at) == ord("[")
        at = self._word_end(at + is_extension)
        return at + (is_extension and self._char(at) == ord("]"))

    def _is_usual(self, at: int) -> bool:
        """Whether no rare kind of blank stands here, which could hide how the last value goes on."""
        return at == self.size or ord(" ") < self._char(at) <= ord("~")

    def _packed(self, plan: FieldPlan, at: int, out: bytearray) -> int:
        """From after a name: all neighbouring members of a packed field, which share one length."""
        payload = _open_field(out, plan)
        while True:
            at = self._values(plan, at, 0, out)
            if at < 0:
                return DECLINED
            name_start = self._separator(at)
            name_end = self._name_end(name_start)
            if self.text[name_start:name_end] != plan.text_name:
                break
            self._report(at)
            at = name_end
        if not self._is_usual(name_start) or self._char(name_start) == ord("["):
            return DECLINED  # the same field may follow in another spelling
        _close_field(out, plan, payload)
        return at

    def _values(self, plan: FieldPlan, at: int, depth: int, out: bytearray) -> int:
        """From after a name: one value, or a list of them."""
        at = self._gap(at)
        if self._char(at) == ord(":"):
            at = self._gap(at + 1)
        elif plan.conversion != MESSAGE:
            return DECLINED
        if self._char(at) != ord("["):
            return self._value(plan, at, depth, out)
        if not plan.is_repeated:
            return DECLINED
        at = self._gap(at + 1)
        if self._char(at) == ord("]"):
            return at + 1
        while True:
            at = self._value(plan, at, depth, out)
            if at < 0:
                return DECLINED
            at = self._gap(at)
            if self._char(at) != ord(","):
                return at + 1 if self._char(at) == ord("]") else DECLINED
            self._report(at)
            at = self._gap(at + 1)

    def _value(self, plan: FieldPlan, at: int, depth: int, out: bytearray) -> int:
        if plan.is_packed:
            return self._put_payload(plan, at, self._token_end(at), out)
        payload = _open_field(out, plan)
        if plan.conversion == MESSAGE:
            at = self._message(plan.message(), at, depth + 1, out)
        else:
            at = self._put_payload(plan, at, self._token_end(at), out)
        if at >= 0:
            _close_field(out, plan, payload)
        return at

    def _message(self, message: MessagePlan, at: int, depth: int, out: bytearray) -> int:
        opener = self._char(at)
        if depth >= MAX_DEPTH or (opener != ord("{") and opener != ord("<")):
            return DECLINED
        end = self.members(message, {}, depth, out, at + 1, True)
        end = self._gap(end) if end == at + 1 else self._separator(end)
        return end + 1 if self._char(end) == (ord("}") if opener == ord("{") else ord(">")) else DECLINED

    def _token_end(self, at: int) -> int:
        self.has_escape = False
        if not _is_quote(self._char(at)):
            first = self._char(at + (self._char(at) == ord("-") or self._char(at) == ord("+")))
            return self._word_end(at) if _is_digit(first) or _is_letter(first) or first == ord(".") else DECLINED
        while True:
            end = self._string_end(at, 0)
            at = self._gap(end)
            if not _is_quote(self._char(at)):
                return end if self._is_usual(at) else DECLINED
            self.has_escape = True  # neighbouring strings are joined, which the parser does too


class JsonKernel(Kernel):
    """The kernel for JSON. Each run takes as much as is usual, and returns the offset after that, which may be `at`."""

    def members(
        self, message: MessagePlan, seen: dict[object, NamedField], depth: int, out: bytearray, at: int, is_first: bool
    ) -> int:
        while depth < MAX_DEPTH and self._may_try(at):
            start = self._next(at, is_first)
            end = self._name_end(start)
            plan = None if end < 0 or self.has_escape else message.by_name.get(self.text[start + 1 : end - 1])
            if plan is None or plan.once in seen:
                break
            start, size = self._after_colon(end), len(out)
            if self._is_unset(plan, start):
                at, is_first = start + len("null"), False
                continue
            end = self._field(plan, start, depth, out)
            if end < 0:
                self._decline(at, out, size)
                break
            seen[plan.once] = plan.field
            at, is_first = end, False
        return at

    def items(self, plan: FieldPlan, depth: int, out: bytearray, at: int, is_first: bool) -> int:
        """The elements of a list: whole fields, or just the payloads of a packed one."""
        while self._may_try(at):
            start, size = self._next(at, is_first), len(out)
            if self._char(start) == ord("]") or start < 0:
                break
            if plan.is_packed:
                end = self._put_payload(plan, start, self._token_end(start), out)
            else:
                end = self._value(plan, start, depth, out)
            if end < 0:
                self._decline(at, out, size)
                break
            at, is_first = end, False
        return at

    def entries(self, plan: FieldPlan, seen: set[bytes], depth: int, out: bytearray, at: int, is_first: bool) -> int:
        """The members of a map. `seen` has the keys so far, each as a whole field."""
        key_plan, value_plan = plan.message().by_number[1], plan.message().by_number[2]
        while depth < MAX_DEPTH and self._may_try(at):
            start, size = self._next(at, is_first), len(out)
            end = self._name_end(start)
            if end < 0:
                break
            entry = _open_field(out, plan)
            if not self._put_key(key_plan, start, end, out):
                self._decline(at, out, size)
                break
            key = bytes(out[entry:])
            end = DECLINED if key in seen else self._value(value_plan, self._after_colon(end), depth + 1, out)
            if end < 0:
                self._decline(at, out, size)
                break
            _close_field(out, plan, entry)
            seen.add(key)
            at, is_first = end, False
        return at

    def document(self, message: MessagePlan) -> bytes | None:
        """The whole text as one message, if all of it is usual."""
        out = bytearray()
        end = self._message(message, self._skip_blanks(0), 0, out)
        return bytes(out) if end >= 0 and self._skip_blanks(end) == self.size else None

    def _put_key(self, plan: FieldPlan, at: int, end: int, out: bytearray) -> bool:
        payload = _open_field(out, plan)
        quotes = plan.conversion == WORD  # a bool is in quotes only as a key
        if self._put_payload(plan, at + quotes, end - quotes, out) < 0:
            return False
        _close_field(out, plan, payload)
        return True

    def _next(self, at: int, is_first: bool) -> int:
        at = self._skip_blanks(at)
        if is_first:
            return at
        return self._skip_blanks(at + 1) if self._char(at) == ord(",") else DECLINED

    def _name_end(self, at: int) -> int:
        return self._token_end(at) if self._char(at) == ord('"') else DECLINED

    def _after_colon(self, at: int) -> int:
        at = self._skip_blanks(at)
        return self._skip_blanks(at + 1) if self._char(at) == ord(":") else DECLINED

    def _closed(self, at: int, closer: int) -> int:
        at = self._skip_blanks(at)
        return at + 1 if self._char(at) == closer else DECLINED

    def _is_unset(self, plan: FieldPlan, at: int) -> bool:
        if self._char(at) != ord("n") or not self.text.startswith("null", at):
            return False
        return plan.is_repeated or not json_scalars.takes_null(plan.field)

    def _token_end(self, at: int) -> int:
        self.has_escape = False
        if self._char(at) == ord('"'):
            return self._string_end(at, ord(" "))
        end = self._word_end(at)
        is_number = _is_digit(self._char(at + (self._char(at) == ord("-"))))
        return end if is_number or (at >= 0 and self.text[at:end] in ("true", "false", "null")) else DECLINED

    def _field(self, plan: FieldPlan, at: int, depth: int, out: bytearray) -> int:
        if not plan.is_repeated:
            return self._value(plan, at, depth, out)
        if self._char(at) != (ord("{") if plan.is_map else ord("[")):
            return DECLINED
        if plan.is_map:
            return self._closed(self.entries(plan, set(), depth, out, at + 1, True), ord("}"))
        if not plan.is_packed:
            return self._closed(self.items(plan, depth, out, at + 1, True), ord("]"))
        payload = _open_field(out, plan)
        at = self._closed(self.items(plan, depth, out, at + 1, True), ord("]"))
        _close_field(out, plan, payload)
        return at

    def _value(self, plan: FieldPlan, at: int, depth: int, out: bytearray) -> int:
        payload = _open_field(out, plan)
        if plan.conversion == MESSAGE:
            at = self._message(plan.message(), at, depth + 1, out)
        else:
            at = self._put_payload(plan, at, self._token_end(at), out)
        if at >= 0:
            _close_field(out, plan, payload)
        return at

    def _message(self, message: MessagePlan, at: int, depth: int, out: bytearray) -> int:
        if depth >= MAX_DEPTH or at < 0:
            return DECLINED
        if message.is_special:
            return self._special(message, at, depth, out)
        if self._char(at) != ord("{"):
            return DECLINED
        return self._closed(self.members(message, {}, depth, out, at + 1, True), ord("}"))

    def _special(self, message: MessagePlan, at: int, depth: int, out: bytearray) -> int:
        if message.name == ANY_TYPE:
            return DECLINED
        if message.name not in well_known.STRINGS:
            number = well_known.member_for(message.name, self.text[at : at + 1])
            return self._field(message.by_number[number], at, depth, out)
        end = self._name_end(at)
        if end < 0:
            return DECLINED
        try:
            out += well_known.parse_string(message.name, json_scalars.string_of(self.text[at:end]))
        except ValueError:
            return DECLINED
        return end
