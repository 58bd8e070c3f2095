"""An index of a schema's packages, messages, enums and services, and of which use which.

A message uses the types of its fields, of its maps' values, and of the extensions that are made to it. A service
uses the types that its methods take and return. Map entries are not listed: nobody wrote them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from protoloupe import progress
from protoloupe.schema.descriptors import Kind, definitions, references
from protoloupe.schema.model import Schema


class TypeEntry(NamedTuple):
    """A message, enum or service, as the schema browser lists it."""

    kind: Kind  # "message", "enum" or "service"
    full_name: str
    package: str
    file_name: str

    @property
    def name(self) -> str:
        """The name within its package, such as `Tile.Layer`."""
        return self.full_name.removeprefix(f"{self.package}.")


class UsageIndex:
    """An index of a schema's own definitions, and of which use which. Links, and `entry`, also reach its imports."""

    def __init__(self, schema: Schema) -> None:
        self._entries: dict[str, TypeEntry] = {}
        self._uses: dict[str, set[str]] = {}
        self._used_in: dict[str, set[str]] = {}
        for done, file in enumerate(schema.all_files.values()):  # imports come first, so each target is known
            progress.report("Indexing schemas", done, len(schema.all_files))
            map_entries = set()
            for each in definitions(file, ("message", "enum", "service")):
                if each.is_map_entry:
                    map_entries.add(each.full_name)
                else:
                    self._entries[each.full_name] = TypeEntry(each.kind, each.full_name, file.package, file.name)
            for each, attribute in references(file):
                user = each.proto.extendee[1:] if each.kind == "extension" else each.scope
                user = user.rpartition(".")[0] if user in map_entries else user
                used = getattr(each.proto, attribute)[1:]
                if attribute != "extendee" and used in self._entries and user in self._entries:
                    self._uses.setdefault(user, set()).add(used)
                    self._used_in.setdefault(used, set()).add(user)
        own = {file.name for file in schema.files}
        self._by_package: dict[str, list[TypeEntry]] = {}
        for entry in sorted(self._entries.values(), key=lambda entry: (entry.package, entry.full_name)):
            if entry.file_name in own:
                self._by_package.setdefault(entry.package, []).append(entry)

    def packages(self) -> Sequence[str]:
        return list(self._by_package)

    def entries(self, package: str) -> Sequence[TypeEntry]:
        return self._by_package.get(package, ())

    def entry(self, full_name: str) -> TypeEntry | None:
        return self._entries.get(full_name)

    def search(self, text: str) -> Sequence[TypeEntry]:
        """The entries whose full names hold every word of the text, in any letter case."""
        words = text.lower().split()
        listed = (entry for entries in self._by_package.values() for entry in entries)
        return [entry for entry in listed if all(word in entry.full_name.lower() for word in words)]

    def uses(self, full_name: str) -> Sequence[TypeEntry]:
        return [self._entries[name] for name in sorted(self._uses.get(full_name, ()))]

    def used_in(self, full_name: str) -> Sequence[TypeEntry]:
        return [self._entries[name] for name in sorted(self._used_in.get(full_name, ()))]
