"""The code that protoc generates for the google-protobuf library, and so for gRPC-web.

A message's `deserializeBinaryFromReader` gives its fields. The comments of its getters, where a minifier has not
removed them, give their true names and which enum each has.
"""

import re
from typing import Final

from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.javascript.decoders import SWITCH
from protoloupe.schema.extract.javascript.modules import Module, parts_after
from protoloupe.schema.extract.js_code import Code
from protoloupe.schema.extract.partial_schema import SCALARS, Kind, PartialField

_CAVEAT: Final = (
    "google-protobuf code does not tell the syntax, services, defaults or extensions; without its comments, field "
    "names are inferred from their accessors and an enum reads as int32"
)
_FUNCTION: Final = re.compile(
    r"(?<![\w.])proto\.([\w.]+)\.(deserializeBinaryFromReader|serializeBinaryToWriter)\s*=\s*function\s*\([^()]*\)\s*\{",
    re.ASCII,
)
_ONLY_CASE: Final = re.compile(
    r"getFieldNumber\(\)[^{}]{0,40}?===?\s*(\d{1,9})|(\d{1,9})\s*===?\s*[\w$]+\.getFieldNumber"
)
_OBJECT: Final = re.compile(
    r"(?<![\w.])proto\.([\w.]+)\s*=\s*\{((?:\s*\w+\s*:\s*-?\d{1,10}(?:e\d)?\s*,?)++)\}", re.ASCII
)
_READ: Final = re.compile(r"\.read(Packed|Packable)?([A-Z]\w*?)(?:String|RequireUtf8|Into)?\b")
_ACCESSOR: Final = re.compile(r"\.(set|add|get)([A-Z]\w*)\(", re.ASCII)
_MESSAGE: Final = re.compile(r"(?<![\w$.])([\w$.]+)\.deserializeBinaryFromReader")
_PACKAGE: Final = re.compile(r"\.extend\(\s*[\w$]+,\s*proto\.([\w.]+)\)", re.ASCII)
_GETTER: Final = re.compile(
    r"\* (optional|repeated|required|map<\w+,) [\w.>]+ (\w+) = (\d{1,9});(?:(?!\*/).){0,600}?@return \{([^{}]*)\}"
    r"\s*\*/\s*proto\.([\w.]+)\.prototype\.get",
    re.ASCII | re.DOTALL,
)


def read(source: SourceCode, findings: Findings) -> None:
    if ".deserializeBinaryFromReader" not in source.text and "goog.exportSymbol('proto." not in source.text:
        return
    module, functions = Module(source, source.text, _CAVEAT), list(_FUNCTION.finditer(source.text))
    messages = module.partial.messages
    for function, code in parts_after(functions):
        if code.block_end(1) == len(code.text):
            findings.warn_cut(source.name)
        if function[2] == "deserializeBinaryFromReader":
            messages[function[1]] = _read_fields(code, module)
            continue
        body = code.text[: code.block_end(1)]
        packed = set(re.findall(r"\.writePacked\w+\(\s*(\d+)", body))
        for field in messages.get(function[1], {}).values():
            field.is_packed = str(field.number) in packed
    _read_enums_and_oneofs(source.text, module)
    _read_comments(source.text, messages)
    for package in _PACKAGE.findall(source.text):
        inside = (name for name in messages if name.startswith(f"{package}."))
        module.defined |= {name.removeprefix(f"{package}."): name for name in inside}
    module.report(findings)


def _read_fields(code: Code, module: Module) -> dict[int, PartialField]:
    end, fields = code.block_end(1), {}
    cases = list(code.cases(switch.end())) if (switch := SWITCH.search(code.text, 0, end)) else []
    if not switch and (only := _ONLY_CASE.search(code.text, 0, end)):  # what a minifier makes of one case
        cases = [(only[1] or only[2], only.end(), end)]
    for label, case_start, case_end in cases:
        is_whole = case_end < len(code.text)
        if label.isdigit() and is_whole and (field := _read_case(code.text[case_start:case_end], module)):
            field.number = int(label)
            fields[field.number] = field
    return fields


def _read_case(text: str, module: Module) -> PartialField | None:
    accessor, reads = _ACCESSOR.search(text), _READ.findall(text)
    types = ["int32" if name == "Enum" else name.lower() for _, name in reads]
    scalars = [name for name in types if name in SCALARS]
    if not accessor:
        return None
    if message := _MESSAGE.search(text):
        kind: Kind = "group" if "group" in types else "message"
        is_full = message[1].startswith("proto.")
        field = PartialField("", 0, message[1][5:], kind=kind) if is_full else module.typed(message[1], kind)
    elif scalars:
        field = PartialField("", 0, scalars[-1])
    else:
        return None
    verb, name = accessor.groups()
    if "Map.deserializeBinary" in text and scalars:
        name, field.map_key = name.removesuffix("Map"), scalars[0]
    elif verb == "add" or any(manner for manner, _ in reads):
        name, field.label = name if verb == "add" else name.removesuffix("List"), "repeated"
    field.name = _snake_case(name)
    return field


def _read_enums_and_oneofs(text: str, module: Module) -> None:
    for name, body in _OBJECT.findall(text):
        values = {value: int(float(number)) for value, number in re.findall(r"(\w+)\s*:\s*([-\de]+)", body)}
        first = next(iter(values))
        if not (name.endswith("Case") and first.endswith("_NOT_SET")):
            module.partial.enums[name] = values
            continue
        for field in module.partial.messages.get(name.rpartition(".")[0], {}).values():
            if field.number in values.values():
                field.oneof = first.removesuffix("_NOT_SET").lower()


def _read_comments(commented: str, messages: dict[str, dict[int, PartialField]]) -> None:
    for label, name, number, returned, owner in _GETTER.findall(commented):
        if field := messages.get(owner, {}).get(int(number)):
            field.name = name.lower() if field.kind == "group" else name
            if label == "required":
                field.label = label
            if stated := re.search(r"proto(\.[\w.]+)", returned, re.ASCII):
                field.type, field.kind, field.imported = stated[1], field.kind or "enum", None


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
