"""The .proto files that resolve by themselves: the well-known types, and Google's common API files."""

import functools
import importlib.util
from pathlib import Path
from typing import Final

WELL_KNOWN_PREFIX: Final = "google/protobuf/"
_COMMON_FOLDERS: Final = ("api", "rpc", "type", "longrunning", "logging/type", "cloud/location")
# googleapis-common-protos renames this file, to keep its Python module apart from another.
_TRUE_NAMES: Final = {"google/longrunning/operations_proto.proto": "google/longrunning/operations.proto"}


@functools.cache
def paths() -> dict[str, str]:
    """Where each file lies, by the name under which it is imported."""
    places = [(folder / "_proto", WELL_KNOWN_PREFIX) for folder in _package_folders("grpc_tools")]
    places += [
        (api.parent.parent, f"google/{each}") for api in _package_folders("google.api") for each in _COMMON_FOLDERS
    ]
    found = {
        path.relative_to(root).as_posix(): str(path)
        for root, folder in places
        for path in sorted((root / folder).rglob("*.proto"))
    }
    return {_TRUE_NAMES.get(name, name): path for name, path in found.items()}


def is_well_known(name: str) -> bool:
    """Whether every protoc has this file."""
    return name.startswith(WELL_KNOWN_PREFIX) and name in paths()


def _package_folders(package: str) -> list[Path]:
    spec = importlib.util.find_spec(package)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []
