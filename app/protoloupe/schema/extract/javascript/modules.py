"""What the readers share: how one generated file names a type of another, enums, and copies of Google's types."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Final

from protoloupe import progress
from protoloupe.schema import bundled
from protoloupe.schema.extract.contents import defined_types
from protoloupe.schema.extract.findings import Findings, SourceCode
from protoloupe.schema.extract.js_code import Code
from protoloupe.schema.extract.partial_schema import ImportedType, Kind, PartialField, PartialSchema

_NAMED_IMPORT: Final = re.compile(r"""\bimport\s+(?:type\s+)?\{([^{}]*)\}\s*from\s*["']([^"'\n]+)["']""")
_WHOLE_IMPORT: Final = re.compile(r"""(?<![\w$])([\w$]+)\s*(?:=\s*require\(|\sfrom\s*)["']([^"'\n]+)["']""")
_DECLARED_ENUM: Final = re.compile(r"\benum\s+(\w+)\s*\{([^{}]*)\}", re.ASCII)
_DECLARED_VALUE: Final = re.compile(r"\b(\w+)\s*=\s*(-?\d{1,10})\b", re.ASCII)
_COMPILED_VALUE: Final = re.compile(r"""\b(\w+)\[\1\["(\w+)"\]\s*=\s*(-?\d{1,10})\]""", re.ASCII)
_MINIFIED_ENUM: Final = re.compile(r"""=>\(((?:[\w$]+\[[\w$.]+=-?\d{1,10}\]="[\w$]+",)++)[\w$]+\)\)\(([\w$]+)\|\|""")
_MAX_PART_SIZE: Final = 1 << 20


class Module:
    """One file of generated code, with the types that it defines and imports, by their local names."""

    def __init__(self, source: SourceCode, text: str, caveat: str) -> None:
        """`text` is what the imports are read from."""
        self.partial = PartialSchema(source.proto_name, caveat)
        self.defined: dict[str, str] = {}
        self._source = source
        self._names: dict[str, tuple[str, str]] = {}
        self._aliases = {alias: self._path_of(path) for alias, path in _WHOLE_IMPORT.findall(text)}
        for names, path in _NAMED_IMPORT.findall(text):
            for words in filter(None, map(str.split, names.split(","))):
                self._names[words[-1]] = self._path_of(path), words[-3] if words[-2:-1] == ["as"] else words[-1]

    def typed(self, reference: str, kind: Kind) -> PartialField:
        """A field of the type that the code calls `Money` or `money_pb.Money`."""
        if full_name := self.defined.get(reference.removeprefix("exports.")):
            return PartialField("", 0, f".{full_name}", kind=kind)
        alias, _, inner = reference.partition(".")
        path, name = self._names.get(reference) or (self._aliases.get(alias, ""), inner or reference)
        # Should its file not turn up, the folders of a schema usually spell its package.
        folders = [part for part in path.split("/")[:-1] if part.isidentifier() and part.isascii()]
        guess = ".".join([*folders, *filter(None, re.split(r"[\W_]", name, flags=re.ASCII))])
        return PartialField("", 0, f".{guess}", kind=kind, imported=ImportedType(path, name))

    def report(self, findings: Findings) -> None:
        path = _without_suffix(self._source.name)
        findings.exports |= {ImportedType(path, name): full_name for name, full_name in self.defined.items()}
        drop_well_known(self.partial, keeps_lone_copy=False)
        findings.add_partial(self.partial, self._source)

    def _path_of(self, imported: str) -> str:
        if imported.startswith("."):
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(self._source.name), imported))
        return _without_suffix(imported)


def parts_after(heads: Sequence[re.Match[str]]) -> Iterator[tuple[re.Match[str], Code]]:
    """The code from the last sign of each match up to the next match.

    Each is read by itself, since a bundle's templates and regular expressions put quotes and braces out of step.
    """
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        progress.report("Reading generated code", head.start(), len(head.string))
        end = min(following.start() if following else len(head.string), head.end() + _MAX_PART_SIZE)
        yield head, Code(head.string[head.end() - 1 : end])


def typescript_enums(text: str) -> dict[str, dict[str, int]]:
    """By their local names, as TypeScript declares them or as it or esbuild compiles them."""
    enums = {
        name: {value: int(number) for value, number in _DECLARED_VALUE.findall(body)}
        for name, body in _DECLARED_ENUM.findall(text)
    }
    for name, value, number in _COMPILED_VALUE.findall(text):
        enums.setdefault(name, {})[value] = int(number)
    for body, name in _MINIFIED_ENUM.findall(text):
        enums[name] = {value: int(number) for number, value in re.findall(r'=(-?\d+)\]="(\w+)"', body, re.ASCII)}
    return enums


def drop_well_known(partial: PartialSchema, *, keeps_lone_copy: bool = True) -> None:
    """Copies of Google's types, with renamed fields, would not work as such. The bundled ones take their place."""
    if any(name.startswith("google.protobuf.") for name in partial.messages):
        files = bundled.WELL_KNOWN.all_files.values()
        well_known = {name for file in files for name in defined_types(file)}
        if not (keeps_lone_copy and partial.messages.keys() <= well_known):
            partial.messages = {name: each for name, each in partial.messages.items() if name not in well_known}
            partial.enums = {name: each for name, each in partial.enums.items() if name not in well_known}


def _without_suffix(path: str) -> str:
    return re.sub(r"\.[cm]?[jt]s$", "", path)
