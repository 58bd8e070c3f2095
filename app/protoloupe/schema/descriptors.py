"""Walks over a FileDescriptorProto: what it defines, what it refers to, and its comments."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Final, Literal, NamedTuple, TypeVar

from google.protobuf.descriptor_pb2 import FileDescriptorProto, SourceCodeInfo

Kind = Literal["message", "enum", "service", "field", "extension", "oneof", "value", "method"]
SourcePath = tuple[int, ...]
Node = TypeVar("Node")

# For each kind: the attribute that lists its children, that attribute's field number, and the children's kind.
_CHILDREN: Final[dict[str, tuple[tuple[str, int, Kind], ...]]] = {
    "file": (
        ("message_type", 4, "message"),
        ("enum_type", 5, "enum"),
        ("service", 6, "service"),
        ("extension", 7, "extension"),
    ),
    "message": (
        ("field", 2, "field"),
        ("nested_type", 3, "message"),
        ("enum_type", 4, "enum"),
        ("extension", 6, "extension"),
        ("oneof_decl", 8, "oneof"),
    ),
    "enum": (("value", 2, "value"),),
    "service": (("method", 2, "method"),),
}
ALL_KINDS: Final[tuple[Kind, ...]] = ("message", "enum", "service", "field", "extension", "oneof", "value", "method")
_REFERRING: Final = {
    "field": ("type_name",),
    "extension": ("type_name", "extendee"),
    "method": ("input_type", "output_type"),
}


class Definition(NamedTuple):
    """A message, field, enum or other named thing that a .proto file defines."""

    kind: Kind
    full_name: str  # an enum value's name includes that of its enum
    proto: Any  # the descriptor proto of that kind
    path: SourcePath  # as in SourceCodeInfo

    @property
    def scope(self) -> str:
        return self.full_name.rpartition(".")[0]

    @property
    def symbol(self) -> str:
        """The name that it takes up. As in C++, an enum's values stand beside the enum, not in it."""
        return join(self.scope.rpartition(".")[0], self.proto.name) if self.kind == "value" else self.full_name

    @property
    def is_map_entry(self) -> bool:
        return self.kind == "message" and self.proto.options.map_entry


def join(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def definitions(file: FileDescriptorProto, kinds: tuple[Kind, ...] = ALL_KINDS) -> Iterator[Definition]:
    """Each definition of those kinds, parents before their children."""
    parents: list[tuple[str, str, Any, SourcePath]] = [("file", file.package, file, ())]
    for parent_kind, scope, parent, parent_path in parents:
        for attribute, number, kind in _CHILDREN[parent_kind]:
            if kind not in kinds and kind not in _CHILDREN:
                continue
            for index, child in enumerate(getattr(parent, attribute)):
                found = Definition(kind, join(scope, child.name), child, (*parent_path, number, index))
                if kind in kinds:
                    yield found
                if kind in _CHILDREN:
                    parents.append(found)


def references(file: FileDescriptorProto) -> Iterator[tuple[Definition, str]]:
    """Each definition that names a type, with the attribute of its proto that holds the name."""
    for definition in definitions(file, ("field", "extension", "method")):
        for attribute in _REFERRING[definition.kind]:
            if getattr(definition.proto, attribute):
                yield definition, attribute


def candidates(name: str, scope: str) -> Iterator[str]:
    """The full names that `name` can mean when it is written in `scope`, innermost first."""
    while scope and not name.startswith("."):
        yield f"{scope}.{name}"
        scope = scope.rpartition(".")[0]
    yield name.removeprefix(".")


def default_json_name(field_name: str) -> str:
    first, *rest = field_name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


def imports_of(file: FileDescriptorProto) -> list[str]:
    return [*file.dependency, *file.option_dependency]


def set_imports(file: FileDescriptorProto, new_names: Mapping[str, str]) -> None:
    """Rename the file's imports, and drop those that have no new name."""
    old = list(file.dependency)
    kept = [index for index, name in enumerate(old) if name in new_names and name not in old[:index]]
    file.dependency[:] = [new_names[old[index]] for index in kept]
    file.option_dependency[:] = [new_names[name] for name in file.option_dependency if name in new_names]
    for indexes in (file.public_dependency, file.weak_dependency):
        indexes[:] = [kept.index(index) for index in indexes if index in kept]


def imports_first(starts: Iterable[Node], imports: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """All that is reachable, each after what it imports. In a cycle, the import that closes it is passed over."""
    ordered: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[list[Node], Iterator[Node]]] = [([], iter(starts))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append(([node], iter(imports(node))))
                break
        else:
            ordered += stack.pop()[0]
    return ordered


def locations(file: FileDescriptorProto) -> dict[SourcePath, SourceCodeInfo.Location]:
    return {tuple(location.path): location for location in file.source_code_info.location}


def line_of(file: FileDescriptorProto, path: SourcePath) -> int:
    """Counted from 1; 0 if it is not known."""
    spans = (location.span for location in file.source_code_info.location if tuple(location.path) == path)
    return next((span[0] + 1 for span in spans if span), 0)


def comment_text(comment: str | bytes) -> str:
    """The runtime hands over a comment that is not UTF-8 as bytes."""
    return comment.decode("cp1252", "replace") if isinstance(comment, bytes) else comment


def comments(file: FileDescriptorProto) -> dict[str, str]:
    """The comments before and after each definition that has any, by its full name."""
    by_path = locations(file)
    found = {}
    for definition in definitions(file) if by_path else ():
        if location := by_path.get(definition.path):
            text = comment_text(location.leading_comments) + comment_text(location.trailing_comments)
            found[definition.full_name] = "\n".join(
                line.removeprefix(" ").rstrip() for line in text.splitlines()
            ).strip()
    return found
