"""Whether a dropped path is meant as a schema, or as a document."""

import re
from pathlib import Path
from typing import Final

from protoloupe.errors import ProtoloupeError
from protoloupe.schema.registry import Registry

_SUFFIXES: Final = frozenset(
    ".desc .protoset .dsc .fds .pbset .py .pyc .go .cc .cpp .cxx .h .hpp .java .kt .class .cs .rb .php .dart "  # noqa: SIM905
    ".js .mjs .cjs .ts .jar .aar .apk .whl .so .dll .exe .dylib".split()
)
_SET_NAME: Final = re.compile(r"(?:descriptors?|descriptor[-_.]?set)\.(?:pb|binpb|bin)$|^buf(?:\.work)?\.yaml$")
_PROGRAM_SIGNATURES: Final = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_STATEMENT: Final = (
    r"""(?m)(?:^|;|\*/)[ \t]*+(?:(?:syntax|edition)\s*=|import\s+(?:\w+\s+)?["']|package\s+[\w.]+\s*;"""
    r"|(?:message|enum|service|extend)\s+[\w.]+\s*\{)"
)
_SAMPLE_SIZE: Final = 64 << 10


def yields_schema(folder: Path) -> bool:
    """This may take long. A .proto file counts even if it does not compile, so that its errors show."""
    if any(path.is_file() and is_schema_source(path) for path in folder.rglob("*.proto")):
        return True
    try:
        return bool(Registry.load([folder]).user_schemas)
    except ProtoloupeError:
        return False


def is_schema_source(path: Path) -> bool:
    """Data is sometimes named `.proto` too, so that name alone does not decide."""
    name = path.name.lower().removesuffix(".gz")
    try:
        if path.is_dir() or Path(name).suffix in _SUFFIXES or _SET_NAME.search(name):
            return True
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(_SAMPLE_SIZE)
    except OSError:
        return name.endswith(".proto")
    if name.endswith(".proto"):
        import webencodings

        return bool(re.search(_STATEMENT, webencodings.decode(head, "utf-8")[0]))
    return head.startswith(_PROGRAM_SIGNATURES)
