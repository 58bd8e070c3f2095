"""JSON to wire bytes.

With no schema, names are field numbers and an array holds a field's occurrences. A bare value has the field's
reading, or else the type that JSON gives it. Any other names its type: `{"fixed32": 7}`, `{"packed": [1, 2]}`.
"""

import re
from collections.abc import Iterable
from functools import partial
from typing import Final

from protoloupe.notation import well_known
from protoloupe.notation.base_reader import Reader, Step, excerpt
from protoloupe.notation.context import TypeContext
from protoloupe.notation.field_names import PLAIN, NamedField, NamedLayout, root_layout
from protoloupe.notation.grammar import RESULT_NAME, RESULT_OPENER, skip
from protoloupe.notation.json.scalars import PARSERS, parse_key, string_of, takes_null, unquoted
from protoloupe.notation.reader_kernel import JsonKernel, Kernel, field_plan_of, plan_of
from protoloupe.schema.fields import ANY_TYPE
from protoloupe.wire import codec

TYPE_NAMES: Final = frozenset({*PLAIN, "packed", "group"})
FIELD_NUMBER: Final = re.compile(r"[1-9][0-9]*")


class JsonReader(Reader):
    """The parser from ProtoJSON to wire bytes."""

    notation = "json"

    def __init__(self, text: str, context: TypeContext, *, is_strict: bool, keeps_unknown: bool = False) -> None:
        super().__init__(text, context, is_strict=is_strict, keeps_unknown=keeps_unknown)
        self._type_urls: dict[int, str] = {}  # by where each object's members start, so that no text is searched twice
        self._kernel = JsonKernel(text)

    def root(self, layout: NamedLayout) -> Step:
        if not self.is_strict and (start := wrapped_start(self.text, layout)):
            self.at = start + 1
            return (yield self._object(layout, 0))
        first = self.grammar.item.match(self.text)
        if not first or first[1] or not first[2] or (first[2] != "{" and layout.name not in well_known.SPECIAL):
            raise self.expected("{", 0)
        self.at = first.end()
        data = yield self._message(layout, first[2], 0)
        if skip(self.grammar.gap, self.text, self.at) < len(self.text):
            raise self.expected("the end of the text", self.at)
        return data

    def passed(self, start: int, member: re.Match[str]) -> None:
        if unquoted(member[2]) == "@type":
            self._type_urls[start] = member[4]

    def _require(self, token: str, opener: str, name: str) -> None:
        if token != opener:
            raise self.expected(f"{opener} to open {name or 'a message'}", self.at - len(token))

    def _message(self, layout: NamedLayout, token: str, depth: int) -> Step:
        if layout.name in well_known.SPECIAL:
            return self._special(layout, token, depth)
        self._require(token, "{", layout.name)
        return self._object(layout, depth)

    def _object(self, layout: NamedLayout, depth: int, *, is_in_any: bool = False) -> Step:
        out = bytearray()
        seen: dict[object, NamedField] = {}
        names, kept = layout.by_json_name, len(self.kept)
        take_usual = partial(self._kernel.members, plan_of(layout, True), seen, depth, out)
        for member in self.members("}", depth, take_usual):
            name, token = member.group(2, 4)
            field = names.get(name[1:-1]) or names.get(name := unquoted(name))
            if field is None:
                if not layout.name and FIELD_NUMBER.fullmatch(name):
                    out += yield self._occurrences(self.numbered_field(layout, name, member.start(2)), token, depth)
                elif not (is_in_any and name == "@type"):
                    yield self.unknown_field(layout, name, member, depth)
                continue
            if token == "null" and (field.is_repeated or not takes_null(field)):
                continue
            self.check_once(field, seen, member.start(2))
            if field.is_repeated:
                out += yield (self._map if field.is_map else self._list)(field, token, depth)
            elif field.kind == "message":
                out += field.encode((yield self._message(field.layout, token, depth + 1)))
            else:
                out += self._scalar(field, token)
        return bytes(out + self.kept_since(kept) if self.kept else out)

    def _scalar(self, field: NamedField, token: str, name: str = "") -> bytes:
        """The whole field, or nothing for an enum value that the schema lacks."""
        try:
            return field.encode(PARSERS[field.kind](token, field))
        except ValueError as error:
            self.bad_value(field, token, error, name)
            return b""

    def _list(self, field: NamedField, token: str, depth: int) -> Step:
        self._require(token, "[", f"the list {field.name}")
        if field.is_packed:
            run = self._run(field, field)
            return codec.encode_field(field.number, codec.LENGTH_DELIMITED, run) if run else b""
        out = bytearray()
        for item in self.items(partial(self._kernel.items, field_plan_of(field, True), depth, out)):
            if field.kind == "message":
                out += field.encode((yield self._message(field.layout, item[2], depth + 1)))
            else:
                out += self._scalar(field, item[2])
        return bytes(out)

    def _run(self, field: NamedField, element: NamedField) -> bytes:
        run, parse = bytearray(), PARSERS[element.kind]
        take_usual = partial(self._kernel.items, field_plan_of(field, True), 0, run) if field.is_packed else None
        for item in self.items(take_usual):
            try:
                run += parse(item[2], element)
            except ValueError as error:
                self.bad_value(field, item[2], error)
        return bytes(run)

    def _map(self, field: NamedField, token: str, depth: int) -> Step:
        self._require(token, "{", f"the map {field.name}")
        out = bytearray()
        seen: set[bytes] = set()
        key_field, value_field = field.layout.fields[1], field.layout.fields[2]
        take_usual = partial(self._kernel.entries, field_plan_of(field, True), seen, depth, out)
        for member in self.members("}", depth, take_usual):
            try:
                key = key_field.encode(parse_key(member[2], key_field))
                if key in seen and self.is_strict:
                    raise ValueError("it is given twice")
            except ValueError as error:
                what = f"a key of {field.name} cannot be {excerpt(member[2])}: {error}"
                raise self.error(what, member.start(2)) from None
            if key in seen:
                what = f"the key {excerpt(member[2])} of {field.name} is given twice"
                self.given_twice(what, member.start(2), "the last one counts")
            seen.add(key)
            if value_field.kind == "message":
                value = value_field.encode((yield self._message(value_field.layout, member[4], depth + 2)))
            else:
                value = self._scalar(value_field, member[4], f"{field.name}[{member[2]}]")
            if value:
                out += field.encode(key + value)
        return bytes(out)

    def _special(self, layout: NamedLayout, token: str, depth: int) -> Step:
        self.check_depth(depth)
        if layout.name == ANY_TYPE:
            return (yield self._any(layout, token, depth))
        if layout.name in well_known.STRINGS:
            try:
                return well_known.parse_string(layout.name, string_of(token))
            except ValueError as error:
                raise self.error(f"{error}, found {excerpt(token)}", self.at - len(token)) from None
        field = layout.fields[well_known.member_for(layout.name, token[0])]
        if field.is_repeated:
            return (yield (self._map if field.is_map else self._list)(field, token, depth))
        if field.kind == "message":
            return field.encode((yield self._special(field.layout, token, depth + 1)))
        return self._scalar(field, token)

    def _any(self, layout: NamedLayout, token: str, depth: int) -> Step:
        self._require(token, "{", "an Any")
        start = self.at
        first = self.grammar.member.match(self.text, start)
        if first and first[5] == "}":
            return (yield self.ignore(token, depth))
        if first and first[2] == '"@type"':
            self._type_urls[start] = first[4]
        elif start not in self._type_urls:
            yield self.ignore(token, depth)
            self.at = start
        url = unquoted(self._type_urls.pop(start, '""'))
        if "/" not in url or not url.isprintable():
            raise self.error('an Any needs "@type", with a URL such as "type.googleapis.com/my.Message"', start - 1)
        inner = layout.inside_any(url, self.context)
        value, kept = b"", len(self.kept)
        if inner is None:
            yield self.unknown_any(url, start - 1, token, depth)
        elif inner.name not in well_known.SPECIAL:
            value = yield self._object(inner, depth + 1, is_in_any=True)
        else:
            has_value = False
            for member in self.members("}", depth):
                if (name := unquoted(member[2])) == "value":
                    if has_value:
                        self.given_twice("value is given twice", member.start(2), "the last one counts")
                    has_value = True
                    value = yield self._special(inner, member[4], depth + 1)
                elif name != "@type":
                    yield self.unknown_field(layout, name, member, depth)
        packed = layout.fields[2].encode(value) if value else b""
        return layout.fields[1].encode(url.encode()) + packed + self.kept_since(kept)

    def _occurrences(self, field: NamedField, token: str, depth: int) -> Step:
        if token != "[":
            return b"" if token == "null" else (yield self._numbered(field, token, depth))
        out = bytearray()
        for item in self.items():
            out += yield self._numbered(field, item[2], depth)
        return bytes(out)

    def _numbered(self, field: NamedField, token: str, depth: int) -> Step:
        if token != "{":
            return self._typed(field, field.reading if field.reading in PLAIN else _natural_type(token), token)
        first = self.grammar.member.match(self.text, self.at)
        if not first or not first[2] or (kind := unquoted(first[2])) not in TYPE_NAMES:
            return field.encode((yield self._object(field.layout, depth + 1)))
        members = self.members("}", depth)
        token = next(members)[4]
        if kind == "group":
            self._require(token, "{", "a group")
            data = codec.encode_field(field.number, codec.START_GROUP, (yield self._object(field.layout, depth + 1)))
        elif kind == "packed":
            self._require(token, "[", "a packed list")
            data = field.encode(self._run(field, PLAIN.get(field.reading.partition(" ")[2], PLAIN["uint64"])))
        else:
            data = self._typed(field, kind, token)
        for extra in members:
            raise self.expected(f'}} after the value of "{kind}"', extra.start(2))
        return data

    def _typed(self, field: NamedField, kind: str, token: str) -> bytes:
        try:
            return codec.encode_field(field.number, PLAIN[kind].wire_type, PARSERS[kind](token, PLAIN[kind]))
        except ValueError as error:
            self.bad_value(field, token, error)
            return b""


