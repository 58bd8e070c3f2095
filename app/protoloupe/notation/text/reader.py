"""Text format to wire bytes.

A name that is a number is read as `protoc --decode_raw` writes it, whatever the schema says of that number. Beyond
that, `< >` holds a group and `[ ]` a packed list.
"""

import re
from collections.abc import Iterable
from typing import Final

from protoloupe.lazy import cached
from protoloupe.notation.base_reader import Reader, Step, excerpt
from protoloupe.notation.field_names import NamedField, NamedLayout
from protoloupe.notation.grammar import CLOSERS, DEBUG_MARK, REDACTED, bracketed_name, skip
from protoloupe.notation.notes import NoteKind
from protoloupe.notation.reader_kernel import TextKernel, plan_of
from protoloupe.notation.scalars import is_utf8
from protoloupe.notation.text.scalars import PARSERS, parse_numbered
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec

TYPE_URL: Final = re.compile(
    r"(?!/)(?>[\w.~!$&()*+,;=/-]|%[0-9a-fA-F]{2})+/[A-Za-z_]\w*+(?>\.[A-Za-z_]\w*+)*+", re.ASCII
)


def is_redacted(text: str, at: int, field: NamedField) -> bool:
    """Whether a value is the mark that a debug string has for a secret, and not a list of an enum's value."""
    is_listed = field.is_repeated and field.enum and REDACTED[1:-1] in field.enum.payloads
    return text.startswith(REDACTED, at) and not is_listed


class TextReader(Reader):
    """The parser from text format to wire bytes."""

    notation = "text"

    @cached
    def _kernel(self) -> TextKernel:
        return TextKernel(self.text)

    def root(self, layout: NamedLayout) -> Step:
        self.at = skip(DEBUG_MARK, self.text, 0)
        return self._message(layout, "", 0)

    def _message(self, layout: NamedLayout, closer: str, depth: int) -> Step:
        out = bytearray()
        run = bytearray()  # neighbouring elements of `packed` share one length prefix
        packed: NamedField | None = None
        seen: dict[object, NamedField] = {}
        names, is_strict, kept = layout.by_text_name, self.is_strict, len(self.kept)

        def take_usual(at: int, is_first: bool) -> int:
            return at if packed else self._kernel.members(plan_of(layout, False), seen, depth, out, at, is_first)

        for member in self.members(closer, depth, take_usual):
            name, token = member.group(2, 4)
            field = names.get(name)
            if field is None and name[0] == "[":
                field = names.get(name := bracketed_name(name))
            if packed and field is not packed:
                out += codec.encode_field(packed.number, codec.LENGTH_DELIMITED, bytes(run))
                packed, run = None, bytearray()
            if field is None:
                out += yield self._other(layout, name, member, seen, depth)
                continue
            if not field.is_repeated and token != "[":
                self.check_once(field, seen, member.start(2))
            tokens = self._list_tokens(field, name, member) if token == "[" else (token,)
            for token in tokens:
                if field.kind == "message":
                    if token not in ("{", "<"):
                        raise self.expected(f"{{ to open the message {field.name}", self.at - len(token))
                    out += field.encode((yield self._message(field.layout, CLOSERS[token], depth + 1)))
                    continue
                try:
                    payload = PARSERS[field.kind](token, field)
                    if is_strict and field.checks_utf8 and not is_utf8(payload):
                        raise ValueError("it is not UTF-8")
                except ValueError as error:
                    self.bad_value(field, token, error)
                    continue
                if field.is_packed:
                    packed = field
                    run += payload
                else:
                    out += field.encode(payload)
        if packed:
            out += codec.encode_field(packed.number, codec.LENGTH_DELIMITED, bytes(run))
        return bytes(out + self.kept_since(kept) if self.kept else out)

    def _list_tokens(self, field: NamedField, name: str, member: re.Match[str]) -> Iterable[str]:
        if is_redacted(self.text, member.start(4), field):
            self.note(NoteKind.REDACTED, f"the value of {field.name} is redacted", member.start(2))
            self.at += len(REDACTED) - 1
            self.keep(name, member.start(4))
            return ()
        if not field.is_repeated:
            raise self.error(f"{field.name} is not repeated, so it takes no list", member.start(4))
        if not member[3] and field.kind != "message":
            raise self.expected(f": after {name}", member.start(4))
        return (item[2] for item in self.items())

    def _other(
        self, layout: NamedLayout, name: str, member: re.Match[str], seen: dict[object, NamedField], depth: int
    ) -> Step:
        """A member that is not a field of the schema."""
        token, at = member[4], member.start(2)
        if name[0].isdigit():
            return (yield from self._numbered(self.numbered_field(layout, name, at), token, depth))
        if layout.name == ANY_TYPE and "/" in name:
            return (yield from self._expanded_any(layout, name[1:-1], member, seen, depth))
        if self.is_strict and name in layout.reserved_names:
            return (yield self.ignore(token, depth + 1))
        return (yield self.unknown_field(layout, name, member, depth))

    def _expanded_any(
        self, layout: NamedLayout, url: str, member: re.Match[str], seen: dict[object, NamedField], depth: int
    ) -> Step:
        token, at = member[4], member.start(2)
        if not TYPE_URL.fullmatch(url):
            raise self.error(f"{excerpt(url)} is not a type URL", at)
        if token not in ("{", "<"):
            raise self.expected("{ after the type URL", member.start(4))
        for field in layout.fields.values():
            if field in seen:  # the bytes of such an Any could not be paired with its text
                raise self.error(f"{field.name} is given twice", at)
            seen[field] = field
        inner = layout.inside_any(url, self.context)
        if inner:
            value = yield self._message(inner, CLOSERS[token], depth + 1)
        else:
            value = yield self.unknown_any(url, at, token, depth + 1)
        return layout.fields[1].encode(url.encode()) + (layout.fields[2].encode(value) if value else b"")

    def _numbered(self, field: NamedField, token: str, depth: int) -> Step:
        wire_type = codec.START_GROUP if token == "<" else codec.LENGTH_DELIMITED
        try:
            if token == "[":
                run = bytearray()
                for item in self.items():
                    element_type, element = parse_numbered(token := item[2], field.reading.removeprefix("packed "))
                    if element_type == codec.LENGTH_DELIMITED:
                        raise ValueError("a list under a field number is packed, and holds only numbers")
                    run += element
                payload = bytes(run)
            elif token in CLOSERS:
                payload = yield self._message(field.layout, CLOSERS[token], depth + 1)
            else:
                wire_type, payload = parse_numbered(token, field.reading)
        except ValueError as error:
            self.bad_value(field, token, error)
        return codec.encode_field(field.number, wire_type, payload)
