"""The code that ts-proto generates. A message's `decode` gives its fields, and its interface which are enums."""

import re
from dataclasses import replace
from typing import Final

from protoloupe import progress
from protoloupe.schema.descriptors import join
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.javascript.modules import Module, typescript_enums
from protoloupe.schema.extract.js_code import Code
from protoloupe.schema.extract.partial_schema import SCALARS, PartialField
from protoloupe.wire.codec import LENGTH_DELIMITED, make_tag

_CAVEAT: Final = (
    "ts-proto code does not tell the syntax, services, defaults, required fields or extensions, nor oneofs unless they "
    "are unions; it turns field names into camelCase by default"
)
_PACKAGE: Final = re.compile(r"""\bprotobufPackage\s*=\s*["']([\w.]*)["']""", re.ASCII)
_CODEC: Final = re.compile(
    r"(?:\bconst\s+|\bexports\.)(\w+)(?::[^=;]{0,400})?\s*=\s*(\{)\s*(?:\$type:[^,]{0,400},\s*)?(?:en|de)code\(",
    re.ASCII,
)
_INTERFACE: Final = re.compile(r"\binterface\s+(\w+)\s*\{", re.ASCII)
_SWITCH: Final = re.compile(r"switch\s*\(tag\s*>>>\s*3\)\s*\{")
_TARGET: Final = re.compile(
    r"""\bmessage\.(\w+)[!?]?(\.push\(|\.set\(|\[|\s*=\s*\{\s*\$case:\s*["'](\w+))?""", re.ASCII
)
_MESSAGE: Final = re.compile(r"(?<![\w$.])([\w$.]+)\.decode\(\s*reader\s*(,)?")
_SCALAR: Final = re.compile(r"\breader\.(\w+)\(\)(?!\s*\+)")


def read(source: SourceCode, findings: Findings) -> None:
    package = _PACKAGE.search(source.text) if "protobufPackage" in source.text else None
    if not package and "function createBase" not in source.text:
        return
    code = Code(source.text)
    module = Module(source, code.text, _CAVEAT)
    codecs, enums = {each[1]: each.end(2) for each in _CODEC.finditer(code.text)}, typescript_enums(code.text)
    for name in sorted([*codecs, *enums]):  # `Order_Line` lies in `Order`, which comes before it
        outer = max((name[:at] for at, sign in enumerate(name) if sign == "_" and name[:at] in codecs), default="")
        scope = module.defined.get(outer) or (package[1] if package else "")
        module.defined[name] = join(scope, name[len(outer) + 1 :] if outer else name)
    for name, values in enums.items():
        module.partial.enums[module.defined[name]] = {key: values[key] for key in values if key != "UNRECOGNIZED"}
    heads = _INTERFACE.finditer(code.text)
    interfaces = {each[1]: code.text[each.end() : code.block_end(each.end())] for each in heads}
    for name, start in codecs.items():
        progress.report("Reading generated code", start, len(code.text))
        module.partial.messages[module.defined[name]] = _read_fields(code, start, interfaces.get(name, ""), module)
    _fold_map_entries(module.partial.messages)
    if code.is_cut:
        findings.warn_cut(source.name)
    module.report(findings)


def _read_fields(code: Code, start: int, interface: str, module: Module) -> dict[int, PartialField]:
    fields: dict[int, PartialField] = {}
    if not (switch := _SWITCH.search(code.text, start, code.block_end(start))):
        return fields
    tags = {int(tag) for tag in re.findall(r"writer\.uint32\((\d{1,10})\)", code.text[start : switch.start()])}
    for label, case_start, case_end in code.cases(switch.end()):
        is_whole = case_end < len(code.text)
        if label.isdigit() and is_whole and (field := _read_case(code.text[case_start:case_end], interface, module)):
            field.number = int(label)
            field.is_packed = make_tag(field.number, LENGTH_DELIMITED) in tags
            fields[field.number] = field
    return fields


def _read_case(text: str, interface: str, module: Module) -> PartialField | None:
    targets = _TARGET.findall(text)
    scalars = [name for name in _SCALAR.findall(text) if name in SCALARS]
    if not targets:
        return None
    holder, use, member = targets[-1]
    name = member or holder
    if message := _MESSAGE.search(text):
        field = module.typed(message[1], "message" if message[2] else "group")
    elif not scalars:
        return None
    elif scalars[-1] == "int32" and (enum := _declared_type(interface, name, is_member=bool(member))):
        field = module.typed(enum, "enum")
    else:
        field = PartialField("", 0, scalars[-1])
    field.name, field.oneof = name, holder if member else None
    if use and not member:
        field.label, field.map_key = "repeated", None if use == ".push(" else "string"
    return field


def _declared_type(interface: str, name: str, *, is_member: bool) -> str:
    """Empty for a plain number."""
    before = rf"""\$case:\s*["']{name}["'];\s*\w+""" if is_member else rf"\b{name}"
    found = re.search(rf"{before}\??:\s*(?:\|\s*)?(?:readonly\s+)?([\w.]+)", interface)
    return found[1] if found and found[1] != "number" else ""


def _fold_map_entries(messages: dict[str, dict[int, PartialField]]) -> None:
    for fields in list(messages.values()):
        for number, field in fields.items():
            if field.map_key and (entry := messages.get(field.type[1:], {})).keys() == {1, 2}:
                del messages[field.type[1:]]
                fields[number] = replace(entry[2], name=field.name, number=number, map_key=entry[1].type)
            else:
                field.map_key = None