def opens_wrapped(text: str, layout: NamedLayout) -> re.Match[str] | None:
    """Matches the start of `{"result": {`, unless the type has such a field or takes any name."""
    has_field = not layout.name or RESULT_NAME in layout.by_json_name or layout.name in well_known.SPECIAL
    return None if has_field else RESULT_OPENER.match(text)


def wrapped_start(text: str, layout: NamedLayout) -> int | None:
    """Where the message opens in `{"result": {...}}`, if that is all of the text."""
    if not (opener := opens_wrapped(text, layout)):
        return None
    end = Kernel(text).bracket_end(opener.end(), {}, len(text))
    return opener.end() if text[end:].strip(" \t\r\n") == "}" else None


def read_usual(texts: Iterable[bytes], context: TypeContext) -> list[bytes | None]:
    """The wire bytes of many small messages in UTF-8. None for each that needs a `JsonReader`, as for a note."""
    plan = plan_of(root_layout(context), True)

    def read(text: bytes) -> bytes | None:
        try:
            return JsonKernel(text.decode()).document(plan)
        except UnicodeDecodeError:
            return None

    return list(map(read, texts))


def _natural_type(token: str) -> str:
    if token[0] == '"':
        return "string"
    if token in ("true", "false"):
        return "bool"
    return "uint64" if token.isdigit() else "int64" if token[1:].isdigit() else "double"
