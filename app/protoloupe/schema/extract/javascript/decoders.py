"""The JavaScript decoders that protobuf.js and Netron generate.

Both switch on the field number in a `decode` function, so a case's calls give the field's type and its target gives
the name. The rest is optional detail: oneofs, defaults, packing, and which integers are enums.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from decimal import Decimal
from typing import Final

from protoloupe import progress
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.javascript.modules import drop_well_known
from protoloupe.schema.extract.js_code import STRING, Code
from protoloupe.schema.extract.literals import unescape
from protoloupe.schema.extract.partial_schema import SCALARS, PartialField, PartialSchema
from protoloupe.wire.codec import LENGTH_DELIMITED, make_tag

_CAVEAT: Final = (
    "a JavaScript decoder does not tell the syntax, the files, services, reserved numbers or options, and may not tell "
    "an enum from an int32 or whether a field is packed; protobuf.js turns field names into camelCase by default"
)
_PATH: Final = r"(?<![\w$.])[\w$][\w$.]*"
_MEMBER: Final = r"""(?:\.(\w+)|\[["']([\w.]+)["']\])"""
_SIGN: Final = re.compile(r"static decode\(|\.decode\s*=\s*function\b")
_FUNCTION: Final = re.compile(
    r"(?:static\s+(decode|decodeText)|\.(decode|encode|toObject)\s*=\s*function\s*[\w$]*)\s*\(([\w$]+)[^(){}]*\)\s*\{"
)
_CREATION: Final = re.compile(rf"({_PATH})\s*=\s*(?:[\w$]+\s*\|\|\s*)?new\s+([\w$.]+)", re.ASCII)
_ROOT: Final = re.compile(rf"({_PATH})\s*=\s*[\w$]+\.roots\b")
SWITCH: Final = re.compile(r"switch\s*\([^{;]{0,200}\{")
_NUMBER_SWITCH: Final = re.compile(r"switch\s*\([^{;]{0,200}>>>=?\s*3\s*\)\s*\{")
_ONLY_CASE: Final = re.compile(r">>>\s*3\s*===?\s*(\d{1,9})")  # what a minifier makes of a switch with one case
_SCOPED_ENUM_VALUE: Final = re.compile(
    r"""\[(?:[\w$]+\[-?[\de]+\]\s*=\s*)?["'](\w+)["']\]\s*=\s*(-?\d{1,10}(?:e\d)?)\b""", re.ASCII
)
_ENUM_OBJECT: Final = re.compile(rf"""({_PATH})\s*=\s*\{{(?=\s*["']?\w+["']?\s*:\s*-?\d)([^{{}}]*)""", re.ASCII)
_ENUM_MEMBER: Final = re.compile(r"""\b(\w+)["']?\s*:\s*(-?\d{1,10})(?=[,\s])""", re.ASCII)
_ONEOF_SET: Final = re.compile(rf"({_PATH})\.(\w+)Set\s*\|\|\s*new Set\(\[([^][]*)\]", re.ASCII)
_ONEOF_GETTER: Final = re.compile(r"""prototype,\s*["'](\w+)["'],\s*\{[^{}[]*oneOfGetter\([^[]{0,40}\[([^][]*)\]""")
_TEXT: Final = rf"{STRING}|`(?:[^`\\]|\\.)*+`"
# A minifier joins statements with commas, so a value ends at the first one outside its brackets.
_EXPRESSION: Final = r"(?:[^,;\n(){}[\]]|\([^();\n]{0,200}\)|\[[^][;\n]{0,200}\]){1,200}+"
_DEFAULT: Final = re.compile(rf"({_PATH})\.prototype{_MEMBER}\s*=\s*({_TEXT}|{_EXPRESSION})\s*[,;)}}\n]")
_PLAIN_DEFAULT: Final = re.compile(
    r"""(?:^|:\s*|create\(|BigInt\(["']?)"""
    r"""(-?(?:0x[\da-f]{1,16}|(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[+-]?\d{1,3})?|Infinity|1/0)|NaN)n?["']?\)?$"""
)
_REQUIRED: Final = re.compile(r"(?:missing required|Expected) '(\w+)'")
_DOCUMENTED: Final = re.compile(r"@member \{([^{}\n]*)\} (\w+)\s*\* @memberof ([\w.]+)")


def read(source: SourceCode, findings: Findings) -> None:
    if not _SIGN.search(source.text) or not re.search(r"reader\.position|\.Reader\b|\.skipType\(", source.text):
        return
    code = Code(source.text)
    found = PartialSchema(source.proto_name, _CAVEAT)
    _Decoders(code, found).read(source.text)
    if not found.messages:
        return
    used = {field.type[1:] for fields in found.messages.values() for field in fields.values() if field.kind}
    if code.is_cut or not used <= found.messages.keys() | found.enums.keys():  # whole files define all that they use
        findings.warn_cut(source.name)
    drop_well_known(found)
    findings.add_partial(found, source)


class _Decoders:
    def __init__(self, code: Code, partial: PartialSchema) -> None:
        self._code = code
        self._text = code.text
        self._partial = partial
        root = _ROOT.search(code.text) if ".roots" in code.text else None
        self._root = f"{root[1] if root else '$root'}."
        self._by_name: dict[tuple[str, str], PartialField] = {}
        self._decoders: list[tuple[int, str]] = []  # where each starts, and its message

    def read(self, commented: str) -> None:
        self._read_enums()
        functions = list(_FUNCTION.finditer(self._text))
        limits = [*(function.start() for function in functions[1:]), len(self._text)]
        for is_first_pass in (True, False):
            for function, limit in zip(functions, limits, strict=False):
                progress.report("Reading generated code", limit, len(self._text))
                kind, start = function[1] or function[2], function.end()
                end = min(limit, self._code.block_end(start))
                if (kind == "decode") != is_first_pass:
                    continue
                if kind == "decode":
                    self._read_decoder(function[3], start, end)
                elif kind == "decodeText":
                    self._read_text_decoder(start, end)
                else:
                    self._read_writer(kind, self._code.scope_at(start), self._text[start:end])
        for types, name, owner in _DOCUMENTED.findall(commented):
            for enum in self._partial.enums.keys() & re.findall(r"\w+(?:\.\w+)*", types):
                self._mark_enum(owner, name, enum)
        self._read_oneofs()
        self._read_defaults()

    def _full_name(self, path: str) -> str:
        return path.removeprefix(self._root)

    def _read_enums(self) -> None:
        if "static decode(" in self._text:
            for path, members in _ENUM_OBJECT.findall(self._text):
                values = {name: int(number) for name, number in _ENUM_MEMBER.findall(members)}
                self._partial.enums[self._full_name(path)] = values
            return
        for match in _SCOPED_ENUM_VALUE.finditer(self._text):
            scope = self._code.scope_at(match.start())
            is_alias = "=" not in match[0].partition(match[1])[0] and match[0].count("[") == 1
            if scope and (scope in self._partial.enums or not is_alias):
                self._partial.enums.setdefault(scope, {})[match[1]] = int(float(match[2]))

    def _read_decoder(self, reader: str, start: int, end: int) -> None:
        creation = _CREATION.search(self._text, start, end)
        body = self._text[start:end]
        if not creation or creation.end() == len(self._text) or not ("skipType" in body or end == len(self._text)):
            return
        owner = self._full_name(creation[2])
        self._decoders.append((start, owner))
        fields = self._partial.messages.setdefault(owner, {})
        switch = _NUMBER_SWITCH.search(self._text, start, end)
        required = set(_REQUIRED.findall(body))
        cases = list(self._code.cases(switch.end())) if switch else []
        if only := _ONLY_CASE.search(self._text, start, switch.start() if switch else end):
            cases = [(only[1], only.end(), end)]
        if self._code.scope_at(start) != owner and "static decode(" not in self._text[max(0, start - 80) : start]:
            self._partial.enums.clear()  # a minifier has flattened the scopes that name them
        for label, case_start, case_end in cases:
            field = self._read_case(reader, creation[1], case_start, case_end)
            if not field or not label.isdigit():
                continue
            field.number = int(label)
            self._by_name[owner, field.name] = field
            if field.name in required:
                field.label = "required"
            if "." in field.name:  # an extension goes by its full name
                self._partial.extensions[field.name.lstrip(".")] = field
                self._partial.extendable.add(owner)
                field.name, field.extendee = field.name.rpartition(".")[2], owner
            else:
                fields[field.number] = field

    def _read_case(self, reader: str, message: str, start: int, end: int) -> PartialField | None:
        code = self._text[start:end]
        target = re.search(rf"(?<![\w$.]){re.escape(message)}{_MEMBER}", code, re.ASCII)
        reads = list(self._reads(reader, code))
        is_whole = end < len(self._text) or re.search(r"(?:break|continue);[\s}]*\Z", code)
        if not target or not reads or not is_whole:
            return None
        field = reads[-1]
        field.name = target[1] or target[2]
        if len(reads) > 1 and re.search(r"\.entry\(|emptyObject", code):
            field.map_key, field.label = reads[-2].type, "repeated"
        elif re.search(r"\.(?:push|array)\(", code) or field.label == "repeated":
            field.label, field.is_packed = "repeated", True
        return field

    def _reads(self, reader: str, code: str) -> Iterator[PartialField]:
        """What a case takes from the reader, apart from the length of a packed run or of a message."""
        reader = re.escape(reader)
        message = rf"({_PATH})\.decode\(\s*{reader}\s*(,\s*{reader}\.\w+\(\))?"
        scalar = rf"(?<![\w$.]){reader}\.(\w+?)(Verify)?\((?!\)\s*\+)"
        for match in re.finditer(f"{message}|{scalar}", code, re.ASCII):
            if match[1]:
                yield PartialField("", 0, f".{self._full_name(match[1])}", kind="message" if match[2] else "group")
            elif match[3] in SCALARS:
                yield PartialField("", 0, match[3])
            elif match[3].removesuffix("s") in SCALARS:
                yield PartialField("", 0, match[3][:-1], "repeated")

    def _read_text_decoder(self, start: int, end: int) -> None:
        creation, switch = _CREATION.search(self._text, start, end), SWITCH.search(self._text, start, end)
        if creation and switch:
            for name, case_start, case_end in self._code.cases(switch.end()):
                if enum := re.search(r"\.enum\(([\w$.]+)\)", self._text[case_start:case_end], re.ASCII):
                    self._mark_enum(self._full_name(creation[2]), name, self._full_name(enum[1]))

    def _read_writer(self, kind: str, owner: str, body: str) -> None:
        if kind == "toObject":
            for path, name, quoted in re.findall(rf"({_PATH})\[[\w$]+{_MEMBER}", body, re.ASCII):
                if self._full_name(path) in self._partial.enums:
                    self._mark_enum(owner, name or quoted, self._full_name(path))
            return
        tags = {int(tag) for tag in re.findall(r"\w\.uint32\(\s*(\d{1,10})\s*\)", body)}
        for field in self._partial.messages.get(owner, {}).values():
            field.is_packed = make_tag(field.number, LENGTH_DELIMITED) in tags

    def _mark_enum(self, owner: str, name: str, enum: str) -> None:
        field = self._by_name.get((owner, name))
        if field and field.type in ("int32", "uint32") and self._partial.enums.get(enum):
            field.type, field.kind = f".{enum}", "enum"

    def _read_oneofs(self) -> None:
        oneofs = [(self._full_name(path), name, members) for path, name, members in _ONEOF_SET.findall(self._text)]
        oneofs += [(self._code.scope_at(each.start()), each[1], each[2]) for each in _ONEOF_GETTER.finditer(self._text)]
        for owner, name, members in oneofs:
            names = re.findall(r"\w+", members)
            if name.startswith("_") and len(names) == 1:  # how proto3 spells `optional`
                continue
            for member in names:
                if field := self._by_name.get((owner, member)):
                    field.oneof = name

    def _read_defaults(self) -> None:
        is_named_in_full = "static decode(" in self._text
        for match in _DEFAULT.finditer(self._text):
            owner = self._full_name(match[1])
            if not is_named_in_full:
                # protobuf.js uses a local name, which a minifier changes. The message's own decoder is the next one.
                following = bisect_right(self._decoders, (match.start(), ""))
                owner = self._decoders[following][1] if following < len(self._decoders) else ""
            if field := self._by_name.get((owner, match[2] or match[3])):
                field.default = self._default(field, match[4].strip())

    def _default(self, field: PartialField, value: str) -> str | None:
        """A default as a descriptor spells it; None for the one that the type has anyway."""
        if field.type == "string":
            return unescape(value[1:-1]).decode("utf-8", "replace") or None if value[:1] in "\"'`" else None
        if field.type == "bool":
            return "true" if value in ("true", "!0") else None
        found = _PLAIN_DEFAULT.search(value)
        if not found or field.type == "bytes":
            return None
        spelt = found[1].replace("1/0", "Infinity")
        number = Decimal(int(spelt, 16) if "x" in spelt else spelt)
        if field.kind == "enum":
            names = [name for name, each in self._partial.enums[field.type[1:]].items() if each == number]
            return names[0] if names and names[0] != next(iter(self._partial.enums[field.type[1:]])) else None
        if field.type in ("float", "double"):
            return None if number == 0 else repr(float(number))
        return _integer_default(field.type, number)


def _integer_default(type_name: str, number: Decimal) -> str | None:
    if not number.is_finite() or number == 0 or number != int(number):
        return None
    # JavaScript rounds the largest 64-bit integers up, out of range.
    is_unsigned, bits = type_name.startswith(("uint", "fixed")), 32 if type_name.endswith("32") else 64
    lowest, highest = (0, (1 << bits) - 1) if is_unsigned else (-(1 << bits - 1), (1 << bits - 1) - 1)
    return str(max(lowest, min(int(number), highest)))
