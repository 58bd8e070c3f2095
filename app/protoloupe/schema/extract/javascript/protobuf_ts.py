"""The code that protobuf-ts generates. Each message's class lists its fields as data."""

import re
from typing import Final

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.javascript.modules import Module, parts_after, typescript_enums
from protoloupe.schema.extract.js_code import Code
from protoloupe.schema.extract.partial_schema import SCALARS, PartialField

_CAVEAT: Final = "protobuf-ts code does not tell the syntax, services, defaults, required fields, groups or extensions"
_SIGN: Final = re.compile(r"""super\(["'][\w.]+["'],\s*\[\s*(?:\{\s*no\s*:|\].{0,400}internalBinaryRead)""", re.DOTALL)
_CLASS: Final = re.compile(
    r"(?:\bclass\s+([\w$]+)|(?<![\w$])([\w$]+)\s*=\s*class)\s+extends\s[^{;]{0,200}\{\s*constructor\(\)\s*\{\s*"
    r"""super\(["']([\w.]+)["'],\s*\[""",
    re.ASCII,
)
_INSTANCE: Final = re.compile(r"(?<![\w$])([\w$]+)\s*=\s*new\s+([\w$]+)")
_FIELD: Final = re.compile(r"""\s*,?\s*(\{)\s*no:\s*(\d{1,9}(?:e\d)?),\s*name:\s*["'](\w+)["']""", re.ASCII)
_SCALAR: Final = re.compile(r"\b([TK]):\s*(\d\d?)\b")
_MESSAGE: Final = re.compile(r"\bT:\s*\(\)\s*=>\s*([\w$.]+)")
_ENUM: Final = re.compile(r"""\bT:\s*\(\)\s*=>\s*\[["']([\w.]+)["'],\s*([\w$.]+)(?:,\s*["'](\w*))?""", re.ASCII)
_NOTED_ENUM: Final = re.compile(r"@generated from protobuf enum (?:value: (\w+) = (-?\d{1,10})|([\w.]+))", re.ASCII)
_SCALAR_NAMES: Final = {str(number): name[5:].lower() for name, number in FieldDescriptorProto.Type.items()}


def read(source: SourceCode, findings: Findings) -> None:
    if not _SIGN.search(source.text) and "@generated from protobuf enum " not in source.text:
        return
    code = Code(source.text)
    module, classes = Module(source, code.text, _CAVEAT), list(_CLASS.finditer(source.text))
    full_names = {each[1] or each[2]: each[3] for each in classes}
    module.defined = {name: full_names[kind] for name, kind in _INSTANCE.findall(source.text) if kind in full_names}
    _read_enums(source.text, code.text, module)
    for each, part in parts_after(classes):
        fields, at = module.partial.messages.setdefault(each[3], {}), 1
        while (head := _FIELD.match(part.text, at)) and (at := part.block_end(head.end(1)) + 1) <= len(part.text):
            if field := _read_field(part.text[head.end() : at].partition("options:")[0], module):
                field.number, field.name = int(float(head[2])), head[3]
                fields[field.number] = field
        if not part.text[at:].lstrip(", \t\r\n").startswith("]"):
            findings.warn_cut(source.name)
    module.report(findings)


def _read_enums(commented: str, text: str, module: Module) -> None:
    """The code leaves off a prefix that the values share. Comments have it, and so does a field of that enum."""
    values: dict[str, int] = {}
    for value, number, name in _NOTED_ENUM.findall(commented):
        if name:
            values = module.partial.enums.setdefault(name, {})
        else:
            values[value] = int(number)
    local = typescript_enums(text)
    for name, reference, prefix in _ENUM.findall(commented):
        if found := local.get(reference.removeprefix("exports.")):
            module.partial.enums.setdefault(name, {prefix + value: number for value, number in found.items()})


def _read_field(text: str, module: Module) -> PartialField | None:
    scalars = {key: _SCALAR_NAMES.get(number, "") for key, number in _SCALAR.findall(text)}
    if enum := _ENUM.search(text):
        field = PartialField("", 0, f".{enum[1]}", kind="enum")
    elif message := _MESSAGE.search(text):
        field = module.typed(message[1], "message")
    elif scalars.get("T") in SCALARS:
        field = PartialField("", 0, scalars["T"])
    else:
        return None
    words = dict(re.findall(r"""\b(oneof|jsonName|repeat):\s*["']?(\w+)""", text, re.ASCII))
    field.map_key, field.oneof, field.json_name = scalars.get("K"), words.get("oneof"), words.get("jsonName")
    if words.get("repeat", "0") != "0":
        field.label, field.is_packed = "repeated", words["repeat"] == "1"
    return field
