"""protobuf.js's JSON descriptors, as `pbjs -t json` writes them or as `json-module` code holds them."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from protoloupe import progress
from protoloupe.schema.descriptors import candidates, join
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.javascript.modules import drop_well_known
from protoloupe.schema.extract.js_code import STRING, Code
from protoloupe.schema.extract.partial_schema import SCALARS, PartialField, PartialSchema

_CAVEAT: Final = (
    "protobuf.js's JSON does not tell the files, and its services and options are left out; "
    "older versions turn field names into camelCase by default"
)
_START: Final = re.compile(r'\A\s*(\{)(?=\s*"(?:nested|options|edition)"\s*:)|\.addJSON\(\s*(\{)')
_BARE_KEY: Final = re.compile(rf"{STRING}|(?<![\w$])([A-Za-z_$][\w$]*)(?=\s*:)")
_NAME: Final = re.compile(r"\.?\w+(?:\.\w+)*", re.ASCII)

Definition = dict[str, Any]


def read(source: SourceCode, findings: Findings) -> None:
    if "nested" not in source.text or not _START.search(source.text):
        return
    code, partial = Code(source.text), PartialSchema(source.proto_name, _CAVEAT)
    for start in _START.finditer(code.text):
        text = code.text[start.end() - 1 : code.block_end(start.end()) + 1]
        try:
            root = json.loads(_BARE_KEY.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], text))
            _read_root({"nested": root} if start[2] else root, partial)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            findings.warn(f"{source.name} starts as a JSON descriptor of protobuf.js, but is not a sound one ({error})")
            return
    drop_well_known(partial)
    findings.add_partial(partial, source)


def _read_root(root: Definition, partial: PartialSchema) -> None:
    definitions = dict(_definitions(root))
    for name, each in definitions.items():
        progress.report("Reading generated code")
        if "values" in each:
            partial.enums[name] = {_name(value): int(number) for value, number in each["values"].items()}
        elif "extend" in each:
            scope, _, own_name = name.rpartition(".")
            field = partial.extensions[name] = _field(own_name, each, scope, definitions)
            field.extendee = _resolved(each["extend"], scope, definitions)
            partial.extendable.add(field.extendee)
        elif "fields" in each:
            fields = {key: _field(key, stated, name, definitions) for key, stated in each["fields"].items()}
            for oneof, members in each.get("oneofs", {}).items():
                for member in () if oneof.startswith("_") else members["oneof"]:  # `_` is how proto3 spells `optional`
                    fields[member].oneof = _name(oneof)
            partial.messages[name] = {field.number: field for field in fields.values()}


def _definitions(root: Definition) -> Iterator[tuple[str, Definition]]:
    """By their full names. Each takes the edition of what it lies in."""
    pending = [("", root)]
    for scope, outer in pending:
        for name, inner in outer.get("nested", {}).items():
            pending.append((join(scope, _name(name)), {"edition": outer.get("edition"), **inner}))
            yield pending[-1]


def _field(name: str, stated: Definition, scope: str, definitions: dict[str, Definition]) -> PartialField:
    field = PartialField(_name(stated.get("protoName", name)), int(stated["id"]), _name(stated["type"]))
    if field.type not in SCALARS:
        field.type = f".{_resolved(field.type, scope, definitions)}"
        field.kind = "group" if definitions.get(field.type[1:], {}).get("group") else None
    if stated.get("rule") in ("repeated", "required"):
        field.label = stated["rule"]
    options, edition = stated.get("options", {}), stated.get("edition") or definitions.get(scope, {}).get("edition")
    field.map_key = _name(stated["keyType"]) if "keyType" in stated else None
    field.is_packed = bool(options.get("packed", edition != "proto2"))
    if (default := options.get("default")) is not None and field.type != "bytes":
        field.default = default if isinstance(default, str) else json.dumps(default)
    return field


def _resolved(written: str, scope: str, definitions: dict[str, Definition]) -> str:
    return next((each for each in candidates(_name(written), scope) if each in definitions), written.lstrip("."))


def _name(text: str) -> str:
    if not _NAME.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not a name")
    return text
