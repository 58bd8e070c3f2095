"""What is left out of pyproject.toml works in a checkout and silently vanishes from an install."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import PROJECT

CONFIG = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))
SETUPTOOLS = CONFIG["tool"]["setuptools"]
BUILD_PRODUCTS = {".pyc", ".so", ".pyd", ".c"}
NOT_NEEDED_AT_RUN_TIME = {"cython", "_typeshed"}


def folder_of(package):
    return PROJECT / SETUPTOOLS["package-dir"].get(package, f"app/{package.replace('.', '/')}")


def source_files():
    everything = (path for top in ("app/protoloupe", "proto", "resources") for path in (PROJECT / top).rglob("*"))
    return {path for path in everything if path.is_file() and path.suffix not in BUILD_PRODUCTS}


def test_every_module_and_data_file_goes_into_the_wheel():
    shipped = {
        path
        for package in SETUPTOOLS["packages"]
        for pattern in ["*.py", *SETUPTOOLS["package-data"]["*"], *SETUPTOOLS["package-data"].get(package, [])]
        for path in folder_of(package).glob(pattern)
    }
    assert sorted(path.relative_to(PROJECT).as_posix() for path in source_files() - shipped) == []


def test_every_listed_package_exists():
    assert [each for each in SETUPTOOLS["packages"] if not (folder_of(each) / "__init__.py").exists()] == []


def test_every_imported_library_is_a_declared_dependency():
    imported = set()
    for path in (each for each in source_files() if each.suffix == ".py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    declared = {canonicalize_name(Requirement(each).name) for each in CONFIG["project"]["dependencies"]}
    provided = {
        module for module, owners in packages_distributions().items() if declared & set(map(canonicalize_name, owners))
    }
    by_version = {"backports", "compression", "shiboken6"}  # zstd has two homes, and PySide6 brings its own shiboken6
    assert imported - provided - sys.stdlib_module_names - NOT_NEEDED_AT_RUN_TIME - by_version == {"protoloupe"}


def test_every_requirement_is_pinned_to_a_version_that_it_admits():
    lines = (PROJECT / "packaging" / "constraints.txt").read_text("utf-8")
    pins = dict(re.findall(r"^(\S+)==(\S+)", lines, re.MULTILINE))
    groups = [CONFIG["project"]["dependencies"], CONFIG["build-system"]["requires"]]
    for group in [*groups, *CONFIG["dependency-groups"].values()]:
        for requirement in map(Requirement, group):
            pin = pins.get(canonicalize_name(requirement.name))
            assert pin and pin in requirement.specifier, f"{requirement}: run packaging/pin.sh"
