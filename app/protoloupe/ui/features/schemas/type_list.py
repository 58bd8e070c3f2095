"""The browser's list: packages, and under each its messages, enums and services."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, NamedTuple, overload
from weakref import WeakKeyDictionary

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from protoloupe.schema.references import TypeEntry, UsageIndex
from protoloupe.schema.registry import Registry, Schema
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.controls import plain_tip

Index = QModelIndex | QPersistentModelIndex

_TOP: Final = QModelIndex()
_DISPLAY: Final = Qt.ItemDataRole.DisplayRole
_FOREGROUND: Final = Qt.ItemDataRole.ForegroundRole
_TIP: Final = Qt.ItemDataRole.ToolTipRole
_ALIGNMENT: Final = Qt.ItemDataRole.TextAlignmentRole
_indexes: Final[WeakKeyDictionary[Schema, UsageIndex]] = WeakKeyDictionary()


class Package(NamedTuple):
    """One protobuf package of a schema, with the types that are listed under it."""

    schema: Schema
    name: str
    entries: Sequence[TypeEntry]


def index_of(schema: Schema) -> UsageIndex:
    if schema not in _indexes:
        _indexes[schema] = UsageIndex(schema)
    return _indexes[schema]


def packages_in(registry: Registry, search: str) -> list[Package]:
    """The packages to list, the user's first. With a search, only the entries that match it."""
    found = []
    for schema in registry.schemas:
        by_package: dict[str, list[TypeEntry]] = {}
        for entry in index_of(schema).search(search):
            by_package.setdefault(entry.package, []).append(entry)
        found += [Package(schema, name, entries) for name, entries in by_package.items()]
    return found


def best_match(packages: Sequence[Package], search: str) -> tuple[Package, TypeEntry]:
    """A whole name, else a nested type's last part, else a name's start, else any; of those, the first listed."""
    wanted = search.strip().lower()

    def distance(found: tuple[Package, TypeEntry]) -> tuple[bool, ...]:
        name, full_name = found[1].name.lower(), found[1].full_name.lower()
        return wanted not in (name, full_name), not full_name.endswith(f".{wanted}"), not name.startswith(wanted)

    return min(((package, entry) for package in packages for entry in package.entries), key=distance)


class TypeListModel(QAbstractItemModel):
    """The Qt model of packages and their types.

    An index's id is its package's row plus one, or 0 for a package itself.
    """

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.packages: Sequence[Package] = ()

    def show(self, packages: Sequence[Package]) -> None:
        self.beginResetModel()
        self.packages = packages
        self.endResetModel()

    def at(self, index: Index) -> tuple[Package, TypeEntry | None]:
        if not (owner := index.internalId()):
            return self.packages[index.row()], None
        return self.packages[owner - 1], self.packages[owner - 1].entries[index.row()]

    def find(self, schema: Schema, package_name: str, full_name: str) -> QModelIndex:
        for row, package in enumerate(self.packages):
            if package.schema is schema and package.name == package_name:
                rows = (at for at, entry in enumerate(package.entries) if entry.full_name == full_name)
                return self.index(next(rows, -1), 0, self.index(row, 0)) if full_name else self.index(row, 0)
        return QModelIndex()

    def index(self, row: int, column: int, parent: Index = _TOP) -> QModelIndex:
        if not (0 <= row < self.rowCount(parent) and 0 <= column < 2):
            return QModelIndex()
        return self.createIndex(row, column, parent.row() + 1)

    @overload
    def parent(self, /) -> QObject | None: ...
    @overload
    def parent(self, child: Index, /) -> QModelIndex: ...
    def parent(self, child: Index | None = None, /) -> QObject | QModelIndex | None:
        if child is None:
            return QObject.parent(self)
        return self.createIndex(child.internalId() - 1, 0, 0) if child.internalId() else QModelIndex()

    def rowCount(self, parent: Index = _TOP) -> int:
        if not parent.isValid():
            return len(self.packages)
        return 0 if parent.internalId() or parent.column() else len(self.packages[parent.row()].entries)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 2

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role == _DISPLAY and index.isValid():
            package, entry = self.at(index)
            if index.column():
                return entry.kind if entry else f"{len(package.entries):,}"
            return entry.name if entry else package.name or printable(f"({package.schema.name})")
        if role == _TIP and index.isValid():
            package, entry = self.at(index)
            return plain_tip(entry.full_name if entry else f"{package.name}\n{printable(package.schema.name)}".strip())
        if role == _ALIGNMENT and index.column() == 1:
            return int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        return theme.colours().dim if role == _FOREGROUND and index.column() == 1 else None
